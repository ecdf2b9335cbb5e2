"""`grade_engine`: run the checks, and put what they find into a verdict."""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from autograd.usercode import Location, is_users
from deltagrad.grading.engines.adapter import Accessor, EngineAdapter
from deltagrad.grading.engines.checks import RANDOM_GRAPHS, REUSE, Checks, X, Y
from deltagrad.grading.engines.graphs import FORMS, OPERATORS, leaf
from deltagrad.grading.engines.runs import EngineFault, EngineRun, Symptom
from deltagrad.grading.verdict import Verdict, cannot_tell
from deltagrad.runner import Failure, guarded, watched

OPERATIONS = list(dict.fromkeys(form.operation for form in FORMS.values()))
SYNONYMS = {"ln": "log", "1 - x": "2 - x", "1 / x": "2 / x", "div": "/", "__neg__": "neg"}
for _sign, _word in OPERATORS.items():
    SYNONYMS |= {_word: _sign, f"__{_word}__": _sign, f"__r{_word}__": f"2 {_sign} x"}

IN_ONE_LINE = ("local-slope", "broadcasting", "overwrites")  # the line that writes the gradient
HINTS = {
    "crash": "Run these lines yourself. What is each argument there, a node or a plain number? "
    "What does the operation give back, and what does it keep for the backward pass?",
    "forward": "The trouble comes before any gradient. Work this value out on paper, and compare "
    "it with your formula piece by piece.",
    "reflected": "When the plain number is on the left, Python calls your node's method all the "
    "same. Which of the two is `self` then, and does their order matter here?",
    "local-slope": "The value is right. Differentiate this one operation on paper. Is the slope "
    "written in terms of what goes in or of what comes out, and what does the chain rule multiply "
    "it by?",
    "equal-nodes": "How does your backward pass decide that it has seen a node before? Can two "
    "different nodes hold the same number?",
    "overwrites": "A node that is used twice reaches the result by two paths. What becomes of the "
    "first path's share when the second arrives?",
    "order": "Each node must pass its gradient on exactly once, and only when that gradient is "
    "complete. Print the nodes as your backward pass takes them. Is one early, twice or never?",
    "in-place": "`total += x` must give a node that remembers both of its arguments. What does "
    "Python do for `+=` if a class has no `__iadd__` at all?",
    "second-graph": "Each step of training builds a new graph on the same weights. What is left "
    "over from the first pass: in a default argument, in the class, or on the leaves?",
    "broadcasting": "NumPy stretched an argument, and so used each of its numbers several times. "
    "Over which axes must the gradient be added up, to have that argument's shape again?",
    "missing": "Which method does Python look for there, and with what arguments?",
    "unknown": "This is none of the usual mistakes. Work this graph on paper, and find the node "
    "nearest to the result where your figures part from it.",
}


def grade_engine(
    engine: Callable[..., Any],
    data: Accessor = "data",
    grad: Accessor = "grad",
    backward: Accessor = "backward",
    require: Iterable[str] = (),
) -> Verdict:
    """Check your own `Value` or `Tensor` class: its values and gradients, against `autograd`'s.

    `engine` is the class, or a function that makes a leaf from a number. `data`, `grad` and
    `backward` are its names for those, or functions of a node. An operation that it lacks is a
    fault only if named in `require`, as in `["tanh", "/", "2 - x"]`. Gives a verdict.
    """
    if not callable(engine):
        raise TypeError(
            f"grade_engine takes the class itself, as in grade_engine(Value), but got "
            f"an object of type {type(engine).__name__}"
        )
    required = [SYNONYMS.get(n, n) for n in ([require] if isinstance(require, str) else require)]
    for name in required:
        if name not in OPERATIONS and name not in FORMS:
            raise ValueError(
                f"cannot require {name!r}. The operations are {', '.join(OPERATIONS)}; "
                "one way to write them goes by a name such as 'x * 2', '2 - x' or 'x ** y'"
            )
    with watched():
        try:
            adapter = EngineAdapter(engine, {"data": data, "grad": grad, "backward": backward})
        except Failure as failure:
            text = f"A node cannot be made from the number 2.0. {failure.text}"
            hint = "If the class needs more than a number, give `lambda x: YourClass(x, ...)`."
            return Verdict(text, ["crash"], location=failure.location, hints=[hint])
        for argument, own in adapter.accessors.items():
            if isinstance(own, str) and not (own in adapter.public or hasattr(adapter.sample, own)):
                return cannot_tell(
                    f"{adapter.kind.__name__} has no `{own}`. "
                    f"It has: {', '.join(adapter.public) or 'none'}. "
                    f'Say which of them is meant, as in grade_engine(..., {argument}="name").'
                )
        try:
            return _verdict(Checks(adapter), required)
        except Failure as endless:
            hint = "What ends that loop, and does each turn bring it nearer?"
            return Verdict(endless.text, ["crash"], location=endless.location, hints=[hint])


def _verdict(checks: Checks, required: list[str]) -> Verdict:
    lacking = [name for name in required if not checks.has(name)]
    forms = [name for name, form in FORMS.items() if checks.has(form.operation)]
    missing = [name for name in OPERATIONS + forms if not checks.has(name)]
    notes = [*_notes(checks)]
    if missing:
        notes.append(f"Not in your class, so not checked: {_listed(missing)}.")
    if checks.faults or lacking:
        verdict = _verdict_on(checks, lacking)
    elif checks.can_join:
        verdict = Verdict(_what_is_right(checks))
    else:
        verdict = cannot_tell("The class needs `x + y` or `x * y`, to build graphs with.")
        return replace(verdict, notes=notes, missing=missing)
    stages = checks.stages | ({"the required operations": not lacking} if required else {})
    return replace(verdict, stages=stages, notes=notes, missing=missing)


def _what_is_right(checks: Checks) -> str:
    operations = _listed(filter(checks.has, OPERATIONS))
    text = f"Right on {operations}: alone, with shared nodes, and in {RANDOM_GRAPHS} random graphs."
    more = {name: name in checks.stages for name in REUSE.values()}
    more |= checks.on_arrays if "arrays" in checks.stages else {"arrays": False}
    if tried := [name for name in more if more[name]]:
        text += f"\nRight too, as far as your class takes them: {', '.join(tried)}."
    untried = [name for name in more if not more[name]]
    return f"{text}\nNot checked: {', '.join([*untried, 'any other method'])}."


def _verdict_on(checks: Checks, lacking: list[str]) -> Verdict:
    """Tell each fault, and show the first."""
    faults = checks.faults
    lines = list(dict.fromkeys(fault.text for fault in faults))
    mistakes = list(dict.fromkeys(fault.mistake for fault in faults))
    operations = [fault.operation for fault in faults]
    if lacking:
        lines.append(f"The task asks for {_listed(lacking)}, which your class lacks.")
        mistakes.append("missing")
        operations.append(FORMS[lacking[0]].operation if lacking[0] in FORMS else lacking[0])
    hints, operation = [HINTS[name] for name in mistakes], next(filter(None, operations), None)
    if not faults:
        return Verdict(lines[0], mistakes, hints=hints, operation=operation)
    run, which = faults[0].run, "the first" if lines[1:] else "it"
    location, words = _line_of(faults[0], checks)
    if location and words:
        lines.insert(1, f"{words} {location}.")
    lines.append(f"The smallest expression that shows {which}:")
    figure = run.first_wrong() or ()
    if any(isinstance(part, np.ndarray) for part in figure):  # the run prints those
        figure = ()
    verdict = Verdict("\n".join(lines), mistakes, run, *figure)
    return replace(verdict, location=location, hints=hints, operation=operation)


def _line_of(fault: EngineFault, checks: Checks) -> tuple[Location | None, str]:
    """The line that crashed, or that made the wrong gradient; or else the faulty method's first."""
    run, engine = fault.run, checks.engine
    if run.failure and run.failure.location and fault.mistake not in REUSE:
        return run.failure.location, ""
    is_in_one_line = run.symptom is Symptom.GRADIENT and fault.mistake in IN_ONE_LINE
    if is_in_one_line and (lines := _lines_behind_gradient(fault, checks)):
        return lines[-1], "That gradient comes from"
    forms = [n.form for n in run.graph.nodes if n.form and n.form.operation == fault.operation]
    if forms:
        method: Accessor = engine.methods.get(forms[0], forms[0].method)
    elif run.symptom is Symptom.GRADIENT:
        method = engine.accessors["backward"]
    else:
        return None, ""
    function: Any = getattr(engine.kind, method, None) if isinstance(method, str) else method
    function = inspect.unwrap(getattr(function, "fget", function))
    if not inspect.isfunction(function) or not is_users(function):
        return None, ""
    code = function.__code__
    return Location.at(code.co_filename, code.co_firstlineno), "It shows in the method at"


def _lines_behind_gradient(fault: EngineFault, checks: Checks) -> list[Location]:
    """The lines run until the wrong gradient is written, but for those of sound operations."""
    run = fault.run
    lines = run.trace(run.wrong(run.grads, run.graph.grads)[0])
    if fault.mistake == "overwrites":  # a line that all operations share may do that
        return lines
    others = [form for form in checks.sound if form.operation != fault.operation]
    shared = {line for form in others for line in EngineRun(checks.engine, form(X, Y)).trace()}
    return [line for line in lines if line not in shared]


def _notes(checks: Checks) -> Iterator[str]:
    """The class's habits and limits, which are no mistakes."""
    engine, depth = checks.engine, min(sys.getrecursionlimit() + 500, 5000)
    if engine.seeding.value:
        yield engine.seeding.value
    try:
        if FORMS["x + y"] in checks.sound:
            guarded(lambda: engine.backward(sum([engine.leaf(1.0)] * depth, engine.leaf(2.0))))
    except Failure as failure:
        if isinstance(failure.error, RecursionError):
            yield (
                f"A chain of {depth:,} operations is too deep for Python's recursion. That is no "
                "mistake, but a sum over a large data set will meet it."
            )
    for form in (form for form in checks.sound if form.name in ("tanh", "sigmoid")):
        for x in 800.0, -800.0:
            run = EngineRun(engine, form(leaf(x), leaf(x)))
            figures = [*run.values.values(), *run.grads.values()]
            if run.failure or not np.isfinite(np.hstack(figures)).all():
                yield f"`{form.name}` overflows at {x:g}, though its value there is small."
                break


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
