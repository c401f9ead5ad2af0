"""The Silero voice activity detector, rebuilt to take a minute of audio in one call."""

from importlib.resources import files

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from zrstream.arrays import Floats
from zrstream.audio.spectrum import Spectrum
from zrstream.kernel import kernel
from zrstream.lanes import LANES, Lanes, aligned, exp2, load, maximum, minimum, plus_product, store, total
from zrstream.spread import blocks

CHUNK_SAMPLES = 512
CONTEXT_SAMPLES = 64
STEPS, HOP_SAMPLES, BINS = 4, 128, 129  # of a chunk's spectra
BLOCK_CHUNKS = 256  # whose spectra stay in the cache
STRIDES = (1, 2, 2, 1)
WIDTH, GATES = 128, 4  # of the LSTM
LOG2_E = float(np.log2(np.e))
WEIGHTS = files("zrstream.audio") / "weights" / "silero_vad.npz"


class Silero:
    """Gives the probability of speech in each 32 ms chunk of 16 kHz audio."""

    def __init__(self) -> None:
        with WEIGHTS.open("rb") as file:
            weights = dict(np.load(file))
        self._spectrum = Spectrum(weights["window"], np.eye(BINS, dtype=np.float32))
        names = [f"encoder.{layer}.reparam_conv" for layer in range(len(STRIDES))]
        self._layers = [(weights[f"{name}.weight"].swapaxes(1, 2).copy(), weights[f"{name}.bias"]) for name in names]
        self._inward = weights["decoder.rnn.weight_ih"]
        self._bias = weights["decoder.rnn.bias_ih"] + weights["decoder.rnn.bias_hh"]
        self._recurrent = aligned((WIDTH // LANES, WIDTH, GATES, LANES))
        self._recurrent[:] = weights["decoder.rnn.weight_hh"].reshape(GATES, -1, LANES, WIDTH).transpose(1, 3, 0, 2)
        self._outward = weights["decoder.decoder.2.weight"].ravel(), float(weights["decoder.decoder.2.bias"][0])

    def __call__(self, samples: Floats) -> Floats:
        padded = np.pad(samples, (CONTEXT_SAMPLES, -len(samples) % CHUNK_SAMPLES))
        chunks = sliding_window_view(padded, CONTEXT_SAMPLES + CHUNK_SAMPLES)[::CHUNK_SAMPLES]
        state = np.zeros((2, WIDTH), np.float32)
        return np.concatenate(
            [_recur(self._gates(part), self._recurrent, *self._outward, state) for part in blocks(chunks, BLOCK_CHUNKS)]
        )

    def _gates(self, chunks: Floats) -> Floats:
        """What each chunk adds to the LSTM's gates."""
        chunks = np.pad(chunks, ((0, 0), (0, CONTEXT_SAMPLES)), "reflect")
        starts = chunks.shape[1] * np.arange(len(chunks))
        x = np.sqrt([self._spectrum(chunks.ravel(), starts + step * HOP_SAMPLES) for step in range(STEPS)])
        for (taps, bias), stride in zip(self._layers, STRIDES, strict=True):
            x = _convolved(x, taps, bias, stride)
        return x[0].T @ self._inward.T + self._bias


def _convolved(x: Floats, taps: Floats, bias: Floats, stride: int) -> Floats:
    """A padded width-3 convolution and a ReLU, on steps × channels × chunks. `taps` is outputs × 3 × inputs."""
    y = np.empty((len(centres := range(0, len(x), stride)), len(taps), x.shape[2]), np.float32)
    for out, centre in zip(y, centres, strict=True):
        first, stop = max(0, centre - 1), min(len(x), centre + 2)
        matrix = taps[:, first - centre + 1 : stop - centre + 1].reshape(len(taps), -1)
        np.matmul(matrix, x[first:stop].reshape(-1, x.shape[2]), out=out)
    y += bias[:, None]
    return np.maximum(y, 0, out=y)


@kernel()
def _recur(gates: Floats, recurrent: Floats, outward: Floats, bias: float, state: Floats) -> Floats:
    """The LSTM, and the probability that it gives at each step. `state` holds its output and its cells."""
    probabilities, parts = np.empty(len(gates), np.float32), WIDTH // LANES
    last, cells, new = state[0], state[1], np.empty(WIDTH, np.float32)
    for t in range(len(gates)):
        logit = bias
        for part in range(parts):
            row = t * GATES * parts + part
            i, f = load(gates, row), load(gates, row + parts)
            c, o = load(gates, row + 2 * parts), load(gates, row + 3 * parts)
            for k in range(WIDTH):
                row, h = (part * WIDTH + k) * GATES, last[k]
                i, f = plus_product(i, load(recurrent, row), h), plus_product(f, load(recurrent, row + 1), h)
                c, o = plus_product(c, load(recurrent, row + 2), h), plus_product(o, load(recurrent, row + 3), h)
            cell = _sigmoid(f) * load(cells, part) + _sigmoid(i) * (2 * _sigmoid(2 * c) - 1)
            output = _sigmoid(o) * (2 * _sigmoid(2 * cell) - 1)
            store(cells, part, cell)
            store(new, part, output)
            logit += total(maximum(output, 0) * load(outward, part))
        for part in range(parts):
            store(last, part, load(new, part))
        probabilities[t] = 1 / (1 + np.exp(-logit))
    return probabilities


@kernel(inline="always")
def _sigmoid(x: Lanes) -> Lanes:
    return 1 / (1 + exp2(minimum(x * -LOG2_E, 30)))
