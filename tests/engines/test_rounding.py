"""An engine's rounding must not show, whatever cliff follows it."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from scipy.special import logit
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import KBinsDiscretizer
from sklearn.tree import DecisionTreeRegressor

from sklearn_ice._engines.rounding import Steep
from sklearn_ice._model import PROBABILITY_FLOOR
from tests.oracle import assert_conforms, assert_steps_aside
from tests.samples import numbers


def test_only_the_cells_on_a_cliff_are_handed_back():
    scores = np.array([[[0.5, 3 - 1e-15, 3, 3.001]]])
    np.testing.assert_array_equal(Steep(np.floor, 1e-7)(scores), [[[0, np.nan, np.nan, 3]]])


@pytest.mark.parametrize(
    "settings",
    [
        {
            "transformer": KBinsDiscretizer(
                10, encode="ordinal", quantile_method="averaged_inverted_cdf"
            )
        },
        {"func": np.square, "inverse_func": np.sqrt},
    ],
    ids=["bins", "root"],
)
@pytest.mark.parametrize(
    "inner",
    [DecisionTreeRegressor(random_state=0), ensemble.RandomForestRegressor(10, random_state=0)],
)
@pytest.mark.filterwarnings("ignore:Bins whose width")
def test_target_transforms_with_cliffs(inner, settings):
    X, y = numbers(n_rows=300)
    model = TransformedTargetRegressor(inner, check_inverse=False, **settings)
    assert_conforms(model.fit(X, y.clip(0)), X[:100], "trees")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_isotonic_steps_that_lie_a_rounding_apart(seed):
    X, y = numbers("binary", n_rows=100, seed=seed)
    inner = ensemble.HistGradientBoostingClassifier(max_iter=4, min_samples_leaf=2)
    assert_conforms(CalibratedClassifierCV(inner, method="isotonic", cv=2).fit(X, y), X, "trees")


def test_log_odds_of_nearly_certain_predictions():
    X, y = numbers("binary")
    model = ensemble.BaggingClassifier(LogisticRegression(), 2, random_state=0).fit(X, y)
    for member in model.estimators_:  # whose mean probability has no score behind it
        member.coef_ *= 40

    def log_odds(X):
        return logit(model.predict_proba(X).clip(PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR))

    options = {"response_method": "log_odds", "predict": log_odds, "tolerance": 1e-7}
    assert_conforms(model, X, "linear", **options)


def test_a_class_is_the_likeliest_and_not_the_sign_of_the_score():
    X, y = numbers("binary")
    settings = {"n_estimators": 20, "min_child_samples": 5, "verbose": -1, "n_jobs": 1}
    model = LGBMClassifier(objective="cross_entropy_lambda", **settings).fit(X, y)
    assert_steps_aside(model, X, "objective", response_method="predict")


def test_a_target_transform_that_accepts_only_exact_values():
    X, y = numbers("multiclass")
    look_up = np.vectorize({0: 1.5, 1: 2.5, 2: 9.0}.__getitem__)
    model = TransformedTargetRegressor(
        DecisionTreeRegressor(), func=np.positive, inverse_func=look_up, check_inverse=False
    )
    assert_steps_aside(model.fit(X, y), X, "rounding")
