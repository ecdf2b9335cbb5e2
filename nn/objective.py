"""A network, a loss and data, as the function of one row that training minimises.

A row is an example's inputs, then its targets, then its dropout factors. Both engines get the same
rows, which is why they give the same weights.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from autograd import Value
from autograd.compiler.program import Array, Program
from autograd.value import as_values
from nn import data, losses
from nn.activations import STEPS
from nn.engines import Eager, prepare
from nn.module import Dropout, Module, contents_of, masks_from
from nn.neuron import Neuron

NUMBERS_PER_SHUFFLE = 2**14


class Objective:
    def __init__(self, net: Module, X: Any, T: Any, loss: Any, engine: str = "auto") -> None:
        if not isinstance(net, Module):
            raise TypeError(f"expected a network, such as an MLP, but got {net!r:.60}")
        self.net, self.engine, self.parameters = net, engine, net.parameters()
        modules = self.modules = [item for item in net.contents() if isinstance(item, Module)]
        self.neurons = [module for module in modules if isinstance(module, Neuron)]
        self.dropouts = [module for module in modules if isinstance(module, Dropout)]
        self.names = net.input_names or data.column_names(X)
        inputs = data.inputs(X, net.input_names)
        self.n_inputs = inputs.shape[1]

        rates: list[float] = []

        def note_rates(dropout: Dropout, size: int) -> list[float]:
            rates.extend([dropout.p] * size)
            return [1.0] * size

        with masks_from(self.dropouts, note_rates):
            self.outputs = as_values(net(inputs[0].tolist()))
        self.rates = np.array(rates)
        self.softmax = all(o.op and o.op.name == "softmax" for o in self.outputs)
        self.loss_name, self.loss = losses.resolve(loss, self.softmax)
        self.rows = self._joined(inputs, T, "T")

    def thresholds(self) -> set[Value]:
        """What any module keeps under a name that has "threshold" or "bias" in it."""
        named = [
            item
            for module in self.modules
            for name, item in vars(module).items()
            if "threshold" in name or "bias" in name
        ]
        return {item for item in contents_of(named) if isinstance(item, Value)}

    def require_trainable(self) -> None:
        last = {output.op.name for output in self.outputs if output.op}
        if set(STEPS) & {*last, *(neuron.activation.name for neuron in self.neurons)}:
            raise ValueError(
                "a step unit has no slope, so gradient descent cannot train it. Use a sigmoid, or "
                "for a single unit the perceptron rule: deltagrad.perceptron(X, T)"
            )
        if not self.parameters:
            raise ValueError("this model has no parameters to train")

    def other_rows(self, X: Any, T: Any, what: str) -> Array:
        """Rows for other data, such as a validation set, in which nothing is dropped."""
        inputs = data.inputs(X, self.names, f"{what} X", self.n_inputs)
        return self.undropped(self._joined(inputs, T, f"{what} T"))

    def undropped(self, rows: Array) -> Array:
        return np.hstack([rows, np.ones((len(rows), len(self.rates)))])

    def _joined(self, inputs: Array, T: Any, what: str) -> Array:
        return np.hstack([inputs, data.targets(T, len(inputs), self.outputs, self.loss_name, what)])

    def error(self, row: list[Any]) -> Value:
        end = self.rows.shape[1]
        factors = iter(row[end:])
        with masks_from(self.dropouts, lambda _, size: list(islice(factors, size))):
            outputs = self.net(row[: self.n_inputs])
        return as_values([self.loss(outputs, row[self.n_inputs : end])])[0]

    @cached_property
    def program(self) -> Program | Eager:
        return prepare(self.error, self.parameters, self.undropped(self.rows[:1])[0], self.engine)

    def epochs(self, size: int, shuffle: bool, rng: np.random.Generator) -> Iterator[Any]:
        """For each epoch without end, its batches."""
        rows, starts = self.rows, range(0, len(self.rows), size)
        # A small set is shuffled for many epochs at once, since each call has its overhead.
        orders = np.tile(np.arange(len(rows)), (NUMBERS_PER_SHUFFLE // rows.size + 1, 1))
        while True:
            shuffled = rng.permuted(orders, axis=1) if shuffle else orders
            if len(self.rates):
                for order in shuffled:
                    yield (self._dropped(rows[order[i : i + size]], rng) for i in starts)
            elif len(orders) > 1:
                for epoch in rows[shuffled]:
                    yield [epoch[i : i + size] for i in starts]
            else:
                yield (rows.take(shuffled[0, i : i + size], 0) for i in starts)

    def _dropped(self, batch: Array, rng: np.random.Generator) -> Array:
        kept = rng.random((len(batch), len(self.rates))) >= self.rates
        return np.concatenate([batch, kept / (1 - self.rates)], axis=1)
