"""Widen the panels' grids until they show what a check has found."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sklearn_ice._audit import Finding
from sklearn_ice._compute import Grids
from sklearn_ice._compute.grids import GridMaker
from sklearn_ice._data import Column
from sklearn_ice._data.column import joined
from sklearn_ice._effects.explainer import Explainer

_N_POINTS = 60  # over the whole range, of which those on the way to a fault are drawn


def showing_faults(explainer: Explainer, grids: Grids, audits: Sequence[Finding]) -> Grids:
    """Each grid of numbers gets the values at which a check's clearest case fails."""
    whole = replace(explainer.options, percentiles=(0, 1), grid_resolution=_N_POINTS)
    maker, by_feature = GridMaker(explainer.data, whole, explainer.models.values()), {}
    for feature, grid in grids.by_feature.items():
        axis, found = grid.axis, [x.stretch for x in audits if x.feature == feature.name]
        faults = [x.values[~(x.missing | x.equals_any(axis.specials))] for x in found if x]
        if axis.is_categorical or not sum(map(len, faults)):
            continue
        places = Column(joined(faults)).numbers()
        low, high = np.sort(axis.positions if axis.edges is None else axis.edges)[[0, -1]]
        if axis.edges is not None and low <= places.min() and places.max() <= high:
            continue  # steps show every value between their ends
        coarse = maker.grid(feature).axis
        x = coarse.positions
        on_the_way = np.flatnonzero(
            (places.min() < x) & (x < low) | (high < x) & (x < places.max())
        )
        parts = [axis.values[: len(axis.positions)], coarse.values[on_the_way], *faults]
        by_feature[feature] = maker.grid(feature, Column(joined(parts)).factorize()[1])
    return replace(grids, by_feature=grids.by_feature | by_feature)
