"""The analysis functions on 5,000 rows of 20 features."""

from functools import partial

import sklearn_ice
from benchmarks.timing import duration, warm
from benchmarks.workloads import boosted, friedman


def run():
    model, X = boosted(), friedman()[0][:5000]
    result = sklearn_ice.individual_conditional_expectation(model, X)
    for name, arguments, n_features in [
        ("summarize_features", (result,), len(result)),
        ("h_statistic", (model, X), len(result)),
        ("find_subgroups", (result, "x0"), 1),
        ("cluster_curves", (result, "x0", 4), 1),
        ("find_reversals", (result, "x0"), 1),
        ("estimate_support", (result, "x0"), 1),
    ]:
        seconds = warm(partial(getattr(sklearn_ice, name), *arguments))[0]
        yield {"function": name, "time per feature": duration(seconds / n_features)}
    yield {
        "function": "Curves.derivative",
        "time per feature": duration(warm(result["x0"].derivative)[0]),
    }
