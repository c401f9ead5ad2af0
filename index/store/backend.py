"""The keys and bytes under a transaction: LMDB's own, or changes held in memory over a read-only view of them."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

import lmdb

from zrstream.index.store.pages import Pages
from zrstream.spread import Spread

Raw = bytes | memoryview


class Backend(Protocol):
    pages: Pages | None  # those of a large store

    def get(self, key: bytes) -> Raw | None: ...

    def scattered(self, keys: Sequence[bytes], whole: bool, spread: Spread) -> Sequence[Raw | None]:
        """As `get`, but without waiting for the disk if it can be helped. Those wanted `whole` are asked for."""

    def has(self, key: bytes) -> bool: ...

    def put(self, key: bytes, value: bytes) -> None: ...

    def delete(self, key: bytes) -> None: ...

    def keys(self, start: bytes, stop: bytes) -> Iterator[bytes]: ...


class Direct:
    def __init__(self, raw: lmdb.Transaction[Any], pages: Pages | None = None) -> None:
        self._raw, self.pages = raw, pages

    def get(self, key: bytes) -> Raw | None:
        return self._raw.get(key)

    def scattered(self, keys: Sequence[bytes], whole: bool, spread: Spread) -> Sequence[Raw | None]:
        if whole and self.pages and (root := self.pages.root_of(self._raw.id() - 1)):
            self.pages.located(root, keys, whole, spread)  # as they were before this transaction wrote any
        return list(map(self.get, keys))

    def has(self, key: bytes) -> bool:
        return bool(self._raw.cursor().set_key(key))

    def put(self, key: bytes, value: bytes) -> None:
        self._raw.put(key, value)

    def delete(self, key: bytes) -> None:
        self._raw.delete(key)

    def keys(self, start: bytes, stop: bytes) -> Iterator[bytes]:
        if (cursor := self._raw.cursor()).set_range(start):
            for raw in cursor.iternext(values=False):
                if (key := bytes(raw)) >= stop:
                    return
                yield key


class Mapped(Direct):
    """A read transaction: all that it sees lies in the file."""

    def __init__(self, raw: lmdb.Transaction[Any], pages: Pages | None) -> None:
        super().__init__(raw, pages)
        self._root = pages.root_of(raw.id()) if pages else None

    def scattered(self, keys: Sequence[bytes], whole: bool, spread: Spread) -> Sequence[Raw | None]:
        if self.pages and self._root:
            return self.pages.untouched(self._root, keys, whole, spread)
        return list(map(self.get, keys))


class Overlay:
    """Long work runs on one of these, so that it holds up nobody, and is then written in a moment."""

    def __init__(self, under: Backend) -> None:
        self._under, self.pages = under, under.pages
        self._changes: dict[bytes, bytes | None] = {}

    def get(self, key: bytes) -> Raw | None:
        return self._changes[key] if key in self._changes else self._under.get(key)

    def scattered(self, keys: Sequence[bytes], whole: bool, spread: Spread) -> Sequence[Raw | None]:
        stored = iter(self._under.scattered([key for key in keys if key not in self._changes], whole, spread))
        return [self._changes[key] if key in self._changes else next(stored) for key in keys]

    def has(self, key: bytes) -> bool:
        return self._changes[key] is not None if key in self._changes else self._under.has(key)

    def put(self, key: bytes, value: bytes) -> None:
        self._changes[key] = value

    def delete(self, key: bytes) -> None:
        self._changes[key] = None

    def keys(self, start: bytes, stop: bytes) -> Iterator[bytes]:
        changed = {key: self._changes[key] for key in self._changes if start <= key < stop}
        added = sorted(key for key, value in changed.items() if value is not None)
        return heapq.merge(added, (key for key in self._under.keys(start, stop) if key not in changed))

    def write_to(self, target: Backend) -> None:
        with at_random(target):
            for key, value in sorted(self._changes.items()):
                target.delete(key) if value is None else target.put(key, value)


def at_random(backend: Backend) -> AbstractContextManager[None]:
    """For work on small records all over a large store."""
    return backend.pages.at_random() if backend.pages else nullcontext()
