import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.inspection import partial_dependence
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBRegressor

from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._data import Column
from sklearn_ice._grid import Grid
from tests.oracle import plain_loop
from tests.samples import numbers, table


def zeros(X):
    return np.zeros(len(X))


def grid_of(values, **options):
    return ice(zeros, pd.DataFrame({"a": values}), ["a"], **options)["a"].grid_values


@pytest.mark.parametrize("seed", range(10))
def test_the_default_grid_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(size=(rng.integers(5, 300), 1)).round(rng.integers(1, 5))
    model = Ridge().fit(X, X[:, 0])
    options = {"grid_resolution": int(rng.integers(2, 120)), "percentiles": (seed / 30, 0.9)}
    theirs = partial_dependence(model, X, [0], **options)["grid_values"][0]
    np.testing.assert_allclose(ice(model, X, **options)["x0"].grid_values, theirs, rtol=1e-14)


def test_missing_and_infinite_values_do_not_move_the_grid():
    clean = np.random.default_rng(0).normal(size=200)
    assert np.array_equal(grid_of([*clean, np.nan, np.inf, -np.inf]), grid_of(clean))


@pytest.mark.parametrize(
    "values",
    [np.arange(200) * 1e-12, 1e12 + np.arange(200.0), np.r_[np.zeros(990), np.arange(1, 11.0)]],
    ids=["tiny", "far from zero", "nearly constant"],
)
def test_awkward_ranges_get_a_full_grid(values):
    grid = grid_of(values, grid_resolution=8)
    assert len(grid) == 8
    assert (np.diff(grid) > 0).all()
    assert np.ptp(grid) > 0.8 * np.ptp(values)


def test_grid_methods():
    values = np.arange(1, 102) ** 3
    options = {"grid_resolution": 3, "percentiles": (0, 1)}
    assert grid_of(values, grid_method="quantile", **options).tolist() == [1, 51**3, 101**3]
    assert grid_of([0.0, 4], grid_method="uniform", **options).tolist() == [0, 2, 4]
    assert grid_of([0, 1, 3], grid_method="uniform", percentiles=(0, 1)).tolist() == [0, 1, 2, 3]


def test_levels_keep_their_declared_order_whatever_the_resolution():
    levels = pd.Categorical(["c", "a", "b"], ["c", "unused", "b", "a"])
    assert grid_of(levels, grid_resolution=2).tolist() == ["c", "b", "a"]
    declared = grid_of(np.arange(5.0), categorical_features=["a"], grid_resolution=2)
    assert declared.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_the_missing_point_is_the_columns_own_kind(gap):
    grid = grid_of(pd.Series(["a", gap, "b"], dtype=object), include_missing=True)
    assert list(map(repr, grid)) == ["'a'", "'b'", repr(gap)]


def test_custom_values_are_taken_as_given():
    assert grid_of([1, 2], custom_values={"a": [9.0, -9, 0]}).tolist() == [9, -9, 0]
    days = pd.date_range("2020", periods=3, tz="Asia/Tokyo")
    assert grid_of(days, custom_values={0: ["2021-05-01"]})[0] == pd.Timestamp("2021-05-01T00+09")
    with pytest.raises(ValueError, match=r"int64, cannot hold 0\.5"):
        grid_of([1, 2], custom_values={"a": [0.5]})


def test_columns_that_cannot_be_varied_are_skipped_unless_named():
    n = np.arange(50)
    columns = {"same": 1, "void": np.nan, "note": [f"n{i}" for i in n], "customer_id": n, "age": n}
    result = ice(zeros, pd.DataFrame(columns))
    assert list(result) == ["age"]
    assert list(result.skipped) == ["same", "void", "note", "customer_id"]
    assert grid_of([7, 7]).tolist() == [7]
    with pytest.raises(ValueError, match="missing or infinite"):
        grid_of([np.nan, np.nan])


def test_limits():
    with pytest.raises(ValueError, match=r"1,001 levels.*custom_values"):
        grid_of(np.arange(1001).astype(str))
    with pytest.raises(ValueError, match="100,001 points"):
        grid_of([0.0, 1], custom_values={"a": np.arange(100_001)})
    with pytest.raises(ValueError, match=r"8 GiB.*subsample"):
        grid_of(np.arange(200_000.0), grid_resolution=10_000)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        RandomForestRegressor(3),
        HistGradientBoostingRegressor(max_iter=9),
        XGBRegressor(n_estimators=4),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_curve_on_the_splits_is_the_whole_function(model):
    X, y = numbers(gaps=True)
    model.set_params(random_state=0).fit(X, y)
    anywhere = np.random.default_rng(0).normal(0, 3, 200)
    for position, curves in enumerate(ice(model, X[:20], grid_method="splits").values()):
        steps = curves.individual[..., np.searchsorted(curves.edges[1:-1], anywhere)]
        truth = plain_loop(model.predict, X[:20], position, anywhere)
        np.testing.assert_allclose(steps, truth, atol=1e-5)


@pytest.mark.slow
def test_splits_through_a_pipeline():
    X, y = table()
    columns = make_column_transformer(
        (OneHotEncoder(), ["job", "home"]), (StandardScaler(), ["income"]), remainder="passthrough"
    )
    model = make_pipeline(columns, RandomForestRegressor(2, max_depth=6, random_state=0)).fit(X, y)
    ages = ice(model, X, ["age", "job"], grid_method="splits")["age"]
    every_age = plain_loop(model.predict, X, 2, range(100))
    assert set(every_age.round(9).flat) == set(ages.individual.round(9).flat)
    with pytest.raises(ValueError, match="not a tree model"):
        ice(zeros, X, grid_method="splits")


def test_a_thinned_grid_still_counts_every_row():
    X = np.random.default_rng(0).lognormal(size=(5000, 1))
    X[:70] = np.nan
    axis = ice(zeros, X, include_missing=True)["x0"].axis
    thin = Grid(axis.values, axis).thinned().axis
    assert len(thin) < 12
    assert (thin.counts.sum(), thin.counts[-1]) == (5000, 70)
    np.testing.assert_allclose(thin.counts, thin.count(Column(X[:, 0])), atol=100)
