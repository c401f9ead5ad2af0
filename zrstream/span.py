"""A stretch of one passage's speech frames, packed in an integer that sorts by passage, then by start."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Ints, Mask
from zrstream.extent import Extent, touches

Spans = NDArray[np.int64]


def pack(passage: Any, start: Any, end: Any) -> Any:
    return np.int64(passage) << 24 | np.int64(start) << 8 | np.int64(end - start)


def passage_of(span: Any) -> Any:
    return span >> 24


def start_of(span: Any) -> Any:
    return span >> 8 & 0xFFFF


def length_of(span: Any) -> Any:
    return span & 0xFF


def end_of(span: Any) -> Any:
    return start_of(span) + length_of(span)


def position_of(span: Any) -> Any:
    """The start, on one axis through all passages."""
    return span >> 8


def run_of(passage: int, start: int = 0, end: int = 0xFFFF) -> Extent:
    """Frames of a passage, by default all, on the axis of `position_of`. A run may be longer than a span."""
    return passage << 16 | start, passage << 16 | end


def passage_at(position: int) -> int:
    return position >> 16


def spans_touch(spans: Spans, runs: list[Extent]) -> Mask:
    return touches(position_of(spans), position_of(spans) + length_of(spans), runs)


def row_of(starts: Spans, spans: Spans) -> Ints:
    """The stretch that each span starts in, given the empty span at the start of each stretch, in order."""
    return np.searchsorted(starts, spans, "right") - 1


def rows_of_sorted(starts: Spans, spans: Spans) -> Ints:
    """As `row_of`, and many times as fast, for sorted spans."""
    return np.repeat(np.arange(-1, len(starts)), np.diff(np.searchsorted(spans, starts), prepend=0, append=len(spans)))


def core_runs(spans: Spans) -> list[Extent]:
    """The middle half of each span: what touches that is the same sound, and not a neighbour."""
    margins = length_of(spans) // 4
    return list(
        zip(
            (position_of(spans) + margins).tolist(),
            (position_of(spans) + length_of(spans) - margins).tolist(),
            strict=True,
        )
    )
