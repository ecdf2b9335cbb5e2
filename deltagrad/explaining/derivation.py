"""`derive`: the chain rule written out, one step to a line with its reason.

The chain rule's lines are the same for every activation and loss. What differs comes from the
table of formulas, and the signs from the notation.
"""

from typing import Any

import nn
from autograd import Diagram
from autograd.views import Document, Equation, Heading, Prose, with_fractions
from deltagrad.explaining.factors import ChainRulePaths, Factor
from deltagrad.lesson.formula_table import LOSS_FORMULAS, Line, formulas_of, offset_word, substitute
from deltagrad.lesson.setup import require_answerable
from deltagrad.lesson.worked_step import WorkedStep
from nn import lecture
from nn.lecture import Activation, ActivationLike, Notation

TITLES = {
    "slope": "The slope of the activation",
    "output-delta": "$δ$ of an output unit",
    "hidden-delta": "$δ$ of a hidden unit",
    "weight-update": "The update of a weight",
    "threshold-update": "The update of a {offset}",
}
IN_FULL = str.maketrans({" ": " · ", "δ": "δ_j", "x": "x_i"})  # R δ x as R · δ_j · x_i


def derive(
    what: str,
    activation: ActivationLike = "sigmoid",
    loss: Any = None,
    notation: str | Notation = "threshold",
    *,
    net: nn.Module | None = None,
    x: Any = None,
    t: Any = None,
    unit: int | None = None,
    source: int | None = None,
) -> "Derivation":
    """Derive "slope", "output-delta", "hidden-delta", "weight-update" or "threshold-update".

    Gives a document for this activation, loss and notation, whose `.result` is the final formula.
    With a network, inputs x and targets t, it adds each factor's number at `unit`, whose activation
    it takes. `source` is the unit that the weight comes from. Either defaults to the first that
    fits. The network is not changed.
    """
    if not isinstance(what, str) or what not in TITLES:
        raise ValueError(f"cannot derive {what!r:.60}. Choose from {', '.join(TITLES)}")
    notation, paths = lecture.resolve_notation(notation), None
    f = lecture.resolve_activation(activation, outputs=2)
    if any(given is not None for given in (net, x, t, unit, source)):
        if net is None or x is None or t is None:
            raise ValueError("numbers need a network and an example: give all of net=, x= and t=")
        rate = 1.0 if what.endswith("update") else None  # an update is shown as a multiple of R
        step = WorkedStep.of(net, x, t, rate, loss, notation)
        paths = ChainRulePaths(what, step, unit, source)
        own = step.activation(paths.j)
        if activation != "sigmoid" and str(f) != str(own):
            raise ValueError(f"unit {paths.j} is {own}, not {f}: leave out activation")
        f, loss = own, step.loss
    name, _ = lecture.resolve_loss(loss, f.is_softmax)
    if name is None or f.name == lecture.CUSTOM:
        raise ValueError(
            f"there is no derivation for your own {'activation' if name else 'loss'}. "
            "autograd.explain writes out the chain rule for any Value"
        )
    require_answerable(what, f, name)
    return Derivation(what, f, name, notation, paths)


class Derivation(Document):
    """The `steps` that lead to `result`. Given a network, `factors` holds their numbers."""

    def __init__(
        self, what: str, f: Activation, loss: str, notation: Notation, paths: ChainRulePaths | None
    ) -> None:
        left, lines = _lines(what, f, loss, notation)
        self.steps = [
            Equation(with_fractions(left), with_fractions(right), reason=reason, continues=i > 0)
            for i, (right, reason) in enumerate(lines)
        ]
        self.result = self.steps[-1].right
        self.factors: list[Factor] = paths.factors if paths else []
        self._paths = paths
        title = Heading(Prose(TITLES[what].format(offset=offset_word(notation))))
        legend = Prose(_legend(what, f, loss, notation, self.steps))
        super().__init__(title, legend, *self.steps, *(paths.blocks() if paths else []))

    def diagram(self) -> Diagram:
        """The part of the computation graph that the factors lie on, each beside its edge."""
        if not self._paths:
            raise ValueError("a diagram needs numbers: give derive net=, x=, t= and unit=")
        return self._paths.diagram()

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display(Document(*self.blocks()), *([self.diagram()] if self._paths else []))  # type: ignore[no-untyped-call]


def _legend(what: str, f: Activation, loss: str, notation: Notation, steps: list[Equation]) -> str:
    """What the symbols stand for."""
    definition, sign = formulas_of(f).f, "−" if notation.offset_sign > 0 else "+"
    sums = f"$net_j = Σ w · x$ and $z_j = net_j {sign} {notation.offset}_j$"
    if notation.net_includes_offset:
        sums = "$z_j = Σ w · x + b_j$"
    if what == "weight-update":
        weight = "The weight from unit $i$ carries the input $x_i$."
        return f"Unit $j$ has {sums}. {weight} $R$ is the learning rate."
    if what == "threshold-update":
        return f"Unit $j$ has {sums}. $R$ is the learning rate."
    if what == "slope":
        said = [f"The output is $o = f(z) = {definition}$."]
    else:
        said = [f"Unit $j$ has {sums}. Its output is $o_j = f(z_j)$, where $f(z) = {definition}$."]
    if f.is_softmax:
        said.append("$S$ is the sum of $exp(z)$ over all the outputs, so each $z$ moves every $o$.")
    if what == "output-delta":
        said.append(f"The error is {LOSS_FORMULAS[loss].definition}, summed over the outputs.")
    if what == "hidden-delta":
        said.append("The units $k$ are those that it feeds.")
    if "Φ" in definition:
        said.append("$Φ$ is the normal distribution function.")
    if "[" in definition + "".join(step.right for step in steps):
        said.append("A square bracket is 1 where its statement holds, and 0 elsewhere.")
    if f.kinked:
        said.append("At $z = 0$ there is no true slope, so the one on the left is used.")
    return " ".join(said)


def _lines(what: str, f: Activation, loss: str, notation: Notation) -> tuple[str, list[Line]]:
    """The left side of a derivation, and its lines."""
    formulas, net, T = formulas_of(f), notation.net, f"{notation.offset}_j"
    minus = "−" if notation.delta_sign > 0 else ""
    delta = f"{minus}∂E/∂{net}_j"
    if what == "slope":
        return "f′(z)", [(f"∂({formulas.f})/∂z", "the definition of $f$"), *formulas.slope_lines]
    if what == "weight-update":
        return "Δw_ij", [
            ("−R · ∂E/∂w_ij", "gradient descent steps against the slope"),
            (f"−R · ∂E/∂{net}_j · ∂{net}_j/∂w_ij", f"$w_ij$ acts on $E$ only through ${net}_j$"),
            (f"−R · ∂E/∂{net}_j · x_i", f"${net}_j$ has the term $w_ij · x_i$"),
            (notation.weight_update.translate(IN_FULL), f"$δ_j = {delta}$"),
        ]
    if what == "threshold-update":
        one, way = ("(−1)", "subtracted") if notation.offset_sign > 0 else ("1", "added")
        lines = [
            (f"−R · ∂E/∂{T}", "gradient descent steps against the slope"),
            (f"−R · ∂E/∂z_j · ∂z_j/∂{T}", f"${T}$ acts on $E$ only through $z_j$"),
            (f"−R · ∂E/∂z_j · {one}", f"${T}$ is {way} in $z_j$"),
        ]
        if not notation.net_includes_offset:
            lines.append((f"−R · ∂E/∂net_j · {one}", "$z_j$ moves with $net_j$"))
        return f"Δ{T}", [*lines, (notation.offset_update.translate(IN_FULL), f"$δ_j = {delta}$")]
    if f.is_softmax:
        return "δ_j", [(delta, "the definition of $δ$"), *_softmax_lines(loss, notation)]

    on, across, error = f"∂o_j/∂{net}_j", f"∂{net}_k/∂o_j", LOSS_FORMULAS[loss]
    slope, its_name = _at("j", formulas.slope_factor), f"the slope of {f.name.replace('_', ' ')}"
    o_is_f = "$o_j = f(z_j)$"
    if not notation.net_includes_offset:
        o_is_f += ", and $z_j$ moves with $net_j$"
    if what == "hidden-delta":
        chain = f"{minus}Σ_k ∂E/∂{net}_k · {across} · {on}"
        return "δ_j", [
            (delta, "the definition of $δ$"),
            (chain, f"${net}_j$ acts only through the units downstream"),
            (f"Σ_k δ_k · {across} · {on}", "the definition of $δ_k$"),
            (f"Σ_k δ_k · w_jk · {on}", f"${net}_k$ has the term $w_jk · o_j$"),
            ("Σ_k δ_k · w_jk · f′(z_j)", o_is_f),
            ("f′(z_j) · Σ_k δ_k · w_jk", "$f′(z_j)$ is the same in every term"),
            (f"{slope} · Σ_k δ_k · w_jk", its_name),
        ]
    term, loss_slope = _at("j", error.total([error.term])), _at("j", error.slope(notation))
    lines = [
        (delta, "the definition of $δ$"),
        (f"{minus}∂E/∂o_j · {on}", f"${net}_j$ acts on $E$ only through $o_j$"),
        (f"{minus}∂({term})/∂o_j · {on}", "only this term of $E$ has $o_j$"),
        (f"{loss_slope} · {on}", "differentiate it"),
        (f"{loss_slope} · f′(z_j)", o_is_f),
        (f"{loss_slope} · {slope}", its_name),
    ]
    if loss == f.natural_loss:
        miss = "t_j − o_j" if minus else "o_j − t_j"
        lines.append((f"(({miss}) / (o_j · (1 − o_j))) · o_j · (1 − o_j)", "a common denominator"))
        lines.append((miss, "$o_j · (1 − o_j)$ cancels"))
    return "δ_j", lines


def _softmax_lines(loss: str, notation: Notation) -> list[Line]:
    net, slope = notation.net, LOSS_FORMULAS[loss].slope(notation)
    minus, miss = ("−", "{0} − {1}") if notation.delta_sign > 0 else ("", "{1} − {0}")
    loss_slope, on = _at("k", slope), f"∂o_k/∂{net}_j"
    lines = [
        (f"{minus}Σ_k ∂E/∂o_k · {on}", f"${net}_j$ acts through every output"),
        (f"Σ_k {loss_slope} · {on}", "differentiate the term of $E$ that has $o_k$"),
        (f"Σ_k {loss_slope} · ∂(exp(z_k) / S)/∂z_j", "$o_k = exp(z_k) / S$"),
        (f"Σ_k {loss_slope} · exp(z_k) · ([k = j] · S − exp(z_j)) / S²", "quotient rule"),
        (f"Σ_k {loss_slope} · o_k · ([k = j] − o_j)", "each $exp(z) / S$ is an $o$"),
    ]
    if loss != "cross_entropy":
        split = f"o_j · ({_at('j', slope)} − Σ_k o_k · {loss_slope})"
        return [*lines, (split, "$[k = j]$ picks out one term")]
    return [
        *lines,
        (f"Σ_k t_k · ({miss.format('[k = j]', 'o_j')})", "$o_k$ cancels"),
        (miss.format("t_j", "o_j · (Σ_k t_k)"), "$[k = j]$ picks out one term"),
        (miss.format("t_j", "o_j"), "the targets add up to 1"),
    ]


def _at(unit: str, formula: str) -> str:
    """The formula with its t, o and z as those of this unit."""
    return substitute(formula, t=f"t_{unit}", o=f"o_{unit}", z=f"z_{unit}")
