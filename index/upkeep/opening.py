"""Opening a store's folder: creating or upgrading the store first, and finishing a withdrawal that it has missed."""

import logging
import random
import shutil
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from zrstream.errors import DiskFullError, StoreBusyError, StoreError
from zrstream.index.store import ledger
from zrstream.index.store.database import Store
from zrstream.index.store.disk import DATA, exists, make_private_folder, make_subfolder, refuse_network_disk
from zrstream.index.store.environment import explained
from zrstream.index.store.locks import FolderLock, WriterLock
from zrstream.index.store.records import FORMAT
from zrstream.index.upkeep import transfer
from zrstream.index.upkeep.purge import STAGING, purge

log = logging.getLogger(__name__)

PATIENCE_S = 60.0  # for readers that keep withdrawn speech in use


def open_store(path: Path, stack: ExitStack, create: bool = False, changeable: bool = True) -> tuple[Store, FolderLock]:
    """`stack` closes them. An earlier format that cannot be changed where it lies is upgraded in a temporary folder."""
    with explained(path):
        if not exists(path / DATA):
            if not create:
                raise StoreError(f"there is no store at {path}: run `zrstream index`, or give --store")
            refuse_network_disk(path)
            make_private_folder(path)
            Store.create(path)
        lock = stack.enter_context(closing(FolderLock(path)))
        while (store := stack.enter_context(closing(Store(path)))).format < FORMAT:
            store.close()
            if not (changeable and store.writable and _try_upgrade(path, lock)):
                break
        if store.format < FORMAT:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="zrstream-")))
            current_copy(path, scratch)
            store = stack.enter_context(closing(Store(scratch, writable=False)))
        elif changeable and store.writable:
            catch_up(store)
        return store, lock


def _try_upgrade(path: Path, lock: FolderLock) -> bool:
    """False if there is no room for it. It leaves the work to any other process that has the store open."""
    with suppress(DiskFullError), explained(path), ExitStack() as stack:
        try:
            stack.enter_context(lock.alone(random.uniform(0.1, 0.9)))
        except StoreBusyError:
            return True
        with closing(Store(path, writable=False)) as store:
            if store.format == FORMAT:
                return True
        stack.enter_context(closing(WriterLock(path)))
        log.info("converting the store at %s to format %d; this is done once", path, FORMAT)
        stack.callback(shutil.rmtree, staged := fresh_staging(path), ignore_errors=True)
        current_copy(path, staged)
        with closing(Store(staged)) as store:
            transfer.adopt_ledger(store, path)
            purge(store, 0)
        transfer.swap_in(staged, path)
        with closing(Store(path)) as store:
            write_ledger(store)
        return True
    return False


def fresh_staging(path: Path) -> Path:
    shutil.rmtree(staged := path / STAGING, ignore_errors=True)
    make_subfolder(staged)
    return staged


def current_copy(source: Path, target: Path) -> None:
    """Copy a store into an empty folder, in the present format. The source is not changed."""
    from zrstream.index.upkeep import check, migration

    with closing(Store(source, writable=False)) as old:
        if old.format == FORMAT:
            old.copy(target)
            return
        check.require(check.structure(source), source)
        migration.from_format_1(old, target)


def catch_up(store: Store) -> None:
    """The ledger is ahead after a crash in `forget`, or once the data file has been replaced by hand."""
    with store.read() as txn:
        serial = txn.header.consents
    if ledger.serial(store.path) not in (None, serial):
        transfer.adopt_ledger(store, store.path)
        with store.read() as txn:
            unpurged = txn.header.unpurged
        if unpurged:
            purge(store, PATIENCE_S)


def write_ledger(store: Store) -> None:
    """Unless it is there and sound, or there is nothing to put in it."""
    with store.read() as txn:
        serial = txn.header.consents
    with suppress(StoreError):
        if not serial or (ledger.serial(store.path) == serial and ledger.read(store.path)):
            return
    with store.write() as txn:
        txn.header.consents = max(txn.header.consents, ledger.serial(store.path) or 0) + 1
        ledger.discard_damaged(store.path)
