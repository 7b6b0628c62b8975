"""CatBoost's tests on categorical features.

A test asks for one level, or whether a statistic of the training data is above a border. The
statistic is looked up by a hash of some levels and of the answers to some other tests. Those on
numbers are made higher up in the same tree, so that at any one node their answers are known.
Every such node is therefore a plain categorical split on the combination of a row's levels.
"""

import json
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from struct import unpack_from
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.trees.readers.catboost.flatbuffer import Record, sized_records

_ON_NUMBER = np.dtype([("feature", "<i4"), ("border", "<f4")])
_ON_LEVEL = np.dtype([("feature", "<i4"), ("hash", "<i4")])
_BUCKET = np.dtype([("hash", "<i8"), ("row", "<u4")])
_MULTIPLIER = 0x4906BA494954CB65
_ABOVE_CLASS, _IS_CLASS, _COUNTERS = 0, 1, (4, 5)  # the other kinds of statistic are means


class _Key(NamedTuple):
    """What a statistic is looked up by."""

    features: tuple[int, ...]
    on_numbers: tuple[tuple[int, float], ...]
    on_levels: tuple[tuple[int, int], ...]

    @classmethod
    def of(cls, record: Record) -> "_Key":
        dtypes = enumerate(["<i4", _ON_NUMBER, _ON_LEVEL])
        return cls(*(tuple(record.array(field, dtype).tolist()) for field, dtype in dtypes))

    def hashes(self, levels: dict[int, np.ndarray]) -> np.ndarray:
        """Of shape (ways to answer the tests on numbers, combinations of levels)."""
        ways = np.arange(2 ** len(self.on_numbers))[:, None]
        hashes = np.zeros_like(ways)
        for part in (
            *(levels[feature] for feature in self.features),
            *(ways >> bit & 1 for bit in range(len(self.on_numbers))),
            *(levels[feature] == level for feature, level in self.on_levels),
        ):
            hashes = _MULTIPLIER * (hashes + _MULTIPLIER * part)
        return hashes


class _Statistic(NamedTuple):
    key: _Key
    hashes: np.ndarray  # sorted
    values: np.ndarray  # one for each hash, and then one for any other


class LevelSplits:
    def __init__(
        self, stub: Any, trees: Record, end: int, on_numbers: Sequence[tuple[int, float]]
    ) -> None:
        """`stub` is asked only for its hashes. The statistics follow the trees, from `end`."""
        features = trees.records(4)
        self.features = [feature.number(0, "i", -1) for feature in features]
        self.columns = [feature.number(1, "i", -1) for feature in features]
        self.n_number_tests = len(on_numbers)
        self.stub = stub

        # Each test is a feature and its level's hash, or a statistic and its border.
        self.tests: list[tuple[Any, Any]] = [
            (feature.number(0, "i", -1), level)
            for feature in trees.records(6)
            for level in feature.array(1, "<i4").tolist()
        ]
        if statistics := trees.records(7):
            stored, _ = sized_records(trees.data, end + 4, unpack_from("<I", trees.data, end)[0])
            tables = {_identity(table.record(0)): table for table in stored}
            for feature in statistics:
                statistic = _statistic(feature.record(0), tables)
                self.tests += [(statistic, border) for border in feature.array(1, "<f4")]
        # For all of the model's tests, those on numbers whose answers they involve.
        places = {test: place for place, test in enumerate(on_numbers)}
        self.involved: list[list[int]] = [[] for _ in on_numbers]
        self.involved += [
            [places[test] for test in x.key.on_numbers] if isinstance(x, _Statistic) else []
            for x, _ in self.tests
        ]

    def completed(self, tests: list[int]) -> list[int]:
        """Put first the tests that a statistic involves, but that training pruned from its tree."""
        pruned = {
            x for i, test in enumerate(tests) for x in self.involved[test] if x not in tests[:i]
        }
        return sorted(pruned) + tests

    def number_sets(self, tests: np.ndarray, roots: np.ndarray, is_symmetric: bool) -> np.ndarray:
        """Each node's row of the sets. A test has one for each way to answer those on numbers."""
        counts = [2 ** len(involved) for involved in self.involved[self.n_number_tests :]]
        own = tests - self.n_number_tests
        sets = np.where(own < 0, -1, np.cumsum([0, *counts])[own.clip(0)])
        if max(counts) == 1:
            return sets
        if not is_symmetric:
            raise UnsupportedModel(
                "statistics that involve numbers are read for symmetric trees only"
            )
        for root, stop in pairwise(roots.tolist()):
            firsts = root + 2 ** np.arange((stop - root).bit_length() - 1) - 1
            made = tests[firsts].tolist()
            for depth, (first, test) in enumerate(zip(firsts, made)):
                for bit, above in enumerate(self.involved[test]):
                    answers = np.arange(2**depth) >> made.index(above) & 1
                    sets[first : first + 2**depth] += answers << bit
        return sets

    def tabulate(self, rows: Table) -> tuple[np.ndarray, np.ndarray]:
        """Number the rows' combinations of levels, and tell for each set which of them go left."""
        codes, names = zip(*(rows.column(column).factorize() for column in self.columns))
        distinct, examples, combinations = np.unique(
            codes, axis=1, return_index=True, return_inverse=True
        )
        known = self._hashes(rows[examples])
        levels = {
            feature: np.array([known[_as_text(name)] for name in its_names], np.uint32)
            .view(np.int32)
            .astype(np.int64)[its_codes]
            for feature, its_names, its_codes in zip(self.features, names, distinct)
        }
        sets, last = [], None
        for subject, bound in self.tests:
            if not isinstance(subject, _Statistic):
                sets.append(levels[subject][None] != bound)
                continue
            if subject is not last:
                last, hashes = subject, subject.key.hashes(levels)
                places = subject.hashes.searchsorted(hashes)
                is_known = subject.hashes.take(places, mode="clip") == hashes
                values = subject.values[np.where(is_known, places, -1)]
            sets.append(~(values > bound))
        return combinations.ravel(), np.concatenate(sets)

    def _hashes(self, rows: Table) -> dict[str, int]:
        """CatBoost tells its hashes only when it exports a model together with data."""
        pool = sys.modules["catboost"].Pool(rows.native, cat_features=self.columns, thread_count=1)
        with TemporaryDirectory() as folder:
            path = Path(folder, "model.json")
            self.stub.save_model(str(path), format="json", pool=pool)
            listed = json.loads(path.read_bytes())["features_info"]["cat_features_hash"]
        return {level["value"]: level["hash"] for level in listed}


def _as_text(level: Any) -> str:
    return str(int(level) if isinstance(level, bool | np.bool_) else level)


def _identity(base: Record) -> tuple[_Key, int, int]:
    return _Key.of(base.record(0)), base.number(1, "b"), base.number(2, "i")


def _statistic(settings: Record, tables: dict[tuple[_Key, int, int], Record]) -> _Statistic:
    """A share with a prior, shifted and scaled, all in single precision."""
    key, kind, _ = identity = _identity(settings.record(0))
    table, target = tables[identity], settings.number(1, "i")
    buckets = table.array(1, "u1").view(_BUCKET)
    buckets = buckets[buckets["hash"] != -1]
    buckets = buckets[buckets["hash"].argsort()]
    width = 1 if kind in _COUNTERS else table.number(4, "i") if kind <= _IS_CLASS else 2
    counts = table.array(2, "u1").view("<i4").reshape(-1, width)[buckets["row"]]
    counts = np.concatenate([counts, np.zeros((1, width), counts.dtype)])
    if kind in _COUNTERS:
        part, whole = counts[:, 0], table.number(3, "i")
    elif kind == _ABOVE_CLASS:
        part, whole = counts[:, target + 1 :].sum(axis=1), counts.sum(axis=1)
    elif kind == _IS_CLASS:
        part, whole = counts[:, target], counts.sum(axis=1)
    else:
        part, whole = counts[:, 0].view("<f4"), counts[:, 1]
    prior, weight, shift, scale = (
        np.float32(settings.number(field, "f", default))
        for field, default in {2: 0, 3: 1, 4: 0, 5: 1}.items()
    )
    values: Any = ((np.float32(part) + prior) / (np.float32(whole) + weight) + shift) * scale
    return _Statistic(key, np.ascontiguousarray(buckets["hash"]), values)
