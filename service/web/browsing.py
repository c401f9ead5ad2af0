"""Routes that show topics, words, recordings and the archive's state."""

from functools import partial

from msgspec import Struct

from zrstream.errors import UsageError
from zrstream.service.commands.outline import topics_json
from zrstream.service.web import shown
from zrstream.service.web.routes import Limit, Named, Nothing, Number, Paging, Place, Route, Text, Visit

MAX_TRANSCRIPT_S = 600
RELATED = 6
FAILURES = 200
NO_TOPICS = "There are no topics yet."  # why not would tell a listener of restricted speech


class Listing(Paging):
    name: Text = ""
    topic: Number | None = None
    newest: bool = False


class Numbered(Struct):
    id: Number
    limit: Limit = 20


def overview(visit: Visit, asked: Nothing) -> object:
    """The versions are read first, so that a change meanwhile is noticed."""
    found = {"role": visit.role, "versions": visit.reader.browser.versions()} | shown.overview(visit.reader)
    return found | {"empty": NO_TOPICS} if found["empty"] and visit.role == "listener" else found


def topics(visit: Visit, asked: Nothing) -> object:
    return topics_json(visit.reader)


def versions(visit: Visit, asked: Nothing) -> object:
    return visit.reader.browser.versions()


def topic(visit: Visit, asked: Numbered) -> object:
    """Also of an id that has ended. Each clip comes with its sentence."""
    return shown.topic(visit.reader.topic(asked.id), partial(shown.with_sentences, visit.reader))


def term(visit: Visit, asked: Numbered) -> object:
    reader = visit.reader
    found = reader.term(asked.id)
    summary = [clip for clip in shown.clips_of(reader.topics()) if clip.term == found.id]
    clips = (shown.starting_with(summary[0], found.clips) if summary else found.clips)[: asked.limit]
    return shown.term(reader, found, clips) | {"clips": shown.with_sentences(reader, clips)}


def recordings(visit: Visit, asked: Listing) -> object:
    total, entries = visit.reader.browser.shelf(asked.name, asked.topic, asked.newest, asked.part)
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
