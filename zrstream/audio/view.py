"""A file as FFmpeg is shown it: a range of its bytes, with a repaired header and a position of its own."""

import errno
import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import BinaryIO

PROGRESS_BYTES = 64 << 20  # the search for a late track may read gigabytes of pictures before any sound comes


@dataclass(frozen=True)
class Extent:
    """Bytes of a file that can be played by themselves."""

    start: int
    end: int
    repairs: Mapping[int, bytes] = field(default_factory=dict)  # what to read at these offsets instead
    cut_short: bool = False


def read_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)


class View:
    """FFmpeg would take a failing disk for a damaged file, so a failed read ends the view, and `check` raises it."""

    def __init__(self, file: BinaryIO, extent: Extent, progress: Callable[[], object]) -> None:
        self._file, self._extent, self._progress = file, extent, progress
        self._position = self._unreported = 0
        self._error: BaseException | None = None
        self.size = extent.end - extent.start
        # Some formats are known only by their extension.
        self.name = str(getattr(file, "name", "")).encode(errors="replace").decode()

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (position := offset + (0, self._position, self.size)[whence]) < 0:
            return -errno.EINVAL
        self._position = position
        return position

    def read(self, count: int) -> bytes:
        if self._error or (count := min(count, self.size - self._position)) <= 0:
            return b""
        try:
            data = read_at(self._file, start := self._extent.start + self._position, count)
            self._unreported += len(data)
            if self._unreported >= PROGRESS_BYTES:
                self._unreported = 0
                self._progress()
        except BaseException as error:  # nothing can be raised through FFmpeg
            self._error = error
            return b""
        self._position += len(data)
        for offset, repair in self._extent.repairs.items():
            if -len(repair) < (at := offset - start) < len(data):
                data = (data[: max(at, 0)] + repair[max(-at, 0) :] + data[at + len(repair) :])[: len(data)]
        return data

    def check(self) -> None:
        if self._error:
            raise self._error
