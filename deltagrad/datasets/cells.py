"""A delimited text file as columns of cells: find the separator and the header."""

import csv
import io
import os
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from bs4.dammit import UnicodeDammit

MAX_BYTES = 50_000_000
MAX_COLUMNS = 2_000
SEPARATORS = "\t;,|"
ROWS_SEARCHED = 200

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Column:
    name: str
    cells: list[str]
    lines: list[int]
    """Each cell's row in the file, counted from 1 as an editor or a spreadsheet does."""

    def fault(self, i: int, problem: str) -> ValueError:
        cell = f"{self.cells[i]!r:.60} {problem}" if self.cells[i] else "the cell is empty"
        return ValueError(f"row {self.lines[i]}, column '{self.name}': {cell}")


def key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def read_columns(path: str | os.PathLike[str], target: str) -> tuple[list[Column], str]:
    """The columns and the separator. The header is the row that names the target."""
    with open(path, "rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"the file is over the limit of {MAX_BYTES // 10**6} MB")
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if not text or text.isspace():
        raise ValueError("the file is empty")
    if "\0" in text:
        raise ValueError("this is not a text table. Save it from the spreadsheet as CSV")

    separator, header_line, names = _find_header(text, target)
    if len(names) > MAX_COLUMNS:
        raise ValueError(f"the table has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}")
    for name, count in Counter(map(key, names)).items():
        if name and count > 1:
            raise ValueError(f"row {header_line}: {count} columns are called '{name}'")
    lines, rows = [], []
    for line, cells in _rows(text, separator):
        if line > header_line:
            if len(cells) > len(names):
                raise ValueError(
                    f"row {line} has {len(cells)} cells, but the header has {len(names)}. "
                    f"Is there a {separator!r} inside a cell, or a column without a name?"
                )
            lines.append(line)
            rows.append(cells + [""] * (len(names) - len(cells)))
    if not rows:
        raise ValueError("there are no rows below the header")
    return [Column(name, list(cells), lines) for name, cells in zip(names, zip(*rows))], separator


def _rows(text: str, separator: str) -> Iterator[Row]:
    """The rows that are not blank, without empty cells at their ends."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for row in reader:
            cells = [cell.replace("\u200b", "").replace("\ufeff", "").strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"row {start}: {error}. Is a quotation mark left open?") from None


def _find_header(text: str, target: str) -> tuple[str, int, list[str]]:
    candidates = []
    for separator in SEPARATORS:
        rows = list(islice(_rows(text[:2_000_000], separator), ROWS_SEARCHED))
        widths = Counter(len(cells) for _, cells in rows)
        for place, (line, cells) in enumerate(rows):
            # A title may mention the target too, but it is not as wide as the rows below it.
            named = key(target) in map(key, cells)
            if sum(map(bool, cells)) > 1:
                rank = (named, widths[len(cells)], -place)
                candidates.append((rank, separator, line, cells))
    if not candidates:
        raise ValueError("found no columns. Separate them with commas, semicolons or tabs")
    (named, *_), separator, line, names = max(candidates, key=lambda candidate: candidate[0])
    if not named:
        raise ValueError(f"no column is called '{target}'. Row {line} has: {', '.join(names):.300}")
    return separator, line, names
