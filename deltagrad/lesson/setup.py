"""What a task is set for: the activations, the loss and the notation."""

from dataclasses import dataclass
from typing import Any

from nn import lecture
from nn.lecture import BY_NAME, CUSTOM, LOSSES, NOTATIONS, Activation, ActivationLike, Notation

SLOPED = [name for name, f in BY_NAME.items() if not f.flat]  # the activations that can be trained


@dataclass(frozen=True)
class Setup:
    """The hidden and the output activation, the name of a loss that suits it, and a notation."""

    activation: Activation
    output: Activation
    loss: str
    notation: Notation = NOTATIONS["threshold"]

    def __post_init__(self) -> None:
        require_answerable("output-delta", self.output, self.loss)

    @classmethod
    def of(
        cls,
        activation: ActivationLike,
        output: ActivationLike | None,
        loss: Any,
        notation: str | Notation = "threshold",
    ) -> "Setup":
        """The set-up for a user's choices. What is None is chosen to suit the rest."""
        if output is None:
            asked, _ = lecture.resolve_loss(loss, softmax=False)
            output = next(iter(LOSSES[asked].outputs if asked else ()), "sigmoid")
        hidden = lecture.resolve_activation(activation)
        last = lecture.resolve_activation(output, outputs=2)
        name, _ = lecture.resolve_loss(loss, last.is_softmax)
        if name is None or CUSTOM in (hidden.name, last.name):
            raise ValueError(
                "this needs the closed forms, so choose activations and a loss by name"
            )
        return cls(hidden, last, name, lecture.resolve_notation(notation))

    def __str__(self) -> str:
        loss = self.loss.replace("_", " ")
        return f"{self.activation} hidden units, {self.output} outputs, {loss}"


def suits(loss: str | None, output: Activation) -> bool:
    """Can the loss of this name follow this output? A user's own loss, None, can follow any."""
    return loss is None or not LOSSES[loss].outputs or output.name in LOSSES[loss].outputs


def require_answerable(question: str, f: Activation, loss: str | None) -> None:
    """Raise a ValueError if a unit with this activation has no such slope or δ."""
    if f.is_softmax and question in ("slope", "hidden-delta"):
        raise ValueError(
            f"softmax has no '{question}': it acts on the whole output layer. Derive "
            "'output-delta', which differentiates it, or name a hidden unit's activation"
        )
    if question == "output-delta" and loss and not suits(loss, f):
        raise ValueError(f"{loss} needs a {' or '.join(LOSSES[loss].outputs)} output, not {f}")
