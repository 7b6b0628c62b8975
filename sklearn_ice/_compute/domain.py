"""The values that a feature can take: from its dtype, from the data and from the fitted model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_ice._compute.model import CheckedModel
from sklearn_ice._data import Column
from sklearn_ice._engines import Declared
from sklearn_ice._features import Feature
from sklearn_ice._result import Axis


@dataclass(frozen=True)
class Domain:
    """What is known of a feature beyond the values that the data happens to hold."""

    levels: list[Any]  # that the dtype or the model knows
    order: list[Any] | None  # of the levels, if the model was given one
    markers: tuple[float, ...]  # numbers that the model reads as missing

    @classmethod
    def of(cls, feature: Feature, seen: Any, model: CheckedModel) -> Self:
        """`seen` has values of the feature that occur."""
        if feature.dummies:
            return cls(list(feature.dummies), None, ())
        declared = model.declared.get(feature.columns[0], Declared())
        levels = []
        if declared.level_lists or feature.columns[0] in model.categories or seen.dtype.kind == "b":
            # Behind a step that renames levels, a list may be of other names for them.
            lists = [x for x in declared.level_lists if not set(x).isdisjoint(seen)]
            lists.append(levels_of_dtype(feature.read(model.table[:1])))
            levels = list(dict.fromkeys(x for one in lists for x in one if not pd.isna(x)))
        order = None if declared.order is None else list(declared.order)
        return cls(levels, order, tuple(sorted(declared.markers)))

    def described(self, axis: Axis) -> Axis:
        """The axis, with what an audit of a stored result must know of the model."""
        n_untried = 0
        if axis.origin in ("levels", "distinct"):
            n_untried = len(set(self.levels).difference(axis.values[: len(axis.positions)]))
        return (
            replace(axis, markers=self.markers, n_untried=n_untried)
            if n_untried or self.markers
            else axis
        )


def levels_of_dtype(column: Column) -> Sequence[Any]:
    dtype = column.values.dtype
    return [False, True] if dtype.kind == "b" else list(getattr(dtype, "categories", ()))


def is_marker(values: np.ndarray, markers: Sequence[float]) -> np.ndarray:
    """In single precision, as boosters compare. LightGBM reads the tiniest numbers as 0."""
    found = np.zeros(values.shape, bool)
    with np.errstate(over="ignore"):
        for marker in markers:
            found |= abs(values.astype(np.float32) - np.float32(marker)) <= np.float32(1e-35)
    return found


def sorted_values(own: Column, reference: Column) -> np.ndarray:
    """The finite values of X and of the reference, as plain values of the dtype of X."""
    values = own.plain
    if reference is not own:
        values = np.concatenate([values, reference.plain.astype(values.dtype)])
    return np.sort(values[np.isfinite(values)])


def are_numbers(levels: Iterable[Any]) -> bool:
    return all(isinstance(level, Real | np.bool_) for level in levels)
