"""What the engine says when a number, a result or a slope does not exist."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from autograd import floats, slopes
from autograd.ops import Op

if TYPE_CHECKING:
    from autograd.value import Value

INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**"}
OPERANDS_SHOWN = 8


class UndefinedError(ValueError, ArithmeticError):
    """A result or a slope is undefined, or too large for a float."""


class StaleGraphError(RuntimeError):
    """A Value was changed after a graph had been computed from it."""


def finite_float(number: Any, what: str = "a Value") -> float:
    """Convert any real number, NumPy's included, and refuse everything else."""
    if type(number) is int and abs(number) < 2**63:
        return float(number)
    if type(number) is not float:
        if getattr(number, "shape", None) == ():
            number = number.item()
        if not isinstance(number, numbers.Real):
            kind = type(number).__name__
            raise TypeError(f"{what} must be a plain real number, not the {kind} {number!r:.60}")
        try:
            number = float(number)
        except OverflowError:
            raise UndefinedError(f"{what} must fit in a float, which ends near 1.8e308") from None
    if not math.isfinite(number):
        raise UndefinedError(f"{what} must be a finite number, not {number}")
    return float(number)


def describe(op: Op, args: Sequence[Value]) -> str:
    """The operation with its numbers put in, such as `log(-0.3)`."""
    shown = [f"{arg.data:.12g}" for arg in args[:OPERANDS_SHOWN]]
    if op.name in INFIX and len(args) == 2:
        return f" {INFIX[op.name]} ".join(f"({n})" if n[0] == "-" else n for n in shown)
    return f"{op.name}({', '.join(shown)}{', ...' if len(args) > OPERANDS_SHOWN else ''})"


def _labels(args: Sequence[Value]) -> str:
    named = [f"'{arg.label}' = {arg.data:.12g}" for arg in args if arg.label][:OPERANDS_SHOWN]
    return f" (with {', '.join(named)})" if named else ""


def no_result(op: Op, args: Sequence[Value]) -> UndefinedError:
    try:
        overflows = math.isinf(op.value(floats, *[arg.data for arg in args]))
    except (ArithmeticError, ValueError) as error:
        overflows = isinstance(error, OverflowError) or op.name == "dot"
    call = describe(op, args)
    if overflows:
        return UndefinedError(f"{call} overflows: floats end near 1.8e308{_labels(args)}")
    reason = op.needs.format(*[f" '{arg.label}'" if arg.label else "" for arg in args])
    others = _labels([arg for arg in args if f"'{arg.label}'" not in reason])
    return UndefinedError(f"{call} is undefined{': ' if reason else ''}{reason}{others}")


def no_slope(node: Value) -> UndefinedError:
    assert node.op
    return UndefinedError(
        f"the slope of {describe(node.op, node.args)} is undefined or too large for a float"
        f"{_labels(node.args)}, so no gradient can pass through it"
    )


def no_gradient(victim: Value, results: list[Value]) -> UndefinedError:
    """Blame the operation that gave `victim` a gradient that is not finite."""
    error = UndefinedError("an accumulated .grad is not finite; set it back to 0")
    # A gradient that is not finite spreads downwards, so the latest node to have one is the first.
    victim = next((node for node in reversed(results) if not math.isfinite(node.grad)), victim)
    for node in results:
        for arg, slope in zip(node.args, slopes.local(node)):
            if arg is victim and node.op and node.grad:
                if not math.isfinite(slope):
                    return no_slope(node)
                through = describe(node.op, node.args) + _labels(node.args)
                error = UndefinedError(f"the gradient overflows on its way back through {through}")
    return error


def stale(changed: Value) -> StaleGraphError:
    name = f"'{changed.label}'" if changed.label else "a Value"
    return StaleGraphError(
        f"the .data of {name} was set (to {changed.data:.12g}) after this graph was computed from "
        "it. Run the forward pass again, or change it only after taking the gradient"
    )
