import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

from sklearn_ice import individual_conditional_expectation as ice
from tests.samples import numbers

X, y = numbers()
FRAME = pd.DataFrame(X, columns=["a", "b b", "c", "d"])
MODELS = [
    Ridge,
    lambda: make_pipeline(StandardScaler(), Ridge()),
    lambda: GridSearchCV(Ridge(), {"alpha": [1]}),
    lambda: XGBRegressor(n_estimators=2),
    lambda: LGBMRegressor(n_estimators=2, n_jobs=1, verbose=-1),
    lambda: CatBoostRegressor(2, verbose=0, allow_writing_files=False),
]


@pytest.mark.slow
@pytest.mark.parametrize("make", MODELS)
def test_unfitted_models_and_wrong_columns(make):
    with pytest.raises(NotFittedError, match="Call its fit"):
        ice(make(), FRAME)
    model = make().fit(FRAME, y)
    assert list(ice(model, FRAME, grid_resolution=2)) == list(FRAME)
    with pytest.raises(ValueError, match="another order"):
        ice(model, FRAME.iloc[:, ::-1])
    with pytest.raises(ValueError, match="lacks 'a' and has the extra 'e'"):
        ice(model, FRAME.rename(columns={"a": "e"}))


def test_wrong_width():
    with pytest.raises(ValueError, match=r"3 columns.*4 features"):
        ice(Ridge().fit(X, y), X[:, :3])


def test_what_is_not_a_model():
    with pytest.raises(TypeError, match="is a class"):
        ice(Ridge, X)
    with pytest.raises(TypeError, match="cannot predict"):
        ice(StandardScaler().fit(X), X)
    with pytest.raises(ValueError, match="needs predict_proba"):
        ice(Ridge().fit(X, y), X, response_method="log_odds")


@pytest.mark.parametrize(
    "model",
    [np.sum, lambda X: X[1:, 0], lambda X: X[..., None], lambda X: None, lambda X: X[:8, 0]],
)
def test_predictions_of_the_wrong_shape(model):
    with pytest.raises(ValueError, match="predictions of shape"):
        ice(model, X)


def test_predictions_that_are_not_numbers():
    with pytest.raises(ValueError, match="not numbers"):
        ice(lambda X: np.where(X[:, 0] > 0, "yes", "no"), X)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda X: np.where(X[:, 0] > 1, np.inf, 0), "not finite"),
        (lambda X: np.random.default_rng().random(len(X)), "differ between two identical calls"),
    ],
)
def test_doubtful_predictions_get_one_warning_at_the_callers_line(model, cause):
    with pytest.warns(UserWarning, match=cause) as caught:
        ice(model, FRAME.to_numpy())
    assert [warning.filename for warning in caught] == [__file__]
