"""Who may use the store's files when. Every lock ends with the process that holds it."""

import fcntl
import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from zrstream.errors import StoreBusyError
from zrstream.index.store.disk import exists, open_private

log = logging.getLogger(__name__)

LOCK = "writer.lock"
QUIET_S = 1.0  # a longer wait is announced
ALONE_S = 30.0  # the longest wait for other commands to end


def acquire(descriptor: int, kind: int, waiting_for: str = "", limit_s: float = float("inf")) -> bool:
    """Take a lock, unless that needs more than `limit_s`. Ctrl-C ends the wait."""
    began = time.monotonic()
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            return True
        if (waited := time.monotonic() - began) >= limit_s:
            return False
        if waiting_for and waited > QUIET_S:
            log.info("waiting for %s", waiting_for)
            waiting_for = ""
        time.sleep(min(0.05, 0.002 + waited / 10))


@contextmanager
def locked(path: Path, kind: int, waiting_for: str) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        acquire(descriptor, kind, waiting_for)
        yield
    finally:
        os.close(descriptor)


class FolderLock:
    """Shared by all who have the store open. Its data file is only replaced by one who is `alone`."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._descriptor = folder, os.open(folder, os.O_RDONLY)
        self._share()

    def _share(self) -> None:
        acquire(self._descriptor, fcntl.LOCK_SH, "the store to be upgraded, restored or swapped")

    @contextmanager
    def alone(self, limit_s: float = ALONE_S) -> Iterator[None]:
        try:
            if not acquire(self._descriptor, fcntl.LOCK_EX, "other commands to close the store", limit_s):
                raise StoreBusyError(f"another program keeps {self._folder} open: end it, and try again")
            yield
        finally:
            self._share()

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor = -1


class WriterLock:
    """Held by the store's one ingester, until it is closed or the process ends.

    The file also holds the writer's notes. They are overwritten in place, which works on a full disk.
    """

    def __init__(self, folder: Path) -> None:
        self._file = open_private(folder / LOCK, flags=0)
        if not acquire(self._file.fileno(), fcntl.LOCK_EX, limit_s=0.1):  # `has_writer` holds it for an instant
            self._file.close()
            raise StoreBusyError(
                f"another `zrstream watch`, `index` or `reindex` is already writing to {folder}: stop it first"
            )
        self.notes = writer_notes(folder)
        self.note(paused="")

    def note(self, **notes: str | int) -> None:
        self.notes |= notes
        with suppress(OSError):
            os.pwrite(self._file.fileno(), json.dumps(self.notes).encode().ljust(512), 0)

    def close(self) -> None:
        self._file.close()


def writer_notes(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads((folder / LOCK).read_bytes()))
    return {}


def has_writer(folder: Path) -> bool:
    if not exists(folder / LOCK):
        return False
    with open(folder / LOCK, "rb") as file:
        return not acquire(file.fileno(), fcntl.LOCK_SH, limit_s=0)
