"""Place a feature's values along an axis: numbers, levels, dates, durations and "missing"."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import MaxNLocator

from sklearn_ice._data import Column
from sklearn_ice._messages import level_text
from sklearn_ice._plot.text import AS_TYPED, wrapped
from sklearn_ice._result import Curves

CHARACTER_WIDTH = 0.6  # of the font size, on average
_MAX_LEVEL_LENGTH = 24
_MIN_FONT_SIZE = 6
_UNITS_PER_DAY = {"days": 1, "hours": 24, "minutes": 24 * 60, "seconds": 24 * 60 * 60}


class FeatureAxis:
    def __init__(self, name: Any, curves: Curves) -> None:
        self.curves, self.label = curves, str(name)
        self._scale, self._origin = 1.0, 0.0
        if curves.axis.kind == "duration":
            longest = abs(curves.axis.positions).max()
            unit = next((name for name, n in _UNITS_PER_DAY.items() if longest * n >= 3), "seconds")
            self._scale, self.label = _UNITS_PER_DAY[unit], f"{name} ({unit})"
        elif curves.axis.kind == "datetime":
            self._origin = float(dates.date2num(np.datetime64("1970-01-01")))
        self.label = wrapped(self.label, 36)

        x = self.place(curves.axis.positions)
        is_descending = (np.diff(x) < 0).all()
        self.order = np.arange(len(x)) if is_descending else np.argsort(x, kind="stable")
        self.is_stepped = curves.edges is not None
        # A stepped curve is drawn from edge to edge, so its last value is needed twice.
        self.x = x[self.order] if curves.edges is None else self.place(curves.edges)
        self.points = np.append(self.order, self.order[-1]) if self.is_stepped else self.order
        gap = 1 if curves.is_categorical else 0.16 * (np.ptp(self.x) or 1)
        self.missing_x = self.x.max() + gap if curves.axis.has_missing else np.nan

    def place(self, numbers: np.ndarray) -> np.ndarray:
        return numbers * self._scale + self._origin

    def observed_x(self) -> np.ndarray:
        column = Column(self.curves.observed)
        if self.curves.is_categorical:
            nearest = self.curves.axis.nearest(column)
            return np.where(nearest < 0, np.nan, nearest)
        return np.where(column.missing, self.missing_x, self.place(column.numbers()))

    def level_labels(self) -> list[str]:
        whole = [level_text(level) for level in self.curves.grid_values]
        half = _MAX_LEVEL_LENGTH // 2
        short = [x if len(x) <= _MAX_LEVEL_LENGTH else f"{x[:half]}…{x[1 - half :]}" for x in whole]
        return short if len(set(short)) == len(set(whole)) else whole

    def draw_deciles(self, ax: Axes, vertical: bool = True) -> Any:
        if self.curves.axis.deciles is None:
            return None
        lines, transform = (
            (ax.vlines, ax.get_xaxis_transform())
            if vertical
            else (ax.hlines, ax.get_yaxis_transform())
        )
        return lines(
            self.place(self.curves.axis.deciles),
            0,
            0.05,
            transform=transform,
            color=mpl.rcParams["text.color"],
        )

    def set_ticks(self, axis: Axis, length: float, with_missing: bool = True) -> None:
        """`length` is that of the axis, in points."""
        if self.curves.is_categorical:
            set_level_ticks(
                axis, np.arange(len(self.curves.grid_values)), self.level_labels(), length
            )
            return
        low, high, kind = self.x.min(), self.x.max(), self.curves.axis.kind
        zone = Column(self.curves.grid_values).timezone
        if with_missing and self.curves.axis.has_missing:
            if kind == "datetime":
                ticks = np.array([low, low + 0.55 * (high - low)])
                labels = [
                    f"{dates.num2date(x, zone):{'%Y-%m-%d' if high - low > 2 else '%H:%M'}}"
                    for x in ticks
                ]
            else:
                ticks = np.asarray(MaxNLocator(4, integer=kind == "integer").tick_values(low, high))
                ticks = ticks[(low <= ticks) & (ticks <= high - 0.06 * (high - low))]
                labels = [f"{x:.12g}" for x in ticks]
            axis.set_ticks([*ticks, self.missing_x], [*labels, "missing"])
        elif kind == "datetime":
            axis.axis_date(zone)
            axis.set_major_locator(locator := dates.AutoDateLocator(zone, minticks=2, maxticks=6))
            axis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))
        elif low == high:
            axis.set_ticks([low], [level_text(self.curves.grid_values[0])])
        elif kind == "integer" or not 0.1 < max(abs(low), abs(high)) < 1e4:  # wide labels
            n_characters = len(f"{high:.0f}") if abs(high) > 1 else 6
            width = (n_characters + 2) * CHARACTER_WIDTH * tick_font_size()
            n_bins = int(np.clip(length / width, 2, length / 30 + 2))
            axis.set_major_locator(
                MaxNLocator(n_bins, steps=[1, 2, 5, 10], integer=kind == "integer")
            )


def tick_font_size() -> float:
    return FontProperties(size=mpl.rcParams["xtick.labelsize"]).get_size_in_points()


def level_layout(labels: Sequence[str], length: float) -> tuple[int, float, int]:
    """Rotation, font size and stride with which labels fit along a horizontal axis."""
    size, slot = tick_font_size(), length / len(labels)
    widest = max(len(a + b) / 2 + 1 for a, b in pairwise(["", *labels, ""]))
    if (fitting := slot / (widest * CHARACTER_WIDTH)) >= 0.8 * size:
        return 0, min(size, fitting), 1
    if slot >= 2 * size:
        return 45, 0.9 * size, 1
    return (
        90,
        float(np.clip(0.8 * slot, _MIN_FONT_SIZE, size)),
        int(np.ceil(_MIN_FONT_SIZE / (0.9 * slot))),
    )


def set_level_ticks(axis: Axis, places: np.ndarray, labels: Sequence[str], length: float) -> None:
    rotation, size, stride = level_layout(labels, length)
    turned: dict[str, Any] = {"rotation": rotation}
    if axis.axis_name == "y":  # type: ignore[attr-defined]
        turned = {}
    elif rotation == 45:
        turned |= {"ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(places[::stride], labels[::stride], fontsize=size, **turned, **AS_TYPED)
