"""`diagnose` names planted faults, and leaves healthy networks alone."""

import pickle
import random

import numpy as np
import pytest

import deltagrad as dg
import nn
from autograd import Value

X, T = dg.datasets.circle(200)
CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
IRIS = dg.datasets.iris()
STANDARD = (IRIS.X - IRIS.X.mean(0)) / IRIS.X.std(0), IRIS.T
every_activation = pytest.mark.parametrize("f", ["sigmoid", "tanh", "relu"])


def kinds(net, X=X, T=T, loss=None):
    return [finding.kind for finding in dg.diagnose(net, X, T, loss)]


def changed(net, change, layers=slice(None)):
    for layer in net.layers[layers]:
        for weight in (w for neuron in layer.neurons for w in neuron.weights):
            weight.data = change(weight.data)
    return net


@pytest.mark.slow
@every_activation
@pytest.mark.parametrize(
    ("data", "sizes", "output"),
    [
        (CORNERS, [2, 4, 1], "sigmoid"),
        ((X, T), [2, 6, 1], "sigmoid"),
        (STANDARD, [4, 8, 3], "softmax"),
    ],
)
def test_a_healthy_network_gets_none(f, data, sizes, output):
    for seed in range(3):
        net = nn.MLP(sizes, f, output, seed=seed)
        assert dg.diagnose(net, *data) == []
        nn.train(net, *data, optimizer="adam", rate=0.03, epochs=150, batch_size=None, seed=0)
        assert dg.diagnose(net, *data) == []
    assert "Nothing amiss" in str(dg.diagnose(net, *data))


def test_confidently_right_is_not_saturated():
    weights = [[[40, 40], [40, 40]], [[40, -40]]]
    net = nn.MLP.from_weights(weights, [[20, 60], [20]])
    assert kinds(net, *CORNERS) == []
    assert "saturated" in kinds(net, CORNERS[0], [1, 0, 0, 1])


@pytest.mark.parametrize(("scale", "units"), [(1000, [1, 2]), ([1, 1e-3], [2, 1]), (1e-5, [1, 2])])
def test_unscaled_inputs(scale, units):
    first, *_ = findings = dg.diagnose(nn.MLP([2, 4, 1], seed=0), X * scale, T)
    assert (first.kind, first.units) == ("unscaled", units)
    assert first.numbers["high"] in (X * scale).max(0)
    assert "standardise" in first.cure
    assert first.cure in str(findings)


@every_activation
def test_huge_weights_are_never_called_vanishing(f):
    for seed in range(4):
        found = kinds(changed(nn.MLP([2, 4, 2, 1], f, seed=seed), lambda w: 50 * w))
        assert found
        assert set(found) <= {"saturated", "dead"}


def test_the_circle_at_rate_ten():
    net = nn.MLP([2, 4, 2, 1], "tanh", seed=0)
    nn.train(net, X, T, rate=10, batch_size=1, epochs=10, seed=0)
    assert "saturated" in kinds(net)


def test_the_cross_entropy_cures_a_saturated_output():
    net = nn.MLP([2, 4, 1], "tanh", seed=0)
    net.layers[1].neurons[0].threshold = 15
    (finding,) = dg.diagnose(net, X, T)
    assert (finding.kind, finding.units, finding.numbers["share"]) == ("saturated", [7], 1)
    assert kinds(net, loss="binary_cross_entropy") == []


@pytest.mark.parametrize(
    ("layer", "count", "units"), [(0, 2, None), (0, 8, [*range(3, 11)]), (1, 1, [11])]
)
def test_dead_units(layer, count, units):
    net = nn.MLP([2, 8, 1], "relu", "relu", seed=0)
    net.layers[1].neurons[0].threshold = -5
    for neuron in net.layers[layer].neurons[:count]:
        neuron.threshold = 100
    found = [(finding.kind, finding.units) for finding in dg.diagnose(net, X, T)]
    assert found == ([("dead", units)] if units else [])


@every_activation
def test_equal_and_zero_weights(f):
    (finding,) = dg.diagnose(changed(nn.MLP([2, 3, 1], f, seed=0), lambda w: 0.3), X, T)
    assert (finding.kind, finding.units) == ("symmetric", [3, 4, 5])
    assert kinds(changed(nn.MLP([2, 3, 1], f, seed=0), lambda w: 0))[:2] == ["symmetric", "cut-off"]


def test_equal_weights_in_but_not_out_will_part():
    assert kinds(changed(nn.MLP([2, 3, 1], seed=0), lambda w: 0.3, slice(1))) == []


def test_eight_sigmoid_layers():
    net = nn.MLP([2, *[4] * 8, 1], seed=0)
    (finding,) = dg.diagnose(net, X[:1], T[:1] + 0.0)
    delta = nn.lecture.work(net, X[0], [T[0]]).delta
    assert finding.kind == "vanishing"
    assert finding.numbers == pytest.approx(
        {"first": np.linalg.norm([delta[j] for j in (3, 4, 5, 6)]), "last": abs(delta[35])}
    )
    assert kinds(net) == ["vanishing"]


def test_steps_and_zero_outgoing_weights_cut_off():
    for net in (
        nn.MLP([2, 2, 1], "step", seed=0),
        changed(nn.MLP([2, 2, 1], seed=0), lambda w: 0, slice(1, 2)),
    ):
        (finding,) = dg.diagnose(net, X, T)
        assert (finding.kind, finding.units) == ("cut-off", [3, 4])


class Own(nn.Module):
    def __init__(self, forward):
        self.a, self.b, self.run = nn.Layer(2, 2, "tanh", 0), nn.Layer(2, 1, seed=1), forward

    def forward(self, x):
        return self.run(self, x)


@pytest.mark.parametrize(
    ("forward", "lost"),
    [
        (lambda m, x: m.b(m.a(x)), 0),
        (lambda m, x: m.b(m.a(m.a(x))), 0),
        (lambda m, x: m.b(m.a(x) if x[0] > 0 else x), 0),
        (lambda m, x: m.b(x), 6),
        (lambda m, x: m.b([h.data for h in m.a(x)]), 6),
        (lambda m, x: [Value(m.b(m.a(x))[0].data)], 9),
    ],
)
def test_parameters_that_the_loss_does_not_reach(forward, lost):
    found = [(finding.kind, finding.numbers) for finding in dg.diagnose(Own(forward), X, T)]
    assert found == ([("cut-off", {"count": lost, "of": 9})] if lost else [])


def test_a_model_may_scale_its_own_inputs():
    assert kinds(Own(lambda m, x: m.b(m.a([v / 1000 for v in x]))), X * 1000) == []
    assert kinds(Own(lambda m, x: m.b(m.a(x))), X * 1000)[0] == "unscaled"


class Plain(nn.Module):
    def __init__(self, numbers):
        self.w = [Value(number) for number in numbers]

    def forward(self, x):
        a, b, c, d, e, f = self.w
        return [e * (a * x[0] + b * x[1]).tanh() + f * (c * x[0] + d * x[1]).tanh()]


def test_units_are_found_in_plain_values():
    assert kinds(Plain([0.1, -0.2, 0.3, 0.2, 0.5, -0.4])) == []
    (finding,) = dg.diagnose(Plain([0.2] * 6), X, T)
    assert (finding.kind, finding.units) == ("symmetric", ["tanh #1", "tanh #2"])
    assert kinds(Plain([100, -200, 300, 200, 0.5, -0.4])) == ["saturated"]


def test_nothing_changes():
    net = nn.MLP([2, 4, 1], dropout=0.5, seed=0)
    net(X[0])[0].backward()
    before = pickle.dumps(net), [p.grad for p in net.parameters()], random.getstate()
    outside = dg.diagnose(net, X * 1000, T)
    assert (pickle.dumps(net), [p.grad for p in net.parameters()], random.getstate()) == before
    with net.training(0):
        assert dg.diagnose(net, X * 1000, T) == outside != []


def test_a_loss_of_ones_own():
    net = nn.MLP([2, 2, 1], seed=0)
    assert kinds(net, loss=lambda o, t: abs(o[0] - t[0])) == []
    assert kinds(net, loss=lambda o, t: (o[0].data - t[0]) ** 2) == ["cut-off"]
