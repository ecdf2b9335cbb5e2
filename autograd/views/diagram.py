"""`Diagram`, a picture that shows itself and saves itself, and `draw`, which makes one of a graph.

Graphviz comes inside the pygraphviz wheel. Where there is no such wheel, as for Windows on Arm,
the system's `dot` draws instead. In the browser it is Viz.js.
"""

from __future__ import annotations

import base64
import html
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from autograd.support import require_unchanged
from autograd.support.slopes import bypassed, local
from autograd.value import Value
from autograd.views.markup import number

if TYPE_CHECKING:
    import graphviz

FORMATS = ("svg", "png", "pdf", "dot")
FONT = "Arial"
MAX_LABEL_LENGTH = 200
PAGE_WIDTH = 880  # pixels: the room for an output in JupyterLab on a screen 1366 wide
MIN_SCALE = 2 / 3  # pixels to a point; text any smaller cannot be read
INK, FAINT, BLUE, ORANGE = "#1f2933", "#7b8794", "#1c64b4", "#b8500a"
PALE_BLUE, RED = "#e8f1fb", "#c81e1e"
IN_BROWSER = sys.platform == "emscripten"
BOX = {"shape": "box", "style": "rounded,filled", "margin": "0.08,0.04", "width": "0.4"}
MAX_NODES = 300
MAX_EDGES = 600
MAX_CROSSED = 150  # columns passed over, by all edges together: what Graphviz's time depends on
TAG = {"shape": "none", "margin": "0.04", "width": "0", "height": "0"}
SYSTEM_PACKAGES = "libglib2.0-0 libexpat1 libx11-6 libxext6 libxrender1"


class Diagram:
    """A picture that shows itself in a notebook. `graph` is its `graphviz.Digraph`."""

    def __init__(self, graph: graphviz.Digraph) -> None:
        self.graph = graph

    @property
    def source(self) -> str:
        """The diagram in the DOT language."""
        return str(self.graph.source)

    def render(self, format: str) -> bytes:
        """The bytes of a file in this format. An OSError if Graphviz cannot be run."""
        return self._draw(format, **({"dpi": "192", "size": "40,40"} if format == "png" else {}))

    def _draw(self, format: str, **attributes: str) -> bytes:
        if IN_BROWSER and format == "svg":  # the site's worker has Graphviz as Viz.js
            return str(import_module("js").viz.renderString(self.source, format="svg")).encode()
        try:
            import pygraphviz
        except ModuleNotFoundError:
            return self._draw_with_dot(format, attributes)
        except ImportError as error:
            raise OSError(
                f"cannot draw, because Graphviz lacks a system library ({error}). "
                f"On Debian or Ubuntu, run: sudo apt-get install {SYSTEM_PACKAGES}"
            ) from error

        graph = pygraphviz.AGraph(string=self.source)
        graph.graph_attr.update(attributes)
        with _quiet():
            return bytes(graph.draw(format=format, prog="dot"))

    def _draw_with_dot(self, format: str, attributes: dict[str, str]) -> bytes:
        import graphviz

        graph = self.graph.copy()
        graph.graph_attr.update(attributes)
        try:
            return bytes(graph.pipe(format, quiet=True))
        except graphviz.ExecutableNotFound:
            raise OSError(
                "cannot draw without Graphviz. Install it from https://graphviz.org/download/ "
                "so that `dot` is on your PATH, or run: pip install pygraphviz"
            ) from None
        except graphviz.CalledProcessError as error:
            said = error.stderr.decode(errors="replace").strip()
            raise OSError(f"cannot draw, because Graphviz's `dot` failed: {said}") from None

    def svg(self) -> str:
        """The diagram as an <svg> element."""
        document = self.render("svg").decode()
        return document[document.index("<svg") :]

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the diagram in the format that the file's name asks for."""
        path = Path(path)
        format = path.suffix[1:].lower()
        if format not in FORMATS:
            endings = ", ".join(f".{name}" for name in FORMATS)
            raise ValueError(f"cannot save a diagram as '{path.name}': end the name in {endings}")
        path.write_bytes(self.source.encode() if format == "dot" else self.render(format))
        return path

    def _fitted(self) -> tuple[str, int]:
        """The SVG, shrunk to fit a notebook's page if it stays legible, and its width in pixels."""
        svg = self.svg()
        size = re.search(r'width="([\d.]+)pt" height="([\d.]+)pt"', svg)
        assert size
        width, height = float(size[1]), float(size[2])
        scale = min(max(PAGE_WIDTH / width, MIN_SCALE), 96 / 72)
        width, height = round(width * scale), round(height * scale)
        return svg.replace(size[0], f'width="{width}" height="{height}"', 1), width

    def img(self) -> str:
        """An HTML <img> of the diagram. Unlike an <svg>, it shows in an untrusted notebook."""
        return f'<img alt="Diagram" style="max-width:100%" src="{self._svg_address()}">'

    def with_fallback(self) -> str:
        """HTML of the diagram as SVG, and as PNG for viewers of notebooks that strip SVG out."""
        if IN_BROWSER:  # where Graphviz draws only SVG
            return self.img()
        png, shown = self._repr_png_()
        style = f'style="max-width:100%" width="{shown["width"]}"'
        fallback = f'<img alt="Diagram" {style} src="data:image/png;base64,{png}">'
        return f'<object {style} data="{self._svg_address()}">{fallback}</object>'

    def _svg_address(self) -> str:
        return "data:image/svg+xml," + quote(self._fitted()[0], safe=" <>=/:,")

    def _repr_svg_(self) -> str:
        return self._fitted()[0]

    def _repr_png_(self) -> tuple[str, dict[str, Any]]:
        """Jupyter hides SVG until a notebook is trusted, and shows this in its place."""
        width = self._fitted()[1]
        inches = min(width, 2 * PAGE_WIDTH) / 96
        png = self._draw("png", dpi="120", size=f"{inches},20")
        return base64.b64encode(png).decode(), {"width": width, "unconfined": width > PAGE_WIDTH}

    def __repr__(self) -> str:
        return "<Diagram: show it in a notebook, or call .save('diagram.svg')>"


@contextmanager
def _quiet() -> Iterator[None]:
    """The font library in pygraphviz's wheels grumbles on stderr. Real failures still raise."""
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def new_graph(**attributes: str) -> graphviz.Digraph:
    """An empty graph in our fonts and colours, with these Graphviz attributes."""
    import graphviz

    text = {"fontname": FONT, "fontcolor": INK}
    return graphviz.Digraph(
        graph_attr={"bgcolor": "white", "pad": "0.15", **text, **attributes},
        node_attr={"fontsize": "12", "color": INK, **text},
        edge_attr={"fontsize": "11", "color": FAINT, "arrowsize": "0.7", **text},
    )


def styled(text: object, colour: str = INK, size: int = 12, bold: bool = False) -> str:
    """Any text as a piece of an HTML-like label, to appear just as it was typed."""
    text = str(text)
    text = text if len(text) <= MAX_LABEL_LENGTH else text[:MAX_LABEL_LENGTH] + "…"
    text = re.sub(
        r"[\x00-\x09\x0b-\x1f\ud800-\udfff\ufffe\uffff]", lambda c: ascii(c[0])[1:-1], text
    )
    # Graphviz would read \N and its like as the names of things.
    lines = [html.escape(line).replace("\\", "\\\\") or " " for line in text.split("\n")]
    body = "<br/>".join(f"<b>{line}</b>" if bold else line for line in lines)
    return f'<font color="{colour}" point-size="{size}">{body}</font>'


def stacked(lines: list[str], attributes: str = 'border="0" cellpadding="1"') -> str:
    """An HTML-like label with one piece of `styled` text above another."""
    rows = "".join(f"<tr><td>{line}</td></tr>" for line in lines)
    return f'<<table cellspacing="0" {attributes}>{rows}</table>>'


def draw(y: Value, *, slopes: bool = False, depth: int | None = None) -> Diagram:
    """Draw y's graph: each node's label, operation and value, and after `backward` its .grad.

    `slopes` writes the local derivatives on the edges; `depth` draws only the last few operations.
    """
    nodes = visible_nodes(y, depth)
    # Until a gradient reaches y, any .grad below it is a mere 0, or is left from another graph.
    return draw_nodes(nodes, {node: node.grad for node in nodes} if y.grad else {}, slopes, {})


def visible_nodes(y: Value, depth: int | None = None) -> list[Value]:
    """The graph down to `depth`, in the order of computing. It gives up once it is too big."""
    if not isinstance(y, Value):
        raise TypeError(f"draw needs one Value, not {y!r:.60}. For a network, use nn.draw")
    distance, nodes, edges = {y: 0}, [y], 0
    for node in nodes:
        if depth is not None and distance[node] >= depth:
            break
        edges += len(node.args)
        for arg in node.args[:MAX_EDGES]:
            if arg not in distance:
                distance[arg] = distance[node] + 1
                nodes.append(arg)
        if len(nodes) > MAX_NODES or edges > MAX_EDGES:
            raise ValueError(
                f"this graph is too big to read: the limit is {MAX_NODES} nodes and {MAX_EDGES} "
                f"edges. Draw its end with draw(y, depth={min(distance[node], 5)}), draw an inner "
                "Value, or draw a network with nn.draw"
            )
    return sorted(nodes, key=attrgetter("_stamp"))


def draw_nodes(
    nodes: list[Value],
    gradients: dict[Value, float],
    slopes: bool,
    labels: Mapping[Value, str],
    remarks: Mapping[Value, list[tuple[str, bool]]] | None = None,
) -> Diagram:
    """In the SVG, node i of the list has the class `n{i}`. `gradients` may be empty.

    `remarks` are more lines for a node's box, each with whether to mark it as wrong.
    """
    if slopes:
        require_unchanged(nodes)
    picture = new_graph(rankdir="LR", nodesep="0.22", ranksep="0.4")
    names = {node: f"n{i}" for i, node in enumerate(nodes)}
    changed = {arg for node in nodes for arg in node.args if arg._stamp > node._stamp}
    cut = _long_edges(nodes)
    titles = _titles(nodes, labels, tagged={arg for arg, _ in cut})

    for node, name in names.items():
        lines = _lines(node, titles[node], gradients.get(node))
        if node in changed:
            lines.append(styled("changed since it was used", FAINT, 10))
        if hidden := sum(arg not in names for arg in node.args):
            lines.append(styled(f"from {hidden} not shown", FAINT, 10))
        for remark, wrong in (remarks or {}).get(node, []):
            lines.append(styled(remark, RED if wrong else INK, bold=wrong))
        fill = PALE_BLUE if node.op else "white" if node.is_constant else "#f3f4f6"
        style = {"class": name, "fillcolor": fill, "color": FAINT, "height": "0.3"}
        picture.node(name, stacked(lines), **BOX, **style)
        for i, (arg, edge_style) in enumerate(zip(node.args, _edge_styles(node, slopes))):
            if (arg, node) in cut:
                picture.node(f"{name}_{i}", f"<{styled(titles[arg])}>", **TAG)
                picture.edge(f"{name}_{i}", name, **edge_style)
            elif arg in names:
                picture.edge(names[arg], name, **edge_style)
    return Diagram(picture)


def _titles(
    nodes: list[Value], labels: Mapping[Value, str], tagged: set[Value]
) -> dict[Value, str]:
    """Each node's label. Those that a tag stands for elsewhere are numbered [1], [2] and so on."""
    titles = {node: labels.get(node, node.label) for node in nodes}
    for tag, node in enumerate((node for node in nodes if node in tagged), 1):
        titles[node] = f"[{tag}] {titles[node]}".rstrip()
    return titles


def _lines(node: Value, label: str, grad: float | None) -> list[str]:
    if node.is_constant:
        return [styled(f"{label} = {number(node.data, 4)}" if label else number(node.data, 4))]
    lines = [styled(label, INK, 13, bold=True)] if label else []
    if node.op:
        lines.append(styled(node.op.symbol, INK, 13))
    lines.append(styled(f"value {number(node.data, 4)}", BLUE))
    if grad is not None:
        lines.append(styled(f"grad {number(grad, 4)}", ORANGE))
    return lines


def _edge_styles(node: Value, with_slopes: bool) -> list[dict[str, str]]:
    """Graphviz's attributes for the edge from each argument."""
    if not node.op or not node.args:
        return []
    styles: list[dict[str, str]] = [{} for _ in node.args]
    if node.op.name in ("sub", "div", "pow"):
        styles[1]["arrowhead"] = "empty"
    if node.op.bypassed_slope:
        styles[0]["style"] = "dashed"
    if with_slopes:
        slopes = local(node)
        if node.op.bypassed_slope:
            slopes[0] = bypassed(node)
        for arg, style, slope in zip(node.args, styles, slopes):
            if not arg.is_constant:
                text = number(slope, 4).replace("nan", "undefined")
                style["label"] = f"<{styled(text, INK, 11)}>"
    return styles


def _long_edges(nodes: list[Value]) -> set[tuple[Value, Value]]:
    """The (argument, result) pairs that get a short arrow from a tag in place of a long edge.

    A weight used at every turn of a loop would have Graphviz routing its edges for minutes.
    """
    shown = set(nodes)
    # A leaf that was changed comes late in the list, but has no arguments, so the order holds.
    edges = [(arg, node) for node in reversed(nodes) for arg in node.args if arg in shown]
    column = dict.fromkeys(nodes, 0)  # counted back from the result
    for arg, node in edges:
        column[arg] = max(column[arg], column[node] + 1)
    crossed = [column[arg] - column[node] - 1 for arg, node in edges]
    spent = 0
    for length, count in sorted(Counter(crossed).items()):
        spent += length * count
        if spent > MAX_CROSSED:
            return {edge for edge, own in zip(edges, crossed) if own >= length}
    return set()
