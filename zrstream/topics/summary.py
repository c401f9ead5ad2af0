"""Summaries: a few clips for each topic, of the terms with the highest WPMI (Harwath et al. 2013, equation 8)."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Doubles, Ints
from zrstream.graph.occurrence import SURE, Occurrences, confidence, sure
from zrstream.groups import distinct, taken
from zrstream.matching.dotplot import dotplot
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.span import Spans, length_of, rows_of_sorted
from zrstream.topics.bag import Bags
from zrstream.topics.hierarchy import typical

CLIPS = 10
SHORTLIST = 150
SMOOTHING = 0.5  # added to the count of each term, and shared among the topics
SAME_WORD = 0.7  # two clips that hold a stretch this alike say the same word
SAME_WORD_FRAMES = 12
DOUBT = 0.5  # a clip that is surely its term is worth more than one from a recording not used yet
UNSURE_TERM = 0.3  # of its merit: a term with no sure place has none to list beside its clip
PAUSE_FRAMES, PAD_FRAMES = 8, 3


def wpmi(joint: Doubles, words: Doubles, topic: float) -> Doubles:
    """Pr(x, z) × log(Pr(x, z) / Pr(x) Pr(z)), for words and one topic: the paper's λ is 1."""
    return joint * np.log((joint + 1e-15) / (words * topic + 1e-30))


def summarise(
    occurrences: Occurrences,
    bags: Bags,
    starts: Spans,
    recordings: Ints,
    mixtures: Doubles,
    fetch: Callable[[int], Posteriorgram],
    avoided: Sequence[Posteriorgram] = (),
) -> list[Occurrences]:
    """For each topic, up to `CLIPS` occurrences of different words, from as many recordings as can be.

    The `occurrences` to choose from are sorted. None that is chosen sounds like one of the `avoided` clips.
    `fetch` gives the rows of a span.
    """
    rows = rows_of_sorted(starts, occurrences["span"])
    topics, read = typical(mixtures, np.bincount(rows, minlength=len(starts)) > 0)
    occurrences, rows = taken(occurrences, read[rows]), rows[read[rows]]
    counts = bags.counts.log1p()
    totals = counts.sum(axis=0, dtype=np.float64) + SMOOTHING
    shortlists, total, sizes = [], totals.sum(), counts.sum(axis=1, dtype=np.float64)
    weights = bags.weights**0.75 * np.where(np.isin(bags.terms, sure(occurrences)["term"]), 1, UNSURE_TERM)
    for own in (topics == z for z in range(mixtures.shape[1])):
        members, prior = counts[own & read], SMOOTHING * own.mean()
        columns, which, spread = np.unique(members.indices, return_inverse=True, return_counts=True)
        joint = np.bincount(which, members.data) * sizes[own].sum() / (sizes[own & read].sum() or 1) + prior
        heard = columns[enough := spread >= min(members.shape[0], 2)]
        share = (sizes[own].sum() + prior * len(totals)) / total
        merit = wpmi(joint[enough] / total, totals[heard] / total, share) * weights[heard]
        shortlists.append(heard[np.argsort(-merit, kind="stable")[: min(SHORTLIST, (merit > 0).sum())]])
    terms = distinct(bags.terms[np.concatenate(shortlists)])
    listed, numbers = np.zeros((len(shortlists) + 1, len(terms) + 1), bool), np.full(bags.terms[-1] + 1, -1)
    numbers[terms] = np.arange(len(terms))  # the last row and column stand for no topic, and for any other term
    for z, shortlist in enumerate(shortlists):
        listed[z, numbers[bags.terms[shortlist]]] = True
    kept = listed[topics[rows], numbers[occurrences["term"]]]
    occurrences, homes, recordings = occurrences[kept], topics[rows[kept]], recordings[rows[kept]]
    return [
        _choose(bags.terms[shortlist], occurrences[homes == z], recordings[homes == z], fetch, avoided)
        for z, shortlist in enumerate(shortlists)
    ]


def _choose(
    terms: Ints,
    occurrences: Occurrences,
    recordings: Ints,
    fetch: Callable[[int], Posteriorgram],
    avoided: Sequence[Posteriorgram],
) -> Occurrences:
    chosen: list[int] = []
    clips = [clip for clip in avoided if len(clip) >= SAME_WORD_FRAMES]
    for term in terms:
        if len(chosen) == CLIPS:
            break
        options = np.flatnonzero(occurrences["term"] == term)
        if not len(options):
            continue
        uses = (recordings[options, None] == recordings[chosen]).sum(axis=1)
        appeal = occurrences["fit"][options] + 0.002 * length_of(occurrences["span"][options]) - 0.2 * uses
        appeal -= DOUBT * (confidence(occurrences[options]) < SURE)
        clip = fetch(int(occurrences["span"][best := options[appeal.argmax()]]))
        if all(_likeness(dotplot(clip, other)) < SAME_WORD for other in clips):
            chosen.append(best)
            clips.append(clip)
    return occurrences[chosen]


def _likeness(plot: NDArray[np.float32]) -> float:
    """The highest mean along any `SAME_WORD_FRAMES` of a diagonal."""
    n = SAME_WORD_FRAMES
    height, width = plot.shape[0] - n + 1, plot.shape[1] - n + 1
    return float(np.mean([plot[k : k + height, k : k + width] for k in range(n)], axis=0).max())


def whole_words(times: NDArray[np.int32], start: int, end: int) -> tuple[int, int]:
    """Frames `start` to `end` on the timeline, widened to a pause where one is near and else by a little."""
    unbroken = np.flatnonzero(times - np.arange(len(times)) == times[start] - start)
    before, after = start - int(unbroken[0]), int(unbroken[-1]) + 1 - end
    first = int(times[start]) - (before + 1 if before <= PAUSE_FRAMES else PAD_FRAMES)
    return max(0, first), int(times[end - 1]) + 1 + (max(after, 0) if after <= PAUSE_FRAMES else PAD_FRAMES)
