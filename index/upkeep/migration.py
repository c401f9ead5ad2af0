"""From store format 1 to the present one. It writes a new store and needs no audio."""

import json
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import batched
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from zrstream.errors import DamageError
from zrstream.extent import ENDLESS
from zrstream.frames import ROW
from zrstream.index.decisions import anchors, claims
from zrstream.index.decisions.labels import Labeller
from zrstream.index.ingest.file_states import WHOLE
from zrstream.index.query.hearing import WHOLE_COPY_S
from zrstream.index.refresh.outline import count_topics
from zrstream.index.store.backend import Direct
from zrstream.index.store.database import Store
from zrstream.index.store.records import (
    Consent,
    Content,
    File,
    Header,
    Label,
    LabelKind,
    PassageInfo,
    Place,
    Placed,
    Recording,
    Snapshot,
)
from zrstream.index.store.table import HASHED, sealed
from zrstream.index.store.transaction import MIXTURE, SPEECH, Transaction
from zrstream.index.upkeep import check

BATCH = 2000  # records in one transaction
# The tables that only gain a checksum, and their names now.
UNCHANGED = {
    name: name
    for name in ("arrays", "failures", "fingerprints", "voices", "speech", "replays", "links", "occurrences", "history")
}
UNCHANGED |= {"withdrawn": "fingerprints", "topic_heirs": "topic_successors", "term_heirs": "term_successors"}


class Old:
    def __init__(self, backend: Direct) -> None:
        self._backend = backend

    def items(self, table: str) -> Iterator[tuple[bytes, bytes]]:
        for key in self._backend.keys(f"{table}/".encode(), f"{table}0".encode()):
            yield key[len(table) + 1 :], bytes(self._backend.get(key) or b"")

    def records(self, table: str) -> dict[bytes, Any]:
        return {key: json.loads(value) for key, value in self.items(table)}


def from_format_1(source: Store, target: Path) -> None:
    Store.create(target)
    with source.raw() as raw, closing(Store(target)) as store:
        try:
            _copy_arrays(old := Old(Direct(raw)), store)
            with store.write() as txn:
                _catalogue(old, txn)
                _topics(old, txn)
                _labels(old, txn)
                _withdrawals(old, txn)
        except (KeyError, ValueError, TypeError, IndexError) as error:
            raise DamageError(f"a record is missing or unreadable ({error!r})") from error
        check.require(check.contents(store), source.path)


def _copy_arrays(old: Old, store: Store) -> None:
    for table, name in UNCHANGED.items():
        for batch in batched(old.items(table), BATCH // 20 if table == "speech" else BATCH * 20, strict=False):
            with store.write() as txn:
                for key, value in batch:
                    value = SPEECH.encode(np.frombuffer(value, ROW)) if table == "speech" else value
                    txn.backend.put(key := f"{name}/".encode() + key, sealed(key, value))


def _catalogue(old: Old, txn: Transaction) -> None:
    """A recording of format 1 was a content and its one sound together."""
    txn.header = msgspec.convert(old.records("meta")[b"header"], Header)
    for record in old.records("files").values():
        txn.files[record["name"]] = msgspec.convert(
            record | {"passing": record["error"].startswith("cannot be read:")}, File
        )
    known = {record["digest"]: record for record in old.records("recordings").values()}
    for digest, record in known.items():
        names, forgotten, original = record["names"], record["state"] == "forgotten", known.get(record["original"])
        has_sound = bool(original) or digest in txn.fingerprints
        txn.contents[digest] = Content(digest, record["seconds"], record["note"], names, [digest] * has_sound)
        txn.header.unswept |= not names
        if not has_sound:
            continue
        recording = Recording(
            digest, digest, record["seconds"], 0, name=next(iter(names), ""), passages=record["passages"]
        )
        if original:  # it had no fingerprint of its own; a whole copy's is next to the same as its original's
            whole = abs(original["seconds"] - record["seconds"]) < WHOLE_COPY_S
            same = txn.fingerprints.get(original["digest"]) if whole else None
            txn.fingerprints[digest] = np.zeros(0, np.uint8) if same is None else same
            recording.offset = 0 if whole and not forgotten else None
        if forgotten:
            recording.withdrawn = WHOLE
        else:
            recording.original, recording.copies = record["original"], record["copies"]
        txn.recordings[digest] = recording
    for key, record in old.records("passages").items():
        txn.passages[int.from_bytes(key, "big")] = msgspec.convert(
            record | {"recording": record["digest"]}, PassageInfo
        )


def _topics(old: Old, txn: Transaction) -> None:
    """A passage was one stretch."""
    for key, value in old.items("mixtures"):
        info, weights = txn.passages[passage := int.from_bytes(key, "big")], np.frombuffer(value, "<i4, <f4").tolist()
        txn.mixtures[passage] = np.array(
            [(0, info.frames, info.start, info.end, *row, False) for row in weights], MIXTURE
        )
    if (record := old.records("meta").get(b"snapshot")) is not None:
        txn.snapshots["snapshot"] = msgspec.convert(record | {"public": record["topics"]}, Snapshot)
        txn.header.topics = record["wanted"]


def _labels(old: Old, txn: Transaction) -> None:
    """Each is anchored to the speech that its id has. One on an id that has ended is kept, with no place."""
    records = {(*key.decode().split(":"),): record for key, record in old.records("labels").items()}
    labeller = Labeller(txn, [int(number) for kind, number in records if kind == "term"])
    for (name, digits), record in records.items():
        kind, number = msgspec.convert(name, LabelKind), int(digits)
        places = [] if number in txn.successors[kind] else labeller.places(kind, number)
        label = Label(txn.next_decision(), kind, time.time(), places, record["text"], record["hidden"], number)
        label.size = labeller.sizes.get(number, 0) * (kind == "term")
        txn.labels[label.id] = label
        if number not in txn.successors[kind]:
            txn.placed[kind][number] = Placed(label.text, label.hidden, label.id)


def _withdrawals(old: Old, txn: Transaction) -> None:
    """One consent for each forgotten recording that was no copy, and for each name forgotten before it was read."""
    now, consents = time.time(), dict[str, Consent]()
    forgotten = {r["digest"]: r for r in old.records("recordings").values() if r["state"] == "forgotten"}
    for digest, record in forgotten.items():
        if not record["original"]:
            places = [Place(digest, 0, ENDLESS)] * (digest in txn.recordings)
            consent = Consent(digest[:12], "withdrawal", now, None, record["names"], places, [digest])
            consent.originals, consents[digest] = record["copies"], consent
    anchors.follow(txn, (place.sound for consent in consents.values() for place in consent.places))
    for digest in [each for each in consents if each in txn.relations]:
        # A compilation went with the tape that it holds, and its other tapes stayed. They stay now.
        relations = {each: (txn.relations.get(each) or {}).get(digest) for each in consents if each != digest}
        held = [each for each, relation in relations.items() if relation and relation.holds]
        if held and any(txn.recordings[each].passages for each in txn.relations[digest]):
            consents[held[0]].originals += [digest, *consents.pop(digest).originals]
    for file in txn.files.values():
        if file.withdrawn and not any(file.name in consent.names for consent in consents.values()):
            consents[file.name] = Consent(HASHED.encode(file.name).hex()[:12], "withdrawal", now, None, [file.name])
    if consents:
        erasures = txn.header.erasures
        claims.save(txn, list(consents.values()))
        if txn.header.erasures != erasures or txn.header.revision != getattr(txn.snapshot, "revision", None):
            count_topics(txn)
