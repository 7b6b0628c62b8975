"""Do predictions and outcomes part by more than chance? First overall, then along each feature."""

from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, expit, logit, ndtr, ndtri

from sklearn_ice._result import Outcomes

# The chances that a right model gets the overall finding, and any of the others.
_FALSE_ALARMS_OVERALL = 0.005
_FALSE_ALARMS_ALONG = 0.02
_FEWEST_ROWS = 5  # in a bin that is tested


class Level(NamedTuple):
    """One output's means over all the rows."""

    actual: float
    predicted: float
    tolerance: float  # the largest gap that could be chance

    @property
    def is_off(self) -> bool:
        return abs(self.actual - self.predicted) > self.tolerance


class Misfit(NamedTuple):
    """A feature along which one output is off, beyond any gap in its level."""

    feature: Hashable
    output: int
    p_value: float
    z: np.ndarray  # by bin: the gap that is left, in standard errors; 0 if it was not tested


def levels_of(outcomes: Mapping[Hashable, Outcomes]) -> list[Level]:
    """For each output. Any feature's bins hold all the rows, and large ones serve best."""
    bins = max(outcomes.values(), key=lambda one: one.rows.min())
    n_errors = -ndtri(_FALSE_ALARMS_OVERALL / 2 / len(bins.actual))
    levels = []
    for actual, predicted, stderr in zip(bins.actual, bins.predicted, bins.safe_stderr):
        is_known = np.isfinite(actual + stderr)
        shares = bins.weights[is_known] / bins.weights[is_known].sum()
        tolerance = n_errors * np.linalg.norm(shares * stderr[is_known]) if len(shares) else np.nan
        levels.append(Level(shares @ actual[is_known], shares @ predicted[is_known], tolerance))
    return levels


def find_misfits(outcomes: Mapping[Hashable, Outcomes]) -> tuple[list[Misfit], list[Hashable]]:
    """The misfits, the clearest first; and the features that had enough rows to be tested."""
    tests = [
        test
        for feature, bins in outcomes.items()
        for output in range(len(bins.actual))
        if (test := _test(feature, bins, output))
    ]
    found = [test for test in tests if test.p_value * len(tests) <= _FALSE_ALARMS_ALONG]
    found.sort(key=lambda test: (test.p_value, -test.z @ test.z))
    return found, list(dict.fromkeys(test.feature for test in tests))


def _test(feature: Hashable, bins: Outcomes, output: int) -> Misfit | None:
    """Test a feature as a whole, once the overall gap is removed in the way that fits best."""
    actual = bins.actual[output]
    stderr = bins.safe_stderr[output].clip(1e-100)
    is_tested = np.isfinite(actual + stderr) & (bins.rows >= _FEWEST_ROWS)
    if is_tested.sum() < 2:
        return None
    actual = actual[is_tested]
    stderr = stderr[is_tested]
    shares = bins.weights[is_tested] / bins.weights[is_tested].sum()
    has_order = np.isfinite(bins.positions[is_tested])
    tests = []
    for shifted in _shifted(bins.predicted[output, is_tested], shares @ actual, shares):
        z = np.zeros(len(is_tested))
        z[is_tested] = (actual - shifted) / stderr
        tests.append(Misfit(feature, output, _p_value(z[is_tested], stderr, has_order), z))
    return max(tests, key=lambda test: (test.p_value, -test.z @ test.z))


def _shifted(predicted: np.ndarray, level: float, shares: np.ndarray) -> Iterator[np.ndarray]:
    """The predictions moved to a mean of `level`: by a constant, by a factor, and in log-odds."""
    yield predicted + level - shares @ predicted
    if predicted.min() > 0 and level > 0:
        yield predicted * level / (shares @ predicted)
        if max(predicted.max(), level) < 1:
            for _ in range(8):
                predicted = expit(logit(predicted) + logit(level) - logit(shares @ predicted))
            yield predicted


def _p_value(z: np.ndarray, stderr: np.ndarray, has_order: np.ndarray) -> float:
    """Of a chi-square over the bins, or of a trend over their order, allowing for both."""
    precision = stderr.min() / stderr
    left = z - precision * (precision @ z) / (precision @ precision)
    p_values = [chdtrc(len(z) - 1, left @ left)]
    if has_order.sum() > 2:
        precision = precision[has_order]
        ranks = np.arange(len(precision))
        trend = precision * (ranks - np.average(ranks, weights=precision**2))
        p_values.append(2 * ndtr(-abs(trend @ z[has_order]) / (np.linalg.norm(trend) or 1)))
    return float(min(p_values) * len(p_values))
