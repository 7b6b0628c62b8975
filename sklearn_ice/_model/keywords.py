"""Split `predict_params` into keywords that follow their rows and keywords that stay the same."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._data import Rows, Table
from sklearn_ice._model.adapter import Adapter

_ALWAYS_PER_ROW = ("base_margin", "baseline", "exposure", "init_score", "offset", "sample_weight")


def split_keywords(
    given: Mapping[str, Any], adapter: Adapter, table: Table
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The keywords that are the same for every row, and those with an entry for each."""
    constant = {}
    per_row = {}
    for name, value in given.items():
        if name in adapter.offsets and value is None:
            continue
        if name in adapter.offsets and isinstance(value, Real):
            value = np.full((len(table), adapter.offset_width()), float(value))
        if _follows_rows(name, value, table):
            places = Rows.of(table).places_in(f"predict_params[{name!r}]", value)
            per_row[name] = _as_array(name, value, places, is_offset=name in adapter.offsets)
        else:
            constant[name] = value
    has_several = table.layout is not None and table.layout.container is not None
    inputs = [str(one.name) for one in adapter.inputs()] if has_several else []
    adapter.check_keywords([*constant, *per_row, *inputs], per_row)
    return constant, per_row


def offset_remark(given: Mapping[str, Any], adapter: Adapter) -> str | None:
    """Says so if the predictions leave out an exposure or offset that the model was fitted with."""
    is_left_out = any(name not in given for name in adapter.offsets)
    lacking = (
        [name for name in adapter.fitted_offsets() if name not in given] if is_left_out else []
    )
    if lacking and not adapter.has_neutral_offset:
        name = lacking[0]
        raise ValueError(
            f"The model seems to have been fitted with an exposure or offset, and without one its "
            f"predictions are at the wrong level. Pass each row's own with "
            f"predict_params={{{name!r}: values}}, 0 in place of the values for the rate per unit "
            "of exposure, or None if it was fitted without."
        )
    neutral = [
        name
        for name in adapter.offsets
        if isinstance(given.get(name), Real) and given[name] == (name == "exposure")
    ]
    if not (names := lacking + neutral):
        return None
    return "per unit of exposure" if "exposure" in names or adapter.has_log_link else "at offset 0"


def _follows_rows(name: str, value: Any, table: Table) -> bool:
    shape = getattr(value, "shape", ())
    if not (shape or isinstance(value, list) or _is_arrow(value)):
        return False
    length = shape[0] if shape else len(value)
    return length == len(table) or isinstance(value, pd.Series) or name in _ALWAYS_PER_ROW


def _is_arrow(value: Any) -> bool:
    return hasattr(value, "__array__") and hasattr(value, "to_pylist")


def _as_array(name: str, value: Any, places: np.ndarray, is_offset: bool) -> np.ndarray:
    if not is_offset:
        return np.asarray(value)[places]
    try:
        array = np.asarray(value, dtype=float)[places]
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if not np.isfinite(array).all():
        raise ValueError(
            f"predict_params[{name!r}] must hold finite numbers. Leave out the rows where it is "
            "missing, or is the log of a zero exposure."
        )
    return array[:, 0] if array.shape[1:] == (1,) else array
