"""Fitting the network to sentences whose letters have no times."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from zrstream.arrays import Floats
from zrstream.spelling.alphabet import BLANK
from zrstream.spelling.augment import Augmenter, Example
from zrstream.spelling.ctc import occupancy
from zrstream.spelling.network import Layers, backward, forward, softmax

RATE, WEIGHT_DECAY = 4e-3, 0.1
WARM_UP = 0.05  # the share of the steps over which the rate rises
MEAN_UPDATE, SQUARE_UPDATE = 0.1, 0.02
MARK_WEIGHT = 0.3
# Alignments shun the commonest outputs, the blank above all, so that a letter learns from all of its frames.
PRIOR_POWER, LEAST_PRIOR = 0.3, 0.003


def train(layers: Layers, examples: Sequence[Example], letters: int, steps: int, rng: np.random.Generator) -> None:
    """Adam with decoupled weight decay, at a rate that falls to nothing."""
    augmenter = Augmenter(examples, rng)
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for step, (batch, inputs) in enumerate(islice(augmenter.batches(), steps), 1):
        done = forward(layers, inputs, augmenter.dropout)
        gradients = backward(layers, done, slopes_of(done.scores, batch, letters))
        rate = RATE * min(step / (WARM_UP * steps), 1 - (step - 1) / steps)
        for layer, gradient, mean, square in zip(layers, gradients, means, squares, strict=True):
            mean += MEAN_UPDATE * (gradient - mean)
            square += max(SQUARE_UPDATE, 1 / step) * (gradient * gradient - square)
            layer *= 1 - rate * WEIGHT_DECAY
            layer -= rate * mean / (np.sqrt(square) + 1e-6)


def slopes_of(scores: Floats, batch: list[Example], letters: int) -> Floats:
    """The gradient of the loss: CTC on the letters, and cross-entropy on the marks wherever their letters are said."""
    chances, marks = softmax(scores[:, :letters]), softmax(scores[:, letters:])
    tilted = chances * (chances.mean(axis=0) + LEAST_PRIOR) ** -PRIOR_POWER
    letter_rows, mark_rows = np.eye(letters, dtype=np.float32), np.eye(marks.shape[1], dtype=np.float32)
    slopes, start = np.zeros_like(scores), 0
    for each in batch:
        rows = slice(start, start := start + len(each.frames))
        said, log_chance = occupancy(tilted[rows], each.letters)
        if np.isfinite(log_chance):
            wanted, any_letter = said @ letter_rows[each.letters], said.sum(axis=1, keepdims=True)
            wanted[:, BLANK] = 1 - any_letter[:, 0]
            slopes[rows, :letters] = chances[rows] - wanted
            slopes[rows, letters:] = MARK_WEIGHT * (marks[rows] * any_letter - said @ mark_rows[each.marks])
    return slopes
