"""Find the dummy columns that belong together, where nobody has declared them.

A dummy has two values, of which the higher is *on*. Dummies of which exactly one is on in every row
are one feature, whatever they are called. If a level was dropped, the data cannot tell them from
separate flags that never meet, such as "male" and "pregnant", so they must also share a name.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from sklearn_ice._data import Column, NotNumeric, Table
from sklearn_ice._features import Feature, Schema

_QUESTION = re.compile(r"(?i)can|did|does|flag|had|has|is|was")  # starts a name, but is none
_FEWEST_ROWS = 20  # in which one dummy must be on, for columns whose names say nothing
_N_SCREENED_ROWS = 64
_MOST_STEPS = 20_000  # of a search for dummies that cover all rows
_MOST_CELLS = 2**24  # that it reads, one row at each step


class _Dummy(NamedTuple):
    on: int  # a bit for each row, the first row lowest
    codes: tuple[float, float]  # off and on


def find_groups(schema: Schema, table: Table, alone: Collection[int] = ()) -> list[Feature]:
    """The groups that the schema lacks. The columns that must stay `alone` join none."""
    finder = _Finder(schema, table, alone)
    return [*finder.by_name(), *finder.by_cover()] if len(finder.free) > 1 else []


def is_dummy(column: Column) -> bool:
    return _read_dummy(column) is not None


def are_dummies(columns: Collection[int], table: Table) -> bool:
    """Whether each of these columns has two values, and no two are on in the same row."""
    dummies = [_read_dummy(table.column(j)) for j in columns]
    return all(dummies) and _are_disjoint([one.on for one in dummies if one])


def _are_disjoint(ons: list[int]) -> bool:
    return sum(ons).bit_count() == sum(one.bit_count() for one in ons)


def with_codes(group: Feature, table: Table) -> Feature:
    """A declared group, with the two values of each dummy and whether it lacks a level."""
    dummies = [_read_dummy(table.column(j)) for j in group.columns]
    codes = tuple(one.codes if one else (0.0, 1.0) for one in dummies)
    is_complete = sum(one.on for one in dummies if one) == 2 ** len(table) - 1
    return replace(group, codes=codes, is_complete=is_complete)


class _Finder:
    def __init__(self, schema: Schema, table: Table, alone: Collection[int]) -> None:
        self.schema = schema
        self.table = table
        self.everyone = (1 << len(table)) - 1
        self.read = cache(lambda j: _read_dummy(table.column(j)))
        head = _numbers(table[:_N_SCREENED_ROWS])
        self.lowest = np.fmin.reduce(head)
        is_between = (self.lowest < head) & (head < np.fmax.reduce(head))
        self.free = set(np.flatnonzero(np.isfinite(self.lowest) & ~is_between.any(axis=0)).tolist())
        self.free -= set(schema.spans)
        self.free -= {*alone, *schema.derived, *(j for one in schema.groups for j in one.columns)}

    def dummy(self, column: int) -> _Dummy:
        found = self.read(column)
        assert found is not None
        return found

    def by_name(self) -> Iterator[Feature]:
        """Dummies that exclude each other and share a stem. The shortest that fits is the name."""
        by_stem = defaultdict(list)
        for j in sorted(self.free):
            for stem in _stems(str(self.schema.names[j])):
                by_stem[stem].append(j)
        for stem, columns in by_stem.items():
            members = [j for j in columns if self.read(j)] if len(columns) > 1 else []
            if len(members) > 1 and self.free.issuperset(members) and self._exclude(members):
                yield self._group(stem[:-1], members)

    def by_cover(self) -> Iterator[Feature]:
        """Dummies of which exactly one is on in every row."""
        if len(self.table) < _FEWEST_ROWS:
            return
        on_in = cache(self._on_in)
        steps = iter(range(min(_MOST_STEPS, _MOST_CELLS // self.table.shape[1])))
        for first in on_in(0):
            waiting = [([first], self.dummy(first).on)] if first in self.free else []
            for _ in steps if waiting else ():
                members, covered = waiting.pop()
                if covered == self.everyone:
                    yield self._group(None, sorted(members))
                    break
                row = ((covered + 1) & ~covered).bit_length() - 1  # the first that none covers
                fitting = [
                    j for j in on_in(row) if j in self.free and not self.dummy(j).on & covered
                ]
                fitting.sort(key=lambda j: -abs(j - first))  # so that neighbours are tried first
                waiting += [([*members, j], covered | self.dummy(j).on) for j in fitting]
                if not waiting:
                    break

    def _on_in(self, row: int) -> list[int]:
        """The dummies that are on in a row. Zeros that are the lowest so far need no reading."""
        [values] = _numbers(self.table[row : row + 1])
        likely = np.flatnonzero((values != 0) | (values > self.lowest)).tolist()
        dummies = {j: self.read(j) for j in likely if j in self.free}
        return [
            j for j, one in dummies.items() if one and one.on >> row & 1 and one.on != self.everyone
        ]

    def _exclude(self, columns: list[int]) -> bool:
        """Whether no two of these dummies are on in the same row."""
        return _are_disjoint([self.dummy(j).on for j in columns])

    def _group(self, name: str | None, columns: list[int]) -> Feature:
        """The feature of these columns, which are then taken."""
        self.free.difference_update(columns)
        dummies = tuple(str(self.schema.names[j]) for j in columns)
        if name is None or name in self.schema:
            name = "/".join(dummies if len(dummies) < 5 else [dummies[0], "…", dummies[-1]])
        return Feature(
            name,
            tuple(columns),
            declared_categorical=True,
            dummies=dummies,
            codes=tuple(self.dummy(j).codes for j in columns),
            is_complete=sum(self.dummy(j).on for j in columns) == self.everyone,
        )


def _stems(name: str) -> Iterator[str]:
    """The starts of a name that an encoder may have given a feature, each with its separator.

    What stands before "__" is the name of a transformer, and what is in brackets is one term.
    """
    start = name.rfind("__") + 2 if "__" in name else 0
    for separator in re.finditer(r"(?<=[^\W_]|\))[^\w(]|(?<=[^\W_])_", name[start:].rstrip(")]")):
        stem = name[: start + separator.start()]
        if stem.count("(") == stem.count(")") and not _QUESTION.fullmatch(stem[start:]):
            yield stem + separator[0]


def _numbers(table: Table) -> np.ndarray:
    """The table as floats, with NaN for the columns that cannot be dummies."""
    if table.array_dtype is not None and table.array_dtype.kind in "biuf":
        return table.to_floats()
    numbers = np.full(table.shape, np.nan)
    plain = table.plain_columns()
    with suppress(NotNumeric):
        numbers[:, plain] = table.to_floats(plain)
    return numbers


def _read_dummy(column: Column) -> _Dummy | None:
    """None unless the column has two values, or only 0 or only 1."""
    if not (column.is_number or column.values.dtype.kind == "b") or column.missing.all():
        return None
    values = column.to_floats()
    ends = (float(np.nanmin(values)), float(np.nanmax(values)))
    off, on = ends if ends[0] < ends[1] else (0.0, 1.0)
    if not (np.isin(values, (off, on)) | column.missing).all() or not np.isfinite(on - off):
        return None
    bits = np.packbits(values == on, bitorder="little").tobytes()
    return _Dummy(int.from_bytes(bits, "little"), (off, on))
