import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from sklearn_ice import individual_conditional_expectation as ice


@pytest.mark.slow
def test_the_slopes_of_the_criss_cross(criss_cross):
    slopes, is_rising = criss_cross["x2"].derivative().individual[0], criss_cross.rows[:, 2] >= 0
    assert np.median(slopes[is_rising]) == pytest.approx(5, abs=1)
    assert np.median(slopes[~is_rising]) == pytest.approx(-5, abs=1)
    x3 = criss_cross["x3"].derivative()
    assert abs(x3.grid_values[x3.individual[0].std(axis=0).argmax()]) < 0.1


@pytest.mark.parametrize("grid_method", ["uniform", "quantile", "splits"])
def test_a_staircase_has_the_slope_of_its_ramp(grid_method):
    X = np.random.default_rng(0).beta(2, 3, (2000, 1))
    model = DecisionTreeRegressor(max_leaf_nodes=40).fit(X, 3 * X[:, 0])
    slopes = ice(model, X[:2], reference=X, grid_method=grid_method)["x0"].derivative().average[0]
    np.testing.assert_allclose(slopes[5:-5], 3, rtol=0.2)


def test_single_precision_gives_no_spikes():
    X = np.linspace(0, 1e-3, 200)[:, None]
    slopes = ice(lambda X: np.float32(100 + X[:, 0]), X)["x0"].derivative().individual
    np.testing.assert_allclose(slopes, 1, rtol=0.15)


def test_levels_step_and_the_missing_point_has_no_slope():
    X = np.array([[1.0], [2], [4]])
    result = ice(lambda X: np.nan_to_num(X**2), X, categorical_features=[0], include_missing=True)
    np.testing.assert_array_equal(result["x0"].derivative().average, [[0, 3, 12, np.nan]])
