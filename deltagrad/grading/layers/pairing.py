"""Run the backward pass, find which of its results is the gradient of which array, and check it.

Order decides if there is one gradient for each argument, and names do for `dW`, `W.grad` and the
like. A gradient that neither places belongs to the array that it is right for. If there is none, it
is a wrong gradient of the first array that still lacks one.
"""

import re
from collections.abc import Container
from itertools import product
from typing import NamedTuple

import numpy as np

from autograd.usercode import AccessPath
from deltagrad.grading.layers.adapter import TARGETS, like, numbers_in, read
from deltagrad.grading.layers.differences import Difference, WeightedOutputs
from deltagrad.grading.verdict import CannotTell
from deltagrad.recording.rules import Floats
from deltagrad.runner import guarded

# Arrays with these names are expected to have no gradient. If they have one, it is checked.
FIXED = re.compile(TARGETS.pattern + "|mask|running|moving|mean|var")
NO_NAME = re.compile(r"grad(ient)?s?|param(eter)?s?|data|values?|_")


class Gradient(NamedTuple):
    """An array that the backward pass returns or holds, and what it held before, if anything."""

    name: str
    after: Floats
    before: Floats | None
    is_returned: bool

    @property
    def is_new(self) -> bool:
        """Did the backward pass make it or change it?"""
        return self.before is None or not np.array_equal(self.after, self.before)


class Check(NamedTuple):
    """One gradient, checked. `outcome` is from `WeightedOutputs.check`; None for a bad shape."""

    path: AccessPath
    gradient: Gradient
    numbers: Floats
    outcome: Difference | bool | None

    @property
    def shape(self) -> tuple[int, ...]:
        return read(self.path).shape

    @property
    def is_wrong(self) -> bool:
        return not isinstance(self.outcome, bool)


def check_gradients(objective: WeightedOutputs) -> tuple[list[Check], list[AccessPath]]:
    """The check of each gradient, and the arrays that should have one and have none."""
    layer, (returned, held) = objective.layer, _both_passes(objective)
    arguments = list(filter(_is_float, layer.arguments()))
    parameters = _parameters(objective, returned + held)
    updates_itself = any(g.is_new for g in held if g.name in parameters)
    gradients = returned + [g for g in held if g.name not in parameters]
    paths, checks = [*arguments, *parameters.values()], dict[int, Check]()  # by id
    wanted = _needing_gradients(paths)

    def pair(path: AccessPath, gradient: Gradient, only_if_right: bool = False) -> None:
        if id(path) not in checks and all(c.gradient is not gradient for c in checks.values()):
            check = _check(objective, path, gradient)
            if check.outcome is True or not only_if_right:
                checks[id(path)] = check

    for path, gradient in _in_order(arguments, returned, layer.is_pair):
        pair(path, gradient)
    for gradient, path in product(gradients, paths):
        if _is_named_for(gradient, path):
            pair(path, gradient)
    unplaced = [gradient for gradient in gradients if gradient.is_new]
    for gradient, path in product(unplaced, wanted):
        pair(path, gradient, only_if_right=True)
    for gradient in unplaced:
        # What a layer that updates itself keeps may be anything else, such as a velocity.
        for path in _meant_for(gradient, wanted, () if updates_itself else parameters):
            pair(path, gradient)
    lacking = [p for p in wanted if id(p) not in checks and objective.depends_on(p)]
    return [checks[id(path)] for path in paths if id(path) in checks], lacking


def _both_passes(objective: WeightedOutputs) -> tuple[list[Gradient], list[Gradient]]:
    """All that may be a gradient: what the backward pass returns, and what the layer then holds."""
    layer = objective.layer
    with objective.snapshot:
        outputs = guarded(layer.forward)
        before = {str(path): read(path) for path in layer.attributes()}
        returned = guarded(layer.backward, list(map(like, outputs, objective.douts)))
        held = [Gradient(str(p), read(p), before.get(str(p)), False) for p in layer.attributes()]
        return [Gradient(str(path), read(path), None, True) for path in returned], held


def _parameters(objective: WeightedOutputs, gradients: list[Gradient]) -> dict[str, AccessPath]:
    """The layer's own arrays that change its outputs. A lone float needs a gradient to count."""
    held = filter(_is_float, objective.layer.attributes())
    wanted = (p for p in held if read(p).ndim or any(_is_named_for(g, p) for g in gradients))
    return {str(path): path for path in wanted if objective.depends_on(path)}


def _needing_gradients(paths: list[AccessPath]) -> list[AccessPath]:
    """The arrays that are not targets, masks or the like; or else the first array."""
    arrays = [path for path in paths if read(path).ndim]
    return [path for path in arrays if not _is_fixed(path)] or arrays[:1]


def _meant_for(
    gradient: Gradient, wanted: list[AccessPath], parameters: Container[str]
) -> list[AccessPath]:
    """The arrays that it may be a wrong gradient of, the likeliest first."""
    alike = [path for path in wanted if read(path).size == gradient.after.size]
    if not gradient.is_returned:
        return [path for path in alike if str(path) in parameters]
    return alike + wanted if gradient.after.ndim else alike


def _in_order(
    arguments: list[AccessPath], returned: list[Gradient], is_pair: bool
) -> list[tuple[AccessPath, Gradient]]:
    """The gradients that are returned by position, each with its argument, if they match up."""
    listed = [g for g in returned if re.fullmatch(r"\[[^']*", g.name)]
    arrays = [path for path in arguments if read(path).ndim]
    outside_dicts = [path for path in arrays if "['" not in str(path)]
    for paths in outside_dicts, arrays, arguments:
        sizes_fit = [read(path).size for path in paths] == [g.after.size for g in listed]
        if sizes_fit or (is_pair and len(paths) == len(listed) and paths is not arguments):
            return list(zip(paths, listed))
    return []


def _check(objective: WeightedOutputs, path: AccessPath, gradient: Gradient) -> Check:
    """A layer may store its gradient, or add it to what it holds."""
    after, before = gradient.after, gradient.before
    if after.squeeze().shape != read(path).squeeze().shape:
        if not read(path).ndim and objective.check(path, after.sum()) is True:
            raise CannotTell(
                f"{path} is one number, and its gradient an array. Give it that shape."
            )
        return Check(path, gradient, after, None)
    check = Check(path, gradient, after, objective.check(path, after))
    if check.is_wrong and before is not None and before.shape == after.shape and before.any():
        added = Check(path, gradient, after - before, objective.check(path, after - before))
        return check if added.is_wrong else added
    return check


def _is_float(path: AccessPath) -> bool:
    array = numbers_in(path.thing)
    return array is not None and array.dtype.kind == "f" and array.size > 0


def _is_fixed(path: AccessPath) -> bool:
    return bool(FIXED.search(path.name)) or set(np.unique(read(path))) == {0, 1}


def _is_named_for(gradient: Gradient, path: AccessPath) -> bool:
    """Is it named as `dW`, `gW`, `grad_W`, `W.grad` or `grads["W"]` is for `W`?"""
    names = gradient.name.lower(), str(path).lower()
    theirs, ours = (re.findall(r"\w+", NO_NAME.sub("", name)) for name in names)
    if gradient.is_returned:
        ours = [word for word in ours[-len(theirs) :] if not "".join(theirs).isdigit()]
    if not ours or theirs[:-1] != ours[:-1] or not theirs:
        return False
    is_marked = gradient.is_returned or "grad" in names[0]
    return theirs[-1] in ("d" + ours[-1], "g" + ours[-1]) or (is_marked and theirs == ours)
