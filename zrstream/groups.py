"""Sums and ranks within groups of rows."""

from itertools import pairwise, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Ints


def sum_by_group(groups: NDArray[Any], rows: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    """Row g of the result is the sum of the rows whose group is g."""
    import scipy.sparse  # queries use this module, and must start without SciPy

    members = (np.ones(len(groups), np.float32), groups, np.arange(len(groups) + 1))
    return (scipy.sparse.csc_array(members, shape=(count, len(groups))) @ rows).astype(np.float32, copy=False)


def mean_by_group(groups: Ints, rows: NDArray[np.float32], weights: Ints) -> NDArray[np.float32]:
    """Row g of the result is the weighted mean of the rows whose group is g."""
    totals = np.bincount(groups, weights)
    return sum_by_group(groups, rows * (weights / totals[groups]).astype(np.float32)[:, None], len(totals))


def rank_in_group(groups: NDArray[Any], merit: NDArray[Any]) -> Ints:
    """Each row's place in its group: 0 for the highest merit, and the earlier row in a tie."""
    order = np.lexsort((-merit, groups))
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """The sorted values, once each. Many times faster on integers than `np.unique`, which hashes them."""
    ordered = np.sort(values)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]]


def is_in(values: NDArray[Any], ordered: NDArray[Any]) -> NDArray[np.bool_]:
    """Which values are in a sorted array."""
    if not len(ordered):
        return np.zeros(len(values), bool)
    return ordered[np.searchsorted(ordered, values).clip(max=len(ordered) - 1)] == values


def opaque(records: NDArray[np.void]) -> NDArray[np.void]:
    """A view without their fields, which numpy copies many times as fast."""
    return records.view(f"V{records.itemsize}")


def taken(records: NDArray[np.void], which: NDArray[Any]) -> NDArray[np.void]:
    return opaque(records)[which].view(records.dtype)


def slices(ordered: NDArray[Any]) -> list[tuple[int, slice]]:
    """Each value of a sorted array, and where its run lies."""
    if not len(ordered):
        return []
    edges = [0, *(np.flatnonzero(np.diff(ordered)) + 1).tolist(), len(ordered)]
    return list(zip(ordered[edges[:-1]].tolist(), starmap(slice, pairwise(edges)), strict=True))
