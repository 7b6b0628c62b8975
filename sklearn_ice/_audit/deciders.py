"""Read decisions off a scan's channels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sklearn_ice._compute import CheckedModel
from sklearn_ice._model import classes_of
from sklearn_ice._result import Decision, Quantity


@dataclass(frozen=True, eq=False)
class Decider:
    """One decision about each row."""

    output: int | None  # the channel that it is about; None if it is about all the classes
    reads: slice  # of the channels
    rule: Callable[..., np.ndarray]  # from those, and perhaps a slack: see `Decision.decide`
    text: str
    names: Mapping[Any, str] = field(default_factory=dict)  # of its outcomes
    threshold: float | None = None
    slack: float = 0.0

    def decide(self, heights: np.ndarray, slack: float | None = None) -> np.ndarray:
        return self.rule(heights[self.reads], self.slack if slack is None else slack)

    def is_known(self, heights: np.ndarray) -> np.ndarray:
        return ~np.isnan(heights[self.reads]).any(axis=0)

    def flips(self, heights: np.ndarray, before: np.ndarray) -> np.ndarray:
        return (self.decide(heights) != before) & self.is_known(heights)


def by_rule(
    decision: Decision,
    quantity: Quantity,
    names: Sequence[str],
    targets: Sequence[int] | None,
    slack: float = 0.0,
) -> list[Decider]:
    """For channels that are the outputs with these `names`, of which `targets` were asked for."""
    every = range(len(names))
    if decision.kind == "winner":
        titles = {i: quantity.title(name) for i, name in enumerate(names)}
        winner = Decider(
            None,
            slice(len(names)),
            partial(_rule, decision),
            "the likeliest class",
            titles,
            slack=slack,
        )
        return [winner] if targets is None else [_of_class(winner, i, i) for i in targets]
    deciders = []
    for i in every if targets is None else targets:
        own, text, outcomes, threshold = decision.take([i]), "the predicted class", {}, None
        if decision.kind == "threshold":
            threshold, relation = own.thresholds[0], "at least" if own.inclusive[0] else "above"
            text = f"whether the {quantity.described(names[i])} is {relation} {threshold:.12g}"
            outcomes = {False: "below that", True: "above that"}
        deciders.append(
            Decider(i, slice(i, i + 1), partial(_rule, own), text, outcomes, threshold, slack)
        )
    return deciders


def by_predict(
    model: CheckedModel, positions: Sequence[int], targets: Sequence[int] | None
) -> list[Decider]:
    """For channels that are the model's outputs at these `positions`, and then its labels."""
    assert model.labeller is not None
    members, first = [model.outputs.members[i] for i in positions], len(positions)
    text, width = "the class that the model predicts", len(model.labeller.outputs)
    if width > 1:  # a label for each of several tasks
        tasks = {i: members[i].key for i in (range(first) if targets is None else targets)}
        if not all(task in range(width) for task in tasks.values()):
            return [
                Decider(None, slice(first + j, first + j + 1), _label, text) for j in range(width)
            ]
        return [Decider(i, slice(first + j, first + j + 1), _label, text) for i, j in tasks.items()]

    classes, codes = classes_of(model.estimator), model.labeller.predictor.label_values
    code_of = {} if codes is None else dict(zip(np.asarray(classes).tolist(), codes))
    named = {one.key: one.name for one in model.outputs.members}
    title = model.outputs.quantity.title
    titles = {
        code: title(named.get(key, str(key)) if len(named) == len(code_of) else str(key))
        for key, code in code_of.items()
    }
    is_about_one = len(model.outputs) == 1 or model.outputs.is_binary
    label = Decider(0 if is_about_one else None, slice(first, first + 1), _label, text, titles)
    if is_about_one or targets is None or not all(members[i].key in code_of for i in targets):
        return [label]
    return [_of_class(label, i, code_of[members[i].key]) for i in targets]


def _of_class(among_all: Decider, output: int, code: Any) -> Decider:
    name = among_all.names[code]
    return Decider(
        output,
        among_all.reads,
        lambda heights, slack: among_all.rule(heights, slack) == code,
        f"whether {among_all.text} is {name}",
        {False: "another class", True: name},
        slack=among_all.slack,
    )


def _rule(decision: Decision, heights: np.ndarray, slack: float) -> np.ndarray:
    return decision.decide(heights, slack)[0]


def _label(heights: np.ndarray, slack: float) -> np.ndarray:
    return heights[0]
