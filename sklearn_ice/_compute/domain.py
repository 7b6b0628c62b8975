"""The values that a feature can take: from its dtype, from the fitted models and from the user."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._compute.dataset import Dataset
from sklearn_ice._compute.model import CheckedModel
from sklearn_ice._data import Column
from sklearn_ice._data.column import is_among
from sklearn_ice._engines import Declared
from sklearn_ice._features import Domain, Feature
from sklearn_ice._result import Axis


def domains_of(data: Dataset, models: Collection[CheckedModel], specials: Any) -> dict[int, Domain]:
    """Each column's domain, where there is anything to say. The models share it, like a grid."""
    domains = {}
    for position in sorted({j for model in models for j in model.declared}):
        said = [model.declared.get(position, Declared()) for model in models]
        span = data.schema.spans.get(position)
        domains[position] = replace(_shared(said, data, position), span=span)
    if not isinstance(specials, Mapping | None):
        raise ValueError("special_values must be a dict such as {'days': [365243]}.")
    for key, given in (specials or {}).items():
        feature = data.schema[key]
        domain = domains.get(feature.columns[0], feature.domain)
        codes = _special_values(replace(feature, domain=domain), given, data)
        markers = tuple(marker for marker in domain.markers if marker not in codes)
        domains[feature.columns[0]] = replace(domain, markers=markers, specials=codes)
    return {position: domain for position, domain in domains.items() if domain != Domain()}


def _shared(said: Sequence[Declared], data: Dataset, position: int) -> Domain:
    """The domain of a column, from what each model `said` of it."""
    roles = {one.role for one in said}
    orders = {tuple(one.order) for one in said if one.order is not None}
    domain = Domain(order=orders.pop() if len(orders) == 1 else ())
    if "input" not in roles and data.derive is None:
        domain = replace(domain, role=min(roles))
    if "stratum" in roles:
        domain = replace(domain, role="stratum")
    # A sparse matrix's zeros are its usual value, even to a model that reads them as missing.
    markers = set() if data.table.is_sparse else set.intersection(*(one.markers for one in said))
    lists = [levels for one in said for levels in one.level_lists]
    if not (markers or lists):
        return domain
    column = data.reference.column(position)
    if not column.is_number:
        return domain
    seen = pd.unique(column.plain)
    found = [marker for marker in sorted(markers) if is_among(seen, [marker]).any()]
    return replace(
        domain,
        has_levels=any(not len(levels) for levels in lists)
        or any(_lists_for(one, seen) for one in said),
        markers=tuple(found) if len(seen) > len(found) + 1 else (),  # a flag keeps both its values
    )


def _special_values(feature: Feature, given: Any, data: Dataset) -> tuple[float, ...]:
    """One entry of `special_values`, as sorted numbers that the column can hold."""
    column = feature.read(data.table)
    codes = list(given) if np.iterable(given) else [given]
    if feature.domain.span:
        raise ValueError(
            f"Give special_values for the whole channel {feature.domain.span.channel!r}."
        )
    if feature.is_categorical(column) or not column.is_number:
        raise ValueError(f"special_values is for quantities, and {feature.name!r} is none.")
    try:
        if not all(isinstance(code, Real) and isfinite(code) for code in codes):
            raise ValueError("they must be finite numbers")
        return tuple(np.unique(Column(column.hold(codes)).plain).tolist())
    except ValueError as error:
        raise ValueError(f"special_values do not fit feature {feature.name!r}: {error}.") from None


def _lists_for(declared: Declared, seen: Any) -> list[Sequence[Any]]:
    """The lists of levels that are about the values `seen`.

    An unknown step may have binned or renamed them, so behind one a list must have nearly all.
    """
    values = set(seen)
    fewest = 0.9 * len(values) if declared.is_by_name else 0
    return [one for one in declared.level_lists if len(values.intersection(one)) > fewest]


def known_levels(feature: Feature, seen: Any, model: CheckedModel) -> list[Any]:
    """The levels that the dtype or the model knows. `seen` has values of the feature that occur."""
    if feature.dummies or feature.domain.levels:
        return list(feature.dummies or feature.domain.levels)
    declared = declared_for(feature, model)
    if not (declared.level_lists or feature.columns[0] in model.categories or seen.dtype == bool):
        return []
    lists = _lists_for(declared, seen)
    lists.append(levels_of_dtype(feature.read(model.table.for_dtypes)))
    return list(dict.fromkeys(x for one in lists for x in one if not pd.isna(x)))


def declared_for(feature: Feature, model: CheckedModel) -> Declared:
    """What the model says of a feature. It knows no groups of dummies."""
    return Declared() if feature.dummies else model.declared.get(feature.columns[0], Declared())


def markers_for(feature: Feature, model: CheckedModel) -> tuple[float, ...]:
    """The numbers that one model reads as missing. A sparse matrix's zeros are values even so."""
    return () if model.table.is_sparse else tuple(sorted(declared_for(feature, model).markers))


def described(axis: Axis, feature: Feature, model: CheckedModel) -> Axis:
    """The axis, with what an audit of a stored result must know of the model."""
    markers = markers_for(feature, model)
    untried = set()
    if axis.origin in ("levels", "distinct"):
        untried = set(known_levels(feature, axis.values, model))
        untried -= {*axis.values[: len(axis.positions)], *feature.domain.markers}
    if not (untried or markers):
        return axis
    return replace(axis, markers=markers, n_untried=len(untried))


def levels_of_dtype(column: Column) -> Sequence[Any]:
    """The levels that a boolean or categorical dtype allows, and none for any other."""
    dtype = column.values.dtype
    return [False, True] if dtype.kind == "b" else list(getattr(dtype, "categories", ()))


def sorted_values(own: Column, reference: Column) -> np.ndarray:
    """The finite values of X and of the reference, as plain values of the dtype of X."""
    values = own.plain
    if reference is not own:
        values = np.concatenate([values, reference.plain.astype(values.dtype)])
    values = np.sort(values)  # first, so that a column of an array of rows is read only once
    return values[np.isfinite(values)]
