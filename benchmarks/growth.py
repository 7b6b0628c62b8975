"""How the time grows when one size is multiplied by ten."""

from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.svm import SVR

from benchmarks.timing import duration, times, warm
from benchmarks.workloads import friedman
from sklearn_ice import individual_conditional_expectation

SIZES = {"rows": 1000, "features": 10, "grid points": 50, "trees": 20}
# Each takes the number of trees.
MODELS = {
    "trees (boosted)": lambda n: HistGradientBoostingRegressor(max_iter=n),
    "trees (deep)": lambda n: RandomForestRegressor(n, max_features=3, n_jobs=2, random_state=0),
    "kernel": lambda _: SVR(),
    "linear": lambda _: Ridge(),
    "brute (ridge)": lambda _: Ridge(),
}


def seconds_for(engine, sizes):
    n_rows, n_features, n_points, n_trees = sizes.values()
    X, y = friedman(10_000, n_features)
    model = MODELS[engine](n_trees).fit(X[:1000], y[:1000])
    options = {"grid_resolution": n_points, "method": engine.split()[0]}
    return warm(lambda: individual_conditional_expectation(model, X[:n_rows], **options))[0]


def run():
    for engine in MODELS:
        base = seconds_for(engine, SIZES)
        yield {"engine": engine, "base time": duration(base)} | {
            name: times(seconds_for(engine, SIZES | {name: 10 * size}) / base)
            for name, size in SIZES.items()
            if name != "trees" or engine.startswith("trees")
        }
