"""Bringing the terms up to date: a window of speech is clustered, while the occurrences outside it stay fixed."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from zrstream.arrays import Ints
from zrstream.graph.interval import terms_among
from zrstream.graph.lineage import fill_ids, trace
from zrstream.graph.link import LINK, Links
from zrstream.graph.occurrence import OCCURRENCE, SURE, Occurrences, confidence
from zrstream.graph.template import Speech
from zrstream.graph.term import find_terms
from zrstream.groups import distinct, opaque, slices, taken
from zrstream.index.store import link_graph
from zrstream.index.store.database import Store
from zrstream.span import passage_of
from zrstream.timebase import FRAME_RATE

HOUR = 3600 * FRAME_RATE
WHOLE = 8 * HOUR  # up to here, clustering all the speech again costs little
REVISITED = 2  # × the new speech; so each hour is clustered again whenever the archive has grown by half
MAX_WINDOW = 12 * HOUR  # more at once would take too much memory
READ_PASSAGES = 200  # in one transaction


@dataclass(frozen=True)
class Lexicon:
    occurrences: Occurrences  # in order of span
    changed: Ints  # the passages whose occurrences differ from the stored ones
    successors: dict[int, int]  # the successor of each term id that has ended
    next_term: int
    cursor: int  # the old passage whose turn it is to be clustered again


def read_links(store: Store, passages: Ints, alive: Ints) -> Links:
    """The halves held by sorted `passages` whose far end is `alive`."""
    parts = [np.zeros(0, LINK)]
    places = np.searchsorted(alive, passages)
    for _, run in slices(places - np.arange(len(places)) + places // READ_PASSAGES):
        with store.read() as txn:
            parts.append(link_graph.links_of(txn, int(passages[run][0]), int(passages[run][-1]) + 1, alive))
    return np.concatenate(parts)


def updated(store: Store, speech: Speech, old: Lexicon, horizon: int) -> Lexicon:
    """With the passages from `horizon` on, and with some of the earlier ones clustered again."""
    new = int(np.searchsorted(speech.passages, horizon)) if len(old.occurrences) else 0
    again, cursor = _due(speech, new, old.cursor)
    rows, lexicon = np.append(again, np.arange(new, len(speech.passages))), replace(old, cursor=cursor)
    ends = np.cumsum(speech.sizes[rows])
    windows = (ends - 1) * np.ceil(ends[-1:] / MAX_WINDOW) // ends[-1:]  # of equal size
    for _, part in slices(windows):
        heard = speech.first(max(new, rows[part][-1] + 1))  # later speech has no terms yet
        lexicon = _clustered(store, heard, speech.passages[rows[part]], lexicon)
    return lexicon


def _due(speech: Speech, new: int, cursor: int) -> tuple[Ints, int]:
    """The rows before `new` that are clustered again, in order, and the passage that is next in turn."""
    if speech.sizes.sum() <= WHOLE or not new:
        return np.arange(new), cursor
    turn = np.roll(np.arange(new), -int(np.searchsorted(speech.passages[:new], cursor)))
    before = np.cumsum(speech.sizes[turn]) - speech.sizes[turn]
    count = int(np.searchsorted(before, REVISITED * speech.sizes[new:].sum()))
    return np.sort(turn[:count]), int(speech.passages[turn[count % new]])


def _clustered(store: Store, speech: Speech, window: Ints, old: Lexicon) -> Lexicon:
    """Cluster a window of passages. A new term keeps the id of the old one that it mostly is there."""
    (in_window := np.zeros(speech.passages[-1] + 2, bool))[window] = True
    inside = in_window.take(passage_of(old.occurrences["span"]), mode="clip")
    before, fixed = taken(old.occurrences, inside), taken(old.occurrences, ~inside)
    found = find_terms(read_links(store, window, speech.passages), speech, window, fixed, old.next_term)
    founded = found[is_new := found["term"] >= old.next_term]
    labels, groups = np.unique(founded["term"], return_inverse=True)
    lineage = trace(was := terms_among(founded["span"].copy(), before), groups, len(labels))
    ids = fill_ids(lineage.ids, old.next_term)
    found["term"][is_new] = ids[groups]
    # An ended id leads on only to a term that most of its occurrences fit well, and not to any that took in a few.
    fitting, sizes = (was >= 0) & (confidence(founded) >= SURE), np.bincount(old.occurrences["term"])
    moved = Counter(zip(was[fitting].tolist(), groups[fitting].tolist(), strict=True))
    successors = {term: int(ids[n]) for term, n in lineage.successors.items() if 2 * moved[term, n] > sizes[term]}
    merged = np.insert(opaque(fixed), np.searchsorted(fixed["span"], found["span"]), opaque(found)).view(OCCURRENCE)
    strays = np.flatnonzero(np.isin(merged["term"], list(successors)))  # what is left of an ended term follows it
    merged["term"][strays] = [successors[term] for term in merged["term"][strays].tolist()]
    return Lexicon(
        merged,
        distinct(np.concatenate([old.changed, window, passage_of(found["span"]), passage_of(merged["span"][strays])])),
        old.successors | successors,
        max(old.next_term, int(ids.max(initial=0)) + 1),
        old.cursor,
    )
