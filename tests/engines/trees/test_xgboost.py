from functools import partial

import numpy as np
import pytest
import xgboost
from scipy import sparse
from xgboost import XGBClassifier, XGBRegressor, XGBRFRegressor

from sklearn_ice import individual_conditional_expectation
from tests.engines.trees.thresholds import assert_exact_at_thresholds
from tests.oracle import assert_conforms, assert_steps_aside
from tests.samples import numbers, table

SMALL = {"n_estimators": 5, "n_jobs": 1}
SINGLE = {"tolerance": 2e-6}
MODELS = [
    (XGBRegressor, {}, "regression"),
    (XGBRegressor, {"tree_method": "exact", "gamma": 3}, "regression"),
    (XGBRegressor, {"booster": "dart", "rate_drop": 0.5}, "regression"),
    (XGBRegressor, {"objective": "count:poisson"}, "positive"),
    (XGBRegressor, {"objective": "reg:gamma"}, "positive"),
    (XGBRegressor, {"objective": "reg:tweedie"}, "positive"),
    (XGBRegressor, {"objective": "survival:cox"}, "positive"),
    (XGBRegressor, {"objective": "reg:logistic"}, "share"),
    (XGBRegressor, {"objective": "reg:absoluteerror"}, "regression"),
    (XGBRegressor, {"objective": "reg:quantileerror", "quantile_alpha": [0.2, 0.8]}, "regression"),
    (XGBRegressor, {}, "multioutput"),
    (XGBRegressor, {"multi_strategy": "multi_output_tree"}, "multioutput"),
    (XGBRegressor, {"missing": 0.0}, "regression"),
    (XGBRFRegressor, {}, "regression"),
    (XGBClassifier, {"base_score": 0.3}, "binary"),
    (XGBClassifier, {}, "multiclass"),
    (XGBClassifier, {"objective": "multi:softmax", "num_parallel_tree": 2}, "multiclass"),
    (XGBClassifier, {}, "multilabel"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "settings", "task"), MODELS, ids=str)
@pytest.mark.filterwarnings("ignore:`XGBRFRegressor` is deprecated:FutureWarning")
def test_every_objective(kind, settings, task):
    X, y = numbers(task, gaps=True)
    assert_exact_at_thresholds(kind(**SMALL, **settings).fit(X, y), X, **SINGLE)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_predicted_class(task):
    X, y = numbers(task)
    assert_conforms(XGBClassifier(**SMALL).fit(X, y), X, "trees", response_method="predict")


def test_the_wrapper_stops_at_the_best_iteration_and_the_booster_does_not():
    X, y = numbers()
    model = XGBRegressor(early_stopping_rounds=3, learning_rate=1, n_jobs=1)
    booster = model.fit(X[:60], y[:60], eval_set=[(X[60:], y[60:])], verbose=False).get_booster()
    assert model.best_iteration + 1 < booster.num_boosted_rounds()
    assert_conforms(model, X, "trees", **SINGLE)
    assert_conforms(booster, X, "trees", predict=booster.inplace_predict, **SINGLE)


@pytest.mark.parametrize("response", ["predict_proba", "decision_function"])
@pytest.mark.parametrize("objective", ["binary:logistic", "multi:softprob"])
def test_native_classifier(objective, response):
    X, y = numbers("binary" if "binary" in objective else "multiclass", gaps=True)
    settings = {"objective": objective, "nthread": 1} | ({"num_class": 3} if y.max() > 1 else {})
    booster = xgboost.train(settings, xgboost.DMatrix(X, y), 4)

    def predict(X):
        return booster.predict(xgboost.DMatrix(X), output_margin=response == "decision_function")

    assert_conforms(booster, X, "trees", predict=predict, response_method=response, **SINGLE)


@pytest.mark.parametrize("max_cat_to_onehot", [1, 10])
def test_categories_in_any_order(max_cat_to_onehot):
    X, y = table()
    model = XGBRegressor(**SMALL, enable_categorical=True, max_cat_to_onehot=max_cat_to_onehot)
    assert_conforms(model.fit(X, y), X, "trees", include_missing=True, **SINGLE)
    X["job"] = X["job"].cat.reorder_categories(X["job"].cat.categories[::-1])
    assert_conforms(model, X, "trees", **SINGLE)


def test_absent_sparse_entries_are_missing():
    X, y = numbers()
    X = sparse.csr_matrix(X)
    model = XGBRegressor(**SMALL).fit(X, y)
    assert not np.allclose(model.predict(X), model.predict(X.toarray()))
    assert_conforms(model, X, "trees", **SINGLE)


def test_the_linear_booster_is_not_read():
    X, y = numbers()
    assert_steps_aside(XGBRegressor(**SMALL, booster="gblinear").fit(X, y), X, "gblinear", **SINGLE)


def test_quantiles_that_cross():
    X, y = numbers()
    model = XGBRegressor(**SMALL, objective="reg:quantileerror", quantile_alpha=[0.45, 0.5, 0.55])
    assert_conforms(model.fit(X, y), X, "trees", **SINGLE)


def test_a_label_that_never_occurs():
    X, y = numbers("binary")
    settings = {"objective": "binary:logistic", "nthread": 1}
    booster = xgboost.train(settings, xgboost.DMatrix(X, np.c_[y, 0 * y]), 3)

    def margin(X):
        return booster.inplace_predict(X, predict_type="margin")

    options = {"predict": margin, "response_method": "decision_function"}
    assert_conforms(booster, X, "trees", **options, **SINGLE)


@pytest.mark.parametrize(
    ("model", "task", "shape"),
    [
        (XGBRegressor(**SMALL, objective="count:poisson"), "positive", ()),
        (XGBClassifier(**SMALL), "multiclass", (3,)),
    ],
)
def test_a_base_margin_follows_its_row(model, task, shape):
    X, y = numbers(task)
    params = {"base_margin": np.random.default_rng(0).normal(size=(len(X), *shape))}
    predict = partial(getattr(model.fit(X, y), "predict_proba", model.predict), **params)
    assert_conforms(model, X, "trees", predict=predict, predict_params=params, **SINGLE)


def test_other_keywords_are_left_to_the_model():
    X, y = numbers()
    model, params = XGBRegressor(**SMALL).fit(X, y), {"iteration_range": (0, 2)}
    result = individual_conditional_expectation(model, X, [0], predict_params=params)
    assert result.method == "brute"
    np.testing.assert_allclose(result.prediction[0], model.predict(X, **params))
