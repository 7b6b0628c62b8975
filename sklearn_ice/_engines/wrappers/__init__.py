"""Models that only rework the predictions of other models keep those models' engines."""

from collections.abc import Callable

from sklearn_ice._engines.base import Builder, Engine, Job, UnsupportedModel
from sklearn_ice._engines.wrappers import ensembles, rescoring, stacking
from sklearn_ice._engines.wrappers.classes import predicted_class
from sklearn_ice._model import exact_type

__all__ = ["BUILDERS", "build", "predicted_class"]

BUILDERS: dict[str, Callable[[Job, Builder], Engine]] = {
    f"sklearn.{name}": builder
    for names, builder in {
        "AdaBoostClassifier": ensembles.boosted_votes,
        "AdaBoostRegressor": ensembles.boosted_median,
        "BaggingClassifier BaggingRegressor": ensembles.bagging,
        "CalibratedClassifierCV": rescoring.calibrated,
        "FixedThresholdClassifier TunedThresholdClassifierCV": rescoring.thresholded,
        "MultiOutputClassifier MultiOutputRegressor": ensembles.multi_output,
        "OneVsRestClassifier": ensembles.one_versus_rest,
        "StackingClassifier StackingRegressor": stacking.build,
        "TransformedTargetRegressor": rescoring.transformed_target,
        "VotingClassifier VotingRegressor": ensembles.voting,
    }.items()
    for name in names.split()
}


def build(job: Job, build_member: Builder) -> Engine:
    engine = BUILDERS[exact_type(job.estimator)](job, build_member)
    if engine.name == "brute":  # nothing to gain over calling the wrapper itself
        raise UnsupportedModel(engine.fallback_reason)
    return engine
