"""`check_derivative`: is this the derivative of that formula? The engine differentiates it.

The two are compared at seeded points of both signs and several sizes. If either formula branches,
more points probe each side of every place where a branch may turn.
"""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import Any

from deltagrad.grading.formulas import compare_values as compare
from deltagrad.grading.formulas.parser import parse
from deltagrad.grading.formulas.tokens import normalise, sides, tokens
from deltagrad.grading.formulas.tree import CONSTANTS, Tree, Unreadable, at, evaluate, slope
from deltagrad.grading.verdict import Verdict

POINTS, MIN_POINTS, MAX_TRIES = 80, 8, 1500
_WORDS = {"net", "lr", "out", "err", "bias", "rate", "loss", "cost", "input", "output", "weight"}


@dataclass
class _Point:
    """A number for each variable, and the right derivative there."""

    values: dict[str, Any]
    truth: float = math.nan

    def __call__(self, node: Tree) -> Any:
        if node.kind != "symbol":
            raise Unreadable("write it out, with no Σ or ∂", node.at)
        return self.values.get(node.label, CONSTANTS.get(node.label))


def check_derivative(formula: str, of: str, wrt: str = "x") -> Verdict:
    """Judge a typed derivative, such as "2xy" for of="x^2 y + y" and wrt="x". Gives a verdict.

    It must be right wherever `of` has a slope. A bad `of` or `wrt` raises ValueError.
    """
    function = _Function(of, wrt)
    legend = f"The symbols are {', '.join(function.names)}."
    return compare.mark(formula, function.judge, legend, lecture=False)


class _Function:
    """The formula to differentiate, its variable `x`, and points where it has a slope."""

    def __init__(self, of: str, wrt: str) -> None:
        if not isinstance(of, str) or not isinstance(wrt, str):
            raise ValueError('the function and its variable are text, such as "x^2 y" and "x"')
        self.x, self.words = _parse_variable(wrt)
        try:
            self.tree = _parse_function(sides(normalise(of))[-1], self.words)
        except Unreadable as error:
            raise ValueError(f"the function cannot be read: {compare.locate(error, of)}") from None
        names = self.tree.labels() - set(CONSTANTS)
        if names and self.x not in self.tree.labels():
            raise ValueError(f"the function has no {self.x}, only {', '.join(sorted(names))}")
        self.names = sorted(names | {self.x})
        self.points = list(islice(self.with_slope(self.random_values()), POINTS))
        if len(self.points) < MIN_POINTS:
            raise ValueError(f"the function has no slope at nearly all of {MAX_TRIES} points tried")

    def judge(self, text: str) -> Verdict:
        """The verdict on an equation whose last side is the answer."""
        *earlier, last = sides(text)
        if self.failures(answer := self.read(last)):
            fits = not self.failures(self.read(last, tight=True))
            return self.failure(answer, [compare.BRACKETS] if fits else self.findings(answer))
        if any(call.sub for call in answer.walk("call")):
            return Verdict("That is true, but there is a ′ left to work out.", ["unfinished"])
        notes = []
        for n, side in enumerate(earlier[1:], 2):  # the first side is a name, such as dy/dx
            try:
                if self.failures(step := self.read(side)):
                    return self.failure(step, [("wrong-step", compare.WRONG_STEP.format(n))])
            except Unreadable as error:
                notes.append(f"Side {n} of the equation was not checked: {error}.")
        return Verdict(f"Right: that is the derivative by {self.x}.", notes=notes)

    def random_values(self) -> Iterator[dict[str, float]]:
        """Some reach past the formula's numbers, where the edges of its domain may lie."""
        rng = Random(0)
        scales = [3.0, 1.0, 3.0, 8.0, *(2 * size for size in self.tree.sizes())]
        for n in range(MAX_TRIES):
            scale = scales[n % len(scales)] if n < MAX_TRIES / 2 else 10 ** rng.uniform(-3, 4)
            low = 0.0 if n % 3 == 2 else -scale  # all positive, for the sake of many logarithms
            yield {name: rng.uniform(low, scale) for name in self.names}

    def with_slope(self, places: Iterable[dict[str, float]]) -> Iterator[_Point]:
        """Those of the places where the function has a slope, and one that a float can hold."""
        points = (_Point(values, _slope(self.tree, self.x, values)) for values in places)
        return (p for p in points if math.isfinite(p.truth) and not 0 < abs(p.truth) < 1e-100)

    def read(self, side: str, tight: bool = False) -> Tree:
        tree = parse(side, self.words, lecture=False, tight=tight)
        for node in tree.walk("symbol"):
            if node.label not in {*self.names, *CONSTANTS}:
                raise Unreadable(f"{node.label} is not a known symbol", node.at)
        return tree

    def points_for(self, answer: Tree) -> list[_Point]:
        """With probes on each side of where a branch may turn, from 0 and from another variable."""
        both, points, start = Tree("+", (self.tree, answer)), self.points, self.points[0].values
        if both.branches():
            origins = [0.0, *(start[name] for name in self.names if name != self.x)][:2]
            probes = [start | {self.x: o + step} for o in origins for step in compare.probes(both)]
            points = [*points, *self.with_slope(probes)]
        fair = [p for p in points if not math.isinf(at(answer, p))]  # a right one may overflow
        return fair if len(fair) > len(points) / 2 else points

    def failures(self, answer: Tree) -> list[_Point]:
        return compare.failures(answer, self.points_for(answer))

    def findings(self, answer: Tree) -> list[compare.Finding]:
        points, x = self.points_for(answer), self.x
        yours, right = [at(answer, p) for p in points], [p.truth for p in points]
        candidates: list[compare.Candidate] = []
        itself = [at(self.tree, p) for p in points]
        if compare.ratio(itself, right) is None:  # of e^2x, that would be a guess
            candidates.append((*compare.ITSELF, yours, itself))
        for other in sorted(set(self.names) - {x}):
            words = f"That is the derivative by {other}."
            slopes = [_slope(self.tree, other, p.values) for p in points]
            candidates.append(("wrong-variable", words, yours, slopes))
        words = "The chain rule's factor, the slope of the inner function, is missing."
        for inner in (arg for node in self.tree.walk("call", "^") for arg in node.args):
            if inner.kind != "symbol" and x in inner.labels():
                slopes = [_slope(inner, x, p.values) for p in points]
                candidates.append(("no-chain", words, compare.times(yours, slopes), right))
        columns = {name: [p.values[name] for p in points] for name in self.names}
        candidates += compare.factors(yours, right, columns)
        if found := compare.simplest_fit(yours, right, candidates):
            return found
        positive = sum(number > 0 for number in columns[x])
        if positive >= MIN_POINTS and all(p.values[x] <= 0 for p in self.failures(answer)):
            return [("one-side", f"It is right only where {x} is positive.")]
        return []

    def failure(self, answer: Tree, findings: list[compare.Finding]) -> Verdict:
        """It shows a failure that is rounded as far as it still fails, off any kink and off 0."""
        x, failing = self.x, self.failures(answer)

        def fails_plainly(p: _Point) -> bool:
            near = [_slope(self.tree, x, p.values | {x: p.values[x] + h}) for h in (-1e-7, 1e-7)]
            agrees = math.isclose(at(answer, p), p.truth, rel_tol=1e-3, abs_tol=1e-12)
            is_smooth = math.isclose(*near, rel_tol=1e-3, abs_tol=1e-5)
            return is_smooth and all(p.values.values()) and not agrees

        for digits in range(5):
            rounded = ({name: round(v, digits) for name, v in p.values.items()} for p in failing)
            if cases := list(filter(fails_plainly, self.with_slope(rounded))):
                break
        found = [compare.FailingPoint(p.values, at(answer, p), p.truth) for p in cases or failing]
        return compare.wrong(findings, f"the derivative by {x}", found)


def _slope(tree: Tree, x: str, values: dict[str, float]) -> float:
    """The derivative by x at one point, or nan if there is none."""
    with suppress(ArithmeticError, ValueError):
        if math.isfinite(at(tree, _Point(values))):
            return slope(lambda moved: evaluate(tree, _Point(values | {x: moved})), values[x])
    return math.nan


def _parse_variable(wrt: str) -> tuple[str, set[str]]:
    """The variable's label, and the names of several letters, which may include its own."""
    with suppress(Unreadable):
        text, words = normalise(wrt), set(_WORDS)
        if word := re.match(r"[A-Za-z]{2,}", text.lstrip()):
            *pieces, _ = tokens(word[0], (), lecture=False)
            if len(pieces) > 1:  # but theta is θ, and sin no variable
                words.add(word[0])
        if (variable := parse(text, words, lecture=False)).kind == "symbol":
            return variable.label, words
    raise ValueError(f"the variable must be one name, such as x, w1 or net, not {wrt!r:.60}")


def _parse_function(text: str, words: set[str]) -> Tree:
    """The formula's tree. Its names of several letters are added to `words`."""
    for found in re.finditer(r"(?<![A-Za-z_])([A-Za-z]+)(\(?)", text):
        word, bracket = found.groups()
        *pieces, _ = tokens(word.rjust(found.end(1)), words, lecture=False)
        is_letters = [(piece.kind, piece.name) for piece in pieces] == [("symbol", c) for c in word]
        has_function = any(piece.kind == "function" for piece in pieces[:-1])
        # logit(x) is not log(i t) x
        if bracket and (has_function or word in ("f", "g") or (is_letters and len(word) > 2)):
            raise Unreadable(f"{word} is not a known function. For a product, use *", found.start())
        if is_letters and len(word) > 3:  # gain is a name, but xyz a product
            words.add(word)
    tree = parse(text, words, lecture=False)
    for node in tree.walk("sum", "∂", "call"):
        if node.kind != "call" or node.sub:
            raise Unreadable("write it out, with no Σ, ∂ or ′", node.at)
    return tree
