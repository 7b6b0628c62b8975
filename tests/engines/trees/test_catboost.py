import numpy as np
import pytest
from catboost import CatBoost, CatBoostClassifier, CatBoostRegressor

from sklearn_ice import individual_conditional_expectation
from tests.engines.trees.thresholds import assert_exact_at_thresholds
from tests.oracle import assert_conforms, assert_steps_aside
from tests.samples import numbers, table

SMALL = {"iterations": 4, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
MODELS = [
    (CatBoostRegressor, {}, "regression"),
    (CatBoostRegressor, {"depth": 8, "nan_mode": "Max"}, "regression"),
    (CatBoostRegressor, {"grow_policy": "Depthwise"}, "regression"),
    (CatBoostRegressor, {"loss_function": "Poisson", "learning_rate": 0.1}, "positive"),
    (CatBoostRegressor, {"loss_function": "Tweedie:variance_power=1.5"}, "positive"),
    (CatBoostRegressor, {"loss_function": "MultiRMSE"}, "multioutput"),
    (CatBoostClassifier, {}, "binary"),
    (CatBoostClassifier, {"grow_policy": "Lossguide"}, "multiclass"),
    (CatBoostClassifier, {"loss_function": "MultiClassOneVsAll"}, "multiclass"),
    (CatBoostClassifier, {"loss_function": "MultiLogloss"}, "multilabel"),
]


@pytest.mark.parametrize(("kind", "settings", "task"), MODELS, ids=str)
def test_every_loss(kind, settings, task):
    X, y = numbers(task, gaps=True)
    assert_exact_at_thresholds(kind(**SMALL, **settings).fit(X, y), X)


def test_scale_and_bias_come_last():
    X, y = numbers()
    model = CatBoostRegressor(**SMALL).fit(X, y)
    model.set_scale_and_bias(3, [7])
    assert_conforms(model, X, "trees")


def test_native_model():
    X, y = numbers("binary")
    model = CatBoost({**SMALL, "loss_function": "Logloss"}).fit(X, y)
    assert_conforms(model, X, "trees", predict=lambda X: model.predict(X, "Probability"))


def test_categorical_features_are_not_read():
    X, y = table(gaps=False)
    model = CatBoostRegressor(**SMALL, cat_features=["job", "home"]).fit(X, y)
    assert_steps_aside(model, X, "categorical")


def test_a_fortran_array_stays_writable():
    X, y = numbers()
    model, X = CatBoostRegressor(**SMALL).fit(X, y), np.asfortranarray(X, np.float32)
    individual_conditional_expectation(model, X, method="brute", grid_resolution=3)
    assert X.flags.writeable
