"""Whatever a model is wrapped in, its outermost predict is the truth, also with an offset."""

import numpy as np
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

from sklearn_ice import individual_conditional_expectation as ice
from tests.oracle import plain_loop
from tests.samples import numbers

X, y = numbers()
OFFSET = np.linspace(0, 1, len(X))
BOOSTERS = {
    "base_margin": XGBRegressor(n_estimators=3, n_jobs=1, base_score=0),
    "init_score": LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1),
    "baseline": CatBoostRegressor(3, verbose=0, thread_count=1, allow_writing_files=False),
}


class Loaded(Pipeline):
    def predict(self, X, **params):
        return 1.3 * super().predict(X, **params)


def assert_loaded(model, keyword):
    curves = ice(model, X, [0], grid_resolution=3, predict_params={keyword: OFFSET})["x0"]
    truth = plain_loop(model.predict, X, 0, curves.grid_values) + 1.3 * OFFSET[:, None]
    np.testing.assert_allclose(curves.individual, truth, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("keyword", BOOSTERS)
@pytest.mark.parametrize(
    "wrap",
    [lambda x: x, make_pipeline, lambda x: GridSearchCV(x, {}, cv=2)],
    ids=["bare", "pipeline", "search"],
)
def test_a_subclass_of_pipeline(wrap, keyword):
    loaded = Loaded([("scale", StandardScaler()), ("model", BOOSTERS[keyword])])
    model = wrap(loaded).fit(X, y)
    assert_loaded(model, keyword)
    assert_loaded(FrozenEstimator(model), keyword)


def patched(keyword):
    model = make_pipeline(BOOSTERS[keyword]).fit(X, y)
    model.predict = lambda X, **params: 1.3 * Pipeline.predict(model, X, **params)
    return model


def test_a_replaced_method_is_called_or_else_refused():
    assert_loaded(patched("base_margin"), "base_margin")
    with pytest.raises(ValueError, match="method replaced, so 'init_score' cannot"):
        ice(patched("init_score"), X, predict_params={"init_score": OFFSET})
