"""What the page is given, in the same form by the server and in a report."""

import base64
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from zrstream.index import Clip, Reader, Term, Topic, fields_of, printable
from zrstream.service.commands.outline import topics_json

PLOTTED_PLACES = 5  # a linked pair is looked for among so many


def as_json(value: object) -> str:
    return json.dumps(value, default=fields_of, separators=(",", ":"))


def overview(reader: Reader) -> dict[str, Any]:
    found, (recordings, seconds) = topics_json(reader), reader.browser.size()
    return found | {
        "title": printable(reader.folder.name),
        "recordings": recordings,
        "seconds": round(seconds),
        "empty": "" if found["topics"] else reader.why_no_topics(),
    }


def clips_of(topics: list[Topic]) -> list[Clip]:
    """Those of their summaries and of their keywords."""
    return [clip for topic in topics for clip in (*topic.clips, *topic.keyword_clips)]


def with_sentences(reader: Reader, places: list[Any]) -> list[dict[str, Any]]:
    """Clips or hits, each with the sentence around it."""
    sentences = reader.sentences_at(places)
    return [fields_of(place) | {"sentence": said} for place, said in zip(places, sentences, strict=True)]


def topic(found: Topic, described: Callable[[list[Clip]], object]) -> dict[str, Any]:
    return fields_of(found) | {"clips": described(found.clips), "keyword_clips": described(found.keyword_clips)}


def starting_with(clip: Clip, occurrences: list[Clip]) -> list[Clip]:
    """A summary's clip, which is widened to whole words, and the occurrences elsewhere."""
    return [clip, *(o for o in occurrences if not (o.file == clip.file and o.start < clip.end and clip.start < o.end))]


def term(reader: Reader, found: Term, clips: list[Clip]) -> dict[str, Any]:
    """Some of its places, and how many it has in all."""
    total = max(len(clips), len(starting_with(clips[0], found.clips))) if clips else 0
    return fields_of(found) | {"clips": clips, "total": total, "plot": _dotplot(reader, clips)}


def _dotplot(reader: Reader, clips: list[Clip]) -> dict[str, Any] | None:
    """Of the first two places that a link joins: their ranks in the list, the cells, and the alignment."""
    for across, clip in enumerate(clips[:PLOTTED_PLACES]):
        for down, other in enumerate(clips[across + 1 : PLOTTED_PLACES], across + 1):
            if compared := reader.compare(clip, other):
                plot, path = compared
                cells = base64.b64encode(np.rint(plot.clip(0, 1) * 255).astype(np.uint8).tobytes()).decode()
                return {"across": across, "down": down, "width": plot.shape[1], "cells": cells, "path": path.tolist()}
    return None
