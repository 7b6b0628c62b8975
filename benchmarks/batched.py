"""Models that no fast engine reads."""

import numpy as np
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.neighbors import KNeighborsRegressor, NearestCentroid
from sklearn.svm import SVR

from benchmarks.timing import against_peers
from benchmarks.workloads import credit_pipeline, friedman


def run():
    X, y = friedman(2000, 10)
    few, classes = slice(100), np.digitize(y, [11, 17])
    for work, model in {
        "neighbours by cosine": KNeighborsRegressor(metric="cosine").fit(X[few], y[few]),
        "sigmoid SVR": SVR(kernel="sigmoid").fit(X[few], y[few]),
        "Matérn process": GaussianProcessRegressor(Matern(), optimizer=None).fit(X[few], y[few]),
        "quadratic discriminant": QuadraticDiscriminantAnalysis().fit(X, classes),
        "nearest centroid": NearestCentroid().fit(X, classes),
    }.items():
        yield against_peers(work, model, X[:1000])
    model, loans = credit_pipeline(QuadraticDiscriminantAnalysis(reg_param=0.1))
    work = "credit_data, pipeline with a quadratic discriminant"
    yield against_peers(work, model, loans[:1000], timed_features=(3, 11))
