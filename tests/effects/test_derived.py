import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge

from sklearn_ice import estimate_support, h_statistic
from sklearn_ice import individual_conditional_expectation as ice
from tests.oracle import plain_loop

RNG = np.random.default_rng(0)
FORMULAS = {
    "total": lambda X: X["up"] + X["down"],
    "share": lambda X: X["up"] / X["total"],  # of a derived column
    "is_large": lambda X: X["total"] > 100,
}
BASE = pd.DataFrame({"up": RNG.integers(1, 99, 200), "down": RNG.integers(1, 99, 200)})
X = BASE.assign(**FORMULAS)
y = X["total"] * X["share"] ** 2


@pytest.mark.parametrize(
    ("model", "engine"), [(RandomForestRegressor(5), "trees"), (Ridge(), "linear")]
)
def test_derived_columns_follow_and_the_engine_is_kept(model, engine):
    before, model = X.copy(), model.fit(X, y)
    result = ice(model, X, derived=FORMULAS, grid_resolution=6)
    assert (list(result), list(result.skipped)) == (["up", "down"], list(FORMULAS))
    assert result.method == engine
    for position, curves in enumerate(result.values()):
        truth = plain_loop(
            lambda X: model.predict(X.assign(**FORMULAS)), X, position, curves.grid_values
        )
        np.testing.assert_allclose(curves.individual, truth, atol=1e-9)
    assert X.equals(before)


def test_pairs_local_effects_and_h2_see_the_formula():
    options = {"features": [("up", "down")], "ale": 5, "grid_resolution": 4}
    found = ice(lambda X: X["share"], X, derived=FORMULAS, **options)
    direct = ice(lambda X: X.assign(**FORMULAS)["share"], BASE, **options)
    np.testing.assert_allclose(
        found.pairs["up", "down"].average, direct.pairs["up", "down"].average
    )
    np.testing.assert_allclose(found["up"].ale.values, direct["up"].ale.values)
    np.testing.assert_array_equal(estimate_support(found, "up"), estimate_support(direct, "up"))
    h2 = h_statistic(lambda X: X["share"], X, derived=FORMULAS)
    pd.testing.assert_frame_equal(h2, h_statistic(lambda X: X.assign(**FORMULAS)["share"], BASE))


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, pl.DataFrame])
def test_any_container(container):
    def matrix(X):
        return X.toarray() if sparse.issparse(X) else np.asarray(X)

    data = container(np.array([[0.0, 0], [1, 1], [3, 9], [2, 4]]))
    result = ice(lambda X: matrix(X)[:, 1], data, derived={1: lambda X: matrix(X)[:, 0] ** 2})
    assert next(iter(result.values())).average.tolist() == [[0, 1, 4, 9]]


def test_levels_dates_and_gaps_keep_their_dtype():
    formulas = {
        "band": lambda X: np.where(X["x"] > 1, "high", "low"),
        "due": lambda X: pd.Timestamp("2020-01-01") + pd.to_timedelta(X["x"], "D"),
        "half": lambda X: X["x"] / 3,
    }
    data = pd.DataFrame({"x": [0, 1, 2, np.nan]}).assign(**formulas)
    data = data.astype({"band": "category", "half": "float32"})

    def model(X):
        assert X.dtypes.equals(data.dtypes)
        return (X["band"] == "high") + X["due"].dt.day.fillna(9)

    assert ice(model, data, derived=formulas, include_missing=True)["x"].average.tolist() == [
        [1, 2, 4, 9]
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"derived": {"total": lambda X: X["up"]}}, "200 of 200 rows differ"),
        ({"derived": {"share": lambda X: X["share"] * 1.001}}, "does not give that column"),
        ({"derived": {"total": lambda X: X["total"] + len(X) - 200}}, "reads other rows"),
        ({"derived": {"total": lambda X: X["up"] / 7}}, "do not fit its column"),
        ({"derived": {"total": lambda X: 3}}, "one value for each"),
        ({"derived": {"totl": FORMULAS["total"]}}, "Did you mean 'total'"),
        ({"derived": {"total": "up + down"}}, "function of X"),
        ({"derived": FORMULAS, "features": ["total"]}, "cannot be varied"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ice(lambda X: pytest.fail("the model was called"), X, **options)
