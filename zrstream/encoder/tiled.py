"""The encoder of whisper-tiny as numba kernels, for processors with AVX2 or AVX-512 VNNI."""

from typing import NamedTuple

import numpy as np

from zrstream.arrays import Floats
from zrstream.encoder.attention import QUERY_SCALE, attend
from zrstream.encoder.mel import BANDS, levelled_mel
from zrstream.encoder.tile import Dense, Quads, add, apply, gelu, normalise, rounded
from zrstream.encoder.whisper import LAYERS, VOICE_LAYER, WIDTH, Weights
from zrstream.kernel import kernel
from zrstream.lanes import LANES, aligned, load, store

NEURONS = 4 * WIDTH


class Layer(NamedTuple):
    before_attention: Floats
    parts: Dense  # queries, keys and values
    mixed: Dense
    before_perceptron: Floats
    up: Dense
    down: Dense


class Scratch(NamedTuple):
    narrow: Floats  # a tile of `WIDTH` channels
    wide: Floats
    quads: Quads
    parts: Floats  # tiles × 3 `WIDTH` × `LANES`
    mixed: Floats  # tiles × `WIDTH` × `LANES`


class TiledEncoder:
    """Gives what `Encoder` gives, apart from rounding."""

    def __init__(self, weights: Weights) -> None:
        first, second = (weights[f"conv{n}.weight"].transpose(0, 2, 1).reshape(WIDTH, -1) for n in (1, 2))
        self._convolutions = rounded(first, weights["conv1.bias"], finely=True), rounded(second, weights["conv2.bias"])
        self._positions = _tiled(weights["embed_positions.weight"])
        self._layers = [_layer(weights, f"layers.{n}.", finely=n == 0) for n in range(LAYERS)]
        self._plain = np.array([np.ones(WIDTH), np.zeros(WIDTH)], np.float32)

    def __call__(self, samples: Floats) -> list[Floats]:
        mel = np.pad(levelled_mel(samples), ((1, 1), (0, 0)))
        frames, states = len(mel) // 2 - 1, list[Floats]()
        around = _tiled(np.hstack([mel[:-2].reshape(frames, -1), mel[2:].reshape(frames, -1)]))
        x, scratch = aligned((len(around), WIDTH, LANES)), _scratch(len(around))
        x[:] = self._positions[: len(x)]
        _embed(*self._convolutions, around, scratch, x)
        for number, layer in enumerate(self._layers):
            _transform(layer, x, frames, scratch)
            if number in (VOICE_LAYER, LAYERS - 1):
                states.insert(0, _states(x, self._plain, scratch.narrow).T[:frames])
        return states


def _scratch(tiles: int) -> Scratch:
    rows = max(NEURONS, tiles * LANES)  # the wide tile also holds a score for each frame
    return Scratch(
        aligned((WIDTH, LANES)),
        aligned((rows, LANES)),
        aligned((rows // 4, LANES), np.int32),
        aligned((tiles, 3 * WIDTH, LANES)),
        aligned((tiles, WIDTH, LANES)),
    )


def _tiled(rows: Floats) -> Floats:
    """From frames × channels to tiles × channels × `LANES`."""
    return np.pad(rows, ((0, -len(rows) % LANES), (0, 0))).reshape(-1, LANES, rows.shape[1]).transpose(0, 2, 1).copy()


def _layer(weights: Weights, prefix: str, finely: bool) -> Layer:
    """The first layer's attention is what suffers most from rounding."""

    def pair(name: str) -> tuple[Floats, Floats]:
        return weights[f"{prefix}{name}.weight"], weights.get(f"{prefix}{name}.bias", np.zeros(WIDTH, np.float32))

    queries = tuple(part * np.float32(QUERY_SCALE) for part in pair("self_attn.q_proj"))
    matrix, bias = map(np.concatenate, zip(queries, pair("self_attn.k_proj"), pair("self_attn.v_proj"), strict=True))
    return Layer(
        np.array(pair("self_attn_layer_norm")),
        rounded(matrix, bias, finely),
        rounded(*pair("self_attn.out_proj"), finely),
        np.array(pair("final_layer_norm")),
        rounded(*pair("fc1")),
        rounded(*pair("fc2")),
    )


@kernel()
def _embed(first: Dense, second: Dense, around: Floats, scratch: Scratch, x: Floats) -> None:
    """Add both convolutions to `x`. `around` holds the mel steps 2t - 1 to 2t + 2 of each frame t."""
    taps, last = scratch.wide[: 3 * WIDTH], np.zeros(WIDTH, np.float32)
    for n in range(len(x)):
        apply(first, around[n, : 3 * BANDS], scratch.quads, taps[WIDTH:])
        apply(first, around[n, BANDS:], scratch.quads, taps[2 * WIDTH :])
        gelu(taps[WIDTH:])
        for k in range(WIDTH):  # a frame's first step is the last of the frame before
            taps[k, 0], last[k] = last[k], taps[2 * WIDTH + k, LANES - 1]
            for lane in range(1, LANES):
                taps[k, lane] = taps[2 * WIDTH + k, lane - 1]
        apply(second, taps, scratch.quads, scratch.narrow)
        gelu(scratch.narrow)
        add(x[n], scratch.narrow)


@kernel()
def _transform(layer: Layer, x: Floats, frames: int, scratch: Scratch) -> None:
    narrow, wide, quads, parts, mixed = scratch
    for n in range(len(x)):
        normalise(x[n], layer.before_attention, narrow)
        apply(layer.parts, narrow, quads, parts[n])
    attend(parts, frames, quads, wide, mixed)
    wide = wide[:NEURONS]
    for n in range(len(x)):
        apply(layer.mixed, mixed[n], quads, narrow)
        add(x[n], narrow)
        normalise(x[n], layer.before_perceptron, narrow)
        apply(layer.up, narrow, quads, wide)
        gelu(wide)
        apply(layer.down, wide, quads, narrow)
        add(x[n], narrow)


@kernel()
def _states(x: Floats, plain: Floats, tile: Floats) -> Floats:
    """Normalised, as channels × frames."""
    states = np.empty((WIDTH, len(x) * LANES), np.float32)
    for n in range(len(x)):
        normalise(x[n], plain, tile)
        for k in range(WIDTH):
            store(states, k * len(x) + n, load(tile, k))
    return states
