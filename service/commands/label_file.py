"""Reading labels from CSV: of topics and terms, as `zrstream export` writes them, or of files."""

import logging
from pathlib import Path

from zrstream.errors import UsageError
from zrstream.index import LABEL_KINDS, Archive, LabelKind, label_key, printable
from zrstream.service.export.spreadsheet import blaming, read_csv, seconds_of, unspoilt

log = logging.getLogger(__name__)

KINDS: dict[str, LabelKind] = {kind: kind for kind in LABEL_KINDS}
HIDDEN = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(("no", "n", "false", "0"), False)
MAX_DIGITS = 12
NOTHING_IMPORTED = "; nothing was imported"
PLACE = ("file", "start", "end")
OPEN = {"open", "public", "unrestricted", "open access", "public domain"}
UNCLEAR = {*HIDDEN, "none", "-"}  # "no" may be no access, or no restriction


def read_catalogue(path: Path) -> dict[str, str]:
    """Each file's label. A row with no label is passed over."""
    seen: dict[str, tuple[int, str]] = {}
    for line, row in read_csv(path, ("file", "label")):
        if not row["label"]:
            continue
        if not row["file"]:
            raise UsageError(f"{path}, line {line}: the label {row['label']!r} has no file")
        first, label = seen.setdefault(row["file"], (line, row["label"]))
        if label_key(label) != label_key(row["label"]):
            raise UsageError(f"{path}, line {line}: {printable(row['file'])} is labelled otherwise on line {first}")
    return {name: label for name, (_, label) in seen.items()}


def read_access(path: Path) -> dict[str, bool]:
    """Whether each file is restricted: any access but an open one is. A row with no access is passed over."""
    seen: dict[str, tuple[int, bool]] = {}
    for line, row in read_csv(path, ("file", "access")):
        if not (access := label_key(row["access"])):
            continue
        if not row["file"]:
            raise UsageError(f"{path}, line {line}: the access {row['access']!r} has no file")
        if access in UNCLEAR:
            raise UsageError(
                f"{path}, line {line}: the access {row['access']!r} could mean either; write open or restricted"
            )
        first, restricted = seen.setdefault(row["file"], (line, access not in OPEN))
        if restricted == (access in OPEN):
            raise UsageError(f"{path}, line {line}: {printable(row['file'])} has another access on line {first}")
    return {name: restricted for name, (_, restricted) in seen.items()}


def import_labels(archive: Archive, path: Path) -> int:
    """From `export labels` or `export lexicon`: all rows or none. An empty cell changes nothing.

    Returns the number of rows that set something.
    """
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
    if (hidden := row.get("hidden", "").lower()) and hidden not in HIDDEN:
        raise UsageError(f"hidden must be yes or no, not {row['hidden']!r}")
    return (kind, int(digits)), (unspoilt(row["label"]) or None, HIDDEN.get(hidden))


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
