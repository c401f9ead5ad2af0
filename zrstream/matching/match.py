"""Verification: candidate pairs of frames become matched regions with a score."""

import numpy as np
from numpy.typing import NDArray

from zrstream.addresses import ADDRESS, LENGTH, Addresses, array_at
from zrstream.arrays import Floats, Ints
from zrstream.frames import SCALE
from zrstream.groups import distinct
from zrstream.kernel import kernel
from zrstream.matching import dtw
from zrstream.matching.dotplot import DIAGONALS, MIN_PEAK, find_diagonal
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.matching.products import frame_product
from zrstream.span import Spans, passage_of, start_of
from zrstream.spread import ALONE, Spread

Matches = NDArray[np.void]

# `a` is a span of the querying passage and `b` of any. 1 - similarity is the DTW distortion.
MATCH = np.dtype([("a", "<i8"), ("b", "<i8"), ("similarity", "<f4"), ("score", "<f4")])
MIN_MATCH_FRAMES = 15
MIN_SCORE, SURE_SCORE = 0.58, 0.8
READ_FRAMES = 34  # on each side of a candidate; few alignments read further
BATCH_PAIRS = 4096  # that one thread checks at a time
RECENT = 8  # so many alignments that came out too short are remembered
DEPTH = 10
TRIM = 1  # a frame hears its neighbours, so an alignment runs this far past each end of what is shared
USUAL_FRAMES, LENGTH_WEIGHT = 20, 0.14
ONSET_BONUS = 0.03  # where both follow a pause, both begin with a word
USUAL_CHANGE, CHANGE_WEIGHT = 0.47, 0.3


def verify(
    passage: int,
    rows: Posteriorgram,
    centres: Ints,
    candidates: Spans,
    speech: Addresses,
    spread: Spread = ALONE,
) -> Matches:
    """Check each candidate: frame `centres[n]` of `rows` against the first frame of span `candidates[n]`.

    `speech` holds the posteriorgrams of the candidates' passages, but for those that are gone.
    """
    keys = np.sort(passage_of(candidates) << 32 | centres << 16 | start_of(candidates))
    speech.reach(int(passage_of(candidates).max(initial=0)))
    edges = distinct(np.searchsorted(keys, keys[BATCH_PAIRS::BATCH_PAIRS] >> 32 << 32))

    def check(batch: Ints) -> NDArray[np.uint8]:
        found = np.empty(len(batch), MATCH)
        found = found[: _verify_all(passage, rows, batch, speech.table, found)]
        return found[found["score"] >= MIN_SCORE].view(np.uint8)

    return np.concatenate(spread(check, np.split(keys, edges))).view(MATCH)


@kernel()
def _verify_all(passage: int, rows: Posteriorgram, keys: Ints, table: Ints, found: Matches) -> int:
    """Each of the sorted `keys` holds another passage, a frame of `rows` and one of that passage."""
    space, count, first = dtw.scratch(), 0, 0
    while first < len(keys):
        other, stop = keys[first] >> 32, first + 1
        while stop < len(keys) and keys[stop] >> 32 == other:
            stop += 1
        if table[other, ADDRESS]:
            others = array_at(table[other, ADDRESS], table[other, LENGTH], rows.dtype)
            count = _verify(passage, rows, other, others, keys[first:stop], space, found, count)
        first = stop
    return count


@kernel()
def _verify(
    passage: int,
    a: Posteriorgram,
    other: int,
    b: Posteriorgram,
    pairs: Ints,
    space: Floats,
    found: Matches,
    count: int,
) -> int:
    """Append the matches of one pair of passages to `found`, whose new length is returned. `pairs` rise in a."""
    first = count
    sums = np.empty(2 * DIAGONALS + 3, np.int64)
    vain, tried = np.zeros((RECENT, 3), np.int64), 0
    for pair in pairs:
        i, j = pair >> 16 & 0xFFFF, pair & 0xFFFF
        if _covered(found, first, count, i, j) or _is_vain(vain, i, j):
            continue
        offset, peak = find_diagonal(a, i, b, j, sums)
        if peak < MIN_PEAK or not 0 < (j := j + offset) < len(b):
            continue
        if a[i]["time"] - a[i - 1]["time"] != 1 or b[j]["time"] - b[j - 1]["time"] != 1:
            continue
        ahead, a_after, b_after = dtw.extend(a, i, b, j, 1, space)
        behind, a_before, b_before = dtw.extend(a, i - 1, b, j - 1, -1, space)
        a_start, a_length, b_start, b_length = i - a_before, a_before + a_after, j - b_before, b_before + b_after
        if min(a_length, b_length) < MIN_MATCH_FRAMES or (passage == other and b_start + b_length > a_start):
            vain[tried % RECENT] = a_start, a_start + a_length, j - i
            tried += 1
            continue
        length = (a_length + b_length) / 2
        match = found[count]
        match["a"] = passage << 24 | a_start + TRIM << 8 | a_length - 2 * TRIM
        match["b"] = other << 24 | b_start + TRIM << 8 | b_length - 2 * TRIM
        match["similarity"] = dtw.BREAK_EVEN + (ahead + behind) / length
        # Long stretches, and those whose sound keeps changing, are less often alike by chance.
        change = (_change(a, a_start, a_length) + _change(b, b_start, b_length)) / 2
        match["score"] = (
            match["similarity"]
            + LENGTH_WEIGHT * np.log(min(length, 50) / USUAL_FRAMES)
            + CHANGE_WEIGHT * np.log(min(change / USUAL_CHANGE, 1.4) + 1e-3)
            + ONSET_BONUS * (_follows_pause(a, a_start) and _follows_pause(b, b_start))
        )
        count = _keep_better(found, first, count)
    return count


@kernel(inline="always")
def _bounds(span: int) -> tuple[int, int]:
    start = span >> 8 & 0xFFFF
    return start, start + (span & 0xFF)


@kernel()
def _covered(found: Matches, first: int, count: int, i: int, j: int) -> bool:
    """Whether (i, j) lies on a match already found, so that candidates along one diagonal cost one DTW."""
    for n in range(count - 1, first - 1, -1):
        (a_start, a_end), (b_start, b_end) = _bounds(found[n]["a"]), _bounds(found[n]["b"])
        if a_end + dtw.REACH < i:
            break
        if a_start <= i < a_end and b_start <= j < b_end and abs((i - a_start) - (j - b_start)) <= dtw.BAND:
            return True
    return False


@kernel(inline="always")
def _is_vain(vain: NDArray[np.int64], i: int, j: int) -> bool:
    """Whether (i, j) lies on one of these alignments: each has its start and end in a, and how far b is ahead."""
    found = False
    for n in range(RECENT):
        found |= (vain[n, 0] <= i) & (i < vain[n, 1]) & (abs(j - i - vain[n, 2]) <= DIAGONALS)
    return found


@kernel(inline="always")
def _overlap(x: int, y: int) -> bool:
    (x_start, x_end), (y_start, y_end) = _bounds(x), _bounds(y)
    return 2 * (min(x_end, y_end) - max(x_start, y_start)) > min(x_end - x_start, y_end - y_start)


@kernel()
def _keep_better(found: Matches, first: int, count: int) -> int:
    """Accept `found[count]`, unless an earlier match covers the same two places: then only the better stays."""
    new = found[count]
    for n in range(count - 1, first - 1, -1):
        if _bounds(found[n]["a"])[1] + dtw.REACH < _bounds(new["a"])[0]:
            break
        if _overlap(found[n]["a"], new["a"]) and _overlap(found[n]["b"], new["b"]):
            if new["score"] > found[n]["score"]:
                found[n] = new
            return count
    return count + 1


@kernel(inline="always")
def _follows_pause(rows: Posteriorgram, start: int) -> bool:
    return start < 3 or bool(rows[start]["time"] - rows[start - 3]["time"] != 3)


@kernel()
def _change(rows: Posteriorgram, start: int, length: int) -> float:
    """The mean cosine distance between frames two apart."""
    total = 0
    for t in range(start + 2, start + length):
        total += frame_product(rows, t, rows, t - 2)
    return max(0.0, 1 - float(total) / SCALE**2 / (length - 2))


def thin(matches: Matches, merit: NDArray[np.float32], depth: int = DEPTH) -> NDArray[np.int64]:
    """Indices of the matches worth keeping, best first.

    They are the `depth` or so of highest merit over each frame of the querying passage, and the surest.
    """
    spans, order = np.ascontiguousarray(matches["a"]), np.argsort(-merit, kind="stable")
    sure = np.flatnonzero(matches["score"] > SURE_SCORE)
    sure = sure[np.argsort(-matches["score"][sure], kind="stable")]
    keep = np.zeros(len(matches), bool)
    for ranked in (order, sure):
        keep[ranked[shallow(spans[ranked], ranked, depth)]] = True
    return order[keep[order]]


@kernel()
def shallow(spans: Spans, names: Ints, limit: int) -> NDArray[np.bool_]:
    """Which spans, in turn, lie under fewer than `limit` that were kept. Those with one name count as one."""
    depth, counted = np.zeros(1 << 16, np.int32), set(names[:0])
    keep = np.zeros(len(spans), np.bool_)
    for n, span in enumerate(spans):
        start, end = _bounds(span)
        if depth[start:end].sum() < limit * (end - start):
            keep[n] = True
            if names[n] not in counted:
                counted.add(names[n])
                for frame in range(start, end):
                    depth[frame] += 1
    return keep
