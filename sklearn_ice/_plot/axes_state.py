"""What a panel's axes remember, so that they can take an overlay, another scale or size later."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox

from sklearn_ice._formats import counted
from sklearn_ice._plot import ticks
from sklearn_ice._plot.rug import draw_counts, fit_counts
from sklearn_ice._plot.text import (
    CHARACTER_WIDTH,
    as_typed,
    extent,
    fitted,
    font_size_set_to,
    wrapped,
)
from sklearn_ice._scene import AxisSpec, AxisView, Scale, Tick, apart_shares

_RESIZED = 0.04  # a change in length, as a share, from which text is fitted anew
_WIDEST_GAP = 0.55  # before the first point apart, as a share of the range
_DEPTH = 0.6  # of a panel, that the labels of its levels may take beside it
_OVERHANG = 1.12  # of its axis, that a label may take up
_PADDING = 2  # points by which a text may grow within its margin
_WASTED = 24  # points of margin that are worth another layout
_FILL = 0.94  # of its room, since hinting widens letters


class Bars(NamedTuple):
    places: np.ndarray
    width: float
    patches: list[Any]


class _Fitted(NamedTuple):
    """A text of ours, as it would be with room enough, and as it was last set."""

    artist: Text
    text: str
    size: float
    is_upright: bool
    last: str


class _Note(Annotation):
    """Asks a layout for height alone. Its width follows the axes, and must not squeeze them."""

    def get_tightbbox(self, renderer: Any = None) -> Bbox:
        box = self.get_window_extent(renderer)
        middle = box.intervalx.mean()
        return Bbox.from_extents(middle - 0.5, box.y0, middle + 0.5, box.y1)


@dataclass
class _OwnTicks:
    axis: Any
    set_ticks: Callable[[float], None]
    last: Any = None

    def __call__(self, width: float, height: float) -> None:
        if self.last in (None, _ticker(self.axis)):
            self.set_ticks(width if self.axis.axis_name == "x" else height)
            self.last = _ticker(self.axis)


def _ticker(axis: Any) -> tuple[Any, Any]:
    return axis.get_major_locator(), axis.get_major_formatter()


class AxesState(Artist):
    """Draws nothing. As an artist it goes with `ax.clear()`, and acts before a layout or a draw."""

    zorder = -np.inf
    axes: Any

    def __init__(self, length: float) -> None:
        super().__init__()
        self.set_clip_on(False)  # or a layout would not ask for its size
        self.length = length  # of the x axis, in points
        self.specs: list[AxisSpec] = []
        self.bars: list[Bars] = []
        self.marked: list[float] = []  # values of single rows, which the x axis must hold
        self.strip: Axes | None = None
        self.has_room = False  # whether the figure was made as large as its labels need
        self._shown: list[tuple[Scale, AxisView | None]] = []  # along x
        self._font_size = mpl.rcParams["font.size"]  # which may be another by the time of a draw
        self._size = length, 0.75 * length
        self._fitters: list[Callable[[float, float], None]] = []
        self._texts: list[_Fitted] = []
        self._label_depths: dict[str, float] = {}  # of the names of levels, by axis
        self._measured: list[float] = []  # the depths of the texts that a layout last saw
        self._notes: dict[str, str] = {}  # by what they are about
        self._note: Text | None = None
        self._ticker: Any = None  # the locator and the formatter that we last set
        self._least_positive = np.inf
        self._counts: list[Any] = []
        self._apart: list[tuple[str, Any, Any]] = []
        self._x_scale = self._y_scale = "linear"

    @classmethod
    def found_on(cls, ax: Axes) -> Self | None:
        return next((one for one in ax.artists if isinstance(one, cls)), None)

    @classmethod
    def of(cls, ax: Axes, length: float) -> Any:
        return cls.found_on(ax) or ax.add_artist(cls(length))

    @property
    def bottom(self) -> Any:
        """The axes that carry the ticks and the label of x."""
        return self.strip or self.axes

    def follow(self, label: str, marks: Any, which: Any = slice(None)) -> None:
        """Have these marks move with the special or missing point that has this label."""
        self._apart.append((label, marks, which))

    def show(self, scale: Scale, view: AxisView | None) -> None:
        """Give the x axis to a feature, once its marks are drawn."""
        self._shown.append((scale, view))
        if not scale.axis.is_categorical:
            # Lines may run on to a typo, and deciles may lie anywhere. Neither takes the axis.
            self.axes.dataLim.intervalx = self._span()
        self.axes.autoscale_view(scaley=False)
        self._fit_x_axis()

    def name_axes(self, x_label: str, y_label: str | None) -> None:
        """Set the labels that nobody has set yet."""
        if not self.bottom.get_xlabel():
            self.fit(self.bottom.set_xlabel(wrapped(x_label, 36)))
        if y_label and not self.axes.get_ylabel():
            self.fit(self.axes.set_ylabel(wrapped(y_label, 22 if self.strip else 32)))

    def add_note(self, note: str) -> None:
        """Say which rows the axes leave out. That of an overlay would be read as the first's."""
        if len(self.specs) < 2:
            self._set_note("rows", note)

    def name_levels(self, axis: Any, feature: str, ranked: list[Tick], length: float) -> None:
        """Label the levels that have room, and say so if others have none."""
        labels = ticks.set_level_ticks(axis, ranked, length, self._depth(axis))
        across = labels.longest_line * CHARACTER_WIDTH * labels.size
        self._label_depths[axis.axis_name] = labels.height if axis.axis_name == "x" else across
        n_unnamed = len(ranked) - len(labels.texts)
        note = f"No room to name {counted(n_unnamed, 'level')} of {feature}."
        self._set_note(axis.axis_name, note if n_unnamed else "")

    def _depth(self, axis: Any) -> float:
        """How far the labels of levels may reach out from the axis, in points."""
        cell = self.axes.get_subplotspec()
        if cell is None or self.has_room:
            return np.inf
        share = cell.get_position(self.axes.figure).size
        width, height = share * self.axes.figure.bbox.size * 72 / self.axes.figure.dpi
        return _DEPTH * (height if axis.axis_name == "x" else width)

    def _set_note(self, about: str, note: str) -> None:
        """The notes stand beneath the label of x."""
        if note == self._notes.get(about, ""):
            return
        self._notes[about] = note
        if self._note is None:
            place: Any = {"xycoords": self.bottom.xaxis.label, "textcoords": "offset points"}
            look: Any = {"ha": "center", "va": "top", "alpha": 0.75, "clip_on": False}
            self._note = _Note("", (0.5, 0), (0, -2), **place, **look)
            self.bottom.add_artist(self._note)
        self._note.set(text="\n".join(filter(None, self._notes.values())), fontsize="x-small")
        self._texts = [one for one in self._texts if one.artist is not self._note]
        self.fit(self._note)

    def fit(self, artist: Text) -> None:
        """Keep a text within the length of the axis that it runs along."""
        as_typed(artist)
        text = artist.get_text()
        is_upright = artist.get_rotation() == 90
        self._texts.append(_Fitted(artist, text, float(artist.get_fontsize()), is_upright, text))

    def keep_fitted(self, fit: Callable[[float, float], None]) -> None:
        """Call `fit` with the width and height of the axes in points, now and when they change."""
        self._fitters.append(fit)
        fit(*self._size)

    def keep_ticks(self, axis: Any, set_ticks: Callable[[float], None]) -> None:
        """Call `set_ticks` with the length of the axis, until the user sets ticks of their own."""
        self.keep_fitted(_OwnTicks(axis, set_ticks))

    def show_counts(self, scale: Scale) -> None:
        """Overlaid results with different counts get none: one's would be read as both's."""
        if not self._shown:
            self._counts = draw_counts(self.axes, scale)
            self.keep_fitted(partial(fit_counts, self._counts, scale))
        elif not np.array_equal(self._shown[0][0].axis.counts, scale.axis.counts):  # type: ignore[arg-type]
            while self._counts:
                self._counts.pop().remove()

    def set_limits(self, limits: tuple[float, float], least_positive: float = np.inf) -> None:
        self._least_positive = min(self._least_positive, least_positive)
        self._y_scale = self.axes.get_yscale()
        (low, high) = limits
        if self._y_scale == "log" and low <= 0 and self._least_positive < high:
            low = 0.8 * self._least_positive  # the margin, at least, reached below 0
        self.axes.set_ylim(low, high)

    def _span(self) -> tuple[float, float]:
        """The ends of all the numbers along x."""
        parts = [[*one.span, *one.x[~one.is_far[: len(one.x)]]] for one, _ in self._shown]
        ends = np.concatenate([self.marked, *parts])
        ends = ends[ends > 0] if self.axes.get_xscale() == "log" and ends.max() > 0 else ends
        return ends.min(), ends.max()

    def _fit_x_axis(self) -> None:
        """Set the ticks and the points apart for all that is drawn, on the present scale."""
        self._x_scale = self.axes.get_xscale()
        if not self._shown:
            return
        axis = self.bottom.xaxis
        scale = self._shown[-1][0]
        if scale.axis.is_categorical:
            named = [tick for one in self._shown for tick in ticks.level_ticks(*one)]
            self.name_levels(axis, scale.name, list(dict.fromkeys(named)), self.length)
        else:
            span = self._span()
            own = [view and view.ticks for _, view in self._shown]
            values = list(dict.fromkeys(x for one in own for x in one or ())) if all(own) else None
            labels = dict.fromkeys(x for one, _ in self._shown for x in one.texts[len(one.x) :])
            apart = self._place_apart(list(labels), span)
            ticks.set_number_ticks(axis, scale, span, self.length, values=values, apart=apart)
        self._ticker = _ticker(axis)

    def _place_apart(self, labels: list[str], span: tuple[float, float]) -> list[Tick]:
        if not labels:
            return []
        transform = self.axes.xaxis.get_transform()
        low, high = transform.transform(np.array(span))
        # On a short axis they move out, to leave the last number its label.
        needed = ticks.tick_font_size() * (extent(labels[0]) / 2 + 1.2) / self.length
        shares = apart_shares(len(labels))
        shares += max(0, min(1.6 * needed, _WIDEST_GAP) - shares[0])
        beyond = high + shares * (high - low or 1)
        places = dict(zip(labels, transform.inverted().transform(beyond)))
        for label, marks, which in self._apart:
            if isinstance(marks, LineCollection):
                marks.get_paths()[0].vertices[:, 0] = places[label]  # type: ignore[index]
            else:
                marks.get_offsets()[which, 0] = places[label]
        self.axes.update_datalim([(x, 0) for x in places.values()], updatey=False)
        self.axes.autoscale_view(scaley=False)
        return [Tick(place, label) for label, place in places.items()]

    def refit(self) -> bool:
        """Fit the text to the axes as they now are, and tell whether it needs other margins."""
        self._follow_axes()
        for ax in filter(None, (self.axes, self.strip)):
            ticks.fit_y_ticks(ax)
        depths = self._text_depths()
        if len(depths) != len(self._measured):
            return True
        growth = np.subtract(depths, self._measured)
        return bool(((growth > _PADDING) | (growth < -_WASTED)).any())

    def _text_depths(self) -> list[float]:
        """How far each text reaches out from its axis, in points."""
        depths = [(1 + x.last.count("\n")) * float(x.artist.get_fontsize()) for x in self._texts]
        return [*depths, *self._label_depths.values()]

    def _follow_axes(self) -> None:
        """Neither `set_xscale` nor a layout tells anybody what it has done."""
        with font_size_set_to(self._font_size):
            self._fit_ticks()
            self._fit_texts()

    def _fit_ticks(self) -> None:
        width, height = self.axes.bbox.size * 72 / self.axes.figure.dpi
        is_resized = abs(width - self.length) > _RESIZED * self.length
        are_ours = self._ticker == _ticker(self.bottom.xaxis)
        self.length = width if is_resized else self.length
        if self.axes.get_xscale() != self._x_scale or (is_resized and are_ours):
            self._fit_x_axis()
        if not np.allclose((width, height), self._size, rtol=_RESIZED):
            self._size = width, height
            for fit in self._fitters:
                fit(width, height)
        if self.axes.get_yscale() != self._y_scale:
            self.set_limits(self.axes.get_ylim())
            panels = [ax for ax in self.axes.figure.axes if self.found_on(ax)]
            if len({ax.get_yscale() for ax in panels}) > 1:  # none can use its neighbour's labels
                for ax in panels:
                    ax.tick_params(labelleft=True)

    def _fit_texts(self) -> None:
        """They may reach a little beyond their axes, but not beyond the figure."""
        box = self.axes.bbox
        page = self.axes.figure.bbox
        middle = (box.min + box.max) / 2
        to_edge = np.minimum(middle - page.min, page.max - middle)
        pixels = np.clip(2 * to_edge, box.size, _OVERHANG * box.size)
        rooms = _FILL * pixels * 72 / self.axes.figure.dpi
        self._texts = [one for one in self._texts if one.artist.get_text() == one.last]
        for i, (artist, text, size, is_upright, _) in enumerate(self._texts):
            room = rooms[1 if is_upright else 0]
            lines, smaller = fitted(text, artist.get_fontproperties(), size, room)
            if (lines, smaller) != (text, size) or lines != artist.get_text():
                artist.set(text=lines, fontsize=smaller)
            self._texts[i] = self._texts[i]._replace(last=lines)

    def get_tightbbox(self, renderer: Any = None) -> None:
        self._measured = self._text_depths()  # a layout measures ticks and labels first
        self._follow_axes()

    def draw(self, renderer: Any) -> None:
        self._follow_axes()
