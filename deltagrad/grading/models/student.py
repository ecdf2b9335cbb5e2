"""Run a student's `predict` and `learn` on chosen numbers, and find which are parameters.

Each run starts from the model as it was found. A parameter is a number that changes predict. They
are found by group testing: move a group of numbers, and if the outputs move, split it and go on.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from deltagrad.grading.models.numbers import Floats, Indices, ModelNumbers
from deltagrad.grading.verdict import CannotTell
from deltagrad.runner import Failure, as_plain, flat_numbers, guarded

Rows = list[list[float]]
MAX_WEIGHTS = 1500  # for finite differences, which run predict for each
TOO_LARGE = f"Check a network of up to {MAX_WEIGHTS:,} weights that the same code makes."
MAX_NUMBERS = 6000  # more in one place are data, unless the network is as large
# The ways to hand over numbers: lists, an array, or an array with one row for each example.
FORMS: list[Callable[[Any], Any]] = [lambda x: np.array(x).tolist(), np.array, np.atleast_2d]


class StudentModel:
    """A student's model, with its two functions.

    A `vector` has all the model's numbers, and `values` has only those of the `parameters`, which
    are indices into it. The other numbers, such as a rate, are taken from `baseline`.
    """

    def __init__(self, model: Any, sizes: list[int], predict: Any, learn: Any) -> None:
        self.sizes, self._predict, self._learn = sizes, predict, learn
        self.batch = self.frozen = False  # does learn want rows, and may it leave the biases?
        self.weight_count = sum(a * b for a, b in pairwise(sizes))
        # This differs from every layer's size, so that a batch's axes cannot be mixed up.
        self.batch_size = min(set(range(3, 4 + len(sizes))) - set(sizes))
        self.is_large = self.weight_count > MAX_WEIGHTS
        max_size = max(MAX_NUMBERS, 2 * self.weight_count)
        self.numbers = ModelNumbers(model, [predict, learn], max_size)
        self.baseline = self.numbers.original.copy()
        self.parameters: Indices = np.zeros(0, dtype=np.intp)
        self.rng = np.random.default_rng(0)
        self.is_float32 = self.numbers.has_float32
        self.forms = {"predict": FORMS[0], "learn": FORMS[0]}
        self.is_random = False  # does learn take a different step each time?
        # Why its steps cannot be judged from outside, or "" if they can.
        self.obstacle = TOO_LARGE if self.is_large else ""
        self.untrained: list[int] = []  # numbers that change predict, and that learn never moves

    def choose_form(self, function: str, run: Callable[[], object]) -> None:
        """Give predict or learn the first of the FORMS with which it does not crash."""
        failures = []
        for self.forms[function] in FORMS:
            try:
                run()
                return
            except Failure as failure:
                if failure.endless:
                    raise
                failures.append(failure)
        # Such an error on a list means that the code wants arrays, so report the array's crash.
        raise failures[isinstance(failures[0].error, TypeError | AttributeError)]

    def predict(self, x: list[float]) -> list[float]:
        """The outputs for one example, from the model as it is now."""
        given = self.forms["predict"](x)
        result = guarded(lambda: as_plain(self._predict(self.numbers.box["model"], given)))
        if result is None:
            raise CannotTell("predict returns nothing. Is a `return` missing?")
        outputs = flat_numbers(result)
        if outputs is None or len(outputs) != self.sizes[-1]:
            label = outputs is None or len(outputs) == 1
            raise CannotTell(
                f"predict should give {self.sizes[-1]} number(s), the last of sizes, but gives "
                + (f"a {type(result).__name__}." if outputs is None else f"{len(outputs)}.")
                + (" A class label has no slope: return the outputs themselves." if label else "")
            )
        return outputs

    def learn(self, X: Rows, T: Rows) -> None:
        """Take a step from the model as it is now. The caller guards it."""
        example = (X, T) if self.batch or len(X) > 1 else (X[0], T[0])
        self._learn(self.numbers.box["model"], *map(self.forms["learn"], example))

    def vector(self, values: Floats) -> Floats:
        """All the numbers, with these values for the parameters."""
        vector = self.baseline.copy()
        vector[self.parameters] = values
        return vector

    def outputs(self, vector: Floats, X: Rows) -> Floats:
        """What predict gives for each row of X."""
        self.numbers.set(vector)
        return np.array([self.predict(x) for x in X])

    def after_step(self, vector: Floats, X: Rows, T: Rows, in_turn: bool = False) -> Floats:
        """All the numbers after a step on these rows, or after a step on each `in_turn`."""
        self.numbers.set(vector)
        for example in [([x], [t]) for x, t in zip(X, T)] if in_turn else [(X, T)]:
            guarded(self.learn, *example)
        return self.numbers.read(self.parameters)

    def slopes(self, values: Floats, X: Rows) -> Iterator[Floats]:
        """For each parameter, ∂o/∂p for each row and output, by finite differences of predict."""
        vector, h = self.vector(values), 4e-3 if self.is_float32 else 1e-7
        here = self.outputs(vector, X)
        for number in self.parameters:
            nudge = h * (np.arange(len(vector)) == number)
            if self.is_float32:
                yield (self.outputs(vector + nudge, X) - self.outputs(vector - nudge, X)) / (2 * h)
            else:
                yield (self.outputs(vector + nudge, X) - here) / h

    def random_values(self, count: int, positive: bool = False) -> Floats:
        """Values that saturate no unit. Positive ones keep every ReLU alive."""
        widest = max(self.sizes[:-1])
        size = self.rng.uniform(0.2, 1, count)
        if positive:
            return size * min(1, 2 / widest)
        signed: Floats = size * self.rng.choice([-1, 1], count) * min(1, 2.5 / widest**0.5)
        return signed

    def inputs(self, count: int, positive: bool = False) -> Rows:
        """So many rows of random inputs."""
        shape = count, self.sizes[0]
        signs = 1 if positive else self.rng.choice([-1, 1], shape)
        rows: Rows = (self.rng.uniform(0.3, 1.5, shape) * signs).tolist()
        return rows

    def targets(self, count: int, first: int = 0) -> Rows:
        """Rows of one-hot targets, which suit every loss, and code that takes their argmax."""
        one_hot = np.eye(max(self.sizes[-1], 2))[:, : self.sizes[-1]]
        return [one_hot[(first + row) % len(one_hot)].tolist() for row in range(count)]

    def start(self, rows: int, is_live: bool = True) -> tuple[Floats, Rows]:
        """Random values and inputs. If `is_live`, no layer of dead ReLUs hides those before it."""
        for _ in range(300):
            values, X = self.random_values(len(self.parameters)), self.inputs(rows)
            here, there = self.outputs(self.vector(values), [X[0], [1.01 * x for x in X[0]]])
            if not (is_live and np.array_equal(here, there)):
                break
        return values, X

    def find_parameters(self) -> None:
        """Set `parameters` to the numbers that change predict, unless there is an `obstacle`."""
        self.choose_form("predict", lambda: self.outputs(self.baseline, self.inputs(1)))
        if self.is_large and len(self.numbers.places) > MAX_WEIGHTS:
            return
        unknown, free = np.arange(len(self.baseline)), np.flatnonzero(~self.numbers.is_count)
        live: list[int] = []
        # A number may have no effect, as behind a dead ReLU. Large inputs pass any threshold.
        for trial, scale in enumerate([1, 1, 1, 1, *(2**n for n in range(1, 13))]):
            if scale > 1 and len(live) >= self.weight_count + sum(self.sizes[1:]):
                break
            X = self.inputs(2, positive := trial not in (2, 3))
            base = self._randomised(self.baseline, free, X, positive)
            X = (scale * np.array(X)).tolist()
            if (here := self._outputs_or_none(base, X)) is None:
                break
            if not np.array_equal(np.tile(here, (4, 1)), self.outputs(base, X * 4)):
                self.obstacle = "predict has no one slope: turn off any dropout or noise."
                return
            # Halves and whole numbers are the same in float32, and so show nothing.
            self.is_float32 |= bool(np.all(here == np.float32(here)) and np.any(here * 4096 % 1))
            live += self._changing_outputs(base, unknown, X, here) if len(unknown) else []
            unknown = np.setdiff1d(unknown, live)
        self.parameters = np.array(sorted(live), dtype=np.intp)
        starts = [self.vector(self.random_values(len(live), positive=n > 2)) for n in range(6)]
        outputs = np.array([self.outputs(start, self.inputs(4)) for start in starts])
        if len(free) and np.array_equal(outputs, outputs.round(6)):
            raise CannotTell(
                "predict gives class labels or rounded numbers, which have no slope. "
                "Return the outputs themselves, before any argmax, threshold or rounding."
            )
        if not live:
            raise CannotTell(
                "None of the numbers in the model changes predict. Pass the thing that holds the "
                "weights, and have predict and learn take them from their first argument."
            )
        if not np.isfinite(outputs).all():
            self.parameters = self.parameters[:0]
            self.obstacle = (
                "predict uses numbers that cannot be set freely, such as the running variance of "
                "batch normalisation."
            )

    def parameter_names(self) -> list[str]:
        """Each parameter's path, as the student would write it."""
        return [self.numbers.name(number) for number in self.parameters]

    def try_learning(self) -> None:
        """Find out how learn wants its examples, and whether it draws random numbers."""
        start, X, T = self._example(self.batch_size if self.batch else 1)
        self.choose_form("learn", lambda: self.after_step(start, X, T))
        once, *again = (self.after_step(start, X, T) for _ in range(4))
        self.is_random = not all(self._are_alike(once, other) for other in again)
        if self.is_random and not self.obstacle:
            self.obstacle = "It takes a different step each time: turn off any dropout or noise."
        try:
            self.after_step(start, X[:1], T[:1])
        except Failure as failure:
            raise CannotTell(f"learn takes several rows, but not one. {failure}") from None

    def takes_rows_in_turn(self) -> bool:
        """Is a step on several rows the same as a step on each?"""
        example = self._example(self.batch_size)
        return self._are_alike(self.after_step(*example), self.after_step(*example, in_turn=True))

    def averages_rows(self) -> bool:
        """Does repeating a row change the step, but not the part of it that the target decides?"""
        start, X, _ = self._example(1)
        one, other = (
            [self.after_step(start, X * n, [t] * n) for n in (1, self.batch_size)]
            for t in self.targets(2)
        )
        return self._are_alike(*np.subtract(one, other)) and not self._are_alike(*one)

    def _example(self, rows: int) -> tuple[Floats, Rows, Rows]:
        start = self.vector(self.random_values(len(self.parameters), positive=True))
        return start, self.inputs(rows, positive=True), self.targets(rows)

    def _are_alike(self, first: Floats, second: Floats) -> bool:
        among = self.parameters if len(self.parameters) else ~self.numbers.is_count
        rounding = 1e-6 if self.is_float32 else 1e-12
        return np.allclose(first[among], second[among], 0, rounding, equal_nan=True)

    def constants(self) -> list[int]:
        """The untrained numbers that look like constants, such as a steepness, and not biases.

        Each is ±1 or has a name of its own, and is not 0. No other untrained one shares the name.
        """
        counts = Counter(labels := [self.numbers.label(n) for n in self.untrained])
        lone = [(n, label) for n, label in zip(self.untrained, labels) if counts[label] == 1]
        value = self.baseline
        return [n for n, label in lone if abs(value[n]) == 1 or (label and value[n])]

    def _randomised(self, vector: Floats, some: Indices, X: Rows, positive: bool) -> Floats:
        """The vector with random values for all of `some` that predict takes without failing."""
        trial = vector.copy()
        trial[some] = self.random_values(len(some), positive)
        if self._outputs_or_none(trial, X) is not None:
            return trial
        if len(some) > 1:
            for half in np.array_split(some, 2):
                vector = self._randomised(vector, half, X, positive)
        return vector

    def _changing_outputs(self, base: Floats, some: Indices, X: Rows, here: Floats) -> list[int]:
        """Those of `some` that change the outputs, which are `here` for the vector `base`."""
        trial = base.copy()
        trial[some] += self.random_values(len(some), positive=True) / 2
        there = self._outputs_or_none(trial, X)
        if there is not None and np.allclose(there, here, 0, 3e-7 if self.is_float32 else 1e-13):
            return []
        parts = np.array_split(some, min(len(some), 8))
        if self.is_large:  # there, a whole array is taken or left
            parts = np.split(some, 1 + np.flatnonzero(np.diff(self.numbers.place_of[some])))
        if len(parts) == 1:
            return [] if there is None else some.tolist()
        return [number for part in parts for number in self._changing_outputs(base, part, X, here)]

    def _outputs_or_none(self, vector: Floats, X: Rows) -> Floats | None:
        """None if predict fails on these numbers, or gives nan or inf."""
        try:
            outputs = self.outputs(vector, X)
        except (Failure, CannotTell) as failure:
            if isinstance(failure, Failure) and failure.endless:
                raise
            return None
        return outputs if np.isfinite(outputs).all() else None
