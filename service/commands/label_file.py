"""Reading what a table says of each file: its label, or its access."""

from pathlib import Path

from zrstream.errors import UsageError
from zrstream.index import label_key, printable
from zrstream.service.export.saved_sheet import YES_OR_NO, read_csv

OPEN = {"open", "public", "unrestricted", "open access", "public domain"}
UNCLEAR = {*YES_OR_NO, "none", "-"}  # "no" may be no access, or no restriction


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
