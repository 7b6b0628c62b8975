"""Models that sum a kernel over stored rows."""

from functools import partial

import numpy as np

from sklearn_ice._engines.base import TOLERANCE, Engine, Job, UnsupportedModel
from sklearn_ice._engines.composed import Composed, only
from sklearn_ice._engines.kernel import svm
from sklearn_ice._engines.kernel.readers import READERS as MODELS
from sklearn_ice._engines.kernel.readers import Expansion
from sklearn_ice._engines.kernel.sums import DotSum, RadialSum
from sklearn_ice._model import exact_type

__all__ = ["FOLDS_AFFINE", "MODELS", "build"]

FOLDS_AFFINE = True
_MAX_TOLERANCE = 1e-3


def build(job: Job) -> Engine:
    model, method = job.estimator, job.predictor.method
    kind = exact_type(model)
    if kind == "sklearn.OneClassSVM" and method == "predict":
        raise UnsupportedModel("of OneClassSVM, only the decision_function is a sum of kernels")
    expansion = MODELS[kind](model)
    engine = (RadialSum if expansion.degree is None else DotSum)(job, expansion)
    engine.tolerance = max(_tolerance(expansion), job.tolerance)
    if kind in ("sklearn.SVC", "sklearn.NuSVC") and (link := svm.link(job)):
        return Composed([engine], only(partial(link, engine.tolerance)), hands_back=True)
    return engine


def _tolerance(expansion: Expansion) -> float:
    """A nearly singular fit has huge weights that cancel, in the model's own sum as in ours."""
    kernels, weights = expansion.at_centres(16), expansion.weights.astype(float)
    size = abs(kernels @ weights + expansion.intercept).max(initial=0)
    terms = np.sqrt(kernels**2 @ weights**2).max(initial=0)
    dtype = expansion.weights.dtype
    cancellation = 40 * float(np.finfo(dtype).eps) * terms / size if size else 0.0
    if cancellation > _MAX_TOLERANCE:
        raise UnsupportedModel("the model's weights cancel so nearly that its own rounding shows")
    return max(TOLERANCE[dtype], cancellation)
