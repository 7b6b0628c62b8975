"""Name the columns of a prediction, and pick the ones that `target` asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from sklearn_ice._messages import matching_targets
from sklearn_ice._model import keras
from sklearn_ice._model.identity import classes_of, final_step
from sklearn_ice._model.predictor import Predictor

# Far enough from 0 that rounding in a sum of leaves cannot show in the log-odds.
PROBABILITY_FLOOR = 1e-12


class Output(NamedTuple):
    name: str
    key: Any  # what `target` calls it, besides its name
    column: int
    is_negated: bool = False  # the first class of a binary decision function
    label: float | None = None  # if set, the output is 1 where this label is predicted, else 0


@dataclass(frozen=True)
class Outputs:
    members: tuple[Output, ...]
    response: str  # what `result.response_method` reports
    scale: str
    width: int  # of the prediction that they are drawn from
    epsilon: float
    is_exclusive: bool  # whether the prediction is a distribution over classes
    is_binary: bool

    @classmethod
    def of(
        cls,
        predictor: Predictor,
        sample: np.ndarray,
        target_names: Sequence[Any] | None,
        *,
        log_odds: bool,
        has_target: bool,
    ) -> "Outputs":
        """Every output of a model, given its prediction for a few rows."""
        scale = _scale(predictor, sample, has_target)
        is_exclusive = scale == "probability" and np.allclose(
            np.nan_to_num(sample.sum(axis=1), nan=1), 1, atol=1e-2
        )
        if log_odds and scale != "probability":
            raise ValueError(
                "response_method='log_odds' needs probabilities, but this model's predict_proba "
                "returns other values (logits, perhaps). Use response_method='auto'."
            )
        members = _members(predictor, scale, sample.shape[1])
        is_binary = len(members) == 2 and (is_exclusive or sample.shape[1] == 1)
        if target_names is not None:
            members = _renamed(members, target_names, is_binary)
        return cls(
            members=tuple(members),
            response="log_odds" if log_odds else predictor.method,
            scale="log-odds" if log_odds else scale,
            width=sample.shape[1],
            epsilon=float(np.finfo(sample.dtype).eps),
            is_exclusive=is_exclusive,
            is_binary=is_binary,
        )

    def __len__(self) -> int:
        return len(self.members)

    @property
    def is_multiclass(self) -> bool:
        return self.is_exclusive and self.width > 2

    @property
    def has_cliffs(self) -> bool:
        """Whether `extract` can magnify the rounding of what it is given."""
        return self.scale == "log-odds"

    def positions(self, target: Any) -> list[int]:
        if target is None:
            return [1] if self.is_binary else list(range(len(self)))
        return matching_targets(target, *zip(*[(one.name, one.key) for one in self.members]))

    def only(self, positions: Sequence[int]) -> "Outputs":
        return replace(self, members=tuple(self.members[i] for i in positions), is_binary=False)

    def extract(self, block: np.ndarray) -> np.ndarray:
        """These outputs, from a prediction that has its columns on the first axis."""
        columns = [output.column for output in self.members]
        is_plain = not any(one.is_negated or one.label is not None for one in self.members)
        if is_plain and columns == list(range(columns[0], columns[0] + len(columns))):
            values = block[columns[0] : columns[-1] + 1]
        else:
            values = block[columns]
            for plane, output in zip(values, self.members):
                if output.label is not None:
                    plane[...] = plane == output.label
                elif output.is_negated:
                    plane *= -1
        if self.scale == "log-odds":
            floor = max(PROBABILITY_FLOOR, self.epsilon)
            return logit(values.clip(floor, 1 - floor))
        return values

    def mean_log_probability(self, block: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(block).mean(axis=0)


def check_class_target(predictor: Predictor, target: Any, target_names: Any) -> None:
    """Check a classifier's `target` without asking it for a prediction."""
    classes = classes_of(predictor.estimator)
    if (
        target is not None
        and isinstance(classes, np.ndarray)
        and predictor.method == "predict_proba"
    ):
        members = _per_class(classes)
        if target_names is not None:
            members = _renamed(members, target_names, len(classes) == 2)
        matching_targets(target, [one.name for one in members], [one.key for one in members])


def _scale(predictor: Predictor, sample: np.ndarray, has_target: bool) -> str:
    last = final_step(predictor.estimator)
    network = keras.network_of(last)
    if predictor.method == "decision_function":
        return "score"
    if predictor.method == "predict_proba":
        is_linear = network is not None and keras.head(network) == "linear"
        return "output" if is_linear or (abs(sample - 0.5) > 0.5 + 1e-5).any() else "probability"
    classes = classes_of(last)
    if isinstance(classes, np.ndarray) and sample.shape[1] == 1:
        if np.isin(sample, np.asarray(predictor.label_values)).all():
            return "label" if classes.dtype.kind in "biuf" and not has_target else "indicator"
        return "output"
    return "output" if network is last else "prediction"


def _members(predictor: Predictor, scale: str, width: int) -> list[Output]:
    classes, last = classes_of(predictor.estimator), final_step(predictor.estimator)
    if isinstance(classes, list):
        if scale == "probability" and width == sum(map(len, classes)):
            return _per_task(classes)
    elif classes is not None and scale == "indicator":
        labels = zip(_per_class(classes), np.asarray(predictor.label_values))
        return [output._replace(column=0, label=label) for output, label in labels]
    elif scale == "score" and classes is not None and width == 1 and len(classes) == 2:
        negative, positive = _per_class(classes)
        return [negative._replace(is_negated=True), positive._replace(column=0)]
    elif (
        scale == "score"
        and classes is not None
        and getattr(last, "decision_function_shape", None) == "ovo"
    ):
        return [Output(f"{a} vs {b}", i, i) for i, (a, b) in enumerate(combinations(classes, 2))]
    elif classes is not None and predictor.method != "predict" and width == len(classes):
        return _per_class(classes)
    elif scale == "probability":
        return _per_class(np.arange(width))
    if width == 1:
        return [Output("prediction", 0, 0)]
    return [Output(f"y{column}", column, column) for column in range(width)]


def _per_class(classes: np.ndarray) -> list[Output]:
    return [Output(str(label), label, column) for column, label in enumerate(classes.tolist())]


def _per_task(classes: list[np.ndarray]) -> list[Output]:
    """A multi-output classifier: each binary task's positive class, and every class of the rest."""
    members, start = [], 0
    for task, labels in enumerate(classes):
        shown = [1] if len(labels) == 2 else range(len(labels))
        members += [Output(f"y{task} = {labels[i]}", task, start + i) for i in shown]
        start += len(labels)
    return members


def _renamed(members: list[Output], target_names: Any, is_binary: bool) -> list[Output]:
    names = [target_names] if isinstance(target_names, str) else [str(x) for x in target_names]
    if is_binary and len(names) == 1:
        names = [f"not {names[0]}", names[0]]
    if len(set(names)) != len(names) or len(names) != len(members):
        raise ValueError(
            f"target_names must hold one distinct name for each of the model's {len(members)} "
            f"classes or outputs; got {len(names)} names."
        )
    return [output._replace(name=name) for output, name in zip(members, names)]
