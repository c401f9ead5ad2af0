"""CSV that a spreadsheet opens safely."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

import numpy as np

from zrstream.index import Block

Row = Sequence[str | int | float]

_FORMULA = re.compile(r"'*\s*[=+\-@]")


def as_text(cell: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescaped(cell: str) -> str:
    """A cell without that apostrophe, or spaces around it."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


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
