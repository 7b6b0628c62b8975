"""Tree ensembles: every feature, 100 grid points."""

import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from xgboost import XGBRegressor

from benchmarks.timing import against_peers
from benchmarks.workloads import boosted, credit_pipeline, friedman


def run():
    X, y = friedman()
    frame = pd.DataFrame(X).add_prefix("x")
    model = clone(boosted()).fit(frame, y)
    yield against_peers("HistGradientBoosting, 200 trees, data frame", model, frame[:2000])
    yield against_peers("HistGradientBoosting, 200 trees, array", boosted(), X[:2000])
    for work, model in {
        "LightGBM, 200 trees": LGBMRegressor(n_estimators=200, verbose=-1),
        "XGBoost, 200 trees of depth 5": XGBRegressor(n_estimators=200, max_depth=5),
        "random forest, 100 full-depth trees": RandomForestRegressor(
            max_features=0.3, n_jobs=2, random_state=0
        ),
    }.items():
        yield against_peers(work, model.fit(X, y), X[:2000])
    model, loans = credit_pipeline(HistGradientBoostingClassifier(random_state=0))
    yield against_peers("credit_data, boosted pipeline", model, loans, timed_features=(3, 11))
