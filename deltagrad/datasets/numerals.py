"""Numbers as people write them: 1234.5, 1,234.5, 1234,5 and 1.234,5."""

import math
import re
import unicodedata

from deltagrad.datasets.cells import Column

OTHER = {".": ",", ",": "."}
PATTERNS = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{other} '’]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][+-]?\d+)?"
    )
    for mark, other in OTHER.items()
}


def parse(cell: str, mark: str) -> float | None:
    """The cell's number if `mark` is the decimal mark, or None if it is no number then."""
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-")
    if not PATTERNS[mark].fullmatch(text):
        return None
    for grouping in (OTHER[mark], " ", "'", "’"):
        text = text.replace(grouping, "")
    number = float(text.replace(mark, "."))
    return number if math.isfinite(number) else None


class Readings:
    """A column's distinct cells, read with each decimal mark."""

    def __init__(self, column: Column) -> None:
        self.column = column
        distinct = dict.fromkeys(column.cells)
        self.by_mark = {mark: {cell: parse(cell, mark) for cell in distinct} for mark in OTHER}
        self.words = {c for c in distinct if all(r[c] is None for r in self.by_mark.values())}
        self.marks = [mark for mark in OTHER if None not in self.by_mark[mark].values()]
        """The marks with which every cell is a number."""

    @property
    def numeric_share(self) -> float:
        return sum(cell not in self.words for cell in self.column.cells) / len(self.column.cells)

    def numbers(self, decimal: str | None, evidence: set[str], separator: str) -> list[float]:
        """`evidence` has the marks that the file's unambiguous columns use."""
        cells = self.column.cells
        if self.words:
            first = next(i for i, cell in enumerate(cells) if cell in self.words)
            raise self.column.fault(first, "is not a number")
        mark = decimal or self._choose_mark(evidence, separator)
        numbers = [n for cell in cells if (n := self.by_mark[mark][cell]) is not None]
        if len(numbers) < len(cells):
            first = next(i for i, cell in enumerate(cells) if self.by_mark[mark][cell] is None)
            raise self.column.fault(first, f"does not use this column's decimal mark, '{mark}'")
        return numbers

    def _choose_mark(self, evidence: set[str], separator: str) -> str:
        cells, (point, comma) = self.column.cells, self.by_mark.values()
        if len(self.marks) < 2:
            return max(OTHER, key=lambda m: sum(self.by_mark[m][c] is not None for c in cells))
        doubtful = [i for i, cell in enumerate(cells) if point[cell] != comma[cell]]
        if not doubtful or len(evidence) == 1:
            return next(iter(evidence), ".")
        usual = "," if separator == ";" else "."
        if all(usual in cells[i] for i in doubtful):
            return usual
        cell = cells[doubtful[0]]
        raise self.column.fault(
            doubtful[0],
            f"could be {point[cell]:g} or {comma[cell]:g}. Name the decimal mark with --decimal",
        )
