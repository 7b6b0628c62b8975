"""Keras networks, against the loops that one would write by hand."""

from functools import partial

import keras
import numpy as np
from sklearn.datasets import load_iris

from benchmarks.timing import duration, timed, times, warm
from benchmarks.workloads import friedman
from sklearn_ice import individual_conditional_expectation


def dense(n_inputs, *widths, head):
    keras.utils.set_random_seed(0)
    hidden = [keras.layers.Dense(width, "relu") for width in widths]
    return keras.Sequential([keras.Input((n_inputs,)), *hidden, head])


def iris_network():
    network = dense(4, 16, head=keras.layers.Dense(3, "softmax"))
    network.compile("adam", "sparse_categorical_crossentropy")
    return network


def loop(predict, X, result):
    """One call for each feature and grid point. Shape (features, outputs, rows, points)."""
    predictions = []
    for position, curves in enumerate(result.values()):
        changed = X.copy()
        for value in curves.grid_values:
            changed[:, position] = value
            predictions.append(predict(changed))
    return np.reshape(predictions, (len(result), -1, *predictions[0].shape)).transpose(0, 3, 2, 1)


def against_loop(work, model, X, peer, predict):
    options = {"percentiles": (0, 1), "grid_method": "uniform"}
    ours, result = warm(lambda: individual_conditional_expectation(model, X, **options), budget=3)
    predict(X)
    theirs, truth = timed(lambda: loop(predict, X, result), budget=3)
    error = abs(np.array([curves.individual for curves in result.values()]) - truth).max()
    return {
        "work": work,
        "time": duration(ours),
        "peer": f"{truth.shape[0] * truth.shape[3]:,} calls of {peer}",
        "vs peer": times(theirs / ours),
        "largest error": f"{error:.0e}" if error else "0",
    }


def bare():
    X, y = load_iris(return_X_y=True)
    network = iris_network()
    network.fit(X, y, epochs=20, verbose=0)
    yield against_loop("iris", network, X, "predict", partial(network.predict, verbose=0))
    network = dense(20, 256, 256, 256, head=keras.layers.Dense(1))
    work, X = "3 layers of 256, 1,000 rows, 20 features", friedman(1000)[0].astype(np.float32)
    yield against_loop(work, network, X, "predict_on_batch", network.predict_on_batch)


def wrapped():
    from scikeras.wrappers import KerasClassifier  # needs TensorFlow, which `bare` does not

    X, y = load_iris(return_X_y=True)
    model = KerasClassifier(iris_network, epochs=20, verbose=0).fit(X, y)
    predict = partial(model.model_.predict, verbose=0)
    yield against_loop("iris through scikeras", model, X, "predict", predict)


def run():
    yield from bare()
    if keras.backend.backend() == "tensorflow":
        yield from wrapped()
