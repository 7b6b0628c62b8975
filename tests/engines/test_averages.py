"""Averages and pairs that engines know without the curves, against a plain predict loop."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBRegressor

from sklearn_ice import ICEDisplay
from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._compute import Evaluator
from sklearn_ice._engines.trees import leaves
from tests.oracle import plain_loop, with_value
from tests.samples import numbers, seeds, table

pytestmark = pytest.mark.usefixtures("no_job_is_small")


@pytest.fixture
def shortcuts(monkeypatch):
    """Whether each request for averages was answered. Counting is taken to be quicker."""
    answered, original = [], Evaluator.averages

    def averages(*arguments):
        answered.append((found := original(*arguments)) is not None)
        return found

    monkeypatch.setattr(Evaluator, "averages", averages)
    monkeypatch.setattr(leaves, "is_quicker", lambda *_: True)
    return answered


def assert_averages(model, X, weights=None, tolerance=1e-11, **options):
    pairs = list(combinations(range(3), 2))
    options |= {"grid_resolution": 4, "subsample": 5, "sample_weight": weights}
    result = ice(model, X, [3, *pairs], **options)
    predict, n_outputs = getattr(model, result.response_method), len(result.output_names)
    names = list(getattr(X, "columns", ["x0", "x1", "x2", "x3"]))

    def truth(rows, name):
        curves = plain_loop(predict, rows, names.index(name), result[name].grid_values)
        return np.average(curves[-n_outputs:], axis=1, weights=weights)

    for name, curves in result.items():
        np.testing.assert_allclose(curves.average, truth(X, name), atol=tolerance)
    for (a, b), surface in result.pairs.items():
        lines = [truth(with_value(X, names.index(a), x), b) for x in surface.grid_values[0]]
        np.testing.assert_allclose(surface.average, np.stack(lines, axis=1), atol=tolerance)


@pytest.mark.parametrize("seed", seeds(12, quick=6))
def test_random_sums_of_trees(seed, shortcuts):
    rng = np.random.default_rng(seed)
    model, task, options = [
        (ensemble.RandomForestClassifier(3, max_depth=9), "multiclass", {}),
        (ensemble.HistGradientBoostingRegressor(max_iter=4, categorical_features=[2]), None, {}),
        (ensemble.ExtraTreesClassifier(3, max_leaf_nodes=30), "binary", {}),
        (
            ensemble.HistGradientBoostingClassifier(max_iter=2),
            "multiclass",
            {"response_method": "decision_function"},
        ),
        (XGBRegressor(n_estimators=3), None, {"tolerance": 1e-5}),
        (LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1), None, {}),
    ][seed % 6]
    n_rows = 4200 if seed == 1 else int(rng.integers(60, 300))
    X, y = numbers(task or "regression", n_rows=n_rows, gaps=True, seed=seed)
    weights = [None, rng.integers(0, 5, n_rows), rng.lognormal(0, 3, n_rows)][seed // 4]
    model.set_params(random_state=seed).fit(X, y)
    assert_averages(model, X, weights, include_missing=True, **options)
    assert shortcuts == [True, True]


@pytest.mark.slow
@pytest.mark.parametrize("last", [Ridge(), ensemble.GradientBoostingRegressor(n_estimators=5)])
def test_behind_an_encoder(last, shortcuts):
    X, y = table(n_rows=80, dtype=object, gaps=False)
    levels = list(X.select_dtypes(exclude="number"))
    steps = make_column_transformer((OneHotEncoder(), levels), remainder=SimpleImputer())
    assert_averages(make_pipeline(steps, last).fit(X, y), X, np.arange(80.0))
    assert shortcuts == [True, True]


@pytest.mark.parametrize(
    "model", [LogisticRegression(), ensemble.GradientBoostingClassifier(n_estimators=5)]
)
def test_a_probability_is_no_sum(model, shortcuts):
    X, y = numbers("binary", n_rows=60)
    assert_averages(model.fit(X, y), X)
    assert shortcuts == [False, False]


def test_group_averages(shortcuts, monkeypatch):
    monkeypatch.setattr("sklearn_ice._plot.compute._MAX_KEPT", 0)
    X, y = numbers(n_rows=90)
    model, group = ensemble.RandomForestRegressor(3).fit(X, y), pd.Series(list("abc") * 30)
    result = ICEDisplay.from_estimator(model, X, [0], color_by=group, subsample=9).result
    [truth] = plain_loop(model.predict, X, 0, result["x0"].grid_values)
    expected = pd.DataFrame(truth).groupby(group).mean()
    np.testing.assert_allclose(result["x0"].group_averages[0, :, :-1], expected)
    assert shortcuts == [True] * 4


def test_trees_without_a_split(shortcuts):
    X = numbers(n_rows=40)[0]
    assert_averages(ensemble.RandomForestRegressor(2).fit(X, np.ones(40)), X)
