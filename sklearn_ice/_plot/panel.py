"""One feature's curves for one output."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke

from sklearn_ice._plot.axis import FeatureAxis, set_level_ticks
from sklearn_ice._plot.bundle import Bundle
from sklearn_ice._plot.colors import Coloring, palette
from sklearn_ice._plot.style import Keywords, Look, Style, overruled
from sklearn_ice._result import Curves

_FADED = 0.2  # opacity of what the data does not support, relative to the rest
_MAX_NAMED_ROWS = 6
_DOTS, _MAX_DOTS = {"marker": "o", "markersize": 4}, 30


@dataclass(frozen=True)
class Rows:
    """Positions among a result's kept rows."""

    drawn: np.ndarray
    highlighted: dict[int, str]  # with their labels
    weights: np.ndarray | None


@dataclass
class Drawn:
    """What a panel leaves for the display's attributes."""

    bundle: Bundle | None = None
    average: Line2D | None = None
    bars: Any = None
    contours: Any = None
    heatmap: Any = None
    deciles_vlines: Any = None
    deciles_hlines: Any = None


@dataclass(frozen=True)
class CurvePanel:
    curves: Curves  # already centred or differentiated
    output: int
    axis: FeatureAxis
    kind: str
    style: Style
    rows: Rows
    color: Any
    coloring: Coloring
    support: np.ndarray | None

    @property
    def individual(self) -> np.ndarray:
        return self.curves.individual[self.output]

    @property
    def average(self) -> np.ndarray:
        return self.curves.average[self.output]

    @property
    def has_bars(self) -> bool:
        is_plain = not (self.coloring.groups or self.rows.highlighted or self.style.band_quantiles)
        return self.kind == "average" and self.curves.is_categorical and is_plain

    def values(self) -> np.ndarray:
        """Every curve that the y axis must hold, shape (curves, points)."""
        parts = [self.individual[list(self.rows.highlighted)], *self._group_averages, self._band]
        if self.kind != "average":
            parts.append(self.individual)
        if self.kind != "individual":
            parts.append(self.average)
        return np.vstack(parts)

    def draw(self, ax: Axes, length: float) -> Drawn:
        drawn = Drawn()
        if self.has_bars:
            drawn.bars = self._draw_bars(ax, length)
            return drawn
        if self.kind != "average":
            drawn.bundle = self._draw_curves(ax)
        self._draw_band(ax)
        for group, average in zip(self.coloring.groups, self._group_averages):
            self._draw_line(
                ax, average, self._bold(ax, color=group.color, linewidth=2.2, zorder=3.1)
            )
        if self.kind != "individual":
            drawn.average = self._draw_line(ax, self.average, self._average_properties(ax))
        self._draw_highlights(ax)
        drawn.deciles_vlines = self.axis.draw_deciles(ax)
        if self.curves.is_categorical:
            ax.update_datalim([(-0.25, 0), (len(self.average) - 0.75, 0)], updatey=False)
        if self.style.show_observed:
            self._draw_observed(ax)
        ax.autoscale_view(scaley=False)
        self.axis.set_ticks(ax.xaxis, length)
        return drawn

    def draw_spread(self, strip: Axes) -> None:
        """How much the slopes differ between rows."""
        slopes = np.ma.masked_invalid(self.individual[:, self.axis.points])
        deviations = slopes - np.ma.average(slopes, 0, self.rows.weights)
        spread = np.sqrt(np.ma.filled(np.ma.average(deviations**2, 0, self.rows.weights), np.nan))
        color = self.color if self.coloring.row_colors is None else mpl.rcParams["text.color"]
        strip.fill_between(self.axis.x, spread, color=color, alpha=0.3, linewidth=0)
        strip.plot(self.axis.x, spread, color=color, linewidth=1)
        # Parallel curves must give a flat strip, not magnified rounding.
        top = max(np.nan_to_num(spread).max(), 1e-3 * abs(slopes.filled(0)).max())
        strip.set_ylim(0, 1.15 * top or 1)
        strip.locator_params(axis="y", nbins=2)

    @property
    def _shape(self) -> Look:
        steps: Look = {"drawstyle": "steps-post"} if self.axis.is_stepped else {}
        return steps if np.ptp(self.axis.x) else steps | _DOTS

    def _line_properties(self, defaults: Look, own: Keywords) -> Look:
        return overruled(overruled(defaults | self._shape, self.style.line_kw, Line2D), own, Line2D)

    def _draw_curves(self, ax: Axes) -> Bundle:
        n_curves = len(self.rows.drawn)
        defaults = {
            "color": self.color,
            "alpha": float(np.clip(4 / np.sqrt(n_curves), 0.02, 0.9)),
            "linewidth": 0.5 if n_curves > 20 else 1.2,
        }
        if self.coloring.row_colors is not None:  # hues need more ink than one colour does
            defaults["alpha"] = min(0.9, 1.5 * defaults["alpha"])
        properties = self._line_properties(defaults, self.style.ice_lines_kw)
        properties.pop("label", None)
        colors = (
            None if self.coloring.row_colors is None else self.coloring.row_colors[self.rows.drawn]
        )
        curves, alpha = self.individual[self.rows.drawn], properties["alpha"] or 1

        if self.curves.axis.has_missing:
            is_plausible = True if self.support is None else self.support[self.rows.drawn, -1]
            dashes = np.empty((n_curves, 4))
            dashes[:] = to_rgba(properties["color"]) if colors is None else colors
            dashes[:, 3] = np.where(is_plausible, alpha, _FADED * alpha)
            x, width = np.full(n_curves, self.axis.missing_x), properties["linewidth"]
            ax.scatter(x, curves[:, -1], marker="_", s=120, color=dashes, linewidths=width)
        curves = curves[:, self.axis.points]
        if self.support is None:
            return Bundle(ax, self.axis.x, curves, colors, properties)
        bundle = Bundle(ax, self.axis.x, curves, colors, properties | {"alpha": _FADED * alpha})
        Bundle(ax, *self._supported_part(self.rows.drawn), colors, properties)
        return bundle

    def _supported_part(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Split each segment in two, so that a lone plausible point or level shows too."""
        assert self.support is not None
        cells = np.ix_(rows, self.axis.points)
        x, curves, is_plausible = self.axis.x, self.individual[cells], self.support[cells]
        if len(x) == 1:
            return x, np.where(is_plausible, curves, np.nan)
        halves = np.arange(2 * len(x) - 1)
        below, above = halves // 2, (halves + 1) // 2
        if self.axis.is_stepped:
            is_shown = is_plausible[:, below] | is_plausible[:, np.maximum(halves - 1, 0) // 2]
            return (x[below] + x[above]) / 2, np.where(is_shown, curves[:, below], np.nan)
        is_shown = is_plausible[:, below] | is_plausible[:, above]
        return (x[below] + x[above]) / 2, np.where(
            is_shown, (curves[:, below] + curves[:, above]) / 2, np.nan
        )

    def _bold(self, ax: Axes, **properties: Any) -> Look:
        """A line with a rim in the background's colour, which lifts it off the curves."""
        rim = withStroke(linewidth=properties["linewidth"] + 1.6, foreground=ax.get_facecolor())
        dots = _DOTS if self.curves.is_categorical and len(self.axis.x) <= _MAX_DOTS else {}
        return {"path_effects": [rim], **self._shape, **dots, **properties}

    def _average_properties(self, ax: Axes) -> Look:
        if self.kind == "average" and not self.coloring.groups:
            return self._line_properties({"color": "C0"}, self.style.pd_line_kw)
        defaults = {
            "color": mpl.rcParams["text.color"],
            "linewidth": 2,
            "label": "average",
            "zorder": 3,
        }
        if self.coloring.groups:
            defaults |= {"linestyle": "--", "linewidth": 1.5, "zorder": 3.2}
        properties = self._line_properties(defaults, self.style.pd_line_kw)
        return self._bold(ax, **properties)

    def _draw_line(self, ax: Axes, curve: np.ndarray, properties: Look) -> Line2D:
        [line] = ax.plot(self.axis.x, curve[self.axis.points], **properties)
        if self.curves.axis.has_missing:
            dot: Look = {"s": 42, "color": line.get_color(), "edgecolors": ax.get_facecolor()}
            ax.scatter(self.axis.missing_x, curve[-1], zorder=4.5, **dot)
        return line

    def _draw_bars(self, ax: Axes, length: float) -> Rectangle:
        levels = self.curves.grid_values
        # As in scikit-learn, levels that are numbers stand at their own value.
        is_spaced = levels.dtype.kind in "iuf" and len(levels) > 1 and (np.diff(levels) >= 1).all()
        places = levels.astype(float) if is_spaced else np.arange(len(levels))
        look = overruled({"color": "C0"}, self.style.bar_kw, Rectangle)
        bars = ax.bar(places, self.average, **look)
        set_level_ticks(ax.xaxis, places, self.axis.level_labels(), length)
        return bars[0]

    @cached_property
    def _group_averages(self) -> list[np.ndarray]:
        if self.kind == "individual":
            return []
        weights = np.ones(len(self.individual)) if self.rows.weights is None else self.rows.weights
        with np.errstate(invalid="ignore"):
            return [
                weights[group.members]
                @ self.individual[group.members]
                / weights[group.members].sum()
                for group in self.coloring.groups
            ]

    @cached_property
    def _band(self) -> np.ndarray:
        if (quantiles := self.style.band_quantiles) is None:
            return self.individual[:0]
        if self.rows.weights is None or not self.rows.weights.any():
            return np.quantile(self.individual, quantiles, axis=0)
        return np.quantile(
            self.individual, quantiles, axis=0, weights=self.rows.weights, method="inverted_cdf"
        )

    def _draw_band(self, ax: Axes) -> None:
        if (quantiles := self.style.band_quantiles) is None:
            return
        color = self.color if self.kind == "average" else mpl.rcParams["text.color"]
        shade = to_rgba(color, 0.2)
        label = f"{100 * quantiles[0]:.3g}% to {100 * quantiles[1]:.3g}% of curves"
        low, high = self._band[:, self.axis.points]
        step: Any = "post" if self.axis.is_stepped else None
        look: Look = {"facecolor": shade, "edgecolor": to_rgba(color, 0.8), "linewidth": 0.7}
        ax.fill_between(self.axis.x, low, high, step=step, label=label, zorder=2, **look)
        if self.curves.axis.has_missing:
            low, high = self._band[:, -1]
            ax.vlines(self.axis.missing_x, low, high, colors=[shade], linewidth=8, zorder=2)

    def _observed_points(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x = self.axis.observed_x()[rows]
        if not self.style.derivative:
            return x, self.curves.own[self.output, rows]
        order = self.curves.axis.ascending
        grid = self.axis.place(self.curves.axis.positions[order])
        slopes = self.individual[np.ix_(rows, order)]
        return x, np.array(
            [np.interp(at, grid, curve, np.nan, np.nan) for at, curve in zip(x, slopes)]
        )

    def _draw_highlights(self, ax: Axes) -> None:
        rows = np.array(list(self.rows.highlighted), int)
        if not len(rows):
            return
        colors = [color for color in palette(len(rows) + 1) if color != self.color]
        is_named = len(rows) <= _MAX_NAMED_ROWS
        for i, (row, x, y) in enumerate(zip(rows, *self._observed_points(rows))):
            color = (
                colors[i if is_named else 0]
                if self.coloring.row_colors is None
                else self.coloring.row_colors[row]
            )
            label = self.rows.highlighted[row] if is_named else None
            look = self._bold(ax, color=color, linewidth=2.2, zorder=4, label=label)
            if self.support is not None:
                halves, [supported] = self._supported_part(rows[[i]])
                on_top: Look = {"marker": "", "zorder": 4.1}
                ax.plot(halves, supported, **look | on_top)
                look |= {"alpha": 0.3, "label": None, "path_effects": []}
            self._draw_line(ax, self.individual[row], look)
            ax.scatter(x, y, s=60, color=color, edgecolors=mpl.rcParams["text.color"], zorder=5)

    def own_values(self) -> np.ndarray:
        """The marked points that must be in view, even if they lie beyond their curves."""
        rows = [*self.rows.highlighted, *(self.rows.drawn if self._marks_few_rows else ())]
        return self._observed_points(np.array(rows))[1] if rows else np.empty(0)

    @property
    def _marks_few_rows(self) -> bool:
        return self.style.show_observed and len(self.rows.drawn) <= _MAX_NAMED_ROWS

    def _draw_observed(self, ax: Axes) -> None:
        limits = ax.dataLim.frozen()
        size, alpha = (24, 1.0) if len(self.rows.drawn) <= 20 else (5, 0.6)
        look: Look = {"color": mpl.rcParams["text.color"], "linewidths": 0, "zorder": 2.5}
        ax.scatter(*self._observed_points(self.rows.drawn), s=size, alpha=alpha, **look)
        if not self._marks_few_rows:  # an outlier among many must not stretch the axis
            ax.dataLim.set(limits)
