"""Run a function once on an example and keep its graph, or refuse it if that would mislead.

A recording repeats the path that one call took. That is right only if the call did not look at a
number that varies, had no side effect, and read nothing that changes by itself, such as a clock.
Looks are noticed by wrapping the members of `Value` that give its number, only while recording, so
the engine pays nothing otherwise. A `Snapshot` shows the side effects, and undoes them.
"""

import io
import random
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial, wraps
from itertools import chain
from typing import Any

import numpy as np

from autograd.backward import graph
from autograd.support.errors import finite_float
from autograd.usercode import AccessPath, Snapshot, author, user_location
from autograd.usercode.reach import CACHED_FUNCTION
from autograd.value import Constant, Value, apply, as_values

WATCHED = ("data", "backward", "__reduce_ex__", "__copy__")
RANDOM = re.compile(r"(^|[.u])(rand|secrets)")  # as in default_rng, os.urandom and torch.rand
CLOCK = re.compile(r"^time\.(?!sleep)|^(posix|nt)\.times$|\.(now|utcnow|today)$")
LOOKS = (
    "looks at the number in {} (by .data, a comparison, `if`, max, min, a look-up, a copy or "
    "backward). The recording would keep what it saw for every row. "
    "Compute with the Value itself: "
    "maximum(a, b), minimum(a, b), abs(x) and relu(x) choose by value, "
    "step(x) * a + (1 - step(x)) * b is `a if x >= 0 else b`, and select(i, table) is table[i]"
)

_listener: ContextVar[Callable[[Value | str], None] | None] = ContextVar("listener", default=None)
_one_at_a_time = threading.RLock()


@dataclass
class RecordedGraph:
    """A function's graph: its four kinds of leaf, and its steps in the order of computing."""

    inputs: list[Value]
    parameters: list[Value]
    captured: list[Value]
    """The other Values that f uses. They get no gradient, but their .data is read at each call."""
    constants: list[Value]
    steps: list[Value]
    outputs: list[Value]
    returns_list: bool
    looked_at: dict[Value, float]
    """The captured Values whose numbers f read. The recording holds only while they stay so."""

    def structure(self) -> tuple[Any, ...]:
        """It is equal for two recordings if they would be written as the same code."""
        kinds = self.inputs, self.parameters, self.captured, self.constants, self.steps
        place = {node: i for i, node in enumerate(chain(*kinds))}.get
        nodes = [(str(node.label), node.op, *map(place, node.args)) for node in chain(*kinds)]
        outputs = self.returns_list, *map(place, self.outputs)
        return *map(len, kinds), *(node._data for node in self.constants), *nodes, outputs

    def replay(self, row: Any, at: Any, captured: Any, gradient: bool) -> Any:
        """What a form would give for this one row, but from a new graph on the eager engine."""
        copies = {node: node for node in self.constants}
        for kind, nodes, numbers in (
            (Constant, self.inputs, row),
            (Constant, self.captured, captured),
            (Value, self.parameters, at),
        ):
            for node, number in zip(nodes, numbers.tolist()):
                what = f"'{node.label}'" if node.label else "a parameter"
                copies[node] = kind(finite_float(number, what), node.label)
        for node in self.steps:
            assert node.op
            copy = apply(node.op, tuple(copies[arg] for arg in node.args), node.label)
            fixed = all(type(arg) is Constant for arg in copy.args)
            copies[node] = Constant(copy._data, node.label) if fixed else copy
        if not gradient:
            return [[copies[node]._data for node in self.outputs]]
        copies[self.outputs[0]].backward()
        return copies[self.outputs[0]]._data, np.array([copies[p].grad for p in self.parameters])


def record(
    f: Callable[[list[Value]], Any], parameters: list[Value], example: list[Any]
) -> RecordedGraph:
    """Call f on the example, as Values. Raises CompileError if another call might differ."""
    if not all(isinstance(p, Value) and not p.op for p in parameters):
        raise TypeError("params must be a list of leaf Values, such as net.parameters()")
    if len(set(parameters)) < len(parameters):
        raise ValueError("params lists one Value twice")
    inputs: list[Value] = [
        _Input(finite_float(x, f"example[{i}]"), f"x{i + 1}") for i, x in enumerate(example)
    ]
    varying = {*inputs, *parameters}
    result, looked_at = _call_guarded(f, inputs, varying)
    for node in inputs:
        node.__class__ = Value
    outputs, is_list = read_outputs(result)
    nodes = [node for node in graph(*outputs) if node not in varying]
    steps = [node for node in nodes if node.op]
    constants: list[Value] = [node for node in nodes if type(node) is Constant]
    captured = [node for node in nodes if not node.op and type(node) is not Constant]
    return RecordedGraph(
        inputs, parameters, captured, constants, steps, outputs, is_list, looked_at
    )


def read_outputs(result: Any) -> tuple[list[Value], bool]:
    """What a function returned, as a list of Values, and whether it was a list or just one."""
    if hasattr(result, "tolist"):
        result = result.tolist()
    is_list = isinstance(result, list | tuple)
    if result is None or (is_list and not result):
        raise TypeError(f"f must return a Value, but returned {result}")
    return as_values(result if is_list else [result]), is_list


class _Input(Value):
    """An input while it is recorded. It objects to being used as a key or as an index."""

    __slots__ = ()

    def __hash__(self) -> int:
        if author(sys._getframe(1)) != "ours":  # in {0: 1, 1: 9}[t] it would never match
            refuse(self)
        return object.__hash__(self)

    def __index__(self, digits: int | None = None) -> int:  # type: ignore[override]
        refuse(
            f"rounds '{self.label}' or uses it as an index, and the recording would keep the "
            "example's choice for every row. Write autograd.select(i, table) in place of table[i], "
            "table[int(i)] or table[round(i)]; it looks the entry up through a one-hot list"
        )
        return int(self._data)  # an error from here would be swallowed by NumPy

    __round__ = __floor__ = __ceil__ = __trunc__ = __index__


class CompileError(TypeError):
    """The function works eagerly, but a recording of it would not do the same."""


class Pure(partial[Any]):
    """A function that is known to have no side effects, which saves the search for them."""


def cannot_compile(reason: str, error: BaseException | None = None) -> CompileError:
    """The error for something that the user's code does now, or did where it raised `error`."""
    where = user_location(error) or user_location() or "it"
    return CompileError(f"cannot compile this function: {where} {reason}")


def refuse(reason: Value | str) -> None:
    """If a function is being recorded, report a Value that it looked at, or what else it did."""
    if listener := _listener.get():
        listener(reason)


def _call_guarded(
    f: Callable[[list[Value]], Any], inputs: list[Value], varying: set[Value]
) -> tuple[Any, dict[Value, float]]:
    """Gives f(inputs), and the leaves that it looked at. It may not look at what is `varying`."""
    if isinstance(f, Pure):
        return _call_watched(f, inputs, varying)
    for _ in range(2):  # a cache that the first call fills can be watched only in a second
        with Snapshot(f) as snapshot:
            for path in snapshot.paths:
                _refuse_side_effect(_hidden_state(path))
            caches = [p.thing for p in snapshot.paths if isinstance(p.thing, CACHED_FUNCTION)]
            misses = [cache.cache_info().misses for cache in caches]
            outcome = _call_watched(f, inputs, varying)
            _refuse_side_effect(snapshot.change())
        if misses == [cache.cache_info().misses for cache in caches]:
            break
    return outcome


def _call_watched(
    f: Callable[[list[Value]], Any], inputs: list[Value], varying: set[Value]
) -> tuple[Any, dict[Value, float]]:
    errors: list[CompileError] = []  # raised when f is done, so that no `except` in f swallows one
    looked_at: set[Value] = set()

    def listen(read: Value | str) -> None:
        if isinstance(read, str):
            return errors.append(cannot_compile(read))
        pending = [read]
        while pending and not errors:
            node = pending.pop()
            if node in varying:
                name = f"'{read.label}'" if read.label else "a Value"
                errors.append(cannot_compile(LOOKS.format(name)))
            elif node not in looked_at:
                looked_at.add(node)
                pending.extend(node.args)

    with _one_at_a_time:
        plain, token = {name: vars(Value)[name] for name in WATCHED}, _listener.set(listen)
        try:
            for name, member in plain.items():
                setattr(Value, name, _watched(member))
            result = f(list(inputs))
        finally:
            for name, member in plain.items():
                setattr(Value, name, member)
            _listener.reset(token)
    if errors:
        raise errors[0]
    return result, {node: node._data for node in looked_at if not node.op}


def _watched(member: Any) -> Any:
    if isinstance(member, property):
        return property(_watched(member.fget), _watched(member.fset))

    @wraps(member)
    def method(value: Value, *args: Any) -> Any:
        refuse(value)
        return member(value, *args)

    return method


def _refuse_side_effect(effect: str | None) -> None:
    if effect:
        raise CompileError(
            f"cannot compile this function: it {effect}, so the next call need not do the same. "
            "Pass what varies in as columns of the rows"
        )


def _hidden_state(path: AccessPath) -> str | None:
    """What this object lets f do that a snapshot can neither see nor undo."""
    thing = path.thing
    if isinstance(thing, Iterator) and not isinstance(thing, io.IOBase):
        return f"can take items from the iterator `{path.name}`"
    if isinstance(thing, random.SystemRandom):
        return f"can draw random numbers from `{path.name}`"
    if not callable(thing):
        return None
    module = str(getattr(thing, "__module__", None) or "builtins")
    name = str(getattr(thing, "__qualname__", ""))
    if author(module) != "library":
        return None
    if CLOCK.search(f"{module}.{name}"):
        return f"can read the clock through `{name}`"
    # A generator's methods, such as Random.gauss, are fine: the snapshot watches the generator.
    if RANDOM.search(f"{module}.{name}") and "." not in name:
        return f"can draw random numbers through `{name}`"
    return None
