"""What can be varied: a column, or a group of dummy columns, and how users name them."""

import copy
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_ice._data import Column, NotNumeric, Table, Values
from sklearn_ice._messages import listing, unknown

NO_DUMMY = "(none)"
MAX_LEVELS = 1_000
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|index|idx|row_?names?|row_?(number|no)|unnamed)($|[\W_]))|[a-z]I[dD]$"
)


@dataclass(frozen=True)
class Domain:
    """What the fitted models and the user say of a column, beyond its dtype and its values."""

    has_levels: bool = False  # its numbers are names
    order: tuple[Any, ...] = ()  # of its levels, from the lowest
    markers: tuple[float, ...] = ()  # numbers that stand for a missing value
    specials: tuple[float, ...] = ()  # numbers that are codes, not quantities
    role: str = "input"  # or "unread", or a formula's "response"


@dataclass(frozen=True)
class Feature:
    name: Hashable
    columns: tuple[int, ...]
    declared_categorical: bool = False
    # For a group: the name of each dummy column.
    dummies: tuple[str, ...] = ()
    is_ordered: bool = False  # as `dummies` are
    domain: Domain = field(default=Domain(), compare=False)

    def read(self, table: Table) -> Column:
        """The feature's value in each row. A group reads as one categorical column."""
        if not self.dummies:
            column = table.column(self.columns[0])
            return Column(column.values, self.domain.markers) if self.domain.markers else column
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
        return self.declared_categorical or self.domain.has_levels or column.kind == "level"

    def quantities(self, table: Table) -> Column:
        """As `read`, with the special values missing too."""
        column = self.read(table)
        domain = self.domain
        return (
            Column(column.values, domain.markers + domain.specials) if domain.specials else column
        )

    def identifies(self, column: Column, max_levels: float = MAX_LEVELS) -> bool:
        """Whether these values look like identifiers or free text."""
        is_categorical = self.is_categorical(column)
        n_present = len(column.present)
        is_named_so = column.kind == "integer" and _IDENTIFIER_NAME.search(str(self.name))
        if self.dummies or not (is_categorical or is_named_so):
            return False
        try:
            n_distinct = len(column.factorize()[1])
        except TypeError:  # lists and the like
            return False
        is_unique = n_distinct == n_present >= 10
        return is_unique or (
            is_categorical and n_distinct > min(max(30, n_present / 2), max_levels)
        )

    def can_be_missing(self, table: Table) -> bool:
        columns = (table[:1].column(position) for position in self.columns)
        return bool(self.domain.markers) or all(column.can_be_missing for column in columns)

    def write(self, values: Values, table: Table) -> dict[int, Values]:
        """What each of the feature's columns of `table` holds when it takes `values`."""
        if not self.dummies:
            return {self.columns[0]: values}
        levels = Column(values)
        written = {}
        for position, dummy in zip(self.columns, self.dummies):
            column = table.column(position)
            flags = column.hold([level == dummy for level in levels.present])
            written[position] = column.spread(flags, levels.missing)
        return written


class Schema:
    """The features of a table. The constructor takes columns by position; `read` as users do."""

    def __init__(
        self,
        table: Table,
        feature_names: Iterable[Hashable] | None = None,
        categorical_features: Iterable[int] = (),
        feature_groups: Mapping[Hashable, Sequence[int]] | None = None,
        derived: Iterable[int] = (),
        domains: Mapping[int, Mapping[str, Any]] | None = None,
    ) -> None:
        self.names = _column_names(table, feature_names)
        self._positions: dict[Hashable, int] = {}
        for aliases in (table.labels or (), map(str, self.names), self.names):
            self._positions |= {alias: position for position, alias in enumerate(aliases)}
        self._groups = {
            name: Feature(name, tuple(columns), True, tuple(str(self.names[j]) for j in columns))
            for name, columns in (feature_groups or {}).items()
        }
        self._categorical = set(categorical_features)
        self.derived = list(derived)  # recomputed, so never varied
        self._domains = {j: Domain(**domain) for j, domain in (domains or {}).items()}

    @classmethod
    def read(
        cls, table: Table, names: Any, categorical: Any, groups: Any, derived: Iterable[Any]
    ) -> Self:
        columns = cls(table, names)
        groups = columns._read_groups(groups or {})
        categorical = cls(table, columns.names, (), groups)._read_categorical(categorical)
        return cls(table, columns.names, categorical, groups, map(columns._position, derived))

    def arguments(self) -> dict[str, Any]:
        """Plain values from which this schema can be made again."""
        return {
            "feature_names": self.names,
            "categorical_features": sorted(self._categorical),
            "feature_groups": {name: group.columns for name, group in self._groups.items()},
            "derived": self.derived,
            "domains": {j: asdict(domain) for j, domain in self._domains.items()},
        }

    def extended(
        self, groups: Iterable[Feature] = (), domains: Mapping[int, Domain] | None = None
    ) -> Self:
        schema = copy.copy(self)
        schema._groups = self._groups | {group.name: group for group in groups}
        schema._domains = self._domains | dict(domains or {})
        return schema

    @property
    def groups(self) -> list[Feature]:
        return list(self._groups.values())

    def __iter__(self) -> Iterator[Feature]:
        """Every feature, in column order; a group stands in for its columns."""
        group_of = {j: group for group in self._groups.values() for j in group.columns}
        return iter({group_of.get(j) or self.at(j): None for j in range(len(self.names))})

    def __contains__(self, key: Any) -> bool:
        try:
            return key in self._groups or key in self._positions
        except TypeError:
            return False

    def __getitem__(self, key: Any) -> Feature:
        if key in self and key in self._groups:
            return self._groups[key]
        return self.at(self._position(key, also_known=self._groups))

    def at(self, position: int) -> Feature:
        """One column, even if it belongs to a group."""
        is_declared = position in self._categorical
        domain = self._domains.get(position, Domain())
        return Feature(self.names[position], (position,), is_declared, domain=domain)

    def named(self, name: Hashable) -> Feature:
        """The feature that a result calls `name`, even if that is an integer."""
        return self._groups.get(name) or self.at(self._positions[name])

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
            if self._positions.get(int(key), int(key)) != int(key):
                raise ValueError(
                    f"Feature {key} is ambiguous: it is one column's label and another's position. "
                    f"Write a label as text: '{key}' for the column so labelled, or "
                    f"{str(self.names[key])!r} for the one at that position."
                )
            return int(key)
        if key in self and key in self._positions:
            return self._positions[key]
        if isinstance(key, Integral):
            raise ValueError(
                f"Feature position {key} is out of range: X has {len(self.names)} columns. "
                f"Use 0 to {len(self.names) - 1}, or a name."
            )
        raise ValueError(unknown("feature", key, [*also_known, *self.names]))

    def _read_groups(self, groups: Mapping[Hashable, Sequence[Any]]) -> dict[Hashable, list[int]]:
        if not isinstance(groups, Mapping) or any(
            isinstance(members, str) or not np.iterable(members) or not len(members)
            for members in groups.values()
        ):
            raise ValueError(
                "feature_groups must be 'auto', or map each name to a list of dummy columns."
            )
        features = {}
        for name, members in groups.items():
            columns = [self._position(member) for member in members]
            if name in self._positions and self._positions[name] not in columns:
                raise ValueError(f"Feature group {name!r} has the name of a column. Rename it.")
            features[name] = columns
        uses = Counter(j for columns in features.values() for j in columns)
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
