"""The keys under one prefix, inside one LMDB transaction, as a typed mapping.

Prefixes stand in for named databases, which a reader could only open by waiting for the writer.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import lmdb
import numpy as np
from numpy.typing import DTypeLike, NDArray

K = TypeVar("K")
V = TypeVar("V")


@dataclass(frozen=True)
class Codec(Generic[V]):
    encode: Callable[[V], bytes]
    decode: Callable[[Any], V]


NUMBER: Codec[int] = Codec(lambda number: int(number).to_bytes(8, "big"), lambda raw: int.from_bytes(raw, "big"))
TEXT: Codec[str] = Codec(str.encode, lambda raw: str(raw, "utf-8"))
# A path can be longer than a key may be. Such a key cannot be read back; its record holds the name.
HASHED: Codec[str] = Codec(lambda name: hashlib.sha256(os.fsencode(name)).digest()[:16], lambda raw: bytes(raw).hex())


def as_json(kind: Callable[..., V]) -> Codec[V]:
    return Codec(lambda record: json.dumps(vars(record)).encode(), lambda raw: kind(**json.loads(bytes(raw))))


def as_array(dtype: DTypeLike) -> Codec[NDArray[Any]]:
    dtype = np.dtype(dtype)
    return Codec(lambda array: np.asarray(array, dtype).tobytes(), lambda raw: np.frombuffer(raw, dtype))


class Table(Generic[K, V]):
    """Values are copies, and outlive the transaction, except those of `peek`."""

    def __init__(self, txn: lmdb.Transaction, name: str, key: Codec[K], value: Codec[V]) -> None:
        self._txn, self._prefix, self._key, self._value = txn, name.encode() + b"/", key, value

    def get(self, key: K) -> V | None:
        raw = self._txn.get(self._prefix + self._key.encode(key))
        return None if raw is None else self._value.decode(bytes(raw))

    def peek(self, key: K) -> V | None:
        """The value in the map itself: it must be dropped before the next write and before the transaction ends."""
        raw = self._txn.get(self._prefix + self._key.encode(key))
        return None if raw is None else self._value.decode(raw)

    def __getitem__(self, key: K) -> V:
        if (value := self.get(key)) is None:
            raise KeyError(key)
        return value

    def __setitem__(self, key: K, value: V) -> None:
        self._txn.put(self._prefix + self._key.encode(key), self._value.encode(value))

    def __contains__(self, key: K) -> bool:
        return bool(self._txn.cursor().set_key(self._prefix + self._key.encode(key)))

    def discard(self, key: K) -> None:
        self._txn.delete(self._prefix + self._key.encode(key))

    def clear(self) -> None:
        for raw in [raw for raw, _ in self._walk()]:
            self._txn.delete(raw)

    def keys(self) -> list[K]:
        return [self._key.decode(raw[len(self._prefix) :]) for raw, _ in self._walk()]

    def items(self, start: K | None = None, stop: K | None = None) -> Iterator[tuple[K, V]]:
        for raw, cursor in self._walk(start, stop):
            yield self._key.decode(raw[len(self._prefix) :]), self._value.decode(bytes(cursor.value()))

    def values(self, start: K | None = None, stop: K | None = None) -> Iterator[V]:
        return (self._value.decode(bytes(cursor.value())) for _, cursor in self._walk(start, stop))

    def _walk(self, start: K | None = None, stop: K | None = None) -> Iterator[tuple[bytes, lmdb.Cursor]]:
        cursor = self._txn.cursor()
        limit = self._prefix[:-1] + b"0" if stop is None else self._prefix + self._key.encode(stop)  # "0" follows "/"
        more = cursor.set_range(self._prefix + (b"" if start is None else self._key.encode(start)))
        while more and (raw := bytes(cursor.key())) < limit:
            yield raw, cursor
            more = cursor.next()
