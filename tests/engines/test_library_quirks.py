"""Corners in which a library does not do what its usual models do."""

import catboost
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier, StackingRegressor
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from sklearn_ice import individual_conditional_expectation as ice
from tests.oracle import plain_loop
from tests.samples import numbers, target

X, y = numbers()
THREE = target(y, "multiclass")
QUIET = {"iterations": 10, "verbose": 0, "allow_writing_files": False}


def assert_right(model, X, predict=None, **options):
    for name, curves in ice(model, X, grid_resolution=8, **options).items():
        truth = plain_loop(predict or model.predict, X, int(name[1:]), curves.grid_values)
        np.testing.assert_allclose(curves.individual, truth, atol=1e-5)


def test_a_bagged_svc_whose_sample_lacks_a_class():
    labels = np.where(np.arange(len(X)) < 2, 2, y > 0)
    assert_right(
        BaggingClassifier(SVC(), 10, random_state=0).fit(X, labels), X, response_method="predict"
    )


def test_catboost_from_onnx_with_a_gap(tmp_path):
    gapped, path = np.where(X > 1, np.nan, X), str(tmp_path / "model.onnx")
    catboost.CatBoostRegressor(nan_mode="Max", **QUIET).fit(gapped, y).save_model(path, "onnx")
    assert_right(catboost.CatBoostRegressor().load_model(path, "onnx"), gapped, method="trees")


def test_wrappers_with_unusual_members():
    assert_right(OneVsRestClassifier(SVR()).fit(X, THREE), X)
    final = Pipeline([("scale", "passthrough"), ("model", Ridge())])
    assert_right(StackingRegressor([("a", SVR()), ("b", Ridge())], final, cv=2).fit(X, y), X)


def test_one_number_as_the_offset_of_several_classes():
    model, margins = xgboost.XGBClassifier(n_estimators=3).fit(X, THREE), np.zeros((len(X), 3))
    assert_right(
        model,
        X,
        lambda X: model.predict_proba(X, base_margin=margins),
        predict_params={"base_margin": 0},
    )
    other = catboost.CatBoostClassifier(**QUIET).fit(X, THREE)
    assert_right(other, X, other.predict_proba, predict_params={"baseline": 0})


def test_reordered_columns_behind_a_passthrough_are_refused():
    frame, scale = (
        pd.DataFrame(X, columns=list("abcd")),
        make_column_transformer((StandardScaler(), ["a", "b"])),
    )
    model = Pipeline([("first", "passthrough"), ("scale", scale), ("model", Ridge())]).fit(frame, y)
    with pytest.raises(ValueError, match="order"):
        ice(model, frame[list("bacd")])
