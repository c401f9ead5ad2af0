"""Bringing the terms up to date: all afresh while that is cheap, and otherwise only around the new speech."""

from dataclasses import dataclass

import numpy as np

from zrstream.groups import Ints, rank_in_group
from zrstream.index import graph
from zrstream.index.fold_in import SAME_PLACE
from zrstream.index.store import Store
from zrstream.interval import locate
from zrstream.lineage import fill_ids, trace
from zrstream.link import LINK, Links
from zrstream.occurrence import OCCURRENCE, Occurrences
from zrstream.span import passage_of
from zrstream.term import Fetch, find_terms
from zrstream.timebase import FRAME_RATE

HOUR = 3600 * FRAME_RATE
ALWAYS_AFRESH = 8 * HOUR
BATCH = graph.LARGE_FRAMES  # the most speech that Infomap takes at once
GROWTH = 1.5
READ_PASSAGES = 200  # in one transaction


@dataclass(frozen=True)
class Lexicon:
    occurrences: Occurrences  # in order of span
    changed: Ints  # the passages whose occurrences differ from the stored ones
    heirs: dict[int, int]  # the successor of each term id that has ended
    next_term: int


def is_afresh(frames: int, last_afresh: int) -> bool:
    return frames <= ALWAYS_AFRESH or GROWTH * last_afresh <= frames <= BATCH


def read_links(store: Store, passages: Ints, alive: Ints) -> Links:
    """The halves held by sorted `passages` whose far end is `alive`."""
    parts = [np.zeros(0, LINK)]
    for start in range(0, len(passages), READ_PASSAGES):
        chunk = passages[start : start + READ_PASSAGES]
        with store.read() as view:
            parts.append(graph.links_of(view, int(chunk[0]), int(chunk[-1]) + 1, alive))
    return np.concatenate(parts)


def afresh(store: Store, passages: Ints, old: Occurrences, next_term: int, fetch: Fetch) -> Lexicon:
    """Cluster the whole graph. A term keeps the id of the old one that it mostly is."""
    found = find_terms(read_links(store, passages, passages), fetch)
    labels, groups = np.unique(found["term"], return_inverse=True)
    lineage = trace(_old_terms(found, old), groups, len(labels))
    ids = fill_ids(lineage.ids, next_term)
    found["term"] = ids[groups]
    heirs = {term: int(ids[group]) for term, group in lineage.successors.items()}
    return Lexicon(found, passages, heirs, max(next_term, int(ids.max(initial=0)) + 1))


def extended(
    store: Store, passages: Ints, sizes: Ints, horizon: int, old: Occurrences, next_term: int, fetch: Fetch
) -> Lexicon:
    """Cluster only the links of passages from `horizon` on. A cluster joins the old term that it reaches most."""
    new, changed = passages >= horizon, [np.zeros(0, np.int64)]
    batches = (np.cumsum(sizes[new]) - 1) // BATCH
    for batch in (passages[new][batches == number] for number in np.unique(batches)):
        found = find_terms(read_links(store, batch, passages[passages <= batch[-1]]), fetch)
        labels, groups = np.unique(found["term"], return_inverse=True)
        known = _old_terms(found, old)
        pairs, votes = np.unique(groups[known >= 0] << 32 | known[known >= 0], return_counts=True)
        winners = pairs[rank_in_group(pairs >> 32, votes) == 0]
        ids = np.full(len(labels), -1)
        ids[winners >> 32] = winners & 0xFFFFFFFF
        wanted = (passage_of(found["span"]) >= batch[0]) | (ids[groups] < 0)
        ids = fill_ids(ids, next_term)
        found["term"], next_term = ids[groups], max(next_term, int(ids.max(initial=0)) + 1)
        old = np.insert(old, np.searchsorted(old["span"], found["span"][wanted]), found[wanted])
        changed.append(passage_of(found["span"][wanted]))
    return Lexicon(old, np.unique(np.concatenate(changed)), {}, next_term)


def read_occurrences(store: Store, passages: Ints) -> Occurrences:
    with store.read() as view:
        parts = (view.occurrences.peek(passage) for passage in passages.tolist())
        return np.frombuffer(b"".join(part.data for part in parts if part is not None), OCCURRENCE)


def _old_terms(found: Occurrences, old: Occurrences) -> Ints:
    places = locate(found["span"].copy(), old["span"].copy(), SAME_PLACE)
    return np.append(old["term"], -1)[places].astype(np.int64)
