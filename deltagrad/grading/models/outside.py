"""Explain single steps of `learn` as plain descent on predict's error, with or without mistakes.

Only the numbers before and after a step are used, never the code. Each loss that suits the outputs
is tried with no mistake, and then with one, two or three from the catalogue. The first hypothesis
that fits names the mistakes, and gives the rate and the first wrong figure. If none fits, the
parameters that are right still tell which stages pass. Where `learn` cannot be recorded, this view
is all that there is to go by.
"""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import isclose
from typing import Any

import numpy as np

from deltagrad.grading.models.layout import Layout
from deltagrad.grading.models.numbers import Mask
from deltagrad.grading.models.reading import Reading, StepCounterexample
from deltagrad.grading.models.recording import Recording
from deltagrad.grading.models.student import StudentModel
from deltagrad.grading.models.trials import Fit, Hypothesis, Trials
from deltagrad.grading.verdict import CannotTell
from deltagrad.mistakes import IN_STEPS, ONLY_IN_CODE, RIGHT, Variant, combine, fewest_mistakes
from deltagrad.mistakes.variants import OutputRule, Part
from deltagrad.runner import Failure

LOSSES_FOR = {  # each output, the likeliest first
    "softmax": ["cross_entropy", "squared_error", "binary_cross_entropy"],
    "sigmoid": ["squared_error", "binary_cross_entropy"],
}
RATE = re.compile(r"(?i)rate|^_?(lr|eta|alpha|r|step|step_?size|learn\w*)$")
ONLY_PLAIN = "From outside, only plain descent on squared error or a cross-entropy can be checked."
ANOTHER_RATE = Variant(output_factor=2), Variant(no_rate=Part.ALL)  # right steps, at another rate
FULL_DECAY = 0.999  # nothing is left of the old value, as after `w = step`
is_same_rate = partial(isclose, rel_tol=5e-3)


class OutsideView:
    """What the numbers before and after a step show. `explain_steps` fills it in."""

    def __init__(self, student: StudentModel, layout: Layout | None, loss: str | None) -> None:
        self.student, self.layout, self.loss = student, layout, loss
        self.reading = Reading.of(layout, student.parameter_names()) if layout else Reading()
        self.mistakes: list[str] = []
        self.notes: list[str] = []
        self.stages = {"one example": False}
        self.figure: tuple[Any, ...] = ()  # a counterexample, and the first wrong figure in it
        self.hypothesis: Hypothesis | None = None  # that explains all the steps
        self.takes_real_targets = False
        self.doubt = student.obstacle or ONLY_PLAIN  # why this view alone cannot call it right

    def explain_steps(self, recording: Recording, rows: int) -> None:
        """Take steps on so many rows, and explain them."""
        self.trials = trials = Trials(self.student, self.layout, rows)
        options = self._hypotheses(recording.targets_for_classes or (0, 1))
        self.hypothesis = self._without_mistakes(options)
        if not self.hypothesis and rows > 1:  # one row was right, so it may use only one
            slips = (replace(option, only_row=row) for option in options for row in (0, -1))
            self.hypothesis = next(filter(trials.holds, slips), None)
            self.mistakes += ["batch"] if self.hypothesis else []
        elif not self.hypothesis and self.layout:
            most = 1 if recording.verdict.ok else 3  # right gradients leave room for few mistakes
            self.hypothesis = self._with_mistakes(options, most)
        if not self.hypothesis:
            wrong = self._explain_in_part(options, recording)
        else:
            self.fit, self.doubt = trials.fit(self.hypothesis), ""
            rate = self._read_rate(self.hypothesis)
            wrong = self.fit.decay > FULL_DECAY
            if self.mistakes:
                wrong = self.find_wrong_figure(self.hypothesis, replace(self.fit, rate=rate))
            elif rows == 1:
                self._check_beyond_first_step(self.hypothesis, bool(recording.verdict.mistakes))
        self.stages = {name: not wrong[on].any() for name, on in trials.stages.items() if on.any()}

    def _hypotheses(self, targets: tuple[float, float]) -> list[Hypothesis]:
        """The losses that suit predict's outputs, the likeliest first, or else the one named."""
        o, output = self.trials.outputs, self.reading.output
        if not output and np.all((o > 0) & (o < 1)):
            output = "softmax" if np.allclose(o.sum(axis=2), 1) else "sigmoid"
        output = output or "linear"
        found = [Hypothesis(name) for name in LOSSES_FOR.get(output, ["squared_error"])]
        if output == "linear":
            found += [Hypothesis("binary_cross_entropy", "sigmoid")]
            found += [Hypothesis("cross_entropy", "softmax")] if o.shape[2] > 1 else []
        loss = "squared_error" if self.loss == "sum_of_squares" else self.loss
        if not (found := [replace(h, targets=targets) for h in found if loss in (None, h.loss)]):
            needed = "sigmoid" if loss == "binary_cross_entropy" else "softmax"
            raise ValueError(
                f"{loss} needs a {needed} output, and predict's is {output}. Name another loss, "
                "or leave it out to have it read"
            )
        return found

    def _without_mistakes(self, options: list[Hypothesis]) -> Hypothesis | None:
        """The first that fits as it is, unless sending δ through updated weights fits better."""
        right = next(filter(self.trials.holds, options), None)
        if right and self.layout:
            # At a small rate this mistake is within the tolerance, and shows only by a closer fit.
            early = replace(right, variant=Variant(updated_weights=True))
            if 100 * self.trials.fit(early).residual < self.trials.fit(right).residual - 1e-6:
                self.mistakes.append("updated-weights")
                return early
        return right

    def _with_mistakes(self, options: list[Hypothesis], most: int) -> Hypothesis | None:
        """The hypothesis that gives the student's numbers with the fewest mistakes."""
        size, last = len(self.student.parameters), self.trials.stages["output layer"]
        variants = [self._distinct_variants(hypothesis) for hypothesis in options]
        for count in range(1, 1 + min(most, 3 if size <= 150 else 2 if size <= 600 else 1)):
            for hypothesis, candidates in zip(options, variants):
                if count > 1:  # predict is the truth, so a second forward pass is a long shot
                    candidates = [v for v in candidates if not v.is_in_forward_pass]

                def fits(way: Variant, on: Mask | None = None, h: Hypothesis = hypothesis) -> bool:
                    return self.trials.holds(replace(h, variant=way), on)

                if found := fewest_mistakes(candidates, fits, partial(fits, on=last), count):
                    names = [variant.name for variant in found]
                    if names == ["no-rate"] and 1 in self.student.baseline[self._stored_rates()]:
                        return None  # the model keeps a rate of 1 for that part
                    self.mistakes += names
                    return replace(hypothesis, variant=combine(found) or RIGHT)
        return None

    def _distinct_variants(self, hypothesis: Hypothesis) -> list[Variant]:
        """The mistakes that could show on this network, without those that are one and the same."""

        def steps(variant: Variant) -> bytes:
            found = self.trials.steps(replace(hypothesis, variant=variant), 0.37, 4)
            return bytes((found[:, self.trials.judged].round(10) + 0.0).tobytes())

        variants: dict[tuple[str, bytes, Part], Variant] = {}
        right = steps(RIGHT)
        for variant in IN_STEPS + ONLY_IN_CODE:
            rule = variant.output_rule
            is_no_loss = hypothesis.loss == "cross_entropy" and rule is OutputRule.SIGMOID_RULE
            if variant in ANOTHER_RATE or (rule and not (self.loss or is_no_loss)):
                continue  # another loss is another hypothesis
            with suppress(ArithmeticError, ValueError):
                if (found := steps(variant)) != right:
                    variants.setdefault((variant.name, found, variant.updated_by_error), variant)
        return list(variants.values())

    def _stored_rates(self) -> list[int]:
        """The numbers in the model whose names say that they are a learning rate."""
        student = self.student
        others = np.setdiff1d(np.flatnonzero(student.baseline > 0), student.parameters)
        return [n for n in others.tolist() if RATE.search(student.numbers.label(n))]

    def _read_rate(self, hypothesis: Hypothesis) -> float:
        """The rate that a right step would have. The loss and the rate go into the reading.

        It is the fitted rate, unless the model stores one. Comparing the two shows a rate that is
        never used, or a factor of 2 that is missing or extra.
        """
        student, trials, outputs = self.student, self.trials, self.student.sizes[-1]
        rate, loss = self.fit.rate, self.loss or hypothesis.loss
        if len(kept := self._stored_rates()) == 1:
            own, halved = float(student.baseline[kept[0]]), student.vector(trials.values[0])
            halved[kept] /= 2
            after = student.after_step(halved, trials.X[0], trials.T[0])
            if np.array_equal(after[student.parameters], trials.after[0, student.parameters]):
                if is_same_rate(rate, 1) and own != 1:
                    self.notes.append(f"{student.numbers.name(kept[0])} has no effect on the step.")
                    self.mistakes, rate = [*dict.fromkeys([*self.mistakes, "no-rate"])], own
            elif self.loss == "squared_error" and is_same_rate(rate, 2 * own):
                self.mistakes, rate = [*self.mistakes, "no-half"], own
            elif self.loss == "sum_of_squares" and is_same_rate(rate, own) and outputs != 2:
                self.mistakes, rate = [*self.mistakes, "wrong-loss"], 2 * own
            elif loss == "squared_error" and is_same_rate(rate, 2 * own):
                loss = "sum_of_squares"
        shown = rate / 2 if loss == "sum_of_squares" else rate
        self.reading.loss, self.reading.rate = loss, float(f"{shown:.4g}")
        self.reading.weight_penalty = float(f"{max(self.fit.decay.max(), 0) / shown:.4g}")
        if self.layout:
            self.reading.output = hypothesis.added_output or self.reading.output
        return rate

    def _check_beyond_first_step(self, hypothesis: Hypothesis, is_wrong: bool) -> None:
        """A first step is right. Try a second one, and other targets than 0 and 1."""
        trials, decay = self.trials, self.fit.decay
        if trials.trains_outside_model():
            self.notes.append("learn also trains numbers outside the model. Pass them too.")
        elif (share := trials.carried_over()) == 1:
            self.mistakes.append("not-cleared")
            self.notes.append("Each step repeats all of the one before. Are the gradients reset?")
        elif share is None or not 0 <= share < 1:
            self.doubt = f"Its first step is right, but it carries something over. {ONLY_PLAIN}"
        elif share:
            self.notes.append(f"learn has momentum {share:g}.")
        if (decay > FULL_DECAY).any():
            self.mistakes.append("assigned")
            self.notes.append("A step is assigned to a parameter, where it should be added to it.")
            self.reading.weight_penalty = None
        elif decay.any():
            self.doubt = f"It also changes each weight in proportion to itself. {ONLY_PLAIN}"
            if "biases" in trials.stages and (decay[trials.stages["biases"]] > 0).any():
                self.notes.append("The biases are penalised too. Most costs leave them out.")
        if is_wrong or self.mistakes:
            return
        if not decay.any():
            self.notes.append("No penalty on the weights' squares was found.")
        if hypothesis == Hypothesis("squared_error") and np.abs(trials.outputs).max() > 1:
            with suppress(Failure):
                real = Trials(self.student, self.layout, real=True)
                self.takes_real_targets = real.holds(hypothesis)
            if not self.takes_real_targets:
                raise CannotTell(
                    "Its steps are right for targets of 0 and 1, but not for others, such as 2.5. "
                    "That does for classes, and is wrong for regression. Does learn round its "
                    "targets, or take their argmax?"
                )

    def _explain_in_part(self, options: list[Hypothesis], recording: Recording) -> Mask:
        """Marks the parameters that nothing explains. The others give the rate and the figures."""
        trials = self.trials
        hypothesis = max(options, key=lambda option: trials.explained(option).sum())
        right = trials.explained(hypothesis)
        if right.any() and (fit := trials.fit(hypothesis, right)) and not fit.decay.any():
            steps = trials.steps(hypothesis, fit.rate)
            wrong = (np.abs(steps - trials.changes) > trials.tolerance) & trials.judged
            # Behind narrow layers of ReLUs, the recording seldom sees this.
            if self.layout and wrong.any() and not steps[wrong].any():
                self.mistakes += [] if recording.verdict.mistakes else ["unknown"]
                self.notes.append("A weight moves though its gradient is 0, behind a dead ReLU.")
            if self.mistakes or recording.verdict.mistakes:
                self.reading.loss, self.reading.rate = hypothesis.loss, float(f"{fit.rate:.4g}")
                return self.find_wrong_figure(hypothesis, fit)
        has_softmax = options[0] == Hypothesis("cross_entropy") and not recording.judgements
        softmax_twice = Hypothesis("cross_entropy", added_output="softmax")
        if has_softmax and Trials(self.student, None).holds(softmax_twice):
            self.mistakes.append("wrong-loss")
            self.notes.append("Softmax is applied twice: by the network, and by the loss.")
        return ~right

    def find_wrong_figure(self, hypothesis: Hypothesis, fit: Fit) -> Mask:
        """Marks the wrong parameters, and sets `figure` from the earliest stage's worst trial."""
        trials = self.trials
        right = trials.steps(replace(hypothesis, variant=RIGHT, only_row=None), fit.rate)
        right -= fit.decay * trials.values
        miss = np.nan_to_num(np.abs(right - trials.changes), nan=1e300)
        wrong = (miss > trials.tolerance) & trials.judged
        for part in trials.stages.values():
            if (wrong & part).any():
                row = int((miss * wrong * part).max(axis=1).argmax())
                first, values = int((wrong & part)[row].argmax()), trials.values[row]
                names = self.student.parameter_names()
                numbers = dict(zip(names, values.tolist()))
                net = self.layout.as_mlp(values) if self.layout else None
                case = StepCounterexample(numbers, trials.X[row], trials.T[row], net)
                changes = np.array([trials.changes[row, first], right[row, first]])
                self.figure = case, names[first], *(values[first] + changes).tolist()
                break
        return np.asarray(wrong.any(axis=0))
