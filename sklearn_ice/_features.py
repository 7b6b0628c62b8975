"""What can be varied: a column, or a group of dummy columns, and how users name them."""

import copy
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from sklearn_ice._data import Column, NotNumeric, Table, Values
from sklearn_ice._messages import listing, unknown

NO_DUMMY = "(none)"
MAX_LEVELS = 1_000
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|idx|row_?(names?|number|no)|unnamed)($|[\W_])|^index$)|[a-z]I[dD]$"
)
_ADDRESS = re.compile(r"\S@\S+\.\w")
_ADDRESS_OR_NUMBER = re.compile(r"\S@\S|\d{6}|\d{3}[- ]\d+[- ]\d{4}")
_FEWEST_IDENTIFIERS = 10


class Span(NamedTuple):
    """The steps of a channel that a column moves."""

    channel: Hashable
    start: int
    stop: int
    is_whole: bool  # whether the column stands for the channel, under its name
    step_names: tuple[Hashable, ...] = ()  # of lag columns

    def overlaps(self, other: "Span") -> bool:
        return self.channel == other.channel and self.start < other.stop and other.start < self.stop


@dataclass(frozen=True)
class Domain:
    """What the fitted models and the user say of a column, beyond its dtype and its values."""

    has_levels: bool = False  # its numbers are names
    order: tuple[Any, ...] = ()  # of its levels, from the lowest
    markers: tuple[float, ...] = ()  # numbers that stand for a missing value
    specials: tuple[float, ...] = ()  # numbers that are codes, not quantities
    role: str = "input"  # or "unread", a formula's "response", or a Cox model's "stratum"
    span: Span | None = None
    levels: tuple[float, ...] = ()  # to try, where the column holds only their means

    def arguments(self) -> dict[str, Any]:
        return vars(self) | {"span": self.span and tuple(self.span)}

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        span = arguments.get("span")
        return cls(**{**arguments, "span": span and Span(*span)})


@dataclass(frozen=True)
class Feature:
    name: Hashable
    columns: tuple[int, ...]
    declared_categorical: bool = False
    # For a group: the name of each dummy column.
    dummies: tuple[str, ...] = ()
    # For a group, or for one dummy and its twin: each column's values when it is off and on.
    codes: tuple[tuple[float, float], ...] = field(default=(), compare=False)
    is_complete: bool = field(default=False, compare=False)  # whether one dummy is always on
    domain: Domain = field(default=Domain(), compare=False)

    @property
    def has_twin(self) -> bool:
        """Whether it is one dummy of two, so that the other goes off as it goes on."""
        return len(self.columns) == 2 and not self.dummies

    def overlaps(self, other: "Feature") -> bool:
        """Whether changing one of them changes the other."""
        one, another = self.domain.span, other.domain.span
        if one and another:
            return one.overlaps(another)
        return not set(self.columns).isdisjoint(other.columns)

    def read(self, table: Table) -> Column:
        """The feature's value in each row. A group reads as one categorical column."""
        if not self.dummies:
            column = table.column(self.columns[0])
            return Column(column.values, self.domain.markers) if self.domain.markers else column
        problem = ValueError(
            f"The columns of feature group {self.name!r} are not dummies: each must have two "
            "values, and at most one the higher in a row. Remove the other columns from "
            "feature_groups."
        )
        try:
            values = table.to_floats(self.columns)
        except NotNumeric as error:
            raise problem from error
        off, on = np.transpose(self.codes)
        is_missing = np.isnan(values).any(axis=1)
        values[is_missing] = off
        flags = np.isclose(values, on)  # X and the reference may differ in precision
        if not (flags | np.isclose(values, off)).all() or (flags.sum(axis=1) > 1).any():
            raise problem
        codes = np.where(is_missing, -1, flags @ np.arange(1, len(self.columns) + 1))
        levels = [NO_DUMMY, *self.dummies]
        return Column(pd.Categorical.from_codes(codes.astype(int), levels))

    def is_categorical(self, column: Column) -> bool:
        return self.declared_categorical or self.domain.has_levels or column.kind == "level"

    def quantities(self, table: Table) -> Column:
        """As `read`, with the special values missing too."""
        column = self.read(table)
        domain = self.domain
        return (
            Column(column.values, domain.markers + domain.specials) if domain.specials else column
        )

    def identifies(self, column: Column) -> bool:
        """Whether these values look like identifiers or free text.

        That is a guess. It may keep values off a page, and never decides what is found.
        """
        is_categorical = self.is_categorical(column)
        if self.dummies or self.domain.span or not (is_categorical or column.kind == "integer"):
            return False
        is_named = bool(_IDENTIFIER_NAME.search(str(self.name)))
        if column.kind == "integer" and not is_named and (column.plain < 10**6).any():
            return False  # account numbers are long
        try:
            levels = column.factorize()[1]
        except TypeError:  # lists and records may hold anything
            return True
        if len(levels) < _FEWEST_IDENTIFIERS:
            return any(_ADDRESS.search(level) for level in levels if isinstance(level, str))
        if is_named:
            return True
        if column.kind == "integer":  # and all as long
            return len(str(levels[0])) == len(str(levels[-1]))
        texts = map(str, levels[:: len(levels) // _FEWEST_IDENTIFIERS])
        is_personal = np.mean([bool(_ADDRESS_OR_NUMBER.search(text)) for text in texts]) > 0.5
        return bool(is_personal) or has_lone_levels(column)

    def can_be_missing(self, table: Table) -> bool:
        if self.domain.span:  # a gap stays where it is, and no other comes
            return False
        columns = map(table.for_dtypes.column, self.columns)
        return bool(self.domain.markers) or all(column.can_be_missing for column in columns)

    def write(self, values: Values, table: Table) -> dict[int, Values]:
        """What each of the feature's columns of `table` holds when it takes `values`."""
        if not self.codes:
            return {self.columns[0]: values}
        levels = Column(values)
        if self.dummies:
            are_on = [[level == dummy for level in levels.present] for dummy in self.dummies]
        else:
            is_on = np.isclose(Column(levels.present).to_floats(), self.codes[0][1])
            are_on = [is_on.tolist(), (~is_on).tolist()]
        written = {}
        for position, (off, on), flags in zip(self.columns, self.codes, are_on):
            column = table.column(position)
            held = column.hold([on if flag else off for flag in flags])
            written[position] = column.spread(held, levels.missing)
        return written


STEP = Feature("step", ())  # in a pair with a channel: each of its steps in turn


def has_lone_levels(column: Column) -> bool:
    """Whether the levels have only a row or two each, apart from the commonest, such as a blank."""
    counts = np.sort(np.bincount(column.factorize()[0] + 1)[1:])[:-1]
    is_unique = len(counts) + 1 >= _FEWEST_IDENTIFIERS and len(column.present) == len(counts) + 1
    return bool(is_unique or (len(counts) >= 30 and counts.mean() <= 2))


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
        codes: Mapping[int, tuple[float, float]] | None = None,
        twins: Mapping[int, int] | None = None,
    ) -> None:
        self.names = _column_names(table, feature_names)
        self._positions: dict[Hashable, int] = {}
        for aliases in (table.labels or (), map(str, self.names), self.names):
            self._positions |= {alias: position for position, alias in enumerate(aliases)}
        self._codes = dict(codes or {})  # of dummies
        self._twins = dict(twins or {})
        self._groups = {
            name: Feature(
                name,
                tuple(columns),
                declared_categorical=True,
                dummies=tuple(str(self.names[j]) for j in columns),
                codes=tuple(self._codes.get(j, (0.0, 1.0)) for j in columns),
            )
            for name, columns in (feature_groups or {}).items()
        }
        self._categorical = set(categorical_features)
        self.derived = list(derived)  # recomputed, so never varied
        self._domains = {j: Domain.of(domain) for j, domain in (domains or {}).items()}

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
            "domains": {j: domain.arguments() for j, domain in self._domains.items()},
            "codes": self._codes,
            "twins": self._twins,
        }

    def extended(
        self, groups: Iterable[Feature] = (), domains: Mapping[int, Domain] | None = None
    ) -> Self:
        schema = copy.copy(self)
        schema._groups = dict(self._groups)
        for group in groups:
            schema._groups[group.name] = group
            schema._codes = schema._codes | dict(zip(group.columns, group.codes))
            if group.is_complete and len(group.columns) == 2:
                schema._twins = schema._twins | dict(zip(group.columns, group.columns[::-1]))
        schema._domains = self._domains | dict(domains or {})
        return schema

    @property
    def groups(self) -> list[Feature]:
        return list(self._groups.values())

    def __iter__(self) -> Iterator[Feature]:
        """Every feature, in column order; a group stands in for its columns."""
        group_of = {j: group for group in self._groups.values() for j in group.columns}
        return iter({group_of.get(j) or self.at(j): None for j in range(len(self.names))})

    @property
    def features(self) -> list[Feature]:
        """Those that are varied by default. A channel stands in for its steps, as a group does."""
        spans = self.spans
        whole = {span.channel: j for j, span in spans.items() if span.is_whole}
        found = (self.at(whole[spans[x.columns[0]].channel]) if x.domain.span else x for x in self)
        return list(dict.fromkeys(found))

    @property
    def spans(self) -> dict[int, Span]:
        return {j: domain.span for j, domain in self._domains.items() if domain.span}

    def steps_of(self, channel: Feature) -> list[Feature]:
        """A feature for each single step, which the table has for a pair of a channel with STEP."""
        assert channel.domain.span is not None
        steps = range(-channel.domain.span.stop, 0)
        return [self.named(f"{channel.name}[{step}]") for step in steps]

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
        """One column, even if it belongs to a group. One of two dummies brings its twin."""
        is_declared = position in self._categorical
        domain = self._domains.get(position, Domain())
        if position not in self._twins:
            return Feature(self.names[position], (position,), is_declared, domain=domain)
        columns = (position, self._twins[position])
        codes = tuple(self._codes[j] for j in columns)
        return Feature(self.names[position], columns, is_declared, codes=codes, domain=domain)

    def group_of(self, feature: Feature) -> Feature:
        """The group that a dummy belongs to. Any other feature stands for itself."""
        groups = (one for one in self._groups.values() if feature.columns[0] in one.columns)
        return next(groups, feature)

    def varied(self, key: Any) -> Feature:
        """What to vary for a key. Alone, a dummy would make rows that cannot exist."""
        feature = self[key]
        return feature if feature.has_twin else self.group_of(feature)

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
            keys = list(entry) if self.is_pair(entry) else [entry]
            members = tuple(STEP if self._is_step(key, keys) else self.varied(key) for key in keys)
            if len(members) not in (1, 2) or any(a.overlaps(b) for a, b in pairwise(members)):
                raise ValueError(
                    "Each entry in features must be a name, a position, or a pair of two different "
                    f"features, which share no column or step; got {entry!r}."
                )
            spans = [member.domain.span for member in members if member is not STEP]
            if STEP in members and not any(span and span.is_whole for span in spans):
                raise ValueError(
                    f"Only a whole channel, or a group of lags, pairs with 'step'; got {entry!r}."
                )
            entries.append(members)
        return entries

    def _is_step(self, key: Any, keys: list[Any]) -> bool:
        return bool(len(keys) == 2 and self.spans and key not in self and key == STEP.name)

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
