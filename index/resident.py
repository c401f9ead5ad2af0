"""An archive that a server keeps open for months, without standing in the way of `restore` or `reindex`."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from zrstream.index.archive import Archive
from zrstream.index.reader import Reader, StrPath
from zrstream.index.store.disk import DATA
from zrstream.index.store.environment import explained
from zrstream.index.store.locks import FolderLock


class Resident(Archive):
    """It holds the store's folder lock only `in_use`, and must be asked nothing at other times."""

    def __init__(self, store: StrPath, **options: Any) -> None:
        self._reopening = threading.Lock()
        super().__init__(store, **options)

    def _open(self) -> None:
        super()._open()
        self._inode, self._for_others = (self.path / DATA).stat().st_ino, super().public
        self._for_others._patches = self._patches
        self._lock.close()

    @property
    def public(self) -> Reader:
        """Always the same one. The two share what searches have loaded, so only one may search at a time."""
        return self._for_others

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """For any number of threads at once. A store that was swapped since the last use is opened afresh."""
        while True:
            with explained(self.path):
                lock = FolderLock(self.path)
            with closing(lock):
                if not self._was_swapped():
                    yield
                    return
            with self._reopening:
                if self._was_swapped():
                    self._inode = -1
                    self.close()
                    self._open()

    def _was_swapped(self) -> bool:
        with explained(self.path):
            return (self.path / DATA).stat().st_ino != self._inode
