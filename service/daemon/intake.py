"""From the folder to the store: scan, wait for files to settle, read them side by side, commit one at a time."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from zrstream.errors import DiskFullError
from zrstream.index import Archive
from zrstream.index.ingest import file_states
from zrstream.index.ingest.reading import Reading, read
from zrstream.index.store.records import File, Signature, printable
from zrstream.service.daemon.pool import ClusterPool, LocalPool, Pool
from zrstream.service.daemon.scan import scan
from zrstream.service.settings import Settings

if TYPE_CHECKING:
    from zrstream.index.ingest.ingester import Ingester

log = logging.getLogger(__name__)

AHEAD = 16  # files read but not yet committed, for each worker
AHEAD_BYTES = 2 << 30
MAX_ATTEMPTS = 8
BUSY_UNSAVED_SHARE = 0.2  # of the FAISS index, during a backlog; a search or a restart replays that much
OUTSIDE = "a link that leads out of the folder; set `follow_links` to take such files in"


class Intake:
    """`ordered` commits in path order, which makes a run repeatable; otherwise a long file holds up no other.

    `progress` is called often and may raise to stop; `wake` is called from other threads when a file has been read.
    """

    def __init__(
        self,
        archive: Archive,
        settings: Settings,
        ordered: bool,
        progress: Callable[[], object],
        wake: Callable[[], object],
    ) -> None:
        self._archive, self._store, self._folder, self._settings = archive, archive.store, archive.folder, settings
        self._ordered, self._progress, self._wake = ordered, progress, wake
        self._known: dict[str, Signature] = {}
        self._waiting: dict[str, float] = {}  # when each may be taken to have settled
        self._reading: dict[str, Future[Reading | None]] = {}
        self._outside: set[str] = set()
        self._problems: set[str] = set()
        self._requeues, self._closed = -1, False
        self.rescan_wanted = False

    def __len__(self) -> int:
        return len(self._waiting) + len(self._reading)

    @property
    def is_busy(self) -> bool:
        """Whether files are being read; those that are still growing do not count."""
        return bool(self._reading)

    @cached_property
    def pool(self) -> Pool:
        settings, model = self._settings, self._archive.model
        if settings.cluster:
            return ClusterPool(model, settings.cluster)
        return LocalPool(model.fetched(), settings.workers, settings.hang_s)

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.pool.size)

    @cached_property
    def ingester(self) -> "Ingester":
        from zrstream.index.ingest.ingester import Ingester

        return Ingester(self._store, self._progress)

    def scan(self) -> int:
        """Compare the folder with the store. Returns the number of files found."""
        self._load_queue()
        found = scan(self._folder, self._store.path, self._settings.follow_links, self._progress)
        changed = {name: mark for name, mark in found.files.items() if self._known.get(name) != mark}
        gone = self._known.keys() - found.files.keys()
        if changed or gone:
            with self._store.write() as txn:
                file_states.note_scan(txn, changed, gone)
                queued = [name for name in sorted(changed) if txn.files[name].queued]
            for name in gone:
                self._waiting.pop(name, None)
            self._waiting |= {name: self._settled_at(changed[name]) for name in queued}
        for problem in sorted(found.problems - self._problems):
            log.warning("%s", problem)
        if gone:
            log.info("%d file(s) no longer in the folder; nothing is erased", len(gone))
        self._known, self._outside, self._problems = found.files, found.outside, found.problems
        self.rescan_wanted = False
        return len(found.files)

    def _settled_at(self, signature: Signature) -> float:
        age = max(0.0, time.time() - max(signature[1:]) / 1e9)
        return time.monotonic() + self._settings.settle_s - age

    def _load_queue(self) -> None:
        """At the start, and whenever another command has queued files."""
        with self._store.read() as txn:
            if txn.header.requeues == self._requeues:
                return
            first, self._requeues = self._requeues < 0, txn.header.requeues
            for file in txn.files.values():
                if file.present and first:
                    self._known[file.name] = file.signature
                if file.present and file.queued and file.name not in self._reading:
                    self._waiting.setdefault(file.name, self._settled_at(file.signature))
        self._waiting = dict(sorted(self._waiting.items()))

    def dispatch(self) -> None:
        """Start reading the files that have settled."""
        self._load_queue()
        if not self._waiting:
            return
        room, now, ready = AHEAD * self.pool.size - len(self._reading), time.monotonic(), list[str]()
        load = sum(self._known.get(name, [0])[0] for name in self._reading)
        for name, settled_at in self._waiting.items():
            busy = len(self._reading) + len(ready) > self.pool.size
            if len(ready) >= room or (busy and load > AHEAD_BYTES) or (self._ordered and settled_at > now):
                break
            if settled_at <= now and name not in self._reading:
                ready.append(name)
                load += self._known[name][0]
        for name in ready:
            del self._waiting[name]
            self._reading[name] = self._threads.submit(self._read, name, self._known[name])
            self._reading[name].add_done_callback(lambda _: self._wake())

    def _read(self, name: str, signature: Signature) -> Reading | None:
        """None if the file is not as the scan saw it."""
        if name in self._outside:
            return Reading(name, signature, error=OUTSIDE)
        return read(self._store, self._folder, name, self.pool.analyse, signature, self._check_open)

    def _check_open(self) -> None:
        if self._closed:
            raise InterruptedError

    def commit_next(self) -> tuple[File, Reading] | None:
        """Commit one file that has been read, if there is one. On an error it stays next."""
        for name, future in list(self._reading.items()):
            if not future.done():
                if self._ordered:
                    break
                continue
            reading = future.result()
            if reading is not None and reading.signature == self._known.get(name):
                file = self._commit(reading)
                del self._reading[name]
                return file, reading
            del self._reading[name]
            self.rescan_wanted = True
            if name in self._known:
                self._waiting[name] = time.monotonic() + max(self._settings.settle_s, 0.1)
        return None

    def _commit(self, reading: Reading) -> File:
        """Attempts are counted outside the store, so that a file that kills the ingester cannot do so for ever."""
        lock = self._archive.become_writer()
        attempts = lock.notes.get("attempts", 0) if lock.notes.get("digest") == reading.digest else 0
        if attempts >= MAX_ATTEMPTS:
            reading = replace(reading, analysis=None, error=f"the service died {attempts} times while storing it")
        lock.note(digest=reading.digest, attempts=attempts + 1)
        try:
            file = self.ingester.ingest(reading)
        except MemoryError:
            file = self.ingester.ingest(replace(reading, analysis=None, error="too large for this machine's memory"))
        except (DiskFullError, KeyboardInterrupt):
            lock.note(attempts=attempts)
            raise
        lock.note(digest="", attempts=0)
        self.ingester.checkpoint(BUSY_UNSAVED_SHARE)
        return file

    def rest(self) -> None:
        if "pool" in vars(self) and not len(self):
            self.pool.rest()

    def close(self) -> None:
        self._closed = True
        if "_threads" in vars(self):
            self._threads.shutdown(wait=False, cancel_futures=True)
        if "pool" in vars(self):
            self.pool.close()
        if "_threads" in vars(self):
            self._threads.shutdown()


def describe(file: File, reading: Reading) -> str:
    """The one log line of a file."""
    length = f" ({reading.analysis.seconds:.0f} s)" if reading.analysis else ""
    return f"{file.state} {printable(file.name)}{length}" + (f": {file.reason}" if file.reason else "")
