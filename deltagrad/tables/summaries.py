"""Rows that sum up other rows, such as totals and means, and so are no examples.

A row is left out only if its numbers really are the totals of its group or of all rows. The user
is asked about any other row that is labelled like a statistic, and about a last row of means.
"""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from deltagrad.tables.columns import Column

LABEL = r"(?i)(\S+ )?({})( \S+|\W)?"
TOTAL = re.compile(LABEL.format("(sub-?)?totals?|sum"))
OTHER = re.compile(LABEL.format(r"mean|average|avg|median|s\.?d|std|st\w*\.? ?dev\w*|variance"))
EXTREME = re.compile(r"(?i)(min|max)(imum)?\W?|count")  # people are called Max too
FOOTER = 8  # the last rows, where statistics stand
MIN_TERMS = 5  # in a total that has no label


def summary_rows(columns: list[Column], keep: Collection[int]) -> list[int]:
    """The places of the totals among the rows. The lines in `keep` are known to be data."""
    numeric = [column for column in columns if column.kinds and column.word_share < 0.5]
    lines = columns[0].lines
    if not numeric:  # among numbers, a second header is refused as a word
        _refuse_second_header(columns, keep)
        return []
    labels = _labels(columns)
    called_total = {i for word, rows in labels.items() if TOTAL.fullmatch(word) for i in rows}
    totals, suspects = _by_numbers(numeric, called_total, keep)
    for word, rows in labels.items():
        unproved = set(rows) - totals
        if len(unproved) > len(rows) / 2 and (len(rows) > len(lines) / 6 or 1 in np.diff(rows)):
            totals -= set(rows)  # it is a class, as "average" may be
        elif not EXTREME.fullmatch(word) or rows[-1] >= len(lines) - FOOTER:
            suspects |= unproved
    if asked := [str(lines[i]) for i in sorted(suspects - totals) if lines[i] not in keep][:50]:
        raise ValueError(
            f"row {asked[0]} may be a total, a mean or the like, and no example. "
            f"Say --skip-rows {','.join(asked)} or --keep-rows {','.join(asked)}"
        )
    return sorted(totals)


def _refuse_second_header(columns: list[Column], keep: Collection[int]) -> None:
    """In a long table of words, ask about a row whose every word stands nowhere else."""
    lines = columns[0].lines
    for line, *cells in zip(lines, *(column.cells for column in columns)):
        is_alien = all(column.words.get(cell) == 1 for column, cell in zip(columns, cells))
        if is_alien and len(lines) > 20 and line not in keep:
            problem = f"row {line} shares no word with any other. Is it the header of a second"
            raise ValueError(f"{problem} table? Say --skip-rows {line} or --keep-rows {line}")


def _labels(columns: list[Column]) -> dict[str, list[int]]:
    """The rows of each text that names a statistic."""
    found: dict[str, list[int]] = {}
    for column in columns:
        names = {w for w in column.words if any(p.fullmatch(w) for p in (TOTAL, OTHER, EXTREME))}
        for i, cell in enumerate(column.cells if names else ()):
            if cell in names:
                found.setdefault(cell, []).append(i)
    return found


def _by_numbers(
    columns: list[Column], called_total: set[int], keep: Collection[int]
) -> tuple[set[int], set[int]]:
    """The rows that hold totals, and those from a row of means on."""
    numbers = np.column_stack([column.values for column in columns])
    lines, totals, means = columns[0].lines, set[int](), set[int]()
    start, running = 0, 0.0  # the group's first row, and one column's sum, as a cheap first test
    for i, number in enumerate(np.nan_to_num(numbers[:, -1]).tolist()):
        is_outer = i == 0 or i >= len(lines) - FOOTER
        is_close = abs(number - running) < abs(number) / 1000 + (1 if i in called_total else 0)
        running += number
        if lines[i] in keep or not (is_outer or is_close):
            continue
        row, scopes = numbers[i], [numbers[start:i]]
        if is_outer:
            scopes.append(numbers[:i] if i else numbers[1:])
        digits = ["".join(re.findall(r"[.,](\d+)\D*$", column.cells[i])) for column in columns]
        rounding = 0.5001 * 0.1 ** np.array(list(map(len, digits)))  # half of each last digit
        if any(_is_total(row, rows, rounding, i in called_total) for rows in scopes):
            totals.add(i)
            start, running, numbers[i] = i + 1, 0.0, np.nan  # a grand total leaves it out
        elif is_outer and _is_mean(row, scopes[-1], rounding):
            means.update(range(i, len(lines)) if i else [0])
    return totals, means


def _is_total(row: Any, rows: Any, rounding: Any, is_labelled: bool) -> bool:
    """With no label, a total must also be far larger than its terms, unlike a row of data."""
    sums = np.array([np.nansum(column) for column in rows.T])
    if not len(rows) or (abs(row - sums) > rounding + 1e-9 * abs(row)).any():
        return False
    is_outsized = (abs(row) > 2 * np.nan_to_num(abs(rows)).max(axis=0)).any()
    return bool(is_labelled or (is_outsized and len(rows) >= MIN_TERMS))


def _is_mean(row: Any, rows: Any, rounding: Any) -> bool:
    """Is it the mean of these rows, to so many digits that a row of data would not be by chance?"""
    chance = 1.0
    for number, column, half in zip(row, rows.T, rounding):
        if len(known := column[~np.isnan(column)]) >= MIN_TERMS and not np.isnan(number):
            if abs(number - known.mean()) > half:
                return False
            chance *= 2 * half / max(known.std(), 2 * half)
    return chance < 1e-3
