"""The statistics of every feature, gathered from some of the features at a time."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._analysis.comparison import compared
from sklearn_ice._analysis.partition import Partitioner
from sklearn_ice._analysis.subgroups import Subgroups, subgroups_of
from sklearn_ice._analysis.summary import summary_of
from sklearn_ice._analysis.support import support_of, supported_share
from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._report.sources import Results

_MAX_SUBGROUP_SEARCHES = 12
_NEGLIGIBLE = 0.03  # heterogeneity, as a share of the largest effect
# Support takes a forest for each feature, whose cost grows with the cells of the reference data.
_SUPPORT_CELLS, _MIN_SUPPORTED, _MAX_SUPPORTED = 1_000_000, 6, 24


class Key(NamedTuple):
    model: Hashable
    feature: Hashable
    output: int


@dataclass(frozen=True)
class Support:
    share: float
    of_rows: np.ndarray  # each row's share
    of_drawn: np.ndarray  # (drawn rows, points)


@dataclass(frozen=True)
class Disagreement:
    line: dict[str, Any]  # of Comparison.summary
    between: tuple[Hashable, Hashable]
    of_rows: np.ndarray  # the distance between each row's two shapes


class Survey:
    def __init__(self, drawn: np.ndarray, are_refits: bool) -> None:
        self.drawn, self.are_refits = drawn, are_refits
        self.lines: dict[Key, dict[str, Any]] = {}  # of summarize_features
        self.subgroups: dict[Key, Subgroups] = {}
        self.support: dict[Hashable, Support] = {}
        self.disagreements: dict[Key, Disagreement] = {}
        self.with_gaps: set[Hashable] = set()

    def add(self, results: Results) -> None:
        parents = {model: ResultView(result) for model, result in results.items()}
        for model, parent in parents.items():
            self._summarize(model, parent)
        for model in list(parents)[: 1 if self.are_refits else None]:
            self._find_subgroups(model, parents[model])
        self._estimate_support(next(iter(parents.values())))
        if len(parents) > 1:
            self._compare(parents)

    def largest(self, statistic: str, by: str, model: Any = ...) -> dict[Any, float]:
        """Each feature's or output's largest value, over all models or one, in falling order."""
        found: dict[Any, float] = {}
        for key, line in self.lines.items():
            if model is ... or key.model == model:
                value = float(np.nan_to_num(line[statistic]))
                found[getattr(key, by)] = max(found.get(getattr(key, by), 0), value)
        return dict(sorted(found.items(), key=lambda item: -item[1]))

    def _summarize(self, model: Hashable, parent: ResultView) -> None:
        summary, gaps = summary_of(parent)
        self.with_gaps.update(gaps)
        names = parent.result.output_names
        for label, line in zip(summary.index, summary.to_dict("records")):
            feature, output = label if len(names) > 1 else (label, names[0])
            self.lines[Key(model, feature, names.index(output))] = line

    def _find_subgroups(self, model: Hashable, parent: ResultView) -> None:
        """For the output of each feature that differs most between rows, and then for others."""
        keys = [
            key for key in self.lines if key.model == model and key.feature in parent.result.curves
        ]
        least = _NEGLIGIBLE * max(self.largest("effect", "feature").values())
        keys = [key for key in keys if self.lines[key]["interacts_with"] is not None]
        keys = [key for key in keys if self.lines[key]["heterogeneity"] > least]
        keys.sort(key=lambda key: -self.lines[key]["heterogeneity"])
        firsts = {key.feature: key for key in reversed(keys)}
        keys.sort(key=lambda key: firsts[key.feature] != key)
        partitioner = Partitioner(parent)
        for key in keys[:_MAX_SUBGROUP_SEARCHES]:
            self.subgroups[key] = subgroups_of(CurveView(parent, *key[1:]), partitioner)

    def _estimate_support(self, parent: ResultView) -> None:
        n_rows, n_columns = np.minimum(parent.reference.shape, (5_000, 40))
        count = np.clip(_SUPPORT_CELLS // (n_rows * n_columns), _MIN_SUPPORTED, _MAX_SUPPORTED)
        for name in list(self.largest("effect", "feature"))[:count]:
            if name in parent.result.curves:
                support = support_of(parent, name)
                share = supported_share(parent, support)
                self.support[name] = Support(share, support.mean(axis=1), support[self.drawn])

    def _compare(self, parents: dict[Hashable, ResultView]) -> None:
        first = next(iter(parents.values())).result
        for name in first:
            for output in range(len(first.outputs)):
                views = {model: CurveView(one, name, output) for model, one in parents.items()}
                line = compared(views, self.are_refits)
                a, b = line.get("between", tuple(views))
                common = CurveView.shared_by(list(views.values()))
                distances = np.linalg.norm(
                    common.shapes_of(views[a].values - views[b].values), axis=1
                )
                self.disagreements[Key(a, name, output)] = Disagreement(line, (a, b), distances)
