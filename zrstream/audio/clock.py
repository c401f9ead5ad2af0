"""A player's clock for broadcast streams, whose timestamps may start afresh at any point."""

from collections import deque
from typing import Any

import av

STEP_S = 1.0  # a stream whose timestamps move by less than this simply goes on
SKEW_S = 5.0  # how far a multiplexer lets one stream fall behind another
JUMP_S = 10.0  # FFmpeg's own limit: when every stream leaps further, the clock was set, and players carry on
REMEMBERED = 16  # each programme of a multiplex may have its own clock


class Clock:
    """Follows all the streams: sound that leaps to where the picture is has dropped out, and keeps its time."""

    def __init__(self, origin_s: float, jump_s: float = JUMP_S) -> None:
        self._jump_s = jump_s
        self._shifts = deque([-origin_s], maxlen=REMEMBERED)
        self._streams: dict[int, tuple[float, float]] = {}  # each one's shift, and where it has got to
        self._now_s = 0.0
        self.leaps: list[float] = []  # where every stream leapt ahead

    def shift(self, packet: "av.Packet[Any]") -> float:
        """What to add to the timestamps of this packet's frames."""
        shift, end_s = self._streams.get(packet.stream_index, (self._shifts[0], None))
        if packet.dts is None or packet.time_base is None:
            return shift
        unit_s = float(packet.time_base)
        time_s = packet.dts * unit_s
        if end_s is None or abs(time_s + shift - end_s) > STEP_S:
            shift = self._after_jump(time_s, shift, end_s)
        end_s = time_s + shift + (packet.duration or 0) * unit_s
        self._streams[packet.stream_index] = shift, end_s
        self._now_s = max(self._now_s, end_s)
        return shift

    def _after_jump(self, time_s: float, own: float, end_s: float | None) -> float:
        earliest_s = self._now_s - SKEW_S
        running = end_s is not None and end_s > earliest_s
        if end_s is not None:
            earliest_s = max(earliest_s, end_s - STEP_S)
        for shift in (own, *self._shifts):
            if earliest_s <= time_s + shift <= self._now_s + self._jump_s:
                return shift
        if running and time_s + own > self._now_s:
            self.leaps.append(self._now_s)
        self._shifts.appendleft((end_s if running and end_s else self._now_s) - time_s)
        return self._shifts[0]
