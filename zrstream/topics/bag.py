"""Stretches as weighted bags of terms, or of links."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from zrstream.arrays import Doubles, Floats, Ints
from zrstream.graph.occurrence import Occurrences
from zrstream.graph.vocabulary import Product, vocabularies
from zrstream.kernel import kernel
from zrstream.span import Spans, length_of, rows_of_sorted

Sparse: TypeAlias = scipy.sparse.csr_array  # noqa: UP040 - it is also called

ALONE_WEIGHT = 0.03  # whole utterances are mostly "yeah" and "uh-huh", which each voice says its own way
RARITY_POWER = 0.75  # under 1, since the rarest terms are the likeliest to be chance matches
MAX_BURST = 0.7  # nats; so burstiness can at most about double a weight
SHORT_FRAMES, LONG_FRAMES, LENGTH_POWER = 10, 30, 0.3  # between these, a longer term is more surely a word
SIZE_CLASSES = 8  # passages of about one size are pooled, for speed


@dataclass(frozen=True)
class Bags:
    terms: Ints  # the id of each column
    counts: Sparse  # stretches × terms
    weights: Floats  # terms; how much each says about a subject
    collections: Ints  # stretches; those that share a vocabulary have one number, from 0 up

    def weighted(self) -> Sparse:
        return weigh(self.counts, self.weights)


def count(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Sparse:
    cells, counts = np.unique(rows.astype(np.int64, copy=False) << 32 | columns, return_counts=True)
    starts = np.searchsorted(cells, np.arange(shape[0] + 1) << 32)
    return Sparse((counts.astype(np.float32), cells.astype(np.int32), starts.astype(np.int32)), shape=shape)


def weigh(counts: Sparse, weights: Floats) -> Sparse:
    """log(1 + count) × weight, with each passage scaled to length 1."""
    matrix = counts.log1p()
    matrix.data *= weights[matrix.indices]
    matrix.eliminate_zeros()
    matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
    return matrix


def bags_of_terms(occurrences: Occurrences, starts: Spans, sizes: Ints) -> Bags:
    """Count sorted occurrences in stretches that begin at `starts` and have `sizes` frames, and weigh the terms."""
    spans = np.ascontiguousarray(occurrences["span"])
    totals = np.bincount(occurrences["term"])
    terms = np.flatnonzero(totals)
    columns, totals = (np.cumsum(totals > 0, dtype=np.int32) - 1)[occurrences["term"]], totals[terms]
    counts = count(rows_of_sorted(starts, spans), columns, (len(starts), len(terms)))

    def mean(values: NDArray[np.integer | np.floating]) -> NDArray[np.float64]:
        return np.bincount(columns, values, len(terms)) / totals

    collections = _collections(counts, sizes)
    homes = [counts[collections == n] for n in range(collections.max() + 1)] if collections.any() else [counts]
    home = np.argmax([part.sum(axis=0) for part in homes], axis=0)
    telling = sum((home == n) * _telling(part, sizes[collections == n]) for n, part in enumerate(homes))
    length = (mean(length_of(spans)) - SHORT_FRAMES).clip(1, LONG_FRAMES - SHORT_FRAMES) ** LENGTH_POWER
    weights = telling * length * mean(np.where(occurrences["alone"], ALONE_WEIGHT, 1) / _depth(spans) ** 0.5)
    return Bags(terms, counts, weights.astype(np.float32), collections)


def _collections(counts: Sparse, sizes: Ints) -> Ints:
    """Every term weighs the same here, since the common ones tell a language and say little of the subject."""
    flat = weigh(counts, np.ones(counts.shape[1], np.float32))

    def ties(members: Ints) -> Product:
        rows = flat if len(members) == len(sizes) else flat[members]
        return lambda vector: rows @ (rows.T @ vector.astype(np.float32)) - (np.diff(rows.indptr) > 0) * vector

    return vocabularies(ties, sizes)


def _telling(counts: Sparse, sizes: Ints) -> Doubles:
    """Each term's rarity × its burstiness, among the stretches of one collection."""
    totals, spread = counts.sum(axis=0), np.bincount(counts.indices, minlength=counts.shape[1]).clip(1)
    rarity = np.log((len(sizes) + 1) / spread) ** RARITY_POWER * (spread > 1)
    # Residual IDF: a word of the subject comes in bursts, and so reaches fewer passages than chance would give it.
    shares = [part for part in np.array_split(np.sort(sizes) / sizes.sum(), SIZE_CLASSES) if len(part)]
    by_chance = sum(len(part) * -np.expm1(-totals * part.mean()) for part in shares)
    return rarity * (1 + np.log(np.clip(by_chance / spread, 1, np.exp(MAX_BURST))))


@kernel()
def _depth(spans: Spans) -> NDArray[np.float32]:
    """How many of the sorted spans lie over the middle of each: one spoken word may be in several terms."""
    depths, over, first = np.empty(len(spans), np.float32), np.zeros(1 << 17, np.int32), 0
    for last in range(len(spans)):
        start = spans[last] >> 8 & 0xFFFF
        over[start] += 1
        over[start + (spans[last] & 0xFF)] -= 1
        if last + 1 == len(spans) or spans[last + 1] >> 24 != spans[last] >> 24:
            for frame in range(1, start + 0x100):
                over[frame] += over[frame - 1]
            for n in range(first, last + 1):
                depths[n] = over[(spans[n] >> 8 & 0xFFFF) + (spans[n] & 0xFF) // 2]
            over[: start + 0x100], first = 0, last + 1
    return depths
