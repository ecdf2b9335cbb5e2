"""How well a network does."""

from typing import Any

import numpy as np

import nn
from autograd import Value
from autograd.compiler.program import Array
from nn import data
from nn.objective import Objective


def boundary(net: nn.Module) -> float:
    """Where a single output turns from class 0 to class 1."""
    try:
        wiring = net.wiring()
    except TypeError:
        return 0.5
    return 0.0 if wiring.neurons[wiring.outputs[0]].activation.name in ("tanh", "sign") else 0.5


def classify(net: nn.Module, X: Any) -> Any:
    """Each row's class: the largest output, or for a single output, 1 from its midpoint up."""
    outputs = nn.predict(net, X)
    return outputs.argmax(1) if outputs.shape[1] > 1 else (outputs[:, 0] >= boundary(net)) * 1


def labels(T: Any) -> Any:
    """Class indices, from indices, from one-hot rows, or from −1 and 1."""
    table = data.matrix(T, "T")
    if table.shape[1] > 1:
        return table.argmax(1)
    if (table % 1).any() or table.min() < -1 or (table.min() == -1 and (abs(table) != 1).any()):
        raise ValueError("T must hold classes: indices from 0, one-hot rows, or -1 and 1")
    return np.maximum(table[:, 0], 0).astype(int)


def share_right(found: Any, T: Any) -> float:
    truth = labels(T)
    if len(found) != len(truth):
        raise ValueError(f"there are {len(found)} rows of inputs, but {len(truth)} rows in T")
    return float(np.mean(found == truth))


def accuracy(net: nn.Module, X: Any, T: Any) -> float:
    """The share of rows that `classify` gets right."""
    return share_right(classify(net, X), T)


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
