"""Check a rule for a model's decision against the model's own `predict`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sklearn_ice._compute import CheckedModel, Grids
from sklearn_ice._compute.rows import spread_out
from sklearn_ice._data import Table
from sklearn_ice._engines import past_known_steps
from sklearn_ice._model import Outputs, Predictor, parts
from sklearn_ice._model.decision import label_predictor
from sklearn_ice._model.libraries import final_adapter
from sklearn_ice._result import Decision, ICEResult

_N_NEAREST = 16  # cells on each side of the threshold
_N_OTHERS = 32
# A `predict` of the user's own may do anything, so it is tried on more rows, and along curves.
_N_OTHERS_IF_CUSTOM = 1_000
_N_SWEPT_FEATURES = 24


class _Cells(NamedTuple):
    inputs: Table
    values: np.ndarray  # (outputs, cells)


def checked_decision(
    model: CheckedModel, outputs: Outputs, grids: Grids, result: ICEResult
) -> Decision:
    """The rule that the result proposes if it holds, or else a decision that only `predict` has."""
    rule = result.decision
    if rule.kind in ("label", "predict") or label_predictor(model.predictor) is None:
        return rule
    if not rule.can_decide(len(outputs)):
        holds = rule.kind == "winner"
    elif _is_stock(model.estimator):
        predictor, table = past_known_steps(model.predictor, model.table, model.cache)
        holds = _holds(rule, predictor, outputs, [_own_cells(table, result, _N_OTHERS)])
    else:
        own = _own_cells(model.table, result, _N_OTHERS_IF_CUSTOM)
        holds = _holds(rule, model.predictor, outputs, [own, *_curve_cells(model, grids, result)])
    gives_no_labels = not holds and model.labeller is None and not model.predict_fails
    return rule if holds or gives_no_labels else Decision(kind="predict")


def rounding_slack(outputs: Outputs) -> float:
    """How near a tie a value must be for rounding to decide it."""
    return max(64 * outputs.quantity.epsilon, 1e-12)


def _holds(rule: Decision, predictor: Predictor, outputs: Outputs, cells: list[_Cells]) -> bool:
    """Whether the rule decides these cells as the model's `predict` does, ties aside."""
    first, *others = (one.inputs for one in cells)
    labeller = label_predictor(predictor)
    if labeller is None:
        return False
    try:
        inputs = first.stacked_on(others) if others else first
        labels = replace(labeller, reads_index=True).predict(inputs).T
    except Exception:  # whoever needs the labels will meet the error
        return False
    if len(labels) > 1 and rule.kind == "winner":  # one-hot
        labels = labels.argmax(axis=0)[None]
    elif len(labels) > 1:  # one for each of several tasks
        tasks = [output.key for output in outputs.members]
        if not all(task in range(len(labels)) for task in tasks):
            return False
        labels = labels[tasks]
    values = np.hstack([one.values for one in cells])
    slack = rounding_slack(outputs)
    decided = rule.decide(values, slack)
    is_clear = (decided == rule.decide(values, -slack)) & ~np.isnan(values).any(axis=0)
    by_decision = zip(decided, np.broadcast_to(labels, decided.shape), is_clear)
    return all(_same_partition(ours[clear], theirs[clear]) for ours, theirs, clear in by_decision)


def _near_threshold_cells(rule: Decision, values: np.ndarray, n_others: int = 0) -> np.ndarray:
    """Among `values` (outputs, cells), those nearest a change of the decision, and some others."""
    with np.errstate(invalid="ignore"):
        if rule.kind == "winner":
            second, first = np.sort(values, axis=0)[-2:]
            margins = first - second
        else:
            margins = values[0] - rule.thresholds[0]
    order = np.argsort(margins)
    middle = np.searchsorted(margins[order], 0)
    nearest = order[max(0, middle - _N_NEAREST) : middle + _N_NEAREST]
    return np.unique([*nearest, *order[[0, -1]], *spread_out(len(order), n_others)])


def _own_cells(table: Table, result: ICEResult, n_others: int) -> _Cells:
    """Some kept rows as they are. `table` has all the rows of X."""
    chosen = _near_threshold_cells(result.decision, result.prediction, n_others)
    return _Cells(table[result.sample.positions[chosen]], result.prediction[:, chosen])


def _curve_cells(model: CheckedModel, grids: Grids, result: ICEResult) -> Iterator[_Cells]:
    """The cells of some features' curves that are nearest a change of the decision."""
    rows = spread_out(len(result.sample), _N_OTHERS_IF_CUSTOM)
    for feature, grid in list(grids.by_feature.items())[:_N_SWEPT_FEATURES]:
        values = result[feature.name].individual[:, rows].reshape(len(result.outputs), -1)
        chosen = _near_threshold_cells(result.decision, values)
        places, points = np.divmod(chosen, len(grid))
        inputs = model.table[result.sample.positions[rows[places]]]
        inputs = inputs.with_columns(feature.write(grid.values.take(points), inputs))
        yield _Cells(inputs, values[:, chosen])


def _is_stock(model: object) -> bool:
    """Whether `predict` is a known library's own, and so follows from the model's scores."""
    if parts.is_transparent(model):
        return _is_stock(parts.inner_model(model))
    is_plain = parts.inner_model(model) is None and not parts.is_patched(model)
    return is_plain and final_adapter(model).is_stock


def _same_partition(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether two labellings are the same, whatever they call their labels."""
    return len(set(zip(ours, theirs))) == len(set(ours)) == len(set(theirs))
