"""The exercises that are worked on paper: figures, truth tables and formulas."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

import autograd
import nn
from autograd.views import Document, Table, number, subscript
from deltagrad import logic
from deltagrad.course.registry import EXERCISES, Outcome, Unsolved, exercise
from deltagrad.experiments.descent import gradient_descent
from deltagrad.grading.formulas import check_formula
from deltagrad.grading.formulas.parser import parse
from deltagrad.grading.formulas.tokens import normalise, sides
from deltagrad.grading.formulas.tree import at
from deltagrad.lesson.formula_table import sigmoid_slope_at_output
from deltagrad.logic.boolean import TruthTable
from deltagrad.sheets import problems
from deltagrad.sheets.marking import mark, mark_figures
from deltagrad.sheets.marks import Mark, Marks


def _number(answer: Any) -> Any:
    """Work out a figure that was typed in quotes, such as "-1/8". A gap becomes None."""
    if not isinstance(answer, str):
        return None if answer is ... else answer
    tree = parse(sides(normalise(answer))[-1], ["net", "delta"])
    if tree.labels():
        raise ValueError(f"a number is wanted, not {answer!r}. Put the figures into your formula.")
    return at(tree, lambda _: math.nan)


def _slip(found: Mark, marks: Marks, sign_hint: str, near_misses: Mapping[float, str]) -> str:
    """What a wrong figure seems to be: cut short, turned round, or that of something else."""
    name, given, right = found.label, found.given, found.right
    shortened = {cut(right * scale) / scale for cut in (round, int) for scale in (10, 100)} - {0}
    if given in shortened:
        return f"{name} is close, but has too few digits. Give as many as the exercise asks."
    if -given in shortened:
        return sign_hint
    others = [other for other in marks.figures.values() if other is not found]
    swaps = {o.right: f"Your {name} is the figure for {o.label}. Are they swapped?" for o in others}
    known = {**near_misses, **swaps, -right: sign_hint}
    return next((hint for figure, hint in known.items() if abs(given - figure) < 0.001), "")


def _outcome(marks: Marks, hints: list[str]) -> Outcome:
    if marks.ok and marks.blank:
        raise Unsolved(marks)
    return marks.ok, "" if marks.ok else Document(*marks.blocks(), *dict.fromkeys(hints))


def _figures(
    answer: Any, right: dict[str, float], hint: str, sign_hint: str, near: Mapping[float, str] = {}
) -> Outcome:
    """Mark a list of figures as a sheet's are marked, as far as it is filled in."""
    if np.shape(answer)[:1] != (len(right),):
        return False, f"Give a list of {len(right)} numbers: [{', '.join(right)}]."
    marks = mark_figures(dict(zip(right, map(_number, answer))), right)
    wrong = [found for found in marks.figures.values() if found.status == "wrong"]
    return _outcome(marks, [_slip(found, marks, sign_hint, near) or hint for found in wrong])


@exercise
def gradient(answer: Any) -> Outcome:
    x, y = autograd.Value(2), autograd.Value(-1)
    (x**2 * y + y).backward()
    return _figures(
        answer,
        {"∂f/∂x": x.grad, "∂f/∂y": y.grad},
        "Hold y still and differentiate in x; then the other way.",
        "Check the sign: y is −1, and the gradient points uphill.",
    )


@exercise
def one_step(rate: Any) -> Outcome:
    end = gradient_descent(lambda x: 2 * x**2, 3, _number(rate), steps=1).end[0]
    return abs(end) < 1e-6, f"From x = 3, where the slope is 12, that rate lands on x = {end:g}."


def _rows(table: TruthTable, wanted: Sequence[int]) -> Outcome:
    rows = [
        [*map(str, row), number(o), str(t), "right" if o == t else "wrong"]
        for row, o, t in zip(table.inputs, table.outputs, wanted)
    ]
    header = [*table.names, "yours", "wanted", "mark"]
    return table.outputs == wanted, Document(Table(header, rows))


@exercise
def majority(answer: Any) -> Outcome:
    if np.shape(answer[0]) != (3,) or np.shape(answer[1]):
        return False, "Give a list of three weights, and one number as the threshold."
    *weights, threshold = map(_number, [*answer[0], answer[1]])
    table = logic.truth_table(nn.MLP.from_weights([[weights]], [[threshold]], output="step"))
    return _rows(table, [int(sum(row) >= 2) for row in table.inputs])


@exercise
def equal(expression: Any) -> Outcome:
    if not isinstance(expression, str) or len((table := logic.truth_table(expression)).names) != 2:
        return False, 'Write an expression in both a and b, in quotes, such as "a and not b".'
    return _rows(table, [1, 0, 0, 1])


@exercise
def by_hand(deltas: Any) -> Outcome:
    if not isinstance(deltas, Mapping):
        return False, "Give the δ terms by unit number, as in {5: 0.123, 4: ..., 3: ...}."
    problem = problems.exercise(3)
    marks = mark(problem.net, problem.x, problem.t, {j: _number(d) for j, d in deltas.items()})
    step, hints = problem.solution.step, []
    for j, found in marks.units.items():
        o, n = step.state.o[j], subscript(j)
        slope, error = f"o{n} (1 − o{n})", "(t₅ − o₅)" if j == 5 else f"δ₅ w{n}₅"
        steepness = sigmoid_slope_at_output(o)
        alone = {steepness: slope, step.delta[j] / steepness: error}
        near = {v: f"Your δ{n} is {alone[v]} alone. A factor is missing." for v in alone}
        slip = _slip(found, marks, f"Check the sign: δ{n} has that of {error}.", near)
        if found.status == "wrong" and (slip or not found.mistake):
            hints.append(slip or f"δ{n} is {slope} times {error}. Did you get o{n} = {o:.3f}?")
    return _outcome(marks, hints)


@exercise
def threshold_update(answer: Any) -> Outcome:
    step = problems.exercise(3).solution.step
    before, after = step.network.units[5].threshold, step.updated.units[5].threshold
    return _figures(
        [answer],
        {"ΔT₅": after - before},
        "Put R, which is 1, and your δ₅ into your rule for the threshold.",
        "Check the sign. T is subtracted from net, so it acts like a weight on what input?",
        {after: "Give the change in T₅, not its new value."},
    )


def _formula(quantity: str, answer: Any, **setting: Any) -> Outcome:
    if not isinstance(answer, str):
        return False, 'Write a formula, in quotes, such as "R * delta * x".'
    if answer.strip() in ("...", "…"):
        raise Unsolved
    verdict = check_formula(answer, quantity, **setting)
    return verdict.ok, "" if verdict.ok else verdict


EXERCISES["threshold-formula"] = partial(_formula, "threshold-update")
EXERCISES["tanh-formula"] = partial(_formula, "hidden-delta", activation="tanh")
EXERCISES["cross-entropy-formula"] = partial(_formula, "output-delta", loss="binary_cross_entropy")


@exercise
def softmax(answer: Any) -> Outcome:
    p = autograd.softmax([0, math.log(3), math.log(4)])
    return _figures(
        answer,
        {"first δ": 0 - p[0], "second δ": 0 - p[1], "third δ": 1 - p[2]},
        "Raise e to each logit and divide by the sum. Then δ = t − p.",
        "Check the sign: δ is t − p, and t is 1 for the true class alone.",
    )
