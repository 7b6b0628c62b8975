import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor
from sklearn.multioutput import MultiOutputClassifier

from sklearn_ice import ICEDisplay, ICEReport, ICEResult, compare_models, compare_outcomes
from sklearn_ice import individual_conditional_expectation as ice
from tests.samples import numbers

rng = np.random.default_rng(0)
X = pd.DataFrame({"u": rng.normal(size=2000), "kind": rng.choice(list("abc"), 2000)})
X.loc[::20, "u"] = np.nan


def truth(X):
    return expit(X["u"].fillna(0) - (X["kind"] == "b"))


Y = (rng.random(2000) < truth(X)).astype(int)


def outcomes(model, X, y, **options):
    return ICEReport.from_estimator(model, X, y=y, **options).findings.query("check == 'outcomes'")


def test_each_line_is_the_weighted_mean_of_its_rows(tmp_path):
    weights = rng.integers(1, 4, len(X))
    ice(truth, X, y=Y, sample_weight=weights, subsample=5).save(tmp_path / "a")
    result = ICEResult.load(tmp_path / "a")
    for name in X:
        table = compare_outcomes(result, name)
        assert table["rows"].sum() == len(X)
        for label, line in table.iterrows():
            rows = X[name].isna() if pd.isna(label) else X[name].map(lambda x, at=label: x in at)
            p, w = truth(X)[rows], weights[rows]
            stderr = np.sqrt(w**2 @ (p * (1 - p))) / w.sum()
            means = [np.average(x[rows], weights=w) for x in (Y, truth(X))]
            np.testing.assert_allclose(line, [rows.sum(), *means, stderr])
    assert len(compare_outcomes(result, "u")) == 11


def test_text_classes_on_the_scale_of_the_curves():
    rows, labels = numbers("multiclass")
    names = np.array(["low", "mid", "high"])[labels]
    model = LogisticRegression().fit(rows, names)
    table = compare_outcomes(ice(model, rows, y=names, response_method="log_odds"), 2, target="mid")
    frame = pd.DataFrame({"actual": names == "mid", "predicted": model.predict_proba(rows)[:, 2]})
    np.testing.assert_allclose(table[list(frame)], logit(frame.groupby(rows[:, 2]).mean()))
    with pytest.raises(ValueError, match=r"y holds 0, 1, 2, but the model's classes"):
        ice(model, rows, y=labels)


def test_several_outputs_and_models():
    rows, labels = numbers("multilabel")
    means = pd.DataFrame(labels).groupby(rows[:, 2]).mean()[1]
    for model in (LinearRegression(), MultiOutputClassifier(LogisticRegression())):
        both = compare_models(dict.fromkeys("ab", model.fit(rows, labels)), rows, y=labels)
        np.testing.assert_allclose(compare_outcomes(both, 2, target=1).loc["b", "actual"], means)


def test_the_figure_draws_the_table():
    display = ICEDisplay.from_estimator(truth, X, ["u"], y=Y, include_missing=True, centered=True)
    table, start = compare_outcomes(display.result, "u"), display.result["u"].average[0, 0]
    marks = {one.get_label(): one.get_offsets() for one in display.axes_[0, 0].collections}
    for name in ("actual", "predicted"):
        np.testing.assert_allclose(marks[f"_nolegend_{name}"][:, 1], table[name] - start)


def test_a_model_that_is_off_gets_a_finding_with_its_stretch():
    level, finding = outcomes(
        lambda X: truth(X).where(~(X["u"] > 0.5), 0.3), X, Y, features=["u"]
    ).to_dict("records")
    assert (finding["status"], finding["feature"], level["feature"]) == ("note", "u", None)
    assert "(570 rows)" in finding["message"]
    rows = X["u"] > X["u"].quantile(0.7, "lower")
    assert "too low" in level["message"]
    assert f"against an actual {Y[rows].mean():.2f}" in finding["message"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_a_right_model_stays_quiet(seed):
    rng = np.random.default_rng(seed)
    rows, years = rng.normal(size=(1500, 3)), rng.uniform(0.1, 2, 1500)

    def rate(X, exposure=1):
        return exposure * expit(X[:, 0] - 4)

    for y, options in [
        (rng.random(1500) < rate(rows), {}),
        (rng.poisson(rate(rows, years)), {"predict_params": {"exposure": years}}),
        (rng.poisson(rate(rows, years)) / years, {"sample_weight": years}),
    ]:
        assert outcomes(rate, rows, y, grid_resolution=3, **options)["status"].tolist() == [
            "passed"
        ]


def test_what_cannot_be_compared():
    rows, y = numbers()
    model = LinearRegression().fit(rows, y)
    for call, cause in [
        (lambda: ICEDisplay.from_estimator(model, rows, y), "as y=y"),
        (lambda: ice(model, rows, (y > 0) * 1), "as y=y"),
        (lambda: ice(model, rows, y=y[1:]), "119 entries"),
        (lambda: ice(model, rows, y=["a"] * 120), "predicts a number"),
        (lambda: ice(QuantileRegressor().fit(rows, y), rows, y=y), "quantile"),
        (lambda: compare_outcomes(ice(model, rows), 0), "with y="),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
