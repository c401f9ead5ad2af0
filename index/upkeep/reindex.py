"""Carrying a store's decisions and topic ids into one that was read afresh from the same audio."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from msgspec.structs import replace

from zrstream.errors import AudioError
from zrstream.index.decisions import anchors
from zrstream.index.decisions.membership import Membership
from zrstream.index.ingest.file_states import recordings_of
from zrstream.index.ingest.scan import Scan
from zrstream.index.query.hearing import relink_advice, whole_copies
from zrstream.index.refresh.fold_in import store_whole
from zrstream.index.store.database import Store
from zrstream.index.store.records import LABEL_KINDS, Place, Recording, printable
from zrstream.index.store.table import Table
from zrstream.index.store.transaction import Transaction
from zrstream.index.upkeep import opening
from zrstream.index.upkeep.purge import purge
from zrstream.index.upkeep.transfer import adopt_ledger, keep_ids_unused, moved_places

NAMED = 5


class Rebuild:
    """The steps that turn a new store into the successor of the `live` one, which stays in use meanwhile."""

    def __init__(self, live: Store, drop_missing: bool) -> None:
        self._live, self._drop_missing = live, drop_missing
        self._carried: object = None

    def begin(self, found: Scan) -> None:
        """Refuse at once where it is plain that audio is missing."""
        with self._live.read() as txn:
            self._refuse_loss(txn, _absent(txn, found))
        opening.write_ledger(self._live)

    def fill(self, fresh: Store, take_in: Callable[[], object]) -> None:
        adopt_ledger(fresh, self._live.path)  # first, so that withdrawn speech is never stored
        with fresh.write() as new:  # what an earlier attempt carried over is out of date
            for table in (new.occurrences, new.history):
                table.clear()
            new.snapshots.discard("snapshot")
        take_in()
        with self._live.read() as old, fresh.write() as new:
            self._refuse_loss(old, _dropped(old, new))
            _carry_topics(old, new)

    def finish(self, fresh: Store, refresh: Callable[[str], object]) -> None:
        """Carry the decisions over and refresh, unless nothing has been decided since the last call."""
        with self._live.read() as old:
            decided = old.header.consents, old.header.topics, list(old.labels.values()), list(old.corrections.values())
            written = [list(table.items()) for table in old.lines.values()], list(old.transcripts.values())
            if (decided, written) == self._carried:
                return
            adopt_ledger(fresh, self._live.path)
            with fresh.write() as new:
                _carry_decisions(old, new)
            self._carried, last = (decided, written), old.snapshot
        refresh(last.model if last else "terms")
        purge(fresh, opening.PATIENCE_S)

    def _refuse_loss(self, txn: Transaction, names: list[str]) -> None:
        if (names := sorted(set(names))) and not self._drop_missing:
            listed = ", ".join(map(printable, names[:NAMED])) + ", ..." * (len(names) > NAMED)
            raise AudioError(
                f"nothing was changed, because the audio of {len(names)} recording(s) cannot be read: {listed}. "
                f"{relink_advice(txn.header.folder)}. To go on without them, give --drop-missing"
            )


def _absent(txn: Transaction, found: Scan) -> list[str]:
    """The recordings that plainly have no file in a scan: none under one of their names, or of one of their sizes."""
    sizes = {signature[0] for signature in found.files.values()}

    def may_be_there(recording: Recording) -> bool:
        files = (txn.files[name] for each in whole_copies(txn, recording) for name in txn.contents[each.content].names)
        return any(file.name in found.files or file.signature[0] in sizes for file in files)

    return [each.name for each in txn.recordings.values() if each.passages and each.name and not may_be_there(each)]


def _dropped(old: Transaction, new: Transaction) -> list[str]:
    """The recordings of `old` that `new` lacks, though no other audio has taken their place."""
    names = []
    for recording in (each for each in old.recordings.values() if each.passages and each.name):
        replaced = (file := new.files.get(recording.name)) and file.digest and file.present and not file.error
        if not (replaced or any(each.content in new.contents for each in whole_copies(old, recording))):
            anchors.follow(new, [sound := _importer(old, new)(recording.id)])
            if not any(relation.holds for relation in new.relations[sound].values()):
                names.append(recording.name)
    return names


def _importer(old: Transaction, new: Transaction) -> Callable[[str], str]:
    return cache(lambda sound: anchors.import_sound(new, sound, old.fingerprints[sound]))


def _carry_decisions(old: Transaction, new: Transaction) -> None:
    """Make the decisions, and the number of topics, those of `old`."""
    imported = _importer(old, new)
    tables: list[Table[Any, Any]] = [new.labels, new.corrections, *new.lines.values(), new.transcripts, new.sidecars]
    for table in tables:
        table.clear()
    for label in old.labels.values():
        new.labels[label.id] = replace(label, places=moved_places(label.places, imported))
    for each in old.corrections.values():
        first, second = (moved_places(side, imported) for side in (each.first, each.second))
        new.corrections[each.id] = replace(each, first=first, second=second)
    for name, own in old.lines.items():
        for sound, some in own.items():
            new.lines[name][imported(sound)] = some
    for transcript in old.transcripts.values():
        sounds = [imported(sound) for sound in transcript.sounds if sound in old.lines["sentences"]]
        new.transcripts[transcript.source] = replace(transcript, sounds=sounds)
    for sidecar in old.sidecars.values():
        new.sidecars[sidecar.name] = sidecar
    for kind in LABEL_KINDS:
        new.placed[kind].clear()
        for number, placed in old.placed[kind].items() if kind != "term" else []:
            new.placed[kind][number] = placed
    anchors.keep_only_needed(new)
    keep_ids_unused(old, new)
    new.header.topics = old.header.topics
    new.header.corrections += 1
    new.header.revision += 1


def _carry_topics(old: Transaction, new: Transaction) -> None:
    """Give the new passages their old topics, so that the first refresh keeps their ids, and keep the history."""
    before = Membership.of_topics(old)
    ids = np.array(sorted(before.sizes), np.int64)
    new.mixtures.clear()
    for recording in list(new.recordings.values()):
        earlier = [each for each in recordings_of(old, recording.content) if each.channel == recording.channel]
        for former in earlier or recordings_of(old, recording.content)[:1]:
            new.recordings[recording.id] = replace(recording, added=former.added)
            for passage, info in ((passage, new.passages[passage]) for passage in recording.passages):
                shift = former.offset or 0
                if shared := before.shared([Place(former.original or former.id, info.start + shift, info.end + shift)]):
                    store_whole(new, ids, np.array([shared[topic] for topic in ids.tolist()], float), passage)
    if (snapshot := old.snapshot) is not None and len(ids):
        outlines = [replace(topic, clips=[]) for topic in snapshot.topics]
        new.snapshots["snapshot"] = replace(
            snapshot,
            horizon=new.header.next_passage,
            corrections=[],
            topics=outlines,
            public=outlines,
            erasures=-1,
            cursor=0,
            cold_frames=0,
        )
        new.arrays["topic_ids"] = ids.astype("<i8").view("u1")
        new.arrays["vocabulary"] = new.arrays["words"] = np.zeros(0, np.uint8)
    for number, event in old.history.items():
        new.history[number] = event
    for kind in LABEL_KINDS:
        new.successors[kind].clear()
        for ended, successor in old.successors[kind].items() if kind != "term" else []:
            new.successors[kind][ended] = successor
