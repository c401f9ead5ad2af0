"""Learning each collection's spelling from its transcripts, and spelling its terms. Topics never depend on it.

The slow work is done outside any transaction, and is stored only if its speech may still be heard.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from zrstream.errors import UsageError
from zrstream.frames import Frames
from zrstream.index.decisions import lines, unlearning
from zrstream.index.query.audience import Audience
from zrstream.index.query.sentences import frames_in
from zrstream.index.query.spellers import Collections, Spellers, is_open, key_of
from zrstream.index.query.written import Written, written
from zrstream.index.store.database import Store
from zrstream.index.store.records import Lesson, Orthography
from zrstream.index.store.transaction import Transaction
from zrstream.timebase import FRAME_RATE

if TYPE_CHECKING:
    from zrstream.index.refresh.keywords import Spelt

DONE = "orthography"  # the counter that holds the `_state` which was last brought up to date


def _state(txn: Transaction) -> int:
    """It changes with all that learning and spelling rest on."""
    header = txn.header
    counts = txn.counters.get(lines.CHANGES), header.snapshots, header.consents, header.erasures
    return int.from_bytes(hashlib.sha256(repr(counts).encode()).digest()[:8], "big")


def is_due(txn: Transaction) -> bool:
    return txn.counters.get(DONE) != _state(txn) and bool(txn.lines["sentences"].keys() or txn.orthographies.keys())


def update(store: Store, learn: bool = True) -> None:
    """Only a collection whose sentences have changed is learned again, and without `learn` none is."""
    with store.read() as txn:
        if not is_due(txn):
            return
        state = _state(txn)
    done = learn
    spelt: Spelt = {}
    for public in (False, True):
        done &= _learn(store, public) if learn else False
        done &= _spell(store, public, spelt)
    if done:
        with store.write() as txn:
            txn.counters[DONE] = state


def _learn(store: Store, public: bool) -> bool:
    """False if speech was closed meanwhile."""
    from zrstream.spelling.learning import learn

    with store.read() as txn:
        audience, lessons, material = Audience(txn, public), {}, {}
        known = {each.speller: each for other in txn.orthographies.values() for each in other.lessons.values()}
        for collection, own in _by_collection(audience).items():
            closed = {recording.id: audience.closed(recording) for recording, _ in own}
            if (old := known.get(digest := _digest(txn, own))) is None:
                material[digest] = list(_sentences(txn, own))
            seconds = sum(line.end - line.start for _, line in own) / FRAME_RATE
            lessons[collection] = Lesson(digest, closed, seconds, old.problem if old else "")
    learned = {}
    for lesson in (each for each in lessons.values() if each.speller in material):
        try:
            learned[lesson.speller] = learn(material.pop(lesson.speller)).to_bytes()
        except UsageError as error:
            lesson.problem = str(error)
    with store.write() as txn:
        audience, ready = Audience(txn, public), {*learned, *txn.spellers.keys()}
        if not all(is_open(audience, each) and (each.problem or each.speller in ready) for each in lessons.values()):
            return False
        for digest, raw in learned.items():
            txn.spellers[digest] = np.frombuffer(raw, np.uint8)
        last = Spellers(audience).orthography
        same = {each.speller for each in last.lessons.values()} == {each.speller for each in lessons.values()}
        unlearning.save(txn, key_of(audience), replace(last, lessons=lessons) if same else Orthography(lessons))
    return True


def _by_collection(audience: Audience) -> dict[int, Written]:
    collections, found = Collections(audience.txn), defaultdict[int, Written](list)
    for recording, line in written(audience, "sentences"):
        if (number := collections.at(recording, (line.start, line.end))) is not None:
            found[number].append((recording, line))
    return found


def _digest(txn: Transaction, own: Written) -> str:
    parts = [txn.header.model, *((recording.id, line.start, line.end, line.text) for recording, line in own)]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _sentences(txn: Transaction, own: Written) -> Iterator[tuple[Frames, str]]:
    return ((frames_in(txn, recording, (line.start, line.end)), line.text) for recording, line in own)


def _spell(store: Store, public: bool, spelt: Spelt) -> bool:
    """False if speech was closed meanwhile."""
    from zrstream.index.refresh.keywords import Writing

    with store.read() as txn:
        if not (spellers := Spellers(Audience(txn, public))).lessons:
            return True
        last, base = spellers.orthography, txn.header
    new = Writing(store, public, last, spelt).run()
    with store.write() as txn:
        audience, header = Audience(txn, public), txn.header
        if (header.consents, header.erasures) != (base.consents, base.erasures):
            return False
        if Spellers(audience).orthography.lessons != last.lessons:
            return False
        unlearning.save(txn, key_of(audience), new)
    return True
