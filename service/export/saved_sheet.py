"""CSV as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from zrstream.errors import UsageError
from zrstream.service.export.saved_file import read_text
from zrstream.service.export.spreadsheet import unescaped

HEADER_LINES = 50
YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(("no", "n", "false", "0"), False)
DELIMITERS = ",;\t"
_FAILED_FORMULA = re.compile(r"#¿?(NAME|NOM|NOMBRE|NOME|NAAM|ИМЯ)\?|#ERROR!|Err:5\d\d")
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*(?:[eE][-+]?\d\d?)?|\.\d+)")
_THOUSANDS = re.compile(r"\d{1,3}\.\d{3}\.\d+")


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
            if any((cells := [unescaped(cell) for cell in row])[len(names) :]):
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
    return Sheet(path, header, numbered_rows(path, below, delimiter, number + 1))


def numbered_rows(path: Path, text: str, delimiter: str, first_line: int = 1) -> list[tuple[int, list[str]]]:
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


def unspoilt(cell: str) -> str:
    """A cell of text, unless it is what a spreadsheet made of a word such as -ka, which it took for a formula."""
    if _FAILED_FORMULA.fullmatch(cell):
        raise UsageError(f"{cell} is what the spreadsheet made of text that begins with - or =: type ' before it")
    return cell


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
