"""Training one epoch at a time, with the parameters in an array."""

import re
from typing import Any

import numpy as np

from autograd import UndefinedError
from autograd.compiler.program import Array
from autograd.errors import finite_float
from nn.objective import Objective
from nn.optimizers import AdamRule, MomentumRule
from nn.validation import whole_number

RUNAWAY = 1e6  # an error this many times the starting one counts as divergence


class DivergenceError(ArithmeticError, ValueError):
    """The steps overshot until the error ran away."""


class Trainer:
    def __init__(
        self,
        objective: Objective,
        rate: float,
        batch_size: int | None,
        reduction: str = "mean",
        optimizer: str = "sgd",
        momentum: float = 0.0,
        weight_penalty: float = 0.0,
        penalty: str = "l2",
        shuffle: bool = True,
        seed: Any = None,
    ) -> None:
        for name, value, choices in (
            ("reduction", reduction, ("mean", "sum")),
            ("optimizer", optimizer, ("sgd", "adam")),
            ("penalty", penalty, ("l2", "l1")),
        ):
            if value not in choices:
                raise ValueError(f"{name} must be '{choices[0]}' or '{choices[1]}', not {value!r}")
        if optimizer == "adam" and momentum:
            raise ValueError("momentum is for optimizer='sgd'; Adam has its own")
        if finite_float(weight_penalty, "weight_penalty") < 0:
            raise ValueError(f"weight_penalty must not be negative, but is {weight_penalty}")
        objective.require_trainable()
        size = len(objective.rows) if batch_size is None else whole_number(batch_size, "batch_size")
        self.objective, self.mean, self.l1 = objective, reduction == "mean", penalty == "l1"
        self.rule = AdamRule(rate) if optimizer == "adam" else MomentumRule(rate, momentum)
        self.penalties = None
        if weight_penalty:
            thresholds = objective.thresholds()
            weights = np.array([p not in thresholds for p in objective.parameters])
            self.penalties = weight_penalty * weights
        self.at = self.start = np.array([p._data for p in objective.parameters])
        self.batches = objective.epochs(size, shuffle, np.random.default_rng(seed))
        self.epoch = 0
        self._runaway: float | None = None

    def run_epoch(self) -> float:
        """Returns the mean error over the epoch's examples. `at` is replaced, never changed."""
        self.epoch += 1
        evaluate, step, total = self.objective.program.sum_and_gradient, self.rule.step, 0.0
        try:
            for batch in next(self.batches):
                error, gradient = evaluate(batch, self.at)
                scale = 1 / len(batch) if self.mean else 1.0
                if self.penalties is not None:
                    slope = np.sign(self.at) if self.l1 else 2 * self.at
                    gradient += self.penalties / scale * slope
                change = step(gradient, scale)
                self.at = np.subtract(self.at, change, change)
                total += error
        except UndefinedError as error:
            raise self._failure(error) from None
        return self.checked(total / len(self.objective.rows))

    def checked(self, mean: float) -> float:
        """A mean error, unless it has run away."""
        if not mean < RUNAWAY:
            self._runaway = self._runaway or RUNAWAY * (1 + self._starting_error())
            if not mean < self._runaway:
                raise self.diverged(f"the error grew to {mean:.3g}")
        return mean

    def mean_error(self, rows: Array) -> float:
        try:
            return float(self.objective.program(rows, self.at).mean())
        except UndefinedError as error:
            raise self._failure(error) from None

    def diverged(self, cause: str) -> DivergenceError:
        return DivergenceError(
            f"training diverged in epoch {self.epoch}: {cause}. Try a lower rate than "
            f"{self.rule.rate:g}, such as {self.rule.rate / 10:g}, or scale the data down"
        )

    def _starting_error(self) -> float:
        rows = self.objective.undropped(self.objective.rows)
        return float(abs(self.objective.program(rows, self.start)).mean())

    def _failure(self, error: UndefinedError) -> Exception:
        try:
            self._starting_error()
        except UndefinedError as from_the_start:  # so the rate is not to blame
            return from_the_start
        cause = re.sub(r"^row \d+: ", "", str(error))  # a place in a shuffled batch
        return UndefinedError(cause) if self.at is self.start else self.diverged(cause)
