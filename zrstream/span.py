"""A stretch of one passage's speech frames, packed in an integer that sorts by passage, then by start."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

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
