"""What the practice page asks of Python. test_practice_page.py has the browser."""

import re
from urllib.parse import parse_qsl

import pytest

import deltagrad as dg
from deltagrad.manifest import PACKAGE
from deltagrad.site.worker import practice as calls
from deltagrad.site.worker.practice_setup import MENUS, problem


def textbook():
    """The set-up in the page's link to Han and Kamber's example."""
    page = (PACKAGE / "site/web/practice/index.html").read_text("utf-8")
    return dict(parse_qsl(re.search(r'id="textbook" href="#(.*?)"', page)[1]))


def in_notation(notation):
    setup = textbook() | {"notation": notation}
    if notation == "threshold":
        setup |= {f"T{j}": str(-float(setup.pop(f"b{j}"))) for j in (4, 5, 6)}
    return setup


def test_the_textbook_link_is_han_and_kambers_example():
    posed, book = problem(textbook()), dg.han_kamber()
    assert (posed.net.weights, posed.net.thresholds) == (book.net.weights, book.net.thresholds)
    assert (posed.x, posed.t, posed.rate) == book[1:]


@pytest.mark.parametrize(
    ("notation", "offset", "before", "after", "delta"),
    [
        ("bias", "b6", "0.1", 0.218, 0.1311),
        ("threshold", "T6", "-0.1", -0.218, 0.1311),
        ("gradient", "b6", "0.1", 0.218, -0.1311),
    ],
)
def test_a_typed_network_is_the_same_in_each_notation(notation, offset, before, after, delta):
    setup = in_notation(notation)
    figures = problem(setup).figures
    assert setup[offset] == before
    assert figures[offset] == pytest.approx(after, abs=1e-4)
    assert figures["delta6"] == pytest.approx(delta, abs=1e-4)
    assert figures["w3_4"] == pytest.approx(-0.508, abs=5e-4)


def test_a_seed_is_that_of_exercise():
    setup = {"seed": "7", "sizes": "2, 3, 2", "activation": "tanh", "notation": "gradient"}
    assert problem(setup).figures == dg.exercise(7, (2, 3, 2), "tanh", notation="gradient").figures


def test_a_fresh_problem_is_telling_if_one_is_near():
    assert not dg.exercise(0, activation="tanh").is_telling
    assert problem(calls.fresh({"activation": "tanh"}, 0)).is_telling


def test_a_sheet_is_marked_as_it_was_typed():
    written = {"o4": " 0,332", "o5": "", "E": "<b>", "delta6": "0.526", "delta4": "−0.0350"}
    reply = calls.mark(textbook(), written)
    assert reply["statuses"] == {
        "o4": "right", "E": "unreadable", "delta6": "wrong", "delta4": "follow-through",
    }  # fmt: skip
    assert reply["summary"] == "1 right, 1 follow-through, 1 wrong, 1 unreadable, 14 still to do."
    assert reply["notes"][0].startswith("E: cannot read '<b>'")
    right = {name: f"{value:.4f}" for name, value in problem(textbook()).figures.items()}
    assert calls.mark(textbook(), right)["summary"] == "All 18 figures are right."
    assert calls.mark(textbook(), {})["summary"].startswith("Type at least one")


@pytest.mark.parametrize(
    ("setup", "words"),
    [
        ({"seed": "-1"}, "whole number"),
        ({"seed": "1", "sizes": "2"}, "cannot read the layers"),
        ({"seed": "1", "sizes": "2-999999-1"}, "too large"),
        ({"seed": "1", "sizes": "1-" * 5000 + "1"}, "too large"),
        ({"seed": "1", "activation": "step"}, "unknown activation"),
        ({"seed": "1", "loss": "cross_entropy"}, "needs a softmax"),
        ({"seed": "1", "notaton": "bias"}, "no place for 'notaton'"),
        (textbook() | {"T4": "1"}, "no place for 'T4'"),
        (textbook() | {"w1_4": " ", "rate": ""}, "still needs w₁₄, R"),
        (textbook() | {"x1": "nan"}, "x₁: cannot read"),
        (textbook() | {"x1": "1e999"}, "x₁: cannot read"),
        (textbook() | {"rate": "-1"}, "rate"),
        (textbook() | {"rate": "1e300", "output": "linear"}, "step overflows"),
    ],
)
def test_a_bad_setup_gets_words(setup, words):
    with pytest.raises(ValueError, match=words):
        calls.pose(setup)


@pytest.mark.slow
@pytest.mark.parametrize("notation", MENUS["notation"])
@pytest.mark.parametrize(
    ("output", "loss"), [("linear", "sum_of_squares"), ("softmax", "cross_entropy")]
)
def test_each_derivation_ends_in_a_formula_that_the_page_accepts(notation, output, loss):
    setup = {"seed": "1", "sizes": "1-1-2", "activation": "tanh", "output": output, "loss": loss}
    setup["notation"] = notation
    posed = calls.pose(setup)
    for which in posed["derivations"]:
        html = calls.derivation(setup, which)["html"]
        assert 'class="derivation"' in html and 'class="math"' in html and "$" not in html
    asked = [
        ("output-delta", output, loss), ("hidden-delta", "tanh", None),
        ("weight-update", "tanh", None), ("threshold-update", "tanh", None),
    ]  # fmt: skip
    for which, arguments in zip(posed["formulas"], asked):
        result = dg.derive(*arguments, notation).result
        assert calls.formula(setup, which, result)["ok"]
        assert not calls.formula(setup, which, f"-({result})")["ok"]


def test_a_typed_formula_stays_text():
    reply = calls.derivative("<img src=x>", "x^2", "x")
    assert not reply["ok"] and "<img" not in reply["html"] and "&lt;" in reply["html"]
    assert calls.derivative("2x", "x^2", " x")["ok"]


def test_the_solutions_own_line_is_a_right_formula():
    which = "δ of a hidden unit (sigmoid)"
    assert calls.formula({"seed": "7"}, which, "o3(1-o3)*delta5*w35")["ok"]
    two_outputs = {"seed": "7", "sizes": "2-2-2"}
    assert calls.formula(two_outputs, which, "o3(1-o3)(δ5 w35 + δ6 w36)")["ok"]
    assert not calls.formula(two_outputs, which, "o3(1-o3)*delta5*w35")["ok"]


@pytest.mark.parametrize("notation", MENUS["notation"])
def test_stepping_every_weight_uphill_gets_its_hint(notation):
    setup = in_notation(notation)
    figures = problem(setup).figures
    uphill = {n: 2 * float(setup[n]) - x if n in setup else x for n, x in figures.items()}
    [note] = calls.mark(setup, {name: f"{x:.4f}" for name, x in uphill.items()})["notes"]
    assert "point the wrong way" in note


def test_a_small_delta_written_as_0_is_asked_for_more_digits():
    setup = textbook() | {"w4_6": "0.012"}
    assert 0 < (small := problem(setup).figures["delta4"]) < 0.0005
    reply = calls.mark(setup, {"delta4": "0.000", "delta6": "0.000"})
    assert reply["statuses"] == {"delta4": "too short", "delta6": "wrong"}
    assert reply["notes"][0].startswith("δ₄ is small, but it is not 0. Give more digits")
    assert calls.mark(setup, {"delta4": f"{small:.2g}"})["statuses"] == {"delta4": "right"}
