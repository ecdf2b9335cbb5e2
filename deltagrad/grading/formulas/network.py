"""The right answers, from a little network around unit j that the engine differentiates.

Two inputs i feed j. A hidden j feeds three units k; an output j is one of three outputs k. The
weights are drawn at random, and each threshold is then set to give its unit the z that was drawn.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random
from typing import Any, NamedTuple

import autograd
from autograd import Value
from deltagrad.grading.formulas.tree import CONSTANTS, Tree, Unreadable, as_float, evaluate, slope
from deltagrad.lesson.formula_table import sigmoid_slope_at_output
from nn.lecture import Activation, Notation

ASKED = {
    "slope": "f′", "output-delta": "δ_j", "hidden-delta": "δ_j", "weight-update": "Δw_ij",
    "threshold-update": "Δ{offset}_j",
}  # fmt: skip
_ROUND = {
    "x": (2, 3, -2, 0.5), "w": (0.5, 2, -1.5, 3), "z": (2, -2, 0.5, -0.5, 3, -3), "t": (1, 0),
    "δ": (0.1, 0.2, 0.4, -0.3), "R": (0.1, 0.5),
}  # fmt: skip
_LOGS = [math.log(odds) for odds in (4, 1 / 4, 1.5, 2, 3)]  # σ(ln 4) = 0.8, and tanh(ln 2) = 0.6
_RANGES = {"t": (0.02, 0.98), "δ": (-1.0, 1.0), "R": (0.05, 0.9)}


@dataclass(frozen=True)
class Question:
    """What is asked, and about which kind of unit."""

    kind: str  # a key of ASKED
    activation: Activation
    loss: Callable[[Any, Any], Any]
    loss_name: str | None  # None for the user's own
    notation: Notation
    hidden: bool
    fan_in: int = 2
    fan_out: int = 3

    @property
    def asked(self) -> str:
        """The symbol of what is asked for."""
        return ASKED[self.kind].format(offset=self.notation.offset)

    @property
    def is_update(self) -> bool:
        """Is the change of a weight or a threshold asked for?"""
        return self.kind.endswith("update")


class Draw(NamedTuple):
    """How one network's numbers are drawn."""

    seed: int
    z: float | None = None  # unit j's, if it is not to be drawn
    scale: float = 1.0  # a factor on the inputs, the weights, δ_k and R
    is_round: bool = False  # with each z round, or for an odd seed, each z one of the `_LOGS`


@dataclass(frozen=True)
class Point:
    """Each symbol's number in one network. A symbol with the subscript i or k has a list."""

    question: Question
    draw: Draw
    symbols: dict[str, Any]
    i: int = 0  # the present term of a sum
    k: int = 0

    def __getitem__(self, label: str) -> float:
        return as_float(self._find(label))

    def _find(self, label: str, nth: int | None = None) -> Any:
        if not isinstance(found := self.symbols[label], list):
            return found
        return found[(self.i if "_i" in label else self.k) if nth is None else nth]

    @property
    def truth(self) -> float:
        """The right answer."""
        return self[self.question.asked]

    def shown(self, label: str, summed: set[str]) -> float | list[float]:
        """A symbol's number, or all its numbers if its subscript is one that is summed over."""
        is_summed = summed.intersection(label.partition("_")[2])
        return list(map(as_float, self.symbols[label])) if is_summed else self[label]

    def terms(self, unit: str) -> list["Point"]:
        """The same network, seen from each input i or each unit k."""
        if unit == "i":
            return [replace(self, i=i) for i in range(self.question.fan_in)]
        return [replace(self, k=k) for k in range(self.question.fan_out)]

    def __call__(self, node: Tree) -> Any:
        """The value of a symbol, a Σ, a ∂ or a call of f."""
        if node.kind == "symbol":
            return as_float(self._find(node.label, node.nth))
        if node.kind == "sum":
            return sum(evaluate(node.args[0], term) for term in self.terms(node.sub))
        if node.kind == "call":
            f, z = self.question.activation, as_float(evaluate(node.args[0], self))
            return slope(f, z) if node.sub else f(Value(z))
        top, bottom = (self._find(arg.label, arg.nth) for arg in node.args)
        if not (isinstance(top, Value) and isinstance(bottom, Value)):
            raise Unreadable("this derivative is not one of the network's", node.at)
        return autograd.gradients(top).get(bottom, 0.0)


def point(question: Question, draw: Draw) -> Point:
    """Build a network and differentiate it."""
    rng, f, notation = Random(draw.seed), question.activation, question.notation

    def some(kind: str, count: int = question.fan_out) -> list[float]:
        if draw.is_round:
            return rng.choices(_LOGS if kind == "z" and draw.seed % 2 else _ROUND[kind], k=count)
        low, high = _RANGES.get(kind, (0.05, 4))
        signs = (1,) if kind in _RANGES else (1, -1)
        scale = 1 if kind in "zt" else draw.scale
        return [scale * rng.choice(signs) * rng.uniform(low, high) for _ in range(count)]

    def output(z: Value) -> Value:  # a node of its own, even if f is z
        return 1 * o if isinstance(o := f(z), Value) else Value(o)

    # Unit j. Its z is net − T and also net + b, so that either notation's offset has a gradient.
    x, w = (list(map(Value, some(kind, question.fan_in))) for kind in "xw")
    net = autograd.dot(w, x)
    T = Value(net.data - (some("z")[0] if draw.z is None else draw.z))
    b = Value(-T.data)
    z = net - T + (b - b.data)

    # The units k, and the error
    thresholds, t, w_out = some("w"), some("t"), list(map(Value, some("w")))
    nets = [Value(z_k + T_k) for z_k, T_k in zip(some("z"), thresholds)]
    if question.hidden:  # it feeds sigmoid units
        o, t_j, deltas = output(z), some("t")[0], some("δ")
        nets = [net_k + w_jk * (o - o.data) for net_k, w_jk in zip(nets, w_out)]
        zs = [net_k - T_k for net_k, T_k in zip(nets, thresholds)]
        outputs = list(map(autograd.sigmoid, zs))
        # An update is shown with δ_j, so that is the one to be round.
        if draw.is_round and question.is_update and (steepness := slope(f, z.data)):
            deltas = [deltas[0] / (steepness * w_out[0].data)] + [0.0] * (len(deltas) - 1)
        # This error gives each δ_k the size that was drawn. The symbol t is unrelated to it.
        minus_dE_do = [d / sigmoid_slope_at_output(o_k.data) for d, o_k in zip(deltas, outputs)]
        error = -autograd.dot(outputs, minus_dE_do)
    else:  # it is the last of the outputs
        if f.is_softmax:
            t = rng.sample([1.0, 0.0, 0.0], 3) if draw.is_round else [p / sum(t) for p in t]
        elif f.range[0] < 0 and question.loss_name and draw.scale != 1:
            t = [-target for target in t]
        zs = [nets[0] - thresholds[0], nets[1] - thresholds[1], z]
        nets[-1], thresholds[-1] = net, T.data
        outputs = list(autograd.softmax(zs) if f.is_softmax else map(output, zs))
        o, t_j, error = outputs[-1], t[-1], question.loss(outputs, t)
    gradient, (rate,) = autograd.gradients(error), some("R", 1)

    def delta(of: Value) -> float:
        return notation.delta_of(-gradient.get(of, 0.0))

    def change(of: Value) -> float:
        return -rate * gradient.get(of, 0.0)

    symbols: dict[str, Any] = {**CONSTANTS, "E": error, "R": rate, "c": f.c, "f′": slope(f, z.data)}
    symbols |= {"x_i": x, "w_ij": w, "w_jk": w_out}
    symbols |= {"net_j": net, "T_j": T, "b_j": b, "z_j": z, "o_j": o, "t_j": t_j, "δ_j": delta(z)}
    symbols |= {"net_k": nets, "T_k": thresholds, "b_k": [-T_k for T_k in thresholds], "z_k": zs}
    symbols |= {"o_k": outputs, "t_k": t, "δ_k": list(map(delta, zs)), "δ_j/f′": delta(o)}
    symbols |= {"Δw_ij": list(map(change, w)), "ΔT_j": change(T), "Δb_j": change(b)}
    return Point(question, draw, symbols)
