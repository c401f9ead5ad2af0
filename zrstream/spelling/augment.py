"""Batches of sentences, never heard the same way twice: a few minutes would soon be learned by heart."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from zrstream.arrays import Floats, Ints
from zrstream.frames import DIMENSIONS, Frames
from zrstream.spelling.network import inputs_of, paused

BATCH_FRAMES = 600
STRETCH = 0.15  # the log of the most that a sentence is slowed or hastened
OTHER_SPEECH = 0.35  # how loud the speech is that is mixed in, against the sentence
HISS, DRIFT = 0.5, 0.25  # noise that is new in each frame, and noise that lasts for `DRIFT_FRAMES`
DRIFT_FRAMES = 8
DROPOUT = 0.2
POOL = 1 << 21  # random numbers are drawn once, and read from a random place each time; a batch needs fewer


@dataclass(frozen=True)
class Example:
    frames: Frames
    letters: Ints  # with a space at each end
    marks: Ints


class Augmenter:
    def __init__(self, examples: Sequence[Example], rng: np.random.Generator) -> None:
        self._examples, self._rng = examples, rng
        self._speech = np.concatenate([each.frames for each in examples])
        self._normal = rng.standard_normal(POOL, np.float32)
        self._kept = (rng.random(POOL) >= DROPOUT).astype(np.float32) / np.float32(1 - DROPOUT)

    def batches(self) -> Iterator[tuple[list[Example], Floats]]:
        """Without end: some sentences, and the network's input for all of them in a row."""
        batch: list[Example] = []
        while True:
            for number in self._rng.permutation(len(self._examples)):
                batch.append(self._stretched(self._examples[number]))
                if sum(len(each.frames) for each in batch) >= BATCH_FRAMES:
                    yield batch, self._noisy(np.concatenate([each.frames for each in batch]))
                    batch = []

    def dropout(self, shape: tuple[int, ...]) -> Floats:
        return self._some(self._kept, shape)

    def _stretched(self, example: Example) -> Example:
        length = len(example.frames)
        rows = np.linspace(0, length - 1, round(length * np.exp(self._rng.uniform(-STRETCH, STRETCH))))
        return replace(example, frames=paused(example.frames[rows.round().astype(int)]))

    def _noisy(self, frames: Frames) -> Floats:
        other = self._speech.take(self._rng.integers(len(self._speech)) + np.arange(len(frames)), axis=0, mode="wrap")
        drift = self._some(self._normal, (len(frames) // DRIFT_FRAMES + 1, DIMENSIONS)).repeat(DRIFT_FRAMES, axis=0)
        noise = HISS * self._some(self._normal, frames.shape) + DRIFT * drift[: len(frames)]
        return inputs_of(frames) + OTHER_SPEECH * inputs_of(other) + noise

    def _some(self, pool: Floats, shape: tuple[int, ...]) -> Floats:
        size = math.prod(shape)
        return pool[self._rng.integers(POOL - size) :][:size].reshape(shape)
