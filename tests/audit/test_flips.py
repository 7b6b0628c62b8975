import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from sklearn_ice import compare_models, find_flips
from sklearn_ice import individual_conditional_expectation as ice
from tests.samples import numbers

MODELS = {
    "forest": lambda: RandomForestClassifier(10, random_state=0),
    "boosting": lambda: HistGradientBoostingClassifier(max_iter=15, min_samples_leaf=4),
    "xgboost": lambda: XGBClassifier(n_estimators=10, n_jobs=1),
    "lightgbm": lambda: LGBMClassifier(n_estimators=15, min_child_samples=4, verbose=-1, n_jobs=1),
    "scaled": lambda: make_pipeline(StandardScaler(), RandomForestClassifier(10, random_state=0)),
    "calibrated": lambda: CalibratedClassifierCV(RandomForestClassifier(5, random_state=0), cv=2),
}


def decisions(model, X, rows, values):
    changed = X[rows]
    changed[:, 0] = values
    return model.predict_proba(changed)[:, 1] > 0.5


def assert_exact(model, X, flips, sign=0):
    """The model flips at the value, not one step nearer, and nowhere nearer on a fine grid."""
    rows, value, own = flips["position"].to_numpy(), flips["value"].to_numpy(), X[:, 0]
    before = model.predict_proba(X)[:, 1] > 0.5
    assert len(rows) > 10
    assert value.dtype == X.dtype
    assert (decisions(model, X, rows, value) != before[rows]).all()
    is_float = X.dtype.kind == "f"
    nearer = np.nextafter(value, own[rows]) if is_float else value + np.sign(own[rows] - value)
    assert (decisions(model, X, rows, nearer) == before[rows]).all()

    reach = np.full(len(X), np.inf)
    reach[rows] = abs(flips["change"])
    grid = np.linspace(own.min() - 1, own.max() + 1, 60).astype(X.dtype)
    everyone = np.arange(len(X)).repeat(60)
    is_flipped = (
        decisions(model, X, everyone, np.tile(grid, len(X))).reshape(-1, 60) != before[:, None]
    )
    moves = grid.astype(float) - own[:, None]
    assert not (is_flipped & (abs(moves) < reach[:, None]) & (sign * moves >= 0)).any()


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
@pytest.mark.parametrize("name", MODELS)
def test_on_the_splits_grid_the_flip_is_exact(name, dtype):
    X, y = numbers("binary")
    X = (20 * X).astype(dtype)
    model = MODELS[name]().fit(X, y)
    result = ice(model, X, [0], grid_method="splits")
    for direction, sign in ((None, 0), ("up", 1), ("down", -1)):
        flips = find_flips(result, 0, direction=direction)
        assert (sign * flips["change"] >= 0).all()
        assert_exact(model, X, flips, sign)
    assert flips.attrs["coverage"]["exact"]


def test_flips_stay_exact_on_the_splits_of_several_models():
    X, y = numbers("binary")
    models = {name: MODELS[name]().fit(X, y) for name in ("forest", "boosting", "xgboost")}
    for name, result in compare_models(models, X, [0], grid_method="splits").items():
        assert_exact(models[name], X, find_flips(result, 0))


def test_the_splits_follow_the_dtype_of_x_not_of_the_reference():
    X, y = numbers("binary")
    model, single = MODELS["boosting"]().fit(X, y), X.astype(np.float32)
    result = ice(model, single, [0], grid_method="splits", reference=X)
    assert_exact(model, single, find_flips(result, 0))


def test_limits_cut_into_an_interval():
    X = np.repeat([0, 10, 20], 5)[:, None]
    model = RandomForestClassifier(1, bootstrap=False).fit(X, X[:, 0] == 10)  # true on 6 to 15
    result = ice(model, X, grid_method="splits")
    for limits, values in {
        None: {0: 6, 10: 5, 20: 15},
        (7.5, 12): {0: 8, 20: 12},
        (6, None): {0: 6, 10: 16, 20: 15},
        (None, 2): {10: 2},
    }.items():
        flips = find_flips(result, 0, limits=limits)
        assert dict(zip(flips["observed"], flips["value"])) == values


def test_on_any_other_grid_it_is_the_nearest_point():
    X = pd.DataFrame({"x": [0.0, 4, np.nan, 2], "bar": [2.5, 2.5, 0.5, 9]}, list("abcd"))
    options = {"custom_values": {"x": [4, 1, 3, 0, 2]}}
    flips = find_flips(ice(lambda X: X["x"].fillna(0) - X["bar"], X, "x", **options), "x", 0)
    expected = {
        "position": [0, 1, 2],
        "observed": [0, 4, np.nan],
        "value": [3.0, 2, 2],  # the last from the median
        "change": [3, -2, np.nan],
        "prediction": [-2.5, 1.5, -0.5],
        "new_prediction": [0.5, -0.5, 1.5],
    }
    pd.testing.assert_frame_equal(flips, pd.DataFrame(expected, list("abc")))


def test_the_missing_point_is_the_last_resort():
    X = pd.DataFrame({"x": [0.0, 1, 2], "bar": [9, 1.5, 9]})
    result = ice(lambda X: X["x"].fillna(10) > X["bar"], X, "x", include_missing=True)
    np.testing.assert_array_equal(find_flips(result, "x")["value"], [np.nan, 2, np.nan])
    assert find_flips(result, "x", direction="up")["position"].tolist() == [1]


def test_levels_with_and_without_an_order():
    levels = list("abcddd")
    X = pd.DataFrame({"free": levels, "ranked": pd.Categorical(levels, ordered=True)})
    for name, values in {"free": "ddaaaa", "ranked": "ccbbbb"}.items():
        result = ice(lambda X, name=name: X[name].isin(["c", "d"]), X)
        flips = find_flips(result, name)
        assert ("".join(flips["value"]), flips["change"].isna().all()) == (values, True)
        assert "".join(find_flips(result, name, limits=["c"])["value"]) == "cc"
    assert find_flips(result, "ranked", direction="down")["position"].tolist() == [2, 3, 4, 5]
    with pytest.raises(ValueError, match="no order"):
        find_flips(result, "free", direction="up")


def test_groups_of_dummies():
    X = pd.DataFrame({"s": [1, 0, 0], "m": [0, 1, 0]})
    flips = find_flips(ice(lambda X: X["m"], X, feature_groups={"size": ["s", "m"]}), "size")
    assert flips["value"].tolist() == ["m", "(none)", "m"]


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_dates(zone):
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=5, tz=zone)})
    result = ice(lambda X: X["day"].dt.day > 2, X)
    assert find_flips(result, "day")["change"].dt.days.tolist() == [2, 1, -1, -2, -3]
    flips = find_flips(result, "day", limits=("2020-01-04", None))
    assert flips["value"].tolist() == [X["day"][3]] * 2


def test_a_gap_is_no_flip():
    X = np.array([[0.0, 1], [1, 1], [2, 1], [2, 0]])
    with pytest.warns(UserWarning, match="skips the gaps"):
        assert find_flips(lambda X: np.where(X[:, 0] == 0, np.nan, X[:, 1]), X, 0).empty


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"threshold": 50}, "from 0 to 1"),
        ({"threshold": "high"}, "finite number"),
        ({"direction": "left"}, "Unknown direction"),
        ({"limits": (2, 1)}, "lowest and the highest"),
        ({"limits": 3}, "lowest and the highest"),
        ({"feature": 2, "limits": [9]}, "Unknown level"),
    ],
)
def test_mistakes_are_named(arguments, message):
    X, y = numbers("binary")
    result = ice(MODELS["forest"]().fit(X, y), X, [0, 2], categorical_features=[2])
    with pytest.raises(ValueError, match=message):
        find_flips(result, **{"feature": 0} | arguments)
