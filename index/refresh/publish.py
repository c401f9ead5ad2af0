"""Publishing a draft snapshot, in one transaction, as the store now stands."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Ints
from zrstream.graph.lineage import Lineage
from zrstream.graph.occurrence import Occurrences
from zrstream.index.refresh.fold_in import VOCABULARY, fold_in_passages, packed
from zrstream.index.store.database import Transaction
from zrstream.index.store.records import Snapshot
from zrstream.topics.plsa import Topics


@dataclass
class Draft:
    """A snapshot before it is published."""

    snapshot: Snapshot
    occurrences: dict[int, Occurrences] = field(default_factory=dict)  # of the passages where they changed
    term_successors: dict[int, int] = field(default_factory=dict)
    next_term: int = 0
    passages: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    topics: Topics | None = None
    lineage: Lineage | None = None
    vocabulary: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, VOCABULARY))


def publish(txn: Transaction, draft: Draft) -> None:
    """Passages withdrawn since the draft began are left out, and those that came since are folded in."""
    alive = txn.passages.keys()
    present = set(alive)
    for passage, occurrences in draft.occurrences.items():
        if passage in present and len(occurrences):
            txn.occurrences[passage] = occurrences
        else:
            txn.occurrences.discard(passage)
    txn.header.next_term = draft.next_term
    _pass_on(txn, "term", draft.term_successors)
    for topic in draft.snapshot.topics:
        topic["clips"] = [clip for clip in topic["clips"] if clip["passage"] in present]
    txn.snapshots["snapshot"] = draft.snapshot
    txn.mixtures.clear()
    if draft.topics is None or draft.lineage is None:
        return
    topics = draft.topics
    txn.arrays["topic_ids"] = topics.ids.astype("<i8").view("u1")
    txn.arrays["vocabulary"] = draft.vocabulary.view("u1")
    # Each term's row is scaled to sum to 1, so that 16 bits hold it. EM only compares within a row.
    txn.arrays["words"] = (topics.words / topics.words.sum(axis=1, keepdims=True)).astype("<f2").view("u1")
    for passage, mixture in zip(draft.passages.tolist(), topics.mixtures, strict=True):
        if passage in present and mixture.any():
            txn.mixtures[passage] = packed(topics.ids, mixture)
    fold_in_passages(txn, [passage for passage in alive if passage >= draft.snapshot.horizon])
    _record_lineage(txn, topics, draft.lineage, draft.snapshot.time)


def _record_lineage(txn: Transaction, topics: Topics, lineage: Lineage, time: float) -> None:
    successors = {old: int(topics.ids[group]) for old, group in lineage.successors.items()}
    _pass_on(txn, "topic", successors)
    events = [("merged", old, successor) for old, successor in successors.items()]
    for group in np.flatnonzero(lineage.ids < 0):
        parent = int(lineage.parents[group])
        events.append(("split", int(topics.ids[group]), parent) if parent >= 0 else ("new", int(topics.ids[group]), 0))
    for number, (kind, topic, other) in enumerate(events, len(txn.history.keys())):
        txn.history[number] = {"time": time, "event": kind, "topic": topic, "other": other or None}
    txn.header.next_topic = max(txn.header.next_topic, int(topics.ids.max()) + 1)


def _pass_on(txn: Transaction, kind: str, successors: dict[int, int]) -> None:
    """Point ended ids at their successors, which take their labels unless they have their own."""
    for old, successor in successors.items():
        txn.successors[kind][old] = successor
        if (label := txn.labels.get(f"{kind}:{old}")) is not None and f"{kind}:{successor}" not in txn.labels:
            txn.labels[f"{kind}:{successor}"] = label
            txn.labels.discard(f"{kind}:{old}")
