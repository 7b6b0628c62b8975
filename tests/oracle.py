"""The truth that every engine is held to: a plain loop over the model's own predict."""

import numpy as np
import pandas as pd
from scipy import sparse

from sklearn_ice import individual_conditional_expectation


def plain_loop(predict, X, position, grid):
    """Shape (prediction columns, rows, grid points)."""
    columns = []
    for value in grid:
        predicted = predict(with_value(X, position, value))
        predicted = np.hstack(predicted) if isinstance(predicted, list) else np.asarray(predicted)
        columns.append(predicted.reshape(X.shape[0], -1).T)
    return np.stack(columns, axis=-1).astype(float)


def with_value(X, position, value):
    if isinstance(X, pd.DataFrame):
        changed = X.copy()
        changed.isetitem(position, pd.Series([value] * len(X), X.index, X.dtypes.iloc[position]))
        return changed
    changed = X.toarray() if sparse.issparse(X) else X.copy()
    changed[:, position] = value
    return type(X)(changed) if sparse.issparse(X) else changed


def assert_conforms(model, X, engine, *, predict=None, tolerance=1e-10, **options):
    """Check every curve, the average, each row's own prediction, and which engine ran."""
    options.setdefault("grid_resolution", 7)
    if engine in ("trees", "linear", "kernel", "network", "bayes", "neighbors"):
        options.setdefault("method", engine)
    result = individual_conditional_expectation(model, X, **options)
    assert result.method == engine, result.fallback_reason
    predict = predict or getattr(model, result.response_method)
    names = list(getattr(X, "columns", (f"x{j}" for j in range(X.shape[1]))))
    n_outputs = len(result.output_names)  # of two classes, the positive one
    for name, curves in result.items():
        truth = plain_loop(predict, X, names.index(name), curves.grid_values)[-n_outputs:]
        margin = {"rtol": 0, "atol": tolerance * max(1, abs(truth).max())}
        np.testing.assert_allclose(curves.individual, truth, **margin, err_msg=str(name))
        np.testing.assert_allclose(curves.average, truth.mean(axis=1), **margin)
    own = np.reshape(predict(X), (X.shape[0], -1)).T[-n_outputs:]
    np.testing.assert_allclose(result.prediction, own, **margin)
    return result


def assert_steps_aside(model, X, reason, **options):
    """The curves are still right, and the result says why they took the slow way."""
    result = assert_conforms(model, X, "brute", **options)
    assert reason in result.fallback_reason
