"""Find the engine for a model.

A family is a module with `MODELS`, the kinds that it reads (see `kind_of`), and `build(job)`. It
may also declare `FOLDS_AFFINE` or `FOLDS_POWERS` if it honours those parts of a job, and the
`KEYWORDS` of predict that it understands.
"""

from types import ModuleType

from sklearn_ice._engines import (
    bayes,
    clusters,
    glm,
    inputs,
    kernel,
    linear,
    neighbors,
    networks,
    pipeline,
    trees,
    wrappers,
)
from sklearn_ice._engines.base import Engine, Job, UnsupportedModel, kind_of, reading, unwrapped
from sklearn_ice._engines.batched import Batched
from sklearn_ice._model.parts import PIPELINES

FAMILIES: list[tuple[str, ModuleType]] = [
    ("trees", trees),
    ("linear", linear),
    ("linear", glm),
    ("linear", clusters),
    ("kernel", kernel),
    ("network", networks),
    ("bayes", bayes),
    ("neighbors", neighbors),
]
METHODS = ("auto", "brute", *dict(FAMILIES))


def build(job: Job) -> Engine:
    """The fastest engine that is sure of the model. Only a method asked for by name steps aside."""
    if job.method == "brute":
        return Batched(job)
    try:
        with reading(job.estimator):
            if job.grid.layout is not None:
                return inputs.build(job, build, _build_fast)
            return _build_fast(job)
    except UnsupportedModel as reason:
        if job.method != "auto" or job.is_folded:
            raise
        return Batched(job, str(reason))


def _build_fast(job: Job) -> Engine:
    model = unwrapped(job.estimator)
    name, kind = type(model).__name__, kind_of(model)
    if kind in PIPELINES or job.predictor.derive is not None:
        return pipeline.build(job, build)
    if model is not job.estimator:
        job = job.asking(model)
    for method, family in FAMILIES:
        if kind in family.MODELS and job.method in ("auto", method):
            try:
                with reading(model):
                    return _build_in(family, job)
            except UnsupportedModel:
                if kind not in wrappers.BUILDERS:  # or else its members may still have engines
                    raise
    if kind in wrappers.BUILDERS:
        _require_known(job.keywords)
        return wrappers.build(job, build)
    engine = (
        "no fast engine reads" if job.method == "auto" else f"the {job.method} engine cannot read"
    )
    raise UnsupportedModel(f"{engine} {name}")


def _build_in(family: ModuleType, job: Job) -> Engine:
    _require_known(job.keywords - getattr(family, "KEYWORDS", set()))
    for steps, ability in ((job.affine, "FOLDS_AFFINE"), (job.powers, "FOLDS_POWERS")):
        if steps is not None and not getattr(family, ability, False):
            raise UnsupportedModel(
                f"the steps before {type(job.estimator).__name__} do not fold into it"
            )

    def build_scores(job: Job) -> Engine:
        engine: Engine = family.build(job)
        engine.tolerance = max(engine.tolerance, job.tolerance)
        return engine

    if job.predictor.label_values is not None:
        return wrappers.predicted_class(job, build_scores)
    return build_scores(job)


def _require_known(keywords: set[str]) -> None:
    if keywords:
        raise UnsupportedModel(f"no fast engine knows what the keyword {min(keywords)!r} does")
