"""Probabilistic latent semantic analysis by tempered EM (Hofmann 1999; Harwath et al. 2013, equation 2)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Doubles, Floats, Ints
from zrstream.kernel import kernel
from zrstream.spread import ALONE, Spread
from zrstream.topics.bag import Sparse

TEMPER = 0.9  # under 1, so that a passage's rarest words do not pin it to one topic
PRIOR = 0.5  # each topic starts with this share of its words drawn from the whole archive
TOLERANCE = 5e-4  # nats a word
# An iteration costs as many products as the bags have entries, times the topics. A large archive gets few at each
# refresh, and each refresh goes on from the last.
MAX_ITERATIONS, MAX_PRODUCTS = 200, 10**9
BLOCK_ROWS = 4096  # that one thread takes at a time
NEGLIGIBLE = 1e-15  # a product of smaller chances would be subnormal in float32, and slow


@dataclass(frozen=True)
class Fit:
    mixtures: Doubles  # passages × topics: Pr(z|d)
    words: Doubles  # words × topics: Pr(w|z)
    objectives: list[float]  # before each iteration, in nats a word


@dataclass(frozen=True)
class Topics:
    ids: Ints  # topics
    mixtures: Doubles  # passages × topics; zero for a passage with no topic
    terms: Ints  # the ids of the terms that EM used, in order
    words: Doubles  # those terms × topics


Step = tuple[Doubles, Doubles, float]


def plsa(bags: Sparse, mixtures: Doubles, words: Doubles | None = None, spread: Spread = ALONE) -> Fit:
    """EM from the given mixtures, and from `words` in each row where they are not all zero."""

    def steps(mixtures: Doubles, words: Doubles) -> Iterator[Step]:
        while True:
            expectation = Expectation(bags, mixtures, words, spread)
            likelihood = np.sum(bags.data * expectation.log_likelihoods, dtype=np.float64)
            objective = (likelihood + (prior.T @ np.log(words)).sum()) / bags.data.sum(dtype=np.float64)
            mixtures, words = expectation.maximise(bags.data, prior)
            yield mixtures, words, objective

    prior = word_prior(bags, mixtures.shape[1])
    return converge(steps(mixtures, first_words(bags, mixtures, prior, words)), bags.nnz * mixtures.shape[1])


def converge(steps: Iterator[Step], products: int) -> Fit:
    """`products` is the cost of a step."""
    objectives: list[float] = []
    most = min(math.ceil(MAX_PRODUCTS / max(products, 1)), MAX_ITERATIONS)
    while True:
        mixtures, words, objective = next(steps)
        objectives.append(float(objective))
        if len(objectives) >= most or (len(objectives) > 1 and objective - objectives[-2] < TOLERANCE):
            return Fit(mixtures, words, objectives)


def word_prior(bags: Sparse, topics: int) -> Doubles:
    """Pseudo-counts, words × 1."""
    return PRIOR / topics * bags.sum(axis=0, dtype=np.float64)[:, None] + 1e-12


def first_words(bags: Sparse, mixtures: Doubles, prior: Doubles, known: Doubles | None) -> Doubles:
    words = _normalised(bags.T @ np.maximum(mixtures, NEGLIGIBLE, dtype=np.float32) + prior, axis=0)
    if known is not None:
        # An earlier fit gives each word's leaning among the topics; its frequency is today's.
        sizes = mixtures.T @ bags.sum(axis=1) + prior.sum()
        leaning = _normalised(known * sizes, axis=1) * (words @ sizes)[:, None]
        words = _normalised(np.where(known.any(axis=1, keepdims=True), leaning, words * sizes), axis=0)
    return words


def fold_in(bags: Sparse, words: Doubles, iterations: int = 20) -> Doubles:
    """The mixtures of new passages under fixed topics."""
    mixtures = np.full((bags.shape[0], words.shape[1]), 1 / words.shape[1])
    for _ in range(iterations):
        mixtures = Expectation(bags, mixtures, words).maximise(bags.data, np.zeros(1))[0]
    return mixtures


class Expectation:
    """The E-step at each stored (passage, word) of a sparse matrix: Pr(z|d,w) ∝ (Pr(z|d) Pr(w|z)) ** TEMPER."""

    def __init__(self, pairs: Sparse, mixtures: Doubles, words: Doubles, spread: Spread = ALONE) -> None:
        self._pairs, self._spread = pairs, spread
        left, right = self._mixtures, self._words = spread(_tempered, (mixtures, words))
        starts, columns = pairs.indptr.astype(np.int64), pairs.indices.astype(np.int32, copy=False)
        totals = self._totals = np.empty(pairs.nnz, np.float32)
        blocks = range(0, len(left), BLOCK_ROWS)
        spread(lambda n: _multiply(starts[n:], columns, left[n : n + BLOCK_ROWS], right, totals), blocks)
        self.log_likelihoods = np.log(totals) / np.float32(TEMPER)

    def maximise(self, counts: NDArray[np.number], prior: Doubles) -> tuple[Doubles, Doubles]:
        """The M-step, given the count at each pair (equations 6 and 7)."""
        pairs, left, right = self._pairs, self._mixtures, self._words
        shares = Sparse((counts.astype(np.float32) / self._totals, pairs.indices, pairs.indptr), pairs.shape)
        return self._spread.both(
            lambda: _normalised((left * (shares @ right)).astype(np.float64), axis=1),
            lambda: _normalised(right * (shares.T @ left) + prior, axis=0),
        )


def _tempered(table: Doubles) -> Floats:
    return np.power(np.maximum(table, NEGLIGIBLE, dtype=np.float32, order="C"), np.float32(TEMPER))


def _normalised(table: Doubles, axis: int) -> Doubles:
    table = np.ascontiguousarray(table + 1e-30)
    table /= table.sum(axis=axis, keepdims=True)
    return table


@kernel(fastmath=True)
def _multiply(starts: Ints, columns: NDArray[np.int32], left: Floats, right: Floats, products: Floats) -> None:
    """`left @ right.T`, only where a sparse matrix has entries."""
    for row, own in enumerate(left):
        for n in range(starts[row], starts[row + 1]):
            total, other = np.float32(0), right[columns[n]]
            for z in range(len(own)):
                total += own[z] * other[z]
            products[n] = total
