"""The table of libraries on the models page says what really runs."""

import re
from pathlib import Path

import keras
import pygam
import pytest
import skorch
import statsmodels.api as sm
import tf_keras
from catboost import CatBoostClassifier, CatBoostRegressor
from flaml import AutoML
from glum import GeneralizedLinearRegressor
from lifelines import CoxPHFitter, WeibullAFTFitter
from lightgbm import LGBMClassifier, LGBMRegressor
from scikeras.wrappers import KerasClassifier
from sklearn.cluster import BisectingKMeans, KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import PoissonRegressor
from sklearn.svm import SVC
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.tree import SurvivalTree
from sksurv.util import Surv
from statsmodels.miscmodels.ordinal_model import OrderedModel
from torch import nn
from xgboost import XGBClassifier, XGBRegressor

from sklearn_ice import individual_conditional_expectation as ice
from tests.model.helpers import COUNT, EXPOSURE, FRAME, LEVEL

X, IS_HIGH = FRAME.to_numpy(), LEVEL // 2
SURVIVAL = Surv.from_arrays(LEVEL > 0, EXPOSURE)
CAT = {"iterations": 3, "verbose": 0, "allow_writing_files": False}
PAGE = (Path(__file__).parents[2] / "doc" / "models.rst").read_text()
TABLE = re.findall(r"\* - (.+)\n +- (\w+).*\n +- ``(\w+)``\n", PAGE)


def network(package, head):
    dense = package.layers.Dense
    return package.Sequential([package.Input((3,)), dense(8, "relu"), dense(3, head)])


def sequential(*head):
    return nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 1), *head)


class Own(nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x).relu()


def automl():
    model = AutoML()
    model.fit(X, COUNT, task="regression", estimator_list=["rf"], max_iter=2, verbose=0)
    return model


EXAMPLES = {
    "scikit-learn forest classifier": lambda: [RandomForestClassifier(3).fit(X, LEVEL)],
    "scikit-learn generalised linear model": lambda: [PoissonRegressor().fit(X, COUNT)],
    "scikit-learn SVC": lambda: [SVC().fit(X, IS_HIGH)],
    "scikit-learn k-means": lambda: [KMeans(3).fit(X)],
    "other scikit-learn clusterer": lambda: [BisectingKMeans(3).fit(X)],
    "XGBoost classifier or native booster": lambda: [
        model := XGBClassifier(n_estimators=3).fit(X, LEVEL),
        model.get_booster(),
    ],
    "LightGBM classifier or native booster": lambda: [
        model := LGBMClassifier(n_estimators=3, verbose=-1).fit(X, LEVEL),
        model.booster_,
    ],
    "CatBoost classifier": lambda: [CatBoostClassifier(**CAT).fit(X, LEVEL)],
    "XGBoost, LightGBM or CatBoost regressor": lambda: [
        XGBRegressor(n_estimators=3).fit(X, COUNT),
        LGBMRegressor(n_estimators=3, verbose=-1).fit(X, COUNT),
        CatBoostRegressor(**CAT).fit(X, COUNT),
    ],
    "Keras 3 or Keras 2, with a softmax or a sigmoid": lambda: [
        network(keras, "softmax"),
        network(tf_keras, "sigmoid"),
    ],
    "Keras 3 or Keras 2, with another head": lambda: [
        network(keras, None),
        network(tf_keras, "tanh"),
    ],
    "scikeras classifier": lambda: [
        KerasClassifier(
            network(keras, "softmax"), loss="sparse_categorical_crossentropy", verbose=0
        ).fit(X, LEVEL)
    ],
    "torch module, with a softmax or a sigmoid": lambda: [sequential(nn.Sigmoid())],
    "torch module, with another head": lambda: [Own(3, 1)],
    "skorch regressor": lambda: [skorch.NeuralNetRegressor(sequential()).initialize()],
    "statsmodels logit, probit or multinomial fit": lambda: [
        *(kind(IS_HIGH, X).fit(disp=0) for kind in (sm.Logit, sm.Probit)),
        sm.MNLogit(LEVEL, X).fit(disp=0),
    ],
    "statsmodels ordinal fit": lambda: [OrderedModel(LEVEL, X).fit(disp=0)],
    "statsmodels regression or count fit": lambda: [
        sm.OLS(COUNT, X).fit(),
        sm.Poisson(COUNT, X).fit(disp=0),
    ],
    "glum regression": lambda: [GeneralizedLinearRegressor(alpha=1).fit(X, COUNT)],
    "FLAML regression": lambda: [automl()],
    "pyGAM ``LogisticGAM``": lambda: [pygam.LogisticGAM(n_splines=5).fit(X, IS_HIGH)],
    "scikit-survival Cox model": lambda: [CoxPHSurvivalAnalysis().fit(X, SURVIVAL)],
    "scikit-survival tree, forest or boosting": lambda: [
        SurvivalTree().fit(X, SURVIVAL),
        RandomSurvivalForest(3).fit(X, SURVIVAL),
        GradientBoostingSurvivalAnalysis(n_estimators=3).fit(X, SURVIVAL),
    ],
    "lifelines regression, on a data frame": lambda: [
        kind().fit(FRAME.assign(time=EXPOSURE), "time") for kind in (CoxPHFitter, WeibullAFTFitter)
    ],
    "A function of ``X``": lambda: [lambda X: X[:, 0]],
}


def test_every_row_has_examples():
    assert [name for name, _, _ in TABLE] == list(EXAMPLES)


@pytest.mark.parametrize(("name", "drawn", "engine"), TABLE)
def test_a_row(name, drawn, engine, no_job_is_small):
    for model in EXAMPLES[name]():
        result = ice(model, FRAME if "data frame" in name else X, [0], grid_resolution=10)
        assert (result.quantity.scale, result.method) == (drawn, engine), result.fallback_reason
