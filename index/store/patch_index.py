"""The FAISS index of patches. Its file is a cache: whatever it lacks is replayed from the store."""

import json
import logging
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import faiss
import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats
from zrstream.frames import DIMENSIONS
from zrstream.index.store.database import Transaction
from zrstream.index.store.disk import replacing
from zrstream.matching.patch import PATCH_DIMENSIONS, SLICES, STEP_FRAMES, patch_centres, patches
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.span import Spans, pack

log = logging.getLogger(__name__)

CACHE = "patches.faiss"
FLAT_FRAMES = 10_000  # with less speech than this the index is exact
GROWTH = 3  # the quantiser is retrained each time the speech has grown by this factor
POINTS_PER_LIST = 39
ITERATIONS = 5
EXACT_LISTS = 1500
PROBES = 12
CODES = f"PQ{PATCH_DIMENSIONS // 2}x4fs"


def basis_of(txn: Transaction) -> Floats:
    return txn.arrays["basis"].view("<f4").reshape(SLICES * DIMENSIONS, PATCH_DIMENSIONS)


def train_quantiser(
    passages: Iterable[Posteriorgram], frames: int, basis: Floats, progress: Callable[[], object]
) -> NDArray[np.uint8]:
    """An empty index, serialised, that suits `frames` of speech like that in `passages`."""
    count = frames // STEP_FRAMES
    lists = max(1, int(min(2.5 * count**0.5, count / POINTS_PER_LIST / 2)))
    step = max(STEP_FRAMES, frames // (lists * POINTS_PER_LIST))
    parts = []
    for rows in passages:
        parts.append(patches(rows, patch_centres(rows["time"], step), basis))
        progress()
    sample = np.concatenate(parts)
    if frames < FLAT_FRAMES or len(sample) < 4 * lists:
        return np.asarray(faiss.serialize_index(_empty("IDMap,Flat")))
    centroids = None
    for _ in range(ITERATIONS):  # one at a time, as all of them take minutes in a large archive
        means = faiss.Kmeans(PATCH_DIMENSIONS, lists, niter=1, spherical=True, min_points_per_centroid=1)
        means.train(sample, init_centroids=centroids)
        centroids = means.centroids
        progress()
    # With many lists, finding the nearest ones would cost more than scanning them, so they get codes too.
    index = _empty(f"IVF{lists}({CODES},RFlat),{CODES}" if lists > EXACT_LISTS else f"IVF{lists},{CODES}")
    if lists > EXACT_LISTS:
        faiss.downcast_index(index.quantizer).k_factor = 4
    index.quantizer.train(centroids)
    index.quantizer.add(centroids)
    index.train(sample[:: len(sample) // 4096 + 1])
    return np.asarray(faiss.serialize_index(index))


def _empty(description: str) -> faiss.Index:
    return faiss.index_factory(PATCH_DIMENSIONS, description, faiss.METRIC_INNER_PRODUCT)


class PatchIndex:
    """Patches by the span of their centre frame. `sync` makes it agree with a view of the store."""

    def __init__(self, folder: Path, progress: Callable[[], object] = lambda: None) -> None:
        self._path, self._progress = folder / CACHE, progress
        self._generation = ""
        self._passages: set[int] = set()
        self._state = (-1, -1)  # the store's erasures and next passage, when it last agreed
        self.unsaved = 0

    def restart(self, txn: Transaction) -> None:
        """Become empty, with the store's present quantiser."""
        self._basis = basis_of(txn)
        self._index, self._passages = faiss.deserialize_index(txn.arrays["quantiser"]), set()
        self._generation, self._state, self.unsaved = txn.header.generation, (-1, -1), 0

    def sync(self, txn: Transaction) -> None:
        header = txn.header
        if header.generation != self._generation:
            self.restart(txn)
            self._load()
        if self._state != (header.erasures, header.next_passage):
            self._state = (-1, -1)
            alive = txn.passages.keys()
            self._remove(self._passages.difference(alive))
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
        centres, vectors = self.patches(rows)
        self._index.add_with_ids(vectors, pack(passage, centres, centres))
        self._passages.add(passage)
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
        self._passages -= passages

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

    def save(self) -> None:
        """Write the cache: a line of JSON, the index, and a checksum. Without it, the next start is only slower."""
        if not self.unsaved:
            return
        checksum = 0

        def write(chunk: bytes) -> int:
            nonlocal checksum
            checksum = zlib.crc32(chunk, checksum)
            return file.write(chunk)

        try:
            with replacing(self._path) as file:
                write(json.dumps({"generation": self._generation, "passages": sorted(self._passages)}).encode() + b"\n")
                faiss.write_index(self._index, faiss.PyCallbackIOWriter(write))
                file.write(checksum.to_bytes(4, "big"))
        except (OSError, RuntimeError) as error:
            log.warning("cannot write %s: %s", self._path, error)
        self.unsaved = 0

    def _load(self) -> None:
        with suppress(OSError, ValueError), open(self._path, "rb") as file:
            if self._generation.encode() not in (line := file.readline()):
                return
            data = np.memmap(file, np.uint8, "r")
            if zlib.crc32(data[:-4].data) != int.from_bytes(data[-4:].data, "big"):
                log.warning("%s is damaged; rebuilding it from the store", self._path)
                return
            file.seek(len(line))
            self._index = faiss.read_index(faiss.PyCallbackIOReader(file.read))
            self._passages = set(json.loads(line)["passages"])
