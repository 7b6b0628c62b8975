"""Every number that the page prints or draws is fed back to the model."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from sklearn_ice import ICEDisplay, ICEReport, compare_outcomes, find_flips
from sklearn_ice import individual_conditional_expectation as ice

from .driving import enlarge, find, lines_of, number, pixel, vertices

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "income": np.where(rng.random(200) < 0.15, np.nan, rng.lognormal(5, 0.6, 200)),
        "age": rng.integers(18, 300, 200),
        "home": pd.Categorical(rng.choice(["owner", "rent, shared", "parents"], 200)),
    }
)
SCORE = np.log(X["income"].fillna(90)) * 2 + X["age"] / 150 + (X["home"] == "owner") - 11.3
SCORE += rng.normal(0, 0.5, 200)
TWO, THREE = SCORE > 0, pd.cut(SCORE, [-np.inf, -0.7, 0.7, np.inf], labels=["low", "mid", "top"])


def pipeline(last):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    return make_pipeline(
        make_column_transformer((OneHotEncoder(), ["home"]), remainder=numbers), last
    )


MODELS = {
    "boosting": lambda: HistGradientBoostingClassifier(max_iter=20).fit(X, TWO),
    "forest": lambda: pipeline(RandomForestClassifier(10, random_state=0)).fit(X, TWO),
    "logistic": lambda: pipeline(LogisticRegression()).fit(X, TWO),
    "own threshold": lambda: FixedThresholdClassifier(
        pipeline(LogisticRegression()), threshold=0.8
    ).fit(X, TWO),
    "scores": lambda: pipeline(SVC()).fit(X, TWO),
    "three classes": lambda: pipeline(LogisticRegression()).fit(X, THREE),
}


def changed(row, name, text):
    value = text if name == "home" else np.nan if text == "missing" else number(text)
    return X.loc[[row]].assign(**{name: pd.Series([value], [row]).astype(X[name].dtype)})


def response(model, rows):
    if not hasattr(model, "predict_proba"):
        return model.decision_function(rows)[0]
    return model.predict_proba(rows)[0, 1 if len(model.classes_) == 2 else 0]


@pytest.mark.parametrize("kind", MODELS)
def test_a_flip_flips_as_it_is_printed(show, kind):
    model = MODELS[kind]()
    page = show(ICEReport.from_estimator(model, X))
    can_flip = {name: set(find_flips(model, X, name).index) for name in X}
    for row in [*range(12), *X.index[X["income"].isna()][:8]]:
        find(page, row)
        lines = lines_of(page.locator(".flips"))
        assert {line[0] for line in lines} == {name for name in X if row in can_flip[name]}
        for name, move, outcome in lines:
            after = changed(row, name, move.split(" → ")[1])
            assert model.predict(after) != model.predict(X.loc[[row]])
            if kind == "three classes":
                assert model.predict(after)[0] in outcome
                continue
            threshold = number(page.locator(".pinned h4").nth(1).text_content().split()[-1])
            assert number(outcome) == pytest.approx(response(model, after), rel=6e-3)
            assert (number(outcome) == threshold) == (response(model, after) == threshold)


@pytest.mark.parametrize("centring", ["none", "start", "own"])
@pytest.mark.parametrize("kind", ["boosting", "scores", "three classes"])
def test_a_tooltip_gives_the_height_at_the_value_that_it_names(show, kind, centring):
    model = MODELS[kind]()
    page = show(ICEReport.from_estimator(model, X, include_missing=False, grid_resolution=7))
    page.select_option("[name=centring]", centring)
    if kind == "three classes":
        page.select_option("[name=output]", index=0)
    for name in X:
        enlarge(page, name)
        along = "ArrowDown" if name == "home" else "ArrowLeft"
        for key in ["PageUp", *["PageUp", along, along] * 6]:
            page.keyboard.press(key)
            text = "\n".join(page.locator(".tooltip p").all_text_contents())
            row = int(re.match(r"Row (\d+)", text)[1])
            value, height = re.search(r"= (.*): .*about (\S+)", text).groups()
            origin = response(model, X.loc[[row]]) if centring == "own" else 0
            if centring == "start":
                origin = response(model, changed(row, name, text.rpartition(" of ")[2]))
            truth = response(model, changed(row, name, value)) - origin
            assert number(height) == pytest.approx(truth, abs=0.012), text


@pytest.mark.parametrize(
    ("centring", "centered"), [("none", False), ("start", True), ("own", "observed")]
)
@pytest.mark.parametrize("subsample", [None, 30])
def test_the_lines_are_those_of_the_figure(show, centring, centered, subsample):
    model, weights = MODELS["logistic"](), 1 + 20.0 * (X["age"] > 150)
    options = {"sample_weight": weights, "ale": True, "grid_resolution": 9, "subsample": subsample}
    options |= {"percentiles": (0.1, 0.9), "include_missing": False}  # or the page draws more
    page = show(ICEReport.from_estimator(model, X, ["income"], **options))
    page.select_option("[name=centring]", centring)
    page.select_option("[name=colour]", label="home")
    display = ICEDisplay.from_estimator(
        model, X, ["income"], color_by="home", centered=centered, **options
    )
    *groups, average, ale = (line.get_ydata() for line in display.axes_[0, 0].lines)
    large = page.locator(".large")
    drawn = [vertices(large, line) for line in large.locator(".plot .line").all()]
    drawn = drawn[centring == "none" :]  # without the threshold
    for found, expected in zip(drawn, [ale, average, *groups], strict=True):
        np.testing.assert_allclose(found[[0, -1]], expected[[0, -1]], atol=2e-3)


def test_a_mark_of_the_outcomes_gives_its_bin(show):
    model = MODELS["logistic"]()
    page = show(ICEReport.from_estimator(model, X, ["home"], y=TWO))
    page.select_option("[name=centring]", "none")
    table, large = compare_outcomes(ice(model, X, y=TWO), "home"), page.locator(".large")
    for mark in large.locator(".plot .mark.circle").all():
        mark.hover(force=True)
        title, actual, predicted = page.locator(".tooltip p").all_text_contents()
        line = table.loc[re.fullmatch(r"home (.*), \d+ rows", title)[1]]
        assert number(actual.split()[1]) == pytest.approx(line["actual"], 1e-3)
        assert number(predicted.split()[1]) == pytest.approx(line["predicted"], 1e-3)
    expect(large.locator(".plot .mark.circle")).to_have_count(3)


def test_the_findings_follow_the_class(show):
    page = show(ICEReport.from_estimator(MODELS["three classes"](), X))
    for place, name in enumerate(["low", "mid", "top"]):
        page.select_option("[name=output]", index=place)
        headline = page.locator(".headline:visible").filter(has_text=re.compile("matters? most"))
        expect(headline).to_contain_text(name)


def test_a_fall_beyond_the_usual_grid_is_in_view(show):
    rows = pd.DataFrame({"x": np.linspace(0, 100, 101), "z": rng.random(101)})

    def model(rows):
        return rows["x"] / 10 - 8 * np.exp(-(((rows["x"] - 98.2) / 0.3) ** 2))

    page = show(ICEReport.from_estimator(model, rows, monotone={"x": 1}))
    page.get_by_role("button", name="Show rows").first.click()
    large = page.locator(".large")
    heights = vertices(large, large.locator(".pinned-row .line"))
    assert (np.maximum.accumulate(heights) - heights).max() == pytest.approx(7.9, abs=0.15)
    assert pixel(large, 98.2, 0)[0] < large.bounding_box()["x"] + large.bounding_box()["width"]


def test_colour_classes_have_labels_of_their_own(show):
    rows = pd.DataFrame({"longitude": np.linspace(-93.69, -93.58, 50), "x": rng.random(50)})
    page = show(ICEReport.from_estimator(lambda rows: rows.prod(axis=1), rows))
    page.select_option("[name=colour]", label="longitude")
    labels = page.locator(".legend button").all_text_contents()
    ends = [number(end) for label in labels for end in label.split(": ")[1].split(" to ")]
    assert len(ends) == 10
    assert (np.diff(ends) > 0).all()
