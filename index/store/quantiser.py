"""The kinds of FAISS index that suit each size of archive, and their training."""

from collections.abc import Callable, Iterable

import faiss
import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats
from zrstream.frames import DIMENSIONS
from zrstream.index.store.transaction import Transaction
from zrstream.matching.patch import PATCH_DIMENSIONS, SLICES, STEP_FRAMES, patch_centres, patches
from zrstream.matching.posteriorgram import Posteriorgram

FLAT_FRAMES = 10_000  # with less speech than this the index is exact
GROWTH = 3  # the quantiser is retrained each time the speech has grown by this factor
POINTS_PER_LIST = 39
ITERATIONS = 5
EXACT_LISTS = 1500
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


def clear_padding(index: faiss.IndexIVF) -> None:
    """Fast-scan removal leaves old codes in the rest of a list's last block, and an addition ORs onto them."""
    lists, packer = faiss.downcast_InvertedLists(index.invlists), index.get_CodePacker()
    masks, ones = np.zeros((packer.nvec, packer.block_size), np.uint8), np.full(packer.code_size, 255, np.uint8)
    for used in range(1, packer.nvec):
        masks[used] = masks[used - 1]
        packer.pack_1(ones, used - 1, masks[used : used + 1])
    for number in range(index.nlist):
        blocks, used = divmod(lists.list_size(number), packer.nvec)
        if used:
            codes = faiss.rev_swig_ptr(lists.get_codes(number), (blocks + 1) * packer.block_size)
            codes[-packer.block_size :] &= masks[used]
