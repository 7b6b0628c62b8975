"""Keras networks with random weights, for any backend and for Keras 2."""

import numpy as np

from tests.oracle import assert_conforms


def shaken(model, seed=0):
    """Fresh biases are zero and fresh statistics are neutral, which would hide mistakes."""
    rng = np.random.default_rng(seed)
    for weight in model.weights:
        if "float" in str(weight.dtype):
            values = rng.normal(0, 1.4 / weight.shape[0] ** 0.5, weight.shape)
            if len(weight.shape) == 1:
                values = rng.normal("gamma" in weight.name, 0.4, weight.shape)
            weight.assign(abs(values) + 0.2 if "variance" in weight.name else values)
    return model


def stack(keras, *layers, width=4):
    return shaken(keras.Sequential([keras.Input((width,)), *layers]))


def tangle(keras):
    """Normalisation, a nested model, a shared layer, skips, and two heads in a dict."""
    layers, inputs = keras.layers, keras.Input((4,))
    x = layers.Normalization(mean=[0, 1, 2, 0], variance=[1, 2, 3, 4])(inputs)
    first = layers.PReLU()(layers.BatchNormalization()(layers.Dense(40)(x)))
    shared = layers.Dense(40, "relu")
    block = keras.Sequential([layers.Dense(9, "gelu"), layers.Dropout(0.5), layers.Dense(40)])
    deep = layers.LayerNormalization()(layers.Add()([first, block(shared(first))]))
    both = layers.Concatenate()([x, layers.Average()([shared(deep), deep])])
    heads = {
        "z": layers.Dense(2, "softmax")(both),
        "a": layers.Dense(1)(layers.Dense(5, "tanh")(x)),
    }
    return shaken(keras.Model(inputs, heads))


def predict_with(model):
    def predict(X):
        returned = model.predict_on_batch(np.asarray(X))
        parts = returned.values() if isinstance(returned, dict) else returned
        return returned if isinstance(returned, np.ndarray) else np.hstack(list(parts))

    return predict


def assert_read(model, X, **options):
    options = {"predict": predict_with(model), "tolerance": 1e-5, "method": "network"} | options
    return assert_conforms(model, X, "network", **options)
