"""People's corrections, as constraints on the topics that EM starts from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zrstream.arrays import Ints, Mask
from zrstream.frames import unit_length
from zrstream.topics.bag import Sparse

MERGED_SHARE = 0.25  # a topic that holds this much of a merged group is part of it


@dataclass(frozen=True)
class Constraint:
    """Two groups of rows, neither empty: they are one topic, they are two, or the first joins the second."""

    kind: str  # merge, split or assign
    first: Ints
    second: Ints


def corrected(seeds: Ints, bags: Sparse, constraints: Sequence[Constraint]) -> tuple[Ints, Mask]:
    """The seeds (-1 for none) after each constraint in turn, and which rows are pinned to theirs."""
    seeds, pinned = seeds.copy(), np.zeros(len(seeds), bool)
    for constraint in constraints:
        first, second = constraint.first, constraint.second
        own, other = _commonest(seeds, first), _commonest(seeds, second)
        if constraint.kind == "merge":
            seeds[np.isin(seeds, [own, *_holders(seeds, first), *_holders(seeds, second)])] = own = other
        elif constraint.kind == "assign":
            own = other
        elif own == other:
            members, other = np.flatnonzero(seeds == own), int(seeds.max()) + 1
            centres = unit_length(np.stack([bags[first].sum(axis=0), bags[second].sum(axis=0)]))
            seeds[members] = np.array([own, other])[(bags[members] @ centres.T).argmax(axis=1)]
        seeds[first], pinned[first] = own, True
        if constraint.kind != "assign":
            seeds[second], pinned[second] = other, True
    return seeds, pinned


def _commonest(seeds: Ints, rows: Ints) -> int:
    """The topic that most of the rows have, or else an unused one."""
    counts = np.bincount(seeds[rows][seeds[rows] >= 0])
    return int(counts.argmax() if len(counts) else seeds.max() + 1)


def _holders(seeds: Ints, rows: Ints) -> Ints:
    return np.flatnonzero(np.bincount(seeds[rows][seeds[rows] >= 0]) >= MERGED_SHARE * len(rows))
