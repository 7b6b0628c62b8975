"""Thirty models as people build them, on the credit data, against a stacked predict."""

import warnings
from functools import partial
from statistics import geometric_mean

import numpy as np
from sklearn import ensemble
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.svm import SVC

from benchmarks.timing import duration, stacked_predict, timed, times, warm
from benchmarks.workloads import credit, load_tree_kernels
from sklearn_ice import individual_conditional_expectation

TIMED_FEATURES = ("Age", "Price")  # the peer's time is scaled up from these by grid points
FEW_ROWS = ("SVC", "neighbours")  # the peer is too slow for 1,000 rows of these


class Capper(TransformerMixin, BaseEstimator):
    """A step of the user's own."""

    def fit(self, X, y=None):
        self.caps_ = np.percentile(X, [1, 99], axis=0)
        return self

    def transform(self, X):
        return X.clip(*self.caps_)


def with_ratios(loans):
    return loans.assign(share=loans.Amount / loans.Price, instalment=loans.Amount / loans.Time)


def prepare(imputer=SimpleImputer):
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer(
        (levels, make_column_selector(dtype_exclude="number")),
        remainder=make_pipeline(imputer(), StandardScaler()),
    )


def scikit_learn_models():
    boosting = partial(ensemble.HistGradientBoostingClassifier, random_state=0)
    forest = partial(ensemble.RandomForestClassifier, min_samples_leaf=5, random_state=0)
    logistic = partial(LogisticRegression, max_iter=1000)
    members = [("boosting", boosting()), ("forest", forest())]
    for name, *steps in [
        ("boosting", boosting()),
        ("random forest", forest()),
        ("logistic regression", logistic()),
        ("bagged trees", ensemble.BaggingClassifier(n_estimators=50, random_state=0)),
        ("AdaBoost", ensemble.AdaBoostClassifier(n_estimators=100, random_state=0)),
        ("isolation forest", ensemble.IsolationForest(random_state=0)),
        ("stack of boosting and a forest", ensemble.StackingClassifier(members, cv=2)),
        ("one-vs-rest boosting", OneVsRestClassifier(boosting())),
        ("boosting with a tuned threshold", TunedThresholdClassifierCV(boosting(), cv=2)),
        ("SVC probabilities", SVC(probability=True, random_state=0)),
        ("multilayer perceptron", MLPClassifier(max_iter=30, random_state=0)),
        ("nearest neighbours", KNeighborsClassifier(25)),
        ("naive Bayes", GaussianNB()),
        ("PCA, logistic regression", PCA(10), logistic()),
        ("PCA, SVC", PCA(10), SVC()),
        ("polynomial terms, logistic regression", PolynomialFeatures(), logistic(C=0.01)),
        ("a step of one's own, boosting", Capper(), boosting()),
    ]:
        yield name, make_pipeline(prepare(), *steps)
    yield "ratios, forest", make_pipeline(FunctionTransformer(with_ratios), prepare(), forest())
    yield "KNNImputer, forest", make_pipeline(prepare(KNNImputer), forest())


def models_of_other_libraries(levels):
    import catboost
    import category_encoders
    import imblearn
    import scikeras.wrappers
    import skrub

    forest = ensemble.RandomForestClassifier(min_samples_leaf=5, random_state=0)
    sampler = imblearn.over_sampling.SMOTE(random_state=0)
    yield "SMOTE, forest", imblearn.pipeline.make_pipeline(prepare(), sampler, forest)
    yield "skrub's tabular pipeline", skrub.tabular_pipeline("classifier")
    steps = category_encoders.WOEEncoder(cols=levels), SimpleImputer(), StandardScaler()
    yield "weight of evidence, logistic regression", make_pipeline(*steps, LogisticRegression())
    quiet = {"verbose": 0, "allow_writing_files": False}
    yield "CatBoost, categories", catboost.CatBoostClassifier(300, cat_features=levels, **quiet)
    network = scikeras.wrappers.KerasClassifier(
        lambda meta: sequential(meta["n_features_in_"], dense(64)), epochs=2, verbose=0
    )
    yield "scikeras in a pipeline", make_pipeline(prepare(), network)


def dense(*widths):
    import keras

    return [keras.layers.Dense(width, "relu") for width in widths]


def sequential(n_inputs, hidden):
    import keras

    network = keras.Sequential(
        [keras.Input((n_inputs,)), *hidden, keras.layers.Dense(1, "sigmoid")]
    )
    network.compile("adam", "binary_crossentropy")
    return network


def networks(loans, y, levels):
    import keras
    import tensorflow as tf
    from keras import layers

    keras.utils.set_random_seed(0)
    X = loans.drop(columns=levels).fillna(0)
    X = ((X - X.mean()) / X.std()).astype("float32")
    normalised = [layers.Normalization(mean=0.1, variance=2.0, axis=None), layers.Dense(128)]
    normalised += [layers.BatchNormalization(), layers.ReLU(), layers.Dropout(0.2), *dense(64)]
    for name, hidden in {
        "Keras (64, 32)": dense(64, 32),
        "Keras (128, 64), batch normalisation": normalised,
        "Keras (128, 64, 32)": dense(128, 64, 32),
    }.items():
        network = sequential(X.shape[1], hidden)
        network.fit(X, y, epochs=3, batch_size=64, verbose=0)
        yield name, network, X, lambda X, ask=network.predict_on_batch: ask(X.to_numpy())

    def as_inputs(X):
        dtypes = {name: object if name in levels else "float32" for name in X}
        return {name: tf.constant(X[[name]].to_numpy(dtype)) for name, dtype in dtypes.items()}

    def encode(name):
        if name not in levels:
            return layers.Normalization(None, X[name].mean(), X[name].var())(inputs[name])
        lookup = layers.StringLookup(vocabulary=list(X[name].unique()))
        return layers.Flatten()(layers.Embedding(lookup.vocabulary_size(), 3)(lookup(inputs[name])))

    X = loans.fillna(0)
    inputs = {x: keras.Input((1,), dtype="string" if x in levels else None, name=x) for x in X}
    hidden = layers.Dense(64, "relu")(layers.concatenate([encode(name) for name in X]))
    network = keras.Model(inputs, layers.Dense(1, "sigmoid")(layers.Dropout(0.3)(hidden)))
    network.compile("adam", "binary_crossentropy")
    network.fit(as_inputs(X), y, epochs=2, batch_size=64, verbose=0)
    yield "Keras, embeddings", network, X, lambda X: network.predict_on_batch(as_inputs(X))


def fitted_models():
    """Each with its name, its table and, unless it is the model's own method, how to predict."""
    from lightgbm import LGBMClassifier
    from xgboost import XGBClassifier

    loans, status = credit()
    levels, y = list(loans.select_dtypes(exclude="number")), (status == "bad").to_numpy(int)
    loans = loans.fillna(dict.fromkeys(levels, "unknown"))
    for name, model in (*scikit_learn_models(), *models_of_other_libraries(levels)):
        predict = None
        if "scikeras" in name:  # by default it predicts 32 rows at a time
            predict = partial(model.predict_proba, batch_size=2**17)
        yield name, model.fit(loans, y), loans, predict
    X = loans.astype(dict.fromkeys(levels, "category"))
    yield "LightGBM, categories", LGBMClassifier(verbose=-1).fit(X, y), X, None
    yield "XGBoost, categories", XGBClassifier(enable_categorical=True).fit(X, y), X, None
    yield from networks(loans, y, levels)


def measure(model, X, predict):
    """Our time, the engine, the ratio to the peer, and the largest difference from it."""
    ours, result = warm(lambda: individual_conditional_expectation(model, X), budget=0.3)
    clock = partial(warm if predict else timed, budget=0.1)  # a network traces each new shape
    predict = predict or getattr(model, result.response_method)
    theirs = error = n_points = 0
    for name in TIMED_FEATURES:
        grid = result[name].grid_values
        seconds, truth = clock(partial(stacked_predict, predict, X, X.columns.get_loc(name), grid))
        theirs, n_points = theirs + seconds, n_points + len(grid)
        error = max(error, abs(result[name].individual[-1] - truth).max())
    theirs *= sum(len(curves.grid_values) for curves in result.values()) / n_points
    return ours, result.method, theirs / ours, error


def run():
    warnings.simplefilter("ignore")
    load_tree_kernels()
    ratios = []
    for name, model, X, predict in fitted_models():
        n_rows = 200 if any(word in name for word in FEW_ROWS) else 1000
        seconds, engine, ratio, error = measure(model, X[:n_rows], predict)
        ratios.append(ratio)
        yield {
            "model": name,
            "rows": f"{n_rows:,}",
            "engine": engine,
            "time": duration(seconds),
            "vs stacked predict": times(ratio),
            "largest error": f"{error:.0e}" if error else "0",
        }
    for name, figure in {
        "geometric mean": times(geometric_mean(ratios)),
        "least": times(min(ratios)),
        "models at 5x or more": sum(ratio >= 5 for ratio in ratios),
    }.items():
        yield {"model": name, "vs stacked predict": figure}
