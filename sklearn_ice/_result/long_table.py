"""A result as a table with a line for each point of each curve."""

from collections.abc import Hashable, Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from sklearn_ice._data import Column
from sklearn_ice._data.column import boxed, unboxed
from sklearn_ice._formats import level_texts
from sklearn_ice._result.axis import Axis
from sklearn_ice._result.curves import Curves


def long_table(
    by_feature: Mapping[Hashable, Curves], output_names: list[str], index: pd.Index, typed: bool
) -> pd.DataFrame:
    """See `ICEResult.to_frame`. `index` labels the rows."""
    names = pd.Index(list(by_feature), tupleize_cols=False)
    labels = index.to_flat_index()
    axes = [curves.axis for curves in by_feature.values()]
    if typed:
        names = names.map(str)
        labels = labels.map(str) if labels.dtype == object else labels
    grids = pd.concat(map(_typed, axes) if typed else _shared(axes), ignore_index=True)
    starts = np.cumsum([0, *map(len, axes)])
    n_outputs = len(output_names)
    n_curves = n_outputs * len(labels)

    sizes = np.diff(starts)

    def cycled(values: pd.Index, n_cycles: int, n_lines: np.ndarray) -> pd.Series:
        """For each feature, all the values `n_cycles` times over, each on the feature's lines."""
        runs = values.take(np.tile(np.arange(len(values)), n_cycles * len(n_lines)))
        return boxed(unboxed(runs).repeat(n_lines.repeat(n_cycles * len(values))))

    points = np.concatenate([np.tile(np.arange(a, b), n_curves) for a, b in pairwise(starts)])
    columns = {
        "feature": boxed(unboxed(names).repeat(n_curves * sizes)),
        "output": cycled(pd.Index(output_names), 1, len(labels) * sizes),
        "row": cycled(labels, n_outputs, sizes),
        **{name: boxed(unboxed(grid).take(points)) for name, grid in grids.items()},
        "prediction": np.concatenate([curves.individual.ravel() for curves in by_feature.values()]),
    }
    return pd.DataFrame(columns, copy=False)


def _shared(axes: list[Axis]) -> list[pd.DataFrame]:
    """Unlike grids share one column, where no value may turn into another type's."""
    dtypes = {axis.values.dtype for axis in axes}
    is_mixed = len(dtypes) > 1 and not all(dtype.kind in "iuf" for dtype in dtypes)
    grids = (pd.Series(axis.values).to_frame("value") for axis in axes)
    return [grid.astype(object) if is_mixed else grid for grid in grids]


def _typed(axis: Axis) -> pd.DataFrame:
    present = Column(axis.values[: len(axis.positions)])
    if axis.is_categorical:
        texts = [str(level) for level in present.values]
        texts = texts if len(set(texts)) == len(texts) else level_texts(present.values)
        name = "level"
        values = pd.array(texts, "string")
    elif axis.kind in ("datetime", "duration"):
        name = "time" if axis.kind == "datetime" else "duration"
        values = present.plain
    else:
        name = "value"
        values = np.append(axis.positions, axis.specials)
    return pd.DataFrame({"value": np.nan, name: pd.Series(values)}, range(len(axis)))
