"""Read decisions off a scan's channels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sklearn_ice._compute import CheckedModel
from sklearn_ice._model import classes_of
from sklearn_ice._result import Decision, Quantity

_LABEL = Decision(kind="label")
_PREDICTED = "the class that the model predicts"


@dataclass(frozen=True, eq=False, kw_only=True)
class Decider:
    """One decision about each row."""

    output: int | None  # the channel that it is about; None if it is about all the classes
    reads: slice  # of the channels
    rule: Decision  # on those
    text: str
    names: Mapping[Any, str] = field(default_factory=dict)  # of its outcomes
    one_class: Any = None  # if set, the decision is only whether the rule gives this class
    slack: float = 0.0  # see `Decision.decide`

    @property
    def threshold(self) -> float | None:
        return self.rule.thresholds[0] if self.rule.kind == "threshold" else None

    def decide(self, heights: np.ndarray, slack: float | None = None) -> np.ndarray:
        """The decision for each cell of `heights` (channels, ...)."""
        [decided] = self.rule.decide(heights[self.reads], self.slack if slack is None else slack)
        return decided if self.one_class is None else decided == self.one_class

    def is_known(self, heights: np.ndarray) -> np.ndarray:
        return ~np.isnan(heights[self.reads]).any(axis=0)

    def flips(self, heights: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Whether each cell has a decision, and another one than `before`."""
        return (self.decide(heights) != before) & self.is_known(heights)

    def about_class(self, output: int, code: Any) -> "Decider":
        """From a decision among all the classes, that for or against one of them."""
        name = self.names[code]
        return replace(
            self,
            output=output,
            text=f"whether {self.text} is {name}",
            names={False: "another class", True: name},
            one_class=code,
        )


def rule_deciders(
    rule: Decision, quantity: Quantity, names: Sequence[str], targets: Sequence[int] | None
) -> list[Decider]:
    """Deciders on channels that are the outputs with these `names`. `targets` were named."""
    slack = quantity.engine_rounding
    if rule.kind == "winner":
        winner = Decider(
            output=None,
            reads=slice(len(names)),
            rule=rule,
            text="the likeliest class",
            names=dict(enumerate(map(quantity.title, names))),
            slack=slack,
        )
        return [winner] if targets is None else [winner.about_class(i, i) for i in targets]
    deciders = []
    for i, name in enumerate(names):
        own = rule.take([i])
        text = "the predicted class"
        outcomes = {}
        if rule.kind == "threshold":
            relation = "at least" if own.inclusive[0] else "above"
            text = f"whether the {quantity.described(name)} is {relation} {own.thresholds[0]:.12g}"
            outcomes = {False: "below that", True: "above that"}
        deciders.append(
            Decider(
                output=i, reads=slice(i, i + 1), rule=own, text=text, names=outcomes, slack=slack
            )
        )
    return deciders


def label_deciders(
    model: CheckedModel, positions: Sequence[int], targets: Sequence[int] | None
) -> list[Decider]:
    """Deciders on channels that are the model's outputs at these `positions`, then its labels."""
    assert model.labeller is not None
    members = [model.outputs.members[i] for i in positions]

    def of_task(task: int, output: int | None) -> Decider:
        channel = len(members) + task
        return Decider(
            output=output, reads=slice(channel, channel + 1), rule=_LABEL, text=_PREDICTED
        )

    n_tasks = len(model.labeller.outputs)
    if n_tasks > 1:
        tasks = {i: members[i].key for i in (range(len(members)) if targets is None else targets)}
        if all(task in range(n_tasks) for task in tasks.values()):
            return [of_task(task, output) for output, task in tasks.items()]
        return [of_task(task, None) for task in range(n_tasks)]

    codes = model.labeller.predictor.label_values
    classes = np.asarray(classes_of(model.estimator)).tolist()
    code_of = {} if codes is None else dict(zip(classes, codes))
    names = {one.key: one.name for one in model.outputs.members}
    if len(names) != len(code_of):  # the outputs are not the classes
        names = {}
    title = model.outputs.quantity.title
    titles = {code: title(names.get(key, str(key))) for key, code in code_of.items()}
    is_about_one = len(model.outputs) == 1 or model.outputs.is_binary
    label = replace(of_task(0, 0 if is_about_one else None), names=titles)
    if is_about_one or targets is None or not all(members[i].key in code_of for i in targets):
        return [label]
    return [label.about_class(i, code_of[members[i].key]) for i in targets]
