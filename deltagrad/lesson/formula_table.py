"""Each activation and loss as it is written on paper, for questions, solutions and derivations.

The formulas are in t, o and z, and `substitute` puts in a unit's symbols or numbers. The engine
and the closed forms take nothing from here, so each can be checked against the others.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import exp

from nn.lecture import Activation, Notation

Line = tuple[str, str]
"""A formula and the reason for it, which has its own mathematics between $ and $."""


@dataclass(frozen=True)
class ActivationFormulas:
    """f and f′. In a formula, [z > 0] is 1 where that holds, and 0 elsewhere."""

    f: str
    slope_lines: list[Line]  # the way from f to f′
    statement: str = "$f(z) = {f}$"  # how a question states f
    short_f: str = ""  # how a solution writes f, if not as name(z)
    has_short_slope: bool = False  # whether a solution writes the slope out, in place of f′(z)
    slope_from_output: Callable[[float], float] | None = None  # f′ as students compute it, from o
    max_exercise_z: float = 2.0  # an exercise keeps |z| below this, so that no unit saturates

    @property
    def definition(self) -> str:
        """Prose that defines f."""
        return self.statement.format(f=self.f)

    @property
    def slope_factor(self) -> str:
        """f′ as a factor: in brackets if it is a sum or negative."""
        slope = self.slope_lines[-1][0]
        outside_brackets = re.sub(r"\([^()]*\)", "", slope)
        return f"({slope})" if re.search("[+−]", outside_brackets) else slope


def sigmoid_slope_at_output(o: float) -> float:
    """σ′ from the unit's output, as it is worked on paper."""
    return o * (1 - o)


_FLAT = [("0", "it is flat on both sides of the jump")]

ACTIVATION_FORMULAS = {
    "sigmoid": ActivationFormulas(
        "1 / (1 + exp(−z))",
        [
            ("exp(−z) / (1 + exp(−z))²", "chain rule: the slope of $1 / u$ is $−1 / u²$"),
            ("(1 / (1 + exp(−z))) · (exp(−z) / (1 + exp(−z)))", "split the square"),
            ("σ(z) · (1 − σ(z))", "the two fractions add up to 1"),
            ("o · (1 − o)", "$o = σ(z)$"),
        ],
        statement="$f(z) = σ(z) = {f}$",
        short_f="σ(z)",
        has_short_slope=True,
        slope_from_output=sigmoid_slope_at_output,
    ),
    "tanh": ActivationFormulas(
        "sinh(z) / cosh(z)",
        [
            ("(cosh(z)² − sinh(z)²) / cosh(z)²", "quotient rule"),
            ("1 − tanh(z)²", "divide each term"),
            ("1 − o²", "$o = tanh(z)$"),
        ],
        statement="$f(z) = tanh(z)$",
        has_short_slope=True,
        slope_from_output=lambda o: 1 - o * o,
        max_exercise_z=1.2,
    ),
    "step": ActivationFormulas("[z ≥ 0]", _FLAT, has_short_slope=True),
    "sign": ActivationFormulas("2 · [z ≥ 0] − 1", _FLAT, has_short_slope=True),
    "relu": ActivationFormulas("max(0, z)", [("[z > 0]", "it is $z$ above 0, and flat below")]),
    "leaky_relu": ActivationFormulas(
        "max(0.01 · z, z)",
        [("[z > 0] + 0.01 · [z ≤ 0]", "it is $z$ above 0, and $0.01 · z$ below")],
    ),
    "softplus": ActivationFormulas(
        "ln(1 + exp(z))",
        [
            ("exp(z) / (1 + exp(z))", "chain rule: the slope of $ln(u)$ is $1 / u$"),
            ("1 / (1 + exp(−z))", "divide above and below by $exp(z)$"),
            ("σ(z)", "that is the sigmoid"),
        ],
        has_short_slope=True,
        slope_from_output=lambda o: 1 - exp(-o),
    ),
    "elu": ActivationFormulas(
        "[z > 0] · z + [z ≤ 0] · (exp(z) − 1)",
        [
            ("[z > 0] + [z ≤ 0] · exp(z)", "differentiate each piece"),
            ("[z > 0] + [z ≤ 0] · (o + 1)", "below 0, $o = exp(z) − 1$"),
        ],
        statement="$f(z) = z$ above 0, and $exp(z) − 1$ below",
        slope_from_output=lambda o: 1.0 if o > 0 else o + 1,
    ),
    "gelu": ActivationFormulas(
        "z · Φ(z)",
        [
            ("Φ(z) + z · ∂Φ(z)/∂z", "product rule"),
            ("Φ(z) + z · exp(−z² / 2) / sqrt(2 · π)", "the slope of $Φ$ is the normal density"),
        ],
        statement="$f(z) = {f}$, where $Φ$ is the normal distribution function",
    ),
    "silu": ActivationFormulas(
        "z · σ(z)",
        [
            ("σ(z) + z · ∂σ(z)/∂z", "product rule"),
            ("σ(z) + z · σ(z) · (1 − σ(z))", "$σ′ = σ · (1 − σ)$"),
        ],
    ),
    "softmax": ActivationFormulas("exp(z) / S", [], statement="softmax"),  # it has no one slope
}


def formulas_of(activation: Activation) -> ActivationFormulas:
    """The formulas of an activation, linear(c) included. A user's own has only the name f."""
    if activation.name != "linear":
        return ACTIVATION_FORMULAS.get(activation.name) or ActivationFormulas("f(z)", [])
    c = repr(activation.c).removesuffix(".0").replace("-", "−")
    f, short_f = ("z", "z") if c == "1" else (f"{c} · z", f"{c} · (z)")
    lines = [(c, "a straight line has one slope")]
    return ActivationFormulas(f, lines, short_f=short_f, has_short_slope=True)


@dataclass(frozen=True)
class LossFormulas:
    """E, which is `factor` and then a sum with one `term` for each output, and its slope."""

    factor: str
    term: str
    minus_dE_do: str
    dE_do: str

    @property
    def definition(self) -> str:
        """Prose that defines E."""
        term = f"({self.term})" if " + " in self.term else self.term
        return f"$E = {self.factor.removesuffix('· ')}Σ {term}$"

    def slope(self, notation: Notation) -> str:
        """−∂E/∂o or +∂E/∂o, whichever this notation's δ starts from."""
        return self.minus_dE_do if notation.delta_sign > 0 else self.dE_do

    def total(self, terms: Iterable[str]) -> str:
        """E, with these terms written out."""
        added = " + ".join(terms)
        return self.factor + (f"({added})" if self.factor and " + " in added else added)


LOSS_FORMULAS = {
    "squared_error": LossFormulas("½ · ", "(t − o)²", "(t − o)", "(o − t)"),
    "sum_of_squares": LossFormulas("", "(t − o)²", "2 · (t − o)", "2 · (o − t)"),
    "binary_cross_entropy": LossFormulas(
        "−",
        "t · ln(o) + (1 − t) · ln(1 − o)",
        "(t / o − (1 − t) / (1 − o))",
        "((1 − t) / (1 − o) − t / o)",
    ),
    "cross_entropy": LossFormulas("−", "t · ln(o)", "(t / o)", "(−t / o)"),
}


def substitute(formula: str, **texts: str) -> str:
    """The formula with other text in place of single letters, as in `substitute(f, o="o₄")`."""
    return re.sub(r"\b[a-z](?![A-Za-z_])", lambda letter: texts.get(letter[0], letter[0]), formula)


def offset_word(notation: Notation, plural: bool = False) -> str:
    """What a notation calls the number that shifts a unit."""
    one, several = ("threshold", "thresholds") if notation.offset_sign > 0 else ("bias", "biases")
    return several if plural else one
