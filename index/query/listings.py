"""Everything of one kind, row by row. No transaction stays open while the caller handles a row."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from zrstream.graph.link import Links, regions_of, sureness
from zrstream.graph.occurrence import OCCURRENCE, sure
from zrstream.groups import slices
from zrstream.index.decisions import labels
from zrstream.index.ingest import file_states
from zrstream.index.query import queries
from zrstream.index.store import link_graph
from zrstream.index.store.database import Store, Transaction
from zrstream.index.store.records import printable
from zrstream.span import Spans, passage_of

CHUNK_PASSAGES = 100


def files(store: Store) -> list[tuple[str, str, float, str]]:
    with store.read() as txn:
        rows = [(file, txn.recordings.get(file.digest)) for file in txn.files.values()]
    return sorted((printable(f.name), f.state, round(known.seconds, 2) if known else 0, f.reason) for f, known in rows)


def failures(store: Store, limit: int) -> list[tuple[str, str]]:
    """Some of the failed files, and why."""
    with store.read() as txn:
        return sorted((printable(name), txn.files[name].reason) for name in islice(txn.failures.values(), limit))


def documents(store: Store) -> list[tuple[str, int, float, str]]:
    with store.read() as txn:
        return [
            (file_states.name_of(recording), topic, weight, labels.of(txn, "topic", topic).text)
            for recording in queries.indexed(txn)
            for topic, weight in queries.recording_topics(txn, recording)
        ]


def passages(store: Store) -> list[tuple[str, float, float, int, float, str]]:
    with store.read() as txn:
        return [
            (file_states.name_of(recording), s.start, s.end, s.topic, s.weight, labels.of(txn, "topic", s.topic).text)
            for recording in queries.indexed(txn)
            for s in queries.timeline(txn, recording, every_topic=True)
        ]


def summaries(store: Store) -> list[tuple[int, int, str, float, float, int, str, str]]:
    with store.read() as txn:
        return [
            (topic.id, rank, clip.file, clip.start, clip.end, clip.term, topic.label, clip.label)
            for topic in queries.topics(txn)
            for rank, clip in enumerate(topic.clips, 1)
        ]


def history(store: Store) -> list[tuple[int, str, int, int | str]]:
    with store.read() as txn:
        return [(round(e["time"]), e["event"], e["topic"], e["other"] or "") for e in txn.history.values()]


def label_rows(store: Store) -> list[tuple[str, int, str, str]]:
    """Every current topic, named or not, and every term that has a label."""
    with store.read() as txn:
        rows = {("topic", topic.id): ("", "") for topic in queries.topics(txn)}
        for kind, number, label in labels.every(txn):
            if number not in txn.successors[kind]:
                rows[kind, number] = label.text, "" if kind == "topic" else "yes" if label.hidden else "no"
    return [(*key, *cells) for key, cells in rows.items()]


def terms(store: Store) -> Iterator[tuple[int, str, float, float, str]]:
    with store.read() as txn:
        found = sure(np.frombuffer(b"".join(part.data for part in txn.occurrences.values()), OCCURRENCE))
        names = {number: label.text for kind, number, label in labels.every(txn) if kind == "term"}
        places = places_of(txn, found["span"])
    for n in np.argsort(found["term"], kind="stable"):
        term = int(found["term"][n])
        file, start, end = places[n]
        yield term, file, start, end, names.get(term, "")


def links(store: Store) -> Iterator[tuple[str, float, float, str, float, float, float]]:
    for chunk in link_chunks(store):
        with store.read() as txn:
            far, near = (places_of(txn, spans) for spans in regions_of(chunk))
        for a, b, score in zip(near, far, sureness(chunk).astype(float).round(4).tolist(), strict=True):
            if a[0] and b[0]:
                yield *a, *b, score


def link_chunks(store: Store) -> Iterator[Links]:
    """Each link once: the half that its later end holds."""
    with store.read() as txn:
        alive = np.array(txn.passages.keys(), np.int64)
    for start in range(0, len(alive), CHUNK_PASSAGES):
        with store.read() as txn:
            halves = link_graph.links_of(txn, alive[start], alive[start : start + CHUNK_PASSAGES][-1] + 1, alive)
        yield halves[halves["interval"] > halves["other"]]


def places_of(txn: Transaction, spans: Spans) -> list[tuple[str, float, float]]:
    """File, start and end; the file is empty if its passage has gone."""
    names, times = np.full(len(spans), "", object), np.zeros((2, len(spans)))
    order = np.argsort(spans, kind="stable")
    for passage, part in slices(passage_of(spans[order])):
        if name := queries.passage_name(txn, passage):
            names[order[part]], times[:, order[part]] = name, queries.seconds_of(txn, passage, spans[order[part]])
    return list(zip(names.tolist(), *times.tolist(), strict=True))
