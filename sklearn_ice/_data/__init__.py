"""The only package that tells arrays, sparse matrices and data frames apart."""

import sys
from collections import Counter
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from sklearn_ice._data.arrays import ArrayTable, SparseTable
from sklearn_ice._data.column import Column, Values
from sklearn_ice._data.frames import NarwhalsTable, PandasTable, is_frame, to_pandas
from sklearn_ice._data.rows import Rows
from sklearn_ice._data.table import NotNumeric, Table
from sklearn_ice._messages import listing

__all__ = [
    "Column",
    "NotNumeric",
    "Rows",
    "Table",
    "Values",
    "as_table",
    "check_table",
    "is_frame",
    "to_pandas",
]


def as_table(data: Any) -> Table:
    """Wrap a container that is known to be a table."""
    if isinstance(data, pd.DataFrame):
        return PandasTable(data)
    if sparse.issparse(data):
        return SparseTable(data.tocsr(), data.format)
    if is_frame(data):
        return NarwhalsTable(nw.from_native(data, eager_only=True))
    return ArrayTable(np.asarray(data))


def check_table(data: Any, name: str) -> Table:
    """Wrap the user's data, or say why it is not a table."""
    _refuse_lazy_frames(data, name)
    if isinstance(data, getattr(sys.modules.get("pyarrow"), "RecordBatch", ())):
        data = sys.modules["pyarrow"].Table.from_batches([data])
    labels = getattr(data, "column_names" if _is_arrow(data) else "columns", ())
    if repeated := [label for label, count in Counter(labels).items() if count > 1]:
        raise ValueError(f"{name} has duplicate column names: {listing(repeated)}. Rename them.")
    if not (sparse.issparse(data) or is_frame(data)):
        data = _as_array(data, name)
    if len(data.shape) != 2:
        raise ValueError(
            f"{name} must be a 2-D table of rows and columns; got shape {data.shape}. For one row, "
            "pass X.iloc[[i]] or X[[i]]; for one feature, X.reshape(-1, 1)."
        )
    if 0 in data.shape:
        raise ValueError(
            f"{name} is empty: its shape is {data.shape}. Pass at least one row and one column."
        )
    return as_table(data)


def _refuse_lazy_frames(data: Any, name: str) -> None:
    kind = type(data)  # a frame's columns are attributes of the instance
    for method in ("collect", "compute"):
        if hasattr(kind, method) and hasattr(kind, "columns"):
            raise ValueError(f"{name} is a lazy frame, not a table. Pass {name}.{method}().")


def _is_arrow(data: Any) -> bool:
    return nw.dependencies.is_pyarrow_table(data)


def _as_array(data: Any, name: str) -> np.ndarray:
    if np.ma.is_masked(data):
        return data.astype(np.result_type(data, np.float16)).filled(np.nan)
    try:
        array = data.numpy(force=True) if hasattr(data, "detach") else np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} must be a table, but its rows differ in length.") from error
    if array.ndim == 0 or array.dtype.names:
        raise ValueError(
            f"{name} must be a table: a data frame, a 2-D array or a sparse matrix; "
            f"got {type(data).__name__}. Try pandas.DataFrame({name})."
        )
    if array.dtype.kind == "U" and not isinstance(data, np.ndarray):
        return np.array(data, dtype=object)  # numbers beside strings stay numbers
    return array
