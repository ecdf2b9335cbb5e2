import re

import numpy as np
import pandas as pd
import pytest

import deltagrad as dg
import nn
from deltagrad.cli import main
from deltagrad.datasets import cells, read_table

CLEAN = "größe,mass,species\n1.5,1200,émeu\n-2.25,30,cat\n3.125,4,émeu\n4,5,cat\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, encoding="utf-8", target="species", **options):
        (tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "data.csv", target, **options)

    return write_and_read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("1200", '"1,200"'),
        re.sub(r"(-?\d)\.(\d+)", r'"\1,\2"', CLEAN),
        CLEAN.replace("\n", "\r\n\r\n,,\r\n"),
        CLEAN.replace("\n", ",\r"),
        "Animals, species\n\n" + CLEAN,
        "Survey;;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("species", "SPECIES"),
        "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_files_as_people_save_them(read, text, encoding):
    data = read(text, encoding)
    assert data.X.tolist() == [[1.5, 1200], [-2.25, 30], [3.125, 4], [4, 5]]
    assert (data.T.tolist(), data.class_names) == ([1, 0, 1, 0], ["cat", "émeu"])
    assert data.feature_names == ["größe", "mass"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(",30,", ",,"), "row 3, column 'mass': the cell is empty"),
        ("Title\n\n" + CLEAN.replace("30", "lots"), "row 5, column 'mass': 'lots' is not a number"),
        (CLEAN.replace("30", "nan"), "'nan' is not a number"),
        (CLEAN.replace("30", "1e999"), "'1e999' is not a number"),
        (CLEAN.replace(",cat\n3", "\n3"), "row 3, column 'species': the cell is empty"),
        (CLEAN.replace("5,cat", "5,Cat"), "row 5.*also written 'cat'"),
        (CLEAN.replace("1.5", "1,5"), "row 2 has 4 cells"),
        (CLEAN.replace("1.5", '"1,5"'), "row 2.*decimal mark"),
        ('a,species\n"1,200",x\n5,y\n', "could be 1200 or 1.2"),
        (CLEAN.replace("species", "kind"), "no column is called 'species'.*größe, mass, kind"),
        (CLEAN.replace("mass", "Größe"), "2 columns are called"),
        ("", "empty"),
        ("a,species\n", "no rows"),
        ("PK\3\4\0\0", "as CSV"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_the_size_limit(read, monkeypatch):
    monkeypatch.setattr(cells, "MAX_BYTES", 20)
    with pytest.raises(ValueError, match="over the limit"):
        read(CLEAN)


def test_numbered_classes_sort_as_numbers(read):
    text = "x,species\n" + "1,10\n2,9\n" * 3
    assert read(text).class_names == ["9", "10"]
    assert read(text, task="regress").T.tolist() == [10, 9] * 3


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


def test_regression_with_a_column_of_words(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"area": rng.uniform(30, 200, 200), "town": rng.choice(["A", "B"], 200)})
    frame["floor"], frame["price"] = 1, 1e5 + 2e3 * frame.area + 5e4 * (frame.town == "B")
    frame.to_csv(tmp_path / "homes.csv", index=False)
    fit = dg.fit_table(read_table(tmp_path / "homes.csv", "price"))
    assert fit.score < fit.baseline / 20 and "root mean squared error" in str(fit)
    assert nn.predict(fit.net, frame)[:, 0] == pytest.approx(frame.price, rel=0.05)
