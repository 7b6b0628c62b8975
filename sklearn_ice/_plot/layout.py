"""Find or make the axes, by the rules of scikit-learn's display."""

from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

_PANEL_WIDTH, _PANEL_HEIGHT, _MARGIN = 3.1, 2.4, 0.5  # inches, at a font size of 10
_PANEL_AND_STRIP = [4, 1]  # their heights


@dataclass(frozen=True)
class Room:
    """What a new figure needs besides its panels, in inches."""

    per_row: list[float]
    at_right: float
    at_bottom: float
    has_strips: bool


@dataclass(frozen=True)
class Layout:
    axes: np.ndarray  # None where the grid has no panel
    bounding_ax: Axes | None
    is_new: bool

    @property
    def figure(self) -> Any:
        return self.axes.flat[0].figure

    def is_leftmost(self, panel: int) -> bool:
        return self.axes.ndim != 2 or panel % self.axes.shape[1] == 0

    def axis_length(self, ax: Axes) -> float:
        """About how wide the axes will be, in points."""
        if self.is_new:
            return new_axis_length(self.axes.size)
        return ax.get_window_extent().width * 72 / ax.figure.dpi


def font_scale() -> float:
    return max(1.0, mpl.rcParams["font.size"] / 10)


def new_axis_length(n_panels: int) -> float:
    width = (
        mpl.rcParams["figure.figsize"][0] - 1
        if n_panels == 1
        else 0.85 * _PANEL_WIDTH * font_scale()
    )
    return 72 * width


def check_axes(ax: Any, n_panels: int | None) -> None:
    if ax is None:
        return
    if isinstance(ax, Axes):
        if not ax.axison:
            raise ValueError(
                "The ax was already used in another plot function, "
                "please set ax=display.axes_ instead"
            )
        return
    given = [one for one in np.asarray(ax, dtype=object).flat if one is not None]
    if not given or not all(isinstance(one, Axes) for one in given):
        raise ValueError(f"ax must be a matplotlib Axes, or an array of them; got {ax!r}.")
    if n_panels is not None and len(given) != n_panels:
        raise ValueError(
            f"Expected ax to have {n_panels} axes, got {len(given)}. "
            "Give one for each feature and output drawn, or choose fewer with features and target."
        )


def make_layout(ax: Any, n_panels: int, n_cols: int, room: Room) -> Layout:
    check_axes(ax, n_panels)
    if ax is not None and not isinstance(ax, Axes):
        return Layout(np.asarray(ax, dtype=object), None, False)
    axes = np.empty((-(-n_panels // n_cols), n_cols), dtype=object)
    bounding_ax = _new_figure(axes.shape, room).add_subplot() if ax is None else ax
    bounding_ax.set_axis_off()
    # Strips have rows in this same grid, so that they line up whatever labels they carry.
    heights = _PANEL_AND_STRIP if room.has_strips else [1]
    shape: dict[str, Any] = {
        "nrows": len(axes) * len(heights),
        "ncols": n_cols,
        "height_ratios": heights * len(axes),
    }
    if (cell := bounding_ax.get_subplotspec()) is None:  # axes that were placed by hand
        shape.update(zip(("left", "bottom", "right", "top"), bounding_ax.get_position().extents))
        grid = bounding_ax.figure.add_gridspec(**shape)
    else:
        grid = cell.subgridspec(**shape)
    for row, column in (divmod(panel, n_cols) for panel in range(n_panels)):
        rows = slice(row * len(heights), (row + 1) * len(heights))
        axes[row, column] = bounding_ax.figure.add_subplot(grid[rows, column])
    return Layout(axes, bounding_ax, ax is None)


def _new_figure(shape: tuple[int, ...], room: Room) -> Any:
    import matplotlib.pyplot as plt  # only now, so that servers that pass their own axes never do

    width, height = mpl.rcParams["figure.figsize"]
    if shape != (1, 1):
        width = (shape[1] * _PANEL_WIDTH + _MARGIN) * font_scale()
        height = (shape[0] * _PANEL_HEIGHT + _MARGIN) * font_scale()
    size = (width + room.at_right, height + sum(room.per_row) + room.at_bottom)
    return plt.figure(figsize=size, layout="constrained")


def add_strip(ax: Axes) -> Axes:
    """The strip under a panel, which shares its x axis. An overlay finds it there already."""
    options: dict[str, Any] = {"sharex": ax, "label": f"strip of {id(ax)}"}
    for sibling in ax.get_shared_x_axes().get_siblings(ax):
        if sibling.get_label() == options["label"]:
            return sibling
    if (cell := ax.get_subplotspec()) is None:
        return ax.inset_axes((0, -0.3, 1, 0.25), **options)
    grid: Any = cell.get_gridspec()
    if [grid.get_height_ratios()[row] for row in cell.rowspan] == _PANEL_AND_STRIP:
        upper, lower = (grid[row, cell.colspan.start : cell.colspan.stop] for row in cell.rowspan)
    else:
        halves = cell.subgridspec(2, 1, height_ratios=_PANEL_AND_STRIP, hspace=0.05)
        upper, lower = halves[0], halves[1]
    ax.set_subplotspec(upper)
    return ax.figure.add_subplot(lower, **options)
