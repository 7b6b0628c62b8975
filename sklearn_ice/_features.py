"""What can be varied: a column, or a group of dummy columns, and how users name them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._data import Column, NotNumeric, Table, Values
from sklearn_ice._messages import listing, unknown

NO_DUMMY = "(none)"


@dataclass(frozen=True)
class Feature:
    name: Hashable
    columns: tuple[int, ...]
    declared_categorical: bool = False
    # For a group: the name of each dummy column.
    dummies: tuple[str, ...] = ()
    is_ordered: bool = False  # as `dummies` are

    @property
    def key(self) -> Hashable:
        """How to ask a schema for it. A column's name could be mistaken for a position."""
        return self.name if self.dummies else self.columns[0]

    def read(self, table: Table) -> Column:
        """The feature's value in each row. A group reads as one categorical column."""
        if not self.dummies:
            return table.column(self.columns[0])
        problem = ValueError(
            f"The columns of feature group {self.name!r} are not dummies: each must be 0 or 1, "
            "with at most one 1 in a row. Remove the other columns from feature_groups."
        )
        try:
            flags = table.to_floats(self.columns)
        except NotNumeric as error:
            raise problem from error
        is_missing = np.isnan(flags).any(axis=1)
        flags[is_missing] = 0
        if not np.isin(flags, (0, 1)).all() or (flags.sum(axis=1) > 1).any():
            raise problem
        codes = np.where(is_missing, -1, flags @ np.arange(1, len(self.columns) + 1))
        levels = [NO_DUMMY, *self.dummies]
        return Column(pd.Categorical.from_codes(codes.astype(int), levels, self.is_ordered))

    def is_categorical(self, column: Column) -> bool:
        return self.declared_categorical or column.kind == "level"

    def can_be_missing(self, table: Table) -> bool:
        return all(table[:1].column(position).can_be_missing for position in self.columns)

    def write(self, values: Values, table: Table) -> dict[int, Values]:
        """What each of the feature's columns of `table` holds when it takes `values`."""
        if not self.dummies:
            return {self.columns[0]: values}
        levels, written = Column(values), {}
        for position, dummy in zip(self.columns, self.dummies):
            column = table.column(position)
            flags = column.hold([level == dummy for level in levels.present])
            written[position] = column.spread(flags, levels.missing)
        return written


class Schema:
    """The features of a table. Everywhere, an integer that is a valid position is a position."""

    def __init__(
        self,
        table: Table,
        feature_names: Iterable[Hashable] | None = None,
        categorical_features: Iterable[Any] | None = None,
        feature_groups: Mapping[Hashable, Sequence[Any]] | None = None,
        derived: Iterable[Any] = (),
    ) -> None:
        self.names = _column_names(table, feature_names)
        self._positions: dict[Hashable, int] = {}
        for aliases in (table.labels or (), map(str, self.names), self.names):
            self._positions |= {alias: position for position, alias in enumerate(aliases)}
        self._groups: dict[Hashable, Feature] = {}  # while they are read, only columns are known
        self._groups = self._read_groups(feature_groups or {})
        self._categorical = self._read_categorical(categorical_features)
        self.derived = [self._position(key) for key in derived]  # recomputed, so never varied

    def arguments(self) -> dict[str, Any]:
        """Plain values from which this schema can be made again."""
        return {
            "feature_names": self.names,
            "categorical_features": sorted(self._categorical),
            "feature_groups": {name: group.columns for name, group in self._groups.items()},
            "derived": self.derived,
        }

    @property
    def groups(self) -> list[Feature]:
        return list(self._groups.values())

    def __iter__(self) -> Iterator[Feature]:
        """Every feature, in column order; a group stands in for its columns."""
        group_of = {j: group for group in self._groups.values() for j in group.columns}
        return iter({group_of.get(j) or self[j]: None for j in range(len(self.names))})

    def __contains__(self, key: Any) -> bool:
        try:
            return key in self._groups or key in self._positions
        except TypeError:
            return False

    def __getitem__(self, key: Any) -> Feature:
        if key in self and key in self._groups:
            return self._groups[key]
        position = self._position(key, also_known=self._groups)
        return Feature(self.names[position], (position,), position in self._categorical)

    def named(self, name: Hashable) -> Feature:
        """The feature that a result calls `name`, even if that is an integer."""
        return self._groups.get(name) or self[self._positions[name]]

    def entries(self, features: Any) -> list[Any]:
        """The `features` argument as a list, whether it names one feature or several."""
        is_single = features in self or isinstance(features, str | Integral)
        if not is_single and not isinstance(features, Iterable):
            raise ValueError(f"features must be a list of names or positions; got {features!r}.")
        if entries := [features] if is_single else list(features):
            return entries
        raise ValueError("features is empty. Name at least one, or pass None for all.")

    def read_entries(self, features: Any) -> list[tuple[Feature, ...]]:
        """The single features and the pairs that the `features` argument names."""
        entries = []
        for entry in self.entries(features):
            members = tuple(self[key] for key in (entry if self.is_pair(entry) else [entry]))
            columns = [column for member in members for column in member.columns]
            if len(members) not in (1, 2) or len(set(columns)) < len(columns):
                raise ValueError(
                    "Each entry in features must be a name, a position, or a pair of two different "
                    f"features; got {entry!r}."
                )
            entries.append(members)
        return entries

    def is_pair(self, entry: Any) -> bool:
        return entry not in self and isinstance(entry, tuple | list | np.ndarray)

    def _position(self, key: Any, also_known: Iterable[Hashable] = ()) -> int:
        if isinstance(key, bool | np.bool_) and not any(key is name for name in self.names):
            raise ValueError(f"A feature is a name or a position, not {key}. Pass those instead.")
        if isinstance(key, Integral) and 0 <= int(key) < len(self.names):
            return int(key)
        if key in self and key in self._positions:
            return self._positions[key]
        if isinstance(key, Integral):
            raise ValueError(
                f"Feature position {key} is out of range: X has {len(self.names)} columns. "
                f"Use 0 to {len(self.names) - 1}, or a name."
            )
        raise ValueError(unknown("feature", key, [*also_known, *self.names]))

    def _read_groups(self, groups: Mapping[Hashable, Sequence[Any]]) -> dict[Hashable, Feature]:
        if not isinstance(groups, Mapping) or any(
            isinstance(members, str) or not np.iterable(members) or not len(members)
            for members in groups.values()
        ):
            raise ValueError("feature_groups must map each name to a list of dummy columns.")
        features = {}
        for name, members in groups.items():
            columns = tuple(self._position(member) for member in members)
            if name in self._positions and self._positions[name] not in columns:
                raise ValueError(f"Feature group {name!r} has the name of a column. Rename it.")
            features[name] = Feature(
                name, columns, True, tuple(str(self.names[j]) for j in columns)
            )
        uses = Counter(j for feature in features.values() for j in feature.columns)
        if shared := [self.names[j] for j, count in uses.items() if count > 1]:
            raise ValueError(f"feature_groups lists {listing(shared)} twice. List a column once.")
        return features

    def _read_categorical(self, declared: Iterable[Any] | None) -> set[int]:
        if declared is None:
            return set()
        keys = [declared] if isinstance(declared, str | Integral) else list(declared)
        if not (keys and all(isinstance(key, bool | np.bool_) for key in keys)):
            is_group = [key in self and key in self._groups for key in keys]  # levels already
            return {self._position(key) for key, group in zip(keys, is_group) if not group}
        if len(keys) != len(self.names):
            raise ValueError(
                f"As a mask, categorical_features needs one entry for each of the "
                f"{len(self.names)} columns; got {len(keys)}."
            )
        return set(np.flatnonzero(keys).tolist())


def _column_names(table: Table, given: Iterable[Hashable] | None) -> list[Hashable]:
    if given is None:
        return table.labels or [f"x{position}" for position in range(table.shape[1])]
    names = [name.item() if isinstance(name, np.generic) else name for name in given]
    if len(names) != table.shape[1]:
        raise ValueError(
            f"feature_names has {len(names)} names, but X has {table.shape[1]} columns. "
            "Give one name per column."
        )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"feature_names has duplicates: {listing(repeated)}. Make them unique.")
    return names
