"""CSV that a spreadsheet opens safely, and CSV as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from zrstream.errors import UsageError

Row = Sequence[str | int | float]

MAX_BYTES = 50_000_000
_FORMULA = re.compile(r"'*\s*[=+\-@]")


def write_csv(out: TextIO, header: Sequence[str], rows: Iterable[Row]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front. Numbers never do."""
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in row] for row in rows)


def read_csv(path: Path, required: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number and its cells by lower-case column name.

    The header is the first line that holds the `required` names, between commas, semicolons or tabs.
    """
    try:
        with open(path, "rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise UsageError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB")
        text = raw.decode("utf-8-sig")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f'{path} is not UTF-8 text: save it as "CSV UTF-8"') from error
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [_plain(cell) for cell in row]) for row in reader]
        except csv.Error as error:
            raise UsageError(f"{path}, line {reader.line_num}: {error}") from error
        for n, (_, cells) in enumerate(rows):
            if set(required) <= set(names := [cell.lower() for cell in cells]):
                body = [(line, row) for line, row in rows[n + 1 :] if any(row) and row != cells]
                return [(line, _record(f"{path}, line {line}", names, row, required)) for line, row in body]
    raise UsageError(f"{path} has no header line with the columns {', '.join(required)}")


def _record(where: str, names: list[str], row: list[str], required: Sequence[str]) -> dict[str, str]:
    if any("\n" in cell for cell, name in zip(row, names, strict=False) if name in required):
        raise UsageError(f"{where} ends a cell that runs over several lines: is a closing quote missing?")
    if any(row[len(names) :]):
        raise UsageError(f"{where} has more cells than the header: put quotes around text that holds the separator")
    return dict.fromkeys(names, "") | dict(zip(names, row, strict=False))


def _plain(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
