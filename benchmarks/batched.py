"""Models that no fast engine reads, and the cheapest models of all."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.neighbors import KNeighborsRegressor, NearestCentroid
from sklearn.svm import SVR

from benchmarks.timing import against_peers, duration, stacked_predict, times, warm
from benchmarks.workloads import credit_pipeline, friedman
from sklearn_ice import individual_conditional_expectation


def one_line(X):
    return X[:, 0] * X[:, 1] + X[:, 2]


def cheap(work, model, predict, X):
    """Such a peer is timed on every feature, and keeps its curves as we do."""
    ours, result = warm(lambda: individual_conditional_expectation(model, X))
    grids = list(enumerate(curves.grid_values for curves in result.values()))
    theirs, _ = warm(lambda: [stacked_predict(predict, X, *grid) for grid in grids])
    return {"work": work, "time": duration(ours), "vs stacked predict": times(theirs / ours)}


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
    X, _ = friedman(2000, 20)
    clusters = KMeans(3, random_state=0).fit(X)
    yield cheap("KMeans, 2,000 rows, 20 features", clusters, clusters.predict, X)
    yield cheap("a line of NumPy, 2,000 rows, 20 features", one_line, one_line, X)
    model, loans = credit_pipeline(QuadraticDiscriminantAnalysis(reg_param=0.1))
    work = "credit_data, pipeline with a quadratic discriminant"
    yield against_peers(work, model, loans[:1000], timed_features=(3, 11))
