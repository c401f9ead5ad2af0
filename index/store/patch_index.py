"""The FAISS index of patches. Its file is a cache: whatever it lacks is replayed from the store."""

import fcntl
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats, Ints
from zrstream.extent import touches
from zrstream.index.store import patch_file
from zrstream.index.store.database import Store
from zrstream.index.store.disk import CACHE, draft_of, open_private
from zrstream.index.store.locks import acquire
from zrstream.index.store.quantiser import basis_of, first_passage, quantiser_names
from zrstream.index.store.segment import Segment
from zrstream.index.store.transaction import Transaction
from zrstream.matching.patch import PATCH_FRAMES, STEP_FRAMES, patch_centres, patches
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.span import Spans, pack
from zrstream.spread import ALONE, Spread, blocks

log = logging.getLogger(__name__)

LOCK = ".patches.lock"
PROBES = 12
QUERIES = 512  # that one thread searches for at a time; fewer cost more each
MAX_UNSAVED = 600_000  # patches, which a search or a restart replays in a few seconds
UNKNOWN = (-1, -1)


class PatchIndex:
    """Patches by the span of their centre frame. `sync` makes it agree with a view, within which it is then used."""

    def __init__(self, folder: Path, progress: Callable[[], object] = lambda: None, spread: Spread = ALONE) -> None:
        self._path, self._progress, self._spread = folder / CACHE, progress, spread
        self._generation, self._guard = "", threading.RLock()
        self._segments: dict[str, Segment] = {}  # by the name of each one's quantiser, oldest first
        self._passages: dict[int, int] = {}  # how many frames of each were blank
        self._state = UNKNOWN  # the store's erasures and next passage, when it last agreed
        self.unsaved = 0

    def restart(self, txn: Transaction) -> None:
        """Become empty, with the store's present quantisers."""
        self._txn, self._basis, self._passages = txn, basis_of(txn), {}
        self._segments = {name: Segment(txn.arrays[name]) for name in quantiser_names(txn)}
        self._generation, self._state, self.unsaved = txn.header.generation, UNKNOWN, 0

    def sync(self, txn: Transaction) -> None:
        with self._guard:
            header, names, self._txn = txn.header, quantiser_names(txn), txn
            if header.generation != self._generation or names[: len(self._segments)] != list(self._segments):
                self.restart(txn)
                self._passages = patch_file.attach(self._path, self._generation, self._segments)
            if self._state != (header.erasures, header.next_passage):
                self._state = UNKNOWN
                self._replay(txn, names)
                self._state = (header.erasures, header.next_passage)
            self._extend(txn, names)

    def _extend(self, txn: Transaction, names: list[str]) -> None:
        self._segments |= {name: Segment(txn.arrays[name]) for name in names if name not in self._segments}

    def _replay(self, txn: Transaction, names: list[str]) -> None:
        alive = dict.fromkeys(txn.passages.keys(), 0)
        alive |= {passage: sum(end - start for start, end in runs) for passage, runs in txn.blanks.items()}
        stale = {passage for passage, blank in self._passages.items() if alive.get(passage) != blank}
        for segment in self._segments.values() if stale else ():  # all are read, to let go of a file with erased speech
            if self._read(segment):
                segment.remove(own := {passage for passage in stale if self._segment_of(passage) is segment})
                self._forget(own)
        self._extend(txn, names)
        for segment in {self._segment_of(passage) for passage in alive.keys() - self._passages.keys()}:
            self._read(segment)
        for passage in alive:
            if passage not in self._passages:
                self._insert(passage, txn.speech[passage])
                self._progress()

    def _segment_of(self, passage: int) -> Segment:
        return next(each for name, each in reversed(self._segments.items()) if first_passage(name) <= passage)

    def _read(self, segment: Segment, lists: Ints | None = None) -> bool:
        """False if the file is damaged there. The next `sync` then makes the segment again."""
        if not (sound := segment.read(lists)):
            log.warning("%s is damaged; rebuilding it from the store", self._path)
            self._forget({passage for passage in self._passages if self._segment_of(passage) is segment})
            self._state = UNKNOWN
        return sound

    def _need(self, segment: Segment, lists: Ints | None = None) -> None:
        if not self._read(segment, lists):
            self.sync(self._txn)

    def _forget(self, passages: set[int]) -> None:
        self._passages = {passage: blank for passage, blank in self._passages.items() if passage not in passages}
        self.unsaved = max(self.unsaved, self.size, 1)

    def add(self, passage: int, rows: Posteriorgram) -> tuple[NDArray[np.int64], Floats]:
        """Add the store's next passage; returns its patches' centres and vectors. `sync` undoes it if need be."""
        self._need(self._segment_of(passage))
        self._state = (self._state[0], passage + 1)
        return self._insert(passage, rows)

    def _insert(self, passage: int, rows: Posteriorgram) -> tuple[NDArray[np.int64], Floats]:
        centres, blank = patch_centres(rows["time"]), np.flatnonzero(rows["root"][:, 0] == 0)  # withdrawn frames
        if len(blank):
            runs = [(frame, frame + 1) for frame in blank.tolist()]
            centres = centres[~touches(centres - PATCH_FRAMES // 2, centres + PATCH_FRAMES // 2, runs)]
        vectors = patches(rows, centres, self._basis)
        if passage not in self._passages:  # mending its segment may have added it
            self._segment_of(passage).index.add_with_ids(vectors, pack(passage, centres, centres))
            self._passages[passage] = len(blank)
            self.unsaved += len(centres)
        return centres, vectors

    @property
    def size(self) -> int:
        return sum(int(segment.index.ntotal) for segment in self._segments.values())

    def patches(self, rows: Posteriorgram, step: int = STEP_FRAMES) -> tuple[NDArray[np.int64], Floats]:
        centres = patch_centres(rows["time"], step)
        return centres, patches(rows, centres, self._basis)

    def search(
        self, centres: NDArray[np.int64], vectors: Floats, neighbours: int, probes: int = PROBES
    ) -> tuple[NDArray[np.int64], Spans]:
        """Candidate pairs: a centre frame of the query, and a neighbour of its patch."""
        if not len(vectors):
            return centres, centres
        with self._guard:
            answers = [self._search(segment, vectors, neighbours, probes) for segment in self._segments.values()]
        scores, ids = map(np.hstack, zip(*answers, strict=True))
        if len(answers) > 1:
            ids = np.take_along_axis(ids, np.argsort(-scores, axis=1, kind="stable")[:, :neighbours], axis=1)
        found = ids.ravel()
        return np.repeat(centres, neighbours)[found >= 0], found[found >= 0]

    def _search(self, segment: Segment, vectors: Floats, neighbours: int, count: int) -> tuple[Floats, Spans]:
        parts = blocks(vectors, QUERIES)
        probes = self._spread(lambda part: segment.probes(part, count), parts)
        self._need(segment, np.concatenate([lists for _, lists in probes]))
        answers = self._spread(lambda n: segment.search(parts[n], probes[n], neighbours), range(len(parts)))
        scores, ids = map(np.concatenate, zip(*answers, strict=True))
        return np.where(ids < 0, np.float32(-np.inf), scores), ids

    def save(self, store: Store, share: float = 0.0) -> None:
        """Bring the index up to date, and write its file if more than `share` of it, or `MAX_UNSAVED`, is unsaved."""
        with self._file_lock():
            with store.read() as txn:
                if not txn.header.generation:
                    return
                self.sync(txn)
                if self.unsaved <= min(share * self.size, MAX_UNSAVED):
                    return
                for segment in self._segments.values():
                    self._need(segment)
            self._write()

    def purge(self, store: Store) -> None:
        """Leave no code of erased speech in the file."""
        with self._file_lock():
            with store.read() as txn:
                if txn.header.generation:
                    self.restart(txn)
                    self._passages = patch_file.attach(self._path, self._generation, self._segments)
                    if self._passages and all(map(self._read, self._segments.values())):
                        self.sync(txn)
            for path in (self._path, draft_of(self._path)):
                path.unlink(missing_ok=True)
            if self._passages and self._state != UNKNOWN:
                self._write()

    @contextmanager
    def _file_lock(self) -> Iterator[None]:
        """So that an index from before a withdrawal cannot replace one from after it."""
        with open_private(self._path.with_name(LOCK), flags=0) as file:
            acquire(file.fileno(), fcntl.LOCK_EX, f"{CACHE} to be written")
            yield

    def _write(self) -> None:
        if all(segment.lists for segment in self._segments.values()):  # an exact index is tiny, and soon replayed
            patch_file.write(self._path, self._generation, self._segments, self._passages)
        self.unsaved = 0
