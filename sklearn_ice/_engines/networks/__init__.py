"""Neural networks: fold what is affine into the weights, and share work along each curve."""

from typing import Any

from sklearn_ice._data import Table
from sklearn_ice._engines.base import Cache, Engine, Job, kind_of
from sklearn_ice._engines.networks.engine import Networks, require_large
from sklearn_ice._engines.networks.network import Network
from sklearn_ice._engines.networks.readers import READERS as MODELS
from sklearn_ice._model.libraries import adapter_for

__all__ = ["FOLDS_AFFINE", "MODELS", "build", "read"]

FOLDS_AFFINE = True


def build(job: Job) -> Engine:
    # A generous guess at the units spares a tiny job the reading of the weights.
    require_large(job, max(2 * sum(adapter_for(job.estimator).hidden_widths()), 1024))
    inputs = job.as_read(job.grid[:1])
    return Networks(job, read(job.estimator, job.predictor.method, inputs, job.cache))


def read(model: Any, method: str, sample: Table, cache: Cache) -> Network:
    key = (
        Network,
        id(model),
        method,
        sample.array_dtype,
        tuple(sample.labels or ()),
        sample.layout,
    )
    if key not in cache:
        network = MODELS[kind_of(model)](model, method, sample)
        gives_logits = method == "decision_function" and not hasattr(model, method)
        cache[key] = network.without_head() if gives_logits else network
    return cache[key]
