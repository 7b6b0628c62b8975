"""The `estimator` argument: one model, a dict of rivals, or a list of refits."""

from collections.abc import Hashable, Mapping
from typing import Any

from sklearn.base import BaseEstimator

from sklearn_ice._compute.dataset import Dataset
from sklearn_ice._compute.model import CheckedModel
from sklearn_ice._compute.options import Options
from sklearn_ice._messages import listing
from sklearn_ice._model import Outputs


def are_several(estimator: Any) -> bool:
    """Whether this is a dict or a list of models, and not a model that can be indexed."""
    if isinstance(estimator, BaseEstimator) or hasattr(estimator, "predict") or callable(estimator):
        return False
    return isinstance(estimator, Mapping | list | tuple)


def check_several(estimator: Any) -> None:
    """Raise unless these are two or more models."""
    if not are_several(estimator) or len(estimator) < 2:
        raise ValueError(
            "estimator must be two or more fitted models: a dict by name, or a list of refits of "
            "one model. For a single model, use individual_conditional_expectation."
        )


def check_single(estimator: Any) -> None:
    """Raise unless this is one model."""
    if are_several(estimator):
        raise TypeError(
            f"A {type(estimator).__name__} cannot predict. Pass one fitted model; for the curves "
            "of several, use compare_models."
        )


def estimators_in(estimator: Any) -> list[Any]:
    if not are_several(estimator):
        return [estimator]
    return list(estimator.values() if isinstance(estimator, Mapping) else estimator)


def check_models(estimator: Any, data: Dataset, options: Options) -> dict[Hashable, CheckedModel]:
    """Each model under its name or position, or a lone one under None."""
    if not are_several(estimator):
        return {None: CheckedModel(estimator, data, options)}
    check_several(estimator)
    if not isinstance(estimator, Mapping) and len(set(map(id, estimator))) < len(estimator):
        raise ValueError(
            "The list of refits holds the same object more than once, since fit returns the model "
            "that it was called on. Fit a copy each time, as in clone(model).fit(X, y)."
        )
    checked: dict[Hashable, CheckedModel] = {}
    for name, model in (
        estimator.items() if isinstance(estimator, Mapping) else enumerate(estimator)
    ):
        try:
            checked[name] = CheckedModel(model, data, options)
        except Exception as error:
            error.add_note(f"Raised while sklearn_ice was checking model {name!r}.")
            raise
    return checked


def matched_outputs(models: Mapping[Hashable, CheckedModel]) -> dict[Hashable, Outputs]:
    """Every output of each model, in the order and under the names of the first model's."""
    (first, model), *others = models.items()
    found = {first: model.outputs}
    for name, other in others:
        matched = other.outputs.matched_to(model.outputs)
        if matched is None:
            raise ValueError(
                f"The models' outputs do not match: model {first!r} gives "
                f"{_described(model.outputs)}, and model {name!r} gives "
                f"{_described(other.outputs)}. Choose a response_method that both have, say "
                "what a function returns with output_scale, or name the same classes alike "
                "with target_names."
            )
        found[name] = matched
    return found


def _described(outputs: Outputs) -> str:
    return f"the {outputs.scale} of {listing(one.name for one in outputs.members)}"
