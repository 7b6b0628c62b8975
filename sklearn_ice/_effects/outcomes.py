"""Mean outcomes and mean predictions, by bin of a feature."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from sklearn_ice._analysis.segments import binned
from sklearn_ice._data import Column
from sklearn_ice._effects.actuals import Actuals
from sklearn_ice._features import Feature
from sklearn_ice._model import Outputs
from sklearn_ice._result import Axis, Outcomes

_N_BINS = 10
_MAX_VALUES = 12
_FEW_EVENTS = 5


class OutcomeBinner:
    """Sets outcomes beside predictions. `own` (outputs, rows) is on the scale of the curves.

    Rows with the same of the ascending `origins` share one outcome. They count once, with the mean
    of their predictions, or every standard error would be too small.
    """

    def __init__(
        self,
        actuals: Actuals,
        own: np.ndarray,
        outputs: Outputs,
        weights: np.ndarray | None,
        origins: np.ndarray,
    ) -> None:
        quantity = outputs.quantity
        unlinked: Any = {"log": np.exp, "log-odds": expit}.get(quantity.scale, np.asarray)
        weights = np.ones(own.shape[1]) if weights is None else weights
        predicted = unlinked(own)
        is_first = np.diff(origins, prepend=-1) > 0
        if not is_first.all():
            predicted = pd.DataFrame(predicted.T).groupby(origins).transform("mean").to_numpy().T
        self.counts = np.isfinite(actuals.values + own).all(axis=0) & (weights > 0) & is_first
        if not self.counts.any():
            raise ValueError("No row has a known y, a finite prediction and a weight.")
        self.y = actuals.values[:, self.counts]
        self.predicted = predicted[:, self.counts]
        self.weights = weights[self.counts]
        self.events = None if actuals.events is None else actuals.events[self.counts]
        self.rounding = max(16 * quantity.epsilon, 1e-12)
        self.times = [output.key for output in outputs.members]

    def outcomes(self, feature: Feature, column: Column, axis: Axis) -> Outcomes:
        """The means in each bin of a feature, whose values in the evaluated rows are `column`."""
        column = Column(column.values[self.counts], column.markers)
        codes, labels = binned(feature, column, self.weights, _N_BINS, _MAX_VALUES)
        rows = np.bincount(codes)
        members = np.split(np.argsort(codes, kind="stable"), rows.cumsum()[:-1])
        points = axis.nearest(column)[[one[0] for one in members]]
        positions = np.full(len(labels), np.nan)
        if not axis.is_categorical:
            numbers = np.where(column.equals_any(axis.specials), np.nan, column.numbers())
            positions = pd.Series(numbers).groupby(codes).median().to_numpy()
            points = np.where(np.isnan(positions), points, -1)
        with np.errstate(divide="ignore", invalid="ignore"):
            lines = [self._of_output(i, codes, members) for i in range(len(self.y))]
        return Outcomes(
            labels=labels,
            rows=rows,
            weights=np.bincount(codes, self.weights),
            points=points,
            positions=positions,
            **{name: np.array([line[name] for line in lines]) for name in lines[0]},
        )

    def _of_output(self, i: int, codes: np.ndarray, members: list[np.ndarray]) -> dict[str, Any]:
        """The fields of `Outcomes` for one output. `members` lists the rows of each bin."""
        y = self.y[i]
        predicted = self.predicted[i]
        weights = self.weights
        rows = np.bincount(codes)
        total = np.bincount(codes, weights)

        def mean(values: np.ndarray) -> np.ndarray:
            return np.bincount(codes, weights * values) / total

        def variance_of_mean(variances: Any) -> np.ndarray:
            return np.bincount(codes, weights**2 * variances) / total**2

        if self.events is None:
            actual = mean(y)
            errors = y - predicted
            seen = variance_of_mean((errors - mean(errors)[codes]) ** 2) * rows / (rows - 1)
            expected = variance_of_mean(self.variances[i])
            stderr = np.sqrt(expected if _is_binomial(y, predicted) else seen)
            has_few_events = (np.bincount(codes, y != 0) < _FEW_EVENTS) & (y == 0).any()
        else:
            estimates = [
                kaplan_meier(y[x], self.events[x], weights[x], self.times[i]) for x in members
            ]
            actual, stderr = np.transpose(estimates)
            is_followed = (y > self.times[i]) | self.events
            seen = stderr**2
            expected = variance_of_mean(predicted * (1 - predicted)) / mean(is_followed)
            has_few_events = stderr == 0
        # A bin that happens to hold no rare event shows too little variance of its own.
        safe = np.sqrt(np.fmax(seen, expected))
        return {
            "actual": actual,
            "predicted": mean(predicted),
            "stderr": np.where(has_few_events, safe, stderr),
            "safe_stderr": np.maximum(safe, self.rounding * mean(abs(predicted))),
        }

    @cached_property
    def variances(self) -> list[np.ndarray]:
        """Of each output's outcomes, if the model is right but for its level."""
        return [_variances(*pair, self.weights) for pair in zip(self.y, self.predicted)]


def _is_binomial(y: np.ndarray, predicted: np.ndarray) -> bool:
    return bool(np.isin(y, (0, 1)).all() and (abs(predicted - 0.5) <= 0.5).all())


def _variances(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Binomial, or a multiple of the mean, or constant."""
    if _is_binomial(y, predicted):
        return predicted * (1 - predicted)
    shape = predicted if y.min() >= 0 and predicted.min() > 0 else np.ones(len(y))
    errors = y - predicted
    errors -= np.average(errors, weights=weights)
    return shape * (weights**2 @ errors**2) / (weights**2 @ shape)


def kaplan_meier(
    times: np.ndarray, events: np.ndarray, weights: np.ndarray, time: float
) -> tuple[float, float]:
    """The share that survives past `time`, and Greenwood's standard error. NaN if nobody knows."""
    weights = weights * weights.sum() / (weights**2).sum()  # which then sum to the effective size
    distinct, ranks = np.unique(times, return_inverse=True)
    at_risk = np.bincount(ranks, weights)[::-1].cumsum()[::-1][distinct <= time]
    lost = np.bincount(ranks, weights * events)[distinct <= time]
    share = float(np.prod(1 - lost / at_risk))
    if share < 1e-12:
        return 0.0, 0.0
    if time > distinct[-1]:
        return np.nan, np.nan
    return share, share * float(np.sqrt((lost / at_risk / (at_risk - lost)).sum()))
