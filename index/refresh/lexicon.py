"""Bringing the terms up to date: all afresh while that is cheap, and otherwise only around the new speech."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from zrstream.arrays import Ints
from zrstream.graph.interval import terms_among
from zrstream.graph.lineage import fill_ids, trace
from zrstream.graph.link import LINK, Links
from zrstream.graph.occurrence import OCCURRENCE, SURE, Occurrences, confidence
from zrstream.graph.term import Fetch, extend_terms, find_terms
from zrstream.groups import distinct
from zrstream.index.refresh.inventory import Inventory
from zrstream.index.store import link_graph
from zrstream.index.store.database import Store
from zrstream.span import passage_of
from zrstream.timebase import FRAME_RATE

HOUR = 3600 * FRAME_RATE
ALWAYS_AFRESH = 8 * HOUR
GROWTH = 1.5
BATCH_SHARE = 0.05
RAW = np.dtype(f"V{OCCURRENCE.itemsize}")
READ_PASSAGES = 200  # in one transaction


@dataclass(frozen=True)
class Lexicon:
    occurrences: Occurrences  # in order of span
    changed: Ints  # the passages whose occurrences differ from the stored ones
    successors: dict[int, int]  # the successor of each term id that has ended
    next_term: int


def is_afresh(frames: int, last_afresh: int) -> bool:
    return frames <= ALWAYS_AFRESH or GROWTH * last_afresh <= frames <= link_graph.LARGE_FRAMES


def read_links(store: Store, passages: Ints, alive: Ints) -> Links:
    """The halves held by sorted `passages` whose far end is `alive`."""
    parts = [np.zeros(0, LINK)]
    for start in range(0, len(passages), READ_PASSAGES):
        chunk = passages[start : start + READ_PASSAGES]
        with store.read() as txn:
            parts.append(link_graph.links_of(txn, int(chunk[0]), int(chunk[-1]) + 1, alive))
    return np.concatenate(parts)


def afresh(store: Store, passages: Ints, old: Occurrences, next_term: int, fetch: Fetch) -> Lexicon:
    """Cluster the whole graph. A term keeps the id of the old one that it mostly is."""
    found = find_terms(read_links(store, passages, passages), fetch)
    labels, groups = np.unique(found["term"], return_inverse=True)
    lineage = trace(was := terms_among(found["span"].copy(), old), groups, len(labels))
    ids = fill_ids(lineage.ids, next_term)
    found["term"] = ids[groups]
    # An ended id leads on only to a term that most of its occurrences fit well, and not to any that took in a few.
    fitting = (was >= 0) & (confidence(found) >= SURE)
    moved, sizes = Counter(zip(was[fitting].tolist(), groups[fitting].tolist(), strict=True)), np.bincount(old["term"])
    successors = {term: int(ids[n]) for term, n in lineage.successors.items() if 2 * moved[term, n] > sizes[term]}
    return Lexicon(found, passages, successors, max(next_term, int(ids.max(initial=0)) + 1))


def extended(store: Store, inventory: Inventory, horizon: int, next_term: int, fetch: Fetch) -> Lexicon:
    """Add the passages from `horizon` on, in batches that are small beside the speech before them.

    If the old terms rest on much less than the first `graph.LARGE_FRAMES` of speech, that is first clustered whole.
    """
    passages, ends = inventory.passages, np.cumsum(inventory.sizes)
    start, whole = int(np.searchsorted(passages, horizon)), int(np.searchsorted(ends, link_graph.LARGE_FRAMES, "right"))
    base = Lexicon(inventory.occurrences, passages[:0], {}, next_term)
    if not start or ends[whole - 1] >= GROWTH * ends[start - 1]:
        base, start = afresh(store, passages[:whole], base.occurrences, next_term, fetch), whole
    old, changed, next_term = base.occurrences, [base.changed], base.next_term
    while start < len(passages):
        length = np.clip(BATCH_SHARE * ends[start - 1], HOUR, link_graph.LARGE_FRAMES)
        stop = max(start + 1, int(np.searchsorted(ends, ends[start - 1] + length, "right")))
        links = read_links(store, passages[start:stop], passages[:stop])
        found = extend_terms(links, old, passages[start], next_term, fetch)
        old = np.insert(old.view(RAW), np.searchsorted(old["span"], found["span"]), found.view(RAW)).view(OCCURRENCE)
        changed.append(distinct(passage_of(found["span"])))
        start, next_term = stop, max(next_term, int(found["term"].max(initial=0)) + 1)
    return Lexicon(old, distinct(np.concatenate(changed)), base.successors, next_term)
