"""The shape of a span: the mean frames of its slices, which makes words of any length comparable."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats, Ints, Mask
from zrstream.frames import DIMENSIONS
from zrstream.groups import slices
from zrstream.kernel import kernel
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.span import Spans, end_of, passage_of, start_of

Fetch = Callable[[int], Posteriorgram]
Shapes = NDArray[np.int8]  # spans × WIDTH

SLICES = 6
WIDTH = SLICES * DIMENSIONS
AMPLE_COHERENCE = 0.85
MAX_FIT = 0.99  # 1 is kept for what a person has vouched for
ALONE_FRAMES = 12  # a span with less speech than this around it is a whole utterance


def describe(spans: Spans, fetch: Fetch) -> tuple[Shapes, Mask]:
    """The shapes of sorted spans, and which are whole utterances. Nothing over `ALONE_FRAMES` from one is read."""
    shapes, alone = np.empty((len(spans), WIDTH), np.int8), np.empty(len(spans), bool)
    for passage, part in slices(passage_of(spans)):
        rows, starts, ends = fetch(passage), start_of(spans[part]), end_of(spans[part])
        _slice_means(rows, starts, ends, shapes[part])
        _mark_alone(rows, starts, ends, alone[part])
    return shapes, alone


def shapes_in(rows: Posteriorgram, spans: Spans) -> Floats:
    """The shapes of spans of one passage."""
    shapes = np.empty((len(spans), WIDTH), np.float32)
    _slice_means(rows, start_of(spans), end_of(spans), shapes)
    return shapes


@kernel(fastmath=True)
def _slice_means(rows: Posteriorgram, starts: Ints, ends: Ints, shapes: Shapes | Floats) -> None:
    sums = np.empty(DIMENSIONS, np.int16)  # a slice has at most 43 frames
    for n in range(len(starts)):
        start, length = starts[n], ends[n] - starts[n]
        for k in range(SLICES):
            first, last = start + round(length * k / SLICES), start + round(length * (k + 1) / SLICES)
            sums[:] = 0
            for t in range(first, last):
                frame = rows[t]["frame"]
                for d in range(DIMENSIONS):
                    sums[d] += frame[d]
            scale, mean = np.float32(1 / (last - first)), shapes[n, k * DIMENSIONS :]
            for d in range(DIMENSIONS):
                mean[d] = np.rint(np.float32(sums[d]) * scale)


@kernel()
def _mark_alone(rows: Posteriorgram, starts: Ints, ends: Ints, alone: Mask) -> None:
    for n in range(len(starts)):
        first, stop = starts[n], starts[n] + 1
        while first > max(0, starts[n] - ALONE_FRAMES) and rows[first]["time"] - rows[first - 1]["time"] == 1:
            first -= 1
        while stop < min(len(rows), ends[n] + ALONE_FRAMES) and rows[stop]["time"] - rows[stop - 1]["time"] == 1:
            stop += 1
        alone[n] = stop - first - (ends[n] - starts[n]) < ALONE_FRAMES


def fits(shapes: Shapes, terms: Ints) -> Floats:
    """The cosine of each shape to the sum of the other shapes of its term, and less where those disagree.

    The centre of a large, loose term is near many words, so the cosine falls with the root of the others' coherence
    (the length of their mean over their mean length), where that is under `AMPLE_COHERENCE`.
    """
    return _fits(shapes, terms, np.argsort(terms, kind="stable"))


@kernel(fastmath=True)
def _fits(shapes: Shapes, terms: Ints, by_term: Ints) -> Floats:
    fits, lengths = np.zeros(len(terms), np.float32), np.zeros(len(terms), np.float32)
    first = 0
    while first < len(terms):
        last, total = first, 0.0
        centre = np.zeros(shapes.shape[1], np.float32)
        while last < len(terms) and terms[by_term[last]] == terms[by_term[first]]:
            n, own = by_term[last], np.float32(0)
            for d in range(len(centre)):
                x = np.float32(shapes[n, d])
                centre[d], own = centre[d] + x, own + x * x
            lengths[n] = np.sqrt(own)
            last, total = last + 1, total + lengths[n]
        for n in by_term[first:last]:
            both = rest = np.float32(0)
            for d in range(len(centre)):
                x = np.float32(shapes[n, d])
                both, rest = both + x * (centre[d] - x), rest + (centre[d] - x) ** 2
            coherence = np.sqrt(rest) / (max(total - lengths[n], 0.0) + 1e-9)
            doubt = np.sqrt(min(coherence / AMPLE_COHERENCE, 1.0))
            fits[n] = min(both / (lengths[n] * np.sqrt(rest) + 1e-9) * doubt, MAX_FIT)
        first = last
    return fits
