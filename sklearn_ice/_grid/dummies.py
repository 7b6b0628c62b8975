"""Find the dummy columns that belong together, where nobody has declared them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._features import Feature, Schema

# Names that start so are of separate questions, which may exclude each other by chance.
_FLAG_PREFIX = re.compile(r"(?i)(can|did|does|flag|had|has|is|was)")
_FEWEST_ROWS = 20  # that must sum to 1, for columns whose names say nothing


def find_groups(schema: Schema, table: Table, apart: Collection[int] = ()) -> Iterator[Feature]:
    """The groups that the schema lacks. The columns in `apart` join none."""
    finder = _Finder(schema, table, apart)
    for find in (finder.by_prefix, finder.by_sum):
        for column in range(len(schema.names)):
            if finder.is_free(column) and (group := find(column)):
                finder.taken.update(group.columns)
                yield group


def whole_feature(feature: Feature, schema: Schema, table: Table) -> Feature:
    """The group that a dummy column stands for. Any other feature stands for itself."""
    if feature.dummies:
        return feature
    [column] = feature.columns
    if declared := [group for group in schema.groups if column in group.columns]:
        return declared[0]
    finder = _Finder(schema, table)
    if not finder.is_free(column):
        return feature
    return finder.by_prefix(column) or finder.by_sum(column) or feature


def as_switch(dummy: Feature, group: Feature, table: Table) -> Feature:
    """One of two complementary dummies, which goes from 0 to 1 as its twin goes from 1 to 0."""
    if len(group.columns) != 2 or (table.to_floats(group.columns).sum(axis=1) == 0).any():
        return group
    way = 1 if group.columns[1] in dummy.columns else -1
    columns = group.columns[::way]
    dummies = group.dummies[::way]
    return replace(group, name=dummy.name, columns=columns, dummies=dummies, is_ordered=True)


class _Finder:
    """A column's ones are held as the bits of an integer."""

    def __init__(self, schema: Schema, table: Table, apart: Collection[int] = ()) -> None:
        self.schema = schema
        self.table = table
        self.names = list(map(str, schema.names))
        self.taken = {*apart, *schema.derived, *(j for one in schema.groups for j in one.columns)}
        self.everyone = self._packed(np.ones(len(table), bool))
        self.ones = cache(self._ones)
        self.kin = cache(self._kin)

    def is_free(self, column: int) -> bool:
        is_inside = 0 <= column < len(self.names)
        return is_inside and column not in self.taken and self.ones(column) >= 0

    def by_prefix(self, column: int) -> Feature | None:
        """As `get_dummies` and encoders name them. The shortest prefix that fits is the name."""
        for separator in re.finditer(r"(?<=[^\W_])[\W_]", self.names[column].rstrip(")]")):
            prefix = self.names[column][: separator.end()]
            if (kin := self.kin(prefix)) and self.taken.isdisjoint(kin):
                return self._group(prefix[:-1], kin)
        return None

    def by_sum(self, column: int) -> Feature | None:
        """Neighbours, or any one twin, with exactly one 1 between them in every row."""
        members = [column]
        covered = self.ones(column)
        if len(self.table) < _FEWEST_ROWS or covered in (0, self.everyone):
            return None
        for way in (-1, 1):
            other = column + way
            while self.is_free(other) and covered != self.everyone:
                if covered & self.ones(other):
                    break
                members.append(other)
                covered |= self.ones(other)
                other += way
        if covered != self.everyone:
            twin = self._by_ones.get(self.everyone ^ self.ones(column), -1)
            if not self.is_free(twin):
                return None
            members = [column, twin]
        return self._group(None, sorted(members))

    def _group(self, name: str | None, columns: list[int]) -> Feature:
        dummies = tuple(self.names[j] for j in columns)
        if name is None or name in self.schema:
            name = "/".join(dummies if len(dummies) < 5 else [dummies[0], "…", dummies[-1]])
        return Feature(name, tuple(columns), True, dummies)

    def _kin(self, prefix: str) -> list[int]:
        """The flags whose names start so, if they exclude each other."""
        kin = [j for j, x in enumerate(self.names) if x.startswith(prefix) and self.is_free(j)]
        covered = 0
        for ones in map(self.ones, kin):
            if covered & ones:
                return []
            covered |= ones
        return kin if len(kin) > 1 and not _FLAG_PREFIX.fullmatch(prefix[:-1]) else []

    @cached_property
    def _by_ones(self) -> dict[int, int]:
        return {self.ones(j): j for j in reversed(range(len(self.names))) if self.is_free(j)}

    def _ones(self, position: int) -> int:
        """-1 unless the column could be a dummy."""
        column = self.table.column(position)
        if not (column.is_number or column.values.dtype.kind == "b"):
            return -1
        values = np.nan_to_num(column.to_floats(), posinf=2, neginf=2)
        return self._packed(values == 1) if ((values == 0) | (values == 1)).all() else -1

    @staticmethod
    def _packed(flags: np.ndarray) -> int:
        return int.from_bytes(np.packbits(flags).tobytes())
