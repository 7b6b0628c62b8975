"""A result's curves beside the data that they came from."""

from collections.abc import Hashable
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from sklearn_ice._data import Column, as_table
from sklearn_ice._features import Feature, Schema
from sklearn_ice._grid import Distribution
from sklearn_ice._messages import listing, matching_targets
from sklearn_ice._result import Curves, ICEResult


class ResultView:
    def __init__(self, result: ICEResult) -> None:
        if not isinstance(result, ICEResult):
            raise TypeError(
                f"Expected an ICEResult; got {type(result).__name__}. Pass what "
                "individual_conditional_expectation returns, or display.result."
            )
        self.result = result
        self.rows, self.reference = as_table(result.rows), as_table(result._reference)
        self.schema = Schema(self.rows, **result._schema)

    def name_of(self, feature: Any) -> Hashable:
        """The result's key for a feature that is given by name or by position."""
        is_key = isinstance(feature, Hashable) and feature in self.result._curves
        if not is_key and (feature in self.schema or isinstance(feature, Integral)):
            feature = self.schema[feature].name
        try:
            self.result[feature]
        except (KeyError, TypeError) as error:
            raise ValueError(f"No curves in this result. {error.args[0]}") from None
        return feature

    def outputs_of(self, target: Any) -> list[int]:
        return matching_targets(target, self.result.output_names, self.result._output_keys)

    def select(self, feature: Any, target: Any) -> "CurveView":
        name, names = self.name_of(feature), self.result.output_names
        outputs = list(range(len(names))) if target is None else self.outputs_of(target)
        if len(outputs) > 1:
            raise ValueError(
                f"The result has several outputs. Pass one as target=: {listing(names)}."
            )
        return CurveView(self, name, outputs[0])

    @cached_property
    def describers(self) -> list[tuple[Feature, Column]]:
        """The features that can describe a row, with their values in the kept rows."""
        columns = ((feature, feature.read(self.rows)) for feature in self.schema)
        return [(feature, column) for feature, column in columns if self._is_informative(feature)]

    def _is_informative(self, feature: Feature) -> bool:
        column = feature.read(self.reference)
        spread = Distribution(feature.name, column, feature.is_categorical(column))
        return spread.why_not_varied(include_missing=True) is None


class CurveView:
    """The curves of one feature for one output."""

    def __init__(self, parent: ResultView, name: Hashable, output: int) -> None:
        self.parent, self.result, self.output = parent, parent.result, output
        self.feature, self.curves = parent.schema.named(name), parent.result[name]
        self.values = self.curves.individual[output]

    @cached_property
    def grid_weights(self) -> np.ndarray:
        """The share of the reference data nearest to each grid point."""
        nearest = nearest_points(self.curves, self.feature.read(self.parent.reference))
        n_points = len(self.curves.grid_values)
        # One more row, spread evenly, gives a grid far from all data some weight.
        counts = np.bincount(nearest[nearest >= 0], minlength=n_points) + 1 / n_points
        return counts / counts.sum()

    @cached_property
    def row_weights(self) -> np.ndarray:
        """Shares that sum to 1; a curve that is not finite has none."""
        weights = np.isfinite(self.values).all(axis=1).astype(float)
        if self.result._weights is not None and (weights * self.result._weights).any():
            weights *= self.result._weights
        return weights / weights.sum() if weights.any() else weights

    @cached_property
    def shapes(self) -> np.ndarray:
        """Each curve minus its own mean, scaled so that its norm is its root mean square."""
        return self.shapes_of(self.values)

    def shapes_of(self, values: np.ndarray) -> np.ndarray:
        values = np.where(np.isfinite(values).all(axis=-1, keepdims=True), values, 0)
        values = values - values[..., :1]  # a flat curve becomes exactly 0
        return (values - (values @ self.grid_weights)[..., None]) * np.sqrt(self.grid_weights)

    @cached_property
    def effect(self) -> float:
        return self._root_mean_square(self.shapes)

    @cached_property
    def heterogeneity(self) -> float:
        spread = self._root_mean_square(self.shapes - self.row_weights @ self.shapes)
        return 0.0 if spread <= self.rounding / 16 else spread

    @cached_property
    def rounding(self) -> float:
        """A difference that the model's arithmetic alone could make."""
        size = abs(self.values[np.isfinite(self.values)]).max(initial=0)
        return max(16 * self.result._epsilon, 1e-12) * size

    def _root_mean_square(self, shapes: np.ndarray) -> float:
        return float(np.sqrt(self.row_weights @ np.einsum("rp,rp->r", shapes, shapes)))


def nearest_points(curves: Curves, column: Column) -> np.ndarray:
    """For each value, the grid point that stands for it, or -1 if none does."""
    n_points = len(curves._positions)
    if curves.is_categorical:
        codes, levels = column.factorize()
        places = {level: place for place, level in enumerate(curves.grid_values[:n_points])}
        nearest = np.array([*(places.get(x, -1) for x in Column(levels).to_numpy()), -1])[codes]
    else:
        order = curves._ascending
        ordered = curves._positions[order]
        bounds = (
            ordered[:-1] / 2 + ordered[1:] / 2 if curves._edges is None else curves._edges[1:-1]
        )
        nearest = order[np.searchsorted(bounds, column.numbers())]
    return np.where(column.missing, n_points if curves._has_missing else -1, nearest)
