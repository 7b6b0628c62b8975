"""Which features and outputs get the room in a figure?"""

from collections.abc import Hashable, Sequence

import numpy as np

from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._result import ICEResult, Scope

_MAX_FEATURES, _MAX_OUTPUTS, _MAX_PANELS = 12, 6, 36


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
    parents, outputs = list(map(ResultView, results)), range(len(results[0].outputs))
    power = {
        name: np.nansum([CurveView(one, name, i).effect ** 2 for one in parents for i in outputs])
        for name in results[0]
    }
    return sorted(power, key=power.__getitem__, reverse=True)[:count]
