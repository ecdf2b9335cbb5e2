"""`explain`: the chain rule, written out node by node.

It goes back through the graph as the engine does, but what gathers at a node is a list of its uses
in place of a number. When the node's turn comes, they are written out as one sum. A local slope's
formula comes from running the operation's rule on symbols.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from itertools import chain
from math import isfinite
from typing import Any, NamedTuple

from autograd import ops, probability
from autograd.backward import graph
from autograd.higher_order import variable_behind
from autograd.support import downstream, errors, require_unchanged, slopes
from autograd.support.formula import SYMBOLS, Formula, Term, is_call, is_number
from autograd.support.text import subscript
from autograd.value import Constant, Value
from autograd.views.document import Block, Document, Equation, Heading
from autograd.views.markup import Math, derivative, figure, joined, math, user_label

OPERATORS = {ops.ADD: "+", ops.SUB: "-", ops.MUL: "*", ops.DIV: "/", ops.POW: "pow", ops.NEG: "neg"}
OPERATORS |= {probability.SOFTMAX: "/", probability.MAX: "max"}
SPELLED_OUT = (probability.EXP_SHIFTED, probability.SOFTMAX_NLL, probability.SIGMOID_BCE)
SUM, PRODUCT, POWER, ATOM = 1, 2, 3, 4  # how tightly each binds
INFIX = {"+": (" + ", SUM), "-": (" − ", SUM), "*": (" · ", PRODUCT), "/": (" / ", PRODUCT)}
FUNCTIONS = {"sigmoid": "σ", "log": "ln", "normal_cdf": "Φ", "maximum": "max", "minimum": "min"}


def explain(y: Value, wrt: Value | None = None) -> "Explanation":
    """The chain rule for ∂y/∂wrt, or for every leaf, with its numbers. No .grad is touched.

    The result prints itself, and has `.text()`, `.markdown()` and `.latex()`.
    """
    if not isinstance(y, Value) or not (wrt is None or isinstance(wrt, Value)):
        raise TypeError("explain needs a Value, and for wrt one Value or None")
    return Explanation(y, wrt)


class Use(NamedTuple):
    """One place where a node is an argument of `result`, with the local slope there."""

    result: Value
    formula: Term | None
    slope: float
    passes_on: bool = True  # not so for an output that a cross-entropy's gradient goes around


class Explanation(Document):
    """The document that `explain` gives.

    `forward` and `backward` hold each node's equations in the order of working, `names` its
    symbol, and `gradients` its gradient. `paths` has, for each use of a node: the result, its term
    in the chain rule, and that term's number.
    """

    def __init__(self, y: Value, asked: Value | None) -> None:
        nodes = graph(y)
        require_unchanged(nodes)
        # A bias is not in the graph: its slope is that of its threshold, with the other sign.
        wrt, sign = (None, 1.0) if asked is None else variable_behind(asked, y, set(nodes))
        self._y, self.gradients = y, {y: 1.0}
        self._name_nodes([x for x in dict.fromkeys([*nodes, wrt, asked]) if x is not None])
        self.forward = {node: [self._definition(node)] for node in nodes if node in self.names}
        self.backward: dict[Value, list[Equation]] = {}
        self.paths: dict[Value, list[tuple[Value, Math, float]]] = defaultdict(list)
        totals = self._write_backward(nodes, wrt)

        blocks: list[Block] = [Heading("Forward"), *chain(*self.forward.values())]
        blocks += [Heading("Backward"), *chain(*self.backward.values())]
        if wrt is not None and wrt not in self.backward:
            blocks.append(Equation(self._partial(y, wrt), "1" if wrt is y else "0"))
        if asked is not None and wrt is not None and asked is not wrt:
            self.gradients[asked] = slope = sign * totals.get(wrt, 0.0) + 0.0
            own, negated = _typeset(self._terms[asked]), _typeset(sign * self._terms[wrt])
            signed = ("−" if sign < 0 else "") + self._partial(y, wrt)
            blocks.append(Equation(own, negated, figure(asked._data)))
            blocks.append(Equation(self._partial(y, asked), signed, figure(slope)))
        super().__init__(*blocks)

    def _name_nodes(self, nodes: list[Value]) -> None:
        """Give each node a symbol of its own: its label, x#2 if that is taken, or else v₁, v₂…"""
        self._terms: dict[Value, Any] = {}
        self.names: dict[Value, str] = {}
        labels, taken, uses = {str(node.label) for node in nodes}, {""}, Counter[str]()
        for node in nodes:
            if type(node) is Constant:
                self._terms[node] = node._data
                continue
            stem = label = str(node.label or ("y" if node is self._y and "y" not in labels else ""))
            while label in taken or (label != stem and label in labels):
                uses[stem] += 1
                label = f"{stem}#{uses[stem] + 1}" if stem else f"v{subscript(uses[stem])}"
            self._terms[node], self.names[node] = Formula(label), label
            taken.add(label)

    def _partial(self, top: Value, bottom: Value) -> Math:
        """∂top/∂bottom, in their symbols."""
        return derivative(_typeset(self._terms[top]), _typeset(self._terms[bottom]))

    def _definition(self, node: Value) -> Equation:
        own, result = _typeset(self._terms[node]), figure(node._data)
        if not node.op or not node.args:
            return Equation(own, result)
        formula = _written(node.op, [self._terms[arg] for arg in node.args])
        numbers = _written(node.op, [arg._data for arg in node.args])
        return Equation(own, _typeset(formula), _typeset(numbers), result)

    def _write_backward(self, nodes: list[Value], wrt: Value | None) -> dict[Value, float]:
        """Write and give the gradient of each node between y and `wrt`, or y and the leaves."""
        leaves = [node for node in self.forward if not node.op]
        on_path = downstream(nodes, leaves if wrt is None else [wrt])
        slopes.require_defined(nodes, on_path)
        uses, totals = defaultdict[Value, list[Use]](list), {self._y: 1.0}
        for node in reversed(nodes):
            if node in uses:
                totals[node] = self._write_gradient(node, uses[node][::-1])
            if node.op and node in self.gradients and node is not wrt:
                for arg, use in self._uses_by(node, on_path, wrt):
                    uses[arg].append(use)
        return totals

    def _uses_by(
        self, node: Value, on_path: Container[Value], wrt: Value | None
    ) -> Iterator[tuple[Value, Use]]:
        """Each argument of the node that lies on a path to `wrt`, with its use."""
        assert node.op
        args, wanted = [self._terms[arg] for arg in node.args], [a in on_path for a in node.args]
        try:
            formulas = node.op.slopes_in(SYMBOLS, self._terms[node], args, wanted)
        except (TypeError, ArithmeticError, ValueError):  # a primitive that takes floats only
            formulas = [None] * len(args)
        for arg, formula, slope in zip(node.args, formulas, slopes.local(node)):
            if arg not in on_path or (arg.op is probability.MAX and arg is not wrt):
                continue  # the largest logit cancels out of a softmax
            if not (node.op.bypassed_slope and arg is node.args[0]):
                yield arg, Use(node, formula, slope)
            elif arg is wrt or wrt is None:
                yield arg, Use(node, None, slopes.bypassed(node), passes_on=False)

    def _write_gradient(self, node: Value, uses: list[Use]) -> float:
        """Write and give the sum, over the uses, of the result's gradient times the local slope."""
        equations, in_symbols, in_numbers, total = [], [], [], 0.0
        counts, seen = Counter(use.result for use in uses), Counter[Value]()
        for result, term, slope, passes_on in uses:
            local, formula = self._partial(result, node), [] if term is None else [_typeset(term)]
            if counts[result] > 1:  # x·x uses x twice, so its slopes are numbered
                seen[result] += 1
                local = "(" + local + f"){subscript(seen[result])}"
            factors = [] if result is self._y else [self._partial(self._y, result)]
            if result is self._y and len(uses) == 1:  # the local slope is the gradient
                factors = formula or [local]
            elif term is None or not is_number(term, 1):
                equations.append(Equation(local, *formula, figure(slope)))
                factors.append(local)
            in_symbols.append(joined(" · ", factors or [math("1")]))

            upstream, share = self.gradients[result], 0.0
            if upstream and slope:
                share = upstream * slope
                numbers = [figure(f, bracketed=True) for f in (upstream, slope) if f != 1]
                in_numbers.append(" · ".join(numbers) or "1")
            total += share
            self.paths[node].append((result, in_symbols[-1], share))
            if passes_on:
                self.gradients[node] = self.gradients.get(node, 0.0) + share
        if not isfinite(self.gradients.get(node, 0.0)):
            raise errors.UndefinedError(f"the gradient of {self.names[node]} overflows")
        sides: list[Math | str] = [self._partial(self._y, node), joined(" + ", in_symbols)]
        if " " in (worked := " + ".join(in_numbers)):  # a single number would say nothing new
            sides.append(worked)
        self.backward[node] = [*equations, Equation(*sides, figure(total))]
        return total


def _typeset(term: Term, at_least: int = SUM) -> Math:
    """The term as a textbook has it, in brackets if it binds less tightly than `at_least`."""
    if not isinstance(term, Formula):
        return math(figure(term, bracketed=at_least > SUM))
    if not term.args:
        return user_label(term.name)
    (first, *rest), binding = term.args, ATOM
    match term.name:  # the table's helpers, which guard against rounding, show as what they equal
        case "sigmoid_tails" | "tanh_tails":
            return _typeset(first, at_least)
        case "complement":
            return _typeset(Formula("-", (1.0, first)), at_least)
        case "xlogy":
            return _typeset(Formula("*", (first, Formula("log", (rest[0],)))), at_least)
        case "ratio":
            return _typeset(Formula("/", term.args), at_least)
        case "/" if is_call(first, "neg"):  # −a / b needs no brackets
            return _typeset(-(-first / rest[0]), at_least)
    if term.name in INFIX:
        sign, binding = INFIX[term.name]
        others = [_typeset(arg, binding if term.name == "*" else binding + 1) for arg in rest]
        shown = joined(sign, [_typeset(first, binding), *others])
    elif term.name == "neg":
        shown, binding = "−" + _typeset(first, PRODUCT), SUM
    elif term.name == "pow":
        base, power = _typeset(first, ATOM), _typeset(rest[0], ATOM)
        text = base.text + ("²" if power.text == "2" else f"^{power.text}")
        raised = power.latex.replace(" + ", "+")  # so that no row is broken there
        shown, binding = Math(text, f"{{{base.latex}}}^{{{raised}}}"), POWER
    elif term.name == "above":  # 1 if true, else 0
        shown = "[" + joined(" > ", map(_typeset, term.args)) + "]"
    else:
        name = user_label(FUNCTIONS.get(term.name, term.name))
        shown = name + "(" + joined(", ", map(_typeset, term.args)) + ")"
    return "(" + shown + ")" if binding < at_least else shown


def _written(op: ops.Op, args: list[Term]) -> Term:
    """The operation as the student wrote it, but for a 0 added or a factor of 1."""
    if op is ops.DOT:
        pairs = zip(args, args[len(args) // 2 :])
        return _written(ops.TOTAL, [_written(ops.MUL, [w, x]) for w, x in pairs])
    if op in (ops.ADD, ops.TOTAL, ops.MUL):
        neutral = 1.0 if op is ops.MUL else 0.0
        args = [arg for arg in args if not is_number(arg, neutral)] or [neutral]
        return Formula("*" if op is ops.MUL else "+", tuple(args)) if len(args) > 1 else args[0]
    if op in SPELLED_OUT:
        return op.value(SYMBOLS, *args)  # type: ignore[no-any-return]
    return Formula(OPERATORS.get(op, op.name), tuple(args))
