"""The data that the page's script draws. Its keys are spelled as JavaScript spells them."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from sklearn_ice._findings import Finding, words
from sklearn_ice._report.payload.packing import pack
from sklearn_ice._report.payload.scales import scale_for, values_of, views_of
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
        "areOrdered": review.survey.is_ordered,
        "start": {
            "model": len(review.models) - 1 if review.survey.is_ordered else 0,
            "output": review.outputs.index(review.ranked_outputs[0]),  # which the verdict is on
            # Outcomes can be set only against the prediction itself.
            "centring": "none" if any(one.outcomes for one in first.values()) else "start",
        },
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
    has_models = {model, model if finding.rival is None else finding.rival} <= set(review.models)
    if not (finding.feature in features and has_models and output in review.outputs):
        return None
    drawn = review.first.sample.positions
    clearest = np.flatnonzero(np.isin(drawn, finding.rows[:1]))
    return {
        "feature": features.index(finding.feature),
        "model": review.models.index(model),
        "output": review.outputs.index(output),
        "centring": "none" if finding.check in ("protected", "outcomes") else "start",
        "fade": finding.check == "extrapolation",
        "rows": np.flatnonzero(np.isin(drawn, finding.rows)).tolist(),
        "pinned": int(clearest[0]) if len(clearest) and finding.status == "failed" else None,
        "total": len(finding.rows),
        "tails": _needs_whole_axis(finding, review, output),
    }


def _needs_whole_axis(finding: Finding, review: Review, output: int) -> bool:
    """Whether the finding names a value that a panel at first leaves out."""
    if finding.stretch is None:
        return False
    scale = scale_for(review, finding.feature, output)
    brief = views_of(scale, values_of(review, finding.feature))[0]
    points = scale.nearest(finding.stretch)
    is_folded = ~np.isin(points, [slot.point for slot in brief.slots if slot.point is not None])
    if brief.shown_range:
        low, high = brief.shown_range
        places = scale.locate(finding.stretch)[points < len(scale.x)]
        return bool(((places < low) | (places > high)).any())
    return bool(is_folded.any())
