import numpy as np
import pytest
from sklearn.impute import KNNImputer
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from sklearn_ice import individual_conditional_expectation
from sklearn_ice._engines.neighbors import imputation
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


@pytest.mark.parametrize("scale", [3, 100], ids=["many ties", "few ties"])
@pytest.mark.parametrize("seed", range(3))
def test_an_imputer_is_left_only_the_gaps_that_are_in_doubt(seed, scale, monkeypatch):
    X, y = numbers(gaps=True, n_rows=200, seed=seed)
    X = (scale * X).round()
    X[::9, 3] = np.nan
    X[:, 3] /= 3  # and so its sums have rounding
    model = make_pipeline(KNNImputer(), Ridge()).fit(X, y)
    seen, transform = [], KNNImputer.transform

    def count_gaps(self, X):
        seen.append(np.isnan(X).any(axis=1).sum())
        return transform(self, X)

    monkeypatch.setattr(KNNImputer, "transform", count_gaps)
    n_searched = []
    for small_job in (np.inf, 0):
        monkeypatch.setattr(imputation, "_SMALL_JOB", small_job)
        seen.clear()
        individual_conditional_expectation(model, X[:60], grid_resolution=20)
        n_searched.append(sum(seen))
    assert n_searched[1] < 0.8 * n_searched[0]
    assert_conforms(model, X[:60], "linear", include_missing=True)
