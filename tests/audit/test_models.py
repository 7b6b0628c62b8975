"""Audits that ask the model: where they are exact, and whose decision they follow."""

import keras
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    VotingRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from sklearn_ice import ICEReport, audit_model, find_flips, find_reversals
from sklearn_ice import individual_conditional_expectation as ice
from tests.audit.oracle import assert_flips, assert_reversals
from tests.samples import numbers

SMALL = {"hidden_layer_sizes": (12, 6), "max_iter": 30, "random_state": 0}


def status(model, X, **checks):
    [found] = audit_model(model, X, **checks)["status"]
    return found


def people(n_rows=300):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"sex": rng.integers(0, 2, n_rows), "debt": rng.uniform(-2, 2, n_rows)})
    return X, (rng.random(n_rows) < expit(-2 + 0.7 * X["debt"] + 0.9 * X["sex"])).astype(int)


@pytest.mark.parametrize(
    ("model", "is_exact"),
    [
        (LinearRegression(), True),
        (make_pipeline(StandardScaler(), MLPRegressor(**SMALL)), True),
        (make_pipeline(FunctionTransformer(np.exp), MLPRegressor(**SMALL)), True),
        (TransformedTargetRegressor(MLPRegressor(**SMALL), transformer=StandardScaler()), True),
        (VotingRegressor([("a", MLPRegressor(**SMALL)), ("b", DecisionTreeRegressor())]), True),
        (LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1), True),
        (MLPRegressor(activation="tanh", **SMALL), False),
        (SVR(), False),
    ],
)
def test_reversals_are_real_and_none_is_missed(model, is_exact):
    X, y = numbers()
    assert assert_reversals(model.fit(X, y), model.predict, X[:20], 0, n_points=300) == is_exact


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "task", "is_exact"),
    [
        (RidgeClassifier(), "multiclass", True),
        (RidgeClassifier(), "binary", True),
        (MLPClassifier(**SMALL), "multiclass", True),
        (CalibratedClassifierCV(LogisticRegression(), ensemble=False), "binary", True),
        (FixedThresholdClassifier(MLPClassifier(**SMALL), threshold=0.45), "binary", True),
        (SVC(), "multiclass", False),
    ],
)
def test_flips_are_real_and_none_is_missed(model, task, is_exact):
    X, y = numbers(task)
    assert assert_flips(model.fit(X, y), model.predict, X[:30], 0, n_points=300) == is_exact


def test_a_network_s_dip_is_found_however_narrow():
    network = keras.Sequential([keras.Input((1,)), keras.layers.Dense(4, "relu")])
    network.add(keras.layers.Dense(1))
    kinks, slopes = np.array([0, 0.5, 0.50001, 0.50002]), np.array([[1], [-1000], [2000], [-1000]])
    network.set_weights([np.ones((1, 4)), -kinks, slopes, np.zeros(1)])
    X = np.linspace(0, 1, 50, dtype=np.float32)[:, None]
    found = find_reversals(network, X, 0)
    assert (len(found), found.attrs["coverage"]["exact"]) == (50, True)
    np.testing.assert_allclose(found.iloc[0, :3], [0.01, 0.5, 0.50001], atol=2e-5, rtol=0.01)


def test_a_search_reaches_the_tails_and_says_that_it_is_one():
    X = pd.DataFrame({"income": np.linspace(0, 100, 200)})
    checks = audit_model(lambda X: X["income"].where(X["income"] < 99.9, 0), X, monotone={0: 1})
    assert checks[["status", "exact"]].to_numpy().tolist() == [["failed", False]]


def test_a_rival_does_not_weaken_an_audit():
    X, y = numbers()
    models = {"tree": DecisionTreeRegressor().fit(X, y), "svr": SVR().fit(X, y)}
    both = audit_model(models, X[:20], monotone={0: 1}).set_index("model")
    assert both["exact"].to_dict() == {"tree": True, "svr": False}
    assert both.loc["tree", "rows"] == len(find_reversals(models["tree"], X[:20], 0))


class Cautious(LogisticRegression):
    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > 0.1).astype(int)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        TunedThresholdClassifierCV(LogisticRegression(), cv=2),
        make_pipeline(FixedThresholdClassifier(LogisticRegression(), threshold=0.1)),
        RidgeClassifier(class_weight="balanced"),
        Cautious(),
    ],
)
def test_the_decision_is_the_model_s_own(model):
    X, y = people()
    true = np.flatnonzero(model.fit(X, y).predict(X) != model.predict(X.assign(sex=1 - X["sex"])))
    assert len(true) > 30
    assert find_flips(model, X, "sex")["position"].tolist() == true.tolist()
    if isinstance(model, Cautious):  # no rule fits, so the curves cannot tell
        with pytest.raises(ValueError, match="own predict"):
            find_flips(ice(model, X), "sex")
    else:
        assert find_flips(ice(model, X), "sex")["position"].tolist() == true.tolist()


def test_a_threshold_that_no_curve_reaches_is_an_error():
    X, _ = people()
    with pytest.raises(ValueError, match="outside the curves"):
        audit_model(lambda X: 1000 + X["sex"], X, protected="sex", threshold=0.5)


def test_large_rows_do_not_hide_the_reversals_of_small_ones():
    X = pd.DataFrame({"big": np.arange(400) < 8, "x": np.arange(400) % 10}).astype(float)
    model = XGBRegressor(n_estimators=60, n_jobs=1).fit(X, np.where(X.big, 5e7, 200 - 5 * X.x))
    assert set(find_reversals(model, X, "x")["position"]) >= set(range(8, 400))


@pytest.mark.parametrize("dtype", ["category", object])
def test_a_level_that_only_the_model_knows_is_tried(dtype):
    X = people()[0].assign(race=pd.Series(list("abc") * 100, dtype=dtype))
    columns = make_column_transformer((OneHotEncoder(), ["race"]), remainder="passthrough")
    model = make_pipeline(columns, LogisticRegression()).fit(X, X["race"] == "c")
    assert set(find_flips(model, X[X["race"] != "c"], "race")["value"]) == {"c"}


def test_a_dummy_stands_for_its_feature():
    raw = people()[0].replace({"sex": {0: "F", 1: "M"}})
    X = pd.get_dummies(raw)
    model = HistGradientBoostingClassifier(max_iter=10).fit(X, raw["debt"] + X["sex_M"] > 0.5)
    n_true = (model.predict(X) != model.predict(X.assign(sex_F=X.sex_M, sex_M=X.sex_F))).sum()
    assert [len(find_flips(model, X, name)) for name in ("sex_F", "sex_M")] == [n_true] * 2


@pytest.mark.parametrize(
    "model",
    [
        XGBRegressor(n_estimators=5, missing=-999, monotone_constraints=(1,)),
        make_pipeline(SimpleImputer(missing_values=-999), LinearRegression()),
    ],
)
def test_a_marker_for_missing_is_no_low_value(model):
    age = np.where(np.arange(200) % 10, np.linspace(20, 70, 200), -999)[:, None]
    model.fit(age, np.where(age[:, 0] < 0, 90, age[:, 0]))
    assert status(model, age, monotone={0: 1}) in ("passed", "searched")


def test_a_direction_needs_levels_with_an_order():
    X, heights = (
        pd.DataFrame({"grade": ["low", "mid", "high"] * 5}),
        {"low": 1, "mid": 2, "high": 0},
    )
    options = {"estimator": lambda X: X["grade"].map(heights), "X": X, "monotone": {"grade": 1}}
    with pytest.raises(ValueError, match=r"no order.*custom_values"):
        audit_model(**options)
    for order, expected in [(list(heights), "failed"), (["high", "low", "mid"], "passed")]:
        assert audit_model(**options, custom_values={"grade": order})["status"].item() == expected


@pytest.mark.parametrize(
    ("step", "values"),
    [
        (np.log1p, np.r_[[-999.0] * 40, np.linspace(0, 3, 160)]),
        (np.log, np.r_[[0.0] * 40, np.linspace(0.1, 3, 160)]),
        (np.negative, np.arange(200) % 25 - 12),
    ],
)
@pytest.mark.filterwarnings("ignore:.* encountered in log")
def test_splits_behind_awkward_steps(step, values):
    X, trees = values[:, None], HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=5)
    model = make_pipeline(FunctionTransformer(step), trees).fit(X, np.sin(3 * values))
    assert_reversals(model, model.predict, X[::10], 0)


def test_the_rounds_that_predict_params_select_are_audited():
    X, y = numbers()
    model = XGBRegressor(max_depth=3, early_stopping_rounds=10, n_jobs=1)
    model.fit(X, y, eval_set=[(X, -y)], verbose=False)
    every = {"iteration_range": (0, model.get_booster().num_boosted_rounds())}
    options = {"predict_params": every, "margin": 1e-5}
    assert_reversals(model, lambda X: model.predict(X, **every), X[:20], 0, **options)


def dipping(X):
    """Rises, but for a fall by `depth` from 40 to 50."""
    return X["x"].clip(upper=40) - X["depth"] * (X["x"].clip(40, 50) - 40) / 10


DIPS = pd.DataFrame({"x": np.arange(100.0), "depth": np.tile([1.0, 3], 50)}, np.arange(100) + 500)


def test_tolerance_limits_and_share_make_a_gate():
    near = (DIPS["x"], DIPS["x"] + 5)
    assert len(find_reversals(dipping, DIPS, "x")) == 100
    assert len(find_reversals(dipping, DIPS, "x", tolerance=2)) == 50
    found = find_reversals(dipping, DIPS, "x", limits=near)
    assert sorted(found["position"]) == list(range(36, 50))
    gate = {"monotone": {"x": 1}, "limits": {"x": near}}
    assert status(dipping, DIPS, **gate, max_share=0.13) == "failed"
    assert status(dipping, DIPS, **gate, max_share={"x": 0.14}) == "searched"
    assert status(dipping, DIPS, **gate, tolerance=1.6) == "searched"


def test_a_finding_leads_with_the_size_and_names_the_direction():
    [message] = audit_model(dipping, DIPS, monotone={"x": 1})["message"]
    assert message.startswith(
        "The prediction falls by up to 3 as x grows. It is required to be inc"
    )
    findings = ICEReport.from_estimator(dipping, DIPS, monotone={"x": 1}).findings
    assert message in findings["message"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("audit", [find_reversals, find_flips])
@pytest.mark.parametrize(
    ("options", "reason"),
    [({}, "for drawing"), ({"subsample": 30, "grid_method": "splits"}, "only 30 of the 120 rows")],
)
def test_a_result_that_cannot_give_the_whole_answer_refuses(audit, options, reason):
    X, y = numbers("binary")
    result = ice(HistGradientBoostingClassifier(max_iter=3).fit(X, y), X, [0], **options)
    with pytest.raises(ValueError, match=rf"{reason}.*{audit.__name__}\(model, X, 0\)"):
        audit(result, 0)
    checks = ICEReport(result, monotone={0: 1}, protected=0, max_share=1).findings
    assert set(checks.query("check in ['monotone', 'protected']")["status"]) == {"partial"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to check"),
        ({"monotone": {"x": 1}, "tolerance": -1}, "at least 0"),
        ({"monotone": {"x": 1}, "max_share": 5}, "from 0 to 1"),
        ({"monotone": {"x": 1}, "limits": (0, 1)}, "dict by feature"),
        ({"monotone": {"x": 1}, "limits": {"depth": (0, 1)}}, "not checked"),
        ({"monotone": {"x": 1}, "limits": {"x": ([1, 2], None)}}, "2 entries"),
        ({"monotone": {"x": 1}, "limits": {"x": (DIPS["x"].rename(str), None)}}, "another index"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        audit_model(dipping, DIPS, **options)
