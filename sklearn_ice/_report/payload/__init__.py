"""The data that the page's script draws. Its keys are spelled as JavaScript spells them."""

from typing import Any

import numpy as np

from sklearn_ice._audit import Finding, words
from sklearn_ice._report.data import ReportData
from sklearn_ice._report.payload.anonymous import anonymous_features
from sklearn_ice._report.payload.features import features_of, pairs_of
from sklearn_ice._report.payload.packing import pack
from sklearn_ice._report.payload.rows import rows_of
from sklearn_ice._report.payload.scales import reference_of, scale_for, trimmed_span
from sklearn_ice._scene import SAFE_COLORS

__all__ = ["pack", "payload_of"]


def payload_of(data: ReportData) -> dict[str, Any]:
    include_rows = data.disclosure.include_rows
    first, are_refits = data.first, data.stats.are_refits
    features = features_of(data) if include_rows else anonymous_features(data)
    return {
        "models": [f"refit {model}" if are_refits else str(model) for model in data.models],
        "areRefits": are_refits,
        "outputs": [
            {
                "name": first.quantity.title(first.output_names[i]),
                "quantity": words.quantity(first, i),
            }
            for i in data.outputs
        ],
        "thresholds": [[data.threshold_of(x, i) for i in data.outputs] for x in data.models],
        "hasAllFeatures": data.has_all_features,
        "palette": SAFE_COLORS,
        "features": list(features.values()),
        "rows": rows_of(data) if include_rows else None,
        "pairs": pairs_of(data) if include_rows else [],
        "findings": [_target(one, data, list(features), include_rows) for one in data.findings],
    }


def _target(finding: Finding, data: ReportData, features: list, include_rows: bool) -> Any:
    """What the page shows for a finding, or None if it has no panel."""
    model = data.models[0] if finding.model is None else finding.model
    output = data.outputs[0] if finding.output is None else finding.output
    if not (finding.feature in features and model in data.models and output in data.outputs):
        return None
    is_affected = np.isin(data.first.row_indices, finding.rows) & include_rows
    return {
        "check": finding.check,
        "feature": features.index(finding.feature),
        "model": data.models.index(model),
        "output": data.outputs.index(output),
        "rows": np.flatnonzero(is_affected).tolist(),
        "pinned": _clearest(finding, data) if include_rows else None,
        "total": len(finding.rows),
        "tails": include_rows and _is_in_a_tail(finding, data, output),
    }


def _clearest(finding: Finding, data: ReportData) -> int | None:
    places = np.flatnonzero(np.isin(data.first.row_indices, finding.rows[:1]))
    return int(places[0]) if len(places) and finding.status == "failed" else None


def _is_in_a_tail(finding: Finding, data: ReportData, output: int) -> bool:
    if finding.stretch is None or data.first[finding.feature].is_categorical:
        return False
    scale = scale_for(data, finding.feature, output)
    low, high = trimmed_span(scale, reference_of(data, finding.feature))
    places = scale.locate(finding.stretch)
    return bool(((places < low) | ((places > high) & (places <= scale.span[1]))).any())
