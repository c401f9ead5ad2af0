"""`patches.faiss`: a line of JSON, a table of the lists, a checksum of those two, and the lists."""

import json
import logging
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import faiss
import numpy as np

from zrstream.index.store.disk import replacing
from zrstream.index.store.quantiser import FIRST
from zrstream.index.store.segment import ENTRY, Segment, Source, entries_of

log = logging.getLogger(__name__)

LAYOUT, WHOLE = 3, 2  # the second holds FAISS's own form of one segment; earlier ones may hold wrong codes
CHECKSUM_BYTES = 4


def write(path: Path, generation: str, segments: dict[str, Segment], passages: dict[int, int]) -> None:
    """Without the file, the next start is only slower."""
    lists = [each for segment in segments.values() for each in segment.stored()]
    heading = {"layout": LAYOUT, "generation": generation, "segments": list(segments), "lists": len(lists)}
    heading["bytes"] = sum(len(part) for _, parts in lists for part in parts)
    head = json.dumps(heading | {"passages": sorted(passages.items())}).encode() + b"\n" + entries_of(lists).tobytes()
    try:
        with replacing(path) as file:
            file.write(head + zlib.crc32(head).to_bytes(CHECKSUM_BYTES, "big"))
            for _, parts in lists:
                file.writelines(part.data for part in parts)
    except OSError as error:
        log.warning("cannot write %s: %s", path, error)


def attach(path: Path, generation: str, segments: dict[str, Segment]) -> dict[int, int]:
    """Let empty segments stand for the file's. Returns its passages, or none if it is lost or holds another index."""
    with suppress(OSError, ValueError, KeyError, TypeError), open(path, "rb") as file:
        heading = json.loads(line := file.readline())
        if heading["generation"] != generation or heading["layout"] not in (WHOLE, LAYOUT):
            return {}
        if heading["layout"] == WHOLE:
            return dict(heading["passages"]) if _read_whole(file, line, segments[FIRST]) else {}
        names = heading["segments"]
        if names != list(segments)[: len(names)] or heading["lists"] != sum(segments[name].lists for name in names):
            return {}
        table = file.read(heading["lists"] * ENTRY.itemsize)
        is_sound = zlib.crc32(line + table).to_bytes(CHECKSUM_BYTES, "big") == file.read(CHECKSUM_BYTES)
        if not is_sound or os.fstat(file.fileno()).st_size != file.tell() + heading["bytes"]:
            log.warning("%s is damaged; rebuilding it from the store", path)
            return {}
        entries, source = np.frombuffer(table, ENTRY), Source(file)
        for segment in (segments[name] for name in names):
            segment.attach(source, entries[: segment.lists])
            entries = entries[segment.lists :]
        return dict(heading["passages"])
    return {}


def _read_whole(file: BinaryIO, line: bytes, segment: Segment) -> bool:
    rest = np.fromfile(file, np.uint8)
    index, checksum = rest[:-CHECKSUM_BYTES], rest[-CHECKSUM_BYTES:].tobytes()
    if sound := zlib.crc32(index.data, zlib.crc32(line)).to_bytes(CHECKSUM_BYTES, "big") == checksum:
        segment.index = faiss.deserialize_index(index)
    return sound
