"""Networks made of Values, and the check of their gradients against the closed-form δ terms."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nn import clash  # noqa: F401  (first, so that it speaks before another import fails)
from nn.activations import linear
from nn.backprop import backprop_step
from nn.checking import check_deltas
from nn.drawing import draw
from nn.layers import Layer, Sequential
from nn.loading import load
from nn.losses import binary_cross_entropy, cross_entropy, hardmax, squared_error
from nn.mlp import MLP
from nn.module import Dropout, Module
from nn.network import Network
from nn.neuron import Neuron
from nn.optimizers import SGD, Adam
from nn.saving import save

if TYPE_CHECKING:
    from nn.engines import predict
    from nn.fitting import History, train
    from nn.trainer import DivergenceError

__all__ = [
    "MLP", "SGD", "Adam", "DivergenceError", "Dropout", "History", "Layer", "Module", "Network",
    "Neuron", "Sequential", "backprop_step", "binary_cross_entropy", "check_deltas",
    "cross_entropy", "draw", "hardmax", "linear", "load", "predict", "save", "squared_error",
    "train",
]  # fmt: skip

# These load NumPy or Hypothesis, so they wait until they are used.
_LATER = {
    "train": "fitting",
    "History": "fitting",
    "predict": "engines",
    "DivergenceError": "trainer",
}


def __getattr__(name: str) -> Any:
    if name == "strategies":
        return import_module("nn.strategies")
    if name in _LATER:
        return getattr(import_module(f"nn.{_LATER[name]}"), name)
    raise AttributeError(f"module 'nn' has no attribute '{name}'")
