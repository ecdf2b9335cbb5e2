"""`check_formula`: is this the slope, the δ or the update that the lectures derive?

The formula is evaluated in small random networks, and compared with the engine's gradients there.
If it branches, or the activation has a kink, more networks probe each side of every place where a
branch may turn. In an assignment to a parameter, such as w = w + …, the change is what is judged.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from deltagrad.grading.formulas import compare_values as compare
from deltagrad.grading.formulas import symbols
from deltagrad.grading.formulas.formula_mistakes import name_mistakes
from deltagrad.grading.formulas.network import ASKED, Draw, Question, point
from deltagrad.grading.formulas.parser import parse
from deltagrad.grading.formulas.tokens import sides
from deltagrad.grading.formulas.tree import CONSTANTS, Tree, Unreadable, at
from deltagrad.grading.verdict import Verdict
from deltagrad.lesson.formula_table import offset_word
from deltagrad.lesson.setup import require_answerable, suits
from deltagrad.mistakes import MISTAKES, hint
from nn import Module, lecture

POINTS, ROUND_POINTS = 32, 16
MAX_SMOOTH_Z = 15  # further out, 1 − o has too few digits for a right formula to come out right
OVERWRITES = "That puts the change in place of the old value. Add it to the old value."
PARAMETERS = {"w": "w|W|weights?", "T": "T|θ|theta|thresholds?", "b": "b|bias(es)?"}
ZERO = Tree("number", name="0")


def check_formula(
    formula: str,
    question: str,
    activation: lecture.ActivationLike = "sigmoid",
    loss: str | Callable[[Any, Any], Any] | None = None,
    notation: str | lecture.Notation = "threshold",
    *,
    net: Module | None = None,
) -> Verdict:
    """Judge a typed formula, such as "(t - o) o (1 - o)", in any equivalent form. Gives a verdict.

    `question` is "slope", "output-delta", "hidden-delta", "weight-update" or "threshold-update".
    `activation` is that of the unit in question. With a `net`, numbers as subscripts are its units,
    so that a sum can be written out. The text is read, and never run.
    """
    if not isinstance(question, str) or question not in ASKED:
        problem = f"unknown question {question!r:.60}"
        raise ValueError(f"{problem}. The formula comes first, then one of {', '.join(ASKED)}")
    f, style = lecture.resolve_activation(activation, outputs=3), lecture.resolve_notation(notation)
    name, function = lecture.resolve_loss(None if question == "slope" else loss, f.is_softmax)
    require_answerable(question, f, name)
    asked = Question(question, f, function, name, style, hidden=question == "hidden-delta")
    sources = {} if net is None else lecture.wiring_of(net, as_built=True).sources
    legend = (
        f"The symbols are t (target), o (output), x (input), net, {style.offset} "
        f"({offset_word(style)}), z (the activation's argument), δ or delta, w and R (or η). "
        "The unit is j, i feeds it, and Σ or sum runs over the units k that it feeds."
    )
    return compare.mark(formula, lambda s: _Answer(s, asked, sources).verdict(), legend, True)


def _fitted(question: Question, tree: Tree) -> Question:
    """The network that suits the answer: an update may be written out for either kind of unit."""
    f, sums, names = question.activation, list(tree.walk("sum")), symbols.names_in(tree)
    if {"w", "x"} <= tree.labels() and not sums:
        question = replace(question, fan_in=1)  # wx stands for the whole sum
    if not question.is_update:
        return question
    has_target = "t" in names or ("y" in names and "δ" not in names)
    if has_target and any("δ" in symbols.names_in(total) for total in sums):
        raise Unreadable("only an output unit has a target, and only a hidden one a Σ δ: write δ")
    if f.is_softmax or has_target:
        if not suits(question.loss_name, f):
            raise Unreadable(f"with this loss a {f} unit has no target: write δ")
        return question
    # Behind a flat activation δ is 0, and any multiple of it would pass.
    return replace(question, hidden=True, activation=lecture.BY_NAME["sigmoid"] if f.flat else f)


def _left_side(text: str, question: Question) -> tuple[Tree, bool]:
    """Its tree, or ZERO if it is no formula; and whether it is the parameter that is updated."""
    left = ZERO
    with suppress(Unreadable):  # any name will do
        left = parse(text, symbols.WORDS)
    for letter, spellings in PARAMETERS.items():
        name = rf"\s*({spellings})([ijk]*|[^a-zA-Z\s*/+-][^*/+-]*)\s*"
        if question.is_update and re.fullmatch(name, text):
            return Tree("symbol", name=letter, sub=left.sub if left.kind == "symbol" else ""), True
    return left, False


class _Answer:
    """A typed equation, whose last side is the answer, with the networks to try it in."""

    def __init__(self, text: str, question: Question, sources: dict[int, list[int]]) -> None:
        self.operator = ""  # the + of +=
        if compound := re.fullmatch(r"(?s)([^=]*?)([-+*/^])(=.*)", text):
            self.operator, text = compound[2], f"{compound[1]} {compound[3]}"
        *self.earlier, self.last = sides(text)
        self.typed = parse(self.last, symbols.WORDS)
        self.left, self.assigns = _left_side(self.earlier[0] if self.earlier else "", question)
        self.question = _fitted(question, self.typed)
        self.around: dict[str, list[str]] = {}  # the numbers of the units "i" and "k", if known
        own = symbols.own_subscript(self.typed, question.kind, self.left)
        if sources and own.isdecimal():
            self.place_in_network(int(own), sources)
        draws, is_kinked = [Draw(seed) for seed in range(POINTS)], self.question.activation.kinked
        if is_kinked or self.typed.branches():
            levels = [z for z in compare.probes(self.typed) if is_kinked or abs(z) < MAX_SMOOTH_Z]
            draws += [Draw(seed, z=z) for seed, z in enumerate(levels)]
        if self.typed.branches():
            draws += [Draw(seed, scale=scale) for seed in range(6) for scale in (0.01, 100)]
        self.points = [point(self.question, draw) for draw in draws]

    def place_in_network(self, j: int, sources: dict[int, list[int]]) -> None:
        """Give unit j as many neighbours as it has in the user's network."""
        question, feeds = self.question, [str(k) for k in sources if j in sources[k]]
        if j not in sources:
            raise Unreadable(f"this network has no hidden or output unit {j}")
        if question.kind.endswith("delta") and bool(feeds) != question.hidden:
            raise Unreadable(f"unit {j} is {'a hidden' if feeds else 'an output'} unit")
        if not question.activation.is_softmax:
            self.around = {"i": list(map(str, sources[j])), "k": feeds if question.hidden else []}
            fan_out = len(self.around["k"]) or question.fan_out
            self.question = replace(question, fan_in=len(sources[j]), fan_out=fan_out)

    def resolved(self, tree: Tree) -> Tree:
        return symbols.resolve(tree, self.question, self.left, self.around)

    def meant(self, side: Tree) -> Tree:
        """The answer that this side gives: for `w = w + a`, `w += a` and `Δw += a`, it is a."""
        if self.operator:
            side = Tree(self.operator, (self.left if self.assigns else ZERO, side))
        return self.resolved(Tree("-", (side, self.left)) if self.assigns else side)

    def fits(self, tree: Tree) -> bool:
        return not compare.failures(tree, self.points)

    def verdict(self) -> Verdict:
        tree, question, notes = self.meant(self.typed), self.question, []
        if not self.fits(tree):
            return self.failure(tree, self.findings(tree))
        if restated := _restated(tree, question):
            summary = f"That is true, but it restates the question: work out {restated}."
            return Verdict(compare.with_subscripts(summary), ["unfinished"])
        for n, part in enumerate(self.earlier, 1):
            try:
                step = self.first_side() if n == 1 else self.meant(parse(part, symbols.WORDS))
                if step and not self.fits(step):
                    return self.failure(step, [("wrong-step", compare.WRONG_STEP.format(n))])
            except Unreadable as error:
                if n > 1:
                    notes.append(f"Side {n} of the equation was not checked: {error}.")
        if question.is_update and "δ_j" not in tree.labels():
            unit = "a hidden" if question.hidden else "an output"
            notes.append(f"With δ written out like this, it holds for {unit} unit only.")
        return Verdict(compare.with_subscripts(f"Right: that is {question.asked}."), notes=notes)

    def first_side(self) -> Tree | None:
        """What the left side stands for, unless it is only a name for the answer."""
        left = self.left._replace(name=f"Δ{self.left.name}") if self.assigns else self.left
        is_other = left.name in ("δ", "Δw", "ΔT", "Δb") and left.name not in self.question.asked
        is_name = left is ZERO or (left.kind == "symbol" and not is_other)
        return None if is_name else self.resolved(left)

    def findings(self, tree: Tree) -> list[compare.Finding]:
        if self.assigns and not self.operator and self.fits(self.resolved(self.typed)):
            return [("overwrites", OVERWRITES)]
        with suppress(Unreadable):
            if self.fits(self.meant(parse(self.last, symbols.WORDS, tight=True))):
                return [compare.BRACKETS]
        usual = self.points[:POINTS]  # one that fails only at a probe has no usual mistake
        return name_mistakes(tree, usual) if compare.failures(tree, usual) else []

    def failure(self, tree: Tree, findings: list[compare.Finding]) -> Verdict:
        """The verdict, with the roundest numbers at which the formula plainly fails."""
        question, used = self.question, tree.labels()
        in_z = "o_j" not in used and bool({"z_j", "net_j", "w_ij"} & used)
        unit = "z_j" if in_z or question.activation.kinked else "o_j"
        delta = ["δ_j"] if question.hidden or "δ_j" in used else ["t_j", unit]
        needed = {
            "slope": [unit],
            "output-delta": ["t_j", unit],
            "hidden-delta": [unit, "δ_k", "w_jk"],
            "weight-update": ["R", *delta, "x_i"],
            "threshold-update": ["R", *delta],
        }[question.kind]
        labels = [*needed, *sorted(used - set(CONSTANTS))]
        summed = {total.sub for total in tree.walk("sum")} | set(self.around)
        summed |= {"k"} if "δ_k" in needed else set()
        rounded = (point(question, Draw(seed, is_round=True)) for seed in range(ROUND_POINTS))
        failing = [p for p in rounded if abs(at(tree, p) - p.truth) > 1e-3 * abs(p.truth) + 1e-9]
        cases = []
        for p in failing or compare.failures(tree, self.points):
            values = {label: p.shown(label, summed) for label in labels}
            cases.append(compare.FailingPoint(values, at(tree, p), p.truth))
        verdict = compare.wrong(findings, question.asked, cases)
        known = [name for name, _ in findings if name in MISTAKES and question.kind != "slope"]
        return replace(verdict, hints=[hint(n, question.notation) for n in known] or verdict.hints)


def _restated(tree: Tree, question: Question) -> str | None:
    """What is left to work out, in a true formula that is no answer."""
    if any(tree.walk("∂")):
        return "each ∂"
    if question.kind == "slope" and any(call.sub for call in tree.walk("call")):
        return "f′, in terms of o or z"
    circular = any(label == question.asked or label.startswith("Δ") for label in tree.labels())
    return question.asked if circular else None
