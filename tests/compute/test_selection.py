from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge

from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._engines import linear, trees
from tests.oracle import assert_steps_aside
from tests.samples import numbers

X, y = numbers()
CORRUPTIONS = {
    "leaves": lambda nodes: nodes._replace(value=nodes.value * 1.001),
    "thresholds": lambda nodes: nodes._replace(threshold=nodes.threshold + 0.3),
    "missing": lambda nodes: nodes._replace(missing_goes_right=~nodes.missing_goes_right),
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_the_spot_check_catches_a_corrupted_reader(corruption, monkeypatch):
    model = RandomForestRegressor(5, random_state=0).fit(X, y)
    read = trees.MODELS["sklearn.RandomForestRegressor"]

    def misread(*arguments):
        forest = read(*arguments)
        return replace(forest, nodes=CORRUPTIONS[corruption](forest.nodes))

    monkeypatch.setitem(trees.MODELS, "sklearn.RandomForestRegressor", misread)
    with pytest.warns(UserWarning, match="spot check"):
        assert_steps_aside(model, X, "disagreed", include_missing=True)
    with pytest.raises(ValueError, match="disagreed"):
        ice(model, X, method="trees", include_missing=True)


def test_a_named_method_raises_if_it_cannot_serve():
    with pytest.raises(ValueError, match="trees engine cannot read Ridge"):
        ice(Ridge().fit(X, y), X, method="trees")


def test_a_replaced_predict_method_is_honoured():
    model = Ridge().fit(X, y)
    model.predict = lambda X: np.maximum(X @ model.coef_, 0)
    assert_steps_aside(model, X, "replaced")


def test_a_missing_private_attribute_means_stepping_aside(monkeypatch):
    monkeypatch.setitem(trees.MODELS, "sklearn.RandomForestRegressor", lambda model, *_: model._new)
    assert_steps_aside(RandomForestRegressor(2).fit(X, y), X, "_new")


def test_an_error_from_the_library_means_stepping_aside(monkeypatch):
    monkeypatch.setattr(linear, "build", lambda job: job.estimator.set_params(nope=1))
    assert_steps_aside(Ridge().fit(X, y), X, "ValueError")


@pytest.mark.parametrize(
    "typo", [lambda job: job.gird, lambda job: job.starts.shap, lambda job: np.zeroes(1)]
)
def test_any_error_while_reading_is_the_reason_to_step_aside(typo, monkeypatch):
    monkeypatch.setattr(linear, "build", typo)
    assert_steps_aside(Ridge().fit(X, y), X, "AttributeError")


def test_an_error_in_the_model_keeps_its_traceback_and_names_the_feature():
    def model(X):
        if (X[:, 1] == 99).any():
            raise ZeroDivisionError("no")
        return X[:, 0]

    with pytest.raises(ZeroDivisionError) as raised:
        ice(model, X, custom_values={1: [99]})
    assert raised.traceback[-1].name == "model"
    assert "'x1'" in raised.value.__notes__[0]
