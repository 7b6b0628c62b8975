"""Sum up predictions before and after some changes, by model, segment and output."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from sklearn_ice._analysis.segments import Segments

STATISTICS = ("before", "after", "effect", "q05", "q95")
_QUANTILES = np.array([0.05, 0.95])


class Effects(NamedTuple):
    """The predictions (changes, models, outputs, rows) before and after some changes."""

    changes: list[Hashable]
    before: np.ndarray
    after: np.ndarray


class Averages(NamedTuple):
    """Each of the `numbers` has the shape (changes, models, groups, outputs)."""

    changes: list[Hashable]
    groups: list[Hashable]
    numbers: dict[str, np.ndarray]  # "rows", and the `STATISTICS`
    with_gaps: list[Hashable]  # the changes under which some rows have no prediction


def long_table(numbers: dict[str, np.ndarray], **keys: Sequence[Hashable]) -> pd.DataFrame:
    """A line for each entry of the `numbers`, whose axes the `keys` label."""
    places = np.indices(numbers["rows"].shape).reshape(len(keys), -1)
    labels = {
        name: pd.Series(list(values)).array.take(at)
        for (name, values), at in zip(keys.items(), places)
    }
    return pd.DataFrame(labels | {name: values.ravel() for name, values in numbers.items()})


def averaged(
    batches: Iterable[Effects], segments: Segments, weights: np.ndarray | None
) -> Averages:
    """The statistics of each segment that has rows, over those which every model predicts."""
    order = np.argsort(segments.codes, kind="stable")
    members = np.split(order, np.bincount(segments.codes).cumsum()[:-1])
    groups = [(label, rows) for label, rows in zip(segments.labels, members) if len(rows)]
    changes = []
    with_gaps = []
    parts = []
    for batch in batches:
        is_known = (np.isfinite(batch.before) & np.isfinite(batch.after)).all(axis=1, keepdims=True)
        changes += batch.changes
        with_gaps += [change for change, one in zip(batch.changes, is_known) if not one.all()]
        counts = is_known if weights is None else is_known & (weights > 0)
        arrays = (batch.before, batch.after, np.broadcast_to(counts, batch.before.shape))
        by_group = []
        for _, rows in groups:
            before, after, counts = (x if len(groups) == 1 else x.take(rows, -1) for x in arrays)
            shares = None if weights is None else weights[rows]
            by_group.append(_statistics(before, after, counts, shares))
        parts.append(np.stack(by_group, axis=3))
    rows, *statistics = np.concatenate(parts, axis=1)
    numbers = {"rows": rows.astype(int)} | dict(zip(STATISTICS, statistics))
    return Averages(changes, [label for label, _ in groups], numbers, with_gaps)


@np.errstate(invalid="ignore", divide="ignore")
def _statistics(
    before: np.ndarray, after: np.ndarray, counts: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """Over the rows on the last axis: how many of them count, and the `STATISTICS`."""
    effects = after - before
    n_rows = np.count_nonzero(counts, axis=-1)
    if weights is None and counts.all():
        means = [values.mean(axis=-1) for values in (before, after, effects)]
    else:
        shares = counts * (1.0 if weights is None else weights)
        sums = [(shares * np.where(counts, x, 0)).sum(axis=-1) for x in (before, after, effects)]
        means = list(sums / shares.sum(axis=-1))
        effects[~counts] = np.nan  # which is sorted last
    ends = _quantiles(effects, n_rows) if weights is None else _weighted_quantiles(effects, shares)
    return np.stack([n_rows, *means, *np.moveaxis(ends, -1, 0)])


def _quantiles(values: np.ndarray, n_known: np.ndarray) -> np.ndarray:
    """As `numpy.nanquantile` along the last axis, which would loop over the others."""
    values.sort(axis=-1)
    ranks = (n_known[..., None] - 1).clip(0) * _QUANTILES
    low, high = (np.take_along_axis(values, f(ranks).astype(int), -1) for f in (np.floor, np.ceil))
    return low + (high - low) * (ranks % 1)


def _weighted_quantiles(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The first values along the last axis at which the weight reaches each quantile."""
    order = np.argsort(values, axis=-1)
    reached = np.take_along_axis(weights, order, -1).cumsum(axis=-1)
    ranks = np.stack([(reached / reached[..., -1:] >= q).argmax(-1) for q in _QUANTILES], -1)
    return np.take_along_axis(values, np.take_along_axis(order, ranks, -1), -1)


def bootstrap_margin(effects: np.ndarray) -> np.ndarray:
    """Half a 95% interval, from the `effects` (refits, ...) of fits on bootstrap samples."""
    # The refits stand around the sample's effect as that stands around the truth, and their mean
    # has an error of its own.
    n_refits = len(effects)
    return stdtrit(n_refits - 1, 0.975) * effects.std(axis=0, ddof=1) * np.sqrt(1 + 1 / n_refits)


def interval(middle: np.ndarray, refits: np.ndarray, margin: np.ndarray) -> dict[str, np.ndarray]:
    """The columns that say how sure an effect is. Refits that do not differ say nothing of that."""
    spread = refits.std(axis=0, ddof=1) if len(refits) > 1 else np.full(middle.shape, np.nan)
    margin = np.where(spread <= 1e-12 * abs(refits).max(axis=0), np.nan, margin)
    return {"spread": spread, "low": middle - margin, "high": middle + margin}
