"""Whose values may leave the process: the one rule for files, pickles and pages."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from sklearn_ice._data import Column
from sklearn_ice._features import Feature
from sklearn_ice._result.axis import Axis
from sklearn_ice._result.curves import WITHOUT_SUMMARIES, Curves
from sklearn_ice._result.setting import Sample


def private_features(
    sample: Sample,
    curves: Mapping[Hashable, Curves],
    named: Collection[int] = (),
    identifiers: Literal["never", "if read", "always"] = "never",
) -> list[Feature]:
    """The features whose values must stay out. `named` are more columns that the user has named.

    A column is private unless the user named it or the model reads it. `identifiers` says when
    one that looks like an identifier may be shown without being named.
    """
    schema = sample.schema
    read = set(sample.read or ())
    if sample.read is None:  # earlier releases did not record it, but the curves tell of some
        read = {j for x, one in curves.items() if not one.is_flat for j in schema.named(x).columns}
    named = {*named, *sample.named}

    def is_private(feature: Feature) -> bool:
        if set(feature.columns) & set(sample.blanked):
            return True
        if named & set(feature.columns):
            return False
        if read.isdisjoint(feature.columns):
            return not (identifiers == "always" and sample.identifies(feature))
        return identifiers == "never" and sample.identifies(feature)

    return list(filter(is_private, schema))


def for_storage(
    sample: Sample, curves: Mapping[Hashable, Curves]
) -> tuple[Sample, dict[Hashable, Curves]]:
    """The sample and the curves, with no value of a private feature and no row of a stranger."""
    is_everyone = len(sample) == sample.n_given >= len(sample.reference_table)
    private = private_features(sample, curves, identifiers="if read" if is_everyone else "never")
    if sample.read is None:  # what an earlier release stored stays whole
        private = [one for one in private if one.name not in curves and sample.identifies(one)]
    columns = sorted({j for feature in private for j in feature.columns})
    new = [j for j in columns if j not in sample.blanked]
    rows = sample.table.compacted().blanked(new)
    reference = sample.reference_table.compacted().blanked(new)
    if sample.is_selection:
        reference = rows
    elif not sample.index.equals(reference.index_at(np.arange(len(reference)))):
        reference = reference.without_index()
    domains = {j: x for j, x in sample.columns.get("domains", {}).items() if j not in new}
    stored = replace(
        sample,
        rows=rows.native,
        index=rows.native.index if rows.has_index else sample.index,
        reference=reference.native,
        columns=sample.columns | {"domains": domains} if new else sample.columns,
        blanked=tuple(columns),
        has_reference=sample.has_reference and not sample.is_selection,
    )
    masked = [name for name in curves if set(sample.schema.named(name).columns) & set(new)]
    return stored, dict(curves) | {name: _masked(curves[name]) for name in masked}


def _masked(curves: Curves) -> Curves:
    """The curves on an axis that only counts its points. Flat ones keep a single point."""
    curves = curves.for_statistics()
    points = np.arange(1 if curves.is_flat else len(curves.axis))
    labels = np.array([f"value {point + 1}" for point in points], object)
    if curves.is_flat:
        labels[0] = "any value"
    counts = curves.axis.counts
    if counts is not None and curves.is_flat:
        counts = counts.sum(keepdims=True)
    nearest = curves.axis.nearest(Column(curves.observed)).clip(0, points[-1])
    mean_log = curves.mean_log_probability
    return replace(
        curves,
        axis=Axis(
            values=labels, positions=1.0 * points, kind="level", origin="masked", counts=counts
        ),
        individual=curves.individual[..., points],
        average=curves.average[..., points],
        observed=labels[nearest],
        mean_log_probability=None if mean_log is None else mean_log[..., points],
        **WITHOUT_SUMMARIES,
    )
