import numpy as np
import pytest
from sklearn.impute import KNNImputer
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from tests.oracle import assert_conforms, assert_steps_aside
from tests.samples import numbers


@pytest.mark.parametrize("settings", [{}, {"weights": "distance"}, {"p": 1, "weights": "distance"}])
@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
@pytest.mark.parametrize("task", ["multiclass", "multioutput"])
def test_every_kind(task, algorithm, settings):
    X, y = numbers(task, n_rows=300)
    kind = KNeighborsClassifier if task == "multiclass" else KNeighborsRegressor
    model = kind(7, algorithm=algorithm, **settings).fit(X[20:], y[20:])
    assert_conforms(model, X[:20], "neighbors", grid_resolution=15)


def test_the_model_breaks_its_own_ties():
    X, y = numbers(n_rows=300)
    X = X.round()
    assert_conforms(KNeighborsRegressor(4).fit(X, y), X[:40], "neighbors")


def test_an_outlier_does_not_blur_its_own_curve():
    X, y = numbers()
    model = KNeighborsRegressor().fit(X, y)
    X[0, 0] = 1e12
    assert_conforms(model, X[:30], "neighbors", features=[0], custom_values={0: np.arange(3.0)})


@pytest.mark.parametrize(("settings", "reason"), [({"metric": "cosine"}, "Euclid"), ({}, "small")])
def test_what_is_left_to_the_model(settings, reason):
    X, y = numbers()
    assert_steps_aside(KNeighborsRegressor(**settings).fit(X, y), X, reason)


def test_a_model_behind_an_imputer_of_neighbours_keeps_its_engine():
    X, y = numbers(gaps=True)
    model = make_pipeline(KNNImputer(), Ridge()).fit(X, y)
    assert_conforms(model, X[:30], "linear", include_missing=True)
