"""Networks made of Values, and the check of their gradients against the closed-form δ terms."""

from importlib import import_module
from typing import Any

from nn import clash  # noqa: F401  (first, so that it speaks before another import fails)
from nn.activations import linear
from nn.backprop import backprop_step
from nn.checking import check_deltas
from nn.drawing import draw
from nn.layers import MLP, Layer, Neuron, Sequential
from nn.loading import load
from nn.losses import binary_cross_entropy, cross_entropy, hardmax, squared_error
from nn.module import Dropout, Module
from nn.network import Network
from nn.saving import save

__all__ = [
    "MLP", "Dropout", "Layer", "Module", "Network", "Neuron", "Sequential", "backprop_step",
    "binary_cross_entropy", "check_deltas", "cross_entropy", "draw", "hardmax", "linear", "load",
    "save", "squared_error",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name == "strategies":  # hypothesis is slow to load
        return import_module("nn.strategies")
    raise AttributeError(f"module 'nn' has no attribute '{name}'")
