"""Reading labels from CSV: of topics and terms, as `zrstream export labels` writes them, or of files."""

from pathlib import Path

from zrstream.errors import UsageError
from zrstream.index import LABEL_KINDS, Archive, LabelKind, label_key, printable
from zrstream.service.export.spreadsheet import read_csv

KINDS: dict[str, LabelKind] = {kind: kind for kind in LABEL_KINDS}
HIDDEN = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(("no", "n", "false", "0"), False)
MAX_DIGITS = 12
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
    """All rows or none. An empty cell changes nothing. Returns the number of rows that set something."""
    rows, seen = read_csv(path, ("kind", "id", "label")), dict[tuple[str, int], tuple[int, str, str]]()
    numbers = (row["id"].removesuffix(".0") for _, row in rows if row["kind"].lower() == "term")
    with archive.labelling(
        [int(digits) for digits in numbers if digits.isdecimal() and len(digits) <= MAX_DIGITS]
    ) as assign:
        for line, row in rows:
            text, hidden = row["label"], row.get("hidden", "").lower()
            try:
                if (kind := KINDS.get(row["kind"].lower())) is None:
                    raise UsageError(f"the kind must be one of {', '.join(KINDS)}, not {row['kind']!r}")
                if not (digits := row["id"].removesuffix(".0")).isdecimal() or len(digits) > MAX_DIGITS:
                    raise UsageError(f"the id must be a whole number, not {row['id']!r}")
                if hidden and hidden not in HIDDEN:
                    raise UsageError(f"hidden must be yes or no, not {row['hidden']!r}")
                if text or hidden:
                    first, *said = seen.setdefault((kind, int(digits)), (line, text, hidden))
                    if said != [text, hidden]:
                        raise UsageError(f"{kind} {digits} is labelled otherwise on line {first}")
                    assign(kind, int(digits), text or None, HIDDEN.get(hidden))
            except UsageError as error:
                raise UsageError(f"{path}, line {line}: {error}; nothing was imported") from error
    return len(seen)
