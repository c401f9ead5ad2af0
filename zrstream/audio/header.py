"""Headers that give the wrong length: the recorder never finished them, the length wrapped, or the copy is cut."""

from dataclasses import dataclass
from typing import BinaryIO

from zrstream.audio.chunks import CAF, IFF, RIFF, W64, Chunking, audio_end, is_trailer
from zrstream.audio.view import Extent, read_at

# A writer that cannot seek back, as on a pipe, declares about the most that the field holds, signed or not.
OPEN_LENGTHS = (range(0x7F00_0000, 0x8000_1000), range(0xFFFF_0000, 0x1_0000_0000), range(1 << 62, 1 << 64))
ASF = bytes.fromhex("3026b2758e66cf11a6d900aa0062ce6c")
ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")  # the file's size is 40 bytes into them
HEAD_BYTES = 1 << 16
AU = Chunking("big", alignment=1)


@dataclass(frozen=True)
class Length:
    """A field that says how far the audio, or the whole file, reaches."""

    offset: int
    width: int
    counted_from: int


def repaired(file: BinaryIO, size: int) -> Extent:
    """All of a file. If it is WAV, RF64, W64, AIFF, CAF or AU, its header then agrees with the audio that it holds."""
    if (found := _lengths(file, size)) is None:
        return Extent(0, size, cut_short=_declared_size(read_at(file, 0, HEAD_BYTES)) > size + 1)
    chunking, (audio, *others) = found
    declared = int.from_bytes(read_at(file, audio.offset, audio.width), chunking.order)
    end = audio.counted_from + declared
    if not _is_open(declared) or end == size:
        if end > size + 1:
            return Extent(0, size, cut_short=True)
        if is_trailer(file, end, size, chunking):
            return Extent(0, end if chunking is AU else size)  # FFmpeg would play all that follows in AU
    end = audio_end(file, audio.counted_from, size, chunking)
    repairs = {}
    for length in (audio, *others):
        count = min(end - length.counted_from, 256**length.width - 1)  # FFmpeg reads a full field as "to the end"
        repairs[length.offset] = max(count, 0).to_bytes(length.width, chunking.order)
    return Extent(0, end, repairs)


def _declared_size(head: bytes) -> int:
    """Of AVI and ASF, whose length FFmpeg fits to the bytes that are there; else 0."""
    size = 0
    if (head[:4], head[8:12]) == (b"RIFF", b"AVI "):
        size = int.from_bytes(head[4:8], "little")
    elif head.startswith(ASF) and (at := head.find(ASF_PROPERTIES)) > 0:
        size = int.from_bytes(head[at + 40 : at + 48], "little")
    return 0 if _is_open(size) else size


def _is_open(length: int) -> bool:
    return any(length in lengths for lengths in OPEN_LENGTHS)


def _lengths(file: BinaryIO, size: int) -> tuple[Chunking, list[Length]] | None:
    """The audio's length first."""
    head = read_at(file, 0, 16)
    match head[:4], head[8:12]:
        case b"RF64" | b"BW64", b"WAVE":
            chunking, first, name, whole = RIFF, 12, b"data", [Length(20, 8, 8)]
        case b"RIFF" | b"RIFX", b"WAVE":
            chunking, first, name, whole = RIFF if head[:4] == b"RIFF" else IFF, 12, b"data", [Length(4, 4, 8)]
        case b"FORM", b"AIFF" | b"AIFC":
            chunking, first, name, whole = IFF, 12, b"SSND", [Length(4, 4, 8)]
        case b"riff", _:
            chunking, first, name, whole = W64, 40, b"data", [Length(16, 8, 0)]
        case b"caff", _:
            chunking, first, name, whole = CAF, 8, b"data", []
        case b".snd", _:
            return AU, [Length(8, 4, int.from_bytes(head[4:8]))]
        case _:
            return None
    if (at := chunking.find(file, name, first, size)) is None:
        return None
    origin = at if chunking.counts_head else at + chunking.head_bytes
    if head[12:16] == b"ds64":
        return chunking, [Length(28, 8, origin), *whole]
    return chunking, [Length(at + chunking.name_bytes, chunking.length_bytes, origin), *whole]
