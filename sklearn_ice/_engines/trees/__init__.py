"""Tree ensembles: read the trees, and find every feature's curve in one pass over them."""

import sys

from sklearn_ice._engines.base import Engine, Job, StepAside
from sklearn_ice._engines.trees.engine import Trees
from sklearn_ice._engines.trees.readers import READERS as MODELS
from sklearn_ice._model import exact_type

__all__ = ["MODELS", "build"]

# Predictions times trees that a model gets through in about the second it takes to load numba.
_SMALL_JOB = 3e7


def build(job: Job) -> Engine:
    forest = MODELS[exact_type(job.estimator)](job.estimator, job.predictor.method, job.grid)
    work = job.n_rows * int(job.starts[-1]) * len(forest.nodes.first_output)
    if job.method == "auto" and work < _SMALL_JOB and f"{__name__}.kernels" not in sys.modules:
        raise StepAside("the job is too small to be worth loading the compiled tree kernels")
    return Trees(job, forest)
