"""Three ways to write the same mathematics. Every view reads the difference from here.

The networks and the closed forms keep the first lecture's T and δ = −∂E/∂net. A notation changes
only two signs and some words.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notation:
    """How one course writes a unit, its δ and its updates."""

    name: str
    offset: str  # the symbol of what shifts a unit: T or b
    offset_sign: int  # the offset is this times T
    delta_sign: int  # δ is this times the first lecture's δ
    net: str  # what δ is a derivative by: net = Σ w x, or z = Σ w x + b
    argument: str  # what the activation takes
    delta_definition: str  # the right side of δ = …
    weight_update: str  # the right side of Δw = …
    offset_update: str  # the right side of ΔT = … or Δb = …

    @property
    def net_includes_offset(self) -> bool:
        """Whether the sum that this notation names is already the activation's argument."""
        return self.net == self.argument

    @property
    def legend(self) -> str:
        """What δ means, for a view that is not in the default notation; otherwise ""."""
        if self.name == "threshold":
            return ""
        if self.net_includes_offset:
            return f"δ = {self.delta_definition}, where {self.net} = Σ w x + {self.offset}"
        return f"δ = {self.delta_definition}"

    def offset_of(self, threshold: float) -> float:
        """T, or a change in T, as this notation's offset; and back again. Never −0.0."""
        return self.offset_sign * threshold + 0.0

    def delta_of(self, delta: float) -> float:
        """The first lecture's δ with this notation's sign; and back again. Never −0.0."""
        return self.delta_sign * delta + 0.0


NOTATIONS = {notation.name: notation for notation in (
    Notation("threshold", "T", +1, +1, "net", "net − T", "−∂E/∂net", "R δ x", "−R δ"),
    Notation("bias", "b", -1, +1, "net", "net + b", "−∂E/∂net", "R δ x", "R δ"),
    Notation("gradient", "b", -1, -1, "z", "z", "∂E/∂z", "−R δ x", "−R δ"),
)}  # fmt: skip


def resolve_notation(name: str | Notation) -> Notation:
    """The notation of this name: "threshold", "bias" or "gradient"."""
    if isinstance(name, Notation):
        return name
    if not isinstance(name, str) or name not in NOTATIONS:
        raise ValueError(f"unknown notation {name!r:.60}. Choose from {', '.join(NOTATIONS)}")
    return NOTATIONS[name]
