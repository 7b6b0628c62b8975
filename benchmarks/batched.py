"""Models that no fast engine reads."""

import warnings

from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVR

from benchmarks.timing import against_peers
from benchmarks.workloads import credit_pipeline, friedman


def run():
    warnings.simplefilter("ignore", ConvergenceWarning)
    X, y = friedman(2000, 10)
    for work, model in {
        "multilayer perceptron": MLPRegressor(max_iter=20).fit(X, y),
        "nearest neighbours": KNeighborsRegressor(algorithm="brute").fit(X[:500], y[:500]),
        "polynomial SVR": SVR(kernel="poly").fit(X[:100], y[:100]),
        "AdaBoost": AdaBoostRegressor(n_estimators=10, random_state=0).fit(X, y),
        "naive Bayes": GaussianNB().fit(X, y > 14),
        "PCA and ridge": make_pipeline(PCA(5), Ridge()).fit(X, y),
        "polynomial terms and ridge": make_pipeline(PolynomialFeatures(), Ridge()).fit(X, y),
    }.items():
        yield against_peers(work, model, X)
    model, loans = credit_pipeline(MLPClassifier(max_iter=20))
    yield against_peers("credit_data, perceptron pipeline", model, loans, timed_features=(3, 11))
