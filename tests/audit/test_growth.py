"""The shortcuts that keep large audits from growing faster than their work."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge

from sklearn_ice import audit_model, find_flips, find_reversals
from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._audit import of_model
from sklearn_ice._compute import sorting

rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.normal(size=150), "b": rng.normal(size=150), "n": rng.permutation(150)})
y = X["a"] + X["n"] / 50 + rng.normal(size=150)
X.loc[::11, "a"] = np.nan


@pytest.mark.slow
@pytest.mark.parametrize("feature", ["a", "n"])
@pytest.mark.parametrize("is_limited", [False, True])
def test_each_row_s_own_steps_give_the_answer_of_the_whole_grid(feature, is_limited, monkeypatch):
    regressor = RandomForestRegressor(6, random_state=0).fit(X, y)
    classifier = RandomForestClassifier(6, random_state=0).fit(X, y > 1.5)
    width = X[feature].std()
    limits = (X[feature].fillna(0) - width, X[feature].fillna(0) + width) if is_limited else None

    def answers():
        return [
            find_reversals(regressor, X, feature, limits=limits),
            find_flips(classifier, X, feature, limits=limits),
            find_flips(classifier, X, feature, threshold=0.5, limits=limits),
            find_flips(regressor, X, feature, threshold=1.5, direction="up", limits=limits),
        ]

    whole_falls, *whole_flips = answers()
    monkeypatch.setattr(of_model, "_MOST_STEPS", 4)
    falls, *flips = answers()
    for ours, theirs in zip(flips, whole_flips):
        pd.testing.assert_frame_equal(ours, theirs)
    assert_allclose(falls["reversal"].sort_index(), whole_falls["reversal"].sort_index())
    rows = X.loc[falls.index]
    start, end = (regressor.predict(rows.assign(**{feature: falls[x]})) for x in ("start", "end"))
    assert_allclose(start - end, falls["reversal"])


@pytest.mark.slow
@pytest.mark.parametrize("response", ["predict_proba", "log_odds"])
def test_the_peak_of_a_middle_class_is_found_exactly(response):
    rows = X.dropna()[["a", "b"]]
    model = LogisticRegression().fit(rows, np.digitize(rows["a"] + rows["b"] / 3, [-1, 0, 1]))
    assert audit_model(model, rows, monotone={"a": 1})["exact"].all()
    grid = {"a": np.linspace(rows["a"].min(), rows["a"].max(), 4001)}
    dense = ice(model, rows, ["a"], custom_values=grid, method="brute", response_method=response)
    for target, curves in enumerate(dense["a"].individual):
        found = find_reversals(model, rows, "a", target=target, response_method=response)
        falls = (np.maximum.accumulate(curves, axis=1) - curves).max(axis=1)
        assert_allclose(found["reversal"].reindex(rows.index, fill_value=0), falls, atol=1e-5)


def test_a_long_array_gets_the_same_grids_and_averages(monkeypatch):
    array = np.column_stack([X["b"], X["n"], X["n"] % 3 == 0, X["n"] % 3 == 1, X["n"] % 3 == 2])
    model = Ridge().fit(array, y)
    weights = X["n"] % 4
    expected = ice(model, array, sample_weight=weights, method="brute")
    monkeypatch.setattr(sorting, "_LONG", 10)
    monkeypatch.setattr(sorting, "_BYTES_AT_ONCE", 1)
    monkeypatch.setattr(sorting, "_BYTES_A_ROW", 16)
    before = array.copy()
    for name, curves in ice(model, array, sample_weight=weights, subsample=5).items():
        assert curves.grid_values.tolist() == expected[name].grid_values.tolist()
        assert curves.counts.tolist() == expected[name].counts.tolist()
        assert_allclose(curves.average, expected[name].average)
    assert (array == before).all()


def test_grids_do_not_hold_a_copy_of_all_the_data():
    array = np.random.default_rng(0).random((70_000, 120))
    model = Ridge().fit(array[:200], array[:200, 0])
    tracemalloc.start()
    ice(model, array, subsample=10, max_samples=100, grid_resolution=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < array.nbytes / 2


def test_a_search_asks_no_more_often_for_curves_with_more_extremes():
    def count_calls(frequency):
        calls = []

        def model(X):
            calls.append(len(X))
            return np.sin(frequency * X[:, 0] + X[:, 1])

        rows = np.random.default_rng(0).random((20, 2))
        return find_reversals(model, rows, 0)["reversal"].max(), len(calls)

    (_, for_few), (largest, for_many) = count_calls(2), count_calls(60)
    assert for_many == for_few
    assert largest == pytest.approx(2, abs=1e-9)
