"""The usual mistakes in the lectures' formulas. One is named only if it fits at every point.

A mistake is tried in one of two ways: the formula is compared with what the mistake would give, or
the mistake is mended in the formula, and the result is compared with the right answer.
"""

from collections.abc import Iterator
from dataclasses import replace

from deltagrad.grading.formulas import compare_values as compare
from deltagrad.grading.formulas.compare_values import Candidate, Finding, Series, ratio, times
from deltagrad.grading.formulas.network import Point, Question, point
from deltagrad.grading.formulas.symbols import swapped
from deltagrad.grading.formulas.tree import Tree, at, slope
from deltagrad.lesson.formula_table import formulas_of, offset_word, sigmoid_slope_at_output
from deltagrad.lesson.setup import suits
from nn.lecture import BY_NAME, LOSSES, NOTATIONS, Notation

# A mistake, the replacements of symbols that mend it, and what to say
_SWAPS = [
    ("wrong-input", {"o_j": "x_i"}, "The weight's input is x_i, not unit j's own output."),
    ("wrong-input", {"o_k": "x_i"}, "The weight's input is x_i, the output of the unit i."),
    ("wrong-symbol", {"o_k": "o_j"}, "It has o_k, another unit's output, where o_j belongs."),
    ("wrong-symbol", {"o_k": "o_j", "t_k": "t_j"}, "It mixes two units: each symbol is unit j's."),
    ("wrong-symbol", {"t_k": "t_j"}, "It has another unit's target where t_j belongs."),
    ("wrong-symbol", {"z_k": "z_j"}, "It takes the slope at a unit k, not at unit j."),
    ("wrong-symbol", {"net_k": "net_j", "T_k": "T_j", "b_k": "b_j"}, "The slope is unit j's own."),
    ("wrong-symbol", {"δ_j": "δ_k"}, "The sum takes δ_k, of each unit downstream, not δ_j."),
    ("wrong-symbol", {"δ_k": "δ_j"}, "It has another unit's δ where δ_j belongs."),
    ("wrong-symbol", {"δ_k": "δ_j", "o_j": "x_i"}, "δ is unit j's, and the input is unit i's."),
    ("wrong-symbol", {"w_ij": "w_jk"}, "δ comes back through w_jk, the weights out of unit j."),
    ("wrong-symbol", {"T_j": "t_j"}, "T is the threshold. The target is a small t."),
    ("wrong-symbol", {"t_j": "T_j"}, "t is the target. The threshold is a capital T."),
    ("threshold-ignored", {"net_j": "z_j"}, "The activation takes {z}, not net alone."),
    ("threshold-added", {"T_j": "b_j", "b_j": "T_j"}, "The activation takes {z}."),
    ("slope-of-net", {"z_j": "o_j"}, "It has the argument z where the output o belongs."),
    ("slope-of-net", {"net_j": "o_j"}, "It has net where the output o belongs."),
    ("slope-of-net", {"o_j": "z_j"}, "It has the output o where the argument z belongs."),
]


def name_mistakes(tree: Tree, points: list[Point]) -> list[Finding]:
    """What is off in a wrong formula, or [] if it is none of the usual mistakes."""
    question = points[0].question
    yours, right = [at(tree, p) for p in points], [p.truth for p in points]
    findings = compare.simplest_fit(yours, right, _candidates(tree, points, yours, right))
    if findings != [compare.WRONG_SIGN]:
        return findings
    name, words = compare.WRONG_SIGN
    for other in NOTATIONS.values():
        rebuilt = [point(replace(question, notation=other), p.draw) for p in points]
        if not compare.failures(tree, rebuilt):
            words += f' It is right in the "{other.name}" notation, where {_rules(other)}.'
            words += f" Here {_rules(question.notation)}."
            break
    return [("threshold-sign" if question.kind == "threshold-update" else name, words)]


def _rules(notation: Notation) -> str:
    return f"δ = {notation.delta_definition} and {_argument(notation)}"


def _argument(notation: Notation) -> str:
    return "z = net − T" if notation.offset_sign > 0 else "z = net + b"


def _error(p: Point, unit: str = "j") -> float:
    """t − o, with the sign that δ has in the notation."""
    return p.question.notation.delta_of(p[f"t_{unit}"] - p[f"o_{unit}"])


def _beside_delta(p: Point) -> float:
    """What δ is multiplied by, to give the answer."""
    notation = p.question.notation
    if p.question.kind == "weight-update":
        return notation.delta_of(p["R"] * p["x_i"])
    return notation.offset_of(notation.delta_of(-p["R"])) if p.question.is_update else 1.0


def _candidates(
    tree: Tree, points: list[Point], yours: Series, right: Series
) -> Iterator[Candidate]:
    """The likeliest first, since the first that fits is named."""
    question, used = points[0].question, tree.labels()
    f, kind, notation = question.activation, question.kind, question.notation
    # The right answer without its factor f′
    beside_slope = [1.0 if kind == "slope" else _beside_delta(p) * p["δ_j/f′"] for p in points]
    if kind == "hidden-delta":
        yield from _of_hidden_delta(points, yours)
    elif kind != "slope" and not question.hidden:
        yield from _other_losses(question, points, yours, right)
    elif kind == "slope" and ("o_j" not in used or f.name != "sigmoid"):  # o begins o (1 − o)
        yield *compare.ITSELF, yours, [p["o_j"] for p in points]
    if kind != "slope" and not f.is_softmax:
        yield "no-slope", "The factor f′, the activation's slope, is missing.", yours, beside_slope
    if question.is_update:
        old = question.asked.removeprefix("Δ")
        what = "weight" if kind == "weight-update" else offset_word(notation)
        words = f"It is the new {what}, {old} + Δ{old}. Give only the change."
        yield "new-value", words, yours, [p[old] + p.truth for p in points]
        rates = [p["R"] for p in points]
        yield "no-rate", "The learning rate R is missing.", times(yours, rates), right
    yield from _other_symbols(tree, points, right)
    if not f.is_softmax:
        yield from _other_slopes(points, used, yours, beside_slope)
    yield from compare.factors(yours, right, _usual_factors(points))


def _other_symbols(tree: Tree, points: list[Point], right: Series) -> Iterator[Candidate]:
    used, notation = tree.labels(), points[0].question.notation
    for name, swaps, words in _SWAPS:
        if used & set(swaps) and set(swaps.values()) <= set(points[0].symbols):
            mended = swapped(tree, swaps)
            yield name, words.format(z=_argument(notation)), [at(mended, p) for p in points], right


def _other_slopes(
    points: list[Point], used: set[str], yours: Series, beside_slope: Series
) -> Iterator[Candidate]:
    f = points[0].question.activation
    for other in (other for other in BY_NAME.values() if other.name != f.name):
        words = f"It has the slope of {other.name}, but this unit's activation is {f}."
        words = words.replace("_", " ")
        from_output = formulas_of(other).slope_from_output
        if not from_output or used & {"z_j", "net_j"}:
            slopes = [slope(other, p["z_j"]) for p in points]
            yield "wrong-slope", words, yours, times(beside_slope, slopes)
        if from_output:
            slopes = [from_output(p["o_j"]) for p in points]
            yield "wrong-slope", words, yours, times(beside_slope, slopes)


def _usual_factors(points: list[Point]) -> dict[str, Series]:
    """The factors that are often left out, or put in, by their names."""
    kind, notation = points[0].question.kind, points[0].question.notation
    symbols = "x_i", "δ_j", "R", "o_j", "t_j", "w_ij", "z_j", "net_j"
    named: dict[str, Series] = {symbol: [p[symbol] for p in points] for symbol in symbols}
    named["(1 − o_j)"] = [1 - o for o in named["o_j"]]
    named["(1 + o_j)"] = [1 + o for o in named["o_j"]]
    named["(t_j − o_j)" if notation.delta_sign > 0 else "(o_j − t_j)"] = list(map(_error, points))
    if kind != "slope":
        named["f′"] = [p["f′"] for p in points]
    named["o_j (1 − o_j)"] = times(named["o_j"], named["(1 − o_j)"])
    if kind == "hidden-delta":
        named["Σ δ_k w_jk"] = [p["δ_j/f′"] for p in points]
    return named


def _of_hidden_delta(points: list[Point], yours: Series) -> Iterator[Candidate]:
    words = "Each δ_k comes back through its weight: the factor w_jk is missing."
    yield "no-weights", words, yours, [p["f′"] * sum(p.symbols["δ_k"]) for p in points]
    words = "The Σ is missing: unit j feeds several units k, and each sends back its share."
    for k in range(points[0].question.fan_out):
        one_term = [replace(p, k=k) for p in points]
        yield "no-sum", words, yours, [p["f′"] * p["δ_k"] * p["w_jk"] for p in one_term]
    raw = [p["f′"] * sum(_error(q, "k") * q["w_jk"] for q in p.terms("k")) for p in points]
    yield "raw-error", "It is δ_k that comes back through w_jk, not t_k − o_k.", yours, raw
    words = "That is for an output unit. A hidden unit has no target."
    yield "wrong-layer", words, yours, [p["f′"] * _error(p) for p in points]


def _other_losses(
    question: Question, points: list[Point], yours: Series, right: Series
) -> Iterator[Candidate]:
    slopes = [p["f′"] for p in points]
    for name in (name for name in LOSSES if suits(name, question.activation)):
        other = replace(question, loss=LOSSES[name].function)
        theirs = [point(other, p.draw).truth for p in points]
        mistake, words = "wrong-loss", f"That is right for another loss, {name.replace('_', ' ')}."
        if ratio(theirs, right) == 2:
            mistake, words = "no-half", f"{words} Here the ½ in E cancels the 2."
        elif ratio(right, theirs) == 2:
            words += " This E has no ½, so a factor 2 is missing."
        elif ratio(times(theirs, slopes), right) == 1:
            words += " With this loss nothing cancels f′: that factor is missing."
        elif ratio(times(right, slopes), theirs) == 1:
            words += " With this loss f′ cancels: it is an extra factor."
        yield mistake, words, yours, theirs
    if question.activation.is_softmax:
        theirs = [_beside_delta(p) * _error(p) * sigmoid_slope_at_output(p["o_j"]) for p in points]
        yield "wrong-loss", "That is for squared error on a sigmoid unit.", yours, theirs
