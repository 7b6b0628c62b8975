import lifelines
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.util import Surv

from sklearn_ice import (
    ICEDisplay,
    ICEReport,
    audit_model,
    average_effects,
    compare_outcomes,
    find_subgroups,
)
from sklearn_ice import individual_conditional_expectation as ice
from tests.oracle import plain_loop

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {"age": rng.normal(size=200), "nodes": rng.normal(size=200), "arm": rng.integers(0, 2, 200)}
)
END, CENSOR = rng.exponential(np.exp(-X @ [0.5, 0.8, -0.5])), rng.uniform(0, 4, 200)
Y = Surv.from_arrays(END < CENSOR, np.minimum(END, CENSOR))
FRAME = X.assign(event=Y["event"], time=Y["time"]).set_axis(rng.permutation(200))
TIMES = [2, 0.5]


def assert_survival(model, rows, predict):
    result = ice(model, rows, ["age", "arm"], times=TIMES, grid_resolution=4)
    assert result.output_names == ["surviving past 2", "surviving past 0.5"]
    for name, curves in result.items():
        truth = plain_loop(predict, rows, list(rows).index(name), curves.grid_values)
        np.testing.assert_allclose(curves.individual, truth, atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        CoxPHSurvivalAnalysis(),
        CoxnetSurvivalAnalysis(fit_baseline_model=True),
        make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis()),
        RandomSurvivalForest(4, random_state=0),
        make_pipeline(StandardScaler(), GradientBoostingSurvivalAnalysis(n_estimators=5)),
    ],
)
def test_scikit_survival_at_chosen_times(model):
    model.fit(X, Y)
    assert_survival(
        model, X[:40], lambda X: np.array([f(TIMES) for f in model.predict_survival_function(X)])
    )
    for kind in ("both", "average"):
        assert (
            "risk score"
            in ICEDisplay.from_estimator(model, X, [0], kind=kind).axes_[0, 0].get_ylabel().lower()
        )


@pytest.mark.parametrize(
    "fitter",
    [lifelines.CoxPHFitter(), lifelines.CoxPHFitter(strata=["arm"]), lifelines.WeibullAFTFitter()],
)
def test_lifelines_at_chosen_times(fitter):
    fitter.fit(FRAME, "time", "event")
    assert_survival(
        fitter,
        FRAME,
        lambda X: fitter.predict_survival_function(X, times=sorted(TIMES)).loc[TIMES, X.index].T,
    )
    result = ice(fitter, FRAME, times=1, grid_resolution=9)
    assert list(result) == list(X)
    assert not find_subgroups(result, "age").rules
    assert ice(fitter, FRAME, ["age"], grid_resolution=3).quantity.name in (
        "relative risk",
        "median survival time",
    )


def test_actual_survival_is_kaplan_meiers():
    model = CoxPHSurvivalAnalysis().fit(X, Y)
    for y in (Y, FRAME[["time", "event"]].to_numpy(float)):
        table = compare_outcomes(ice(model, X, times=TIMES, y=y), "arm", target=2)
        for arm, rows in FRAME.groupby("arm"):
            estimate = lifelines.KaplanMeierFitter().fit(rows["time"], rows["event"])
            assert table.loc[arm, "actual"] == pytest.approx(estimate.predict(2))
    findings = ICEReport.from_estimator(model, X, times=TIMES, y=Y).findings
    assert set(findings.query("check in ['outcomes', 'subgroups']")["status"]) == {"passed"}


def test_survival_is_no_decision_but_has_effects():
    model = CoxPHSurvivalAnalysis().fit(X, Y)
    assert audit_model(model, X, times=[0.01], protected=["arm"])["status"].item() == "failed"
    assert (average_effects(model, X, ["arm"], times=TIMES)["effect"] > 0).all()


def test_times_that_do_not_fit():
    model = CoxPHSurvivalAnalysis().fit(X, Y)
    for estimator, options, cause in [
        (model, {"times": [99]}, "only up to time"),
        (model, {"times": [1, 1]}, "distinct"),
        (model, {"y": Y}, "Pass times"),
        (model, {"times": [1], "y": Y["time"]}, "two columns"),
        (Ridge().fit(X, END), {"times": [1]}, "needs a survival function"),
    ]:
        with pytest.raises(ValueError, match=cause):
            ice(estimator, X, **options)
