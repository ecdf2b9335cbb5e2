"""Neurons side by side in a Layer, and Layers in a row."""

from typing import Any

from autograd import Value
from nn.activations import ActivationLike, resolve
from nn.bookkeeping import LayerBase, SequentialBase, input_values, labelled_softmax
from nn.module import Inputs
from nn.neuron import Neuron
from nn.support.arguments import Seed, checked_sizes, generator


class Layer(LayerBase):
    """`n_units` neurons that share their `n_inputs` inputs, with random weights from `seed`.

    The activation is as for a Neuron, or "softmax". `.neurons` holds the neurons.
    """

    def __init__(
        self, n_inputs: int, n_units: int, activation: ActivationLike = "sigmoid", seed: Seed = None
    ) -> None:
        n_inputs, n_units = checked_sizes([n_inputs, n_units])
        rng, f = generator(seed), resolve(activation, outputs=n_units)
        self.neurons: list[Neuron] = [Neuron(n_inputs, f, rng) for _ in range(n_units)]
        self.number(first_input=1)

    def forward(self, x: Inputs) -> list[Value]:
        """Each neuron's output for the same inputs."""
        inputs = input_values(x, self.input_labels)
        outputs = [neuron.fire(inputs) for neuron in self.neurons]
        if any(neuron.activation.is_softmax for neuron in self.neurons):
            return labelled_softmax(outputs, self.neurons)  # each gave its z, to be normalised
        return outputs


class Sequential(SequentialBase[Layer]):
    """Modules in a row, each fed by the one before. Give the parts one by one, or as a list."""

    def forward(self, x: list[Any]) -> list[Value]:
        """The last part's outputs, when the first is given x."""
        for part in self._parts:
            x = part(x)
        return x
