"""Carrying decisions from one store into another, and one store's file into another's place."""

import shutil
import stat
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from zrstream.index.decisions import anchors, claims
from zrstream.index.refresh.outline import count_topics
from zrstream.index.store import ledger
from zrstream.index.store.database import Store
from zrstream.index.store.disk import DATA, SEAL, cache_files, sync_folder
from zrstream.index.store.records import Place
from zrstream.index.store.transaction import Transaction


def adopt_ledger(store: Store, folder: Path) -> None:
    """Apply the consents in the ledger of `folder` that the store lacks, and lift those that it has lifted."""
    with store.write() as txn:
        if (serial := ledger.serial(folder)) is None or (folder == store.path and serial == txn.header.consents):
            return
        entries, sounds = ledger.read(folder)

        def imported(sound: str) -> str:
            return anchors.import_sound(txn, sound, sounds[sound])

        newer = [
            replace(
                consent,
                places=moved_places(consent.places, imported),
                originals=list(map(imported, consent.originals)),
                admitted=list(map(imported, consent.admitted)),
            )
            for consent in entries.consents
            if consent.id not in txn.lifted and consent.version > getattr(txn.consents.get(consent.id), "version", -1)
        ]
        lifted = [consent for consent in txn.consents.values() if consent.id in entries.lifted]
        txn.header.consents = max(txn.header.consents, serial)
        claims.save(txn, newer, lifted, time.time())
        for number, when in entries.lifted.items():
            txn.lifted[number] = when
        count_topics(txn)


def moved_places(places: Iterable[Place], imported: Callable[[str], str]) -> list[Place]:
    return [Place(imported(place.sound), place.start, place.end) for place in places]


def keep_ids_unused(old: Transaction, new: Transaction) -> None:
    new.header.next_topic = max(new.header.next_topic, old.header.next_topic)
    new.header.next_term = max(new.header.next_term, old.header.next_term)
    for kind, number in old.header.next_group.items():
        new.header.next_group[kind] = max(number, new.header.next_group.get(kind, 1))
    new.counters["decisions"] = max(txn.counters.get("decisions") or 0 for txn in (old, new))


def swap_in(staged: Path, folder: Path) -> None:
    """Put a closed store in the place of another, whose `FolderLock` the caller holds alone. One rename decides."""
    with suppress(OSError):
        (staged / DATA).chmod(stat.S_IMODE((folder / DATA).stat().st_mode))
    for path in (*cache_files(folder), folder / SEAL, folder / "lock.mdb"):
        path.unlink(missing_ok=True)
    sync_folder(folder)
    (staged / DATA).replace(folder / DATA)
    sync_folder(folder)
    with suppress(OSError):
        for path in cache_files(staged):
            path.replace(folder / path.name)
    shutil.rmtree(staged)
