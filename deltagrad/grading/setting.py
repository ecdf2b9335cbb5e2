"""The activations and the loss that a task is set for."""

from dataclasses import dataclass
from typing import Any

from nn import activations, losses
from nn.activations import Activation, ActivationLike

OUTPUTS_FOR = {"cross_entropy": ["softmax"], "binary_cross_entropy": ["sigmoid", "softmax"]}


@dataclass(frozen=True)
class Setting:
    activation: Activation
    output: Activation
    loss: str

    @classmethod
    def of(cls, activation: ActivationLike, output: ActivationLike | None, loss: Any) -> "Setting":
        if output is None:
            output = "softmax" if loss in ("cross_entropy", losses.cross_entropy) else "sigmoid"
        hidden, last = activations.resolve(activation), activations.resolve(output, True)
        name, _ = losses.resolve(loss, last.name == "softmax")
        if name is None or activations.CUSTOM in (hidden.name, last.name):
            raise ValueError(
                "this needs the closed forms, so choose activations and a loss by name"
            )
        if last.name not in OUTPUTS_FOR.get(name, [last.name]):
            raise ValueError(f"{name} needs a {' or '.join(OUTPUTS_FOR[name])} output, not {last}")
        return cls(hidden, last, name)

    def __str__(self) -> str:
        return (
            f"{self.activation} hidden units, {self.output} outputs, {self.loss.replace('_', ' ')}"
        )
