"""Refreshing beside the ingester, in a process of its own: Infomap would hold the GIL for seconds."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from zrstream.errors import ZrstreamError
from zrstream.index import Archive
from zrstream.service.daemon.worker import Worker, WorkerLostError
from zrstream.service.settings import Settings

log = logging.getLogger(__name__)

HANG_S = 6 * 3600


def _draft(path: Path, model: str, threads: int, _: object) -> Any:
    return Archive.draft(path, model, threads)


class Refresher:
    def __init__(self, archive: Archive, settings: Settings, wake: Callable[[], object]) -> None:
        self._archive, self._settings, self._wake = archive, settings, wake
        self._worker, self._thread = Worker(), ThreadPoolExecutor(1)
        self._running: Future[Any] | None = None
        self._started = self._ended = time.monotonic()
        self._not_before = 0.0

    def step(self, drained: bool) -> bool:
        """Start a refresh if one is due, or publish one that has finished. True if it published."""
        settings, now = self._settings, time.monotonic()
        if self._running is None:
            due = now >= self._not_before and (drained or now >= self._ended + settings.refresh_s)
            if due and self._archive.is_stale(settings.topic_model):
                self._archive.writer().tidy(settled=False)
                arguments = (self._archive.path, settings.topic_model, settings.workers if drained else 1)
                self._running = self._thread.submit(lambda: self._worker.call(_draft, *arguments, hang_s=HANG_S))
                self._running.add_done_callback(lambda _: self._wake())
                self._started = now
            return False
        if not self._running.done():
            return False
        try:
            draft = self._running.result()
        except (WorkerLostError, ZrstreamError, OSError) as error:
            log.error("the refresh %s; the last topics stay, and it will be tried again", error)
            self._running, self._not_before = None, now + min(settings.refresh_s, 60)
            return False
        if self._archive.writer().publish(draft):
            log.info("refreshed: %d topics in %.1f s", len(draft.snapshot.topics), now - self._started)
        # Files that trickle in must not keep a core refreshing all the time.
        self._running, self._ended, self._not_before = None, now, now + (now - self._started)
        return True

    def rest(self) -> None:
        if self._running is None:
            self._worker.stop()

    def close(self) -> None:
        self._worker.stop(for_good=True)
        self._thread.shutdown()
