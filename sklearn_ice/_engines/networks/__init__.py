"""Neural networks: fold what is affine into the weights, and share work along each curve."""

from sklearn_ice._engines.base import Engine, Job
from sklearn_ice._engines.networks.engine import Networks
from sklearn_ice._engines.networks.readers import READERS as MODELS
from sklearn_ice._model import exact_type

__all__ = ["FOLDS_AFFINE", "MODELS", "build"]

FOLDS_AFFINE = True


def build(job: Job) -> Engine:
    model, method, inputs = job.estimator, job.predictor.method, job.as_read(job.grid[:1])
    key = (__name__, id(model), method, inputs.array_dtype, tuple(inputs.labels or ()))
    if key not in job.cache:
        job.cache[key] = MODELS[exact_type(model)](model, method, inputs)
    return Networks(job, job.cache[key])
