"""What the findings on a model's curves share: which sizes matter, and what was looked at."""

from collections.abc import Collection, Hashable
from functools import cached_property
from typing import Any

import numpy as np

from sklearn_ice._analysis.coverage import untried_share
from sklearn_ice._analysis.labels import Labels
from sklearn_ice._analysis.survey import Key, Survey
from sklearn_ice._features import Feature
from sklearn_ice._findings import words
from sklearn_ice._findings.finding import Finding, Status
from sklearn_ice._result import Sample

_TAILS = 0.02  # of the rows, whose values a pass may leave out if it says so
_MINOR = 0.1  # of an output's largest effect: anything smaller is not worth a committee's time
# Columns that were skipped for these reasons have no effect of their own to miss.
_WITHOUT_EFFECT = ("constant", "constant_or_missing", "derived", "response", "empty")


class FindingsBuilder:
    """`sample` has all the rows that are covered. No value of a `secret` feature is told."""

    def __init__(
        self, survey: Survey, sample: Sample, labels: Labels, secret: Collection[Hashable]
    ) -> None:
        self.survey = survey
        self.sample = sample
        self.positions = sample.positions
        self.labels = labels
        self.secret = secret
        self.result = result = survey.first  # for names and grids
        self._largest = {x: survey.largest_effects("output", [x]) for x in survey.results}
        idle = {name for name, why in result.left_out.items() if why.code in _WITHOUT_EFFECT}
        self._n_features = len(
            {*(one.name for one in result.sample.schema.features), *result} - idle
        )
        self.has_all_features = len(result) == self._n_features
        n_others = result.scope.n_omitted_outputs + result.scope.n_unasked_outputs
        self.has_outputs = len(result.outputs) + n_others > 1

    def note(self, **fields: Any) -> Finding:
        """A finding that by default is neither good nor bad, and covers all the rows."""
        n_rows = len(fields.get("rows", ()))
        defaults: dict[str, Any] = {
            "status": "note",
            "n_rows": n_rows,
            "of_rows": len(self.positions),
        }
        return Finding(**defaults | fields)

    def name(self, feature: Hashable) -> str:
        return self.labels.of(feature)

    def in_output(self, output: int) -> str:
        """The end of a headline, which names the output if there are several."""
        return f", in the {self.quantity(output)}" if self.has_outputs else ""

    def quantity(self, output: int) -> str:
        return words.quantity(self.result, output)

    def effects(self, model: Hashable, output: int) -> dict[Hashable, float]:
        """Each feature's effect, the largest first."""
        lines = {name: self.survey.lines[Key(model, name, output)] for name in self.result}
        sizes = {name: float(np.nan_to_num(line["effect"])) for name, line in lines.items()}
        return dict(sorted(sizes.items(), key=lambda item: -item[1]))

    def matters(self, size: float, output: int, models: Collection[Hashable] = ()) -> bool:
        """Whether a size counts beside the largest effect on the output, in some models or all."""
        return size > _MINOR * max(self._largest[x][output] for x in models or self._largest)

    @cached_property
    def important(self) -> list[Hashable]:
        """The features that matter for any output, the largest effect first."""
        lines = self.survey.lines.items()
        found = {key.feature for key, line in lines if self.matters(line["effect"], key.output)}
        return [name for name in self.survey.largest_effects("feature") if name in found]

    @cached_property
    def untried(self) -> dict[Hashable, float]:
        """By feature, the share of the rows whose value its curves do not reach."""
        return {name: untried_share(self.result, name) for name in self.result}

    @cached_property
    def identifiers(self) -> list[Feature]:
        """The features that look like identifiers."""
        return list(filter(self.result.sample.identifies, self.result.sample.schema))

    def is_whole(self, feature: Hashable) -> bool:
        """Whether the curves have every value of the feature that any row has."""
        axis = self.result[feature].axis
        return (axis.is_exhaustive or axis.origin == "distinct") and not self.untried[feature]

    def none_of(self) -> str:
        """The subject of a sentence that denies something of every feature looked at."""
        if self.has_all_features:
            return "No feature"
        if len(self.result) == 1:
            return "No feature looked at"
        return f"None of the {len(self.result):,} features looked at"

    def covers(self, feature: Hashable) -> str:
        """What a finding on one feature covers."""
        values = words.grid_covered(self.result[feature], self.untried[feature])
        return f"{self._covers_rows([feature])} {values}"

    def covers_all(self, features: Collection[Hashable]) -> str:
        """What a finding on these features together covers."""
        which = words.all_of(self._n_features, "feature")
        if len(features) < self._n_features:
            which = f"{len(features):,} of {self._n_features:,} features"
            if self.result.omitted or len(features) < len(self.result):
                which += ", chosen for their large effects"
        if not all(map(self.is_whole, features)):
            which += f", at values that {words.spanning(max(self.untried[x] for x in features))}"
        return f"{self._covers_rows(features)} Looks at {which}."

    def _covers_rows(self, features: Collection[Hashable]) -> str:
        """Which rows and outputs a finding on these features covers."""
        sentences = [
            words.rows_covered(len(self.positions), self.result.sample.n_given),
            words.outputs_omitted(self.result.scope.n_omitted_outputs),
        ]
        if not self.survey.with_gaps.isdisjoint(features):
            sentences.append("Curves with gaps (NaN or infinite values) are partly left out.")
        return " ".join(filter(None, sentences))

    def among_rows(self) -> str:
        """The end of a headline that holds for only some of the rows."""
        is_whole = len(self.positions) == self.result.sample.n_given
        return "" if is_whole else f", in the {words.counted(len(self.positions), 'row')} looked at"

    def status_of_pass(self, features: Collection[Hashable], on_grids: bool = True) -> Status:
        """The status of having found nothing in these features."""
        result = self.result
        lacks_rows = len(self.positions) < result.sample.n_given or self.survey.with_gaps
        lacks_features = result.omitted or not set(self.important) <= set(features)
        lacks_values = on_grids and any(self.untried[x] > _TAILS for x in features)
        is_partial = lacks_rows or lacks_features or lacks_values or result.scope.n_omitted_outputs
        return "partial" if is_partial else "passed"

    def worst(self, sizes: np.ndarray, above: float) -> np.ndarray:
        """The positions in X of the rows whose size is above a bound, the largest first."""
        order = np.argsort(-sizes, kind="stable")
        return self.positions[order[sizes[order] > above]]

    def share(self, rows: np.ndarray) -> str:
        return words.share_of_rows(len(rows), len(self.positions))
