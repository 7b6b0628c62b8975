"""Small seeded data sets."""

import numpy as np
import pandas as pd
import pytest


def seeds(count, *, quick):
    """Parameters for a test, of which all but the first few are slow."""
    return [pytest.param(x, marks=() if x < quick else pytest.mark.slow) for x in range(count)]


def numbers(task="regression", *, n_rows=120, gaps=False, seed=0):
    """Two floats, a count and a mostly-zero column, and a target in which they interact."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    X[:, 2] = rng.integers(0, 6, n_rows)
    X[:, 3] *= rng.random(n_rows) < 0.4
    y = X[:, 0] * (X[:, 2] - 2) + np.sin(2 * X[:, 1]) + X[:, 3] + rng.normal(0, 0.2, n_rows)
    if gaps:
        is_gap = rng.random((n_rows, 2)) < 0.15
        X[:, :2][is_gap] = np.nan
        y += is_gap @ [2, -2]
    return X, target(y, task)


def table(task="regression", *, n_rows=150, dtype="category", gaps=True, seed=0):
    """A frame with floats, integers and two columns of levels, not in that order."""
    rng = np.random.default_rng(seed)
    job = rng.choice(["nurse", "clerk", "smith", "pilot", "actor"], n_rows, p=[0.24] * 4 + [0.04])
    X = pd.DataFrame(
        {
            "income": rng.lognormal(3, 0.5, n_rows),
            "job": job.astype(object),
            "age": rng.integers(18, 70, n_rows),
            "home": rng.choice(["rent", "own"], n_rows).astype(object),
        },
        index=rng.permutation(n_rows) + 1000,
    )
    slope = np.where(X["job"].isin(["nurse", "pilot"]), 0.1, -0.1)
    y = slope * X["income"] + 0.05 * X["age"] + (X["home"] == "own") + rng.normal(0, 0.2, n_rows)
    if gaps:
        X.loc[rng.random(n_rows) < 0.1, "income"] = np.nan
        X.loc[rng.random(n_rows) < 0.1, "job"] = np.nan
    return X.astype({"job": dtype, "home": dtype}), target(y.to_numpy(), task)


def target(y, task):
    return {
        "regression": y,
        "positive": np.exp(y / 4),
        "share": 1 / (1 + np.exp(-y)),
        "binary": (y > np.median(y)).astype(int),
        "multiclass": np.digitize(y, np.quantile(y, [0.3, 0.7])),
        "multioutput": np.column_stack([y, abs(y)]),
        "multilabel": np.column_stack([y > np.median(y), abs(y) > np.median(abs(y))]).astype(int),
    }[task]
