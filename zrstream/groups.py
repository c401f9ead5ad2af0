"""Sums and ranks within groups of rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]


def sum_by_group(groups: NDArray[Any], rows: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    """Row g of the result is the sum of the rows whose group is g."""
    return np.column_stack([np.bincount(groups, column, count) for column in rows.T]).astype(np.float32)


def rank_in_group(groups: NDArray[Any], merit: NDArray[Any]) -> Ints:
    """Each row's place in its group: 0 for the highest merit, and the earlier row in a tie."""
    order = np.lexsort((-merit, groups))
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def slices(ordered: NDArray[Any]) -> list[tuple[int, slice]]:
    """Each value of a sorted array, and where its run lies."""
    if not len(ordered):
        return []
    edges = [0, *(np.flatnonzero(np.diff(ordered)) + 1).tolist(), len(ordered)]
    return list(zip(ordered[edges[:-1]].tolist(), map(slice, edges, edges[1:]), strict=True))
