"""One FAISS index of the patches of consecutive passages. Its lists are read from the file as they are needed."""

import os
import weakref
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import faiss
import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats, Ints
from zrstream.index.store.quantiser import clear_padding
from zrstream.span import Spans, pack

# Where a list lies in the file, counted from the first: its blocks of codes, and then its ids.
ENTRY = np.dtype([("offset", "<i8"), ("patches", "<i4"), ("checksum", "<u4")])

Entries = NDArray[np.void]
Parts = list[NDArray[np.uint8]]
Probes = tuple[Floats, Ints]  # queries × probes: how near each list is, and its number


class Source:
    """The lists of an open file, which begin where it now stands. It closes once no segment has more to read."""

    def __init__(self, file: BinaryIO) -> None:
        self._handle, self._start = os.dup(file.fileno()), file.tell()
        weakref.finalize(self, os.close, self._handle)

    def fill(self, parts: Parts, offset: int, checksum: int) -> bool:
        with suppress(OSError):
            os.preadv(self._handle, [part.data for part in parts], self._start + offset)
            return _checksum(parts) == checksum
        return False


class Segment:
    def __init__(self, quantiser: NDArray[np.uint8]) -> None:
        self.index = faiss.deserialize_index(quantiser)
        self.lists = int(self.index.nlist) if isinstance(self.index, faiss.IndexIVF) else 0  # an exact index has none
        self._source: Source | None = None

    def attach(self, source: Source, entries: Entries) -> None:
        """Stand for lists in a file. `read` them before any other use."""
        self._source, self._entries, self._unread = source, entries, entries["patches"] > 0
        self.index.ntotal = int(entries["patches"].sum())

    def read(self, wanted: Ints | None = None) -> bool:
        """Have some lists in memory, or all. False if one is damaged: the segment is then empty."""
        if self._source is None:
            return True
        unread = np.flatnonzero(self._unread)
        for number in (unread if wanted is None else unread[np.isin(unread, wanted)]).tolist():
            offset, patches, checksum = self._entries[number].tolist()
            self.index.invlists.resize(number, patches)
            if not self._source.fill(self._parts(number), offset, checksum):
                self.index.reset()
                self._source = None
                return False
            self._unread[number] = False
        if not self._unread.any():
            self._source = None
        return True

    def _parts(self, number: int) -> Parts:
        """The memory of a list that is not empty."""
        lists = faiss.downcast_InvertedLists(self.index.invlists)
        patches = lists.list_size(number)
        codes = faiss.rev_swig_ptr(lists.get_codes(number), -(-patches // lists.n_per_block) * lists.block_size)
        return [codes, faiss.rev_swig_ptr(lists.get_ids(number), patches).view(np.uint8)]

    def stored(self) -> Iterator[tuple[int, Parts]]:
        """Each list's number of patches, and its bytes."""
        for number in range(self.lists):
            patches = self.index.invlists.list_size(number)
            yield patches, self._parts(number) if patches else []

    def remove(self, passages: set[int]) -> None:
        """One pass over the index for each run of consecutive passages."""
        for first in sorted(passage for passage in passages if passage - 1 not in passages):
            stop = first
            while stop in passages:
                stop += 1
            self.index.remove_ids(faiss.IDSelectorRange(int(pack(first, 0, 0)), int(pack(stop, 0, 0))))
        if passages and self.lists:
            clear_padding(self.index)

    def probes(self, vectors: Floats, count: int) -> Probes:
        """The lists to look in."""
        if not self.lists:
            return vectors[:, :0], np.zeros((len(vectors), 0), np.int64)
        self.index.nprobe = min(count, self.lists)
        return self.index.quantizer.search(vectors, self.index.nprobe)

    def search(self, vectors: Floats, probes: Probes, neighbours: int) -> tuple[Floats, Spans]:
        """Queries × neighbours: how alike each is, and its id or -1."""
        if not self.lists:
            return self.index.search(vectors, neighbours)
        return self.index.search_preassigned(vectors, neighbours, probes[1], probes[0])


def entries_of(lists: list[tuple[int, Parts]]) -> Entries:
    entries, offset = np.zeros(len(lists), ENTRY), 0
    for number, (patches, parts) in enumerate(lists):
        entries[number] = offset, patches, _checksum(parts)
        offset += sum(map(len, parts))
    return entries


def _checksum(parts: Parts) -> int:
    return zlib.crc32(parts[1].data, zlib.crc32(parts[0].data)) if parts else 0
