"""A check passes only if something was tried, on a known scale, at every value."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBRegressor

from sklearn_ice import ICEReport, audit_model, find_flips, find_reversals
from sklearn_ice import individual_conditional_expectation as ice
from tests.report.reading import finding

rng = np.random.default_rng(0)
X = pd.DataFrame({"pay": rng.uniform(1, 9, 120), "kids": np.arange(120) % 4, "sex": [0, 1] * 60})
RISING = LinearRegression().fit(X, X["pay"] + X["kids"])
FALLING = LinearRegression().fit(X, -X["pay"] - X["kids"])


def line(model, X=X, **options):
    [found] = audit_model(model, X, **options).to_dict("records")
    return found


def status(model, X=X, **options):
    return line(model, X, **options)["status"]


def test_a_search_is_no_proof():
    assert status(RISING, monotone={"pay": 1}) == "passed"
    searched = line(lambda X: RISING.predict(X), monotone={"pay": 1})
    assert (searched["status"], searched["exact"]) == ("searched", False)
    assert "at the values tried" in searched["message"]
    assert status(lambda X: RISING.predict(X), monotone={"kids": 1}) == "passed"
    page = ICEReport.from_estimator(lambda X: X["pay"], X, ["pay"], monotone={"pay": 1}).html()
    assert "rests on a search, which is no proof" in page


@pytest.mark.parametrize("seed", range(5))
def test_a_narrow_dip_is_found_or_not_vouched_for(seed):
    x = np.sort(np.random.default_rng(seed).lognormal(size=5_000))[:, None]
    y = np.arange(5_000) // 500 - 4 * (np.arange(5_000) == 2_222 + seed)
    tree = DecisionTreeRegressor().fit(x, y)
    options = {"monotone": {0: 1}, "reference": x}
    assert status(tree, x[:3], **options) == "failed"
    assert status(lambda X: tree.predict(X), x[:3], **options) in ("failed", "searched")


@pytest.mark.parametrize("model", [FALLING, DecisionTreeRegressor().fit(X, -X["kids"])])
def test_limits_that_leave_no_second_value(model):
    kids = X["kids"]
    for limits in [(kids, 1.2 * kids), (2, 2), (1.1, 1.9)]:
        assert status(model, monotone={"kids": 1}, limits={"kids": limits}) == "unchecked"
    with pytest.raises(ValueError, match="nothing to try"):
        find_reversals(model, X, "kids", limits=(kids, kids))


def test_rows_that_were_not_tried_are_told_and_excuse_nobody():
    kids = X["kids"]
    few = {"monotone": {"kids": 1}, "limits": {"kids": (kids, 1.4 * kids)}}  # only 3 can become 4
    found = line(RISING, **few)
    assert found["status"] == "partial"
    assert "leave 90 rows no second value" in found["message"]
    assert status(FALLING, **few, max_share=0.5) == "failed"
    gappy = X.assign(pay=X["pay"].mask(X.index < 5))
    model = HistGradientBoostingRegressor(monotonic_cst=[1, 0, 0], max_iter=5).fit(gappy, X["pay"])
    near = {"pay": (gappy["pay"], gappy["pay"] + 1)}
    assert status(model, gappy, monotone={"pay": 1}, limits=near) == "partial"


def test_a_threshold_that_no_curve_reaches():
    def rare(X):
        return 0.01 * X["pay"] * (1 + X["sex"])

    assert status(rare, protected="sex") == "failed"
    assert status(rare, protected="sex", output_scale="probability") == "unchecked"
    assert status(rare, protected="kids", output_scale="probability") == "passed"
    assert status(rare, protected="sex", output_scale="probability", threshold=0.08) == "failed"


def test_the_share_is_of_the_weight():
    is_odd = X["pay"] == X["pay"].min()
    options = {"monotone": {"kids": 1}, "max_share": 0.05}

    odd = X["pay"].min()

    def fixed(X):
        return X["kids"] * np.where(X["pay"] == odd, -1, 1)

    assert status(fixed, **options) == "passed"
    heavy = line(fixed, **options, sample_weight=1 + 118 * is_odd)
    assert (heavy["status"], "50% of the weight" in heavy["message"]) == ("failed", True)
    assert status(fixed, monotone={"kids": 1}, sample_weight=1 - is_odd) == "failed"


def test_a_missing_value_that_some_row_has_is_tried_for_all():
    table = X.assign(sex=X["sex"].mask(X.index % 12 == 0))
    model = DecisionTreeClassifier().fit(table, table["sex"].notna())
    assert line(model, table, protected="sex")["rows"] == len(X)
    stored = ice(model, table, ["sex"], grid_method="splits")
    assert len(find_flips(stored, "sex")) == len(find_flips(model, table, "sex")) == len(X)


@pytest.mark.parametrize("end", [np.inf, -np.inf])
def test_an_infinite_value_is_an_end_of_the_range(end):
    table = X.assign(pay=X["pay"].mask(X.index < 30, end))
    y = np.where(X.index < 30, -50 * np.sign(end), X["pay"])
    model = HistGradientBoostingRegressor(max_iter=20).fit(table, y)
    worst = find_reversals(model, table, "pay").iloc[0]
    there = model.predict(table.iloc[[int(worst["position"])] * 2].assign(pay=worst[1:3].tolist()))
    assert there[0] - there[1] == pytest.approx(worst["reversal"])
    assert worst["reversal"] > 40


@pytest.mark.slow
def test_a_stored_grid_vouches_for_no_more_than_its_points():
    def report(**options):
        result = ice(RISING, X, ["pay", "sex"], **options)
        return ICEReport(result, monotone={"pay": 1}, protected="sex")

    for options in ({"custom_values": {"pay": [1, 9]}}, {"grid_resolution": 200}, {}):
        assert finding(report(**options), "monotone")["status"] == "partial"
    assert finding(report(), "protected")["status"] == "passed"


def test_a_limit_that_is_a_special_value():
    options = {"special_values": {"pay": [0]}, "limits": {"pay": (0, 9)}}
    assert line(FALLING, monotone={"pay": 1}, **options)["rows"] == len(X)


def test_a_number_that_is_also_a_level():
    table = X.assign(kids=10.0 * X["kids"])
    twice = [(OneHotEncoder(handle_unknown="ignore"), ["kids"]), ("passthrough", ["kids"])]
    model = make_pipeline(make_column_transformer(*twice), LinearRegression())
    model.fit(table, table["kids"] ** 2)
    assert "Exact for the 4 levels" in line(model, table, monotone={"kids": 1})["message"]
    assert status(model, table, monotone={"kids": 1}, limits={"kids": (0, 40)}) == "failed"


def test_amounts_that_a_step_puts_in_bands_stay_numbers():
    banded = FunctionTransformer(lambda X: X.assign(pay=X["pay"] // 3))
    encoded = make_column_transformer((OneHotEncoder(), ["pay"]))
    table = X.assign(pay=X["pay"].mask(X.index == 0, 1.0))
    model = make_pipeline(banded, encoded, LinearRegression()).fit(table, table["pay"])
    assert not ice(model, table)["pay"].is_categorical
    assert status(model, table, monotone={"pay": 1}) == "searched"


def test_the_order_that_an_encoder_was_given():
    grades = pd.DataFrame({"grade": ["poor", "fair", "good"] * 10})
    encoder = OrdinalEncoder(categories=[["poor", "fair", "good"]])
    model = make_pipeline(encoder, LinearRegression()).fit(grades, [1, 2, 4] * 10)
    assert status(model, grades, monotone={"grade": 1}) == "passed"
    assert status(model, grades, monotone={"grade": -1}) == "failed"


def test_the_zeros_of_a_sparse_matrix_are_values():
    matrix = sparse.csr_matrix(X[["sex", "pay"]].to_numpy())
    model = XGBRegressor(n_estimators=5, n_jobs=1).fit(matrix, X["pay"] - 20 * X["sex"])
    assert line(model, matrix, monotone={0: 1})["rows"] == len(X)


def test_a_straight_line_is_not_taken_through_a_log():
    years = np.linspace(2020, 2021, 20)[:, None]
    model = make_pipeline(FunctionTransformer(np.log), LinearRegression()).fit(years, years[:, 0])
    flips = find_flips(model, years, 0, threshold=2020.5)
    assert (abs(model.predict(flips[["value"]].to_numpy()) - 2020.5) < 1e-6).all()


def test_a_random_model_is_never_exact():
    noise = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="differ between two identical calls"):
        found = line(lambda X: X["kids"] + noise.random(len(X)) / 9, monotone={"kids": 1})
    assert (found["status"], found["exact"]) == ("partial", False)


def test_the_decision_is_that_of_predict():
    fitted = LogisticRegression().fit(X, X["pay"] + 3 * X["sex"] > 6)
    strict = FixedThresholdClassifier(FrozenEstimator(fitted), threshold=0.9)
    labels = np.array(list("ppqqqrr" + "pppqqrr"))
    tasks = RandomForestClassifier(1, bootstrap=False).fit(
        pd.DataFrame({"sex": np.repeat([0, 1], 7)}), np.column_stack([labels, labels])
    )
    for model, table in [(strict, X), (tasks, X[["sex"]])]:
        changes = model.predict(table.assign(sex=0)) != model.predict(table.assign(sex=1))
        expected = changes.reshape(len(X), -1).sum(axis=0)
        assert set(audit_model(model, table, protected="sex")["rows"]) == set(expected)
        assert expected.all()


def test_a_predict_that_fails_leaves_the_decision_unknown():
    class Broken(LogisticRegression):
        def predict(self, X):
            raise NotImplementedError

    with pytest.raises(ValueError, match="pass the threshold"):
        audit_model(Broken().fit(X, X["sex"]), X, protected="sex")
