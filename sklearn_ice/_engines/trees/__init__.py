"""Tree ensembles: read the trees, and find every feature's curve in one pass over them."""

from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import Cache, Engine, Job, UnsupportedModel
from sklearn_ice._engines.trees.engine import Trees
from sklearn_ice._engines.trees.ensemble import Ensemble
from sklearn_ice._engines.trees.forest import Forest
from sklearn_ice._engines.trees.joint import JointTrees
from sklearn_ice._engines.trees.readers import READERS as MODELS
from sklearn_ice._model import exact_type

__all__ = ["KEYWORDS", "MODELS", "build", "read"]

KEYWORDS = {"base_margin"}


def build(job: Job) -> Engine:
    if job.predictor.keywords:
        raise UnsupportedModel(
            "the trees engine reads only keywords that have an entry for each row"
        )
    predictor, keywords = job.predictor, job.keywords
    forest = read(job.estimator, predictor.method, job.grid, job.cache, **predictor.params)
    if unknown := keywords - {forest.base_keyword}:
        raise UnsupportedModel(f"the trees engine does not read {min(unknown)} for this model")
    key = (Ensemble, id(forest), *keywords)
    if key not in job.cache:
        job.cache[key] = Ensemble(
            replace(forest, base=np.zeros_like(forest.base)) if keywords else forest
        )
    splits = forest.joint_splits
    return JointTrees(job, job.cache[key], splits) if splits else Trees(job, job.cache[key])


def read(model: Any, method: str, sample: Table, cache: Cache, **params: Any) -> Forest:
    # A library may read its input by the kind of container.
    container = (str(sample.array_dtype), sample.is_sparse, *sample.categories())
    key = (Forest, id(model), method, container)
    if key not in cache:  # the model keeps its id while it is held
        cache[key] = model, MODELS[exact_type(model)](model, method, sample, **params)
    return cache[key][1]
