"""What a student's symbols mean. Each gets the lectures' name and subscript: y may become t_j.

Books letter their units differently, so the subscript of the unit in question is found first, and
becomes j. Any other subscript names a unit that feeds j, and becomes i, or else becomes k.
"""

from dataclasses import dataclass, field, replace

from deltagrad.grading.formulas.network import Question
from deltagrad.grading.formulas.tree import CONSTANTS, Tree, Unreadable

_SYNONYMS = {
    "η": "R", "α": "R", "r": "R", "lr": "R", "rate": "R", "learning_rate": "R", "θ": "T",
    "bias": "b", "threshold": "T", "target": "t", "output": "o", "out": "o", "p": "o", "a": "o",
    "O": "o", "ŷ": "o", "input": "x", "weight": "w", "W": "w", "Net": "net",
}  # fmt: skip
_OF_A_UNIT = {"t", "o", "net", "z", "T", "b", "δ", "ΔT", "Δb"}
_WITHOUT_SUBSCRIPT = {"R", "E", "c", *CONSTANTS}
WORDS = {*_SYNONYMS, *_OF_A_UNIT, *_WITHOUT_SUBSCRIPT, "x", "y", "w", "Δw"}


def names_in(tree: Tree) -> set[str]:
    """The lectures' names for the symbols in a formula, without subscripts."""
    synonyms = _synonyms(tree)
    return {synonyms.get(node.name, node.name) for node in tree.walk("symbol")}


def _synonyms(tree: Tree) -> dict[str, str]:
    """Books that write the output as O write the target as T."""
    typed = {node.name for node in tree.walk("symbol")}
    is_target = "O" in typed and not typed & {"t", "net", "Net"}
    return _SYNONYMS | {"T": "t"} if is_target else dict(_SYNONYMS)


def swapped(node: Tree, swaps: dict[str, str]) -> Tree:
    """The formula with some of its symbols replaced, such as o_k by o_j."""
    if node.kind == "symbol" and node.label in swaps:
        name, sub = swaps[node.label].split("_")
        return Tree("symbol", (), name, sub)
    return node._replace(args=tuple(swapped(arg, swaps) for arg in node.args))


def _units(subscript: str) -> list[str]:
    """The units that a subscript names: "jk" and "3,12" each name two."""
    return subscript.split(",") if "," in subscript else list(subscript)


def _subscripts(tree: Tree, *names: str) -> list[str]:
    """The subscripts on the symbols with these names, from left to right."""
    return [n.sub for n in tree.walk("symbol") if n.sub and _SYNONYMS.get(n.name, n.name) in names]


def _summed_over(tree: Tree) -> set[str]:
    """The subscripts that sums run over. A bare Σ runs over k and that of its δ, but never j."""
    summed: set[str] = set()
    for total in tree.walk("sum"):
        summed |= {total.sub} if total.sub else {*_subscripts(total, "δ"), "k"} - {"j"}
    return summed


def own_subscript(tree: Tree, kind: str, left: Tree) -> str:
    """What the student calls the unit in question: as the left side does, or the first symbol."""
    if left.name in ("δ", "T", "b", "ΔT", "Δb") and left.sub:
        return left.sub
    summed = _summed_over(tree)
    others = {"weight-update": {"o", "y"}, "hidden-delta": {"δ"}}.get(kind, set())
    found = [sub for sub in _subscripts(tree, *{*_OF_A_UNIT, "y"} - others) if sub not in summed]
    if not found and kind == "hidden-delta" and "j" in summed:  # Σ_j δ_j w_ij is about unit i
        found = [u for sub in _subscripts(tree, "w") for u in _units(sub) if u not in summed]
    first = found[0] if found else "j"
    if kind == "weight-update" and len(ends := _units(left.sub)) == 2:
        # w_ij goes from i to j. Books that write w_ji put the receiving unit first.
        return first if found and ends[0] > ends[1] and first in ends else max(ends)
    return "j" if "j" in found or (kind, first) == ("weight-update", "i") else first


def resolve(tree: Tree, question: Question, left: Tree, around: dict[str, list[str]]) -> Tree:
    """The same formula in the symbols of a `Point`. `left` is the equation's left side.

    `around` has the numbers of the units "i" and "k", if the network is known.
    """
    synonyms, names = _synonyms(tree), names_in(tree)
    beside = names & {"t", "o"}
    if question.kind == "slope" or question.hidden or beside == {"t"}:
        synonyms["y"] = "o"
    elif beside == {"o"}:
        synonyms["y"] = "t"
    if question.kind == "slope":  # in f′(x) = …, x is the activation's argument
        if not {"w", "z", "net"} & names:
            synonyms["x"] = "z"
        if left.kind == "call" and left.args[0].name in ("x", "net", "a", "t"):
            synonyms[left.args[0].name] = "z"
    own = own_subscript(tree, question.kind, left)
    source = next((unit for unit in _units(left.sub) if unit != own), "")
    return _Scope(question, synonyms, own, source, around).rename(tree)


@dataclass(frozen=True)
class _Scope:
    """What subscripts mean at one place in a formula. A unit's role is "i", "j" or "k"."""

    question: Question
    synonyms: dict[str, str]
    own: str
    source: str  # the input that the left side names, as the 3 of Δw_35
    around: dict[str, list[str]]
    bound: dict[str, str] = field(default_factory=dict)  # each enclosing sum's letter, and its role
    summing: str = ""  # the role of the innermost sum

    def rename(self, node: Tree) -> Tree:
        if node.kind == "symbol":
            return self.symbol(node)
        if node.kind == "sum":
            scope = self.inside(node)
            return node._replace(args=(scope.rename(node.args[0]),), sub=scope.summing)
        if node.name in ("f", "g", "h") and self.question.activation.is_softmax:
            raise Unreadable("a softmax output depends on every z, so it has no f(z)", node.at)
        if node.sub and node.args[0].name == "a" and self.synonyms["a"] == "o":
            raise Unreadable("a may be the output or the argument: write o or z", node.args[0].at)
        node = node._replace(args=tuple(map(self.rename, node.args)))
        if node.name != "softmax":
            return node
        if node.sub or not self.question.activation.is_softmax:
            raise Unreadable("softmax can only stand for a softmax unit's output", node.at)
        power = Tree("call", node.args, "exp")
        each = swapped(power, {f"{name}_j": f"{name}_k" for name in ("z", "net", "T", "b")})
        return Tree("/", (power, Tree("sum", (each,), sub="k")))

    def others(self, subscript: str) -> list[str]:
        return [unit for unit in _units(subscript) if unit != self.own]

    def inside(self, total: Tree) -> "_Scope":
        # A sum with no letter runs over δ's subscript, or else the first other one.
        letters = [unit for node in total.walk("symbol") for unit in self.others(node.sub)]
        of_deltas = [sub for sub in _subscripts(total, "δ") if sub in letters]
        letter, names = total.sub or next(iter(of_deltas + letters), ""), names_in(total)
        role = "i" if "δ" not in names and (letter == "i" or "x" in names) else "k"
        if letter == self.own and self.question.hidden:
            raise Unreadable(f"{letter} is the unit itself: sum over another letter", total.at)
        # A point has one place for each role, so an outer sum of this role is now out of reach.
        outer = {name: "nested" if was == role else was for name, was in self.bound.items()}
        return replace(self, bound={**outer, letter: role}, summing=role)

    def role(self, unit: str, node: Tree) -> tuple[str, int | None]:
        """The unit's role and, if it is known by its number, its place among those of the role."""
        if self.bound.get(unit) == "nested":
            raise Unreadable("one sum inside another cannot use the outer one's units", node.at)
        if unit in self.bound or unit == self.own:
            return self.bound.get(unit, "j"), None
        if self.around and unit.isdecimal():
            role = next((role for role, units in self.around.items() if unit in units), None)
            if not role:
                raise Unreadable(f"no weight joins the units {self.own} and {unit}", node.at)
            if (role, self.question.kind) != ("i", "weight-update"):
                return role, self.around[role].index(unit)
            if self.source not in ("", unit):
                raise Unreadable(f"this weight comes from unit {self.source}, not {unit}", node.at)
            return role, None
        is_input = unit == "i"
        if self.question.kind == "weight-update" and (unit, self.own) != ("k", "j"):
            is_named = self.source and not self.summing
            is_input = unit == self.source if is_named else is_input or self.summing != "k"
        if not is_input and self.summing == "k":
            raise Unreadable(f"the sum does not run over the {unit} of {node.label}", node.at)
        return "i" if is_input else "k", None

    def symbol(self, node: Tree) -> Tree:
        name, nth = self.synonyms.get(node.name, node.name), None
        if name in _WITHOUT_SUBSCRIPT and (not node.sub or name == "E"):
            return node._replace(name=name, sub="")
        if name == "y":
            raise Unreadable("y may be the target or the output here: write t or o", node.at)
        if name not in WORDS - _WITHOUT_SUBSCRIPT:
            raise Unreadable(f"{node.label} is not a known symbol", node.at)
        if name in ("w", "Δw"):
            return self.weight(node._replace(name=name))
        if name == "x" and len(_units(node.sub)) == 2 and len(self.others(node.sub)) == 1:
            role, nth = self.role(self.others(node.sub)[0], node)  # x_ij is what i sends to j
        elif len(node.sub) > 1 and not node.sub.isdigit():
            raise Unreadable(f"{node.label} has a subscript that names no single unit", node.at)
        elif node.sub:
            role, nth = self.role(node.sub, node)
        else:
            role = self.usual_role(name)
        if name in ("x", "o"):  # a unit's output is an input where it feeds another
            name = "x" if role == "i" else "o"
        elif name.startswith("Δ"):
            role = "j"
        elif role == "i" and self.around:
            raise Unreadable(f"of a unit that feeds {self.own}, only the output counts", node.at)
        elif role == "i":  # an input has none of these, so it is some other unit's
            role = "k"
        return node._replace(name=name, sub=role, nth=nth)

    def usual_role(self, name: str) -> str:
        """The unit that is meant when there is no subscript."""
        if name == "x":
            return "i"
        if name == "δ":
            return "k" if self.summing == "k" or self.question.kind == "hidden-delta" else "j"
        return "k" if self.summing == "k" and (name == "t" or not self.question.hidden) else "j"

    def weight(self, node: Tree) -> Tree:
        """With the subscript ij for a weight into the unit, and jk for one out of it."""
        others = self.others(node.sub)
        if len(_units(node.sub)) > 1 and (len(_units(node.sub)), len(others)) != (2, 1):
            raise Unreadable(f"{node.label} is no weight into or out of unit {self.own}", node.at)
        usual = self.summing or ("k" if self.question.kind == "hidden-delta" else "i")
        role, nth = self.role(others[0], node) if others else (usual, None)
        if role == "i" or node.name == "Δw":
            return node._replace(sub="ij", nth=nth if role == "i" else None)
        if not self.question.hidden:
            raise Unreadable(f"an output unit feeds no others, so it has no {node.label}", node.at)
        return node._replace(sub="jk", nth=nth)
