"""The pages of a large store, of which most are on the disk and few are wanted. It relies on LMDB 0.9's file."""

import ctypes
import mmap
import struct
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import lmdb
import numpy as np

from zrstream.arrays import address_of
from zrstream.index.store.environment import MAP_BYTES

HEAD = struct.Struct("<128xQ8xQ")  # each of the first two pages gives a transaction's root page, and its id
SMALL_BYTES = 1 << 28  # such a store soon lies whole in the page cache
WholeMap = ctypes.c_char * MAP_BYTES

_libc = ctypes.CDLL(None)


class Pages:
    """The map of an open store. `raw` reads it, and sees at least one key."""

    def __init__(self, environment: lmdb.Environment, raw: "lmdb.Transaction[Any]") -> None:
        self._environment, self._size, self._advice = environment, environment.stat()["psize"], mmap.MADV_NORMAL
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
        before = self._advice
        self._advise(mmap.MADV_RANDOM)
        try:
            yield
        finally:
            self._advise(before)

    def _advise(self, advice: int) -> None:
        self._advice, size = advice, self._environment.info()["map_size"]
        _libc.madvise(ctypes.c_void_p(self._start), ctypes.c_size_t(size), advice)

    @property
    def _file(self) -> memoryview:
        return memoryview(WholeMap.from_address(self._start)).cast("B").toreadonly()[: self._length]

    def root_of(self, transaction: int) -> int | None:
        """None once a later one is committed: the one after that overwrites this one's head."""
        own, other = (self._size * (number % 2) for number in (transaction, transaction + 1))
        root, number = HEAD.unpack_from(file := self._file, own)
        return root if number == transaction >= HEAD.unpack_from(file, other)[1] else None

    def untouched(self, root: int, keys: Sequence[bytes], whole: bool) -> list[memoryview | None]:
        """The values that an open read transaction sees; if they are wanted `whole`, they are on their way.

        LMDB's binding would wait for every page of each in turn.
        """
        from zrstream.index.store import tree  # queries must start without numba

        with self.at_random():
            places = tree.locate(np.frombuffer(file := self._file, np.uint8), self._size, root, keys)
        if whole:
            starts, sizes = places[places[:, 0] != tree.ABSENT].T
            tree.request(self._start + starts, self._start + starts + sizes)
        return [None if at == tree.ABSENT else file[at : at + size] for at, size in places.tolist()]
