"""What a grader found, and how it reads. All the graders give this one kind of verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from autograd.usercode import Location
from autograd.views import Block, Document, Table, number
from deltagrad.mistakes import MISTAKES


@dataclass(frozen=True, repr=False)
class Verdict(Document):
    """What a grader found. It is true if the code is right."""

    summary: str
    """What was found, in words."""
    mistakes: list[str] = field(default_factory=list)
    """Their names. "unknown" stands for any that has none, and for a crash."""
    counterexample: Any = None
    """Has `blocks()`, to print, and `diagram()`, which gives a Diagram or None."""
    where: str | None = None
    """The first figure that is wrong, such as δ₃; None after a crash or a wrong shape."""
    yours: float | None = None
    """Your value of that figure."""
    right: float | None = None
    """Its right value."""
    _: KW_ONLY
    location: Location | None = None
    """The first wrong line, if one is known. `file` and `line` are its parts."""
    stages: Mapping[str, bool] = field(default_factory=dict)
    """Whether each part of the task was passed."""
    notes: list[str] = field(default_factory=list)
    """What was not checked, and limits that are no mistake."""
    undecided: bool = False
    """The grader cannot tell: the code is called neither right nor wrong."""
    hints: Sequence[str] = ()
    """Nudges towards the mistakes. If none are given, they are looked up by name."""
    reading: Any = None
    """How `grade_model` understood the code."""
    operation: str | None = None
    """The operation that `grade_engine` found at fault."""
    missing: list[str] = field(default_factory=list)
    """The operations that `grade_engine` did not find."""

    def __post_init__(self) -> None:
        hints = self.hints or [MISTAKES[name].hint for name in self.mistakes if name in MISTAKES]
        object.__setattr__(self, "hints", list(hints))
        object.__setattr__(self, "mistakes", list(self.mistakes))

    @property
    def ok(self) -> bool:
        """Is the code right?"""
        return not self.mistakes and not self.undecided

    def __bool__(self) -> bool:
        return self.ok

    @property
    def file(self) -> str | None:
        """The file or the cell that holds the first wrong line, or None."""
        return self.location.file if self.location else None

    @property
    def line(self) -> int | None:
        """The number of that line, or None."""
        return self.location.line if self.location else None

    @property
    def mistake(self) -> str | None:
        """The first mistake, or None."""
        return next(iter(self.mistakes), None)

    @property
    def hint(self) -> str | None:
        """The first hint, or None."""
        return next(iter(self.hints), None)

    @property
    def score(self) -> float:
        """The share of the stages passed, from 0 to 1. It is 1 only if the code is right."""
        if self.ok:
            return 1.0
        passed = sum(self.stages.values())
        # A fault that no stage caught counts as one more stage, failed.
        return passed / max(len(self.stages), passed + 1)

    def blocks(self) -> list[Block]:
        """The text and tables that are printed."""
        blocks: list[Block] = [self.summary]
        if self.counterexample is not None:
            blocks += self.counterexample.blocks()
        if self.where:
            row = [self.where, number(self.yours), number(self.right)]
            blocks.append(Table(["first wrong figure", "yours", "right"], [row]))
        # "Work it on paper" is no help with a crash.
        blocks += [f"Hint: {h}" for h in self.hints if self.where or h != MISTAKES["unknown"].hint]
        if self.stages:
            marks = [f"{name}: {'passed' if ok else 'not yet'}" for name, ok in self.stages.items()]
            blocks.append("\n  ".join([f"Score {self.score:.2g} of 1, from these stages:", *marks]))
        if self.notes:
            blocks.append("\n".join(self.notes))
        return blocks

    def _repr_html_(self) -> str:
        try:
            diagram = None if self.counterexample is None else self.counterexample.diagram()
            picture: str = "" if diagram is None else diagram.with_fallback()
        except OSError:  # without Graphviz, the words still stand
            picture = ""
        return self.html() + picture


class CannotTell(Exception):
    """Ends a check that can call the code neither right nor wrong. The message says why."""


def cannot_tell(reason: object) -> Verdict:
    """The verdict that calls the code neither right nor wrong, for this reason."""
    return Verdict(f"Cannot tell. {reason}", undecided=True)


def not_right_yet(mistakes: Sequence[str]) -> str:
    """The summary that names these mistakes."""
    noun = "mistakes" if len(mistakes) > 1 else "mistake"
    return f"Not right yet. The {noun}: {', '.join(mistakes)}."
