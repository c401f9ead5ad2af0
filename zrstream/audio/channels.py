"""The channels of all a file's tracks side by side, and the names by which people and clips know them."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple, Self

import numpy as np

from zrstream.arrays import Samples
from zrstream.errors import UsageError

_NAME = re.compile(r"(?:track (\d+))? ?(?:channels? (\d+(?:\+\d+)*))?")


class Channel(NamedTuple):
    track: int  # among the sound tracks, from 1
    number: int  # in its track, from 1


@dataclass(frozen=True)
class Block:
    """A stretch of the timeline. A channel that has no sound in it may be absent."""

    channels: list[Channel]
    samples: Samples  # channels × samples

    @classmethod
    def of(cls, tracks: Sequence[Samples | None]) -> Self:
        """From channels × samples for each track, or None for one that has ended."""
        present = {track: samples for track, samples in enumerate(tracks, 1) if samples is not None}
        channels = [Channel(track, n + 1) for track, samples in present.items() for n in range(len(samples))]
        if len(present) == 1:
            return cls(channels, *present.values())
        joined = np.zeros((len(channels), max(samples.shape[1] for samples in present.values())), np.float32)
        for row, (track, number) in zip(joined, channels, strict=True):
            row[: present[track].shape[1]] = present[track][number - 1]
        return cls(channels, joined)

    @classmethod
    def joined(cls, blocks: Sequence[Block]) -> Self:
        """End to end."""
        channels = sorted({channel for block in blocks for channel in block.channels})
        edges = np.cumsum([0, *(block.samples.shape[1] for block in blocks)])
        samples = np.zeros((len(channels), edges[-1]), np.float32)
        for block, (start, end) in zip(blocks, pairwise(edges), strict=True):
            samples[[channels.index(channel) for channel in block.channels], start:end] = block.samples
        return cls(channels, samples)

    def only(self, wanted: Collection[Channel]) -> Block:
        rows = [row for row, channel in enumerate(self.channels) if channel in wanted]
        return self if len(rows) == len(self.channels) else Block([self.channels[n] for n in rows], self.samples[rows])


def name_of(group: Collection[Channel], everything: Collection[Channel]) -> str:
    """Such as "channel 2", "track 2" or "track 1 channels 1+2 and track 3"; empty for all of a file."""
    if len(group) == len(everything):
        return ""
    names = []
    for track, channels in groupby(sorted(group), key=lambda channel: channel.track):
        numbers = [str(channel.number) for channel in channels]
        siblings = sum(channel.track == track for channel in everything)
        words = [f"track {track}"] if track > 1 or siblings < len(everything) else []
        if len(numbers) < siblings:
            words += ["channels" if len(numbers) > 1 else "channel", "+".join(numbers)]
        names.append(" ".join(words))
    return " and ".join(names)


def named(name: str, channels: Iterable[Channel]) -> list[Channel]:
    """Those of the channels that a name from `name_of` stands for."""
    if not name:
        return list(channels)
    wanted: dict[int, list[str]] = {}
    for part in name.split(" and "):
        if not (match := _NAME.fullmatch(part)):
            raise UsageError(f'"{name}" is not the name of a channel, such as "channel 2" or "track 2"')
        wanted[int(match[1] or 1)] = match[2].split("+") if match[2] else []
    return [c for c in channels if c.track in wanted and (not wanted[c.track] or str(c.number) in wanted[c.track])]
