"""Sketches: the likeliest unit of each frame. At one byte a frame, those of a large archive stay in memory.

Aligning a query with a sketch tells which candidates are worth reading from the disk.
"""

import numpy as np
from numpy.typing import NDArray

from zrstream.addresses import ADDRESS, LENGTH, Addresses, array_at
from zrstream.arrays import Floats, Ints
from zrstream.groups import slices
from zrstream.kernel import kernel
from zrstream.lanes import LANES, from_next, from_previous, largest, load, load_at, maximum, minimum
from zrstream.matching import dtw
from zrstream.matching.match import USUAL_FRAMES, shallow
from zrstream.matching.posteriorgram import Posteriorgram, Units
from zrstream.span import Spans, length_of, passage_of, start_of
from zrstream.spread import ALONE, Spread

Sketch = NDArray[np.uint8]

BREAK_EVEN, WARP_COST = 0.62, 0.1  # a frame's likeness to its own likeliest unit is about 1
MIN_FRAMES = 12
BLOCK_FRAMES = 1500  # whose candidates one thread aligns at a time
DIAGONAL_BITS = 4  # candidates whose diagonals differ only in so many low bits are mostly one match
MIDDLE = LANES // 2  # the lane of a candidate's own diagonal


def sketch_of(rows: Posteriorgram) -> Sketch:
    return rows["unit"][:, 0].copy()


def shortlist(
    rows: Posteriorgram,
    units: Units,
    centres: Ints,
    candidates: Spans,
    sketches: Addresses,
    handicaps: Floats,
    depth: int,
    spread: Spread = ALONE,
) -> Ints:
    """The indices of the candidates whose alignments gain most, about `depth` over each frame. `centres` rise.

    `handicaps` are by passage, and count as so much less similarity.
    """

    def best(part: slice) -> Ints:
        first, others = max(0, int(centres[part][0]) - dtw.REACH), candidates[part]
        near, at = rows[first : centres[part][-1] + dtw.REACH], centres[part] - first
        gains, spans = alignments(near, likenesses(near, units), at, others, sketches)
        order = np.argsort(USUAL_FRAMES * handicaps[passage_of(others)] - gains)
        order = order[length_of(spans[order]) >= MIN_FRAMES]
        diagonals = (passage_of(others) << 18) + start_of(others) - at >> DIAGONAL_BITS
        return part.start + order[shallow(spans[order], diagonals[order], depth)]

    return np.concatenate([centres[:0], *spread(best, [part for _, part in slices(centres // BLOCK_FRAMES)])])


def likenesses(rows: Posteriorgram, units: Units) -> Floats:
    """Units × frames: about the similarity of each frame to one whose sketch is that unit."""
    table = units.logits(rows["frame"], rows["time"]).T
    table -= table.mean(axis=0)
    return table / (table.max(axis=0).mean() + np.float32(1e-9))


def alignments(
    rows: Posteriorgram, table: Floats, centres: Ints, candidates: Spans, sketches: Addresses
) -> tuple[Floats, Spans]:
    """The gain of each candidate's best alignment, and about which frames of `rows` it takes."""
    padded = np.full((len(table), table.shape[1] + 2 * LANES), dtw.NEVER, np.float32)
    np.subtract(table, np.float32(BREAK_EVEN), out=padded[:, LANES:-LANES])
    start = np.where(np.abs(np.arange(LANES) - MIDDLE) <= 1, 0, dtw.NEVER).astype(np.float32)
    gains, spans = np.empty(len(centres), np.float32), np.empty(len(centres), np.int64)
    places = sketches.table[passage_of(candidates)]
    _align(rows, padded, start, centres, start_of(candidates), places, gains, spans)
    return gains, spans


@kernel()
def _align(
    rows: Posteriorgram,
    table: Floats,
    start: Floats,
    centres: Ints,
    at: Ints,
    places: Ints,
    gains: Floats,
    spans: Spans,
) -> None:
    for n in range(len(centres)):
        i, j, sketch = centres[n], at[n], array_at(places[n, ADDRESS], places[n, LENGTH], np.uint8)
        if not n or i != centres[n - 1]:
            after, before = dtw.unbroken(rows, i, 1), dtw.unbroken(rows, i - 1, -1)
        ahead, more = _extend(table, start, i, sketch, j, 1, min(after, len(sketch) - j))
        behind, less = _extend(table, start, i - 1, sketch, j - 1, -1, min(before, j))
        gains[n], spans[n] = ahead + behind, i - less << 8 | less + more


@kernel(inline="always")
def _extend(
    table: Floats, start: Floats, i: int, sketch: Sketch, j: int, direction: int, frames: int
) -> tuple[np.float32, int]:
    """As `dtw.extend`, with a lane for each diagonal d. Each frame of the query counts once, whatever the other's pace.

    With s = likeness - BREAK_EVEN, for the sketch's frame p:
    G[p, d] = max(G[p-1, d] + s[p, d], G[p-1, d+1] + min(s[p, d], 0) - WARP_COST, G[p-1, d-1] + 2 s[p, d] - WARP_COST)
    """
    gain, best, length = load(start, 0), np.float32(0), 0
    for p in range(frames):
        here = load_at(table, sketch[j + direction * p] * table.shape[1] + LANES + i + direction * p - MIDDLE)
        slower, faster = (
            (from_next(gain), from_previous(gain)) if direction > 0 else (from_previous(gain), from_next(gain))
        )
        gain = maximum(gain + here, maximum(slower + minimum(here, 0), faster + 2 * here) - WARP_COST)
        top = largest(gain)
        if top < best - dtw.GIVE_UP:
            break
        best, length = max(best, top), p + 1 if top > best else length
    return best, length
