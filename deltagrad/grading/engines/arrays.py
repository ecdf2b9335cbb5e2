"""Try a class on arrays. The right answers come from NumPy's arrays of our own Values.

Each result is squared and added up, since a gradient of all ones would hide many faults.
"""

import inspect
from collections.abc import Iterator
from math import prod
from operator import attrgetter, itemgetter, matmul, methodcaller
from random import Random
from typing import Any, NamedTuple

import numpy as np

from deltagrad.grading.engines.adapter import EngineAdapter
from deltagrad.grading.engines.graphs import FORMS, GraphNode, OpForm, leaf
from deltagrad.grading.engines.runs import EngineFault, EngineRun

MATRIX, STACK = (2, 3), (4, 2, 3)
BROADCASTS = [(MATRIX, (3,)), ((3,), MATRIX), ((2, 1), (1, 3)), ((1, 3), (2, 1)), (STACK, (2, 1))]
TIMES = FORMS["x * y"]

# A crash in a basic kind is a fault, and in a rare one a limit. In any other, it is a fault in the
# backward pass alone, since by then the class has taken the operation on.
BASIC = TOTALS, ELEMENTWISE, PRODUCTS = "totals", "elementwise operations", "matrix products"
RARE = VECTORS, STACKS, AXES = "products with a vector", "stacked products", "two axes at once"


class ArrayCase(NamedTuple):
    kind: str
    form: OpForm
    shapes: tuple[tuple[int, ...], ...] = (MATRIX, MATRIX)


def check_arrays(
    engine: EngineAdapter, sound: list[OpForm]
) -> tuple[list[EngineFault], dict[str, bool]]:
    """The faults, one for each method; and for each kind of case, whether the class takes it."""
    faults: dict[str, EngineFault] = {}
    taken, limits, totals = dict[str, bool](), dict[str, bool](), list[OpForm]()

    def total(node: GraphNode) -> EngineRun:
        return EngineRun(engine, totals[0](node, node) if totals and np.ndim(node.ours) else node)

    cases = list(_cases(engine.kind, sound))
    if not _takes_arrays(engine, cases):
        return [], {}
    for kind, form, shapes in cases:
        x, y = _leaves(shapes, signed=form.operation in ("relu", "abs", "max"))
        alone = EngineRun(engine, h := form(x, y))
        taken.setdefault(kind, False)
        if _is_not_offered(kind, alone):
            continue
        mistake = "broadcasting" if kind == "broadcasting" else "local-slope"
        if not (run := total(TIMES(h, h))).symptom:
            mistake, run = "overwrites", total(TIMES(h, form(x, y)))
        is_plain_product = form is TIMES and kind == ELEMENTWISE
        if run.failure and is_plain_product and not totals:
            break  # its backward pass may want a single number, and we cannot make one
        taken[kind] = True
        if run.failure and kind in RARE:
            limits[kind] = False
        elif run.symptom and not alone.methods_called(faults):
            faults[form.method] = EngineFault.of(form, run, _subject(form, shapes), mistake)
        elif not run.symptom and kind == TOTALS:
            totals.append(form)
        if faults and (not totals or is_plain_product):
            break  # the later cases are built with what has failed
    return list(faults.values()), taken | limits


def _takes_arrays(engine: EngineAdapter, cases: list[ArrayCase]) -> bool:
    """Only array methods tell: a class for single numbers may take arrays in + and * by chance."""
    graphs = (form(*_leaves(shapes)) for _, form, shapes in cases if form.reference)
    return any(EngineRun(engine, graph).values for graph in graphs)


def _is_not_offered(kind: str, run: EngineRun) -> bool:
    """Did the forward pass fail because the class lacks the operation, and not by a slip?"""
    if not run.failure or run.values:
        return False
    may_be_slip = kind in BASIC or isinstance(run.failure.error, NameError)
    return not may_be_slip or run.is_refused()


def _subject(form: OpForm, shapes: tuple[tuple[int, ...], ...]) -> str:
    name = form.source.format("x", "y", method=form.method) if form.reference else form.name
    on = " and ".join(map(str, shapes[: form.sides.count("v")]))
    return f"On arrays of shape {on}, `{name}`"


def _leaves(
    shapes: tuple[tuple[int, ...], ...], signed: bool = False
) -> tuple[GraphNode, GraphNode]:
    """Leaves of round numbers, clear of 0 and of ties."""
    random = Random(0)
    x, y = (np.reshape(random.sample(range(4, 28), prod(shape)), shape) / 10 for shape in shapes)
    if signed:
        x.flat[::2] *= -1
    return leaf(x), leaf(y)


def _cases(kind: type, sound: list[OpForm]) -> Iterator[ArrayCase]:
    """All that is tried. The cases that the others are built with come first."""

    def call(name: str, *args: Any, like: str = "", **options: Any) -> OpForm:
        """`like` is NumPy's name for the method. The options get the class's own names."""
        method, own = getattr(kind, name, None), {}
        names = inspect.signature(method).parameters if inspect.isfunction(method) else {}
        for option, value in options.items():
            starts = ("ax", "dim") if option == "axis" else "keep"
            own[next((name for name in names if name.startswith(starts)), option)] = value
        written = ", ".join([*map(repr, args), *(f"{key}={value}" for key, value in own.items())])
        theirs = methodcaller(name, *args, **own)
        ours = methodcaller(like or name, *args, **options)
        return OpForm(name, name, name, f"{{}}.{name}({written})", theirs, reference=ours)

    yield from (ArrayCase(TOTALS, call(name)) for name in ("sum", "mean"))
    yield from (ArrayCase(ELEMENTWISE, form) for form in dict.fromkeys([TIMES, *sound]))
    for form in (form for form in sound if form.sides == "vv"):
        yield from (ArrayCase("broadcasting", form, shapes) for shapes in BROADCASTS)

    for method in "__matmul__", "matmul", "dot":
        source = "{} @ {}" if method == "__matmul__" else "{}.{method}({})"
        form = OpForm("@", method, method, source, sides="vv", reference=matmul)
        yield ArrayCase(PRODUCTS, form, (MATRIX, (3, 4)))
        yield from (ArrayCase(VECTORS, form, pair) for pair in [(MATRIX, (3,)), ((2,), MATRIX)])
        if method != "dot":
            yield from (ArrayCase(STACKS, form, (STACK, other)) for other in [(4, 3, 2), (3, 5)])

    for name in "sum", "mean", "max":
        for form in *(call(name, axis=i) for i in (0, 1, -1)), call(name, axis=1, keepdims=True):
            yield ArrayCase(f"`{name}` over an axis", form)
        yield ArrayCase(AXES, call(name, axis=(0, 2)), (STACK, STACK))

    for form in call("reshape", 3, 2), call("reshape", (3, 2)), call("flatten"):
        yield ArrayCase("reshaping", form)
    turned = OpForm("T", "T", "T", "{}.T", attrgetter("T"), reference=np.transpose)
    for form in turned, call("T", like="transpose"), call("transpose"):
        yield ArrayCase("transposing", form)
    for form in call("transpose", (1, 2, 0)), call("permute", 1, 2, 0, like="transpose"):
        yield ArrayCase("permuting axes", form, (STACK, STACK))
    for text, key in {"1": 1, ":, 1:": np.s_[:, 1:], "[0, 0, 1]": [0, 0, 1]}.items():
        get = itemgetter(key)
        form = OpForm("[]", "[]", "__getitem__", f"{{}}[{text}]", get, reference=get)
        yield ArrayCase("repeated indices" if isinstance(key, list) else "slices", form)
