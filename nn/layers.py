"""Neuron → Layer → Sequential → MLP."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, Self

from autograd import Value, ops, softmax
from autograd.text import subscript
from autograd.value import Constant, apply
from nn import activations
from nn.activations import ActivationLike
from nn.module import Dropout, Module
from nn.validation import (
    Seed,
    generator,
    is_listlike,
    listed,
    plain_numbers,
    require_inputs,
    require_size,
    whole_number,
)
from nn.wiring import Wiring


def input_values(x: list[Any], labels: list[str]) -> list[Value]:
    if len(x) != len(labels):
        require_inputs(len(x), len(labels))
    for item in x:
        if type(item) is not Value:
            return [v if isinstance(v, Value) else Constant(v, name) for v, name in zip(x, labels)]
    return x


def input_labels(units: Iterable[int]) -> list[str]:
    return [f"x{subscript(i)}" for i in units]


def normalise(neurons: Sequence["Neuron"], logits: list[Value]) -> list[Value]:
    outputs = softmax(logits)
    for neuron, logit, output in zip(neurons, logits, outputs):
        logit.label, output.label = neuron.labels[1:]
    return outputs


class Neuron(Module):
    """o = f(net − T), where net = Σ w·x."""

    def __init__(
        self, n_inputs: int, activation: ActivationLike = "sigmoid", seed: Seed = None
    ) -> None:
        n_inputs = whole_number(n_inputs, "the number of inputs")
        require_size(n_inputs)
        rng = generator(seed)
        self.activation = activations.resolve(activation)
        limit = self.activation.gain * math.sqrt(3 / n_inputs)
        self.weights = [Value(rng.uniform(-limit, limit)) for _ in range(n_inputs)]
        self.threshold = Value(rng.uniform(-0.1, 0.1))
        self.number(n_inputs + 1, range(1, n_inputs + 1))

    @property
    def bias(self) -> Value:
        """b = −T, with its gradient as it stands now."""
        bias = -self.threshold
        bias.grad = -self.threshold.grad
        return bias

    @bias.setter
    def bias(self, bias: float) -> None:
        self.threshold.data = -bias

    def number(self, j: int, sources: Iterable[int]) -> None:
        """Label this neuron as unit j, fed by those units."""
        self.labels = tuple(f"{name}{subscript(j)}" for name in ("net", "z", "o"))
        self.threshold.label = f"T{subscript(j)}"
        for i, weight in zip(sources, self.weights):
            weight.label = f"w{subscript(i, j)}"

    def fire(self, x: list[Value]) -> Value:
        if len(x) != len(self.weights):
            require_inputs(len(x), len(self.weights))
        net_label, z_label, output_label = self.labels
        net = apply(ops.DOT, (*self.weights, *x), net_label)
        z = apply(ops.SUB, (net, self.threshold), z_label)
        output = self.activation.function(z)
        if not isinstance(output, Value):
            return Constant(output, output_label)
        if output.op:
            output.label = output_label
        return output

    def forward(self, x: list[Any]) -> list[Value]:
        return [self.fire(input_values(x, input_labels(range(1, len(self.weights) + 1))))]

    def wiring(self) -> Wiring:
        j = len(self.weights) + 1
        return Wiring(list(range(1, j)), [j], {j: self}, {j: list(range(1, j))})

    def __repr__(self) -> str:
        return f"Neuron({len(self.weights)}, activation='{self.activation}')"


class Layer(Module):
    """Neurons that share their inputs."""

    def __init__(
        self, n_inputs: int, n_units: int, activation: ActivationLike = "sigmoid", seed: Seed = None
    ) -> None:
        self.n_inputs = whole_number(n_inputs, "the number of inputs")
        require_size(self.n_inputs * whole_number(n_units, "the number of units"))
        rng = generator(seed)
        chosen = activations.resolve(activation, softmax_allowed=True)
        is_softmax = chosen is activations.SOFTMAX
        if is_softmax and n_units == 1:
            raise ValueError("a softmax of one unit is always 1: use two units, or a sigmoid")
        own = "linear" if is_softmax else chosen
        self.neurons = [Neuron(n_inputs, own, rng) for _ in range(n_units)]
        for neuron in self.neurons:
            neuron.activation = chosen
        self.number(1)

    def number(self, first_input: int) -> None:
        sources = range(first_input, first_input + self.n_inputs)
        self.input_labels = input_labels(sources)
        for j, neuron in enumerate(self.neurons, sources.stop):
            neuron.number(j, sources)

    def set_numbers(self, weights: Sequence[Sequence[float]], thresholds: Sequence[float]) -> None:
        for neuron, row, threshold in zip(self.neurons, weights, thresholds, strict=True):
            neuron.threshold.data = threshold
            for weight, number in zip(neuron.weights, row, strict=True):
                weight.data = number

    def forward(self, x: list[Any]) -> list[Value]:
        x = input_values(x, self.input_labels)
        outputs = [neuron.fire(x) for neuron in self.neurons]
        if self.neurons[0].activation.name == "softmax":
            return normalise(self.neurons, outputs)
        return outputs

    def wiring(self) -> Wiring:
        return _wire([self])

    def __repr__(self) -> str:
        return f"Layer({self.n_inputs}, {len(self.neurons)}, '{self.neurons[0].activation}')"


class Sequential(Module):
    """Modules in a row, each fed by the one before."""

    def __init__(self, *parts: Module | Iterable[Module]) -> None:
        self.parts: list[Any] = listed(parts[0] if parts and is_listlike(parts[0]) else parts, "")
        if not self.parts or not all(isinstance(part, Module) for part in self.parts):
            raise TypeError("a Sequential needs one Module or more, such as Layer and Dropout")
        first, width = 1, None
        for part in _flatten(self.parts):
            if isinstance(part, Layer | Neuron):
                n_inputs = len(_neurons(part)[0].weights)
                if width not in (None, n_inputs):
                    raise ValueError(f"{part} takes {n_inputs} input(s), but would get {width}")
                if isinstance(part, Layer):
                    part.number(first)
                else:
                    part.number(first + n_inputs, range(first, first + n_inputs))
                first, width = first + n_inputs, len(_neurons(part))
            elif not isinstance(part, Dropout):
                width = None

    @property
    def layers(self) -> list[Layer]:
        return [part for part in _flatten(self.parts) if isinstance(part, Layer)]

    @property
    def weights(self) -> list[list[list[float]]]:
        """A copy of the numbers: [layer][unit][input]."""
        return [[[w.data for w in n.weights] for n in row] for row in self._rows_of_neurons()]

    @property
    def thresholds(self) -> list[list[float]]:
        """A copy of the numbers: [layer][unit]."""
        return [[neuron.threshold.data for neuron in row] for row in self._rows_of_neurons()]

    def _rows_of_neurons(self) -> list[list[Neuron]]:
        return [_neurons(p) for p in _flatten(self.parts) if isinstance(p, Layer | Neuron)]

    def forward(self, x: list[Any]) -> list[Value]:
        for part in self.parts:
            x = part(x)
        return x

    def wiring(self) -> Wiring:
        return _wire(self.parts)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.parts))})"


class MLP(Sequential):
    """A multilayer perceptron. `sizes` counts the inputs first: [2, 4, 1]."""

    def __init__(
        self,
        sizes: Sequence[int],
        activation: ActivationLike = "sigmoid",
        output: ActivationLike = "sigmoid",
        dropout: float = 0.0,
        input_dropout: float = 0.0,
        seed: Seed = None,
    ) -> None:
        sizes = [whole_number(size, "each size") for size in listed(sizes, "sizes")]
        if len(sizes) < 2:
            raise ValueError(f"sizes must count the inputs and the outputs at least, not {sizes}")
        require_size(sum(a * b for a, b in pairwise(sizes)))
        rng, hidden = generator(seed), activations.resolve(activation)
        first_rate, later_rate = Dropout(input_dropout).p, Dropout(dropout).p
        parts: list[Module] = []
        for depth, (n_inputs, n_units) in enumerate(pairwise(sizes), 1):
            if rate := first_rate if depth == 1 else later_rate:
                parts.append(Dropout(rate))
            parts.append(
                Layer(n_inputs, n_units, hidden if depth < len(sizes) - 1 else output, rng)
            )
        super().__init__(parts)

    @classmethod
    def from_parts(cls, parts: Iterable[Module]) -> Self:
        net = cls.__new__(cls)
        Sequential.__init__(net, parts)
        return net

    @classmethod
    def from_weights(
        cls,
        weights: Any,
        thresholds: Any = None,
        biases: Any = None,
        activation: ActivationLike = "sigmoid",
        output: ActivationLike = "sigmoid",
    ) -> Self:
        """weights[l][j][i] goes from input i of layer l to its unit j. Thresholds default to 0."""
        if thresholds is not None and biases is not None:
            raise ValueError("give thresholds or biases, not both: a bias is −T")
        name, offsets = ("thresholds", thresholds) if biases is None else ("biases", biases)
        matrices = [
            weight_matrix(m, f"weights[{i}]") for i, m in enumerate(listed(weights, "weights"))
        ]
        if not matrices:
            raise ValueError("weights needs one layer at least")
        offsets = [[0.0] * len(m) for m in matrices] if offsets is None else listed(offsets, name)
        if len(offsets) != len(matrices):
            raise ValueError(f"{name} has {len(offsets)} layer(s), but weights has {len(matrices)}")
        for depth, (before, matrix) in enumerate(pairwise(matrices), 1):
            if len(matrix[0]) != len(before):
                raise ValueError(
                    f"each row of weights[{depth}] needs {len(before)} number(s), one for each "
                    f"unit before it, but has {len(matrix[0])}. The order is [layer][unit][input]"
                )
        net = cls([len(matrices[0][0]), *map(len, matrices)], activation, output, seed=0)
        for depth, (layer, matrix) in enumerate(zip(net.layers, matrices)):
            row = one_per_unit(offsets[depth], len(matrix), f"{name}[{depth}]")
            layer.set_numbers(matrix, row if biases is None else [0.0 - b for b in row])
        return net


def weight_matrix(rows: Any, what: str) -> list[list[float]]:
    matrix = [plain_numbers(row, f"{what}[{j}]") for j, row in enumerate(listed(rows, what))]
    if not matrix or not matrix[0]:
        raise ValueError(f"{what} is empty: it needs a row of weights for each unit")
    for j, row in enumerate(matrix):
        if len(row) != len(matrix[0]):
            raise ValueError(
                f"{what}[{j}] has {len(row)} number(s), but {what}[0] has {len(matrix[0])}"
            )
    return matrix


def one_per_unit(items: Any, units: int, what: str) -> list[float]:
    numbers = plain_numbers(items, what)
    if len(numbers) != units:
        raise ValueError(f"{what} has {len(numbers)} number(s), but the layer has {units} unit(s)")
    return numbers


def _neurons(part: Layer | Neuron) -> list[Neuron]:
    return part.neurons if isinstance(part, Layer) else [part]


def _flatten(parts: Iterable[Module]) -> list[Module]:
    flat, pending = [], list(parts)[::-1]
    while pending:
        part = pending.pop()
        if isinstance(part, Sequential):
            pending.extend(reversed(part.parts))
        else:
            flat.append(part)
    return flat


def _wire(parts: Iterable[Module]) -> Wiring:
    wiring, waiting = Wiring([], [], {}, {}), []
    for part in _flatten(parts):
        if isinstance(part, Dropout):
            waiting.append(part)
            continue
        if not isinstance(part, Layer | Neuron):
            raise TypeError(
                f"the units of a Sequential cannot be numbered with a {type(part).__name__} in it. "
                "Use Layers and Dropouts only, or check it with autograd.gradcheck"
            )
        if not wiring.inputs:
            wiring.inputs = wiring.outputs = list(range(1, len(_neurons(part)[0].weights) + 1))
        elif wiring.softmax:
            raise ValueError("the lectures' equations have softmax in the last layer only")
        if len(waiting) > 1:
            raise ValueError("two Dropouts stand in a row: merge them into one")
        sources = wiring.outputs
        wiring.dropouts += [(dropout, sources) for dropout in waiting]
        wiring.outputs, waiting = [], []
        for j, neuron in enumerate(_neurons(part), sources[-1] + 1):
            wiring.neurons[j], wiring.sources[j] = neuron, sources
            wiring.outputs.append(j)
    if waiting:
        raise ValueError("a Dropout comes last, where it would drop outputs: put a Layer after it")
    return wiring
