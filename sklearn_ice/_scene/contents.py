"""Which features and outputs get the room in a figure?"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._result import Entry, ICEResult, Scope

_MAX_FEATURES = 12
_MAX_OUTPUTS = 6
_MAX_PANELS = 36


@dataclass(frozen=True)
class Contents:
    entries: list[Entry]
    n_outputs: int  # the first so many of the result
    note: str  # what was left out


def contents_of(results: Sequence[ICEResult], features: Any = None) -> Contents:
    result = results[0]
    scope = result.scope
    n_omitted = len(result.omitted)
    if features is not None:  # `select` would add the pairs among them
        scope = result.select(features).scope
        n_omitted = 0
        scope = replace(scope, entries=scope.entries[: len(result.sample.schema.entries(features))])
    entries = list(scope.entries)
    n_entries, n_outputs = what_fits(scope, len(result.outputs))
    if n_entries < len(entries):
        entries = [(name,) for name in strongest_features(results, n_entries)]
    lines = []
    if n_entries < (known := len(scope.entries) + n_omitted):
        n_rows = scope.n_ranked_rows or len(result.sample)
        among = f" in {n_rows:,} sampled rows" if n_rows < result.sample.n_given else ""
        lines.append(
            f"Showing the {n_entries} of {known} features with the largest effect{among}; "
            "pass features= for others."
        )
    if n_outputs < (known := len(result.outputs) + scope.n_omitted_outputs):
        lines.append(f"Showing the first {n_outputs} of {known} outputs; pass target= for others.")
    return Contents(entries, n_outputs, "\n".join(lines))


def what_fits(scope: Scope, n_outputs: int) -> tuple[int, int]:
    """How many entries and outputs a figure shows."""
    n_entries = len(scope.entries)
    if not scope.outputs_were_named:
        room = _MAX_PANELS // n_entries if scope.features_were_named else _MAX_OUTPUTS
        n_outputs = max(1, min(n_outputs, _MAX_OUTPUTS, room))
    if not scope.features_were_named:
        n_entries = max(1, min(n_entries, _MAX_FEATURES, _MAX_PANELS // n_outputs))
    return n_entries, n_outputs


def strongest_features(results: Sequence[ICEResult], count: int) -> list[Hashable]:
    """The features with the largest effect on individual curves, over all models and outputs."""
    parents = list(map(ResultView, results))
    outputs = range(len(results[0].outputs))
    power = {
        name: np.nansum([CurveView(one, name, i).effect ** 2 for one in parents for i in outputs])
        for name in results[0]
    }
    return sorted(power, key=power.__getitem__, reverse=True)[:count]
