"""The files of the FAISS index. Each holds some passages of one segment, so that a change rewrites little.

docs/store.md describes them. They are a cache: whatever is lost or damaged is made again from the store.
"""

import fcntl
import json
import logging
import os
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Ints
from zrstream.groups import is_in
from zrstream.index.store.database import Store
from zrstream.index.store.disk import CACHE, cache_files, open_private, replacing
from zrstream.index.store.locks import acquire
from zrstream.index.store.transaction import Transaction
from zrstream.span import passage_of

log = logging.getLogger(__name__)

LAYOUT = 4
LOCK = ".patches.lock"
CHECKSUM_BYTES = 4
LIST = np.dtype([("patches", "<i8"), ("checksum", "<u8")])

Blanks = dict[int, int]  # by passage, how many of its frames are withdrawn


class UnsoundError(Exception):
    """The file that it names is damaged, or cannot be read."""


@dataclass(frozen=True)
class Entries:
    """Patches in order of their lists, and within a list as they came."""

    lists: Ints
    words: Ints  # patches × (the id, and then the bytes of the code)

    @classmethod
    def joined(cls, parts: list[Entries]) -> Self:
        lists = np.concatenate([part.lists for part in parts])
        order = np.argsort(lists.astype(np.uint16), kind="stable")
        return cls(lists[order], np.concatenate([part.words for part in parts]).take(order, axis=0))

    def only(self, kept: NDArray[np.bool_]) -> Entries:
        return self if kept.all() else Entries(self.lists[kept], self.words[kept])


@dataclass(frozen=True)
class Coded:
    """All that the index keeps of some passages."""

    blanks: Blanks
    sketches: dict[int, NDArray[np.uint8]]
    entries: Entries


class PatchFile:
    """An open file. `blanks` lists those of its passages that are wanted; it shows nothing of the others."""

    def __init__(self, path: Path) -> None:
        with open(path, "rb") as file:
            heading = json.loads(line := file.readline())
            if heading["layout"] != LAYOUT:
                raise ValueError("an earlier layout")
            table = file.read(heading["lists"] * LIST.itemsize)
            if zlib.crc32(line + table).to_bytes(CHECKSUM_BYTES, "big") != file.read(CHECKSUM_BYTES):
                raise UnsoundError(path)
            self._handle, self._sketches_at = os.dup(file.fileno()), file.tell()
        weakref.finalize(self, os.close, self._handle)
        self.path, self.generation, self.segment = path, heading["generation"], heading["segment"]
        self._width, self._sketches_checksum = heading["width"], heading["sketches"]
        self.blanks: Blanks = {passage: blank for passage, blank, _ in heading["passages"]}
        self._frames = {passage: frames for passage, _, frames in heading["passages"]}
        self._table = np.frombuffer(table, LIST)
        self.sizes: Ints = self._table["patches"]  # of its lists
        self._starts = np.append(0, np.cumsum(self.sizes))
        self._entries_at, self.patches = self._sketches_at + sum(self._frames.values()), int(self._starts[-1])
        if os.fstat(self._handle).st_size != self._entries_at + self._width * self.patches:
            raise UnsoundError(path)

    @property
    def has_unwanted(self) -> bool:
        return len(self.blanks) < len(self._frames)

    def request(self, lists: Ints) -> None:
        """Have the system start reading some sorted lists."""
        for offset, size in self._ranges(lists) if hasattr(os, "posix_fadvise") else ():
            os.posix_fadvise(self._handle, offset, size, os.POSIX_FADV_WILLNEED)

    def entries(self, lists: Ints) -> Entries:
        """Those of some sorted lists."""
        table = self._table[lists]
        words = np.frombuffer(self._read(self._ranges(lists)), "<i8").reshape(-1, self._width // 8)
        if not np.array_equal(_checksums(words, table["patches"]), table["checksum"]):
            raise UnsoundError(self.path)
        found = Entries(np.repeat(lists, table["patches"]), words)
        return found.only(is_in(passage_of(words[:, 0]), np.array(sorted(self.blanks)))) if self.has_unwanted else found

    def sketches(self) -> dict[int, NDArray[np.uint8]]:
        raw = self._read([(self._sketches_at, self._entries_at - self._sketches_at)])
        if zlib.crc32(raw) != self._sketches_checksum:
            raise UnsoundError(self.path)
        parts = np.split(np.frombuffer(raw, np.uint8), np.cumsum(list(self._frames.values()))[:-1])
        return {passage: part for passage, part in zip(self._frames, parts, strict=True) if passage in self.blanks}

    def whole(self) -> Coded:
        return Coded(self.blanks, self.sketches(), self.entries(np.arange(len(self._table))))

    def cleaned(self) -> PatchFile:
        """With nothing on the disk but what is wanted."""
        if not self.has_unwanted:
            return self
        return write(self.path, self.generation, self.segment, len(self._table), [self.whole()])

    def _ranges(self, lists: Ints) -> list[tuple[int, int]]:
        """The offset and the size of each run of neighbouring lists that has patches."""
        starts = self._starts[lists[np.diff(lists, prepend=-2) > 1]]
        ends = self._starts[lists[np.diff(lists, append=len(self._table) + 1) > 1] + 1]
        ranges = np.column_stack([starts, ends - starts])[starts < ends] * self._width + [self._entries_at, 0]
        return list(map(tuple, ranges.tolist()))

    def _read(self, ranges: list[tuple[int, int]]) -> bytes:
        with suppress(OSError):
            raw = b"".join([os.pread(self._handle, size, offset) for offset, size in ranges])
            if len(raw) == sum(size for _, size in ranges):
                return raw
        raise UnsoundError(self.path)


def _checksums(words: Ints, sizes: Ints) -> NDArray[np.uint64]:
    """The sum of each list's words, modulo 2⁶⁴."""
    sums = np.zeros(len(sizes), np.uint64)
    sums[sizes > 0] = np.add.reduceat(words.ravel(), (np.cumsum(sizes) - sizes)[sizes > 0] * words.shape[1])
    return sums


def write(path: Path, generation: str, segment: str, lists: int, parts: list[Coded]) -> PatchFile:
    entries, table = Entries.joined([part.entries for part in parts]), np.zeros(lists, LIST)
    table["patches"] = np.bincount(entries.lists, minlength=lists)
    table["checksum"] = _checksums(entries.words, table["patches"])
    passages = [
        (number, part.blanks[number], len(sketch)) for part in parts for number, sketch in part.sketches.items()
    ]
    sketches = b"".join(sketch.data for part in parts for sketch in part.sketches.values())
    heading = {"layout": LAYOUT, "generation": generation, "segment": segment, "lists": lists}
    heading |= {"width": 8 * entries.words.shape[1], "sketches": zlib.crc32(sketches), "passages": passages}
    head = json.dumps(heading).encode() + b"\n" + table.tobytes()
    with replacing(path) as file:
        file.writelines([head, zlib.crc32(head).to_bytes(CHECKSUM_BYTES, "big"), sketches, entries.words.ravel().data])
    return PatchFile(path)


def free_path(folder: Path) -> Path:
    paths = (folder / (f"{CACHE}.{number}" if number else CACHE) for number in count())
    return next(path for path in paths if not path.exists())


def blanks_of(txn: Transaction) -> Blanks:
    blanks = dict.fromkeys(txn.passages.keys(), 0)
    return blanks | {passage: sum(end - start for start, end in runs) for passage, runs in txn.blanks.items()}


def usable(folder: Path, txn: Transaction, blanks: Blanks, unsound: set[Path]) -> list[PatchFile]:
    """The files that hold passages as they now are, oldest first. Each passage is wanted from only one."""
    files, left = [], dict(blanks)
    for path in cache_files(folder):
        with suppress(OSError, ValueError, KeyError, TypeError, UnsoundError):
            if path not in unsound and not path.name.startswith("."):
                file = PatchFile(path)
                if file.generation == txn.header.generation and file.segment in txn.arrays:
                    file.blanks = {
                        number: left.pop(number) for number, n in file.blanks.items() if left.get(number) == n
                    }
                    files += [file] * bool(file.blanks)
    return sorted(files, key=lambda file: min(file.blanks))


def keep_only(folder: Path, files: list[PatchFile]) -> None:
    for path in set(cache_files(folder)) - {file.path for file in files}:
        path.unlink(missing_ok=True)


def purge(store: Store) -> None:
    """Leave no code of erased speech in the files."""
    with changing(store.path):
        with store.read() as txn:
            files, kept = usable(store.path, txn, blanks_of(txn), set()), []
        for file in files:
            with suppress(OSError, UnsoundError):
                kept.append(file.cleaned())
        keep_only(store.path, kept)


@contextmanager
def changing(folder: Path) -> Iterator[None]:
    """So that a file from before a withdrawal cannot replace one from after it."""
    with open_private(folder / LOCK, flags=0) as file:
        acquire(file.fileno(), fcntl.LOCK_EX, f"{CACHE} to be written")
        yield
