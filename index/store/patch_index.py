"""The FAISS index of patches. Its file is a cache: whatever it lacks is replayed from the store."""

import fcntl
import json
import logging
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import faiss
import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats
from zrstream.extent import touches
from zrstream.index.store.database import Store
from zrstream.index.store.disk import CACHE, draft_of, open_private, replacing
from zrstream.index.store.locks import acquire
from zrstream.index.store.quantiser import basis_of, clear_padding
from zrstream.index.store.transaction import Transaction
from zrstream.matching.patch import PATCH_FRAMES, STEP_FRAMES, patch_centres, patches
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.span import Spans, pack

log = logging.getLogger(__name__)

LOCK = ".patches.lock"
LAYOUT = 2  # files of an earlier one may hold wrong codes
PROBES = 12


class PatchIndex:
    """Patches by the span of their centre frame. `sync` makes it agree with a view of the store."""

    def __init__(self, folder: Path, progress: Callable[[], object] = lambda: None) -> None:
        self._path, self._progress = folder / CACHE, progress
        self._generation = ""
        self._passages: dict[int, int] = {}  # how many frames of each were blank
        self._state = (-1, -1)  # the store's erasures and next passage, when it last agreed
        self.unsaved = 0

    def restart(self, txn: Transaction) -> None:
        """Become empty, with the store's present quantiser."""
        self._basis = basis_of(txn)
        self._index, self._passages = faiss.deserialize_index(txn.arrays["quantiser"]), {}
        self._generation, self._state, self.unsaved = txn.header.generation, (-1, -1), 0

    def sync(self, txn: Transaction) -> None:
        header = txn.header
        if header.generation != self._generation:
            self.restart(txn)
            self._load()
        if self._state != (header.erasures, header.next_passage):
            self._state = (-1, -1)
            alive = dict.fromkeys(txn.passages.keys(), 0)
            alive |= {passage: sum(end - start for start, end in runs) for passage, runs in txn.blanks.items()}
            self._remove({passage for passage, blank in self._passages.items() if alive.get(passage) != blank})
            for passage in alive:
                if passage not in self._passages:
                    self._insert(passage, txn.speech[passage])
                    self._progress()
            self._state = (header.erasures, header.next_passage)

    def add(self, passage: int, rows: Posteriorgram) -> tuple[NDArray[np.int64], Floats]:
        """Add the store's next passage; returns its patches' centres and vectors. `sync` undoes it if need be."""
        self._state = (self._state[0], passage + 1)
        return self._insert(passage, rows)

    def _insert(self, passage: int, rows: Posteriorgram) -> tuple[NDArray[np.int64], Floats]:
        centres, blank = patch_centres(rows["time"]), np.flatnonzero(rows["root"][:, 0] == 0)  # withdrawn frames
        if len(blank):
            runs = [(frame, frame + 1) for frame in blank.tolist()]
            centres = centres[~touches(centres - PATCH_FRAMES // 2, centres + PATCH_FRAMES // 2, runs)]
        vectors = patches(rows, centres, self._basis)
        self._index.add_with_ids(vectors, pack(passage, centres, centres))
        self._passages[passage] = len(blank)
        self.unsaved += len(centres)
        return centres, vectors

    def _remove(self, passages: set[int]) -> None:
        """One pass over the index for each run of consecutive passages."""
        for first in sorted(passage for passage in passages if passage - 1 not in passages):
            stop = first
            while stop in passages:
                stop += 1
            self._index.remove_ids(faiss.IDSelectorRange(int(pack(first, 0, 0)), int(pack(stop, 0, 0))))
            self.unsaved = max(self.unsaved, self.size, 1)
        for passage in passages:
            del self._passages[passage]
        if passages and isinstance(self._index, faiss.IndexIVF):
            clear_padding(self._index)

    @property
    def size(self) -> int:
        return int(self._index.ntotal) if self._generation else 0

    def patches(self, rows: Posteriorgram, step: int = STEP_FRAMES) -> tuple[NDArray[np.int64], Floats]:
        centres = patch_centres(rows["time"], step)
        return centres, patches(rows, centres, self._basis)

    def search(
        self, centres: NDArray[np.int64], vectors: Floats, neighbours: int, probes: int = PROBES
    ) -> tuple[NDArray[np.int64], Spans]:
        """Candidate pairs: a centre frame of the query, and a neighbour of its patch."""
        if not len(vectors):
            return centres, centres
        if isinstance(self._index, faiss.IndexIVF):
            self._index.nprobe = probes
        found = self._index.search(vectors, neighbours)[1].ravel()
        return np.repeat(centres, neighbours)[found >= 0], found[found >= 0]

    def save(self, store: Store, share: float = 0.0) -> None:
        """Bring the index up to date, and write its file if more than `share` of it is unsaved."""
        with self._file_lock():
            with store.read() as txn:
                if not txn.header.generation:
                    return
                self.sync(txn)
            if self.unsaved > share * self.size:
                self._write()

    def purge(self, store: Store) -> None:
        """Leave no code of erased speech in the file."""
        with self._file_lock():
            self._generation = ""
            with store.read() as txn:
                if txn.header.generation:
                    self.restart(txn)
                    if self._load():
                        self.sync(txn)
            for path in (self._path, draft_of(self._path)):
                path.unlink(missing_ok=True)
            if self._passages:
                self._write()

    @contextmanager
    def _file_lock(self) -> Iterator[None]:
        """So that an index from before a withdrawal cannot replace one from after it."""
        with open_private(self._path.with_name(LOCK), flags=0) as file:
            acquire(file.fileno(), fcntl.LOCK_EX, f"{CACHE} to be written")
            yield

    def _write(self) -> None:
        """A line of JSON, the index, and a checksum. Without the file, the next start is only slower."""
        checksum = 0

        def write(chunk: bytes) -> int:
            nonlocal checksum
            checksum = zlib.crc32(chunk, checksum)
            return file.write(chunk)

        try:
            with replacing(self._path) as file:
                write(self._heading() + json.dumps(sorted(self._passages.items())).encode() + b"}\n")
                faiss.write_index(self._index, faiss.PyCallbackIOWriter(write))
                file.write(checksum.to_bytes(4, "big"))
        except (OSError, RuntimeError) as error:
            log.warning("cannot write %s: %s", self._path, error)
        self.unsaved = 0

    def _heading(self) -> bytes:
        return f'{{"layout": {LAYOUT}, "generation": "{self._generation}", "passages": '.encode()

    def _load(self) -> bool:
        with suppress(OSError, ValueError), open(self._path, "rb") as file:
            if not (line := file.readline()).startswith(self._heading()):
                return False
            data = np.memmap(file, np.uint8, "r")
            if zlib.crc32(data[:-4].data) != int.from_bytes(data[-4:].data, "big"):
                log.warning("%s is damaged; rebuilding it from the store", self._path)
                return False
            file.seek(len(line))
            self._index = faiss.read_index(faiss.PyCallbackIOReader(file.read))
            self._passages = dict(json.loads(line)["passages"])
            return True
        return False
