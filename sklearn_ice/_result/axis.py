"""A feature's grid, as a result keeps it."""

from dataclasses import dataclass

import numpy as np

from sklearn_ice._data import Column
from sklearn_ice._data.column import are_numbers
from sklearn_ice._formats import exact_text, shortest_within
from sklearn_ice._result.part import Part
from sklearn_ice._result.slopes import smooth_slopes

_TAIL = 0.005  # the share of the rows on either side of their bulk
_FEWEST_FOR_A_BULK = 30


@dataclass(frozen=True, eq=False, kw_only=True)
class Axis(Part):
    # What the model saw. Special values and then the missing one stand apart, at the end.
    values: np.ndarray
    # The same as floats (ranks for levels, days for time), without those that stand apart.
    positions: np.ndarray
    # "float", "integer", "datetime", "duration" or "level".
    kind: str
    # How it was chosen: "levels", "distinct", "uniform", "quantile", "splits" or "custom". Also a
    # "sample" of an identifier's levels, "masked" by storage, or "unknown" in a result of 0.1.
    origin: str
    # False for levels whose order means nothing.
    is_ordered: bool = True
    deciles: np.ndarray | None = None
    # Reference rows nearest to each point.
    counts: np.ndarray | None = None
    # On a splits grid each point stands for an interval: where the curves jump, with both ends,
    edges: np.ndarray | None = None
    # and the last value that the column's dtype can hold before each jump.
    cuts: np.ndarray | None = None
    # Numbers that the model reads as missing, and how many levels it knows that are not here.
    markers: tuple[float, ...] = ()
    n_untried: int = 0
    specials: tuple[float, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_categorical(self) -> bool:
        return self.kind == "level"

    @property
    def has_missing(self) -> bool:
        return len(self.positions) + len(self.specials) < len(self.values)

    @property
    def n_apart(self) -> int:
        return len(self.values) - len(self.positions)

    @property
    def is_whole(self) -> bool:
        """Whether a curve on this grid is the entire function, with nothing between its points."""
        return self.origin in ("levels", "splits")

    @property
    def is_exhaustive(self) -> bool:
        """Whether the grid leaves out no value between its ends."""
        is_unbroken = self.kind == "integer" and (np.diff(np.sort(self.positions)) == 1).all()
        return self.is_whole or bool(is_unbroken)

    @property
    def has_order(self) -> bool:
        """Whether a direction means anything. Numbers have an order, whatever their dtype."""
        return self.is_ordered or are_numbers(self.values[: len(self.positions)])

    @property
    def ascending(self) -> np.ndarray:
        """The points from lowest to highest, since a custom grid may come in any order."""
        return self.positions.argsort(kind="stable")

    @property
    def borders(self) -> np.ndarray:
        """The highest position that each ascending point, but the last, stands for."""
        if self.cuts is not None:
            return self.cuts.astype(float)
        if self.edges is not None:
            return self.edges[1:-1]
        ordered = self.positions[self.ascending]
        return ordered[:-1] / 2 + ordered[1:] / 2

    @property
    def is_far(self) -> np.ndarray:
        """Which points lie further from the bulk of the rows than that is wide, as a typo does."""
        is_far = np.zeros(len(self), bool)
        if self.is_categorical or self.counts is None or self.origin == "custom":
            return is_far
        order = self.ascending
        reached = self.counts[order].cumsum()
        if reached[-1] >= _FEWEST_FOR_A_BULK:
            n_outside = max(1, int(_TAIL * reached[-1]))
            ends = reached.searchsorted([n_outside + 1, reached[-1] - n_outside])
            low, high = self.positions[order[ends]]
            distances = np.maximum(low - self.positions, self.positions - high)
            is_far[: len(order)] = (distances > high - low) & (high > low)
        return is_far

    def nearest(self, column: Column) -> np.ndarray:
        """For each value, the point that stands for it, or -1 if none does."""
        n_points = len(self.positions)
        if self.is_categorical:
            codes, levels = column.factorize()
            places = {level: place for place, level in enumerate(self.values[:n_points])}
            nearest = np.array([*(places.get(x, -1) for x in Column(levels).to_numpy()), -1])[codes]
        else:
            nearest = self.ascending[np.searchsorted(self.borders, column.numbers())]
        for point, special in enumerate(self.specials, n_points):
            nearest[column.equals_any([special])] = point
        return np.where(column.missing, len(self) - 1 if self.has_missing else -1, nearest)

    def text_at(self, point: int) -> str:
        """A grid value, with no more digits than tell it from its neighbours."""
        value = self.values[point]
        if self.cuts is not None and self.edges is not None and point in (0, len(self.cuts)):
            value = type(value)(self.edges[-1 if point else 0])  # where the data ends, in that step
        if self.is_categorical or not isinstance(value, np.floating):
            return exact_text(value)
        if self.cuts is None:
            slack = 1e-6 * np.ptp(self.positions)
            return shortest_within(float(value) - slack, float(value) + slack, value)
        low, high = np.concatenate([[-np.inf], self.cuts, [np.inf]])[point : point + 2]
        return shortest_within(np.nextafter(low, np.inf), high, value, type(value))

    def slopes(self, curves: np.ndarray) -> np.ndarray:
        """See `Curves.derivative`. `curves` has the points on its last axis."""
        slopes = np.full(curves.shape, np.nan)
        regular = curves[..., : len(self.positions)]
        regular = np.where(np.isfinite(regular), regular, np.nan)
        slopes[..., : len(self.positions)] = (
            np.diff(regular, prepend=regular[..., :1])
            if self.is_categorical
            else smooth_slopes(self.positions, regular, self.edges)
        )
        return slopes

    def count(self, column: Column) -> np.ndarray:
        """How many values each point stands for."""
        return np.bincount(self.nearest(column) + 1, minlength=len(self) + 1)[1:]
