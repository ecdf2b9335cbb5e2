"""All the numbers in a student's model, as one vector that can be set and read.

The model is searched for its places: each float, int, array or tensor, however it is nested. Their
numbers are laid end to end, so the rest of the grader knows a number only by its index.
"""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd.usercode import AccessPath, Attribute, Snapshot, contents, is_tensor, is_users, walk
from deltagrad.grading.verdict import CannotTell
from deltagrad.runner import Failure

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


class ModelNumbers:
    """The model is worked on where it is, since globals may be other names for its parts.

    `original` is the vector as it was found. A place with more than `max_size` numbers is taken
    for training data, and left out.
    """

    def __init__(self, model: Any, functions: list[Any], max_size: int) -> None:
        self.box = {"model": model}  # a tuple of floats is replaced when it is set
        self.max_size = max_size
        self.snapshot = Snapshot(self.box, *functions)
        paths = walk(AccessPath(model, AccessPath(self.box), "model"), self._contents)
        self.places = _without_views([path for path in paths if self._holds_numbers(path.thing)])
        counts = [_array(place.thing).size for place in self.places]
        self.starts = np.cumsum([0, *counts])  # where each place begins in the vector
        self.place_of = np.repeat(np.arange(len(counts)), counts)  # for each number
        self.original = self.read(self.place_of[:0])
        # An int other than 0 may well be a size or a counter, so it is never set at random.
        is_int = [isinstance(place.thing, int | np.integer) for place in self.places]
        self.is_count = np.array(is_int, bool)[self.place_of] & (self.original != 0)
        self.has_float32 = any(_array(place.thing).dtype == np.float32 for place in self.places)

    def _contents(self, thing: Any) -> list[tuple[Any, Any]]:
        """What an object holds, with the numbers in its class's body, unless it is data."""
        parts = contents(thing)
        width = len(parts[0][1]) if parts and isinstance(parts[0][1], list | tuple) else 1
        if len(parts) * width > self.max_size:
            return []
        if is_users(type(thing)):
            own = {step for step, _ in parts}
            shared = vars(type(thing)).items()
            parts += [(Attribute(k), v) for k, v in shared if k[0] != "_" and k not in own]
        return parts

    def _holds_numbers(self, thing: Any) -> bool:
        if not (_is_number(thing) or is_tensor(thing) or isinstance(thing, np.ndarray)):
            return False
        return _array(thing).dtype.kind in "fiu" and 0 < _array(thing).size <= self.max_size

    def set(self, vector: Floats) -> None:
        """Put everything back as it was found, but for the numbers in which `vector` differs."""
        self.snapshot.restore(generators=False, max_size=self.max_size)  # so randomness shows
        changed = (vector != self.original) & ~np.isnan(vector)
        for index in np.unique(self.place_of[changed]).tolist():
            place, start = self.places[index], self.starts[index]
            if _is_number(place.thing):
                kind = type(place.thing) if isinstance(place.thing, np.floating) else float
                place.write(kind(vector[start]))
                continue
            array = _array(place.thing)
            if array.dtype.kind != "f" or not array.flags.writeable:
                place.write(array := place.thing.astype(float))
            array.flat[:] = vector[start : self.starts[index + 1]]

    def read(self, needed: Indices) -> Floats:
        """The numbers now, NaN where their place has changed shape, unless they are `needed`."""
        vector = np.full(len(self.place_of), np.nan)
        for index, place in enumerate(self.places):
            try:
                now = _array(place.read()).astype(float)
            except (LookupError, AttributeError, TypeError, ValueError):
                now = None
            if now is not None and now.size == _array(place.thing).size:
                vector[self.starts[index] : self.starts[index + 1]] = now.ravel()
            elif index in self.place_of[needed]:
                shape = _array(place.thing).shape
                if now is not None and not shape:
                    raise CannotTell(f"learn makes {place} an array. Give it that shape first.")
                after = "is gone" if now is None else f"has the shape {now.shape}"
                text = f"{place} had the shape {shape}, and after learn it {after}."
                raise Failure(f"Not right yet. {text} Look for a broadcast.", error=ValueError())
        return vector

    def name(self, number: int) -> str:
        """A number's path as the student would write it, such as model.W2[1][0]."""
        index = self.place_of[number]
        place, cell = self.places[index], number - self.starts[index]
        within = [str(i) for i in np.unravel_index(cell, _array(place.thing).shape)]
        if isinstance(place.thing, np.matrix):
            within = [", ".join(within)]
        path = re.sub(r"\._modules\['(\d+)'\]", r"[\1]", str(place))  # as PyTorch's users write
        path = re.sub(r"\._(?:modules|parameters)\['(\w+)'\]", r".\1", path)
        return path + "".join(f"[{i}]" for i in within)

    def label(self, number: int) -> str:
        """The name of a number that stands alone, such as "rate"; "" for one in a list or array."""
        place = self.places[self.place_of[number]]
        return place.step if _is_number(place.thing) and isinstance(place.step, str) else ""


def _is_number(thing: Any) -> bool:
    return isinstance(thing, int | float | np.integer | np.floating) and not isinstance(thing, bool)


def _array(thing: Any) -> NDArray[Any]:
    return np.asarray(thing.detach().numpy() if is_tensor(thing) else thing)


def _without_views(places: list[AccessPath]) -> list[AccessPath]:
    """Of arrays that share their numbers, only the largest is kept."""
    arrays = {i: _array(p.thing) for i, p in enumerate(places) if not _is_number(p.thing)}
    kept: list[int] = []
    for i in sorted(arrays, key=lambda i: -arrays[i].size):
        if not any(np.shares_memory(arrays[i], arrays[other]) for other in kept):
            kept.append(i)
    return [place for i, place in enumerate(places) if i in kept or i not in arrays]
