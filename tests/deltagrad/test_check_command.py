import os
import subprocess
import sys

import pytest

import nn
from deltagrad.cli import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_book_example(capsys, tmp_path):
    assert main(["check"]) == main(["check"]) == 0
    output = capsys.readouterr().out
    assert output.count("0.131169") == 6 and "-0.260829" in output and "agree." in output
    assert os.listdir() == ["network.svg"]


def test_a_users_network_and_their_other_picture(capsys, tmp_path):
    nn.save(nn.MLP([2, 3], output="softmax", seed=0), "net.json")
    (tmp_path / "network.svg").write_text("mine")
    assert main(["check", "net.json", "--input", "-1,0.5", "--target", "2"]) == 0
    assert "target 0, 0, 1" in capsys.readouterr().out
    assert (tmp_path / "network.svg").read_text() == "mine" and os.path.exists("network-2.svg")


def test_disagreement_exits_with_one(plant, capsys):
    plant("sigmoid", (lambda m, y, x: y,))
    assert main(["check"]) == 1
    assert "DISAGREE" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("missing.json", "missing.json"), ("--input 1,0", "expected 3"), ("--target a", "--target")],
)
def test_bad_input_exits_with_two(capsys, arguments, message):
    assert main(["check", *arguments.split()]) == 2
    assert message in capsys.readouterr().err


def run_python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_console_without_greek(encoding):
    result = run_python("-m", "deltagrad", "check", PYTHONIOENCODING=encoding)
    assert (
        result.returncode == 0 and "delta closed form" in result.stdout and "w14" in result.stdout
    )


@pytest.mark.parametrize("package", ["nn", "deltagrad"])
def test_the_clash_with_the_other_autograd_names_the_cure(tmp_path, package):
    (tmp_path / "autograd.py").write_text("def grad(f): ...")
    assert "pip uninstall -y autograd" in run_python("-c", f"import {package}").stderr
