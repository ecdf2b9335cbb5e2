"""One node's local derivatives as numbers, for pictures, explanations and error messages."""

from __future__ import annotations

from math import inf, nan
from typing import TYPE_CHECKING, Any

from autograd import floats
from autograd.ops import Rule

if TYPE_CHECKING:
    from autograd.value import Value


def local(node: Value) -> list[float]:
    """∂node/∂arg for each argument; NaN where there is none."""
    rules = node.op.slopes if node.op else ()
    if isinstance(rules, tuple):
        return [_attempt(rule, node, nan) for rule in rules]
    return list(_attempt(rules, node, [nan] * len(node.args)))


def bypassed(loss: Value) -> float:
    """∂loss/∂output for a loss that bypasses its output; ±inf when no float can hold it."""
    assert loss.op and loss.op.bypassed_slope
    return float(_attempt(loss.op.bypassed_slope, loss, inf if loss.args[0]._data > 0.5 else -inf))


def _attempt(rule: Rule, node: Value, otherwise: Any) -> Any:
    try:
        return rule(floats, node._data, *[arg._data for arg in node.args])
    except (ArithmeticError, ValueError):
        return otherwise
