"""The simulations of Goldstein, Kapelner, Bleich and Pitkin (2015)."""

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor

from sklearn_ice import individual_conditional_expectation as ice


@pytest.fixture(scope="package")
def additive():
    X = np.random.default_rng(0).uniform(-1, 1, (1000, 2))
    return ice(lambda X: X[:, 0] ** 2 + X[:, 1], X, feature_names=["x1", "x2"])


@pytest.fixture(scope="package", params=[0, 1])
def criss_cross(request):
    rng = np.random.default_rng(request.param)
    x1, x2, x3 = (X := rng.uniform(-1, 1, (1000, 3))).T
    y = 0.2 * x1 - 5 * x2 + 10 * x2 * (x3 >= 0) + rng.normal(size=1000)
    model = GradientBoostingRegressor(n_estimators=300, random_state=0).fit(X, y)
    return ice(model, X, feature_names=["x1", "x2", "x3"])
