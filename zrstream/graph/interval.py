"""Intervals: match regions that overlap in time are one place (Harwath et al. 2013, section 2).

The first region at a place founds the interval, and its span stays the interval's name.
"""

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Ints
from zrstream.graph.occurrence import Occurrences
from zrstream.groups import distinct, is_in
from zrstream.kernel import kernel
from zrstream.span import Spans, length_of, position_of

MIN_OVERLAP = 0.8  # intersection over union
SAME_PLACE = 0.6  # enough of it for a span to count as an occurrence


def collapse(regions: Spans, known: Spans, min_overlap: float = MIN_OVERLAP) -> Spans:
    """The interval of each region: the one it overlaps most, of `known` and those that earlier regions founded."""
    known = distinct(known)
    spans = distinct(np.concatenate([known, regions]))
    founded = is_in(spans, known)
    chosen = np.searchsorted(spans, regions)
    _join(position_of(spans), length_of(spans), founded, chosen, min_overlap)
    return spans[chosen]


def locate(spans: Spans, ordered: Spans, min_overlap: float) -> NDArray[np.int64]:
    """For each span, the index of the span in `ordered` that overlaps it most, or -1."""
    near = np.searchsorted(ordered, spans)
    _locate(position_of(spans), length_of(spans), position_of(ordered), length_of(ordered), near, min_overlap)
    return near


def terms_among(spans: Spans, occurrences: Occurrences) -> Ints:
    """The term of the sorted `occurrences` at each span, or -1."""
    places = locate(spans, np.ascontiguousarray(occurrences["span"]), SAME_PLACE)
    terms = np.full(len(spans), -1)
    terms[places >= 0] = occurrences["term"][places[places >= 0]]
    return terms


@kernel()
def _best(
    start: int, length: int, starts: Spans, lengths: Spans, allowed: NDArray[np.bool_], near: int, floor: float
) -> int:
    slack = length / floor - length + 1  # no span that starts further away can overlap enough
    while near and starts[near - 1] >= start - slack:
        near -= 1
    best, most = -1, floor - 1e-9
    while near < len(starts) and starts[near] <= start + slack:
        shared = min(start + length, starts[near] + lengths[near]) - max(start, starts[near])
        overlap = shared / (length + lengths[near] - shared)
        if allowed[near] and overlap > most:
            best, most = near, overlap
        near += 1
    return best


@kernel()
def _join(starts: Spans, lengths: Spans, founded: NDArray[np.bool_], chosen: NDArray[np.int64], floor: float) -> None:
    for n, own in enumerate(chosen):
        best = _best(starts[own], lengths[own], starts, lengths, founded, own, floor)
        chosen[n] = own if best < 0 else best
        founded[chosen[n]] = True


@kernel()
def _locate(starts: Spans, lengths: Spans, at: Spans, sizes: Spans, near: NDArray[np.int64], floor: float) -> None:
    allowed = np.ones(len(at), np.bool_)
    for n in range(len(starts)):
        near[n] = _best(starts[n], lengths[n], at, sizes, allowed, near[n], floor)
