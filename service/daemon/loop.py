"""The loop behind `zrstream watch`, and the same work once for `zrstream index`."""

import logging
import queue
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from zrstream.errors import DiskFullError, UsageError
from zrstream.index import Archive
from zrstream.index.store.disk import replacing
from zrstream.service.daemon.intake import Intake, describe
from zrstream.service.daemon.metrics import prometheus
from zrstream.service.daemon.notify import Notifier
from zrstream.service.daemon.pace import Pace
from zrstream.service.daemon.refresher import Refresher, is_stale
from zrstream.service.daemon.scan import Watcher
from zrstream.service.settings import Settings

log = logging.getLogger(__name__)

TICK_S = 0.5
PAUSE_S = 5.0
REST_S = 120.0
METRICS_S = 15.0
SCAN_SHARE = 0.01  # of a core, for scans that no event asked for
UNSAVED_SHARE = 0.002  # of the FAISS index; a search replays the rest
Report = Callable[[str, int, int, float], object]


class Loop:
    """What both commands share: waiting, waking, and stopping between two steps of work."""

    def __init__(self, archive: Archive, settings: Settings) -> None:
        self.archive, self.settings = archive, settings
        self.notifier, self.pace = Notifier(), Pace(archive.store)
        self._alarm: queue.SimpleQueue[None] = queue.SimpleQueue()  # safe to use in a signal handler
        self._stopping, self._metrics_due, self._metrics_failed = False, 0.0, False
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._stop)
        self.lock = archive.become_writer()

    def _stop(self, *_: object) -> None:
        self._stopping = True
        self.wake()

    def wake(self) -> None:
        if self._alarm.empty():
            self._alarm.put(None)

    def progress(self) -> None:
        """An open transaction is abandoned whole when this raises."""
        if self._stopping:
            raise KeyboardInterrupt
        self.notifier.beat()

    def wait(self, seconds: float = TICK_S) -> None:
        with suppress(queue.Empty):
            self._alarm.get(timeout=seconds)
        self.progress()

    def write_metrics(self, now: bool = False) -> None:
        if (path := self.settings.metrics_file) is None or not (now or time.monotonic() >= self._metrics_due):
            return
        self._metrics_due = time.monotonic() + METRICS_S
        try:
            with replacing(path, mode=0o644) as file:
                file.write(prometheus(self.archive.status()).encode())
            path.chmod(0o644)  # counts only, for a collector that runs as another user
            self._metrics_failed = False
        except OSError as error:
            if not self._metrics_failed:
                log.warning("cannot write the metrics file %s: %s", path, error.strerror)
            self._metrics_failed = True


def index(archive: Archive, settings: Settings, report: Report) -> bool:
    """Take in what is new, and refresh. `report` hears of each file. False if some failed or all have gone."""
    loop, done = Loop(archive, settings), 0
    with closing(Intake(archive, settings, True, loop.progress, loop.wake)) as intake:
        found = intake.scan()
        while len(intake):
            intake.dispatch()
            if committed := intake.commit_next():
                loop.pace.count(committed[1], not len(intake))
                report(describe(*committed), done := done + 1, done + len(intake), loop.pace.eta_s())
                loop.progress()
            elif intake.rescan_wanted:
                found = intake.scan()
            else:
                loop.wait(0.1)
        intake.ingester.checkpoint()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.default_int_handler)
    if is_stale(archive.store, settings):
        archive.refresh(settings.topics, settings.topic_model)
    loop.write_metrics()
    files = archive.status()["files"]
    if vanished := not found and files["missing"]:
        log.error("%s holds none of the store's files: is it mounted? Nothing was erased", archive.folder)
    if files["failed"]:
        log.error("%d file(s) failed; `zrstream status` says why", files["failed"])
    return not (files["failed"] or vanished)


class Daemon(Loop):
    def run(self) -> None:
        """Until SIGTERM or SIGINT."""
        archive, self._event, self._scanned, self._scan_s = self.archive, True, -float("inf"), 0.0
        self._busy, self._rested = time.monotonic(), False
        self.notifier.send("READY=1")
        log.info("watching %s; the store is %s", archive.folder, archive.store.path)
        with ExitStack() as stack, suppress(KeyboardInterrupt):
            stack.callback(self.notifier.send, "STOPPING=1")
            self._intake = stack.enter_context(closing(Intake(archive, self.settings, False, self.progress, self.wake)))
            self._refresher = stack.enter_context(closing(Refresher(archive.store, self.settings, self.wake)))
            stack.enter_context(closing(Watcher(archive.folder, archive.store.path, self._on_event)))
            self._intake.pool.rest()  # a missing model or cluster is an error now, not when the first file comes
            self._intake.ingester.checkpoint(UNSAVED_SHARE)
            while True:
                try:
                    worked = self._step()
                except DiskFullError as error:
                    self._pause(str(error))
                    continue
                self.write_metrics()
                self.wait(0 if worked else TICK_S)

    def _on_event(self) -> None:
        self._event = True

    def _step(self) -> bool:
        intake, now = self._intake, time.monotonic()
        since = now - self._scanned
        asked = (self._event or intake.rescan_wanted) and since >= max(TICK_S, 5 * self._scan_s)
        if asked or since >= max(self.settings.rescan_s, self._scan_s / SCAN_SHARE):
            self._event = False
            intake.scan()
            self._scanned, self._scan_s = time.monotonic(), time.monotonic() - now
        intake.dispatch()
        if committed := intake.commit_next():
            (log.warning if committed[0].state == "failed" else log.info)("%s", describe(*committed))
            self.pace.count(committed[1], not len(intake))
        if published := self._refresher.step(drained=not intake.is_busy):
            if not intake.is_busy:
                intake.ingester.checkpoint(UNSAVED_SHARE)
            self.write_metrics(now=True)
        if not intake.is_busy:
            self.pace.idle()
        if committed or published:
            self._busy, self._rested = now, False
            if self.lock.notes["paused"]:
                self.lock.note(paused="")
                self.notifier.send("STATUS=")
                log.info("there is room again; resumed")
        elif not self._rested and not len(intake) and now > self._busy + REST_S:
            intake.rest()
            self._refresher.rest()
            self._rested = True
        return bool(committed)

    def _pause(self, message: str) -> None:
        if not self.lock.notes["paused"]:
            log.error("%s; paused until there is room", message)
            self.lock.note(paused="the disk is full")
            self.notifier.send("STATUS=paused: the disk is full")
        self.write_metrics(now=True)
        until = time.monotonic() + PAUSE_S
        while time.monotonic() < until:
            self.wait()


def open_archive(settings: Settings) -> Archive:
    """For writing. A folder that is not there counts as an empty one, provided that the store exists: mounts drop."""
    if settings.folder is None:
        raise UsageError("give the folder of recordings, or set `folder` in the settings file")
    if not settings.folder.is_dir() and not (settings.store / "data.mdb").exists():
        raise UsageError(f"{settings.folder} is not a folder")
    if settings.folder.resolve() == settings.store.resolve():
        raise UsageError("the store needs a folder of its own")
    archive = Archive(settings.store, settings.folder, settings.model_source)
    if settings.metrics_file and not settings.metrics_file.resolve().is_relative_to(settings.store.resolve()):
        archive.outside(settings.metrics_file)
    return archive
