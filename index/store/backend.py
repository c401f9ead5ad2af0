"""The keys and bytes under a transaction: LMDB's own, or changes held in memory over a read-only view of them."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any, Protocol

import lmdb

from zrstream.index.store.pages import Pages, is_worthwhile

Raw = bytes | memoryview


class Backend(Protocol):
    def get(self, key: bytes) -> Raw | None: ...

    def scattered(self, keys: Sequence[bytes]) -> Sequence[Raw | None]:
        """As `get`, but where it can be helped, a value is not read from the disk until it is used."""

    def is_lazy(self) -> bool:
        """Whether `scattered` leaves values unread."""

    def at_random(self) -> AbstractContextManager[None]:
        """Meanwhile, no page is read ahead unasked."""

    def has(self, key: bytes) -> bool: ...

    def put(self, key: bytes, value: bytes) -> None: ...

    def delete(self, key: bytes) -> None: ...

    def keys(self, start: bytes, stop: bytes) -> Iterator[bytes]: ...


class Direct:
    def __init__(self, raw: "lmdb.Transaction[Any]") -> None:
        self._raw = raw

    def get(self, key: bytes) -> Raw | None:
        return self._raw.get(key)

    def scattered(self, keys: Sequence[bytes]) -> Sequence[Raw | None]:
        return list(map(self.get, keys))

    def is_lazy(self) -> bool:
        return False

    def at_random(self) -> AbstractContextManager[None]:
        return nullcontext()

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

    def __init__(self, raw: "lmdb.Transaction[Any]", environment: lmdb.Environment) -> None:
        super().__init__(raw)
        self._environment = environment

    @cached_property
    def _pages(self) -> Pages | None:
        return Pages(self._environment, self._raw) if is_worthwhile(self._environment) else None

    def scattered(self, keys: Sequence[bytes]) -> Sequence[Raw | None]:
        return self._pages.untouched(keys) if self._pages else super().scattered(keys)

    def is_lazy(self) -> bool:
        return self._pages is not None

    def at_random(self) -> AbstractContextManager[None]:
        return self._pages.at_random() if self._pages else nullcontext()


class Overlay:
    """Long work runs on one of these, so that it holds up nobody, and is then written in a moment."""

    def __init__(self, under: Backend) -> None:
        self._under = under
        self._changes: dict[bytes, bytes | None] = {}

    def get(self, key: bytes) -> Raw | None:
        return self._changes[key] if key in self._changes else self._under.get(key)

    def scattered(self, keys: Sequence[bytes]) -> Sequence[Raw | None]:
        stored = iter(self._under.scattered([key for key in keys if key not in self._changes]))
        return [self._changes[key] if key in self._changes else next(stored) for key in keys]

    def is_lazy(self) -> bool:
        return self._under.is_lazy()

    def at_random(self) -> AbstractContextManager[None]:
        return self._under.at_random()

    def has(self, key: bytes) -> bool:
        return self._changes[key] is not None if key in self._changes else self._under.has(key)

    def put(self, key: bytes, value: bytes) -> None:
        self._changes[key] = value

    def delete(self, key: bytes) -> None:
        self._changes[key] = None

    def keys(self, start: bytes, stop: bytes) -> Iterator[bytes]:
        changed = {key: value for key, value in self._changes.items() if start <= key < stop}
        added = sorted(key for key, value in changed.items() if value is not None)
        return heapq.merge(added, (key for key in self._under.keys(start, stop) if key not in changed))

    def write_to(self, target: Backend) -> None:
        for key, value in sorted(self._changes.items()):
            target.delete(key) if value is None else target.put(key, value)
