"""Draw one feature's panel."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.transforms import offset_copy

from sklearn_ice._plot.axes_state import AxesState, Bars
from sklearn_ice._plot.colors import color_at, ink, ramp_color, row_colors
from sklearn_ice._plot.lines import ManyLines
from sklearn_ice._plot.rug import draw_deciles
from sklearn_ice._plot.style import Keywords, Look, Style, overruled
from sklearn_ice._scene import FEW_ROWS, Band, CurvePanel, ModelCurves

FADED = 0.2  # opacity of what the data does not support, relative to the rest
ALE_COLOR = "#D81B60"  # in no palette, so never a class's or a group's
ALE_LINE: Look = {"linestyle": (0, (0.1, 1.7)), "dash_capstyle": "round", "linewidth": 2.4}
ALE_MARKS: Look = {"marker": "D", "markersize": 6, "fillstyle": "none", "markeredgewidth": 1.3}
# The square is open and larger than the dot, so both show where the model is right.
ACTUAL: Look = {"color": "#7B3294", "marker": "o", "markersize": 3.6, "linestyle": "-"}
PREDICTED: Look = ACTUAL | {"marker": "s", "markersize": 6.5, "linestyle": ":", "fillstyle": "none"}
THIN_ACTUAL: Look = ACTUAL | {"marker": "x", "markersize": 5, "linestyle": ""}
_DOTS = {"marker": "o", "markersize": 4}
_MAX_DOTS = 30
_MAX_NAMED = 10
# Rival models differ in more than colour.
DASHES = ["-", (0, (4, 1.5)), (0, (6, 1.5, 1, 1.5)), (0, (1.5, 1)), (0, (9, 2))]
MARKERS = "os^vPX*"


@dataclass
class PanelArtists:
    """What a panel leaves for the display's attributes."""

    curves: list[ManyLines] = field(default_factory=list)
    averages: list[Line2D] = field(default_factory=list)
    bars: Any = None
    contours: Any = None
    heatmap: Any = None
    deciles_vlines: Any = None
    deciles_hlines: Any = None
    level_lines: list[Line2D] = field(default_factory=list)  # of a pair

    def lines(self) -> list[Line2D]:
        return [*(line for many in self.curves for line in many.lines()), *self.averages]


def draw_curve_panel(
    state: AxesState, panel: CurvePanel, style: Style, is_dense: bool
) -> PanelArtists:
    ax = state.axes
    scale = panel.scale
    artists = PanelArtists()
    for place in range(len(panel.layers)):
        _LayerPainter(state, panel, place, style, is_dense).draw(artists)
    if panel.threshold is not None:
        label = f"threshold {panel.threshold:.6g}"
        ax.axhline(panel.threshold, color=ink(), lw=1, ls="-.", zorder=2.8, label=label)
    if scale.axis.is_categorical:
        state.show_counts(scale)
        margin = 0.25 if len(panel.layers) == 1 else 0.4
        ends = [(scale.places.min() - margin, 0), (scale.places.max() + margin, 0)]
        ax.update_datalim(ends, updatey=False)
    artists.deciles_vlines = draw_deciles(ax, scale, panel.view)
    state.show(scale, panel.view)
    return artists


def _unlabelled(look: Look) -> Look:
    return {name: value for name, value in look.items() if name != "label"}


class _LayerPainter:
    def __init__(
        self, state: AxesState, panel: CurvePanel, place: int, style: Style, is_dense: bool
    ) -> None:
        self.state = state
        self.panel = panel
        self.place = place
        self.style = style
        self.ax = state.axes
        self.is_dense = is_dense
        self.layer: ModelCurves = panel.layers[place]
        self.scale = scale = panel.scale
        self.is_rival = self.layer.model is not None
        self.color = color_at(place if self.is_rival else panel.output)
        if panel.is_series:
            self.color = ramp_color(place / (len(panel.layers) - 1))
        self.row_colors = row_colors(panel.coloring)
        # Rivals stand side by side at a level, and at the missing point.
        self.side = (place - (len(panel.layers) - 1) / 2) / len(panel.layers)
        self.shift = 0.6 * self.side if scale.axis.is_categorical else 0.0
        # A stepped curve is drawn from edge to edge, so its last value is needed twice.
        self.x = (scale.x if scale.edges is None else scale.edges) + self.shift
        self.points = np.arange(len(self.x)).clip(max=len(scale.x) - 1)
        self.shape: Look = {} if scale.edges is None else {"drawstyle": "steps-post"}
        self.shape |= {} if np.ptp(self.x) else _DOTS
        self.apart = range(len(scale.x), len(scale.order))  # the special and missing points

    def draw(self, artists: PanelArtists) -> None:
        layer = self.layer
        panel = self.panel
        if layer.curves is not None:
            artists.curves.append(self._draw_curves(layer.curves))
        if layer.band:
            is_alone = layer.curves is None and not panel.spread
            self._draw_band(layer.band, self.color if is_alone or self.is_rival else ink())
        if layer.interval:
            is_alone = layer.curves is None and layer.outcomes is None
            self._draw_band(layer.interval, self.color if is_alone or self.is_rival else ink())
        if panel.spread and panel.refits is not None:
            self._draw_band(panel.spread, self.color, edge=0)
            look = self.shape | {"color": self.color, "alpha": 0.6, "linewidth": 0.7, "zorder": 2.2}
            artists.averages += [self._draw_line(one, look, dot=10) for one in panel.refits]
        for group, average in zip(panel.coloring.groups, layer.group_averages):
            look = self._bold(color=color_at(group.color), linewidth=2.2, zorder=3.1)
            self._draw_line(average, look)
        for group, average, error in zip(
            panel.coloring.groups, layer.group_averages, layer.group_errors
        ):
            band = Band("_nolegend_error", average - 2 * error, average + 2 * error)
            self._draw_band(band, color_at(group.color), edge=0)
        if layer.outcomes is not None and layer.bins is not None:
            is_shown, is_thin = layer.bins
            self._draw_outcomes(layer.outcomes[is_shown], is_thin[is_shown])
        if layer.average is not None and panel.has_bars:
            artists.bars = self._draw_bars(layer.average)
        elif layer.average is not None:
            line = self._draw_line(layer.average, self._average_look(), panel.average_support)
            artists.averages.append(line)
        if layer.ale is not None:
            self._draw_ale(*layer.ale.T)
        if layer.highlights:
            self._draw_highlights()
        if layer.observed is not None:
            self._draw_observed(layer.observed)
        if layer.slope_deviation is not None:
            self._draw_deviation(layer.slope_deviation)

    def _users(self, defaults: Look, own: Keywords) -> Look:
        return overruled(overruled(self.shape | defaults, self.style.line_kw, Line2D), own, Line2D)

    def _bold(self, **look: Any) -> Look:
        """A line with a rim in the background's colour, which lifts it off the curves."""
        rim = withStroke(linewidth=look["linewidth"] + 1.6, foreground=self.ax.get_facecolor())
        dots = _DOTS if self.scale.axis.is_categorical and len(self.x) <= _MAX_DOTS else {}
        return {"path_effects": [rim], **self.shape, **dots, **look}

    def _average_look(self) -> Look:
        layer = self.layer
        panel = self.panel
        own = self.style.pd_line_kw
        look: Look = {"color": ink(), "linewidth": 2, "label": "average", "zorder": 3}
        if self.is_rival:
            # A marker at the end of the line puts it in the legend, for the levels' sake.
            look |= {"color": self.color, "marker": self._marker, "markersize": 5.5}
            look |= {"linestyle": DASHES[self.place % len(DASHES)], "markevery": [-1]}
            if panel.is_series:  # told apart by their order, with the last one on top
                look |= {"linestyle": "-", "linewidth": 2.4 if layer is panel.layers[-1] else 1.3}
                look |= {"marker": "o" if self.scale.axis.is_categorical else ""}
            if self.scale.axis.is_categorical:
                size = np.clip(0.7 * self.state.length / len(self.x) / len(panel.layers), 3, 5.5)
                look |= {"linestyle": "", "markersize": size, "markevery": None}
            look = self._users(look, own) | {"label": layer.model if self._is_named else None}
            return look if layer.curves is None else self._bold(**look)
        n_earlier = len(self.state.specs) - 1  # displays on these axes
        if panel.coloring.groups:
            look |= {"linestyle": "--", "linewidth": 1.5, "zorder": 3.2}
        elif panel.refits is not None:
            look["label"] = "mean of the refits"
        elif layer.curves is None and layer.ale is None and layer.outcomes is None:
            color = self.color if layer.interval else "C0"  # as in scikit-learn
            return self._users({"color": f"C{n_earlier}" if n_earlier else color}, own)
        if n_earlier:
            look["color"] = color_at(n_earlier)
        if layer.outcomes is not None:  # over their marks, and slim enough to hide none
            slim = {"zorder": 4.7, "linewidth": 1.5, "marker": "" if np.ptp(self.x) else "_"}
            return self._users(look | slim, own)
        return self._bold(**self._users(look, own))

    @property
    def _is_named(self) -> bool:
        """Whether the legend has this model. Of a long series it has some, from first to last."""
        named = np.linspace(0, len(self.panel.layers) - 1, _MAX_NAMED).round()
        return not self.panel.is_series or self.place in named

    @property
    def _marker(self) -> str:
        return "o" if self.panel.is_series else MARKERS[self.place % len(MARKERS)]

    def _draw_curves(self, curves: np.ndarray) -> ManyLines:
        n_curves = len(curves)
        support = self.panel.support
        alpha = float(np.clip(4 / np.sqrt(n_curves) / len(self.panel.layers), 0.02, 0.9))
        if self.row_colors is not None:  # hues need more ink than one colour does
            alpha = min(0.9, 1.5 * alpha)
        look = {"color": self.color, "alpha": alpha, "linewidth": 0.5 if n_curves > 20 else 1.2}
        if self.panel.is_one_row:
            look |= {"linewidth": 2, **(_DOTS if self.scale.axis.is_categorical else {})}
        look["rasterized"] = self.is_dense
        look = self._users(look, self.style.ice_lines_kw)
        if self.panel.is_one_row and self.layer.average is None:  # it is its own average
            look = overruled(look, self.style.pd_line_kw, Line2D)
        else:
            look = _unlabelled(look)
        colors = None if self.row_colors is None else self.row_colors[self.panel.rows]
        alpha = look["alpha"] or 1

        for point in self.apart:
            dashes = np.empty((n_curves, 4))
            dashes[:] = to_rgba(look["color"]) if colors is None else colors
            dashes[:, 3] = (
                np.where(True if support is None else support[:, point], 1, FADED) * alpha
            )
            thin = {"linewidths": look["linewidth"], "rasterized": look["rasterized"]}
            self._mark_apart(point, curves, marker="_", s=120, color=dashes, **thin)
        faded = look if support is None else _unlabelled(look) | {"alpha": FADED * alpha}
        whole = ManyLines(self.ax, self.x, curves[:, self.points], colors, faded)
        if support is not None:
            look |= {"markevery": 2} if "marker" in look else {}  # not between the points
            ManyLines(self.ax, *self._supported_part(curves, support), colors, look)
        return whole

    def _supported_part(self, curves: np.ndarray, support: np.ndarray) -> tuple[Any, Any]:
        """Split each segment in two, so that a lone plausible point or level shows too."""
        x = self.x
        curves = curves[..., self.points]
        support = support[..., self.points]
        halves = np.arange(2 * len(x) - 1)
        below = halves // 2
        above = (halves + 1) // 2
        if self.scale.edges is None:
            heights = (curves[..., below] + curves[..., above]) / 2
            neighbour = above
        else:
            heights = curves[..., below]
            neighbour = np.maximum(halves - 1, 0) // 2
        is_shown = support[..., below] | support[..., neighbour]
        return (x[below] + x[above]) / 2, np.where(is_shown, heights, np.nan)

    def _draw_line(
        self, curve: np.ndarray, look: Look, support: np.ndarray | None = None, dot: float = 42
    ) -> Line2D:
        if support is not None:
            x, solid = self._supported_part(curve, support)
            on_top = {
                "markevery": look.get("markevery") or 2,
                "zorder": look.get("zorder", 2) + 0.1,
            }
            self.ax.plot(x, solid, **look | on_top)
            look = _unlabelled(look) | {"alpha": 0.3, "path_effects": []}
        [line] = self.ax.plot(self.x, curve[self.points], **look)
        for point in self.apart:
            mark: Look = {"color": line.get_color(), "edgecolors": self.ax.get_facecolor()}
            if self.is_rival:
                mark = {"color": line.get_color(), "linewidths": 1}
                dot = line.get_markersize() ** 2
            mark["alpha"] = None if support is None or support[point] else 0.3
            mark |= {"s": dot, "marker": self._marker, "zorder": 4.5}
            if self.layer.outcomes is not None and not self.is_rival:  # a dot would be hidden
                mark |= {"s": 200, "marker": "_", "edgecolors": None, "zorder": 4.7}
            self._mark_apart(point, curve[None], **mark)
        return line

    def _mark_apart(self, point: int, curves: np.ndarray, **look: Any) -> None:
        x = np.full(len(curves), self.scale.places[point] + self.shift)
        marks = self.ax.scatter(x, curves[:, point], **look)
        if self.side and not self.shift:
            beside = offset_copy(self.ax.transData, self.ax.figure, 14 * self.side, units="points")
            marks.set_offset_transform(beside)
        self.state.follow(self.scale.texts[point], marks)

    def _draw_bars(self, average: np.ndarray) -> Rectangle:
        """The bars of earlier overlays get narrower, to stand beside these."""
        everyone = self.state.bars
        look = overruled({"color": f"C{len(everyone)}"}, self.style.bar_kw, Rectangle)
        if n_rare := self.scale.n_squeezed:
            widths = np.full(len(average), look.get("width", 0.8))
            widths[len(self.x) - n_rare : len(self.x)] = np.diff(self.x).min()
            look["width"] = widths
        bars = self.ax.bar(self.scale.places, average, **look)
        everyone.append(Bars(self.scale.places, bars[0].get_width(), list(bars)))
        for i, (places, width, patches) in enumerate(everyone if len(everyone) > 1 else ()):
            for x, patch in zip(places, patches):
                patch.set(x=x + width * (i / len(everyone) - 0.5), width=width / len(everyone))
        return bars[0]

    def _draw_band(self, band: Band, color: Any, edge: float = 0.7) -> None:
        shade = to_rgba(color, 0.2)
        step = None if self.scale.edges is None else "post"
        look: Look = {"label": None if self.place else band.label, "zorder": 2}
        if self.is_rival and self.scale.axis.is_categorical:
            x = self.scale.places + self.shift
            self.ax.vlines(x, band.low, band.high, to_rgba(color, 0.4), linewidth=3, **look)
            return
        look |= {"facecolor": shade, "edgecolor": to_rgba(color, 0.8), "linewidth": edge}
        self.ax.fill_between(
            self.x, band.low[self.points], band.high[self.points], step=step, **look
        )
        for point in self.apart:
            ends = self.scale.places[point], band.low[point], band.high[point]
            bar = self.ax.vlines(*ends, colors=[shade], lw=8, zorder=2)
            self.state.follow(self.scale.texts[point], bar)

    def _draw_ale(self, x: np.ndarray, y: np.ndarray) -> None:
        if self.scale.axis.is_categorical or len(x) == 1:
            size = min(ALE_MARKS["markersize"], 0.6 * self.state.length / len(x))
            look = ALE_MARKS | {"linestyle": "", "markersize": size}
        else:
            rim = withStroke(linewidth=3.4, foreground=self.ax.get_facecolor())
            look = ALE_LINE | {"path_effects": [rim]}
        color = self.color if self.is_rival else ALE_COLOR
        self.ax.plot(x + self.shift, y, color=color, zorder=3.3, label="_nolegend_ALE", **look)

    def _draw_outcomes(self, outcomes: np.ndarray, is_thin: np.ndarray) -> None:
        """The actual means with two standard errors, once; and each model's predicted means."""
        x, actual, predicted, lows, highs = outcomes.T
        is_joined = ~np.isin(x, self.scale.apart_x) & (not self.scale.axis.is_categorical)
        look = PREDICTED | ({"color": self.color} if self.is_rival else {})
        self._join_bins(x[is_joined], predicted[is_joined], look)
        self._mark_bins(x, predicted, look, "predicted")
        if self.place:
            return
        self._join_bins(x[is_joined], actual[is_joined], ACTUAL)
        self._mark_bins(x[~is_thin], actual[~is_thin], ACTUAL, "actual")
        if is_thin.any():
            self._mark_bins(x[is_thin], actual[is_thin], THIN_ACTUAL, "actual")
        is_apart = np.isin(x, self.scale.apart_x)
        singly = [x == at for at in x[is_apart & ~is_thin]]  # since those apart may move
        for part in (~is_apart & ~is_thin, *singly):
            ends = x[part], lows[part], highs[part]
            self._follow_apart(self.ax.vlines(*ends, ACTUAL["color"], lw=1, zorder=4.65), x[part])

    def _join_bins(self, x: np.ndarray, heights: np.ndarray, look: Look) -> None:
        line = {"color": look["color"], "linestyle": look["linestyle"], "linewidth": 1}
        self.ax.plot(x, heights, zorder=3.4, label="_nolegend_", **line)

    def _mark_bins(self, x: np.ndarray, heights: np.ndarray, look: Look, name: str) -> None:
        colors = {"color": look["color"]}
        if "fillstyle" in look:
            pale = to_rgba(self.ax.get_facecolor(), 0.7)
            colors = {"edgecolors": look["color"], "facecolors": [pale]}
        assert self.layer.outcomes is not None
        room = self.state.length / len(self.layer.outcomes)
        size = look["markersize"] * np.clip(room / 16, 0.6, 1)
        style = {"marker": look["marker"], "linewidths": 1, "label": f"_nolegend_{name}"}
        self._follow_apart(self.ax.scatter(x, heights, size**2, zorder=4.6, **style, **colors), x)

    def _follow_apart(self, marks: Any, x: np.ndarray) -> None:
        for point in self.apart:
            if (is_there := x == self.scale.places[point]).any():
                self.state.follow(self.scale.texts[point], marks, is_there)

    def _draw_highlights(self) -> None:
        highlights = self.layer.highlights
        others = [color_at(i) for i in range(FEW_ROWS + 1) if color_at(i) != self.color]
        is_named = len(highlights) <= FEW_ROWS and not self.is_rival
        for i, (label, row, curve, own, support) in enumerate(highlights):
            color = self.color if self.is_rival else others[i if is_named else 0]
            color = color if self.row_colors is None else self.row_colors[row]
            width = 1 if self.is_rival else 2.2
            name = label if is_named else None
            look = self._bold(color=color, linewidth=width, zorder=4, label=name)
            self._draw_line(curve, look, support)
            self._mark_own(own[None], s=60, color=color, edgecolors=ink(), zorder=5)

    def _draw_observed(self, points: np.ndarray) -> None:
        size, alpha = (30, 1.0) if len(points) <= 20 else (5, 0.6)
        color = self.color if self.is_rival else ink()
        look = {"linewidths": 0, "zorder": 2.5, "rasterized": self.is_dense}
        self._mark_own(points, s=size, alpha=alpha, color=color, **look)

    def _mark_own(self, points: np.ndarray, **look: Any) -> None:
        (x, y) = points.T
        limits = self.ax.dataLim.frozen()
        self._follow_apart(self.ax.scatter(x + self.shift, y, **look), x)
        if len(points) > FEW_ROWS:  # an outlier among many must not stretch the axis
            self.ax.dataLim.set(limits)
        else:
            self.state.marked += list(x[~np.isin(x, self.scale.apart_x) & np.isfinite(x)])

    def _draw_deviation(self, deviation: np.ndarray) -> None:
        strip = self.state.strip
        heights = deviation[self.points]
        assert strip is not None
        color = self.color if self.row_colors is None else ink()
        top = max(self.panel.deviation_limit, strip.get_ylim()[1] if strip.has_data() else 0)
        strip.fill_between(self.x, heights, color=color, alpha=0.3, linewidth=0)
        strip.plot(self.x, heights, color=color, lw=1, ls=DASHES[self.place % len(DASHES)])
        strip.set_ylim(0, top)
        strip.locator_params(axis="y", nbins=2)
