"""The problem that a practice page's address stands for: a seed, or a network typed in.

A set-up is {name: text}, as it comes from the address or the form. None of it is trusted.
"""

import re
from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import Any

import nn
from autograd.views import subscript
from deltagrad.lesson.formula_table import offset_word
from deltagrad.lesson.setup import SLOPED, Setup
from deltagrad.lesson.worked_step import WorkedStep
from deltagrad.numerals import parse_number
from deltagrad.sheets.generate import MAX_WEIGHTS, MAX_WIDTH
from deltagrad.sheets.problems import Problem, exercise
from nn.lecture import LOSSES, NOTATIONS

Choices = Mapping[str, str]

ACTIVATIONS = sorted(SLOPED, key=lambda name: name == "linear")  # so that sigmoid is the default
MENUS = {
    "activation": ACTIVATIONS,
    "output": [*ACTIVATIONS, "softmax"],
    "loss": list(LOSSES),
    "notation": list(NOTATIONS),
}
DEFAULTS = {"sizes": "2-2-1"} | {name: choices[0] for name, choices in MENUS.items()}
MAX_LAYERS = 6  # layers, with the inputs


def number(text: str, label: str) -> float:
    """A typed number, or an error that names its box."""
    if (found := parse_number(text)) is None:
        raise ValueError(f"{label}: cannot read {text!r:.40} as a number such as −0.25")
    return found


def settings(setup: Choices) -> dict[str, str]:
    """The sizes and each menu's choice, checked, with defaults for what is left out."""
    chosen = {name: setup.get(name, default) for name, default in DEFAULTS.items()}
    for name, choices in MENUS.items():
        if chosen[name] not in choices:
            raise ValueError(
                f"unknown {name} {chosen[name]!r:.40}. Choose from {', '.join(choices)}"
            )
    return chosen | {"sizes": "-".join(map(str, _sizes(chosen["sizes"])))}


def _sizes(text: str) -> list[int]:
    parts = re.split(r"[-−–,x×\s]+", text.strip())
    if len(parts) < 2 or not all(re.fullmatch("[1-9][0-9]{0,5}", part) for part in parts):
        raise ValueError(
            f"cannot read the layers {text!r:.40}. Count each one's units, inputs first: 3-2-1"
        )
    sizes = list(map(int, parts))
    weights = sum(a * b for a, b in pairwise(sizes))
    if len(sizes) > MAX_LAYERS or max(sizes) > MAX_WIDTH or weights > MAX_WEIGHTS:
        raise ValueError(
            f"{text:.40} is too large for paper. Take up to {MAX_LAYERS} layers of "
            f"{MAX_WIDTH} units, and {MAX_WEIGHTS} weights"
        )
    return sizes


def _layers(sizes: str) -> list[range]:
    """Each layer's unit numbers. They run on from 1, inputs first."""
    return [range(a, b) for a, b in pairwise(accumulate(_sizes(sizes), initial=1))]


def boxes(chosen: Choices) -> list[dict[str, Any]]:
    """What has to be typed for a network with these `settings`: names, labels and headings."""
    layers, notation = _layers(chosen["sizes"]), NOTATIONS[chosen["notation"]]

    def box(group: str, symbol: str, *units: int) -> dict[str, Any]:
        name = symbol + "_".join(map(str, units))
        return {"name": name, "label": symbol + subscript(*units), "group": group}

    weights, example = "Weights (w₁₄ leads from unit 1 to unit 4)", "Inputs, targets and rate"
    offsets = offset_word(notation, plural=True).capitalize()
    return [
        *(box(weights, "w", i, j) for a, b in pairwise(layers) for i in a for j in b),
        *(box(offsets, notation.offset, j) for layer in layers[1:] for j in layer),
        *(box(example, "x", i) for i in layers[0]),
        *(box(example, "t", k) for k in layers[-1]),
        {"name": "rate", "label": "R", "group": example},
    ]


def is_typed(setup: Choices) -> bool:
    """Does the set-up have numbers of its own, in place of a seed?"""
    return "seed" not in setup and not set(setup) <= set(DEFAULTS)


def problem(setup: Choices) -> Problem:
    """The set-up's problem. Anything amiss raises a ValueError that says what."""
    chosen = settings(setup)
    labels = {box["name"]: box["label"] for box in boxes(chosen)} if is_typed(setup) else {}
    if extra := sorted(set(setup) - {*chosen, "seed", *labels}):
        raise ValueError(f"this problem has no place for {', '.join(extra)!r:.80}")
    hidden, output, loss, notation = (chosen[name] for name in MENUS)
    if not labels:
        if not re.fullmatch("[0-9]{1,18}", seed := setup.get("seed", "").strip()):
            raise ValueError(f"a problem's number is a whole number such as 7, not {seed!r:.40}")
        return exercise(int(seed), _sizes(chosen["sizes"]), hidden, output, loss, notation)

    if empty := [label for name, label in labels.items() if not setup.get(name, "").strip()]:
        raise ValueError(f"the network still needs {', '.join(empty)}. Type 0 where there is none")
    given = {name: number(setup[name], label) for name, label in labels.items()}
    layers, written = _layers(chosen["sizes"]), NOTATIONS[notation]
    Setup.of(hidden, output, loss, notation)  # refuses a loss that does not suit
    net = nn.MLP.from_weights(
        [[[given[f"w{i}_{j}"] for i in a] for j in b] for a, b in pairwise(layers)],
        [[written.offset_of(given[f"{written.offset}{j}"]) for j in b] for b in layers[1:]],
        activation=hidden,
        output=output,
    )
    x, t = [given[f"x{i}"] for i in layers[0]], [given[f"t{k}"] for k in layers[-1]]
    try:
        return Problem(net, WorkedStep.of(net, x, t, given["rate"], loss, notation))
    except OverflowError:
        raise ValueError("the step overflows: take a smaller rate or smaller numbers") from None
