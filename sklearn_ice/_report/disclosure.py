"""Decide which of the user's values a page may hold."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sklearn_ice._data import Column
from sklearn_ice._features import Feature
from sklearn_ice._findings import Finding, FindingsBuilder, Unchecked, observations, verdict, words
from sklearn_ice._formats import exact_text
from sklearn_ice._report import provenance, room
from sklearn_ice._report.payload import payload_of
from sklearn_ice._report.payload.anonymous import CROWD, anonymous_features
from sklearn_ice._report.payload.features import features_of, pairs_of
from sklearn_ice._report.payload.rows import rows_of
from sklearn_ice._report.review import Review
from sklearn_ice._result import Sample

_MIN_ROWS = 5 * CROWD


@dataclass(frozen=True, eq=False, kw_only=True)
class Page:
    """All that a report holds."""

    findings: list[Finding]
    aliases: Mapping[Hashable, str]  # for the features that the page must not name
    payload: dict[str, Any]  # what its script draws
    output_names: list[str]
    outputs: list[int]  # that are drawn
    facts: list[str]
    n_drawn: int
    has_flips: bool
    provenance: dict[str, str]
    left_out: list[str]


def disclose(review: Review, *, include_rows: bool, include_identifiers: bool) -> Page:
    """The page of a review, with only those of the user's values that it may hold.

    This is the one way from a review to a page, and the only code that knows the two options.
    """
    sample = review.first.sample
    shows_index = include_identifiers or _is_harmless(sample)
    others = [one for one in sample.schema if one.name not in review.first.curves]
    withheld = [] if include_identifiers else [one for one in others if _identifies(one, sample)]
    allowed = [one for one in sample.schema if one not in withheld]
    drawn = [one for one in allowed if one.name in review.features]
    columns = room.first_with_room(allowed, set(drawn), room.MAX_COLUMNS)
    aliases = {} if include_rows else _aliases(sample)

    def quoted(text: str | None) -> str:
        """What may be repeated of a text that a model wrote."""
        if not (text and include_rows):
            return ""
        return _redacted(words.shortened(text), review.sample, withheld, shows_index)

    def unchecked(one: Any) -> Any:
        return one._replace(quote=quoted(one.quote)) if isinstance(one, Unchecked) else one

    builder = FindingsBuilder(review.survey, review.sample.positions, aliases)
    findings = [verdict(unchecked(answer)) for answer in review.answers]
    findings += observations(builder, review.ranked_outputs)
    if include_rows:
        findings = findings if shows_index else list(map(_by_position, findings))
        features = features_of(review, columns)
        rows = rows_of(review, columns, shows_index)
        pairs = pairs_of(review)
        notes = provenance.withheld(withheld, shows_index)
    else:
        findings = list(map(_without_particulars, findings))
        features = anonymous_features(review, aliases)
        rows = None
        pairs = []
        hidden = [builder.name(name) for name in review.features if name not in features]
        notes = provenance.without_rows(hidden)
    has_all = builder.has_all_features and len(review.features) == len(review.first)
    return Page(
        findings=findings,
        aliases=aliases,
        payload=payload_of(review, findings, features, rows, pairs, has_all),
        output_names=review.first.output_names,
        outputs=review.outputs,
        facts=provenance.facts(review),
        n_drawn=len(sample),
        has_flips=review.threshold is not None or review.first.decision.kind != "none",
        provenance=provenance.of_call(review, quoted, with_values=include_rows),
        left_out=[
            *provenance.without_room(review, len(columns), len(allowed)),
            *notes,
            *provenance.without_curves(review, builder.name),
            *provenance.without_flips(list(map(unchecked, review.unsearched))),
        ],
    )


def check_crowd(n_curves: int, weights: np.ndarray | None) -> None:
    """Raise if the averages of a page without rows would give a row away."""
    if n_curves < _MIN_ROWS:
        raise ValueError(
            f"include_rows=False needs the curves of at least {_MIN_ROWS} rows, since the "
            f"average of {n_curves} would give them away. Pass more rows."
        )
    if weights is not None and weights.max() > weights.sum() / 2:
        raise ValueError(
            "include_rows=False cannot hide a row that has most of the sample_weight, since "
            "the average is nearly its curve. Leave out the weights."
        )


def _by_position(finding: Finding) -> Finding:
    """The finding with its case named by position, and not by label."""
    return replace(finding, case=finding.case and finding.case._replace(row=str(finding.rows[0])))


def _without_particulars(finding: Finding) -> Finding:
    """The finding with nothing of single rows or values."""
    nobody = finding.rows[:0]
    return replace(finding, particulars="", in_full=(), case=None, stretch=None, rows=nobody)


def _redacted(text: str, sample: Sample, withheld: Sequence[Feature], shows_index: bool) -> str:
    """The text without any word that starts a word of the withheld columns or the index."""
    values = [feature.read(sample.table).to_numpy() for feature in withheld]
    if not shows_index:
        values.append(sample.index)
    secret = " " + re.sub(r"\W+", " ", " ".join(exact_text(x) for one in values for x in one))
    return re.sub(r"\w+", lambda word: "…" if f" {word[0]}" in secret else word[0], text)


def _is_harmless(sample: Sample) -> bool:
    """Whether the index holds only numbers or times, and has no name."""
    return sample.index.dtype.kind in "iufMm" and sample.index.name is None


def _identifies(feature: Feature, sample: Sample) -> bool:
    """Whether a column holds identifiers. A stored reference has one value in place of those."""
    own = feature.read(sample.table)
    reference = feature.read(sample.reference_table)
    try:
        is_blank = len(reference.factorize()[1]) < 2 and (own.kind == "level" or len(own) < 10)
    except TypeError:  # lists and records may hold anything
        return True
    return is_blank or feature.identifies(reference) or feature.identifies(own)


def _aliases(sample: Sample) -> dict[Hashable, str]:
    """Names for the features whose own may be a value that few rows have, as a dummy's is."""
    table = sample.reference_table
    aliases = {}
    for feature in [*sample.schema, *map(sample.schema.at, range(table.shape[1]))]:
        names = zip(feature.columns, feature.dummies or [str(feature.name)])
        if any(name in str(feature.name) and _is_rare(table.column(j)) for j, name in names):
            aliases[feature.name] = f"column {feature.columns[0]}"
    return aliases


def _is_rare(column: Column) -> bool:
    """Whether nearly all rows have the same number, as in the dummy of a rare level."""
    if not (column.is_number or column.values.dtype.kind == "b"):
        return False
    counts = np.bincount(column.factorize()[0] + 1)
    return bool(len(column) - counts.max() < CROWD)
