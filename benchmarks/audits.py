"""Audits of one feature on 5,000 rows, against stacked predicts of 2,000 points for each row."""

from functools import partial

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.neural_network import MLPRegressor

from benchmarks.networks import trained
from benchmarks.timing import duration, stacked_predict, times, warm
from benchmarks.workloads import boosted, friedman
from sklearn_ice import find_flips, find_reversals

N_ROWS, N_POINTS = 5000, 2000
PEER_ROWS = 500  # the peer's time is scaled up to all of them


def stacked_time(predict, X):
    """The better of two tries, since TensorFlow is slow until it has its memory."""
    grid = np.linspace(X[:, 0].min(), X[:, 0].max(), N_POINTS)
    peer = partial(stacked_predict, predict, X[:PEER_ROWS], 0, grid)
    return min(warm(peer, budget=0.5)[0] for _ in range(2)) * len(X) / PEER_ROWS


def line(work, audit, theirs):
    ours, found = warm(audit, budget=1)
    return {
        "work": work,
        "answer": "exact" if found.attrs["coverage"]["exact"] else "searched",
        "time": duration(ours),
        "vs stacked predict": times(theirs / ours),
    }


def run():
    X, y = (part[:N_ROWS] for part in friedman())
    standard = ((X - X.mean(axis=0)) / X.std(axis=0)).astype(np.float32)
    keras, smooth = (trained((64, 32), one, standard, y) for one in ("relu", "tanh"))
    perceptron = MLPRegressor(hidden_layer_sizes=(64, 32), tol=1, random_state=0).fit(standard, y)
    for name, model, predict, rows in [
        ("Keras relu (64, 32)", keras, keras.predict_on_batch, standard),
        ("Keras tanh (64, 32)", smooth, smooth.predict_on_batch, standard),
        ("MLPRegressor (64, 32)", perceptron, perceptron.predict, standard),
        ("boosting, 200 trees", boosted(), boosted().predict, X),
    ]:
        theirs = stacked_time(predict, rows)
        yield line(f"reversals, {name}", partial(find_reversals, model, rows, 0), theirs)
        yield line(f"flips, {name}", partial(find_flips, model, rows, 0, np.median(y)), theirs)
    model = HistGradientBoostingClassifier(max_iter=200, early_stopping=False).fit(X, y > 14)
    work = "flips, boosted classifier, by its own predict"
    yield line(work, partial(find_flips, model, X, 0), stacked_time(model.predict, X))
