"""The keys under one prefix, inside one transaction, as a typed mapping whose records carry checksums.

Prefixes stand in for named databases, which a reader could only open by waiting for the writer.
"""

import hashlib
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import DTypeLike, NDArray

from zrstream.errors import DamageError
from zrstream.index.store.backend import Backend, Raw
from zrstream.spread import ALONE, Spread

CHECKSUM_BYTES = 4


@dataclass(frozen=True)
class Codec[V]:
    encode: Callable[[V], bytes]
    decode: Callable[[Any], V]


NUMBER: Codec[int] = Codec(lambda number: int(number).to_bytes(8, "big"), lambda raw: int.from_bytes(raw, "big"))
TEXT: Codec[str] = Codec(str.encode, lambda raw: str(raw, "utf-8"))
# A path can be longer than a key may be. Such a key cannot be read back; its record holds the name.
HASHED: Codec[str] = Codec(lambda name: hashlib.sha256(os.fsencode(name)).digest()[:16], lambda raw: bytes(raw).hex())


def as_json[V](kind: type[V]) -> Codec[V]:
    """msgspec's own JSON would refuse the names that are not UTF-8."""
    return Codec(
        lambda record: json.dumps(msgspec.to_builtins(record)).encode(),
        lambda raw: msgspec.convert(json.loads(bytes(raw)), kind),
    )


def as_plain_json[V](kind: type[V]) -> Codec[V]:
    """Several times as fast, for a record that holds no name of a file."""
    return Codec(msgspec.json.encode, msgspec.json.Decoder(kind).decode)


def as_array(dtype: DTypeLike) -> Codec[NDArray[Any]]:
    dtype = np.dtype(dtype)
    return Codec(lambda array: np.asarray(array, dtype).tobytes(), lambda raw: np.frombuffer(raw, dtype))


def sealed(key: bytes, value: Raw) -> bytes:
    """The value, then the CRC-32 of the key and the value."""
    return b"".join([value, zlib.crc32(value, zlib.crc32(key)).to_bytes(CHECKSUM_BYTES, "big")])


def unsealed(key: bytes, raw: Raw) -> bytes:
    return bytes(_verified(key, raw))


def _verified(key: bytes, raw: Raw) -> memoryview:
    value = memoryview(raw)[:-CHECKSUM_BYTES]
    if zlib.crc32(value, zlib.crc32(key)).to_bytes(CHECKSUM_BYTES, "big") != raw[-CHECKSUM_BYTES:]:
        table, _, rest = key.partition(b"/")
        name = rest.decode() if rest.isascii() and rest.decode().isprintable() else rest.hex().lstrip("0") or "0"
        raise DamageError(f"record {name} of {ascii(table)[1:]} fails its checksum")
    return value


class Table[K, V]:
    """Values are verified copies, and outlive the transaction, except those of `each`, `peek` and `scattered`."""

    def __init__(self, backend: Backend, name: str, key: Codec[K], value: Codec[V]) -> None:
        self._backend, self._prefix, self._key, self._value = backend, name.encode() + b"/", key, value

    def get(self, key: K) -> V | None:
        return self._load(self._prefix + self._key.encode(key))

    def joined(self, keys: Iterable[K], scattered: bool = False, spread: Spread = ALONE) -> V:
        """The arrays of those keys that have one, end to end."""
        return self._value.decode(b"".join(self.each(keys, scattered, spread)))

    def each(self, keys: Iterable[K], scattered: bool = False, spread: Spread = ALONE) -> list[Raw]:
        """The verified bytes of each key, or none. They lie in the map, as those of `peek` do."""
        wholes, backend = [self._prefix + self._key.encode(key) for key in keys], self._backend
        raws = backend.scattered(wholes, True, spread) if scattered else map(backend.get, wholes)
        return [b"" if raw is None else _verified(key, raw) for key, raw in zip(wholes, raws, strict=True)]

    def _load(self, key: bytes) -> V | None:
        raw = self._backend.get(key)
        return None if raw is None else self._value.decode(unsealed(key, raw))

    def peek(self, key: K) -> V | None:
        """The value in the map itself, unverified: drop it before the next write and before the transaction ends."""
        return self._in_place(self._backend.get(self._prefix + self._key.encode(key)))

    def scattered(self, keys: Iterable[K], whole: bool = False, spread: Spread = ALONE) -> list[V | None]:
        """As `peek`, for many values all over a large store. Unless they are wanted `whole`, none is read yet."""
        raws = self._backend.scattered([self._prefix + self._key.encode(key) for key in keys], whole, spread)
        return list(map(self._in_place, raws))

    def _in_place(self, raw: Raw | None) -> V | None:
        return None if raw is None else self._value.decode(memoryview(raw)[:-CHECKSUM_BYTES])

    def __getitem__(self, key: K) -> V:
        if (value := self.get(key)) is None:
            raise DamageError(f"record {key} of '{self._prefix[:-1].decode()}' is missing")
        return value

    def __setitem__(self, key: K, value: V) -> None:
        self.put_encoded(key, self._value.encode(value))

    def put_encoded(self, key: K, raw: Raw) -> None:
        whole = self._prefix + self._key.encode(key)
        self._backend.put(whole, sealed(whole, raw))

    def __contains__(self, key: K) -> bool:
        return self._backend.has(self._prefix + self._key.encode(key))

    def discard(self, key: K) -> None:
        self._backend.delete(self._prefix + self._key.encode(key))

    def clear(self) -> None:
        for key in list(self._walk()):
            self._backend.delete(key)

    def keys(self) -> list[K]:
        return [self._key.decode(key[len(self._prefix) :]) for key in self._walk()]

    def items(self, start: K | None = None, stop: K | None = None) -> Iterator[tuple[K, V]]:
        for key in self._walk(start, stop):
            if (value := self._load(key)) is not None:
                yield self._key.decode(key[len(self._prefix) :]), value

    def values(self, start: K | None = None, stop: K | None = None) -> Iterator[V]:
        return (value for _, value in self.items(start, stop))

    def _walk(self, start: K | None = None, stop: K | None = None) -> Iterator[bytes]:
        limit = self._prefix[:-1] + b"0" if stop is None else self._prefix + self._key.encode(stop)  # "0" follows "/"
        return self._backend.keys(self._prefix + (b"" if start is None else self._key.encode(start)), limit)
