from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import KNNImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ice import individual_conditional_expectation
from sklearn_ice._engines import base
from sklearn_ice._engines.pipeline import imputation
from tests.oracle import assert_conforms


@pytest.fixture(autouse=True)
def no_job_is_small(monkeypatch):
    monkeypatch.setattr(base, "SMALL_JOB", 0)


@pytest.fixture
def imputed(monkeypatch):
    """How many rows with gaps the imputer has been given."""
    counts = []
    transform = KNNImputer.transform

    def counting(self, X):
        counts.append(np.isnan(np.asarray(X, float)).any(axis=1).sum())
        return transform(self, X)

    monkeypatch.setattr(KNNImputer, "transform", counting)
    return counts


def gappy(seed=0, digits=8, share=0.15, n_rows=200):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n_rows, 4)) * [10, 30, 20, 5]).round(digits)
    y = X @ [3, 1, 2, 4]
    X[rng.random(X.shape) < share] = np.nan
    return X, y


@pytest.mark.parametrize("seed", range(40))
def test_the_imputers_own_value_lies_between_the_bounds(seed):
    rng = np.random.default_rng(seed)
    X, _ = gappy(seed, rng.choice([-1, 0, 1, 8]), rng.choice([0.1, 0.5]), rng.choice([12, 200]))
    X += rng.choice([0, 0, 1e6, 1e9])
    imputer = KNNImputer(n_neighbors=rng.choice([1, 2, 5, 11])).fit(X)
    columns = np.sort(rng.choice(4, rng.integers(1, 3), replace=False))
    points = X[:12, columns]
    (low, is_rounded), (high, _) = (
        imputation.Donors(imputer).cells(X[:30], columns, points, sign) for sign in (-1, 1)
    )
    cells = X[:30, None].repeat(12, axis=1)
    cells[..., columns] = points
    truth = imputer.transform(cells.reshape(-1, 4)).reshape(cells.shape)
    is_left = np.isnan(low).any(axis=2)
    np.testing.assert_array_equal(low[is_left], cells[is_left])
    assert ((low <= truth) & (truth <= high))[~is_left].all()
    np.testing.assert_allclose(low[~is_left], high[~is_left], rtol=1e-13, atol=1e-12)
    np.testing.assert_array_equal(is_rounded, (low < high).any(axis=(1, 2)))


def test_the_slack_covers_every_order_of_adding():
    values = np.random.default_rng(0).normal(size=(500, 4)) * [1, 1, 1e3, 1e-3]
    mean, slack = imputation._mean_and_slack(values)
    for order in permutations(range(4)):
        assert (abs(values[:, order].mean(axis=1) - mean) <= slack).all()
    assert not imputation._mean_and_slack(values.round())[1].any()


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "steps",
    [
        lambda: [KNNImputer()],
        lambda: [StandardScaler(), KNNImputer(), StandardScaler()],
        lambda: [
            make_column_transformer(
                (make_pipeline(StandardScaler(), KNNImputer()), [0, 1]), (KNNImputer(), [1, 2, 3])
            )
        ],
    ],
)
def test_few_cells_reach_the_imputer(steps, container, imputed):
    X, y = gappy(share=0.1)
    X = X if container is np.asarray else container(dict(zip("abcd", X.T)))
    model = make_pipeline(*steps(), Ridge()).fit(X, y)
    options = {"grid_resolution": 50, "include_missing": True}
    truth = individual_conditional_expectation(model, X, method="brute", **options)
    by_brute_force = sum(imputed)
    imputed.clear()
    result = individual_conditional_expectation(model, X, method="linear", **options)
    assert sum(imputed) < by_brute_force / 2
    for name, curves in result.items():
        np.testing.assert_allclose(curves.individual, truth[name].individual, atol=1e-10)


def test_only_rows_with_gaps_of_their_own_are_computed_twice():
    X, _ = gappy()
    points = np.array([[0.5], [np.nan]])
    _, is_rounded = imputation.Donors(KNNImputer().fit(X)).cells(X, [0], points, -1)
    assert is_rounded.any()
    assert np.isnan(X[is_rounded, 1:]).any(axis=1).all()


def test_a_tree_that_splits_on_the_last_bit_of_a_mean():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=1000), rng.choice([0.1, 0.2, 0.7], 1000)])
    X[::2, 1] = np.nan
    filled = KNNImputer().fit_transform(X)[:, 1]
    y = np.unique(filled, return_inverse=True)[1] % 2
    model = make_pipeline(KNNImputer(), HistGradientBoostingRegressor(min_samples_leaf=1))
    result = assert_conforms(model.fit(X, y), X[:60], "trees", features=[0])

    # The model does tell such means apart, or the above would prove nothing.
    grid = result["x0"].grid_values
    lowest, _ = imputation.Donors(model[0]).cells(X[:60], [0], grid[:, None], -1)
    at_lowest = model.predict(lowest.reshape(-1, 2)).reshape(60, -1)
    assert abs(at_lowest - result["x0"].individual[0]).max() > 0.1


@pytest.mark.parametrize(
    ("settings", "change"),
    [
        ({"weights": "distance"}, np.asarray),
        ({"add_indicator": True}, np.asarray),
        ({"n_neighbors": 200}, np.asarray),
        ({"n_neighbors": 190}, np.asarray),
        ({"missing_values": -1}, lambda X: np.nan_to_num(X, nan=-1)),
        ({"keep_empty_features": True}, lambda X: X * [1, 1, 1, np.nan]),
        ({}, lambda X: X.round(-1)),
    ],
)
def test_imputers_and_ties_that_are_left_to_the_imputer(settings, change):
    X, y = gappy()
    X = change(X)
    model = make_pipeline(KNNImputer(**settings), Ridge()).fit(X, y)
    assert_conforms(model, X[:25], "linear", features=[0, 1])


@pytest.mark.parametrize(("fitted", "given"), [("f4", "f4"), ("f4", "f8"), ("f8", "f4")])
def test_single_precision(fitted, given):
    X, y = gappy()
    model = make_pipeline(KNNImputer(), HistGradientBoostingRegressor(max_iter=10))
    assert_conforms(model.fit(X.astype(fitted), y), X[:25].astype(given), "trees")
