"""How the code was understood, and the step on which it went wrong, in the student's terms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import nn
from autograd.views import Block
from deltagrad.grading.models.layout import LayerLayout, Layout
from deltagrad.grading.models.student import Rows

INDEX = r"((?<=[\[ ])\d+(?=[\],]))"  # in a path, as in W[1][0] or W[1, 0]
MAX_SHOWN = 60  # more numbers than this are not printed or drawn


@dataclass
class Reading:
    """How the code was understood. What could not be worked out is None."""

    activation: str | None = None
    output: str | None = None
    loss: str | None = None
    rate: float | None = None
    batch: str | None = None
    """For several rows: "sum", "mean" or "one at a time"."""
    weight_penalty: float | None = None
    """λ, in E + ½ λ Σ w²."""
    layout: str = "layout not worked out"
    biases: str = "not told from the weights"

    @classmethod
    def of(cls, layout: Layout, names: list[str]) -> "Reading":
        """What a layout tells, given the name of each parameter."""
        *hidden, output = (layer.activation for layer in layout.layers)
        activation = ", ".join(hidden if len(set(hidden)) > 1 else hidden[:1]) or None
        weights = [_describe_weights(layer, names) for layer in layout.layers]
        biases = [_describe_biases(layer, names) for layer in layout.layers]
        if len({words.partition(" (")[0] for words in biases}) == 1:
            biases = biases[:1]
        return cls(activation, output, layout=", ".join(weights), biases=", then ".join(biases))

    def __str__(self) -> str:
        facts = [
            self.activation and f"{self.activation} hidden units",
            self.output and f"{self.output} outputs",
            self.loss and self.loss.replace("_", " "),
            self.rate and f"rate {self.rate:g}",
            self.batch and f"rows: {self.batch}",
            self.weight_penalty and f"weight penalty {self.weight_penalty:g}",
        ]
        known = ", ".join(str(fact) for fact in facts if fact) or "nothing is known"
        return f"Read as: {known}.\nWeights: {self.layout}.\nBiases: {self.biases}."


def _describe_weights(layer: LayerLayout, names: list[str]) -> str:
    """The path of a weight, with "out" and "in" for the indices that go with those."""
    paths = [[re.split(INDEX, names[n]) for n in row] for row in layer.weights]
    if len({"".join(path[::2]) for row in paths for path in row}) > 1:
        return ", ".join(names[n] for n in layer.weights.ravel()[:2]) + " and so on"
    words = list(paths[0][0])
    for word, other in ("out", paths[-1][0]), ("in", paths[0][-1]):
        words = [word if a != b else old for old, a, b in zip(words, paths[0][0], other)]
    return "".join(words)


def _describe_biases(layer: LayerLayout, names: list[str]) -> str:
    if not len(layer.biases):
        return "none"
    kind, first = "bias" if layer.sign > 0 else "threshold", names[layer.biases[0]]
    if len(set(layer.biases)) < len(layer.biases):
        return f"one {kind} shared by the layer ({first})"
    beside, weight = (re.split(INDEX, name) for name in (first, names[layer.weights[0, 0]]))
    if beside[::2] == weight[::2] and beside[:-4] == weight[:-4] and len(weight) > 1:
        return f"an extra weight from a constant {layer.sign:g} (such as {first})"
    return f"a {kind} for each unit (such as {first})"


@dataclass(frozen=True)
class StepCounterexample:
    """A step to work on paper: the parameters by the student's paths, and the rows."""

    numbers: dict[str, float]
    X: Rows
    T: Rows
    net: nn.MLP | None
    """The same network as an MLP, if it can be one."""
    finding: Sequence[Block] = ()
    """The wrong line and what is wrong with it, if the recording shows them."""

    def blocks(self) -> list[Block]:
        """The text that is printed."""
        rows: dict[str, list[str]] = {}
        for name, value in self.numbers.items():
            row = re.sub(r"\[\d+\]$|(?<=,) \d+(?=\]$)", "", name).replace(",]", "]")
            rows.setdefault(row, []).append(f"{value:.6g}")
        lines = [
            f"{row} = {items[0] if row in self.numbers else '[' + ', '.join(items) + ']'}"
            for row, items in rows.items()
        ]
        if len(self.numbers) > MAX_SHOWN:
            lines = [f"the {len(self.numbers)} numbers in verdict.counterexample.numbers"]
        X, T = np.round(self.X, 6).tolist(), self.T
        lines += [f"x = {X[0]}", f"t = {T[0]}"] if len(X) == 1 else [f"X = {X}", f"T = {T}"]
        return [*self.finding, "\n  ".join(["After one step from:", *lines])]

    def diagram(self) -> Any:
        """The network before the step, or None if it cannot be drawn."""
        return nn.draw(self.net) if self.net and len(self.numbers) <= MAX_SHOWN else None
