"""What the practice page asks of Python. Each function takes and gives what JSON can carry.

All that is named `html` comes from our own views, which escape whatever a student typed.
"""

from typing import Any

from autograd.views import subscript
from deltagrad.explaining.derivation import derive
from deltagrad.grading.formulas import check_derivative, check_formula
from deltagrad.lesson.formula_table import offset_word
from deltagrad.mistakes import hint
from deltagrad.sheets.problems import Problem
from deltagrad.site.worker import practice_setup as setups
from deltagrad.site.worker.practice_setup import Choices
from deltagrad.widgets.frames import stepper_state

Reply = dict[str, Any]

MAX_SEEDS = 40
GROUPS = {"o": "Outputs and error", "E": "Outputs and error", "d": "δ terms"}
TOO_SHORT = "{} is small, but it is not 0. Give more digits: two after the zeros."
FOLLOWS = "Follow-through: the step is right, but it starts from a wrong figure."


def fresh(setup: Choices, first: int) -> dict[str, str]:
    """A new set-up with these settings: the first of some seeds that shows up each mistake."""
    chosen = setups.settings(setup)
    tries = MAX_SEEDS if len(setups.boxes(chosen)) <= 20 else 1  # large problems are slow to draft
    drafts = [{"seed": str(first + i)} | chosen for i in range(tries)]
    return next((draft for draft in drafts if setups.problem(draft).is_telling), drafts[0])


def form(setup: Choices) -> Reply:
    """The set-up's checked settings, and a box for each number if the network is typed in."""
    chosen = setups.settings(setup)
    return {"settings": chosen, "boxes": setups.boxes(chosen) if setups.is_typed(setup) else []}


def pose(setup: Choices) -> Reply:
    """The question with its diagram, the boxes to fill in, and what can be derived or checked."""
    problem = setups.problem(setup)
    boxes = [
        {"name": name, "label": problem.label(name), "group": GROUPS.get(name[0], "After the step")}
        for name in problem.figures
    ]
    return {
        "html": problem.question.html(katex=True),
        "svg": problem.diagram().svg(),
        "boxes": boxes,
        "derivations": list(_derivations(problem)),
        "formulas": list(_formulas(problem)),
    }


def mark(setup: Choices, written: dict[str, str]) -> Reply:
    """Each filled box's status, a summary and notes. A box with no number costs only itself."""
    problem, numbers, unmarked = setups.problem(setup), {}, {}
    for name, text in written.items():
        if text.strip():
            try:
                numbers[name] = setups.number(text, problem.label(name))
            except ValueError as error:
                unmarked[name] = "unreadable", f"{error}."
    for name, right in problem.figures.items():
        if name.startswith("delta") and numbers.get(name) == 0 and 1e-12 < abs(right) <= 0.0005:
            del numbers[name]
            unmarked[name] = "too short", TOO_SHORT.format(problem.label(name))
    marks = problem.mark(numbers)
    statuses = {name: mark.status for name, mark in marks.figures.items()}
    statuses |= {name: status for name, (status, _) in unmarked.items()}
    notes = [f"Hint: {hint(name, marks.notation)}" for name in marks.mistakes]
    wrong = [name for name, status in statuses.items() if status == "wrong"]
    if wrong and not notes:
        first = problem.label(wrong[0])
        notes.append(f"Work {first} again, or compare yours with the solution's steps.")
    if "follow-through" in statuses.values():
        notes.append(FOLLOWS)
    notes = [*(note for _, note in unmarked.values()), *notes]
    summary = _summary(list(statuses.values()), len(problem.figures))
    return {"statuses": statuses, "summary": summary, "notes": notes}


def _summary(statuses: list[str], total: int) -> str:
    """A count of the marks, such as "3 right, 1 wrong, 14 still to do."."""
    if not statuses:
        return "Type at least one figure. Begin with the first, and mark as you go."
    if statuses.count("right") == total:
        return f"All {total} figures are right."
    kinds = ("right", "follow-through", "wrong", "unreadable", "too short")
    counts = [f"{statuses.count(kind)} {kind}" for kind in kinds if kind in statuses]
    if left := total - len(statuses):
        counts.append(f"{left} still to do")
    return ", ".join(counts) + "."


def stepper(setup: Choices) -> Reply:
    """The state that the Stepper's JavaScript shows."""
    p = setups.problem(setup)
    return stepper_state(p.net, p.x, p.t, p.rate, p.loss, p.notation)


def derivation(setup: Choices, which: str) -> Reply:
    """One of `pose`'s derivations, with this network's numbers and a diagram of the factors."""
    p = setups.problem(setup)
    asked = _derivations(p)[which]
    steps = derive(**asked, loss=p.loss, notation=p.notation, net=p.net, x=p.x, t=p.t)
    return {"html": steps.html(katex=True), "svg": steps.diagram().svg()}


def formula(setup: Choices, which: str, text: str) -> Reply:
    """The verdict on a typed answer to one of `pose`'s formulas."""
    problem = setups.problem(setup)
    question = _formulas(problem)[which]
    verdict = check_formula(text, **question, notation=problem.notation, net=problem.net)
    return {"ok": verdict.ok, "html": verdict._repr_html_()}


def derivative(text: str, of: str, wrt: str) -> Reply:
    """The verdict on a typed derivative."""
    verdict = check_derivative(text, of, wrt.strip())
    return {"ok": verdict.ok, "html": verdict._repr_html_()}


def _derivations(problem: Problem) -> dict[str, dict[str, Any]]:
    """`derive`'s arguments for each δ, update and slope, the last unit first."""
    step = problem.solution.step
    deltas: dict[str, dict[str, Any]] = {}
    others: dict[str, dict[str, Any]] = {}
    for j, unit in reversed(step.network.units.items()):
        s, role = subscript(j), "output" if j in step.example.t else "hidden"
        deltas[f"δ{s} ({role} unit)"] = {"what": f"{role}-delta", "unit": j}
        for i in unit.w:
            others[f"Δw{subscript(i, j)}"] = {"what": "weight-update", "unit": j, "source": i}
        others[f"Δ{step.notation.offset}{s}"] = {"what": "threshold-update", "unit": j}
        if not step.activation(j).is_softmax:
            others[f"f′ at unit {j}"] = {"what": "slope", "unit": j}
    return deltas | others


def _formulas(problem: Problem) -> dict[str, dict[str, Any]]:
    """`check_formula`'s arguments for each formula that the problem needs."""
    step = problem.solution.step
    asked: dict[str, dict[str, Any]] = {}
    slopes: dict[str, dict[str, Any]] = {}
    for j in reversed(step.network.units):
        f = step.activation(j)
        if j in step.example.t:
            question = {"question": "output-delta", "activation": f, "loss": problem.loss}
            asked[f"δ of an output unit ({f}, {problem.loss.replace('_', ' ')})"] = question
        else:
            asked[f"δ of a hidden unit ({f})"] = {"question": "hidden-delta", "activation": f}
        if not f.is_softmax:
            slopes[f"f′, the slope of {f}"] = {"question": "slope", "activation": f}
    asked["Δw, the change in a weight"] = {"question": "weight-update"}
    change = f"Δ{step.notation.offset}, the change in a {offset_word(step.notation)}"
    return asked | {change: {"question": "threshold-update"}} | slopes
