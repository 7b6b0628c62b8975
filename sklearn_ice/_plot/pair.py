"""Draw the average over two features, as contours or as a heat map."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.collections import Collection, LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.image import AxesImage
from matplotlib.patheffects import withStroke
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from sklearn_ice._plot import ticks
from sklearn_ice._plot.axes_state import AxesState
from sklearn_ice._plot.colors import color_at, ink_on
from sklearn_ice._plot.curves import PanelArtists
from sklearn_ice._plot.pair_lines import draw_pair_lines
from sklearn_ice._plot.rug import draw_deciles
from sklearn_ice._plot.style import Look, Style, overruled
from sklearn_ice._plot.text import MIN_FONT_SIZE, extent, widest, wrapped
from sklearn_ice._scene import FEW_ROWS, PairPanel, opened, percent_text

_MAX_ANNOTATED = 10  # levels along a side
_VEIL = 0.8  # opacity of what covers the parts without data


def draw_pair_panel(state: AxesState, panel: PairPanel, style: Style) -> PanelArtists:
    if (side := side_of_lines(panel, style)) is not None:
        return draw_pair_lines(state, panel, style, side)
    ax = state.axes
    draw = _draw_contours if panel.has_contours else _draw_heat_map
    artists = draw(state, panel, style)
    _add_color_bar(state, artists.contours or artists.heatmap, panel)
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
    state.name_axes(across.label, up.label)
    return artists


def side_of_lines(panel: PairPanel, style: Style) -> int | None:
    """The side whose levels are drawn as lines, unless the user has styled what they replace."""
    keywords = style.contour_kw if panel.has_contours else style.heatmap_kw
    return panel.side_of_lines if keywords is None else None


def _add_color_bar(state: AxesState, colors: Any, panel: PairPanel) -> None:
    ax = state.axes
    bar = ax.figure.colorbar(colors, cax=ax.inset_axes((1.04, 0, 0.05, 1)), ticks=MaxNLocator(5))
    bar.ax.tick_params(labelsize="small")
    state.fit(bar.ax.set_ylabel(wrapped(panel.y_label, 32), fontsize="small"))
    if panel.is_ratio:
        ticks.set_percent_ticks(bar.ax.yaxis)


def _draw_contours(state: AxesState, panel: PairPanel, style: Style) -> PanelArtists:
    ax = state.axes
    x = panel.first.x
    y = panel.second.x
    heights = panel.values[: len(x), : len(y)].T
    levels = np.linspace(*opened(*panel.limits), num=8)
    look: Look = {"alpha": 0.75, "levels": levels}
    if not {"levels", "norm"} & set(style.contour_kw or ()):
        look |= {"vmin": levels[0], "vmax": levels[-1]}
    filled = ax.contourf(x, y, heights, **overruled(look, style.contour_kw, Collection))
    lines = ax.contour(x, y, heights, levels=filled.levels, linewidths=0.5, colors="k")
    worded = _wording(np.asarray(filled.levels), panel)
    labels = ax.clabel(lines, fmt=worded, colors="k", fontsize="small", inline=False)
    for label in labels:
        label.set(path_effects=[withStroke(linewidth=2, foreground="white")], in_layout=False)
        label.set_zorder(2.6)  # over the veil, which would take digits off it
    if panel.support is not None:
        veil: Any = {"colors": [ax.get_facecolor()], "alpha": _VEIL, "zorder": 2.4}
        ax.contourf(x, y, 1.0 * panel.support[: len(x), : len(y)].T, levels=[-1, 0.5], **veil)
    if panel.crosses_threshold:
        _mark_threshold(ax.contour(x, y, heights, levels=[panel.threshold]))
    artists = PanelArtists(contours=filled)
    artists.deciles_vlines = draw_deciles(ax, panel.first, panel.views[0])
    artists.deciles_hlines = draw_deciles(ax, panel.second, panel.views[1], vertical=False)
    ax.set(xlim=panel.first.span, ylim=panel.second.span)
    for axis, scale, view in zip((ax.xaxis, ax.yaxis), (panel.first, panel.second), panel.views):
        values = view and view.ticks
        state.keep_ticks(
            axis, partial(ticks.set_number_ticks, axis, scale, scale.span, values=values)
        )
    state.keep_fitted(partial(_show_readable, labels))
    return artists


def _show_readable(labels: list[Text], width: float, height: float) -> None:
    """Show those of a contour's labels that lie inside the panel, and clear of each other."""
    size = np.array([width, height])
    kept: list[np.ndarray] = []
    for label in labels:
        assert label.axes is not None
        reach = float(label.get_fontsize()) * (extent(label.get_text()) + 0.5)
        place = size * label.axes.transLimits.transform(label.get_position())
        is_clear = all((abs(place - other) > reach).any() for other in kept)
        is_inside = (abs(place - size / 2) < (size - reach) / 2).all()
        label.set_visible(is_clear and bool(is_inside))
        if label.get_visible():
            kept.append(place)


def _draw_heat_map(state: AxesState, panel: PairPanel, style: Style) -> PanelArtists:
    ax = state.axes
    cells = panel.values
    is_small = max(cells.shape) <= _MAX_ANNOTATED
    placing: Look = {"interpolation": "nearest", "aspect": "auto"}
    placing["origin"] = "upper" if panel.first.axis.is_categorical else "lower"
    look = overruled(placing, style.heatmap_kw, AxesImage)
    if panel.subject and "norm" not in look:  # one scale for all models
        look = dict(zip(("vmin", "vmax"), panel.limits)) | look
    image = ax.imshow(cells, **look)
    if is_small and panel.observed is None:
        worded = _wording(cells, panel)
        texts = []
        for (row, column), value in np.ndenumerate(cells):
            color = ink_on(image.to_rgba(np.array([value]))[0])
            texts.append(ax.text(column, row, worded(value), ha="center", va="center", color=color))
        state.keep_fitted(partial(_fit_cells, texts, cells.shape))
    if panel.support is not None:
        veil: Look = {"cmap": ListedColormap([ax.get_facecolor()]), "alpha": _VEIL, "zorder": 3.1}
        placing = {name: look[name] for name in placing}
        ax.imshow(np.where(panel.support, np.nan, 0), **placing, **veil)
    if panel.crosses_threshold:
        _mark_threshold(ax.add_collection(LineCollection(_borders(cells > panel.threshold))))
    for axis, scale, view in zip((ax.yaxis, ax.xaxis), (panel.first, panel.second), panel.views):
        if scale.axis.is_categorical:
            ranked = ticks.level_ticks(scale, view)
            state.keep_ticks(axis, partial(state.name_levels, axis, scale.name, ranked))
        else:
            state.keep_ticks(axis, partial(ticks.set_cell_ticks, axis, scale))
    return PanelArtists(heatmap=image)


def _fit_cells(texts: list[Text], shape: tuple[int, int], width: float, height: float) -> None:
    """Write the values in their cells, unless they would be too small to read."""
    needed = widest([text.get_text() for text in texts]) + 0.4
    size = min(10, width / shape[1] / needed, height / shape[0] / 1.2)
    for text in texts:
        text.set(size=size, visible=size >= MIN_FONT_SIZE - 1)


def _borders(is_above: np.ndarray) -> list[Any]:
    """The sides that cells above the threshold share with cells below it."""
    below, right = (np.argwhere(np.diff(is_above, axis=axis)) + 0.5 for axis in (0, 1))
    return [[(x - 1, y), (x, y)] for y, x in below] + [[(x, y - 1), (x, y)] for y, x in right]


def _mark_threshold(lines: Any) -> None:
    rim = withStroke(linewidth=3.5, foreground="white")
    lines.set(edgecolor="black", linewidth=1.5, linestyle="-.", path_effects=[rim], zorder=3.2)


def _wording(values: np.ndarray, panel: PairPanel) -> Callable[[float], str]:
    """scikit-learn's two decimals, or more if those would make values look alike."""
    if panel.is_ratio:
        return lambda value: percent_text(value, digits=2)
    span = np.fmax.reduce(values, None) - np.fmin.reduce(values, None)
    decimals = 0 if span > 100 else max(2, int(1.7 - np.log10(span))) if span > 0 else 2
    return f"{{:.{decimals}f}}".format if decimals < 7 else "{:.3g}".format
