"""Decoding: any media file becomes blocks of 16 kHz channels on the timeline that a player shows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import zip_longest
from types import TracebackType
from typing import BinaryIO, Self

from zrstream.arrays import Samples
from zrstream.audio.channels import Block
from zrstream.audio.container import parts
from zrstream.audio.downmix import downmix
from zrstream.audio.resampler import check_channels
from zrstream.audio.track import Track, check_length, gather
from zrstream.errors import AudioError
from zrstream.timebase import SAMPLE_RATE

BLOCK_SAMPLES = 64 * SAMPLE_RATE


class Decoder:
    """All the sound tracks of an open file. `tracks`, `seconds` and `damage` tell of the last reading to the end."""

    def __init__(self, file: BinaryIO, progress: Callable[[], object] = lambda: None) -> None:
        self._parts = parts(file, progress)
        self._opened = ExitStack()
        readable = [self._opened.enter_context(closing(part)) for part in self._parts if part]
        self.declared_s = sum(part.declared_s for part in readable)  # by the header or index; 0 if it gives none
        self.is_mono = all(part.is_mono for part in readable)
        self.tracks = [Track(self._parts, number) for number in range(max(part.tracks for part in readable))]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._opened.close()

    @property
    def seconds(self) -> float:
        return max((track.end for track in self.tracks), default=0) / SAMPLE_RATE

    @property
    def damage(self) -> str:
        """What was lost, in words; empty for a sound file."""
        notes = [str(track.losses) for track in self.tracks]
        if len(set(notes)) == 1:
            return notes[0]
        return "; ".join(f"track {number}: {note}" for number, note in enumerate(notes, 1) if note)

    def blocks(self) -> Iterator[Samples]:
        """All the channels mixed, in blocks of `BLOCK_SAMPLES` and a shorter last one."""
        return map(downmix, self.channels())

    def channels(self, start: int = 0, size: int = BLOCK_SAMPLES) -> Iterator[Block]:
        """The same blocks, unmixed; or those of `size` from sample `start` on. Each call reads the whole file."""
        check_length(self.declared_s)
        check_channels(len(self.tracks))
        self.tracks = [Track(self._parts, number) for number in range(len(self.tracks))]
        readers = [self._opened.enter_context(closing(track.pieces())) for track in self.tracks]
        for tracks in zip_longest(*(gather(reader, start, size) for reader in readers)):
            check_channels(sum(track.channels for track in self.tracks))
            yield Block.of(tracks)
        reasons = [track.losses.unread for track in self.tracks if track.losses.unread]
        if reasons and not self.seconds:
            raise AudioError(reasons[0])

    def excerpts(self, spans: Sequence[range]) -> list[Block] | None:
        """Spans of samples, by seeking; None if a track cannot seek there."""
        found = []
        for track in self.tracks:
            if (excerpts := track.excerpts(spans)) is None:
                return None
            found.append(excerpts)
        return [Block.of(tracks) for tracks in zip(*found, strict=True)] or None
