"""Log-odds are the model's own scores, however far a probability has rounded to 0 or 1."""

import keras
import numpy as np
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from sklearn_ice import find_flips
from sklearn_ice import individual_conditional_expectation as ice
from tests.oracle import assert_conforms
from tests.samples import numbers

X, y = numbers("binary")
OPTIONS = {"response_method": "log_odds", "tolerance": 1e-5}


def test_of_a_logistic_model_with_two_or_three_classes():
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    model[-1].coef_ *= 200
    result = assert_conforms(model, X, "linear", predict=model.decision_function, **OPTIONS)
    assert abs(result.prediction).max() > 100
    flips = find_flips(model, X, 1, response_method="log_odds")
    assert flips["position"].tolist() == find_flips(model, X, 1)["position"].tolist() != []

    model.fit(*numbers("multiclass"))[-1].coef_ *= 100
    scores = model.decision_function(X)
    found = ice(model, X, [0], response_method="log_odds").prediction[0]
    np.testing.assert_allclose(found, scores[:, 0] - logsumexp(scores[:, 1:], axis=1))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "keywords"),
    [
        (XGBClassifier(n_estimators=2, learning_rate=30), {"output_margin": True}),
        (
            LGBMClassifier(n_estimators=1, learning_rate=30, n_jobs=1, verbose=-1),
            {"raw_score": True},
        ),
        (
            CatBoostClassifier(3, 1, verbose=0, allow_writing_files=False),
            {"prediction_type": "RawFormulaVal"},
        ),
    ],
)
def test_of_boosters(model, keywords):
    model.fit(X, y)
    assert_conforms(model, X, "trees", predict=lambda X: model.predict(X, **keywords), **OPTIONS)


@pytest.mark.parametrize("engine", ["brute", "network"])
def test_of_networks(engine):
    model = MLPClassifier(4, max_iter=2, random_state=0).fit(X, y)
    model.coefs_[1] *= 500
    (first, last), (bias, offset) = model.coefs_, model.intercepts_
    twin = keras.Sequential(
        [keras.Input((4,)), keras.layers.Dense(4, "relu"), keras.layers.Dense(1, "sigmoid")]
    )
    twin.set_weights([first, bias, last, offset])

    def scores(X):
        return np.maximum(X @ first + bias, 0) @ last + offset

    assert abs(scores(X)).max() > 100
    for one in (model, twin):
        assert_conforms(one, X, engine, predict=scores, method=engine, **OPTIONS)
