"""A function of one row, run compiled where that is possible and eagerly where it is not."""

from collections.abc import Callable
from typing import Any

import numpy as np

import autograd
from autograd import CompileError, UndefinedError, Value
from autograd.checking import peek_gradients
from autograd.compiler.program import Array, Program
from autograd.value import as_values
from nn import data
from nn.module import Module

RowFunction = Callable[[list[Any]], Any]


class Eager:
    """Has a compiled program's methods, but builds each row's graph anew."""

    def __init__(self, f: RowFunction, parameters: list[Value]) -> None:
        self.f, self.parameters = f, parameters

    def __call__(self, rows: Array, at: Array | None = None) -> Array:
        if at is not None:
            store(self.parameters, at)
        results = []
        for i, row in enumerate(rows):
            try:
                results.append(numbers_of(self.f(row.tolist())))
            except UndefinedError as error:
                raise UndefinedError(f"row {i}: {error}") from None
        return np.array(results)

    def sum_and_gradient(self, rows: Array, at: Array) -> tuple[float, Array]:
        store(self.parameters, at)
        result, gradient = 0.0, np.zeros(len(at))
        for row in rows.tolist():
            (y,) = as_values([self.f(row)])
            slopes = peek_gradients(y)
            result += y.data
            gradient += [slopes.get(parameter, 0.0) for parameter in self.parameters]
        return result, gradient


def numbers_of(result: Any) -> Any:
    if isinstance(result, list):
        return [value.data for value in as_values(result)]
    return result.data if isinstance(result, Value) else result


def store(parameters: list[Value], at: Array) -> None:
    for parameter, number in zip(parameters, at.tolist()):
        if parameter._data != number:
            parameter.data = number


def prepare(f: RowFunction, parameters: list[Value], row: Array, engine: str) -> Program | Eager:
    if engine not in ("auto", "eager", "compiled"):
        raise ValueError(f"engine must be 'auto', 'eager' or 'compiled', not {engine!r}")
    if engine == "eager":
        return Eager(f, parameters)
    expected = numbers_of(f(row.tolist()))  # a fault of the model itself comes out here
    try:
        program = autograd.compile(f, parameters, row.tolist())
        if [value.data for value in program.recording.outputs] != np.ravel(expected).tolist():
            raise CompileError("cannot compile this model: it gave two results for one example")
    except Exception:  # it has just worked on plain numbers, so the Values are to blame
        if engine == "compiled":
            raise
        return Eager(f, parameters)
    return program


def predict(net: Module, X: Any, engine: str = "auto") -> Array:
    """The network's outputs without dropout, one row for each row of X."""
    rows = data.inputs(X, net.input_names)
    with net.masks_from(None):
        if rows.shape[1] == 1 < len(rows) and data.is_flat(X):
            try:
                net(rows[0])
            except ValueError as error:
                hint = "X is a list of rows: for one example, write [x]"
                raise ValueError(f"{error}. {hint}") from None
        return prepare(net, net.parameters(), rows[0], engine)(rows)
