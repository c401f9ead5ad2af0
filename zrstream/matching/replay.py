"""Replays: the same signal heard again, as in a jingle or a copy. A word is said afresh, with its own timing."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from zrstream.frames import as_floats
from zrstream.span import Spans, end_of, length_of, pack, passage_of, start_of
from zrstream.timebase import FRAME_RATE

Rows = NDArray[np.void]
Replays = NDArray[np.void]

# Frames `start` to `end` of a passage repeat frames `source_start` to `source_end` of the passage `source`.
REPLAY = np.dtype([(name, "<i4") for name in ("start", "end", "source", "source_start", "source_end")])
MIN_REPLAY_FRAMES = 70
SOURCE_REACH = 2 * MIN_REPLAY_FRAMES  # more of the source may have been taken for speech
MIN_COSINE, MIN_AGREEMENT = 0.8, 0.45
SEED_FRAMES, SEED_SIMILARITY = 30, 0.75
MAX_SOURCES = 3
JINGLE_FRAMES = 60 * FRAME_RATE


def find_replays(
    rows: Rows,
    matches: NDArray[np.void],
    fetch: Callable[[int], Rows | None],
    agreement: Callable[[int, NDArray[np.int32], int], float],
) -> Replays:
    """Follow each long, close match at its fixed offset in time, and keep the stretches that stay alike.

    People do repeat a phrase with the same timing, so the fingerprints must agree too: `agreement(source, times,
    offset)` compares these frames of the timeline with the source's, `offset` frames later.
    """
    seeds = matches[(length_of(matches["a"]) >= SEED_FRAMES) & (matches["similarity"] >= SEED_SIMILARITY)]
    seeds = seeds[np.abs(length_of(seeds["a"]) - length_of(seeds["b"])) <= 1]
    seeds = seeds[np.argsort(-seeds["similarity"] * length_of(seeds["a"]), kind="stable")]
    found: list[tuple[int, ...]] = []
    depth = np.zeros(len(rows), int)
    for a, b in zip(seeds["a"].tolist(), seeds["b"].tolist(), strict=True):
        source, here, there = passage_of(b), start_of(a) + length_of(a) // 2, start_of(b) + length_of(b) // 2
        if depth[here] >= MAX_SOURCES or any(r[2] == source and r[0] <= here < r[1] for r in found):
            continue
        if (others := fetch(source)) is None:
            continue
        offset = int(others["time"][there] - rows["time"][here])
        if not _stretches(_around(rows, here, MIN_REPLAY_FRAMES), _around(others, there, SOURCE_REACH), offset):
            continue
        for start, end in _stretches(rows, others, offset):
            if max(agreement(source, rows["time"][start:end], offset + k) for k in (-1, 0, 1)) < MIN_AGREEMENT:
                continue
            edges = np.searchsorted(others["time"], rows["time"][[start, end - 1]] + offset).tolist()
            found.append((start, end, source, edges[0], min(edges[1] + 1, len(others))))
            depth[start:end] += 1
    return np.array(found, REPLAY)


def _around(rows: Rows, row: int, reach: int) -> Rows:
    return rows[max(0, row - reach) : row + reach]


def _stretches(rows: Rows, others: Rows, offset: int) -> list[tuple[int, int]]:
    """Where `rows` match `others` `offset` frames later, give or take a frame, for at least `MIN_REPLAY_FRAMES`."""
    if len(rows) < MIN_REPLAY_FRAMES:
        return []
    frames, best = as_floats(rows["frame"]), np.zeros(len(rows))
    for shift in (offset - 1, offset, offset + 1):
        there = np.searchsorted(others["time"], rows["time"] + shift).clip(max=len(others) - 1)
        cosines = np.einsum("ij,ij->i", frames, as_floats(others["frame"][there]))
        best = np.maximum(best, cosines * (others["time"][there] == rows["time"] + shift))
    window = np.ones(MIN_REPLAY_FRAMES)
    alike = np.convolve(np.convolve(best, window, "valid") >= MIN_COSINE * MIN_REPLAY_FRAMES, window) > 0
    edges = np.flatnonzero(np.diff(alike, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def is_replayed(matches: NDArray[np.void], replays: Replays) -> NDArray[np.bool_]:
    """Which matches only join a replay to its source."""
    inside = np.zeros(len(matches), bool)
    for start, end, source, source_start, source_end in replays.tolist():
        a, b = matches["a"], matches["b"]
        drift = (start_of(b) - source_start) / max(1, source_end - source_start) * (end - start) - (start_of(a) - start)
        inside |= (passage_of(b) == source) & (start_of(a) < end) & (end_of(a) > start) & (np.abs(drift) < 150)
    return inside


def muted(spans: Spans, replays: dict[int, Replays], sizes: dict[int, int]) -> NDArray[np.bool_]:
    """Which of the sorted spans must not count: those in a replay, and in the source of a short one heard thrice.

    `replays` and `sizes` are by passage; a source that is not in `sizes` is gone, and its replay counts instead.
    """
    heard: dict[int, NDArray[np.int32]] = {}
    for passage, rows in replays.items():
        for start, end, source, source_start, source_end in rows.tolist():
            if source not in sizes:
                continue
            heard.setdefault(passage, np.zeros(sizes[passage], np.int32))[start:end] += 2
            if end - start <= JINGLE_FRAMES and 2 * (end - start) < sizes[source]:
                heard.setdefault(source, np.zeros(sizes[source], np.int32))[source_start:source_end] += 1
    silent = np.zeros(len(spans), bool)
    for passage, times in heard.items():
        part = slice(*np.searchsorted(spans, [pack(passage, 0, 0), pack(passage + 1, 0, 0)]))
        before = np.append(0, np.cumsum(times >= 2))
        silent[part] = before[end_of(spans[part])] - before[start_of(spans[part])] > length_of(spans[part]) // 4
    return silent
