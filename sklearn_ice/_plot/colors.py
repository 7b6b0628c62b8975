"""Turn the meaning of colours into ink."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba

from sklearn_ice._scene import SAFE_COLORS, Coloring

GREY = "#999999"


def ink() -> Any:
    return mpl.rcParams["text.color"]


def ink_on(background: Any) -> str:
    """Black or white, whichever can be read on this colour."""
    *channels, alpha = to_rgba(background)
    brightness = np.dot(channels, [0.3, 0.59, 0.11])
    return "white" if brightness < 0.5 and alpha > 0.5 else "black"


def color_at(place: int | None) -> Any:
    """From the user's style if it has colours of its own, and otherwise colour-blind safe."""
    if place is None:
        return GREY
    cycle = mpl.rcParams["axes.prop_cycle"]
    colors = cycle.by_key().get("color", [])
    if cycle == mpl.rcParamsDefault["axes.prop_cycle"] or place >= len(colors):
        colors = SAFE_COLORS
    return colors[place % len(colors)]


def ramp_color(share: float) -> Any:
    """From pale for the first of a series to dark for the last, or the reverse on a dark ground."""
    is_on_dark = np.mean(to_rgba(ink())[:3]) > 0.5
    return mpl.colormaps["viridis"](0.3 + 0.7 * share if is_on_dark else 0.88 * (1 - share))


def color_scale(coloring: Coloring) -> ScalarMappable:
    colors = mpl.colormaps[mpl.rcParams["image.cmap"]].with_extremes(bad=GREY)
    return ScalarMappable(Normalize(*coloring.limits), colors)


def row_colors(coloring: Coloring) -> np.ndarray | None:
    """RGBA for each kept row, unless all have one colour."""
    if coloring.numbers is not None:
        return color_scale(coloring).to_rgba(coloring.numbers)
    if not coloring.groups:
        return None
    colors = np.array([to_rgba(color_at(group.color)) for group in coloring.groups])
    return colors[np.argmax([group.members for group in coloring.groups], axis=0)]
