"""Routes that show topics, words, recordings and the archive's state."""

from functools import partial
from typing import Annotated, Any

from msgspec import Meta, Struct

from zrstream.errors import UsageError
from zrstream.index import Clip, Reader, fields_of
from zrstream.service.commands.outline import topics_json
from zrstream.service.web import shown
from zrstream.service.web.routes import Nothing, Number, Place, Route, Text, Visit

MAX_ROWS = 1000
MAX_TRANSCRIPT_S = 600
RELATED = 6
FAILURES = 200

Limit = Annotated[int, Meta(ge=1, le=MAX_ROWS)]


class Listing(Struct):
    name: Text = ""
    topic: Number | None = None
    newest: bool = False
    offset: Number = 0
    limit: Limit = 50


class Named(Struct):
    file: Text


class Numbered(Struct):
    id: Number
    limit: Limit = 20


def with_sentences(reader: Reader, places: list[Any]) -> list[dict[str, Any]]:
    return [
        fields_of(place) | {"sentence": said} for place, said in zip(places, reader.sentences_at(places), strict=True)
    ]


def overview(visit: Visit, asked: Nothing) -> object:
    """The versions are read first, so that a change meanwhile is noticed."""
    return {"role": visit.role, "versions": visit.reader.browser.versions()} | shown.overview(visit.reader)


def topics(visit: Visit, asked: Nothing) -> object:
    return topics_json(visit.reader)


def versions(visit: Visit, asked: Nothing) -> object:
    return visit.reader.browser.versions()


def topic(visit: Visit, asked: Numbered) -> object:
    """Also of an id that has ended. Each clip comes with its sentence."""
    return shown.topic(visit.reader.topic(asked.id), partial(with_sentences, visit.reader))


def term(visit: Visit, asked: Numbered) -> object:
    reader = visit.reader
    found = reader.term(asked.id)
    summary = [clip for clip in shown.clips_of(reader.topics()) if clip.term == found.id]
    clips: list[Clip] = (shown.starting_with(summary[0], found.clips) if summary else found.clips)[: asked.limit]
    return shown.term(reader, found, clips) | {"clips": with_sentences(reader, clips)}


def recordings(visit: Visit, asked: Listing) -> object:
    part = slice(asked.offset, asked.offset + asked.limit)
    total, entries = visit.reader.browser.shelf(asked.name, asked.topic, asked.newest, part)
    return {"total": total, "entries": entries}


def recording(visit: Visit, asked: Named) -> object:
    return {"entries": visit.reader.browser.entries(asked.file)}


def sentences(visit: Visit, asked: Place) -> object:
    if asked.end - asked.start > MAX_TRANSCRIPT_S:
        raise UsageError(f"ask for at most {MAX_TRANSCRIPT_S} s of sentences at a time")
    return {"sentences": visit.reader.sentences(asked.file, asked.start, asked.end, asked.channel)}


def related(visit: Visit, asked: Named) -> object:
    return {"related": visit.reader.related(asked.file, limit=RELATED)}


def topic_map(visit: Visit, asked: Nothing) -> object:
    return visit.reader.browser.topic_map()


def status(visit: Visit, asked: Nothing) -> object:
    return visit.archive.status() | {"failures": visit.archive.failures(FAILURES)}


ROUTES = (
    Route("GET", "/api/overview", "listener", overview),
    Route("GET", "/api/topics", "listener", topics),
    Route("GET", "/api/versions", "listener", versions),
    Route("GET", "/api/topic", "listener", topic),
    Route("GET", "/api/term", "listener", term),
    Route("GET", "/api/recordings", "listener", recordings),
    Route("GET", "/api/recording", "listener", recording),
    Route("GET", "/api/sentences", "listener", sentences),
    Route("GET", "/api/related", "listener", related, "comparing"),
    Route("GET", "/api/map", "listener", topic_map, "comparing"),
    Route("GET", "/api/status", "curator", status),
)
