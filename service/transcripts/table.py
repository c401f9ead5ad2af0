"""Tables of sentences: typed in a spreadsheet, or exported from ELAN, Praat or Whisper."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import median

from zrstream.errors import UsageError
from zrstream.service.export.saved_file import read_text
from zrstream.service.export.saved_sheet import (
    YES_OR_NO,
    Sheet,
    blaming,
    find_header,
    find_sheet,
    names_of,
    seconds_of,
    unspoilt,
)
from zrstream.service.transcripts.transcript import Document, Line, Tier

_UNIT = r"( ?time)?( (s|secs?|seconds|ms|msec|milliseconds|ss msec|(hh? )?mm ss( ms)?))?"
COLUMNS = {  # lower-case names, with a space for each run of punctuation
    "file": re.compile(r"(audio |media |sound )?file ?(name|path)?|audio|media|recording|path|wav|fichier|archivo"),
    "start": re.compile(rf"(start|begin|onset|from|[tx]min|début|debut|inicio|início){_UNIT}"),
    "end": re.compile(rf"(end|stop|offset|to|[tx]max|fin|fim){_UNIT}"),
    "channel": re.compile("channel"),
    "tier": re.compile("tier( name)?"),
    "guessed": re.compile("guessed"),
    "duration": re.compile(rf"duration{_UNIT}"),
}
_MILLISECONDS = re.compile(r"\w+( time)? (ms|msec|milliseconds)")
NOT_SENTENCES = {"term", "topic", "voice", "kind", "clip"}  # columns of other exports
HEAD_BYTES = 20_000
LONG_S = 300  # if the usual row is longer, its times are not in seconds


def has_times(path: Path) -> bool:
    """Whether a table's header is a transcript's, and not a catalogue's or a list of a word's places."""
    with suppress(OSError), open(path, "rb") as file:
        head = file.read(HEAD_BYTES).decode(errors="replace")
        return (found := find_header(head, _is_header)) is not None and not NOT_SENTENCES & set(names_of(found[2]))
    return False


def read(path: Path) -> Document:
    """Each column of text is a tier, unless a column names the tier of each row."""
    if (sheet := find_sheet(path, read_text(path), _is_header)) is None:
        raise UsageError(f"{path} has no header line with the columns start, end and text")
    names, roles = sheet.names, _roles(sheet.names)
    texts = [n for n, name in enumerate(names) if name and not _role(name)]
    if not texts:
        raise UsageError(f"{path} has times, but no column of text")
    if "text" in names and "tier" in roles:
        texts = [names.index("text")]
    lines, untimed, guesses = defaultdict[str, list[Line]](list), defaultdict[str, int](int), 0
    for number, row in sheet.records():
        cells = {role: row[n] for role, n in roles.items()}
        if YES_OR_NO.get(cells.get("guessed", "").lower()):
            guesses += 1
            continue
        for n in (n for n in texts if row[n]):
            tier = lines[name := (cells.get("tier") if len(texts) == 1 else "") or sheet.header[n].strip()]
            if cells["start"] or cells["end"]:
                with blaming(path, number):
                    tier.append(_line(sheet, row, roles, unspoilt(row[n])))
            else:
                untimed[name] += 1
    if guesses and not lines:
        raise UsageError(f"{path} holds only zrstream's guesses: write no under `guessed` in the rows you have checked")
    lengths = [line.end - line.start for tier in lines.values() for line in tier]
    if lengths and median(lengths) > LONG_S:
        raise UsageError(
            f"{path}: its usual row would last {median(lengths):.0f} seconds. Give times as seconds or H:MM:SS; "
            "for milliseconds, name the columns start_ms and end_ms"
        )
    lone = len(texts) == 1 and "tier" not in roles and names[texts[0]] == "text"
    return Document([Tier("" if lone else name, tier, untimed=untimed[name]) for name, tier in lines.items()])


def _spaced(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name))


def _role(name: str) -> str:
    return next((role for role, pattern in COLUMNS.items() if pattern.fullmatch(_spaced(name))), "")


def _roles(names: list[str]) -> dict[str, int]:
    """The first column for each role."""
    return {role: n for n, name in reversed(list(enumerate(names))) if (role := _role(name))}


def _is_header(names: list[str]) -> bool:
    return {"start", "end"} <= _roles(names).keys()


def _line(sheet: Sheet, row: list[str], roles: dict[str, int], text: str) -> Line:
    times, cells = [], {role: row[n] for role, n in roles.items()}
    for n in roles["start"], roles["end"]:
        if (seconds := seconds_of(row[n])) is None:
            raise UsageError(f"{row[n]!r} is not a time; write 83.5 or 1:23.5")
        times.append(seconds / 1000 if _MILLISECONDS.fullmatch(_spaced(sheet.header[n].lower())) else seconds)
    if times[1] < times[0]:
        raise UsageError(f"it ends at {cells['end']}, before it starts")
    if cells.get("file") == "":
        raise UsageError("it names no file")
    return Line(times[0], times[1], text, cells.get("file", ""), cells.get("channel", ""))
