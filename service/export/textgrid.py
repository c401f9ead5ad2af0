"""Writing Praat's TextGrids. The user's own is kept letter for letter, and the new tiers follow it."""

import re
from collections.abc import Iterator
from pathlib import Path

from zrstream.index import Tier
from zrstream.service.export.added_tiers import fitted
from zrstream.service.transcripts.textgrid import TIER_COUNT, parse

Field = tuple[int, str, str]  # its depth, what the long format says before its value, and the value


def new(seconds: float, tiers: dict[str, Tier]) -> bytes:
    length = max([seconds, *(end for spans in tiers.values() for _, end, _ in spans)])
    heading = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {length}"]
    lines = [*heading, "tiers? <exists>", f"size = {len(tiers)}", "item []:", *_lines(tiers, 0, 0, length, True)]
    return "".join(f"{line}\n" for line in lines).encode()


def extended(path: Path, tiers: dict[str, Tier]) -> bytes:
    """In the file's own format, encoding and line endings."""
    text, encoding, grid = parse(path)
    tiers = fitted(tiers, [tier["name"] for tier in grid["tiers"]], grid["xmin"], grid["xmax"])
    count, newline = TIER_COUNT.search(text), re.findall("\r\n?|\n", text)[0]
    assert count
    lines = _lines(tiers, int(count[1]), grid["xmin"], grid["xmax"], "size" in count[0])
    text = f"{text[: count.start(1)]}{int(count[1]) + len(tiers)}{text[count.end(1) :]}"
    return (text + newline * (text[-1] not in "\r\n") + "".join(line + newline for line in lines)).encode(encoding)


def _lines(tiers: dict[str, Tier], before: int, start: float, end: float, long: bool) -> list[str]:
    fields = (
        field
        for n, (name, spans) in enumerate(tiers.items(), before + 1)
        for field in _fields(n, name, spans, start, end)
    )
    return [f"{'    ' * depth}{key}{value}" if long else value for depth, key, value in fields if long or value]


def _fields(number: int, name: str, spans: Tier, start: float, end: float) -> Iterator[Field]:
    """Empty intervals fill the gaps."""
    filled: Tier = []
    for span in [*spans, (end, end, "")]:
        filled += [(filled[-1][1] if filled else start, span[0], ""), span]
    filled = [span for span in filled if span[1] > span[0]]
    yield from [(1, f"item [{number}]:", ""), (2, "class = ", '"IntervalTier"'), (2, "name = ", _quoted(name))]
    yield from [(2, "xmin = ", str(start)), (2, "xmax = ", str(end)), (2, "intervals: size = ", str(len(filled)))]
    for n, (first, last, text) in enumerate(filled, 1):
        yield 2, f"intervals [{n}]:", ""
        yield from [(3, "xmin = ", str(first)), (3, "xmax = ", str(last)), (3, "text = ", _quoted(text))]


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
