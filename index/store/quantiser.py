"""The quantisers of the FAISS index, and their training. Each serves one segment: the passages from its first on."""

import hashlib
from collections.abc import Callable, Iterable

import faiss
import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats
from zrstream.frames import DIMENSIONS
from zrstream.index.store.transaction import Transaction
from zrstream.kmeans import refined_apart
from zrstream.matching.patch import PATCH_DIMENSIONS, SLICES, STEP_FRAMES, patch_centres, patches
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.spread import ALONE, Spread

FIRST = "quantiser"  # a later one is named "quantiser/PASSAGE/DIGEST"
FLAT_FRAMES = 10_000  # with less speech than this the index is exact
POINTS_PER_LIST, MIN_POINTS, MAX_POINTS = 39, 256, 250_000
MAX_LISTS = 1 << 16  # their numbers are sorted as 16 bits
ITERATIONS, MAX_COSINES = 4, 10**8  # roughly, in each iteration; ingest waits for them
CODE_POINTS, CODE_ITERATIONS = 2048, 10
CODES = f"PQ{PATCH_DIMENSIONS // 2}x4fs"

Quantiser = NDArray[np.uint8]  # an empty index, serialised


def basis_of(txn: Transaction) -> Floats:
    return txn.arrays["basis"].view("<f4").reshape(SLICES * DIMENSIONS, PATCH_DIMENSIONS)


def quantiser_names(txn: Transaction) -> list[str]:
    """Oldest first."""
    return list(filter(lambda name: name.startswith(FIRST), txn.arrays.keys()))


def first_passage(name: str) -> int:
    return 0 if name == FIRST else int(name.split("/")[1])


def replace_quantisers(txn: Transaction, quantiser: Quantiser) -> None:
    """All speech must then be indexed again."""
    for name in quantiser_names(txn):
        txn.arrays.discard(name)
    txn.arrays[FIRST], txn.header.generation = quantiser, _digest(txn.arrays["basis"].tobytes() + quantiser.tobytes())


def add_quantiser(txn: Transaction, quantiser: Quantiser) -> None:
    """For the speech to come. What is indexed stays as it is."""
    txn.arrays[f"{FIRST}/{txn.header.next_passage:012}/{_digest(quantiser.tobytes())}"] = quantiser


def _digest(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()[:16]


def train_quantiser(
    passages: Iterable[Posteriorgram],
    given: int,
    frames: int,
    basis: Floats,
    progress: Callable[[], object],
    spread: Spread = ALONE,
) -> Quantiser:
    """One that suits `frames` of speech like that in `passages`, which have `given` frames."""
    count = frames // STEP_FRAMES
    lists = max(1, int(min(2.5 * count**0.5, count / POINTS_PER_LIST / 2)))
    step, parts = max(STEP_FRAMES, given // min(lists * POINTS_PER_LIST, MAX_POINTS)), []
    for rows in passages:
        parts.append(patches(rows, patch_centres(rows["time"], step), basis))
        progress()
    sample = np.random.default_rng(0).permutation(np.concatenate(parts))
    if frames < FLAT_FRAMES or len(sample) < MIN_POINTS:
        return np.asarray(faiss.serialize_index(_empty("IDMap,Flat")))
    lists = min(lists, len(sample) // 4, MAX_LISTS)
    index = _empty(f"IVF{lists},{CODES}")
    index.pq.cp.niter, index.pq.cp.min_points_per_centroid = CODE_ITERATIONS, 1
    index.pq.train(sample[-CODE_POINTS:])
    index.quantizer.add(refined_apart(sample, lists, 1 + lists * len(sample) // MAX_COSINES, ITERATIONS, spread))
    progress()
    index.is_trained = True
    return np.asarray(faiss.serialize_index(index))


def _empty(description: str) -> faiss.Index:
    return faiss.index_factory(PATCH_DIMENSIONS, description, faiss.METRIC_INNER_PRODUCT)
