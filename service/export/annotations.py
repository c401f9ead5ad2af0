"""A recording's topics and terms as tiers, for ELAN, Praat, Audacity and media players."""

import html
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TextIO
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np

from zrstream.errors import UsageError
from zrstream.graph.occurrence import SURE, confidence
from zrstream.index.decisions import labels
from zrstream.index.ingest import file_states
from zrstream.index.query import queries
from zrstream.index.store.database import Store, Transaction
from zrstream.index.store.records import Recording, printable
from zrstream.span import end_of, start_of

Tier = list[tuple[float, float, str]]  # start, end and text; in order, and never overlapping


@dataclass(frozen=True)
class Annotation:
    media: Path
    seconds: float
    topics: Tier
    terms: Tier


def annotation_writers(
    store: Store, kind: str, folder: Path, suffix: str, names: list[str]
) -> dict[Path, Callable[[TextIO], object]]:
    """For each recording, where its file goes and a function that writes it."""
    with store.read() as txn:
        recordings = [_named(txn, name) for name in names] or queries.indexed(txn)

    def write(digest: str, path: Path, out: TextIO) -> None:
        with store.read() as txn:
            annotation = _annotation(txn, txn.recordings[digest])
        out.write(_elan(annotation, path.parent) if kind == "elan" else _PLAIN[kind](annotation))

    # a.wav gives a.eaf, unless there is an a.mp3 too.
    stems = Counter(Path(recording.names[0]).with_suffix("") for recording in recordings)
    writers: dict[Path, Callable[[TextIO], object]] = {}
    for recording in recordings:
        name = Path(recording.names[0])
        path = folder / f"{name.with_suffix('') if stems[name.with_suffix('')] == 1 else name}{suffix}"
        writers[path] = partial(write, recording.digest, path)
    return writers


def _named(txn: Transaction, name: str) -> Recording:
    file = file_states.find_file(txn, name)
    recording = txn.recordings.get(file.digest)
    if recording is None or recording.state != "indexed":
        raise UsageError(f"{printable(file.name)} has nothing to export: it is {file.state} ({file.reason})")
    return recording


def _annotation(txn: Transaction, recording: Recording) -> Annotation:
    topics: Tier = []
    for stretch in queries.timeline(txn, recording):
        text = labels.of(txn, "topic", stretch.topic).text or f"topic {stretch.topic}"
        joined = topics and topics[-1][2] == text and stretch.start - topics[-1][1] < 30
        topics.append((topics.pop()[0] if joined else stretch.start, stretch.end, text))
    terms = [span for passage in recording.passages for span in _terms(txn, passage)]
    paths = file_states.audio_paths(txn, recording) or [Path(txn.header.folder, recording.names[0])]
    return Annotation(paths[0], recording.seconds, topics, terms)


def _terms(txn: Transaction, passage: int) -> Tier:
    """Where terms overlap, one with a label wins, and then the better fit."""
    if (occurrences := txn.occurrences.get(passage)) is None:
        return []
    options = []
    for span, term, fit, _ in occurrences[confidence(occurrences) >= SURE].tolist():
        label = labels.of(txn, "term", term)
        if not label.hidden:
            options.append((not label.text, -fit, span, label.text or f"term {term}"))
    taken, tier = np.zeros(txn.passages[passage].frames, bool), []
    for *_, span, text in sorted(options):
        if not taken[frames := slice(start_of(span), end_of(span))].any():
            taken[frames] = True
            start, end = queries.seconds_of(txn, passage, span)
            tier.append((float(start), float(end), text))
    return sorted(tier)


def _elan(annotation: Annotation, folder: Path) -> str:
    def add(parent: ElementTree.Element, tag: str, **attributes: str) -> ElementTree.Element:
        return ElementTree.SubElement(parent, tag, attributes)

    root = ElementTree.Element("ANNOTATION_DOCUMENT", AUTHOR="zrstream", FORMAT="3.0", VERSION="3.0")
    root.set("DATE", datetime.now(UTC).isoformat(timespec="seconds"))
    root.set("xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance")
    root.set("xsi:noNamespaceSchemaLocation", "http://www.mpi.nl/tools/elan/EAFv3.0.xsd")
    media, relative = annotation.media, os.path.relpath(annotation.media, folder.resolve())
    add(
        add(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds"),
        "MEDIA_DESCRIPTOR",
        MEDIA_URL=media.as_uri(),
        RELATIVE_MEDIA_URL=quote(os.fsencode(relative if relative.startswith("../") else f"./{relative}")),
        MIME_TYPE={".wav": "audio/x-wav", ".mp4": "video/mp4"}.get(media.suffix.lower(), "audio/*"),
    )
    order, count = add(root, "TIME_ORDER"), 0
    for name, spans in (("topics", annotation.topics), ("terms", annotation.terms)):
        tier = add(root, "TIER", TIER_ID=name, LINGUISTIC_TYPE_REF="zrstream")
        for start, end, text in spans:
            count += 1
            slots = {"TIME_SLOT_REF1": f"ts{2 * count - 1}", "TIME_SLOT_REF2": f"ts{2 * count}"}
            for slot, seconds in zip(slots.values(), (start, end), strict=True):
                add(order, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(round(seconds * 1000)))
            aligned = add(add(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", ANNOTATION_ID=f"a{count}", **slots)
            add(aligned, "ANNOTATION_VALUE").text = text
    add(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="zrstream", TIME_ALIGNABLE="true", GRAPHIC_REFERENCES="false")
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, "unicode") + "\n"


def _textgrid(annotation: Annotation) -> str:
    """Praat's long format, in which empty intervals fill the gaps."""
    length = max(annotation.seconds, *(end for _, end, _ in annotation.topics + annotation.terms), 0)
    extent = ["xmin = 0", f"xmax = {length}"]
    lines = [
        'File type = "ooTextFile"',
        'Object class = "TextGrid"',
        "",
        *extent,
        "tiers? <exists>",
        "size = 2",
        "item []:",
    ]
    for number, (name, spans) in enumerate((("topics", annotation.topics), ("terms", annotation.terms)), 1):
        filled: Tier = []
        for start, end, text in [*spans, (length, length, "")]:
            filled += [(filled[-1][1] if filled else 0, start, ""), (start, end, text)]
        filled = [span for span in filled if span[1] > span[0]]
        heading = ['class = "IntervalTier"', f'name = "{name}"', *extent, f"intervals: size = {len(filled)}"]
        lines += [f"    item [{number}]:", *(" " * 8 + line for line in heading)]
        for n, (start, end, text) in enumerate(filled, 1):
            fields = [f"xmin = {start}", f"xmax = {end}", 'text = "' + text.replace('"', '""') + '"']
            lines += [f"        intervals [{n}]:", *(" " * 12 + line for line in fields)]
    return "\n".join(lines) + "\n"


def _audacity(annotation: Annotation) -> str:
    return "".join(f"{a:.6f}\t{b:.6f}\t{text}\n" for a, b, text in sorted(annotation.topics + annotation.terms))


def _webvtt(annotation: Annotation) -> str:
    def clock(seconds: float) -> str:
        return f"{seconds // 3600:02.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:06.3f}"

    cues = (
        f"\n{clock(start)} --> {clock(end)}\n{html.escape(text, False)}\n" for start, end, text in annotation.topics
    )
    return "WEBVTT\n" + "".join(cues)


_PLAIN = {"textgrid": _textgrid, "audacity": _audacity, "webvtt": _webvtt}
