"""Work out which number is which weight, from the slopes of predict alone.

The derivative of an output with respect to the weight w_ij is D_j x_i, where x_i is the weight's
input and D_j is the derivative with respect to unit j's bias. So, over several examples, the
parameters whose derivatives are one D_j times each of a layer's inputs are the weights of one unit.
That finds the first layer. Each activation is then tried in turn, to give the next layer's inputs,
and so on. A layout counts only if it reproduces predict on other numbers.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

import nn
from deltagrad.grading.models.numbers import Floats, Indices, Mask
from deltagrad.grading.models.student import Rows, StudentModel
from deltagrad.lesson.setup import SLOPED
from nn.lecture import ACTIVATIONS, PlainNetwork, Unit, forward


@dataclass(frozen=True)
class LayerLayout:
    """Where a layer's numbers are among the parameters."""

    weights: Indices  # [unit][input]
    biases: Indices  # one for each unit, perhaps all the same one; or none
    sign: float  # 1 for biases, −1 for thresholds
    activation: str = ""

    def thresholds(self, values: Floats) -> Floats:
        """Each unit's, when the parameters have these values."""
        return -self.sign * values[self.biases] if len(self.biases) else np.zeros(len(self.weights))

    def z(self, values: Floats, inputs: Floats) -> Floats:
        """net − T as [unit][row], from inputs[input][row]. The search needs one layer at a time."""
        return values[self.weights] @ inputs - self.thresholds(values)[:, None]


@dataclass(frozen=True)
class Layout:
    """The layers, the first hidden one first."""

    layers: tuple[LayerLayout, ...]

    def network(self, values: Floats, output: str | None = None) -> PlainNetwork:
        """The network when the parameters have these values, perhaps with another `output`."""
        inputs = below = list(range(1, self.layers[0].weights.shape[1] + 1))
        units = {}
        for layer in self.layers:
            name = output if output and layer is self.layers[-1] else layer.activation
            here = [below[-1] + 1 + place for place in range(len(layer.weights))]
            rows, thresholds = values[layer.weights].tolist(), layer.thresholds(values).tolist()
            for j, row, threshold in zip(here, rows, thresholds):
                units[j] = Unit(dict(zip(below, row)), threshold, ACTIVATIONS[name])
            below = here
        return PlainNetwork(inputs, units, below, name == "softmax")

    def as_mlp(self, values: Floats) -> nn.MLP | None:
        """The same as an MLP, unless its hidden layers have different activations."""
        *hidden, output = (layer.activation for layer in self.layers)
        if len(set(hidden)) > 1:
            return None
        weights = [values[layer.weights] for layer in self.layers]
        thresholds = [(layer.thresholds(values) + 0.0).tolist() for layer in self.layers]
        return nn.MLP.from_weights(weights, thresholds, None, [*hidden, "sigmoid"][0], output)

    def outputs(self, values: Floats, X: Rows) -> Rows:
        """What that network gives for each row of X."""
        network = self.network(values)
        passes = (forward(network, x, {}) for x in X)
        return [[state.o[k] for k in network.outputs] for state in passes]

    def change(self, before: PlainNetwork, after: PlainNetwork, count: int) -> Floats:
        """How each of the `count` parameters moves. A shared bias takes all its units' changes."""
        change, pairs = [0.0] * count, zip(before.units.values(), after.units.values())
        for layer in self.layers:
            biases = layer.biases.tolist()
            for place, (row, (old, new)) in enumerate(zip(layer.weights.tolist(), pairs)):
                for number, was, now in zip(row, old.w.values(), new.w.values()):
                    change[number] = now - was
                if biases:
                    change[biases[place]] += layer.sign * (old.threshold - new.threshold)
        return np.array(change)

    def stages(self, count: int) -> dict[str, Mask]:
        """Marks the parameters of each stage, in the order in which they are worked out."""
        names = "output layer", "hidden layers", "biases"
        stages = {name: np.zeros(count, bool) for name in names}
        for layer in self.layers:
            name = "output layer" if layer is self.layers[-1] else "hidden layers"
            stages[name][layer.weights] = stages["biases"][layer.biases] = True
        return stages


def choose_layout(student: StudentModel) -> Layout | None:
    """Find the layout, and take the constants out of `student.parameters`.

    The numbers that learn never moves may be constant inputs of 1, the steepness of an activation,
    or biases that were forgotten. More and more of them are left out, until there is a layout.
    """
    live, untrained = student.parameters, student.untrained
    ones = [n for n in untrained if abs(student.numbers.original[n]) == 1]
    for constants in dict.fromkeys(map(tuple, ([], student.constants(), ones, untrained))):
        student.parameters = np.setdiff1d(live, constants).astype(np.intp)
        may_have_one = len(student.parameters) >= student.weight_count and not student.is_large
        if may_have_one and (layout := _find_layout(student)):
            return layout
    return None


def _find_layout(student: StudentModel) -> Layout | None:
    """The layout that gives the same outputs as predict, if there is one."""
    count = len(student.parameters)
    checks = [student.start(3, is_live=n < 10) for n in range(16)]
    outputs = [student.outputs(student.vector(values), X) for values, X in checks]

    def reproduces(layout: Layout) -> bool:
        pairs = zip(checks, outputs)
        return all(np.allclose(layout.outputs(*at), o, 2e-4, 2e-4) for at, o in pairs)

    tries = 3 if count < 300 else 1
    for trial in range(50):
        values, X = student.random_values(count, trial > 0), student.inputs(6, trial > 0)
        X = (np.array(X) * 1.25 ** max(0, trial - 9)).tolist()  # enough to get past any threshold
        # A random mixture of the outputs stands for them all.
        mix, slopes = student.random_values(student.sizes[-1]), []
        for slope in student.slopes(values, X):
            if not np.all(np.abs(slope @ mix) > 0):  # a dead unit shows nothing
                break
            slopes.append(slope @ mix)
        else:
            search = _LayoutSearch(student, values, np.array(slopes), X)
            # Where every ReLU is alive many activations look alike, so mixtures come last.
            choices = [*([name] for name in SLOPED), SLOPED] if len(student.sizes) > 3 else [SLOPED]
            start = np.array(X).T, np.arange(count), ()
            found = (layout for names in choices for layout in search.layers(names, *start))
            tries -= 1
            if (layout := next(filter(reproduces, found), None)) or not tries:
                return layout
    return None


class _LayoutSearch:
    """A depth-first search, layer by layer. `slopes` is [parameter][row], at these `values`."""

    def __init__(self, student: StudentModel, values: Floats, slopes: Floats, X: Rows) -> None:
        self.sizes, self.values, self.slopes = student.sizes, values, slopes
        self.outputs = student.outputs(student.vector(values), X).T
        self.tolerance = 5e-2 if student.is_float32 else 2e-3

    def layers(
        self, names: list[str], inputs: Floats, left: Indices, found: tuple[LayerLayout, ...]
    ) -> Iterator[Layout]:
        """The layouts that begin with `found`, and use up the parameters that are `left`."""
        for layer in self.units(inputs, left, self.sizes[len(found) + 1]):
            rest = np.setdiff1d(left, [*layer.weights.ravel(), *layer.biases])
            z = layer.z(self.values, inputs)
            if len(found) + 2 < len(self.sizes):
                for name in dict.fromkeys([*(f.activation for f in found), *names]):
                    named = replace(layer, activation=name)
                    yield from self.layers(names, activate(name, z), rest, (*found, named))
            elif not len(rest):
                for name in (*SLOPED, "softmax"):
                    distances = _distances(self.outputs, activate(name, z))
                    if distances.min(axis=1).min() > self.tolerance:
                        continue
                    order = distances.argmin(axis=1)
                    biases = layer.biases[order] if len(layer.biases) else layer.biases
                    last = LayerLayout(layer.weights[order], biases, layer.sign, name)
                    yield Layout((*found, last))

    def units(self, inputs: Floats, left: Indices, size: int) -> Iterator[LayerLayout]:
        """The ways to make a layer of `size` units on these inputs from the parameters `left`.

        Each parameter is supposed to be a weight from the first input, which gives its unit's D.
        It is kept if, for each other input x, some parameter has the slopes D x.
        """
        if len(left) < size * len(inputs) or not np.all(inputs[0]):
            return
        slopes = self.slopes[left]
        D, rows, miss = slopes / inputs[0], np.arange(len(left))[:, None], np.zeros(len(left))
        for signal in inputs[1:]:
            distances = _distances(D * signal, slopes)
            distances[np.arange(len(rows))[:, None], rows] = np.inf
            rows = np.column_stack([rows, distances.argmin(axis=1)])
            miss = np.maximum(miss, distances.min(axis=1))
            keep = np.argsort(miss, kind="stable")[: 4 * size + 8]
            D, rows, miss = D[keep], rows[keep], miss[keep]
        if len(inputs) == 1 and len(left) > size:  # with one input, only a bias can confirm D
            miss = np.minimum(*(_distances(sign * D, slopes).min(axis=1) for sign in (1, -1)))
        best = np.argsort(miss, kind="stable")[:size]
        best = best[np.argsort(rows[best, 0])]
        weights, D = left[rows[best]], D[best]
        if miss[best].max() > self.tolerance or len(np.unique(weights)) < weights.size:
            return
        others = np.setdiff1d(left, weights)
        if len(others):  # a bias for each unit, or one that they share
            for wanted, sign in product([D, D.sum(axis=0, keepdims=True)], [1.0, -1.0]):
                distances = _distances(sign * wanted, self.slopes[others])
                if distances.min(axis=1).max() < self.tolerance:
                    biases = np.resize(others[distances.argmin(axis=1)], size)
                    yield LayerLayout(weights, biases, sign)
        yield LayerLayout(weights, others[:0], 1.0)


def _distances(wanted: Floats, found: Floats) -> Floats:
    """From each wanted row to each found one, as a share of the wanted one's length."""
    lengths = (wanted**2).sum(axis=1)[:, None]
    squares = lengths + (found**2).sum(axis=1) - 2 * wanted @ found.T
    shares: Floats = np.nan_to_num(np.sqrt(np.abs(squares) / lengths), nan=np.inf)
    return shares


def activate(name: str, z: Floats) -> Floats:
    """The activation of this name, where the first axis of z runs over a layer's units."""
    if name == "softmax":
        odds = np.exp(z - z.max(axis=0))
        return np.array(odds / odds.sum(axis=0))
    return np.array(np.frompyfunc(ACTIVATIONS[name].f, 1, 1)(z), float)
