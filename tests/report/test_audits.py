import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_iris
from sklearn.ensemble import (
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression

from sklearn_ice import ICEDisplay, ICEReport, compare_models, find_flips, find_reversals
from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._audit import of_model
from sklearn_ice._effects import explainer
from tests.report.reading import finding, payload


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"subsample": 20},
        {"grid_resolution": 3, "features": ["record"]},
        {"include_missing": True},
    ],
)
def test_counts_are_those_of_all_rows_at_every_value(loans, options):
    model, X = loans
    checks = {"monotone": {"income": "increasing", "age": -1}, "protected": ["home", "age"]}
    report = ICEReport.from_estimator(model, X, threshold=0.6, **checks, **options)
    exact = ice(model, X, grid_method="splits", include_missing="include_missing" in options)
    for check, name, expected in [
        ("monotone", "income", find_reversals(exact, "income")),
        ("monotone", "age", find_reversals(exact, "age", increasing=False)),
        ("protected", "home", find_flips(exact, "home", 0.6)),
        ("protected", "age", find_flips(exact, "age", 0.6)),
    ]:
        found = finding(report, check, feature=name)
        assert (found["status"], found["rows"], found["of_rows"]) == ("failed", len(expected), 400)
    assert set(report.findings["of_rows"]) == {400}


@pytest.mark.slow
def test_working_in_pieces_changes_nothing(loans, monkeypatch):
    options = {"monotone": {"income": 1}, "protected": "home", "subsample": 50}
    whole = ICEReport.from_estimator(*loans, **options)
    monkeypatch.setattr(of_model, "_CELLS_AT_ONCE", 4_000)
    monkeypatch.setattr(explainer, "_CELLS_AT_ONCE", 15_000)
    pieces = ICEReport.from_estimator(*loans, **options)
    pd.testing.assert_frame_equal(pieces.findings, whole.findings)
    assert payload(pieces)["findings"] == payload(whole)["findings"]


@pytest.mark.slow
def test_the_caps_hold_for_all_batches_together(monkeypatch):
    X = np.random.default_rng(0).normal(size=(200, 30))

    def model(X):  # every feature acts differently by the sign of the next, the later ones more
        return (X * np.sign(np.roll(X, -1, axis=1))) @ np.linspace(1, 2, 30)

    whole = ICEReport.from_estimator(model, X, grid_resolution=8)
    series = (one["series"][0][0] for one in payload(whole)["features"])
    assert sum(one["subgroups"] is not None for one in series) == 12
    assert whole.findings["message"].str.contains("misleads").sum() == 3
    monkeypatch.setattr(explainer, "_CELLS_AT_ONCE", 8_000)
    pieces = ICEReport.from_estimator(model, X, grid_resolution=8)
    pd.testing.assert_frame_equal(pieces.findings, whole.findings)
    for ours, theirs in zip(payload(pieces)["features"], payload(whole)["features"], strict=True):
        np.testing.assert_equal(ours["scales"], theirs["scales"])
        np.testing.assert_equal(*(one["series"][0][0]["subgroups"] for one in (ours, theirs)))


def test_a_forest_is_audited_on_a_finer_grid_than_it_is_drawn_on():
    X = np.linspace(0, 1, 600)[:, None]
    y = X[:, 0] - 0.5 * (np.arange(600) == 5)  # a dip that the usual grid does not reach
    model = RandomForestRegressor(1, bootstrap=False).fit(X, y)
    assert (np.diff(ice(model, X)["x0"].individual) >= 0).all()
    found = finding(ICEReport.from_estimator(model, X, monotone={0: 1}), "monotone")
    assert found["rows"] == 600
    assert "every value" in found["message"]


def test_a_pass_says_so_and_says_when_it_saw_only_a_sample():
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = HistGradientBoostingRegressor(max_iter=5, monotonic_cst=[1, 0]).fit(X, X.sum(axis=1))
    found = finding(ICEReport.from_estimator(model, X, monotone={"x0": 1, "x1": 0}), "monotone")
    assert (found["status"], found["rows"]) == ("passed", 0)
    assert "never falls" in found["message"]

    for report in [
        ICEReport(ice(model, X, subsample=30), monotone={"x0": 1}),
        ICEReport.from_estimator(model, X, monotone={"x0": 1}, max_samples=30),
    ]:
        found = finding(report, "monotone")
        assert (found["status"], found["of_rows"]) == ("partial", 30)
        assert "passed" not in set(report.findings["status"])
        assert report.findings["message"].str.contains("only 30 of the 200 rows").all()


def test_a_pass_is_partial_if_a_figure_had_no_room_for_some_outputs():
    X, ax = np.random.default_rng(0).random((100, 2)), Figure().add_subplot()
    display = ICEDisplay.from_estimator(lambda X: np.outer(X[:, 0], range(5, -3, -1)), X, ax=ax)
    findings = ICEReport(display.result, monotone={"x0": 1}).findings
    assert set(findings["status"]) == {"partial", "note"}
    assert findings["message"].str.contains("lacks 2 more outputs").all()


def test_what_could_not_be_checked_does_not_pass(loans):
    with pytest.warns(UserWarning, match="protected check of 'home' was not made"):
        lacking = ICEReport(ice(*loans, ["age"]), protected="home")
    X = pd.DataFrame({"a": [0.0, 1, 2], "home": "rent"})
    constant = ICEReport.from_estimator(lambda X: X["a"], X, protected="home")
    for report in (lacking, constant):
        found = finding(report, "protected")
        assert found["status"] == "unchecked"
        assert np.isnan(found["rows"])


def test_gaps_make_a_pass_partial():
    X = np.random.default_rng(0).random((50, 2))
    X[:7, 1] = np.nan
    with pytest.warns(UserWarning, match="not finite"):
        report = ICEReport.from_estimator(lambda X: X.sum(axis=1), X, monotone={"x0": 1})
    found = finding(report, "monotone")
    assert found["status"] == "partial"
    assert "in 7 curves" in found["message"]


@pytest.mark.slow
def test_without_a_threshold_probabilities_use_a_half_and_other_curves_count_moves(loans):
    assert finding(ICEReport.from_estimator(*loans, protected="home"), "protected")["rows"] == len(
        find_flips(ice(*loans), "home", 0.5)
    )
    X = loans[1]

    def price(X):
        return X["income"] + 7 * ((X["home"] == "own") & X["record"])

    rivals = compare_models({"new": price, "old": lambda X: X["income"]}, X)
    for result in (rivals["new"], rivals.difference("new", "old")):
        report = ICEReport(result, protected=["home", "age"])
        moved = finding(report, "protected", feature="home")
        assert moved["rows"] == X["record"].sum()
        assert "by up to 7." in moved["message"]
        assert finding(report, "protected", feature="age")["status"] == "passed"
    by_model = ICEReport(rivals, protected="home").findings.query("check == 'protected'")
    assert dict(zip(by_model["model"], by_model["status"])) == {"new": "failed", "old": "passed"}


def test_each_output_is_checked():
    X, y = load_iris(return_X_y=True)
    result = ice(LogisticRegression(max_iter=500).fit(X, y), X)
    report = ICEReport(result, monotone={"x2": 1}, protected="x3", threshold=0.5)
    for name in result.output_names:
        reversals, flips = (
            find(result, x, target=name) for find, x in [(find_reversals, "x2"), (find_flips, "x3")]
        )
        assert finding(report, "monotone", output=name)["rows"] == len(reversals)
        assert finding(report, "protected", output=name)["rows"] == len(flips)


@pytest.mark.slow
@pytest.mark.parametrize("response", ["auto", "log_odds"])
@pytest.mark.parametrize(
    "model", [LogisticRegression(C=0.01), RandomForestClassifier(6, random_state=0)]
)
def test_among_several_classes_the_likeliest_is_the_decision(model, response):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=200), "b": rng.integers(0, 3, 200), "c": 1})
    model.fit(X, (X["b"] + rng.integers(0, 4, 200)) % 5)
    changes = [model.predict(X.assign(b=value)) != model.predict(X) for value in range(3)]
    options = {"protected": "b", "response_method": response}
    found = finding(ICEReport.from_estimator(model, X, **options), "protected")
    assert (found["status"], found["output"]) == ("failed", None)
    assert found["rows"] == np.any(changes, axis=0).sum()
    one_class = finding(ICEReport.from_estimator(model, X, target=2, **options), "protected")
    is_two = [(model.predict(X.assign(b=b)) == 2) != (model.predict(X) == 2) for b in range(3)]
    if np.any(is_two):
        assert one_class["rows"] == np.any(is_two, axis=0).sum()
    else:  # no row is ever of that class
        assert one_class["status"] == "unchecked"


@pytest.mark.parametrize("monotone", [[1, 0, -1], np.array([1, 0, -1]), pd.Series([1, 0, -1])])
def test_directions_may_come_as_a_booster_takes_them(monotone):
    X = np.random.default_rng(0).random((30, 3))
    findings = ICEReport.from_estimator(lambda X: X.sum(axis=1), X, monotone=monotone).findings
    checks = findings.query("check == 'monotone'")
    assert dict(zip(checks["feature"], checks["status"])) == {"x0": "searched", "x2": "failed"}


def test_a_bad_threshold_is_refused_before_the_curves_are_computed():
    X, sizes = np.random.default_rng(0).random((30, 2)), []

    def model(X):
        sizes.append(len(X))
        return X[:, 0]

    with pytest.raises(ValueError, match="from 0 to 1"):
        ICEReport.from_estimator(model, X, threshold=50, output_scale="probability")
    assert max(sizes) <= len(X)


def test_integer_names_are_not_taken_for_positions():
    X = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=[1, 0])
    report = ICEReport.from_estimator(lambda X: X[1] - X[0], X, monotone={"1": 1, "0": 1})
    assert finding(report, "monotone", feature=1)["status"] == "searched"
    assert finding(report, "monotone", feature=0)["status"] == "failed"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"monotone": {"incme": 1}}, ValueError, "Did you mean 'income'"),
        ({"monotone": {"income": "up"}}, ValueError, "'increasing'"),
        ({"monotone": {"income": True}}, ValueError, "'increasing'"),
        ({"monotone": ["income"]}, ValueError, "must be a dict"),
        ({"monotone": ["income", "age", "record", "home"]}, ValueError, "give 'income' the dir"),
        ({"monotone": [1, -1]}, ValueError, "each of the 4 columns"),
        ({"monotone": {"income": 1, 0: -1}}, ValueError, "'income' two directions"),
        ({"protected": "hom"}, ValueError, "Did you mean 'home'"),
        ({"threshold": 50}, ValueError, "from 0 to 1"),
        ({"threshold": "high"}, ValueError, "finite number"),
        ({"subsample": 0}, ValueError, "subsample"),
        ({"include_rows": "no"}, ValueError, "True or False"),
        ({"treshold": 0.5}, TypeError, "treshold"),
    ],
)
def test_bad_arguments_are_named(loans, options, error, message):
    with pytest.raises(error, match=message):
        ICEReport.from_estimator(*loans, **options)


def test_a_model_is_no_result(loans):
    with pytest.raises(TypeError, match="from_estimator"):
        ICEReport(loans[0])
