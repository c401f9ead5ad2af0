"""Where the subject changes in a run of speech, given how its steps cohere and which topics each leans to."""

import numpy as np

from zrstream.arrays import Doubles, Ints
from zrstream.kernel import kernel
from zrstream.topics.bag import Sparse
from zrstream.topics.ties import centred

MIN_STEPS = 8
POWER = 0.3  # a few shared terms count nearly as much as many
SAME_SENTENCE = 3  # steps this near share terms whatever the subject


def cohesion(steps: Sparse) -> Doubles:
    """How much more each two weighted bags share than is usual for both, in standard deviations."""
    numbers = np.arange(steps.shape[0])
    far = np.abs(numbers[:, None] - numbers) > SAME_SENTENCE
    return centred((steps @ steps.T).toarray() ** POWER, far).astype(np.float64)


def boundaries(cohering: Doubles, leanings: Doubles, costs: Doubles) -> Ints:
    """The first steps of the parts with the highest total score, none shorter than `MIN_STEPS` unless it is all.

    A part scores the sum of `cohering` inside it over its length, plus the sum of its steps' `leanings` to its best
    topic, less the cost at its first step.
    """
    inside = np.pad(cohering.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    previous = _best_starts(inside, np.pad(leanings.cumsum(axis=0), ((1, 0), (0, 0))), costs)
    starts = [previous[-1]]
    while starts[-1]:
        starts.append(previous[starts[-1]])
    return np.array(starts[::-1])


@kernel()
def _best_starts(inside: Doubles, leanings: Doubles, costs: Doubles) -> Ints:
    best, previous = np.full(len(inside), -np.inf), np.zeros(len(inside), np.int64)
    best[0] = 0
    for end in range(MIN_STEPS, len(inside)):
        for start in range(end - MIN_STEPS + 1):
            leaning = -np.inf
            for topic in range(leanings.shape[1]):
                leaning = max(leaning, leanings[end, topic] - leanings[start, topic])
            cohering = (inside[end, end] + inside[start, start] - 2 * inside[end, start]) / (end - start)
            total = best[start] + cohering + leaning - costs[start]
            if total > best[end]:
                best[end], previous[end] = total, start
    return previous
