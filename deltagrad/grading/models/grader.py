"""`grade_model`: check that a student's `learn` goes down the slope of their own `predict`.

Steps on one example are checked first, and then steps on several rows. Each time there are two
views: a `Recording` of learn's arithmetic, and an `OutsideView` of what it does to the numbers. A
fault that either finds counts. The recording gives the line, and the outside view gives the
mistake's name and the figures.
"""

import random
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from deltagrad.grading.models.layout import Layout, choose_layout
from deltagrad.grading.models.outside import OutsideView, is_same_rate
from deltagrad.grading.models.recording import Recording
from deltagrad.grading.models.student import StudentModel
from deltagrad.grading.models.trials import Trials
from deltagrad.grading.verdict import CannotTell, Verdict, cannot_tell, not_right_yet
from deltagrad.runner import Failure, watched
from nn.lecture import resolve_loss

NO_STEP = (
    "learn leaves the model as it was. It must take its step in place: `w = w - step` makes a new "
    "w, which has to be stored in the model. Or does it count epochs, and has it used them up?"
)
MIXED_ROWS = "A row's outputs change with the other rows. Is something summed over the whole batch?"
UNRECORDED = "learn could not be recorded: it has no source, or a library does its arithmetic."


def grade_model(
    model: Any,
    sizes: Sequence[int],
    predict: Callable[..., Any],
    learn: Callable[..., Any],
    loss: Any = None,
    batch: bool | str | None = None,
    biases: str | None = None,
) -> Verdict:
    """Check a network's backpropagation, whatever its layout. Gives a Verdict.

    `model` holds the numbers, and is left unchanged. `sizes` counts each layer's units, inputs
    first, without any that stand for a bias. `predict(model, x)` gives the outputs for one example,
    and `learn(model, x, t)` takes one step in place; x and t are lists of floats, or arrays if
    lists make the code crash.

    `loss` is read from the code unless it is named. With `batch`, learn gets lists of rows: True
    lets it sum or average, and "sum" or "mean" holds it to one. If `batch` is left out and learn
    takes rows all the same, those are tried too; False says that it is not meant for them.
    `biases="frozen"` says that they are left untrained on purpose.
    """
    if isinstance(model, type):
        raise TypeError(f"pass a network, such as {model.__name__}(...), and not its class")
    for name, function in ("predict", predict), ("learn", learn):
        if not callable(function):
            raise TypeError(f"pass {name} itself, without calling it; got {function!r:.60}")
    counts = list(sizes) if hasattr(sizes, "__iter__") else []
    if len(counts) < 2 or not all(isinstance(n, Integral) and int(n) > 0 for n in counts):
        raise ValueError(f"sizes counts each layer's units, as in [2, 3, 1]; got {sizes!r:.60}")
    if batch not in (None, False, True, "sum", "mean"):
        raise ValueError(f'batch is False, True, "sum" or "mean"; got {batch!r:.60}')
    if biases not in (None, "frozen"):
        raise ValueError(f'biases is None or "frozen"; got {biases!r:.60}')
    loss = _loss_name(loss)
    student = StudentModel(model, [int(n) for n in counts], predict, learn)
    student.batch, student.frozen = bool(batch), biases == "frozen"
    with student.numbers.snapshot, watched(), np.errstate(all="ignore"):
        try:
            _seed_generators()
            return _verdict(student, loss, batch)
        except CannotTell as reason:
            return cannot_tell(reason)
        except Failure as failure:
            return Verdict(failure.text, ["unknown"], location=failure.location)


def _seed_generators() -> None:
    random.seed(0)
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)


def _loss_name(loss: Any) -> str | None:
    if loss is None:
        return None
    if getattr(loss, "__name__", loss) == "sum_of_squares":
        return "sum_of_squares"
    if (name := resolve_loss(loss, softmax=False)[0]) is None:
        raise ValueError("give the loss by name, or leave it out to have it read from the code")
    return name


def _verdict(student: StudentModel, loss: str | None, batch: bool | str | None) -> Verdict:
    """One example comes first, and then several rows if learn takes them."""
    one = _StepCheck(student, _find_parameters_and_layout(student), loss, rows=1)
    verdict, rows = one.verdict(), None
    if batch and not verdict.mistakes:
        rows = _on_several_rows(one, batch)
    elif batch is None and verdict.ok:
        rows = _on_rows_unasked(one)
    if rows is not None and not rows.ok:
        verdict = replace(rows, stages=verdict.stages)
    if not verdict.undecided and (batch or verdict.mistake == "batch"):
        verdict = replace(verdict, stages={**verdict.stages, "several rows": verdict.ok})
    if verdict.ok:
        verdict = replace(verdict, notes=[*one.notes(), one.not_tried(batch, rows is not None)])
    return verdict


def _find_parameters_and_layout(student: StudentModel) -> Layout | None:
    """Find the parameters, which of them learn never moves, and the layout if there is one."""
    student.find_parameters()
    student.try_learning()
    if not len(student.parameters):
        return None
    trials = Trials(student, None, student.batch_size if student.batch else 1)
    student.untrained = student.parameters[~trials.moved].tolist()
    if not trials.moved.any():
        student.obstacle = NO_STEP
        return None
    # Empty what learn remembers, such as velocities, so that every trial is a first step.
    remembered = (np.ptp(trials.after, axis=0) > 0) & ~student.numbers.is_count
    remembered[student.parameters] = False
    student.baseline[remembered] = 0
    return choose_layout(student)


class _StepCheck:
    """Checks steps on `rows` rows. The recording decides, and the outside view names mistakes."""

    def __init__(
        self, student: StudentModel, layout: Layout | None, loss: str | None, rows: int
    ) -> None:
        self.student, self.layout, self.loss, self.rows = student, layout, loss, rows
        self.recording = recording = Recording(student, rows)
        self.view = view = OutsideView(student, layout, loss)
        view.reading.loss = recording.loss
        if student.obstacle == NO_STEP and not recording.verdict.mistakes:
            raise CannotTell(NO_STEP)
        if not student.obstacle:
            view.explain_steps(recording, rows)
        # The wrong line depends on the loss. To send back t − o is right for a cross-entropy, and
        # then it is the last layer's update that is wrong.
        if view.hypothesis:
            loss = view.hypothesis.loss
        elif loss == "sum_of_squares":
            loss = "squared_error"
        is_right = view.hypothesis and not view.mistakes
        if loss and not is_right and not (recording.verdict.ok and recording.loss == loss):
            with_loss = Recording(student, rows, loss)
            if with_loss.verdict.mistakes or recording.verdict.ok:
                self.recording = with_loss

    def verdict(self) -> Verdict:
        view, recorded = self.view, self.recording.verdict
        if view.mistakes or recorded.mistakes:
            words = recorded.summary if recorded.mistakes else ""
            return self.wrong(view.mistakes or recorded.mistakes, words)
        if not view.hypothesis:  # right gradients still leave these faults possible
            for fault in self._frozen_layer, self._other_objective, self._other_forward_pass:
                if (verdict := fault()) is not None:
                    return verdict
        if view.doubt and not self.recording.judgements:
            return cannot_tell(f"{UNRECORDED} {view.doubt}")
        if view.doubt and recorded.undecided:
            return replace(recorded, summary=f"{recorded.summary} {view.doubt}")
        if not self.layout and (name := self._forgotten_parameter()):
            return cannot_tell(
                f"The steps taken are right, but {name} changes predict and never moves. If it "
                'is a bias left so on purpose, pass biases="frozen".'
            )
        summary = "Right: every step goes down the slope of your own network's error."
        return Verdict(summary, stages=dict.fromkeys(view.stages, True), reading=view.reading)

    def _frozen_layer(self) -> Verdict | None:
        student = self.student
        for depth, layer in enumerate(self.layout.layers if self.layout else (), 1):
            if np.isin(student.parameters[layer.weights], student.untrained).all():
                return self.wrong(["unknown"], f"The weights of layer {depth} never move.")
            biases = student.parameters[layer.biases]
            if len(biases) and not student.frozen and np.isin(biases, student.untrained).all():
                return self.wrong(["threshold-frozen"], f"The biases of layer {depth} never move.")
        return None

    def _other_objective(self) -> Verdict | None:
        """Does it follow other targets than those given, no loss, or not the one named?"""
        student, recording = self.student, self.recording
        has_other_targets = len(recording.targets) > 1 and not recording.targets_for_classes
        if recording.verdict.ok and has_other_targets:
            return self.wrong(["unknown"], "learn steps towards other targets than it is given.")
        if recording.deltas_agree - {None} == {False}:
            return self.wrong(["unknown"], "No loss has this gradient: its δ terms do not agree.")
        has_backward_pass = any(j.backward for j in recording.judgements)
        has_gradients = has_backward_pass or True in recording.deltas_agree
        if self.loss and has_gradients and not (recording.loss or student.obstacle):
            return self.wrong(["unknown"], f"Its steps do not follow the gradient of {self.loss}.")
        return None

    def _other_forward_pass(self) -> Verdict | None:
        """Does learn leave out some rows, or compute other outputs than predict?"""
        student, recording = self.student, self.recording
        if not recording.verdict.ok or student.is_random or recording.rows_followed >= self.rows:
            return None
        if recording.rows_followed:
            return cannot_tell("A step on several rows seems to use only some of them.")
        differs = "learn computes other outputs than predict does"
        if self.layout:
            return self.wrong(["unknown"], f"{differs}, so it trains another network.")
        return cannot_tell(
            f"Its gradients are right, but {differs}. That is as it should be with batch "
            "normalisation. Otherwise, compare the two forward passes."
        )

    def _forgotten_parameter(self) -> str | None:
        """The name of a number that never moves, if fewer are trained than the sizes call for."""
        student, steps = self.student, (j.step for j in self.recording.judgements)
        trained = max([len(student.parameters), *(len(step.old) for step in steps)])
        due = student.weight_count + (0 if student.frozen else sum(student.sizes[1:]))
        untrained = {*student.untrained} - {*student.constants()}
        return student.numbers.name(min(untrained)) if untrained and trained < due else None

    def wrong(self, names: list[str], words: str) -> Verdict:
        """A verdict of these mistakes: the recording's line, then the outside view's figures."""
        recorded, figure = self.recording.verdict, self.view.figure
        if figure and recorded.counterexample:
            figure = replace(figure[0], finding=recorded.counterexample.blocks()), *figure[1:]
        return Verdict(
            f"{'Not right yet.' if names == ['unknown'] else not_right_yet(names)} {words}".strip(),
            names,
            *(figure or [recorded.counterexample]),
            location=recorded.location,
            hints=recorded.hints if names == recorded.mistakes and not self.view.mistakes else (),
            stages=self.view.stages,
            notes=self.notes(),
            reading=self.view.reading,
        )

    def notes(self) -> list[str]:
        notes, recorded = [str(self.view.reading), *self.view.notes], self.recording.verdict
        if (targets := self.recording.targets_for_classes) and targets != (0, 1):
            notes.append("learn turns the targets 0 and 1 into {:g} and {:g}.".format(*targets))
        return notes + [n for n in recorded.notes if not n.startswith(("Tried", "Not tried"))]

    def not_tried(self, batch: bool | str | None, has_rows: bool) -> str:
        student, view, recording = self.student, self.view, self.recording
        deeper = ", such as more than one hidden layer" if len(student.sizes) == 3 else ""
        is_joined_rightly = view.reading.batch or not isinstance(batch, str)
        is_tried = {
            f"other sizes than {'-'.join(map(str, student.sizes))}{deeper}": False,
            "a batch of several rows (pass batch=True)": has_rows,
            f"whether the rows are joined by their {batch}": is_joined_rightly,
            "other targets than 0 and 1": view.takes_real_targets,
            "whether learn uses its targets as given": view.hypothesis or recording.targets,
            "whether every parameter is trained": len(student.parameters),
            "whether learn, which is random, computes what predict does": not student.is_random,
            "large inputs and later steps, as learn was not recorded": recording.verdict.ok,
        }
        return f"Not tried: {'; '.join(thing for thing in is_tried if not is_tried[thing])}."


def _on_several_rows(one: _StepCheck, batch: bool | str) -> Verdict:
    """Check steps on several rows, and how they join the steps on each."""
    student, several, way = one.student, one, "one at a time"
    if not student.takes_rows_in_turn():
        loss = one.view.reading.loss if one.view.hypothesis else one.loss
        several = _StepCheck(student, one.layout, loss, student.batch_size)
        view, recording, verdict = several.view, several.recording, several.verdict()
        view.reading = one.view.reading
        if verdict.mistakes and one.verdict().ok:
            words = recording.verdict.summary if recording.verdict.mistakes else ""
            if recording.judgements and not (recording.rows_followed or student.is_random):
                words += f"\n{MIXED_ROWS}"
            return several.wrong(["batch"], words)
        if not (verdict.ok and view.hypothesis and one.view.hypothesis):
            return verdict
        rates = {"sum": one.view.fit.rate, "mean": one.view.fit.rate / student.batch_size}
        way = next((way for way in rates if is_same_rate(rates[way], view.fit.rate)), "")
        due = rates["sum" if batch == "sum" else "mean"]
        view.find_wrong_figure(view.hypothesis, replace(view.fit, rate=due))
    one.view.reading.batch = way or None
    if way and batch in (True, way):
        return Verdict("Right")
    return several.wrong(["batch"], f"It joins the rows as: {way or 'neither sum nor mean'}.")


def _on_rows_unasked(one: _StepCheck) -> Verdict | None:
    """Try several rows though `batch` was left out. A fault counts only if learn averages them."""
    try:
        verdict = _on_several_rows(one, True)
        if not verdict.mistakes or one.student.averages_rows():
            return None if verdict.undecided else verdict
    except (Failure, CannotTell):
        return None
    where = f" See {verdict.location}." if verdict.location else ""
    return cannot_tell(
        "learn is right for one example. It also takes several rows, and is wrong for those."
        f"{where} If you train on batches, pass batch=True; if not, pass batch=False."
    )
