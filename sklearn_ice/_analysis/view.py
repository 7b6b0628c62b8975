"""A result's curves beside the data that they came from, and the statistics of their shapes."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sklearn_ice._data import Column
from sklearn_ice._features import Feature
from sklearn_ice._grid import Distribution
from sklearn_ice._messages import listing
from sklearn_ice._result import ICEResult

_SPARE_AXES = 8  # beside the principal components that are wanted, which then converge sooner
_N_ITERATIONS = 3


def check_result(result: Any) -> None:
    if not isinstance(result, ICEResult):
        raise TypeError(
            f"Expected an ICEResult; got {type(result).__name__}. Pass what "
            "individual_conditional_expectation returns, display.result, or one model's part of a "
            "comparison."
        )


class ResultView:
    def __init__(self, result: ICEResult) -> None:
        check_result(result)
        self.result = result
        self.schema = result.sample.schema
        self.rows = result.sample.table
        self.reference = result.sample.reference_table
        self._grid_weights: dict[Hashable, np.ndarray] = {}

    def select(self, feature: Any, target: Any) -> "CurveView":
        name = self.result.name_of(feature)
        outputs = self.result.outputs_of(target)
        if len(outputs) > 1:
            names = listing(self.result.output_names)
            raise ValueError(f"The result has several outputs. Pass one as target=: {names}.")
        return CurveView(self, name, outputs[0])

    def grid_weights(self, name: Hashable) -> np.ndarray:
        """The share of the reference data that is nearest to each measured point."""
        if name not in self._grid_weights:
            axis = self.result[name].measured_axis
            counts = axis.counts
            if counts is None:
                counts = axis.count(self.schema.named(name).read(self.reference))
            if np.count_nonzero(counts) < 2:  # a what-if, of which the data says nothing
                counts = np.zeros(len(axis))
            # One more row, spread evenly, gives a grid far from all data some weight.
            self._grid_weights[name] = _shares((counts + 1 / len(axis)) * ~axis.is_far)
        return self._grid_weights[name]

    @cached_property
    def describers(self) -> list[tuple[Feature, Column]]:
        """The features that can describe a row, with their values in the kept rows."""
        read = self.result.sample.read or ()
        return [
            (feature, feature.read(self.rows))
            for feature in self.schema.features
            if Distribution.of(feature, self.reference).is_informative(feature.columns[0] in read)
        ]


class CurveView:
    """The curves of one feature for one output, at the points where statistics are taken.

    Shapes can be compared only on points that all of them have. So statistics leave out the points
    at which most curves have a gap, and then the curves that have a gap at any other. If that
    leaves nothing to compare, they are NaN.
    """

    def __init__(self, parent: ResultView, name: Hashable, output: int) -> None:
        self.parent = parent
        self.result = parent.result
        self.output = output
        self.feature = parent.schema.named(name)
        self.drawn = parent.result[name]
        measured = self.drawn.for_statistics(slice(output, output + 1))
        self.axis = measured.axis
        [self.values] = measured.individual
        [self.average] = measured.average
        self.mean_log_probability = measured.mean_log_probability
        given = self.result.sample.weights
        self.given_weights = np.ones(len(self.values)) if given is None else given
        self._find_usable(np.isfinite(self.values))

    @classmethod
    def shared_by(cls, views: Sequence["CurveView"]) -> "CurveView":
        """A view of the first, which weighs only the rows and points that all of them have."""
        common = cls(views[0].parent, views[0].feature.name, views[0].output)
        if any(view.has_gaps for view in views):
            common._find_usable(np.all([np.isfinite(view.values) for view in views], axis=0))
        return common

    def _find_usable(self, is_finite: np.ndarray) -> None:
        self.has_gaps = not is_finite.all()
        self.usable_rows, self.usable_points = (np.ones(size, bool) for size in is_finite.shape)
        if self.has_gaps:
            weights = self.given_weights * is_finite.any(axis=1)
            self.usable_points = (2 * weights @ is_finite >= weights.sum()) & weights.any()
            is_enough = self.usable_points.sum() >= min(2, len(self.usable_points))
            self.usable_rows = is_finite[:, self.usable_points].all(axis=1) & is_enough

    @cached_property
    def grid_weights(self) -> np.ndarray:
        weights = self.parent.grid_weights(self.feature.name)
        return _shares(weights * self.usable_points) if self.has_gaps else weights

    @cached_property
    def row_weights(self) -> np.ndarray:
        return _shares(self.given_weights * self.usable_rows)

    @cached_property
    def shapes(self) -> np.ndarray:
        """Each curve minus its own mean, scaled so that its norm is its root mean square."""
        return self.shapes_of(self.values) if self.has_gaps else self._finite_shapes(self.values)

    def shapes_of(self, values: np.ndarray) -> np.ndarray:
        """As `shapes`, for any curves on this grid. One with a gap is flat."""
        if not np.isfinite(values).all():
            values = np.where(self.usable_points, values, 0)
            values = np.where(np.isfinite(values).all(axis=-1, keepdims=True), values, 0)
        return self._finite_shapes(values)

    def _finite_shapes(self, values: np.ndarray) -> np.ndarray:
        shapes = values - values[..., [self.usable_points.argmax()]]  # a flat curve is exactly 0
        shapes -= (shapes @ self.grid_weights)[..., None]
        shapes *= np.sqrt(self.grid_weights)
        return shapes

    @cached_property
    def deviations(self) -> np.ndarray:
        """Each shape minus the mean shape."""
        return self.shapes - self.row_weights @ self.shapes

    @cached_property
    def effect(self) -> float:
        return self.root_mean_square(self.shapes)

    @cached_property
    def average_effect(self) -> float:
        """From the average of all evaluated rows, unless gaps make its points incomparable."""
        is_comparable = np.isfinite(self.average).all() and not self.has_gaps
        shape = self.shapes_of(self.average) if is_comparable else self.row_weights @ self.shapes
        return float(np.linalg.norm(shape)) if self.row_weights.any() else np.nan

    @cached_property
    def heterogeneity(self) -> float:
        spread = self.root_mean_square(self.deviations)
        return 0.0 if spread <= self.rounding / 16 else spread

    @cached_property
    def rounding(self) -> float:
        """A difference that the model's arithmetic alone could make."""
        finite = self.values[np.isfinite(self.values)] if self.has_gaps else self.values
        quantity = self.result.quantity
        size = max(finite.max(initial=quantity.magnitude), -finite.min(initial=0))
        # A log turns the model's relative rounding into an absolute one.
        return max(16 * quantity.epsilon, 1e-12) * max(size, quantity.scale == "log")

    def root_mean_square(self, shapes: np.ndarray) -> float:
        if not self.row_weights.any():
            return np.nan
        return float(np.sqrt(self.row_weights @ np.einsum("rp,rp->r", shapes, shapes)))


def principal_scores(deviations: np.ndarray, weights: np.ndarray, n_components: int) -> np.ndarray:
    """The rows along their leading principal components, the largest first."""
    scaled = deviations * np.sqrt(weights)[:, None] if np.ptp(weights) else deviations
    covariance = scaled.T @ scaled
    # Subspace iteration, since all the eigenvectors take many times as long as these few.
    basis = np.random.default_rng(0).normal(size=(len(covariance), n_components + _SPARE_AXES))
    for _ in range(_N_ITERATIONS):
        basis = np.linalg.qr(covariance @ basis).Q
    rotation = np.linalg.eigh(basis.T @ covariance @ basis).eigenvectors
    return deviations @ (basis @ rotation[:, : -n_components - 1 : -1])


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum() if weights.any() else weights
