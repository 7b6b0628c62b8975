import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from sklearn_ice import ICEReport, estimate_support
from sklearn_ice import individual_conditional_expectation as ice
from tests.report.reading import finding, payload


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 1, (300, 3)), columns=["dose", "weight", "noise"])
    return table.assign(site=rng.choice(["north", "south", "west"], 300))


def additive(X):
    return 3 * X["dose"] + X["weight"]


def test_a_plain_model_is_ranked_and_passes(X):
    report = ICEReport.from_estimator(additive, X)
    message = finding(report, "effect")["message"]
    assert message.startswith("dose and weight matter most.")
    assert "site has no effect. noise has no effect at the values tried, which span 99%" in message
    assert finding(report, "subgroups")["status"] == "passed"
    assert finding(report, "extrapolation")["status"] == "passed"


def test_the_rows_that_the_average_misleads_are_named_and_selected(X):
    is_west = X["site"] == "west"
    report = ICEReport.from_estimator(
        lambda X: X["dose"].where(X["site"] != "west", -X["dose"]), X, ["dose"], percentiles=(0, 1)
    )
    found = finding(report, "subgroups")
    assert found["rows"] == is_west.sum()
    assert "Looks at 1 of 4 features," in finding(report, "effect")["message"]
    change = f"\N{MINUS SIGN}{np.ptp(X['dose']):.2g}"
    assert f"by {change} for the {is_west.sum()} rows where site is west" in found["message"]
    assert payload(report)["findings"][found.name]["rows"] == np.flatnonzero(is_west).tolist()


@pytest.mark.slow
def test_the_bend_of_a_probability_is_not_called_an_interaction(X):
    report = ICEReport.from_estimator(
        lambda X: expit(4 * additive(X) - 8), X, output_scale="probability"
    )
    assert "the same factor" in finding(report, "subgroups", status="passed")["message"]


def test_extrapolation_is_that_of_estimate_support(X):
    result = ice(additive, X.assign(noise=X["dose"] + X["noise"] / 50, site=X["dose"] > 0.5))
    support = estimate_support(result, "dose")
    found = finding(ICEReport(result), "extrapolation", feature="dose")
    assert found["rows"] == (support.mean(axis=1) < 0.75).sum() > 0
    assert f"for {1 - support.mean():.0%} of the values tried" in found["message"]


def test_models_disagree_only_where_shapes_do(X):
    is_west = X["site"] == "west"
    models = {"old": additive, "new": lambda X: additive(X) - 6 * X["dose"] * (X["site"] == "west")}
    found = finding(ICEReport.from_estimator(models, X), "disagreement", feature="dose")
    assert found["rows"] == is_west.sum()
    shifted = ICEReport.from_estimator({"old": additive, "new": lambda X: additive(X) + 9}, X)
    assert finding(shifted, "disagreement")["status"] == "passed"
