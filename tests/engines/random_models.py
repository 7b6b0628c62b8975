"""Pipelines, wrappers and models put together at random."""

import numpy as np
import pandas as pd
from sklearn import decomposition, ensemble, linear_model, preprocessing, svm
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.samples import numbers, table


class Clipper(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.bounds_ = np.nanquantile(np.asarray(X, float), [0.1, 0.9], axis=0)
        return self

    def transform(self, X):
        return np.asarray(X, float).clip(*self.bounds_)


def with_product(X):
    X = np.asarray(X)
    return np.c_[X, X[:, 0] * X[:, -1], X[:, -1] > X[:, 0]]


def without_first(X):
    return np.asarray(X)[:, 1:]


def with_ratio(X):
    return X.assign(ratio=X["income"] / X["age"], age=X["age"].where(X["home"] == "own", 30))


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def step(rng):
    return pick(
        rng,
        preprocessing.StandardScaler(),
        preprocessing.MinMaxScaler(clip=True),
        preprocessing.Normalizer(),
        preprocessing.PolynomialFeatures(2, interaction_only=pick(rng, True, False)),
        preprocessing.FunctionTransformer(np.tanh),
        preprocessing.FunctionTransformer(with_product),
        decomposition.PCA(2, whiten=pick(rng, True, False)),
        decomposition.TruncatedSVD(2, random_state=0),
        preprocessing.FunctionTransformer(without_first),
        Clipper(),
        make_column_transformer((Clipper(), [1]), remainder=preprocessing.RobustScaler()),
        make_column_transformer((decomposition.PCA(1), [1, 0]), ("passthrough", [1])),
    )


def regressor(rng, depth):
    def member():
        return regressor(rng, depth - 1)

    if not depth:
        return pick(
            rng,
            linear_model.Ridge(),
            svm.SVR(kernel=pick(rng, "rbf", "poly", "linear"), max_iter=300),
            KernelRidge(kernel="rbf"),
            KNeighborsRegressor(3, weights=pick(rng, "uniform", "distance")),
            MLPRegressor(hidden_layer_sizes=(6, 3), max_iter=5, random_state=0),
            DecisionTreeRegressor(random_state=0),
            ensemble.RandomForestRegressor(3, random_state=0),
            ensemble.HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=3),
        )
    return pick(
        rng,
        lambda: make_pipeline(step(rng), member()),
        lambda: make_pipeline(step(rng), step(rng), member()),
        lambda: ensemble.BaggingRegressor(member(), 2, max_features=0.8, random_state=0),
        lambda: ensemble.AdaBoostRegressor(member(), n_estimators=3, random_state=0),
        lambda: ensemble.VotingRegressor([("a", member()), ("b", member())], weights=[1, 3]),
        lambda: ensemble.StackingRegressor(
            [("a", member()), ("b", member())], regressor(rng, 0), **stacking(rng)
        ),
        lambda: TransformedTargetRegressor(
            member(),
            func=np.positive,
            inverse_func=pick(rng, np.floor, np.cbrt, np.abs),
            check_inverse=False,
        ),
        lambda: GridSearchCV(member(), {}, cv=2),
    )()


def classifier(rng, depth, is_binary):
    def member():
        return classifier(rng, depth - 1, is_binary)

    if not depth:
        return pick(
            rng,
            linear_model.LogisticRegression(),
            svm.SVC(kernel=pick(rng, "rbf", "poly"), max_iter=300),
            GaussianNB(),
            KNeighborsClassifier(4, weights=pick(rng, "uniform", "distance")),
            MLPClassifier((6,), max_iter=5, random_state=0),
            DecisionTreeClassifier(max_depth=3, random_state=0),
            ensemble.RandomForestClassifier(4, random_state=0),
            ensemble.HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=3),
        )
    return pick(
        rng,
        lambda: make_pipeline(step(rng), member()),
        lambda: make_pipeline(step(rng), step(rng), member()),
        lambda: ensemble.BaggingClassifier(member(), 2, bootstrap_features=True, random_state=0),
        lambda: ensemble.AdaBoostClassifier(classifier(rng, 0, is_binary), n_estimators=3),
        lambda: ensemble.VotingClassifier(
            [("a", member()), ("b", member())], voting=pick(rng, "soft", "hard")
        ),
        lambda: ensemble.StackingClassifier(
            [("a", member()), ("b", member())], classifier(rng, 0, is_binary), **stacking(rng)
        ),
        lambda: CalibratedClassifierCV(member(), method=pick(rng, "sigmoid", "isotonic"), cv=2),
        lambda: OneVsRestClassifier(member()),
        lambda: FixedThresholdClassifier(member(), threshold=0.25) if is_binary else member(),
    )()


def stacking(rng):
    return {"cv": 2, "passthrough": pick(rng, True, False)}


def preparation(rng):
    """Steps from the sample frame, with its levels and gaps, to numbers."""
    imputer = pick(rng, SimpleImputer(add_indicator=True), KNNImputer(n_neighbors=2))
    columns = make_column_transformer(
        (preprocessing.OneHotEncoder(sparse_output=False), ["job", "home"]),
        remainder=make_pipeline(imputer, preprocessing.StandardScaler()),
    )
    return pick(rng, [columns], [preprocessing.FunctionTransformer(with_ratio), columns])


def problem(seed):
    """A model that is not yet fitted, with data for it."""
    rng = np.random.default_rng(seed)
    task, depth = pick(rng, "regression", "binary", "multiclass"), pick(rng, 1, 1, 2)
    is_binary = task == "binary"
    model = regressor(rng, depth) if task == "regression" else classifier(rng, depth, is_binary)
    if rng.random() < 0.3:
        X, y = table(task, n_rows=60, dtype=object, seed=seed)
        return make_pipeline(*preparation(rng), model), X, y
    X, y = numbers(task, n_rows=60, seed=seed)
    y = y.round() if task == "regression" else 3 * y + 1
    return model, pick(rng, X, X.round(1), pd.DataFrame(X, columns=list("abcd"))), y


def working_problem(seed):
    """Some combinations are not valid models, so draw until one fits and predicts."""
    for attempt in range(20):
        model, X, y = problem(20 * seed + attempt)
        try:
            model.fit(X, y).predict(X)
        except (AttributeError, TypeError, ValueError):
            continue
        return model, X[:12]
    raise AssertionError("no model could be fitted")
