"""A recording's topics and terms as tiers, for ELAN, Praat, Audacity and media players."""

import html
import os
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TextIO
from xml.etree import ElementTree

from zrstream.index import Annotation, Reader, Tier, printable

# ELAN shows a picture only for a video type.
MEDIA_TYPES = dict.fromkeys(
    [".3gp", ".avi", ".dv", ".flv", ".m2ts", ".mkv", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv"], "video/*"
)
MEDIA_TYPES |= {".wav": "audio/x-wav", ".mp4": "video/mp4", ".m4v": "video/mp4", ".mov": "video/quicktime"}
MEDIA_TYPES |= {".mpg": "video/mpeg", ".mpeg": "video/mpeg"}


def annotation_writers(
    reader: Reader, kind: str, folder: Path, suffix: str, names: list[str]
) -> dict[Path, Callable[[TextIO], object]]:
    """For each recording, where its file goes and a function that writes it."""

    def write(make: Callable[[], Annotation], path: Path, out: TextIO) -> None:
        out.write(_elan(make(), path.parent) if kind == "elan" else _PLAIN[kind](make()))

    # a.wav gives a.eaf, unless there is an a.mp3 too.
    makers = reader.annotations(*names)
    stems = Counter(Path(name).with_suffix("") for name in {name for name, _ in makers})
    writers: dict[Path, Callable[[TextIO], object]] = {}
    for (name, channel), make in makers.items():
        stem = Path(name).with_suffix("")
        path = folder / f"{stem if stems[stem] == 1 else name}{f' ({channel})' if channel else ''}{suffix}"
        writers[path] = partial(write, make, path)
    return writers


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
        MEDIA_URL=f"file://{printable(str(media))}",  # ELAN does not decode percent signs
        RELATIVE_MEDIA_URL=printable(relative if relative.startswith("../") else f"./{relative}"),
        MIME_TYPE=MEDIA_TYPES.get(media.suffix.lower(), "audio/*"),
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
