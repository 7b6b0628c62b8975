import lightgbm
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse

from sklearn_ice import individual_conditional_expectation
from tests.engines.trees.thresholds import assert_exact_at_thresholds
from tests.oracle import assert_conforms, assert_steps_aside
from tests.samples import numbers, table

SMALL = {"n_estimators": 5, "n_jobs": 1, "verbose": -1, "min_child_samples": 3}
FOREST = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}
MODELS = [
    (LGBMRegressor, {}, "regression"),
    (LGBMRegressor, {"zero_as_missing": True}, "regression"),
    (LGBMRegressor, {"use_missing": False}, "regression"),
    (LGBMRegressor, {"reg_sqrt": True}, "regression"),
    (LGBMRegressor, {"boosting_type": "dart"}, "regression"),
    (LGBMRegressor, FOREST, "regression"),
    (LGBMRegressor, {"min_split_gain": 1e9}, "regression"),
    (LGBMRegressor, {"objective": "quantile"}, "regression"),
    (LGBMRegressor, {"objective": "poisson"}, "positive"),
    (LGBMRegressor, {"objective": "tweedie"}, "positive"),
    (LGBMRegressor, {"objective": "cross_entropy"}, "share"),
    (LGBMRegressor, {"objective": "cross_entropy_lambda"}, "share"),
    (LGBMClassifier, {"sigmoid": 0.6}, "binary"),
    (LGBMClassifier, FOREST, "binary"),
    (LGBMClassifier, {}, "multiclass"),
    (LGBMClassifier, {"objective": "multiclassova"}, "multiclass"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "settings", "task"), MODELS, ids=str)
def test_every_objective(kind, settings, task):
    X, y = numbers(task, gaps=True)
    model = kind(**SMALL, **settings).fit(X, y)
    assert_exact_at_thresholds(model, X)
    if kind is LGBMClassifier:
        assert_conforms(model, X, "trees", response_method="predict")


def test_missing_values_that_were_never_seen_count_as_zero():
    X, y = numbers()
    assert_conforms(LGBMRegressor(**SMALL).fit(X, y), X, "trees", include_missing=True)


@pytest.mark.parametrize("settings", [{}, FOREST])
def test_native_booster(settings):
    X, y = numbers("binary", gaps=True)
    booster = LGBMClassifier(**SMALL, **settings).fit(X, y).booster_
    assert_conforms(booster, X, "trees", predict=booster.predict)

    def score(X):
        return booster.predict(X, raw_score=True)

    assert_conforms(booster, X, "trees", predict=score, response_method="decision_function")


def test_early_stopping():
    X, y = numbers()
    train, valid = lightgbm.Dataset(X[:60], y[:60]), lightgbm.Dataset(X[60:], y[60:])
    booster = lightgbm.train(
        {"verbose": -1, "learning_rate": 1, "min_data": 2, "early_stopping": 3, "num_threads": 1},
        train,
        valid_sets=[valid],
        keep_training_booster=True,
    )
    assert booster.best_iteration < booster.num_trees()
    assert_conforms(booster, X, "trees")


@pytest.mark.parametrize("ordered", [False, True])
def test_categories_in_any_order(ordered):
    X, y = table(dtype=pd.CategoricalDtype(ordered=ordered))
    model = LGBMRegressor(**SMALL, min_data_per_group=3, cat_smooth=1).fit(X, y)
    X["job"] = X["job"].cat.set_categories(["monk", *X["job"].cat.categories[::-1]])
    X.iloc[0, 1] = "monk"
    assert_conforms(model, X, "trees", include_missing=True)


def test_sets_that_fill_several_words_among_trees_that_have_none():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 100, 2000), rng.integers(0, 5, 2000), rng.random(2000)])
    y = np.sin(X[:, 0] ** 2) + X[:, 1] % 2 + 9 * X[:, 2]
    model = LGBMRegressor(n_estimators=30, num_leaves=3, min_data_per_group=3, verbose=-1)
    model.fit(X, y, categorical_feature=[0, 1])
    assert "num_cat=0" in model.booster_.model_to_string()
    result = assert_conforms(model, X[:20], "trees", reference=X)
    assert np.ptp(result["x0"].average[0, 64:]) > 0


def test_categories_given_as_numbers():
    X, y = numbers()
    model = LGBMRegressor(**SMALL, min_data_per_group=3).fit(X, y, categorical_feature=[2])
    assert_conforms(model, X, "trees", custom_values={2: [5, 0, -0.5, -1, 1.7, 99, np.nan]})


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_large_integers_are_rounded_as_the_container_decides(container):
    X, y = numbers()
    X = container((3 * X).astype(int) + 2**25)
    assert_conforms(LGBMRegressor(**SMALL).fit(X, y), X, "trees")


def test_sparse():
    X, y = numbers()
    X = sparse.csr_matrix(X)
    assert_conforms(LGBMRegressor(**SMALL).fit(X, y), X, "trees")


@pytest.mark.parametrize(
    ("setting", "reason"), [("linear_tree", "linear models"), ("pred_early_stop", "pred_early")]
)
def test_what_is_not_read(setting, reason):
    X, y = numbers("binary")
    assert_steps_aside(LGBMClassifier(**SMALL, **{setting: True}).fit(X, y), X, reason)


@pytest.mark.parametrize("is_kept", [False, True])
def test_a_slope_with_more_digits_than_the_text_keeps(is_kept):
    X, y = numbers("binary")
    settings = {"objective": "binary", "sigmoid": 1 / 3, "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(X, y), 4, keep_training_booster=is_kept)
    assert_conforms(booster, X, "trees", predict=booster.predict)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
def test_the_split_grid_reaches_both_sides_of_zero(dtype):
    X = np.tile([-1, 0, 1], 30).astype(dtype)[:, None]
    model = LGBMRegressor(**SMALL).fit(X, X[:, 0])
    result = individual_conditional_expectation(model, X[X[:, 0] >= 0], grid_method="splits")
    np.testing.assert_allclose(result["x0"].individual[0, 0], model.predict(X[:3]), atol=1e-12)
