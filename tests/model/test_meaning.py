"""What the outputs are, and what they are called."""

from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, log_softmax, logit, softmax
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.cluster import Birch, KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import BayesianRidge, LogisticRegression, PoissonRegressor, Ridge
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from sklearn_ice import individual_conditional_expectation as ice
from tests.model.helpers import AMOUNT, COUNT, FRAME, LEVEL, check

X = FRAME.to_numpy()


def score(X):
    return 3 * X[:, 0] - X[:, 1]


def share(X):
    return expit(score(X))


def model_with(*bases, **methods):
    return type("Model", bases, {name: staticmethod(one) for name, one in methods.items()})()


def refuse(X):
    raise NotImplementedError


@pytest.mark.parametrize(
    ("model", "truth"),
    [
        (model_with(predict=share, predict_proba=share), share),
        (model_with(predict=score, predict_proba=refuse), score),
        (model_with(RegressorMixin, BaseEstimator, predict=score, predict_proba=share), score),
        (model_with(predict_proba=score), score),
        (model_with(predict_proba=lambda X: np.c_[1 - score(X), score(X)]), score),
        (model_with(predict_proba=lambda X: 0.5 + X[:, 1] / 4.5), lambda X: 0.5 + X[:, 1] / 4.5),
        (share, share),
    ],
)
def test_no_output_is_invented(model, truth):
    assert check(model, X, truth).output_names == ["prediction"]


def test_a_lone_probability_is_the_second_of_two_classes():
    model = model_with(predict=lambda X: score(X) > 0, predict_proba=share)
    check(model, X, share)
    check(model, X, lambda X: 1 - share(X), target=0)
    check(model, X, score, response_method="log_odds")


@pytest.mark.parametrize(("model", "scale"), [(score, "logit"), (share, "probability")])
def test_a_declared_scale_of_one_column(model, scale):
    check(model, X, share, output_scale=scale)
    check(model, X, model, output_scale=scale, response_method="predict")
    for target, sign in ((0, -1), (1, 1)):
        for response, link in (
            ("predict_proba", expit),
            ("log_odds", np.asarray),
            ("log", lambda z: np.log(expit(z))),
        ):
            options = {"output_scale": scale, "response_method": response, "target": target}
            check(model, X, lambda X, link=link, sign=sign: link(sign * score(X)), **options)


@pytest.mark.parametrize("seed", range(4))
def test_declared_logits_of_several_classes(seed):
    weights = np.random.default_rng(seed).normal(size=(3, 3 + seed))
    for response, truth in (
        ("auto", lambda X: softmax(X @ weights, axis=1)),
        ("log", lambda X: log_softmax(X @ weights, axis=1)),
        ("log_odds", lambda X: logit(softmax(X @ weights, axis=1))),
    ):
        check(lambda X: X @ weights, X, truth, output_scale="logit", response_method=response)


def test_log_odds_from_logits_are_not_clipped():
    options = {"output_scale": "logit", "response_method": "log_odds"}
    check(lambda X: np.c_[0 * X[:, 0], 20 * score(X)], X, lambda X: 20 * score(X), **options)


def test_each_head_has_its_own_softmax():
    def truth(X):
        return np.c_[share(X), softmax(X, axis=1)]

    result = check(lambda X: {"a": score(X), "b": X}, X, truth, output_scale="logit")
    assert result.output_names == ["a", "b[0]", "b[1]", "b[2]"]


def test_declared_scales_keep_classes_and_engines():
    model = LinearSVC().fit(X, np.where(AMOUNT > 0, "up", "down"))
    result = check(model, X, lambda X: expit(model.decision_function(X)), output_scale="logit")
    assert (result.output_names, result.method) == (["up"], "linear")
    check(model_with(predict=score, predict_proba=share), X, score, output_scale="value")


def test_logs_keep_the_engine():
    model = PoissonRegressor().fit(X, COUNT)
    result = check(model, X, lambda X: X @ model.coef_ + model.intercept_, response_method="log")
    assert result.method == "linear"


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (score, {"output_scale": "logits"}, "Did you mean 'logit'"),
        (score, {"output_scale": "probability"}, "returns values from"),
        (share, {"response_method": "log_odds"}, "output_scale='probability'"),
        (share, {"response_method": "log_odds", "output_scale": "value"}, "Leave out one"),
        (model_with(predict_proba=score), {"response_method": "log_odds"}, "other values"),
        (RandomForestClassifier(2).fit(X, LEVEL), {"output_scale": "logit"}, "returns probab"),
        (Ridge().fit(X, AMOUNT), {"response_method": "log"}, "positive predictions"),
        (LinearSVC().fit(X, LEVEL), {"response_method": "log"}, "gives scores"),
        (lambda X: np.full(len(X), score), {}, "evaluates them at some points"),
        (type("Cox", (), {"predict_hazard": score})(), {}, "methods 'predict_hazard'"),
    ],
)
def test_what_cannot_be_drawn_names_its_cure(model, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        ice(model, X, [0], **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    "pack",
    [
        lambda a, b: pd.DataFrame({"low": a, "high": b}),
        lambda a, b: {"low": a, "high": b},
        namedtuple("Band", ["low", "high"]),
        lambda a, b: [{"low": x, "high": y} for x, y in zip(a, b)],
    ],
)
def test_outputs_keep_their_names_and_positions(pack):
    def model(X):
        return pack(score(X), share(X))

    assert ice(model, X, [0]).output_names == ["low", "high"]
    for target in ("high", 1):
        check(model, X, share, target=target)
    with pytest.raises(ValueError, match="Unknown target 'y1'"):
        ice(model, X, target="y1")


@pytest.mark.parametrize(
    ("labels", "target", "column"),
    [([2, 1, 0], 0, 2), ([1, 2, 3], 1, 0), ([10, 20, 30], 20, 1), ([10, 20, 30], 2, 2)],
)
def test_a_label_beats_a_position(labels, target, column):
    check(lambda X: pd.DataFrame(X, columns=labels), X, lambda X: X[:, column], target=target)


def test_a_frame_of_probabilities_may_order_the_classes_its_own_way():
    model = model_with(predict_proba=lambda X: pd.DataFrame(softmax(X, 1), columns=list("cab")))
    model.classes_ = ["a", "b", "c"]
    check(model, X, lambda X: softmax(X, 1)[:, 1], target="a")


def test_a_mean_and_its_deviation():
    result = ice(BayesianRidge().fit(X, AMOUNT), X, [0], predict_params={"return_std": True})
    assert result.output_names == ["mean", "standard deviation"]


@pytest.mark.parametrize(
    ("model", "n_clusters"),
    [
        (KMeans(2, random_state=0), 2),
        (make_pipeline(StandardScaler(), KMeans(4, random_state=0)), 4),
        (Birch(n_clusters=3, compute_labels=False), 3),
        (GaussianMixture(3, random_state=0), 3),
    ],
)
def test_cluster_numbers_are_labels(model, n_clusters):
    model.fit(X)
    check(model, X, lambda X: np.eye(n_clusters)[model.predict(X)], response_method="predict")


def test_a_pipeline_may_add_a_method_to_those_of_its_last_step():
    class Squashed(Pipeline):
        def predict_proba(self, X):
            return expit(self.decision_function(X))

    model = Squashed([("model", LinearSVC())]).fit(X, AMOUNT > 0)
    check(model, X, model.predict_proba)


def test_a_classifiers_log_is_that_of_its_probability():
    model = LogisticRegression().fit(X, LEVEL)
    check(model, X, model.predict_log_proba, response_method="log")
