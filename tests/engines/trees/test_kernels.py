"""What the kernels must get right whatever the library: any grid, any row_sweep, any leaves."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from scipy import sparse
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from sklearn_ice import individual_conditional_expectation
from sklearn_ice._data import as_table
from sklearn_ice._engines import base, trees
from sklearn_ice._engines.base import Job, RowSweep, Sweep
from sklearn_ice._engines.trees import kernels
from sklearn_ice._model import Predictor
from tests.oracle import plain_loop
from tests.samples import numbers, table


def job_for(model, grid, sweeps=(), **options):
    return Job(Predictor.of(model, "auto"), as_table(grid), sweeps, 1, "trees", 2, **options)


def assert_any_change(model, X, columns, n_points, rng, tolerance=1e-12):
    """Each cell takes the changed columns from a row drawn at random."""
    rows, job = as_table(X), job_for(model, X[:1], (Sweep("own", (), 1),))
    own = np.arange(len(rows)).repeat(n_points)
    cells = rows.mix(own, rows, rng.integers(len(rows), size=len(own)), columns)
    row_sweep = RowSweep(np.array(columns, int), cells.narrowed(columns), n_points)
    found = trees.build(job).row_sweep_curves(rows, row_sweep)
    truth = job.predictor.predict(cells).T.reshape(found.shape)
    np.testing.assert_allclose(found, truth, rtol=0, atol=tolerance)


def random_model(rng, seed):
    task = ["regression", "multiclass", "binary"][seed % 3]
    X, y = numbers(task, n_rows=rng.integers(30, 300), gaps=seed % 2, seed=seed)
    if seed % 4 == 3:
        kind = HistGradientBoostingClassifier if seed % 3 else HistGradientBoostingRegressor
        return kind(max_iter=3, min_samples_leaf=2, categorical_features=[2]).fit(X, y), X
    kind = RandomForestClassifier if seed % 3 else RandomForestRegressor
    return kind(3, max_depth=rng.integers(1, 14), random_state=seed).fit(X, y), X


@pytest.mark.parametrize("seed", range(12))
def test_changes_that_differ_from_row_to_row(seed):
    rng = np.random.default_rng(seed)
    model, X = random_model(rng, seed)
    columns = sorted(rng.permutation(4)[: seed % 5])
    assert_any_change(model, X, columns, [1, 5, 64, 65, 130][rng.integers(5)], rng)


@pytest.mark.parametrize(
    "model",
    [
        HistGradientBoostingRegressor(max_iter=4, min_samples_leaf=3),
        LGBMRegressor(n_estimators=4, min_data_per_group=3, cat_smooth=1, verbose=-1, n_jobs=1),
        XGBRegressor(n_estimators=4, enable_categorical=True, n_jobs=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_changed_levels_and_gaps(model):
    X, y = table(dtype=pd.CategoricalDtype())
    assert_any_change(model.fit(X, y), X, [1, 2], 9, np.random.default_rng(0), 1e-5)


def test_changed_sparse_entries():
    X, y = numbers()
    X = sparse.csr_array(X)
    model = XGBRegressor(n_estimators=4, n_jobs=1).fit(X, y)
    assert_any_change(model, X, [2, 3], 9, np.random.default_rng(0), 1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_sweeps_of_several_columns_in_no_order(seed):
    rng = np.random.default_rng(seed)
    model, X = random_model(rng, seed)
    sweeps = Sweep("a", (0, 2), 150), Sweep("own", (), 1), Sweep("b", (3,), rng.integers(1, 150))
    job = job_for(model, X[rng.integers(len(X), size=150)], sweeps)
    rows = as_table(X[:70])
    points, row_numbers = np.divmod(np.arange(job.starts[-1] * len(rows)), len(rows))
    found = trees.build(job).curves(rows)[:, row_numbers, points]
    truth = job.predictor.predict(job.cells(rows, row_numbers, points))
    np.testing.assert_allclose(found.T, truth, rtol=0, atol=1e-12)


@pytest.mark.parametrize("sentinel", [0, 1e9, 1e18, -1e150])
@pytest.mark.parametrize("model", [DecisionTreeRegressor(), RandomForestRegressor(5)], ids=repr)
def test_no_leaf_leaves_a_trace_in_other_cells(model, sentinel):
    X, y = numbers()
    y = np.maximum(y - np.median(y), 0)
    y[X[:, 0].argmin()] = sentinel
    model.set_params(random_state=0).fit(X, y)
    result = individual_conditional_expectation(model, X, percentiles=(0, 1), grid_resolution=9)
    assert result.method == "trees"
    for j, curves in enumerate(result.values()):
        truth = plain_loop(model.predict, X, j, curves.grid_values)
        np.testing.assert_allclose(curves.individual, truth, rtol=1e-9, atol=0)


def test_all_kernels_give_the_same_bits(monkeypatch):
    X, y = numbers(gaps=True)
    model = HistGradientBoostingRegressor(max_iter=10, min_samples_leaf=3).fit(X, y)
    found = individual_conditional_expectation(model, X)
    monkeypatch.setattr(kernels, "MAX_NODES", 0)
    for small_job in (0, np.inf):
        monkeypatch.setattr(base, "SMALL_JOB", small_job)
        for name, curves in individual_conditional_expectation(model, X).items():
            np.testing.assert_array_equal(curves.individual, found[name].individual)


def test_a_model_is_read_once_for_all_jobs_of_a_call():
    X, y = numbers()
    model, cache = DecisionTreeRegressor().fit(X, y), {}
    first, second = (
        trees.build(job_for(model, X[:3], (Sweep(j, (j,), 3),), cache=cache)) for j in (0, 1)
    )
    assert first.ensemble is second.ensemble
