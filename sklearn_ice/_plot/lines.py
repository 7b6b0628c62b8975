"""A panel's curves: one fast collection, until somebody asks for a line each."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

_SHARED_PROPERTIES = {
    "alpha",
    "antialiased",
    "color",
    "drawstyle",
    "linestyle",
    "linewidth",
    "rasterized",
    "zorder",
}


class ManyLines:
    def __init__(
        self,
        ax: Axes,
        x: np.ndarray,
        curves: np.ndarray,
        colors: np.ndarray | None,
        properties: dict[str, Any],
    ) -> None:
        """`properties` are those of a Line2D; `colors`, one per curve, overrule its colour."""
        self._ax = ax
        self._x = x
        self._curves = curves
        self._colors = colors
        self._properties = {"zorder": 1.5, **properties}
        self._lines: list[Line2D] | None = None
        self._collection: LineCollection | None = None
        ax.update_datalim(np.column_stack([x, x]), updatey=False)
        drawstyle = properties.get("drawstyle", "default")
        if set(properties) <= _SHARED_PROPERTIES and drawstyle in ("default", "steps-post"):
            self._collection = self._collect(is_stepped=drawstyle == "steps-post")
        else:  # such as markers, which a collection cannot draw
            self.lines()

    def _collect(self, is_stepped: bool) -> LineCollection:
        x = self._x
        curves = self._curves
        if is_stepped:
            x = x.repeat(2)[1:]
            curves = curves.repeat(2, axis=1)[:, :-1]
        properties = {
            name: value for name, value in self._properties.items() if name != "drawstyle"
        }
        if self._colors is not None:
            properties["color"] = self._colors
        is_thin = (properties.get("linewidth") or 0) <= 0.5  # round joins cost time, unseen
        collection = LineCollection(
            np.stack(np.broadcast_arrays(x, curves), axis=-1),  # type: ignore[arg-type]
            capstyle=mpl.rcParams["lines.solid_capstyle"],
            joinstyle="bevel" if is_thin else mpl.rcParams["lines.solid_joinstyle"],
            **properties,
        )
        collection.set_in_layout(False)
        self._ax.add_collection(collection, autolim=False)
        return collection

    def lines(self) -> list[Line2D]:
        if self._lines is None:
            self._lines = []
            for i, curve in enumerate(self._curves):
                own = {} if self._colors is None else {"color": tuple(self._colors[i])}
                line = Line2D(self._x, curve, **{"marker": "None", **self._properties, **own})
                line.set_in_layout(False)
                self._lines.append(self._ax.add_line(line))
            if self._collection is not None and self._collection.axes is not None:
                self._collection.remove()
        return self._lines
