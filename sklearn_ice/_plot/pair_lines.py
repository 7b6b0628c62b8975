"""Draw the average over a number and a few levels as a line for each level."""

from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from sklearn_ice._plot import ticks
from sklearn_ice._plot.axes_state import AxesState
from sklearn_ice._plot.colors import color_at, ink
from sklearn_ice._plot.curves import DASHES, FADED, MARKERS, PanelArtists
from sklearn_ice._plot.rug import draw_deciles
from sklearn_ice._plot.style import Style, overruled
from sklearn_ice._scene import FEW_ROWS, PairPanel, opened


def draw_pair_lines(state: AxesState, panel: PairPanel, style: Style, side: int) -> PanelArtists:
    """`side` is that of the levels. Lines that are not parallel show an interaction."""
    ax = state.axes
    numbers = (panel.first, panel.second)[1 - side]
    values = np.moveaxis(panel.values, side, 0)
    support = None if panel.support is None else np.moveaxis(panel.support, side, 0)
    n_points = len(numbers.x)
    lines = []
    for i, curve in enumerate(values):
        look = {"color": color_at(i), "linestyle": DASHES[i % len(DASHES)], "linewidth": 1.8}
        look = overruled(look, style.line_kw, Line2D) | {"label": "_nolegend_"}
        shown = curve if support is None else np.where(support[i], curve, np.nan)
        if support is not None:
            ax.plot(numbers.x, curve[:n_points], **look | {"alpha": FADED})
        [line] = ax.plot(numbers.x, shown[:n_points], **look)
        lines.append(line)
        for point in range(n_points, len(curve)):
            mark = ax.scatter([numbers.places[point]], [curve[point]], 24, color=line.get_color())
            state.follow(numbers.texts[point], mark)
    if panel.threshold is not None:
        ax.axhline(panel.threshold, color=ink(), lw=1, ls="-.")
    if panel.observed is not None:
        _mark_rows(state, panel, side, panel.observed, s=6, color=ink(), linewidths=0)
    is_named = len(panel.highlights) <= FEW_ROWS
    for i, (label, own) in enumerate(panel.highlights.items()):
        look = {"marker": MARKERS[i if is_named else 0], "label": label if is_named else None}
        _mark_rows(state, panel, side, own[None], s=60, color=ink(), **look)
    deciles = draw_deciles(ax, numbers, panel.views[1 - side])
    state.set_limits(opened(*panel.limits))
    state.show(numbers, panel.views[1 - side])
    state.name_axes(numbers.label, panel.y_label)
    if panel.is_ratio:
        ticks.set_percent_ticks(ax.yaxis)
    return PanelArtists(deciles_vlines=deciles, level_lines=lines)


def _mark_rows(
    state: AxesState, panel: PairPanel, side: int, points: np.ndarray, **look: Any
) -> None:
    """Mark each row on the line of its level."""
    levels = (panel.first, panel.second)[side]
    numbers = (panel.first, panel.second)[1 - side]
    x = points[:, 1 - side]
    level_places = levels.places
    if not panel.has_contours:  # the points count cells
        x = np.interp(x, np.arange(len(numbers.x)), numbers.x, np.nan, np.nan)
        level_places = np.arange(len(levels.order))
    order = np.argsort(numbers.x)
    y = np.full(len(points), np.nan)
    nearest = abs(points[:, [side]] - level_places).argmin(axis=1)
    for level, curve in enumerate(np.moveaxis(panel.values, side, 0)):
        rows = (nearest == level) & np.isfinite(points[:, side])
        y[rows] = np.interp(x[rows], numbers.x[order], curve[order], np.nan, np.nan)
    state.axes.scatter(x, y, zorder=3, **look)
