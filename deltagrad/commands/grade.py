"""Grade a class's .py and .ipynb hand-ins. This is no sandbox: their code runs as you."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from autograd.views import printable
from deltagrad import gradebook
from deltagrad.gradebook import Grade
from deltagrad.grading.handins.downloads import HandIn, files_in, find_handins, is_code
from deltagrad.safe_files import replace_files
from nn.lecture import LOSSES

if TYPE_CHECKING:
    from deltagrad.grading.handins.tasks import Task
    from deltagrad.roster import Roster

DEFAULT_NAMES = {"deltas": "deltas", "step": "step", "engine": "Value"}
NETWORK = ("activation", "output", "loss", "hidden_layers")
SETTINGS = {"deltas": NETWORK, "step": NETWORK, "engine": ("require",)}
# If nobody passes, and so many fail in one way, the task is the likely cause.
MIN_ALIKE, MIN_SHARE_ALIKE = 3, 0.75


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("handins", type=Path, help="a download, zipped or not; a folder of files; or one file")
    tasks = "deltas, step, engine, training, or a .py file of yours that defines grade(handin)"
    add("--task", required=True, help=tasks)
    add("--name", help="of their function or class (default: deltas, step or Value)")
    given = "a file or folder of yours, such as data, to put beside each hand-in"
    add("--give", type=Path, action="append", default=[], help=given)
    gradebook.add_arguments(parser)
    add("--timeout", type=float, help="processor seconds for a check (default: 10; training: 60)")
    add("--memory", type=int, default=2048, help="megabytes for each, on Linux (default: 2048)")
    add("--activation", help="of the hidden units (default: sigmoid)")
    add("--output", help="activation of the outputs (default: sigmoid; softmax for cross_entropy)")
    add("--loss", choices=list(LOSSES))
    add("--hidden-layers", type=int, help="try only networks with this many (default: any)")
    operations = "operations that an engine must have, such as tanh,exp,/"
    add("--require", action="extend", type=lambda s: s.replace(",", " ").split(), help=operations)


def run(options: argparse.Namespace) -> int:
    # These are slow to load, so the other commands do without.
    from deltagrad.grading.handins.pool import grade_handins
    from deltagrad.roster import read_roster

    given = [path.resolve(strict=True) for path in options.give]
    task = _task(options)
    task.check()

    for_gradescope, notes = options.out.suffix.lower() == ".json", list[str]()
    if for_gradescope and (options.roster or options.feedback):
        raise ValueError("--out results.json is for one hand-in, with no --roster or --feedback")
    if any(path and is_code(path) for path in (options.out, options.upload)):
        raise ValueError("grades go into a file such as grades.csv, and never over code")
    if not options.handins.exists():
        raise ValueError(f"there is no file or folder {options.handins}")
    roster = options.roster and read_roster(options.roster, options.encoding, notes, options.sheet)
    title = task.name or Path(options.task).stem
    book = gradebook.Gradebook(options, title, roster, [options.handins, *given])
    if sys.platform != "linux":
        notes.append("There is no limit on memory here: --memory works on Linux only.")

    with TemporaryDirectory(prefix="deltagrad-") as scratch:
        handins = [HandIn([], files=files_in(options.handins))]
        if not for_gradescope:
            feedback = [options.feedback.resolve()] if options.feedback else []
            own = [Path(task.kind), *given, *feedback]
            handins = find_handins(options.handins, Path(scratch), own, notes)
        if not handins:
            raise ValueError(f"there is no .py or .ipynb file in {options.handins}")
        _say(*notes)
        grades = grade_handins(handins, task, given)

    if for_gradescope:  # it shows a test's output as plain text
        score, output = grades[0].score * book.points, grades[0].feedback
        test = {"name": book.title, "score": score, "max_score": book.points, "output": output}
        results = {"score": score, "tests": [test | {"visibility": "visible"}]}
        replace_files({options.out: json.dumps(results, indent=2).encode()})
        print(printable(f"{gradebook.summary(grades)}\nGrades: {options.out}"))
        return 0
    doubt = _doubt_about_the_task(grades)
    grades = [replace(g, is_final=not doubt and "undecided" not in g.mistakes) for g in grades]
    print(printable(book.write(list(_rows(handins, grades, roster)))), flush=True)
    _say(doubt)
    return 1 if doubt else 0


def _task(options: argparse.Namespace) -> "Task":
    """What --task and the options that go with it ask for."""
    from deltagrad.grading.handins.tasks import Task

    kind, chosen = options.task, {k: v for k, v in vars(options).items() if v is not None}
    settings = {key: chosen[key] for key in (*NETWORK, "require") if key in chosen}
    allowed = ("name", *SETTINGS[kind]) if kind in SETTINGS else ()
    for key in chosen.keys() & {"name", *settings} - {*allowed}:
        raise ValueError(f"--{key.replace('_', '-')} does not go with --task {kind}")
    name = options.name or DEFAULT_NAMES.get(kind, "")
    if kind not in (*DEFAULT_NAMES, "training"):
        kind = str(Path(kind).resolve())
    seconds = chosen.get("timeout", 60 if kind == "training" else 10)
    return Task(kind, name, settings, seconds, options.memory)


def _rows(handins: list[HandIn], grades: list[Grade], roster: "Roster | None") -> Iterator[Grade]:
    """A row for each author, under their name on the roster if they are found there."""
    namesakes = Counter(author[0] for handin in handins for author in handin.authors)
    for handin, grade in zip(handins, grades):
        for student, *ids in handin.authors:
            row = replace(grade, student=student, page=handin.page)
            if ids and namesakes[student] > 1:
                row = replace(row, student=f"{student} ({ids[0]})")
            elif namesakes[student] > 1:
                file = next(iter(handin.files))
                _say(f"{student} has {namesakes[student]} rows. {file}: {grade.score:.2g}")
                row = replace(row, feedback=f"This row is for {file}.\n{grade.feedback}")
            try:
                if roster:
                    # Moodle gives a group's name, with a number that may be some student's too.
                    is_cell = any(student in cells for cells in roster.table)
                    ids = [] if is_cell and not roster.find(student) else ids
                    row = replace(row, student=roster.identify(*ids, student))
            except LookupError as error:
                _say(str(error))
                row = replace(row, is_final=False)
            yield row


def _doubt_about_the_task(grades: list[Grade]) -> str:
    tried = [grade for grade in grades if "unreadable" not in grade.mistakes]
    counts = Counter(mistake for grade in tried for mistake in grade.mistakes)
    for mistake, count in counts.most_common(1):
        is_general = count >= max(MIN_ALIKE, MIN_SHARE_ALIKE * len(tried))
        if is_general and not any(grade.score == 1 for grade in grades):
            example = next(grade.feedback for grade in tried if mistake in grade.mistakes)
            return (
                f"\nNobody passed, and {count} of {len(grades)} hand-ins fail in the same way, so "
                f"the task is the likely cause. One of them got this:\n\n{example:.600}\n\n"
                "No grade is final, and an upload has no points. Check --task and its options. If "
                "they are right, add your own solution to the hand-ins, and grade again."
            )
    return ""


def _say(*notes: str) -> None:
    for note in filter(None, notes):
        print(printable(note), file=sys.stderr)
