"""Which features does a model read? Only their values may reach a file or a page."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sklearn_ice._compute.model import CheckedModel
from sklearn_ice._compute.rows import spread_out
from sklearn_ice._data import Table, Values
from sklearn_ice._engines import rows_within_budget
from sklearn_ice._features import Feature
from sklearn_ice._model import exact_type, parts
from sklearn_ice._model.libraries import adapter_for

_MOST_ROWS = 128  # that are given other values of a feature
_FEWEST_ROWS = 8
_MOST_FEATURES = 300
_CELLS = 8_192  # for all the features together, unless that leaves too few rows


def features_read(
    model: CheckedModel, features: Sequence[Feature], reference: Table
) -> dict[Feature, bool]:
    """Whether the model was fitted on each feature, or its values change the prediction.

    Of very many features, only the first are asked about.
    """
    if not features:
        return {}
    ignored = {
        j for j, declared in model.declared.items() if declared.role in ("unread", "response")
    }
    answers = {}
    if model.predictor.derive is None:
        answers = {one: False for one in features if ignored.issuperset(one.columns)}
        if _takes_all_it_is_given(model.estimator):
            columns = [x for x in features if not (x.domain.span and x.domain.span.is_whole)]
            answers = dict.fromkeys(columns, True) | answers
    asked = [one for one in features if one not in answers][:_MOST_FEATURES]
    found = features_that_matter(model, asked, reference)
    return answers | {one: one in found for one in asked}


def features_that_matter(
    model: CheckedModel, features: Sequence[Feature], reference: Table
) -> set[Feature]:
    """Those of the features for which another row's value changes the prediction of some rows."""
    if not features:
        return set()
    n_rows = int(np.clip(_CELLS // len(features), _FEWEST_ROWS, _MOST_ROWS))
    rows = model.table[np.resize(spread_out(len(model.table), n_rows), n_rows)]
    size = max(1, rows_within_budget(rows.cells_per_row) // n_rows - 2)
    found: set[Feature] = set()
    for first in range(0, len(features), size):
        found |= _changing(model, features[first : first + size], rows, reference)
    return found


def _changing(
    model: CheckedModel, features: Sequence[Feature], rows: Table, reference: Table
) -> set[Feature]:
    """Ask once for the rows with each feature changed, and twice for them as they are."""
    try:
        changed = [_with_other_values(rows, feature, reference) for feature in features]
        predicted = model.probe.asking_by_index().predict(rows.stacked_on([rows, *changed]))
    except Exception:  # a model that refuses another value of a feature has read it
        if len(features) == 1:
            return set(features)
        return {one for feature in features for one in _changing(model, [feature], rows, reference)}
    own, *others = np.nan_to_num(predicted.astype(float), nan=1e300).reshape(
        -1, len(rows), predicted.shape[1]
    )
    noise, *changes = (abs(one - own).max(axis=0) for one in others)
    least = np.maximum(3 * noise, 16 * model.outputs.epsilon * np.median(abs(own), axis=0))
    return {feature for feature, change in zip(features, changes) if (change > least).any()}


def _with_other_values(rows: Table, feature: Feature, reference: Table) -> Table:
    """The rows with values that span the feature's range or levels, rare ones included."""
    distinct = _distinct_values(feature, reference)
    [n_distinct] = set(map(len, distinct.values()))
    donors = np.linspace(0, n_distinct - 1, len(rows)).round().astype(int)
    donors = np.random.default_rng(0).permutation(donors)
    return rows.with_columns({j: values.take(donors) for j, values in distinct.items()})


def _distinct_values(feature: Feature, reference: Table) -> dict[int, Values]:
    """What the feature's columns hold for each of its values in order, a missing one at an end."""
    column = feature.read(reference)
    is_float = isinstance(column.values, np.ndarray) and column.values.dtype.kind == "f"
    if is_float and len(feature.columns) == 1 and not column.markers:
        # Far quicker than finding their rows.
        return {feature.columns[0]: np.unique(column.values)}
    try:
        codes = column.factorize()[0]
    except TypeError:  # lists and records have no order
        codes = np.arange(len(column))
    _, examples = np.unique(codes, return_index=True)
    return {j: reference.column(j).values.take(examples) for j in feature.columns}


def _takes_all_it_is_given(model: Any, is_first: bool = True) -> bool:
    """Whether this is all known libraries' code, in which only a first step picks columns."""
    if isinstance(model, str | parts.ColumnSubset):
        return True
    if parts.is_patched(model) or not adapter_for(model).is_conventional:
        return False
    if parts.inner_model(model) is not None:
        first, *rest = parts.steps_of(model)
        return _takes_all_it_is_given(first, is_first) and all(
            _takes_all_it_is_given(step, is_first=False) for step in rest
        )
    if exact_type(model) == "sklearn.ColumnTransformer":
        inner = [step for _, step, _ in model.transformers_]
    elif exact_type(model) == "sklearn.FeatureUnion":
        inner = [step for _, step in model.transformer_list]
    else:
        inner = [member.model for member in parts.members_of(model)]
    picks = exact_type(model) == "sklearn.ColumnTransformer" and not is_first
    runs_a_function = getattr(model, "func", None) is not None and hasattr(model, "transform")
    return not (picks or runs_a_function) and all(_takes_all_it_is_given(x, False) for x in inner)
