import datetime
import re

import openpyxl
import pytest

from deltagrad.datasets import read_table
from deltagrad.roster import kind_of
from deltagrad.tables import rows
from tests.deltagrad.sample_tables import (
    CLEAN,
    COUNTS,
    INPUTS,
    KINDS,
    SIZES,
)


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


def test_the_size_limit(read, monkeypatch):
    monkeypatch.setattr(rows, "MAX_BYTES", 20)
    with pytest.raises(ValueError, match="over the limit"):
        read(CLEAN)


def test_a_named_encoding(tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes(("цена;вид\n" + "950;a\n1.250;b\n" * 2).encode("cp1251"))
    data = read_table(path, "вид", decimal=",", encoding="cp1251")
    assert (data.feature_names, data.X[:2, 0].tolist()) == (["цена"], [950, 1250])
    for wrong in ("utf-8", "klingon"):
        with pytest.raises(ValueError, match=f"--encoding {wrong}"):
            read_table(path, 2, encoding=wrong)


def test_a_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "pets.xlsx"
    book.active.append(["About these pets"])
    page = book.create_sheet("Pets")
    for row in (["Survey"], [], [None, "day", "size", None, "count", "kind"]):
        page.append(row)
    for size, count, kind in zip(SIZES, COUNTS, KINDS):
        page.append([None, datetime.date(2024, 3, count + 1), size, None, count, kind])
    page.append([None, "Total", "=SUM(C4:C43)"])
    book.create_sheet("Empty")
    book.save(path)
    assert list(rows.read_sheets(path, None)) == ["Sheet", "Pets"]
    for target in ("kind", 6):
        data = read_table(path, target)
        assert (data.X.tolist(), data.feature_names) == (INPUTS, ["size", "count"])
        assert "sheet 'Pets'" in data.notes[0]
    with pytest.raises(ValueError, match="no sheet 'Cats' among: Sheet, Pets"):
        read_table(path, "kind", sheet="Cats")
    path.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(99))
    with pytest.raises(ValueError, match=r"old \.xls"):
        read_table(path, "kind")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("student;mark\n007;1,50\nNA;\n", [("007", "1,50"), ("NA", "")]),
        ("Student\nAda King\nAlan Turing\n007\n", [("Ada King",), ("Alan Turing",), ("007",)]),
    ],
)
def test_cells_stay_text(tmp_path, text, expected):
    (tmp_path / "class.csv").write_text(text)
    _, *found = rows.read_rows(tmp_path / "class.csv", kind_of, None, None, [])[0]
    assert [tuple(map(row.cell, range(row.width))) for row in found] == expected
