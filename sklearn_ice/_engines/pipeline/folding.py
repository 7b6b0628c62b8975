"""Steps that mix columns in a way that the final model's engine can take over."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from sklearn_ice._data import as_table
from sklearn_ice._engines.base import (
    TOLERANCE,
    Affine,
    Builder,
    Engine,
    Job,
    UnsupportedModel,
    named_for,
)
from sklearn_ice._engines.pipeline.lineage import SELECTORS
from sklearn_ice._engines.pipeline.steps import transform
from sklearn_ice._model import exact_type
from sklearn_ice._model.parts import is_patched

_AFFINE = {
    f"sklearn.{name}"
    for name in f"""
    CCA FactorAnalysis FastICA GaussianRandomProjection IncrementalPCA LinearDiscriminantAnalysis
    MaxAbsScaler MinMaxScaler NeighborhoodComponentsAnalysis PCA PLSCanonical PLSRegression PLSSVD
    RobustScaler SparseRandomProjection StandardScaler TruncatedSVD {SELECTORS}
    """.split()
}
_MAX_DENSE_WIDTH = 2048
# Beside so large an input the offset vanishes, and dividing by a power of two is exact.
_HUGE = 2.0**200


def can_fold(steps: Sequence[Any]) -> bool:
    """Whether these are affine steps, perhaps after polynomial terms."""
    return are_affine(steps[1:] if _is_polynomial(steps[0]) else steps)


def are_affine(steps: Sequence[Any]) -> bool:
    return all(
        exact_type(step) in _AFFINE and not is_patched(step) and not getattr(step, "clip", False)
        for step in steps
    )


def build(steps: Sequence[Any], job: Job, build_model: Builder) -> Engine:
    """Raises UnsupportedModel if the model's engine cannot take the steps over."""
    sample = transform(steps, job.grid[:2])
    if _is_polynomial(steps[0]):
        job, steps = replace(job, powers=steps[0].powers_), steps[1:]
    if steps:
        key = (Affine, *map(id, steps))
        if key not in job.cache:
            job.cache[key] = _affine(steps, job.grid.is_sparse)
        job = replace(job, affine=job.cache[key])
    if sample.column(0).values.dtype == np.float32:
        job = replace(job, tolerance=TOLERANCE[np.dtype(np.float32)])
    return build_model(job)


def _is_polynomial(step: Any) -> bool:
    return exact_type(step) == "sklearn.PolynomialFeatures" and not is_patched(step)


def _affine(steps: Sequence[Any], is_sparse: bool) -> Affine:
    """Steps that are known to be affine are described in full by the origin and the axes."""
    width = steps[0].n_features_in_
    axes = sparse.csr_matrix(_HUGE * sparse.eye(width + 1, width))
    if not is_sparse and width > _MAX_DENSE_WIDTH:
        raise UnsupportedModel("the affine steps are too wide to write down")
    table = as_table(axes) if is_sparse else named_for(steps[0], axes.toarray())
    images = transform(steps, table, copy=False)
    if images.shape[0] * images.shape[1] > 2**25:
        raise UnsupportedModel("the affine steps are too wide to write down")
    values = images.to_floats()
    return Affine((values[:-1] - values[-1]) / _HUGE, values[-1])
