"""Widen the panels' grids until every row has a place, and what a check has found is drawn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sklearn_ice._audit import Answer
from sklearn_ice._compute import Grids
from sklearn_ice._compute.grids import GridMaker
from sklearn_ice._data import Column, Values
from sklearn_ice._data.column import joined
from sklearn_ice._features import Feature
from sklearn_ice._findings import Unchecked
from sklearn_ice._grid import Grid

_N_POINTS = 30  # over the whole range, of which those beyond the usual grid are drawn


def widened(
    maker: GridMaker, grids: Grids, answers: Sequence[Answer | Unchecked], with_missing: bool
) -> Grids:
    """The grids for drawing. Statistics are still taken on the usual ones."""
    answered = [one for one in answers if isinstance(one, Answer)]
    found = {}
    for feature, grid in grids.by_feature.items():
        cases = [one.worst_values for one in answered if one.check.feature.name == feature.name]
        more = _more_values(maker, feature, grid, list(filter(None, cases)))
        wide = maker.extended(feature, grid, more, with_missing)
        if len(wide) > len(grid):
            found[feature] = replace(wide, measured=grid.measured or grid, narrow=grid)
    return grids.updated(found)


def _more_values(
    maker: GridMaker, feature: Feature, grid: Grid, cases: list[Column]
) -> list[Values]:
    """The values at which these cases fail and the ends of the data, with steps on the way."""
    axis = grid.axis
    if axis.is_categorical:
        return []
    more = [x.values[~(x.missing | x.equals_any(axis.specials))] for x in cases]
    has_tails = maker.options.has_usual_range and axis.origin in ("uniform", "quantile")
    if not (has_tails or any(len(x) for x in more)):
        return []
    whole = maker.whole_range(feature, _N_POINTS)
    x = whole.axis.positions
    if has_tails:
        usual = grid.measured or grid
        more.append(usual.values.take(np.arange(len(usual.axis.positions))))
        more.append(whole.values.take(np.array([0, len(x) - 1])))
    places = Column(joined(more)).numbers()
    low, high = np.sort(axis.positions if axis.edges is None else axis.edges)[[0, -1]]
    if axis.edges is not None and low <= places.min() and places.max() <= high:
        return []  # steps show every value between their ends
    is_on_the_way = ((places.min() < x) & (x < low)) | ((high < x) & (x < places.max()))
    return [*more, whole.values.take(np.flatnonzero(is_on_the_way))]
