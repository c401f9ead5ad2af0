"""Chained Ogg: whole streams end to end, as radio is saved. FFmpeg stops at a link that has other settings."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO

from zrstream.audio.chunks import audio_end
from zrstream.audio.view import Extent, read_at

MAGIC = b"OggS\0"
HEAD_BYTES = 27  # the last of them counts the page's segments, whose lengths follow
MAX_PAGE_BYTES = HEAD_BYTES + 255 + 255 * 255
SCAN_BYTES = 1 << 22
_FIRST_PAGE = re.compile(MAGIC + rb"\x02.{12}\0{4}", re.DOTALL)  # it begins a stream, and is numbered 0


def links(file: BinaryIO, size: int) -> list[Extent]:
    starts, after = [0], 0
    for at in _first_pages(file, size):
        if at > after:  # the streams of one link put their first pages side by side
            starts.append(at)
        after = _page_end(file, at)
    whole = _ends_with_page(file, size) or _ends_with_page(file, audio_end(file, starts[-1], size))
    return [Extent(start, end, cut_short=end == size and not whole) for start, end in pairwise([*starts, size])]


def _first_pages(file: BinaryIO, size: int) -> Iterator[int]:
    for start in range(0, size, SCAN_BYTES):
        matches = _FIRST_PAGE.finditer(read_at(file, start, SCAN_BYTES + HEAD_BYTES))
        yield from (start + match.start() for match in matches if match.start() < SCAN_BYTES)


def _page_end(file: BinaryIO, at: int) -> int:
    head = read_at(file, at, HEAD_BYTES + 255).ljust(HEAD_BYTES, b"\0")
    segments = head[HEAD_BYTES - 1]
    return at + HEAD_BYTES + segments + sum(head[HEAD_BYTES:][:segments])


def _ends_with_page(file: BinaryIO, end: int) -> bool:
    start = max(0, end - MAX_PAGE_BYTES)
    last = read_at(file, start, end - start).rfind(MAGIC)
    return last >= 0 and _page_end(file, start + last) <= end
