"""Edits and slips on a network: each takes effect, or raises an error with the cause."""

import copy
import json
import pickle

import numpy as np
import pytest

import autograd as ag
import nn
from autograd import Value


class Sub(nn.MLP):
    pass


@pytest.mark.parametrize(
    "edit",
    [
        "net.weights[0][0][0] = 1",
        "net.thresholds[0][0] -= 1",
        "net.weights[0].append([1, 1])",
        "net.layers[0].weights = [[1, 1], [1, 1]]",
        "net.biases = [[1, 1], [1]]",
        "net.layers[1] = nn.Layer(2, 1)",
        "net.layers.append(nn.Layer(1, 1))",
        "net.layers[0].neurons[0].T = 1",
        "net.training = True",
        "Sub([2, 1]).activation = 'relu'",
        "nn.Network({(1, 2): 1}).weights[1, 2] = 3",
        "nn.SGD(net.parameters(), 0.1).lr = 1",
        "nn.Dropout().rate = 0.1",
    ],
)
def test_an_edit_that_would_do_nothing_is_refused(edit):
    with pytest.raises((TypeError, AttributeError)):
        exec(edit, globals() | {"net": nn.MLP([2, 2, 1])})


def test_what_may_still_be_set_or_copied():
    class Own(nn.MLP):
        def __init__(self):
            super().__init__([1, 1], seed=0)
            self.dropout, self.name = nn.Dropout(0.5), "mine"

        def forward(self, x):
            return super().forward(self.dropout(x))

    weights = Own().weights
    for twin in (copy.deepcopy(weights), pickle.loads(pickle.dumps(weights))):
        twin[0][0][0] = 5
        assert twin == [[[5]]] != json.loads(json.dumps(weights))
    w = Value(1.0)
    optimizer = nn.SGD([w], rate=0.1)
    optimizer.rate, w.grad = 0.001, 1.0
    optimizer.step()
    assert w == 0.999


def test_a_shared_layer_has_the_labels_of_the_network_that_runs():
    net = nn.MLP([2, 2, 1], seed=0)
    weight, head = net.layers[1].neurons[0].weights[0], nn.Sequential(net.layers[1])
    assert weight.label == "w₃₅"
    assert (head([1, 1])[0].label, weight.label) == ("o₃", "w₁₃")
    assert (net([1, 1])[0].label, weight.label) == ("o₅", "w₃₅")


def test_the_list_of_outputs_says_that_it_is_one():
    outputs = nn.MLP([1, 1], seed=0)([1])
    for slip in (lambda: outputs - 1, lambda: 1 - outputs, lambda: outputs * 2, outputs.backward):
        with pytest.raises(TypeError, match=r"net\(x\)\[0\]"):
            slip()
    assert (outputs - np.ones(1))[0] == outputs[0] - 1 and len([1] + outputs + outputs) == 3  # noqa: RUF005


def test_a_neuron_put_in_a_layer_takes_its_number():
    net = nn.MLP([2, 2, 3], output="softmax", seed=0)
    labels = [p.label for p in net.parameters()]
    net.layers[0].neurons[1] = nn.Neuron(2)
    for twin in (net, copy.deepcopy(net), pickle.loads(pickle.dumps(net))):
        twin.layers[0].neurons[:] = twin.layers[0].neurons[::-1]
        assert [p.label for p in twin.parameters()] == labels
    with pytest.raises(TypeError, match="made of Neurons"):
        net.layers[0].neurons[0] = 3


@pytest.mark.parametrize("place", range(3))
def test_half_a_softmax_is_refused(place):
    net = nn.MLP([2, 3], output="softmax")
    net.layers[0].neurons[place].activation = "relu"
    with pytest.raises(ValueError, match="softmax acts on all the outputs"):
        net([0, 1])


def test_fixing_a_bias_fixes_the_threshold():
    neuron = nn.Neuron(1)
    neuron.bias.fixed = True
    assert neuron.parameters() == neuron.weights
    assert copy.deepcopy(neuron.bias).fixed


@pytest.mark.parametrize(
    "slip", [lambda o: o == 1, lambda o: o != 1, lambda o: o.data, lambda o: o.__iadd__(1)]
)
def test_outputs_taken_for_one_value_say_so(slip):
    with pytest.raises((TypeError, AttributeError), match="Pick one"):
        slip(nn.Neuron(1)([1]))


def test_gradcheck_of_a_network_itself_says_what_to_write():
    with pytest.raises(TypeError, match="For a model, write"):
        ag.gradcheck(nn.MLP([2, 1]), [0, 1])


def test_adding_to_the_weights_never_lengthens_them():
    neuron = nn.MLP.from_weights([[[1, 2]]]).layers[0].neurons[0]
    held = list(neuron.weights)
    neuron.weights += np.array([0.5, -1])
    with pytest.raises(ValueError, match="expected 2 weight"):
        neuron.weights += [1, 1]
    gathered = neuron.weights
    gathered += [neuron.threshold]
    assert neuron.weights == held == [1.5, 1] and len(gathered) == 3


@pytest.mark.parametrize("place", [0, 1, 2])
def test_one_softmax_unit_among_others_is_refused(place):
    layer = nn.Layer(2, 3, seed=0)
    layer.neurons[place].activation = nn.Layer(2, 3, "softmax").neurons[0].activation
    with pytest.raises(ValueError, match="softmax acts on all the outputs together"):
        layer([1.0, 0.0])
