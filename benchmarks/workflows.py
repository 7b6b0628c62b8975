"""Five folds beside one model, and the scorer beside the fit that it scores."""

from functools import partial

from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import cross_validate

from benchmarks.timing import duration, times, warm
from benchmarks.workloads import friedman
from sklearn_ice import individual_conditional_expectation, make_audit_scorer


def line(work, call, baseline, unit):
    ours, theirs = warm(call)[0], warm(baseline)[0]
    return {"work": work, "time": duration(ours), "ratio": times(ours / theirs), "to": unit}


def run():
    X, y = friedman(5000)
    scorer = make_audit_scorer(monotone={3: "increasing", 4: "increasing"})
    for name, model, target in [
        ("regressor", HistGradientBoostingRegressor(random_state=0), y),
        ("classifier", HistGradientBoostingClassifier(random_state=0), y > 14),
    ]:
        cv = cross_validate(model, X, target, return_estimator=True, return_indices=True)
        fitted = cv["estimator"][0]
        curves = partial(individual_conditional_expectation, X=X)
        work = f"five folds of a boosted {name}"
        yield line(work, partial(curves, cv), partial(curves, fitted), "one model's curves")
        fit = partial(clone(model).fit, X[1000:], target[1000:])
        work = f"two monotone checks of a boosted {name}"
        yield line(work, partial(scorer, fitted, X[:1000]), fit, "its fit")
