"""Ids that last: a new group takes the id of the old group that it mostly is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Ints
from zrstream.groups import rank_in_group


@dataclass(frozen=True)
class Lineage:
    ids: Ints  # for each new group, the old id that it keeps, or -1
    parents: Ints  # for each new group, the old id that gave it most, or -1
    successors: dict[int, int]  # for each old id that no group keeps, the new group that took most of it


def trace(old: Ints, new: Ints, groups: int, weights: NDArray[np.floating] | None = None) -> Lineage:
    """Compare each member's `old` id (-1 if it had none) with its `new` group, from 0 to `groups`."""
    weights = np.ones(len(old)) if weights is None else weights
    known = old >= 0
    keys, pair = np.unique(old[known].astype(np.int64) * groups + new[known], return_inverse=True)
    was, now, shared = keys // max(groups, 1), keys % max(groups, 1), np.bincount(pair, weights[known])
    # A group of newcomers with a stray old member is a new group.
    usual = weights[known].sum() / max(weights.sum(), 1e-9)
    rooted = shared >= 0.25 * usual * np.bincount(new, weights, groups)[now]
    elder = np.unique(was, return_inverse=True)[1]
    substantial = 4 * shared >= np.bincount(elder, shared)[elder]
    successor, origin = rank_in_group(was, shared) == 0, rooted & (rank_in_group(now, shared) == 0)

    ids, parents = np.full(groups, -1), np.full(groups, -1)
    parents[now[origin]] = was[origin]
    for _ in range(2):  # first each other's best, then the best of what is left
        free = np.flatnonzero(rooted & substantial & (ids[now] < 0) & ~np.isin(was, ids))
        best = free[(rank_in_group(was[free], shared[free]) == 0) & (rank_in_group(now[free], shared[free]) == 0)]
        ids[now[best]] = was[best]
    ended = successor & ~np.isin(was, ids)
    return Lineage(ids, parents, dict(zip(was[ended].tolist(), now[ended].tolist(), strict=True)))


def fill_ids(ids: Ints, next_id: int) -> Ints:
    """`ids` with unused ones, from `next_id` up, in place of each -1."""
    return np.where(ids < 0, next_id + np.cumsum(ids < 0) - 1, ids)
