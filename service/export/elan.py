"""Writing ELAN's files. The user's own is changed as XML, since pympi would drop what it does not know."""

import math
import os
from datetime import UTC, datetime
from heapq import merge
from itertools import count
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from zrstream.index import Tier, printable
from zrstream.service.export.added_tiers import fitted, free_name
from zrstream.service.export.saved_file import read_bytes
from zrstream.service.transcripts.elan import path_of

# ELAN shows a picture only for a video type.
MEDIA_TYPES = dict.fromkeys(
    [".3gp", ".avi", ".dv", ".flv", ".m2ts", ".mkv", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv"], "video/*"
)
MEDIA_TYPES |= {".wav": "audio/x-wav", ".mp4": "video/mp4", ".m4v": "video/mp4", ".mov": "video/quicktime"}
MEDIA_TYPES |= {".mpg": "video/mpeg", ".mpeg": "video/mpeg"}
BEFORE_TIERS = ("HEADER", "TIME_ORDER", "TIER")


def new(media: Path, folder: Path, tiers: dict[str, Tier]) -> bytes:
    """A file that will lie in `folder`."""
    root = Element("ANNOTATION_DOCUMENT", AUTHOR="zrstream", FORMAT="3.0", VERSION="3.0")
    root.set("DATE", datetime.now(UTC).isoformat(timespec="seconds"))
    root.set("xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance")
    root.set("xsi:noNamespaceSchemaLocation", "http://www.mpi.nl/tools/elan/EAFv3.0.xsd")
    SubElement(
        SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds"),
        "MEDIA_DESCRIPTOR",
        MEDIA_URL=f"file://{printable(str(media))}",  # ELAN does not decode percent signs
        RELATIVE_MEDIA_URL=_relative(media, folder),
        MIME_TYPE=MEDIA_TYPES.get(media.suffix.lower(), "audio/*"),
    )
    return _with_tiers(root, tiers)


def extended(path: Path, folder: Path, tiers: dict[str, Tier]) -> bytes:
    """A copy that will lie in `folder`. A link that only worked from the old place is mended."""
    comments: list[Element] = []

    def comment(text: str | None) -> Element:
        comments.append(ElementTree.Comment(text))  # type: ignore[arg-type]
        return comments[-1]

    builder = ElementTree.TreeBuilder(insert_comments=True, insert_pis=True, comment_factory=comment)
    root = ElementTree.fromstring(read_bytes(path), ElementTree.XMLParser(target=builder))
    inside = set(root.iter())
    root[:0] = [each for each in comments if each not in inside]
    for link in root.iterfind("HEADER/*"):
        for kind in "MEDIA", "LINK":
            linked = path.parent / path_of(link.get(f"RELATIVE_{kind}_URL", ""))
            if os.path.isfile(linked) and not os.path.isfile(path_of(link.get(f"{kind}_URL", ""))):
                link.set(f"RELATIVE_{kind}_URL", _relative(linked.resolve(), folder))
    return _with_tiers(root, tiers)


def _relative(path: Path, folder: Path) -> str:
    relative = os.path.relpath(path, folder.resolve())
    return printable(relative if relative.startswith("../") else f"./{relative}")


def _with_tiers(root: Element, tiers: dict[str, Tier]) -> bytes:
    """The schema fixes the order: times, tiers, and then their types."""
    taken = {value for each in root.iter() for key, value in each.attrib.items() if key.endswith("_ID")}
    counters = root.findall("HEADER/PROPERTY[@NAME='lastUsedAnnotationId']")
    taken |= {f"a{last_used.text}" for last_used in counters}
    slots, numbers = (count(_last_number(taken, prefix) + 1) for prefix in ("ts", "a"))
    added, new_slots, kind = [], [], free_name("zrstream", taken)
    if (order := root.find("TIME_ORDER")) is None:
        added.append(order := Element("TIME_ORDER"))
    for name, spans in fitted(tiers, [tier.get("TIER_ID", "") for tier in root.iter("TIER")], 0, math.inf).items():
        added.append(tier := Element("TIER", TIER_ID=name, LINGUISTIC_TYPE_REF=kind))
        for *times, text in spans:
            aligned = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION")
            aligned.set("ANNOTATION_ID", f"a{next(numbers)}")
            for key, seconds in zip(("TIME_SLOT_REF1", "TIME_SLOT_REF2"), times, strict=True):
                aligned.set(key, slot := f"ts{next(slots)}")
                new_slots.append(Element("TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(round(float(seconds) * 1000))))
            SubElement(aligned, "ANNOTATION_VALUE").text = text
    order[:] = merge(order, sorted(new_slots, key=_time), key=_time)
    added.append(Element("LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=kind, TIME_ALIGNABLE="true", GRAPHIC_REFERENCES="false"))
    place = max((n + 1 for n, each in enumerate(root) if each.tag in BEFORE_TIERS), default=0)
    root[place:place] = added
    for last_used in counters:  # ELAN numbers new annotations from it
        last_used.text = str(next(numbers) - 1)
    ElementTree.indent(root, (root.text or "").rpartition("\n")[2] or "    ")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'.encode()


def _time(slot: Element) -> float:
    """A slot with no time stays right after the one before it."""
    return float(slot.get("TIME_VALUE", 0))


def _last_number(ids: set[str], prefix: str) -> int:
    return max((int(digits) for each in ids if (digits := each.removeprefix(prefix)).isdecimal()), default=0)
