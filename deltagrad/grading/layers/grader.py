"""`grade_backward`: check each gradient at a few points, and find the first wrong one's line."""

import re
from contextlib import suppress
from copy import deepcopy
from itertools import chain
from typing import Any
from unittest.mock import patch

import numpy as np

from autograd.usercode import AccessPath, Snapshot
from deltagrad.grading.layers.adapter import LearnersLayer, read, write
from deltagrad.grading.layers.blame import wrong_lines
from deltagrad.grading.layers.differences import Difference, WeightedOutputs
from deltagrad.grading.layers.pairing import Check, check_gradients
from deltagrad.grading.verdict import CannotTell, Verdict, cannot_tell
from deltagrad.runner import Failure, guarded, watched

HINTS = {
    "unknown": "Which forward operation is this meant to undo, and what is its slope? If a number "
    "is used more than once, are all its shares added up? Are the gradients in the right order?",
    "sign": "The gradient points uphill. Follow its sign from the output to here.",
    "scale": "Which constant factors does the forward pass have? Are they all here, and no others?",
    "shape": "A gradient has the shape of its array. Which axes should be summed, or swapped?",
}


def grade_backward(layer: Any, /, *inputs: Any, **options: Any) -> Verdict:
    """Check one layer's backward pass against finite differences of its forward pass.

    `layer` is a pair of functions, `out, cache = forward(*inputs)` and `backward(dout, cache)`; an
    object with `forward(*inputs)` and `backward(dout)`, or for a loss `backward(labels)`; or a
    function that returns `(loss, gradients)`. The rest are small example arguments. Nothing that
    you pass is changed.
    """
    adapter = LearnersLayer(layer, inputs, options)
    # A generator that is made without a seed gets the same one each time, and so the same mask.
    fixed_entropy = patch("numpy.random.bit_generator.randbits", lambda bits: 0, create=True)
    with watched(), Snapshot(layer), fixed_entropy, np.errstate(all="ignore"):
        try:
            verdict = _verdict(adapter)
            if verdict.mistake == "scale" and not adapter.dout_count:
                adapter.averages = True  # a loss for each row may stand for their mean
                verdict = _verdict(adapter) or verdict
        except CannotTell as reason:
            return cannot_tell(reason)
        except Failure as failure:
            if isinstance(failure.error, CannotTell):
                return cannot_tell(failure.error)
            verdict = Verdict(failure.text, ["crash"], location=failure.location)
    if verdict.mistakes and adapter.guess:
        return cannot_tell(f"If backward takes {adapter.guess}, it is wrong. {verdict.summary}")
    return verdict


def _verdict(layer: LearnersLayer) -> Verdict:
    """Try the given numbers, and then others: zeros, ones and small weights hide mistakes."""
    if layer.owner is not None and not any(read(path).ndim for path in layer.attributes()):
        copies = deepcopy((layer.inputs.args, layer.inputs.kwargs))
        guarded(lambda: layer.first(*copies[0], **copies[1]))  # it may make its parameters now
    objective, random = WeightedOutputs(layer), np.random.default_rng(0)
    checks, lacking = check_gradients(objective)
    # A loss gives one number, or has targets beside its input.
    has_targets = sum(read(path).ndim > 0 for path in layer.arguments()) > len(checks)
    is_loss = has_targets or not all(dout.ndim for dout in objective.douts)
    rounds = [checks]
    for is_far in False, True:
        if any(check.is_wrong for check in checks):
            break
        for check in checks:
            old = read(check.path)
            new = np.where(old.any(), old, 0.5) * random.uniform(0.6, 1, old.shape)
            if is_far and not (is_loss and old.min() >= 0):  # it may have to be a probability
                new = random.normal(size=old.shape) * max(old.std(), 0.5)
            write(check.path, new)
        try:
            objective = WeightedOutputs(layer)
        except (CannotTell, Failure):  # these numbers are not ones that it is meant for
            continue
        checks, lacking = check_gradients(objective)
        rounds.append(checks)
    if any(check.is_wrong for check in checks):
        return _wrong(objective, checks, is_moved=len(rounds) > 1)
    return _right(layer, rounds, lacking)


def _right(layer: LearnersLayer, rounds: list[list[Check]], lacking: list[AccessPath]) -> Verdict:
    """No gradient is wrong. Raises CannotTell if one is lacking, or was never confirmed."""
    confirmed = {str(check.path) for check in chain(*rounds) if check.outcome is True}
    checks, moves = rounds[-1], len(rounds) - 1
    right = ", ".join(str(check.path) for check in checks)
    if unclear := [check.path for check in checks if str(check.path) not in confirmed]:
        raise CannotTell(f"The slope for {unclear[0]} cannot be measured: it is too rough here.")
    if checks and not layer.second:  # a function need not give a gradient for its data
        lacking = [path for path in lacking if _may_be_meant(path, checks[0], layer)]
    if lacking or not checks:
        names = ", ".join(map(str, lacking)) or "any array of floats (write 1.0 for 1)"
        also = f" Those for {right} are right. If it updates its weights, use grade_training."
        raise CannotTell(f"No gradient is returned or kept for {names}.{also if right else ''}")
    notes = [
        f"Tried: your arguments and {moves} other sets of numbers, against finite differences.",
        "Not tried: other shapes and settings, slopes at kinks, and whether the forward pass is "
        "what you meant.",
    ]
    if others := [str(p) for p in layer.arguments() if str(p) not in confirmed and read(p).ndim]:
        notes.append(f"No gradient was given, or checked, for {', '.join(others)}.")
    return Verdict(f"Right: the gradient for {right}.", notes=notes)


def _may_be_meant(path: AccessPath, first: Check, layer: LearnersLayer) -> bool:
    """Is it named as a parameter, or could the first gradient be a wrong one for it?"""
    names = list(map(str, layer.arguments() + layer.attributes()))
    is_earlier = names.index(str(path)) < names.index(str(first.path))
    is_alike = is_earlier and read(path).shape == first.shape
    return is_alike or bool(re.match(r"(?i)w|b\d|bias|theta|gamma|beta|param", str(path)))


def _wrong(objective: WeightedOutputs, checks: list[Check], is_moved: bool) -> Verdict:
    first = next(check for check in checks if check.is_wrong)
    name, outcome = str(first.path), first.outcome
    mistake, words = "shape", f"has the shape {first.numbers.shape}, not {first.shape}"
    figure: tuple[Any, ...] = ()
    if isinstance(outcome, Difference):
        mistake, words = "unknown", "is wrong"
        figure = f"gradient for {name}{list(outcome.element) or ''}", outcome.yours, outcome.right
        factor = outcome.yours / outcome.right if outcome.right and first.numbers.size > 1 else 0
        if factor and objective.check(first.path, first.numbers / factor) is True:
            mistake = "sign" if round(factor, 3) == -1 else "scale"
            words = f"is {factor:.4g} times what it should be"
    summary, lines = f"The gradient for {name} {words}.", []
    with suppress(Failure):
        lines = wrong_lines(objective, first, checks, mistake in ("sign", "scale"))
    if lines:
        summary += f"\nIt is first seen to be wrong at {lines[0]}."
    if behind := sorted({at.line for at in lines[1:] if at.file == lines[0].file}):
        summary += f"\nThe cause may be earlier. Not confirmed: line {', '.join(map(str, behind))}."
    return Verdict(
        summary,
        [mistake],
        None,
        *figure,
        location=lines[0] if lines else None,
        hints=[HINTS[mistake]],
        stages={f"the gradient for {c.path}": not c.is_wrong for c in checks},
        notes=["Your own example hides this, so other numbers were put in."] if is_moved else [],
    )
