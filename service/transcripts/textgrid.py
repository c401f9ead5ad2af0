"""Praat's TextGrids, long or short."""

import codecs
import re
from pathlib import Path
from typing import Any

from zrstream.errors import UsageError
from zrstream.service.export.saved_file import read_bytes
from zrstream.service.transcripts.transcript import Document, Line, Tier

# Praat saves UTF-16 as soon as a text has a letter outside ASCII.
ENCODINGS = {codecs.BOM_UTF16_BE: "utf-16-be", codecs.BOM_UTF16_LE: "utf-16-le"}
TIER_COUNT = re.compile(r"<exists>\s*(?:size ?= ?)?(\d+)")
SHORT = 'File type = "ooTextFile short"\n"TextGrid"\n\n'
HEADING_VALUES, TIER_VALUES = 4, 5  # each ends with a count
_TRIGRAPH = re.compile(r"\\(ct|ef|sw|ic|hs|vt|as|ae|i-|u-|o/|ng|nj|sh|zh|dh|tf|\?g|:f|\^h|['`^~-]\^|[aeiou]['`^~\"])")
_VALUE = re.compile(r'!.*|("[^"]*(?:""[^"]*)*"|<exists>|(?<![^\s=])-?\d[\d.eE+-]*)')


def read(path: Path) -> Document:
    tiers = [tier for tier in parse(path)[2]["tiers"] if tier["class"] == "IntervalTier"]
    return Document(
        [
            Tier(tier["name"] or f"tier {n}", [Line(float(a), float(b), text) for a, b, text in tier["entries"]])
            for n, tier in enumerate(tiers, 1)
        ]
    )


def refuse_trigraphs(path: Path, tiers: list[Tier]) -> None:
    """Praat draws three characters as one phonetic letter, and saves the three."""
    for tier in tiers:
        if found := _TRIGRAPH.search(" ".join(line.text for line in tier.lines)):
            raise UsageError(
                f"{path}: the tier {tier.name} writes letters as Praat's codes, such as {found[0]}. "
                'In Praat, choose Modify > "Convert to Unicode", and save it again'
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
    # praatio misreads exponents, minus signs and "item [" in the long format, so it is given the values alone.
    values = [value for value in _VALUE.findall(text) if value][2:]
    try:
        grid = textgrid_io.parseTextgridStr(SHORT + "\n".join([*values, ""]), includeEmptyIntervals=True)
        position = HEADING_VALUES
        for tier in grid["tiers"]:
            tier["entries"] = [(*map(float, times), label) for *times, label in tier["entries"]]
            if int(values[position + TIER_VALUES - 1]) != len(tier["entries"]):
                raise ValueError("a tier is cut short")
            position += TIER_VALUES + sum(map(len, tier["entries"]))
        if not TIER_COUNT.search(text) or int(values[HEADING_VALUES - 1]) != len(grid["tiers"]):
            raise ValueError("a tier is missing")
    except (errors.PraatioException, ValueError, LookupError) as error:
        raise UsageError(
            f'{path} is damaged, or is not a TextGrid: open it in Praat and "Save as text file"'
        ) from error
    return text, encoding, grid
