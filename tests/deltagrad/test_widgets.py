import json

import numpy as np
import pandas as pd
import pytest

import autograd as ag
import deltagrad as dg
import nn
from deltagrad.commands.lab import notebook_folder
from deltagrad.widgets.settings import DATA


def test_the_stepper_follows_the_lectures_order_and_changes_nothing():
    net, x, t, rate = dg.han_kamber()
    stepper = dg.Stepper(net, x, t, rate, step=99)
    assert [frame["title"][0] for frame in stepper.frames[1:-1]] == list("1112344555")
    assert [frame["gradients"] for frame in stepper.frames[5:8]] == [["u6"], ["u5"], ["u4"]]
    assert stepper.step == 11 and "0.1921" in stepper.pictures[-1]
    assert net.weights == dg.han_kamber().net.weights


def test_the_stepper_on_a_value():
    x = ag.Value(3.0, "<script>")
    stepper = dg.Stepper(x * x + 1)
    assert stepper.frames[-1]["lines"][-1].endswith("= 6") and x.grad == 0
    assert "<script>" not in stepper.pictures[0]


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("loss", ["squared_error", "cross_entropy"])
def test_the_playground_learns_and_shows_the_true_deltas(data, loss):
    playground = dg.Playground(data, loss=loss, features=["x", "y", "x^2", "sin(y)"], example=3)
    start = playground.frame["errors"][0]
    playground.run(30)
    X, T = playground.train_data
    errors = dg.errors(playground.net, X, T, playground.loss_name)
    assert playground.history.train[-1] == pytest.approx(errors.mean()) and errors.mean() < start
    report = nn.check_deltas(playground.net, X[3], T[3], playground.loss_name)
    assert playground.frame["deltas"] == pytest.approx(
        [u.closed_form for u in report.units.values()]
    )
    json.dumps([playground.scene, playground.frame], allow_nan=False)


@pytest.mark.parametrize("seed", range(5))
def test_large_features_do_not_start_saturated(seed):
    playground = dg.Playground("circle", features=["x²", "y²"], hidden=[], seed=seed).run(100)
    assert dg.accuracy(playground.net, *playground.test_data) == 1


def test_which_settings_start_training_again():
    playground = dg.Playground(dropout=0.5, weight_penalty=0.001).run(2)
    playground.rate = 0.1
    assert playground.run().frame["epoch"] == 3
    with pytest.raises(ValueError, match="up to 6 layers"):
        playground.hidden = [9]
    assert playground.hidden == (4, 2)
    playground.hidden = []
    assert (playground.frame["epoch"], playground.scene["sizes"]) == (0, [2, 1])
    with pytest.raises(TypeError, match="unknown setting 'learning_rate'"):
        dg.Playground(learning_rate=1)


def test_the_net_is_live_both_ways():
    playground = dg.Playground(hidden=[], weights=[[[1, 2]]], thresholds=[[3]], rate=0)
    playground.net.parameters()[0].data = 5
    assert playground.run().frame["parameters"] == [5, 2, 3]
    playground.noise = 0.1
    playground.reset()
    assert playground.frame["parameters"] == [1, 2, 3]
    assert dg.Playground(features=["xy", "x"]).net.input_names == ["xy", "x"]


def test_divergence_and_reset():
    playground = dg.Playground("plane", activation="linear", rate=10).run(5)
    assert "diverged in epoch 1" in playground.message and playground.history.train == []
    playground.set(rate=0.01)
    playground.reset()
    assert len(playground.run(5).history.train) == 5 and not playground.message


def test_ones_own_data_in_its_own_units():
    X = pd.DataFrame(np.random.default_rng(0).uniform(150, 200, (90, 2)), columns=["cm", "kg"])
    playground = dg.Playground((X, np.where(X.cm > X.kg, "tall", "heavy"))).run(50)
    assert (
        playground.scene["classes"] == ["heavy", "tall"]
        and "cm − 17" in playground.net.input_names[0]
    )
    assert dg.classify(playground.net, playground.inputs([[195, 155], [155, 195]])).tolist() == [
        1,
        0,
    ]
    assert (playground.inputs(X[["kg", "cm"]]) == playground.inputs(X)).all()
    with pytest.raises(ValueError, match="2 columns"):
        dg.Playground(dg.datasets.iris())


def test_copying_the_notebooks_keeps_a_students_edits(tmp_path):
    first, second, *_ = sorted(notebook_folder(tmp_path).glob("*.ipynb"))
    first.write_text("my work")
    second.unlink()
    notebook_folder(tmp_path)
    assert first.read_text() == "my work" and second.exists()
