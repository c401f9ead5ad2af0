"""Ids that last for collections and broad topics."""

import numpy as np

from zrstream.arrays import Doubles, Ints
from zrstream.graph.lineage import Lineage, fill_ids, trace
from zrstream.index.store.records import Group, GroupKind
from zrstream.index.store.transaction import Transaction


def lasting_groups(
    txn: Transaction, kind: GroupKind, groups: Ints, ids: Ints, descent: Lineage, sizes: Doubles
) -> list[Group]:
    """From each new topic's group (or -1), id and size. A group keeps the id of the published one that it mostly is."""
    published = txn.snapshot.groups if txn.snapshot else []
    was = {topic: group.id for group in published if group.kind == kind for topic in group.topics}
    old = np.array(
        [
            was.get(topic, was.get(parent, -1))
            for topic, parent in zip(ids.tolist(), descent.parents.tolist(), strict=True)
        ]
    )
    grouped = groups >= 0
    lineage = trace(old[grouped], groups[grouped], int(groups.max()) + 1, sizes[grouped] + 1e-6)
    numbers = fill_ids(lineage.ids, first := txn.header.next_group.get(kind, 1)).tolist()
    txn.header.next_group[kind] = max([first, *(number + 1 for number in numbers)])
    for ended, group in lineage.successors.items():
        txn.successors[kind][ended] = numbers[group]
    return [Group(number, kind, ids[groups == n].tolist()) for n, number in enumerate(numbers)]
