"""Which channels of a file are mixed, which are heard alone, and which are left out."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from zrstream.arrays import Floats, Mask
from zrstream.audio.channels import Block, Channel, name_of
from zrstream.audio.likeness import LOUDER, OWN_RUN, STRETCH_FRAMES, Likeness
from zrstream.audio.resampler import MAX_CHANNELS
from zrstream.audio.speech import SILENCE, as_frames
from zrstream.audio.track import Track
from zrstream.timebase import FRAME_RATE, FRAME_SAMPLES, SAMPLE_RATE

SPOKEN_SHARE = 0.2  # of a stretch, for it to count as speech
# A channel has speech of its own if it has this many stretches of it, or this share. Less may be chance.
OWN_STRETCHES, OWN_SHARE = 10, 0.3
IDENTICAL = 0.99
MAX_MIXED_LAG_FRAMES = 1  # more would put an echo in the mix
TURN_STRETCHES = 2  # for which each of two microphones is the nearer, if they are two people's
CLEAN, MAX_LOSS = 10**3.0, 4.0  # mixing may raise the noise to 30 dB under the speech, or else by 6 dB
MAX_OVERLAP_SAMPLES = SAMPLE_RATE  # of a track and the one that takes over from it


class Survey:
    """Counts, in stretches and block by block, what each channel holds and what it shares with each other one."""

    def __init__(self, judge: Callable[[Floats], Mask]) -> None:
        self._judge = judge
        self.channels: list[Channel] = []
        self._heard, self._spoken, self._speech_power, self._power, self._noise = np.zeros((5, MAX_CHANNELS))
        self._own, self._shared, self._in_step, self._identical, self._nearer = np.zeros((5, *[MAX_CHANNELS] * 2))

    def add(self, block: Block) -> None:
        self.channels += [channel for channel in block.channels if channel not in self.channels]
        rows = [self.channels.index(channel) for channel in block.channels]
        if len(rows) < 2 or block.samples.shape[1] < FRAME_SAMPLES:  # nothing to compare, so no need to listen
            stretches = block.samples.shape[1] // (STRETCH_FRAMES * FRAME_SAMPLES)
            self._spoken[rows] += stretches
            self._own[rows] += stretches
            return
        likeness = Likeness(block.samples)
        alike, lags = likeness.pairs
        for n, row in enumerate(rows):
            spoken, powers = likeness.lively[n], likeness.powers
            # The detector is dear. Ordinary stereo never needs it, nor does a busy channel beside an idle one.
            undecided = (self._own[row, rows] < OWN_STRETCHES) & (likeness.lively.any(axis=1) | (spoken.mean() < 1 / 2))
            if likeness.own(n, spoken)[undecided].any():
                speech = self._judge(as_frames(block.samples[n])).astype(np.float32)
                spoken = likeness.by_stretch(speech).mean(axis=1) > SPOKEN_SHARE
            shared = spoken & likeness.heard_in(n)
            own = np.full(MAX_CHANNELS, spoken.sum())
            own[rows] = likeness.own(n, spoken)
            self._own[row] += own
            self._shared[row, rows] += shared.sum(axis=1)
            self._in_step[row, rows] += shared.sum(axis=1) * (np.abs(lags[n]) <= MAX_MIXED_LAG_FRAMES)
            self._identical[row, rows] += (shared & (alike[n] > IDENTICAL)).sum(axis=1)
            self._nearer[row, rows] += (shared & (powers[n] > LOUDER * powers)).sum(axis=1)
            self._heard[row] += likeness.stretches
            self._spoken[row] += spoken.sum()
            self._speech_power[row] += powers[n, spoken].sum()
            self._power[row] += powers[n].sum()
            self._noise[row] += likeness.noise[n] * likeness.stretches

    def groups(self, tracks: Sequence[Track]) -> list[list[Channel]]:
        """The channels to mix for each distinct speech so far. For an ordinary file, one group of them all."""
        rows = range(len(self.channels))
        families: list[list[int]] = []
        for row in sorted((row for row in rows if self._spoken[row]), key=lambda row: -self._spoken[row]):
            if family := next((family for family in families if self._covers(family[0], row)), None):
                family.append(row)
            else:
                families.append([row])
        groups: list[list[int]] = []
        for mix in sorted(map(self._mix, families)):
            if earlier := next((group for group in groups if self._in_sequence(group, mix, tracks)), None):
                earlier += mix
            else:
                groups.append(mix)
        if not groups or (len(groups) == 1 and all(self._is_harmless(row, groups[0]) for row in rows)):
            groups = [list(rows)]
        return sorted(sorted(self.channels[row] for row in group) for group in groups)

    def unread(self, groups: list[list[Channel]]) -> list[str]:
        """In words, the channels that were left out as copies though they seem to have a little speech of their own."""
        heard = [self.channels.index(channel) for group in groups for channel in group]
        return [
            f"{name_of([channel], self.channels)} is left out as a copy, though about {seconds} s of its speech differ"
            for row, channel in enumerate(self.channels)
            if (seconds := self._lacks(heard, row) * STRETCH_FRAMES // FRAME_RATE)
        ]

    def _lacks(self, rows: list[int], other: int) -> int:
        """The stretches of another channel's speech that none of these has, if they are more than chance gives."""
        count = 0 if other in rows else int(self._own[other, rows].min())
        return count if count >= OWN_RUN else 0

    def _covers(self, row: int, other: int) -> bool:
        return row == other or self._own[other, row] < min(OWN_STRETCHES, OWN_SHARE * self._spoken[other])

    def _mix(self, family: list[int]) -> list[int]:
        """Of channels with the same speech: the first of the cleanest that have it all, and any that may join it."""
        whole = sorted(row for row in family if self._covers(row, family[0]) and not self._lacks([row], family[0]))
        best = next(row for row in whole if MAX_LOSS * self._clarity(row) >= max(map(self._clarity, whole)))
        return sorted(row for row in family if row == best or self._blends(row, best))

    def _blends(self, row: int, best: int) -> bool:
        """Two people's microphones are both needed. Tracks that are versions of one mix would only blur each other."""
        if min(self._nearer[row, best], self._nearer[best, row]) >= TURN_STRETCHES:
            return True
        most = self._shared[row, best] / 2
        one_mix = self.channels[row].track == self.channels[best].track or self._identical[row, best] >= most
        return bool(one_mix and self._in_step[row, best] >= most and self._is_clean(row, best))

    def _is_harmless(self, row: int, group: list[int]) -> bool:
        return row in group or (not self._spoken[row] and self._is_clean(row, max(group, key=self._clarity)))

    def _is_clean(self, row: int, best: int) -> bool:
        return self._clarity(row, best) >= min(CLEAN, self._clarity(best) / MAX_LOSS)

    def _clarity(self, *rows: int) -> float:
        """The ratio of speech to noise in a mix. All of a channel that has no speech is noise."""
        speech = sum(self._speech_power[row] / max(self._spoken[row], 1) for row in rows)
        noise = sum((self._noise if self._spoken[row] else self._power)[row] / max(self._heard[row], 1) for row in rows)
        return min(speech / (noise + SILENCE), CLEAN * MAX_LOSS)

    def _in_sequence(self, group: list[int], other: list[int], tracks: Sequence[Track]) -> bool:
        """Whether one's tracks begin where the other's have ended, as when a broadcast moves its sound."""
        pairs = product(*([tracks[self.channels[row].track - 1] for row in rows] for rows in (group, other)))
        return all(a is not b and min(a.end, b.end) - max(a.start, b.start) < MAX_OVERLAP_SAMPLES for a, b in pairs)
