import pytest

from deltagrad.datasets import read_table


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, encoding="utf-8", target="species", **options):
        (tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "data.csv", target, **options)

    return write_and_read
