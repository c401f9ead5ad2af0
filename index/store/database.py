"""The LMDB store: the only truth about an archive."""

import errno
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import lmdb
import numpy as np

from zrstream.errors import DiskFullError, StoreError
from zrstream.frames import ROW
from zrstream.graph.link import LINK
from zrstream.graph.occurrence import OCCURRENCE
from zrstream.index.store.disk import FILE_MODE, give_to_owner, make_private_folder, refuse_network_disk, replacing
from zrstream.index.store.records import FORMAT, File, Header, Label, PassageInfo, Recording, Snapshot
from zrstream.index.store.table import HASHED, NUMBER, TEXT, Codec, Table, as_array, as_json
from zrstream.matching.replay import REPLAY

MAP_BYTES = 1 << 42  # address space only; the file is as large as its data
MIXTURE = np.dtype([("topic", "<i4"), ("weight", "<f4")])
_JSON: Codec[Any] = Codec(lambda value: json.dumps(value).encode(), lambda raw: json.loads(bytes(raw)))


class Transaction:
    """The store's tables inside one transaction. Changes to `header` are saved with the rest."""

    def __init__(self, txn: lmdb.Transaction) -> None:
        self.headers = Table(txn, "meta", TEXT, as_json(Header))
        self.snapshots = Table(txn, "meta", TEXT, as_json(Snapshot))
        self.arrays = Table(txn, "arrays", TEXT, as_array("u1"))
        self.files = Table(txn, "files", HASHED, as_json(File))
        self.failures = Table(txn, "failures", HASHED, _JSON)
        self.recordings = Table(txn, "recordings", TEXT, as_json(Recording))
        self.fingerprints = Table(txn, "fingerprints", TEXT, as_array("u1"))
        self.withdrawn = Table(txn, "withdrawn", TEXT, as_array("u1"))
        self.passages = Table(txn, "passages", NUMBER, as_json(PassageInfo))
        self.voices = Table(txn, "voices", NUMBER, as_array("<f4"))
        self.speech = Table(txn, "speech", NUMBER, as_array(ROW))
        self.replays = Table(txn, "replays", NUMBER, as_array(REPLAY))
        self.links = Table(txn, "links", NUMBER, as_array(LINK))
        self.occurrences = Table(txn, "occurrences", NUMBER, as_array(OCCURRENCE))
        self.mixtures = Table(txn, "mixtures", NUMBER, as_array(MIXTURE))
        self.labels = Table(txn, "labels", TEXT, as_json(Label))
        self.successors = {kind: Table(txn, f"{kind}_heirs", NUMBER, NUMBER) for kind in ("topic", "term")}
        self.history = Table(txn, "history", NUMBER, _JSON)
        self.header = self.headers.get("header") or Header()

    @property
    def snapshot(self) -> Snapshot | None:
        return self.snapshots.get("snapshot")


class Store:
    """An open store. A process may open each store only once."""

    def __init__(self, path: Path, create: bool = False) -> None:
        self.path = path.absolute()
        with _explained(self.path):
            if not (self.path / "data.mdb").exists():
                if not create:
                    raise StoreError(f"there is no store at {self.path}: run `zrstream index`, or give --store")
                refuse_network_disk(self.path)
                make_private_folder(self.path)
            # Read-ahead stays on: the binding touches every page of a value, and a passage's are over a hundred.
            self._env = lmdb.open(str(self.path), map_size=MAP_BYTES, max_readers=1024, mode=FILE_MODE)
            try:
                self._check_format()
            except BaseException:
                self._env.close()
                raise
            for name in ("data.mdb", "lock.mdb"):
                give_to_owner(self.path / name)

    def _check_format(self) -> None:
        statistics = self._env.stat()
        if not statistics["entries"]:
            with self._env.begin(write=True) as raw:
                txn = Transaction(raw)
                txn.headers["header"] = txn.header
        used = sum(statistics[kind] for kind in ("branch_pages", "leaf_pages", "overflow_pages")) * statistics["psize"]
        if (self.path / "data.mdb").stat().st_size < used:
            raise StoreError(f"the store at {self.path} is cut short: restore it from a backup")
        with self._env.begin() as raw:
            version = json.loads(raw.get(b"meta/header", b"{}")).get("format")
        if version is None:
            raise StoreError(f"{self.path} holds a database that is not a zrstream store")
        if version != FORMAT:
            raise StoreError(f"{self.path} has store format {version}, from a newer release; this one reads {FORMAT}")

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """A consistent view. Keep it short: while it lasts, the writer cannot reuse freed pages."""
        with _explained(self.path), self._env.begin(buffers=True) as txn:
            yield Transaction(txn)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """One transaction: all of it is stored, or none."""
        with _explained(self.path):
            self._env.reader_check()
            with self._env.begin(write=True, buffers=True) as raw:
                txn = Transaction(raw)
                yield txn
                if txn.header != txn.headers["header"]:
                    txn.headers["header"] = txn.header

    def copy(self, folder: Path) -> None:
        """A compact copy, without the freed pages."""
        with _explained(folder), replacing(folder / "data.mdb") as file:
            self._env.copyfd(file.fileno(), compact=True)
            os.fsync(file.fileno())

    def close(self) -> None:
        self._env.close()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (lmdb.Error, PermissionError) as error:
        code = getattr(error, "code", errno.EACCES if isinstance(error, PermissionError) else 0)
        if code == errno.EACCES:
            raise StoreError(f"no permission to use the store at {path}: join the group that owns it") from error
        if isinstance(error, lmdb.DiskError) or code in (errno.EDQUOT, errno.EFBIG, errno.EIO):
            raise DiskFullError(f"cannot write to {path}: the disk is full or failing") from error
        raise StoreError(f"cannot use the store at {path}: {error}") from error
