"""Place a feature's values along an axis: numbers, levels, dates, durations and "missing"."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sklearn_ice._data import Column
from sklearn_ice._formats import level_text, level_texts, number
from sklearn_ice._result import Axis

MOST_LEVELS = 30  # that an axis names
N_UNSQUEEZED = 20  # levels of more than that, in a figure
_SQUEEZED_WIDTH = 3
_UNITS_PER_DAY = {"days": 1, "hours": 24, "minutes": 24 * 60, "seconds": 24 * 60 * 60}
_LEAST_END_STEP = 0.03  # of the axis
_APART_GAP = 0.16  # before the first special or missing point, as a share of the range


@dataclass(frozen=True, eq=False)
class Scale:
    """A feature's axis in a panel, whose arrays all have their points in its `order`."""

    name: str
    axis: Axis
    order: np.ndarray  # grid points as a line passes through them, and then those apart
    x: np.ndarray  # where each stands, without those apart
    edges: np.ndarray | None  # of the steps, if curves are steps: one more than `x`
    unit: str | None  # of a duration
    origin: float  # the place of 1970-01-01, on an axis of dates, which counts days
    apart_x: np.ndarray  # of the special values and the missing one
    level_names: Mapping[str, str]  # the user's, by `level_text`

    @property
    def label(self) -> str:
        remark = "a sample of its values" if self.axis.origin == "sample" else self.unit
        return f"{self.name} ({remark})" if remark else self.name

    @property
    def n_squeezed(self) -> int:
        """How many of the last levels stand too close to be told apart."""
        is_squeezed = self.axis.is_categorical and (np.diff(self.x) < 1).any()
        return len(self.x) - N_UNSQUEEZED if is_squeezed else 0

    @property
    def places(self) -> np.ndarray:
        return np.append(self.x, self.apart_x)

    @property
    def is_far(self) -> np.ndarray:
        """Which points lie too far out for an axis to hold them."""
        return self.axis.is_far[self.order]

    @property
    def span(self) -> tuple[float, float]:
        return _span(self.x, self.edges, self.is_far[: len(self.x)])

    @cached_property
    def texts(self) -> list[str]:
        """Each point's value in words."""
        values = self.axis.values[self.order]
        if self.axis.origin == "sample":  # of identifiers, which only their effect matters of
            return [str(point + 1) for point in range(len(values))]
        if self.axis.is_categorical:
            return list(map(self.named, level_texts(values)))
        texts = [level_text(value) for value in values]
        for point, special in enumerate(self.axis.specials, len(self.x)):
            texts[point] = f"{special:.15g}"
        return list(map(self.named, texts))

    def named(self, text: str) -> str:
        return self.level_names.get(text, text)

    def text_of(self, place: float) -> str:
        """A place on a scale of numbers or times, in short."""
        if self.axis.kind != "datetime":
            # Numbers far from 0, such as longitudes, differ only in their later digits.
            distance = abs(place) / (np.ptp(self.span) or np.inf)
            digits = 4 + int(np.log10(distance)) if 10 < distance < 1e12 else 4
            text = number(place, digits=digits) if abs(place) < 1e15 else f"{place:.4g}"
            return f"{text} {self.unit}" if self.unit else text
        return level_text(self.axis.values[self.order[abs(self.x - place).argmin()]])

    @property
    def counts(self) -> np.ndarray | None:
        """The reference rows nearest to each point."""
        return None if self.axis.counts is None else self.axis.counts[self.order]

    @property
    def deciles(self) -> np.ndarray | None:
        return None if self.axis.deciles is None else self.place(self.axis.deciles)

    def place(self, positions: np.ndarray) -> np.ndarray:
        return positions * _UNITS_PER_DAY[self.unit or "days"] + self.origin

    def nearest(self, column: Column) -> np.ndarray:
        """For each value, the point in `order` that stands for it, or -1."""
        return np.append(np.argsort(self.order), -1)[self.axis.nearest(column)]

    def locate(self, column: Column) -> np.ndarray:
        """Where each value lies; NaN if it has no place."""
        if self.axis.is_categorical:
            return np.append(self.places, np.nan)[self.nearest(column)]
        if not self.axis.n_apart:
            return self.place(column.numbers())
        points = self.axis.nearest(column)
        return np.where(points < len(self.x), self.place(column.numbers()), self.places[points])


def scale_of(
    name: str,
    axis: Axis,
    *,
    sort_by: np.ndarray | None = None,
    is_stepped: bool = True,
    has_bars: bool = False,
    time_origin: float = 0.0,
    beside: Scale | None = None,
    level_names: Mapping[str, str] | None = None,
    squeezes: bool = False,
    sort_rare_by: np.ndarray | None = None,
) -> Scale:
    """`sort_by` ranks unordered levels. `beside`, already on the axes, sets places and units.

    If it `squeezes`, the rarest of many unordered levels share a short stretch after the others.
    `sort_rare_by` ranks them there, so that their average is a ramp and not a scribble.
    """
    if beside is not None and beside.axis.is_categorical != axis.is_categorical:
        beside = None
    unit = None
    origin = time_origin if axis.kind == "datetime" else 0.0
    edges = None
    if axis.is_categorical:
        places = _level_places(axis, sort_by, has_bars, beside)
        if squeezes and beside is None:
            places = _squeezed(axis, places, places if sort_rare_by is None else sort_rare_by)
        order = np.argsort(x := places[: len(axis.positions)], kind="stable")
        apart_x = places[len(x) :]
    else:
        if axis.kind == "duration":
            longest = abs(axis.positions).max()
            unit = next((unit for unit, n in _UNITS_PER_DAY.items() if longest * n >= 3), "seconds")
            unit = (beside and beside.unit) or unit
        factor = _UNITS_PER_DAY[unit or "days"]
        x = axis.positions * factor + origin
        order = np.arange(len(x)) if (np.diff(x) < 0).all() else axis.ascending
        if is_stepped and axis.edges is not None:
            edges = _step_edges(axis, axis.edges) * factor + origin
        low, high = _span(x[order], edges, axis.is_far[order])
        apart_x = high + apart_shares(axis.n_apart) * (high - low or 1)
    every = np.append(order, np.arange(len(order), len(axis)))
    return Scale(name, axis, every, x[order], edges, unit, origin, apart_x, level_names or {})


def _span(x: np.ndarray, edges: np.ndarray | None, is_far: np.ndarray) -> tuple[float, float]:
    """The ends of the points or of their steps, without those that lie far out."""
    near = np.flatnonzero(~is_far)
    ends = x[near] if edges is None else edges[np.append(near, near[-1] + 1)]
    return ends.min(), ends.max()


def _step_edges(axis: Axis, edges: np.ndarray) -> np.ndarray:
    """A threshold may lie on the lowest or the highest value, whose step must still be seen."""
    if axis.kind == "integer":
        return np.array([edges[0], *np.floor(axis.borders) + 0.5, edges[-1]])
    if axis.specials or len(edges) < 3:  # beside special values, the outer steps may end here
        return edges
    least = _LEAST_END_STEP * np.ptp(edges)
    return np.array(
        [min(edges[0], edges[1] - least), *edges[1:-1], max(edges[-1], edges[-2] + least)]
    )


def apart_shares(count: int) -> np.ndarray:
    """How far beyond the numbers each point stands, with room for a label between two."""
    return _APART_GAP * (1 + 2 * np.arange(count))


def _level_places(
    axis: Axis, sort_by: np.ndarray | None, has_bars: bool, beside: Scale | None
) -> np.ndarray:
    levels = axis.values
    places = np.arange(len(axis), dtype=float)
    if beside is not None:
        known = dict(zip(level_texts(beside.axis.values[beside.order]), beside.places))
        if len(known) == len(beside.texts) and set(level_texts(levels)) <= set(known):
            return np.array([known[text] for text in level_texts(levels)])
    if sort_by is not None and not axis.is_ordered:
        ranks = np.argsort(np.argsort(sort_by[: len(axis.positions)], kind="stable"))
        places[: len(ranks)] = ranks
    elif has_bars and levels.dtype.kind in "iuf" and len(levels) > 1:
        # As in scikit-learn, levels that are numbers stand at their own value.
        places = levels.astype(float) if (np.diff(levels.astype(float)) >= 1).all() else places
    return places


def _squeezed(axis: Axis, places: np.ndarray, sort_rare_by: np.ndarray) -> np.ndarray:
    """The places of all points, where the commonest levels keep their order and their room."""
    n_levels = len(axis.positions)
    if n_levels <= MOST_LEVELS or axis.has_order or axis.counts is None:
        return places
    ranked = np.argsort(-axis.counts[:n_levels], kind="stable")
    common, rare = np.split(ranked, [N_UNSQUEEZED])
    common = common[places[common].argsort()]
    rare = rare[sort_rare_by[rare].argsort(kind="stable")]
    squeezed = np.arange(len(axis)) - n_levels + N_UNSQUEEZED + _SQUEEZED_WIDTH + 1.0
    squeezed[common] = np.arange(N_UNSQUEEZED)
    squeezed[rare] = N_UNSQUEEZED + np.linspace(0, _SQUEEZED_WIDTH, len(rare))
    return squeezed
