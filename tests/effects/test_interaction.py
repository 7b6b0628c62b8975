import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor

from sklearn_ice import h_statistic
from sklearn_ice import individual_conditional_expectation as ice
from tests.samples import numbers

X, y = numbers(n_rows=40, gaps=True)
WEIGHTS = np.arange(40) % 3


def dependence(model, columns):
    """Centred, at each row's own values."""
    cells = np.tile(X, (40, 1))
    cells[:, columns] = X[:, columns].repeat(40, axis=0)
    means = np.average(model.predict(cells).reshape(40, 40), 1, WEIGHTS)
    return means - np.average(means, weights=WEIGHTS)


def mean_square(values):
    return np.average(values**2, weights=WEIGHTS)


@pytest.mark.parametrize(
    "model",
    [HistGradientBoostingRegressor(max_iter=20, min_samples_leaf=2), RandomForestRegressor(5)],
)
def test_both_statistics_follow_their_formulas(model):
    model.fit(X, y)
    with config_context(working_memory=0.05):  # several chunks
        overall, pairs = (
            h_statistic(model, X, sample_weight=WEIGHTS, pairwise=x) for x in (False, True)
        )
    whole = dependence(model, [0, 1, 2, 3])
    for j in range(4):
        left = whole - dependence(model, [j]) - dependence(model, np.delete(range(4), j))
        assert overall.loc[f"x{j}", "h2"] == pytest.approx(mean_square(left) / mean_square(whole))
    assert (len(pairs), pairs["strength"].is_monotonic_decreasing) == (6, True)
    for names, (h2, strength) in pairs.iterrows():
        j, k = (int(name[1]) for name in names)
        joint = dependence(model, [j, k])
        left = mean_square(joint - dependence(model, [j]) - dependence(model, [k]))
        assert (h2, strength) == pytest.approx((left / mean_square(joint), left**0.5))


def test_which_pairs_are_measured():
    data = np.random.default_rng(0).normal(size=(60, 8))

    def model(X):
        return np.column_stack([X[:, 7] * X[:, 2:6].sum(axis=1), X[:, 0]])

    found = h_statistic(model, data, pairwise=True)
    assert (len(found), found.index.names) == (20, ["first", "second", "output"])
    assert {name for pair in found.index for name in pair[:2]} == {"x2", "x3", "x4", "x5", "x7"}
    named = h_statistic(model, data, [0, 1, (7, 2)], target=0, pairwise=True)
    assert list(named.index) == [("x7", "x2"), ("x0", "x1")]
    assert named.loc["x0", "x1"].tolist() == [0, 0]
    with pytest.raises(ValueError, match="two features"):
        h_statistic(model, data, [0], pairwise=True)
    with pytest.raises(ValueError, match="pairwise=True"):
        h_statistic(model, data, [(0, 1)])


@pytest.mark.parametrize("features", [None, ["town", "x"]])
def test_it_needs_no_grid(features):
    data = pd.DataFrame({"town": [f"t{i % 1200}" for i in range(3600)], "x": np.arange(3600) % 7})
    found = h_statistic(lambda X: X["x"] * X["town"].str.len(), data, features, max_samples=40)
    assert (found["h2"] > 0).to_dict() == {"town": True, "x": True}


def test_a_surface_is_the_weighted_mean_at_each_pair_of_values():
    model = RandomForestRegressor(5).fit(X, y)
    options = {"sample_weight": WEIGHTS, "grid_resolution": 4, "subsample": 2}
    surface = ice(model, X, [(3, 0)], include_missing=True, **options).pairs["x3", "x0"]
    for (i, k), found in np.ndenumerate(surface.average[0]):
        changed = X.copy()
        changed[:, [3, 0]] = surface.grid_values[0][i], surface.grid_values[1][k]
        assert found == pytest.approx(np.average(model.predict(changed), weights=WEIGHTS))
