"""Backpropagation as the lectures write it, on bare floats.

This file imports nothing from the engine, and has its own f and f′. That is what makes their
agreement evidence.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import erfc, exp, expm1, fsum, log, log1p, pi, sqrt, tanh

Numbers = dict[int, float]  # one number for each unit


@dataclass(frozen=True)
class Activation:
    name: str
    f: Callable[[float], float]
    slope: Callable[[float], float] | None
    kinked: bool = False  # at zero


def sigmoid(z: float) -> float:
    return 1 / (1 + exp(-z)) if z > -700 else exp(z)


def softplus(z: float) -> float:
    return max(z, 0.0) + log1p(exp(-abs(z)))


def phi(z: float) -> float:
    return erfc(-z / sqrt(2)) / 2


def linear(c: float) -> Activation:
    return Activation("linear", lambda z: c * z, lambda z: c)


# σ(−z) is 1 − σ(z), and 4σ(2z)σ(−2z) is 1 − tanh²(z). Written so, they survive saturation.
ACTIVATIONS = {
    activation.name: activation
    for activation in (
        Activation("step", lambda z: 1.0 if z >= 0 else 0.0, lambda z: 0.0, kinked=True),
        Activation("sign", lambda z: 1.0 if z >= 0 else -1.0, lambda z: 0.0, kinked=True),
        linear(1.0),
        Activation("sigmoid", sigmoid, lambda z: sigmoid(z) * sigmoid(-z)),
        Activation("tanh", tanh, lambda z: 4 * sigmoid(2 * z) * sigmoid(-2 * z)),
        Activation("relu", lambda z: max(z, 0.0), lambda z: 1.0 if z > 0 else 0.0, kinked=True),
        Activation(
            "leaky_relu", lambda z: max(z, 0.01 * z), lambda z: 1.0 if z > 0 else 0.01, kinked=True
        ),
        Activation("softplus", softplus, sigmoid),
        Activation("elu", lambda z: z if z > 0 else expm1(z), lambda z: 1.0 if z > 0 else exp(z)),
        Activation(
            "gelu", lambda z: z * phi(z), lambda z: phi(z) + z * exp(-z * z / 2) / sqrt(2 * pi)
        ),
        Activation("silu", lambda z: z * sigmoid(z), lambda z: sigmoid(z) * (1 + z * sigmoid(-z))),
        Activation("softmax", lambda z: z, lambda z: 1.0),  # normalised in `forward`
    )
}


@dataclass(frozen=True)
class Unit:
    w: Numbers
    """w[i] is the weight from unit i."""
    threshold: float
    activation: Activation


@dataclass(frozen=True)
class Network:
    inputs: list[int]
    units: dict[int, Unit]
    """Each comes after all that feed it."""
    outputs: list[int]

    @property
    def softmax(self) -> bool:
        return self.units[self.outputs[0]].activation.name == "softmax"

    def downstream(self) -> dict[int, list[int]]:
        fed: dict[int, list[int]] = {j: [] for j in (*self.inputs, *self.units)}
        for k, unit in self.units.items():
            for j in unit.w:
                fed[j].append(k)
        return fed


@dataclass(frozen=True)
class Pass:
    """One example's way forward."""

    net: Numbers
    z: Numbers
    """net − T"""
    o: Numbers
    x: Numbers
    """What a unit sends on: its output, times its dropout factor."""
    mask: Mapping[int, float]

    def copy(self) -> "Pass":
        return Pass(dict(self.net), dict(self.z), dict(self.o), dict(self.x), self.mask)


def forward(network: Network, x: list[float], mask: Mapping[int, float]) -> Pass:
    o = dict(zip(network.inputs, x))
    state = Pass({}, {}, o, {i: o[i] * mask.get(i, 1.0) for i in o}, mask)
    for j, unit in network.units.items():
        fire(state, j, unit, weighted_sum(state, unit))
    normalise(network, state)
    return state


def weighted_sum(state: Pass, unit: Unit) -> float:
    return fsum([w_ij * state.x[i] for i, w_ij in unit.w.items()])


def fire(state: Pass, j: int, unit: Unit, net: float) -> None:
    state.net[j] = net
    state.z[j] = net - unit.threshold
    state.o[j] = unit.activation.f(state.z[j])
    state.x[j] = state.o[j] * state.mask.get(j, 1.0)


def normalise(network: Network, state: Pass) -> None:
    if network.softmax:
        for k, log_p in log_softmax(state.z, network.outputs).items():
            state.o[k] = state.x[k] = exp(log_p)


def log_softmax(z: Numbers, units: list[int]) -> Numbers:
    top = max(z[k] for k in units)
    log_sum = log(fsum(exp(z[k] - top) for k in units))
    return {k: z[k] - top - log_sum for k in units}


def without(z: Numbers, units: list[int], k: int) -> Numbers:
    """ln(p_j / (1 − p_k)) for each other j: the softmax with class k left out."""
    return log_softmax(z, [j for j in units if j != k])


def error(network: Network, state: Pass, t: Numbers, loss: str) -> float:
    o, z = state.o, state.z
    if loss == "squared_error":
        return fsum((t[k] - o[k]) ** 2 for k in t) / 2
    if network.softmax:
        log_p = log_softmax(z, network.outputs)
        terms = [-t[k] * log_p[k] for k in t if t[k]]
        for k in t if loss == "binary_cross_entropy" else ():
            shares = without(z, network.outputs, k)
            j = max(shares, key=shares.__getitem__)
            terms.append(-(1 - t[k]) * (log_p[j] - shares[j]))  # the bracket is ln(1 − p_k)
        return fsum(terms)
    if loss == "cross_entropy":
        return -fsum(t[k] * log(o[k]) for k in t if t[k])
    terms = []
    for k in t:
        if network.units[k].activation.name == "sigmoid":  # −ln σ(z) = softplus(−z)
            terms.append(t[k] * softplus(-z[k]) + (1 - t[k]) * softplus(z[k]))
        else:
            terms.append(-t[k] * log(o[k]) if t[k] else 0.0)
            terms.append(-(1 - t[k]) * log1p(-o[k]) if t[k] != 1 else 0.0)
    return fsum(terms)


def pull(o: float, t: float, loss: str) -> float:
    """−∂E/∂o: how hard the loss pulls on one output."""
    if loss == "squared_error":
        return t - o
    towards_one = t / o if t else 0.0
    towards_zero = (1 - t) / (1 - o) if t != 1 and loss == "binary_cross_entropy" else 0.0
    return towards_one - towards_zero


def output_deltas(network: Network, state: Pass, t: Numbers, loss: str) -> dict[int, float | None]:
    o, z = state.o, state.z
    if network.softmax and loss == "cross_entropy":
        mass = fsum(t.values())  # 1, unless the targets were rounded
        return {k: t[k] - o[k] * mass for k in t}
    if network.softmax and loss == "binary_cross_entropy":
        shares = {k: without(z, network.outputs, k) for k in t}
        gains = {j: fsum((1 - t[k]) * exp(shares[k][j]) for k in t if k != j) for j in t}
        return {j: t[j] + gains[j] - len(t) * o[j] for j in t}
    if network.softmax:
        mean_pull = fsum(o[k] * pull(o[k], t[k], loss) for k in t)
        return {k: o[k] * (pull(o[k], t[k], loss) - mean_pull) for k in t}
    delta: dict[int, float | None] = {}
    for k in t:
        activation = network.units[k].activation
        if activation.name == "sigmoid" and loss == "binary_cross_entropy":
            delta[k] = t[k] - o[k] if z[k] < 0 else t[k] - 1 + sigmoid(-z[k])
        else:
            delta[k] = pull(o[k], t[k], loss) * activation.slope(z[k]) if activation.slope else None
    return delta


def deltas(network: Network, state: Pass, t: Numbers, loss: str) -> dict[int, float | None]:
    """δ_j = −∂E/∂net_j for every unit; None where that needs an f′ that we do not know."""
    delta = output_deltas(network, state, t, loss)
    downstream = network.downstream()
    for j, unit in reversed(network.units.items()):
        if j in delta:
            continue
        blame = [d * network.units[k].w[j] for k in downstream[j] if (d := delta[k]) is not None]
        if unit.activation.slope and len(blame) == len(downstream[j]):
            delta[j] = state.mask.get(j, 1.0) * unit.activation.slope(state.z[j]) * fsum(blame)
        else:
            delta[j] = None
    return {j: delta[j] for j in network.units}


def updated(network: Network, state: Pass, delta: Numbers, rate: float) -> Network:
    """Δw_ij = R δ_j x_i and ΔT_j = −R δ_j."""
    units = {
        j: Unit(
            {i: w_ij + rate * delta[j] * state.x[i] for i, w_ij in unit.w.items()},
            unit.threshold - rate * delta[j],
            unit.activation,
        )
        for j, unit in network.units.items()
    }
    return Network(network.inputs, units, network.outputs)
