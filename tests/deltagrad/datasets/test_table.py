import numpy as np
import pandas as pd
import pytest

import deltagrad as dg
import nn
from deltagrad.datasets import read_table
from tests.deltagrad.sample_tables import CLEAN, INPUTS, NAMES, csv, noise, table


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\n" + CLEAN.replace("30", "lots"), "row 5, column 'mass': 'lots' is not a number"),
        (CLEAN.replace("30", "1e999"), "'1e999' is not a number"),
        (CLEAN.replace(",cat\n3", "\n3"), "row 3 has 2 cells"),
        (CLEAN.replace("5,cat", "5,Cat"), "row 5.*also written 'cat'"),
        (CLEAN.replace("1.5", "1,5"), "row 2 has 4 cells"),
        (CLEAN.replace("1.5", '"1,5"'), "row 2.*decimal mark"),
        ('a,species\n"1,200",x\n5,y\n', "could be 1200 or 1.2"),
        (CLEAN.replace("species", "kind"), "no column is called 'species'.*größe, mass, kind"),
        (CLEAN.replace("mass", "Größe"), "2 columns are called"),
        ("", "empty"),
        ("a,species\n", "no rows"),
        ("PK\3\4\0\0", "as CSV"),
        ("@relation pets\n@attribute a numeric\n@data\n1,2\n", "ARFF"),
        ("<!DOCTYPE html>\n<p>a,b</p>", "web page"),
        (CLEAN.replace("30,cat", '30,"cat'), "row 3: a quotation mark"),
        (CLEAN.replace("5,cat", '5,"cat'), "row 5: a quotation mark"),
        (CLEAN.replace("30,cat", '30,"cat').replace("5,cat", '5,cat"'), "row 3: a quotation mark"),
        (CLEAN + "\n" + CLEAN, "row 7 repeats the header"),
        (CLEAN + "\na,b,c,species\n" + "1,2,3,cat\n" * 9, "second table"),
        (CLEAN + "\na,species\n" + "1,cat\n" * 9, "second table"),
        (CLEAN + "\na,species\n" + "1,cat\n" * 2, "second table"),
        (CLEAN + "\na,b,c\n" + "1,2,cat\n" * 9, "'a' is not a number"),
        ("a,species\n" + "x,cat\n" * 20 + "\nb,c\n" + "y,emu\n" * 9, "row 23.*second table"),
        ("a,species\n" + "Pet 1,2,cat\n" * 4, "row 2 has 3 cells.*a column with no name"),
        ("# a species\n" + "1 cat\n" * 4, "row 2 has 2 cells"),
        (CLEAN.replace(",", "\t").replace("30", "\t30"), "row 3 has 4 cells"),
        ("a,species\n" + "1,cat\ninf,emu\n" * 4, "'inf' is not a number"),
        ("a,species\n" + "x,cat\n" * 4 + "a,species,c\n" + "y,emu,z\n" * 9, "second table"),
        ("a,b,species\n" + "1,,x\n,2,y\n3,,x\n,4,y\n" * 3, "every row has a missing cell"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_numbered_classes_sort_as_numbers(read):
    text = "x,species\n" + "1,10\n2,9\n" * 3
    assert read(text).class_names == ["9", "10"]
    assert read(text, task="regress").T.tolist() == [10, 9] * 3


def test_regression_with_a_column_of_words(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"area": rng.uniform(30, 200, 200), "town": rng.choice(["A", "B"], 200)})
    frame["floor"], frame["price"] = 1, 1e5 + 2e3 * frame.area + 5e4 * (frame.town == "B")
    frame.to_csv(tmp_path / "homes.csv", index=False)
    fit = dg.fit_table(read_table(tmp_path / "homes.csv", "price"))
    assert fit.score < fit.baseline / 20 and "root mean squared error" in str(fit)
    assert nn.predict(fit.net, frame)[:, 0] == pytest.approx(frame.price, rel=0.05)


@pytest.mark.parametrize(("text", "target", "question", "answer"), [
    (table("{code},{kind},{size},{count}"), 2, "row 1.*--ignore 1 or --keep 1", {"ignore": 1}),
    ("0,1,2,3\n" + table("{size},{count},{kind},"), 2, "row 1.*--header", {"header": True}),
    (NAMES + table() + "Total,200,\n", 3, "--skip-rows 42 or --keep-rows 42", {"skip_rows": 42}),
    ("2019,2020,\n" + table(), 3, "row 1.*--header", {"header": True}),
    (NAMES + "cm,n,\n" + table(), "kind", "row 2.*'cm'.*--skip-rows", {"skip_rows": [2]}),
    (NAMES + table() + "lost,1,cat\n", 3, "row 42.*--missing", {"missing": ["lost"]}),
])  # fmt: skip
def test_the_option_that_an_error_names_settles_it(read, text, target, question, answer):
    with pytest.raises(ValueError, match=question):
        read(text, target=target)
    assert read(text, target=target, **answer).X.tolist() == INPUTS


@pytest.mark.parametrize(
    "names", [["1.1", "1.10", "1.2"], ["01", "1", "10"], ["3", "9" * 17, "9" * 16 + "8"]]
)
def test_classes_that_are_one_number_stay_apart(read, names):
    text = csv("x,y", noise(30), names * 10)
    data = read(text, target="y", task="classify")
    assert [data.class_names[t] for t in data.T] == names * 10
    with pytest.raises(ValueError, match=r"one number\. Say --task classify"):
        read(text, target="y")
    assert read(csv("x,y", noise(30), ["1", "1.0", "2"] * 10), target="y").class_names == ["1", "2"]


def test_guesses_are_noted_and_can_be_overridden(read):
    text = "цена\tspecies\n" + "950\ta\n1.250\tb\n" * 2
    notes = " ".join(read(text, "cp1251").notes)
    assert "windows-1252" in notes and "as 1.25, not 1250" in notes and "repeats the" in notes
