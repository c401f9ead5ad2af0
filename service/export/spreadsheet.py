"""CSV that a spreadsheet opens safely, and CSV as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from zrstream.errors import UsageError
from zrstream.index import Block

Row = Sequence[str | int | float]

MAX_BYTES = 50_000_000
HEADER_LINES = 50
DELIMITERS = ",;\t"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_FAILED_FORMULA = re.compile(r"#¿?(NAME|NOM|NOMBRE|NOME|NAAM|ИМЯ)\?|#ERROR!|Err:5\d\d")
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*(?:[eE][-+]?\d\d?)?|\.\d+)")
_THOUSANDS = re.compile(r"\d{1,3}\.\d{3}\.\d+")


def as_text(cell: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def plain(cell: str) -> str:
    """A cell without that apostrophe, or spaces around it."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def unspoilt(cell: str) -> str:
    """A cell of text, unless it is what a spreadsheet made of a word such as -ka, which it took for a formula."""
    if _FAILED_FORMULA.fullmatch(cell):
        raise UsageError(f"{cell} is what the spreadsheet made of text that begins with - or =: type ' before it")
    return cell


def write_csv(out: TextIO, header: Sequence[str], rows: Iterable[Row]) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def write_blocks(out: TextIO, header: Sequence[str], blocks: Iterable[Block]) -> None:
    """The same text as `write_csv` gives for their rows."""
    write_csv(out, header, [])
    for block in blocks:
        cells = np.empty((len(block[0].codes), len(block)), object)
        for n, column in enumerate(block):
            end = "," if n < len(block) - 1 else "\n"
            cells[:, n] = np.array([_quoted(value) + end for value in column.values], object)[column.codes]
        out.write("".join(cells.ravel().tolist()))


def _quoted(value: str | float) -> str:
    if not value or not isinstance(value, str):
        return str(value)
    write_csv(cell := io.StringIO(), [as_text(value)], [])
    return cell.getvalue()[:-1]


def read_bytes(path: Path) -> bytes:
    """A file that a user made, of a size that a person could have made."""
    try:
        with open(path, "rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    if len(raw) > MAX_BYTES:
        raise UsageError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB")
    return raw


def read_text(path: Path, save_as: str = '"CSV UTF-8"') -> str:
    """With its byte-order mark, if it has one."""
    if path.suffix.lower() in WORKBOOKS:
        raise UsageError(f"{path} is a workbook: save its sheet as {save_as}")
    try:
        return read_bytes(path).decode()
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text: save it as {save_as}") from error


@dataclass(frozen=True)
class Sheet:
    path: Path
    header: list[str]
    rows: list[tuple[int, list[str]]]  # each row below the header, with its line number

    @property
    def names(self) -> list[str]:
        return names_of(self.header)

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that say something, with a plain cell for each column."""
        names = self.names
        for line, row in self.rows:
            if any((cells := [plain(cell) for cell in row])[len(names) :]):
                raise _misquoted(self.path, line, "more cells than the header has")
            if any(cells) and names_of(cells) != names:
                yield line, (cells + [""] * len(names))[: len(names)]


def names_of(cells: Sequence[str]) -> list[str]:
    return [" ".join(cell.split()).lower() for cell in cells]


def find_header(text: str, is_header: Callable[[list[str]], object]) -> tuple[int, str, list[str]] | None:
    """The number, the delimiter and the cells of the first line whose lower-case names are a header."""
    for number, line in enumerate(islice(lines_of(text), HEADER_LINES), 1):
        for delimiter in DELIMITERS:
            with suppress(csv.Error):
                if is_header(names_of(cells := next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))):
                    return number, delimiter, cells
    return None


def find_sheet(path: Path, text: str, is_header: Callable[[list[str]], object]) -> Sheet | None:
    if (found := find_header(text, is_header)) is None:
        return None
    number, delimiter, header = found
    below = "".join(islice(lines_of(text), number, None))
    return Sheet(path, header, rows_of(path, below, delimiter, number + 1))


def rows_of(path: Path, text: str, delimiter: str, first_line: int = 1) -> list[tuple[int, list[str]]]:
    """Each row with its line number. Between tabs a quote is text, unless all quotes are as a spreadsheet's."""

    def parse(**quoting: Any) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(lines_of(text), delimiter=delimiter, skipinitialspace=True, **quoting)
        line = first_line
        try:
            for row in reader:
                yield line, row
                line = first_line + reader.line_num
        except csv.Error as error:
            raise _misquoted(path, line, error) from error

    if delimiter != "\t":
        return list(parse(strict=True))
    with suppress(UsageError):
        rows = list(parse(strict=True))
        if not any("\t" in cell and "\n" in cell for _, row in rows for cell in row):
            return rows
    return list(parse(quoting=csv.QUOTE_NONE))


def read_csv(path: Path, *required: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number and its cells by lower-case column name. The header has one `required` set."""
    if (
        sheet := find_sheet(path, read_text(path), lambda names: any({*each} <= {*names} for each in required))
    ) is None:
        raise UsageError(f"{path} has no header line with the columns {'; or '.join(map(', '.join, required))}")
    names = sheet.names
    return [(line, dict(zip(names, cells, strict=True))) for line, cells in sheet.records()]


def seconds_of(text: str) -> float | None:
    """Of 83.5, 83,5, 1:23.5 or 0:01:23,500. The last point or comma is the decimal one."""
    text = re.sub(r"\s|s$", "", text).replace(",", ".")
    if not (match := _TIME.fullmatch(text.replace(".", "", 1) if _THOUSANDS.fullmatch(text) else text)):
        return None
    return round(sum(float(part or 0) * unit for part, unit in zip(match.groups(), (3600, 60, 1), strict=True)), 6)


def lines_of(text: str) -> io.StringIO:
    return io.StringIO(text.removeprefix("\ufeff"), newline="")


@contextmanager
def blaming(path: Path, line: int, outcome: str = "") -> Iterator[None]:
    """Say which row a fault is in."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{path}, line {line}: {error}{outcome}") from error


def _misquoted(path: Path, line: int, fault: object) -> UsageError:
    return UsageError(f"{path}, line {line}: {fault}; check the quotes around its text")
