"""Cutting recordings into stretches that each keep to one subject.

A recording is first cut where few of its terms and links cross. Trial topics are then found, and as far as they are
clear they have a say as well: a short tale on a common subject repeats other recordings' words more than its own.
"""

from itertools import pairwise

import numpy as np

from zrstream.arrays import Doubles, Floats, Ints
from zrstream.encoder.passage import voice_gap
from zrstream.graph.link import Links, strength_of
from zrstream.graph.occurrence import Occurrences
from zrstream.groups import distinct, is_in, slices
from zrstream.span import Spans, length_of, pack, passage_of, row_of
from zrstream.timebase import FRAME_RATE
from zrstream.topics.bag import Bags, Sparse, bags_of_terms, count, weigh
from zrstream.topics.boundary import MIN_STEPS, boundaries, cohesion
from zrstream.topics.continuity import are_changes, bonds
from zrstream.topics.seeding import spectral_clusters, surprise
from zrstream.topics.ties import Kernel, neighbour_graph

STEP_FRAMES = 2 * FRAME_RATE
MAX_RUN_STEPS = 600  # a longer recording is cut in equal runs, as the work grows with the square of a run
WINDOW_STEPS = 16  # the first trial topics are of windows this long, which mostly hold one subject
BURST_POWER = 1.5  # of a term's weight, in cohesion
CHANCE_SCORE, COMMON_STRENGTH = 0.5, 0.55  # of a link; a word with such strong ones to other recordings counts less
CUT_COST = 5.0  # in standard deviations of cohesion
VOICE_CHANGE = 0.5  # the voice gap between two passages at which a cut costs nothing
# Where subjects change less often than once in so many steps, a cut costs so much more for each nat of the ratio.
USUAL_RUN_STEPS, RARITY_DOUBT = 100, 0.5
ROUNDS, TRIAL_COUNT_STEP = 3, 5  # the number of trial topics need not be exact
# The surprise of the trial topics, on ties between recordings. Up to UNCLEAR, a story's own words pull it from topic
# to topic; at CLEAR, a standard deviation of a step's leaning counts for TOPIC_SAY of cohesion.
UNCLEAR, CLEAR, TOPIC_SAY = 0.3, 1.0, 3.0


def subject_starts(
    occurrences: Occurrences, links: Links, passages: Ints, sizes: Ints, recordings: Ints, voices: Floats
) -> Spans:
    """The empty span at the start of each stretch, in order.

    `links` are the halves that the sorted `passages` hold, and the other arrays describe those passages.
    """
    if not len(occurrences):
        return pack(passages, 0, 0)
    collections, starts = bags_of_terms(occurrences, pack(passages, 0, 0), sizes).collections, []
    for own in (collections == number for number in distinct(collections)):
        heard = occurrences[is_in(passage_of(occurrences["span"]), passages[own])]
        runs = np.cumsum((np.diff(recordings, prepend=-1) != 0) | (np.diff(collections, prepend=-1) != 0))
        steps = _Steps(heard, passages[own], sizes[own], recordings[own], runs[own], voices[own])
        starts.append(steps.starts[steps.cuts(links[is_in(passage_of(links["interval"]), passages[own])])])
    return np.sort(np.concatenate(starts))


class _Steps:
    """The speech of one collection in steps of about `STEP_FRAMES`. A cut is the number of a stretch's first step."""

    def __init__(
        self, occurrences: Occurrences, passages: Ints, sizes: Ints, recordings: Ints, runs: Ints, voices: Floats
    ) -> None:
        counts = np.rint(sizes / STEP_FRAMES).astype(np.int64).clip(1)
        rows, firsts = np.repeat(np.arange(len(passages)), counts), np.cumsum(counts) - counts
        frames = (np.arange(len(rows)) - firsts[rows]) * sizes[rows] // counts[rows]
        self.starts: Spans = pack(passages[rows], frames, frames)
        self._occurrences, self._sizes = occurrences, (sizes // counts)[rows]
        self._recordings, self._voices = recordings[rows], voices[rows]
        self._costs = np.full(len(rows), CUT_COST)
        self._costs[firsts[1:]] *= 1 - voice_gap(voices[1:], voices[:-1]) / VOICE_CHANGE
        self._runs = self._divided(np.array([part.start for _, part in slices(runs[rows])]), MAX_RUN_STEPS, np.ceil)
        terms, columns = np.unique(occurrences["term"], return_inverse=True)
        self._counts = count(row_of(self.starts, occurrences["span"]), columns, (len(rows), len(terms)))

    def cuts(self, links: Links) -> Ints:
        runs = list(map(slice, self._runs, [*self._runs[1:], len(self.starts)], strict=True))
        if not len(self._occurrences) or all(run.stop - run.start < 2 * MIN_STEPS for run in runs):
            return self._runs
        steps = weigh(self._counts, self._bags(self._divided(self._runs, WINDOW_STEPS)).weights ** BURST_POWER)
        linked = self._linked(links)
        cohering = [cohesion(steps[run], linked[run, run]) for run in runs]

        def best(leanings: Doubles, doubt: float = 1.0) -> Ints:
            costs = np.where(self._costs > 0, doubt * self._costs, self._costs)
            parts = zip(runs, cohering, strict=True)
            return np.concatenate([run.start + boundaries(own, leanings[run], costs[run]) for run, own in parts])

        cuts = best(leanings := np.zeros((len(self.starts), 1)))
        trial = self._divided(cuts, WINDOW_STEPS)
        for _ in range(ROUNDS):
            if (found := self._leanings(trial)) is None or np.array_equal(cuts := best(leanings := found), trial):
                break
            trial = cuts
        cuts = self._changes(cuts)
        rarity = np.log(len(self.starts) / (len(cuts) - len(runs) + 1) / USUAL_RUN_STEPS)
        return self._changes(best(leanings, 1 + RARITY_DOUBT * rarity)) if rarity > 0 else cuts

    def _changes(self, cuts: Ints) -> Ints:
        """Without the cuts across which the subject goes on."""
        if (compared := self._compared(cuts)) is None:
            return cuts
        _, rows, alike = compared
        owners = self._recordings[cuts[rows]]
        inner = (np.diff(rows) == 1) & (np.diff(owners) == 0) & ~np.isin(cuts[rows[1:]], self._runs)
        return np.delete(cuts, rows[1:][inner][~are_changes(bonds(alike, owners)[inner], owners[1:][inner])])

    def _compared(self, cuts: Ints) -> tuple[Bags, Ints, Floats] | None:
        """The bags of stretches, some of their rows, and how alike those are. None if they are of one recording."""
        matrix = (bags := self._bags(cuts)).weighted()
        usable = np.flatnonzero(np.diff(matrix.indptr))
        if len(distinct(self._recordings[cuts[usable]])) < 2:
            return None
        kernel = Kernel(matrix[usable], self._voices[cuts[usable]])
        return bags, usable[kernel.anchors], kernel.among_anchors

    def _linked(self, links: Links) -> Sparse:
        """Steps × steps. A voice's own repeats are mostly too weak to enter terms, but are sure signs of one story."""
        near, far = (row_of(self.starts, links[end].copy()) for end in ("interval", "other"))
        inside = (self._recordings[near] == self._recordings[far]) & is_in(
            passage_of(links["other"]), distinct(passage_of(self.starts))
        )
        intervals = np.unique(links["interval"], return_inverse=True)[1]
        elsewhere = np.bincount(intervals, ~inside & (strength_of(links) > COMMON_STRENGTH))[intervals]
        weights = (links["score"] - np.float32(CHANCE_SCORE)).clip(0) * length_of(links["interval"]) / (1 + elsewhere)
        halves = Sparse((weights[inside], (near[inside], far[inside])), shape=(len(self.starts),) * 2)
        return halves + halves.T

    def _divided(self, cuts: Ints, length: int, rounding: np.ufunc = np.rint) -> Ints:
        """With more cuts, that part each stretch equally into about that `length`."""
        parts = [(a, b - a, max(1, int(rounding((b - a) / length)))) for a, b in pairwise([*cuts, len(self.starts)])]
        return np.concatenate([first + np.arange(pieces) * steps // pieces for first, steps, pieces in parts])

    def _bags(self, cuts: Ints) -> Bags:
        return bags_of_terms(self._occurrences, self.starts[cuts], np.add.reduceat(self._sizes, cuts))

    def _leanings(self, cuts: Ints) -> Doubles | None:
        """Steps × trial topics, judged by other recordings alone. None if those topics are unclear."""
        if (compared := self._compared(cuts)) is None:
            return None
        bags, rows, alike = compared
        matrix, owners = bags.weighted()[rows], self._recordings[cuts[rows]]
        topics = spectral_clusters(alike, neighbour_graph(alike), None, 0, TRIAL_COUNT_STEP)
        clarity = surprise(neighbour_graph(alike * (owners[:, None] != owners)), topics)
        if clarity <= UNCLEAR:
            return None
        others = self._recordings[:, None] != owners
        shared = np.sqrt((self._damped(weigh(self._counts, bags.weights)) @ matrix.T).toarray())
        members = (topics[:, None] == np.arange(topics.max() + 1)).astype(np.float32)
        leanings = (shared / (shared.mean(axis=0) + 1e-9) * others) @ members / (others @ members).clip(1)
        leanings = (leanings - leanings.mean(axis=0)) * np.sqrt(members.sum(axis=0))
        leanings -= leanings.mean(axis=1, keepdims=True)
        say = TOPIC_SAY * min((clarity - UNCLEAR) / (CLEAR - UNCLEAR), 1)
        return (say * leanings / (leanings.std() + 1e-9)).astype(np.float64)

    def _damped(self, steps: Sparse) -> Sparse:
        """A term that one recording keeps repeating is not fresh evidence each time."""
        keys = np.repeat(self._recordings, np.diff(steps.indptr)) * steps.shape[1] + steps.indices
        _, which, repeats = np.unique(keys, return_inverse=True, return_counts=True)
        steps.data /= np.sqrt(repeats[which])
        return steps
