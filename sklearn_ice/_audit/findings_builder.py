"""What the findings on a model's curves share: which sizes matter, and what was looked at."""

from collections.abc import Collection, Hashable, Mapping
from functools import cache, cached_property
from typing import Any

import numpy as np

from sklearn_ice._audit import words
from sklearn_ice._audit.finding import Finding, Status
from sklearn_ice._audit.stats import FeatureStats

_MINOR = 0.1  # of an output's largest effect: anything smaller is not worth a committee's time
# Columns that were skipped for these reasons have no effect of their own to miss.
_HARMLESS = ("it is constant", "it is derived", "it is the model's response", "all its values")


class FindingsBuilder:
    """`positions` are those in X of the rows that are covered. `aliases` rename features."""

    def __init__(
        self, stats: FeatureStats, positions: np.ndarray, aliases: Mapping[Hashable, str]
    ) -> None:
        self.stats, self.positions, self._aliases = stats, positions, aliases
        self.result = result = next(iter(stats.results.values()))  # for names and grids
        self._largest = cache(lambda model: stats.largest("effect", "output", model))
        idle = [x for x, why in result.skipped.items() if why.startswith(_HARMLESS)]
        self._n_features = len({*(x.name for x in result.sample.schema), *result} - set(idle))
        self.has_all_features = len(result) == self._n_features
        n_others = result.scope.n_omitted_outputs + result.scope.n_unasked_outputs
        self.has_outputs = len(result.outputs) + n_others > 1

    def note(self, **fields: Any) -> Finding:
        return Finding(**{"of_rows": len(self.positions), "status": "note"} | fields)  # type: ignore[arg-type]

    def name(self, feature: Hashable) -> str:
        return self._aliases.get(feature, str(feature))

    def in_output(self, output: int) -> str:
        """The end of a headline, which names the output if there are several."""
        return f", in the {self.quantity(output)}" if self.has_outputs else ""

    def quantity(self, output: int) -> str:
        return words.quantity(self.result, output)

    def effects(self, model: Hashable, output: int) -> dict[Hashable, float]:
        """By feature, the largest first."""
        lines = (self.stats.lines[model, name, output] for name in self.result)  # type: ignore[index]
        sizes = dict(zip(self.result, (float(np.nan_to_num(line["effect"])) for line in lines)))
        return dict(sorted(sizes.items(), key=lambda item: -item[1]))

    def matters(self, size: float, output: int, model: Any = ...) -> bool:
        return size > _MINOR * self._largest(model)[output]

    @cached_property
    def important(self) -> list[Hashable]:
        """The features that matter for any output, the largest effect first."""
        lines = self.stats.lines.items()
        found = {key.feature for key, line in lines if self.matters(line["effect"], key.output)}
        return [name for name in self.stats.largest("effect", "feature") if name in found]

    def none_of(self) -> str:
        if self.has_all_features:
            return "No feature"
        n_features = len(self.result)
        return (
            f"None of the {n_features:,} features looked at"
            if n_features > 1
            else "No feature looked at"
        )

    def covers(self, feature: Hashable) -> str:
        return f"{self._covers_rows([feature])} {words.grid_covered(self.result[feature].axis)}"

    def covers_all(self, features: Collection[Hashable]) -> str:
        which = words.all_of(self._n_features, "feature")
        if len(features) < self._n_features:
            which = f"{len(features):,} of {self._n_features:,} features"
            if self.result.omitted or len(features) < len(self.result):
                which += ", chosen for their large effects"
        return f"{self._covers_rows(features)} Looks at {which}."

    def _covers_rows(self, features: Collection[Hashable]) -> str:
        text = words.rows_covered(len(self.positions), self.result.sample.n_given)
        text += words.outputs_omitted(self.result.scope.n_omitted_outputs)
        if self.stats.with_gaps.isdisjoint(features):
            return text
        return f"{text} Curves with gaps (NaN or infinite values) are partly left out."

    def among_rows(self) -> str:
        """Ends a headline that holds for only some of the rows."""
        is_whole = len(self.positions) == self.result.sample.n_given
        return "" if is_whole else f", in the {words.counted(len(self.positions), 'row')} looked at"

    def status_of_pass(self, features: Collection[Hashable]) -> Status:
        is_whole = not (self.among_rows() or self.result.omitted or self.stats.with_gaps)
        is_whole &= not self.result.scope.n_omitted_outputs and set(self.important) <= set(features)
        return "passed" if is_whole else "partial"

    def worst(self, sizes: np.ndarray, above: float) -> np.ndarray:
        order = np.argsort(-sizes, kind="stable")
        return self.positions[order[sizes[order] > above]]

    def share(self, rows: np.ndarray) -> str:
        return words.share_of_rows(len(rows), len(self.positions))
