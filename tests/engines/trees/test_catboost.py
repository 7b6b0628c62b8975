import numpy as np
import pandas as pd
import pytest
from catboost import CatBoost, CatBoostClassifier, CatBoostRegressor, sum_models

from sklearn_ice import individual_conditional_expectation
from sklearn_ice._data import as_table
from sklearn_ice._engines.trees.readers.catboost import read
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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "settings", "task"),
    [
        (CatBoostRegressor, {}, "regression"),
        (CatBoostRegressor, {"one_hot_max_size": 3}, "regression"),
        (CatBoostRegressor, {"one_hot_max_size": 9}, "regression"),
        (CatBoostRegressor, {"grow_policy": "Depthwise"}, "regression"),
        (CatBoostRegressor, {"simple_ctr": "Borders:TargetBorderCount=3"}, "regression"),
        (CatBoostRegressor, {"simple_ctr": "BinarizedTargetMeanValue"}, "regression"),
        (CatBoostClassifier, {}, "binary"),
        (CatBoostClassifier, {}, "multiclass"),
    ],
    ids=str,
)
def test_categorical_features_and_their_combinations(kind, settings, task):
    X, y = table(task, gaps=False)
    X["team"] = np.arange(len(X)) % 11 - 3
    settings = {**SMALL, "iterations": 12, "max_ctr_complexity": 4, **settings}
    model = kind(**settings, cat_features=["job", "home", "team"]).fit(X, y)
    X.loc[X.index[0], "team"] = 99
    assert_conforms(model, X, "brute+trees", method="trees")


def test_statistics_that_involve_a_pruned_test():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    X = X.assign(flag=X.a + X.b > 1, text=rng.choice(["é", "", 'a "b"'], len(X)))
    y = X.a * (X.text == "é") + X.b * X.flag
    settings = SMALL | {"iterations": 40, "max_ctr_complexity": 4}
    model = CatBoostRegressor(**settings, cat_features=["flag", "text"])
    result = assert_conforms(model.fit(X, y), X[:40], "trees", features=["a", "b"])
    forest = read(model, result.response_method, as_table(X))
    assert len(forest.nodes.column) > (2 * model.get_tree_leaf_counts() - 1).sum()


def test_a_small_job_on_categorical_features_is_left_to_the_model():
    X, y = table(gaps=False)
    model = CatBoostRegressor(**SMALL, cat_features=["job", "home"]).fit(X, y)
    assert_steps_aside(model, X, "categorical")


def test_a_sum_of_models():
    X, y = numbers()
    parts = [CatBoostRegressor(**SMALL, depth=depth).fit(X, y) for depth in (2, 4)]
    assert_conforms(sum_models(parts, [0.3, 0.7]), X, "trees")


def test_dropped_features():
    X, y = numbers()
    model = CatBoostRegressor(**SMALL, ignored_features=[0]).fit(X, y)
    model.drop_unused_features()
    assert_conforms(model, X, "trees")


def test_an_infinite_border():
    X, y = numbers()
    X[:15, 0], y[:15] = -np.inf, 50
    assert_conforms(CatBoostRegressor(**SMALL).fit(X, y), X, "trees")


@pytest.mark.parametrize("loss", ["MultiClass", "MultiClassOneVsAll"])
def test_classes_that_were_declared_but_never_seen(loss):
    X, y = numbers("multiclass")
    model = CatBoostClassifier(**SMALL, loss_function=loss, classes_count=2 * int(y.max()) + 2)
    assert_conforms(model.fit(X, 2 * y), X, "trees")


def test_a_fortran_array_stays_writable():
    X, y = numbers()
    model, X = CatBoostRegressor(**SMALL).fit(X, y), np.asfortranarray(X, np.float32)
    individual_conditional_expectation(model, X, method="brute", grid_resolution=3)
    assert X.flags.writeable
