"""One sound track on the timeline that a player shows."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import chain, takewhile

import av
import numpy as np

from zrstream.arrays import Samples
from zrstream.audio.container import Part
from zrstream.audio.losses import Losses
from zrstream.audio.packets import Packets
from zrstream.audio.resampler import Resampler
from zrstream.errors import AudioError
from zrstream.timebase import SAMPLE_RATE

MAX_HOURS = 48
GAP_S = 0.06  # timestamps that jump further than this mark lost audio
RESET_S = 1.0  # and those that fall back further were reset, as where two streams were joined; players carry on
RUN_UP_S, RUN_OUT_S = 0.5, 0.1  # decoded around a span that is sought, for the codec and the resampler to settle

Piece = tuple[int, Samples]  # the number of its first sample on the timeline, and channels × samples
Timed = tuple[av.AudioFrame, float | None]


class Track:
    """`start`, `end`, `channels` and `losses` are final once `pieces` has ended."""

    def __init__(self, parts: Sequence[Part | None], number: int) -> None:
        self._parts, self._number = parts, number
        self.start = self.end = self.channels = 0
        self.losses = Losses()

    def pieces(self) -> Generator[Piece]:
        """In order. They leave out the time for which the timestamps say that audio is missing."""
        for part in self._parts:
            start_s = self.end / SAMPLE_RATE
            if part is None:
                self.losses.lose(start_s)
            elif self._number >= part.tracks:
                self.end += round(part.declared_s * SAMPLE_RATE)
            else:
                with part.opened(self._number) as container:
                    packets = Packets(part, container, self._number, self.losses)
                    yield from self._placed(packets.frames(), start_s)
                    packets.finish(start_s, self.end / SAMPLE_RATE)

    def excerpts(self, spans: Iterable[range]) -> list[Samples] | None:
        """Spans of samples, by seeking, or None if the file cannot. Only as true as the file's timestamps."""
        if len(self._parts) > 1 or (part := self._parts[0]) is None:
            return None
        found = []
        with part.opened(self._number) as container:
            packets = Packets(part, container, self._number, Losses())
            for span in spans:
                try:
                    packets.seek(max(0, span.start / SAMPLE_RATE - RUN_UP_S))
                except av.FFmpegError:
                    return None
                first = next(frames := packets.frames(), None)
                if first is None or first[1] is None or first[1] * SAMPLE_RATE > span.start:
                    return None
                sought = Track([part], self._number)
                sought.end = round(first[1] * SAMPLE_RATE)
                pieces = sought._placed(_until(chain([first], frames), span.stop / SAMPLE_RATE + RUN_OUT_S), 0)
                found.append(next(gather(pieces, span.start, len(span)), np.zeros((0, 0), np.float32)))
        return found

    def _placed(self, frames: Iterable[Timed], origin_s: float) -> Iterator[Piece]:
        expected_s, losses = self.end / SAMPLE_RATE, self.losses
        resampler: Resampler | None = None
        for frame, time_s in frames:
            gap_s = 0.0 if time_s is None else origin_s + time_s - expected_s
            if gap_s < -RESET_S:
                origin_s -= gap_s
            if losses.pending or (gap_s > GAP_S and resampler is not None):
                losses.lose(expected_s)
            if resampler is None or gap_s > GAP_S or not resampler.add(frame):
                if resampler is not None:
                    yield self._counted(resampler.take(last=True))
                if gap_s > GAP_S:
                    check_length(expected_s := expected_s + gap_s)
                    self.end = max(self.end, round(expected_s * SAMPLE_RATE))
                resampler, losses.unread = Resampler(frame), ""
            expected_s += frame.samples / frame.sample_rate
            if resampler.is_full:
                check_length(expected_s)
                yield self._counted(resampler.take())
        if resampler is not None:
            yield self._counted(resampler.take(last=True))

    def _counted(self, samples: Samples) -> Piece:
        if not self.channels:
            self.start = self.end
        self.channels = max(self.channels, len(samples))
        self.end += samples.shape[1]
        return self.end - samples.shape[1], samples


def _until(frames: Iterable[Timed], time_s: float) -> Iterator[Timed]:
    return takewhile(lambda timed: timed[1] is None or timed[1] < time_s, frames)


def gather(pieces: Iterable[Piece], start: int, size: int) -> Iterator[Samples]:
    """Blocks of channels × `size` from sample `start` on, and a shorter last one, with silence between the pieces."""
    block, filled = np.zeros((0, size), np.float32), 0
    for at, samples in pieces:
        while (end := at + samples.shape[1] - start) > 0:
            if at - start < size:
                if len(samples) > len(block):
                    block, narrow = np.zeros((len(samples), size), np.float32), block
                    block[: len(narrow)] = narrow
                first, filled = max(at - start, 0), min(end, size)
                block[: len(samples), first:filled] = samples[:, max(start - at, 0) : start + size - at]
            if end < size:
                break
            yield block
            block, filled, start = np.zeros((0, size), np.float32), 0, start + size
    if filled:
        yield block[:, :filled]


def check_length(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise AudioError(f"longer than the limit of {MAX_HOURS} hours: split it")
