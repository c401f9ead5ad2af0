"""Long values of which only a few pages are wanted. LMDB's binding touches every page of a value that it hands over.

So the value is found through its key, which the binding does hand over in place. In LMDB 0.9's file, a key follows the
size and flags of its value, and is followed by the number of a long value's first page.
"""

import ctypes
import mmap
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import lmdb

from zrstream.arrays import address_of
from zrstream.errors import DamageError
from zrstream.index.store.environment import MAP_BYTES

NODE, PAGE_NUMBER = struct.Struct("=IHH"), struct.Struct("=Q")
OWN_PAGES, PAGE_HEADER_BYTES = 1, 16  # the flag of a long value, and what precedes it in its first page
SMALL_BYTES = 1 << 28  # such a store soon lies whole in the page cache
WholeMap = ctypes.c_char * MAP_BYTES

_libc = ctypes.CDLL(None)


def is_worthwhile(environment: lmdb.Environment) -> bool:
    """And possible: a store from a machine with larger pages is not mapped on multiples of its own."""
    size = environment.stat()["psize"]
    is_known = environment.lib_version() < (1, 0) and size <= mmap.PAGESIZE
    return is_known and environment.info()["last_pgno"] * size > SMALL_BYTES


class Pages:
    """For one read transaction, which has at least one key."""

    def __init__(self, environment: lmdb.Environment, raw: "lmdb.Transaction[Any]") -> None:
        self._cursor, self._size = raw.cursor(), environment.stat()["psize"]
        self._advice = mmap.MADV_NORMAL
        self._cursor.first()
        page = address_of(self._cursor.key()) & -self._size
        self._start = page - ctypes.c_uint64.from_address(page).value * self._size  # a page begins with its number
        info = environment.info()
        self._mapped, length = info["map_size"], (info["last_pgno"] + 1) * self._size
        self._map = memoryview(WholeMap.from_address(self._start)).cast("B").toreadonly()[:length]

    @contextmanager
    def at_random(self) -> Iterator[None]:
        """Meanwhile, a page that has to be read comes alone. The system would read a hundred more with it."""
        before = self._advice
        self._advise(mmap.MADV_RANDOM)
        try:
            yield
        finally:
            self._advise(before)

    def untouched(self, keys: Iterable[bytes]) -> list[memoryview | None]:
        """But for the first page of each, which LMDB checks."""
        with self.at_random():
            return list(map(self._value, keys))

    def _advise(self, advice: int) -> None:
        self._advice = advice
        _libc.madvise(ctypes.c_void_p(self._start), ctypes.c_size_t(self._mapped), advice)

    def _value(self, key: bytes) -> memoryview | None:
        if not self._cursor.set_key(key):
            return None
        at = address_of(self._cursor.key()) - self._start
        size, flags, key_size = NODE.unpack_from(self._map, at - NODE.size)
        at += key_size
        if flags & OWN_PAGES:
            at = PAGE_NUMBER.unpack_from(self._map, at)[0] * self._size + PAGE_HEADER_BYTES
        if at + size > len(self._map):
            raise DamageError("a record lies past the end of the file")
        return self._map[at : at + size]
