"""Legends and colour bars."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from sklearn_ice._plot.colors import Coloring
from sklearn_ice._plot.text import AS_TYPED, wrapped

RULE_WIDTH = 44  # characters


def add_legend(
    parent: Any, entries: Sequence[tuple[Any, str]], title: str | None = None, **options: Any
) -> Any:
    # Labels are set afterwards, since matplotlib drops those that start with an underscore.
    options = {"fontsize": "small", "title_fontsize": "small", "handlelength": 1.5, **options}
    legend = parent.legend(
        [handle for handle, _ in entries], ["label"] * len(entries), title=title, **options
    )
    for text, (_, label) in zip(legend.get_texts(), entries):
        text.set(text=label, **AS_TYPED)
    legend.get_title().set(**AS_TYPED)
    return legend


def labelled_artists(ax: Axes) -> list[tuple[Any, str]]:
    """Also those of an earlier plot on the same axes."""
    labelled = ((artist, str(artist.get_label() or "")) for artist in (*ax.lines, *ax.collections))
    return [
        (one, label)
        for one, label in labelled
        if label and not label.startswith(("_child", "_nolegend"))
    ]


def group_entries(coloring: Coloring, width: int) -> list[tuple[Any, str]]:
    return [
        (Line2D([], [], color=group.color, lw=2), wrapped(group.label, width))
        for group in coloring.groups
    ]


def emptiest_corner(ax: Axes, x: np.ndarray, curves: np.ndarray) -> str:
    """Where a legend hides least. matplotlib's own search takes seconds among so many curves."""
    points = np.column_stack([np.tile(x, len(curves)), curves.ravel()])
    points = np.vstack([points, *(line.get_xydata() for line in ax.lines)])  # as in an overlay
    across, up = ax.transLimits.transform(points).T
    heights = {"upper": (up - 0.65).clip(0), "lower": (0.4 - up).clip(0)}  # how far into each
    sides = {"right": (across - 0.5).clip(0), "left": (0.5 - across).clip(0)}
    hidden = {f"{v} {h}": np.nansum(heights[v] * sides[h]) for v in heights for h in sides}
    return min(hidden, key=hidden.__getitem__)


def add_color_bar(coloring: Coloring, axes: list[Axes], n_rows: int) -> None:
    assert coloring.scale is not None
    bar = axes[0].figure.colorbar(
        coloring.scale, ax=axes, extend="both", shrink=min(1, 1.5 / n_rows), aspect=25
    )
    bar.set_label(wrapped(coloring.title or "", 36), **AS_TYPED)
    if coloring.is_time:
        bar.formatter = dates.ConciseDateFormatter(locator := dates.AutoDateLocator(minticks=2))
        bar.locator = locator
