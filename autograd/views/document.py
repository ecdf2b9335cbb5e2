"""A `Document` of blocks, and how it is written as text, HTML, Markdown and LaTeX.

A plain str is a paragraph, and is shown just as it was typed. Each format has one function, which
takes a block. Equations in a row are handed to it together, as a list, so that it can align them.
Either all in that list have a reason, or none has.
"""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby
from textwrap import indent
from typing import Any

from autograd.support.text import printable
from autograd.views.diagram import Diagram
from autograd.views.latex import escape_text, in_ascii
from autograd.views.markup import Math, math, with_fractions

INLINE_MATH = re.compile(r"\$(.+?)\$")
LINE_WIDTH = 78
BLANKS_ACROSS = 4
PREAMBLE = r"""\documentclass[a4paper,fleqn]{article}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath,graphicx}
\allowdisplaybreaks
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
"""


@dataclass(frozen=True)
class Prose:
    """A paragraph of our own, with its mathematics between $ and $. Never a user's text."""

    text: str


@dataclass(frozen=True)
class Heading:
    """The heading of a section, or with `is_title`, of a whole page."""

    text: str | Prose
    is_title: bool = False


class Equation:
    """Sides that are equal, such as a quantity, its formula and its value. Repeats are dropped.

    A `reason` is our own prose, and stands beside it. One that `continues` the equation above it
    does not show its left side again.
    """

    def __init__(self, *sides: Math | str, reason: str = "", continues: bool = False) -> None:
        every = [math(side) if isinstance(side, str) else side for side in sides]
        self.sides = [next(same) for _, same in groupby(every, key=lambda side: side.text)]
        self.reason, self.continues = reason, continues
        self.text = " = ".join(side.text for side in self.sides)
        self.left = self.sides[0].text
        self.right = " = ".join(side.text for side in self.sides[1:])

    def lines(self, width: int = LINE_WIDTH) -> list[str]:
        """The equation as text: on one line if it fits, and otherwise with a line for each side."""
        indent = " " * len(self.left)
        sides = [self.right] if len(self.text) <= width else [side.text for side in self.sides[1:]]
        first = f"{indent if self.continues else self.left} = {sides[0]}"
        return [first, *(f"{indent} = {side}" for side in sides[1:])]


@dataclass(frozen=True)
class Table:
    """Rows of plain text under a header."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Listing:
    """Lines of source code, in a fixed-width font and with their spaces kept."""

    code: str


@dataclass(frozen=True)
class Picture:
    """A diagram on a printed sheet. HTML holds it; LaTeX names a `file` that the caller writes."""

    diagram: Diagram
    file: str
    height: str = "9cm"  # at most


@dataclass(frozen=True)
class Blanks:
    """Boxes for the answers on a printed sheet, each labelled with one of our own formulas."""

    labels: Sequence[str]


Block = str | Prose | Heading | Equation | Table | Listing | Picture | Blanks
Part = str | Prose | Heading | list[Equation] | Table | Listing | Picture | Blanks


class Document:
    """Blocks that print as text, and show in a notebook. A subclass may override `blocks`."""

    def __init__(self, *blocks: Block) -> None:
        self._blocks = blocks

    def blocks(self) -> Sequence[Block]:
        """What the document is made of, in order."""
        return self._blocks

    def text(self) -> str:
        """The document as plain text."""
        return self._written(lambda part: _text(part, str))

    def html(self, katex: bool = False) -> str:
        """A piece of HTML. With `katex`, mathematics is LaTeX, in elements of the class `math`."""
        body = self._written(lambda part: _html(part, katex))
        # The classes keep a notebook from reading a user's $…$ as mathematics.
        return body if katex else f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'

    def markdown(self) -> str:
        """The document as Markdown, with its mathematics as LaTeX."""
        return self._written(_markdown)

    def latex(self, whole: bool = False) -> str:
        """A piece of LaTeX that needs amsmath, or with `whole`, a file to compile."""
        body = self._written(_latex).replace("\n\n\\begin{align*}", "\n\\begin{align*}")
        return latex_file(body) if whole else body

    def _written(self, write: Callable[[Part], str]) -> str:
        def has_reason(block: Block) -> bool | None:
            return bool(block.reason) if isinstance(block, Equation) else None

        parts: list[Any] = []
        for key, run in groupby(self.blocks(), has_reason):
            blocks = list(run)
            parts += blocks if key is None else [blocks]
        return "\n\n".join(filter(None, map(write, parts)))

    def __repr__(self) -> str:
        return self._written(lambda part: _text(part, printable))

    # A notebook typesets mathematics only in Markdown, and prefers HTML if it is offered both.

    def _repr_html_(self) -> str | None:
        return None if self._has_math() else self.html()

    def _repr_markdown_(self) -> str | None:
        return self.markdown() if self._has_math() else None

    def _has_math(self) -> bool:
        return any(isinstance(block, Equation | Prose) for block in self.blocks())


def latex_file(body: str) -> str:
    """A file to compile, around one or more pieces of LaTeX."""
    return f"{PREAMBLE}\\begin{{document}}\n{body}\n\\end{{document}}\n"


def _text(part: Part, spell: Callable[[str], str]) -> str:
    """Plain text. `spell` adapts it to a console, which has to come before columns are aligned."""
    match part:
        case Heading(text):
            return _text(text, spell)
        case Prose(text):
            return spell(text.replace("$", ""))
        case list(equations) if not equations[0].reason:
            return "\n".join(f"  {spell(line)}" for each in equations for line in each.lines())
        case list(equations):
            rows = [(spell(each.lines(sys.maxsize)[0]), Prose(each.reason)) for each in equations]
            width = max(len(line) for line, _ in rows)
            return "\n".join(f"  {line:{width}}   {_text(reason, spell)}" for line, reason in rows)
        case Table(header, cells):
            lines = [list(map(spell, row)) for row in (header, *cells)]
            widths = [max(map(len, column)) for column in zip(*lines)]
            lines.insert(1, ["-" * width for width in widths])
            return "\n".join("  ".join(map(str.rjust, line, widths)).rstrip() for line in lines)
        case Listing(code):
            return indent(spell(code), "  ")
    assert isinstance(part, str), "a Picture or Blanks is for HTML and LaTeX only"
    return spell(part)


def _html(part: Part, katex: bool) -> str:
    match part:
        case Heading(text, is_title):
            tag = "h2" if is_title else "h3"
            return f"<{tag}>{_inline_html(text, katex)}</{tag}>"
        case list(equations) if equations[0].reason:
            rows_html = "".join(_reasoned_html(equation, katex) for equation in equations)
            return f'<table class="derivation">{rows_html}</table>'
        case list(equations) if katex:
            return f'<div class="math block">{escape(_aligned(equations, "aligned"))}</div>'
        case list(equations):
            return "\n".join(f'<p class="equation">{escape(each.text)}</p>' for each in equations)
        case Table(header, rows):
            body = "".join(_row_html(row, "td") for row in rows)
            return f"<table><thead>{_row_html(header, 'th')}</thead><tbody>{body}</tbody></table>"
        case Listing(code):
            return f"<pre><code>{escape(code)}</code></pre>"
        case Picture(diagram, _, height):
            return f'<div style="max-height: {height}">{diagram.svg()}</div>'
        case Blanks(labels):
            boxes = "".join(f"<div>{escape(label)} =</div>" for label in labels)
            return f'<div class="boxes">{boxes}</div>'
    return f'<p style="white-space: pre-wrap">{_inline_html(part, katex)}</p>'


def _inline_html(text: str | Prose, katex: bool = False) -> str:
    if isinstance(text, str):
        return escape(text)
    if katex:
        return INLINE_MATH.sub(r'<span class="math">\1</span>', escape(_inline_latex(text)))
    return re.sub(r"_([a-z]+)", r"<sub>\1</sub>", escape(text.text.replace("$", "")))


def _row_html(cells: Sequence[str], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _reasoned_html(equation: Equation, katex: bool) -> str:
    """A row of a table, so that the reason is words that can wrap."""
    left, right = (_inline_html(Prose(side)) for side in (equation.left, f"= {equation.right}"))
    if katex:
        first, *rest = (escape(side.latex) for side in equation.sides)
        span = r'<span class="math">\displaystyle %s</span>'
        left, right = span % first, span % " = ".join(["{}", *rest])
    return (
        f'<tr><td style="text-align: right">{"" if equation.continues else left}</td>'
        f'<td style="text-align: left">{right}</td>'
        '<td style="text-align: left; padding-left: 2em; opacity: 0.7">'
        f"{_inline_html(Prose(equation.reason), katex)}</td></tr>"
    )


def _markdown(part: Part) -> str:
    match part:
        case Heading(text, is_title):
            return f"{'##' if is_title else '####'} {_markdown(text)}"
        case Prose():
            return _inline_latex(part)
        case list(equations):
            return f"$$\n{_aligned(equations, 'aligned')}\n$$"
        case Table(header, rows):
            top, *rest = map(_row_markdown, (header, *rows))
            return "\n".join([top, "|" + "--:|" * len(header), *rest])
        case Listing(code):
            fence = max(re.findall("`+", code), key=len, default="") + "```"
            return f"{fence}\n{code}\n{fence}"
    assert isinstance(part, str), "a Picture or Blanks is for HTML and LaTeX only"
    return re.sub(r"[\\`*_\[\]<>#|$&~=+-]", r"\\\g<0>", part).replace("\n", "  \n")


def _row_markdown(cells: Sequence[str]) -> str:
    return "| " + " | ".join(_markdown(cell.replace("\n", " ")) for cell in cells) + " |"


def _latex(part: Part) -> str:
    match part:
        case Heading(text, is_title):
            return f"\\{'section' if is_title else 'subsubsection'}*{{{_latex(text)}}}"
        case Prose():
            return in_ascii(_inline_latex(part))
        case list(equations):
            return in_ascii(_aligned(equations, "align*"))
        case Table(header, rows):
            top, *rest = (" & ".join(map(escape_text, row)) + r" \\" for row in (header, *rows))
            begin = rf"\begin{{tabular}}{{{'r' * len(header)}}}"
            return "\n".join([begin, top, r"\hline", *rest, r"\end{tabular}"])
        case Listing(code):
            spaced = code.expandtabs().replace(" ", "\N{NO-BREAK SPACE}")
            return rf"{{\ttfamily {_latex(spaced)}}}"
        case Picture(_, file, height):
            size = rf"width=0.9\linewidth,height={height},keepaspectratio"
            return rf"\begin{{center}}\includegraphics[{size}]{{{file}}}\end{{center}}"
        case Blanks(labels):
            box = r"\framebox[0.24\linewidth][l]{\rule[-2mm]{0pt}{6mm}\,$%s =$}"
            boxes = [box % math(label).latex for label in labels]
            lines = [boxes[i : i + BLANKS_ACROSS] for i in range(0, len(boxes), BLANKS_ACROSS)]
            return "\n\n".join(r"\hspace{1.5mm}".join(line) for line in lines)
    return "\\mbox{}\\\\\n".join(map(escape_text, part.split("\n")))


def _inline_latex(prose: Prose) -> str:
    return INLINE_MATH.sub(lambda found: f"${math(found[1]).latex.strip()}$", prose.text)


def _aligned(equations: list[Equation], environment: str) -> str:
    rows = " \\\\\n".join(map(_equation_latex, equations))
    return f"\\begin{{{environment}}}\n{rows}\n\\end{{{environment}}}"


def _equation_latex(equation: Equation) -> str:
    first, *rest = equation.sides
    left = "" if equation.continues else f"{first.latex} "
    if len(equation.text) > LINE_WIDTH and not equation.reason:
        return left + " \\\\\n".join(map(_long_sum_latex, rest))
    row = f"{left}&= " + " = ".join(side.latex for side in rest)
    if equation.reason:
        row += " && "
        for i, piece in enumerate(f"({equation.reason})".split("$")):  # words, mathematics, words…
            row += f"{{{with_fractions(piece).latex}}}" if i % 2 else rf"\text{{{piece}}}"
    return row


def _long_sum_latex(side: Math) -> str:
    """A side over as many rows as it needs. No ` + ` stands inside braces, so any one will do."""
    terms = re.split(r"(?<!\\) \+ ", side.latex)
    each = max(1, len(terms) * LINE_WIDTH // max(len(side.text), 1))
    rows = [" + ".join(terms[i : i + each]) for i in range(0, len(terms), each)]
    return "&= " + " \\\\\n&\\quad + ".join(rows)
