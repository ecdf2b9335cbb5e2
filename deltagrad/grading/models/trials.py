"""Single steps of `learn`, and how well a hypothesis about the code explains them.

A trial is one step from random parameters. A hypothesis (a loss, and perhaps some mistakes)
predicts each parameter's change, up to the learning rate and any weight decay. Those two are fitted
by least squares over all the trials, and it holds if the residuals are within the tolerance.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deltagrad.grading.models.layout import Layout, activate
from deltagrad.grading.models.numbers import Floats, Mask
from deltagrad.grading.models.student import Rows, StudentModel
from deltagrad.mistakes import RIGHT, Variant, backpropagate, is_well_conditioned
from nn.lecture import PlainNetwork, forward, minus_dE_do

TRIALS = 12
MAX_Z = 6  # further out, a saturated unit loses its digits


@dataclass(frozen=True)
class Hypothesis:
    """One way to read the code."""

    loss: str
    added_output: str | None = None  # a sigmoid or softmax that learn applies and predict does not
    targets: tuple[float, float] = (0, 1)  # what learn turns the targets 0 and 1 into
    variant: Variant = RIGHT  # its mistakes
    only_row: int | None = None  # the one row of a batch that learn uses


@dataclass(frozen=True)
class Fit:
    """change = rate × the hypothesis's step − decay × the parameter, as nearly as can be."""

    rate: float
    decay: Floats  # of each parameter
    residual: float  # the largest, as a multiple of the tolerance

    def __bool__(self) -> bool:
        return self.rate > 0 and self.residual <= 1


class Trials:
    """Single steps on so many rows, from random parameters. Given a layout, the numbers are round.

    The targets are one-hot, unless they are to be `real` numbers.
    """

    def __init__(
        self, student: StudentModel, layout: Layout | None, rows: int = 1, real: bool = False
    ) -> None:
        self.student, self.layout = student, layout
        values, self.X = zip(*(self._start(rows, index) for index in range(TRIALS)))
        self.values = np.array(values)
        self.T = [student.targets(rows, index + index // 2) for index in range(TRIALS)]
        if real:
            self.T = student.rng.uniform(-4, 4, np.shape(self.T)).round(2).tolist()
        starts = zip(map(student.vector, self.values), self.X, self.T)
        self.after = np.array([student.after_step(*start) for start in starts])
        self.changes = self.after[:, student.parameters] - self.values
        size = np.abs(np.nan_to_num(self.changes, posinf=0, neginf=0))
        self.rounding = 2e-7 if student.is_float32 else 1e-15
        in_double, in_single = (1e-7, 1e-5) if layout else (1e-5, 2e-3)  # finite differences blur
        blur = (in_single if student.is_float32 else in_double) * size.max()
        # Wide enough for e = 2.718, or an ε in a logarithm, and far narrower than any mistake.
        self.tolerance = 1e-3 * size.max(axis=0) + blur + self.rounding
        self.moved = size.max(axis=0) > self.rounding
        self.judged = np.ones_like(self.moved)  # all, but for biases that are frozen on purpose
        self.stages = layout.stages(len(self.moved)) if layout else {"one example": self.judged}
        """Marks the parameters of each stage."""
        if student.frozen and layout:
            self.judged &= self.moved | ~self.stages.pop("biases")
        self._networks: dict[str | None, list[PlainNetwork]] = {}

    def _start(self, rows: int, index: int) -> tuple[Floats, Rows]:
        """The parameters and inputs of one trial, clear of kinks and saturation.

        A wrong slope for a ReLU shows only where it is dead while the later layers are alive, so
        every other trial has such a unit.
        """
        hidden = self.layout.layers[:-1] if self.layout else ()
        relus = [depth for depth, layer in enumerate(hidden) if layer.activation == "relu"]
        for _ in range(400):
            values, X = self.student.start(rows, is_live=index % 2 > 0)
            if index % 4 == 3:  # these keep most ReLUs alive
                values, X = self.student.random_values(len(values), True), np.abs(X).tolist()
            if not self.layout:
                break
            values = values.round(1 if np.abs(values).min() > 0.05 else 2)
            X = np.round(X, 1).tolist()
            network = self.layout.network(values)
            if relus and index % 2 == 0:
                depth, o = relus[index // 2 % len(relus)], forward(network, X[0], {}).o
                first, *later = ([o[j] for j in units] for units in network.layers()[depth + 1 :])
                if all(first) or not all(map(any, later[:-1])):
                    continue
            if all(is_well_conditioned(network, x, MAX_Z) for x in X):
                break
        return values, X

    @cached_property
    def outputs(self) -> Floats:
        """What predict gives, by trial, row and output."""
        vectors = map(self.student.vector, self.values)
        return np.array([self.student.outputs(*start) for start in zip(vectors, self.X)])

    @cached_property
    def slopes(self) -> Floats:
        """∂o/∂p by finite differences, by trial, parameter, row and output."""
        return np.array([[*self.student.slopes(*start)] for start in zip(self.values, self.X)])

    def steps(self, hypothesis: Hypothesis, rate: float = 1.0, count: int = TRIALS) -> Floats:
        """The changes that it predicts in the first `count` trials. Mistakes need the layout."""
        (low, high), output, loss = hypothesis.targets, hypothesis.added_output, hypothesis.loss
        T = low + (high - low) * np.array(self.T[:count])
        rows = list(range(T.shape[1])) if hypothesis.only_row is None else [hypothesis.only_row]
        if not self.layout:
            o = self.outputs[:count]
            if output:
                error = T - activate(output, o.T).T
            else:
                error = np.vectorize(minus_dE_do, [float])(o, T, loss)
            by_row = np.einsum("npro,nro->npr", self.slopes[:count], error)
            return np.array(rate * by_row[:, :, rows].sum(axis=2))
        if output not in self._networks:
            self._networks[output] = [self.layout.network(values, output) for values in self.values]
        steps = np.zeros_like(self.values[:count])
        for step, network, X, targets in zip(steps, self._networks[output], self.X, T.tolist()):
            for row in rows:
                t = dict(zip(network.outputs, targets[row]))
                _, after = backpropagate(hypothesis.variant, network, X[row], t, loss, rate)
                step += self.layout.change(network, after, len(step))
        return steps

    def fit(self, hypothesis: Hypothesis, on: Mask | None = None, count: int = TRIALS) -> Fit:
        """How well it explains the parameters that `on` marks, in the first `count` trials."""
        variant, rate = hypothesis.variant, 1.0
        on = self.judged if on is None else on
        if variant.updated_weights:  # its step is not in proportion to R, so R is needed first
            plain = replace(hypothesis, variant=replace(variant, updated_weights=False))
            rate = self.fit(plain, self.stages["output layer"], max(count, 3)).rate or 1.0
        fixed = self.steps(hypothesis, 0.0, count) if variant.no_rate else 0.0
        steps = (self.steps(hypothesis, rate, count) - fixed) / rate
        changes = self.changes[:count] - fixed
        ours, theirs = (self._without_decay(figures)[:, on] for figures in (steps, changes))
        rate = float(np.nan_to_num((ours * theirs).sum() / (ours**2).sum()))
        decay = _least_squares(rate * steps - changes, self.values[:count])
        residuals = np.abs(rate * ours - theirs)
        decay[~on | (np.abs(decay) <= 20 * residuals.max() + 10 * self.rounding)] = 0
        return Fit(rate, decay, float((residuals / self.tolerance[on]).max()))

    def holds(self, hypothesis: Hypothesis, on: Mask | None = None) -> bool:
        """Does it fit every trial? Most fail on the first two, which are tried alone."""
        try:
            return self.fit(hypothesis, on, 2).residual <= 1 and bool(self.fit(hypothesis, on))
        except (ArithmeticError, ValueError):
            return False

    def explained(self, hypothesis: Hypothesis) -> Mask:
        """Marks the parameters whose changes it explains, each with a rate of its own."""
        ours, theirs = map(self._without_decay, (self.steps(hypothesis), self.changes))
        rates = _least_squares(theirs, ours)
        is_close = np.abs(rates * ours - theirs) <= self.tolerance
        return np.asarray((rates > 0) & is_close.all(axis=0))

    def _without_decay(self, figures: Floats) -> Floats:
        """What is left once all that is in proportion to the parameter itself is taken out."""
        values = self.values[: len(figures)]
        return np.array(figures - values * _least_squares(figures, values))

    def trains_outside_model(self) -> bool:
        """Does learn also change predict through numbers that the model does not hold?"""
        after = self.student.after_step(self.student.vector(self.values[0]), self.X[0], self.T[0])
        outputs = self.student.predict(self.X[1][0])
        return not np.allclose(outputs, self.student.outputs(after, self.X[1]), 1e-6)

    def carried_over(self) -> float | None:
        """The share of one step that the next repeats, such as a momentum, if that is all.

        It is 1 if some parameters repeat the whole of it, and the others none.
        """
        student, X, T, first = self.student, self.X, self.T, self.changes[0]
        both = student.after_step(student.vector(self.values[0]), X[0] + X[1], T[0] + T[1], True)
        alone = student.after_step(student.vector(self.values[0] + first), X[1], T[1])
        extra = (both - alone)[student.parameters]
        share = float(extra @ first / (first @ first))
        tolerance = 1e-3 * np.abs(first).max() + 5 * self.rounding
        is_zero, is_whole = np.abs(extra) < tolerance, np.abs(extra - first) < tolerance
        if np.all(is_zero | is_whole) and np.abs(extra).max() > 10 * tolerance:
            return 1.0
        return round(share, 3) + 0.0 if np.abs(extra - share * first).max() < tolerance else None


def _least_squares(figures: Floats, basis: Floats) -> Floats:
    """For each column, the multiple of the basis that is nearest to it."""
    return np.array((figures * basis).sum(axis=0) / (basis**2).sum(axis=0))
