"""Ask models for the curves that a stored result has: the same rows, grids and outputs."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_ice._analysis.comparison import Results
from sklearn_ice._compute import Dataset, Grids, Options
from sklearn_ice._compute.cross_validation import is_cross_validation
from sklearn_ice._compute.reading import features_read
from sklearn_ice._data import Column
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._features import STEP, Schema
from sklearn_ice._grid import Grid
from sklearn_ice._messages import listing
from sklearn_ice._result import Axis, ICEResult, Sample

# Options that say what a curve is. Of the first kind, a result records only that they were given.
_NOT_KEPT = ("derived", "predict_params", "output_transform")
_KEPT = ("response_method", "output_scale", "times", "target_names")
_OF_INPUTS = ("feature_names", "channel_axis", "feature_groups")
_PASS_X = "Pass the X that it was computed on, as compare_models({...}, X)."


def replayed(
    result: ICEResult, models: Mapping[Hashable, Any], X: Any, keywords: Mapping[str, Any]
) -> Results:
    """Each model's curves. `X` may supply what the result does not keep of its rows."""
    if any(map(is_cross_validation, models.values())):
        raise ValueError("A cross-validation has rows of its own. Compare one fitted model.")
    sample = result.sample
    if X is None and sample.stands_for_inputs:
        raise ValueError(f"The stored result does not keep the model's inputs. {_PASS_X}")
    options = _options(result, keywords)
    given = sample.table.native if X is None else X
    data = Dataset.of(given, list(models.values()), options, list(result.scope.entries))
    data = _on_kept_rows(data, sample)
    explainer = Explainer(models, data, options, are_refits=False)
    if X is None:
        _check_blanks_are_unread(explainer, sample)
    with explainer.progress:
        results = explainer.explain(_grids(result, data), outputs=_outputs(result, explainer))
    # What the other model takes for missing does not change what the rows hold.
    return {
        model: replace(one, curves={x: replace(one[x], observed=result[x].observed) for x in one})
        for model, one in results.items()
    }


def _options(result: ICEResult, keywords: Mapping[str, Any]) -> Options:
    """The options that give another model's curves the same meaning."""
    recorded = {"response_method": "auto" if result.call["options"] else result.response_method}
    recorded |= result.call["options"]  # which release 0.1 left empty
    for option in _NOT_KEPT:
        if recorded.get(option) and option not in keywords:
            raise ValueError(
                f"The stored result was computed with {option}, which it does not keep. Pass the "
                "same to compare_models, or None if the other models need none."
            )
    options: dict[str, Any] = {"feature_names": result.sample.schema.names, "feature_groups": None}
    kept = _KEPT + _OF_INPUTS * result.sample.stands_for_inputs
    options |= {option: recorded[option] for option in kept if option in recorded}
    options |= keywords
    return replace(Options(**options), target=None)


def _on_kept_rows(data: Dataset, sample: Sample) -> Dataset:
    """The data, of which only the sample's rows count. Raises unless it holds those."""
    n_rows = len(data.table)
    if n_rows not in (len(sample), sample.kept.n_in_x):
        raise ValueError(f"X has {n_rows:,} rows, and the stored result is of others. {_PASS_X}")
    if sample.origins is not None and n_rows != len(sample):
        raise ValueError("The stored result has some rows several times. Pass its rows as X.")
    rows = np.arange(n_rows) if n_rows == len(sample) else sample.positions
    schema = data.schema if sample.stands_for_inputs else Schema(data.table, **sample.columns)
    table = data.table[rows]
    for j, name in enumerate(sample.schema.names):
        is_stored = j not in sample.blanked and name in schema
        if is_stored and not sample.table.column(j).equals(table.column(schema.names.index(name))):
            raise ValueError(f"X differs from the stored result's rows in {name!r}. {_PASS_X}")
    weights = None
    if sample.weights is not None:
        weights = np.zeros(n_rows)
        weights[rows] = sample.weights
    return replace(data, schema=schema, evaluated=rows, kept=rows, weights=weights)


def _check_blanks_are_unread(explainer: Explainer, sample: Sample) -> None:
    """Raise if a model may read a column whose values storage has taken out."""
    table = explainer.data.table
    blanked = [explainer.data.schema.at(j) for j in sample.blanked]
    # Numbers of every size can stand in for the lost ones, but no text can be guessed.
    numbers = np.append(np.arange(-2.0, 30), np.outer([-1, 1], np.geomspace(1e-3, 1e12, 48)))
    made_up = table[np.zeros(len(numbers), int)]
    numeric = set(sample.blanked) & set(table.plain_columns())
    for j in numeric:
        made_up = made_up.with_floats(j, numbers)
    for name, model in explainer.models.items():
        asked = [one for one in blanked if one.columns[0] in numeric]
        is_read = dict.fromkeys(blanked, True) | features_read(model, asked, made_up)
        ignored = {j for j, declared in model.declared.items() if declared.role == "unread"}
        if read := [one.name for one in blanked if is_read[one] and one.columns[0] not in ignored]:
            raise ValueError(
                f"The stored result lacks the values of {listing(read)}, which model {name!r} may "
                f"read. {_PASS_X}"
            )


def _grids(result: ICEResult, data: Dataset) -> Grids:
    """The result's axes, in the dtypes of the data."""
    schema = data.schema
    by_feature = {}
    for name, curves in result.items():
        feature = schema.named(name)
        column = feature.read(data.table)
        measured = _grid(curves.measured.axis, column) if curves.measured else None
        by_feature[feature] = replace(_grid(curves.axis, column), measured=measured)
    entries = [
        tuple(schema.named(name) if name in result.curves else STEP for name in entry)
        for entry in result.scope.entries
    ]
    return Grids(schema, by_feature, entries + [x for x in zip(by_feature) if x not in entries])


def _grid(axis: Axis, column: Column) -> Grid:
    """The grid that has this axis, without what that says of the stored model."""
    axis = replace(axis, markers=(), n_untried=0)
    regular = Grid(column.hold(axis.values[: len(axis.positions)]), axis)
    return Grid(regular.with_special_points(column, axis.specials, axis.has_missing).values, axis)


def _outputs(result: ICEResult, explainer: Explainer) -> list[int]:
    """Where the result's outputs are among the models'; or else their usual ones."""
    members = explainer.first_outputs.members
    for field in ("name", "key"):
        own = [getattr(member, field) for member in members]
        wanted = [getattr(output, field) for output in result.outputs]
        if all(one in own for one in wanted):
            return list(map(own.index, wanted))
    return explainer.targets
