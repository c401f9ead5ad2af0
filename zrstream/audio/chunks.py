"""The chunks of WAV and its relatives, and the tags that may follow the audio of any file."""

import re
from dataclasses import dataclass
from typing import BinaryIO, Literal

from zrstream.audio.view import read_at

MAX_CHUNKS = 1000
MAX_TRAILER_BYTES = 8 << 20  # room for cover art
ID3V1_BYTES, ID3V2_HEAD_BYTES, APE_HEAD_BYTES = 128, 10, 32
MAX_PADDING_BYTES = 7  # W64 aligns its chunks to eight bytes
TAG = re.compile(rb"ID3[\x02-\x04]\0|APETAGEX|LYRICSBEGIN")
_METADATA = re.compile(TAG.pattern + rb"|TAG|LIST|list|id3 |ID3 |bext|iXML|axml|cue |_PMX|JUNK|info|MARK|ANNO|NAME")
_NAME = re.compile(rb"(?!RIFF|data)[ -~]{4}")  # those two are more audio, as where files were joined


@dataclass(frozen=True)
class Chunking:
    """How a family of formats writes a chunk: a name, a length, and a body."""

    order: Literal["little", "big"]
    name_bytes: int = 4
    length_bytes: int = 4
    alignment: int = 2
    counts_head: bool = False

    @property
    def head_bytes(self) -> int:
        return self.name_bytes + self.length_bytes

    def span(self, head: bytes) -> int:
        """The bytes that the chunk with this head takes up, without its padding."""
        length = int.from_bytes(head[self.name_bytes : self.head_bytes], self.order)
        return max(length, self.head_bytes) if self.counts_head else length + self.head_bytes

    def find(self, file: BinaryIO, name: bytes, at: int, size: int) -> int | None:
        for _ in range(MAX_CHUNKS):
            if at + self.head_bytes > size:
                break
            if (head := read_at(file, at, self.head_bytes)).startswith(name):
                return at
            at += (span := self.span(head)) + -span % self.alignment
        return None


RIFF, IFF = Chunking("little"), Chunking("big")
W64 = Chunking("little", name_bytes=16, length_bytes=8, alignment=8, counts_head=True)
CAF = Chunking("big", length_bytes=8, alignment=1)


def is_trailer(file: BinaryIO, at: int, size: int, chunking: Chunking) -> bool:
    """Whether what follows the declared end of the audio is metadata, whole or not, and so not more audio."""
    head = read_at(file, at, 32).lstrip(b"\0")
    return bool(_METADATA.match(head)) or _reaches_end(file, at, size, chunking)


def audio_end(file: BinaryIO, start: int, size: int, chunking: Chunking = RIFF) -> int:
    """Where the tags and chunks at the end of a file begin, when no header says so."""
    start = min(max(start, size - MAX_TRAILER_BYTES), size)
    places = (start + match.start() for match in _METADATA.finditer(read_at(file, start, size - start)))
    return next((at for at in places if _reaches_end(file, at, size, chunking)), size)


def _reaches_end(file: BinaryIO, at: int, size: int, chunking: Chunking) -> bool:
    """Audio may look like the head of one chunk, but not like a row of them that ends where the file does."""
    for _ in range(MAX_CHUNKS):
        if size - at <= MAX_PADDING_BYTES:
            return at <= size + 1
        at += MAX_PADDING_BYTES - len(read_at(file, at, MAX_PADDING_BYTES).lstrip(b"\0"))
        head = read_at(file, at, APE_HEAD_BYTES)
        if head.startswith(b"TAG") and size - at == ID3V1_BYTES:
            return True
        if head.startswith(b"ID3") and TAG.match(head) and len(head) >= ID3V2_HEAD_BYTES:
            has_footer = bool(head[5] & 0x10)
            at += ID3V2_HEAD_BYTES * (1 + has_footer) + sum(byte << 7 * n for n, byte in enumerate(head[9:5:-1]))
        elif TAG.match(head):  # too long a name for chance, and these tags come last
            return True
        elif _NAME.match(head):
            at += chunking.span(head)
        else:
            break
    return False
