"""What the page says to a reader without Python."""

import html
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sklearn_ice import ICEReport
from tests.report.reading import payload, slots

rng = np.random.default_rng(0)
X = pd.DataFrame({"x": np.linspace(-1, 1, 200), "z": rng.random(200), "sex": [1, 2] * 100})


def text_of(report, part="findings"):
    markup = re.search(
        rf'<section class="{part}.*?(?=<section class="findings|<p class="notice needs)',
        report.html(),
        re.S,
    )[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("curve", "words"),
    [
        (lambda x: x, "prediction rises with x"),
        (lambda x: -x, "prediction falls with x"),
        (lambda x: x + np.sin(30 * x) / 9, "mostly rises with x"),
        (lambda x: x**2, "first falls and then rises with x"),
        (lambda x: -abs(x), "first rises and then falls with x"),
        (lambda x: np.sin(9 * x), "goes up and down with x"),
    ],
)
def test_the_verdict_gives_the_direction(curve, words):
    assert words in text_of(ICEReport.from_estimator(lambda X: curve(X["x"]), X), "verdict")


def test_no_direction_is_given_where_rows_go_opposite_ways():
    report = ICEReport.from_estimator(lambda X: X["x"] * (X["sex"] - 1.5), X, ["x"])
    assert "x matters most" in text_of(report, "verdict")
    assert "On average" not in text_of(report)


def test_an_effect_of_missing_values_is_named_so():
    gaps = X.assign(x=X["x"].mask(X["z"] < 0.3))
    report = ICEReport.from_estimator(lambda X: -3.0 * X["x"].isna(), gaps)
    assert "is lower where x is missing" in text_of(report, "verdict")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("models", "words"),
    [
        ({"a": lambda X: X["x"], "b": lambda X: -X["x"]}, "The models disagree about x."),
        ({"a": lambda X: X["x"], "b": lambda X: X["x"] + 1}, "much the same shapes"),
        ([lambda X, k=k: k * X["x"] for k in (1, -1, 2)], "The refits disagree about x."),
        ([lambda X, k=k: k * X["x"] for k in (1, 1.1, 0.9)], "The refits agree"),
    ],
)
def test_the_verdict_says_whether_models_disagree(models, words):
    assert words in text_of(ICEReport.from_estimator(models, X, grid_resolution=5), "verdict")


def test_findings_that_differ_only_in_their_feature_or_output_are_one():
    alike = X["x"].to_numpy()[:, None] + rng.normal(0, 0.01, (200, 4))
    report = ICEReport.from_estimator(
        lambda X: np.outer(X.sum(axis=1), [1, 2, 3]), alike, monotone={0: 1}, grid_resolution=9
    )
    assert (report.findings["check"] == "extrapolation").sum() == 4
    assert text_of(report).count("unlike any real one") == 1
    assert text_of(report).count("never fall") == 1


def test_labels_name_features_levels_and_the_prediction():
    labels = {"x": "Dose (mg)", "sex": {1: "male", 2: "female"}, "prediction": "price ($)"}
    report = ICEReport.from_estimator(
        lambda X: X["x"] * (X["sex"] - 1.2) + X["sex"], X, monotone={"x": 1}, labels=labels
    )
    assert "the direction of Dose (mg)" in text_of(report, "verdict")
    assert "The price ($) falls by up to" in text_of(report)
    assert "higher where sex is female than where it is male" in text_of(report)
    assert [x.text for x in slots(payload(report), "sex") if x.n_rows] == ["male", "female"]
    assert report.findings["feature"][0] == "x"
    with pytest.raises(ValueError, match="labels"):
        ICEReport.from_estimator(lambda X: X["x"], X, labels={"dose": "Dose"})


def test_a_report_that_0_3_pickled_opens_whole():
    path = Path(__file__).parents[1] / "browser" / "reports-0.3.pickle"
    report = pickle.loads(path.read_bytes())[0]
    assert all(message.split(". ")[0] in text_of(report) for message in report.findings["message"])
    assert slots(payload(report), "x")[-1][1:3] == ("missing", 9)
    assert pickle.loads(pickle.dumps(report)).html() == report.html()


def test_of_levels_that_tie_the_commonest_is_named():
    rows = pd.DataFrame({"cause": ["rare", "heart", "heart", *["none"] * 7] * 5})
    report = ICEReport.from_estimator(lambda X: 1.0 * (X["cause"] == "heart"), rows)
    assert "highest where cause is heart and lowest where it is none" in text_of(report, "verdict")


def test_the_page_starts_on_the_output_and_the_model_that_the_verdict_is_on():
    models = {k: lambda X, k=k: np.outer(X["x"], [1, 3 * k, 2]) for k in (1, 2)}
    report = ICEReport.from_estimator(models, X, ordered=True, grid_resolution=3)
    assert "2: x matters most for the" in text_of(report, "verdict")
    assert "y1" in text_of(report, "verdict")
    assert payload(report)["start"] == {"model": 1, "output": 1, "centring": "start"}
