"""What every part of a network can do."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from autograd import Value
from autograd.errors import finite_float
from autograd.value import as_values, on_read
from nn.activations import CUSTOM, Activation
from nn.validation import Seed, generator, listed

if TYPE_CHECKING:
    from nn.wiring import Wiring

MaskSource = Callable[["Dropout", int], Sequence[Value | float]]


class Module:
    """Subclass it and write `forward`. Values and Modules in its attributes are its parameters."""

    input_names: list[str] | None = None
    output_names: list[str] | None = None
    fixed: tuple[str, ...] = ("activation", "output", "dropout", "input_dropout")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.fixed and type(self).__module__.startswith("nn."):
            raise AttributeError(
                f"{name} is chosen when a {type(self).__name__} is made. Make a new one, or set "
                "the .activation of its neurons"
            )
        super().__setattr__(name, value)

    def forward(self, x: list[Any]) -> list[Value]:
        raise NotImplementedError(f"{type(self).__name__} needs a forward(self, x) method")

    def __call__(self, x: Any) -> list[Value]:
        outputs = self.forward(x if type(x) is list else self.in_order(x))
        return [outputs] if isinstance(outputs, Value) else outputs

    def in_order(self, x: Any) -> list[Any]:
        """One example as a list. A data frame's row is read by the inputs' names."""
        if self.input_names and hasattr(x, "reindex") and set(self.input_names) <= set(x.index):
            x = x[self.input_names]
        return listed(x, "the input")

    def members(self) -> list[Any]:
        """Where to look for parameters."""
        return list(vars(self).values())

    def contents(self) -> list[Value | Module]:
        """This module and all the Values and Modules inside it, each once."""
        return contents_of(self)

    def parameters(self) -> list[Value]:
        return [item for item in self.contents() if type(item) is Value and not item.op]

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.grad = 0.0

    def training(self, seed: Seed = None) -> AbstractContextManager[None]:
        """Inside this `with` block, dropout acts: each call draws a new mask."""
        rng = generator(seed)

        def draw_mask(dropout: Dropout, size: int) -> list[float]:
            if listener := on_read.get():
                listener("draws a dropout mask. Compile outside net.training(), or use nn.train")
            return [0.0 if rng.random() < dropout.p else dropout.scale for _ in range(size)]

        return self.masks_from(draw_mask)

    def masks_from(self, source: MaskSource | None) -> AbstractContextManager[None]:
        return masks_from([item for item in self.contents() if isinstance(item, Dropout)], source)

    def wiring(self) -> Wiring:
        raise TypeError(
            f"a {type(self).__name__} does not say how its units are wired. This works for Neuron, "
            "Layer, Sequential, MLP and Network; check any other function with autograd.gradcheck"
        )


class Dropout(Module):
    """While training, zero each input with probability p, and scale up the others to match."""

    def __init__(self, p: float = 0.5) -> None:
        self.p = finite_float(p, "the dropout probability")
        if not 0 <= self.p < 1:
            raise ValueError(f"the dropout probability must be at least 0 and below 1, not {p}")
        self.source: MaskSource | None = None

    @property
    def scale(self) -> float:
        """The factor for a kept unit, which leaves its expected output unchanged."""
        return 1 / (1 - self.p)

    def forward(self, x: list[Any]) -> list[Value]:
        if self.source is None:
            return as_values(x)
        return [value * factor for value, factor in zip(as_values(x), self.source(self, len(x)))]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"source": None}  # or a copy made while training would drop for ever

    def __repr__(self) -> str:
        return f"Dropout({self.p})"


def contents_of(root: Any) -> list[Value | Module]:
    """The Values and Modules in a module or a container, at any depth."""
    found: list[Value | Module] = []
    seen: dict[int, Any] = {}
    pending: list[Any] = [root]
    while pending:
        item = pending.pop()
        if id(item) in seen:
            continue
        seen[id(item)] = item
        if isinstance(item, Value):
            found.append(item)
        elif isinstance(item, Module):
            found.append(item)
            pending.extend(reversed(item.members()))
        elif isinstance(item, (list, tuple)):
            pending.extend([inner for inner in reversed(item) if type(inner) is not str])
        elif isinstance(item, dict):
            pending.extend(reversed(item.values()))
        elif isinstance(item, Activation) and item.name == CUSTOM:
            pending.append(item.function)
        elif getattr(item, "dtype", None) == "object":  # a NumPy array of Values
            pending.append(item.tolist())
    return found


@contextmanager
def masks_from(dropouts: list[Dropout], source: MaskSource | None) -> Iterator[None]:
    """Let `source` give each Dropout the factors to multiply by. None turns dropout off."""
    before = [dropout.source for dropout in dropouts]
    try:
        for dropout in dropouts:
            dropout.source = source
        yield
    finally:
        for dropout, earlier in zip(dropouts, before):
            dropout.source = earlier
