"""From bags to topics: seeds, ids carried over from the last fit, then EM warm-started from that fit."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Doubles, Floats, Ints
from zrstream.graph.interval import terms_among
from zrstream.graph.lineage import Lineage, fill_ids, trace
from zrstream.graph.link import MIN_STRENGTH, Links, once_each, strength_of
from zrstream.graph.occurrence import Occurrences
from zrstream.groups import sum_by_group
from zrstream.span import Spans, row_of
from zrstream.spread import ALONE, Spread
from zrstream.topics.bag import Bags, Sparse, count, weigh
from zrstream.topics.correction import Constraint, corrected
from zrstream.topics.lltm import LinkSets, lltm
from zrstream.topics.plsa import Fit, Topics, first_words, plsa, word_prior
from zrstream.topics.seeding import seed_collections
from zrstream.topics.trust import trusted

MIN_SPREAD = 3  # passages; a rarer term only tells EM what it already believes
MAX_CELLS = 10_000_000  # terms × topics; past it, EM reads only the weightiest terms
SOFTENING = 0.07  # published weights say how sure a topic is, and are sharper than EM's shares of the words
COUNT_TRIES = 5
SEED_WEIGHT = 0.5  # of its own topic, in a passage's first mixture


# Where the seeds come from: the last topics as they stand; those, adjusted; the better of that and a fresh
# clustering; or the fresh one alone.
Start = Literal["kept", "warm", "either", "cold"]
Model = Callable[[Bags, Doubles, Doubles | None], Fit]


def fit_topics(
    bags: Bags,
    model: Model,
    wanted: int | None,
    previous: Topics | None,
    origin: Start,
    next_id: int,
    constraints: Sequence[Constraint] = (),
    voices: Floats | None = None,
) -> tuple[Topics, Lineage, list[float]] | None:
    """Topics, how they descend from `previous` (whose mixtures are over the same passages), and EM's objectives.

    None if hardly any term recurs.
    """
    matrix = bags.weighted()
    usable = np.flatnonzero(np.diff(matrix.indptr))
    if len(usable) < 2:
        return None
    before = np.full(matrix.shape[0], -1)
    if previous is not None:
        before = np.where(previous.mixtures.any(axis=1), previous.mixtures.argmax(axis=1), -1)

    def seeded(count: int | None) -> Ints:
        """A topic for each row, or -1."""
        if origin == "kept":
            return before
        guide, own = None if origin == "cold" else before[usable], None if voices is None else voices[usable]
        seeds = np.full(len(before), -1)
        seeds[usable] = seed_collections(matrix[usable], bags.collections[usable], count, guide, origin != "warm", own)
        return seeds

    asked, tries = wanted, {}
    for _ in range(COUNT_TRIES):  # corrections add and remove topics, and `wanted` counts those that result
        seeds, pinned = corrected(seeded(asked), matrix, constraints)
        missing = (wanted or 0) - len(np.unique(seeds[seeds >= 0]))
        tries[missing < 0, abs(missing)] = seeds, pinned
        if not (asked and constraints and missing and asked + missing > 0):
            break
        asked += missing
    seeds, pinned = tries[min(tries)]  # the nearest, and not too many if that can be helped
    usable = np.flatnonzero(seeds >= 0)
    seeds, before = np.unique(seeds[usable], return_inverse=True)[1], before[usable]
    size = int(seeds.max()) + 1
    old_ids = before if previous is None else np.where(before < 0, -1, previous.ids[before])
    lineage = trace(old_ids, seeds, size)

    spread = np.bincount(bags.counts.indices, minlength=len(bags.terms))
    kept = np.flatnonzero((spread >= min(MIN_SPREAD, max(2, len(usable) // (2 * size)))) & (bags.weights > 0))
    kept = kept if len(kept) else np.flatnonzero(bags.weights)
    if len(kept) * size > MAX_CELLS:
        kept = np.sort(kept[np.argsort(-matrix.sum(axis=0)[kept], kind="stable")[: MAX_CELLS // size]])
    common = Bags(bags.terms[kept], bags.counts[:, kept], bags.weights[kept], bags.collections)
    start = np.full((matrix.shape[0], size), (1 - SEED_WEIGHT) / size)
    start[usable, seeds] += SEED_WEIGHT
    last, words = start, None
    if previous is not None and (lineage.ids >= 0).all():
        columns = np.argsort(previous.ids)[np.searchsorted(np.sort(previous.ids), lineage.ids)]
        stayed = usable[old_ids == lineage.ids[seeds]]
        start[stayed] = previous.mixtures[stayed][:, columns] + 1e-4
        moved = old_ids != lineage.ids[seeds]  # these start as the usual member of their topic
        start[usable[moved]] = sum_by_group(seeds[~moved], start[stayed], size)[seeds[moved]]
        start /= start.sum(axis=1, keepdims=True)
        last, start = start, (1 - SOFTENING) * start + SOFTENING / size
        words = np.zeros((len(kept), size))
        _, here, there = np.intersect1d(common.terms, previous.terms, assume_unique=True, return_indices=True)
        words[here] = previous.words[there][:, columns]

    held = pinned[usable]
    start[usable[held]] = np.eye(size)[seeds[held]] + 1e-9

    fit = model(common, start, words)
    silent = np.ptp(fit.mixtures[usable], axis=1) < 1e-9  # EM says nothing of a stretch with only rare terms
    main = np.where(silent | held | (origin == "kept"), seeds, fit.mixtures[usable].argmax(axis=1))
    # A stretch that stays in its topic keeps its weights, unless the topics were sought afresh.
    asked = (old_ids != lineage.ids[main]) | (origin in ("either", "cold") or words is None)
    result = np.zeros_like(start)
    result[usable[~asked]] = last[usable[~asked]]
    result[usable[asked]], unclear = trusted(
        matrix[usable], main, size, bags.collections[usable], None if voices is None else voices[usable], asked
    )
    if origin != "kept":
        result[usable[asked][unclear & ~held[asked]]] = 0
    return Topics(fill_ids(lineage.ids, next_id), result, common.terms, fit.words), lineage, fit.objectives


def plsa_on_terms(bags: Bags, mixtures: Doubles, words: Doubles | None, spread: Spread = ALONE) -> Fit:
    return plsa(bags.weighted(), mixtures, words, spread)


class LinkModels:
    """The paper's two models, which read the links themselves. An interval weighs as much as its term."""

    def __init__(self, links: Links, occurrences: Occurrences, starts: Spans) -> None:
        links = once_each(links[strength_of(links) > MIN_STRENGTH])
        names, ends = np.unique(np.concatenate([links["interval"], links["other"]]), return_inverse=True)
        self._links = count(ends, np.roll(ends, len(links)), (len(names), len(names)))
        self._rows = row_of(starts, names)
        self._terms = terms_among(names, occurrences)

    def plsa(self, bags: Bags, mixtures: Doubles, words: Doubles | None) -> Fit:
        """PLSA on bags of links (equation 1)."""
        _, weights = self._words(bags)
        members = count(self._rows, np.arange(len(self._rows)), (len(mixtures), len(self._rows)))
        counts = Sparse(members @ self._links)
        fit = plsa(weigh(counts, weights * (np.bincount(counts.indices, minlength=len(weights)) > 1)), mixtures)
        matrix = bags.weighted()
        by_term = first_words(matrix, fit.mixtures, word_prior(matrix, mixtures.shape[1]), None)
        return Fit(fit.mixtures, by_term, fit.objectives)

    def lltm(self, bags: Bags, mixtures: Doubles, words: Doubles | None) -> Fit:
        starts, weights = self._words(bags)
        scale = np.sqrt(np.bincount(self._rows, weights**2) + 1e-12)[self._rows]
        return lltm(LinkSets(self._links, self._rows, starts, weights / scale), len(bags.terms), mixtures, words)

    def _words(self, bags: Bags) -> tuple[Ints, NDArray[np.float32]]:
        """Each interval's column in `bags` or -1, and its weight."""
        columns = np.searchsorted(bags.terms, self._terms).clip(max=len(bags.terms) - 1)
        known = bags.terms[columns] == self._terms
        return np.where(known, columns, -1), bags.weights[columns] * known
