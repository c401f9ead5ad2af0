"""The Latent Lexical and Topic Model (Harwath et al. 2013, equations 3 to 7).

The product over an interval's links is taken in logs, and only for the few words that it or its neighbours start in.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Doubles, Ints
from zrstream.groups import rank_in_group
from zrstream.topics.bag import Sparse, count
from zrstream.topics.plsa import Expectation, Fit, Step, converge, first_words, word_prior

CANDIDATES = 3


@dataclass(frozen=True)
class LinkSets:
    links: Sparse  # intervals × intervals; row i is the set L_i
    passages: Ints  # intervals; the row of each one's passage
    words: Ints  # intervals; the word that each starts in, or -1
    weights: NDArray[np.floating]  # intervals; how much each counts


def lltm(sets: LinkSets, vocabulary: int, mixtures: Doubles, words: Doubles | None = None) -> Fit:
    """EM from the given mixtures, and from `words` in each row where they are not all zero."""
    interval, word, posterior = _candidates(sets, vocabulary)
    weights = sets.weights[interval]
    # Every (passage, word) and every (word, linked interval) that some candidate can produce.
    keys, pair = np.unique(sets.passages[interval] * vocabulary + word, return_inverse=True)
    pairs = count(keys // vocabulary, keys % vocabulary, (len(mixtures), vocabulary))
    candidate, target = sets.links[interval].nonzero()
    keys, emission = np.unique(word[candidate] * len(sets.words) + target, return_inverse=True)
    emitter = keys // len(sets.words)
    firsts = np.flatnonzero(np.diff(interval, prepend=-1))
    sizes = np.diff(firsts, append=len(interval))

    def steps(mixtures: Doubles, words: Doubles, posterior: Doubles) -> Iterator[Step]:
        while True:
            emitted = np.bincount(emission, (weights * posterior)[candidate]) + 1e-200
            log_emission = np.log(emitted / np.bincount(emitter, emitted)[emitter])  # equation 5
            expectation = Expectation(pairs, mixtures, words)
            joint = np.bincount(candidate, log_emission[emission], len(word)) + expectation.log_likelihoods[pair]
            evidence = np.logaddexp.reduceat(joint, firsts)  # equation 3
            posterior = np.exp(joint - np.repeat(evidence, sizes))  # equation 4
            objective = (weights[firsts] @ evidence + (prior * np.log(words)).sum()) / weights[firsts].sum()
            mixtures, words = expectation.maximise(np.bincount(pair, weights * posterior), prior)
            yield mixtures, words, objective

    pairs.data = np.bincount(pair, weights * posterior)
    prior = word_prior(pairs, mixtures.shape[1])
    words = first_words(pairs, mixtures, prior, words)
    return converge(steps(mixtures, words, posterior), pairs.nnz * mixtures.shape[1])


def _candidates(sets: LinkSets, vocabulary: int) -> tuple[Ints, Ints, Doubles]:
    """In order of interval: its likeliest words by the votes of itself and its neighbours, and their shares."""
    known = np.flatnonzero(sets.words >= 0)
    starts = count(known, sets.words[known], (len(sets.words), vocabulary))
    votes = (sets.links @ starts + 2 * starts).tocoo()
    keep = (rank_in_group(votes.row, votes.data) < CANDIDATES) & (sets.weights[votes.row] > 0)
    interval, word, share = votes.row[keep].astype(np.int64), votes.col[keep].astype(np.int64), votes.data[keep]
    return interval, word, share / np.bincount(interval, share)[interval]
