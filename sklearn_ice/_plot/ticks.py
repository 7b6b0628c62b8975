"""Ticks for levels, dates, wide numbers and percentages."""

import re
from collections.abc import Mapping, Sequence
from datetime import tzinfo
from itertools import pairwise
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib import dates
from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import Formatter, Locator, MaxNLocator

from sklearn_ice._data import Column
from sklearn_ice._plot.text import CHARACTER_WIDTH, as_typed, shortened, width_of
from sklearn_ice._scene import Scale, percent_text, percent_ticks

_MAX_LEVEL_LENGTH = 20
_MIN_FONT_SIZE = 6
_MAX_OVERHANG = 14  # points by which a slanted label may reach out to the left of its panel


class LevelLabels(NamedTuple):
    texts: list[str]
    rotation: int
    size: float
    stride: int = 1

    @property
    def longest_line(self) -> int:
        return max(map(width_of, "\n".join(self.texts).split("\n")))

    @property
    def height(self) -> float:
        """In points, beyond that of one line."""
        if not self.rotation:
            return 1.2 * self.size * max(text.count("\n") for text in self.texts)
        longest = self.longest_line * CHARACTER_WIDTH * self.size
        return max(0.0, np.sin(np.radians(self.rotation)) * longest - self.size)


def tick_font_size() -> float:
    return FontProperties(size=mpl.rcParams["xtick.labelsize"]).get_size_in_points()


def fit_levels(labels: Sequence[str], length: float) -> LevelLabels:
    """The first way that fits along a horizontal axis: level, wrapped, slanted or upright."""
    size = tick_font_size()
    slot = length / len(labels)
    texts = shortened(labels, _MAX_LEVEL_LENGTH)
    widest = max(width_of(a + b) / 2 + 1 for a, b in pairwise(["", *texts, ""]))
    widest = max(
        widest, 0.8 * width_of(texts[0]), 0.8 * width_of(texts[-1])
    )  # the ends must not reach out
    if (fitting := slot / (widest * CHARACTER_WIDTH)) >= 0.8 * size:
        return LevelLabels(texts, 0, min(size, fitting))
    size *= 0.8
    per_line = int(slot / (size * CHARACTER_WIDTH)) - 1
    if per_line >= 12 or max(map(width_of, labels)) <= 2 * per_line:
        level = LevelLabels(_in_lines(labels, per_line), 0, size)
        if level.longest_line <= 1.2 * per_line:
            return level
    reach = 0.7 * size * CHARACTER_WIDTH  # of one slanted character
    overhang = max(reach * width_of(text) - (i + 0.3) * slot for i, text in enumerate(texts))
    if slot >= 2 * size and overhang <= _MAX_OVERHANG and max(map(width_of, texts)) <= 14:
        return LevelLabels(texts, 45, size)
    if slot >= 2.5 * size:
        return LevelLabels(_in_lines(labels, 13), 90, size)
    size = float(np.clip(0.8 * slot, _MIN_FONT_SIZE, 0.9 * size))
    return LevelLabels(texts, 90, size, int(np.ceil(_MIN_FONT_SIZE / (0.9 * slot))))


def _in_lines(labels: Sequence[str], width: int) -> list[str]:
    """Two lines each, broken near the middle. Only a word that fits no label is cut."""

    def broken(text: str) -> str:
        gaps = [gap.end() for gap in re.finditer("[ _…-]|$", text)]
        fitting = [
            at for at in gaps if max(at, len(text) - at) <= max(width + 2, _MAX_LEVEL_LENGTH)
        ]
        at = min(fitting, key=lambda at: abs(2 * at - len(text)), default=len(text) // 2)
        return f"{text[:at].rstrip()}\n{text[at:]}".removesuffix("\n")

    return [broken(x) if len(x) > width else x for x in shortened(labels, 2 * width)]


def set_level_ticks(axis: Axis, levels: Mapping[float, str], length: float) -> None:
    """`length` is that of the axis, in points."""
    places = sorted(levels)
    labels = [levels[place] for place in places]
    texts, rotation, size, stride = fit_levels(labels, length)
    if axis.axis_name == "y":  # type: ignore[attr-defined]
        texts = shortened(labels, _MAX_LEVEL_LENGTH)
        rotation = 0
    look: Any = {"ha": "right", "rotation_mode": "anchor"} if rotation == 45 else {}
    axis.set_ticks(places[::stride], texts[::stride], fontsize=size, rotation=rotation, **look)
    for label in axis.get_majorticklabels():
        as_typed(label)


def set_number_ticks(axis: Axis, scale: Scale, span: tuple[float, float], length: float) -> None:
    """Where matplotlib's own would not do. Those of a scale that the user chose are left alone."""
    (low, high) = span
    kind = scale.axis.kind
    if kind == "datetime":
        zone = Column(scale.axis.values).timezone
        axis.axis_date(zone)
        set_date_ticks(axis, span, zone)
    elif axis.get_scale() != "linear":
        return
    elif low == high:
        axis.set_ticks([low], [scale.texts[0] if scale.unit is None else f"{low:g}"])
    elif kind == "integer" or not 0.1 < max(abs(low), abs(high)) < 1e4:  # wide labels
        n_characters = len(f"{high:.0f}") if abs(high) > 1 else 6
        width = (n_characters + 2) * CHARACTER_WIDTH * tick_font_size()
        n_bins = int(np.clip(length / width, 2, length / 30 + 2))
        axis.set_major_locator(MaxNLocator(n_bins, steps=[1, 2, 5, 10], integer=kind == "integer"))


def set_date_ticks(axis: Axis, span: tuple[float, float], zone: tzinfo | None = None) -> None:
    first, last = dates.date2num(np.array(["0001", "9999"], "datetime64[Y]"))
    reach = max(span[1] - span[0], 800)  # of margins, and of ticks beyond the ends
    if first < span[0] - reach and span[1] + reach < last:
        axis.set_major_locator(locator := dates.AutoDateLocator(zone, minticks=2, maxticks=6))
        axis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))
    else:  # matplotlib cannot name a day outside the years 1 to 9999, but NumPy can
        axis.set_ticks(np.unique(span))
        axis.set_major_formatter(_AnyDay())


class _AnyDay(Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return str(np.datetime64(dates.get_epoch(), "D") + int(np.floor(x)))


def add_apart_ticks(
    axis: Axis, scale: Scale, span: tuple[float, float], apart: Mapping[str, float]
) -> None:
    """Keep the ticks that lie among the numbers, and label the points apart."""
    scaled = axis.get_transform().transform
    start, end = scaled(np.array(span))

    margin = 0.06 if len(apart) < 2 else 0.25  # where the first label reaches over the numbers

    def inside(ticks: Any) -> np.ndarray:
        along = scaled(ticks := np.asarray(ticks, float))
        return ticks[(start <= along) & (along <= end - margin * (end - start))]

    ticks = inside(axis.get_majorticklocs())
    (low, high) = span
    if scale.axis.kind == "datetime":
        ticks = np.unique([low, low + 0.55 * (high - low)])
        formatter = axis.get_major_formatter()
        if not isinstance(formatter, _AnyDay):
            form = "%Y-%m-%d" if high - low > 2 else "%H:%M"
            formatter = dates.DateFormatter(form, Column(scale.axis.values).timezone)
        labels = formatter.format_ticks(list(ticks))
    elif axis.get_scale() == "linear":
        ticks = inside(
            MaxNLocator(
                4 if len(apart) < 2 else 3, integer=scale.axis.kind == "integer"
            ).tick_values(low, high)
        )
        labels = [f"{tick:.12g}" for tick in ticks]
    else:
        labels = axis.get_major_formatter().format_ticks(list(ticks))
    axis.set_ticks(inside(axis.get_minorticklocs()), minor=True)
    axis.set_ticks([*ticks, *apart.values()], [*labels, *apart])


class _PercentLocator(Locator):
    def __call__(self) -> Any:
        assert self.axis is not None
        return list(percent_ticks(*sorted(self.axis.get_view_interval())))


class _PercentFormatter(Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.fix_minus(percent_text(x))


def set_percent_ticks(axis: Axis) -> None:
    axis.set_major_locator(_PercentLocator())
    axis.set_major_formatter(_PercentFormatter())
