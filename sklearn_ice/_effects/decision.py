"""Check a rule for a model's decision against the model's own `predict`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_ice._compute import CheckedModel, Grids
from sklearn_ice._compute.rows import spread_out
from sklearn_ice._data import Table
from sklearn_ice._engines import past_known_steps
from sklearn_ice._model import Outputs, parts
from sklearn_ice._model.decision import label_predictor
from sklearn_ice._model.libraries import final_adapter
from sklearn_ice._result import Decision, ICEResult

_N_CLOSEST, _N_OTHERS = 16, 32
_N_OTHERS_IF_CUSTOM, _N_SWEPT_FEATURES = 1_000, 24


def checked_decision(
    rule: Decision,
    model: CheckedModel,
    outputs: Outputs,
    rows: np.ndarray,
    own: np.ndarray,
    curves: Iterable[tuple[Table, np.ndarray]] = (),
) -> Decision:
    """The `rule` if it holds. `own` has the values of the `outputs` for some `rows` of X.

    A `predict` of the user's own may do anything, so it is also tried on `curves`: more inputs,
    each with its values.
    """
    if rule.kind == "label" or label_predictor(model.predictor) is None:
        return rule
    if rule.can_decide(len(outputs)):
        holds = _holds(rule, model, outputs, rows, own, curves)
    else:
        holds = rule.kind == "winner"
    return rule if holds or model.labeller is None else Decision(kind="predict")


def _holds(
    rule: Decision,
    model: CheckedModel,
    outputs: Outputs,
    rows: np.ndarray,
    own: np.ndarray,
    curves: Iterable[tuple[Table, np.ndarray]],
) -> bool:
    if _is_stock(model.estimator):
        asked, table = past_known_steps(model.predictor, model.table, model.cache)
        chosen, curves = telling_cells(rule, own, _N_OTHERS), ()
    else:
        asked, table = model.predictor, model.table
        chosen = telling_cells(rule, own, _N_OTHERS_IF_CUSTOM)
    (first, *others), values = zip((table[rows[chosen]], own[:, chosen]), *curves)
    predictor: Any = label_predictor(asked)
    try:
        cells = first.stacked_on(others) if others else first
        labels = replace(predictor, reads_index=True).predict(cells).T
    except Exception:  # whoever needs the labels will meet the error
        return False
    if len(labels) > 1:  # one for each of several tasks
        tasks = [output.key for output in outputs.members]
        if not all(task in range(len(labels)) for task in tasks):
            return False
        labels = labels[tasks]
    joined, slack = np.hstack(values), rounding_slack(outputs)
    decided = rule.decide(joined, slack)
    is_clear = (decided == rule.decide(joined, -slack)) & ~np.isnan(joined).any(axis=0)
    pairs = zip(decided, np.broadcast_to(labels, decided.shape), is_clear)
    return all(_match(ours[clear], theirs[clear]) for ours, theirs, clear in pairs)


def rounding_slack(outputs: Outputs) -> float:
    """How near a tie a value must be for rounding to decide it."""
    return max(64 * outputs.epsilon, 1e-12)


def telling_cells(rule: Decision, values: np.ndarray, n_others: int = 0) -> np.ndarray:
    """Among `values` (outputs, cells), those nearest a change of the decision, and some others."""
    with np.errstate(invalid="ignore"):
        if rule.kind == "winner":
            second, first = np.sort(values, axis=0)[-2:]
            margins = first - second
        else:
            margins = values[0] - rule.thresholds[0]
    order = np.argsort(margins)
    middle = np.searchsorted(margins[order], 0)
    closest = order[max(0, middle - _N_CLOSEST) : middle + _N_CLOSEST]
    return np.unique([*closest, *order[[0, -1]], *spread_out(len(order), n_others)])


def cells_of_curves(
    model: CheckedModel, grids: Grids, result: ICEResult
) -> Iterator[tuple[Table, np.ndarray]]:
    """The telling cells of some features' curves."""
    for feature, grid in list(grids.by_feature.items())[:_N_SWEPT_FEATURES]:
        rows = spread_out(len(result.sample), _N_OTHERS_IF_CUSTOM)
        values = result[feature.name].individual[:, rows].reshape(len(result.outputs), -1)
        chosen = telling_cells(result.decision, values)
        places, points = np.divmod(chosen, len(grid))
        cells = model.table[result.row_indices[rows[places]]]
        yield cells.with_columns(feature.write(grid.values.take(points), cells)), values[:, chosen]


def _is_stock(model: object) -> bool:
    if parts.is_transparent(model):
        return _is_stock(parts.inner_model(model))
    is_plain = parts.inner_model(model) is None and not parts.is_patched(model)
    return is_plain and final_adapter(model).is_stock


def _match(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether two labellings are the same, apart from their names."""
    return len(set(zip(ours, theirs))) == len(set(ours)) == len(set(theirs))
