"""Any span of a recording, with silence in place of what the audience may not hear."""

import threading
import time
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from zrstream.arrays import Samples
from zrstream.errors import AudioError
from zrstream.index.query.audience import GUARD_FRAMES, Asking
from zrstream.index.query.hearing import WHOLE_COPY_S, Source, sources_for
from zrstream.index.query.shelf import recording_named
from zrstream.timebase import FRAME_SAMPLES, SAMPLE_RATE

MARGIN_SAMPLES = max(GUARD_FRAMES * FRAME_SAMPLES, round(WHOLE_COPY_S * SAMPLE_RATE))  # a copy may be heard instead
MAX_TAPES = 48
IDLE_S = 60.0


@dataclass
class _Tape:
    """An open file, and how far it has been read."""

    blocks: Generator[Samples]
    ahead: Samples = field(default_factory=lambda: np.zeros(0, np.float32))
    used: float = 0.0

    def take(self, count: int) -> Samples:
        """Padded with silence past the end."""
        while len(self.ahead) < count and (block := next(self.blocks, None)) is not None:
            self.ahead = np.concatenate([self.ahead, block])
        taken, self.ahead, self.used = self.ahead[:count], self.ahead[count:], time.monotonic()
        return np.pad(taken, (0, count - len(taken)))


class Deck:
    """Files stay open between spans that follow each other, so that one which cannot seek is read through only once."""

    def __init__(self) -> None:
        self._tapes: dict[tuple[str, Path, int], _Tape] = {}  # by sound, file and next sample
        self._lock = threading.Lock()

    def samples(self, asking: Asking, name: str, channel: str, span: range) -> Samples:
        with asking() as audience:
            recording = recording_named(audience, name, channel)
            if not (sources := sources_for(audience, recording)) and audience.txn.files[recording.name].queued:
                raise AudioError("it can be played once its file has been read again")
        samples = self._read(recording.id, sources, span)
        with asking() as audience:  # afresh, since reading may have been slow
            closed = audience.closed(recording_named(audience, name, channel))
        for start, end in closed:
            low, high = start * FRAME_SAMPLES - MARGIN_SAMPLES, end * FRAME_SAMPLES + MARGIN_SAMPLES
            samples[max(0, low - span.start) : max(0, high - span.start)] = 0
        return samples

    def _read(self, sound: str, sources: list[Source], span: range) -> Samples:
        from zrstream.audio.clip import play

        for path, channel, length_s in sources:
            with self._lock:
                tape = self._tapes.pop((sound, path, span.start), None)
            with suppress(AudioError, OSError):
                samples = (tape := tape or _Tape(play(path, span, length_s, channel))).take(len(span))
                with self._lock:
                    self._tapes[sound, path, span.stop] = tape
                self.close_idle()
                return samples
        raise AudioError("its file cannot be read now: it has moved or changed, or its disk is not mounted")

    def close_idle(self, idle_s: float = IDLE_S) -> None:
        with self._lock:
            for number, (key, tape) in enumerate(reversed(list(self._tapes.items()))):
                if number >= MAX_TAPES or time.monotonic() - tape.used >= idle_s:
                    self._tapes.pop(key).blocks.close()
