"""Private links. The store's folder keeps only the digest of each one's key, in a file of its own."""

import hashlib
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from zrstream.errors import UsageError
from zrstream.index import label_key, replacing

Role = Literal["listener", "curator"]

PREFIX = ".invitation-"
KEY_BYTES = 24
MAX_NAME_CHARACTERS = 100


class Invitation(msgspec.Struct, frozen=True):
    name: str
    role: Role
    time: float


class Invitations:
    """They are read at each use, so a revocation holds at once. Neither a backup nor a restore touches them."""

    def __init__(self, store: Path) -> None:
        self._folder = store
        self._passing: dict[Path, Invitation] = {}

    def _path(self, key: str) -> Path:
        return self._folder / (PREFIX + hashlib.sha256(key.encode(errors="replace")).hexdigest())

    def add(self, name: str, role: Role) -> str:
        """Returns the key, which cannot be had again."""
        if not (0 < len(name := " ".join(name.split())) <= MAX_NAME_CHARACTERS and name.isprintable()):
            raise UsageError(f"a name is 1 to {MAX_NAME_CHARACTERS} characters that can be printed")
        if self._named(name):
            raise UsageError(f"{name} has a link already: revoke it with --revoke, or choose another name")
        with replacing(self._path(key := secrets.token_urlsafe(KEY_BYTES)), durable=True) as file:
            file.write(msgspec.json.encode(Invitation(name, role, time.time())))
        return key

    def add_passing(self, role: Role) -> str:
        """One that ends with this process."""
        self._passing[self._path(key := secrets.token_urlsafe(KEY_BYTES))] = Invitation("", role, time.time())
        return key

    def of(self, key: str) -> Invitation | None:
        return self._passing.get(path := self._path(key)) or _read(path)

    def stored(self) -> dict[Path, Invitation]:
        """The earliest first."""
        found = {path: each for path in self._folder.glob(PREFIX + "*") if (each := _read(path))}
        return dict(sorted(found.items(), key=lambda item: item[1].time))

    def revoke(self, name: str) -> None:
        if not (paths := self._named(name)):
            raise UsageError(f"there is no link for {name}; `zrstream invite --list` lists them")
        for path in paths:
            path.unlink()

    def _named(self, name: str) -> list[Path]:
        return [path for path, each in self.stored().items() if label_key(each.name) == label_key(name)]


def _read(path: Path) -> Invitation | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=Invitation)
    return None


def link(address: str, key: str) -> str:
    return f"{address.rstrip('/')}/?key={key}"
