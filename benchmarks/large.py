"""Calls that must grow no faster than their work."""

from functools import partial

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression

from benchmarks.timing import duration, timed, times, warm
from benchmarks.workloads import boosted, friedman
from sklearn_ice import (
    ICEReport,
    audit_model,
    average_effects,
    find_flips,
    find_reversals,
    individual_conditional_expectation,
    summarize_features,
)


def line(work, call, baseline, unit):
    theirs, ours = warm(baseline)[0], timed(call)[0]
    return {"work": work, "time": duration(ours), "ratio": times(ours / theirs), "to": unit}


def forest(n_rows):
    X, y = friedman(n_rows, 10)
    return RandomForestRegressor(min_samples_leaf=5, n_jobs=-1, random_state=0).fit(X, y), X


def classes(n_classes):
    X, y = make_classification(5000, 20, n_informative=10, n_classes=n_classes, random_state=0)
    return LogisticRegression().fit(X, y), X


def run():
    small, large = forest(10_000), forest(30_000)
    yield line(
        "report on a forest, 30,000 rows",
        lambda: ICEReport.from_estimator(*large).html(),
        lambda: summarize_features(individual_conditional_expectation(*large)),
        "its curves and summary",
    )
    for name, audit in {
        "reversals": partial(find_reversals, feature=3),
        "flips": partial(find_flips, feature=3, threshold=14),
    }.items():
        work = f"{name} of that forest, on its 30,000 rows"
        yield line(work, partial(audit, *large), partial(audit, *small), "10,000 rows")
    audit = partial(audit_model, monotone={0: "increasing"})
    work = "monotone audit of a logistic regression, 30 classes"
    yield line(work, partial(audit, *classes(30)), partial(audit, *classes(3)), "3 classes")
    X, _ = friedman()
    effects = partial(average_effects, boosted(), X)
    by = np.arange(len(X)) % 50
    yield line("average effects, 50 segments", partial(effects, by=by), effects, "one segment")
