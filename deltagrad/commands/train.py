"""Train a network on your own table, and report how it does on rows that it has not seen."""

import argparse
from pathlib import Path

import deltagrad
import nn
from autograd.text import printable
from nn.validation import whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, help="a CSV or TSV file with a header")
    add("--target", required=True, help="the column to predict")
    add("--seed", type=int, default=0)
    add("--save", type=Path, help="a JSON file for the trained network")
    add("--task", choices=["classify", "regress"], help="default: decided by the target's values")
    add("--ignore", action="append", default=[], metavar="COLUMN", help="may be given many times")
    add(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="'.' or ',', if the file leaves it open",
    )
    add(
        "--hidden",
        type=int,
        nargs="*",
        default=[32, 32],
        help="units in each hidden layer (default: 32 32)",
    )
    add("--epochs", type=int, help="at most this many (default: by the table's size)")
    add("--rate", type=float, default=0.01, help="for Adam (default: 0.01)")


def run(options: argparse.Namespace) -> int:
    if options.save:
        if not options.save.parent.is_dir() or options.save.is_dir():
            raise ValueError(f"cannot save to {options.save}: name a file in a folder that exists")
        if options.save.exists() and options.save.samefile(options.table):
            raise ValueError("--save names the table itself, which would be lost")
    seed = whole_number(options.seed, "the seed", least=0)
    data = deltagrad.datasets.read_table(
        options.table, options.target, options.task, options.ignore, options.decimal
    )
    fit = deltagrad.fit_table(data, tuple(options.hidden), options.epochs, options.rate, seed)
    print(fit)
    if options.save:
        nn.save(fit.net, options.save)
        print(printable(f"Saved: {options.save}"))
    return 0
