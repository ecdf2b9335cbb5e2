import numpy as np
import pytest

from tests.deltagrad.sample_tables import COUNTS, SIZES, csv, noise, table


@pytest.mark.parametrize("labels", [("Mean", "SD", "Total"), ("Mittel", "Streuung", "合計")])
def test_rows_of_statistics_are_asked_about(read, labels):
    text = "who,size,count\n" + table("p{i},{size},{count}")
    for label, statistic in zip(labels, [np.mean, lambda x: np.std(x, ddof=1), np.sum]):
        text += f"{label},{statistic(SIZES):.3f},{statistic(COUNTS):.3f}\n"
    with pytest.raises(ValueError, match="--skip-rows 42,43,44 or --keep-rows 42,43,44"):
        read(text, target="size")
    data = read(text, target="size", skip_rows=[42, 43, 44])
    assert (data.T.tolist(), data.X[:, 0].tolist()) == (SIZES, COUNTS)
    assert "42, 43, 44" in data.notes[0]
    assert len(read(text, target="size", skip_rows=[42, 43], keep_rows=44).X) == 41


@pytest.mark.parametrize("label", ["Total", "{} total", "Total {}", "Summe"])
def test_the_totals_of_groups_are_left_out(read, label):
    text = "group,a,y\n"
    for group in "ABCD":
        text += "".join(f"{group},{i},{i % 3 + 0.5}\n" for i in range(10))
        text += f"{label.format(group)},45,14\n"
    data = read(text + "Grand total,180,56\n", target="y")
    assert (len(data.X), data.T.max()) == (40, 2.5)


def test_the_totals_of_small_groups_are_left_out(read):
    text = "group,a,y\n" + "A,1,0.5\nA,2,1.5\nTotal,3,2\nB,4,2.5\nTotal,4,2.5\n" * 4
    assert read(text, target="y").T.tolist() == [0.5, 1.5, 2.5] * 4


@pytest.mark.parametrize(("x", "y"), [
    ([1, 1, 0, 1] * 5, ["Max", "Min", "Ann", "Bo"] * 5),
    (noise(412), ["good"] * 200 + ["poor"] * 200 + ["average"] * 12),
    (noise(30), ["good", "average", "total"] * 10),
    ([1, 1, 0, 1, 1] * 6, ["part", "total"] * 15),
    (noise(30), ["Na", "K", "Li"] * 10),
    (noise(30), ["Junior 1", "Market 2"] * 15),
    (noise(30), ["x", ""] * 15),
    ([f"{1000 / 2**i:f}" for i in range(16)], "ab" * 8),
    ([1, 1, 2, 4, 8, 16, 32, 64], "ab" * 4),
])  # fmt: skip
def test_no_example_is_lost_to_a_word_or_a_coincidence(read, x, y):
    data = read(csv("x,y", x, y), target="y")
    assert [data.class_names[t] for t in data.T] == [name or "(blank)" for name in y]
