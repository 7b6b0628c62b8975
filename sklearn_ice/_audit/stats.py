"""The statistics of every feature over all rows, whose curves may not fit in memory at once."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from sklearn_ice._analysis.comparison import Results, compared, engines_of_both
from sklearn_ice._analysis.partition import Partitioner
from sklearn_ice._analysis.subgroups import Subgroups, subgroups_of
from sklearn_ice._analysis.summary import summary_of
from sklearn_ice._analysis.support import support_of, supported_share
from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._compute import Grids
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._result import ICEResult
from sklearn_ice._result.selection import trimmed

_CELLS_AT_ONCE = 2**25
_MAX_SUBGROUP_SEARCHES = 12
_NEGLIGIBLE = 0.03  # heterogeneity, as a share of the largest effect
# Support takes a forest for each feature, whose cost grows with the cells of the reference data.
_SUPPORT_CELLS, _MIN_SUPPORTED, _MAX_SUPPORTED = 1_000_000, 6, 24

# From features' names to all rows' curves, for some of those features at a time.
Batches = Callable[[Collection[Hashable]], Iterable[Results]]


def batches_of(
    explainer: Explainer, grids: Grids, names: Collection[Hashable]
) -> Iterator[Results]:
    features = [feature for feature in grids.by_feature if feature.name in names]
    cells_per_point = len(explainer.data.kept) * len(explainer.targets) * len(explainer.models)
    cells = np.cumsum([len(grids.by_feature[one]) for one in features]) * cells_per_point
    numbers = cells // _CELLS_AT_ONCE
    for number in np.unique(numbers):
        yield explainer.explain(grids.only(compress(features, numbers == number)))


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


class FeatureStats:
    """Measures every feature, ranks them, and then looks closer at the leading ones.

    The curves of the `drawn` rows, which are places among the kept rows, stay in `results`.
    """

    def __init__(
        self,
        batches: Batches,
        names: Collection[Hashable],
        drawn: np.ndarray,
        are_refits: bool,
        n_threads: int = 1,
    ) -> None:
        self.drawn, self.are_refits = drawn, are_refits
        self.results: Results = {}
        self.lines: dict[Key, dict[str, Any]] = {}  # of summarize_features
        self.subgroups: dict[Key, Subgroups] = {}
        self.support: dict[Hashable, Support] = {}
        self.disagreements: dict[Key, Disagreement] = {}
        self.with_gaps: set[Hashable] = set()
        for batch in batches(names):
            self._measure(batch)

        self._estimate_support(ResultView(next(iter(batch.values()))), n_threads)
        keys = [key for model in self.described_models for key in self._most_uneven(model)]
        self._find_subgroups(batch, keys)  # the last batch is still at hand
        for again in batches({key.feature for key in keys if key not in self.subgroups}):
            self._find_subgroups(again, keys)

    @property
    def described_models(self) -> list[Hashable]:
        """Every rival, or the first of refits."""
        return list(self.results)[:1] if self.are_refits else list(self.results)

    def largest(self, statistic: str, by: str, model: Any = ...) -> dict[Any, float]:
        """Each feature's or output's largest value, over all models or one, in falling order."""
        found: dict[Any, float] = {}
        for key, line in self.lines.items():
            if model is ... or key.model == model:
                value = float(np.nan_to_num(line[statistic]))
                found[getattr(key, by)] = max(found.get(getattr(key, by), 0), value)
        return dict(sorted(found.items(), key=lambda item: -item[1]))

    def _measure(self, batch: Results) -> None:
        parents = {model: ResultView(result) for model, result in batch.items()}
        for model, result in batch.items():
            self._summarize(model, parents[model])
            few = trimmed(result, range(len(result.outputs)), self.drawn)
            self.results[model] = _joined(self.results.get(model, few), few)
        if len(parents) > 1:
            self._compare(parents)

    def _summarize(self, model: Hashable, parent: ResultView) -> None:
        summary, gaps = summary_of(parent)
        self.with_gaps.update(gaps)
        names = parent.result.output_names
        for label, line in zip(summary.index, summary.to_dict("records")):
            feature, output = label if len(names) > 1 else (label, names[0])
            self.lines[Key(model, feature, names.index(output))] = line

    def _most_uneven(self, model: Hashable) -> list[Key]:
        """Each output's feature that differs most between rows, then its second, and so on."""
        largest = self.largest("effect", "output", model)
        keys = [
            key
            for key, line in self.lines.items()
            if key.model == model
            and line["interacts_with"] is not None
            and line["heterogeneity"] > _NEGLIGIBLE * largest[key.output]
        ]
        keys.sort(key=lambda key: -self.lines[key]["heterogeneity"] / largest[key.output])
        ranks = {key: sum(x.output == key.output for x in keys[:i]) for i, key in enumerate(keys)}
        keys.sort(key=ranks.__getitem__)
        return keys[:_MAX_SUBGROUP_SEARCHES]

    def _find_subgroups(self, batch: Results, keys: list[Key]) -> None:
        for model, result in batch.items():
            partitioner = Partitioner(parent := ResultView(result))
            for key in keys:
                if key.model == model and key.feature in result.curves:
                    view = CurveView(parent, key.feature, key.output)
                    self.subgroups[key] = subgroups_of(view, partitioner)

    def _estimate_support(self, parent: ResultView, n_threads: int) -> None:
        """Support depends on the rows and grids alone, so any batch serves as `parent`."""
        n_rows, n_columns = np.minimum(parent.reference.shape, (5_000, 40))
        count = np.clip(_SUPPORT_CELLS // (n_rows * n_columns), _MIN_SUPPORTED, _MAX_SUPPORTED)
        first = next(iter(self.results.values()))
        names = list(self.largest("effect", "feature"))[:count]
        calls = (delayed(support_of)(parent, name, first[name].axis) for name in names)
        for name, support in zip(names, Parallel(n_threads, require="sharedmem")(calls)):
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
                key = Key(None if self.are_refits else a, name, output)
                self.disagreements[key] = Disagreement(line, (a, b), distances)


def _joined(one: ICEResult, other: ICEResult) -> ICEResult:
    quantity = max(one.quantity, other.quantity, key=lambda x: x.engine_rounding)
    curves = one.curves | other.curves
    decision = other.decision if other.decision.kind == "predict" else one.decision
    return replace(
        one, curves=curves, quantity=quantity, decision=decision, **engines_of_both(one, other)
    )
