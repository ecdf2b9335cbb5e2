"""Mathematics written once, and shown both as plain text and as LaTeX."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from autograd.text import number

SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉"
GREEK = {c: unicodedata.name(c).split()[-1].lower() for c in "αβγδεζηθκμνξπρστφχψω"}
GREEK |= {"λ": "lambda", "Δ": "Delta", "Σ": "Sigma", "Φ": "Phi"}
SIGNS = {"−": "-", "·": r"\cdot ", "×": r"\times ", "½": r"\tfrac12 ", "²": "^2", "′": "'"}
SIGNS |= {"∂": r"\partial ", "∞": r"\infty ", "÷": r"\div ", "≥": r"\geq "}
ESCAPES = {c: "\\" + c for c in "_{}$%&#"} | {
    "\\": r"\backslash ",
    "^": r"\hat{\ }",
    "~": r"{\sim}",
}
ESCAPES |= {" ": r"\ ", "'": r"\text{'}", "<": "{<}", ">": "{>}", "`": r"\grave{\ }"}


@dataclass(frozen=True)
class Math:
    text: str
    latex: str

    def __add__(self, other: "Math | str") -> "Math":
        other = math(other) if isinstance(other, str) else other
        return Math(self.text + other.text, self.latex + other.latex)

    def __radd__(self, other: str) -> "Math":
        return math(other) + self


def _latex_of(piece: str) -> str:
    if piece[0] in SUBSCRIPTS:
        return "_{" + unicodedata.normalize("NFKC", piece) + "}"
    if piece in GREEK:
        return f"\\{GREEK[piece]} "
    return rf"\mathrm{{{piece}}}" if len(piece) > 1 else SIGNS.get(piece, piece)


def math(text: str) -> Math:
    """For our own formulas, such as `δ₆ = (t₆ − o₆) · o₆`. Users' text goes through `name`."""

    def convert(match: re.Match[str]) -> str:
        if match["power"]:
            return rf"{{\times}}10^{{{int(match['power'].replace('−', '-'))}}}"
        return r"\," if match[0] == " " else _latex_of(match[0])

    pieces = rf"(?<=\d)e(?P<power>[+−-]\d+)|[{SUBSCRIPTS}]+(,[{SUBSCRIPTS}]+)?|[A-Za-z]+|[^ -~]"
    return Math(text, re.sub(rf"{pieces}|(?<=[a-z,]) (?=[\w−(])", convert, text))


def name(label: str) -> Math:
    """A user's label, with nothing in it that LaTeX would act on."""
    label = "".join(c if c.isprintable() else " " for c in label)

    def convert(match: re.Match[str]) -> str:
        piece = match[0]
        if piece in ESCAPES:
            return ESCAPES[piece]
        if piece[0] in SUBSCRIPTS:
            return ("" if match.start() else "{}") + _latex_of(piece)
        if piece.isascii() or piece in GREEK or (piece in SIGNS and piece not in "²′"):
            return _latex_of(piece)
        return rf"\text{{{piece}}}"

    latex = re.sub(rf"[{SUBSCRIPTS}]+(?:,[{SUBSCRIPTS}]+)?|[A-Za-z]+|.", convert, label)
    return Math(label, f"{{{latex}}}")


def figure(value: float, bracketed: bool = False) -> str:
    """Four significant digits. A factor that is negative gets brackets."""
    text = number(value, 4).replace("-", "−").replace("nan", "undefined").replace("inf", "∞")
    return f"({text})" if bracketed and (value < 0 or "e" in text) else text


def joined(separator: str, parts: Iterable[Math]) -> Math:
    parts = list(parts)
    return Math(
        separator.join(part.text for part in parts),
        math(separator).latex.join(part.latex for part in parts),
    )


def derivative(top: Math, bottom: Math) -> Math:
    return Math(
        f"∂{top.text}/∂{bottom.text}", rf"\frac{{\partial {top.latex}}}{{\partial {bottom.latex}}}"
    )
