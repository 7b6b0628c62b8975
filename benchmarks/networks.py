"""Keras networks, against one stacked predict_on_batch for each feature."""

from functools import partial

import keras
import numpy as np

from benchmarks.timing import best, duration, stacked_predict, times, warm
from benchmarks.workloads import friedman
from sklearn_ice import individual_conditional_expectation

NETWORKS = [((64, 32), "relu"), ((256, 256), "relu"), ((128, 64, 32), "relu"), ((64, 32), "tanh")]
TIMED_FEATURES = (0, 7)  # the peer's time is scaled up to all of them


def trained(widths, activation, X, y):
    """Training matters: it decides how often a unit switches along a curve."""
    keras.utils.set_random_seed(0)
    hidden = [keras.layers.Dense(width, activation) for width in widths]
    network = keras.Sequential([keras.Input(X.shape[1:]), *hidden, keras.layers.Dense(1)])
    network.compile("adam", "mse")
    network.fit(X, y, epochs=5, batch_size=64, verbose=0)
    return network


def against_stacked(work, network, X, predict):
    ours, result = warm(partial(individual_conditional_expectation, network, X), budget=1)
    curves, theirs, error = list(result.values()), 0, 0
    n_points = sum(len(one.grid_values) for one in curves)
    for j in TIMED_FEATURES:
        peer = partial(stacked_predict, predict, X, j, curves[j].grid_values)
        seconds, truth = best(peer, budget=0.5)
        theirs += seconds * n_points / len(curves[j].grid_values) / len(TIMED_FEATURES)
        error = max(error, abs(curves[j].individual[0] - truth).max() / abs(truth).max())
    return {
        "work": work,
        "time": duration(ours),
        "vs stacked predict": times(theirs / ours),
        "largest relative error": f"{error:.0e}",
    }


def run():
    X, y = friedman(2000)
    X = ((X - X.mean(axis=0)) / X.std(axis=0)).astype(np.float32)
    for widths, activation in NETWORKS:
        work = f"{activation} {widths}, {len(X):,} rows, {X.shape[1]} features"
        network = trained(widths, activation, X, y)
        yield against_stacked(work, network, X, network.predict_on_batch)
        if (widths, activation) == NETWORKS[0]:
            calls = (partial(individual_conditional_expectation, network, x) for x in (X[:20], X))
            few, many = (warm(call)[0] for call in calls)
            work = f"the same on 20 rows, as a share of the time for {len(X):,}"
            yield {"work": work, "time": duration(few), "share": f"{few / many:.2f}"}
