"""Draw the average over a number and a few levels as a line for each level."""

import numpy as np
from matplotlib.lines import Line2D

from sklearn_ice._plot import legend, ticks
from sklearn_ice._plot.axes_state import AxesState
from sklearn_ice._plot.colors import color_at, ink
from sklearn_ice._plot.curves import DASHES, FADED, PanelArtists
from sklearn_ice._plot.rug import HEIGHT, draw_deciles
from sklearn_ice._plot.style import Style, overruled
from sklearn_ice._plot.text import wrapped
from sklearn_ice._scene import PairPanel, Scale, opened


def draw_pair_lines(state: AxesState, panel: PairPanel, style: Style, side: int) -> PanelArtists:
    """`side` is that of the levels. Lines that are not parallel show an interaction."""
    ax = state.axes
    levels, numbers = (panel.first, panel.second)[:: 1 - 2 * side]
    values = np.moveaxis(panel.values, side, 0)
    support = None if panel.support is None else np.moveaxis(panel.support, side, 0)
    n_points = len(numbers.x)
    entries = []
    for i, (text, curve) in enumerate(zip(levels.texts, values)):
        look = {"color": color_at(i), "linestyle": DASHES[i % len(DASHES)], "linewidth": 1.8}
        look = overruled(look, style.line_kw, Line2D) | {"label": "_nolegend_"}
        shown = curve if support is None else np.where(support[i], curve, np.nan)
        if support is not None:
            ax.plot(numbers.x, curve[:n_points], **look | {"alpha": FADED})
        [line] = ax.plot(numbers.x, shown[:n_points], **look)
        entries.append((line, wrapped(text, 24)))
        for point in range(n_points, len(curve)):
            mark = ax.scatter([numbers.places[point]], [curve[point]], 24, color=line.get_color())
            state.follow(numbers.texts[point], mark)
    if panel.threshold is not None:
        ax.axhline(panel.threshold, color=ink(), lw=1, ls="-.")
    _mark_rows(state, panel, numbers, values, side)
    deciles = draw_deciles(ax, numbers)
    state.set_limits(opened(*panel.limits))
    state.show(numbers, panel.views[1 - side])
    state.name_axes(numbers.label, panel.y_label)
    if panel.is_ratio:
        ticks.set_percent_ticks(ax.yaxis)
    place = {"loc": legend.emptiest_corner(ax, panel), "bbox_to_anchor": (0, HEIGHT, 1, 0.95)}
    legend.add_legend(ax, entries, wrapped(levels.label, 24), **place)
    return PanelArtists(deciles_vlines=deciles)


def _mark_rows(
    state: AxesState, panel: PairPanel, numbers: Scale, values: np.ndarray, side: int
) -> None:
    """Mark rows on the line of their level. Their places count cells, as on a heat map."""
    marks = [] if panel.observed is None else [(panel.observed, 6, ink())]
    marks += [(point[None], 60, ink()) for point in panel.highlights.values()]
    cells = np.arange(len(numbers.x))
    for points, size, color in marks:
        for level, curve in enumerate(values[:, : len(cells)]):
            along = points[points[:, side].round() == level, 1 - side]
            x, y = (np.interp(along, cells, one, np.nan, np.nan) for one in (numbers.x, curve))
            state.axes.scatter(x, y, size, color=color, linewidths=0, zorder=3)
