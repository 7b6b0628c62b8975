"""The average over two features, as contours or as a heat map."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.image import AxesImage

from sklearn_ice._plot.axis import FeatureAxis, set_level_ticks
from sklearn_ice._plot.panel import Drawn
from sklearn_ice._plot.style import Look, Style, overruled
from sklearn_ice._plot.text import AS_TYPED

_MAX_ANNOTATED = 10  # levels along a side


@dataclass(frozen=True)
class PairPanel:
    average: np.ndarray  # (first grid, second grid)
    output: int
    first: FeatureAxis
    second: FeatureAxis
    style: Style

    def values(self) -> np.ndarray:
        if not self.style.centered:
            return self.average
        if self.style.centered == "observed":
            return self.average - self.first.curves.own_average[self.output]
        pinned = self.average[round(self.style.anchor * (len(self.first.order) - 1))]
        return self.average - pinned + (pinned.mean() if self.style.centered == "average" else 0)

    def draw(self, ax: Axes, length: float, limits: tuple[float, float]) -> Drawn:
        sides = (self.first, self.second)
        if any(side.curves.is_categorical or len(side.order) < 2 for side in sides):
            return self._draw_heat_map(ax, length)
        x, y = (side.place(side.curves.axis.positions)[side.order] for side in sides)
        heights = self.values()[np.ix_(self.first.order, self.second.order)].T
        levels = np.linspace(*limits, num=8)
        lines = ax.contour(x, y, heights, levels=levels, linewidths=0.5, colors="k")
        look = {"alpha": 0.75, "levels": levels, "vmin": levels[0], "vmax": levels[-1]}
        look = overruled(look, self.style.contour_kw, Collection)
        drawn = Drawn(contours=ax.contourf(x, y, heights, **look))
        ax.clabel(lines, fmt=_number_format(levels), colors="k", fontsize=10, inline=True)

        window = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
        drawn.deciles_vlines = self.first.draw_deciles(ax)
        drawn.deciles_hlines = self.second.draw_deciles(ax, vertical=False)
        self.first.set_ticks(ax.xaxis, length, with_missing=False)
        self.second.set_ticks(ax.yaxis, length, with_missing=False)
        ax.set(**window)
        if not ax.get_xlabel():
            ax.set_xlabel(self.first.label, **AS_TYPED)
        ax.set_ylabel(self.second.label, **AS_TYPED)
        return drawn

    def _draw_heat_map(self, ax: Axes, length: float) -> Drawn:
        cells = self.values()
        is_small = max(cells.shape) <= _MAX_ANNOTATED
        look: Look = {"interpolation": "nearest", "aspect": None if is_small else "auto"}
        look["origin"] = "upper" if self.first.curves.is_categorical else "lower"
        image = ax.imshow(cells, **overruled(look, self.style.heatmap_kw, AxesImage))
        ax.figure.colorbar(image, cax=ax.inset_axes((1.04, 0, 0.05, 1)))
        if is_small:
            template = _number_format(cells)
            size = min(
                10, 0.7 * length / max(cells.shape) / (0.7 * len(template % abs(cells).max()) + 0.7)
            )
            for (row, column), value in np.ndenumerate(cells):
                color = image.cmap(1.0 if value < np.mean(image.get_clim()) else 0.0)
                ax.text(
                    column, row, template % value, ha="center", va="center", color=color, size=size
                )
        for axis, side in ((ax.yaxis, self.first), (ax.xaxis, self.second)):
            labels = side.level_labels()
            stride = 1 if side.curves.is_categorical else -(-len(labels) // 6)
            set_level_ticks(axis, np.arange(len(labels))[::stride], labels[::stride], 0.7 * length)
            axis.set_label_text(side.label, **AS_TYPED)
        return Drawn(heatmap=image)


def _number_format(values: np.ndarray) -> str:
    """scikit-learn's two decimals, unless they would say nothing or be noise."""
    span = np.ptp(values)
    return "%.3g" if 0 < span < 0.02 else "%.0f" if span > 1000 else "%.2f"
