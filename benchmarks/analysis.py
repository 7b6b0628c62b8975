"""The analysis functions on 5,000 rows of 20 features."""

from functools import partial

from sklearn.ensemble import ExtraTreesRegressor

import sklearn_ice
from benchmarks.timing import duration, timed, warm
from benchmarks.workloads import boosted, friedman


def run():
    model, X = boosted(), friedman()[0][:5000]
    result = sklearn_ice.individual_conditional_expectation(model, X)
    for name, arguments, n_features in [
        ("summarize_features", (result,), len(result)),
        ("h_statistic", (model, X), len(result)),
        ("find_subgroups", (result, "x0"), 1),
        ("cluster_curves", (result, "x0", 4), 1),
        ("estimate_support", (result, "x0"), 1),
    ]:
        seconds = warm(partial(getattr(sklearn_ice, name), *arguments))[0]
        yield {"function": name, "time per feature": duration(seconds / n_features)}
    yield {
        "function": "Curves.derivative",
        "time per feature": duration(warm(result["x0"].derivative)[0]),
    }
    X, y = friedman(500, 2000)
    wide = ExtraTreesRegressor(30, max_features=0.1, random_state=0).fit(X, y)
    result = sklearn_ice.individual_conditional_expectation(wide, X, grid_resolution=20)
    seconds = timed(partial(sklearn_ice.summarize_features, result))[0]
    work = "summarize_features, 2,000 columns"
    yield {"function": work, "time per feature": duration(seconds / len(result))}
