"""A user's own sheet, of any shape, and the same sheet with columns added."""

import csv
import io
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

from zrstream.errors import UsageError
from zrstream.service.export.saved_file import read_text
from zrstream.service.export.saved_sheet import DELIMITERS, lines_of, names_of, numbered_rows
from zrstream.service.export.spreadsheet import as_text, unescaped

SAMPLE_ROWS = 200
HEADER_FILL = 0.7


@dataclass(frozen=True)
class OwnSheet:
    mark: str  # its byte-order mark, if it has one
    delimiter: str
    texts: list[str]  # of each row, as it was saved
    rows: list[list[str]]

    @classmethod
    def read(cls, path: Path) -> Self:
        text = read_text(path)
        delimiter = max(DELIMITERS, key=lambda delimiter: _regularity(text, delimiter))
        lines, rows = list(lines_of(text)), numbered_rows(path, text, delimiter)
        edges = [*(line - 1 for line, _ in rows), len(lines)]
        texts = ["".join(lines[edges[n] : edges[n + 1]]) for n in range(len(rows))]
        if not any(cell.strip() for _, row in rows for cell in row):
            raise UsageError(f"{path} is empty")
        return cls("\ufeff" * text.startswith("\ufeff"), delimiter, texts, [row for _, row in rows])

    @property
    def width(self) -> int:
        return max(map(len, self.rows))

    def column(self, number: int) -> list[str]:
        return [unescaped(row[number]) if number < len(row) else "" for row in self.rows]

    def header_above(self, first: int) -> int | None:
        """The first row above that one that is not a title: it fills nearly as many cells as the fullest."""
        filled = [sum(map(bool, map(str.strip, row))) for row in self.rows[: first + 1]]
        least = max(HEADER_FILL * max(filled[:first], default=0), min(2, filled[first]))
        return next((n for n in range(first) if filled[n] >= least), None)

    def with_columns(self, header: int | None, names: Sequence[str], cells: Mapping[int, Sequence[str]]) -> str:
        """With new `cells` for some rows. Columns that have those `names` already are filled afresh."""
        width, old = self.width, [] if header is None else names_of(self.rows[header])
        new = [name for name in names if name not in old]
        places = [old.index(name) if name in old else width + new.index(name) for name in names]
        newline = next(iter(re.findall("\r\n?|\n", "".join(self.texts[:1]))[-1:]), "\n")
        lines = [self._line([""] * width + new) + newline] if header is None else []
        for n, (text, row) in enumerate(zip(self.texts, self.rows, strict=True)):
            if not row or (header is not None and n < header):
                lines.append(text)
                continue
            full = row + [""] * (width + len(new) - len(row))
            own = names if n == header else cells.get(n, [""] * len(names))
            for place, cell in zip(places, own, strict=True):
                full[place] = as_text(cell)
            kept = text.rstrip("\r\n") + self._line(["", *full[len(row) :]]) if new == list(names) else self._line(full)
            lines.append(kept + newline)
        return self.mark + "".join(lines)

    def _line(self, cells: Sequence[str]) -> str:
        csv.writer(out := io.StringIO(), delimiter=self.delimiter).writerow(cells)
        return out.getvalue().removesuffix("\r\n")


def _regularity(text: str, delimiter: str) -> tuple[int, int, int]:
    """How many rows the delimiter divides; how many into the usual number of cells; and that number."""
    try:
        widths = Counter(map(len, islice(csv.reader(lines_of(text), delimiter=delimiter), SAMPLE_ROWS)))
    except csv.Error:
        return 0, 0, 0
    divided = [(rows, cells) for cells, rows in widths.items() if cells > 1]
    return sum(rows for rows, _ in divided), *max(divided, default=(0, 0))
