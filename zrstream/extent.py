"""Extents: half-open runs of frames on a recording's timeline."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from zrstream.arrays import Mask

Extent = tuple[int, int]

ENDLESS = 1 << 30  # later than any frame


def merged(extents: Iterable[Extent]) -> list[Extent]:
    """In order, with those that touch joined and the empty ones dropped."""
    joined: list[Extent] = []
    for start, end in sorted(extent for extent in extents if extent[0] < extent[1]):
        if joined and start <= joined[-1][1]:
            start, end = joined[-1][0], max(joined.pop()[1], end)
        joined.append((start, end))
    return joined


def without(extents: Iterable[Extent], holes: Iterable[Extent]) -> list[Extent]:
    left = list(extents)
    for low, high in holes:
        parts = (part for start, end in left for part in ((start, min(end, low)), (max(start, high), end)))
        left = [(start, end) for start, end in parts if start < end]
    return left


def touches(starts: Any, ends: Any, extents: Iterable[Extent]) -> Mask:
    """Which of the runs from `starts` to `ends`, numbers or arrays, share a frame with one of the extents."""
    lows, highs = np.array([*merged(extents), (1 << 62, 1 << 62)]).T
    return lows[np.searchsorted(highs, starts, "right")] < ends
