"""The data that the page's script draws. Its keys are spelled as JavaScript spells them."""

from typing import Any

import numpy as np

from sklearn_ice._report import words
from sklearn_ice._report.findings import Finding
from sklearn_ice._report.payload.anonymous import anonymous_features, check_crowd
from sklearn_ice._report.payload.features import features_of, pairs_of
from sklearn_ice._report.payload.packing import pack
from sklearn_ice._report.payload.rows import rows_of
from sklearn_ice._report.payload.rulers import reference_of, ruler_for, trimmed_span
from sklearn_ice._report.review import Review
from sklearn_ice._scene import SAFE_COLORS, wording

__all__ = ["check_crowd", "pack", "payload_of"]


def payload_of(review: Review, include_rows: bool) -> dict[str, Any]:
    first, are_refits = review.first, review.survey.are_refits
    features = features_of(review) if include_rows else anonymous_features(review)
    return {
        "models": [f"refit {model}" if are_refits else str(model) for model in review.models],
        "areRefits": are_refits,
        "outputs": [
            {"name": wording.output_title(first, i), "quantity": words.quantity(first, i)}
            for i in review.outputs
        ],
        "threshold": review.threshold,
        "palette": SAFE_COLORS,
        "features": list(features.values()),
        "rows": rows_of(review) if include_rows else None,
        "pairs": pairs_of(review) if include_rows else [],
        "findings": [_target(one, review, list(features), include_rows) for one in review.findings],
    }


def _target(finding: Finding, review: Review, features: list, include_rows: bool) -> Any:
    """What the page shows for a finding, or None if it has no panel."""
    model = review.models[0] if finding.model is None else finding.model
    output = review.outputs[0] if finding.output is None else finding.output
    if not (finding.feature in features and model in review.models and output in review.outputs):
        return None
    is_affected = np.isin(review.first.row_indices, finding.rows) & include_rows
    return {
        "check": finding.check,
        "feature": features.index(finding.feature),
        "model": review.models.index(model),
        "output": review.outputs.index(output),
        "rows": np.flatnonzero(is_affected).tolist(),
        "pinned": _clearest(finding, review) if include_rows else None,
        "total": len(finding.rows),
        "tails": include_rows and _is_in_a_tail(finding, review, output),
    }


def _clearest(finding: Finding, review: Review) -> int | None:
    places = np.flatnonzero(np.isin(review.first.row_indices, finding.rows[:1]))
    return int(places[0]) if len(places) and finding.status == "failed" else None


def _is_in_a_tail(finding: Finding, review: Review, output: int) -> bool:
    if finding.stretch is None or review.first[finding.feature].is_categorical:
        return False
    ruler = ruler_for(review, finding.feature, output)
    low, high = trimmed_span(ruler, reference_of(review, finding.feature))
    start, end = ruler.locate(finding.stretch)
    return bool(start < low or end > high)
