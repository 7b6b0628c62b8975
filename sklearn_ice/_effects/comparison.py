"""Several models on the same rows, grids and scale."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sklearn.base import BaseEstimator

from sklearn_ice._analysis.comparison import Comparison
from sklearn_ice._compute import Options, Problem
from sklearn_ice._effects.curves import compute
from sklearn_ice._messages import listing
from sklearn_ice._model import Outputs

_PLAIN_SCALES = ("prediction", "output")  # a number in the target's units, as far as we know


def is_several(models: Any) -> bool:
    """Whether this is a dict or a list of models, and not a model that can be indexed."""
    is_model = isinstance(models, BaseEstimator) or hasattr(models, "predict") or callable(models)
    return isinstance(models, Mapping | list | tuple) and not is_model


def _by_name(models: Any) -> dict[Hashable, Any]:
    if not is_several(models) or len(models) < 2:
        raise ValueError(
            "models must be two or more fitted models: a dict by name, or a list of refits of one "
            "model. For a single model, use individual_conditional_expectation."
        )
    return dict(models if isinstance(models, Mapping) else enumerate(models))


def rival_problems(models: Any, X: Any, options: Options) -> list[Problem]:
    problems: list[Problem] = []
    for name, model in _by_name(models).items():
        try:
            problems.append(
                problems[0].for_model(model) if problems else Problem(model, X, options)
            )
        except Exception as error:
            error.add_note(f"Raised while sklearn_ice was checking model {name!r}.")
            raise
    return problems


def compare(
    models: Any,
    problems: Sequence[Problem],
    features: Any,
    verbose: int | None,
    for_figure: bool = False,
) -> Comparison:
    names, first = list(_by_name(models)), problems[0].outputs
    for name, problem in zip(names[1:], problems[1:]):
        if (outputs := _matched(problem.outputs, first)) is None:
            raise ValueError(
                f"The models' outputs do not match: model {names[0]!r} gives {_described(first)}, "
                f"and model {name!r} gives {_described(problem.outputs)}. Choose a response_method "
                "that both have, say what a function returns with output_scale, or name the same "
                "classes alike with target_names."
            )
        problem.outputs = outputs
    results = compute(problems, features, verbose, for_figure)
    return Comparison(results=dict(zip(names, results)), are_refits=not isinstance(models, Mapping))


def _matched(outputs: Outputs, like: Outputs) -> Outputs | None:
    """The outputs in the order and under the names of `like`, if they are the same ones."""
    are_plain = outputs.scale in _PLAIN_SCALES and like.scale in _PLAIN_SCALES
    if len(outputs) != len(like) or not (are_plain or outputs.scale == like.scale):
        return None
    names, wanted = ([one.name for one in x.members] for x in (outputs, like))
    keys, wanted_keys = ([one.key for one in x.members] for x in (outputs, like))
    is_unnamed = [f"y{i}" for i in range(len(like))] in (names, wanted)
    if set(names) == set(wanted):
        order = [names.index(name) for name in wanted]
    elif len(like) == 1 or is_unnamed or (keys == wanted_keys and names == list(map(str, keys))):
        order = list(range(len(like)))  # such as True for 1
    else:
        return None
    members = tuple(
        outputs.members[i]._replace(name=one.name, key=one.key, aliases=one.aliases)
        for i, one in zip(order, like.members)
    )
    return replace(outputs, members=members)


def _described(outputs: Outputs) -> str:
    return f"the {outputs.scale} of {listing(one.name for one in outputs.members)}"
