"""What `zrstream watch` and `zrstream index` share."""

import logging
import queue
import signal
import time
from contextlib import suppress

from zrstream.errors import UsageError
from zrstream.index import Archive, exists, replacing
from zrstream.service.daemon import memory
from zrstream.service.daemon.metrics import prometheus
from zrstream.service.daemon.notify import Notifier
from zrstream.service.daemon.pace import Pace
from zrstream.service.settings import Settings

log = logging.getLogger(__name__)

TICK_S = 0.5
METRICS_S = 15.0


class Loop:
    """Waiting, waking, and stopping between two steps of work."""

    def __init__(self, archive: Archive, settings: Settings) -> None:
        self.archive, self.settings = archive, settings
        self.notifier = Notifier()
        memory.keep_while_busy()
        self._alarm: queue.SimpleQueue[None] = queue.SimpleQueue()  # safe to use in a signal handler
        self._stopping, self._metrics_due, self._metrics_failed = False, 0.0, False
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._stop)
        self.writer = archive.writer()
        self.pace = Pace(self.writer)
        archive.want_topics(settings.topics)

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
                file.write(prometheus(self.archive.status()))
            path.chmod(0o644)  # counts only, for a collector that runs as another user
            self._metrics_failed = False
        except OSError as error:
            if not self._metrics_failed:
                log.warning("cannot write the metrics file %s: %s", path, error.strerror)
            self._metrics_failed = True


def open_archive(settings: Settings) -> Archive:
    """For writing. A folder that is not there counts as an empty one, provided that the store exists: mounts drop."""
    if settings.folder is None:
        raise UsageError("give the folder of recordings, or set `folder` in the settings file")
    if not exists(settings.store / "data.mdb") and not (exists(settings.folder) and settings.folder.is_dir()):
        raise UsageError(f"{settings.folder} is not a folder")
    if settings.folder.resolve() == settings.store.resolve():
        raise UsageError("the store needs a folder of its own")
    archive = Archive(settings.store, settings.folder, **settings.archive_options)
    if settings.metrics_file and not settings.metrics_file.resolve().is_relative_to(settings.store.resolve()):
        archive.outside(settings.metrics_file)
    return archive
