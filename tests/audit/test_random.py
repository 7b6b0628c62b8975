"""Audits of models put together at random. Set ICE_RANDOM_AUDITS to try more than a few."""

import os

import keras
import numpy as np
import pytest
from keras import layers
from sklearn.base import is_classifier

from tests.audit.oracle import assert_flips, assert_reversals, column_of
from tests.engines.networks.builders import shaken
from tests.engines.random_models import pick, working_problem

N_SEEDS = int(os.environ.get("ICE_RANDOM_AUDITS", "8"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(N_SEEDS))
def test_pipelines_and_wrappers(seed, record_property):
    model, X = working_problem(seed)
    column = pick(np.random.default_rng(seed), 0, 0, 2)
    if len(np.unique(column_of(X, column))) < 2:
        column = 0
    if not is_classifier(model):
        record_property("exact", assert_reversals(model, model.predict, X, column))
        threshold = float(np.mean(model.predict(X)) + 1e-3)
        if np.ptp(model.predict(X)) > 0.1:
            assert_flips(
                model, lambda X: model.predict(X) > threshold, X, column, threshold=threshold
            )
        return
    record_property("exact", assert_flips(model, model.predict, X, column))
    if hasattr(model, "predict_proba"):
        last = model.classes_[-1]
        assert_reversals(model, lambda X: model.predict_proba(X)[:, -1], X, column, target=last)


def random_network(rng, n_outputs):
    inputs = keras.Input((3,))
    hidden = pick(rng, layers.Identity(), layers.BatchNormalization())(inputs)
    for width in rng.choice([2, 7, 16, 33], rng.integers(1, 4)).tolist():
        activation = pick(rng, "relu", "relu", "leaky_relu", "relu6", "hard_tanh", "linear")
        layer = layers.Dense(width, activation)(hidden)
        skip = layers.Add()([layer, layers.Dense(width)(inputs)])
        hidden = pick(rng, layer, layer, skip, layers.Concatenate()([layer, hidden]))
    head = "softmax" if n_outputs > 1 else pick(rng, "sigmoid", "linear")
    return shaken(
        keras.Model(inputs, layers.Dense(n_outputs, head)(hidden)), rng.integers(99)
    ), head


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(N_SEEDS // 4))
def test_piecewise_linear_networks_are_exact(seed):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(25, 3)) * pick(rng, 1, 3, 20)).astype(pick(rng, np.float32, float, int))
    network, head = random_network(rng, pick(rng, 1, 1, 3))
    predict = network.predict_on_batch
    if head == "softmax":
        assert assert_flips(network, lambda X: predict(X).argmax(axis=1), X, 0)
        return
    assert assert_reversals(network, lambda X: predict(X)[:, 0], X, 0, margin=1e-5)
    if head == "sigmoid":
        assert assert_flips(network, lambda X: predict(X)[:, 0] > 0.5, X, 0)
