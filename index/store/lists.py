"""A FAISS index as numbered lists of codes. Threads choose the lists and make the codes, so filing them is quick."""

from functools import cached_property

import faiss
import numpy as np
from numpy.typing import NDArray

from zrstream.addresses import array_at
from zrstream.arrays import Floats, Ints
from zrstream.highest import nearest_centres
from zrstream.index.store.quantiser import Quantiser
from zrstream.kernel import kernel
from zrstream.span import Spans

Codes = NDArray[np.uint8]  # patches × bytes


class Lists:
    """An exact index: one list, whose codes are the patches themselves."""

    count = 1

    def __init__(self, index: faiss.Index) -> None:
        self.index = index

    @staticmethod
    def of(quantiser: Quantiser) -> Lists:
        index = faiss.deserialize_index(quantiser)
        return FastLists(index) if isinstance(index, faiss.IndexIVF) else Lists(index)

    def nearest(self, vectors: Floats, count: int) -> Ints:
        """Patches × at most `count`: the lists to look in. A patch belongs in its first."""
        return np.zeros((len(vectors), 1), np.int64)

    def encode(self, vectors: Floats) -> Codes:
        return vectors.view(np.uint8)

    def clear(self) -> None:
        self.index.reset()

    def reserve(self, sizes: Ints) -> None:
        """Make room in empty lists, which `append` must then fill. Later, they would get memory that was in use."""

    def append(self, numbers: Ints, ids: Spans, codes: Codes) -> None:
        """File patches, which are in order of their lists' `numbers`. Threads may each fill lists of their own."""
        self.index.add_with_ids(np.ascontiguousarray(codes).view(np.float32), ids)

    def search(self, vectors: Floats, probed: Ints, neighbours: int) -> tuple[Floats, Spans]:
        """Patches × neighbours: how alike each is, and its id or -1."""
        return self.index.search(vectors, neighbours)


class FastLists(Lists):
    """An inverted file of 4-bit product codes, which FAISS keeps interleaved in blocks."""

    def __init__(self, index: faiss.IndexIVF) -> None:
        super().__init__(index)
        self.count, self._lists = int(index.nlist), faiss.downcast_InvertedLists(index.invlists)
        self._sizes = np.zeros(self.count, np.int64)

    @cached_property
    def _centroids(self) -> Floats:
        return np.asarray(self.index.quantizer.reconstruct_n())

    def nearest(self, vectors: Floats, count: int) -> Ints:
        return nearest_centres(vectors, self._centroids, min(count, self.count))

    def encode(self, vectors: Floats) -> Codes:
        """As `compute_codes` would, in a tenth of the time."""
        return _encode(np.ascontiguousarray(vectors.T), self._codebooks).T.copy()

    @cached_property
    def _codebooks(self) -> Floats:
        return np.asarray(faiss.vector_to_array(self.index.pq.centroids)).reshape(self.index.pq.M, -1, 2)

    def clear(self) -> None:
        super().clear()
        self._sizes[:] = 0

    def reserve(self, sizes: Ints) -> None:
        for number in np.flatnonzero(sizes).tolist():
            self._lists.resize(number, int(sizes[number]))

    def append(self, numbers: Ints, ids: Spans, codes: Codes) -> None:
        """FAISS's own way of adding codes that are ready crashes on such lists."""
        lists, (own, counts) = self._lists, np.unique(numbers, return_counts=True)
        runs = np.column_stack([counts, self._sizes[own], own, own])
        self._sizes[own] += counts
        for number, size in zip(own.tolist(), self._sizes[own].tolist(), strict=True):
            lists.resize(number, size)
        for column, address in (2, lists.get_ids), (3, lists.get_codes):
            runs[:, column] = list(map(int, map(address, own.tolist())))
        _file(runs, ids, codes, self._layout)

    @cached_property
    def _layout(self) -> NDArray[np.uint16]:
        """Slots of a block × half bytes of a code: the bit at which FAISS puts each."""
        packer, halves = self.index.get_CodePacker(), self.index.pq.M
        codes = np.packbits(np.eye(4 * halves, dtype=np.uint8)[::4], axis=1, bitorder="little")
        blocks = np.zeros((packer.nvec, halves, packer.block_size), np.uint8)
        for slot, half in np.ndindex(blocks.shape[:2]):
            packer.pack_1(codes[half], slot, blocks[slot, half : half + 1])
        return np.unpackbits(blocks, axis=2, bitorder="little").argmax(axis=2).astype(np.uint16)

    def search(self, vectors: Floats, probed: Ints, neighbours: int) -> tuple[Floats, Spans]:
        self.index.nprobe = probed.shape[1]
        return self.index.search_preassigned(vectors, neighbours, probed, np.zeros(probed.shape, np.float32))


@kernel()
def _encode(columns: Floats, codebooks: Floats) -> Codes:
    """Bytes × patches. Each half of a byte names the point of its codebook that is nearest to two numbers."""
    size = columns.shape[1]
    codes = np.zeros((len(codebooks) // 2, size), np.uint8)
    least, nearest = np.empty(size, np.float32), np.empty(size, np.int32)
    for half, codebook in enumerate(codebooks):
        xs, ys, least[:] = columns[2 * half], columns[2 * half + 1], np.inf
        for number in range(len(codebook)):
            x, y = codebook[number, 0], codebook[number, 1]
            for n in range(size):
                distance = (xs[n] - x) * (xs[n] - x) + (ys[n] - y) * (ys[n] - y)
                nearest[n] = number if distance < least[n] else nearest[n]
                least[n] = min(distance, least[n])
        for n in range(size):
            codes[half // 2, n] |= nearest[n] << 4 * (half % 2)
    return codes


@kernel()
def _file(runs: Ints, ids: Spans, codes: Codes, layout: NDArray[np.uint16]) -> None:
    """A run is a number of patches, how many their list held before, and the addresses of its ids and its codes."""
    (per_block, halves), n = layout.shape, 0
    size = per_block * halves // 2
    for count, held, ids_at, codes_at in runs:
        for slot in range(held, held + count):
            array_at(ids_at, slot + 1, np.int64)[slot] = ids[n]
            block, bits = array_at(codes_at + slot // per_block * size, size, np.uint8), layout[slot % per_block]
            for half in range(halves):
                block[bits[half] >> 3] |= (codes[n, half >> 1] >> 4 * (half & 1) & 15) << (bits[half] & 7)
            n += 1
