"""`draw`: a network as the lectures picture it.

Each layer is a column of circles, and a wide one shows only its ends. We choose every position, and
Graphviz only draws. A position is a complex number, in points.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autograd.views import number, subscript
from autograd.views.diagram import BLUE, FAINT, INK, ORANGE, Diagram, new_graph, stacked, styled
from nn.closed_form import Numbers, Pass, PlainNetwork
from nn.lecture import NOTATIONS, Example, Notation, forward, resolve_notation, wiring_of
from nn.lecture.example import Row, Target, run_autodiff
from nn.losses import Loss
from nn.module import Module, with_masks
from nn.support.arguments import plain_numbers

MAX_COLUMNS, MAX_COLUMN_UNITS, MAX_EDGES = 12, 8, 600
MAX_LABELLED = 24  # edges into one column; more would hide each other
LABEL_HEIGHT = 17.0
GREY = "#b6bec7"

Edge = tuple[int, int]
Circle = tuple[complex, float]  # its centre and radius
Curve = tuple[complex, complex, complex]  # a Bézier curve's start, control point and end


def draw(
    net: Module,
    x: Row | None = None,
    t: Target | None = None,
    loss: str | Loss | None = None,
    *,
    units: Collection[int] | None = None,
    notation: str | Notation = "threshold",
    symbols: bool = False,
    highlight: str | int | None = None,
) -> Diagram:
    """Draw a network, one circle to a unit. Given x it shows each o, and given t as well, each δ.

    `loss` and `notation` are as in `check_deltas`, and `units` draws only those units. `symbols`
    writes w₁₃, T₃, o₃ and δ₃ in place of numbers, and needs no x or t. `highlight` is a weight such
    as "w1_3", a threshold such as "T3", or a unit's number: the paths along which blame flows back
    to it stand out.
    """
    wiring = wiring_of(net)
    names = dict(zip(wiring.inputs, net.input_names or ()))
    names |= zip(wiring.outputs, net.output_names or ())
    notation = resolve_notation(notation)
    shown = NetworkPicture(wiring.plain(), only=units, names=names, notation=notation)
    shown.symbols, shown.highlight = symbols, highlight
    if t is not None:
        if x is None:
            raise ValueError("to show δ, draw needs the input x as well as the target t")
        example = Example.of(net, x, t, loss)
        engine = run_autodiff(example)
        shown.state = forward(shown.network, example.x, example.mask)
        shown.delta = {j: notation.delta_of(delta) for j, delta in engine.delta.items()}
        shown.t, shown.error = example.t, engine.error
    elif x is not None:
        row = plain_numbers(net.in_order(x), "x")
        with_masks(None, net, row)  # the engine refuses a wrong length or an overflow
        shown.state = forward(shown.network, row, wiring.draw_mask())
    return shown.diagram()


@dataclass
class NetworkPicture:
    """A network of bare numbers, with the figures of one pass if they are given.

    `delta` must have the notation's sign already, and `only` picks the units to show. In the SVG,
    unit j has the class `u{j}`, and the edges and weights into it `into{j}`.
    """

    network: PlainNetwork
    state: Pass | None = None
    t: Numbers | None = None
    delta: Numbers | None = None
    error: float | None = None
    only: Collection[int] | None = None
    names: Mapping[int, str] = field(default_factory=dict)
    notation: Notation = NOTATIONS["threshold"]
    symbols: bool = False
    highlight: str | int | None = None

    def diagram(self) -> Diagram:
        """Lay the picture out, and draw it."""
        mask = self.state.mask if self.state else {}
        self._dropped = {j for j, factor in mask.items() if factor == 0}
        self._light_up()
        columns, units = self._columns(), self.network.units
        column = {j: c for c, layer in enumerate(columns) for j in self._ends(layer) if j}
        edges = [(i, j) for j in column if j in units for i in units[j].w if i in column]
        if len(columns) > MAX_COLUMNS or len(edges) > MAX_EDGES:
            raise ValueError(
                f"this network is too big to read: the limit is {MAX_COLUMNS} layers and "
                f"{MAX_EDGES} edges. Draw part of it, as in draw(net, units={list(column)[:6]})"
            )
        labelled = self._labelled(edges, column)

        self._graph = new_graph(layout="nop2", outputorder="edgesfirst")  # nop2: we give positions
        circles = self._place(columns, Counter(column[j] for _, j in labelled))
        for j, circle in circles.items():
            self._draw_unit(j, *circle)
            self._write_beside(j, *circle)
        curves = {(i, j): _route(circles[i], circles[j], circles.values()) for i, j in edges}
        self._draw_edges(curves, labelled)
        self._write_weights({edge: curves[edge] for edge in labelled}, circles.values())
        self._write_caption(_below(circles.values(), curves.values()), len(labelled) < len(edges))
        return Diagram(self._graph)

    def _light_up(self) -> None:
        """Find the units and edges between what is highlighted and E, and a parameter's update."""
        self._asked: tuple[int, ...] = ()  # a weight's two units, or else one
        self._lit_units, self._lit_edges, self._update = set[int](), set[Edge](), ""
        if self.highlight is None:
            return
        network, notation = self.network, self.notation
        letter, self._asked = _parse_highlight(self.highlight, network)
        i, j = self._asked[0], self._asked[-1]
        self._lit_units.add(j)
        for k, unit in network.units.items():
            senders = (self._lit_units - self._dropped) & unit.w.keys()
            if senders and k not in self._dropped:
                self._lit_units.add(k)
                self._lit_edges.update((sender, k) for sender in senders)
        if network.softmax and self._lit_units.intersection(network.outputs):
            self._lit_units.update(network.outputs)  # each z moves every output
        if letter == "w":
            self._lit_edges.add((i, j))
            is_masked = self.state and i in self.state.mask  # then it does not send on its o
            x_i = ("x" if i in network.inputs or is_masked else "o") + subscript(i)
            self._update = f"Δw{subscript(i, j)} = {notation.weight_update.replace('x', x_i)}"
        elif letter:
            self._update = f"Δ{notation.offset}{subscript(j)} = {notation.offset_update}"
        self._update = self._update.replace("δ", f"δ{subscript(j)}")

    def _ends(self, column: list[int]) -> list[int | None]:
        """A wide column keeps its ends, and what is highlighted. None stands for the others."""
        if len(column) <= MAX_COLUMN_UNITS:
            return [*column]
        return [*column[:3], *(j for j in column[3:-2] if j in self._asked), None, *column[-2:]]

    def _columns(self) -> list[list[int]]:
        every = {*self.network.inputs, *self.network.units}
        wanted = every if self.only is None else set(self.only)
        if not wanted or wanted - every:
            raise ValueError(f"units must list some of the network's units, not {self.only!r:.60}")
        layers = ([j for j in layer if j in wanted] for layer in self.network.layers())
        return [layer for layer in layers if layer]

    def _labelled(self, edges: list[Edge], column: dict[int, int]) -> list[Edge]:
        """The edges whose weights are written: all into a column with room, and the highlight."""
        edges_into = Counter(column[j] for _, j in edges)
        roomy = {j for j, c in column.items() if edges_into[c] <= MAX_LABELLED}
        return [(i, j) for i, j in edges if j in roomy or (i, j) == self._asked]

    def _place(self, columns: list[list[int]], labels: Counter[int]) -> dict[int, Circle]:
        """Each unit's circle. A column keeps its distance, to leave room for its weights."""
        radius = 60.0 if self.symbols else 54.0 if self.delta else 46.0 if self.state else 40.0
        input_radius = 36.0 if self.state or self.symbols else 24.0
        circles, x = {}, 0.0
        for c, column in enumerate(columns):
            x += 2 * radius + 150 + (6 if self.symbols else 14) * max(labels[c] - 2, 0)
            shown = self._ends(column)
            for row, j in enumerate(shown):
                centre = complex(x, ((len(shown) - 1) / 2 - row) * (2 * radius + 36))
                if j is None:
                    more = f"⋮\n{len(column) - len(shown) + 1} more"
                    self._write(f"more{c}", centre, styled(more, FAINT, 14))
                else:
                    circles[j] = centre, radius if j in self.network.units else input_radius
        return circles

    def _draw_unit(self, j: int, centre: complex, radius: float) -> None:
        unit, notation, dropped = self.network.units.get(j), self.notation, j in self._dropped
        lines, lit = [styled(j, FAINT if dropped else INK, 17, bold=True)], j in self._lit_units

        def add(letter: str, value: float | None, colour: str) -> None:
            if self.symbols:
                lines.append(styled(letter + subscript(j), FAINT if dropped else colour, 17))
            elif value is not None:
                text = f"{letter} = {number(value, 3)}"
                lines.append(styled(text, FAINT if dropped else colour, 13))

        if unit:
            add(notation.offset, notation.offset_of(unit.threshold), INK)
        add("o" if unit else "x", self.state.o[j] if self.state else None, BLUE)
        if unit:
            add("δ", self.delta[j] if self.delta else None, ORANGE)
        if dropped:
            lines.append(styled("dropped", FAINT, 13))
        elif unit:
            lines.append(styled(unit.activation.name, FAINT, 13))
        fill = "#fdf1e3" if j in self.network.outputs else "#e8f1fb" if unit else "white"
        self._graph.node(
            str(j),
            stacked(lines, 'border="0" cellpadding="0"'),
            shape="circle",
            fixedsize="shape",
            width=f"{2 * radius / 72:.3f}",
            pos=_position(centre),
            style="filled,dashed" if dropped else "filled",
            fillcolor="#eceef1" if dropped else fill,
            color=ORANGE if lit else GREY if dropped or self._lit_units else INK,
            penwidth="3" if lit else "1.4",
            **{"class": f"u{j}"},
        )

    def _write_beside(self, j: int, centre: complex, radius: float) -> None:
        """A name and a target, to the left of an input or to the right of an output."""
        beside = [self.names[j]] if j in self.names else []
        if self.symbols and j in self.network.outputs:
            beside.append(f"t{subscript(j)}")
        elif self.t and j in self.t:
            beside.append(f"t{subscript(j)} = {number(self.t[j], 4)}")
        if beside:
            size = 17 if self.symbols else 14
            distance = radius + 12 + 0.3 * size * min(max(map(len, beside)), 200)
            spot = centre + (distance if j in self.network.units else -distance)
            self._write(f"beside{j}", spot, styled("\n".join(beside), INK, size))

    def _is_faded(self, edge: Edge) -> bool:
        return bool(self._lit_units or self._dropped & {*edge}) and edge not in self._lit_edges

    def _draw_edges(self, curves: dict[Edge, Curve], labelled: list[Edge]) -> None:
        w = {(i, j): self.network.units[j].w[i] for i, j in curves}
        largest = max(map(abs, w.values()), default=0.0) or 1.0
        lit = self._lit_edges
        for i, j in sorted(curves, key=lit.__contains__):  # what is lit goes on top
            thickness = 1.2 if self.symbols else 0.7 + 1.5 * (abs(w[i, j]) / largest)
            is_dashed = w[i, j] < 0 and (i, j) not in labelled and not self.symbols
            self._graph.edge(
                str(i),
                str(j),
                pos=_spline(curves[i, j]),
                color=ORANGE if (i, j) in lit else "#dde1e6" if self._is_faded((i, j)) else FAINT,
                penwidth=f"{thickness + 1.5 if (i, j) in lit else thickness:.2f}",
                style="dashed" if is_dashed else "solid",
                tooltip=f"w{subscript(i, j)} = {number(w[i, j])}",
                **{"class": f"into{j}"},
            )

    def _write_weights(self, curves: dict[Edge, Curve], circles: Collection[Circle]) -> None:
        """Each weight goes on its edge, at the spot where it hides least."""
        traces = np.array([_points(curve, 40) for curve in curves.values()])
        placed: list[tuple[complex, float]] = []
        for n, (i, j) in enumerate(curves):
            text, size = f"w{subscript(i, j)}", 17
            if not self.symbols:
                text, size = f"{text} = {number(self.network.units[j].w[i], 4)}", 13
            width = 6.3 * len(text) * (size / 13) + 6
            steps = sorted(range(6, 35, 2), key=lambda step: abs(step - 19.6))  # the middle first
            spots, others = traces[n, steps], np.delete(traces, n, 0)
            spot = complex(spots[_hidden(spots, width, placed, circles, others).argmin()])
            placed.append((spot, width))
            colour = GREY if self._dropped & {i, j} else FAINT if self._is_faded((i, j)) else INK
            label = styled(text, ORANGE if (i, j) in self._lit_edges else colour, size)
            self._write(f"w{i}_{j}", spot, label, f"into{j}")

    def _write_caption(self, spot: complex, is_crowded: bool) -> None:
        caption, colour = [], INK
        if self.error is not None and not self.symbols:
            caption, colour = [f"E = {number(self.error, 4)}"], BLUE
        if self._update:
            caption.append(self._update)
        if (self.delta or self.symbols) and self.notation.legend:
            caption.append(self.notation.legend)
        if is_crowded and not self.symbols:
            caption.append("thicker lines are larger weights; dashed ones are negative")
        if caption:
            label = styled(";  ".join(caption), colour, 17 if self.symbols else 14)
            self._write("caption", spot, label, "caption")

    def _write(self, name: str, spot: complex, text: str, css_class: str = "text") -> None:
        label = stacked([text], 'border="0" cellpadding="1" bgcolor="white"')
        self._graph.node(name, label, shape="plain", pos=_position(spot), **{"class": css_class})


def _parse_highlight(name: str | int, network: PlainNetwork) -> tuple[str, tuple[int, ...]]:
    """The letter and the units in a name such as w1_3, w₁₃, T3 or 3."""
    plain = unicodedata.normalize("NFKC", str(name)).strip()
    if found := re.fullmatch(r"w_?(?:(\d+)[_,](\d+)|(\d)(\d))", plain):
        i, j = map(int, filter(None, found.groups()))
        if j in network.units and i in network.units[j].w:
            return "w", (i, j)
    elif found := re.fullmatch(r"([Tb]?)_?(\d+)", plain):
        letter, j = found[1], int(found[2])
        if j in network.units or (j in network.inputs and not letter):
            return letter, (j,)
    j, unit = next(iter(network.units.items()))
    raise ValueError(
        f"this network has no {name!r:.40} to highlight. Give a weight such as "
        f"'w{min(unit.w)}_{j}', a threshold such as 'T{j}', or a unit's number"
    )


def _route(source: Circle, target: Circle, circles: Collection[Circle]) -> Curve:
    """From rim to rim, bent just enough to miss the circles on the way."""
    (a, a_radius), (b, b_radius) = source, target
    between = [(centre, radius) for centre, radius in circles if a.real < centre.real < b.real]
    for bend in [0, *(sign * 45j * n for n in range(1, 25) for sign in (1, -1))]:
        control = (a + b) / 2 + bend
        curve = _towards(a, control, a_radius), control, _towards(b, control, b_radius)
        if all(abs(p - c) > radius + 14 for p in _points(curve, 24) for c, radius in between):
            break
    return curve


def _below(circles: Collection[Circle], curves: Collection[Curve]) -> complex:
    """The spot under the middle of the picture."""
    xs = [centre.real for centre, _ in circles]
    ys = [centre.imag - radius for centre, radius in circles]
    ys += [point.imag for curve in curves for point in _points(curve, 4)]
    return complex((min(xs) + max(xs)) / 2, min(ys) - 24)


def _towards(start: complex, goal: complex, distance: float) -> complex:
    return start + distance * ((goal - start) / abs(goal - start))


def _points(curve: Curve, steps: int) -> list[complex]:
    start, control, end = curve
    ts = [step / steps for step in range(steps + 1)]
    return [(1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end for t in ts]


def _hidden(
    spots: Any,
    width: float,
    labels: list[tuple[complex, float]],
    circles: Collection[Circle],
    curves: Any,
) -> Any:
    """What a label at each spot would hide: a circle or another label counts 100, and a curve 1."""

    def gaps(points: Any) -> tuple[Any, Any]:
        apart = np.subtract.outer(points, spots)
        return abs(apart.real) - width / 2, abs(apart.imag) - LABEL_HEIGHT / 2

    across, down = gaps([centre for centre, _ in labels])
    reach = np.array([other_width / 2 + 3 for _, other_width in labels])
    covered = ((across < reach[:, None]) & (down < LABEL_HEIGHT / 2)).sum(0)
    centres, radii = map(np.array, zip(*circles))
    covered += (np.hypot(*np.maximum(gaps(centres), 0)) < radii[:, None] + 8).sum(0)
    left, right = spots.real.min() - width / 2 - 2, spots.real.max() + width / 2 + 2
    across, down = gaps(curves[(curves[:, 0].real < right) & (curves[:, -1].real > left)])
    return 100 * covered + ((across < 2) & (down < 2)).any(1).sum(0)


def _position(point: complex) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"


def _spline(curve: Curve) -> str:
    """Graphviz wants the arrow's tip, then a cubic curve that stops short of it."""
    start, control, end = curve
    neck = _towards(end, control, 8)
    handles = [point + (control - point) * 2 / 3 for point in (start, neck)]
    return "e," + " ".join(map(_position, (end, start, *handles, neck)))
