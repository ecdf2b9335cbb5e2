import pytest

from tests.deltagrad.sample_tables import COUNTS, INPUTS, KINDS, NAMES, SIZES, table

LAYOUTS = [
    (table(), 3, "no header"),
    ("Pets of 2024\n\n" + table(), "3", "Skipped 1 row"),
    ('# pets, "tame all\n# weighed and counted\n' + table(), 3, "no header"),
    ("# " + NAMES + table(), "kind", ""),
    (NAMES + table().replace("\n", "\n# checked\n", 1), 3, "1 comment"),
    ("Pets,,\nYear:,2024,\n,,\n" + NAMES + table(), 3, "Skipped 2 row"),
    ("Body,,Label\n" + NAMES + table(), 3, "Skipped 1 row"),
    (table("  {size:6}  {count:3}   {kind}"), 3, "no header"),
    (table("{size}  {count}  {kind}").replace(".", ","), 3, "no header"),
    (table('{size}   {count}  {kind}\t"pet no, {code}"'), 3, "free text"),
    (table("{size}, {count}, {kind}"), 3, "no header"),
    (table("{i},{size},{count},{kind}"), 4, "column 1: it only numbers"),
    (table("AAT_{i}  {size}  {count}  {kind}"), 4, "identifiers"),
    ("id," + NAMES + table("{i}.0,{size},{count},{kind}"), "kind", "only numbers"),
    ("#," + NAMES + table("{i},{size},{count},{kind}"), "kind", "only numbers"),
    ("PetId,Name," + NAMES + table('{i},"Rex, {i}",{size},{count},{kind}'), "kind", "'PetId'"),
    ("note," + NAMES + table('"seen\non {i}",{size},{count},{kind}'), "kind", "free text"),
    ("2019,2020,kind\n" + table(), "kind", ""),
    ("Our three pets\n\nsize count kind\n" + table("{size} {count} {kind}"), 3, "Skipped 1"),
    ("Date," + NAMES + table("409{d:02},{size},{count},{kind}"), "kind", "dates"),
    ("size,count,1\n" + table(), 1, ""),
    ("at," + NAMES + table("2024-03-{d:02} 10:30,{size},{count},{kind}"), "kind", "dates"),
    (table("{d} Mar 2024\t{size}\t{count}\t{kind}"), 4, "dates"),
    (table("{d}.03.2024;18:00;{size};{count};{kind}"), 5, "column 2: it holds dates"),
    (NAMES + table("${size},{count} kg,{kind}"), "kind", "without the 'kg'"),
    (NAMES + table() + "Total,204,\nSource: a survey\n", "kind", "42: the numbers are the total"),
    (NAMES + table() + f"{sum(SIZES)},{sum(COUNTS)},all\n", "kind", "42: the numbers are"),
    (NAMES + table() + "Source: a survey, 2024\n", "kind", "footnote"),
    (NAMES + table() + "* weighed twice,,\n", "kind", "footnote"),
    (NAMES + "?,1,cat\n2,NA,emu\n3,4,\nNaN,-,dog\n" + table(), 3, "4 of 44 rows (2, 3, 4, 5)"),
    ("?,1,cat\n" + table(), 3, "1 of 41 rows"),
    ("deck," + NAMES + "A" + table(",{size},{count},{kind}"), "kind", "39 of its 40"),
]


@pytest.mark.parametrize(("text", "target", "note"), LAYOUTS, ids=range(len(LAYOUTS)))
def test_layouts_give_the_same_data(read, text, target, note):
    data = read(text, target=target)
    assert data.X.tolist() == INPUTS
    assert (data.class_names, [data.class_names[t] for t in data.T]) == (["cat", "dog"], KINDS)
    assert note in " ".join(data.notes)


def test_a_table_of_words_with_and_without_a_header(read):
    text = "".join(f"{a},{b},{c}\n" for a in "hl" for b in ("2", "4", "more") for c in "xyz")
    assert len(read(text, target=3).X) == len(read("price,doors,fit\n" + text, target=3).X) == 18
    assert read(text, target=3).feature_names[2:] == [f"column 2={n}" for n in ("2", "4", "more")]
    with pytest.raises(ValueError, match="no column is called 'x'"):
        read(text, target="x")


def test_a_first_row_of_zeros_is_data(read):
    assert len(read("0.0,0,cat\n" + table(), target=3).X) == 41


def test_a_doubtful_first_row_is_asked_about(read):
    text = "big,1,cat\n" + table()
    with pytest.raises(ValueError, match="--header or --no-header"):
        read(text, target=3)
    assert read(text, target=3, header=True).X.tolist() == INPUTS
    assert len(read(text, target=3, header=False, ignore=1).X) == 41
