"""Read the figures that a student's function returns, and say what is behind any wrong ones."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from math import isclose
from typing import Any

import numpy as np

from deltagrad.grading.functions.cases import Figures, Name, NetworkCase
from deltagrad.mistakes import IN_DELTAS, IN_STEPS, ONLY_IN_CODE, Variant, fewest_mistakes
from deltagrad.runner import Failure, flat_numbers

MIN_EVIDENCE = 6  # networks on which a mistake shows, and gives the student's very numbers


class WrongShape(Exception):
    """What came back is not laid out as the task asks."""


class FunctionRun:
    """What a function gave for one case, as lists and numbers. It may have no `figures`."""

    def __init__(self, case: NetworkCase, result: Any, failure: Failure | None = None) -> None:
        self.case, self.result, self.failure = case, result, failure
        self.figures, self.wrong_shape = Figures(), ""
        try:
            self.figures = _read(result, case)
        except WrongShape as error:
            self.wrong_shape = str(error)
        self.is_right = bool(self.figures) and not self.differences(case.right)

    def differences(self, expected: Figures, names: Iterable[Name] = ()) -> list[Name]:
        """The names, of these or else of all, whose figures differ."""
        # Wide enough for float32 and for finite differences, and far narrower than any mistake.
        close = partial(isclose, rel_tol=1e-5, abs_tol=1e-6)
        return [name for name in names or expected if not close(self.figures[name], expected[name])]

    def is_last_layer_right(self) -> bool | None:
        """Judged even if the other layers are misshapen. None if it cannot be read."""
        case = self.case
        with suppress(TypeError, LookupError):
            # Any numbers of the right shape do for the other layers.
            if case.rate is None:
                padded = FunctionRun(case, [*case.thresholds[:-1], self.result[-1]])
            else:
                weights = [*case.weights[:-1], self.result[0][-1]]
                padded = FunctionRun(case, [weights, case.thresholds])
            return not padded.differences(case.right, case.last_layer)
        return None

    def is_given_by(self, variant: Variant, last_layer: bool = False) -> bool | None:
        """Does the variant give these figures, or their last layer? None if it cannot be made."""
        names = self.case.last_layer if last_layer else ()
        with suppress(ArithmeticError, ValueError):
            return not self.differences(self.case.figures(variant), names)
        return None


def _read(result: Any, case: NetworkCase) -> Figures:
    figures, layers = Figures(), case.layers[1:]
    letter, lists, each = "δ", "δ lists, one for each layer after the inputs", "the δ list"
    if case.rate is not None:
        weights, result = _items(result, 2, "things, the new weights and the new thresholds")
        letter, lists, each = "T", "layers of thresholds", "the list of thresholds"
        for n, matrix in enumerate(_items(weights, len(layers), "layers of weights")):
            rows = _items(matrix, len(layers[n]), f"rows in weights[{n}], one for each unit")
            for place, (j, row) in enumerate(zip(layers[n], rows)):
                names = [("w", i, j) for i in case.layers[n]]
                figures |= _named(row, names, f"weights[{n}][{place}]")
    for n, numbers in enumerate(_items(result, len(layers), lists)):
        figures |= _named(numbers, [(letter, j) for j in layers[n]], f"{each} of layer {n}")
    return figures


def _items(things: Any, count: int, what: str) -> list[Any]:
    if not isinstance(things, list) or len(things) != count:
        found = len(things) if isinstance(things, list) else f"{things!r:.60}"
        raise WrongShape(f"expected {count} {what}, but got {found}")
    return things


def _named(things: Any, names: list[Any], what: str) -> Figures:
    """A list, a row or a column will do."""
    numbers = flat_numbers(things)
    with suppress(ValueError):  # NumPy gives no shape to ragged lists
        if numbers and len(numbers) == len(names) == max(np.shape(things), default=1):
            return dict(zip(names, numbers))
    raise WrongShape(f"{what} should be {len(names)} number(s), but is {things!r:.60}")


def mistakes_in(attempts: list[FunctionRun]) -> list[Variant]:
    """Up to three mistakes that give the student's numbers on every network, or []."""
    attempts = [attempt for attempt in attempts if attempt.figures]
    if sum(not attempt.is_right for attempt in attempts) < MIN_EVIDENCE:
        return []
    # Every mistake can be made on a square network, and few give the same wrong numbers there.
    attempts.sort(key=lambda a: (a.is_right, len(set(a.case.sizes)), abs(a.case.sizes[0] - 2)))

    def fits(variant: Variant, last_layer: bool = False) -> bool:
        evidence = 0
        for index, attempt in enumerate(attempts[:8] if last_layer else attempts):
            same = attempt.is_given_by(variant, last_layer)
            if same is False:
                attempts.insert(0, attempts.pop(index))  # it may well rule out the next one too
                return False
            if same and not attempt.is_right:
                evidence += 1
            if index > 20 and not evidence:
                return False
        return evidence >= (1 if last_layer else MIN_EVIDENCE)

    candidates = IN_DELTAS if attempts[0].case.rate is None else IN_STEPS
    return fewest_mistakes(candidates + ONLY_IN_CODE, fits, partial(fits, last_layer=True))


def slip_in(attempts: list[FunctionRun]) -> str:
    """A plain message if the results are good once they are read another way, or else ""."""
    attempts = [attempt for attempt in attempts if not attempt.failure]
    if len(attempts) < MIN_EVIDENCE or all(attempt.is_right for attempt in attempts):
        return ""
    is_step, misshapen = attempts[0].case.rate is not None, any(a.wrong_shape for a in attempts)
    with suppress(TypeError, LookupError):
        if is_step and all(FunctionRun(a.case, a.result[::-1]).is_right for a in attempts):
            return "Your function returns the thresholds first. Return (weights, thresholds)."
        turned = [[x[::-1] for x in a.result] if is_step else a.result[::-1] for a in attempts]
        reread = [FunctionRun(attempt.case, result) for attempt, result in zip(attempts, turned)]
        if all(attempt.figures if misshapen else attempt.is_right for attempt in reread):
            return (
                "Your function returns the layers last first. Reverse them, so that the first "
                "hidden layer comes first and the output layer last."
            )
    if is_step and not misshapen and all(map(_gives_changes, attempts)):
        return (
            "Your function returns the changes Δw and ΔT, and they are right. Add them to the "
            "weights and the thresholds, and return those."
        )
    return ""


def _gives_changes(attempt: FunctionRun) -> bool:
    case = attempt.case
    before = _read([case.weights, case.thresholds], case)
    return not attempt.differences({name: case.right[name] - before[name] for name in before})
