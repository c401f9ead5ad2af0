"""Publishing a draft snapshot, in one transaction, as the store now stands."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from zrstream.groups import Ints
from zrstream.index.fold_in import VOCABULARY, fold_in_passages, packed
from zrstream.index.records import Snapshot
from zrstream.index.store import View
from zrstream.lineage import Lineage
from zrstream.occurrence import Occurrences
from zrstream.plsa import Topics


@dataclass
class Draft:
    """A snapshot before it is published."""

    snapshot: Snapshot
    occurrences: dict[int, Occurrences] = field(default_factory=dict)  # of the passages where they changed
    term_heirs: dict[int, int] = field(default_factory=dict)
    next_term: int = 0
    passages: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    topics: Topics | None = None
    lineage: Lineage | None = None
    vocabulary: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, VOCABULARY))


def publish(view: View, draft: Draft) -> None:
    """Passages withdrawn since the draft began are left out, and those that came since are folded in."""
    alive = view.passages.keys()
    present = set(alive)
    for passage, occurrences in draft.occurrences.items():
        if passage in present and len(occurrences):
            view.occurrences[passage] = occurrences
        else:
            view.occurrences.discard(passage)
    view.header.next_term = draft.next_term
    _bequeath(view, "term", draft.term_heirs)
    for topic in draft.snapshot.topics:
        topic["clips"] = [clip for clip in topic["clips"] if clip["passage"] in present]
    view.snapshots["snapshot"] = draft.snapshot
    view.mixtures.clear()
    if draft.topics is None or draft.lineage is None:
        return
    topics = draft.topics
    view.arrays["topic_ids"] = topics.ids.astype("<i8").view("u1")
    view.arrays["vocabulary"] = draft.vocabulary.view("u1")
    # Each term's row is scaled to sum to 1, so that 16 bits hold it. EM only compares within a row.
    view.arrays["words"] = (topics.words / topics.words.sum(axis=1, keepdims=True)).astype("<f2").view("u1")
    for passage, mixture in zip(draft.passages.tolist(), topics.mixtures, strict=True):
        if passage in present and mixture.any():
            view.mixtures[passage] = packed(topics.ids, mixture)
    fold_in_passages(view, [passage for passage in alive if passage >= draft.snapshot.horizon])
    _record_lineage(view, topics, draft.lineage, draft.snapshot.time)


def _record_lineage(view: View, topics: Topics, lineage: Lineage, time: float) -> None:
    heirs = {old: int(topics.ids[group]) for old, group in lineage.successors.items()}
    _bequeath(view, "topic", heirs)
    events = [("merged", old, heir) for old, heir in heirs.items()]
    for group in np.flatnonzero(lineage.ids < 0):
        parent = int(lineage.parents[group])
        events.append(("split", int(topics.ids[group]), parent) if parent >= 0 else ("new", int(topics.ids[group]), 0))
    for number, (kind, topic, other) in enumerate(events, len(view.history.keys())):
        view.history[number] = {"time": time, "event": kind, "topic": topic, "other": other or None}
    view.header.next_topic = max(view.header.next_topic, int(topics.ids.max()) + 1)


def _bequeath(view: View, kind: str, heirs: dict[int, int]) -> None:
    """Point ended ids at their successors, which take their labels unless they have their own."""
    for old, heir in heirs.items():
        view.heirs[kind][old] = heir
        if (label := view.labels.get(f"{kind}:{old}")) is not None and f"{kind}:{heir}" not in view.labels:
            view.labels[f"{kind}:{heir}"] = label
            view.labels.discard(f"{kind}:{old}")
