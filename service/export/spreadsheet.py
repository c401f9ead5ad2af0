"""CSV that a spreadsheet opens safely, and CSV as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from zrstream.errors import UsageError

Row = Sequence[str | int | float]

MAX_BYTES = 50_000_000
HEADER_LINES = 50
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
        lines = io.StringIO(text, newline="")
        for number, line in enumerate(islice(lines, HEADER_LINES), 1):
            names = [cell.strip().strip('"').lower() for cell in line.split(delimiter)]
            if set(required) <= set(names):
                reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
                return list(_records(path, number, names, reader))
    raise UsageError(f"{path} has no header line with the columns {', '.join(required)}")


def _records(path: Path, header_line: int, names: list[str], reader: Any) -> Iterator[tuple[int, dict[str, str]]]:
    line = header_line + 1
    try:
        for row in ([_plain(cell) for cell in row] for row in reader):
            if any(row[len(names) :]):
                raise csv.Error("more cells than the header has")
            if any(row) and [cell.lower() for cell in row] != names:
                yield line, dict.fromkeys(names, "") | dict(zip(names, row, strict=False))
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise UsageError(f"{path}, line {line}: {error}; check the quotes around its text") from error


def _plain(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
