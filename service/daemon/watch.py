"""`zrstream watch`: the daemon."""

import logging
import shutil
import time
from contextlib import ExitStack, closing, suppress

from zrstream.errors import DiskFullError, WorkerStartError
from zrstream.service.daemon import memory
from zrstream.service.daemon.intake import Intake, describe
from zrstream.service.daemon.learner import Learner
from zrstream.service.daemon.loop import TICK_S, Loop
from zrstream.service.daemon.refresher import Refresher
from zrstream.service.daemon.watcher import Watcher

log = logging.getLogger(__name__)

FIRST_PAUSE_S, LAST_PAUSE_S = 2.0, 60.0  # between tries while paused; for a worker, it doubles
NO_WORKER = "a worker cannot start"
ROOM_BYTES = 1 << 20
REST_S = 120.0
SCAN_SHARE = 0.01  # of a core, for scans that no event asked for


class Daemon(Loop):
    def run(self) -> None:
        """Until SIGTERM or SIGINT."""
        archive, self._event, self._scanned, self._scan_s = self.archive, True, -float("inf"), 0.0
        self._busy, self._rested, self._pause_s = time.monotonic(), False, FIRST_PAUSE_S
        with ExitStack() as stack, suppress(KeyboardInterrupt):
            stack.callback(self.notifier.send, "STOPPING=1")
            self._intake = stack.enter_context(closing(Intake(archive, self.settings, False, self.progress, self.wake)))
            self._refresher = stack.enter_context(closing(Refresher(archive, self.settings, self.wake)))
            self._learner = stack.enter_context(closing(Learner(archive, self.settings, self.wake)))
            stack.enter_context(closing(Watcher(archive.folder, archive.path, self._on_event)))
            self._intake.pool.check()  # a missing model or cluster is an error now, not when the first file comes
            self.notifier.send("READY=1")
            log.info("watching %s; the store is %s", archive.folder, archive.path)
            self.writer.checkpoint()
            while True:
                try:
                    worked = self._step()
                except DiskFullError as error:
                    self._pause("the disk is full", f"{error}; paused until there is room")
                    continue
                except WorkerStartError as error:
                    self._pause(NO_WORKER, f"{error}; paused, and trying again")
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
            self._learner.scanned()
        intake.dispatch()
        if committed := intake.commit_next():
            (log.warning if committed[0].state == "failed" else log.info)("%s", describe(*committed))
            self.pace.count(committed[1], not len(intake))
        drained = intake.is_drained()
        if published := self._refresher.step(drained=not intake.is_busy):
            if not intake.is_busy:
                self.writer.checkpoint()
            memory.give_back()
            self.write_metrics(now=True)
        self._learner.step(intake.is_busy, arrived=bool(committed))
        if not intake.is_busy:
            self.pace.idle()
        if committed or published:
            self._busy, self._rested = now, False
        elif not self._rested and drained and now > self._busy + REST_S:
            intake.rest()
            self._refresher.rest()
            self._rested = True
        if self.writer.paused and (committed or published or (not intake.is_busy and self._has_room())):
            self.writer.paused, self._pause_s = "", FIRST_PAUSE_S
            self.notifier.send("STATUS=")
            self.write_metrics(now=True)
            log.info("resumed")
        return bool(committed)

    def _has_room(self) -> bool:
        return shutil.disk_usage(self.archive.path).free > ROOM_BYTES

    def _pause(self, reason: str, message: str) -> None:
        if self.writer.paused != reason:
            log.error("%s", message)
            self.writer.paused = reason
            self.notifier.send(f"STATUS=paused: {reason}")
        self.write_metrics(now=True)
        until, self._event = time.monotonic() + self._pause_s, True  # the step that failed may have been a scan
        self._pause_s = min(2 * self._pause_s, LAST_PAUSE_S) if reason == NO_WORKER else FIRST_PAUSE_S
        while time.monotonic() < until:
            self.wait()
