"""How well a network does.

`classify`, `accuracy` and the plots all cut an output where `boundary` says. That is where
`nn.train` found the targets' middle, or else the middle of the activation's range. An output with
no range may be meant for 0 and 1 or for −1 and 1, so the targets or the user have to say which.
"""

from contextlib import suppress
from typing import Any

import numpy as np

import nn
from autograd import Value
from nn.lecture import BY_NAME, wiring_of
from nn.support import SUM_TOLERANCE
from nn.training import Array, Objective, data


def boundary(net: nn.Module, X: Any, T: Any = None) -> float | None:
    """Where an output turns from class 0 to 1, or None if the largest of several is the class."""
    return _boundary(net, X, nn.predict(net, X), None if T is None else _targets(net, T))


def _boundary(net: nn.Module, X: Any, outputs: Array, targets: Array | None) -> float | None:
    if net.class_cut is not None:
        return net.class_cut
    if outputs.shape[1] > 1:
        return None if targets is None or targets.shape[1] == 1 else data.cut_between(targets)
    low, high = _output_range(net, X)
    if (low, high) == (0, 1):
        return 0.5
    offs = {low} if high == 1 else set()  # the numbers that may stand for class 0
    if targets is not None:
        offs |= {targets.min()} & {0, -1}
    if len(offs) == 1:
        return (float(offs.pop()) + 1) / 2
    if ((outputs >= 0) & (outputs < 0.5)).any():
        raise ValueError(
            "cannot tell where this network's output turns from one class to the other, since "
            "nn.train has not trained it. Set net.class_cut to 0.5 for targets of 0 and 1, or to 0 "
            "for -1 and 1"
        )
    return 0.5  # and 0 would give the same classes


def _output_range(net: nn.Module, X: Any) -> tuple[float, float]:
    """The range of a single output's activation, which in the user's own model is its last step."""
    with suppress(TypeError):  # the user's own model has no wiring
        return wiring_of(net, as_built=True).output.range
    returned: Any = net(data.inputs(X, net.input_names)[0].tolist())
    (output,) = np.ravel(returned)
    last_step = output.op.name if isinstance(output, Value) and output.op else ""
    return BY_NAME.get(last_step, BY_NAME["linear"]).range


def _targets(net: nn.Module, T: Any) -> Array:
    return data.matrix(data.by_outputs(T, net.output_names, len(net.output_names or ())), "T")


def classify(net: nn.Module, X: Any, cut: float | None = None) -> Any:
    """Each row's class: the largest output, or for a single output, 1 from `cut` up.

    Where several outputs were trained to say yes or no each, a row has a 0 or 1 for each.
    """
    outputs = nn.predict(net, X)
    return _classes(outputs, _boundary(net, X, outputs, None) if cut is None else cut)


def _classes(outputs: Array, cut: float | None) -> Any:
    if cut is None:
        return outputs.argmax(1)
    fires = (outputs >= cut).astype(int)
    return fires if outputs.shape[1] > 1 else fires[:, 0]


def labels(T: Any) -> Any:
    """Class indices, from indices, from one-hot rows, or from −1 and 1."""
    table = data.matrix(T, "T")
    if table.shape[1] > 1:
        return table.argmax(1)
    if (table % 1).any() or table.min() < -1 or (table.min() == -1 and (abs(table) != 1).any()):
        raise ValueError("T must hold classes: indices from 0, one-hot rows, or -1 and 1")
    return np.maximum(table[:, 0], 0).astype(int)


def choices(net: nn.Module, X: Any, T: Any) -> tuple[Any, Any]:
    """What the network chooses for each row and what it should, in the same terms."""
    outputs, targets = nn.predict(net, X), _targets(net, T)
    data.require_same_rows(len(outputs), len(targets))
    width = outputs.shape[1]
    if targets.shape[1] not in (1, width):
        raise ValueError(f"the network has {width} output(s), but T has {targets.shape[1]} columns")
    if _are_off_and_on(targets, net.class_cut):
        cut = _boundary(net, X, outputs, targets)
        if cut is not None:
            return _classes(outputs, cut), _classes(targets, cut)
    if targets.shape[1] > 1:
        single = ((targets == targets.max(1, keepdims=True)).sum(1) == 1).all()
        shares = targets.min() >= 0 and (abs(targets.sum(1) - 1) <= SUM_TOLERANCE).all()
        if not single or not (shares or len(np.unique(targets)) == 2):
            raise ValueError("T must hold classes: one in each row, or a 0 or 1 for each output")
    truth, count = labels(targets), max(width, 2)
    if truth.max() >= count:
        raise ValueError(f"T has the class {truth.max()}, but the network's are 0 to {count - 1}")
    found = _classes(outputs, _boundary(net, X, outputs, targets))
    return found, truth if found.ndim == 1 else np.eye(width, dtype=int)[truth]


def _are_off_and_on(targets: Array, cut: float | None) -> bool:
    """Have the targets two levels for several outputs, or soft ones such as 0.1 and 0.9 for one?"""
    levels = np.unique(targets)
    if targets.shape[1] > 1 or len(levels) > 2:
        return len(levels) <= 2
    if cut is None or not (levels % 1).all():
        return False
    return len(levels) == 1 or bool(np.isclose(levels.mean(), cut))


def share_right(found: Any, truth: Any) -> float:
    """The share of rows in which `found` equals `truth` throughout."""
    return float(np.mean((found == truth).reshape(len(truth), -1).all(1)))


def accuracy(net: nn.Module, X: Any, T: Any) -> float:
    """The share of rows classified rightly. With several answers to a row, all must be right."""
    return share_right(*choices(net, X, T))


def errors(net: nn.Module, X: Any, T: Any, loss: Any = None) -> Array:
    """An array of the error on each row of X and T, without dropout. `loss` is as in `train`."""
    objective = Objective(net, X, T, loss)
    return objective.judge(objective.rows)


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
