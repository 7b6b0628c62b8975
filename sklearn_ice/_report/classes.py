"""Each column's few classes, by which a page colours rows, and the classes' average curves."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklearn_ice._analysis.comparison import Results
from sklearn_ice._analysis.view import ResultView
from sklearn_ice._data import Column
from sklearn_ice._features import Feature
from sklearn_ice._grid import Distribution
from sklearn_ice._means import mean_curve
from sklearn_ice._messages import level_text
from sklearn_ice._scene.coloring import SAFE_COLORS, by_values

_N_RANGES = 5  # of a number
_MOST_AVERAGED = 150_000  # points of all the classes' averages that a page has room for


class Classes(NamedTuple):
    labels: list[str]  # the missing values come last
    codes: np.ndarray  # for all rows
    is_ordered: bool
    has_missing: bool


@dataclass
class ColumnClasses:
    """Watches the curves of all rows go by. `n_points` is the length of a row's curves in all."""

    n_points: int
    view: Any = None  # of all the rows
    # By model, feature and column: (outputs, classes, points + 1), the last at the own values.
    averages: dict[tuple[Hashable, Hashable, Hashable], np.ndarray] = field(default_factory=dict)
    _found: dict[Feature, Classes | None] = field(default_factory=dict)
    _averaged: list[Feature] = field(default_factory=list)

    def of(self, feature: Feature) -> Classes | None:
        if feature not in self._found:
            self._found[feature] = _classes(self.view, feature)
        return self._found[feature]

    def watching(self, batches: Iterable[Results], n_drawn: int) -> Iterator[Results]:
        for batch in batches:
            if self.view is None:
                first = next(iter(batch.values()))
                name, curves = next(iter(first.items()))
                curves = replace(curves, individual=curves.individual.copy())  # let the rest go
                self.view = ResultView(replace(first, curves={name: curves}))
                self._averaged = self._with_room() if n_drawn < len(first.sample) else []
            self._average(batch)
            yield batch

    def _with_room(self) -> list[Feature]:
        """Columns of levels, which a figure averages by too."""
        view, room, chosen = self.view, _MOST_AVERAGED // self.n_points, []
        for feature in view.schema:
            column = feature.read(view.reference)
            is_grouped = room > 1 and (feature.is_categorical(column) or _has_few_values(column))
            if is_grouped and (classes := self.of(feature)) and len(classes.labels) <= room:
                chosen.append(feature)
                room -= len(classes.labels)
        return chosen

    def _average(self, batch: Results) -> None:
        for model, result in batch.items():
            weights = result.sample.weights
            for column in self._averaged:
                labels, codes, *_ = self._found[column]  # type: ignore[misc]
                groups = [np.flatnonzero(codes == code) for code in range(len(labels))]
                for name, curves in result.items():
                    means = [
                        mean_curve(
                            np.dstack([curves.individual[:, rows], curves.own[:, rows]]),
                            None if weights is None else weights[rows],
                        )
                        for rows in groups
                    ]
                    self.averages[model, name, column.name] = np.stack(means, axis=1)


def _has_few_values(column: Column) -> bool:
    return column.is_number and len(np.unique(column.plain)) <= len(SAFE_COLORS)


def _classes(view: ResultView, feature: Feature) -> Classes | None:
    plain = replace(feature, domain=replace(feature.domain, role="input"))  # read or not
    if not Distribution.of(plain, view.reference).is_informative:
        return None
    column, coloring = feature.read(view.rows), by_values(view, feature)
    if coloring.numbers is None:
        labels = [group.label for group in coloring.groups]
        codes = np.argmax([group.members for group in coloring.groups], axis=0)
    else:
        labels, codes = _ranges(column)
    is_ordered = not feature.is_categorical(column) or column.is_ordered
    return Classes(labels, codes.astype(np.uint8), is_ordered, bool(column.missing.any()))


def _ranges(column: Column) -> tuple[list[str], np.ndarray]:
    numbers, values, is_known = column.numbers(), column.to_numpy(), ~column.missing
    shares = np.arange(1, _N_RANGES) / _N_RANGES
    cuts = np.unique(np.quantile(numbers[is_known], shares, method="lower"))
    codes = np.where(is_known, np.searchsorted(cuts, numbers), len(cuts) + 1)
    ranges = pd.Series(numbers[is_known], np.flatnonzero(is_known)).groupby(codes[is_known])
    texts = _told_apart(values[np.column_stack([ranges.idxmin(), ranges.idxmax()]).ravel()])
    labels = [" to ".join(dict.fromkeys(ends)) for ends in zip(texts[::2], texts[1::2])]
    if not is_known.all():
        labels.append("missing")
    return labels, np.unique(codes, return_inverse=True)[1]


def _told_apart(values: np.ndarray) -> list[str]:
    """With the fewest digits that keep different values different."""
    if values.dtype.kind != "f":
        return list(map(level_text, values))
    for digits in range(3, 18):
        texts = [f"{x:.0f}" if 10**digits <= abs(x) < 1e15 else f"{x:.{digits}g}" for x in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts
