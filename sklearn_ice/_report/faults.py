"""Widen the panels' grids until they show what a check has found."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sklearn_ice._audit import Answer
from sklearn_ice._compute import Grids
from sklearn_ice._data import Column
from sklearn_ice._data.column import joined
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._findings import Unchecked

_N_POINTS = 60  # over the whole range, of which those on the way to a fault are drawn


def showing_faults(
    explainer: Explainer, grids: Grids, answers: Sequence[Answer | Unchecked]
) -> Grids:
    """The grids, where each of numbers also has the values at which a check's worst case fails."""
    maker = explainer.grid_maker
    answered = [one for one in answers if isinstance(one, Answer)]
    widened = {}
    for feature, grid in grids.by_feature.items():
        axis = grid.axis
        found = [one.worst_values for one in answered if one.check.feature.name == feature.name]
        faults = [x.values[~(x.missing | x.equals_any(axis.specials))] for x in found if x]
        if axis.is_categorical or not sum(map(len, faults)):
            continue
        places = Column(joined(faults)).numbers()
        low, high = np.sort(axis.positions if axis.edges is None else axis.edges)[[0, -1]]
        if axis.edges is not None and low <= places.min() and places.max() <= high:
            continue  # steps show every value between their ends
        coarse = maker.whole_range(feature, _N_POINTS).axis
        x = coarse.positions
        is_on_the_way = ((places.min() < x) & (x < low)) | ((high < x) & (x < places.max()))
        on_the_way = coarse.values[np.flatnonzero(is_on_the_way)]
        _, values = Column(
            joined([axis.values[: len(axis.positions)], on_the_way, *faults])
        ).factorize()
        widened[feature] = replace(maker.grid_at(feature, values), measured=grid.measured or grid)
    return grids.updated(widened)
