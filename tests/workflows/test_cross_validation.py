"""The dict of `cross_validate`, wherever one model goes."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GroupKFold,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_validate,
)
from sklearn.tree import DecisionTreeRegressor

from sklearn_ice import (
    ICEDisplay,
    ICEReport,
    ICEResult,
    audit_model,
    average_effects,
    compare_models,
    compare_outcomes,
    find_flips,
    find_reversals,
    h_statistic,
)
from sklearn_ice import individual_conditional_expectation as ice

N_ROWS = 120
SPLITTERS = {
    "shuffled": KFold(3, shuffle=True, random_state=0),
    "repeated": RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    "drawn": ShuffleSplit(3, test_size=0.3, random_state=0),
    "grouped": list(GroupKFold(3).split(range(N_ROWS), groups=np.arange(N_ROWS) % 7)),
    "in time": TimeSeriesSplit(3),
}


def sample(n_rows=N_ROWS, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), 1000 - np.arange(n_rows), list("abc"))
    return X, X["a"] - X["b"] / 2 + rng.normal(size=n_rows)


def validated(model, X, y, splitter=5):
    keywords = {"return_estimator": True, "return_indices": True, "scoring": lambda *_: 0}
    return cross_validate(model, X, y, cv=splitter, **keywords)


def held_out(cv, function):
    """Each held-out position, in order, and what `function(model, positions)` gives for it."""
    tests = cv["indices"]["test"]
    positions = np.concatenate(tests)
    order = np.argsort(positions, kind="stable")
    return positions[order], np.concatenate(list(map(function, cv["estimator"], tests)))[order]


def curves_of(predict, X, grid):
    return np.column_stack([predict(X.assign(a=value)) for value in grid])


X, y = sample()


@pytest.fixture(scope="module", params=SPLITTERS)
def cv(request):
    model = HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=3)
    return validated(model, X, y, SPLITTERS[request.param])


@pytest.mark.parametrize("method", ["trees", "brute"])
def test_each_curve_is_from_the_model_that_did_not_see_its_row(cv, method):
    weights = np.arange(N_ROWS) % 4
    result = ice(cv, X, ["a"], grid_resolution=5, method=method, sample_weight=weights)
    curves = result["a"]
    grid = curves.grid_values
    rows, expected = held_out(cv, lambda model, at: curves_of(model.predict, X.iloc[at], grid))
    assert_array_equal(result.row_indices, rows)
    assert_allclose(curves.individual[0], expected, atol=1e-12)
    assert_allclose(curves.average[0], np.average(expected, 0, weights[rows]), atol=1e-12)
    assert result.rows.equals(X.iloc[rows])
    assert result.method == method
    assert result.provenance["rows"] == {"given": N_ROWS, "evaluated": len(rows), "kept": len(rows)}
    for model, average in zip(cv["estimator"], curves.fold_averages, strict=True):
        every = curves_of(model.predict, X.iloc[rows], grid)
        assert_allclose(average[0], np.average(every, 0, weights[rows]), atol=1e-12)


@pytest.mark.slow
def test_pairs_local_effects_and_few_kept_rows_follow_the_held_out_rows(cv):
    options = {"grid_resolution": 4, "ale": 3, "subsample": 5}
    fast, slow = (ice(cv, X, [("a", "b")], method=x, **options) for x in ("auto", "brute"))
    assert_allclose(fast["a"].average, slow["a"].average, atol=1e-12)
    assert_allclose(fast["a"].ale.values, slow["a"].ale.values, atol=1e-12)
    assert_allclose(fast.pairs["a", "b"].average, slow.pairs["a", "b"].average, atol=1e-12)
    a, b = (grid[1] for grid in fast.pairs["a", "b"].grid_values)
    _, cells = held_out(cv, lambda model, at: model.predict(X.iloc[at].assign(a=a, b=b)))
    assert fast.pairs["a", "b"].average[0, 1, 1] == pytest.approx(cells.mean())


@pytest.mark.slow
def test_an_audit_asks_each_model_about_its_own_rows(cv):
    def reversals(model, at):
        found = find_reversals(model, X.iloc[at], "a", reference=X)
        return found["reversal"].reindex(X.index[at]).to_numpy()

    rows, expected = held_out(cv, reversals)
    is_whole = len(set(rows)) == N_ROWS
    [line] = audit_model(cv, X, monotone={"a": 1}).itertuples()
    assert (line.status, line.exact, line.of_rows) == ("failed", True, len(rows))
    assert line.rows == np.isfinite(expected).sum()
    assert ("Covers only" in line.message) != is_whole
    if is_whole:
        found = find_reversals(cv, X, "a")
        assert_allclose(np.sort(found["reversal"]), np.sort(expected[np.isfinite(expected)]))
        assert_array_equal(X.index[found["position"]], found.index)


def test_rows_that_no_split_held_out_keep_a_check_from_passing():
    for name, status in [("repeated", "passed"), ("drawn", "partial"), ("in time", "partial")]:
        cv = validated(LinearRegression(), X, y, SPLITTERS[name])
        assert audit_model(cv, X, monotone={"a": 1})["status"].item() == status


def test_effects_are_out_of_sample_with_the_grouped_jackknife():
    cv = validated(DecisionTreeRegressor(max_depth=3, random_state=0), X, y)
    [line] = average_effects(cv, X, {"a": lambda X: X["a"] + 1}).itertuples()

    def effects(model, at=slice(None)):
        return model.predict(X.iloc[at].assign(a=X["a"] + 1)) - model.predict(X.iloc[at])

    assert line.effect == pytest.approx(held_out(cv, effects)[1].mean())
    stderr = np.sqrt(4 * np.var([effects(model).mean() for model in cv["estimator"]]))
    assert line.high - line.effect == pytest.approx(stats.t.ppf(0.975, 4) * stderr)


@pytest.mark.slow
def test_what_users_give_for_each_row_follows_a_row_that_is_held_out_twice():
    cv = validated(LinearRegression(), X, y, SPLITTERS["repeated"])
    bump = np.arange(N_ROWS) % 2
    table = average_effects(cv, X, {"a": lambda X: X["a"] + bump}, by=bump)
    assert table["rows"].tolist() == [N_ROWS] * 2
    assert abs(table["effect"][0]) < 1e-12 < table["effect"][1]
    flips = find_flips(cv, X, "a", threshold=0, limits=(X["a"], X["a"] + 0.5))
    assert flips["change"].between(0, 0.5).all()
    assert_array_equal(flips["observed"], X["a"].iloc[flips["position"]])
    display = ICEDisplay.from_cv_results(cv, X, highlight=[7], color_by=bump, subsample=4)
    assert display.result.select(rows=[7]).row_indices.tolist() == [7, 7]


@pytest.mark.slow
def test_outcomes_are_beside_held_out_predictions_and_count_each_row_once():
    tree = DecisionTreeRegressor(random_state=0)
    flags = X.assign(c=X["c"] > 0)
    table = compare_outcomes(ice(validated(tree, flags, y), flags, y=y), "c")
    predicted = pd.Series(cross_val_predict(tree, flags, y), X.index)
    assert_allclose(table["predicted"], predicted.groupby(flags["c"]).mean())
    twice = validated(tree, flags, y, list(KFold(5).split(X)) * 2)
    pd.testing.assert_frame_equal(compare_outcomes(ice(twice, flags, y=y), "c"), table)


@pytest.mark.slow
def test_each_fold_decides_by_its_own_threshold():
    cv = validated(LogisticRegression(), X, y > 0, 2)
    cv["estimator"] = [
        FixedThresholdClassifier(LogisticRegression(), threshold=bar).fit(
            X.iloc[at], y.iloc[at] > 0
        )
        for bar, at in zip([0.3, 0.7], cv["indices"]["train"])
    ]
    flips = find_flips(cv, X, "a")
    bars = np.where(np.isin(flips["position"], cv["indices"]["test"][0]), 0.3, 0.7)
    assert_allclose(flips["new_prediction"], bars, atol=1e-4)
    with pytest.raises(ValueError, match="Ask the model itself"):
        find_flips(ice(cv, X, ["a"], custom_values={"a": [0, 1]}), "a")


def test_differences_between_folds_are_no_interaction():
    assert h_statistic(validated(LinearRegression(), X, y), X)["h2"].max() == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "splitter", [TimeSeriesSplit(4), TimeSeriesSplit(4, max_train_size=20), ShuffleSplit(1)]
)
def test_splits_in_time_and_a_single_split_give_no_interval(splitter):
    cv = validated(LinearRegression(), X, y, splitter)
    display = ICEDisplay.from_cv_results(cv, X, features=["a"])
    assert display.result["a"].interval is None
    assert not any("interval" in one.get_label() for one in display.axes_[0, 0].collections)
    assert average_effects(cv, X)[["low", "high"]].isna().all(axis=None)


@pytest.mark.slow
def test_the_band_is_centred_with_the_curves_and_is_stored():
    cv = validated(HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=3), X, y > 0)
    display = ICEDisplay.from_cv_results(cv, X, y > 0, features=["a"], centered=True)
    curves = display.result["a"]
    changes = curves.fold_averages - curves.fold_averages[..., :1]
    margin = stats.t.ppf(0.975, 4) * 2 * changes.std(axis=0)
    low, high = curves.centered().interval
    assert_allclose(
        [high - low, (high + low) / 2], [2 * margin, curves.centered().average], atol=1e-12
    )
    [band] = [one for one in display.axes_[0, 0].collections if "interval" in one.get_label()]
    heights = band.get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == pytest.approx((low.min(), high.max()))

    file = io.BytesIO()
    display.result.save(file)
    for stored in (ICEResult.load(file), pickle.loads(pickle.dumps(display.result))):
        assert_array_equal(stored["a"].interval, curves.interval)
    assert display.result.select(rows=slice(9))["a"].interval is None


@pytest.mark.slow
def test_a_cross_validation_can_be_a_rival_and_makes_a_report(cv):
    whole = LinearRegression().fit(X, y)
    comparison = compare_models({"cv": cv, "whole": whole}, X, ["a"], grid_resolution=3)
    rows = comparison["cv"].row_indices
    assert_allclose(comparison["whole"].prediction[0], whole.predict(X)[rows])
    report = ICEReport.from_estimator(cv, X, ["a"], y=y, monotone={"a": 1}, threshold=0)
    checks = report.findings.query("check == 'monotone'")
    assert checks["message"].item() == audit_model(cv, X, monotone={"a": 1})["message"].item()
    assert f"held out in {len(cv['estimator'])} splits" in report.html()


@pytest.mark.parametrize("call", [ICEDisplay.from_cv_results, ice, average_effects])
def test_errors_name_the_keyword_to_add(call):
    with pytest.raises(ValueError, match=r"with return_indices=True\."):
        call(cross_validate(LinearRegression(), X, y, return_estimator=True), X)
    with pytest.raises(ValueError, match=r"with return_estimator=True\."):
        call(cross_validate(LinearRegression(), X, y, return_indices=True), X)
    for other in (X[:-1], pd.concat([X, X])):
        with pytest.raises(ValueError, match="Pass the X that cross_validate was given"):
            call(validated(LinearRegression(), X, y), other)


def test_a_fold_that_lacks_a_class_is_refused():
    labels = np.where(np.arange(N_ROWS) < 5, 2, y > 0)
    with pytest.raises(ValueError, match="StratifiedKFold"):
        ice(validated(LogisticRegression(), X, labels, KFold(3)), X)


@pytest.mark.slow
@pytest.mark.parametrize("splitter", [KFold(5), ShuffleSplit(10, test_size=0.2, random_state=0)])
def test_the_band_and_the_interval_of_an_effect_hold_the_truth(splitter):
    def truth(X):
        return expit(X["a"] - X["b"] / 2)

    held = []
    for seed in range(200):
        X, _ = sample(400, seed)
        y = np.random.default_rng(seed + 1000).random(400) < truth(X)
        cv = validated(LogisticRegression(C=1e6), X, y, splitter)
        grid = {"custom_values": {"a": [-1, 1]}}
        curves = ice(cv, X, ["a"], **grid)["a"]
        low, high = curves_of(truth, X, [-1, 1]).mean(axis=0)
        [effect] = average_effects(cv, X, ["a"], **grid).itertuples()
        ends = [curves.interval[:, 0, 1], curves.centered().interval[:, 0, 1], effect[-2:]]
        held.append([a <= x <= b for (a, b), x in zip(ends, [high, high - low, high - low])])
    assert_allclose(np.mean(held, axis=0), 0.94, atol=0.05)


@pytest.mark.parametrize("n_rows", [40, 6_000])
def test_each_splits_average_is_its_models_own_on_few_rows_and_on_many(n_rows):
    X, y = sample(n_rows)
    cv = validated(LinearRegression(), X, y, 2)
    curves = ice(cv, X, ["a"], subsample=10)["a"]
    points = slice(None, None, 33)
    for model, [average] in zip(cv["estimator"], curves.fold_averages, strict=True):
        expected = curves_of(model.predict, X, curves.grid_values[points]).mean(axis=0)
        assert_allclose(average[points], expected, atol=1e-12)
