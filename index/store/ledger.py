"""A copy of the withdrawals and restrictions beside the database, so that they outlive its loss or its restoring.

It is written before the transaction that changes them is committed, and so is never behind the database.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from zrstream.errors import DamageError
from zrstream.index.store.disk import exists, make_subfolder, replacing
from zrstream.index.store.records import Consent
from zrstream.index.store.table import as_json, sealed, unsealed
from zrstream.index.store.transaction import Transaction

FOLDER = ".consent"  # with a dot, so that `rm *` before a restore by hand leaves it


class Ledger(Struct):
    consents: list[Consent]
    lifted: dict[str, float]


def sounds_of(consent: Consent) -> list[str]:
    return list(dict.fromkeys([*(place.sound for place in consent.places), *consent.originals, *consent.admitted]))


def serial(store: Path) -> int | None:
    """The header's `consents` when the ledger was written. It is the name of its file, and so is cheap to ask for."""
    return max((int(path.stem) for path in (store / FOLDER).glob("[0-9]*.json")), default=None)


def read(store: Path) -> tuple[Ledger, dict[str, NDArray[np.uint8]]]:
    """The ledger and its fingerprints; empty if there is none."""
    while (number := serial(store)) is not None:
        try:
            ledger = as_json(Ledger).decode(_load(store / FOLDER / f"{number}.json"))
            sounds = {sound for consent in ledger.consents for sound in sounds_of(consent)}
            return ledger, {sound: np.frombuffer(_load(_sound_file(store, sound)), np.uint8) for sound in sounds}
        except DamageError:
            if serial(store) == number:  # else it was replaced meanwhile
                raise
    return Ledger([], {}), {}


def discard_damaged(store: Path) -> None:
    """Delete the fingerprints that fail their checksums, so that the next change writes them again."""
    for path in (store / FOLDER).glob("*.sound"):
        try:
            _load(path)
        except DamageError:
            path.unlink()


def of(txn: Transaction) -> Ledger:
    return Ledger(list(txn.consents.values()), dict(txn.lifted.items()))


@contextmanager
def ahead_of_commit(store: Path, txn: Transaction) -> Iterator[None]:
    """Write the transaction's ledger. It replaces the last one if the body, which commits, succeeds."""
    make_subfolder(store / FOLDER)
    ledger, path = of(txn), store / FOLDER / f"{txn.header.consents}.json"
    files = {_sound_file(store, sound): sound for consent in ledger.consents for sound in sounds_of(consent)}
    for file, sound in files.items():
        if not exists(file):
            _save(file, txn.fingerprints[sound].tobytes())
    _save(path, as_json(Ledger).encode(ledger))
    try:
        yield
    except Exception:
        path.unlink()
        raise
    for old in set((store / FOLDER).iterdir()).difference(files, [path]):
        with suppress(OSError):
            old.unlink()


def _sound_file(store: Path, sound: str) -> Path:
    return store / FOLDER / f"{hashlib.sha256(sound.encode()).hexdigest()[:32]}.sound"


def _save(path: Path, data: bytes) -> None:
    with replacing(path, durable=True) as file:
        file.write(sealed(f"{FOLDER}/{path.name}".encode(), data))


def _load(path: Path) -> bytes:
    try:
        return unsealed(f"{FOLDER}/{path.name}".encode(), path.read_bytes())
    except FileNotFoundError as error:
        raise DamageError(f"{FOLDER}/{path.name} is missing") from error
