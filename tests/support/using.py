"""The Python API, as tests use it."""

import numpy as np
from making import speech, wav
from scipy import signal


def rows(reader, kind):
    return list(reader.table(kind)[1])


def file_states(archive):
    return {name: state for name, state, *_ in rows(archive, "files")}


def main_topics(reader):
    return {name: topic for name, topic, *_ in reversed(rows(reader, "documents"))}


def put(archive, name, data):
    (archive.folder / name).write_bytes(data)
    return archive.add(archive.folder / name)


def scan(archive):
    """Note what is new and what has gone, and read nothing."""
    writer = archive.writer()
    writer.note_scan(writer.scan(), {file.name: file.signature for file in writer.files()})


def retold(number, speed=108):
    """The words of an example, as another recording."""
    return wav(signal.resample_poly(speech(number), 100, speed))


def muted(samples, start_s, end_s):
    return np.where(
        (np.arange(len(samples)) >= start_s * 16_000) & (np.arange(len(samples)) < end_s * 16_000), 0, samples
    )
