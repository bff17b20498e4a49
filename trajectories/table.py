"""Rows of text to numbers: the separator, the decimal mark, and the line of every fault."""

import csv
import re
from collections import Counter
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..geometry.arrays import Array
from ..geometry.errors import PosegpError

HEAD_LINES = 2000  # The header and the first row must lie within these.
BLOCK = 2000
SEPARATORS = ("\t", ";", ",", "|", None)  # None is any run of white space.
MISSING = ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "-nan(ind)", "-")
PADDING = ' \t,;|"\xa0'
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.I | re.A)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#+[\t,;]\s*[-\d])")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_comment(line: str) -> bool:
    line = line.lstrip(PADDING)
    return line.startswith(("#", "%", "//")) and not _SPREADSHEET_ERROR.match(line)


def split(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell.strip('"') for cell in line.split()]
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # A cell too long to be anything that we read.
        return [line]
    return [cell.strip() for cell in cells]


def trimmed(cells: list[str]) -> list[str]:
    """Without empty cells at the end."""
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]


def read_lines(path: Path) -> list[str]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise PosegpError("it is not UTF-8 text; save it as UTF-8 text or CSV")
    return text.split("\n")


def find_separator(lines: list[str]) -> str | None:
    """The separator that finds the most numbers in the first rows."""
    filled = (line[:2000] for line in lines if line.strip(PADDING) and not is_comment(line))
    rows = list(islice(filled, 60))
    return max(SEPARATORS, key=lambda s: sum(is_number(c) for row in rows for c in split(row, s)))


class Table:
    """The rows from line index `start` on, less comments, empty rows and repeats of the header."""

    def __init__(self, lines: list[str], start: int, separator: str | None) -> None:
        self.separator = separator
        self._lines, self._start = lines, start
        self._titles = {line for line in lines[:start] if line.strip(PADDING)}
        # Nearly every row starts with a digit, so the full test is seldom reached.
        self.rows = [
            line for line in lines[start:] if "/" < line[:1] < ":" or self._is_row(line)
        ]  # fmt: skip
        if not self.rows:
            raise PosegpError("it holds no poses")
        sample = [split(row, separator) for row in self.rows[:100]]
        self._count = Counter(map(len, sample)).most_common(1)[0][0]
        self.sample = [cells for cells in sample if len(cells) == self._count]
        self.width = max(len(trimmed(cells)) for cells in self.sample)

    def _is_row(self, line: str) -> bool:
        return bool(line.strip(PADDING)) and not is_comment(line) and line not in self._titles

    def place(self, row: int) -> str:
        return f"line {self._line_numbers[row]}"

    @cached_property
    def _line_numbers(self) -> list[int]:
        numbered = enumerate(self._lines[self._start :], self._start + 1)
        return [n for n, line in numbered if "/" < line[:1] < ":" or self._is_row(line)]

    def labels(self, column: int) -> Array:
        return np.array([split(row, self.separator)[column] for row in self.rows])

    def numbers(self, columns: list[int], width: int) -> Array:
        """These columns, with NaN for empty cells. Every row must have `width` fields."""
        used = [cells[c] for cells in self.sample for c in columns if c < len(cells)]
        comma = sum("," in cell for cell in used) > sum("." in cell for cell in used)
        record = _record_type(columns, max(self._count, width))
        values = np.empty((len(self.rows), len(columns)))
        # In blocks, so that only those with a ragged or bad row go through Python's slow loop.
        for start in range(0, len(values), BLOCK):
            rows, out = self.rows[start : start + BLOCK], values[start : start + BLOCK]
            try:
                out[:] = _parse(rows, self.separator, record, comma)
            except ValueError:
                out[:] = [self._row(start + i, columns, width, comma) for i in range(len(rows))]
        return values

    def _row(self, row: int, columns: list[int], width: int, comma: bool) -> list[float]:
        cells = split(self.rows[row], self.separator)
        if len(cells) < width or any(cells[max(width, self._count) :]):
            found = len(cells) if len(cells) < width else len(trimmed(cells))
            raise PosegpError(f"{self.place(row)} has {found} fields, not {width}")
        values = []
        for column in columns:
            cell = cells[column]
            try:
                values.append(float(cell.translate(_SWAP) if comma else cell))
            except ValueError:
                if cell and cell not in MISSING:
                    mark = "comma" if comma else "point"
                    raise PosegpError(
                        f"{self.place(row)}, field {column + 1}: {cell[:40]!r} is not a plain "
                        f"number with a decimal {mark}"
                    ) from None
                values.append(np.nan)
        return values


# In a file with decimal commas a point groups thousands, and must fail to parse.
_SWAP = str.maketrans(".,", "?.")


def _record_type(columns: list[int], count: int) -> np.dtype[Any]:
    """A field for every column, so that NumPy checks each row's length. Unused ones overlap."""
    offsets = {column: 8 * i for i, column in enumerate(columns)}
    fields: Any = {
        "names": [f"f{column}" for column in range(count)],
        "formats": ["f8" if column in offsets else "U1" for column in range(count)],
        "offsets": [offsets.get(column, 8 * len(columns)) for column in range(count)],
        "itemsize": 8 * len(columns) + 8,
    }
    return np.dtype(fields)


def _parse(rows: list[str], separator: str | None, record: np.dtype[Any], comma: bool) -> Array:
    def load(lines: list[str]) -> Array:
        return np.loadtxt(lines, record, None, separator, quotechar='"', ndmin=1)

    if comma:
        rows = "\n".join(rows).translate(_SWAP).split("\n")
    try:
        records = load(rows)
    except ValueError:  # NumPy takes no empty cell.
        if not separator:
            raise
        empty, filled = 2 * separator, f"{separator}nan{separator}"
        ended = ((row + separator).replace(empty, filled).replace(empty, filled) for row in rows)
        records = load([row[:-1] for row in ended])
    if len(records) != len(rows):
        raise ValueError("an open quote joined two rows")
    return records.view(np.float64).reshape(len(rows), -1)[:, :-1]
