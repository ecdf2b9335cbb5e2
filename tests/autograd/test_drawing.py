import pytest

from autograd import Value, draw, total
from tests.svg import texts


def test_a_node_shows_label_operation_value_and_gradient():
    y = Value(2.0, "x") ** 3
    y.label = "y"
    y.backward()
    assert texts(draw(y)) == ["x", "value 2", "grad 12", "y", "^", "value 8", "grad 1", "3"]
    assert "12" in texts(draw(y, slopes=True))


@pytest.mark.parametrize(
    "label", ["<a>|{b}", '"x"\\n', "\\N \\G \\", "&amp; <b>", "δ₄ 重み", "]]>"]
)
def test_labels_appear_as_typed(label):
    assert label in texts(draw(Value(1.0, label)))


@pytest.mark.parametrize(
    ("ending", "start"),
    [("svg", b"<?xml"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF"), ("dot", b"digraph")],
)
def test_saving_needs_no_system_graphviz(tmp_path, monkeypatch, capfd, ending, start):
    monkeypatch.setenv("PATH", "")
    assert draw(Value(1.0) + 1).save(tmp_path / f"y.{ending}").read_bytes().startswith(start)
    assert capfd.readouterr().err == ""


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"\.svg"):
        draw(Value(1.0)).save(tmp_path / "y.doc")


def test_a_big_graph_is_refused_but_its_end_can_be_drawn():
    y = -total(Value(i) for i in range(1000))
    with pytest.raises(ValueError, match=r"300 nodes.*depth=1"):
        draw(y)
    assert "from 1000 not shown" in texts(draw(y, depth=1))
