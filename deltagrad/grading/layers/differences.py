"""Check a gradient against finite differences.

The outputs are weighted by a random `dout` and added up, so the gradient of that one number is what
the backward pass should give. It is checked along a random direction, which tries all the elements
in two forward passes. If that fails, each half is checked in the same way, down to one element that
is wrong, or that sits at a kink, where no one slope is right.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from autograd.usercode import AccessPath, Snapshot
from deltagrad.grading.layers.adapter import LearnersLayer, numbers_in, read, write
from deltagrad.grading.verdict import CannotTell
from deltagrad.recording.rules import Floats
from deltagrad.runner import guarded

STEPS = 1e-6, 1e-5, 1e-4, 1e-3, 1e-2  # float32 needs the large ones, and kinks the small
TOLERANCE, ROUGH = 1e-4, 1e-2  # the second holds where the slope cannot be measured any better
MAX_DIRECTIONS = 60


class Difference(NamedTuple):
    """The first wrong element of a gradient."""

    element: tuple[int, ...]
    yours: float
    right: float


class WeightedOutputs:
    """Σ dout · out, as a function of the arrays, with all else held as it is now."""

    def __init__(self, layer: LearnersLayer) -> None:
        self.layer, self.snapshot = layer, Snapshot(layer.code, layer.inputs.arguments)
        self.random = np.random.default_rng(0)
        outputs = self.outputs()
        self.douts = [np.ones(out.shape) for out in outputs]
        if layer.averages:
            self.douts = [dout / len(np.atleast_1d(dout)) for dout in self.douts]
        if layer.dout_count:
            self.douts = [self.random.normal(size=out.shape) for out in outputs]
        terms = np.concatenate([np.ravel(dout * out) for dout, out in zip(self.douts, outputs)])
        if not np.isfinite(terms).all():
            raise CannotTell("The forward pass gives nan or inf on these arguments.")
        if not all(map(np.array_equal, outputs, self.outputs())):
            raise CannotTell("The forward pass gives other numbers each time, from the same seed.")
        digits = max(np.finfo(np.result_type(out, np.float16)).eps for out in outputs)
        self.rounding = float(digits * np.linalg.norm(terms))
        self.value = self.at()

    def outputs(self, path: AccessPath | None = None, change: Any = 0) -> list[NDArray[Any]]:
        """Each run starts from the same random generators, so dropout keeps its mask."""
        if path:
            write(path, read(path) + change)
        try:
            return [np.array(numbers_in(out)) for out in guarded(self.layer.forward)]
        finally:
            self.snapshot.restore()

    def at(self, path: AccessPath | None = None, change: Any = 0) -> float:
        outputs = self.outputs(path, change)
        return float(sum(np.sum(dout * out) for dout, out in zip(self.douts, outputs)))

    def depends_on(self, path: AccessPath) -> bool:
        change = self.random.normal(size=read(path).shape) * STEPS[-1]
        return not abs(self.at(path, change) - self.value) <= 10 * self.rounding

    def check(self, path: AccessPath, gradient: Floats) -> Difference | bool:
        """The first wrong element; or else whether nearly all the elements were found right."""
        shape, gradient = read(path).shape, gradient.ravel()
        typical = np.sqrt(np.mean(np.nan_to_num(gradient, posinf=0, neginf=0) ** 2))
        waiting, confirmed = [np.arange(gradient.size)], 0
        for _ in range(MAX_DIRECTIONS):
            if not waiting:
                break
            some, direction = waiting.pop(), np.zeros(gradient.size)
            direction[some] = self.random.uniform(0.5, 1, some.size)
            direction[some] *= self.random.choice([-1, 1], some.size)
            terms = gradient[some] * direction[some]
            yours, size = terms.sum(), np.linalg.norm(terms) + typical / 100
            slope, error = self._slope(path, direction.reshape(shape), yours, TOLERANCE * size)
            if abs(slope - yours) <= 3 * error <= ROUGH * size + 300 * self.rounding:
                confirmed += some.size
            elif some.size > 1:
                waiting += np.array_split(some, 2)[::-1]
            elif np.isfinite(error) and not abs(slope - yours) <= 3 * error:
                index = tuple(map(int, np.unravel_index(some[0], shape)))
                return Difference(index, float(gradient[some[0]]), float(slope / direction.sum()))
        return confirmed >= 0.9 * gradient.size

    def _slope(
        self, path: AccessPath, direction: Floats, expected: float, room: float
    ) -> tuple[float, float]:
        """The slope in this direction, and its error. It stops early if it is as expected."""
        found = []
        for step in STEPS:
            left, right = ((self.at(path, h * direction) - self.value) / h for h in (-step, step))
            if abs((slope := (left + right) / 2) - expected) <= room + 100 * self.rounding < np.inf:
                return expected, 0.0
            found.append((slope, abs(right - left) / 2 + self.rounding / step))
        pairs = [(error + abs(a - b), a) for (a, error), (b, _) in pairwise(found)]
        error, slope = min((pair for pair in pairs if np.isfinite(pair[0])), default=(np.inf, 0.0))
        return slope, error
