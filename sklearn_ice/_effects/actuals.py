"""Read `y` as what each output predicts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._compute import CheckedModel, Dataset
from sklearn_ice._data import Column, as_table, is_frame
from sklearn_ice._messages import SAY_THE_SCALE, listing
from sklearn_ice._model import Outputs, classes_of, final_adapter, parts
from sklearn_ice._model.names import OutputColumn

_NOT_MEANS = ("quantile", "expectile", "variance", "standard deviation", "log standard deviation")
_EXPOSURE = 1.5  # a ratio of y to a rate from which a forgotten exposure is the likeliest cause


@dataclass(frozen=True, eq=False)
class Actuals:
    """For the evaluated rows. NaN where the outcome is not known."""

    values: np.ndarray  # (outputs, rows); for survival, each row's time
    events: np.ndarray | None = None  # for survival, whether that is the time of the event


def read_actuals(y: Any, model: CheckedModel, data: Dataset, chosen: Outputs) -> Actuals:
    """What happened to each evaluated row, as each of the `chosen` outputs would predict it."""
    every = model.outputs
    columns = _columns(y, data)
    if every.is_survival:
        return _survival(list(columns.values()), len(chosen))
    classes = classes_of(model.estimator)
    [first, *others] = columns.values()
    is_by_class = every.source is not None or every.scale == "indicator"
    has_one_label = every.is_binary or every.is_exclusive or not every.source or len(every) == 1
    if every.is_exclusive and len(columns) == len(every) > 1:
        _check_exclusive(list(columns.values()))
    if isinstance(classes, list) and is_by_class and len(columns) == len(classes):
        labels = np.concatenate(classes, dtype=object)
        tasks = list(columns.values())
        values = [
            _is_label(tasks[x.key], [labels[x.column]], classes[x.key]) for x in chosen.members
        ]
    elif is_by_class and not others and has_one_label:
        values = [_of_class(first, one, every) for one in chosen.members]
    else:
        values = [_numbers(_column_for(one, columns, every, len(chosen))) for one in chosen.members]
    found = np.array(values)
    if np.isnan(found).all():
        raise ValueError("y has no known value for any evaluated row.")
    if is_by_class and (abs(found - 0.5) > 0.5).any():
        raise ValueError("y must hold classes, or shares from 0 to 1, beside probabilities.")
    return Actuals(found)


def check_comparable(model: CheckedModel, outputs: Outputs, data: Dataset) -> None:
    """Raise unless the outputs are means of an outcome."""
    adapter = final_adapter(model.estimator)
    adapter.check_outcomes()
    is_known = outputs.source or model.request.output_scale == "value"
    if outputs.scale == "score":
        cause = "A score is not on the scale of y. Use probabilities, or response_method='predict'"
    elif outputs.source and outputs.units and not outputs.units.keeps_probabilities:
        cause = "After output_transform the curves are no probabilities. Keep them from 0 to 1"
    elif outputs.raw:
        raise ValueError(f"The model's raw outputs may not be on the scale of y. {SAY_THE_SCALE}")
    elif adapter.prediction_name and not outputs.is_survival:
        cause = f"A {outputs.name} cannot be compared with censored times. Pass times=[...]"
    elif any(x.name.startswith(_NOT_MEANS) for x in outputs.members):
        cause = "The mean of y says nothing of a quantile or a spread. Choose a mean with target"
    elif not is_known and (what := _why_not_mean(model.estimator)):
        cause = (
            f"The model predicts {what}, of which the mean of y says nothing. If it is meant as a "
            "mean, pass output_scale='value'"
        )
    elif outputs.remark and data.weights is None:
        cause = (
            f"These predictions are {outputs.remark}. Pass each row's exposure in predict_params, "
            "or y as a rate with the exposure as sample_weight"
        )
    else:
        return
    raise ValueError(f"{cause}, or leave out y.")


def check_scale(model: CheckedModel, outputs: Outputs, y: np.ndarray, means: np.ndarray) -> None:
    """Raise if `y` shows that the predicted `means` may be on another scale than itself."""
    adapter = final_adapter(model.estimator)
    is_declared = model.request.output_scale != "auto" or adapter.is_conventional or adapter.formula
    are_labels = np.isin(y, (0, 1)).all() and 0 < y.mean() < 1
    if are_labels and not is_declared and np.mean(abs(means - 0.5) > 1) > 0.02:
        raise ValueError(
            f"y holds 0 and 1, but the predictions run from {means.min():.3g} to "
            f"{means.max():.3g}, as logits do. {SAY_THE_SCALE}"
        )
    has_no_offset = set(adapter.offsets).isdisjoint(model.request.predict_params or ())
    if adapter.has_log_link and adapter.offsets and has_no_offset and not outputs.remark:
        ratio = y.sum() / means.sum()
        errors = y - means
        is_far_off = abs(errors.sum()) > 5 * np.sqrt((errors**2).sum())
        if is_far_off and not 1 / _EXPOSURE < ratio < _EXPOSURE:
            raise ValueError(
                f"y is {ratio:.3g} times the predictions, as if the model had been fitted with an "
                f"exposure. Pass each row's own with predict_params={{{adapter.offsets[0]!r}: "
                "values}, or None in place of the values if it was fitted without."
            )


def _why_not_mean(estimator: Any) -> str | None:
    """What the model or a member predicts, if that is no mean. A stack makes its own of them."""
    adapter = final_adapter(estimator)
    if hasattr(adapter.model, "final_estimator_"):
        return _why_not_mean(adapter.model.final_estimator_)
    members = (_why_not_mean(member.model) for member in parts.members_of(adapter.model))
    return adapter.why_not_mean() or next(filter(None, members), None)


def _check_exclusive(columns: list[Column]) -> None:
    """Raise unless the shares of the classes add up to 1 in every row."""
    if (abs(np.sum(list(map(_numbers, columns)), axis=0) - 1) > 1e-2).any():
        raise ValueError(
            "Some rows of y have several labels or none, but the outputs are read as classes that "
            "exclude each other. For a logit of each label, pass output_scale='independent_logits'."
        )


def _columns(y: Any, data: Dataset) -> dict[Any, Column]:
    """The columns of `y` by name, for the evaluated rows."""
    pick = partial(data.rows[data.evaluated].pick, "y", trust="agreement")
    if (
        isinstance(y, list)
        and y
        and getattr(y[0], "shape", ())[:1] == (len(data.given),) != (len(y),)
    ):
        y = np.column_stack(y)  # by head, in order
    if len(getattr(y, "shape", ())) > 2:  # a sequence of outcomes
        y = np.reshape(np.asarray(y), (len(y), -1))
    if isinstance(y, Mapping):  # by head, as Keras takes it
        return {
            name if len(part) == 1 else f"{name}[{label}]": column
            for name, values in y.items()
            for part in [_columns(values, data)]
            for label, column in part.items()
        }
    if names := getattr(getattr(y, "dtype", None), "names", None):
        return {name: pick(y[name]) for name in names}
    if isinstance(y, pd.DataFrame):
        return {name: pick(series) for name, series in y.items()}
    if is_frame(y) or np.ndim(y) == 2:
        table = as_table(y)
        labels = enumerate(table.labels or range(table.shape[1]))
        return {label: pick(table.column(j).values) for j, label in labels}
    return {None: pick(y)}


def _column_for(
    output: OutputColumn, columns: dict[Any, Column], every: Outputs, n_chosen: int
) -> Column:
    """The column of `y` that has the output's name, or else its position."""
    names = [x.name for x in every.members]
    by_name = {str(k): x for k, x in columns.items()}
    # Numbers that match only in part, such as 1 to 3 beside 0 to 2, are no names.
    shared = by_name.keys() & set(names)
    is_by_chance = len(shared) < len(names) == len(columns) and all(map(str.isdigit, shared))
    if output.name in shared and not is_by_chance:
        return by_name[output.name]
    is_in_order = is_by_chance or all(names.index(x) == list(by_name).index(x) for x in shared)
    if len(columns) == len(every) and is_in_order:
        same = [(x.column, x.is_opposite) for x in every.members]
        return list(columns.values())[same.index((output.column, output.is_opposite))]
    if len(columns) == n_chosen == 1:
        return next(iter(columns.values()))
    raise ValueError(
        f"y has {len(columns)} columns, but the model has the outputs {listing(names)}. Pass a "
        "column for each, or choose one with target."
    )


def _numbers(column: Column) -> np.ndarray:
    """A column of `y` as floats."""
    try:
        values = column.to_floats()
    except (TypeError, ValueError):
        raise ValueError(
            f"y holds values such as {listing(column.present[:1])}, but the model predicts a "
            "number. Pass numbers, such as y == 'bad'."
        ) from None
    if np.isinf(values).any():
        raise ValueError("y holds infinite values. Make them missing, to leave those rows out.")
    return values


def _of_class(column: Column, output: OutputColumn, every: Outputs) -> np.ndarray:
    """For each row, whether (or by what share) it is of the output's class."""
    levels = [re.fullmatch(r".+\[(.+)\]", one.name) for one in every.members]
    if every.is_binary and all(levels):  # as a formula names them, in an order of its own
        texts = {one.name: level[1] for one, level in zip(every.members, levels) if level}
        if set(texts.values()) == {"False", "True"}:
            return _is_label(column, [texts[output.name] == "True"], [False, True])
        as_text = Column(pd.Series(column.to_numpy()).astype("string").array)
        return _is_label(as_text, [texts[output.name]], list(texts.values()))
    keys = {one.key for one in every.members}
    if every.is_binary and column.kind == "float" and not set(column.present) <= keys:
        shares = column.to_floats()  # of the second class, as in a binomial model
        return shares if output.key == every.members[1].key else 1 - shares
    known = [name for one in every.members for name in (one.key, one.name)]
    return _is_label(column, [output.key, output.name], known)


def _is_label(column: Column, names: list[Any], known: Any) -> np.ndarray:
    """1 where the column holds one of the `names`, and 0 where it holds another `known` label."""
    codes, levels = column.factorize()
    if unknown := [level for level in levels if level not in list(known)]:
        raise ValueError(
            f"y holds {listing(unknown, 3)}, but the model's classes are "
            f"{listing({str(x): x for x in reversed(known)}.values())}. Pass those labels, or name "
            "the classes with target_names."
        )
    return np.array([*(level in names for level in levels), np.nan])[codes]


def _survival(columns: list[Column], n_outputs: int) -> Actuals:
    """From two columns in either order: whether the event was seen, and when."""
    numbers = [_numbers(column) for column in columns]
    is_flag = [np.isin(one[~np.isnan(one)], (0, 1)).all() for one in numbers]
    if sorted(is_flag) != [False, True]:
        raise ValueError(
            "With times, y must have two columns: whether the event was seen (0 or 1), and the "
            "time of that or of the censoring, as in sksurv.util.Surv.from_arrays(event, time)."
        )
    events, times = numbers if is_flag[0] else numbers[::-1]
    times = np.where(np.isnan(events), np.nan, times)
    return Actuals(np.tile(times, (n_outputs, 1)), events == 1)
