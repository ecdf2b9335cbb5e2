"""Softmax and the terms of the cross-entropies, arranged so that nothing overflows.

Softmax subtracts the largest logit before it takes exponentials. A cross-entropy is a sum of
negative log-likelihoods (NLL). A saturated output rounds to 0 or 1 and takes their digits with it,
so after a sigmoid or softmax they are computed from the logits, and send their gradient straight
there. The output stays their first argument, with a slope of 0; `bypassed_slope` is its true slope,
which it gets as its .grad but does not pass on.
"""

from collections.abc import Iterable
from functools import reduce
from typing import Any

from autograd import ops
from autograd.functions import call, log, total
from autograd.ops import define
from autograd.value import Value

SUM_TOLERANCE = 0.02  # lets through probabilities that were rounded by hand: 0.33, 0.33, 0.33
NOT_LOGITS = "Logits must go through sigmoid or softmax first"

# fmt: off
# Stored pickles hold the operations' names, so those stay as they are.
# Softmax ignores a shift of all its arguments, so the largest is subtracted as if it were constant.
MAX = define("peak", "max", lambda m, *xs: reduce(m.maximum, xs), lambda m, y, *xs: [0.0] * len(xs))
EXP_SHIFTED = define("exp_shifted", "exp(x − max)", lambda m, x, top: m.exp(x - top),
                     (lambda m, y, x, top: y, lambda m, y, x, top: -y))
SOFTMAX = define("softmax", "softmax", ops.DIV.value, ops.DIV.slopes)

NLL = define(
    "surprise", "−t ln p", lambda m, p, t: -m.xlogy(t, m.within(p, 0.0, 1.0)),
    (lambda m, y, p, t: -m.ratio(t, p), lambda m, y, p, t: -m.log(p)),
    needs="the probability{0} must be from 0 to 1, and above 0 for the true class. " + NOT_LOGITS)
SUMS_TO_ONE = define(  # the loss as it is, but undefined unless the probabilities sum to 1
    "cross_entropy", "cross-entropy",
    lambda m, loss, mass: loss + (m.within(mass, 1 - SUM_TOLERANCE, 1 + SUM_TOLERANCE) - mass),
    (lambda *_: 1.0, lambda *_: 0.0),
    needs="the second figure is the sum of the probabilities, and must be 1. " + NOT_LOGITS)
BCE = define(
    "binary_cross_entropy", "cross-entropy",
    lambda m, o, t: -m.xlogy(t, m.within(o, 0.0, 1.0)) - m.xlog1py(1 - t, -o),
    (lambda m, y, o, t: m.ratio(1 - t, 1 - o) - m.ratio(t, o),
     lambda m, y, o, t: m.log1p(-o) - m.log(o)),
    needs="the output{0} must be from 0 to 1, and not certain of the wrong answer. " + NOT_LOGITS)

# The same losses, from the logits.
SOFTMAX_NLL = define(
    "softmax_surprise", "−t ln p", lambda m, p, log_p, t: -(t * log_p),
    (lambda *_: 0.0, lambda m, y, p, log_p, t: -t, lambda m, y, p, log_p, t: -log_p),
    bypassed_slope=lambda m, y, p, log_p, t: -m.ratio(t, p))
SIGMOID_BCE = define(
    "sigmoid_cross_entropy", "cross-entropy",
    lambda m, o, z, t: t * m.softplus(-z) + (1 - t) * m.softplus(z),
    (lambda *_: 0.0, lambda m, y, o, z, t: (1 - t) * o - t * m.complement(o, z),
     lambda m, y, o, z, t: -z),
    bypassed_slope=lambda m, y, o, z, t: m.ratio(1 - t, m.complement(o, z)) - m.ratio(t, o))
SOFTMAX_BCE = define(
    "softmax_binary_cross_entropy", "cross-entropy",
    lambda m, p, log_p, log_q, t: -t * log_p - (1 - t) * log_q,  # q is 1 − p
    (lambda *_: 0.0, lambda m, y, p, log_p, log_q, t: -t, lambda m, y, p, log_p, log_q, t: t - 1,
     lambda m, y, p, log_p, log_q, t: log_q - log_p),
    bypassed_slope=lambda m, y, p, log_p, log_q, t: m.ratio(1 - t, m.exp(log_q)) - m.ratio(t, p))
# fmt: on


def _shifted(values: Iterable[Value | float], name: str) -> tuple[list[Any], Any, list[Any]]:
    """The values as a list, the largest of them, and exp(x − largest) for each."""
    values = list(values)
    if not values:
        raise ValueError(f"{name} needs at least one value")
    top = call(MAX, *values)
    return values, top, [call(EXP_SHIFTED, value, top) for value in values]


def softmax(values: Iterable[Value | float]) -> list[Any]:
    """exp(x) / Σ exp(x) for each x: positive numbers that sum to 1."""
    _, _, powers = _shifted(values, "softmax")
    mass = total(powers)
    return [call(SOFTMAX, power, mass) for power in powers]


def log_softmax(values: Iterable[Value | float]) -> list[Any]:
    """The logarithms of `softmax`, right even where that rounds to 0."""
    values, top, powers = _shifted(values, "log_softmax")
    log_mass = log(total(powers))
    return [value - top - log_mass for value in values]


def logsumexp(values: Iterable[Value | float]) -> Any:
    """ln Σ exp(x) over a list, without overflow: a Value, or a float from plain numbers."""
    _, top, powers = _shifted(values, "logsumexp")
    return top + log(total(powers))


def binary_nll(o: Value | float, t: Value | float) -> Any:
    """−(t ln o + (1 − t) ln(1 − o))."""
    if isinstance(o, Value) and o.op is ops.SIGMOID:
        return call(SIGMOID_BCE, o, o.args[0], t)
    if isinstance(o, Value) and o.op is SOFTMAX and len(o.args[1].args) > 1:
        power, mass = o.args
        logit, top = power.args
        others = [other.args[0] - top for other in mass.args if other is not power]
        log_mass = log(mass)
        log_p, log_q = logit - top - log_mass, logsumexp(others) - log_mass
        return call(SOFTMAX_BCE, o, log_p, log_q, t)
    return call(BCE, o, t)


def nll(ps: list[Any], ts: list[Any]) -> Any:
    """−Σ t ln p."""
    if not _is_whole_softmax(ps):
        return call(SUMS_TO_ONE, total(call(NLL, p, t) for p, t in zip(ps, ts)), total(ps))
    log_mass = log(ps[0].args[1])
    terms = []
    for p, t in zip(ps, ts):
        if isinstance(t, Value) or t != 0:
            logit, top = p.args[0].args
            terms.append(call(SOFTMAX_NLL, p, logit - top - log_mass, t))
    return total(terms)


def _is_whole_softmax(ps: list[Any]) -> bool:
    if not all(isinstance(p, Value) and p.op is SOFTMAX for p in ps):
        return False
    powers = ps[0].args[1].args
    return len(ps) == len(powers) and {p.args[0] for p in ps} == set(powers)
