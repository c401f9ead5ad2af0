"""A small convolutional network from stored frames to the scores of letters, and its gradient."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from zrstream.arrays import Floats
from zrstream.frames import DIMENSIONS, Frames, as_floats

STRIDE = 2  # the hidden layers take a step for so many frames, and the last layer gives each frame its own scores
FIRST_TAPS, TAPS = 6, 3
PAUSE_FRAMES = 2  # of zeros, on each side of an utterance: they are where its outer spaces are heard
WIDTH, BLOCKS = 160, 2
FIRST_SPREAD = 0.7
LEAST_SCORE = -30  # under the best; less would make denormal numbers, which are slow

Layers = list[Floats]  # (inputs + 1) × outputs each: the last row is the bias


def new_layers(outputs: int, rng: np.random.Generator) -> Layers:
    shapes = [(FIRST_TAPS * DIMENSIONS, WIDTH), *[(TAPS * WIDTH, WIDTH)] * BLOCKS, (WIDTH, STRIDE * outputs)]
    layers = [
        rng.normal(0, FIRST_SPREAD * inputs**-0.5, (inputs + 1, width)).astype(np.float32) for inputs, width in shapes
    ]
    for layer in layers:
        layer[-1] = 0
    return layers


@dataclass(frozen=True)
class Pass:
    """What the gradient needs of one pass through the layers."""

    inputs: list[Floats]
    gates: list[Floats]  # the slope of each hidden unit: 0 where it was off or dropped
    scores: Floats  # frames × outputs


def forward(layers: Layers, vectors: Floats, dropout: Callable[[tuple[int, ...]], Floats] | None = None) -> Pass:
    """Each hidden layer after the first adds to what the earlier ones gave."""
    inputs, gates = [_windows(vectors, FIRST_TAPS, STRIDE)], []
    hidden = np.zeros(1, np.float32)
    for layer in layers[:-1]:
        sums = inputs[-1] @ layer[:-1]
        sums += layer[-1]
        if dropout:
            gates.append(dropout(sums.shape) * (sums > 0))
            sums *= gates[-1]
        else:
            np.maximum(sums, 0, out=sums)
        hidden = np.add(sums, hidden, out=sums)
        inputs.append(hidden if layer is layers[-2] else _windows(hidden, TAPS, 1))
    scores = inputs[-1] @ layers[-1][:-1] + layers[-1][-1]
    return Pass(inputs, gates, scores.reshape(-1, scores.shape[1] // STRIDE)[: len(vectors)])


def inputs_of(frames: Frames) -> Floats:
    """With numbers of about 1."""
    return as_floats(frames) * np.float32(DIMENSIONS**0.5)


def paused(frames: Frames) -> Frames:
    padded = np.zeros((len(frames) + 2 * PAUSE_FRAMES, DIMENSIONS), np.int8)
    padded[PAUSE_FRAMES:-PAUSE_FRAMES] = frames
    return padded


def hear(layers: Layers, frames: Frames, letters: int) -> tuple[Floats, Floats]:
    """For each frame of an utterance, the chance of each letter, and of each mark on it."""
    scores = forward(layers, inputs_of(paused(frames))).scores[PAUSE_FRAMES:-PAUSE_FRAMES]
    return softmax(scores[:, :letters]), softmax(scores[:, letters:])


def backward(layers: Layers, done: Pass, slopes: Floats) -> Layers:
    """The gradient of each layer, from that of the scores."""
    slopes = np.pad(slopes, ((0, -len(slopes) % STRIDE), (0, 0))).reshape(len(done.inputs[0]), -1)
    gradients, hidden = [_gradient(done.inputs[-1], slopes)], slopes @ layers[-1][:-1].T
    for number in reversed(range(len(layers) - 1)):
        slopes = hidden * done.gates[number]
        gradients.insert(0, _gradient(done.inputs[number], slopes))
        if number:
            before, here, after = np.split(slopes @ layers[number][:-1].T, TAPS, axis=1)
            hidden += here
            hidden[:-1] += before[1:]
            hidden[1:] += after[:-1]
    return gradients


def _gradient(inputs: Floats, slopes: Floats) -> Floats:
    return np.vstack([inputs.T @ slopes, slopes.sum(axis=0)])


def _windows(rows: Floats, taps: int, stride: int) -> Floats:
    """Each step's neighbourhood as one row, with zeros past the ends."""
    margin, width = (taps - stride) // 2, rows.shape[1]
    padded = np.zeros((len(rows) + 2 * margin + -len(rows) % stride, width), np.float32)
    padded[margin : margin + len(rows)] = rows
    return np.ascontiguousarray(sliding_window_view(padded.ravel(), taps * width)[:: stride * width])


def softmax(scores: Floats) -> Floats:
    raised = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), LEAST_SCORE))
    return raised / raised.sum(axis=1, keepdims=True)
