"""Ticks for levels, dates, wide numbers and percentages."""

import re
from collections.abc import Sequence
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
from sklearn_ice._plot.text import (
    CHARACTER_WIDTH,
    MIN_FONT_SIZE,
    as_typed,
    extent,
    shortened,
    widest,
    width_of,
)
from sklearn_ice._scene import MOST_LEVELS, AxisView, Scale, Tick, percent_text, percent_ticks

_MAX_LEVEL_LENGTH = 24
_MIN_LEVEL_LENGTH = 14
_LONG_WORD = 20
_LINE = 1.1  # the height of a line of text, in font sizes
_MAX_OVERHANG = 14  # points by which a slanted label may reach out to the left of its panel
_MARKUP = r"\\[a-z]+|[${}^]"  # in the labels of a logarithmic axis


class LevelLabels(NamedTuple):
    texts: list[str]
    rotation: int
    size: float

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


def fit_levels(labels: Sequence[str], length: float, depth: float = np.inf) -> LevelLabels:
    """The first way that fits along a horizontal axis: level, wrapped, slanted or upright.

    Upright labels are cut to about `depth` points.
    """
    size = tick_font_size()
    slot = length / len(labels)
    texts = shortened(labels, _MAX_LEVEL_LENGTH)
    needed = max(width_of(a + b) / 2 + 1 for a, b in pairwise(["", *texts, ""]))
    needed = max(
        needed, 0.8 * width_of(texts[0]), 0.8 * width_of(texts[-1])
    )  # the ends must not reach out
    is_whole = max(map(len, labels)) <= _MAX_LEVEL_LENGTH
    if (fitting := slot / (needed * CHARACTER_WIDTH)) >= 0.8 * size and is_whole:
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
        upright = LevelLabels(_in_lines(labels, 13), 90, size)
        fitting = depth / (CHARACTER_WIDTH * upright.longest_line)
        return upright._replace(size=min(size, max(MIN_FONT_SIZE, fitting)))
    size = float(np.clip(0.8 * slot, MIN_FONT_SIZE, 0.9 * size))
    return LevelLabels(shortened(labels, _letters_within(depth, size)), 90, size)


def _letters_within(depth: float, size: float) -> int:
    return int(np.clip(depth / (CHARACTER_WIDTH * size), _MIN_LEVEL_LENGTH, _MAX_LEVEL_LENGTH))


def _in_lines(labels: Sequence[str], width: int) -> list[str]:
    """Two lines each, broken near the middle. Only a word that fits no label is cut."""

    def broken(text: str) -> str:
        gaps = [gap.end() for gap in re.finditer("[ _…-]|$", text)]
        fitting = [at for at in gaps if max(at, len(text) - at) <= max(width + 2, _LONG_WORD)]
        at = min(fitting, key=lambda at: abs(2 * at - len(text)), default=len(text) // 2)
        return f"{text[:at].rstrip()}\n{text[at:]}".removesuffix("\n")

    return [broken(x) if len(x) > width else x for x in shortened(labels, 2 * width)]


def level_ticks(scale: Scale, view: AxisView | None) -> list[Tick]:
    """A tick for each level and each point apart, the most telling first."""
    every = list(map(Tick, scale.places, scale.texts))
    ranked = (view and view.ticks) or every[: len(scale.x)]
    if n_rare := scale.n_squeezed:
        rare = scale.x[-n_rare:]
        ranked = [
            Tick(rare.mean(), f"{n_rare:,} others"),
            *(x for x in ranked if x.place < rare[0]),
        ]
    return every[len(scale.x) :] + ranked


def set_level_ticks(axis: Axis, ranked: Sequence[Tick], length: float, depth: float) -> LevelLabels:
    """Set as many ticks as can be read along an axis of this `length`, in points."""
    places: Sequence[float] = [tick.place for tick in ranked]
    n_slots = max(len(ranked), int(np.ptp(places)) + 1) if len(ranked) > 12 else len(ranked)
    if length / n_slots < _LINE * MIN_FONT_SIZE or len(ranked) > MOST_LEVELS:
        per_unit = length / (np.ptp(places) + 1)
        gap = max(_LINE * MIN_FONT_SIZE, length / MOST_LEVELS)
        ranked = _without_overlaps(ranked, per_unit * np.array(places), np.full(len(places), gap))
        n_slots = int(length / gap)
    places, labels = zip(*sorted(ranked))
    texts, rotation, size = fit_levels(labels, length * len(labels) / n_slots, depth)
    if axis.axis_name == "y":  # type: ignore[attr-defined]
        rotation = 0
        size = min(length / n_slots / _LINE, depth / CHARACTER_WIDTH / max(map(width_of, labels)))
        size = np.clip(size, MIN_FONT_SIZE, tick_font_size())
        texts = shortened(labels, _letters_within(depth, size))
    look: Any = {"ha": "right" if rotation == 45 or axis.axis_name == "y" else "center"}  # type: ignore[attr-defined]
    look["rotation_mode"] = "anchor" if rotation == 45 else "default"
    axis.set_ticks(places, texts, fontsize=size, rotation=rotation, **look)
    for label in axis.get_majorticklabels():
        as_typed(label)
    return LevelLabels(texts, rotation, size)


def _without_overlaps(ranked: Sequence[Tick], at: np.ndarray, widths: np.ndarray) -> list[Tick]:
    """The ticks whose labels, so wide and `at` these points, clear all earlier ones."""
    kept: list[int] = []
    for i in range(len(ranked)):
        if (abs(at[kept] - at[i]) >= (widths[kept] + widths[i]) / 2).all():
            kept.append(i)
    return [ranked[i] for i in kept]


def set_number_ticks(
    axis: Axis,
    scale: Scale,
    span: tuple[float, float],
    length: float,
    *,
    values: Sequence[Tick] | None = None,
    apart: Sequence[Tick] = (),
) -> None:
    """Ticks at the feature's few `values`, or else at round ones; and at the points `apart`."""
    (low, high) = span
    kind = scale.axis.kind
    if kind == "datetime":
        zone = Column(scale.axis.values).timezone
        axis.axis_date(zone)
        set_date_ticks(axis, span, zone)
    elif axis.get_scale() != "linear":  # a scale that the user chose keeps its own ticks
        values = None
    elif low == high:
        values = [Tick(low, scale.texts[0] if scale.unit is None else f"{low:g}")]
    else:
        axis.set_major_locator(_RoomyLocator(steps=[1, 2, 5, 10], integer=kind == "integer"))
    if values or apart:
        _set_ranked_ticks(axis, [*apart, *(values or _round_ticks(axis, scale, span))], length)


class _RoomyLocator(MaxNLocator):
    """Round numbers, as many as have room for their labels when the axis is drawn."""

    axis: Any
    _last: tuple[Any, Any] = None, None  # a layout asks the same question many times

    def tick_values(self, vmin: float, vmax: float) -> Any:
        axes = self.axis.axes
        length = axes.bbox.size[0 if self.axis.axis_name == "x" else 1] * 72 / axes.figure.dpi
        question = vmin, vmax, length, self.axis.get_major_formatter()
        if question != self._last[0]:
            self._last = question, self._with_room(vmin, vmax, length)
        return self._last[1]

    def _with_room(self, vmin: float, vmax: float, length: float) -> Any:
        is_level = self.axis.axis_name == "x"
        most = int(np.clip(self.axis.get_tick_space() + is_level, 2, 9))
        for n_bins in range(most, 0, -1):
            self.set_params(nbins=n_bins)
            ticks: Any = super().tick_values(vmin, vmax)
            labels = self.axis.get_major_formatter().format_ticks(ticks)
            needed = widest(labels) + 0.8 if is_level else _LINE
            least = tick_font_size() * needed  # between two ticks, in points
            if length * np.ptp(ticks[:2]) >= least * abs(vmax - vmin):
                return _within(ticks, vmin, vmax)
        inside = _within(ticks, vmin, vmax)
        ends = inside[[0, -1]] if len(inside) > 2 else inside[-1:]
        has_room = len(ends) > 1 and length * np.ptp(ends) >= least * abs(vmax - vmin)
        return ends if has_room else ends[-1:]


def _within(ticks: np.ndarray, vmin: float, vmax: float) -> np.ndarray:
    """matplotlib would make and format those out of view too, at every step of a layout."""
    slack = 1e-10 * abs(vmax - vmin)
    return ticks[(min(vmin, vmax) - slack <= ticks) & (ticks <= max(vmin, vmax) + slack)]


def _round_ticks(axis: Axis, scale: Scale, span: tuple[float, float]) -> list[Tick]:
    """Ticks within the span, for an axis that goes on beyond it."""
    (low, high) = span

    def inside(ticks: Any) -> list[float]:
        return [tick for tick in ticks if low <= tick <= high]

    formatter = axis.get_major_formatter()
    axis.set_ticks(inside(axis.get_minorticklocs()), minor=True)
    if scale.axis.kind == "datetime":
        ticks = np.unique([low, low + 0.55 * (high - low)]).tolist()
        if not isinstance(formatter, _AnyDay):
            form = "%Y-%m-%d" if high - low > 2 else "%H:%M"
            formatter = dates.DateFormatter(form, Column(scale.axis.values).timezone)
    elif axis.get_scale() == "linear":
        locator = MaxNLocator(4, steps=[1, 2, 5, 10], integer=scale.axis.kind == "integer")
        return [Tick(x, _number(x)) for x in inside(locator.tick_values(low, high))]
    else:
        ticks = inside(axis.get_majorticklocs())
    return list(map(Tick, ticks, formatter.format_ticks(ticks)))


def _number(value: float) -> str:
    return Formatter.fix_minus(f"{value:.12g}")


def _set_ranked_ticks(axis: Axis, ranked: Sequence[Tick], length: float) -> None:
    """The first ticks that have room for their labels."""
    scaled = axis.get_transform().transform
    low, high = scaled(axis.get_view_interval())
    at = length * (scaled(np.array([tick.place for tick in ranked])) - low) / (high - low)
    is_level = axis.axis_name == "x"  # type: ignore[attr-defined]
    shown = [
        re.sub(_MARKUP, "", x.text) if axis.get_scale() != "linear" else x.text for x in ranked
    ]
    widths = np.array([extent(text) + 0.5 if is_level else _LINE for text in shown])
    kept = _without_overlaps(ranked, at, tick_font_size() * widths)
    look: Any = {}
    if len(kept) < min(3, len(ranked)):  # one number beside "missing" makes no scale
        size = max(MIN_FONT_SIZE, 0.75 * tick_font_size())
        if len(more := _without_overlaps(ranked, at, size * widths)) > len(kept):
            kept = more
            look["fontsize"] = size
    places, texts = zip(*sorted(kept))
    axis.set_ticks(places, texts, **look)
    for label in axis.get_majorticklabels() if axis.get_scale() == "linear" else ():
        as_typed(label)


def fit_y_ticks(ax: Any) -> None:
    """Give a low panel smaller numbers, since matplotlib keeps two however close they come."""
    height = ax.bbox.height * 72 / ax.figure.dpi
    size = max(MIN_FONT_SIZE - 1, height / 4)
    if size < ax.yaxis.majorTicks[0].label1.get_fontsize():
        ax.tick_params(axis="y", labelsize=size)


def set_cell_ticks(axis: Axis, scale: Scale, length: float) -> None:
    """Round numbers along a side of a heat map, whose coordinates count cells."""
    cells = np.arange(len(scale.x))
    every = list(map(Tick, range(len(scale.texts)), scale.texts))
    ranked = every[: len(cells)]
    if scale.axis.kind == "datetime":
        ranked = [ranked[i] for i in np.linspace(0, cells[-1], 3).round().astype(int)]
    elif len(cells) > 8:
        order = np.argsort(scale.x)
        locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=scale.axis.kind == "integer")
        values = locator.tick_values(scale.x.min(), scale.x.max())
        places = np.interp(values, scale.x[order], order, np.nan, np.nan)
        ranked = [Tick(at, _number(x)) for at, x in zip(places, values) if np.isfinite(at)]
    _set_ranked_ticks(axis, every[len(cells) :] + ranked, length)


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
        return str(np.datetime64(dates.get_epoch(), "D") + np.timedelta64(int(np.floor(x)), "D"))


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
