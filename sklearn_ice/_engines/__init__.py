"""Engines turn rows into curves. The last resort, which serves any model, is to call it."""

from sklearn_ice._engines import kernel, linear, networks, pipeline, trees, wrappers
from sklearn_ice._engines.base import (
    TOLERANCE,
    Engine,
    Job,
    StepAside,
    Sweep,
    reading,
    rows_within_budget,
)
from sklearn_ice._engines.batched import Batched, batch_size
from sklearn_ice._engines.splits import find_splits
from sklearn_ice._model import exact_type, look_through

__all__ = [
    "METHODS",
    "TOLERANCE",
    "Batched",
    "Engine",
    "Job",
    "StepAside",
    "Sweep",
    "batch_size",
    "build",
    "find_splits",
    "rows_within_budget",
]

_FAMILIES = {"trees": trees, "linear": linear, "kernel": kernel, "network": networks}
METHODS = ("auto", "brute", *_FAMILIES)


def build(job: Job) -> Engine:
    """The fastest engine that is sure of the model. Only a method asked for by name steps aside."""
    if job.method == "brute":
        return Batched(job)
    try:
        with reading(job.estimator):
            return _build_fast(job)
    except StepAside as reason:
        if job.method != "auto":
            raise
        return Batched(job, str(reason))


def _build_fast(job: Job) -> Engine:
    model = look_through(job.estimator)
    name, kind = type(model).__name__, exact_type(model)
    for layer in (job.estimator, model):
        if {"predict", "predict_proba", "decision_function"} & set(getattr(layer, "__dict__", ())):
            raise StepAside(f"this {name} has had a prediction method replaced")
    if model is not job.estimator:
        job = job.asking(model)
    if kind == "sklearn.Pipeline":
        return pipeline.build(job, build)
    if kind in wrappers.BUILDERS:
        return wrappers.build(job, build)
    for family_name, family in _FAMILIES.items():
        if kind in family.MODELS and job.method in ("auto", family_name):
            if job.predictor.label_values is not None:
                return wrappers.predicted_class(job, family.build)
            return family.build(job)
    engine = (
        "no fast engine reads" if job.method == "auto" else f"the {job.method} engine cannot read"
    )
    raise StepAside(f"{engine} {name}")
