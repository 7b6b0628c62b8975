"""Find features, outputs and rows in a result, as users name them, and cut it down to those."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from sklearn_ice._data.rows import is_mask
from sklearn_ice._messages import listing, matching_targets
from sklearn_ice._result.curves import averaged_anew, take

if TYPE_CHECKING:
    from sklearn_ice._result.result import ICEResult

Result = TypeVar("Result", bound="ICEResult")


def name_of(result: "ICEResult", feature: Any) -> Hashable:
    """The result's key for a feature that is given by name or by position."""
    schema = result.sample.schema
    is_key = isinstance(feature, Hashable) and feature in result.curves
    if not is_key and (feature in schema or isinstance(feature, Integral)):
        feature = schema[feature].name
    try:
        result[feature]
    except (KeyError, TypeError) as error:
        raise ValueError(f"No curves in this result. {error.args[0]}") from None
    return feature


def outputs_of(result: "ICEResult", target: Any) -> list[int]:
    if target is None:
        return list(range(len(result.outputs)))
    return matching_targets(target, result.outputs)


def kept_rows(result: "ICEResult", name: str, positions: Any) -> np.ndarray:
    """Where some rows of X, which the argument `name` gives, are among the kept rows."""
    wanted = result.sample.kept.chosen(name, positions)
    lost = listing(np.setdiff1d(wanted, result.row_indices))
    if is_mask(positions) and len(positions) == result.sample.n_given:
        lost = "that the mask sets" if pd.Series(positions).sum() > len(wanted) else ""
    if lost:
        raise ValueError(
            f"The curves of rows {lost} were not kept. Pass them as highlight to "
            "from_estimator, or compute with subsample=None."
        )
    return np.searchsorted(result.row_indices, wanted)


def trimmed(result: Result, outputs: Sequence[int], rows: np.ndarray | None) -> Result:
    """Some outputs and kept rows. The averages still cover every evaluated row."""
    chosen = slice(None) if rows is None else rows
    return replace(
        result,
        curves={name: take(curves, outputs, chosen) for name, curves in result.items()},
        pairs={
            pair: replace(surface, average=surface.average[list(outputs)])
            for pair, surface in result.pairs.items()
        },
        outputs=tuple(result.outputs[i] for i in outputs),
        decision=result.decision.take(outputs),
        sample=result.sample if rows is None else result.sample.take(rows),
        grouping=result.grouping and replace(result.grouping, codes=result.grouping.codes[chosen]),
        untrimmed=None,
    )


def select(result: Result, features: Any, target: Any, rows: Any) -> Result:
    if features is not None:
        result = _with_features(result, features)
    if target is not None:
        chosen, scope = outputs_of(result, target), result.scope
        n_unasked = (
            scope.n_unasked_outputs + scope.n_omitted_outputs + len(result.outputs) - len(chosen)
        )
        scope = replace(
            scope, outputs_were_named=True, n_omitted_outputs=0, n_unasked_outputs=n_unasked
        )
        result = replace(trimmed(result, chosen, None), scope=scope)
    return result if rows is None else _with_rows(result, _read_rows(result, rows))


def _with_features(result: Result, features: Any) -> Result:
    schema = result.sample.schema
    entries = [
        tuple(name_of(result, key) for key in (entry if schema.is_pair(entry) else [entry]))
        for entry in schema.entries(features)
    ]
    if absent := [entry for entry in entries if len(entry) != 1 and entry not in result.pairs]:
        raise ValueError(
            f"The pair {listing(absent)} was not computed. Name it in features when you compute."
        )
    curves = {name: result[name] for entry in entries for name in entry}
    pairs = {pair: one for pair, one in result.pairs.items() if set(pair) <= set(curves)}
    entries += [pair for pair in pairs if pair not in entries]
    scope = replace(result.scope, entries=tuple(entries), features_were_named=True)
    return replace(result, curves=curves, pairs=pairs, scope=scope, omitted={}, untrimmed=None)


def _read_rows(result: "ICEResult", rows: Any) -> np.ndarray:
    sample = result.sample
    if isinstance(rows, slice):
        return np.sort(np.arange(len(sample))[rows])
    if is_mask(rows):
        return np.searchsorted(sample.positions, sample.kept.chosen("rows", rows))
    return kept_rows(result, "rows", rows)


def _with_rows(result: Result, rows: np.ndarray) -> Result:
    if len(rows) == len(result.sample) == result.sample.n_evaluated:
        return result
    weights = result.sample.weights
    if not len(rows) or (weights is not None and not weights[rows].any()):
        raise ValueError("rows selects no kept row that has any weight. Select at least one.")
    result = trimmed(result, range(len(result.outputs)), rows)
    singles = dict.fromkeys((name,) for entry in result.scope.entries for name in entry)
    return replace(
        result,
        curves={name: averaged_anew(one, result.sample.weights) for name, one in result.items()},
        pairs={},
        grouping=None,
        sample=replace(result.sample, n_evaluated=len(rows)),
        scope=replace(result.scope, entries=tuple(singles)),
    )
