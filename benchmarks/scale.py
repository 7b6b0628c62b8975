"""Long and wide tables. Each case has a process of its own, whose peak memory Linux reports."""

import re
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from io import BytesIO
from multiprocessing import get_context
from pathlib import Path

import matplotlib
import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

from benchmarks.timing import duration, timed, times
from benchmarks.workloads import boosted, friedman
from sklearn_ice import ICEDisplay, individual_conditional_expectation


def megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def reset_peak():
    """Return the memory in use. What is loaded from here on, such as numba, counts as ours."""
    Path("/proc/self/clear_refs").write_text("5")
    return megabytes("VmRSS")


def report(seconds, before):
    return {"time": duration(seconds), "memory beyond X": f"{megabytes('VmHWM') - before:.0f} MB"}


def long(model, method):
    X = np.random.default_rng(0).random((1_000_000, 20))
    explain = partial(individual_conditional_expectation, model, subsample=1000, method=method)
    before = reset_peak()
    explain(X[:1000])
    # The tenth is timed on both sides, since a shared machine drifts over a long run.
    first, whole, last = (
        timed(partial(explain, rows), budget=10)[0] for rows in (X[:100_000], X, X[:100_000])
    )
    return report(whole, before) | {"vs a tenth": times(2 * whole / (first + last))}


def wide(model, density):
    matplotlib.use("agg")
    X = sparse.random_array((2000, 2000), density=density, format="csr", rng=0)
    X = X.toarray() if density == 1 else X
    model.fit(X, X[:, :20] @ np.arange(20.0))
    before = reset_peak()
    seconds, _ = timed(
        lambda: ICEDisplay.from_estimator(model, X).figure_.savefig(BytesIO()), budget=8
    )
    return report(seconds, before)


def run():
    ridge, forest = Ridge().fit(*friedman()), RandomForestRegressor(max_features=40, random_state=0)
    cases = {
        "1,000,000 x 20, boosted trees": (long, boosted(), "trees"),
        "1,000,000 x 20, SVR of 100 rows": (long, SVR().fit(*friedman(100)), "kernel"),
        "1,000,000 x 20, ridge": (long, ridge, "linear"),
        "1,000,000 x 20, ridge by brute force": (long, ridge, "brute"),
        "2,000 x 2,000 to a PNG, forest": (wide, forest, 1),
        "2,000 x 2,000 to a PNG, forest, 1% stored": (wide, forest, 0.01),
        "2,000 x 2,000 to a PNG, ridge, 1% stored": (wide, Ridge(), 0.01),
        "2,000 x 2,000 to a PNG, perceptron": (
            wide,
            MLPRegressor(hidden_layer_sizes=[16], tol=1e9),
            1,
        ),
    }
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for work, case in cases.items():
            yield {"work": work} | pool.submit(*case).result()
