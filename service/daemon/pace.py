"""How fast files are going in, and how long the rest will take."""

import time

from zrstream.index import Reading, Writer

MEMORY_S = 600.0
SAVE_S = 5.0


class Pace:
    """Recent bytes and seconds of audio per second of work."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._bytes = self._audio_s = self._busy_s = self._saved = 0.0
        self._last = time.monotonic()

    def idle(self) -> None:
        self._last = time.monotonic()

    def count(self, reading: Reading, last: bool) -> None:
        """Note a committed file, and now and then save the speed for `zrstream status`."""
        now = time.monotonic()
        kept = 0.5 ** ((now - self._last) / MEMORY_S)
        self._bytes = self._bytes * kept + reading.signature[0]
        self._audio_s = self._audio_s * kept + (reading.analysis.seconds if reading.analysis else 0)
        self._busy_s, self._last = self._busy_s * kept + now - self._last + 1e-6, now
        if reading.analysis and (last or now > self._saved + SAVE_S):
            self._saved = now
            self._writer.save_pace(self._bytes / self._busy_s, self._audio_s / self._busy_s)

    def eta_s(self) -> float:
        return self._writer.queued_bytes() * self._busy_s / max(self._bytes, 1)
