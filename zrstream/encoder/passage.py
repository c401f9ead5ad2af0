"""Passages: the few minutes of a recording's speech that are matched together and share a topic."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from zrstream.frames import Frames
from zrstream.timebase import FRAME_RATE

MIN_PASSAGE_FRAMES = 40 * FRAME_RATE
MAX_PASSAGE_FRAMES = 240 * FRAME_RATE
CUT_COST = 300.0  # in frames × squared voice distance; chance alone gains about half of this
SAME_VOICE, OTHER_VOICE = 0.35, 0.8  # usual distances between the voice vectors of passages
FORBIDDEN = 1e6  # the cost of a passage that is too short


@dataclass(frozen=True)
class Passage:
    frames: Frames  # speech only
    times: NDArray[np.int32]  # each frame's number on the recording's timeline
    voice: NDArray[np.float32]  # the mean voice vector

    def __len__(self) -> int:
        return len(self.times)


def join_passages(pieces: list[Passage]) -> list[Passage]:
    """Group consecutive short pieces into passages, cutting where the voice or the channel changes."""
    if not pieces:
        return []
    sizes = np.array([len(piece) for piece in pieces])
    voices = np.array([piece.voice for piece in pieces])
    return [
        Passage(
            np.concatenate([piece.frames for piece in pieces[start:end]]),
            np.concatenate([piece.times for piece in pieces[start:end]]),
            np.average(voices[start:end], axis=0, weights=sizes[start:end]).astype(np.float32),
        )
        for start, end in pairwise(voice_cuts(voices, sizes))
    ]


def voice_cuts(voices: NDArray[np.float32], sizes: NDArray[np.int64]) -> list[int]:
    """The boundaries that minimise the spread of voices inside passages, plus `CUT_COST` for each passage."""
    ends = np.concatenate([[0], np.cumsum(sizes)])
    sums = np.vstack([np.zeros(voices.shape[1]), np.cumsum((voices - voices.mean(axis=0)) * sizes[:, None], axis=0)])
    cost, previous = np.zeros(len(ends)), np.zeros(len(ends), int)
    for end in range(1, len(ends)):
        starts = np.arange(min(end - 1, int(np.searchsorted(ends, ends[end] - MAX_PASSAGE_FRAMES))), end)
        lengths = ends[end] - ends[starts]
        explained = ((sums[end] - sums[starts]) ** 2).sum(axis=1) / lengths
        options = cost[starts] + CUT_COST - explained + FORBIDDEN * (lengths < MIN_PASSAGE_FRAMES)
        cost[end], previous[end] = options.min(), starts[options.argmin()]
    cuts = [len(sizes)]
    while cuts[0]:
        cuts.insert(0, int(previous[cuts[0]]))
    return cuts


def voice_gap(a: NDArray[np.float32], b: NDArray[np.float32]) -> NDArray[np.float32]:
    return gap_at(np.linalg.norm(a - b, axis=-1))


def gap_at(distances: NDArray[np.float32]) -> NDArray[np.float32]:
    """From 0 for the same voice on the same channel, to 1 for plainly different voices."""
    return np.clip((distances - SAME_VOICE) / (OTHER_VOICE - SAME_VOICE), 0, 1)
