"""Importing the labels of topics and terms, from a filled-in `export labels` or `export lexicon`."""

import logging
from pathlib import Path

from zrstream.errors import UsageError
from zrstream.index import LABEL_KINDS, Archive, LabelKind
from zrstream.service.export.saved_sheet import YES_OR_NO, blaming, read_csv, seconds_of, unspoilt

log = logging.getLogger(__name__)

KINDS: dict[str, LabelKind] = {kind: kind for kind in LABEL_KINDS}
MAX_DIGITS = 12
NOTHING_IMPORTED = "; nothing was imported"
PLACE = ("file", "start", "end")


def import_labels(archive: Archive, path: Path) -> int:
    """All rows or none. An empty cell changes nothing. Returns the number of rows that set something."""
    rows = read_csv(path, ("kind", "id", "label"), ("term", "label"))
    is_lexicon = not all({"kind", "id"} <= row.keys() for _, row in rows)
    entries: dict[tuple[LabelKind, int], tuple[int, str | None, bool | None]] = {}
    for line, row in rows:
        with blaming(path, line, NOTHING_IMPORTED):
            if row["label"] or row.get("hidden"):
                key, said = _entry(row | {"kind": "term", "id": row["term"]} if is_lexicon else row)
                if (first := entries.setdefault(key, (line, *said)))[1:] != said:
                    raise UsageError(f"{key[0]} {key[1]} is labelled otherwise on line {first[0]}")
    numbers = [number for kind, number in entries if kind == "term"]
    terms, cells, ended = archive.terms(numbers, limit=1) if is_lexicon else {}, dict(rows), []
    with archive.labelling([*numbers, *(each for term in terms.values() for each in term.namesakes)]) as assign:
        for (kind, number), (line, text, hidden) in entries.items():
            with blaming(path, line, NOTHING_IMPORTED):
                if term := terms.get(number):  # its row stands for all the terms of that word
                    for each in (number, *term.namesakes) * (text != term.label or hidden is not None):
                        assign(kind, each, text, hidden)
                elif is_lexicon and text and all(map(cells[line].get, PLACE)):
                    ended.append((line, text, _place(cells[line])))
                else:
                    assign(kind, number, text, hidden)
    return len(entries) - sum(not _mark(archive, f"{path}, line {line}", text, *place) for line, text, place in ended)


def _entry(row: dict[str, str]) -> tuple[tuple[LabelKind, int], tuple[str | None, bool | None]]:
    if (kind := KINDS.get(row["kind"].lower())) is None:
        raise UsageError(f"the kind must be one of {', '.join(KINDS)}, not {row['kind']!r}")
    if not (digits := row["id"].removesuffix(".0")).isdecimal() or len(digits) > MAX_DIGITS:
        raise UsageError(f"the id must be a whole number, not {row['id']!r}")
    if (hidden := row.get("hidden", "").lower()) and hidden not in YES_OR_NO:
        raise UsageError(f"hidden must be yes or no, not {row['hidden']!r}")
    return (kind, int(digits)), (unspoilt(row["label"]) or None, YES_OR_NO.get(hidden))


def _place(row: dict[str, str]) -> tuple[str, float, float, str]:
    start, end = (seconds_of(row[edge]) for edge in ("start", "end"))
    if start is None or end is None:
        raise UsageError(f"{row['start']!r} to {row['end']!r} are not times")
    return row["file"], start, end, row.get("channel", "")


def _mark(archive: Archive, where: str, text: str, file: str, start: float, end: float, channel: str) -> bool:
    """A term may end while its word list is being filled in. The word then stays with the place that was heard."""
    try:
        archive.word(text, file, start, end, channel=channel)
    except UsageError as error:
        log.warning("%s was left out, as its term has ended and %s", where, error)
        return False
    return True
