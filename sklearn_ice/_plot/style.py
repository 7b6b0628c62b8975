"""The options that decide how a figure looks, on top of those that decide what it says."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.cbook import normalize_kwargs

from sklearn_ice._messages import is_count
from sklearn_ice._scene import PlotOptions

Keywords = Mapping[str, Any] | None
Look = dict[str, Any]  # the properties of an artist


def overruled(defaults: Look, given: Keywords, artist: type[Artist]) -> Look:
    """The user's keywords win, under whichever of matplotlib's aliases they come."""
    return defaults | normalize_kwargs(dict(given or {}), artist)


def _is_size(size: Any) -> bool:
    return np.shape(size) == (2,) and all(
        isinstance(x, Real) and 0 < float(x) < np.inf for x in size
    )


@dataclass(frozen=True, kw_only=True)
class Style(PlotOptions):
    """See `ICEDisplay.plot`."""

    n_cols: int = 3
    line_kw: Keywords = None
    ice_lines_kw: Keywords = None
    pd_line_kw: Keywords = None
    contour_kw: Keywords = None
    bar_kw: Keywords = None
    heatmap_kw: Keywords = None
    figsize: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not is_count(self.n_cols):
            raise ValueError(f"n_cols must be a whole number of at least 1; got {self.n_cols!r}.")
        if self.figsize is not None and not _is_size(self.figsize):
            raise ValueError(
                f"figsize must be a width and a height in inches, such as (7, 4); got "
                f"{self.figsize!r}."
            )
        for name, value in vars(self).items():
            if name.endswith("_kw") and not isinstance(value, Mapping | None):
                raise ValueError(f"{name} must be a dict; got {value!r}.")
