"""The `estimator` argument: one model or its cross-validation, rivals, or a list of refits."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from sklearn_ice._compute.cross_validation import CrossValidation, is_cross_validation
from sklearn_ice._compute.dataset import Dataset
from sklearn_ice._compute.model import CheckedModel
from sklearn_ice._compute.options import Options
from sklearn_ice._messages import listing
from sklearn_ice._model import Outputs
from sklearn_ice._result import ICEResult


def are_several(estimator: Any) -> bool:
    """Whether this is a dict or a list of models, and not a model that can be indexed."""
    if (
        isinstance(estimator, BaseEstimator | ICEResult)
        or hasattr(estimator, "predict")
        or callable(estimator)
    ):
        return False
    return isinstance(estimator, Mapping | list | tuple) and not is_cross_validation(estimator)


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


def by_name(estimator: Any) -> dict[Hashable, Any]:
    """Each model or `CrossValidation` under its name or position, or a lone one under None."""
    given: dict[Hashable, Any] = {None: estimator}
    if are_several(estimator):
        check_several(estimator)
        given = dict(estimator.items() if isinstance(estimator, Mapping) else enumerate(estimator))
        if not isinstance(estimator, Mapping) and len(set(map(id, estimator))) < len(estimator):
            raise ValueError(
                "The list of refits holds the same object more than once, since fit returns the "
                "model that it was called on. Fit a copy each time, as in clone(model).fit(X, y)."
            )
    if any(isinstance(one, ICEResult) for one in given.values()):
        raise TypeError(
            "A stored result cannot predict. Set it beside a model with compare_models, and pass "
            "what that returns to ICEDisplay or ICEReport."
        )
    return {
        x: CrossValidation.read(one) if is_cross_validation(one) else one
        for x, one in given.items()
    }


def estimators_in(given: Any) -> list[Any]:
    """The fitted models behind one entry of `by_name`."""
    return given.estimators if isinstance(given, CrossValidation) else [given]


def shared_splits(given: Mapping[Hashable, Any]) -> CrossValidation | None:
    """A cross-validation among the models, if there is any. All must hold out the same rows."""
    found = [one for one in given.values() if isinstance(one, CrossValidation)]
    held_out = [np.sort(np.concatenate(one.tests)) for one in found]
    if not all(np.array_equal(rows, held_out[0]) for rows in held_out):
        raise ValueError(
            "The cross-validations held out different rows, so their curves cannot be compared. "
            "Give each the same cv, with a fixed random_state."
        )
    return found[0] if found else None


def check_models(name: Hashable, given: Any, data: Dataset, options: Options) -> list[CheckedModel]:
    """The models behind one entry of `by_name`."""
    try:
        return [CheckedModel(estimator, data, options) for estimator in estimators_in(given)]
    except Exception as error:
        if name is not None:
            error.add_note(f"Raised while sklearn_ice was checking model {name!r}.")
        raise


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
