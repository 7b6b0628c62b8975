"""Where the data lies: deciles along a number, and a count under each level."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.patheffects import withStroke

from sklearn_ice._plot.colors import ink
from sklearn_ice._plot.text import CHARACTER_WIDTH
from sklearn_ice._plot.ticks import tick_font_size
from sklearn_ice._scene import Scale

HEIGHT = 0.05  # as a share of the panel


def draw_deciles(ax: Axes, scale: Scale, vertical: bool = True) -> Any:
    if scale.deciles is None:
        return None
    lines = ax.vlines if vertical else ax.hlines
    transform = ax.get_xaxis_transform() if vertical else ax.get_yaxis_transform()
    return lines(scale.deciles, 0, HEIGHT, transform=transform, color=ink())


def draw_counts(ax: Axes, scale: Scale, length: float) -> list[Any]:
    """A bar for each level, and its number of rows if there is room. Returns the artists."""
    if (counts := scale.counts) is None or not counts.any():
        return []
    look: Any = {"transform": ax.get_xaxis_transform(), "zorder": 2.6}
    corners = [
        [(x - 0.25, 0), (x - 0.25, top), (x + 0.25, top), (x + 0.25, 0)]
        for x, top in zip(scale.places, 1.4 * HEIGHT * counts / counts.max())
    ]
    bars = PolyCollection(corners, facecolor=to_rgba(ink(), 0.25), linewidth=0, **look)
    artists: list[Any] = [ax.add_collection(bars, autolim=False)]

    size = 0.7 * tick_font_size()
    slot = length / (np.ptp(scale.places) + 1)
    if slot < 0.9 * size:
        return artists
    spare = slot / (size * CHARACTER_WIDTH) - len(f"{counts.max():,}") - 1  # characters
    look |= {"size": size, "rotation": 90 if spare < -0.5 else 0, "in_layout": False}
    if look["rotation"] or ax.patches:  # it may lie on curves or on bars
        look["path_effects"] = [withStroke(linewidth=1.5, foreground=ax.get_facecolor())]
    for x, count in zip(scale.places, counts):
        text = f"n={count:,}" if spare >= 3.5 else f"{count:,}"
        artists.append(ax.text(x, 0.008, text, ha="center", va="bottom", clip_on=True, **look))
    return artists
