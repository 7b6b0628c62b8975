"""Find or make the axes, by the rules of scikit-learn's display."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine, PlaceHolderLayoutEngine
from matplotlib.offsetbox import AnchoredOffsetbox, DrawingArea

from sklearn_ice._plot.axes_state import AxesState

_MOST_LAYOUTS = 4
_LEAST_FONT_SIZE = 7.3  # at which "x-small" is 5 points
# In inches, at a font size of 10.
_PANEL_WIDTH = 3.1
_PANEL_HEIGHT = 2.4
_MARGIN = 0.5
_LOW_ROW = 1.8
_PANEL_AND_STRIP = [4, 1]  # their heights
_BAR_WIDTH = 0.06  # of a small panel's


@dataclass(frozen=True)
class Margins:
    """What the grid needs besides its panels."""

    extra_width: float  # in inches
    extra_height: float
    has_color_bar: bool
    has_strips: bool
    figsize: tuple[float, float] | None  # the user's, which holds whatever is needed


@dataclass(frozen=True)
class Layout:
    axes: np.ndarray  # None where the grid has no panel
    bounding_ax: Axes | None = None
    is_new: bool = False
    color_bar: Axes | None = None
    figsize: tuple[float, float] | None = None

    @property
    def panels(self) -> list[Axes]:
        return given_axes(self.axes)

    @property
    def figure(self) -> Any:
        return self.panels[0].figure

    def is_leftmost(self, ax: Axes) -> bool:
        return self.axes.ndim != 2 or any(ax is one for one in self.axes[:, 0])

    def axis_length(self, ax: Axes) -> float:
        """About how wide the axes will be, in points."""
        if self.is_new:
            return new_axis_length(self.axes.size, self.axes.shape[1], self.figsize)
        return ax.get_window_extent().width * 72 / ax.figure.dpi

    def keep_right_free(self, inches: float) -> None:
        """Widen a new figure by a margin for its legend.

        Constrained layout knows of figure legends; `tight_layout` and `subplots_adjust` do not.
        """
        assert self.bounding_ax is not None
        figure = self.figure
        whole = self.bounding_ax
        spacer = DrawingArea(72 * inches, 1)
        place: Any = {"bbox_to_anchor": (1, 0.5), "bbox_transform": whole.transAxes}
        whole.add_artist(AnchoredOffsetbox("center left", child=spacer, frameon=False, **place))
        if self.figsize is None:
            figure.set_figwidth(figure.get_figwidth() + inches)
        right = figure.subplotpars.right * max(0.5, 1 - inches / figure.get_figwidth())
        figure.get_layout_engine().start_from(figure, right=right)


class _YieldingLayout(ConstrainedLayoutEngine, PlaceHolderLayoutEngine):
    """Constrained layout, until the user calls `subplots_adjust` or `tight_layout`.

    matplotlib lets both replace a placeholder without a warning.
    """

    def __init__(self) -> None:
        super().__init__(adjust_compatible=True, colorbar_gridspec=True)
        self._margins: dict[str, Any] = {}

    def start_from(self, figure: Any, **margins: float) -> None:
        """Set the margins that hold where the user's `subplots_adjust` names none."""
        figure.subplots_adjust(**margins)
        self._margins = dict(vars(figure.subplotpars))

    def execute(self, fig: Any) -> Any:
        if vars(fig.subplotpars) != self._margins:
            return None
        states = list(filter(None, map(AxesState.found_on, fig.axes)))
        for _ in range(_MOST_LAYOUTS):  # text that is fitted to new axes may need new margins
            grids = super().execute(fig)
            have_changed = [state.refit() for state in states]
            if not any(have_changed):
                break
        return grids


def font_scale() -> float:
    return max(1.0, mpl.rcParams["font.size"] / 10)


def new_font_size(n_rows: int, figsize: tuple[float, float] | None) -> float:
    """Smaller than the style's where a figure's rows are low, or text would leave no panels."""
    size = mpl.rcParams["font.size"]
    if figsize is None:
        return size
    return min(size, max(_LEAST_FONT_SIZE, 10 * figsize[1] / n_rows / _LOW_ROW))


def new_axis_length(n_panels: int, n_cols: int, figsize: tuple[float, float] | None) -> float:
    if figsize is not None:
        return 72 * 0.8 * figsize[0] / n_cols
    width = (
        mpl.rcParams["figure.figsize"][0] - 1
        if n_panels == 1
        else 0.85 * _PANEL_WIDTH * font_scale()
    )
    return 72 * width


def given_axes(ax: Any) -> list[Any]:
    return [one for one in np.asarray(ax, dtype=object).flat if one is not None]


def check_axes(ax: Any, n_panels: int | None, figsize: Any = None) -> None:
    if ax is None:
        return
    if figsize is not None:
        raise ValueError("figsize is for a new figure. Leave out either figsize or ax.")
    if isinstance(ax, Axes):
        if not ax.axison:
            raise ValueError(
                "The ax was already used in another plot function, "
                "please set ax=display.axes_ instead"
            )
        return
    given = given_axes(ax)
    if not given or not all(isinstance(one, Axes) for one in given):
        raise ValueError(f"ax must be a matplotlib Axes, or an array of them; got {ax!r}.")
    if n_panels is not None and len(given) != n_panels:
        raise ValueError(
            f"Expected ax to have {n_panels} axes, got {len(given)}. "
            "Give one for each feature and output drawn, or choose fewer with features and target."
        )


@contextmanager
def laid_out(ax: Any, n_panels: int, n_cols: int, margins: Margins) -> Iterator[Layout]:
    """If drawing fails, no figure stays open, and given axes can be used again."""
    shape = (-(-n_panels // n_cols), n_cols)
    given = given_axes(ax)
    figure = given[0].figure if given else _new_figure(shape, margins)
    before = {parent: set(parent.get_children()) for parent in (figure, *given)}
    try:
        if ax is None or isinstance(ax, Axes):
            yield _grid(figure, ax, shape, n_panels, margins)
        else:
            yield Layout(np.asarray(ax, dtype=object))
    except BaseException:
        for parent, children in before.items():
            for added in set(parent.get_children()) - children:
                added.remove()
        if isinstance(ax, Axes):
            ax.set_axis_on()
        elif ax is None:
            _pyplot().close(figure)
        raise


def _grid(figure: Any, ax: Any, shape: tuple[int, int], n_panels: int, margins: Margins) -> Layout:
    # Strips have rows in this same grid, so that they line up whatever labels they carry.
    heights = _PANEL_AND_STRIP if margins.has_strips else [1]
    (n_rows, n_cols) = shape
    widths = [1.0] * n_cols
    if margins.has_color_bar:
        widths.append(_BAR_WIDTH / 2 if shape == (1, 1) else _BAR_WIDTH)
    options: dict[str, Any] = {"height_ratios": heights * n_rows, "width_ratios": widths}
    options |= {"nrows": n_rows * len(heights), "ncols": len(widths)}
    if ax is not None and (cell := ax.get_subplotspec()) is not None:
        grid = cell.subgridspec(**options)
    else:
        if ax is not None:  # axes that were placed by hand
            options.update(zip(("left", "bottom", "right", "top"), ax.get_position().extents))
        grid = figure.add_gridspec(**options)
    bounding_ax = figure.add_subplot(grid[:, :n_cols], in_layout=False) if ax is None else ax
    bounding_ax.set_axis_off()
    axes = np.empty(shape, dtype=object)
    for row, column in (divmod(panel, n_cols) for panel in range(n_panels)):
        rows = slice(row * len(heights), (row + 1) * len(heights))
        axes[row, column] = figure.add_subplot(grid[rows, column])
    bar = figure.add_subplot(grid[: len(heights), -1]) if margins.has_color_bar else None
    return Layout(axes, bounding_ax, ax is None, bar, margins.figsize)


def _pyplot() -> Any:
    import matplotlib.pyplot as plt  # only now, so that servers that pass their own axes never do

    return plt


def _new_figure(shape: tuple[int, int], margins: Margins) -> Any:
    width, height = mpl.rcParams["figure.figsize"]
    if shape != (1, 1):
        width = (shape[1] * _PANEL_WIDTH + _MARGIN) * font_scale()
        height = (shape[0] * _PANEL_HEIGHT + _MARGIN) * font_scale()
    width = width + margins.extra_width
    height = height + margins.extra_height
    width, height = (width, height) if margins.figsize is None else margins.figsize
    engine = _YieldingLayout()
    per_row = margins.extra_height / shape[0]
    figure = _pyplot().figure(figsize=(width, height), layout=engine)
    sides = {"left": min(0.3, 0.9 / width), "right": 1 - min(0.2, 0.6 / width)}
    ends = {"bottom": min(0.4, (0.6 + per_row) / height), "top": 1 - min(0.2, 0.4 / height)}
    engine.start_from(figure, **sides, **ends, hspace=0.35 + per_row / _PANEL_HEIGHT)
    return figure


def add_strip(ax: Axes) -> Axes:
    """The strip under a panel, which shares its x axis."""
    if (cell := ax.get_subplotspec()) is None:
        return ax.inset_axes((0, -0.3, 1, 0.25), sharex=ax)
    grid: Any = cell.get_gridspec()
    if [grid.get_height_ratios()[row] for row in cell.rowspan] == _PANEL_AND_STRIP:
        upper, lower = (grid[row, cell.colspan.start : cell.colspan.stop] for row in cell.rowspan)
    else:
        halves = cell.subgridspec(2, 1, height_ratios=_PANEL_AND_STRIP, hspace=0.05)
        upper = halves[0]
        lower = halves[1]
    ax.set_subplotspec(upper)
    return ax.figure.add_subplot(lower, sharex=ax)
