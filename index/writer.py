"""The store's one writer of speech: what `Archive.add` and the daemon are built on."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from zrstream.errors import DiskFullError
from zrstream.index.decisions import sidecars
from zrstream.index.ingest import file_states
from zrstream.index.ingest.reading import Reading, read
from zrstream.index.ingest.scan import Scan, scan
from zrstream.index.store.database import Store
from zrstream.index.store.locks import WriterLock
from zrstream.index.store.records import File, Signature
from zrstream.index.upkeep.purge import purge
from zrstream.spread import Spread

if TYPE_CHECKING:
    from zrstream.encoder.sound import Analysis
    from zrstream.index.ingest.ingester import Ingester
    from zrstream.index.refresh.publish import Draft

MAX_ATTEMPTS = 8
PURGE_PATIENCE_S, PURGE_AGAIN_S = 2.0, 60.0  # a long reader, or `forget` itself, may be in the way


class Writer:
    def __init__(self, store: Store, lock: WriterLock, folder: Path, follow_links: bool, threads: int) -> None:
        self._store, self._lock, self.folder, self._follow_links = store, lock, folder, follow_links
        self._purge_at, self._threads = 0.0, threads
        self.progress: Callable[[], object] = lambda: None  # called often; it may raise to abandon the work in hand

    @cached_property
    def _ingester(self) -> Ingester:
        from zrstream.index.ingest.ingester import Ingester

        return Ingester(self._store, lambda: self.progress(), Spread(self._threads))

    def files(self) -> list[File]:
        """Those that were in the folder when it was last scanned."""
        with self._store.read() as txn:
            return [file for file in txn.files.values() if file.present]

    def scan(self) -> Scan:
        return scan(self.folder, self._store.path, self._follow_links, self.progress)

    def note_scan(self, found: Scan, known: Mapping[str, Signature]) -> list[str]:
        """Record how a scan differs from the `known` files. Returns the names that it queued."""
        sidecars.note(self._store, found.transcripts)
        changed = {name: signature for name, signature in found.files.items() if known.get(name) != signature}
        if not (gone := known.keys() - found.files.keys()) and not changed:
            return []
        with self._store.write() as txn:
            file_states.note_scan(txn, changed, gone)
            txn.header.linked = sorted(found.linked)
            return [name for name in sorted(changed) if txn.files[name].queued]

    def take_requeued(self) -> list[File]:
        """The files that something other than a scan has queued since the last call."""
        with self._store.read() as txn:
            if not txn.requeued.keys():
                return []
        with self._store.write() as txn:
            files = [file for name in txn.requeued.values() if (file := txn.files.get(name))]
            txn.requeued.clear()
        return [file for file in files if file.present and file.queued]

    def read(
        self,
        name: str,
        analyser: Callable[[Path], Analysis],
        settled: Signature | None = None,
        progress: Callable[[], object] = lambda: None,
    ) -> Reading | None:
        """Safe in any thread. None if the file has gone, or has changed since it `settled`."""
        return read(self._store, self.folder, name, analyser, settled, progress)

    def commit(self, reading: Reading) -> File:
        """Attempts are counted outside the store, so that a file that kills the ingester cannot do so for ever."""
        lock = self._lock
        attempts = lock.notes.get("attempts", 0) if lock.notes.get("digest") == reading.digest else 0
        if attempts >= MAX_ATTEMPTS:
            reading = replace(reading, analysis=None, error=f"the service died {attempts} times while storing it")
        lock.note(digest=reading.digest, attempts=attempts + 1)
        try:
            file = self._ingester.ingest(reading)
        except MemoryError:
            file = self._ingester.ingest(replace(reading, analysis=None, error="too large for this machine's memory"))
        except DiskFullError, KeyboardInterrupt:
            lock.note(attempts=attempts)
            raise
        lock.note(digest="", attempts=0)
        return file

    def tidy(self, settled: bool) -> None:
        """Finish what was left for later. Once the folder has `settled`, a recording that no file holds is erased."""
        with self._store.read() as txn:
            header = txn.header
        if header.unswept:
            from zrstream.index.ingest.succession import sweep

            self._store.change(lambda txn: sweep(txn, settled))
        if header.unpurged and time.monotonic() >= self._purge_at and not purge(self._store, PURGE_PATIENCE_S):
            self._purge_at = time.monotonic() + PURGE_AGAIN_S

    def has_settled(self) -> bool:
        """Whether every file of the folder has been read as it now is. It scans only if that matters to `tidy`."""
        with self._store.read() as txn:
            if not txn.header.unswept:
                return False
        read = {file.name: file.signature for file in self.files() if not file.queued}
        return self.scan().files.items() <= read.items()

    def checkpoint(self, busy: bool = False) -> None:
        """Bring the files of the FAISS index up to date; if more is about to come, only when they are far behind."""
        self._ingester.checkpoint(busy)

    def publish(self, draft: Draft) -> bool:
        from zrstream.index.refresh.publish import publish

        with self._store.write() as txn:
            return publish(txn, draft)

    def queued_bytes(self) -> int:
        with self._store.read() as txn:
            return txn.header.queued_bytes

    def save_pace(self, bytes_per_second: float, times_real_time: float) -> None:
        with self._store.write() as txn:
            txn.header.bytes_per_second, txn.header.times_real_time = bytes_per_second, times_real_time

    @property
    def paused(self) -> str:
        """Why ingest has stopped, for `status`; empty while it runs."""
        return str(self._lock.notes["paused"])

    @paused.setter
    def paused(self, reason: str) -> None:
        self._lock.note(paused=reason)

    def close(self) -> None:
        try:
            if "_ingester" in vars(self):
                self.checkpoint()
        finally:
            self._lock.close()
