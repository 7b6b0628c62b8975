"""Legends and colour bars."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from sklearn_ice._plot.colors import GREY, color_at, color_scale, ink
from sklearn_ice._plot.curves import (
    ACTUAL,
    ALE_COLOR,
    ALE_LINE,
    ALE_MARKS,
    FADED,
    PREDICTED,
    THIN_ACTUAL,
)
from sklearn_ice._plot.text import as_typed, extent, wrapped
from sklearn_ice._plot.ticks import set_date_ticks
from sklearn_ice._scene import THIN_BIN, Coloring, CurvePanel, Panel

Key = dict[str, Any]  # from a legend's labels to their handles
Entries = list[tuple[Any, str]]


def add_legend(parent: Any, entries: Entries, title: str | None = None, **options: Any) -> Any:
    # Labels are set afterwards, since matplotlib drops those that start with an underscore.
    options = {"fontsize": "small", "title_fontsize": "small", "handlelength": 2, **options}
    legend = parent.legend(
        [handle for handle, _ in entries], ["label"] * len(entries), title=title, **options
    )
    for text, (_, label) in zip(legend.get_texts(), entries):
        text.set_text(label)
    for text in (*legend.get_texts(), legend.get_title()):
        as_typed(text)
    return legend


def add_outer_legend(figure: Any, entries: Entries, title: str | None, is_above: bool) -> Any:
    """To the right of the panels, or above them in as many columns as fit."""
    if not is_above:
        return add_legend(figure, entries, title, loc="outside right upper", frameon=False)
    n_cols = columns_within([x for _, x in entries], 0.95 * 72 * figure.get_figwidth(), "small")
    look = {"ncols": n_cols, "columnspacing": 1, "frameon": False}
    return add_legend(figure, entries, title, loc="outside upper center", **look)


def columns_within(labels: Sequence[str], room: float, font_size: str) -> int:
    """How many columns of a legend fit into so many points."""
    size = FontProperties(size=font_size).get_size_in_points()
    widths = np.sort([size * (extent(label) + 4) for label in labels])[::-1]
    return max(1, int(np.count_nonzero(widths.cumsum() < room)))


def labelled_artists(ax: Axes) -> Entries:
    """Also those of an earlier plot on the same axes."""
    artists: Any = (*ax.lines, *ax.collections, *ax.containers)
    labelled = ((artist, str(artist.get_label() or "")) for artist in artists)
    return [
        (one, label)
        for one, label in labelled
        if label and not label.startswith(("_child", "_nolegend", "_container"))
    ]


def group_entries(coloring: Coloring, width: int, max_lines: int = 3) -> Entries:
    return [
        (Line2D([], [], color=color_at(group.color), lw=2), wrapped(group.label, width, max_lines))
        for group in coloring.groups
    ]


def explanations(panels: Sequence[Panel]) -> Entries:
    """What the marks mean that have no label of their own."""
    key: Key = {}
    for panel in panels:
        if isinstance(panel, CurvePanel):
            layer = panel.layers[0]
            if layer.ale is not None:
                look = ALE_MARKS if panel.scale.axis.is_categorical else ALE_LINE
                unset = {"linestyle": "", "color": ALE_COLOR if layer.model is None else ink()}
                key["ALE"] = key.get("ALE", unset) | look
            if layer.outcomes is not None:
                key["actual, ± 2 standard errors"] = ACTUAL | {"linewidth": 1}
                color = ink() if layer.model else PREDICTED["color"]
                key["predicted"] = PREDICTED | {"linewidth": 1, "color": color}
            if layer.bins is not None and layer.bins.is_thin.any():
                key[f"actual, of under {THIN_BIN} rows"] = THIN_ACTUAL
            if layer.group_errors:
                key["sampling error of a group"] = None
            if panel.support is not None or panel.average_support is not None:
                key["faded: few such rows"] = {"alpha": FADED, "linewidth": 2}
            if layer.model is not None and layer.highlights:
                rows = [one.label for one in layer.highlights]
                key[rows[0] if len(rows) == 1 else f"{len(rows)} chosen rows"] = {"linewidth": 1}
            is_marked = layer.observed is not None
        else:
            if panel.support is not None:
                key["pale: no rows nearby"] = None
            if panel.crosses_threshold:
                key[f"threshold {panel.threshold:.6g}"] = {"linestyle": "-.", "linewidth": 1}
            is_marked = panel.observed is not None
        if is_marked:
            key["row's own value"] = {"linestyle": "", "marker": "o", "markersize": 3.5}
    pale = Patch(facecolor=GREY, alpha=FADED)
    return [
        (Line2D([], [], **{"color": ink()} | x) if x else pale, text) for text, x in key.items()
    ]


def emptiest_corner(ax: Axes, panel: Panel) -> str:
    """Where a legend hides least. matplotlib's own search takes seconds among so many curves."""
    if ax.images or getattr(panel, "has_contours", False):
        return "upper left"
    parts = [line.get_xydata() for line in ax.lines if line.get_transform() == ax.transData]
    if isinstance(panel, CurvePanel):
        drawn = [layer.curves[:300] for layer in panel.layers if layer.curves is not None]
        parts += [np.stack(np.broadcast_arrays(panel.scale.places, x), axis=-1) for x in drawn]
    points = np.vstack([np.empty((0, 2)), *(np.reshape(part, (-1, 2)) for part in parts)])
    across, up = (ax.transScale + ax.transLimits).transform(points).T
    heights = {"upper": (up - 0.65).clip(0), "lower": (0.4 - up).clip(0)}  # how far into each
    sides = {"right": (across - 0.5).clip(0), "left": (0.5 - across).clip(0)}
    hidden = {f"{v} {h}": np.nansum(heights[v] * sides[h]) for v in heights for h in sides}
    return min(hidden, key=hidden.__getitem__)


def add_color_bar(coloring: Coloring, figure: Any, **place: Any) -> None:
    bar = figure.colorbar(color_scale(coloring), extend="both", **place)
    as_typed(bar.ax.set_ylabel(wrapped(coloring.title or "", 36)))
    if coloring.is_time:
        set_date_ticks(bar.ax.yaxis, coloring.limits)
