"""The LMDB store: the only truth about an archive."""

import fcntl
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import lmdb
from msgspec.structs import replace

from zrstream.errors import DamageError, StoreError
from zrstream.index.store import ledger
from zrstream.index.store.backend import Direct, Mapped, Overlay
from zrstream.index.store.disk import DATA, SEAL, draft_of, exists, open_private, replacing
from zrstream.index.store.environment import explained, missing_bytes, open_environment
from zrstream.index.store.locks import WriterLock, locked
from zrstream.index.store.pages import Pages
from zrstream.index.store.records import FORMAT, Header
from zrstream.index.store.table import TEXT, Table, as_json
from zrstream.index.store.transaction import Transaction

FORMAT_KEY = b"meta/header"  # bare JSON in every format, so that any release can tell what it has before it
COMMITTING = ".committing"
FILLER = b"~filler/"


class OutdatedError(Exception):
    """Someone else has changed what a staged change rests on."""


class Store:
    """An open data file, of this format or an earlier one. A process may open each only once."""

    def __init__(self, path: Path, writable: bool = True) -> None:
        self.path = path.absolute()
        self._base: Header | None = None  # of the change that is being staged
        with explained(self.path):
            if not (self.path / DATA).stat().st_size:
                raise DamageError(f"{DATA} is empty")
            self._env = open_environment(self.path, writable)
            try:
                self.writable = not self._env.flags()["readonly"]
                self._check_length()
                self.format = self._read_format()
                with self.raw() as raw:
                    self._pages = Pages(self._env, raw)
            except BaseException:
                self._env.close()
                raise

    @staticmethod
    def create(path: Path) -> None:
        """An empty store, whole or not at all."""
        draft = path / draft_of(path / DATA)
        with explained(path), closing(WriterLock(path)):
            open_private(draft).close()
            try:
                with lmdb.open(str(draft), subdir=False, lock=False) as env, env.begin(write=True) as raw:
                    raw.put(FORMAT_KEY, json.dumps({"format": FORMAT}).encode())
                    Table(Direct(raw), "meta", TEXT, as_json(Header))["store"] = Header()
                if not exists(path / DATA):
                    draft.replace(path / DATA)
            finally:
                draft.unlink(missing_ok=True)

    def _check_length(self) -> None:
        """LMDB would die on a page past the end. It may leave free ones unwritten there, which `write` then adds."""
        if missing_bytes(self._env):
            with self.at_rest():
                if missing_bytes(self._env) and not exists(self.path / COMMITTING):
                    raise DamageError(f"{DATA} is cut short")

    def _read_format(self) -> int:
        with self.raw() as raw, suppress(ValueError, KeyError, TypeError):
            if (version := int(json.loads(bytes(raw.get(FORMAT_KEY, b"")))["format"])) > FORMAT:
                raise StoreError(
                    f"{self.path} has store format {version}, from a newer release; this one reads {FORMAT}"
                )
            if version > 0:
                return version
        raise DamageError("it has no header that zrstream wrote")

    @property
    def _many_pages(self) -> Pages | None:
        return self._pages if self._pages.are_many else None

    @contextmanager
    def raw(self) -> Iterator[lmdb.Transaction[Any]]:
        """A reader that LMDB cannot list keeps writers out in its own way."""
        guard = nullcontext() if self.writable else self.at_rest()
        with explained(self.path), guard, self._env.begin(buffers=True) as raw:
            yield raw

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """A consistent view. Keep it short: while it lasts, the writer cannot reuse freed pages."""
        with self.raw() as raw:
            yield Transaction(Mapped(raw, self._many_pages))

    @contextmanager
    def trial(self) -> Iterator[Transaction]:
        """A view that can be changed, to see what would follow. Nothing is stored."""
        with self.raw() as raw:
            yield Transaction(Overlay(Mapped(raw, self._many_pages)))

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """One transaction: all of it is stored, or none. Others wait for it, so long work uses `change`."""
        with self._turn(), self._env.begin(write=True, buffers=True) as raw:
            self._env.reader_check()
            txn = Transaction(Direct(raw, self._many_pages))
            before = txn.headers["store"]
            yield txn
            if txn.header != before:
                txn.headers["store"] = txn.header
            with ledger.ahead_of_commit(self.path, txn) if txn.header.consents != before.consents else nullcontext():
                self._commit(raw)

    def _commit(self, raw: lmdb.Transaction[Any]) -> None:
        open_private(self.path / COMMITTING, flags=0).close()
        last = self._env.info()["last_txnid"]
        raw.commit()
        if missing := missing_bytes(self._env):
            os.truncate(self.path / DATA, (self.path / DATA).stat().st_size + missing)
            self._env.sync(True)
        if self._env.info()["last_txnid"] != last:
            (self.path / SEAL).unlink(missing_ok=True)
        (self.path / COMMITTING).unlink()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Nobody else commits meanwhile. Unlike LMDB's own lock, this one can be interrupted."""
        self.require_writable()
        with explained(self.path), locked(self.path / DATA, fcntl.LOCK_EX, "another command to finish with the store"):
            yield

    def require_writable(self) -> None:
        if not self.writable:
            raise StoreError("this store can be read but not changed: check its rights, and that its disk has room")

    def change[T](self, work: Callable[[Transaction], T]) -> T:
        """Do long work beside the store, then write it in a moment. If its ground has shifted, it is done again."""
        while True:
            with suppress(OutdatedError):
                try:
                    with self.trial() as staged:
                        base = self._base = staged.headers["store"]
                        result = work(staged)
                finally:
                    self._base = None
                assert isinstance(staged.backend, Overlay)
                with self.write() as txn:
                    _check_current(base, txn.header)
                    staged.backend.write_to(txn.backend)
                    staged.header.revision += txn.header.revision - base.revision
                    txn.header = staged.header
                return result

    def check_current(self) -> None:
        """Called during the work of `change`, to give it up as soon as it is in vain."""
        if self._base is not None:
            with self.read() as txn:
                _check_current(self._base, txn.header)

    def at_rest(self) -> AbstractContextManager[None]:
        """The data file holds still meanwhile."""
        return locked(self.path / DATA, fcntl.LOCK_SH, "a change to the store")

    def overwrite_freed_pages(self, patience_s: float) -> bool:
        """Have LMDB fill every free page with zeros. False if a reader still uses the old ones after `patience_s`."""

        def fill(count: int) -> None:
            zeros = bytes(self._env.stat()["psize"] * 3 // 4)  # a page of its own
            with self.write() as txn:
                txn.header.purges += 1
                for key in list(txn.backend.keys(FILLER, FILLER + b"\xff")):
                    txn.backend.delete(key)
                for number in range(count):
                    txn.backend.put(FILLER + number.to_bytes(8, "big"), zeros)

        freed_by, deadline = self._env.info()["last_txnid"], time.monotonic() + patience_s
        for count in (1, 0):  # LMDB also keeps the pages of the last two transactions
            fill(count)
        while min(self._readers(), default=freed_by + 1) <= freed_by:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.02)
        used = sum(self._env.stat()[kind] for kind in ("branch_pages", "leaf_pages", "overflow_pages"))
        fill(self._env.info()["last_pgno"] - used)
        fill(0)
        return True

    def _readers(self) -> list[int]:
        """The transaction that each is reading."""
        self._env.reader_check()
        return [int(line.split()[-1]) for line in self._env.readers().splitlines() if line.split()[-1].isdecimal()]

    def copy(self, folder: Path) -> None:
        """A compact copy, without the freed pages."""
        guard = nullcontext() if self.writable else self.at_rest()
        with explained(folder), guard, replacing(folder / DATA, durable=True) as file:
            self._env.copyfd(file.fileno(), compact=True)

    def close(self) -> None:
        self._env.close()


def _check_current(base: Header, now: Header) -> None:
    """Hiding a term only raises the revision, and a label does not even that."""
    if replace(now, revision=base.revision) != base:
        raise OutdatedError
