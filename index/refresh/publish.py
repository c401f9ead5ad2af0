"""Publishing a draft snapshot, in one transaction, as the store now stands."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Ints, Mask
from zrstream.graph.lineage import Lineage
from zrstream.graph.occurrence import Occurrences
from zrstream.index.decisions import placing
from zrstream.index.refresh.fold_in import VOCABULARY, fold_in_passages, store_mixtures
from zrstream.index.refresh.grouping import lasting_groups
from zrstream.index.refresh.outline import count_topics
from zrstream.index.refresh.stretches import Stretches
from zrstream.index.store.records import Event, Header, Snapshot
from zrstream.index.store.transaction import Transaction
from zrstream.span import Spans, run_of, spans_touch
from zrstream.topics.plsa import Topics


@dataclass
class Draft:
    """A snapshot before it is published."""

    snapshot: Snapshot
    base: Header  # as it was when the draft began
    occurrences: dict[int, Occurrences]  # of the passages where they changed
    term_sizes: Ints  # by id
    term_successors: dict[int, int]
    next_term: int
    cuts: Spans  # where subjects start
    stretches: Stretches
    topics: Topics | None = None
    lineage: Lineage | None = None
    hierarchy: tuple[Ints, ...] = ()  # each topic's collection, and its broad topic
    assigned: Mask = field(default_factory=lambda: np.zeros(0, bool))  # the stretches whose topic a person gave
    vocabulary: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, VOCABULARY))


def publish(txn: Transaction, draft: Draft) -> bool:
    """Speech withdrawn since the draft began is left out, and passages that came since are folded in.

    False if a correction or another snapshot has overtaken the draft.
    """
    header = txn.header
    if (header.snapshots, header.corrections) != (draft.base.snapshots, draft.base.corrections):
        return False
    header.snapshots, header.next_term = header.snapshots + 1, draft.next_term
    alive, blanks = set(txn.passages.keys()), dict(txn.blanks.items())
    for passage, found in draft.occurrences.items():
        if passage in blanks:
            found = found[~spans_touch(found["span"], [run_of(passage, *blank) for blank in blanks[passage]])]
        if passage in alive and len(found):
            txn.occurrences[passage] = found
        else:
            txn.occurrences.discard(passage)
    for old, successor in draft.term_successors.items():
        txn.successors["term"][old] = successor
    if draft.topics is not None and draft.lineage is not None:
        descent = draft.topics.ids, draft.lineage, draft.stretches.sizes @ draft.topics.mixtures
        draft.snapshot.groups = [
            *lasting_groups(txn, "collection", draft.hierarchy[0], *descent),
            *lasting_groups(txn, "broad", draft.hierarchy[1], *descent),
        ]
    txn.snapshots["snapshot"] = draft.snapshot
    txn.arrays["cuts"] = draft.cuts.astype("<i8").view("u1")
    txn.mixtures.clear()
    if draft.topics is not None and draft.lineage is not None:
        _store_topics(txn, draft, draft.topics, alive)
        fold_in_passages(txn, sorted(passage for passage in alive if passage >= draft.snapshot.horizon))
        _record_lineage(txn, draft.topics, draft.lineage, draft.snapshot.time)
    placing.place_term_labels(txn, draft.term_sizes)
    placing.place_marks(txn)
    placing.place_topic_labels(txn)
    count_topics(txn)
    return True


def _store_topics(txn: Transaction, draft: Draft, topics: Topics, alive: set[int]) -> None:
    txn.arrays["topic_ids"] = topics.ids.astype("<i8").view("u1")
    txn.arrays["vocabulary"] = draft.vocabulary.view("u1")
    # Each term's row is scaled to sum to 1, so that 16 bits hold it. EM only compares within a row.
    txn.arrays["words"] = (topics.words / topics.words.sum(axis=1, keepdims=True)).astype("<f2").view("u1")
    pieces = [each for each in draft.stretches.pieces if each.passage in alive]
    rows = [each.row for each in pieces]
    places = np.array([(each.passage, each.first, each.frames, each.place.start, each.place.end) for each in pieces])
    store_mixtures(txn, topics.ids, topics.mixtures[rows], places.reshape(-1, 5), draft.assigned[rows])


def _record_lineage(txn: Transaction, topics: Topics, lineage: Lineage, time: float) -> None:
    events = []
    for old, group in lineage.successors.items():
        txn.successors["topic"][old] = successor = int(topics.ids[group])
        events.append(Event(time, "merged", old, successor))
    for group in np.flatnonzero(lineage.ids < 0).tolist():
        parent = int(lineage.parents[group])
        events.append(
            Event(time, "split" if parent >= 0 else "new", int(topics.ids[group]), parent if parent >= 0 else None)
        )
    for number, event in enumerate(events, len(txn.history.keys())):
        txn.history[number] = event
    txn.header.next_topic = max(txn.header.next_topic, int(topics.ids.max()) + 1)
