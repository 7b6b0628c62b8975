"""An answer says what it covers: which rows, on which grid, and what gaps left out."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from sklearn_ice._analysis.view import CurveView
from sklearn_ice._messages import listing, warn
from sklearn_ice._result import ICEResult


def row_coverage(result: ICEResult) -> dict[str, Any]:
    return {"rows": len(result.sample), "of_rows": result.sample.n_given}


def coverage(view: CurveView) -> dict[str, Any]:
    axis = view.drawn.axis
    return row_coverage(view.result) | {
        "rows_with_gaps": int((~np.isfinite(view.values).all(axis=1)).sum()),
        "grid": axis.origin,
        "points": len(axis),
        "every_value": axis.is_whole,
    }


def warn_of_gaps(features: Sequence[Hashable]) -> None:
    if features:
        warn(
            f"The curves of {listing(dict.fromkeys(features))} have gaps (NaN or infinite values). "
            "These statistics leave out the grid points at which most rows have one, and then the "
            "rows that have any other."
        )


def warn_of_omissions(result: ICEResult) -> None:
    if result.omitted:
        warn(
            f"This covers {len(result)} of {len(result) + len(result.omitted)} features, since "
            f"{next(iter(result.omitted.values()))}. It leaves out {listing(result.omitted)}. "
            "For all of them, use individual_conditional_expectation."
        )


def untried_share(result: ICEResult, name: Hashable) -> float:
    """The share of the reference rows whose value lies outside what the curves reach."""
    curves = result[name]
    axis = curves.measured_axis
    column = result.sample.schema.named(name).read(result.sample.reference_table)
    if axis.origin == "masked":
        return 0.0
    nearest = axis.nearest(column)
    is_outside = nearest < 0
    if not (axis.is_categorical or curves.axis.is_whole):
        numbers = column.numbers()
        is_beyond = (numbers < axis.positions.min()) | (numbers > axis.positions.max())
        is_outside |= is_beyond & (nearest < len(axis.positions))
    return float(is_outside.mean())
