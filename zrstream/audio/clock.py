"""A player's clock for broadcast streams, whose timestamps may start afresh at any point."""

from collections import deque
from math import inf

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
        self.leaps: dict[float, float] = {}  # where every stream leapt ahead, by the shift that undid it

    def shift(self, stream: int, time_s: float, length_s: float) -> float:
        """What to add to the timestamps of a stream's next packet."""
        shift, end_s = self._streams.get(stream) or (self._shifts[0], None)
        if end_s is None or abs(time_s + shift - end_s) > STEP_S:
            known = self._known(time_s, shift, end_s)
            shift = self._restart(time_s, shift, end_s) if known is None else known
        elif end_s < self._now_s - SKEW_S and (known := self._known(time_s, shift, end_s)) is not None:
            self.leaps.pop(shift, None)  # it leapt alone, and was written ahead of the picture, which went on
            shift = known
        end_s = time_s + shift + length_s
        self._streams[stream] = shift, end_s
        if end_s > self._now_s:
            self._now_s = end_s
        return shift

    def _known(self, time_s: float, own: float, end_s: float | None) -> float | None:
        """A shift in use that puts this time at about now."""
        earliest_s = max(self._now_s - SKEW_S, -inf if end_s is None else end_s - STEP_S)
        return next((s for s in (own, *self._shifts) if earliest_s <= time_s + s <= self._now_s + self._jump_s), None)

    def _restart(self, time_s: float, own: float, end_s: float | None) -> float:
        if end_s is None or end_s < self._now_s - SKEW_S:
            shift = self._now_s - time_s
        elif (shift := end_s - time_s) < own:
            self.leaps[shift] = end_s
        self._shifts.appendleft(shift)
        return shift
