"""`output_transform`, against the same model wrapped in a function."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

from sklearn_ice import (
    ICEReport,
    audit_model,
    average_effects,
    compare_outcomes,
    find_flips,
    find_reversals,
    h_statistic,
)
from sklearn_ice import individual_conditional_expectation as ice
from tests.workflows.test_cross_validation import X, y

LINEAR = LinearRegression().fit(X, y)
WEIGHTED = LogisticRegression(class_weight={False: 1, True: 4}).fit(X, y > 1)


def risk(score):
    return score / (score + 4 * (1 - score))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["linear", "trees"])
def test_every_call_converts_before_it_averages_and_keeps_its_engine(engine):
    model = LINEAR if engine == "linear" else HistGradientBoostingRegressor(max_iter=5).fit(X, y)

    def both(call, *arguments, **options):
        ours = call(model, X, *arguments, output_transform=np.exp, **options)
        return ours, call(lambda X: np.exp(model.predict(X)), X, *arguments, **options)

    ours, theirs = both(ice, [("a", "b")], grid_resolution=5, subsample=3, ale=4, y=np.exp(y))
    assert ours.method == engine
    for part in (
        lambda result: result["a"].individual,
        lambda result: result["a"].average,
        lambda result: result["a"].ale.values,
        lambda result: result.pairs["a", "b"].average,
        lambda result: compare_outcomes(result, "a"),
    ):
        assert_allclose(part(ours), part(theirs))
    for call in (average_effects, h_statistic):
        pd.testing.assert_frame_equal(*both(call))
    ours, theirs = both(find_reversals, "b")
    assert ours.attrs["coverage"]["exact"]
    assert_allclose(ours["reversal"], theirs["reversal"])


@pytest.mark.slow
def test_thresholds_are_in_the_new_units_and_decisions_stay_the_model_s_own():
    flips = find_flips(LINEAR, X, "a", threshold=2, output_transform=np.exp)
    assert_allclose(LINEAR.predict(X.loc[flips.index].assign(a=flips["value"])), np.log(2), 1e-4)
    own = find_flips(WEIGHTED, X, "a", output_transform=risk)
    assert_allclose(own["value"], find_flips(WEIGHTED, X, "a")["value"], atol=1e-6)
    assert_allclose(own["new_prediction"], risk(0.5), atol=1e-5)
    result = ice(WEIGHTED, X, output_transform=risk, y=y > 1)
    assert result.quantity.is_probability
    assert result.decision.thresholds == (0.2,)
    assert "output_transform" in ICEReport(result).html()


def test_a_function_may_be_flat_in_places_and_write_into_its_argument():
    def clipped(values):
        return np.clip(values, 0, None, out=values)

    result = ice(LINEAR, X, ["a"], output_transform=clipped)
    assert_allclose(result["a"].individual, ice(LINEAR, X, ["a"])["a"].individual.clip(0))
    checks = audit_model(LINEAR, X, monotone={"a": 1, "b": 1}, output_transform=clipped)
    assert checks["status"].tolist() == ["passed", "failed"]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (np.negative, "must rise"),
        (np.square, "must rise"),
        (lambda x: np.where(abs(x - 2.5) < 0.01, x - 1, x), "must rise"),
        (np.ones_like, "must rise"),
        (np.log, "gives NaN"),
        (lambda x: x - x.mean(), "each value by itself"),
        (np.sum, "a value for each"),
        ("exp", "must be a function"),
    ],
)
def test_a_function_that_does_not_rise_is_refused(function, message):
    for call in (ice, lambda *given, **more: audit_model(*given, monotone={"a": 1}, **more)):
        with pytest.raises(ValueError, match=message):
            call(LINEAR, X, output_transform=function)


def test_labels_single_numbers_and_percentages_beside_classes_are_refused():
    with pytest.raises(ValueError, match="needs a quantity"):
        ice(WEIGHTED, X, response_method="predict", output_transform=np.exp)
    with pytest.raises(TypeError) as error:
        ice(LINEAR, X, output_transform=math.exp)
    assert "flat array" in error.value.__notes__[0]
    with pytest.raises(ValueError, match="no probabilities"):
        ice(WEIGHTED, X, output_transform=lambda p: 100 * p, y=y > 1)
