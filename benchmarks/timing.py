"""A stopwatch, the peers, and the number formats."""

import time
from statistics import median

import numpy as np
import pandas as pd
from sklearn.inspection import partial_dependence

from sklearn_ice import individual_conditional_expectation


def timed(call, *, budget=1.5):
    """Median seconds over as many calls as fit in the budget, and the last call's value."""
    times = []
    while sum(times) < budget and len(times) < 50:
        start = time.perf_counter()
        value = call()
        times.append(time.perf_counter() - start)
    return median(times), value


def best(call, *, budget=1.0):
    """For a peer whose time swings: its fastest of at least three calls after the first."""
    call()
    tries = [timed(call, budget=budget / 3) for _ in range(3)]
    return min(seconds for seconds, _ in tries), tries[0][1]


def warm(call, **options):
    call()
    return timed(call, **options)


def stacked_predict(predict, X, position, grid):
    """One call of the model for a whole feature, as dalex and effector make it."""
    rows = np.repeat(np.arange(len(X)), len(grid))
    if isinstance(X, pd.DataFrame):
        stacked = X.iloc[rows].reset_index(drop=True)
        stacked.isetitem(position, pd.Series(np.tile(grid, len(X)), dtype=X.dtypes.iloc[position]))
    else:
        stacked = X[rows]
        stacked[:, position] = np.tile(grid, len(X))
    return predict(stacked).reshape(len(X), len(grid), -1)[..., -1]


def against_peers(work, model, X, *, timed_features=(0, 7)):
    """Our call on every feature, beside the peers on a few, scaled up by grid points."""
    ours, result = warm(lambda: individual_conditional_expectation(model, X))
    predict, curves = getattr(model, result.response_method), list(result.values())
    one_predict = warm(lambda: predict(X), budget=0.3)[0]
    floats = X  # scikit-learn refuses integer columns
    if isinstance(X, pd.DataFrame):
        floats = X.astype(dict.fromkeys(X.select_dtypes("integer"), float))

    theirs = stacked = error = n_points = 0
    for j in timed_features:
        grid = curves[j].grid_values
        options = {"kind": "individual", "method": "brute", "custom_values": {j: grid * 1.0}}
        theirs += timed(lambda: partial_dependence(model, floats, [j], **options), budget=0.5)[0]  # noqa: B023
        seconds, truth = timed(lambda: stacked_predict(predict, X, j, grid), budget=0.5)  # noqa: B023
        stacked, n_points = stacked + seconds, n_points + len(grid)
        error = max(error, abs(curves[j].individual[-1] - truth).max())
    scale = sum(len(one.grid_values) for one in curves) / n_points
    return {
        "work": work,
        "time": duration(ours),
        "vs scikit-learn": times(theirs * scale / ours),
        "vs stacked predict": times(stacked * scale / ours),
        "in predicts of X": times(ours / one_predict),
        "largest error": f"{error:.0e}" if error else "0",
    }


def duration(seconds):
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.2g}x"
