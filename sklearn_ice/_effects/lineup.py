"""The model of a call, or its several models, on the same rows, grids and scale."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from sklearn.base import BaseEstimator

from sklearn_ice._analysis.comparison import Comparison
from sklearn_ice._compute import Options, Problem
from sklearn_ice._effects.curves import compute
from sklearn_ice._messages import listing
from sklearn_ice._model import Outputs
from sklearn_ice._result import ICEResult

_PLAIN_SCALES = ("prediction", "output")  # a number in the target's units, as far as we know


@dataclass(frozen=True)
class Lineup:
    names: list[Hashable]  # none for a lone model
    problems: list[Problem]
    are_refits: bool = False

    @classmethod
    def of(cls, models: Any, X: Any, options: Options) -> Self:
        if _is_several(models):
            return cls.of_several(models, X, options)
        return cls([], [Problem(models, X, options)])

    @classmethod
    def of_several(cls, models: Any, X: Any, options: Options) -> Self:
        if not _is_several(models) or len(models) < 2:
            raise ValueError(
                "models must be two or more fitted models: a dict by name, or a list of refits of "
                "one model. For a single model, use individual_conditional_expectation."
            )
        are_refits, problems = not isinstance(models, Mapping), list[Problem]()
        by_name = dict(enumerate(models) if are_refits else models)
        for name, model in by_name.items():
            try:
                problems.append(
                    problems[0].for_model(model) if problems else Problem(model, X, options)
                )
            except Exception as error:
                error.add_note(f"Raised while sklearn_ice was checking model {name!r}.")
                raise
        return cls(list(by_name), problems, are_refits)

    @property
    def first(self) -> Problem:
        return self.problems[0]

    def replaced(self, **attributes: Any) -> Self:
        """See `Problem.replaced`."""
        return replace(self, problems=[one.replaced(**attributes) for one in self.problems])

    def matched(self) -> Self:
        """With every model's outputs in the order, and under the names, of the first's."""
        problems = [self.first]
        for name, problem in zip(self.names[1:], self.problems[1:]):
            if (outputs := _matched(problem.outputs, self.first.outputs)) is None:
                raise ValueError(
                    f"The models' outputs do not match: model {self.names[0]!r} gives "
                    f"{_described(self.first.outputs)}, and model {name!r} gives "
                    f"{_described(problem.outputs)}. Choose a response_method that both have, say "
                    "what a function returns with output_scale, or name the same classes alike "
                    "with target_names."
                )
            problems.append(problem.replaced(outputs=outputs))
        return replace(self, problems=problems)

    def solve(
        self, features: Any, verbose: int | None, for_figure: bool = False
    ) -> ICEResult | Comparison:
        results = compute(self.matched().problems, features, verbose, for_figure)
        if not self.names:
            return results[0]
        return Comparison(results=dict(zip(self.names, results)), are_refits=self.are_refits)


def _is_several(models: Any) -> bool:
    """Whether this is a dict or a list of models, and not a model that can be indexed."""
    is_model = isinstance(models, BaseEstimator) or hasattr(models, "predict") or callable(models)
    return isinstance(models, Mapping | list | tuple) and not is_model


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
