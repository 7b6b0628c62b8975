"""The changes whose effects are averaged: contrasts between two values, or the user's functions."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklearn_ice._compute import Dataset, SweepValues
from sklearn_ice._compute.grids import GridMaker
from sklearn_ice._data import Column, Rows, Table, as_table, is_frame
from sklearn_ice._data.column import joined
from sklearn_ice._features import Feature
from sklearn_ice._formats import level_texts
from sklearn_ice._grid import Distribution, Grid
from sklearn_ice._messages import unknown


class Contrasts(NamedTuple):
    """Every row is set to the sweep's `base` point, and then to each of the others."""

    sweep: SweepValues
    base: int
    names: dict[int, str]  # by point


def contrasts_of(maker: GridMaker, distribution: Distribution, is_named: bool) -> Contrasts:
    """The changes to try on one feature."""
    feature = distribution.feature
    grid, base = _grid(maker, distribution, is_named)
    if len(grid) < 2:
        raise ValueError(
            f"{feature.name!r} has only one value, so there is nothing to change it to. Pass "
            "reference data, or a function."
        )
    texts = level_texts(grid.axis.values)
    if grid.axis.kind == "integer":
        texts = [text.removesuffix(".0") for text in texts]
    names = {i: f"{feature.name}: {texts[base]} to {x}" for i, x in enumerate(texts) if i != base}
    sweep = SweepValues(feature.name, feature.write(grid.values, maker.data.table))
    return Contrasts(sweep, base, names)


def _grid(maker: GridMaker, distribution: Distribution, is_named: bool) -> tuple[Grid, int]:
    """The values to try, and which of them the changes start from."""
    feature = distribution.feature
    if feature in maker.custom:
        return maker.grid(feature), 0
    if not distribution.is_categorical:
        return maker.completed(distribution, distribution.quartile_grid()), 0
    if distribution.has_too_many_levels() and not is_named:
        return distribution.sample_grid(), 0
    grid = maker.grid(feature)
    levels = list(grid.axis.values[: len(grid.axis.positions)])
    if set(levels) == {0, 1}:
        return grid, levels.index(0)
    assert grid.axis.counts is not None
    return grid, int(grid.axis.counts[: len(levels)].argmax())


def changed(name: Hashable, function: Callable[[Any], Any], data: Dataset) -> Table:
    """All of X, after a function that returns the new column `name`, or the whole table."""
    table = data.given
    try:
        returned = function(table.copy().native)
    except Exception as error:
        error.add_note(f"Raised by the function of the change {name!r}.")
        raise
    shape = returned.shape if hasattr(returned, "shape") else np.shape(returned)
    if len(shape) == 2 and (shape[1] > 1 or (shape == table.shape and name not in data.schema)):
        return _as_whole(name, returned, data)
    if name not in data.schema and not isinstance(name, int):
        raise ValueError(
            f"The function of the change {name!r} returns no whole table, so its name must be that "
            f"of a column. {unknown('feature', name, data.schema.names)}"
        )
    feature = data.schema[name]
    if data.schema.varied(name) != feature:
        raise ValueError(
            f"{name!r} is one of the dummies of {data.schema.varied(name).name!r}, and alone it "
            "makes rows that cannot exist. Return the whole table, or pass feature_groups=None."
        )
    data.check_varied([feature])
    if returned is None or (not shape and hasattr(returned, "alias")):
        raise ValueError(
            f"The function of the change {name!r} must return the new column, as a Series and not "
            "as an expression."
        )
    if len(shape) == 2 and table.has_index and is_frame(returned):
        returned = returned.iloc[:, 0]
    elif len(shape) == 2:
        returned = as_table(returned).column(0).values
    column = Rows.of(table).pick(
        f"The change {name!r}", returned if shape else [returned] * len(table), "any index"
    )
    own = feature.read(table)
    codes = feature.domain.markers + feature.domain.specials
    if codes and (is_code := Column(own.values, codes).missing & ~pd.isna(own.values)).any():
        both = joined([column.values, own.values])  # a code is no quantity, so it stays as it is
        column = Column(both.take(np.arange(len(table)) + len(table) * is_code))
    return _with_column(table, feature, column)


def _as_whole(name: Hashable, returned: Any, data: Dataset) -> Table:
    """The table that a change returned, with its rows in the order of X."""
    table = data.given
    new = as_table(returned)
    if (
        new.shape != table.shape
        or type(new.native) is not type(table.native)
        or new.labels != table.labels
    ):
        raise ValueError(
            f"The function of the change {name!r} must return one column, or a table like X with "
            f"the same {table.shape[0]:,} rows and {table.shape[1]} columns, in the same order; "
            f"got a {type(returned).__name__} of shape {new.shape}."
        )
    return table.holding(
        new[Rows.of(table).places_in(f"The change {name!r}", returned, "any index")]
    )


def _with_column(table: Table, feature: Feature, new: Column) -> Table:
    """The table with new values of one feature."""
    own = feature.read(table)
    is_quantity = (
        new.is_number and own.kind in ("float", "integer") and not feature.is_categorical(own)
    )
    if new.values.dtype == own.values.dtype and not isinstance(new.values, pd.Categorical):
        return table.with_columns(feature.write(new.values, table))
    if (
        is_quantity and new.kind == "float" and not feature.has_twin
    ):  # a tenth more of a whole number is not rounded
        dtype = own.plain.dtype if own.kind == "float" else float
        return table.with_floats(feature.columns[0], new.to_floats().astype(dtype))
    try:
        values = own.hold_levels_of(new)
    except ValueError as error:
        raise ValueError(f"The change {feature.name!r} does not fit its column: {error}.") from None
    return table.with_columns(feature.write(values, table))
