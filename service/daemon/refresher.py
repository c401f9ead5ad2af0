"""Refreshing beside the ingester, in a process of its own: Infomap would hold the GIL for seconds."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from zrstream.errors import ZrstreamError
from zrstream.index.store.database import Store
from zrstream.service.daemon.worker import Worker, WorkerLostError
from zrstream.service.settings import Settings

if TYPE_CHECKING:
    from zrstream.index.refresh.publish import Draft

log = logging.getLogger(__name__)

HANG_S = 6 * 3600


def is_stale(store: Store, settings: Settings) -> bool:
    with store.read() as txn:
        if (last := txn.snapshot) is None:
            return txn.header.revision > 0
        return (last.revision, last.wanted, last.model) != (txn.header.revision, settings.topics, settings.topic_model)


def _draft(path: Path, topics: int | None, model: str, _: object) -> "Draft":
    from zrstream.index.refresh.draft import draft_snapshot

    with closing(Store(path)) as store:
        return draft_snapshot(store, topics, model)


class Refresher:
    def __init__(self, store: Store, settings: Settings, wake: Callable[[], object]) -> None:
        self._store, self._settings, self._wake = store, settings, wake
        self._worker, self._thread = Worker(), ThreadPoolExecutor(1)
        self._running: Future[Draft] | None = None
        self._started = self._ended = time.monotonic()
        self._not_before = 0.0

    def step(self, drained: bool) -> bool:
        """Start a refresh if one is due, or publish one that has finished. True if it published."""
        settings, now = self._settings, time.monotonic()
        if self._running is None:
            due = now >= self._not_before and (drained or now >= self._ended + settings.refresh_s)
            if due and is_stale(self._store, settings):
                arguments = (self._store.path, settings.topics, settings.topic_model)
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
        from zrstream.index.refresh.publish import publish

        with self._store.write() as txn:
            publish(txn, draft)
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
