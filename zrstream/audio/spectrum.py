"""Short-time power spectra, for `LANES` steps at once."""

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats, Ints
from zrstream.kernel import kernel
from zrstream.lanes import LANES, aligned, load, plus_product, reals, store

RADICES = (4, 2, 5)
Complexes = NDArray[np.complex64]


class Spectrum:
    """`filters` is bands × bins, and weighs each bin's power. The window's length is even, and made of `RADICES`."""

    def __init__(self, window: Floats, filters: Floats) -> None:
        self._window, self._bands = window.astype(np.float32), len(filters)
        self._passes = _passes(len(window) // 2)
        bands, bins = np.nonzero(filters)
        self._filters = bands.copy(), bins.copy(), filters[bands, bins].astype(np.float32)
        self._turns = (-1j * np.exp(-2j * np.pi * np.arange(bins.max() + 1) / len(window))).astype(np.complex64)

    def __call__(self, samples: Floats, starts: Ints) -> Floats:
        """Bands × steps, of the windows that begin at `starts`."""
        if len(starts) and not 0 <= starts.min() <= starts.max() <= len(samples) - len(self._window):
            raise IndexError("a window lies outside the samples")
        powers = np.zeros((self._bands, len(starts) + -len(starts) % LANES), np.float32)
        space = aligned((2, len(self._window), LANES))
        samples = np.ascontiguousarray(samples, np.float32)
        _analyse(samples, starts, self._window, *self._passes, self._turns, self._filters, space, powers)
        return powers[:, : len(starts)]


def _passes(size: int) -> tuple[Ints, NDArray[np.uint32], Complexes]:
    """Stockham's FFT: each pass's radix; and for each output of each pass in turn, its inputs and their factors."""
    radices, sources, factors, length = [], [], [], size
    while length > 1:
        radices.append(radix := next(each for each in RADICES if length % each == 0))
        part, k, q, j = np.indices((length // radix, radix, size // length, radix))
        sources.append((q + size // length * (part + j * (length // radix))).ravel())
        factors.append(np.exp(-2j * np.pi * k * (part / length + j / radix)).ravel())
        length //= radix
    return np.array(radices), np.concatenate(sources).astype(np.uint32), np.concatenate(factors).astype(np.complex64)


@kernel()
def _analyse(
    samples: Floats,
    starts: Ints,
    window: Floats,
    radices: Ints,
    sources: NDArray[np.uint32],
    factors: Complexes,
    turns: Complexes,
    filters: tuple[Ints, Ints, Floats],
    space: Floats,
    powers: Floats,
) -> None:
    """Two neighbouring samples count as one complex number, in two rows of `space`."""
    tiles, (bands, bins, weights) = powers.shape[1] // LANES, filters
    for tile in range(tiles):
        x, y, first = space[0], space[1], 0
        _gather(samples, starts[tile * LANES : (tile + 1) * LANES], window, x)
        for radix in radices:
            _combine(x, radix, sources[first:], factors[first:], y)
            x, y, first = y, x, first + radix * len(x) // 2
        _unfold(x, turns, y)
        for n in range(len(bins)):
            row = bands[n] * tiles + tile
            store(powers, row, load(powers, row) + load(y, bins[n]) * weights[n])


@kernel()
def _gather(samples: Floats, starts: Ints, window: Floats, x: Floats) -> None:
    places = np.full(LANES, starts[0], np.uint64)
    places[: len(starts)] = starts
    for n in range(np.uint64(len(x))):
        for lane in range(LANES):
            x[n, lane] = samples[places[lane] + n]
    for n in range(len(x)):
        store(x, n, load(x, n) * window[n])


@kernel()
def _combine(x: Floats, radix: int, sources: NDArray[np.uint32], factors: Complexes, y: Floats) -> None:
    for out in range(len(x) // 2):
        real = imaginary = reals(0)
        for n in range(np.uint64(out * radix), np.uint64((out + 1) * radix)):
            a, b, factor = load(x, 2 * sources[n]), load(x, 2 * sources[n] + 1), factors[n]
            real = plus_product(plus_product(real, a, factor.real), b, -factor.imag)
            imaginary = plus_product(plus_product(imaginary, a, factor.imag), b, factor.real)
        store(y, 2 * out, real)
        store(y, 2 * out + 1, imaginary)


@kernel()
def _unfold(z: Floats, turns: Complexes, powers: Floats) -> None:
    """X[k] = (Z[k] + Z*[-k]) / 2 + turns[k] (Z[k] - Z*[-k]) / 2."""
    size = len(z) // 2
    for k, turn in enumerate(turns):
        up, down = 2 * (k if k < size else 0), 2 * (size - k if k else 0)
        a, b, c, d = load(z, up), load(z, up + 1), load(z, down), load(z, down + 1)
        real = a + c + (a - c) * turn.real - (b + d) * turn.imag
        imaginary = b - d + (a - c) * turn.imag + (b + d) * turn.real
        store(powers, k, (real * real + imaginary * imaginary) * 0.25)
