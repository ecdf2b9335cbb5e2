import math
import re

import pytest
from hypothesis import given

import autograd as ag
import nn
from autograd import Value, explain
from autograd.strategies import expressions
from tests.arithmetic import evaluate


def test_paths_join_in_a_sum():
    x = Value(2.0, "x")
    h = x * 3
    h.label = "h"
    assert explain(h * x + x, wrt=x).text().split("Backward\n\n")[1].splitlines() == [
        "  ∂y/∂v₁ = 1",
        "  ∂v₁/∂h = x = 2",
        "  ∂y/∂h = ∂y/∂v₁ · ∂v₁/∂h = 2",
        "  ∂h/∂x = 3",
        "  ∂v₁/∂x = h = 6",
        "  ∂y/∂x = ∂y/∂h · ∂h/∂x + ∂y/∂v₁ · ∂v₁/∂x + 1 = 2 · 3 + 6 + 1 = 13",
    ]
    assert x.grad == 0


@pytest.mark.slow
@given(expressions())
def test_it_arrives_where_backward_does(expression):
    xs = [Value(x) for x in expression.at]
    y = expression(*xs) * 2
    explanation = explain(y)
    y.backward()
    for x in xs:
        assert explanation.gradients.get(x, 0) == pytest.approx(x.grad, abs=1e-9)
        if lines := explanation.backward.get(x):
            assert evaluate(lines[-1].sides[-1]) == pytest.approx(x.grad, rel=1e-3, abs=1e-9)
    latex = explanation.latex()
    assert latex.isascii() and latex.count("{") == latex.count("}")


def test_no_clutter():
    x = Value(0.5, "x")
    text = explain(sum([ag.sigmoid(x), 1 * x, x**2, ag.relu(-x)]), wrt=x).text()
    assert "v₁ · (1 − v₁)" in text and not re.search(r"[ (]1 ·|· 1\b(?!\.)|[ (]0 \+|\+ 0 ", text)


@pytest.mark.slow
def test_it_grows_with_the_graph_and_not_with_the_paths():
    def size(depth):
        x = y = Value(0.0, "x")
        for _ in range(depth):
            y = ag.sin(y) * 0.5 + y * 0.5
        return len(explain(y, wrt=x).text())

    assert size(2000) < 2.2 * size(1000)


def test_special_cases():
    x = Value(0.0, "x")
    assert explain(Value(1.0, "y") + 1, wrt=x).text().endswith("= 0")
    assert explain(ag.primitive("sinh", math.sinh, math.cosh)(x), wrt=x).text().endswith("= 1")
    o = ag.sigmoid(x)
    error = nn.binary_cross_entropy([o], [1])
    assert [explain(error, wrt=v).text().split()[-1] for v in (o, x)] == ["−2", "−0.5"]
    with pytest.raises(ag.UndefinedError, match="slope of sqrt"):
        explain(ag.sqrt(x), wrt=x)


def test_labels_stay_text():
    explanation = explain(Value(1.0, "\\input{a}$%_") * 2)
    assert r"\backslash \mathrm{input}\{a\}\$\%\_" in explanation.latex()
    assert "\\input" not in explanation.markdown() and "\\input{a}$%_" in explanation.text()
