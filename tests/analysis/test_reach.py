"""What matters is judged beyond the drawn grid, on rows that can be compared."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression

from sklearn_ice import (
    ICEDisplay,
    ICEReport,
    ICEResult,
    average_effects,
    compare_models,
    summarize_features,
)
from sklearn_ice import individual_conditional_expectation as ice
from tests.report.reading import finding

rng = np.random.default_rng(0)
X = pd.DataFrame({"u": rng.random(400), "v": rng.random(400), "w": np.arange(400) % 4})
X.loc[::25, "u"] = np.nan
PLACES = {
    "top": lambda u: u > 0.98,
    "bottom": lambda u: u < 0.02,
    "missing": lambda u: u.isna(),
}


def planted(place):
    return lambda X: X["v"] + 80 * PLACES[place](X["u"])


@pytest.mark.slow
@pytest.mark.parametrize("place", PLACES)
def test_an_effect_beyond_the_drawn_grid(place):
    result = ice(planted(place), X)
    assert np.ptp(result["u"].average) == 0
    file = io.BytesIO()
    result.save(file)
    truth = np.std(80 * PLACES[place](X["u"]))
    for one in (result, ICEResult.load(file), result.select(rows=slice(50))):
        assert summarize_features(one)["effect"]["u"] == pytest.approx(truth, rel=0.35)
    rivals = {"old": lambda X: X["v"], "new": planted(place)}
    assert finding(ICEReport.from_estimator(rivals, X), "disagreement")["feature"] == "u"
    difference = compare_models(rivals, X).difference("new", "old")
    assert summarize_features(difference).index[0] == "u"


@pytest.mark.slow
@pytest.mark.parametrize("place", PLACES)
def test_a_narrow_grid_is_named_and_passes_nothing(place):
    rivals = {"old": lambda X: X["v"], "new": planted(place)}
    report = ICEReport(compare_models(rivals, X, custom_values={"u": [0.3, 0.5, 0.7]}))
    assert "u has no effect at the values tried, which span 3" in " ".join(report.findings.message)
    assert finding(report, "disagreement")["status"] == "partial"


@pytest.mark.slow
def test_a_page_and_a_comparison_give_the_same_figures():
    def fitted(y):
        return HistGradientBoostingRegressor(max_iter=30, min_samples_leaf=4).fit(X, y)

    rivals = {"old": fitted(X["v"]), "new": fitted(planted("top")(X))}
    distance = compare_models(rivals, X).summary()["disagreement"]["u"]
    said = finding(ICEReport.from_estimator(rivals, X), "disagreement", feature="u")["message"]
    assert f"differ by {distance:.{2 if distance < 10 else 3}g}," in said


@pytest.mark.parametrize("n_rows", [60, 400])
@pytest.mark.parametrize("typo", [-9999, 9999])
def test_one_far_value_takes_neither_the_axis_nor_the_rank(n_rows, typo):
    table = X[:n_rows].assign(w=np.r_[typo, 1:n_rows] - np.r_[0, 1:n_rows] // 40 * 40)
    model = lambda X: X["w"] / 100 + X["v"]  # noqa: E731
    display = ICEDisplay.from_estimator(model, table, ["w", "v"], subsample=9)
    assert summarize_features(display.result).index[0] == "v"
    assert np.ptp(display.axes_[0, 0].get_xlim()) < 60


def test_a_what_if_has_the_effect_of_its_grid():
    result = ice(lambda X: X["v"], X.assign(v=0.0), ["v"], custom_values={"v": [-3, 0, 3]})
    assert summarize_features(result)["effect"].item() == pytest.approx(np.sqrt(6))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_figure_ranks_on_enough_rows_and_in_the_tails(seed):
    rng = np.random.default_rng(seed)
    wide = np.column_stack([rng.normal(size=(1000, 15)), rng.permutation(1000) < 6])

    def model(X):
        return X[:, :13].sum(axis=1) + 50 * X[:, 13] * X[:, 15] + 40 * (X[:, 14] > 2.1)

    result = ICEDisplay.from_estimator(model, wide, grid_resolution=3, kind="average").result
    assert {"x13", "x14"} <= set(result)
    assert summarize_features(ice(model, wide, [13]))["interacts_with"].item() == "x15"


def test_an_identifier_that_is_read_is_measured_and_named():
    table = X[["v"]].assign(order_id=rng.permutation(400))
    model = LinearRegression().fit(table, table["v"] + table["order_id"])
    assert summarize_features(ice(model, table)).index[0] == "order_id"
    report = ICEReport.from_estimator(model, table)
    assert "by 115" in finding(report, "identifiers", feature="order_id")["message"]
    said = finding(ICEReport.from_estimator(model, table, ["v"]), "identifiers")["message"]
    assert "not measured" in said
    assert list(ice(lambda X: X["v"], table).skipped) == ["order_id"]


def test_a_column_whose_only_news_is_a_gap_is_varied_if_it_is_read():
    curves = ice(planted("missing"), X.assign(u=X["u"] * 0))["u"]
    assert np.ptp(curves.average) == pytest.approx(80)


def slopes(X):
    return X["v"] * X["w"]


def gappy(X):
    return slopes(X).mask(X["w"] == 3)


@pytest.mark.filterwarnings("ignore:The .*predictions .*are not finite")
def test_models_are_compared_on_the_rows_that_all_of_them_have():
    both = {"whole": slopes, "gappy": gappy}
    assert not compare_models(both, X, ["v"]).difference(*both)["v"].average.any()
    effects = average_effects(both, X, ["v"])
    assert effects[["rows", "effect"]].nunique().tolist() == [1, 1]
    with pytest.raises(ValueError, match="'lost' gives no finite prediction"):
        compare_models({"whole": slopes, "lost": lambda X: X["v"] * np.nan}, X, ["v"])


@pytest.mark.filterwarnings("ignore:The .*predictions .*are not finite")
def test_an_average_does_not_move_as_rows_drop_out():
    curves = ice(lambda X: X["w"].where(X["v"] < 1.1 - X["w"] / 4), X, ["v"])["v"]
    assert np.ptp(curves.average) < 1e-12


def test_pd_results_are_those_that_were_drawn_or_none():
    table = rng.normal(size=(8000, 2))
    display = ICEDisplay.from_estimator(lambda X: X.prod(axis=1), table, [0], subsample=4)
    table[:] = table[::-1].copy()
    with pytest.raises(RuntimeError, match="has changed"):
        _ = display.pd_results


def test_extrapolation_is_not_judged_on_a_few_rows():
    twins = pd.DataFrame({"a": X["v"][:70], "b": X["v"][:70]})
    report = ICEReport.from_estimator(lambda X: X["a"] + X["b"], twins)
    assert finding(report, "extrapolation")["status"] == "unchecked"
