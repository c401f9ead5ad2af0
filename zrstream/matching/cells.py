"""Finding the pairs of a query and a point that are alike, when there are very many queries and few enough points.

It is an inverted file turned round: each point is filed in several cells and each query looks in one, so that all the
work is large matrix products. A FAISS range search scans query by query.
"""

import numpy as np

from zrstream.arrays import Floats, Ints
from zrstream.groups import slices
from zrstream.highest import nearest_centres
from zrstream.kernel import kernel
from zrstream.kmeans import spherical_means
from zrstream.spread import blocks

FILED_IN = 8  # cells
CELLS_PER_ROOT = 3  # of the number of points; choosing a cell then costs about as much as searching it
TRAINING_POINTS, ITERATIONS = 30, 3  # for each cell
BLOCK = 1024  # rows of one product, which then stays in the cache


class Cells:
    """Points and queries have length 1."""

    def __init__(self, points: Floats, seed: int = 0) -> None:
        rng, count = np.random.default_rng(seed), int(CELLS_PER_ROOT * np.sqrt(len(points)))
        sample = points[rng.permutation(len(points))[: count * TRAINING_POINTS]]
        self._points, self._centres = points, spherical_means(sample, count, rng, ITERATIONS)
        filed = min(FILED_IN, count)
        cells = nearest_centres(points, self._centres, filed).ravel()
        order = np.argsort(cells, kind="stable")
        self._members = np.split(order // filed, np.searchsorted(cells[order], np.arange(1, count)))

    def pairs(self, queries: Floats, floor: float) -> tuple[Ints, Ints, Floats]:
        """The query, the point and the cosine of most pairs whose cosine is over `floor`."""
        cells = nearest_centres(queries, self._centres).ravel()
        order = np.argsort(cells, kind="stable")
        found = [(order[:0], order[:0], np.zeros(0, np.float32))]
        for cell, part in slices(cells[order]):
            points = self._points[members := self._members[cell]]
            for own in blocks(order[part], BLOCK):
                found.append(_over(queries[own] @ points.T, np.float32(floor), own, members))
        asked, answered, cosines = map(np.concatenate, zip(*found, strict=True))
        return asked, answered, cosines


@kernel()
def _over(table: Floats, floor: np.float32, rows: Ints, columns: Ints) -> tuple[Ints, Ints, Floats]:
    counts = np.zeros(len(rows), np.int32)
    for i in range(len(rows)):
        count, line = np.int32(0), table[i]
        for j in range(len(columns)):
            count = np.int32(count + np.int32(line[j] > floor))
        counts[i] = count
    total, n = counts.sum(), 0
    row, column, value = np.empty(total, np.int64), np.empty(total, np.int64), np.empty(total, np.float32)
    for i in range(len(rows)):
        for j in range(len(columns) if counts[i] else 0):
            if table[i, j] > floor:
                row[n], column[n], value[n] = rows[i], columns[j], table[i, j]
                n += 1
    return row, column, value
