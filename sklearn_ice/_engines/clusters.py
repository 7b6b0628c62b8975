"""k-means, whose nearest centre is the one with the highest linear score."""

from functools import partial

import numpy as np

from sklearn_ice._engines import links
from sklearn_ice._engines.base import TOLERANCE, Engine, Job, UnsupportedModel
from sklearn_ice._engines.linear import Linear, folded

FOLDS_AFFINE = True
MODELS = {"sklearn.KMeans", "sklearn.MiniBatchKMeans"}


def build(job: Job) -> Engine:
    own = job.estimator.cluster_centers_
    centres = own.astype(float)
    squares = np.square(centres).sum(axis=1)
    if job.predictor.method != "predict" or len(centres) < 2 or not squares.any():
        raise UnsupportedModel("only the choice among several centres is read")
    # The model's rounding grows with the size of its centres, so that is the unit of the scores.
    coef, intercept = folded(job, 2 * centres / squares.max(), -squares / squares.max())
    tolerance = max(TOLERANCE[own.dtype], job.tolerance)
    nearest = partial(links.highest, np.arange(len(centres)), tolerance)
    engine = Linear(job, coef, intercept, nearest)
    engine.hands_back = True
    return engine
