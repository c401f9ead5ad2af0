"""ELAN's files: every tier as timed lines, whether its times are its own or a parent's."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from zrstream.errors import UsageError
from zrstream.service.export.saved_file import read_bytes
from zrstream.service.transcripts.transcript import Document, Line, Tier

Span = tuple[float, float]


def read(path: Path) -> Document:
    from pympi import Eaf

    read_bytes(path)
    try:
        eaf = Eaf(str(path.absolute()), suppress_version_warning=True)
        spans = {each: span for aligned, *_ in eaf.tiers.values() for each, span in _aligned(aligned, eaf.timeslots)}
        return Document(list(_tiers(eaf, spans)), _links(eaf.media_descriptors))
    except Exception as error:  # pympi raises the base class
        raise UsageError(f"{path} is damaged, or is not an ELAN file: open it in ELAN and save it again") from error


def _aligned(annotations: dict[str, Any], slots: dict[str, int | None]) -> Iterator[tuple[str, Span]]:
    """In order. Annotations that meet at slots with no time share the span of their whole run."""
    following = {start: each for each, (start, *_) in annotations.items() if slots[start] is None}
    for first, (start, end, *_) in annotations.items():
        run = [first]
        if (start_ms := slots[start]) is not None:
            while slots[end] is None and end in following:
                run.append(following.pop(end))
                end = annotations[run[-1]][1]
            if (end_ms := slots[end]) is not None:
                yield from ((each, (start_ms / 1000, end_ms / 1000)) for each in run)


def _tiers(eaf: Any, spans: dict[str, Span]) -> Iterator[Tier]:
    referring = {each: fields for _, references, *_ in eaf.tiers.values() for each, fields in references.items()}
    order = {each: n for n, each in enumerate(spans)}
    places = dict(_places(referring))

    def ancestry(each: str) -> tuple[str, list[int]]:
        """The aligned annotation above it, and its place among its siblings at each step down from there."""
        steps: list[int] = []
        while each in referring and len(steps) <= len(eaf.tiers):
            steps.insert(0, places.get(each, 0))
            each = referring[each][0]
        return each, steps

    for name, (aligned, references, attributes, _) in eaf.tiers.items():
        texts = {each: fields[2] for each, fields in aligned.items()} | {each: f[1] for each, f in references.items()}
        parts, untimed = defaultdict(list), 0
        for each, text in texts.items():
            root, steps = ancestry(each)
            if root in spans:
                parts[spans[root]].append((order[root], steps, text))
            elif text.strip():
                untimed += 1
        lines = [Line(*span, " ".join(text for *_, text in sorted(words))) for span, words in parts.items()]
        speaker = attributes.get("PARTICIPANT") or name.partition("@")[2]
        yield Tier(name, lines, attributes.get("LINGUISTIC_TYPE_REF", ""), speaker, untimed)


def _places(referring: dict[str, Any]) -> Iterator[tuple[str, int]]:
    """The parts of a subdivision each name the one before, and may be written in any order."""
    following = {previous: each for each, (_, _, previous, _) in referring.items() if previous}
    for each in (each for each, (_, _, previous, _) in referring.items() if not previous):
        place = 0
        while each in following:
            each, place = following.pop(each), place + 1
            yield each, place


def path_of(url: str) -> str:
    return re.sub(r"^file:(/*(?=/)|)", "", url.replace("\\", "/"))


def _links(descriptors: list[dict[str, str]]) -> dict[str, float]:
    """Audio before video. ELAN writes paths as they are, and other tools as URLs."""
    links: dict[str, float] = {}
    for media in sorted(descriptors, key=lambda media: not media.get("MIME_TYPE", "").startswith("audio")):
        for url in media.get("RELATIVE_MEDIA_URL", ""), media.get("MEDIA_URL", ""):
            for form in filter(lambda form: form.strip("./"), (path_of(url), unquote(path_of(url)))):
                links.setdefault(form, int(media.get("TIME_ORIGIN") or 0) / 1000)
    return links
