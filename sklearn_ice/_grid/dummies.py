"""Find the dummy columns that belong together, where nobody has declared them."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._features import Feature, Schema

# Names that start so are of separate questions, which may exclude each other by chance.
_FLAG_PREFIX = re.compile(r"(?i)(can|did|does|flag|had|has|is|was)")
_FEWEST_ROWS = 20  # that must sum to 1, for columns whose names say nothing

Flags = Callable[[int], Any]  # a column as booleans; None unless it could be a dummy


def whole_feature(feature: Feature, schema: Schema, table: Table) -> Feature:
    """The group that a dummy column stands for. Any other feature stands for itself."""
    if feature.dummies:
        return feature
    [column] = feature.columns
    if declared := [group for group in schema.groups if column in group.columns]:
        return declared[0]
    taken = {*schema.derived, *(j for group in schema.groups for j in group.columns)}
    flags = cache(partial(_flags, table, taken))
    if flags(column) is None:
        return feature
    names = list(map(str, schema.names))
    found = _by_prefix(column, names, flags) or _by_sum(column, names, flags)
    if found is None:
        return feature
    name, columns = found
    dummies = tuple(names[j] for j in columns)
    return Feature("/".join(dummies) if name in schema else name, columns, True, dummies)


def as_switch(dummy: Feature, group: Feature, table: Table) -> Feature:
    """One of two complementary dummies, which goes from 0 to 1 as its twin goes from 1 to 0."""
    if len(group.columns) != 2 or (table.to_floats(group.columns).sum(axis=1) == 0).any():
        return group
    way = 1 if group.columns[1] in dummy.columns else -1
    columns, dummies = group.columns[::way], group.dummies[::way]
    return replace(group, name=dummy.name, columns=columns, dummies=dummies, is_ordered=True)


def _flags(table: Table, taken: set[int], position: int) -> np.ndarray | None:
    column = table.column(position)
    if position in taken or not (column.is_number or column.values.dtype.kind == "b"):
        return None
    values = np.nan_to_num(column.to_floats(), posinf=2, neginf=2)
    return values == 1 if np.isin(values, (0, 1)).all() else None


def _by_prefix(column: int, names: list[str], flags: Flags) -> tuple[str, tuple[int, ...]] | None:
    """As `get_dummies` and encoders name them. The shortest prefix that fits is the feature's."""
    for separator in re.finditer(r"(?<=[^\W_])[\W_]", names[column].rstrip(")]")):
        prefix = names[column][: separator.end()]
        kin = [j for j, x in enumerate(names) if x.startswith(prefix) and flags(j) is not None]
        is_candidate = len(kin) > 1 and not _FLAG_PREFIX.fullmatch(prefix[:-1])
        if is_candidate and np.sum([flags(j) for j in kin], axis=0).max() <= 1:
            return prefix[:-1], tuple(kin)
    return None


def _by_sum(column: int, names: list[str], flags: Flags) -> tuple[str, tuple[int, ...]] | None:
    """Neighbours, or any one twin, with exactly one 1 between them in every row."""
    if len(flags(column)) < _FEWEST_ROWS or flags(column).all() or not flags(column).any():
        return None
    members, covered = [column], flags(column).copy()
    for way in (-1, 1):
        other = column + way
        while 0 <= other < len(names) and flags(other) is not None and not covered.all():
            if (covered & flags(other)).any():
                break
            members.append(other)
            covered |= flags(other)
            other += way
    if not covered.all():
        twins = (j for j in range(len(names)) if np.array_equal(flags(j), ~flags(column)))
        members = [column, *islice(twins, 1)]
    members.sort()
    return ("/".join(names[j] for j in members), tuple(members)) if len(members) > 1 else None
