"""Tree ensembles: read the trees, and find every feature's curve in one pass over them."""

from dataclasses import replace

import numpy as np

from sklearn_ice._engines.base import Engine, Job, UnsupportedModel
from sklearn_ice._engines.trees.engine import Trees
from sklearn_ice._engines.trees.ensemble import Ensemble
from sklearn_ice._engines.trees.joint import JointTrees
from sklearn_ice._engines.trees.readers import READERS as MODELS
from sklearn_ice._model import exact_type

__all__ = ["KEYWORDS", "MODELS", "build"]

KEYWORDS = {"base_margin"}


def build(job: Job) -> Engine:
    model, method, grid = job.estimator, job.predictor.method, job.grid
    if job.predictor.params:
        raise UnsupportedModel(
            "the trees engine reads only keywords that have an entry for each row"
        )
    # A library may read its input by the kind of container.
    container = (str(grid.array_dtype), grid.is_sparse, *grid.categories())
    key = (__name__, id(model), method, container, *grid.row_params)
    if key not in job.cache:
        forest = MODELS[exact_type(model)](model, method, grid)
        if unknown := grid.row_params.keys() - {forest.base_keyword}:
            raise UnsupportedModel(f"the trees engine does not read {min(unknown)} for this model")
        if grid.row_params:
            forest = replace(forest, base=np.zeros_like(forest.base))
        job.cache[key] = model, Ensemble(forest)  # the model keeps its id while it is held
    ensemble = job.cache[key][1]
    splits = ensemble.forest.joint_splits
    return JointTrees(job, ensemble, splits) if splits else Trees(job, ensemble)
