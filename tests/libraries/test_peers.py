"""Our numbers equal those of the libraries that validators already trust."""

import marginaleffects
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from model_diagnostics.calibration import compute_bias, compute_marginal

from sklearn_ice import average_effects, compare_outcomes
from sklearn_ice import individual_conditional_expectation as ice

rng = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "x": rng.normal(size=600),
        "flag": 1.0 * rng.integers(0, 2, 600),
        "arm": rng.choice(["a", "b"], 600),
    }
)
DATA["y"] = (rng.logistic(size=600) < DATA["x"] + DATA["flag"] - (DATA["arm"] == "a")).astype(int)
FIT = smf.logit("y ~ x + flag + arm", DATA).fit(disp=0)


def test_a_flag_has_statsmodels_marginal_effect():
    theirs = FIT.get_margeff(dummy=True).summary_frame()["dy/dx"]
    assert average_effects(FIT, DATA, ["flag"])["effect"].item() == pytest.approx(theirs["flag"])
    nudged = average_effects(FIT, DATA, {"x": lambda X: X["x"] + 1e-6})
    assert nudged["effect"].item() / 1e-6 == pytest.approx(theirs["x"], rel=1e-5)


def test_effects_by_segment_are_those_of_marginaleffects():
    data = DATA.assign(x=(10 * DATA["x"]).astype(int), flag=DATA["flag"].astype(int))
    fit = smf.logit("y ~ x + flag + arm", data.astype({"arm": "category"})).fit(disp=0)
    ends = data["x"].quantile([0.25, 0.75], "nearest").tolist()
    theirs = marginaleffects.avg_comparisons(fit, variables={"x": ends}, by="arm").sort("arm")
    ours = average_effects(fit, data, ["x"], by="arm")
    np.testing.assert_allclose(ours["effect"], theirs["estimate"])


@pytest.mark.parametrize("name", ["x", "arm"])
def test_outcomes_are_those_of_model_diagnostics(name):
    weights = rng.uniform(0.5, 2, 600) if name == "arm" else None
    ours = compare_outcomes(ice(FIT, DATA, y=DATA["y"], sample_weight=weights), name)
    given = {
        "y_obs": DATA["y"],
        "y_pred": FIT.predict(DATA),
        "weights": weights,
        "n_bins": 10,
        "bin_method": "quantile",
    }
    means = compute_marginal(X=pl.from_pandas(DATA), feature_name=name, **given)
    np.testing.assert_allclose(
        ours[["rows", "actual", "predicted"]], means[["count", "y_obs_mean", "y_pred_mean"]]
    )
    bias = compute_bias(feature=pl.from_pandas(DATA[name]), **given)
    # It takes the variance from the residuals, and we from the probabilities.
    np.testing.assert_allclose(ours["stderr"], bias["bias_stderr"], rtol=0.35)
