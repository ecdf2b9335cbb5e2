"""`exercise`: a backpropagation problem that can be worked on paper."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import nn
from autograd import Diagram
from autograd.views import Document, Prose, figure, subscript
from deltagrad.explaining.solution import Solution, legend_in_prose
from deltagrad.lesson.formula_table import LOSS_FORMULAS, formulas_of, offset_word
from deltagrad.lesson.setup import Setup
from deltagrad.lesson.worked_step import WorkedStep
from deltagrad.sheets.generate import Shape, generate
from deltagrad.sheets.key import AnswerKey
from deltagrad.sheets.marking import mark_sheet
from deltagrad.sheets.marks import Marks
from nn.lecture import ActivationLike, Notation


class Problem(Document):
    """A network and an example, with the question as it is set and its worked solution."""

    def __init__(self, net: nn.MLP | nn.Network, step: WorkedStep) -> None:
        self.net, self.x, self.t = net, step.example.x, list(step.example.t.values())
        self.rate, self.loss = step.rate or 0.0, step.loss
        self.question, self.solution = _question(step), Solution(step)
        self.notation = step.notation.name
        """The name of the notation that the question and the solution are written in."""
        self.key = key = AnswerKey(step)
        """What answers are compared with. It has its own weights, since `net` may be trained."""
        self.figures = {n: f.signed(key.right[f], step.notation) for n, f in key.named.items()}
        """The right figure for each name, in the order of work: o3, E, delta5, w3_5, T5 or b5."""
        super().__init__(*self.question.blocks())

    @property
    def is_telling(self) -> bool:
        """Does each known mistake that applies change an answer by more than rounding could?"""
        return self.key.is_telling()

    def label(self, name: str) -> str:
        """A figure's name as it is printed: o₃, δ₅ or new w₃₅."""
        return self.key.find(name).label(self.solution.step.notation)

    def mark(self, answers: Mapping[Any, float | None]) -> Marks:
        """Mark {name: number}, with this problem's loss and notation. None is a blank."""
        return mark_sheet(self.key, answers)

    def diagram(self) -> Diagram:
        """The network's weights, and its thresholds or biases, which gives no answer away."""
        return nn.draw(self.net, notation=self.notation)


def exercise(
    seed: int,
    sizes: Shape = (2, 2, 1),
    activation: ActivationLike = "sigmoid",
    output: ActivationLike | None = None,
    loss: Any = None,
    notation: str | Notation = "threshold",
) -> Problem:
    """A problem with round numbers, no saturated or dead unit, and no δ below 0.01.

    For any other wiring than layers, `sizes` lists the connections: [(1, 3), (2, 3), (1, 4), …].
    A seed gives the same network in each `notation`: "threshold", "bias" or "gradient".
    """
    return Problem(*generate(seed, sizes, Setup.of(activation, output, loss, notation)))


def _question(step: WorkedStep) -> Document:
    """The question in words: the network, its numbers and the task."""
    network, notation = step.network, step.notation
    units = network.units.items()
    weights = {f"w{subscript(i, j)}": w for j, unit in units for i, w in unit.w.items()}
    offsets = {notation.offset + subscript(j): notation.offset_of(u.threshold) for j, u in units}
    inputs = {f"x{subscript(i)}": step.state.o[i] for i in network.inputs}
    targets = {f"t{subscript(k)}": t for k, t in step.example.t.items()}
    paragraphs = [
        _definitions(step),
        f"Weights: {_given(weights)}",
        f"{offset_word(notation, plural=True).capitalize()}: {_given(offsets)}",
        f"Example: {_given(inputs)}, with {_given(targets)}",
        f"Take one step of backpropagation with $R = {figure(step.rate or 0.0)}$. Find (1) each "
        "unit's output, (2) the error, (3) each output $δ$, (4) each hidden $δ$ and (5) the "
        f"new weights and {offset_word(notation, plural=True)}. Carry three decimals or more.",
    ]
    return Document(*map(Prose, paragraphs))


def _definitions(step: WorkedStep) -> str:
    """All that the marks depend on: the output, the sign of δ, the activations and the error."""
    network, notation, layers = step.network, step.notation, step.network.layers()
    in_layers = all(list(network.units[j].w) == a for a, b in pairwise(layers) for j in b)
    sizes = "-".join(str(len(layer)) for layer in layers) + " " if in_layers else ""
    hidden, output = step.activation(layers[1][0]), step.activation(layers[-1][0])
    activations = f"The output layer uses {formulas_of(output).definition}."
    if len(layers) > 2:
        then = "So does the output layer." if hidden == output else activations
        activations = f"Hidden units use {formulas_of(hidden).definition}. {then}"
    return (
        f"In this {sizes}network, a unit's output is "
        f"$o = f({notation.argument})$ and {legend_in_prose(notation)}. {activations} "
        f"The error is {LOSS_FORMULAS[step.loss].definition}."
    )


def _given(numbers: Mapping[str, float]) -> str:
    return ", ".join(f"${symbol} = {figure(number)}$" for symbol, number in numbers.items())
