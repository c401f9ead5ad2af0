"""Everything of one kind, row by row. No transaction stays open while the caller handles a row."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from zrstream.graph.link import Links, regions_of, sureness
from zrstream.graph.occurrence import sure
from zrstream.index.decisions import labels
from zrstream.index.ingest.file_states import recordings_of
from zrstream.index.query import decided, overview, queries
from zrstream.index.query.audience import Asking, Audience
from zrstream.index.query.timeline import shares, timeline
from zrstream.index.store import link_graph
from zrstream.index.store.records import printable
from zrstream.index.store.speech import all_occurrences
from zrstream.span import Spans
from zrstream.timebase import FRAME_RATE

Row = tuple[Any, ...]

CHUNK_PASSAGES = 100
RELATED = 10  # for each recording, unless a limit is given


def files(asking: Asking) -> list[Row]:
    with asking() as audience:
        txn, rows = audience.txn, []
        for file in filter(audience.knows_file, txn.files.values()):
            seconds = round(txn.contents[file.digest].seconds, 2) if file.digest else 0
            added = min((recording.added for recording in recordings_of(txn, file.digest)), default=0)
            rows.append((printable(file.name), file.state, seconds, file.reason, overview.day_of(added)))
    return sorted(rows)


def topics(asking: Asking) -> list[Row]:
    with asking() as audience:
        return [
            (t.id, t.label, t.share, t.recordings, t.collection or "", t.broad or "") for t in queries.topics(audience)
        ]


def voices(asking: Asking) -> list[Row]:
    with asking() as audience:
        return overview.voices(audience)


def documents(asking: Asking) -> list[Row]:
    with asking() as audience:
        return [
            (printable(of.name), topic, weight, labels.of(audience.txn, "topic", topic).text, of.channel)
            for of in audience.recordings()
            for topic, weight in shares(timeline(audience, of))
        ]


def passages(asking: Asking) -> list[Row]:
    with asking() as audience:
        return [
            (
                printable(of.name),
                s.start,
                s.end,
                s.topic,
                s.weight,
                labels.of(audience.txn, "topic", s.topic).text,
                of.channel,
            )
            for of in audience.recordings()
            for mixed in timeline(audience, of)
            for s in (queries.stretch_of(mixed, rank) for rank in range(len(mixed.topics)))
        ]


def summaries(asking: Asking) -> list[Row]:
    with asking() as audience:
        return [
            (topic.id, rank, clip.file, clip.start, clip.end, clip.term, topic.label, clip.label, clip.channel)
            for topic in queries.topics(audience)
            for rank, clip in enumerate(topic.clips, 1)
        ]


def history(asking: Asking) -> list[Row]:
    with asking() as audience:
        return [(round(each.time), each.event, each.topic, each.other or "") for each in audience.txn.history.values()]


def label_rows(asking: Asking) -> list[Row]:
    """Every current topic and group of them, named or not, and every term that has a label."""
    with asking() as audience:
        rows = [("topic", topic.id, topic.label, "") for topic in queries.topics(audience)]
        for kind in ("collection", "broad"):  # a lone collection needs no name
            groups = overview.groups(audience, kind)
            rows += [(kind, each.id, each.label, "") for each in groups if each.label or len(groups) > 1]
        named = dict(audience.txn.placed["term"].items())
        known = queries.terms(audience, list(named), limit=1) if audience.public else named
    return rows + [("term", n, label.text, "yes" if label.hidden else "no") for n, label in named.items() if n in known]


def decisions(asking: Asking) -> list[Row]:
    with asking() as audience:
        return [] if audience.public else [astuple(decision) for decision in decided.decisions(audience.txn)]


def related(asking: Asking, limit: int = RELATED) -> Iterator[Row]:
    from zrstream.index.query.related import every_related

    return every_related(asking, limit)


def terms(asking: Asking) -> Iterator[Row]:
    with asking() as audience:
        found = sure(all_occurrences(audience.txn))
        names = {number: label.text for number, label in audience.txn.placed["term"].items()}
        places = places_of(audience, found["span"])
    for n in np.argsort(found["term"], kind="stable"):
        term, (file, start, end, channel) = int(found["term"][n]), places[n]
        if file:
            yield term, file, start, end, names.get(term, ""), channel


def links(asking: Asking) -> Iterator[Row]:
    for chunk in link_chunks(asking):
        with asking() as audience:
            far, near = (places_of(audience, spans) for spans in regions_of(chunk))
        for a, b, score in zip(near, far, sureness(chunk).astype(float).round(4).tolist(), strict=True):
            if a[0] and b[0]:
                yield a[0], a[1], a[2], b[0], b[1], b[2], score, a[3], b[3]


def link_chunks(asking: Asking) -> Iterator[Links]:
    """Each link once: the half that its later end holds."""
    with asking() as audience:
        alive = np.array(audience.txn.passages.keys(), np.int64)
    for start in range(0, len(alive), CHUNK_PASSAGES):
        with asking() as audience:
            halves = link_graph.links_of(
                audience.txn, alive[start], alive[start : start + CHUNK_PASSAGES][-1] + 1, alive
            )
        yield halves[halves["interval"] > halves["other"]]


def graph(asking: Asking) -> Iterator[tuple[list[Row], list[Row]]]:
    """In parts: intervals (id, file, start, end, channel, term or -1), and links (two ids and a score)."""
    from zrstream.index.refresh.fold_in import terms_at

    for chunk in link_chunks(asking):
        ids = np.unique([chunk["interval"], chunk["other"]])
        with asking() as audience:
            columns = zip(ids.tolist(), places_of(audience, ids), terms_at(audience.txn, ids).tolist(), strict=True)
        nodes = {node: (node, *place, term) for node, place, term in columns if place[0]}
        edges = zip(
            chunk["interval"].tolist(),
            chunk["other"].tolist(),
            sureness(chunk).astype(float).round(4).tolist(),
            strict=True,
        )
        yield list(nodes.values()), [edge for edge in edges if edge[0] in nodes and edge[1] in nodes]


def places_of(audience: Audience, spans: Spans) -> list[tuple[str, float, float, str]]:
    """File, start, end and channel; the file is empty where the audience may not hear it."""
    texts, times = np.full((2, len(spans)), "", object), np.zeros((2, len(spans)))
    for recording, rows, starts, ends in audience.locate(spans):
        texts[0, rows], texts[1, rows] = printable(recording.name), recording.channel
        times[:, rows] = starts / FRAME_RATE, ends / FRAME_RATE
    return list(zip(texts[0].tolist(), *times.tolist(), texts[1].tolist(), strict=True))


@dataclass(frozen=True)
class Listing:
    rows: Callable[..., Iterable[Row]]
    columns: str
    channels: str = ""  # the last columns, which only a store with such files shows


TABLES = {
    "files": Listing(files, "file state seconds reason added"),
    "topics": Listing(topics, "topic label share recordings collection broad"),
    "voices": Listing(voices, "voice file start end", "channel"),
    "links": Listing(links, "file_a start_a end_a file_b start_b end_b score", "channel_a channel_b"),
    "terms": Listing(terms, "term file start end label", "channel"),
    "documents": Listing(documents, "file topic weight label", "channel"),
    "passages": Listing(passages, "file start end topic weight label", "channel"),
    "summaries": Listing(summaries, "topic rank file start end term topic_label term_label", "channel"),
    "related": Listing(related, "file other score", "channel other_channel"),
    "labels": Listing(label_rows, "kind id label hidden"),
    "history": Listing(history, "time event topic other"),
    "decisions": Listing(decisions, "id time kind text place file start end"),
}
