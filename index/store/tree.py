"""Finding many scattered values without waiting for the disk at each.

LMDB's own search touches a value, so this follows the B-tree of its version 0.9 itself.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Ints, address_of
from zrstream.errors import DamageError
from zrstream.groups import distinct
from zrstream.index.store.advice import request
from zrstream.kernel import kernel

Bytes = NDArray[np.uint8]

# A page has a header, and then the offset of each node. A node is a number, flags, the size of a key, and the key.
PAGE_FLAGS, PAGE_FILL, PAGE_HEADER, BRANCH = 10, 12, 16, 1
NODE_FLAGS, KEY_SIZE, NODE_HEADER, OWN_PAGES = 4, 6, 8, 1
MAX_DEPTH = 32
ABSENT = -1


def locate(file: Bytes, page_size: int, root: int, keys: Sequence[bytes]) -> Ints:
    """The offset of each value in the file, or `ABSENT`, and its size. All go down the tree together."""
    joined, edges = np.frombuffer(b"".join(keys), np.uint8), np.cumsum([0, *map(len, keys)])
    places = np.tile([root * page_size, page_size], (len(keys), 1))
    for _ in range(MAX_DEPTH):
        request(pages := address_of(file) + distinct(places[:, 0]), pages + page_size)
        is_branch = _descend(file, page_size, joined, edges, places)
        if (places.sum(axis=1) > len(file)).any():
            break
        if not is_branch:
            return places
    raise DamageError("a record lies past the end of the file")


@kernel()
def _descend(file: Bytes, page_size: int, keys: Bytes, edges: Ints, places: Ints) -> bool:
    """Replace each key's page with the one under it or, from a leaf, with its value. False if those were leaves."""
    is_branch = False
    for n in range(len(places)):
        key, page = keys[edges[n] : edges[n + 1]], places[n, 0]
        low, high = 0, (_number(file, page + PAGE_FILL, 2) - PAGE_HEADER) // 2
        while high - low > 1:  # the last node whose key is not greater; a branch's first has none
            middle = (low + high) // 2
            low, high = (low, middle) if _order(file, _node(file, page, middle), key) > 0 else (middle, high)
        node, is_branch = _node(file, page, low), _number(file, page + PAGE_FLAGS, 2) & BRANCH > 0
        if is_branch:
            places[n, 0] = _number(file, node, 6) * page_size
        elif _order(file, node, key):
            places[n, 0], places[n, 1] = ABSENT, 0
        else:
            at = places[n, 0] = node + NODE_HEADER + len(key)
            places[n, 1] = _number(file, node, 4)
            if _number(file, node + NODE_FLAGS, 2) & OWN_PAGES:
                places[n, 0] = _number(file, at, 6) * page_size + PAGE_HEADER
    return is_branch


@kernel()
def _node(file: Bytes, page: int, number: int) -> int:
    return page + _number(file, page + PAGE_HEADER + 2 * number, 2)


@kernel()
def _order(file: Bytes, node: int, key: Bytes) -> int:
    """Positive if the node's key comes later, and 0 if it is the same."""
    own = file[node + NODE_HEADER :][: _number(file, node + KEY_SIZE, 2)]
    for k in range(min(len(own), len(key))):
        if own[k] != key[k]:
            return 1 if own[k] > key[k] else -1
    return len(own) - len(key)


@kernel()
def _number(file: Bytes, at: int, size: int) -> int:
    """Little-endian. Past the end of the file, its bytes are 0."""
    number = 0
    for k in range(min(size, len(file) - at)):
        number += file[at + k] * (1 << 8 * k)
    return number
