"""Self-organising units: phone-like HMMs learned without labels, by segmenting, clustering and re-estimating.

After Garcia and Gish (2006) and Siu et al. (2011). A unit is a chain of states, and a state is a Gaussian; all share
one covariance, so that a frame's log-likelihoods are one product.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from zrstream.arrays import Floats, Ints, Times
from zrstream.frames import DIMENSIONS, Frames, as_floats, unit_length
from zrstream.kmeans import spherical_means
from zrstream.matching.hmm import Trellis, forward_backward
from zrstream.matching.posteriorgram import TRAINING_FRAMES
from zrstream.spread import ALONE, Spread

PHONES, STATES = 64, 3
ITERATIONS = 6
ACOUSTIC_SCALE = 0.25  # neighbouring frames are far from independent
SOFTNESS = 0.5
FLOOR = -20.0
LEAK = 1e-6  # any move is possible, so that no path underflows
STRETCH_FRAMES = 250


@dataclass(frozen=True)
class SelfOrganised:
    weights: Floats  # states × DIMENSIONS
    biases: Floats  # states
    transitions: Floats  # states × states

    @classmethod
    def learn(cls, frames: Frames, times: Times, spread: Spread = ALONE, seed: int = 0) -> Self:
        stretches = np.random.default_rng(seed).permutation(len(frames) // STRETCH_FRAMES + 1)
        sample = stretches[np.arange(len(frames)) // STRETCH_FRAMES] < TRAINING_FRAMES // STRETCH_FRAMES
        vectors, times = as_floats(frames[sample]), times[sample]
        members = np.eye(PHONES * STATES, dtype=np.float32)[_first_states(vectors, segment(vectors, times), seed)]
        units = cls._estimate(vectors, members, members[:-1].T @ members[1:])
        for _ in range(ITERATIONS):
            trellis = units._trellis(vectors, times)
            units = cls._estimate(vectors, trellis.posteriors, trellis.moves(units.transitions))
        return units

    @classmethod
    def _estimate(cls, vectors: Floats, members: Floats, moves: Floats) -> Self:
        """The M-step of Baum-Welch, from each frame's share in each state and the counts of moves."""
        sums = members.T @ vectors
        means = sums / (members.sum(axis=0)[:, None] + 1)
        covariance = (vectors.T @ vectors - means.T @ sums) / len(vectors) + 1e-3 * np.eye(DIMENSIONS)
        weights = ACOUSTIC_SCALE * np.linalg.solve(covariance, means.T).T
        counts = (moves + 0.1) * _allowed()
        transitions = counts / counts.sum(axis=1, keepdims=True) + LEAK
        return cls(
            *(np.ascontiguousarray(x, np.float32) for x in (weights, -(weights * means).sum(axis=1) / 2, transitions))
        )

    def _trellis(self, vectors: Floats, times: Times) -> Trellis:
        levels = vectors @ self.weights.T + self.biases
        likelihoods = np.exp(np.maximum(levels - levels.max(axis=1, keepdims=True), FLOOR))
        return forward_backward(likelihoods, self.transitions, _after_pause(times))

    def logits(self, frames: Frames, times: Times) -> Floats:
        posteriors = self._trellis(as_floats(frames), times).posteriors
        return np.multiply(SOFTNESS, np.log(posteriors.reshape(len(frames), PHONES, STATES).sum(axis=2) + 1e-12))

    def gain(self, best: Floats) -> float:
        return 1.0

    def packed(self) -> NDArray[np.uint8]:
        return np.column_stack([self.weights, self.biases, self.transitions]).astype("<f4").view("u1").ravel()

    @classmethod
    def unpack(cls, raw: NDArray[np.uint8]) -> Self:
        table = raw.view("<f4").reshape(PHONES * STATES, -1)
        return cls(table[:, :DIMENSIONS].copy(), table[:, DIMENSIONS].copy(), table[:, DIMENSIONS + 1 :].copy())


def segment(vectors: Floats, times: Times) -> Ints:
    """The edges of phone-like segments, from 0 to the end: pauses, and the peaks of change between frames."""
    change = np.append(0, 1 - np.einsum("ij,ij->i", vectors[1:], vectors[:-1]))
    change[_after_pause(times)] = 3
    return np.concatenate([[0], signal.find_peaks(change, distance=STATES)[0], [len(vectors)]])


def _first_states(vectors: Floats, edges: Ints, seed: int) -> Ints:
    """Cluster the segments by their shape, and spread each one's frames evenly over its unit's states."""
    starts, lengths = edges[:-1], np.diff(edges)
    samples = starts[:, None] + (lengths[:, None] * (np.arange(STATES) + 0.5) / STATES).astype(int)
    shapes = unit_length(vectors[samples].reshape(len(starts), -1))
    rng = np.random.default_rng(seed)
    phones = (shapes @ spherical_means(rng.permutation(shapes), PHONES, rng).T).argmax(axis=1)
    progress = (np.arange(len(vectors)) - np.repeat(starts, lengths) + 0.5) / np.repeat(lengths, lengths)
    return np.repeat(phones, lengths) * STATES + (progress * STATES).astype(int)


def _allowed() -> NDArray[np.bool_]:
    """A state stays or moves on; a last state moves to any first."""
    states = np.arange(PHONES * STATES)
    step, last, first = states - states[:, None], states % STATES == STATES - 1, states % STATES == 0
    return (step == 0) | (step == 1) | (last[:, None] & first)


def _after_pause(times: Times) -> NDArray[np.bool_]:
    return np.diff(times, prepend=times[:1]) != 1
