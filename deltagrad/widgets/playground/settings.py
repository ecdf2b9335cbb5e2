"""Everything that can be set in the playground."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from autograd.support import finite_float
from deltagrad.lesson.setup import SLOPED
from nn.lecture import resolve_notation
from nn.support import listed, whole_number

DATA = ["circle", "xor", "gaussians", "spirals", "moons", "blobs", "plane", "bumps"]
LOSSES = ["squared_error", "sum_of_squares", "cross_entropy"]
OWN_DATA = "your own"  # what the page calls data that is none of DATA
# sin, exp and their like differ in the last bit from one computer to the next, and a jumpy run
# magnifies that. So what is drawn is rounded. Training is the same WebAssembly everywhere.
DECIMALS = 6
FEATURES: dict[str, Callable[[Any, Any], Any]] = {
    "x": lambda x, y: x,
    "y": lambda x, y: y,
    "x²": lambda x, y: x * x,
    "y²": lambda x, y: y * y,
    "xy": lambda x, y: x * y,
    "sin x": lambda x, y: np.sin(x).round(DECIMALS),
    "sin y": lambda x, y: np.sin(y).round(DECIMALS),
}
MAX_LAYERS, MAX_UNITS, MAX_CLASSES, MAX_EPOCH = 6, 8, 8, 100_000
CHOICES: dict[str, list[Any]] = {
    "data": DATA,
    "classes": list(range(2, MAX_CLASSES + 1)),
    "activation": SLOPED,
    "output": [None, "tanh", "sigmoid", "softmax", "linear"],
    "show_test": [False, True],
    "discretize": [False, True],
    "loss": [None, *LOSSES],
}


@dataclass
class Settings:
    """Each setting and its default, checked when made. `Playground` says what they mean."""

    data: Any = "circle"
    classes: int = 3
    noise: float = 0.0
    train_share: float = 0.5
    data_seed: int = 0
    features: Sequence[str] = ("x", "y")
    hidden: Sequence[int] = (4, 2)
    activation: str = "tanh"
    output: str | None = None
    loss: str | None = None
    dropout: float = 0.0
    input_dropout: float = 0.0
    rate: float = 0.03
    batch_size: int = 10
    penalty: str = "l2"
    weight_penalty: float = 0.0
    seed: int = 0
    show_test: bool = False
    discretize: bool = False
    example: int | None = None
    notation: str = "threshold"
    run_to: int = 200

    def __post_init__(self) -> None:
        self.notation = resolve_notation(self.notation).name
        self.features = _feature_names(self.features)
        self.hidden = tuple(
            whole_number(n, "a layer's size") for n in listed(self.hidden, "hidden")
        )
        if len(self.hidden) > MAX_LAYERS or max(self.hidden, default=0) > MAX_UNITS:
            raise ValueError(f"hidden takes up to {MAX_LAYERS} layers of up to {MAX_UNITS} units")
        if self.loss == "binary_cross_entropy":
            self.loss = "cross_entropy"
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if (name != "data" or isinstance(value, str)) and value not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {value!r:.60}")
        self.show_test, self.discretize = bool(self.show_test), bool(self.discretize)
        for name in ("noise", "train_share", "dropout", "input_dropout", "rate", "weight_penalty"):
            setattr(self, name, finite_float(getattr(self, name), name))
        for name, least in (("seed", 0), ("data_seed", 0), ("batch_size", 1), ("classes", 2)):
            setattr(self, name, whole_number(getattr(self, name), name, least))
        if not 0 < self.train_share <= 1:
            raise ValueError(f"train_share must be above 0 and at most 1, not {self.train_share}")
        if self.example is not None:
            self.example = whole_number(self.example, "example", least=0)
        self.run_to = whole_number(self.run_to, "the epoch to run to")
        if self.run_to > MAX_EPOCH:
            raise ValueError(f"the epoch to run to is {MAX_EPOCH:,} at most, not {self.run_to:,}")


SETTINGS = [field.name for field in fields(Settings)]
# These two kinds can change in mid-run; any other setting starts training again.
STEP_SETTINGS = {"rate", "batch_size", "penalty", "weight_penalty"}
VIEW_SETTINGS = {"show_test", "discretize", "example", "notation", "run_to"}


def require_known(names: Iterable[str]) -> None:
    """Raise a TypeError if one of the names is not a setting's."""
    if unknown := [name for name in names if name not in SETTINGS]:
        raise TypeError(f"unknown setting '{unknown[0]}'. The settings are {', '.join(SETTINGS)}")


def bare(feature: str) -> str:
    """A feature's name in letters and digits alone: x2, xy or sinx."""
    return "".join(c for c in str(feature).replace("²", "2") if c.isalnum())


def _feature_names(given: Sequence[str]) -> tuple[str, ...]:
    """The features by their own names: x^2, x*y and sin(x) become x², xy and sin x."""
    names = {bare(name): name for name in FEATURES}
    wanted = dict.fromkeys(bare(name) for name in listed(given, "features"))
    if not wanted or wanted.keys() - names.keys():
        raise ValueError(f"features must be one or more of {list(FEATURES)}, not {given!r:.80}")
    return tuple(names[key] for key in wanted)
