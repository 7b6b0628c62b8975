"""Every interval and every test of chance, in a seeded simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from sklearn_ice import ICEReport, average_effects, compare_outcomes
from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._analysis.calibration import find_misfits, levels_of
from tests.report.reading import finding


def accusations(model, X, y, **options):
    """The features along which a report would call the model off; None stands for its level."""
    result = ice(model, X, y=y, grid_resolution=2, subsample=1, **options)
    outcomes = {name: curves.outcomes for name, curves in result.items()}
    found = {one.feature for one in find_misfits(outcomes)[0]}
    return found | {None for level in levels_of(outcomes) if level.is_off}


def risk(X, slope=0.5):
    return expit(slope * X[:, 0] + X[:, 1:] @ np.linspace(-0.4, 0.4, X.shape[1] - 1) - 1)


@pytest.mark.slow
def test_a_right_model_is_seldom_accused_and_a_wrong_slope_is_found():
    n_accused = n_found = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2500, 12))
        n_accused += bool(accusations(risk, X, rng.random(2500) < risk(X)))
        n_found += "x0" in accusations(risk, X, rng.random(2500) < risk(X, 0.85))
    assert n_accused <= 2
    assert n_found >= 34


KINDS = {
    "rare events": lambda rng, mean: rng.random(len(mean)) < mean,
    "rare counts": lambda rng, mean: rng.poisson(mean),
    "claims": lambda rng, mean: rng.poisson(mean) * rng.gamma(2, 0.5, len(mean)),
    "amounts": lambda rng, mean: mean + rng.standard_t(5, len(mean)),
}


@pytest.mark.slow
@pytest.mark.parametrize("spread", [0, 1.2])
@pytest.mark.parametrize("kind", KINDS)
def test_standard_errors_hold_with_weights_and_rare_events(kind, spread):
    def mean(X):
        return 0.01 + 0.03 * X[:, 0]

    errors = []
    n_accused = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.random((2000, 2))
        options = {"y": KINDS[kind](rng, mean(X)), "sample_weight": rng.lognormal(0, spread, 2000)}
        bins = compare_outcomes(ice(mean, X, grid_resolution=2, **options), 0)
        errors += list(abs(bins["actual"] - bins["predicted"]) / bins["stderr"])
        n_accused += bool(accusations(mean, X, **options))
    assert 0.88 < np.mean(np.array(errors) < 2) < 0.995
    assert n_accused <= 2


@pytest.mark.parametrize("shift", [lambda p: p * 0.6, lambda p: p / (3 - 2 * p), lambda p: p + 0.2])
def test_a_gap_in_the_level_is_told_once(shift):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 3))
    assert accusations(risk, X, rng.random(5000) < shift(risk(X))) == {None}


@pytest.mark.slow
@pytest.mark.parametrize(("n_rows", "gap"), [(12, 1000), (200, 1000), (400, 0.3)])
def test_no_gap_is_waved_through(n_rows, gap):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4))
    y = 100 * X[:, 0] + rng.normal(size=n_rows)
    report = ICEReport.from_estimator(lambda X: 100 * X[:, 0] + gap, X, y=y)
    assert "On the whole, the prediction is too high" in finding(report, "outcomes")["message"]


@pytest.mark.slow
def test_a_table_too_small_to_tell():
    X = np.random.default_rng(0).normal(size=(300, 2))

    def status(model, X, y, **options):
        return finding(ICEReport.from_estimator(model, X, y=y, **options), "outcomes")["status"]

    assert status(lambda X: X[:, 0], X[:30], X[:30].sum(axis=1)) == "unchecked"
    assert status(lambda X: X[:, 0], X, X[:, 0]) == "passed"
    rare = {"output_scale": "probability"}
    assert status(lambda X: expit(X[:, 0] - 7), X, np.zeros(300, int), **rare) == "unchecked"


def refits(seed, count):
    """On bootstrap samples. The first column has a slope of 1, and the second none."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(100, 2))
    y = X[:, 0] + rng.normal(size=100)
    samples = rng.integers(0, 100, (count, 100))
    return [LinearRegression().fit(X[rows], y[rows]) for rows in samples], X


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 5, 20])
def test_the_interval_of_refits_holds_the_truth(count):
    step = {"x0": lambda X: X[:, 0] + 1}
    lines = pd.concat(average_effects(*refits(seed, count), step) for seed in range(100))
    assert 89 <= ((lines["low"] < 1) & (lines["high"] > 1)).sum() <= 99


@pytest.mark.slow
def test_noise_seldom_holds_in_all_refits():
    reports = (ICEReport.from_estimator(*refits(seed, 5), grid_resolution=5) for seed in range(40))
    held = pd.concat(x.findings for x in reports).query("check == 'disagreement'")
    counts = held["message"].str.contains("holds in all").groupby(held["feature"]).sum()
    assert counts["x0"] >= 38
    assert counts["x1"] <= 4


@pytest.mark.slow
def test_refits_are_judged_by_the_shapes_of_their_rows():
    X = np.random.default_rng(0).uniform(-1, 1, (100, 2))

    def said(models):
        return finding(ICEReport.from_estimator(models, X), "disagreement", feature="x1")["message"]

    for slope in (1, 0.3, 7):  # each is exactly on the threshold, and rounds in its own way
        models = [lambda X, k=k: k * X[:, 1] for k in (slope, slope, slope, 0)]
        assert "holds in 3 of the 4" in said(models)
    crossing = [lambda X, k=k: (X[:, 0] + k) * X[:, 1] for k in (-0.1, 0, 0.1)]
    assert "holds in all 3" in said(crossing)


def test_refits_that_are_one_model_give_no_interval():
    [model], X = refits(0, 1)
    with pytest.raises(ValueError, match="same object"):
        average_effects([model, model], X)
    copies = [clone(model).fit(X, X[:, 0]) for _ in range(3)]
    assert average_effects(copies, X, [0])[["low", "high"]].isna().all(axis=None)
