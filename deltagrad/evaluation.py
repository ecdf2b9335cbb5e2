"""How well a network does."""

from typing import Any

import numpy as np

import nn
from autograd import Value
from autograd.compiler.program import Array
from nn import data
from nn.objective import Objective


def boundary(net: nn.Module, T: Any = None) -> float:
    """Where a single output turns from class 0 to 1: midway between the targets, if they tell."""
    try:
        wiring = net.wiring()
        output = wiring.neurons[wiring.outputs[0]].activation.name
    except TypeError:
        output = ""
    lowest = 1 if T is None else data.matrix(_numbered(net, T), "T").min()
    if output in ("sigmoid", "step") or lowest == 0:
        return 0.5
    return 0.0 if lowest < 0 or output in ("tanh", "sign") else 0.5


def classify(net: nn.Module, X: Any, cut: float | None = None) -> Any:
    """Each row's class: the largest output, or for a single output, 1 from `cut` up."""
    outputs = nn.predict(net, X)
    if outputs.shape[1] > 1:
        return outputs.argmax(1)
    return (outputs[:, 0] >= (boundary(net) if cut is None else cut)) * 1


def _numbered(net: nn.Module, T: Any) -> Any:
    """Class names as the indices of the outputs that have those names."""
    places = {name: k for k, name in enumerate(net.output_names or ())}
    if len(places) < 2 or not data.is_flat(T):
        return T
    return [places.get(t.strip(), t) if isinstance(t, str) else t for t in T]


def labels(T: Any) -> Any:
    """Class indices, from indices, from one-hot rows, or from −1 and 1."""
    table = data.matrix(T, "T")
    if table.shape[1] > 1:
        return table.argmax(1)
    if (table % 1).any() or table.min() < -1 or (table.min() == -1 and (abs(table) != 1).any()):
        raise ValueError("T must hold classes: indices from 0, one-hot rows, or -1 and 1")
    return np.maximum(table[:, 0], 0).astype(int)


def share_right(net: nn.Module, X: Any, T: Any, found: Any) -> float:
    truth = labels(_numbered(net, T))
    data.require_same_rows(len(found), len(truth))
    classes = max(len(net(data.inputs(X, net.input_names)[0])), 2)
    if truth.max() >= classes:
        raise ValueError(f"T has the class {truth.max()}, but the network's are 0 to {classes - 1}")
    return float(np.mean(found == truth))


def accuracy(net: nn.Module, X: Any, T: Any) -> float:
    """The share of rows classified rightly. Give T in the form that the network was trained on."""
    return share_right(net, X, T, classify(net, X, boundary(net, T)))


def errors(net: nn.Module, X: Any, T: Any, loss: Any = None) -> Array:
    """Each example's error, without dropout."""
    objective = Objective(net, X, T, loss)
    return objective.program(objective.undropped(objective.rows))


class _Logits(nn.Module):
    def __init__(self, net: nn.Module) -> None:
        self.net, self.input_names = net, net.input_names

    def forward(self, x: list[Any]) -> list[Value]:
        outputs = self.net(x)
        kinds = {output.op and output.op.name for output in outputs}
        if kinds == {"softmax"}:
            return [output.args[0].args[0] for output in outputs]
        if kinds == {"sigmoid"}:
            return [output.args[0] for output in outputs]
        raise ValueError("only a network with softmax or sigmoid outputs has logits")


def logits(net: nn.Module, X: Any) -> Array:
    """net − T of each output unit, one row for each row of X."""
    return nn.predict(_Logits(net), X)
