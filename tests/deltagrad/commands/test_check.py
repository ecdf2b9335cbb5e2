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


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_console_without_greek(encoding):
    result = run_python("-m", "deltagrad", "check", PYTHONIOENCODING=encoding)
    assert (
        result.returncode == 0 and "delta closed form" in result.stdout and "w14" in result.stdout
    )


@pytest.mark.parametrize("package", ["nn", "deltagrad"])
def test_the_clash_with_the_other_autograd_names_the_cure(tmp_path, package):
    theirs = tmp_path / "site-packages" / "autograd"
    theirs.mkdir(parents=True)
    (theirs / "__init__.py").write_text("def grad(f): ...")
    result = run_python("-c", f"import {package}", PYTHONPATH=str(theirs.parent))
    assert "pip uninstall -y autograd" in result.stderr


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("nn.py", ["-c", "import deltagrad"]),
        ("nn/__init__.py", ["-m", "deltagrad", "check"]),
        ("autograd.py", ["-m", "deltagrad", "check"]),
        ("autograd/__init__.py", ["-c", "import nn"]),
    ],
)
def test_a_file_of_ones_own_in_the_way_is_named_and_not_run(tmp_path, file, command):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("print('ran')")
    result = run_python(*command)
    assert f"{tmp_path / file.split('/')[0]} hides" in result.stderr and "Rename" in result.stderr
    assert "PyPI" not in result.stderr and not result.stdout


@pytest.mark.slow
@pytest.mark.parametrize("command", ["check", "exercise"])
def test_missing_system_libraries_are_named(tmp_path, command):
    (tmp_path / "pygraphviz.py").write_text("raise ImportError('libX11.so.6: cannot open')")
    result = run_python("-B", "-m", "deltagrad", command)
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert "libX11.so.6" in result.stderr and "apt-get install libglib2.0-0" in result.stderr
    assert os.listdir() == ["pygraphviz.py"]


@pytest.mark.parametrize(("failure", "status"), [(KeyboardInterrupt, 130), (OSError, 2)])
def test_sheets_that_were_cut_short_do_not_block_a_retry(monkeypatch, failure, status):
    def fail(*_):
        raise failure

    with monkeypatch.context() as patch:
        patch.setattr("os.replace", fail)
        assert main(["exercise"]) == status
    assert main(["exercise"]) == 0
