"""`compile`, and the program that it returns.

A call picks a form by the number of rows, and halves them until they fit into it. A form only
notices that some number is not finite. Then the halving goes on until one row is left for the eager
engine, which either names the fault, or finds that it lies on a branch that no gradient reaches.
"""

from collections.abc import Callable, Iterable
from functools import partial
from math import inf
from typing import Any

import numpy as np

from autograd.compiler.choice import forms_of
from autograd.compiler.forms import Array as Array
from autograd.compiler.recording import RecordedGraph, record
from autograd.support import clock
from autograd.support.errors import UndefinedError, finite_float
from autograd.value import Value

FORMS = ("auto", "floats", "arrays", "native")
FLOAT = np.dtype(float)


def compile(
    f: Callable[[list[Value]], Any], params: Iterable[Value], example: Any, form: str = "auto"
) -> "Program":
    """Record f(row) once on the example, a list of numbers, to replay it on any rows.

    Gives a program: `program(rows)` is f of each row, and `program.gradient(rows)` the gradient of
    their sum with respect to `params`. `form` is "floats", "arrays", "native" or "auto".
    """
    if form not in FORMS:
        raise ValueError(f"form must be one of {', '.join(map(repr, FORMS))}, not {form!r}")
    if not isinstance(example, Iterable):
        raise TypeError(f"the example must be one row, a list of numbers, not {example!r:.60}")
    return Program(partial(record, f, list(params), list(example)), form)


class Program:
    """A recorded function. Rows are counted from 0."""

    def __init__(self, record: Callable[[], RecordedGraph], form: str) -> None:
        self._record, self.recording = record, record()
        self.forms = forms_of(self.recording, form)
        self._shapes = (len(self.recording.inputs),), (len(self.recording.parameters),)
        self._captured, self._read_at = np.empty(0), -inf

    def __call__(self, rows: Any, at: Any = None) -> Array:
        """f of each row. `at` stands in for the parameters' numbers."""
        rows, at = self._checked(rows, at)
        results = np.array(self._run(rows, at, False)).reshape(-1, len(self.recording.outputs))
        return results if self.recording.returns_list else results[:, 0]

    def gradient(self, rows: Any, at: Any = None) -> Array:
        """The gradient of the sum of f over the rows, in the order of the parameters."""
        return self.sum_and_gradient(rows, at)[1]

    def sum_and_gradient(self, rows: Any, at: Any = None) -> tuple[float, Array]:
        """The sum of f over the rows and its gradient, from one pass."""
        if self.recording.returns_list:
            raise TypeError("f returns a list, and a gradient needs one Value, such as a loss")
        # A small step takes microseconds, so arrays that are in order skip the conversions.
        are_floats = type(rows) is type(at) is np.ndarray and rows.dtype is at.dtype is FLOAT
        if not are_floats or (rows.shape[1:], at.shape) != self._shapes:
            rows, at = self._checked(rows, at)
        result: tuple[float, Array] = self._run(rows, at, True)
        return result

    def batch_gradient(self, rows: Array, at: Array) -> Any:
        """`sum_and_gradient` for a training loop, which has checked its arrays."""
        return self._run(rows, at, True)

    @property
    def source(self) -> str:
        """The forward and backward pass as plain Python, with your labels as its names."""
        form = self.forms.floats
        return form.values_source() if self.recording.returns_list else form.gradient_source()

    @property
    def array_source(self) -> str:
        """The same for a batch, in NumPy."""
        return self.forms.arrays.source

    def read_captured(self) -> Array:
        """The numbers of the other Values that f uses. If f looked at one, it is recorded anew."""
        before, self._read_at = self._read_at, next(clock)
        if self._read_at != before + 1:  # a Value has been made or set since the last call
            if any(node._data != seen for node, seen in self.recording.looked_at.items()):
                self.recording = self._record()
                self.forms = forms_of(self.recording, self.forms.asked)
            self._captured = np.array([node._data for node in self.recording.captured])
        return self._captured

    def _run(self, rows: Any, at: Array, gradient: bool, first: int = 0, form: Any = None) -> Any:
        """The values, or the sum and gradient, of checked arrays whose rows count from `first`."""
        captured = self.read_captured()
        form = form or self.forms.for_rows(len(rows))
        if len(rows) <= form.max_rows:
            if rows.dtype is not FLOAT:  # only now, so that a large table is never copied whole
                rows = rows.astype(float)
            try:
                return (form.gradient if gradient else form.values)(rows, at, captured)
            except (ArithmeticError, ValueError):
                pass
        if len(rows) == 1:
            try:
                return self.recording.replay(rows[0], at, captured, gradient)
            except UndefinedError as error:
                raise UndefinedError(f"row {first}: {error}") from None
        half = len(rows) // 2
        upper = self._run(rows[:half], at, gradient, first, form)
        lower = self._run(rows[half:], at, gradient, first + half, form)
        if not gradient:
            return np.concatenate([upper, lower])
        with np.errstate(all="ignore"):
            result, slopes = upper[0] + lower[0], upper[1] + lower[1]
        if not np.isfinite(result) or not np.isfinite(slopes).all():
            raise UndefinedError("the sum over the rows overflows: floats end near 1.8e308")
        return result, slopes

    def _checked(self, rows: Any, at: Any) -> tuple[Any, Array]:
        (width,), (count,) = self._shapes
        at = np.asarray([p._data for p in self.recording.parameters] if at is None else at)
        if at.shape != (count,) or at.dtype.kind not in "biuf":
            raise ValueError(
                f"at must be {count} number(s), one for each parameter, but has shape "
                f"{at.shape} and type {at.dtype}"
            )
        return number_table(rows, width), at.astype(float, copy=False)


def number_table(rows: Any, width: int | None, row_name: str = "row") -> Any:
    """The rows as an array, or an error naming the first bad one. `width` defaults to row 0's."""
    try:
        array = np.asarray(rows)
    except ValueError:  # ragged
        array = np.array(None)
    if array.dtype.kind in "biuf" and array.ndim == 2 and width in (None, array.shape[1]):
        return array
    table = []
    for i, row in enumerate(rows if array.ndim == 0 else np.asarray(rows, object)):
        if not hasattr(row, "__len__") or isinstance(row, str):
            raise ValueError(f"{row_name} {i} is {row!r:.60}, but a list of rows is needed")
        width = len(row) if width is None else width
        if len(row) != width:
            raise ValueError(f"{row_name} {i} must have {width} number(s), but has {len(row)}")
        table.append([finite_float(x, f"{row_name} {i}, column {j}") for j, x in enumerate(row)])
    return np.array(table).reshape(len(table), width or 0)
