"""The backward pass done with Values, so that its result can be differentiated again."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from autograd import errors
from autograd.formula import slope_terms
from autograd.functions import call, total
from autograd.ops import TABLE
from autograd.value import Constant, Value, graph, require_unchanged


class Values:
    """The namespace `m` for Values: each function records a node."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(call, TABLE[name])


VALUES = Values()


def downstream(nodes: list[Value], sources: Iterable[Value]) -> set[Value]:
    """The sources, and those of `nodes` that were computed from them."""
    found = set(sources)
    for node in nodes:
        if not found.isdisjoint(node.args):
            found.add(node)
    return found


def grad(y: Value, wrt: Iterable[Value]) -> list[Value]:
    """∂y/∂x for each x in `wrt`, as Values. No .grad is touched."""
    if isinstance(wrt, Value):
        raise TypeError("grad takes a list of Values and returns a list: (dx,) = grad(y, [x])")
    wrt = list(wrt)
    for item in (y, *wrt):
        if not isinstance(item, Value):
            raise TypeError(f"grad needs Values, but got {item!r:.60}. Wrap it in Value() first")
    nodes = graph(y)
    require_unchanged(nodes)
    asked, on_path = set(wrt), downstream(nodes, wrt)

    arriving: dict[Value, list[Any]] = {y: [1.0]}
    bypassing: dict[Value, list[Any]] = {}
    for node in reversed(nodes):
        if not node.op or node not in arriving:
            continue
        upstream = _sum(arriving[node])
        arriving[node] = [upstream]
        args = [arg._data if isinstance(arg, Constant) else arg for arg in node.args]
        wanted = [arg in on_path for arg in node.args]
        try:
            slopes = slope_terms(node.op, VALUES, node, args, wanted)
            if node.op.bypassed_slope and node.args[0] in asked:
                own = node.op.bypassed_slope(VALUES, node, *args)
                bypassing.setdefault(node.args[0], []).append(_product(upstream, own))
        except (ArithmeticError, ValueError) as error:
            if upstream == 0:
                continue
            raise errors.no_slope(node) from error
        for arg, slope in zip(node.args, slopes):
            if isinstance(slope, Value) or slope != 0:
                arriving.setdefault(arg, []).append(_product(upstream, slope))

    sums = [_sum(arriving.get(x, []) + bypassing.get(x, [])) for x in wrt]
    # A slope can be a node that exists already (exp is its own); the caller gets a new one.
    return [total([item]) if isinstance(item, Value) else Value(item) for item in sums]


def _sum(terms: list[Any]) -> Any:
    return terms[0] if len(terms) == 1 else total(terms)


def _product(a: Any, b: Any) -> Any:
    for factor, other in ((a, b), (b, a)):
        if not isinstance(factor, Value) and factor == 1:
            return other
    return call(TABLE["mul"], a, b)
