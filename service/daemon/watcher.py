"""Events from the watched folder. They only make a scan come sooner."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from zrstream.index import printable

log = logging.getLogger(__name__)


class Watcher(events.FileSystemEventHandler):
    """Calls `wake` when the folder may have changed. Writes from other machines raise no event."""

    def __init__(self, folder: Path, store: Path, wake: Callable[[], object]) -> None:
        self._ignored, self._wake = os.path.realpath(store) + os.sep, wake
        self._observer = Observer()
        kinds: list[type[events.FileSystemEvent]] = [events.FileCreatedEvent, events.FileClosedEvent]
        kinds += [events.FileMovedEvent, events.FileDeletedEvent, events.DirCreatedEvent, events.DirMovedEvent]
        try:
            self._observer.schedule(self, str(folder), recursive=True, event_filter=[*kinds, events.DirDeletedEvent])
            self._observer.start()
        except OSError as error:
            log.warning("no events from %s (%s); relying on scans", printable(str(folder)), error.strerror)

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if not os.fsdecode(event.src_path).startswith(self._ignored):
            self._wake()

    def close(self) -> None:
        self._observer.stop()
