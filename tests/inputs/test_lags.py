"""Lag columns of an ordinary table."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ice import ICEDisplay, audit_model, average_effects
from sklearn_ice import individual_conditional_expectation as ice
from tests.inputs.oracle import assert_curves, moved

LAGS = ["t3", "t2", "t1"]
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(90, 5)), columns=["price", "t1", "t2", "t3", "z"])
Y = X["t1"] * X["price"] + X["t3"] + X["z"]
GROUPS = {"feature_groups": {"temp": LAGS}}


def shifted(value, steps=slice(None), X=X):
    return X.assign(
        **dict(zip(LAGS, moved(X[LAGS].to_numpy()[..., None], 0, value, steps)[..., 0].T))
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "engine"),
    [
        (RandomForestRegressor(5, random_state=0), "trees"),
        (make_pipeline(StandardScaler(), Ridge()), "linear"),
    ],
)
def test_lags_move_together_and_the_model_keeps_its_engine(model, engine, no_job_is_small):
    model.fit(X, Y)
    assert list(ice(model, X, **GROUPS)) == ["price", "temp", "z"]
    features = ["temp", "temp[-2:]", "t3", "price", ("temp", "step")]
    result = ice(model, X, features, grid_resolution=6, **GROUPS)
    assert result.method == engine
    assert_curves(result["temp"], model.predict, shifted)
    assert_curves(result["temp[-2:]"], model.predict, partial(shifted, steps=slice(1, 3)))
    for name in ("t3", "price"):
        assert_curves(result[name], model.predict, lambda x, name=name: X.assign(**{name: x}))
    surface = result.pairs["temp", "step"]
    assert list(surface.grid_values[1]) == LAGS
    truth = model.predict(X.assign(t1=surface.grid_values[0][2])).mean()
    assert surface.average[0, 2, -1] == pytest.approx(truth)
    ICEDisplay(result).plot(sort_levels=True)


@pytest.mark.slow
@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, np.asarray])
@pytest.mark.parametrize("dtype", ["float32", "int64", "Int32"])
def test_the_model_gets_its_container_and_dtypes(container, dtype):
    table = (10 * X).round().astype(dtype.lower() if container is np.asarray else dtype)
    given = container(table)

    def model(X):
        assert type(X) is type(given)
        assert str(getattr(X, "dtypes", None)) == str(getattr(given, "dtypes", None))
        return np.asarray(X, float) @ np.arange(5)

    result = ice(model, given, ["temp"], feature_names=list(X), grid_resolution=4, **GROUPS)
    change = partial(shifted, X=table.astype(dtype.lower()))
    assert_curves(result["temp"], lambda X: X.to_numpy(float) @ np.arange(5), change, 1e-4)


def test_audits_and_effects():
    model = HistGradientBoostingRegressor(max_iter=9, monotonic_cst=[0, 0, 0, -1, 1]).fit(X, -Y)
    checks = audit_model(model, X, monotone={"temp": 1, "z": 1, "t3": -1}, **GROUPS)
    assert checks[["status", "exact"]].values.tolist() == [
        ["failed", False],
        *[["passed", True]] * 2,
    ]
    ridge = Ridge().fit(X, Y)
    assert audit_model(ridge, X, monotone={"z": 1}, **GROUPS)["status"].item() == "passed"
    effects = average_effects(ridge, X, {"temp": lambda X: X["temp"] + 1}, **GROUPS)
    assert effects["effect"].item() == pytest.approx(ridge.coef_[1:4].sum())


def test_lags_that_nobody_reads_are_not_stored():
    model = make_pipeline(make_column_transformer(("passthrough", ["z"])), Ridge()).fit(X, Y)
    stored = pickle.loads(pickle.dumps(ice(model, X, **GROUPS)))
    assert stored.rows[["temp", *LAGS]].isna().all(axis=None)
