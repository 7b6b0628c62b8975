"""Split `predict_params` into keywords that follow their rows and keywords that stay the same."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._data import Table
from sklearn_ice._messages import listing, warn
from sklearn_ice._model.adapter import Adapter

_ALWAYS_PER_ROW = ("base_margin", "baseline", "exposure", "init_score", "offset", "sample_weight")


def split_keywords(
    given: Mapping[str, Any], adapter: Adapter, table: Table
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The keywords that are the same for every row, and those with an entry for each."""
    constant, per_row = {}, {}
    for name, value in given.items():
        if name in adapter.offsets and value is None:
            continue
        if name in adapter.offsets and isinstance(value, Real):
            value = np.full(len(table), float(value))
        if _follows_rows(name, value, table):
            per_row[name] = _as_array(name, value, is_offset=name in adapter.offsets)
        else:
            constant[name] = value
    adapter.check_keywords([*constant, *per_row], per_row)
    if not any(name in given for name in adapter.offsets):
        _warn_of_missing(adapter.fitted_offsets())
    return constant, per_row


def _follows_rows(name: str, value: Any, table: Table) -> bool:
    shape = getattr(value, "shape", ())
    if not (shape or isinstance(value, list) or _is_arrow(value)):
        return False
    has_index = isinstance(value, pd.Series | pd.DataFrame)
    length = shape[0] if shape else len(value)
    is_aligned = not (has_index and table.has_index) or value.index.equals(table.native.index)
    if length != len(table):
        if isinstance(value, pd.Series) or name in _ALWAYS_PER_ROW:
            raise ValueError(
                f"predict_params[{name!r}] has {length:,} entries, but X has {len(table):,} rows. "
                "Pass one entry for each row."
            )
        return False
    if not is_aligned:
        raise ValueError(
            f"predict_params[{name!r}] has another index than X, so it is unclear which entry "
            "belongs to which row. Add .loc[X.index] to match by label, or .to_numpy() to match "
            "by position."
        )
    return True


def _is_arrow(value: Any) -> bool:
    return hasattr(value, "__array__") and hasattr(value, "to_pylist")


def _as_array(name: str, value: Any, is_offset: bool) -> np.ndarray:
    if not is_offset:
        return np.asarray(value)
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if not np.isfinite(array).all():
        raise ValueError(
            f"predict_params[{name!r}] must hold finite numbers. Leave out the rows where it is "
            "missing, or is the log of a zero exposure."
        )
    return array[:, 0] if array.shape[1:] == (1,) else array


def _warn_of_missing(names: list[str]) -> None:
    if names:
        neutral = {name: int(name == "exposure") for name in names}
        warn(
            f"The model seems to have been fitted with an exposure or offset ({listing(names)}), "
            "and none is given, so the curves may be at the wrong level. Pass each row's own with "
            f"predict_params={{{names[0]!r}: values}}, or draw the rate for one unit of exposure "
            f"with predict_params={neutral}."
        )
