"""A result as a table with a line for each point of each curve."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sklearn_ice._data import Column
from sklearn_ice._result.axis import Axis

if TYPE_CHECKING:
    from sklearn_ice._result.result import ICEResult


def long_table(result: "ICEResult", typed: bool) -> pd.DataFrame:
    names, labels = pd.Index(list(result), tupleize_cols=False), result.sample.index.to_flat_index()
    axes = [curves.axis for curves in result.values()]
    if typed:
        names = names.map(str)
        labels = labels.map(str) if labels.dtype == object else labels
    grids = pd.concat(map(_typed, axes) if typed else _shared(axes), ignore_index=True)
    starts = np.cumsum([0, *map(len, axes)])
    output, row, point = np.hstack(
        [
            np.indices(curves.individual.shape).reshape(3, -1) + np.c_[[0, 0, start]]
            for curves, start in zip(result.values(), starts)
        ]
    )
    columns = {
        "feature": names.repeat(np.diff(starts)).take(point),
        "output": pd.Index(result.output_names).take(output),
        "row": labels.take(row),
        **grids.take(point).reset_index(drop=True),
        "prediction": np.concatenate([curves.individual.ravel() for curves in result.values()]),
    }
    return pd.DataFrame(columns)


def _shared(axes: list[Axis]) -> list[pd.DataFrame]:
    """Unlike grids share one column, where no value may turn into another type's."""
    dtypes = {axis.values.dtype for axis in axes}
    is_mixed = len(dtypes) > 1 and not all(dtype.kind in "iuf" for dtype in dtypes)
    grids = (pd.Series(axis.values).to_frame("value") for axis in axes)
    return [grid.astype(object) if is_mixed else grid for grid in grids]


def _typed(axis: Axis) -> pd.DataFrame:
    present = Column(axis.values[: len(axis.positions)])
    if axis.is_categorical:
        name, values = "level", pd.array([str(level) for level in present.values], "string")
    elif axis.kind in ("datetime", "duration"):
        name, values = "time" if axis.kind == "datetime" else "duration", present.plain
    else:
        name, values = "value", axis.positions
    return pd.DataFrame({"value": np.nan, name: pd.Series(values)}, range(len(axis)))
