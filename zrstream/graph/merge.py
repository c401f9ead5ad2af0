"""Adding halves of links to sorted ones, in one pass."""

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats, Ints, Mask
from zrstream.graph.link import LINK, MAX_LINKS, Links, strength_of
from zrstream.kernel import kernel

WORDS = LINK.itemsize // 8  # numba has no float16, so the kernel moves a link as so many int64
INTERVAL, OTHER = 0, 1


def merge(stored: Links, new: Links) -> tuple[Links, Mask]:
    """Each interval's strongest links, one to each other interval, and which of those are new.

    `stored` is such a result itself, and `new` is in order of interval.
    """
    both = np.concatenate([part.view(np.int64) for part in (stored, new)]).reshape(-1, WORDS)
    kept = _kept(both, strength_of(both.ravel().view(LINK)), len(stored))
    return both.take(kept, axis=0).ravel().view(LINK), kept >= len(stored)


@kernel()
def _kept(links: NDArray[np.int64], merit: Floats, stored: int) -> Ints:
    """Rows up to `stored` are the old ones. The kept rows of the interval in hand are `kept[first:count]`."""
    kept, count, old, first = np.empty(len(links), np.int64), 0, 0, 0
    for new in range(stored, len(links)):
        interval = links[new, INTERVAL]
        if new == stored or interval != links[new - 1, INTERVAL]:
            first = count
            while old < stored and links[old, INTERVAL] <= interval:
                first += links[old, INTERVAL] < interval
                kept[count], count, old = old, count + 1, old + 1
        count = first + _admit(kept[first:], count - first, new, links, merit)
    for rest in range(old, stored):
        kept[count], count = rest, count + 1
    return kept[:count]


@kernel()
def _admit(held: Ints, count: int, new: int, links: NDArray[np.int64], merit: Floats) -> int:
    """Put a row among the `count` that an interval holds, in order of their far ends. Returns the new count."""
    place = 0
    while place < count and links[held[place], OTHER] < links[new, OTHER]:
        place += 1
    if place < count and links[held[place], OTHER] == links[new, OTHER]:
        if merit[new] > merit[held[place]]:
            held[place] = new
        return count
    for n in range(count, place, -1):
        held[n] = held[n - 1]
    held[place] = new
    if count < MAX_LINKS:
        return count + 1
    weakest = 0
    for n in range(count + 1):
        if merit[held[n]] <= merit[held[weakest]]:
            weakest = n
    for n in range(weakest, count):
        held[n] = held[n + 1]
    return count
