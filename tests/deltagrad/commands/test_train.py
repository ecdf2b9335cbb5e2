import re

import numpy as np
import pandas as pd

import deltagrad as dg
import nn
from deltagrad.cli import main
from tests.deltagrad.sample_tables import NAMES, table


def test_the_command_classifies_and_saves_a_network_for_raw_values(tmp_path, capsys):
    iris = dg.datasets.iris()
    frame = pd.DataFrame(iris.X * [1000, 1, 0.001, 1] + 500, columns=iris.feature_names)
    frame["species"] = np.array(iris.class_names)[iris.T]
    table, saved = str(tmp_path / "iris.csv"), str(tmp_path / "net.json")
    frame[::-1].to_csv(table)
    assert main(["train", table, "--target", "species", "--seed", "0", "--save", saved]) == 0
    score, baseline = re.search(r"accuracy: (\S+) .* (\S+)\)", capsys.readouterr().out).groups()
    assert float(score) >= 0.9 and baseline == "0.333"
    net = nn.load(saved)
    assert (net.input_names, net.output_names) == (iris.feature_names, iris.class_names)
    assert dg.accuracy(net, frame, frame.species) == dg.accuracy(net, frame, iris.T) > 0.93
    assert main(["train", table, "--target", "species", "--save", table]) == 2


def test_the_command_takes_the_options_that_errors_name(tmp_path, capsys):
    path = tmp_path / "pets.csv"
    rows = table("{i},{size},{count},{kind}")
    path.write_text(f"id,{NAMES}-,cm,n,-\n-,x,y,-\n{rows}41,-999,1,cat\n42,1,1,average\n")
    options = "--skip-rows 2-3 --keep-rows 45 --keep id --missing -999 --epochs 1"
    assert main(["train", str(path), "--target", "kind", *options.split()]) == 0
    out = capsys.readouterr().out
    assert "Inputs: id, size, count" in out and "1 of 42 rows (44)" in out and "average" in out


def test_saving_replaces_only_a_network_and_only_after_a_whole_run(tmp_path, monkeypatch, capsys):
    path, saved = tmp_path / "pets.data", tmp_path / "net.json"
    path.write_text(table())
    command = ["train", str(path), "--target", "3", "--epochs", "1", "--hidden", "2"]
    command += ["--save", str(saved)]
    assert main(command) == main(command) == 0
    network = saved.read_text()

    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(nn, "train", interrupt)
    assert (main([*command, "--seed", "1"]), saved.read_text()) == (130, network)
    saved.write_text('{"my": "thesis"}')
    assert (main(command), saved.read_text()) == (2, '{"my": "thesis"}')
    assert "not a saved network" in capsys.readouterr().err
