"""`gradcheck`: does the gradient agree with finite differences?"""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from math import isfinite

from autograd.differences import EPSILON, Estimate, estimate_slope
from autograd.text import Report, Table, number
from autograd.value import Value, graph

ADVICE = {
    "wrong": "Look for a wrong rule in a primitive, or a .data that cuts the graph.",
    "kink": "At a kink there is no one slope, so autodiff gives the slope of a convention.",
    "unresolved": "Rounding hides an unresolved slope: finite differences can only bound it.",
}


@dataclass(frozen=True)
class Partial:
    name: str
    at: float
    autodiff: float
    estimate: Estimate

    @property
    def numeric(self) -> float:
        return self.estimate.slope

    @property
    def status(self) -> str:
        """One of "ok", "wrong", "kink" (a jump too) and "unresolved"."""
        if not self.estimate.allows(self.autodiff):
            return "wrong"
        if self.estimate.shape != "smooth":
            return "kink"
        return "unresolved" if 0 < abs(self.autodiff) < 1e3 * self.estimate.error else "ok"


@dataclass(frozen=True, repr=False)
class GradientReport(Report):
    value: float
    partials: list[Partial]

    @property
    def ok(self) -> bool:
        return all(row.status != "wrong" for row in self.partials)

    def __bool__(self) -> bool:
        return self.ok

    def blocks(self) -> list[str | Table]:
        rows = [
            [row.name, number(row.at), number(row.autodiff, 9), _shown(row.estimate), row.status]
            for row in self.partials
        ]
        statuses = {row.status for row in self.partials}
        verdict = "The gradient agrees with" if self.ok else "The gradient DISAGREES with"
        return [
            Table(["argument", "at", "autodiff", "finite differences", "status"], rows),
            " ".join(
                [f"{verdict} finite differences.", *(ADVICE[s] for s in ADVICE if s in statuses)]
            ),
        ]


def _shown(estimate: Estimate) -> str:
    if estimate.shape == "jump":
        return "a jump"
    if estimate.shape == "kink":
        left, right = (estimate.slope + side * estimate.gap / 2 for side in (-1, 1))
        left, right = (side if abs(side) > estimate.error else 0.0 for side in (left, right))
        return f"{number(left)} left, {number(right)} right"
    return f"{number(estimate.slope, 9)} ± {number(estimate.error, 1)}"


def peek_gradients(y: Value) -> dict[Value, float]:
    """What `backward` finds for every node, with each .grad left as it was."""
    nodes = graph(y)
    before = [node.grad for node in nodes]
    try:
        for node in nodes:
            node.grad = 0.0
        y.backward()
        return {node: node.grad for node in nodes}
    finally:
        for node, grad in zip(nodes, before):
            node.grad = grad


def rounding_noise(gradients: dict[Value, float]) -> float:
    """A bound on the result's rounding error: each node's own, times its effect on the result."""
    effects = (abs(EPSILON * node.data * grad) for node, grad in gradients.items() if node.op)
    return sum(effect for effect in effects if isfinite(effect))


def gradcheck(f: Callable[..., Value | float], at: Iterable[float] | float) -> GradientReport:
    """Compare `backward` with finite differences. f takes one Value for each number in `at`."""
    numbers = at if isinstance(at, Iterable) else [at]
    leaves = [Value(x.data if isinstance(x, Value) else x) for x in numbers]
    if not leaves:
        raise ValueError("gradcheck needs at least one number to check the gradient at")
    point = [leaf.data for leaf in leaves]
    for leaf, name in zip(leaves, _argument_names(f, len(leaves))):
        leaf.label = name

    def run(args: list[Value]) -> Value:
        result = f(*args)
        if isinstance(result, list | tuple):
            raise TypeError("gradcheck needs a function that returns one Value, not a list")
        return result if isinstance(result, Value) else Value(result)

    def along(i: int, x: float) -> float:
        return run([Value(x if j == i else other) for j, other in enumerate(point)]).data

    y = run(leaves)
    gradients = peek_gradients(y)
    if along(0, point[0]) != y.data:
        raise ValueError("f gave two results at one point. Fix its randomness before checking it")
    noise = rounding_noise(gradients)
    partials = [
        Partial(
            leaf.label, x, gradients.get(leaf, 0.0), estimate_slope(partial(along, i), x, noise)
        )
        for i, (leaf, x) in enumerate(zip(leaves, point))
    ]
    return GradientReport(y.data, partials)


def _argument_names(f: Callable[..., object], count: int) -> list[str]:
    names = inspect.getfullargspec(f).args if inspect.isfunction(f) else []
    return names[:count] if len(names) >= count else [f"x{i + 1}" for i in range(count)]
