"""Probabilistic latent semantic analysis by tempered EM (Hofmann 1999; Harwath et al. 2013, equation 2)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Doubles, Ints
from zrstream.kernel import kernel
from zrstream.topics.bag import Sparse

TEMPER = 0.9  # under 1, so that a passage's rarest words do not pin it to one topic
PRIOR = 0.5  # each topic starts with this share of its words drawn from the whole archive
TOLERANCE = 5e-4  # nats a word
# An iteration costs as many products as the bags have entries, times the topics. A large archive gets few at each
# refresh, and each refresh goes on from the last.
MIN_ITERATIONS, MAX_ITERATIONS, MAX_PRODUCTS = 2, 200, 10**9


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


def plsa(bags: Sparse, mixtures: Doubles, words: Doubles | None = None) -> Fit:
    """EM from the given mixtures, and from `words` in each row where they are not all zero."""

    def steps(mixtures: Doubles, words: Doubles) -> Iterator[Step]:
        while True:
            expectation = Expectation(bags, mixtures, words)
            objective = (bags.data @ expectation.log_likelihoods + (prior * np.log(words)).sum()) / bags.data.sum()
            mixtures, words = expectation.maximise(bags.data, prior)
            yield mixtures, words, objective

    prior = word_prior(bags, mixtures.shape[1])
    return converge(steps(mixtures, first_words(bags, mixtures, prior, words)), bags.nnz * mixtures.shape[1])


def converge(steps: Iterator[Step], products: int) -> Fit:
    """`products` is the cost of a step."""
    objectives: list[float] = []
    most = min(max(MAX_PRODUCTS // max(products, 1), MIN_ITERATIONS), MAX_ITERATIONS)
    while True:
        mixtures, words, objective = next(steps)
        objectives.append(float(objective))
        if len(objectives) >= most or (len(objectives) > 1 and objective - objectives[-2] < TOLERANCE):
            return Fit(mixtures, words, objectives)


def word_prior(bags: Sparse, topics: int) -> Doubles:
    """Pseudo-counts, words × 1."""
    return PRIOR / topics * bags.sum(axis=0, dtype=np.float64)[:, None] + 1e-12


def first_words(bags: Sparse, mixtures: Doubles, prior: Doubles, known: Doubles | None) -> Doubles:
    words = _normalised(bags.T @ mixtures + prior, axis=0)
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

    def __init__(self, pairs: Sparse, mixtures: Doubles, words: Doubles) -> None:
        self._pairs = pairs.indptr.astype(np.int64), pairs.indices.astype(np.int32, copy=False)
        self._mixtures, self._words = (np.power(table, TEMPER, order="C") for table in (mixtures, words))
        self._totals = _products(*self._pairs, self._mixtures, self._words)
        self.log_likelihoods: Doubles = np.log(self._totals) / TEMPER

    def maximise(self, counts: NDArray[np.number], prior: Doubles) -> tuple[Doubles, Doubles]:
        """The M-step, given the count at each pair (equations 6 and 7)."""
        mixtures, words = _shares(*self._pairs, counts.astype(np.float64) / self._totals, self._mixtures, self._words)
        return _normalised(self._mixtures * mixtures, axis=1), _normalised(self._words * words + prior, axis=0)


def _normalised(table: Doubles, axis: int) -> Doubles:
    table = np.ascontiguousarray(table + 1e-30)
    table /= table.sum(axis=axis, keepdims=True)
    return table


@kernel(fastmath=True)
def _products(starts: NDArray[np.int64], columns: NDArray[np.int32], left: Doubles, right: Doubles) -> Doubles:
    """`left @ right.T`, only where a sparse matrix has entries."""
    products = np.empty(len(columns))
    for row in range(len(left)):
        for n in range(starts[row], starts[row + 1]):
            total = 1e-300
            for z in range(left.shape[1]):
                total += left[row, z] * right[columns[n], z]
            products[n] = total
    return products


@kernel(fastmath=True)
def _shares(
    starts: NDArray[np.int64], columns: NDArray[np.int32], values: Doubles, left: Doubles, right: Doubles
) -> tuple[Doubles, Doubles]:
    """`matrix @ right` and `matrix.T @ left` of a sparse matrix, in one pass."""
    by_row, by_column = np.zeros(left.shape), np.zeros(right.shape)
    for row in range(len(left)):
        own, sums = left[row], by_row[row]
        for n in range(starts[row], starts[row + 1]):
            value, other, gained = values[n], right[columns[n]], by_column[columns[n]]
            for z in range(len(own)):
                sums[z] += value * other[z]
                gained[z] += value * own[z]
    return by_row, by_column
