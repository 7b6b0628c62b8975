"""Draw the average over two features, as contours or as a heat map."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.image import AxesImage
from matplotlib.patheffects import withStroke

from sklearn_ice._plot import ticks
from sklearn_ice._plot.colors import color_at
from sklearn_ice._plot.curves import PanelArtists
from sklearn_ice._plot.rug import draw_deciles
from sklearn_ice._plot.style import Look, Style, overruled
from sklearn_ice._plot.text import as_typed, wrapped
from sklearn_ice._scene import FEW_ROWS, PairPanel, percent_text

_MAX_ANNOTATED = 10  # levels along a side
_VEIL = 0.8  # opacity of what covers the parts without data


def draw_pair_panel(ax: Axes, panel: PairPanel, style: Style, length: float) -> PanelArtists:
    artists = (_draw_contours if panel.has_contours else _draw_heat_map)(ax, panel, style, length)
    window = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    sides = [0, 1] if panel.has_contours else [1, 0]  # a heat map's first feature runs down
    if panel.observed is not None:
        look: Look = {"color": "black", "edgecolors": "white", "linewidths": 0.3, "alpha": 0.7}
        size = 30 if len(panel.observed) <= 20 else 6
        x, y = panel.observed.T[sides]
        ax.scatter(x, y, s=size, zorder=2.7, **look)
    is_named = len(panel.highlights) <= FEW_ROWS
    for i, (label, point) in enumerate(panel.highlights.items()):
        look = {"color": color_at(1 + i if is_named else 1), "label": label if is_named else None}
        x, y = point[sides]
        ax.scatter(x, y, s=60, edgecolors="black", zorder=5, **look)
    ax.set(**window)
    across, up = ((panel.first, panel.second)[side] for side in sides)
    if not (panel.has_contours and ax.get_xlabel()):
        as_typed(ax.set_xlabel(wrapped(across.label, 36)))
    as_typed(ax.set_ylabel(wrapped(up.label, 30)))
    return artists


def _draw_contours(ax: Axes, panel: PairPanel, style: Style, length: float) -> PanelArtists:
    x = panel.first.x
    y = panel.second.x
    heights = panel.values[: len(x), : len(y)].T
    levels = np.linspace(*panel.limits, num=8)
    lines = ax.contour(x, y, heights, levels=levels, linewidths=0.5, colors="k")
    look = {"alpha": 0.75, "levels": levels, "vmin": levels[0], "vmax": levels[-1]}
    filled = ax.contourf(x, y, heights, **overruled(look, style.contour_kw, Collection))
    labels = ax.clabel(lines, fmt=_wording(levels, panel), colors="k", fontsize=10, inline=True)
    window = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    if panel.support is not None:
        veil: Any = {"colors": [ax.get_facecolor()], "alpha": _VEIL, "zorder": 2.4}
        ax.contourf(x, y, 1.0 * panel.support[: len(x), : len(y)].T, levels=[-1, 0.5], **veil)
        for label in labels:
            label.set_zorder(2.3)
    if panel.crosses_threshold:
        _mark_threshold(ax.contour(x, y, heights, levels=[panel.threshold]))
    artists = PanelArtists(contours=filled, deciles_vlines=draw_deciles(ax, panel.first))
    artists.deciles_hlines = draw_deciles(ax, panel.second, vertical=False)
    ticks.set_number_ticks(ax.xaxis, panel.first, panel.first.span, length)
    ticks.set_number_ticks(ax.yaxis, panel.second, panel.second.span, length)
    ax.set(**window)
    return artists


def _draw_heat_map(ax: Axes, panel: PairPanel, style: Style, length: float) -> PanelArtists:
    cells = panel.values
    is_small = max(cells.shape) <= _MAX_ANNOTATED
    placing: Look = {"interpolation": "nearest", "aspect": None if is_small else "auto"}
    placing["origin"] = "upper" if panel.first.axis.is_categorical else "lower"
    look = overruled(placing, style.heatmap_kw, AxesImage)
    if panel.subject and "norm" not in look:  # one scale for all models
        look = dict(zip(("vmin", "vmax"), panel.limits)) | look
    image = ax.imshow(cells, **look)
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.04, 0, 0.05, 1)))
    if panel.is_ratio:
        ticks.set_percent_ticks(bar.ax.yaxis)
    if is_small and panel.observed is None:
        worded = _wording(cells, panel)
        longest = max(len(worded(value)) for value in cells.flat)
        size = min(10, 0.7 * length / max(cells.shape) / (0.7 * longest + 0.7))
        for (row, column), value in np.ndenumerate(cells):
            color = image.cmap(1.0 if value < np.mean(image.get_clim()) else 0.0)
            ax.text(column, row, worded(value), ha="center", va="center", color=color, size=size)
    if panel.support is not None:
        veil: Look = {"cmap": ListedColormap([ax.get_facecolor()]), "alpha": _VEIL, "zorder": 3.1}
        placing = {name: look[name] for name in placing}
        ax.imshow(np.where(panel.support, np.nan, 0), **placing, **veil)
    if panel.crosses_threshold:
        _mark_threshold(ax.add_collection(LineCollection(_borders(cells > panel.threshold))))
    for axis, scale in ((ax.yaxis, panel.first), (ax.xaxis, panel.second)):
        labels = dict(enumerate(scale.texts))
        last = len(scale.texts) - 1
        if not scale.axis.is_categorical:
            labels = {i: labels[i] for i in np.linspace(0, last, 5).round().astype(int)}
        ticks.set_level_ticks(axis, labels, 0.7 * length)  # type: ignore[arg-type]
    return PanelArtists(heatmap=image)


def _borders(is_above: np.ndarray) -> list[Any]:
    """The sides that cells above the threshold share with cells below it."""
    below, right = (np.argwhere(np.diff(is_above, axis=axis)) + 0.5 for axis in (0, 1))
    return [[(x - 1, y), (x, y)] for y, x in below] + [[(x, y - 1), (x, y)] for y, x in right]


def _mark_threshold(lines: Any) -> None:
    rim = withStroke(linewidth=3.5, foreground="white")
    lines.set(edgecolor="black", linewidth=1.5, linestyle="-.", path_effects=[rim], zorder=3.2)


def _wording(values: np.ndarray, panel: PairPanel) -> Callable[[float], str]:
    """scikit-learn's two decimals, unless they would say nothing or be noise."""
    if panel.is_ratio:
        return lambda value: percent_text(value, digits=2)
    span = np.fmax.reduce(values, None) - np.fmin.reduce(values, None)
    return ("{:.3g}" if 0 < span < 0.02 else "{:.0f}" if span > 1000 else "{:.2f}").format
