"""Averages and pairs over large tables, in predicts of X and beside Woodelf++."""

from functools import partial
from itertools import combinations

import pandas as pd
from sklearn.linear_model import Ridge
from woodelf.pdp import woodelf_pdp, woodelf_pdp_joint
from xgboost import XGBRegressor

from benchmarks.timing import duration, timed, times, warm
from benchmarks.workloads import boosted, friedman
from sklearn_ice import individual_conditional_expectation

PAIRS = {"features": list(combinations(range(20), 2)), "grid_resolution": 20}


def line(work, model, X, peer=None, **options):
    ours = warm(partial(individual_conditional_expectation, model, X, subsample=1000, **options))[0]
    ratios = {"in predicts of X": times(ours / timed(partial(model.predict, X))[0])}
    if peer is not None:
        ratios["vs Woodelf++"] = times(timed(partial(peer, model, X, verbose=False))[0] / ours)
    return {"work": work, "time": duration(ours)} | ratios


def run():
    X, y = friedman(1_000_000)
    yield line("boosting, averages, 1,000,000 rows", boosted(), X)
    yield line("boosting, 190 pairs, 100,000 rows", boosted(), X[:100_000], **PAIRS)
    yield line("ridge, averages, 1,000,000 rows", Ridge().fit(X[:10_000], y[:10_000]), X)
    X = pd.DataFrame(X[:100_000]).add_prefix("x")
    model = XGBRegressor(n_estimators=100, max_depth=6).fit(X[:10_000], y[:10_000])
    yield line("XGBoost, averages, 100,000 rows", model, X, partial(woodelf_pdp, k=100))
    yield line(
        "XGBoost, 190 pairs, 100,000 rows", model, X, partial(woodelf_pdp_joint, k=20), **PAIRS
    )
