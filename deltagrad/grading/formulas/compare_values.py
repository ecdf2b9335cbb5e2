"""Compare two formulas by their values at the same points, and say how they differ.

Each candidate mistake gives two series of numbers, which are equal if that mistake was made. Their
ratio picks the simplest account: one mistake, one and a wrong sign, or else a constant factor.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

from autograd.views import figure
from deltagrad.grading.formulas.tokens import normalise
from deltagrad.grading.formulas.tree import Tree, Unreadable, at
from deltagrad.grading.verdict import Verdict

Series = Sequence[float]  # one number for each point; nan where there is none
Finding = tuple[str, str]  # a mistake's name, and what is off
Candidate = tuple[str, str, Series, Series]  # a finding that is proved if the two series agree

WRONG_SIGN = "sign", "The sign is wrong."
BRACKETS = "brackets", "Brackets are missing: a/bc is read as (a/b)·c, and e^ab as (e^a)·b."
WRONG_STEP = "The last side is right, but side {} of the equation does not equal it."
ITSELF = "unfinished", "That is the function itself, not its slope."


def misses(yours: Series, right: Series) -> list[int]:
    """The points at which they differ by more than rounding."""
    sizes = [abs(b) for b in right]
    noise = max(1e-10 * min(1.0, max(sizes)), 1e-12 * median(sizes), 1e-14)  # where terms cancel
    return [
        n
        for n, (a, b) in enumerate(zip(yours, right, strict=True))
        if not (math.isfinite(a) and math.isclose(a, b, rel_tol=1e-8, abs_tol=noise))
    ]


def failures(answer: Tree, points: Sequence[Any]) -> list[Any]:
    """The points at which the answer differs from their `truth`."""
    return [points[n] for n in misses([at(answer, p) for p in points], [p.truth for p in points])]


def probes(tree: Tree) -> list[float]:
    """A number in each stretch between 0, the formula's sizes and their negatives, and beyond."""
    edges = sorted({0.0, 1e-4, 0.05, 4.0, 20.0, *tree.sizes()})
    inside = [low + 0.37 * (high - low) for low, high in pairwise([*edges, 3 * edges[-1]])]
    return [sign * size for size in inside for sign in (1, -1)]


def times(one: Series, other: Series) -> list[float]:
    """The product at each point."""
    return [a * b for a, b in zip(one, other, strict=True)]


def ratio(yours: Series, right: Series) -> float | None:
    """The c, not 0, with yours = c · right at every point, if there is one."""
    ratios = [a / b for a, b in zip(yours, right) if abs(b) > 1e-12]
    c = median(ratios) if ratios else 0.0
    if not 1e-9 < abs(c) < math.inf or misses(yours, [c * b for b in right]):
        return None
    return float(f"{c:.8g}")


def factors(yours: Series, right: Series, named: Mapping[str, Series]) -> Iterator[Candidate]:
    """That each of these factors is missing, or is one too many."""
    for name, factor in named.items():
        yield "missing-factor", f"The factor {name} is missing.", times(yours, factor), right
        yield "extra-factor", f"There is an extra factor, {name}.", yours, times(right, factor)


def simplest_fit(yours: Series, right: Series, candidates: Iterable[Candidate]) -> list[Finding]:
    """The simplest account that fits every point: one mistake, perhaps with a sign. Else []."""
    c = ratio(yours, right)
    if c == -1:
        return [WRONG_SIGN]
    fits: dict[float | None, Finding] = {}
    for name, words, one, other in candidates:
        fits.setdefault(ratio(one, other), (name, words))
    if 1 in fits:
        return [fits[1]]
    if -1 in fits and (c is None or c < 0):  # one constant is simpler than two mistakes
        return [fits[-1], WRONG_SIGN]
    if c is not None:
        constant = "constant", f"It is {figure(c)} times the right answer."
        return [constant, WRONG_SIGN] if c < 0 else [constant]
    gap = yours[0] - right[0]
    if math.isfinite(gap) and not misses(yours, [b + gap for b in right]):
        return [("constant", f"It is the right answer plus {figure(gap, True)}.")]
    return []


def with_subscripts(words: str) -> str:
    """Our own words with their subscripts set low, as in δⱼ."""
    return re.sub(
        r"_[ijk]+\b", lambda sub: sub[0].translate(str.maketrans("ijk", "ᵢⱼₖ", "_")), words
    )


class FailingPoint(NamedTuple):
    """Numbers for the symbols, at which a formula fails. A summed symbol has a list."""

    values: dict[str, Any]
    yours: float
    right: float

    def blocks(self) -> list[str]:
        """The text that is printed."""
        shown = [
            f"{name} = " + (f"({', '.join(map(figure, v))})" if isinstance(v, list) else figure(v))
            for name, v in self.values.items()
        ]
        return [with_subscripts(f"It fails at {', '.join(shown)}.")] if shown else []

    def diagram(self) -> None:
        """A formula has none."""


def wrong(findings: list[Finding], asked: str, cases: Iterable[FailingPoint]) -> Verdict:
    """The verdict on a formula that fails in these cases. It shows the one with fewest digits."""
    case = min(cases, key=lambda case: len(str(case.blocks())))
    names, words = [name for name, _ in findings] or ["unknown"], [said for _, said in findings]
    if not math.isfinite(case.yours):
        words.append("It has no value at the numbers below.")
    if names != ["wrong-step"]:
        words.insert(0, f"That is not {asked}.")
    hint = "Put these numbers into each step of your working, to find the first that fails."
    summary, where = with_subscripts(" ".join(words)), with_subscripts(asked)
    return Verdict(summary, names, case, where, case.yours, case.right, hints=[hint])


def locate(error: Unreadable, text: str, lecture: bool = False) -> str:
    """Why the text cannot be read, and where in it as it was typed."""
    if error.at is None:
        return f"{error}."
    place, normalised = len(text), normalise(text, lecture)
    for _, start, end, first, last in SequenceMatcher(None, normalised, text, False).get_opcodes():
        if start <= error.at < end:
            place = min(first + error.at - start, max(first, last - 1))
    line = "".join(c if c.isprintable() else " " for c in text)
    return f"{error} (character {place + 1}, marked ▸):\n  {line[:place][-30:]}▸{line[place:][:30]}"


def mark(formula: object, judge: Callable[[str], Verdict], legend: str, lecture: bool) -> Verdict:
    """The judge's verdict on the normalised text. Text that cannot be read gets the `legend`."""
    if not isinstance(formula, str | int | float) or isinstance(formula, bool):
        kind = type(formula).__name__
        raise TypeError(f'a formula is text in quotes, such as "o (1 - o)", not of type {kind}')
    try:
        return judge(normalise(str(formula), lecture))
    except Unreadable as error:
        reason = locate(error, str(formula), lecture)
        return Verdict(f"That cannot be read as a formula: {reason}\n{legend}", ["unreadable"])
