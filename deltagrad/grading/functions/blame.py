"""Find the line that gives a function's first wrong number.

The function is recorded on a network whose numbers all differ, so that each value on the tape can
be recognised: a net, an output, a slope, an error, a δ or a step. The line to blame is the first,
on the way to a wrong figure, whose result is none of those and leads to none.
"""

import traceback
from collections.abc import Callable, Iterator
from math import exp
from typing import Any

import numpy as np

from autograd.usercode import Location, Snapshot
from deltagrad.grading.functions.attempts import FunctionRun
from deltagrad.grading.functions.cases import NetworkCase
from deltagrad.mistakes import RIGHT, backpropagate, mistaken_forward
from deltagrad.recording.hooks import Listener
from deltagrad.recording.instrument import instrumenting_functions
from deltagrad.recording.tape import CallSite, Mask, Tape
from deltagrad.runner import Failure, guarded


def first_wrong_line(
    call: Callable[[NetworkCase], Any], case: NetworkCase, is_named: bool
) -> tuple[str, Location] | None:
    """That line, in a sentence and as a location; or None if it was not seen.

    A figure may also be a true number in the wrong place. Then the line that computes it need not
    be at fault, so it is given only if the mistake has no name to go by.
    """
    listener = Listener()
    listener.is_recording = True
    try:
        with instrumenting_functions(listener, Snapshot(call)):
            attempt = FunctionRun(case, guarded(call, case))
    except Failure:
        return None
    if attempt.is_right or not attempt.figures:
        return None
    tape = listener.recorder.tape()
    figures, parts = zip(*_true_numbers(case))
    is_right, is_part = _among(tape, np.hstack(figures)), _among(tape, np.hstack(parts))
    wrong = tape.values == attempt.figures[attempt.differences(case.right)[0]]
    suspect = tape.upstream(wrong) & ~tape.upstream(is_right)
    is_used = tape.mask(*(operand for entry in tape.entries for operand in entry.inputs))
    for address in np.flatnonzero(suspect):
        if entry := tape.producer(address):
            # A term is right in itself, unless its fellows are thrown away, as by `=` for `+=`.
            fellows = np.hstack([other.out.ravel() for other in tape.by_site[entry.site]])
            if not is_part[address] or not is_used[fellows].all():
                return _told("The first wrong number comes from", entry.site)
    entry = tape.producer(wrong.argmax())
    if entry and not is_named:
        return _told("The wrong figure is returned just as it comes from", entry.site)
    return None


def _told(words: str, site: CallSite) -> tuple[str, Location]:
    asked_at = {(frame.filename, frame.lineno) for frame in traceback.extract_stack()}
    callers = [at for at in site.callers if (at.file, at.line) not in asked_at]
    places = [site.source.location, *callers]
    return f"{words} {', called from '.join(map(str, places[:2]))}.", places[0]


def _true_numbers(case: NetworkCase) -> Iterator[tuple[list[float], list[float]]]:
    """For each unit: its figures, and the terms and pieces that they are commonly made of."""
    network, rate = case.network, case.rate or 0
    t, state = dict(zip(network.outputs, case.t)), mistaken_forward(RIGHT, network, case.x)
    delta, after = backpropagate(RIGHT, network, case.x, t, case.setup.loss, rate)
    for j, unit in network.units.items():
        z, o, new = state.z[j], state.o[j], after.units[j]
        error = sum(delta[k] * u.w.get(j, 0) for k, u in network.units.items())
        steps = [r * delta[j] * x for r in (1, rate) for x in (1, *(state.o[i] for i in unit.w))]
        figures = [state.net[j], z, o, error, t.get(j, o) - o, new.threshold, *new.w.values()]
        if not (case.setup.output.is_softmax and j in t):
            figures.append(unit.activation.slope(z))
        parts = [1 - o, o * o, 2 * z, exp(z), exp(-z), 1 + exp(-z), rate * o]
        parts += [w * factor for i, w in unit.w.items() for factor in (state.o[i], delta[j])]
        yield figures + steps, parts


def _among(tape: Tape, numbers: Any) -> Mask:
    """The values that are one of these numbers but for the sign, which courses differ on."""
    telling = abs(numbers[(numbers != 0) & (abs(numbers) != 1)])
    return np.asarray(np.isclose(abs(tape.values)[:, None], telling, 1e-6, 0).any(1))
