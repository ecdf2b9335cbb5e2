"""Two real sets, from the copies that ship with scikit-learn."""

from typing import Any

from deltagrad.datasets.dataset import Dataset


def iris() -> Dataset:
    """Fisher's (1936) 150 flowers of three species, measured by Edgar Anderson, in centimetres."""
    from sklearn.datasets import load_iris

    return _dataset(load_iris(), 1, "species")


def digits() -> Dataset:
    """Alpaydin and Kaynak's (1998) 1,797 handwritten digits: 8 × 8 pixels, scaled to 0 to 1."""
    from sklearn.datasets import load_digits

    return _dataset(load_digits(), 16, "digit")


def _dataset(source: Any, largest: float, target: str) -> Dataset:
    classes = [str(name) for name in source.target_names]
    return Dataset(
        source.data / largest, source.target, list(source.feature_names), classes, target
    )
