"""Wiping withdrawn speech from the places where deleting it leaves it."""

import fcntl
import shutil
from contextlib import closing, suppress

from zrstream.errors import StoreBusyError
from zrstream.index.store import patch_file
from zrstream.index.store.database import Store
from zrstream.index.store.disk import DATA, exists, open_private
from zrstream.index.store.locks import FolderLock, acquire
from zrstream.index.upkeep import transfer

LOCK = ".purge.lock"
REINDEXING, STAGING = ".reindexing", ".staging"


def purge(store: Store, patience_s: float) -> bool:
    """Wipe the FAISS files, unfinished copies of the store, and its freed pages. False if a reader kept those."""
    with open_private(store.path / LOCK, flags=0) as lock:
        return acquire(lock.fileno(), fcntl.LOCK_EX, limit_s=patience_s) and _purge(store, patience_s)


def _purge(store: Store, patience_s: float) -> bool:
    with store.read() as txn:
        erasures = txn.header.erasures
    if not txn.header.unpurged:
        return True
    patch_file.purge(store)
    shutil.rmtree(store.path / STAGING, ignore_errors=True)
    if not (_purge_reindexing(store, patience_s) and store.overwrite_freed_pages(patience_s)):
        return False
    with store.write() as txn:
        txn.header.unpurged = txn.header.erasures != erasures
    return True


def _purge_reindexing(store: Store, patience_s: float) -> bool:
    """An abandoned rebuild is deleted, and one that is under way in another process is told."""
    if not exists(path := store.path / REINDEXING):
        return True
    with closing(FolderLock(path)) as lock:
        with suppress(StoreBusyError), lock.alone(0):
            shutil.rmtree(path)
            return True
        if not exists(path / DATA):
            return True
        with closing(Store(path)) as rebuilt:
            transfer.adopt_ledger(rebuilt, store.path)
            return purge(rebuilt, patience_s)
