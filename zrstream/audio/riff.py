"""WAV files whose header gives the wrong length: the recorder never finished it, or it wrapped at 4 GiB."""

import io
from typing import BinaryIO

MAX_CHUNKS = 1000


def declared_bytes(head: bytes) -> int | None:
    """The file's size according to a WAV header; None for any other file."""
    return int.from_bytes(head[4:8], "little") + 8 if (head[:4], head[8:12]) == (b"RIFF", b"WAVE") else None


class OpenEnded:
    """The file with the length of its data chunk reading as 0, which FFmpeg takes for "to the end"."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._field = file, -4
        file.seek(12)
        for _ in range(MAX_CHUNKS):
            if (chunk := file.read(8)).startswith(b"data"):
                self._field = file.tell() - 4
                break
            file.seek((int.from_bytes(chunk[4:], "little") + 1) // 2 * 2, io.SEEK_CUR)
        file.seek(0)
        self.seek, self.tell = file.seek, file.tell

    def read(self, count: int) -> bytes:
        at, data = self._field - self._file.tell(), self._file.read(count)
        if -4 < at < len(data):
            return (data[: max(at, 0)].ljust(at + 4, b"\0") + data[at + 4 :])[: len(data)]
        return data
