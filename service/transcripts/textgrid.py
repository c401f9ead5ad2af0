"""Praat's TextGrids, long or short."""

import codecs
import re
from pathlib import Path
from typing import Any

from zrstream.errors import UsageError
from zrstream.service.export.spreadsheet import read_bytes
from zrstream.service.transcripts.transcript import Document, Line, Tier

# Praat saves UTF-16 as soon as a text has a letter outside ASCII.
ENCODINGS = {codecs.BOM_UTF16_BE: "utf-16-be", codecs.BOM_UTF16_LE: "utf-16-le"}
TIER_COUNT = re.compile(r"<exists>\s*(?:size ?= ?)?(\d+)")


def read(path: Path) -> Document:
    tiers = [tier for tier in parse(path)[2]["tiers"] if tier["class"] == "IntervalTier"]
    return Document(
        [
            Tier(tier["name"] or f"tier {n}", [Line(float(a), float(b), text) for a, b, text in tier["entries"]])
            for n, tier in enumerate(tiers, 1)
        ]
    )


def parse(path: Path) -> tuple[str, str, dict[str, Any]]:
    """The file's text, its encoding, and what it says."""
    from praatio.utilities import errors, textgrid_io

    raw = read_bytes(path)
    try:
        text = raw.decode(encoding := ENCODINGS.get(raw[:2], "utf-8"))
    except UnicodeDecodeError as error:
        raise UsageError(
            f"{path} is not UTF-8 or UTF-16 text: in Praat, choose UTF-8 in the text writing settings, "
            'then "Save as text file"'
        ) from error
    damaged = UsageError(f"{path} is damaged, or is not a TextGrid: open it in Praat and save it again")
    try:
        grid = textgrid_io.parseTextgridStr(re.sub("\r\n?", "\n", text.strip()) + "\n", includeEmptyIntervals=True)
        for tier in grid["tiers"]:
            tier["entries"] = [(*map(float, times), label) for *times, label in tier["entries"]]
    except (errors.PraatioException, ValueError, LookupError, AttributeError, TypeError) as error:
        raise damaged from error
    if not (count := TIER_COUNT.search(text)) or int(count[1]) != len(grid["tiers"]):
        raise damaged
    return text, encoding, grid
