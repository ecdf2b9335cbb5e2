"""What a homework asks for, and the grade that a student's files get for it.

Where the work might be in several of their files, each is tried. Those that hold none are passed
over. If the rest get different scores, the lecturer has to choose.
"""

import inspect
import re
import runpy
import sys
from collections import ChainMap
from collections.abc import Callable, Mapping
from contextlib import chdir, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from pathlib import Path
from statistics import fmean
from types import ModuleType
from typing import Any

from autograd import Value
from autograd.usercode import is_users, user_location
from deltagrad.gradebook import Grade
from deltagrad.grading.engines.grader import grade_engine
from deltagrad.grading.engines.runs import EngineRun
from deltagrad.grading.functions.cases import NetworkCase
from deltagrad.grading.functions.grader import grade_deltas, grade_step
from deltagrad.grading.handins.forbidden_calls import forbidden_calls, forbidden_part, is_handed_in
from deltagrad.grading.handins.loading import GRACE, Namespace, load, with_written_cells
from deltagrad.grading.verdict import Verdict
from deltagrad.runner import Failure, UnreadableFile, guarded, watched

GRADERS: dict[str, Any] = {"deltas": grade_deltas, "step": grade_step, "engine": grade_engine}
SAFE_EXAMPLES = NetworkCase, EngineRun  # they never show a mended line, so students may see them
NO_WORK = {"not-found", "undecided", "unreadable"}  # what a file gets that is not the homework
MAX_NOTES = 5


@dataclass(frozen=True)
class Task:
    """A homework, and the limits of one hand-in.

    `kind` is "training", the path of a lecturer's file, or one of the `GRADERS`, which is given
    the student's definition of `name`, and the `settings`.
    """

    kind: str
    name: str
    settings: dict[str, Any]
    seconds: float
    megabytes: int

    def check(self) -> None:
        """Raise ValueError now for a fault that would otherwise be blamed on every student."""
        if self.name and not self.name.isidentifier():
            raise ValueError(f"--name takes a name such as deltas, not {self.name!r}")
        if not 0 < self.seconds <= 3600:
            raise ValueError(f"--timeout is above 0 and up to 3600, not {self.seconds:g}")
        if not 256 <= self.megabytes <= 2**20:
            raise ValueError(f"--memory is from 256 to {2**20} MB, not {self.megabytes}")
        if self.kind in GRADERS:
            GRADERS[self.kind](Value, **self.settings)
        elif self.kind != "training":
            _run_task_file(Path(self.kind))

    def grade(self, files: list[Path], skipped: list[str], report: Callable[..., None]) -> Grade:
        """Grade a student's scripts and notebooks. Each step is reported with its time limit."""
        files, grades, notes = with_written_cells(files), {}, list[str]()
        if self.kind == "training":
            from deltagrad.grading.training.grader import grade_training

            for path in files:
                report(self.seconds + GRACE)
                grades[path] = self._run(grade_training, path)
        else:
            if grader := GRADERS.get(self.kind):
                names = {self.name}
                task = {"grade": lambda handin: grader(getattr(handin, self.name), **self.settings)}
            else:  # it may ask for any name that it has after a dot, or in quotes
                task, text = _run_task_file(Path(self.kind)), Path(self.kind).read_text("utf-8")
                names = set(re.findall(r"[.'\"](\w+)", text))
            spaces = load(files, names, self.seconds, skipped, report, notes)
            for path, space in spaces.items():
                report(self.seconds + GRACE)
                grades[path] = self._grade_definitions(task, ChainMap(space, *spaces.values()))

        held = {p: g for p, g in grades.items() if g.score or NO_WORK.isdisjoint(g.mistakes)}
        grade = next(iter((held or grades).values()))
        if len({other.score for other in held.values()}) > 1:
            each = [f"{p.name} scores {g.score:.2g}. {g.feedback}" for p, g in held.items()]
            grade = failed("undecided", "\n\n".join(["Which of your files is meant?", *each]))
        return replace(grade, feedback="\n".join([grade.feedback, *notes[:MAX_NOTES]]))

    def _grade_definitions(self, task: Namespace, space: Mapping[str, Any]) -> Grade:
        """Call the task's `grade` with a module that notes each definition that it is asked for."""
        handin, asked = ModuleType("handin"), dict[str, Any]()

        def ask(name: str) -> Any:
            if name not in space or (name == self.name and not callable(space[name])):
                asked[name] = None
                raise AttributeError(f"Your file defines no `{name}`", name=name, obj=handin)
            return asked.setdefault(name, space[name])

        def grade_what_is_there(handin: ModuleType) -> Any:
            """Start again with a stand-in for what is missing, so that the other parts count."""
            try:
                return task["grade"](handin)
            except AttributeError as error:
                if error.obj is not handin:
                    raise
                setattr(handin, str(error.name), partial(_raise, NameError(error)))
                return grade_what_is_there(handin)

        vars(handin)["__getattr__"] = ask
        calls: list[str] = []
        may_borrow = task.get("ALLOW_BORROWING")
        # In this order: a traced watchdog can hang.
        with watched(), nullcontext() if may_borrow else forbidden_calls(calls):
            grade = self._run(grade_what_is_there, handin)
        ours = [*filter(None, map(forbidden_part, asked.values())), *calls]
        if ours and not may_borrow:
            text = f"Your work uses the course's own code: {ours[0]}. Work it out yourself."
            return failed("borrowed", text)
        missing = [f"`{name}`" for name in asked if asked[name] is None and name[0] != "_"]
        if grade.score == 1 or not missing:
            return grade
        own = [name for name in space if getattr(space[name], "__module__", 0) == space["__name__"]]
        text = f"Your file defines no {' or '.join(missing)}."
        text += f" It has: {', '.join(own):.200}." if own else ""
        if not any(map(callable, asked.values())):
            return failed("not-found", text)
        mistakes = ["not-found", *grade.mistakes]
        return replace(grade, mistakes=mistakes, feedback=f"{text}\n{grade.feedback}")

    def _run(self, grader: Callable[[Any], Any], work: object) -> Grade:
        """The grade for a grader's verdict, or for the mean of its list of them."""
        try:
            result = guarded(grader, work, max_seconds=self.seconds, max_bytes=inf)
        except Failure as failure:
            if isinstance(failure.error, UnreadableFile):
                return failed("unreadable", str(failure.error))
            if failure.location and is_handed_in(failure.location.file):
                return failed("timeout" if failure.endless else "crash", failure.text)
            if failure.endless:
                return self.out_of_time()
            why = failure.text.replace("Your code", "The homework's own check", 1)
            return failed("undecided", f"{why}\nDoes your code return what was asked for?")
        verdicts = list(result) if isinstance(result, list | tuple) else [result]
        if not (verdicts and all(isinstance(verdict, Verdict) for verdict in verdicts)):
            raise BadTask(f"`grade` must return a verdict or a list of them, not {result!r:.60}")
        mistakes = [m for v in verdicts for m in (["undecided"] if v.undecided else v.mistakes)]
        parts = list(map(_feedback, verdicts))
        if len(parts) > 1:
            parts = [f"Part {number}. {part}" for number, part in enumerate(parts, 1)]
        score = fmean(verdict.score for verdict in verdicts)
        return Grade("", score, list(dict.fromkeys(mistakes)), "\n\n".join(parts))

    def out_of_time(self) -> Grade:
        """The grade of a check that had to be ended."""
        text = f"Your code did not finish within the time limit of {self.seconds:g} s."
        return failed("timeout", f"{text} Look for a loop that never ends, or needless work.")


class BadTask(ValueError):
    """The lecturer's file is at fault, so nobody is graded."""


def failed(mistake: str, feedback: str) -> Grade:
    """A score of 0, for a student who is yet to be named."""
    return Grade("", 0, [mistake], feedback)


def _raise(error: Exception, *_: object, **__: object) -> None:
    raise error


def _feedback(verdict: Verdict) -> str:
    """The verdict as the student reads it: with a failing example, but never a mended line."""
    if verdict.ok:
        return verdict.summary
    place, summary = verdict.location, verdict.summary
    if place and not isinstance(verdict.counterexample, SAFE_EXAMPLES):
        if place.text not in summary:
            summary += f"\n\n{place.line:5}    {place.text}"
        verdict = replace(verdict, summary=summary, counterexample=None)
    return str(verdict)


def _run_task_file(path: Path) -> Namespace:
    """Run it in its own folder. Its modules are then forgotten, as a student's may share a name."""
    if not path.is_file():
        raise BadTask(f"--task takes {', '.join(GRADERS)}, training or a .py file, not {path.name}")
    modules = set(sys.modules)
    sys.path.insert(0, str(path.parent))
    try:
        with chdir(path.parent):
            task = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        where = user_location(error) or path.name
        raise BadTask(f"the task fails at {where}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.parent))
        for name in list(filter(is_users, set(sys.modules) - modules)):
            del sys.modules[name]
    if not (callable(task.get("grade")) and inspect.signature(task["grade"]).parameters):
        raise BadTask(f"{path.name} has to define a function grade(handin)")
    return task
