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
from sklearn_ice._scene import MOST_LEVELS, AxisView, Scale

HEIGHT = 0.05  # as a share of the panel


def draw_deciles(ax: Axes, scale: Scale, view: AxisView | None, vertical: bool = True) -> Any:
    if (deciles := scale.deciles) is None:
        return None
    if view and view.ticks:  # a decile between two of a few values would mark no row
        values = np.array([tick.place for tick in view.ticks])
        nearest = values[abs(deciles[:, None] - values).argmin(axis=1)]
        deciles = np.where(deciles == deciles.clip(values.min(), values.max()), nearest, deciles)
    lines = ax.vlines if vertical else ax.hlines
    transform = ax.get_xaxis_transform() if vertical else ax.get_yaxis_transform()
    return lines(deciles, 0, HEIGHT, transform=transform, color=ink())


def draw_counts(ax: Axes, scale: Scale) -> list[Any]:
    """A bar for each level, and a text for `fit_counts`. Returns the artists, the bars first."""
    if scale.counts is None or not scale.counts.any():
        return []
    places, counts = _counts(scale)
    look: Any = {"transform": ax.get_xaxis_transform(), "zorder": 2.6}
    corners = [
        [(x - 0.25, 0), (x - 0.25, top), (x + 0.25, top), (x + 0.25, 0)]
        for x, top in zip(places, 1.4 * HEIGHT * counts / counts.max())
    ]
    bars = PolyCollection(corners, facecolor=to_rgba(ink(), 0.25), linewidth=0, **look)
    look |= {"size": 0.7 * tick_font_size(), "ha": "center", "va": "bottom"}
    look |= {"in_layout": False, "clip_on": True}
    texts = [ax.text(x, 0.008, "", **look) for x in places[: 2 * MOST_LEVELS]]
    return [ax.add_collection(bars, autolim=False), *texts]


def fit_counts(artists: list[Any], scale: Scale, width: float, _height: float) -> None:
    """Write each level's number of rows, level or upright, if so wide an axis has room."""
    if not artists:
        return
    bars, *texts = artists
    places, counts = _counts(scale)
    size = texts[0].get_fontsize()
    slot = width / (np.ptp(scale.places) + 1)
    spare = slot / (size * CHARACTER_WIDTH) - len(f"{counts.max():,}") - 1  # characters
    is_upright = spare < 0
    is_on_ink = is_upright or bars.axes.patches
    rim = [withStroke(linewidth=1.5, foreground=bars.axes.get_facecolor())] if is_on_ink else []
    has_room = bool(slot >= 1.15 * size) and len(texts) == len(places)
    for text, count in zip(texts, counts):
        words = f"n={count:,}" if spare >= 3.5 else f"{count:,}"
        text.set(text=words * has_room, rotation=90 * is_upright, path_effects=rim)
        text.set_y(0.025 if is_upright else 0.008)  # or the tick would read as a minus sign


def _counts(scale: Scale) -> tuple[np.ndarray, np.ndarray]:
    """The places of the bars and their rows. Levels that are squeezed share one."""
    places = scale.places
    counts = np.asarray(scale.counts)
    if not scale.n_squeezed:
        return places, counts
    rare = np.arange(len(scale.x) - scale.n_squeezed, len(scale.x))
    return (
        np.append(np.delete(places, rare), places[rare].mean()),
        np.append(np.delete(counts, rare), counts[rare].sum()),
    )
