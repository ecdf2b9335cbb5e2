"""What every form needs to know about a recording. All of it is read off the table's rules.

One pass in the order of computing finds the nodes that differ from row to row, those that need a
gradient, and those that must be checked for NaN and infinity. Few must: these survive + − ×, so a
node is covered by any such operation that it feeds.

A second pass groups like operations at the same depth, so that a group can be one NumPy call. Dot
products that share one side make a matrix times a vector, and where one matrix is used on several
vectors, as at each position of a text, those make one product too.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, compress, repeat
from math import nan
from typing import Any, NamedTuple

import numpy as np

from autograd import ops
from autograd.compiler.recording import CompileError, RecordedGraph
from autograd.ops import Op
from autograd.probability import MAX, SOFTMAX, SOFTMAX_NLL
from autograd.support.formula import SYMBOLS, Formula, Term, is_number
from autograd.value import Constant, Value

SUMS = (ops.TOTAL, ops.DOT)
REDUCTIONS = (*SUMS, MAX)
KEEP_NAN = (*SUMS, ops.ADD, ops.SUB, ops.MUL, ops.NEG, SOFTMAX_NLL)
MAX_MATRICES = 8  # at one depth; beyond that, one gathered product beats many small ones


class Group(NamedTuple):
    """Nodes of one operation, none of which needs another."""

    op: Op
    nodes: list[Value]
    matrix: Sequence[Sequence[Value]] = ()
    vectors: Sequence[Sequence[Value]] = ()
    """In a matrix product, the nodes are each line times the first vector, then the next, ..."""
    layout: tuple[int, int, int] | None = None
    """If the matrix lies evenly among one kind of leaf: its start and steps down and across."""

    @property
    def arguments(self) -> int:
        return sum(len(node.args) for node in self.nodes)

    @property
    def suits_a_loop(self) -> bool:
        """Is it a matrix product that the native form runs as a loop, and does not write out?"""
        return bool(self.layout) and len(self.matrix) > 1 and self.arguments > 16


class Plan:
    """A recording, with what has been found out about it."""

    def __init__(self, recording: RecordedGraph) -> None:
        self.recording = recording
        self.parameters = {node: i for i, node in enumerate(recording.parameters)}
        self.captured = {node: i for i, node in enumerate(recording.captured)}
        self.requires_grad = set(recording.parameters)
        """The nodes through which a gradient can reach a parameter."""
        self.batched = set(recording.inputs)
        """The nodes that differ from row to row."""
        covered = set(recording.outputs)
        for node in recording.steps:
            if not self.batched.isdisjoint(node.args):
                self.batched.add(node)
            if not self.requires_grad.isdisjoint(_with_a_slope(node)):
                self.requires_grad.add(node)
            covered.update(_covered_by(node))
        nodes = (*recording.inputs, *recording.parameters, *recording.steps)
        self.checked = [node for node in nodes if node not in covered]
        """If these and the outputs are finite, so is every node."""
        by_number = {node._data: node for node in recording.constants}
        # Each dot(row, [*x, -1]) makes a −1 of its own, yet they all share one vector.
        self._same_constant = {node: by_number[node._data] for node in recording.constants}
        self.groups = self._grouped()
        """In the order of computing."""

    def edges(self, node: Value, terms: Mapping[Value, Any]) -> list[tuple[Value, Term]]:
        """The arguments that a gradient must reach, each with its slope in these symbols."""
        assert node.op
        wanted = [arg in self.requires_grad for arg in node.args]
        slopes = slope_terms(node.op, terms[node], [terms[arg] for arg in node.args], wanted)
        return [(a, s) for a, s in zip(node.args, slopes) if not is_number(s, 0)]

    def _grouped(self) -> list[Group]:
        depth: dict[Value, int] = defaultdict(int)
        alike: dict[tuple[Any, ...], list[Value]] = defaultdict(list)
        for node in self.recording.steps:
            depth[node] = 1 + max(map(depth.__getitem__, node.args), default=0)
            roles = [node] if node.op in REDUCTIONS else node.args  # sums of any length go together
            kinds = [(n in self.batched, n in self.requires_grad) for n in roles]
            zeroth_power = node.op is ops.POW and _is_zero(node.args[1])  # it has its own rule
            alike[depth[node], node.op, not node.args, zeroth_power, *kinds].append(node)
        groups = []
        for key in sorted(alike, key=lambda key: key[0]):
            op, nodes = key[1], alike[key]
            groups += self._matrix_products(nodes) if op is ops.DOT else [Group(op, nodes)]
        return groups

    def _matrix_products(self, dots: list[Value]) -> list[Group]:
        same = self._same_constant
        by_vector: dict[tuple[Value, ...], list[Any]] = defaultdict(list)
        for node in dots:
            line, vector = halves(node.args)
            if not self.batched.isdisjoint(line):
                line, vector = vector, line
            if line and self.batched.isdisjoint(line):
                by_vector[tuple(map(same.get, vector, vector))].append((node, line))
        by_matrix: dict[tuple[Any, ...], list[Any]] = defaultdict(list)
        for vector, pairs in by_vector.items():
            nodes, matrix = zip(*pairs)
            by_matrix[matrix].append((nodes, vector))
        products = []
        for matrix, uses in by_matrix.items():
            nodes, vectors = zip(*uses)
            layout = _layout(matrix, self.parameters) or _layout(matrix, self.captured)
            products.append(Group(ops.DOT, [*chain(*nodes)], matrix, vectors, layout))
        largest = sorted(products, key=lambda group: -len(group.nodes))
        groups = largest if len(largest) <= MAX_MATRICES else largest[:1]
        taken = {node for group in groups for node in group.nodes}
        rest = [node for node in dots if node not in taken]
        return [*groups, Group(ops.DOT, rest)] if rest else groups


def _layout(matrix: Any, places: Mapping[Value, int]) -> tuple[int, int, int] | None:
    """As in `Group`. It may be stored by lines, or by columns as a table for `select` is."""
    found = np.array([list(map(places.get, line, repeat(-1))) for line in matrix])
    (count, length), start = found.shape, int(found[0, 0])
    across = int(found[0, 1]) - start if length > 1 else 1
    down = int(found[1, 0]) - start if count > 1 else length if across == 1 else 1
    if found.min() < 0 or not ((across == 1 and down >= length) or (down == 1 and across >= count)):
        return None
    even = start + down * np.arange(count)[:, None] + across * np.arange(length)
    return (start, down, across) if (found == even).all() else None


def halves(args: Any) -> tuple[Any, Any]:
    """The two vectors of a dot product, from its arguments."""
    return args[: len(args) // 2], args[len(args) // 2 :]


def slope_terms(op: Op, result: Term, args: list[Term], wanted: list[bool]) -> list[Term]:
    """An operation's slopes, as formulas of these symbols. One that is not wanted is 0."""
    try:
        slopes = op.slopes_in(SYMBOLS, result, args, wanted)
        return [slope if want else 0.0 for slope, want in zip(slopes, wanted)]
    except (ArithmeticError, ValueError):  # the eager engine will say whether it matters
        return [nan if want else 0.0 for want in wanted]


def _is_zero(node: Value) -> bool:
    return type(node) is Constant and not node._data


def _covered_by(node: Value) -> Iterable[Value]:
    """The arguments that must be finite if this result is."""
    if not node.op or any(map(_is_zero, node.args)):  # a product with 0 is folded away, NaN and all
        return ()
    if node.op in KEEP_NAN:
        return node.args
    # x / ∞ is finite; and a loss from logits is finite only if its probability is.
    return node.args[:1] if node.op in (ops.DIV, SOFTMAX) or node.op.bypassed_slope else ()


def _with_a_slope(node: Value) -> Iterable[Value]:
    if node.op in REDUCTIONS:
        return () if node.op is MAX else node.args
    return compress(node.args, _has_slopes(node.op, len(node.args)))


@lru_cache(maxsize=256)
def _has_slopes(op: Op, count: int) -> list[bool]:
    """Every rule is first tried here, so one that needs plain floats is refused at once."""
    symbols: list[Term] = [Formula(f"arg{i}") for i in range(count)]
    try:
        op.value(SYMBOLS, *symbols)
        slopes = slope_terms(op, Formula("y"), symbols, [True] * count)
    except TypeError as error:
        raise CompileError(f"cannot compile this function: {error}") from error
    return [not is_number(slope, 0) for slope in slopes]
