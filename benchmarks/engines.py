"""Kernel and linear models, and wrappers around a tree model."""

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import SplineTransformer
from sklearn.svm import SVR

from benchmarks.timing import against_peers
from benchmarks.workloads import credit_pipeline, friedman


def run():
    X, y = friedman(2000)
    yield against_peers("SVR, 500 rows", SVR().fit(X, y), X[:500])
    X, y = friedman()
    yield against_peers("ridge", Ridge().fit(X, y), X[:2000])
    yield against_peers("logistic regression", LogisticRegression().fit(X, y > 14), X[:2000])
    model, loans = credit_pipeline(LogisticRegression(max_iter=1000), numeric=SplineTransformer())
    work = "credit_data, one-hot, splines and logistic regression"
    yield against_peers(work, model, loans, timed_features=(3, 11))
    model = TransformedTargetRegressor(
        HistGradientBoostingRegressor(), func=np.arcsinh, inverse_func=np.sinh
    )
    yield against_peers("boosting with a transformed target", model.fit(X, y), X[:2000])
    model = CalibratedClassifierCV(HistGradientBoostingClassifier(), cv=3)
    yield against_peers("calibrated boosting, 3 folds", model.fit(X, y > 14), X[:2000])
