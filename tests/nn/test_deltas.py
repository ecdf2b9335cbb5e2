import ast
import copy
import inspect
import pickle

import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

import autograd as ag
import nn
from deltagrad import han_kamber
from nn import closed_form
from nn.checking import nudged_error
from nn.lecture import BY_NAME, formulas, work
from nn.strategies import cases
from tests.svg import texts


@pytest.mark.slow
@given(cases(), st.integers(0, 99))
def test_three_ways_agree_on_any_network(case, seed):
    with case.net.training(seed):
        report = nn.check_deltas(case.net, case.x, case.t, case.loss)
    assert report.ok, report
    for unit in report.units.values():
        assert unit.closed_form == pytest.approx(unit.autodiff, rel=1e-9, abs=1e-12)


@pytest.mark.slow
@given(cases(), st.integers(0, 99))
def test_backprop_step_is_gradient_descent(case, seed):
    twin = copy.deepcopy(case.net)
    with twin.training(seed), case.net.training(seed):
        error = getattr(nn, case.loss)(twin(case.x), case.t)
        assert nn.backprop_step(case.net, case.x, case.t, 0.5, case.loss) == pytest.approx(
            error.data
        )
    error.backward()
    expected = [p.data - 0.5 * p.grad for p in twin.parameters()]
    assert [p.data for p in case.net.parameters()] == pytest.approx(expected, rel=1e-9, abs=1e-12)


def test_han_and_kamber():
    """The exact figures here and below are from PyTorch in float64."""
    net, x, t, rate = han_kamber()
    report = nn.check_deltas(net, x, t)
    exact = {4: -0.008724561965433263, 5: -0.0065420850641689935, 6: 0.1311690782143445}
    for j, unit in report.units.items():
        assert (unit.closed_form, unit.autodiff) == pytest.approx((exact[j],) * 2, rel=1e-13)
        assert unit.numeric == pytest.approx(exact[j], rel=1e-8)
    assert (report.units[4].net, report.error) == pytest.approx((-0.3, 0.1383964453903193))
    nn.backprop_step(net, x, t, rate)
    assert net.weights[1][0] == pytest.approx([-0.26082884634154524, -0.13802506750700472])
    assert net.thresholds[0] == pytest.approx([0.40785210576888997, -0.19411212344224793])


def test_mazur():
    """Matt Mazur, A Step by Step Backpropagation Example (2015), with the biases trained too."""
    weights = [[[0.15, 0.2], [0.25, 0.3]], [[0.4, 0.45], [0.5, 0.55]]]
    net = nn.MLP.from_weights(weights, biases=[[0.35, 0.35], [0.6, 0.6]])
    errors = [nn.backprop_step(net, [0.05, 0.1], [0.01, 0.99], 0.5) for _ in range(2)]
    assert errors == pytest.approx([0.2983711087600027, 0.28047144679143016], rel=1e-13)


@pytest.mark.parametrize("net", [-1000, 1000])
def test_delta_is_t_minus_o_in_saturation(net):
    for weights, output, loss, t in (
        ([[net]], "sigmoid", "binary_cross_entropy", [net < 0]),
        ([[net], [0]], "softmax", "cross_entropy", [net < 0, net > 0]),
    ):
        report = nn.check_deltas(nn.MLP.from_weights([weights], output=output), [1], t, loss)
        assert report.ok and report.error == 1000
        assert report.units[2].closed_form == report.units[2].autodiff == (1 if net < 0 else -1)


@pytest.mark.parametrize("net", [20, 35, 1000])
def test_binary_cross_entropy_of_a_saturated_softmax(net):
    mlp = nn.MLP.from_weights([[[net], [0]]], output="softmax")
    report = nn.check_deltas(mlp, [1], [0, 1], "binary_cross_entropy")
    assert report.ok and report.error == pytest.approx(2 * ag.softplus(net), rel=1e-14)


@pytest.mark.slow
def test_a_wrong_rule_in_the_engine_is_found(plant):
    plant("tanh", (lambda m, y, x: 1.001 * (1 - y * y),))
    any_case = settings(phases=[Phase.generate], max_examples=2000)  # shrinking is slow
    case = find(cases(), lambda c: not nn.check_deltas(c.net, c.x, c.t, c.loss), settings=any_case)
    assert "DISAGREE" in str(nn.check_deltas(case.net, case.x, case.t, case.loss))


def test_finite_differences_catch_a_rule_that_is_wrong_in_both(plant, monkeypatch):
    plant("sigmoid", (lambda m, y, x: y,))
    wrong = closed_form.PlainActivation("sigmoid", closed_form.sigmoid, closed_form.sigmoid)
    monkeypatch.setitem(formulas.ACTIVATIONS, "sigmoid", wrong)
    report = nn.check_deltas(*han_kamber()[:3])
    assert report.units[6].closed_form == pytest.approx(report.units[6].autodiff)
    assert not report.ok


def imported_by(module):
    nodes = list(ast.walk(ast.parse(inspect.getsource(module))))
    whole = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    return whole | {node.module for node in nodes if isinstance(node, ast.ImportFrom)}


def test_the_closed_forms_import_only_the_standard_library():
    assert imported_by(closed_form) == {"__future__", "collections.abc", "dataclasses", "math"}
    assert imported_by(formulas) == {"collections.abc", "math", "nn.closed_form"}


@pytest.mark.parametrize("name", BY_NAME)
def test_what_is_declared_of_an_activation_is_true_of_its_closed_form(name):
    declared, plain = BY_NAME[name], formulas.ACTIVATIONS[name]
    zs = [n / 20 for n in range(-200, 201) if n]
    assert all(declared.range[0] <= plain.f(z) <= declared.range[1] for z in zs)
    assert declared.flat == (not any(map(plain.slope, zs)))
    jumps = (abs(g(1e-9) - g(-1e-9)) for g in (plain.f, plain.slope))
    assert declared.kinked == (max(jumps) > 1e-6)
    assert pickle.loads(pickle.dumps(declared)) == declared


def test_checking_and_drawing_change_nothing():
    net, x, t, _ = han_kamber()
    net(x)[0].backward()
    before = [(p.data, p.grad) for p in net.parameters()]
    nn.check_deltas(net, x, t)
    nn.draw(net, x, t)
    assert [(p.data, p.grad) for p in net.parameters()] == before


def test_the_report_says_which_methods_do_not_apply():
    steps = nn.check_deltas(nn.MLP([2, 2, 1], "step", seed=0), [1, 2], [1])
    assert steps.ok and "step has no slope" in str(steps) and steps.units[3].autodiff == 0

    own = nn.MLP([1, 1, 1], ag.sin, seed=0)
    report = nn.check_deltas(own, [1], [1])
    assert report.ok and "no closed form at unit 2:" in report._repr_html_()
    assert report.units[2].closed_form is None and report.units[3].closed_form
    with pytest.raises(ValueError, match="no closed form for your own activation"):
        nn.backprop_step(own, [1], [1], 0.1)

    report = nn.check_deltas(*han_kamber()[:3], loss=lambda o, t: abs(o[0] - t[0]))
    assert report.ok and report.units[6].closed_form is None

    kink = nn.check_deltas(nn.MLP.from_weights([[[1]]], output="relu"), [0], [1])
    assert kink.ok and kink.units[2].numeric is None and "kink" in str(kink)


def test_a_wrong_activation_of_ones_own_is_caught():
    wrong = ag.primitive("cube", lambda z: z**3, lambda z: 2 * z**2)
    assert not nn.check_deltas(nn.MLP([1, 1, 1], wrong, seed=0), [1], [1]).ok


def test_a_layer_used_twice_is_checked_at_both_places():
    layer = nn.Layer(2, 2, "tanh", seed=0)
    report = nn.check_deltas(nn.Sequential(layer, layer), [1, -1], [0, 1])
    assert report.ok and list(report.units) == [3, 4, 5, 6]


def test_a_step_that_would_overflow_changes_nothing():
    net = nn.MLP.from_weights([[[1.0]]], output="linear")
    with pytest.raises(ag.UndefinedError, match="nothing was changed"):
        nn.backprop_step(net, [1e100], [0], 1e200)
    assert (net.weights, net.thresholds) == ([[[1.0]]], [[0.0]])


def test_the_picture():
    shown = texts(nn.draw(*han_kamber()[:3]))
    assert {"6", "w₁₄ = 0.2", "T = -0.1", "o = 0.474", "δ = 0.131", "t₆ = 1"} <= set(shown)
    assert "95 more" in texts(nn.draw(nn.MLP([100, 2, 1], seed=0)))
    net = nn.MLP([2, 6, 1], dropout=0.5, seed=0)
    with net.training(seed=0):
        report = nn.check_deltas(net, [1, 2], [1])
    assert texts(report.draw()).count("dropped") == len(report.dropped) > 0
    assert all(report.units[j].autodiff == 0 for j in report.dropped)


@pytest.mark.slow
def test_limits():
    deep = nn.MLP([1] * 2500, seed=0)
    with pytest.raises(ValueError, match=r"12 layers.*units="):
        nn.draw(deep)
    assert "3" in texts(nn.draw(deep, units=[2, 3]))
    with pytest.raises(ValueError, match="too big to check"):
        nn.check_deltas(deep, [1], [1])


def test_a_nudge_loses_no_digit_to_the_terms_that_it_takes_out():
    weights = [[[1e17], [1.0]], [[1.0, 1.0]]]
    net = nn.MLP.from_weights(weights, [[0.0, 0.0], [0.0]], activation="linear", output="linear")
    working = work(net, [1.0], [0.0])
    error_at = nudged_error(working.example, working.state, [2, 4])
    assert error_at(-1e17) == 0.5  # only unit 3's 1 is left, which 1e17 + 1 had rounded away
    assert error_at(0.0) == working.error
