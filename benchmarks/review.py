"""The questions of a model review, beside a stacked predict."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from xgboost import XGBRegressor

from benchmarks.timing import duration, stacked_predict, timed, times, warm
from benchmarks.workloads import boosted, friedman
from sklearn_ice import compare_models, h_statistic
from sklearn_ice import individual_conditional_expectation as ice

FORMULAS = {
    "total": lambda X: X["x0"] + X["x1"],
    "ratio": lambda X: X["x0"] / (1 + X["x2"]),
    "product": lambda X: X["x3"] * X["x4"],
}


def line(work, ours, peer, theirs):
    return {"work": work, "time": duration(ours), "peer": peer, "vs peer": times(theirs / ours)}


def stacked(predict, X, result):
    """The time of one call for each feature."""
    grids = {list(X).index(name): curves.grid_values for name, curves in result.items()}
    return timed(lambda: [stacked_predict(predict, X, *item) for item in grids.items()])[0]


def frame(X):
    return pd.DataFrame(X).add_prefix("x")


def derived_columns():
    X, y = friedman(2000, 10)
    X = frame(X).assign(**FORMULAS)
    model, X = RandomForestRegressor(min_samples_leaf=5, random_state=0).fit(X, y), X[:1000]
    ours, result = warm(lambda: ice(model, X, derived=FORMULAS))
    theirs = stacked(lambda X: model.predict(X.assign(**FORMULAS)), X, result)
    return line("random forest, 3 derived columns, 1,000 rows", ours, "stacked predict", theirs)


def two_models():
    X, y = friedman(2000, 10)
    X = frame(X)
    old, new = RandomForestRegressor(min_samples_leaf=5).fit(X, y), XGBRegressor().fit(X, y)
    ours, result = warm(lambda: compare_models([old, new], X[:1000]).difference(0, 1))
    theirs = stacked(lambda X: old.predict(X) - new.predict(X), X[:1000], result)
    return line("a forest minus XGBoost, 1,000 rows", ours, "stacked predict", theirs)


def pairwise():
    model, X = boosted(), friedman()[0][:500]
    ours = warm(lambda: h_statistic(model, X, range(5), pairwise=True))[0]

    def cells(columns):
        swapped = np.repeat(X, len(X), axis=0)
        swapped[:, columns] = np.tile(X[:, columns], (len(X), 1))
        return model.predict(swapped)

    theirs = 5 * timed(partial(cells, [0]))[0] + 10 * timed(partial(cells, [0, 1]))[0]
    return line("H² of 10 pairs, boosted trees, 500 rows", ours, "stacked predict", theirs)


def run():
    yield from (derived_columns(), two_models(), pairwise())
