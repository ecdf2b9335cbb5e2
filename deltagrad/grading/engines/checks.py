"""Try each operation alone, and then put together those that are right.

Each stage adds one thing that can go wrong: two nodes with one value, a chain, a leaf used twice, a
result used twice, random graphs, `+=`, a second graph, and last, arrays. An operation that fails a
stage is left out of the later ones, so that each failure has one cause. So is one that the class
builds from others, as x − y from x + y · −1, since it would fail with its parts.
"""

import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice, product
from random import Random

import numpy as np

from deltagrad.grading.engines.adapter import EngineAdapter, Seeding
from deltagrad.grading.engines.arrays import check_arrays
from deltagrad.grading.engines.graphs import FORMS, IN_PLACE, GraphNode, OpForm, leaf, random_graph
from deltagrad.grading.engines.runs import EngineFault, EngineRun, Symptom

RANDOM_GRAPHS, SHUFFLES = 200, 16
REUSE = {"in-place": "`+=`", "second-graph": "a second graph on the same leaves"}  # by mistake
POINTS = (3.0, -1.0, 0.5, 2.0, -2.5, 1.0, 7.0, 0.0)
X, Y, Z, W = map(leaf, (0.5, 1.2, 2.0, 0.7))


class Checks:
    """Runs all the stages when it is made. What they find is in `faults` and `stages`."""

    def __init__(self, engine: EngineAdapter) -> None:
        self.engine = engine
        self.faults: list[EngineFault] = []
        self.sound: list[OpForm] = []  # the forms that have passed so far
        self.allows_ties = True  # may two nodes hold the same number?
        conventions = product((0, 1, 2) if engine.is_for_arrays else (engine.axes,), Seeding)
        engine.axes, engine.seeding = max(conventions, key=self._score)
        first_runs = {form: EngineRun(engine, next(_alone(form))) for form in engine.methods}
        # The forms that the class has, each with the methods that it goes through.
        self.present = {
            form: run.methods_called(engine.methods.values())
            for form, run in first_runs.items()
            if not _is_lacking(form, first_runs)
        }
        alone = self._single_operations()
        self.can_join = bool(self.joins)
        stages = {
            "nodes that hold the same number": self._equal_nodes,
            "chains of operations": self._chains,
            "a leaf used twice": self._shared_leaves,
            "a result used twice": self._shared_results,
            "random graphs": self._random_graphs,
        }
        self.join = self.joins[0] if self.joins else FORMS["x * y"]
        passed = {name: self.can_join and self._passes(stage) for name, stage in stages.items()}
        alone = self._without_repeats(alone)
        self.faults = alone + self.faults
        values_right = all(fault.mistake in ("local-slope", "unknown") for fault in alone)
        self.stages = {
            "values of single operations": bool(self.present) and values_right,
            "gradients of single operations": bool(self.present) and not alone,
            **passed,
            "random graphs": self.can_join and not self.faults,  # they lacked the faulty forms
        }
        self.on_arrays: dict[str, bool] = {}  # each kind of case, and whether the class takes it
        if not all(passed.values()):  # any further failure might have the same cause
            self.stages |= dict.fromkeys(REUSE.values(), False)
            return
        for mistake, run in self._reuse():
            self.stages[REUSE[mistake]] = not run.symptom
            if run.symptom:
                text = f"The gradients go wrong with {REUSE[mistake]}.\n{run.problem}".strip()
                self.faults.append(EngineFault(mistake, None if run.again else "+=", text, run))
        if engine.is_for_arrays and FORMS["x * y"] in self.sound:
            on_arrays, self.on_arrays = check_arrays(engine, self.sound)
            self.faults += on_arrays
            if any(self.on_arrays.values()):
                self.stages["arrays"] = not on_arrays

    def has(self, name: str) -> bool:
        """Does the class have the operation, or the form, of this name?"""
        return any(name in (form.operation, form.name) for form in self.present)

    @property
    def primitives(self) -> list[OpForm]:
        """The sound forms that the class does not build from others."""
        return [form for form in self.sound if len(self.present[form]) <= 1]

    @property
    def joins(self) -> list[OpForm]:
        """The sound forms with which to join the parts of a graph."""
        return [form for form in (FORMS["x * y"], FORMS["x + y"]) if form in self.sound]

    def _score(self, conventions: tuple[int, Seeding]) -> tuple[int, int, bool]:
        """Counts the right operations, then those that give a gradient, then a right x + y + x."""
        self.engine.axes, self.engine.seeding = conventions
        runs = [EngineRun(self.engine, next(_alone(form))) for form in self.engine.methods]
        reached = [any(np.any(run.grads.get(node, 0)) for node in run.leaves) for run in runs]
        shared = EngineRun(self.engine, FORMS["x + y"](FORMS["x + y"](X, Y), X))
        return sum(not run.symptom for run in runs), sum(reached), not shared.symptom

    def _single_operations(self) -> list[EngineFault]:
        """Try each form, the simplest first. One that is built on a faulty one is not blamed."""
        faults = []
        blamed: dict[str, Symptom | None] = {}  # by method
        for form in sorted(self.present, key=lambda f: (len(self.present[f]), f.name == "x ** y")):
            runs = filter(None, (self._failure([graph], 2) for graph in _alone(form)))
            run = min(runs, key=lambda run: run.symptom or 0, default=None)
            causes = {blamed[method] for method in self.present[form] if method in blamed}
            if run is None:
                self.sound.append(form)
            elif causes - {Symptom.GRADIENT} or run.symptom in causes:  # a slope spoils no value
                continue
            elif self.engine.methods[form] not in blamed:
                blamed[self.engine.methods[form]] = run.symptom
                faults.append(EngineFault.of(form, run, f"`{form.name}`"))
        self.all_fail = not self.primitives  # but for those that may be right by luck
        return faults

    def _without_repeats(self, faults: list[EngineFault]) -> list[EngineFault]:
        """The faults of single operations. One that shows in many places is told once."""
        if self.faults:  # an operation built from others is a small graph, and fails as graphs do
            built = [form for form, methods in self.present.items() if len(methods) > 1]
            faults = [
                f for f in faults if f.mistake != "local-slope" or f.run.graph.form not in built
            ]
        problems = {fault.run.problem for fault in faults}
        if self.all_fail and len(faults) > 1 and len(problems) == 1 and (problem := problems.pop()):
            return [EngineFault("crash", None, problem, faults[0].run)]
        if self.all_fail and len(faults) > 2 and {f.mistake for f in faults} == {"local-slope"}:
            text = "Every gradient is wrong, so look at what they share. What does each start from?"
            return [EngineFault("unknown", None, text, faults[0].run)]
        return faults

    def _passes(self, stage: Callable[[], None]) -> bool:
        before = len(self.faults)
        stage()
        if len(self.faults) > before:
            self.sound = self.primitives
        return len(self.faults) == before and bool(self.sound)

    def _equal_nodes(self) -> None:
        for form in self.primitives:
            run = self._failure([self.join(form(X, Y), form(leaf(0.5), leaf(1.2)))], 2)
            if run and not self._failure([self.join(form(X, Y), form(Z, W))], SHUFFLES):
                text = "Two nodes that hold the same number are taken for one."
                self._add("equal-nodes", None, text, run)
                self.sound = [form for form in self.sound if "n" not in form.sides]
                self.allows_ties = False
                return

    def _chains(self) -> None:
        """No node is shared here, so only the chain rule and the plainest order are tried."""
        failed = {form: self._failure([self.join(form(X, Y), Z)], 8) for form in self.primitives}
        for run in filter(None, failed.values()):
            if run.symptom is Symptom.GRADIENT and not np.any(run.grads[X]):
                text = "The gradient does not get through two operations in a row."
                self._add("order", None, text, run)
                self.sound = []
                return
        text = "The gradient that arrives from above is not passed on rightly by {}."
        self._blame("local-slope", failed, text)
        if self.joins:
            h = self.joins[0](X, Y)
            failed = {form: self._failure([form(h, Z), form(Z, h)]) for form in self.primitives}
            self._blame("order", failed, "The backward pass does not go on to the nodes behind {}.")

    def _shared_leaves(self) -> None:
        """A leaf passes nothing on, so the order cannot matter: only the adding up can."""
        join = self.joins[0] if self.joins else self.join
        failed = {}
        for form in self.primitives:
            twice = [form(X, X), join(form(X, Y), form(X, Z)), join(form(Y, X), form(Z, X))]
            failed[form] = self._failure([*twice, join(join(form(X, Y), W), X)])
        text = "When a node is used twice, part of its gradient is lost in {}."
        self._blame("overwrites", failed, text)

    def _shared_results(self) -> None:
        """A result reaches the end by two paths, of equal or unequal length."""
        graphs = []
        for form in self.joins or self.primitives[:1]:
            left, right = [h := form(X, Y)], [h]
            for _ in range(3):
                left.append(form(left[-1], Z))
                right.append(form(right[-1], W))
            graphs += [join(a, b) for a, b, join in product(left, right, self.joins)]
        self._attribute(self._failure(graphs, SHUFFLES))

    def _random_graphs(self) -> None:
        if self.sound:
            random = Random(0)
            graphs = (random_graph(random, self.sound) for _ in range(2 * RANDOM_GRAPHS))
            self._attribute(self._failure(islice((g for g in graphs if g.form), RANDOM_GRAPHS), 2))

    def _reuse(self) -> Iterator[tuple[str, EngineRun]]:
        """What a training loop does, as far as the class allows it from outside."""
        if FORMS["x + y"] in self.sound:
            run = EngineRun(self.engine, self.join(IN_PLACE(self.join(X, Y), Z), W))
            if run.values or not run.is_refused():
                yield "in-place", run
        run = EngineRun(self.engine, self.join(self.join(X, Y), Z), again=True)
        if isinstance(self.engine.accessors["grad"], str) and not run.is_refused():
            yield "second-graph", run

    def _failure(self, graphs: Iterable[GraphNode], shuffles: int = 4) -> EngineRun | None:
        """The first run that fails, with each graph in so many orders of the class's sets."""
        graphs = (graph for graph in graphs if self.allows_ties or not graph.has_ties())
        runs = (EngineRun(self.engine, graph, i) for graph in graphs for i in range(shuffles))
        return next((run for run in runs if run.symptom), None)

    def _attribute(self, run: EngineRun | None) -> None:
        """Shrink the failure, then see whether it goes away when no result is shared."""
        if run is None:
            return
        while smaller := self._failure(run.graph.smaller(), SHUFFLES):
            run = smaller
        graph, tree = run.graph, run.graph.unshared()
        if graph.form and graph.inputs == run.leaves:
            self.faults.append(EngineFault.of(graph.form, run, f"`{graph.form.name}`"))
        elif len(tree.nodes) > len(graph.nodes) and not self._failure([tree], SHUFFLES):
            text = "The gradient goes wrong behind a result that is used twice."
            if not all(EngineRun(self.engine, graph, i).symptom for i in range(SHUFFLES)):
                text += " It depends on the order of a set, so some of your runs will be right."
            self._add("order", None, text, run)
        else:
            self._add("unknown", None, "A gradient is wrong.", run)

    def _blame(self, mistake: str, runs: dict[OpForm, EngineRun | None], text: str) -> None:
        """Drop the failed forms, and put each operation's name in `text`, unless they all fail."""
        self.sound = [form for form in self.sound if not runs.get(form)]
        failed: dict[str, tuple[str, EngineRun]] = {}
        for form, run in runs.items():
            if run:
                failed.setdefault(form.operation, (f"`{form.name}`", run))
        for operation, (name, run) in failed.items():
            if len(failed) > 1 and not self.primitives:
                self._add(mistake, None, text.format("your operations"), run)
                return
            self._add(mistake, operation, text.format(name), run)

    def _add(self, mistake: str, operation: str | None, text: str, run: EngineRun) -> None:
        """Record a fault in the gradients, unless the run went wrong before it got to those."""
        if run.symptom is Symptom.CRASH:
            mistake, text = "crash", run.problem
        elif run.symptom is Symptom.VALUE:
            mistake, text = "forward", "A value is wrong once operations are put together."
        self.faults.append(EngineFault(mistake, operation, text, run))


def _alone(form: OpForm) -> Iterator[GraphNode]:
    """The operation on leaves, wherever it has a slope, and roundest numbers first."""
    others = {"v": [0.0], "vv": [2.0, -1.5, 0.25]}.get(form.sides, form.numbers)
    for other, x in product(others, POINTS):
        at_a_pole = x <= 0 and form.name in ("x ** y", "x ** 0.5")
        at_a_kink = x == 0 and form.operation in ("relu", "abs")
        with suppress(ArithmeticError, ValueError):
            graph = form(leaf(x), leaf(other), other)
            if not at_a_pole and not at_a_kink and x != other and graph.grads:
                yield graph


def _is_lacking(form: OpForm, first_runs: dict[OpForm, EngineRun]) -> bool:
    """The method is there. Was it just not written for these arguments, as against broken?"""
    run = first_runs[form]
    if run.values or not run.failure or not (error := run.failure.error):
        return False
    raised_at = traceback.extract_tb(error.__traceback__)[-1]
    declined = raised_at.name == OpForm.perform.__name__ and "operand" in str(error)
    if declined or isinstance(error, NotImplementedError):
        return True
    working = {other.name for other, run in first_runs.items() if run.values}
    if form.name == "x ** y":  # most classes take plain exponents alone
        return not _is_lacking(FORMS["x ** 2"], first_runs)
    if form.name == "x ** 0.5":  # or whole ones alone
        return "x ** 2" in working or _is_lacking(FORMS["x ** 2"], first_runs)
    if run.is_refused() and raised_at.name != OpForm.perform.__name__:
        return "n" in form.sides or f"x {form.operation} 2" in working
    if form.sides != "vn" or f"x {form.operation} y" not in working:
        return False  # only a method that works on nodes can be taken to want nothing else
    if form.operation == "**":  # the usual exponent is a plain number, unless none is ever taken
        return working.isdisjoint(["x + 2", "x * 2"])
    return isinstance(error, AttributeError | TypeError)
