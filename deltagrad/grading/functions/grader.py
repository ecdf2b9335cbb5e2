"""`grade_deltas` and `grade_step`: find the smallest failure, and name its cause.

The function runs on a fixed panel of `cases`. Its figures are matched with those of each known
mistake, and the smallest failing case is shrunk, one number at a time, for as long as it fails.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from types import FrameType
from typing import Any

from autograd.usercode import Location, is_users
from autograd.views import subscript
from deltagrad.grading.functions import cases as networks
from deltagrad.grading.functions.attempts import MIN_EVIDENCE, FunctionRun, mistakes_in, slip_in
from deltagrad.grading.functions.blame import first_wrong_line
from deltagrad.grading.functions.cases import DEPTHS, NetworkCase
from deltagrad.grading.verdict import Verdict, cannot_tell, not_right_yet
from deltagrad.lesson.setup import Setup
from deltagrad.mistakes import Variant, combine
from deltagrad.runner import UNFINISHED, Failure, as_plain, guarded, has_blank, profiled, watched
from nn.lecture import ActivationLike

# Processor time for all the calls together: in all, and once the code is known to be wrong.
MAX_SECONDS, MAX_SECONDS_WHEN_WRONG = 120, 6
OTHER_GRADER = "To check a network as you wrote it, use grade_model(model, sizes, predict, learn)."


def grade_deltas(
    fn: Callable[..., Any],
    activation: ActivationLike = "sigmoid",
    output: ActivationLike | None = None,
    loss: Any = None,
    hidden_layers: int | None = None,
) -> Verdict:
    """Check fn(weights, thresholds, x, t), and give a Verdict.

    It must return δ for each layer, the first hidden layer first. With `hidden_layers`, it is
    tried only on networks of that depth.
    """
    setup = Setup.of(activation, output, loss)
    return _FunctionGrader(fn, setup, hidden_layers, with_rate=False).verdict()


def grade_step(
    fn: Callable[..., Any],
    activation: ActivationLike = "sigmoid",
    output: ActivationLike | None = None,
    loss: Any = None,
    hidden_layers: int | None = None,
) -> Verdict:
    """Check fn(weights, thresholds, x, t, rate), and give a Verdict.

    It must return (new weights, new thresholds). With `hidden_layers`, it is tried only on
    networks of that depth.
    """
    setup = Setup.of(activation, output, loss)
    return _FunctionGrader(fn, setup, hidden_layers, with_rate=True).verdict()


class _FunctionGrader:
    def __init__(
        self, fn: Callable[..., Any], setup: Setup, depth: int | None, with_rate: bool
    ) -> None:
        if not callable(fn):
            raise TypeError(
                f"pass the function itself, without calling it; got {fn!r:.60}. {OTHER_GRADER}"
            )
        if isinstance(depth, bool | float) or depth not in (None, *range(len(DEPTHS))):
            raise ValueError(
                f"hidden_layers is how many there are, from 0 to {len(DEPTHS) - 1}, "
                f"or None for any number; got {depth!r:.60}"
            )
        self.fn, self.setup, self.with_rate, self.depth = fn, setup, with_rate, depth
        self.panel = networks.case_panel(setup, with_rate, depth)
        self.seconds_left: float = MAX_SECONDS

    def verdict(self) -> Verdict:
        cases = list(chain(*self.panel.values()))
        with watched():
            attempts = [self.attempt(case) for case in cases if self.seconds_left > 0]
            if not all(attempt.is_right for attempt in attempts):
                verdict = self.verdict_on_wrong_code(attempts)
            elif len(attempts) < len(cases):
                verdict = cannot_tell(f"Right so far, but too slow to check in {MAX_SECONDS} s.")
            else:
                verdict = Verdict(f"Right on all {len(cases)} networks tried ({self.setup}).")
        depths = "no hidden layer or more than three"
        if self.depth is not None:
            depths = f"any depth but {DEPTHS[self.depth]}"
        update = "" if self.with_rate else "the update of the weights, "
        notes = [
            f"Not checked: {update}several examples at once, other activations and losses, "
            f"units at a kink or deep in saturation, and networks with {depths}."
        ]
        if len(attempts) < len(cases):
            notes.append(f"Only {len(attempts)} of {len(cases)} networks were tried.")
        return replace(verdict, stages=self.stages(attempts), notes=notes)

    def call(self, case: NetworkCase) -> Any:
        copies = as_plain(list(case.arguments.values()))
        return as_plain(self.fn(*copies))

    def attempt(self, case: NetworkCase) -> FunctionRun:
        """Try one case, and count the time that it takes."""
        start = time.process_time()
        try:
            attempt = FunctionRun(case, guarded(self.call, case))
        except Failure as failure:
            attempt = FunctionRun(case, None, failure)
            if failure.endless:  # one wait is enough
                self.seconds_left = 0
        self.seconds_left -= time.process_time() - start
        if not attempt.is_right:
            self.seconds_left = min(self.seconds_left, MAX_SECONDS_WHEN_WRONG)
        return attempt

    def stages(self, attempts: list[FunctionRun]) -> dict[str, bool]:
        simplest = attempts[: len(next(iter(self.panel.values())))]
        seen = [attempt.is_last_layer_right() for attempt in simplest]
        stages = {"output δ": seen.count(True) >= MIN_EVIDENCE and False not in seen}
        passed = {id(attempt.case) for attempt in attempts if attempt.is_right}
        return stages | {name: passed >= set(map(id, cases)) for name, cases in self.panel.items()}

    def verdict_on_wrong_code(self, attempts: list[FunctionRun]) -> Verdict:
        """Report a result in the wrong order; else a named mistake; else the first failure."""
        if slip := slip_in(attempts):
            location = self.returning_line(attempts[-1].case)
            summary = f"{slip} It returns at {location}." if location else slip
            return Verdict(summary, ["unknown"], location=location)
        wrong = [attempt for attempt in attempts if not attempt.is_right]
        is_endless = wrong[-1].failure and wrong[-1].failure.endless
        broken = wrong[-1] if is_endless else next((a for a in wrong if not a.figures), None)
        found = mistakes_in(attempts)
        if broken and not found and (is_endless or broken is wrong[0]):
            return self.verdict_without_figures(broken, self.stages(attempts))
        names = [variant.name for variant in found] or ["unknown"]
        # The smallest shapes that fail, but those with a layer of one unit last: it hides much.
        shapes = {tuple(a.case.sizes): networks.irregular(a.case) for a in wrong if a.figures}
        chosen = sorted(shapes, key=lambda sizes: (1 in sizes, sum(sizes)))[:3]
        lines = (first_wrong_line(self.call, shapes[sizes], bool(found)) for sizes in chosen)
        words, location = next(filter(None, lines), ("", None))
        summary = f"{not_right_yet(names)}\n{words}".strip()
        if broken:
            summary += f"\nAlso, on a {broken.case}: {self.why_no_figures(broken)[0]}"
        shown = self.smallest(wrong, combine(found) if found else None)
        name = shown.differences(shown.case.right)[0]
        figure = name[0] + subscript(*name[1:]), shown.figures[name], shown.case.right[name]
        return Verdict(summary, names, shown.case, *figure, location=location)

    def verdict_without_figures(self, broken: FunctionRun, stages: dict[str, bool]) -> Verdict:
        """The code crashes, hangs or returns the wrong thing, perhaps only on deeper networks."""
        summary, location = self.why_no_figures(broken)
        if self.depth is None and all(stages[name] for name in self.panel if name != "deeper"):
            summary += "\nIf the task is for one hidden layer only, pass hidden_layers=1."
        return Verdict(summary, ["unknown"], broken.case, location=location)

    def why_no_figures(self, attempt: FunctionRun) -> tuple[str, Location | None]:
        if failure := attempt.failure:
            if failure.location or not isinstance(failure.error, TypeError):
                return failure.text, failure.location
            wanted = f"This grader calls a function of ({', '.join(attempt.case.arguments)})."
            return f"{failure}\n{wanted} {OTHER_GRADER}", None  # the call itself failed
        location = self.returning_line(attempt.case)
        at = f" at {location}" if location else ""
        due = "(weights, thresholds), even if changed in place" if self.with_rate else "the δ lists"
        if has_blank(attempt.result):
            text = UNFINISHED
        elif attempt.result is None:
            text = f"Your function ends{at} and gives None. Is a `return` missing? Return {due}."
        else:
            text = f"What your function returns{at} has the wrong shape: {attempt.wrong_shape}."
        return text, location

    def returning_line(self, case: NetworkCase) -> Location | None:
        """Found by one more call, so that the others need not be traced."""
        returns = []

        def note_return(frame: FrameType, event: str, _: Any) -> None:
            called_by_us = frame.f_back and frame.f_back.f_code is self.call.__code__
            if event == "return" and called_by_us and is_users(frame):
                returns.append(Location.of(frame))

        profiled(lambda: self.call(case), note_return)
        return returns[-1] if returns else None

    def smallest(self, attempts: list[FunctionRun], mistake: Variant | None) -> FunctionRun:
        """The smallest case with wrong figures (the mistake's, if given), in plain numbers."""

        def shows_it(attempt: FunctionRun) -> bool:
            is_wrong = attempt.figures and not attempt.is_right
            return bool(is_wrong and (mistake is None or attempt.is_given_by(mistake)))

        best = min(filter(shows_it, attempts), key=lambda attempt: sum(attempt.case.sizes))
        while True:
            cases = networks.plainer_cases(best.case)
            tried = (self.attempt(case) for case in cases if self.seconds_left > 0)
            if not (plainer := next(filter(shows_it, tried), None)):
                return best
            best = plainer
