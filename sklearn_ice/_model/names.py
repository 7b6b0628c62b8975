"""Name the outputs: by the model's classes, by what it returns, or by what its library knows."""

from collections.abc import Sequence
from itertools import combinations
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._model.evidence import Evidence
from sklearn_ice._model.libraries import classes_of, final_adapter
from sklearn_ice._model.predictor import Head, Predictor


class OutputColumn(NamedTuple):
    """One of the outputs, and where the prediction has it."""

    name: str
    key: Any  # what `target` calls it, besides its name
    column: int
    is_opposite: bool = False  # the first of two classes, where the column is the second's
    label: float | None = None  # if set, the output is 1 where this label is predicted, else 0
    aliases: tuple[Any, ...] = ()  # what `target` may also call it

    @property
    def source(self) -> tuple[int, bool, float | None]:
        """What it is read from, whatever it is called."""
        return self.column, self.is_opposite, self.label


def name_outputs(predictor: Predictor, evidence: Evidence, scale: str) -> list[OutputColumn]:
    """`scale` is that of the values before any log is taken."""
    classes = classes_of(predictor.estimator)
    adapter = final_adapter(predictor.estimator)
    columns = evidence.columns
    width = len(evidence.columns)
    labels = _returned_labels(evidence.heads)
    is_sided = width == 1 and scale in ("probability", "score")

    if isinstance(classes, list):
        if scale == "probability" and width == sum(map(len, classes)):
            return _per_task(classes)
    elif classes is not None and scale == "indicator":
        values = zip(per_class(classes), np.asarray(predictor.label_values))
        return [output._replace(column=0, label=value) for output, value in values]
    elif classes is not None and (predictor.method != "predict" or scale == "probability"):
        if width == 1 and len(classes) == 2:
            return _two_sides(per_class(classes), columns[0])[0 if is_sided else 1 :]
        if scale == "score" and getattr(adapter.model, "decision_function_shape", None) == "ovo":
            return _labelled([f"{a} vs {b}" for a, b in combinations(classes, 2)], columns)
        if width == len(classes):
            is_reordered = set(labels) == set(classes.tolist())
            return per_class(np.array(labels, dtype=object) if is_reordered else classes)
        if (
            scale == "probability" and evidence.is_exclusive and not labels
        ):  # a number would pass for the label of a class
            return [OutputColumn(f"unit {j}", f"unit {j}", j) for j in columns]

    labels = labels or list(adapter.output_labels(predictor.params))
    if width == 1 and scale == "probability":
        if len(labels) == 1:
            labels = [f"not {labels[0]}", *labels]
        return _two_sides(_labelled(labels if len(labels) == 2 else [0, 1], range(2)), columns[0])
    if len(labels) == 1 and width == 2 and scale == "probability":  # Predictor added the first
        labels = [f"not {labels[0]}", *labels]
    if len(labels) == width == len(set(map(str, labels))):
        return _labelled(labels, columns)
    if scale == "probability":
        return _labelled(range(width), columns)
    return _labelled(["prediction"] if width == 1 else [f"y{i}" for i in range(width)], columns)


def per_class(classes: np.ndarray) -> list[OutputColumn]:
    return [
        OutputColumn(str(label), label, column) for column, label in enumerate(classes.tolist())
    ]


def _two_sides(members: list[OutputColumn], column: int) -> list[OutputColumn]:
    first, second = (member._replace(column=column) for member in members)
    return [first._replace(is_opposite=True), second]


def _labelled(labels: Sequence[Any], columns: range) -> list[OutputColumn]:
    """`target` may name an output by its position too, unless a label looks like a position."""
    is_ambiguous = any(isinstance(label, Real) and label in range(len(labels)) for label in labels)
    members = []
    for i, (label, column) in enumerate(zip(labels, columns)):
        aliases = (label,) if i in labels else (label, i)
        members.append(
            OutputColumn(str(label), label if is_ambiguous else i, column, aliases=aliases)
        )
    return members


def _returned_labels(heads: list[Head]) -> list[Any]:
    """A label for every column, or none."""
    labels: list[Any] = []
    for name, columns, values in heads:
        if name is None and columns is None:
            return []
        if name is None:
            labels += columns or []
        elif values.shape[1] == 1:
            labels.append(name)
        else:
            labels += [f"{name}[{column}]" for column in columns or range(values.shape[1])]
    return labels


def _per_task(classes: list[np.ndarray]) -> list[OutputColumn]:
    """A multi-output classifier: each binary task's positive class, and every class of the rest."""
    members = []
    start = 0
    for task, labels in enumerate(classes):
        shown = [1] if len(labels) == 2 else range(len(labels))
        members += [OutputColumn(f"y{task} = {labels[i]}", task, start + i) for i in shown]
        start += len(labels)
    return members


def renamed(members: list[OutputColumn], target_names: Any, is_binary: bool) -> list[OutputColumn]:
    if target_names is None:
        return members
    names = [target_names] if isinstance(target_names, str) else [str(x) for x in target_names]
    if is_binary and len(names) == 1:
        names = [f"not {names[0]}", names[0]]
    if len(set(names)) != len(names) or len(names) != len(members):
        raise ValueError(
            f"target_names must hold one distinct name for each of the model's {len(members)} "
            f"classes or outputs; got {len(names)} names."
        )
    return [output._replace(name=name) for output, name in zip(members, names)]
