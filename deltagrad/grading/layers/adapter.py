"""One interface to a pair of functions, a layer object, or a function that returns gradients.

The backward pass gets a gradient for each output, and the cache. Any other argument is matched by
name to one of the forward pass's. If that takes a `guess`, the code is never called wrong.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from inspect import BoundArguments, isclass, signature
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd.usercode import AccessPath, contents, is_tensor, walk
from deltagrad.grading.verdict import CannotTell
from deltagrad.recording.recorder import as_array
from deltagrad.runner import innermost

TARGETS = re.compile(r"(?i)\b[ty]$|targ|label|true|truth|hot")
FROM_ABOVE = re.compile(r"(?i)^d|^g$|grad|err|up|above|prev|next|back")
RATE = re.compile(r"(?i)rate$|^(lr|eta|alpha)$")


class LearnersLayer:
    """The code, with copies of its example arguments. Call the passes inside `guarded`."""

    def __init__(self, code: Any, inputs: tuple[Any, ...], options: dict[str, Any]) -> None:
        self.code, self.is_pair = code, isinstance(code, tuple | list)
        if self.is_pair and len(code) == 2 and all(map(callable, code)):
            self.first, self.second = code
        elif hasattr(code, "backward") and not isclass(code) and _forward_pass(code):
            self.first, self.second = _forward_pass(code), code.backward
        elif callable(code) and not isclass(code):
            self.first, self.second = code, None
        else:
            raise TypeError(
                "grade_backward takes a pair (forward, backward), a layer that has those methods, "
                f"such as Linear(4, 3), or a function giving (loss, gradients); got {code!r:.60}"
            )
        self.owner = getattr(self.first, "__self__", None)
        options = {name: _copied(value) for name, value in options.items()}
        try:
            self.inputs = signature(self.first).bind(*map(_copied, inputs), **options)
        except TypeError as error:
            raise TypeError(f"give an example of each forward argument: {error}") from None
        self.supplied: dict[str, str] = {}  # backward's names for forward's arguments, or a rate
        self.guess = ""  # how its arguments were read, if their names leave room for doubt
        self.averages = False  # is a loss the mean of its rows, and not their sum?
        if self.second and not self.is_pair:
            self._match_arguments()

    def _match_arguments(self) -> None:
        """Beside dout, an object's backward pass may want its input again, or a loss's targets."""
        given, wanted = list(self.inputs.arguments), _required_arguments(self.second)
        targets = [name for name in given if TARGETS.search(name)] or given[1:]
        has_several = len(wanted) > 1 or len(given) > 1  # a lone argument is dout, by any name
        for name in wanted:
            if RATE.search(name) or (name in given and has_several):
                self.supplied[name] = name
            elif targets and TARGETS.search(name):
                self.supplied[name] = targets[-1]
        left = [name for name in wanted if name not in self.supplied]
        has_targets = any(map(TARGETS.search, self.supplied))
        if has_targets and len({*self.supplied.values()}) < len(wanted) == len(given):
            self.supplied = dict(zip(wanted, given))
            self.guess = "the same arguments as the forward pass"
        elif left and (left[0] in given or (targets and not FROM_ABOVE.search(left[0]))):
            self.guess = f"the gradient from above as `{left[0]}`"

    def forward(self) -> list[Any]:
        """The outputs that get a gradient."""
        result = self.first(*self.inputs.args, **self.inputs.kwargs)
        result = getattr(self.owner, "output", None) if result is None else result
        outputs = list(result) if isinstance(result, tuple) else [result]
        self.kept = []  # the cache, or the gradients
        if self.is_pair or not self.second:
            if len(outputs) < 2:
                due = "(out, cache)" if self.is_pair else "(loss, gradients)"
                raise CannotTell(f"It should return {due}, but gives a {type(result).__name__}.")
            count = -1 if self.is_pair else 1
            outputs, self.kept = outputs[:count], outputs[count:]
        counts = [n for n in range(len(outputs) + 1) if self.second and self._arguments([0] * n)]
        if self.second and not counts:
            raise CannotTell(
                f"The backward pass takes {signature(self.second)}: more than a "
                "gradient for each output. If it also updates the weights, use grade_training."
            )
        # A loss need not heed a dout that it can do without, as in backward(dout=1).
        has_arrays = any(read(path).ndim for path in self.arguments())
        is_loss = has_arrays and getattr(numbers_in(outputs[0]), "ndim", None) == 0
        self.dout_count = 0 if is_loss and 0 in counts else max(counts, default=0)
        outputs = outputs[: self.dout_count or 1]
        if any(numbers_in(output) is None for output in outputs):
            raise CannotTell(f"The forward pass should give numbers, but gives {result!r:.60}.")
        return outputs

    def _arguments(self, douts: list[Any]) -> BoundArguments | None:
        """Those of the backward pass, or None if it does not take so many douts."""
        own = signature(self.second)
        others = [p for name, p in own.parameters.items() if name not in self.supplied]
        given = {name: self.inputs.arguments.get(its, 0.1) for name, its in self.supplied.items()}
        with suppress(TypeError):
            bound = own.replace(parameters=others).bind(*douts, *self.kept)
            return BoundArguments(own, {**bound.arguments, **given})
        return None

    def backward(self, douts: list[Any]) -> list[AccessPath]:
        """The arrays that it returns."""
        if self.second and (bound := self._arguments(douts[: self.dout_count])):
            result = self.second(*bound.args, **bound.kwargs)
        else:
            result = self.kept[0] if len(self.kept) == 1 else tuple(self.kept)
        is_several = isinstance(result, tuple) or numbers_in(result) is None
        parts = contents(result) if is_several else [(0, result)]
        # Each is searched by itself, since one array may be the gradient of two.
        return [path for step, part in parts for path in arrays_in(AccessPath(part, None, step))]

    def arguments(self) -> list[AccessPath]:
        return list(arrays_in(AccessPath(self.inputs.arguments)))

    def attributes(self) -> list[AccessPath]:
        return list(arrays_in(AccessPath(self.owner)))


def _forward_pass(layer: Any) -> Any:
    """`__call__` may keep what backward needs, so it is used if it takes what `forward` does."""
    forward = getattr(layer, "forward", None)
    if not callable(layer):
        return forward
    if forward and signature(forward).parameters != signature(layer.__call__).parameters:
        return forward
    return layer.__call__


def _required_arguments(function: Any) -> list[str]:
    return [name for name, p in signature(function).parameters.items() if p.default is p.empty]


def _copied(argument: Any) -> Any:
    is_float = isinstance(argument, np.ndarray) and argument.dtype.kind == "f"
    return argument.astype(float) if is_float else deepcopy(argument)


def numbers_in(thing: Any) -> NDArray[Any] | None:
    """An array's or a tensor's own numbers; a copy of a float, or of lists of them; or None."""
    kinds = set(map(type, innermost(thing))) if isinstance(thing, list) else set()
    if isinstance(thing, float | np.floating) or (kinds and kinds <= {int, float, np.float64}):
        with suppress(ValueError):  # the lists are ragged
            return np.array(thing)
    return as_array(thing)


def arrays_in(root: AccessPath) -> Iterator[AccessPath]:
    """The paths to all that `numbers_in` reads, in the order written."""

    def parts(thing: Any) -> list[tuple[Any, Any]]:
        return contents(thing) if numbers_in(thing) is None else []

    return (path for path in walk(root, parts, True) if numbers_in(path.thing) is not None)


def read(path: AccessPath) -> NDArray[np.float64]:
    """A copy of the numbers that are there now."""
    return np.array(numbers_in(path.read()), float)


def write(path: AccessPath, numbers: NDArray[Any]) -> None:
    """In place if that can be, so that all the names for an array still agree."""
    array = as_array(path.read())
    if array is None:
        path.write(numbers.tolist())
    else:
        array[...] = numbers


def like(output: Any, numbers: NDArray[Any]) -> Any:
    """A copy of the numbers, as the same kind of thing as this output."""
    if is_tensor(output):
        return output.new_tensor(numbers)
    return numbers.copy() if isinstance(output, np.ndarray) else numbers.tolist()
