"""The data that the page's script draws. Its keys are spelled as JavaScript spells them."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from sklearn_ice._findings import Finding, words
from sklearn_ice._report.payload.packing import pack
from sklearn_ice._report.payload.scales import reference_of, scale_for, trimmed_span
from sklearn_ice._report.review import Review
from sklearn_ice._scene import SAFE_COLORS

__all__ = ["pack", "payload_of"]


def payload_of(
    review: Review,
    findings: Sequence[Finding],
    features: dict[Hashable, dict[str, Any]],
    rows: dict[str, Any] | None,
    pairs: list[dict[str, Any]],
    has_all_features: bool,
) -> dict[str, Any]:
    """The whole payload, from the parts that may be shown."""
    first = review.first
    are_refits = review.survey.are_refits
    return {
        "models": [f"refit {model}" if are_refits else str(model) for model in review.models],
        "areRefits": are_refits,
        "outputs": [
            {
                "name": first.quantity.title(first.output_names[i]),
                "quantity": words.quantity(first, i),
            }
            for i in review.outputs
        ],
        "thresholds": [[_threshold(review, x, i) for i in review.outputs] for x in review.models],
        "hasAllFeatures": has_all_features,
        "palette": SAFE_COLORS,
        "features": list(features.values()),
        "rows": rows,
        "pairs": pairs,
        "findings": [_target(one, review, list(features)) for one in findings],
    }


def _threshold(review: Review, model: Hashable, output: int) -> float | None:
    """The user's threshold, or that at which the model's own decision changes."""
    decision = review.results[model].decision
    if review.threshold is not None or decision.kind != "threshold":
        return review.threshold
    threshold = float(decision.thresholds[output])
    return threshold if np.isfinite(threshold) else None


def _target(finding: Finding, review: Review, features: list[Hashable]) -> dict[str, Any] | None:
    """What the page shows for a finding, or None if it has no panel."""
    model = review.models[0] if finding.model is None else finding.model
    output = review.outputs[0] if finding.output is None else finding.output
    if not (finding.feature in features and model in review.models and output in review.outputs):
        return None
    drawn = review.first.sample.positions
    clearest = np.flatnonzero(np.isin(drawn, finding.rows[:1]))
    return {
        "check": finding.check,
        "feature": features.index(finding.feature),
        "model": review.models.index(model),
        "output": review.outputs.index(output),
        "rows": np.flatnonzero(np.isin(drawn, finding.rows)).tolist(),
        "pinned": int(clearest[0]) if len(clearest) and finding.status == "failed" else None,
        "total": len(finding.rows),
        "tails": _is_in_a_tail(finding, review, output),
    }


def _is_in_a_tail(finding: Finding, review: Review, output: int) -> bool:
    """Whether the finding's case lies where a panel cuts its axis short."""
    if finding.stretch is None or review.first[finding.feature].is_categorical:
        return False
    scale = scale_for(review, finding.feature, output)
    low, high = trimmed_span(scale, reference_of(review, finding.feature))
    places = scale.locate(finding.stretch)
    return bool(((places < low) | ((places > high) & (places <= scale.span[1]))).any())
