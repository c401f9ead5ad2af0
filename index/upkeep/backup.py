"""Backing a store up, verifying one, and putting a backup in its place."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from zrstream.errors import DamageError, StoreError, UsageError
from zrstream.index.store import ledger
from zrstream.index.store.database import Store
from zrstream.index.store.disk import DATA, SEAL, exists, make_private_folder, refuse_network_disk, replacing
from zrstream.index.store.environment import explained
from zrstream.index.store.locks import FolderLock, WriterLock
from zrstream.index.store.records import printable
from zrstream.index.upkeep import check, opening, transfer
from zrstream.index.upkeep.purge import REINDEXING, purge


def back_up(store: Store, folder: Path) -> None:
    if exists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder; a backup never overwrites")
    make_private_folder(folder)
    store.copy(folder)
    with explained(folder), replacing(folder / SEAL, durable=True) as file:
        file.write(check.seal_of(folder))


def verify(path: Path) -> list[str]:
    """What is wrong with the store at `path`, which this process does not have open. Nothing there is changed."""
    try:
        with ExitStack() as stack, explained(path):
            if exists(path / DATA) and (faults := check.structure(path)):
                return faults
            store = opening.open_store(path, stack, changeable=False)[0]
            return check.contents(store) or check.seal(path)
    except DamageError as error:
        return [error.fault]


def restore(path: Path, backup: Path, ask: Callable[[str], object]) -> None:
    """Verify the backup, apply later withdrawals and restrictions to a copy of it, and only then swap that in.

    `ask` hears what would be replaced, and may raise to stop it.
    """
    if path.resolve() == backup.resolve():
        raise UsageError("that is the store itself: give the folder of a backup")
    if not exists(backup / DATA):
        raise StoreError(f"there is no backup in {backup}: it holds no {DATA}")
    if faults := verify(backup):
        raise StoreError(f"the backup in {backup} is damaged, so nothing was restored: {'; '.join(faults[:3])}")
    refuse_network_disk(path)
    make_private_folder(path)
    with ExitStack() as stack, explained(path):
        if exists(path / DATA):
            ask(_warning(path, backup, _save_ledger(path)))
        lock = stack.enter_context(closing(FolderLock(path)))
        stack.enter_context(closing(WriterLock(path)))
        stack.enter_context(lock.alone())
        stack.callback(shutil.rmtree, staged := opening.fresh_staging(path), ignore_errors=True)
        opening.current_copy(backup, staged)
        with closing(Store(staged)) as store:
            for folder in (backup, path):
                transfer.adopt_ledger(store, folder)
            with (
                suppress(StoreError, OSError),
                closing(_intact(path)) as live,
                live.read() as old,
                store.write() as new,
            ):
                transfer.keep_ids_unused(old, new)
            purge(store, 0)
        shutil.rmtree(path / REINDEXING, ignore_errors=True)
        transfer.swap_in(staged, path)
        with closing(Store(path)) as store:
            opening.write_ledger(store)


def _intact(path: Path) -> Store:
    check.require(check.structure(path), path)
    return Store(path, writable=False)


def _save_ledger(path: Path) -> bool:
    """Whether the withdrawals and restrictions of the store, which may be damaged, are known."""
    with suppress(StoreError), ExitStack() as stack:
        check.require(check.structure(path), path)
        opening.write_ledger(opening.open_store(path, stack)[0])
        return True
    try:
        ledger.read(path)
    except DamageError as error:
        raise StoreError(
            f"the withdrawals of {path} cannot be read, in the store or beside it ({error.fault}). "
            f"Delete {path / ledger.FOLDER}, restore, and repeat each later `forget` and `restrict`"
        ) from error
    return ledger.serial(path) is not None


def _warning(path: Path, backup: Path, known: bool) -> str:
    later = (
        "Later withdrawals and restrictions stay."
        if known
        else "The store is damaged, and has no record of withdrawals beside it: repeat any that came after the backup."
    )
    return (
        f"The backup in {printable(str(backup))} is sound. It replaces the store in {printable(str(path))}, "
        f"with any labels, corrections and transcripts taken in since. {later}"
    )
