"""Everything of one kind, row by row. No transaction stays open while the caller handles a row."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass
from itertools import chain
from typing import Any

from zrstream.errors import UsageError
from zrstream.index.decisions import labels
from zrstream.index.ingest.file_states import recordings_of
from zrstream.index.query import decided, long_tables, overview, queries, sentences
from zrstream.index.query.audience import Asking, Audience
from zrstream.index.query.long_tables import Block, rows_of
from zrstream.index.query.spellings import Keyword, as_guess
from zrstream.index.query.timeline import shares, timeline
from zrstream.index.query.word_list import lexicon
from zrstream.index.store.records import printable

Row = tuple[Any, ...]

RELATED = 10  # for each recording, unless a limit is given


def joined(keywords: Iterable[Keyword]) -> str:
    return "; ".join(map(str, keywords))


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
            (t.id, t.label, t.share, t.recordings, t.collection or "", t.broad or "", joined(t.keywords))
            for t in queries.topics(audience)
        ]


def voices(asking: Asking) -> list[Row]:
    with asking() as audience:
        return overview.voices(audience)


def documents(asking: Asking) -> list[Row]:
    with asking() as audience:
        about = _about(audience)
        return [
            (printable(of.name), topic, weight, *about(topic, of.channel))
            for of in audience.recordings()
            for topic, weight in shares(timeline(audience, of))
        ]


def passages(asking: Asking) -> list[Row]:
    with asking() as audience:
        about = _about(audience)
        return [
            (printable(of.name), s.start, s.end, s.topic, s.weight, *about(s.topic, of.channel))
            for of in audience.recordings()
            for mixed in timeline(audience, of)
            for s in (queries.stretch_of(mixed, rank) for rank in range(len(mixed.topics)))
        ]


def _about(audience: Audience) -> Callable[[int, str], Row]:
    """Gives the last cells of a topic's row: its label, the channel and its keywords."""
    keywords = {topic.id: joined(topic.keywords) for topic in queries.topics(audience)}
    return lambda topic, channel: (labels.of(audience.txn, "topic", topic).text, channel, keywords.get(topic, ""))


def summaries(asking: Asking) -> list[Row]:
    with asking() as audience:
        return [
            (topic.id, rank, c.file, c.start, c.end, c.term, topic.label, c.label, c.channel, as_guess(c.spelling))
            for topic in queries.topics(audience)
            for rank, c in enumerate(topic.clips, 1)
        ]


def drafts(asking: Asking) -> Iterator[Row]:
    """What people have written down, and a guess at each other utterance that has a speller."""
    with asking() as audience:
        sounds = [recording.id for recording in audience.recordings()]
    for sound in sounds:
        with asking() as audience:
            recording = audience.txn.recordings.get(sound)
            said = (
                sentences.sentences(audience, recording, blank=False) if recording and audience.knows(recording) else []
            )
        yield from ((s.file, s.start, s.end, s.text, "yes" if s.guessed else "no", s.channel) for s in said)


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


@dataclass(frozen=True)
class Listing:
    make: Callable[..., Iterable[Any]]
    columns: str  # only a store whose files have channels shows those that name one
    long: bool = False  # it makes blocks, and not rows
    limited: bool = False  # it takes a limit


TABLES = {
    "files": Listing(files, "file state seconds reason added"),
    "topics": Listing(topics, "topic label share recordings collection broad keywords"),
    "voices": Listing(voices, "voice file start end channel"),
    "links": Listing(long_tables.links, "file_a start_a end_a file_b start_b end_b score channel_a channel_b", True),
    "terms": Listing(long_tables.terms, "term file start end label channel spelling", True),
    "lexicon": Listing(
        lexicon, "term label spelling occurrences recordings topic file start end channel", limited=True
    ),
    "drafts": Listing(drafts, "file start end text guessed channel"),
    "documents": Listing(documents, "file topic weight label channel keywords"),
    "passages": Listing(passages, "file start end topic weight label channel keywords"),
    "summaries": Listing(summaries, "topic rank file start end term topic_label term_label channel term_spelling"),
    "related": Listing(related, "file other score channel other_channel", limited=True),
    "labels": Listing(label_rows, "kind id label hidden"),
    "history": Listing(history, "time event topic other"),
    "decisions": Listing(decisions, "id time kind text place file start end"),
}


def table(asking: Asking, kind: str, limit: int | None) -> tuple[list[str], Iterator[Row]]:
    columns, parts = _shown(asking, kind, limit)
    return columns, chain.from_iterable(map(rows_of, parts)) if TABLES[kind].long else map(tuple, parts)


def blocks(asking: Asking, kind: str) -> tuple[list[str], Iterator[Block]]:
    if not TABLES[kind].long:
        raise UsageError(f"`{kind}` comes in rows")
    return _shown(asking, kind, None)


def _shown(asking: Asking, kind: str, limit: int | None) -> tuple[list[str], Iterator[list[Any]]]:
    """The names of a table's columns, and those columns of each row or block."""
    listing, options = TABLES[kind], () if limit is None else (limit,)
    if options and not listing.limited:
        raise UsageError("a limit goes with " + " and ".join(name for name, each in TABLES.items() if each.limited))
    if limit is not None and limit < 1:
        raise UsageError("the limit must be 1 or more")
    with asking() as audience:
        channels = audience.txn.header.channels
    shown = {n: name for n, name in enumerate(listing.columns.split()) if channels or "channel" not in name}
    return list(shown.values()), ([part[n] for n in shown] for part in listing.make(asking, *options))
