"""A session as plain data for the page: the scene, which seldom changes, and each frame."""

import base64
from functools import cache
from typing import Any

import numpy as np

from autograd import UndefinedError
from deltagrad import datasets
from deltagrad.lesson.formula_table import offset_word
from deltagrad.widgets.playground import links, run_history, settings
from deltagrad.widgets.playground.advice import advice
from deltagrad.widgets.playground.points import EDGE
from deltagrad.widgets.playground.session import Session
from nn.lecture import NOTATIONS

DIVERGED = "Training diverged in epoch {}. Lower the rate, and it starts again."
SIDE = 61  # the map's points from edge to edge; the page interpolates between them
TICKS = np.linspace(-EDGE, EDGE, SIDE)
MAP = np.stack(np.meshgrid(TICKS, -TICKS), axis=-1).reshape(-1, 2)


def _encoded(numbers: Any, kind: str) -> str:
    """Numbers rounded to NumPy integers of this kind, in base 64."""
    return base64.b64encode(np.rint(numbers).astype(kind).tobytes()).decode()


def _tile(readings: Any, from_0_to_1: bool = False) -> dict[str, Any]:
    """Every other reading of MAP, as shades 0 to 255 that span a range: ±1, or more if need be."""
    tile = readings.reshape(SIDE, SIDE)[::2, ::2]
    high = max(float(abs(tile).max()), 1.0)
    shades = 255 * tile if from_0_to_1 else 127.5 * (tile / high + 1)
    return {"shades": _encoded(shades, "u1"), "range": [0 if from_0_to_1 else -high, high]}


@cache
def _samples() -> dict[str, Any]:
    """A few points of each built-in data set, for its picture."""
    sets = {name: getattr(datasets, name)(150, 0) for name in settings.DATA}
    return {name: np.column_stack([*data]).round(1).tolist() for name, data in sets.items()}


LIMITS = {"layers": settings.MAX_LAYERS, "units": settings.MAX_UNITS, "seeds": run_history.SEEDS}
FEATURE_TILES = {name: _tile(feature(*MAP.T)) for name, feature in settings.FEATURES.items()}


class PlaygroundView:
    """Shows one session."""

    def __init__(self, session: Session) -> None:
        self.session, points = session, session.points
        self._map = np.column_stack([settings.FEATURES[name](*MAP.T) for name in points.features])
        self._advice = advice(session)
        self._thresholds = {neuron.threshold for neuron in session.objective.neurons}
        self.train, self.test = (
            np.column_stack([points.placed(data.X), points.target(data.T)]).round(3).tolist()
            for data in (points.train, points.test)
        )

    def converted(self, index: int, number: float) -> float:
        """A parameter's number in the page's notation, or back."""
        if self.session.objective.parameters[index] in self._thresholds:
            return NOTATIONS[self.session.settings.notation].offset_of(number)
        return number

    def scene(self, own_points: list[Any], runs: list[run_history.RunSummary]) -> dict[str, Any]:
        """What the page needs of the settings, the data and the earlier runs."""
        session, points, chosen = self.session, self.session.points, self.session.settings
        named = chosen.data if isinstance(chosen.data, str) else settings.OWN_DATA
        notation, classes = NOTATIONS[chosen.notation], points.class_names
        return _chart(session, runs) | {
            "settings": vars(chosen)
            | {"data": named, "loss": session.loss.removeprefix("binary_")},
            "choices": {
                "notation": [*NOTATIONS],
                "activation": settings.CHOICES["activation"],
                "loss": [name for name in settings.LOSSES if classes or name != "cross_entropy"],
            },
            "samples": _samples() | ({settings.OWN_DATA: own_points[:150]} if own_points else {}),
            "limits": LIMITS,
            "features": FEATURE_TILES,
            "output": session.output,
            "sizes": session.sizes,
            "parameters": [
                notation.offset + p.label[1:] if p in self._thresholds else p.label
                for p in session.objective.parameters
            ],
            "notation": vars(notation) | {"offset_word": offset_word(notation)},
            "link": links.link(session),
            "python": links.python(session),
            "train": self.train,
            "test": self.test,
            "classes": classes,
            "axes": [vars(axis) for axis in points.axes],
            "target": vars(points.target),
        }

    def frame(self) -> dict[str, Any]:
        """What the page needs of the training so far."""
        session = self.session
        frame = {
            "message": next(self._advice, DIVERGED.format(session.epoch + 1)),
            "epoch": session.epoch,
            "parameters": [self.converted(*pair) for pair in enumerate(session.numbers())],
            "curves": run_history.curves(session) if session.epoch else [],
            "diverged": session.diverged,
            "mid_run_changes": _few(session.mid_run_changes + session.pending_changes()),
        }
        try:
            with np.errstate(all="ignore"):
                return frame | self._readings()
        except UndefinedError:
            return frame | {"message": "The weights are too large to compute with. Press Reset."}

    def _readings(self) -> dict[str, Any]:
        session, example = self.session, self.session.settings.example
        if example is None:
            deltas = abs(session.deltas(session.rows[0])).mean(0)
        else:
            deltas = session.deltas(np.vstack(session.rows)[[example]])[0]
            deltas *= NOTATIONS[session.settings.notation].delta_sign
        errors, readings = session.errors(), session.readings(self._map).T
        if not np.isfinite([*errors, *deltas]).all():
            raise UndefinedError("a mean overflows")
        scores = readings[len(deltas) :]  # smoother than the outputs, so they interpolate well
        step = max(float(abs(scores).max()), 1e-300) / 32767  # scores travel as 16-bit multiples
        return {
            "errors": errors,
            "accuracy": session.accuracy(),
            "deltas": deltas.tolist(),
            "maps": [
                _tile(outputs, neuron.activation.range == (0, 1))
                for neuron, outputs in zip(session.objective.neurons, readings)
            ],
            "scores": _encoded(scores / step, "<i2"),
            "step": step,
        }


def _chart(session: Session, runs: list[run_history.RunSummary]) -> dict[str, Any]:
    """This run, and the earlier ones on its data, each labelled by how it differs from the rest."""
    own = run_history.describe(session)
    runs = [run for run in runs if run.settings["data"] == own["data"]]
    differing = [name for name in own if any(run.settings[name] != own[name] for run in runs)]
    if "loss" in differing:  # the output follows from that
        differing = [name for name in differing if name != "output"]

    def label(set_up: dict[str, str], seeds: list[int], changes: list[str]) -> str:
        span = f"seeds {seeds[0]} to {seeds[-1]}" if seeds[1:] else f"seed {seeds[0]}"
        return " · ".join([*(set_up[name] for name in differing), span, *_few(changes)])

    shown = []
    for run in runs:
        words = label(run.settings, run.seeds, run.mid_run_changes)
        shown.append({"label": words, "summary": repr(run), "curves": run.curves})
    return {"runs": shown, "label": label(own, [session.settings.seed], session.mid_run_changes)}


def _few(changes: list[str]) -> list[str]:
    return changes if len(changes) <= 3 else [*changes[:3], "and more"]
