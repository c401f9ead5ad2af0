"""Where the subject changes in a run of speech, given how its steps cohere and which topics each leans to."""

import numpy as np

from zrstream.arrays import Doubles, Ints
from zrstream.kernel import kernel
from zrstream.topics.bag import Sparse
from zrstream.topics.ties import centred

MIN_STEPS = 8
POWER = 0.3  # a few shared terms count nearly as much as many
# With a power of 1, each sub-plot of a long story would be a part of its own.
USUAL_STEPS, LENGTH_POWER = 16, 0.75
LINK_SAY = 0.8  # beside that of the bags
SAME_SENTENCE = 3  # steps this near share terms whatever the subject


def cohesion(steps: Sparse, linked: Sparse) -> Doubles:
    """How much more each two steps share than is usual for both, in standard deviations: by their bags and links."""
    numbers = np.arange(steps.shape[0])
    far = np.abs(numbers[:, None] - numbers) > SAME_SENTENCE
    both = centred((steps @ steps.T).toarray() ** POWER, far) + LINK_SAY * centred(np.sqrt(linked.toarray()), far)
    return (both / (both.std() + 1e-6)).astype(np.float64)


def boundaries(cohering: Doubles, leanings: Doubles, costs: Doubles) -> Ints:
    """The first steps of the parts with the highest total score, none shorter than `MIN_STEPS` unless it is all.

    A part scores the sum of `cohering` inside it over a power of its length, plus the sum of its steps' `leanings` to
    its best topic, less the cost at its first step.
    """
    inside = np.pad(cohering.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    scales = USUAL_STEPS * (np.arange(len(inside)) / USUAL_STEPS) ** LENGTH_POWER
    previous = _best_starts(inside, scales, np.pad(leanings.cumsum(axis=0), ((1, 0), (0, 0))), costs)
    starts = [previous[-1]]
    while starts[-1]:
        starts.append(previous[starts[-1]])
    return np.array(starts[::-1])


@kernel()
def _best_starts(inside: Doubles, scales: Doubles, leanings: Doubles, costs: Doubles) -> Ints:
    best, previous = np.full(len(inside), -np.inf), np.zeros(len(inside), np.int64)
    best[0] = 0
    for end in range(MIN_STEPS, len(inside)):
        for start in range(end - MIN_STEPS + 1):
            leaning = -np.inf
            for topic in range(leanings.shape[1]):
                leaning = max(leaning, leanings[end, topic] - leanings[start, topic])
            cohering = (inside[end, end] + inside[start, start] - 2 * inside[end, start]) / scales[end - start]
            total = best[start] + cohering + leaning - costs[start]
            if total > best[end]:
                best[end], previous[end] = total, start
    return previous
