"""Everything of one kind, row by row. No transaction stays open while the caller handles a row."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from zrstream.groups import slices
from zrstream.index import catalogue, graph, labels, queries
from zrstream.index.records import shown
from zrstream.index.store import Store, View
from zrstream.link import Links, regions_of, sureness
from zrstream.occurrence import OCCURRENCE, sure
from zrstream.span import Spans, passage_of

CHUNK_PASSAGES = 100


def files(store: Store) -> list[tuple[str, str, float, str]]:
    with store.read() as view:
        rows = [(file, view.recordings.get(file.digest)) for file in view.files.values()]
    return sorted((shown(f.name), f.state, round(known.seconds, 2) if known else 0, f.reason) for f, known in rows)


def failures(store: Store, limit: int) -> list[tuple[str, str]]:
    """Some of the failed files, and why."""
    with store.read() as view:
        return sorted((shown(name), view.files[name].reason) for name in islice(view.failures.values(), limit))


def documents(store: Store) -> list[tuple[str, int, float, str]]:
    with store.read() as view:
        return [
            (catalogue.name_of(recording), topic, weight, labels.of(view, "topic", topic).text)
            for recording in queries.indexed(view)
            for topic, weight in queries.recording_topics(view, recording)
        ]


def passages(store: Store) -> list[tuple[str, float, float, int, float, str]]:
    with store.read() as view:
        return [
            (catalogue.name_of(recording), s.start, s.end, s.topic, s.weight, labels.of(view, "topic", s.topic).text)
            for recording in queries.indexed(view)
            for s in queries.timeline(view, recording, every_topic=True)
        ]


def summaries(store: Store) -> list[tuple[int, int, str, float, float, int, str, str]]:
    with store.read() as view:
        return [
            (topic.id, rank, clip.file, clip.start, clip.end, clip.term, topic.label, clip.label)
            for topic in queries.topics(view)
            for rank, clip in enumerate(topic.clips, 1)
        ]


def history(store: Store) -> list[tuple[int, str, int, int | str]]:
    with store.read() as view:
        return [(round(e["time"]), e["event"], e["topic"], e["other"] or "") for e in view.history.values()]


def label_rows(store: Store) -> list[tuple[str, int, str, str]]:
    """Every current topic, named or not, and every term that has a label."""
    with store.read() as view:
        rows = {("topic", topic.id): ("", "") for topic in queries.topics(view)}
        for kind, number, label in labels.every(view):
            if number not in view.heirs[kind]:
                rows[kind, number] = label.text, "" if kind == "topic" else "yes" if label.hidden else "no"
    return [(*key, *cells) for key, cells in rows.items()]


def terms(store: Store) -> Iterator[tuple[int, str, float, float, str]]:
    with store.read() as view:
        found = sure(np.frombuffer(b"".join(part.data for part in view.occurrences.values()), OCCURRENCE))
        names = {number: label.text for kind, number, label in labels.every(view) if kind == "term"}
        places = places_of(view, found["span"])
    for n in np.argsort(found["term"], kind="stable"):
        term = int(found["term"][n])
        file, start, end = places[n]
        yield term, file, start, end, names.get(term, "")


def links(store: Store) -> Iterator[tuple[str, float, float, str, float, float, float]]:
    for chunk in link_chunks(store):
        with store.read() as view:
            far, near = (places_of(view, spans) for spans in regions_of(chunk))
        for a, b, score in zip(near, far, sureness(chunk).astype(float).round(4).tolist(), strict=True):
            if a[0] and b[0]:
                yield *a, *b, score


def link_chunks(store: Store) -> Iterator[Links]:
    """Each link once: the half that its later end holds."""
    with store.read() as view:
        alive = np.array(view.passages.keys(), np.int64)
    for start in range(0, len(alive), CHUNK_PASSAGES):
        with store.read() as view:
            halves = graph.links_of(view, alive[start], alive[start : start + CHUNK_PASSAGES][-1] + 1, alive)
        yield halves[halves["interval"] > halves["other"]]


def places_of(view: View, spans: Spans) -> list[tuple[str, float, float]]:
    """File, start and end; the file is empty if its passage has gone."""
    names, times = np.full(len(spans), "", object), np.zeros((2, len(spans)))
    order = np.argsort(spans, kind="stable")
    for passage, part in slices(passage_of(spans[order])):
        if name := queries.passage_name(view, passage):
            names[order[part]], times[:, order[part]] = name, queries.seconds_of(view, passage, spans[order[part]])
    return list(zip(names.tolist(), *times.tolist(), strict=True))
