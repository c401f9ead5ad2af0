"""From the folder to the store: scan, wait for files to settle, read them side by side, commit one at a time."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

from zrstream.errors import WorkerStartError
from zrstream.index import Archive, File, Reading, Signature, printable
from zrstream.service.daemon.pool import ClusterPool, LocalPool, Pool
from zrstream.service.settings import Settings

log = logging.getLogger(__name__)

AHEAD = 16  # files read but not yet committed, for each worker
AHEAD_BYTES = 2 << 30
FIRST_RETRY_S, LAST_RETRY_S = 5.0, 6 * 3600.0  # the wait doubles each time that a passing error comes again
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
        self._model, self._writer, self._settings = archive.model, archive.writer(), settings
        self._ordered, self._writer.progress, self._wake = ordered, progress, wake
        files = sorted(self._writer.files(), key=lambda file: file.name)
        self._known = {file.name: file.signature for file in files}
        # When each may be taken to have settled.
        self._waiting = {file.name: self._settled_at(file.signature) for file in files if file.queued or file.passing}
        self._retries: dict[str, tuple[float, float]] = {}  # when each is tried again, and how long it has waited
        self._reading: dict[str, Future[Reading | None]] = {}
        self._outside: set[str] = set()
        self._problems: set[str] = set()
        self._closed = False
        self.rescan_wanted = False

    def __len__(self) -> int:
        return len(self._waiting) + len(self._reading)

    @property
    def is_busy(self) -> bool:
        """Whether files are being read; those that are still growing do not count."""
        return bool(self._reading)

    @cached_property
    def pool(self) -> Pool:
        settings, model = self._settings, self._model
        if settings.cluster:
            return ClusterPool(model, settings.cluster)
        return LocalPool(model.fetched(), settings.workers, settings.hang_s)

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.pool.size)

    def scan(self) -> int:
        """Compare the folder with the store. Returns the number of files found."""
        found = self._writer.scan()
        queued, gone = self._writer.note_scan(found, self._known), self._known.keys() - found.files.keys()
        for name in gone:
            self._waiting.pop(name, None)
            self._retries.pop(name, None)
        self._waiting |= {name: self._settled_at(found.files[name]) for name in queued}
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

    def _take_requeued(self) -> None:
        """The files that another command, or a change to another file, has queued; and those due another try."""
        requeued = {file.name: file.signature for file in self._writer.take_requeued()}
        names = list(requeued)
        self._known.update({name: signature for name, signature in requeued.items() if name not in self._known})
        for name, (due, waited) in self._retries.items():
            if due <= time.monotonic():
                names.append(name)
                self._retries[name] = math.inf, waited
        for name in sorted(name for name in names if name in self._known):
            self._waiting.setdefault(name, self._settled_at(self._known[name]))

    def _plan_retry(self, file: File) -> None:
        waited = self._retries.pop(file.name, (0, 0))[1]
        if file.passing and not self._ordered:
            wait = min(max(FIRST_RETRY_S, 2 * waited), LAST_RETRY_S)
            self._retries[file.name] = time.monotonic() + wait, wait

    def is_drained(self) -> bool:
        """Once every file is read, what none of them holds is erased. That may queue its copies."""
        if not len(self):
            self._writer.tidy(settled=True)
            self._take_requeued()
        return not len(self)

    def dispatch(self) -> None:
        """Start reading the files that have settled."""
        self._take_requeued()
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
        return self._writer.read(name, self.pool.analyse, signature, self._check_open)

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
            try:
                reading = future.result()
            except WorkerStartError:
                for each, other in list(self._reading.items()):  # they all start again, once there is a worker
                    if other.cancel() or (other.done() and other.exception()):
                        del self._reading[each]
                        self._waiting |= {each: 0.0} if each in self._known else {}
                raise
            if reading is not None and reading.signature == self._known.get(name):
                file = self._writer.commit(reading)
                del self._reading[name]
                self._plan_retry(file)
                self._writer.checkpoint(busy=True)
                return file, reading
            del self._reading[name]
            self.rescan_wanted = True
            if name in self._known:
                self._waiting[name] = time.monotonic() + max(self._settings.settle_s, 0.1)
        return None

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
