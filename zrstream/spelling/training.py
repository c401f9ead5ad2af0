"""Fitting the network to sentences whose letters have no times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from zrstream.arrays import Floats, Ints
from zrstream.frames import DIMENSIONS
from zrstream.spelling.ctc import occupancy
from zrstream.spelling.network import Layers, backward, forward, paused, softmax

BATCH_FRAMES = 500
RATE, DECAY, WARM_UP = 4e-3, 0.1, 0.05
DROPOUT, NOISE, STRETCH, MIX, OFFSET, MASKS = 0.2, 0.6, 0.15, 0.4, 0.3, 0.0
MARK_WEIGHT = 0.3
PRIOR = 0.3
POOL = 1 << 21


@dataclass(frozen=True)
class Example:
    vectors: Floats
    letters: Ints  # with a space at each end
    marks: Ints


class Noise:
    """Random numbers are drawn once, and read from a random place each time."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self._normal = rng, rng.standard_normal(POOL, np.float32)
        self._kept = (rng.random(POOL) >= DROPOUT) / np.float32(1 - DROPOUT)

    def normal(self, shape: tuple[int, ...]) -> Floats:
        return self._some(self._normal, shape)

    def dropout(self, shape: tuple[int, ...]) -> Floats:
        return self._some(self._kept, shape)

    def _some(self, pool: Floats, shape: tuple[int, ...]) -> Floats:
        size = int(np.prod(shape))
        return pool[self._rng.integers(POOL - size) :][:size].reshape(shape)


def train(layers: Layers, examples: Sequence[Example], letters: int, steps: int, rng: np.random.Generator) -> None:
    """Adam with decoupled weight decay (Loshchilov and Hutter 2019), at a rate that falls to nothing."""
    noise, batches = Noise(rng), _batches(examples, rng)
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    pool = np.concatenate([each.vectors for each in examples])
    for step in range(1, steps + 1):
        batch = next(batches)
        vectors = np.concatenate([each.vectors for each in batch])
        if MIX:
            vectors += MIX * pool[rng.integers(len(pool) - len(vectors)) :][: len(vectors)]
        if MASKS:
            vectors *= np.repeat(rng.random(len(vectors) // 3 + 1) > MASKS, 3)[: len(vectors), None]
        if OFFSET:
            vectors += OFFSET * np.repeat(noise.normal((len(vectors) // 8 + 1, DIMENSIONS)), 8, axis=0)[: len(vectors)]
        done = forward(layers, vectors + NOISE * noise.normal(vectors.shape), noise.dropout)
        gradients = backward(layers, done, _slopes(done.scores, batch, letters))
        rate = RATE * min(step / (WARM_UP * steps), 1 - (step - 1) / steps)
        for layer, gradient, mean, square in zip(layers, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += max(0.02, 1 / step) * (gradient * gradient - square)
            layer *= 1 - rate * DECAY
            layer -= rate * mean / (np.sqrt(square) + 1e-6)


def _batches(examples: Sequence[Example], rng: np.random.Generator) -> Iterator[list[Example]]:
    batch, frames = [], 0
    while True:
        for number in rng.permutation(len(examples)):
            batch.append(_stretched(examples[number], rng))
            if (frames := frames + len(batch[-1].vectors)) >= BATCH_FRAMES:
                yield batch
                batch, frames = [], 0


def _stretched(example: Example, rng: np.random.Generator) -> Example:
    """Said a little faster or slower."""
    length = len(example.vectors)
    rows = np.linspace(0, length - 1, round(length * np.exp(rng.uniform(-STRETCH, STRETCH)))).round().astype(int)
    return Example(paused(example.vectors[rows]), example.letters, example.marks)


def _slopes(scores: Floats, batch: list[Example], letters: int) -> Floats:
    """The gradient of the loss: CTC on the letters, and cross-entropy on the marks wherever their letters are said."""
    chances, marks = softmax(scores[:, :letters]), softmax(scores[:, letters:])
    tilted = chances * (chances.mean(axis=0) + 0.003) ** -np.float32(PRIOR)
    slopes, start = np.zeros_like(scores), 0
    letter_rows, mark_rows = np.eye(letters, dtype=np.float32), np.eye(marks.shape[1], dtype=np.float32)
    for each in batch:
        rows = slice(start, start := start + len(each.vectors))
        said, log_chance = occupancy(tilted[rows], each.letters)
        if log_chance:
            wanted, any_letter = said @ letter_rows[each.letters], said.sum(axis=1, keepdims=True)
            wanted[:, :1] = 1 - any_letter
            slopes[rows, :letters] = chances[rows] - wanted
            slopes[rows, letters:] = MARK_WEIGHT * (marks[rows] * any_letter - said @ mark_rows[each.marks])
    return slopes
