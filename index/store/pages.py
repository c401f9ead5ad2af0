"""The pages of a large store, of which most are on the disk and few are wanted. It relies on LMDB 0.9's file."""

import ctypes
import mmap
import struct
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import lmdb
import numpy as np

from zrstream.arrays import Ints, address_of
from zrstream.index.store.environment import MAP_BYTES
from zrstream.spread import Spread

HEAD = struct.Struct("<128xQ8xQ")  # each of the first two pages gives a transaction's root page, and its id
SMALL_BYTES = 1 << 28  # such a store soon lies whole in the page cache
BLOCK_KEYS = 1000  # that one thread looks up at a time
WholeMap = ctypes.c_char * MAP_BYTES

_libc = ctypes.CDLL(None)


class Pages:
    """The map of an open store. `raw` reads it, and sees at least one key."""

    def __init__(self, environment: lmdb.Environment, raw: lmdb.Transaction[Any]) -> None:
        self._environment, self._size = environment, environment.stat()["psize"]
        self._guard, self._at_random = threading.Lock(), 0  # how many are reading at random
        self._start = 0  # unknown: a store from a machine with larger pages is not mapped on multiples of its own
        if environment.lib_version() < (1, 0) and self._size <= mmap.PAGESIZE and sys.byteorder == "little":
            with raw.cursor() as cursor:
                cursor.first()
                page = address_of(cursor.key()) & -self._size
                self._start = page - ctypes.c_uint64.from_address(page).value * self._size  # it begins with its number

    @property
    def are_many(self) -> bool:
        """Whether reading them one by one is possible, and worth it."""
        return bool(self._start) and self._length > SMALL_BYTES

    @property
    def _length(self) -> int:
        return int((self._environment.info()["last_pgno"] + 1) * self._size)

    @contextmanager
    def at_random(self) -> Iterator[None]:
        """Meanwhile, a page that has to be read comes alone. The system would read a hundred more with it."""
        self._advise(+1)
        try:
            yield
        finally:
            self._advise(-1)

    def _advise(self, change: int) -> None:
        with self._guard:
            before, self._at_random = self._at_random, self._at_random + change
            if not (before and self._at_random):
                advice = mmap.MADV_RANDOM if self._at_random else mmap.MADV_NORMAL
                size = self._environment.info()["map_size"]
                _libc.madvise(ctypes.c_void_p(self._start), ctypes.c_size_t(size), advice)

    @property
    def _file(self) -> memoryview:
        return memoryview(WholeMap.from_address(self._start)).cast("B").toreadonly()[: self._length]

    def root_of(self, transaction: int) -> int | None:
        """None once a later one is committed: the one after that overwrites this one's head."""
        own, other = (self._size * (number % 2) for number in (transaction, transaction + 1))
        root, number = HEAD.unpack_from(file := self._file, own)
        return root if number == transaction >= HEAD.unpack_from(file, other)[1] else None

    def located(self, root: int, keys: Sequence[bytes], whole: bool, spread: Spread) -> Ints:
        """The offset and size of values that an open transaction sees. Those wanted `whole` are on their way.

        LMDB's binding would wait for every page of each in turn.
        """
        from zrstream.index.store import advice, tree  # queries must start without numba

        def locate(first: int) -> Ints:
            places = tree.locate(file, self._size, root, keys[first : first + BLOCK_KEYS])
            if whole:
                starts, sizes = places[places[:, 1] > 0].T
                advice.request(self._start + starts, self._start + starts + sizes)
            return places

        with self.at_random():
            file = np.frombuffer(self._file, np.uint8)
            return np.concatenate(spread(locate, range(0, max(1, len(keys)), BLOCK_KEYS)))

    def untouched(self, root: int, keys: Sequence[bytes], whole: bool, spread: Spread) -> list[memoryview | None]:
        from zrstream.index.store.tree import ABSENT

        file, places = self._file, self.located(root, keys, whole, spread)
        return [None if at == ABSENT else file[at : at + size] for at, size in places.tolist()]
