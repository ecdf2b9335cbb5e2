"""Check your training script and name the wrong line, or check a network's delta terms."""

import argparse
import itertools
import json
from pathlib import Path
from typing import cast

import nn
from autograd import Diagram
from autograd.views import Document, printable
from deltagrad.lesson.worked_step import han_kamber
from deltagrad.numerals import parse_number
from nn.lecture import LOSSES, NOTATIONS, wiring_of

DEFAULT_RATE = 0.1
IN_JSON = "ok", "undecided", "summary", "mistakes", "file", "line", "hints", "notes", "score"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's options to its parser."""
    add = parser.add_argument
    add(
        "file",
        nargs="?",
        type=Path,
        help="a script or a notebook, which is run with your rights, and whose own arguments go "
        "after --; or a network's JSON file (default: Han and Kamber's example)",
    )
    add("--json", action="store_true", help="print the verdict on a script as one JSON object")
    add("--input", help="one number for each input, such as 1,0,1")
    add("--target", help="one number for each output; for softmax, also a class's index or name")
    add(
        "--loss",
        choices=list(LOSSES),
        help="default: cross_entropy for softmax, else squared_error",
    )
    add("--notation", choices=list(NOTATIONS), default="threshold", help="default: threshold")
    add("--rate", type=float, help=f"for the updates (default: {DEFAULT_RATE}, or the book's)")
    add("--diagram", type=Path, help="a .svg, .png, .pdf or .dot file (default: network.svg)")


def run(options: argparse.Namespace) -> int:
    """Gives 0 if the file is right, 1 if it is wrong, and 3 if that cannot be told."""
    if options.file and options.file.suffix.lower() != ".json":
        return _check_code(options)
    if options.json or options.others:
        raise ValueError("--json, and arguments after --, are for a script or a notebook")
    return _check_network(options)


def _check_code(options: argparse.Namespace) -> int:
    from deltagrad.grading.files import grade_file  # a network's check need not wait for NumPy

    if options.input or options.target or options.loss or options.diagram or options.rate:
        raise ValueError("those options are for a network's JSON file; a script needs none")
    verdict = grade_file(options.file, options.others)
    if options.json:
        print(json.dumps({name: getattr(verdict, name) for name in IN_JSON}))
    else:
        print(verdict)
    return 3 if verdict.undecided else int(not verdict.ok)


def _check_network(options: argparse.Namespace) -> int:
    net: nn.Module
    t: list[float] | float
    if options.file is None:
        net, x, t, rate = han_kamber()
        title = "Han and Kamber's 3-2-1 network (Data Mining, 3rd edition, example 9.1)"
    else:
        net, x, t, rate, title = nn.load(options.file), [], [], DEFAULT_RATE, options.file
        if options.input is None or options.target is None:
            raise ValueError("give an example for your network, as in --input 1,0,1 --target 1")
    if options.input is not None:
        x = _numbers(options.input, "--input")
    if options.target is not None:
        t = _target(options.target, net)

    report = nn.check_deltas(net, x, t, options.loss, options.notation)
    updates = report.updates(rate if options.rate is None else options.rate)
    shown = [", ".join(f"{n:g}" for n in row) for row in (x, report.example.t.values())]
    heading = f"{title}\ninput {shown[0]}; target {shown[1]}"
    print(Document(heading, *report.figures(), *updates.blocks(), report.verdict), end="\n\n")

    try:
        diagram = nn.draw(net, x, t, options.loss, notation=options.notation)
    except ValueError as error:  # too big to read, which takes nothing from the check
        print(printable(f"No diagram: {error}"))
    else:
        print(printable(f"Diagram: {_save(diagram, options.diagram)}"))
    return 0 if report.ok else 1


def _save(diagram: Diagram, path: Path | None) -> Path:
    """Unless told where, take a name under which no other picture is lost."""
    if path is None:
        content = diagram.render("svg")
        names = (Path(f"network{f'-{n}' if n > 1 else ''}.svg") for n in itertools.count(1))
        path = next(name for name in names if not name.exists() or name.read_bytes() == content)
    return diagram.save(path)


def _numbers(text: str, option: str) -> list[float]:
    numbers = [parse_number(part) for part in text.strip("[]() ").split(",")]
    if None in numbers:
        raise ValueError(f"{option} takes numbers with commas between, not {text!r}")
    return cast(list[float], numbers)


def _target(text: str, net: nn.Module) -> list[float] | float:
    softmax = wiring_of(net).softmax
    if softmax and net.output_names and text in net.output_names:
        return net.output_names.index(text)
    numbers = _numbers(text, "--target")
    return numbers[0] if softmax and len(numbers) == 1 else numbers
