"""Every row has a place on a panel's axis, and each place holds the model's own prediction."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from sklearn_ice import ICEReport, summarize_features
from sklearn_ice import individual_conditional_expectation as ice
from tests.report.reading import finding, named, payload, slots


def table(seed, n=400):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "pay": np.where(rng.random(n) < 0.15, np.nan, rng.lognormal(5, 0.8, n)),
            "debt": rng.integers(0, 2, n) * rng.geometric(0.01, n),
            "kind": pd.Categorical(rng.zipf(1.3, n).clip(max=60).astype(str)),
        }
    )


def smooth(X):
    return np.log(X["pay"].fillna(9)) * np.log(2 + X["debt"]) + X["kind"].cat.codes % 3


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_the_slots_hold_every_row_and_the_models_average(seed):
    X = table(seed)
    model = smooth
    if seed % 2:
        model = HistGradientBoostingRegressor(max_iter=5).fit(X, smooth(X))
    predict = getattr(model, "predict", model)
    data = payload(ICEReport.from_estimator(model, X, subsample=20))
    for name in X:
        assert [sum(x.n_rows for x in slots(data, name, view)) for view in (0, -1)] == [len(X)] * 2
        drawn = [slot for slot in slots(data, name, -1) if slot.point is not None]
        assert sum(slot.n_rows for slot in drawn) == len(X)
        for slot in drawn[:: len(drawn) // 4 + 1] + drawn[-2:]:
            value = slot.text if name == "kind" else float(slot.text.replace("missing", "nan"))
            assert name == "kind" or not (
                value < X[name].min() - 1e-2 or value > X[name].max() + 1e-2
            )
            changed = X.assign(**{name: pd.Series([value] * len(X), dtype=X[name].dtype)})
            average = named(data, name)["series"][0][0]["average"][slot.point]
            assert average == pytest.approx(predict(changed).mean(), 1e-3)


def test_drawing_further_changes_no_figure():
    X = table(0)
    data = payload(ICEReport.from_estimator(smooth, X))
    for name, effect in summarize_features(ice(smooth, X))["effect"].items():
        assert named(data, name)["series"][0][0]["effect"] == pytest.approx(effect)


@pytest.mark.slow
@pytest.mark.parametrize("is_stored", [False, True])
def test_missing_values_without_a_curve_are_counted(is_stored):
    X = table(0)
    report = (
        ICEReport(ice(smooth, X))
        if is_stored
        else ICEReport.from_estimator(smooth, X, include_missing=False)
    )
    note = named(payload(report), "pay")["scales"][0]["views"][0]["note"]
    assert f"{X['pay'].isna().sum()} missing" in note


@pytest.mark.slow
def test_a_page_without_rows_keeps_the_shape_and_the_means_of_large_groups():
    X = table(0, 2000)
    y = smooth(X) + 5 * X["pay"].isna() + np.random.default_rng(0).normal(size=len(X))
    report = ICEReport.from_estimator(smooth, X, y=y, include_rows=False)
    data = payload(report)
    first, *_, last, missing = slots(data, "pay")
    assert X["pay"].dropna().between(first.place, last.place).mean() > 0.96
    assert missing[:3] == ("missing", "missing", X["pay"].isna().sum())
    bins = named(data, "pay")["series"][0][0]["outcomes"]
    assert bins[-1]["heights"][0] == pytest.approx(y[X["pay"].isna()].mean())
    assert (
        f"For {missing.n_rows} rows where pay is missing"
        in finding(report, "outcomes", feature="pay")["message"]
    )
    assert "1,000" not in report.html().split("<script")[0]


def test_no_mean_outcome_is_that_of_one_person():
    who = np.arange(3000) // 150
    X = pd.DataFrame({"a": who + np.random.default_rng(0).random(3000), "client_id": who})
    report = ICEReport.from_estimator(
        lambda X: X["a"], X, y=X["a"] + 77 * (who < 2), include_rows=False
    )
    assert named(payload(report), "a")["series"][0][0]["outcomes"] == []
    assert "For 300 rows" not in finding(report, "outcomes", feature="a")["message"]


def test_a_finding_on_outcomes_has_the_rows_that_it_counts():
    X = table(1).astype({"pay": "float32"})
    y = smooth(X) + 9 * (X["pay"].isna() | (X["pay"] > 300)) + 9 * (X["kind"] == "2")
    report = ICEReport.from_estimator(smooth, X, y=y)
    for name in ("pay", "kind"):
        found = finding(report, "outcomes", feature=name)
        target = payload(report)["findings"][found.name]
        assert len(target["rows"]) == found["rows"] > 0
        assert target["centring"] == "none"


@pytest.mark.slow
def test_without_rows_the_axes_do_not_tell_the_highest_value():
    def axes(factor):
        X = table(0)
        X.loc[X["pay"].idxmax(), "pay"] *= factor
        data = payload(ICEReport.from_estimator(smooth, X, y=X["debt"], include_rows=False))
        pay = named(data, "pay")
        return pay["scales"], [(x["x"], x["label"]) for x in pay["series"][0][0]["outcomes"]]

    assert axes(1) == axes(1.02)
