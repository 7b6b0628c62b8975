"""What a panel's axes remember, so that they can take an overlay or another scale later."""

from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from sklearn_ice._plot import ticks
from sklearn_ice._plot.rug import draw_counts
from sklearn_ice._scene import AxisSpec, Scale, apart_shares


class Bars(NamedTuple):
    places: np.ndarray
    width: float
    patches: list[Any]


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
    def _scales(self) -> list[Scale]:
        return [spec.scale for spec in self.specs if spec.scale is not None]

    def follow(self, label: str, marks: Any, which: Any = slice(None)) -> None:
        """Have these marks move with the special or missing point that has this label."""
        self._apart.append((label, marks, which))

    def show_counts(self, scale: Scale) -> None:
        """Overlaid results with different counts get none: one's would be read as both's."""
        first = self._scales[0]
        if first is scale:
            self._counts = draw_counts(self.axes, scale, self.length)
        elif not np.array_equal(first.axis.counts, scale.axis.counts):  # type: ignore[arg-type]
            while self._counts:
                self._counts.pop().remove()

    def set_limits(self, limits: tuple[float, float], least_positive: float = np.inf) -> None:
        self._least_positive = min(self._least_positive, least_positive)
        self._y_scale = self.axes.get_yscale()
        (low, high) = limits
        if self._y_scale == "log" and low <= 0 and self._least_positive < high:
            low = 0.8 * self._least_positive  # the margin, at least, reached below 0
        self.axes.set_ylim(low, high)

    def fit_x_axis(self) -> None:
        """Set the ticks and the points apart for all that is drawn, on the present scale."""
        ax = self.axes
        scales = self._scales
        self._x_scale = ax.get_xscale()
        if not scales:
            return
        axis = (self.strip or ax).xaxis
        scale = scales[-1]
        if scale.axis.is_categorical:
            levels = {x: text for one in scales for x, text in zip(one.places, one.texts)}
            ticks.set_level_ticks(axis, levels, self.length)
            return
        ends = np.concatenate([self.marked, *([*one.span, *one.x] for one in scales)])
        ends = ends[ends > 0] if ax.get_xscale() == "log" and ends.max() > 0 else ends
        span = ends.min(), ends.max()
        ticks.set_number_ticks(axis, scale, span, self.length)
        if labels := dict.fromkeys(text for one in scales for text in one.texts[len(one.x) :]):
            ticks.add_apart_ticks(axis, scale, span, self._place_apart(list(labels), span))

    def _place_apart(self, labels: list[str], span: tuple[float, float]) -> dict[str, float]:
        transform = self.axes.xaxis.get_transform()
        low, high = transform.transform(np.array(span))
        beyond = high + apart_shares(len(labels)) * (high - low or 1)
        places = dict(zip(labels, transform.inverted().transform(beyond)))
        for label, marks, which in self._apart:
            if isinstance(marks, LineCollection):
                marks.get_paths()[0].vertices[:, 0] = places[label]  # type: ignore[index]
            else:
                marks.get_offsets()[which, 0] = places[label]
        self.axes.update_datalim([(x, 0) for x in places.values()], updatey=False)
        self.axes.autoscale_view(scaley=False)
        return places

    def _follow_scales(self) -> None:
        # `set_xscale` tells nobody, and puts its own ticks in place of ours.
        if self.axes.get_xscale() != self._x_scale:
            self.fit_x_axis()
        if self.axes.get_yscale() != self._y_scale:
            self.set_limits(self.axes.get_ylim())
            panels = [ax for ax in self.axes.figure.axes if self.found_on(ax)]
            if len({ax.get_yscale() for ax in panels}) > 1:  # none can use its neighbour's labels
                for ax in panels:
                    ax.tick_params(labelleft=True)

    def get_tightbbox(self, renderer: Any = None) -> None:
        self._follow_scales()

    def draw(self, renderer: Any) -> None:
        self._follow_scales()
