"""A statsmodels logit beside its peers, and how often an effect's interval holds the truth."""

from functools import partial

import marginaleffects
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks.timing import duration, stacked_predict, times, warm
from sklearn_ice import average_effects, individual_conditional_expectation

N_REFITS, N_TRIALS = 100, 200


def speed():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(0, 1000, (1500, 10))).add_prefix("x")
    names = list(data)
    data["y"] = (rng.logistic(size=len(data)) < (data["x0"] - data["x1"]) / 300).astype(int)
    fit = smf.logit(f"y ~ {' + '.join(names)}", data).fit(disp=0)
    X = data[names]
    ends = {name: data[name].quantile([0.25, 0.75], "nearest").tolist() for name in names}

    def loop():
        changed = [[fit.predict(X.assign(**{x: end})) for end in ends[x]] for x in names]
        return [(after - before).mean() for before, after in changed]

    def stacked():
        grids = enumerate(curves.grid_values for curves in result.values())
        return [stacked_predict(lambda X: fit.predict(X).to_numpy(), X, *one) for one in grids]

    def line(work, ours, peer, theirs):
        return {"work": work, "time": duration(ours), "peer": peer, "result": times(theirs / ours)}

    ours, result = warm(partial(individual_conditional_expectation, fit, X))
    yield line("curves", ours, "stacked predict", warm(stacked)[0])
    ours, _ = warm(partial(average_effects, fit, X))
    yield line("average effects", ours, "two predicts for each feature", warm(loop)[0])
    theirs, _ = warm(partial(marginaleffects.avg_comparisons, fit, variables=ends, vcov=False))
    yield line("average effects", ours, "marginaleffects", theirs)


def coverage(work, make, n_trials):
    """Of the effect of one more unit of x0, on 1,000 rows of a logistic truth."""
    rng, n_covered = np.random.default_rng(0), 0
    for _ in range(n_trials):
        X = rng.normal(size=(1000, 3))
        score = X @ [1, -0.5, 0]
        y, samples = rng.random(1000) < expit(score), rng.integers(0, 1000, (N_REFITS, 1000))
        refits = [make().fit(X[rows], y[rows]) for rows in samples]
        line = average_effects(refits, X, {"x0": lambda X: X[:, 0] + 1}).iloc[0]
        n_covered += line["low"] <= np.mean(expit(score + 1) - expit(score)) <= line["high"]
    return {"work": work, "result": f"holds the truth in {n_covered} of {n_trials} trials"}


def run():
    yield from speed()
    yield coverage("interval of a logistic regression", LogisticRegression, N_TRIALS)
    shrunk = partial(HistGradientBoostingClassifier, max_iter=10, max_depth=2)
    yield coverage("interval of a boosting that stops too early", shrunk, N_TRIALS // 10)
