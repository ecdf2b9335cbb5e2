from itertools import product

import numpy as np
import pandas as pd
import pytest

from deltagrad.datasets import read_table
from deltagrad.numerals import parse_number
from deltagrad.tables.columns import parse_column
from tests.deltagrad.sample_tables import csv, noise


def test_no_input_is_lost_to_its_name_or_its_blanks(read):
    columns = range(200, 410, 7), ["Market 1", "Market 2"] * 15, ["x", "", ""] * 10, noise(30)
    data = read(csv("Sr,shop,smoker,y", *columns), target="y")
    names = ["Sr", "shop=Market 1", "shop=Market 2", "smoker=(blank)", "smoker=x"]
    assert (data.feature_names, data.X[:, -1].tolist()) == (names, [1, 0, 0] * 10)


def test_na_among_codes_is_asked_about(read):
    text = csv("region,y", ["EU", "NA", "AS"] * 10, noise(30))
    with pytest.raises(ValueError, match=r"row 3.*--missing '' or --missing NA"):
        read(text, target="y")
    assert "region=NA" in read(text, target="y", missing=[]).feature_names
    assert len(read(text, target="y", missing="NA").X) == 20


def test_a_point_among_a_workbooks_decimal_commas_is_asked_about(tmp_path):
    frame = pd.DataFrame({"size": ["1,5", "2,5"], "mass": ["3.750", "4.100"], "kind": ["a", "b"]})
    frame.to_excel(path := tmp_path / "pets.xlsx", index=False)
    with pytest.raises(ValueError, match=r"row 2.*could be 3\.75 or 3750"):
        read_table(path, "kind")
    assert read_table(path, "kind", decimal=",").X.tolist() == [[1.5, 3750], [2.5, 4100]]


@pytest.mark.slow
def test_cells_parsed_together_are_read_as_each_is_alone():
    cells = ["".join(c) for n in range(5) for c in product("01.,-+e _", repeat=n)]
    for cell in [*cells, "1e999", "inf", "nan", "1,250", "1.250,5", "１２"]:
        for mark, (number, _) in parse_column([cell, "1"]).items():
            assert (None if np.isnan(number) else number) == parse_number(cell, mark), cell


def test_a_stray_decimal_mark_far_down_a_column_is_named(read):
    lines = [f"{i}.5;{i % 2}" for i in range(1200)]
    lines[1100] = "7,5;0"
    with pytest.raises(ValueError, match=r"row 1102, column 'x': '7,5' does not use"):
        read("\n".join(["x;kind", *lines]), target="kind")
