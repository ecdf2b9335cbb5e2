"""A user's table as a Dataset: which columns are numbers, and what the target is."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np

from deltagrad.datasets.cells import Column, key, read_columns
from deltagrad.datasets.dataset import Dataset
from deltagrad.datasets.numerals import Readings

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?"}
ROW_NUMBER_NAMES = {"", "id", "index", "row", "no", "no.", "#", "unnamed: 0"}
MOST_CATEGORIES = 30  # in a column of words that is an input
MOST_NUMBERED_CLASSES = 20
MAX_CLASSES = 200


def read_table(
    path: str | os.PathLike[str],
    target: str,
    task: str | None = None,
    ignore: Iterable[str] = (),
    decimal: str | None = None,
) -> Dataset:
    """Read a CSV or TSV file. `task` is "classify" or "regress"; by default the target decides."""
    if task not in (None, "classify", "regress") or decimal not in (None, ".", ","):
        raise ValueError("task must be 'classify' or 'regress', and decimal '.' or ','")
    try:
        columns, separator = read_columns(path, target)
        ignored = [ignore] if isinstance(ignore, str) else list(ignore)
        return _dataset(columns, separator, target, task, ignored, decimal)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _dataset(
    columns: list[Column],
    separator: str,
    target: str,
    task: str | None,
    ignore: list[str],
    decimal: str | None,
) -> Dataset:
    by_key = {key(column.name): column for column in columns}
    for name in ignore:
        if key(name) not in by_key:
            raise ValueError(f"there is no column '{name}' to ignore")
    goal, skipped = Readings(by_key[key(target)]), {key(name) for name in (target, *ignore)}
    notes, inputs = [], []
    for column in columns:
        if key(column.name) in skipped or not (column.name or any(column.cells)):
            continue
        if key(column.name) in ROW_NUMBER_NAMES and _numbers_the_rows(column):
            notes.append(f"Left out the column '{column.name}', which only numbers the rows.")
        else:
            inputs.append(Readings(column))
    if not inputs:
        raise ValueError("there is no column to learn from, apart from the target")
    evidence = {r.marks[0] for r in (*inputs, goal) if len(r.marks) == 1}

    names, features = [], []
    for readings in inputs:
        column = readings.column
        if readings.numeric_share:
            names.append(column.name)
            features.append(np.array(readings.numbers(decimal, evidence, separator)))
            continue
        categories, indices = _categories(column)
        if len(categories) > min(MOST_CATEGORIES, max(len(indices) / 2, 2)):
            problem = f"is not a number, and {len(categories)} kinds are too many for categories"
            raise column.fault(0, f"{problem}. Leave the column out with --ignore")
        names += [f"{column.name}={category}" for category in categories]
        features += [np.array(indices) == k for k in range(len(categories))]
        notes.append(f"The column '{column.name}' became {len(categories)} inputs of 0 or 1.")

    classes = None
    if task == "regress" or (goal.numeric_share > 0.5 and not (task and goal.words)):
        targets = np.array(goal.numbers(decimal, evidence, separator))
        distinct, places = np.unique(targets, return_inverse=True)
        few = len(distinct) <= min(MOST_NUMBERED_CLASSES, max(len(targets) / 3, 2))
        if task == "classify" or (task is None and few and not (distinct % 1).any()):
            classes, targets = [f"{number:.15g}" for number in distinct + 0.0], places
    else:
        classes, indices = _categories(goal.column)
        targets = np.array(indices)
    if classes is not None:
        notes += _check_classes(goal.column, classes, targets.tolist())
    X = np.column_stack(features).astype(float)
    return Dataset(X, targets, names, classes, goal.column.name, tuple(notes))


def _numbers_the_rows(column: Column) -> bool:
    return all(map(str.isdecimal, column.cells)) and len(set(column.cells)) == len(column.cells)


def _categories(column: Column) -> tuple[list[str], list[int]]:
    """The distinct words in sorted order, and each cell's place among them."""
    cells = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in column.cells]
    spellings: dict[str, str] = {}
    for i, cell in enumerate(cells):
        if key(cell) in MISSING:
            raise column.fault(i, "marks a missing value")
        if key(cell) == key(column.name):
            raise column.fault(i, "repeats the header")
        usual = spellings.setdefault(key(cell).rstrip(".") if len(cell) > 1 else cell, cell)
        if usual != cell:
            raise column.fault(i, f"is also written {usual!r}. Spell it in one way")
    places = {name: k for k, name in enumerate(sorted(set(cells)))}
    return list(places), [places[cell] for cell in cells]


def _check_classes(column: Column, classes: list[str], labels: list[int]) -> list[str]:
    counts = Counter(labels)
    if not 2 <= len(classes) <= MAX_CLASSES or len(classes) > max(len(labels) / 2, 4):
        raise ValueError(
            f"the column '{column.name}' has {len(classes)} different value(s) in {len(labels)} "
            f"rows, such as {classes[0]!r:.60}. That makes neither numbers nor 2 to {MAX_CLASSES} "
            "classes with several rows each"
        )
    return [
        f"Only row {column.lines[i]} has the class '{classes[label]}'. Is it a typing mistake?"
        for i, label in enumerate(labels)
        if counts[label] == 1
    ]
