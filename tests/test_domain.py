"""What a column can hold comes from the model and the user, and not from its values alone."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder
from xgboost import XGBRegressor

from sklearn_ice import (
    ICEDisplay,
    ICEReport,
    ICEResult,
    audit_model,
    estimate_support,
    find_flips,
    find_reversals,
    h_statistic,
)
from sklearn_ice import individual_conditional_expectation as ice
from tests.oracle import plain_loop
from tests.report.reading import payload, slots

rng = np.random.default_rng(0)
CODES = pd.DataFrame({"u": rng.normal(size=900), "code": 37 * rng.integers(0, 120, 900)})
DAYS = pd.DataFrame({"days": rng.integers(0, 1800, 600), "u": rng.normal(size=600)})
DAYS.loc[::5, "days"] = 365_243


def encoded(encoder):
    columns = make_column_transformer((encoder, ["code"]), remainder="passthrough")
    return make_pipeline(columns, Ridge())


def tenure(X):
    return np.where(X["days"] == 365_243, -3, X["days"] / 1000) + 0.1 * X["u"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "keywords"),
    [
        (encoded(OneHotEncoder()), {}),
        (encoded(TargetEncoder()), {}),
        (
            LGBMRegressor(n_estimators=5, min_data_per_group=2, n_jobs=1, verbose=-1),
            {"categorical_feature": [1]},
        ),
        (CatBoostRegressor(3, verbose=0, allow_writing_files=False), {"cat_features": [1]}),
    ],
)
def test_codes_that_the_model_reads_as_levels_are_levels(model, keywords):
    model.fit(CODES, np.sin(CODES["code"]), **keywords)
    curves = ice(model, CODES, ale=True)["code"]
    assert curves.is_categorical
    assert curves.grid_values.tolist() == sorted(set(CODES["code"]))
    truth = plain_loop(model.predict, CODES, 1, curves.grid_values)
    np.testing.assert_allclose(curves.individual, truth, atol=1e-9)


def test_levels_take_the_order_that_the_encoder_was_given():
    X = pd.DataFrame({"size": (order := ["<=20", "20-50", ">50"]) * 10})
    model = make_pipeline(OrdinalEncoder(categories=[order]), Ridge()).fit(X, [0, 1, 2] * 10)
    result = ice(model, X)
    assert list(result["size"].grid_values) == order
    assert find_reversals(result, "size").empty


@pytest.mark.parametrize("dtype", [int, float, "Int64"])
@pytest.mark.parametrize(
    "model",
    [
        XGBRegressor(n_estimators=5, missing=-999),
        make_pipeline(SimpleImputer(missing_values=-999, add_indicator=True), Ridge()),
    ],
)
def test_a_marker_is_a_missing_value(model, dtype):
    X = pd.DataFrame({"age": np.where(np.arange(200) % 9, np.arange(200), -999)}).astype(dtype)
    model.fit(X, np.where(X["age"] < 0, 500, X["age"]))
    curves = ice(model, X, include_missing=True, ale=True)["age"]
    assert curves.grid_values[:-1].min() > 0 < curves.ale.grid_values.min()
    assert np.isnan([curves.grid_values[-1], curves.observed[0]]).all()
    assert curves.counts[-1] == 23
    np.testing.assert_allclose(curves.average[0, -1], model.predict(X[:1]), rtol=1e-5)


@pytest.mark.slow
def test_special_values_are_labelled_points_of_their_own(tmp_path):
    options = {"special_values": {"days": [365_243]}, "ale": True}
    display = ICEDisplay.from_estimator(tenure, DAYS, ["days"], show_observed=True, **options)
    curves = display.result["days"]
    assert curves.grid_values[-1] == 365_243 > 1800 > curves.grid_values[-2]
    assert curves.counts[-1] == 120
    assert curves.ale.grid_values.max() < 1800
    np.testing.assert_allclose(curves.individual, plain_loop(tenure, DAYS, 0, curves.grid_values))
    ax = display.axes_[0, 0]
    assert ax.get_xticklabels()[-1].get_text() == "365243"
    assert ax.get_xlim()[1] < 3000
    assert estimate_support(display.result, "days")[:, -1].mean() > 0.9

    display.result.save(tmp_path / "a")
    assert ICEResult.load(tmp_path / "a")["days"].axis.specials == (365_243,)
    last = slots(payload(ICEReport.from_estimator(tenure, DAYS, **options)), "days")[-1]
    assert last[:3] == ("special", "365243", 120)


@pytest.mark.parametrize("is_tree", [False, True])
def test_a_special_value_has_no_direction_but_can_flip(is_tree):
    model = tenure
    if is_tree:
        X = DAYS.assign(u=0.0)
        model = HistGradientBoostingRegressor(max_iter=30).fit(X, tenure(X))
    options = {"special_values": {"days": 365_243}}
    assert audit_model(model, DAYS, monotone={"days": 1})["status"].item() == "failed"
    assert audit_model(model, DAYS, monotone={"days": 1}, **options)["rows"].item() == 0
    flips = find_flips(model, DAYS, "days", threshold=-1, **options)
    assert len(flips) == len(DAYS)
    assert ((flips["value"] == 365_243) == (DAYS["days"] < 1800)).all()


@pytest.mark.parametrize(
    ("given", "cause"),
    [([1], "must be a dict"), ({"days": [0.5]}, "cannot hold"), ({"u": [np.nan]}, "finite")],
)
def test_special_values_that_do_not_fit(given, cause):
    with pytest.raises(ValueError, match=cause):
        ice(tenure, DAYS, special_values=given)


@pytest.mark.parametrize("seed", range(5))
def test_the_default_grid_jumps_over_stretches_without_data(seed):
    rng = np.random.default_rng(seed)
    x = np.concatenate([rng.uniform(20, 70, 400), [-999] * 60, [999] * 20 * seed])
    grid = ice(lambda X: X[:, 0], x[:, None])["x0"].grid_values
    assert 95 <= len(grid) <= 100
    assert np.count_nonzero((grid < 20) | (grid > 70)) <= 2


@pytest.mark.slow
def test_dummies_are_found():
    raw = CODES.assign(
        home=rng.choice(["rent", "own", "free"], 900), sex=rng.choice(["F", "M"], 900)
    )
    X = pd.get_dummies(raw).assign(is_old=raw["u"] > 1, is_young=raw["u"] < -1)
    model = LinearRegression().fit(X, X["home_own"])
    assert list(ice(model, X, feature_groups="auto")) == [
        "u",
        "code",
        "home",
        "sex",
        "is_old",
        "is_young",
    ]
    assert "home" in set(ICEReport.from_estimator(model, X).findings["feature"])
    unnamed = ice(lambda X: X[:, 2], X.to_numpy(float), feature_groups="auto")
    assert list(unnamed)[2:4] == ["x2/x3/x4", "x5/x6"]


def test_an_integer_that_could_be_two_columns_is_refused():
    X = pd.DataFrame(rng.normal(size=(20, 3)), columns=[1, 2, 3])
    with pytest.raises(ValueError, match=r"ambiguous.*'1' for .* '2' for"):
        ice(lambda X: X[1], X, [1])
    assert list(ice(lambda X: X[1], X, ["1", 0, 3])) == [1, 3]
    assert audit_model(lambda X: X[1], X, monotone=[-1, 0, 0])["status"].item() == "failed"


def test_numbers_held_as_text_or_as_decimals():
    amounts = [Decimal(i) / 4 if i else 0 for i in range(30)]
    X = pd.DataFrame({"term": ["12", "6", "24"] * 10, "amount": amounts})
    result = ice(lambda X: X["term"].astype(int) + X["amount"].astype(float), X)
    assert result["term"].grid_values.tolist() == ["6", "12", "24"]
    assert find_reversals(result, "term").empty
    assert not result["amount"].is_categorical


def test_levels_that_would_print_alike_do_not():
    X = pd.DataFrame({"k": pd.Series([0, "0", "a", "a ", "missing", None] * 5, dtype=object)})
    display = ICEDisplay.from_estimator(lambda X: X["k"] == 0, X, include_missing=True)
    labels = [label.get_text() for label in display.axes_[0, 0].get_xticklabels()]
    assert sorted(labels) == ["'0'", "'a '", "'a'", "'missing'", "0", "missing"]


def test_a_column_that_the_model_drops_explains_nothing():
    X = CODES.assign(twin=CODES["u"])
    model = make_pipeline(make_column_transformer(("passthrough", ["u", "code"])), Ridge())
    assert estimate_support(ice(model.fit(X, X["u"]), X), "u").mean() > 0.95


def test_h2_of_a_flag_that_the_sample_lacks():
    X = pd.DataFrame(rng.normal(size=(20_000, 2))).assign(flag=np.arange(20_000) % 2000 == 7)
    h2 = h_statistic(lambda X: 40 * X["flag"] * X[0] + X[1], X)["h2"]
    share = (40 * X["flag"] * X[0]).var() / (40 * X["flag"] * X[0] + X[1]).var()
    assert h2["flag"] == pytest.approx(share, abs=0.15)


def test_local_effects_of_a_count_step_through_every_value():
    X = pd.DataFrame({"claims": np.repeat([0, 1, 2, 3, 10], [900, 70, 15, 10, 5])})
    ale = ice(lambda X: 5 * (X["claims"] == 2), X, ale=True)["claims"].ale
    np.testing.assert_allclose(ale.values - ale.values[0, 0], [[0, 0, 5, 0, 0]], atol=1e-12)


def test_local_effects_by_an_engine_equal_those_by_the_model():
    X = DAYS.assign(kind=pd.Categorical(rng.choice(list("abc"), 600)))
    model = HistGradientBoostingRegressor(max_iter=9).fit(X, tenure(X) * (X["kind"] == "a"))
    fast, plain = (ice(model, X, ale=True, method=method) for method in ("trees", "brute"))
    for name in X:
        np.testing.assert_allclose(fast[name].ale.values, plain[name].ale.values, atol=1e-12)
