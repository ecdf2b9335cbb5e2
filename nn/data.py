"""Lists, arrays and data frames as checked arrays. Rows are counted from 0."""

from math import inf
from typing import Any

import numpy as np

from autograd import Value
from autograd.compiler.program import Array
from autograd.compiler.rows import number_table
from autograd.probability import SUM_TOLERANCE
from nn.validation import is_listlike

# What an output can reach, by its last operation.
RANGES = {
    "sigmoid": (0, 1), "softmax": (0, 1), "tanh": (-1, 1), "relu": (0, inf), "softplus": (0, inf),
    "elu": (-1, inf), "gelu": (-0.17, inf), "silu": (-0.2785, inf),
}  # fmt: skip


def is_flat(table: Any) -> bool:
    return getattr(table, "ndim", 1) == 1 and not is_listlike(next(iter(table)))


def matrix(table: Any, what: str, width: int | None = None) -> Array:
    """A flat list is one column."""
    if not is_listlike(table):
        raise TypeError(f"{what} must be a list of rows, an array or a data frame")
    table = table if hasattr(table, "ndim") else list(table)
    if not len(table):
        raise ValueError(f"{what} has no rows")
    rows = [[item] for item in table] if is_flat(table) else table
    array: Array = number_table(rows, width, f"{what}, row").astype(float, copy=False)
    if not np.isfinite(array).all():
        i, j = np.argwhere(~np.isfinite(array))[0]
        raise ValueError(
            f"{what}, row {i}, column {j} is {array[i, j]}: fill it in or drop the row"
        )
    return array


def column_names(table: Any) -> list[str] | None:
    return [str(name) for name in table.columns] if hasattr(table, "columns") else None


def inputs(X: Any, names: list[str] | None, what: str = "X", width: int | None = None) -> Array:
    """A data frame that has these names is read by them. `island=Dream` is 1 where that holds."""
    columns = {name.strip().casefold(): i for i, name in enumerate(column_names(X) or [])}
    keys = [
        (name.casefold(), None) if name.casefold() in columns else _split(name)
        for name in map(str.strip, names or [])
    ]
    if names == column_names(X) or not any(key in columns for key, _ in keys):
        return matrix(X, what, width)
    cells, picked = np.asarray(X, dtype=object), []
    for key, category in keys:
        if key not in columns:
            raise ValueError(f"{what} has no column '{key}', which the network needs")
        column = cells[:, columns[key]]
        if category is not None:
            texts = [str(cell).strip() for cell in column]
            known = {c for k, c in keys if k == key}
            if strange := [i for i, text in enumerate(texts) if text not in known]:
                raise ValueError(f"{what}, row {strange[0]}: unknown {key} {texts[strange[0]]!r}")
            column = np.array([text == category for text in texts])
        picked.append(column)
    return matrix(np.column_stack(picked), what, width)


def _split(name: str) -> tuple[str, str | None]:
    column, equals, category = name.partition("=")
    return column.casefold(), category if equals else None


def require_same_rows(n_inputs: int, n_targets: int, what: str = "T") -> None:
    if n_inputs != n_targets:
        raise ValueError(f"there are {n_inputs} rows of inputs, but {n_targets} rows in {what}")


def targets(T: Any, rows: int, outputs: list[Value], loss: str | None, what: str = "T") -> Array:
    """One row for each example, with class indices made one-hot. `outputs` is a sample."""
    kinds = [output.op.name if output.op else "" for output in outputs]
    array, softmax = matrix(T, what), set(kinds) == {"softmax"}
    require_same_rows(rows, len(array), what)
    if softmax and array.shape[1] == 1:
        classes = np.arange(len(outputs))
        why = f"a class index must be a whole number from 0 to {classes[-1]}"
        _refuse(~np.isin(array[:, 0], classes), array, what, why)
        return np.asarray(array == classes, dtype=float)
    if array.shape[1] != len(outputs):
        raise ValueError(
            f"the network has {len(outputs)} output(s), but {what} has {array.shape[1]} "
            "target(s) in each row. Class indices need output='softmax'"
        )
    if loss is None:  # a loss of the user's own may mean anything by its targets
        return array
    for column, kind in zip(array.T, kinds):
        low, high = RANGES.get(kind, (-inf, inf)) if loss == "squared_error" else (0, 1)
        who = f"a {kind} output can only reach" if loss == "squared_error" else f"{loss} needs"
        why = f"{who} {low} to {high}. Rescale the targets, or choose another output"
        _refuse((column < low) | (column > high), array, what, why)
    if softmax or loss == "cross_entropy":
        _refuse(abs(array.sum(1) - 1) > SUM_TOLERANCE, array, what, "class targets must sum to 1")
    return array


def _refuse(bad: Any, array: Array, what: str, why: str) -> None:
    if bad.any():
        shown = ", ".join(f"{number:g}" for number in array[bad.argmax()][:10])
        raise ValueError(f"{what}, row {bad.argmax()} is {shown}, but {why}")
