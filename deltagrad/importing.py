"""`from_torch` and `from_sklearn`: another library's network as one of ours.

Neither library is a dependency. A model is read through its attributes, and whatever would make it
compute something other than our network does is refused by name.
"""

from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from typing import Any

import nn
from autograd import Value
from nn.lecture import resolve_activation
from nn.support import require_size

# PyTorch's activations that we have, each with the settings under which it is the same as ours.
TORCH_ACTIVATIONS: dict[str, dict[str, list[Any]]] = {
    "sigmoid": {},
    "tanh": {},
    "relu": {},
    "silu": {},
    "leaky_relu": {"negative_slope": [0.01]},
    "softplus": {"beta": [1], "threshold": [20]},
    "elu": {"alpha": [1]},
    "gelu": {"approximate": ["none"]},
    "softmax": {"dim": [-1, 1, None]},
}
RESHAPING = ("flatten", "view", "reshape")
SKLEARN_ACTIVATIONS = {"identity": "linear", "logistic": "sigmoid"}
SKLEARN_ACTIVATIONS |= {name: name for name in ("tanh", "relu", "softmax")}


def from_torch(module: Any, output: str | None = None) -> nn.Sequential:
    """A copy of a PyTorch model that is a chain of Linear layers, our activations and dropout.

    It may be a `Sequential`, or a class with its own `forward`. Each bias b becomes a threshold −b.
    Frozen parameters are fixed, and shared ones stay shared. For a model that ends in logits,
    `output="softmax"` or `"sigmoid"` adds the activation that its loss would apply.
    """
    _require_plain_module(module)
    steps = [*_steps(module), *([(output, {})] if output else [])]
    require_size(sum(settings["weight"].numel() for name, settings in steps if name == "Linear"))
    parts: list[nn.Module] = []
    neurons: list[nn.Neuron] = []  # of the latest Linear
    values = cache(_values)  # a tensor that is used twice gives the same Values
    for name, settings in steps:
        kind = name.lower().replace("leakyrelu", "leaky_relu")
        if name == "Linear":
            parts.append(layer := _linear(settings["weight"], settings["bias"], values))
            neurons = layer.neurons
        elif kind == "dropout":
            parts += [nn.Dropout(settings["p"])] if settings["p"] else []
        elif kind in TORCH_ACTIVATIONS:
            _require_our_settings(name, settings, TORCH_ACTIVATIONS[kind])
            is_free = neurons and neurons[0].activation.name == "linear"
            # A rectifier gives the same before a dropout as after it.
            if not is_free or (isinstance(parts[-1], nn.Dropout) and "relu" not in kind):
                raise ValueError(f"{name} must come straight after a Linear, to be its activation")
            for neuron in neurons:
                neuron.activation = resolve_activation(kind, outputs=len(neurons))
        elif kind not in ("identity", "squeeze") and (neurons or kind not in RESHAPING):
            raise ValueError(
                f"we have no {name}{' after a Linear' if kind in RESHAPING else ''}. A model may "
                f"have Linear, Dropout and these activations: {', '.join(TORCH_ACTIVATIONS)}"
            )
    if not neurons or isinstance(parts[-1], nn.Dropout):
        raise ValueError("a model must end in a Linear or its activation")
    return nn.Sequential(parts)


def _require_plain_module(module: Any) -> None:
    if not hasattr(module, "_forward_hooks"):
        raise TypeError(f"from_torch needs an instance of torch.nn.Module, not {module!r:.60}")
    if any(part._forward_hooks or part._forward_pre_hooks for part in module.modules()):
        raise ValueError("this model has a forward hook, which may change its outputs: remove it")


def _require_our_settings(name: str, given: dict[str, Any], allowed: dict[str, list[Any]]) -> None:
    for setting, ours in allowed.items():
        if (theirs := given.get(setting, ours[0])) not in ours:
            raise ValueError(f"we have {name} with {setting}={ours[0]!r}, not {theirs!r}")


def _linear(weight: Any, bias: Any, values: Callable[[Any, int], list[Value]]) -> nn.Layer:
    """A layer with these tensors' numbers, and no activation yet."""
    n_units, n_inputs = weight.shape
    layer = nn.Layer(n_inputs, n_units, "linear")
    for j, neuron in enumerate(layer.neurons):
        neuron.weights = values(weight, 1)[j * n_inputs : (j + 1) * n_inputs]
        neuron.threshold = Value(0.0, fixed=True) if bias is None else values(bias, -1)[j]
    return layer


def _values(tensor: Any, sign: int) -> list[Value]:
    fixed = not tensor.requires_grad
    return [Value(sign * number + 0.0, fixed=fixed) for number in tensor.flatten().tolist()]


def _steps(module: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name and the settings of each thing that a PyTorch module does, in order."""
    name = type(module).__name__
    if not type(module).__module__.startswith("torch.nn."):
        yield from _traced_steps(module)
    elif name == "Sequential":
        for part in module:
            yield from _steps(part)
    elif name == "Linear":
        yield name, {"weight": module.weight, "bias": module.bias}
    else:
        yield name, vars(module)


def _traced_steps(module: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """The same for a class of the user's own, whose `forward` PyTorch can trace."""
    whose = f"{type(module).__name__}.forward"
    try:
        previous, *nodes = import_module("torch.fx").Tracer().trace(module).nodes
    except Exception as error:
        raise ValueError(f"PyTorch cannot trace {whose}: {error}") from error
    shapes: list[Any] = []
    for node in nodes:
        name = getattr(node.target, "__name__", node.target)
        if name == "size" or node.args[1:] == ("shape",) or any(a in shapes for a in node.args[:1]):
            shapes.append(node)  # as in x.view(x.size(0), -1)
            continue
        if not node.args or node.args[0] is not previous:
            raise ValueError(f"{whose} is not a chain of layers: it branches or joins at {name}")
        if node.op == "call_module":
            yield from _steps(module.get_submodule(name))
        elif node.op != "output":
            by_position = zip(TORCH_ACTIVATIONS.get(name, ["p"]), node.args[1:])
            yield name, dict(by_position) | dict(node.kwargs)
        previous = node


def from_sklearn(model: Any) -> nn.MLP:
    """A copy of a fitted MLPClassifier or MLPRegressor, with its features' and classes' names.

    Its outputs are those of a regressor's `predict` or a classifier's `predict_proba`. For two
    classes it has one output: the probability of `model.classes_[1]`.
    """
    kind = type(model).__name__
    if not hasattr(model, "hidden_layer_sizes"):
        raise TypeError(f"from_sklearn needs an MLPClassifier or an MLPRegressor, not a {kind}")
    if not hasattr(model, "coefs_"):
        raise ValueError(f"this {kind} has no weights yet: call its fit first")
    names = model.activation, model.out_activation_
    for name in names:
        if name not in SKLEARN_ACTIVATIONS:
            raise ValueError(f"we have no {name} activation, which this {kind} uses")
    hidden, output = (SKLEARN_ACTIVATIONS[name] for name in names)
    weights = [matrix.T for matrix in model.coefs_]  # its rows are inputs, and ours are units
    net = nn.MLP.from_weights(weights, None, model.intercepts_, hidden, output)
    if hasattr(model, "feature_names_in_"):
        net.input_names = [str(name) for name in model.feature_names_in_]
    if output == "softmax":
        net.output_names = [str(name) for name in model.classes_]
    return net
