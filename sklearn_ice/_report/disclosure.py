"""Decide which of the user's values a page may hold."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._analysis.labels import Labels
from sklearn_ice._audit import Answer
from sklearn_ice._data import Column, Rows
from sklearn_ice._features import Feature
from sklearn_ice._findings import Finding, FindingsBuilder, Unchecked, observations, verdict, words
from sklearn_ice._findings.finding import BY_POSITION
from sklearn_ice._formats import exact_text
from sklearn_ice._report import provenance, room
from sklearn_ice._report.payload import payload_of
from sklearn_ice._report.payload.anonymous import anonymous_features
from sklearn_ice._report.payload.crowds import CROWD, People
from sklearn_ice._report.payload.features import features_of, pairs_of
from sklearn_ice._report.payload.rows import rows_of
from sklearn_ice._report.review import Review
from sklearn_ice._result import ICEResult, Sample
from sklearn_ice._result.privacy import private_features

_MIN_ROWS = 5 * CROWD


@dataclass(frozen=True, eq=False, kw_only=True)
class Page:
    """All that a report holds."""

    findings: list[Finding]
    payload: dict[str, Any]  # what its script draws
    labels: Labels
    output_names: list[str]
    outputs: list[int]  # that are drawn
    facts: list[str]
    n_drawn: int
    has_flips: bool
    provenance: dict[str, str]
    left_out: list[str]


def disclose(
    review: Review, labels: Labels, *, include_rows: bool, include_identifiers: bool
) -> Page:
    """The page of a review, with only those of the user's values that it may hold.

    This is the one way from a review to a page, and the only code that knows the two options.
    """
    sample = review.first.sample
    checked = [j for answer in review.answers for j in answer.check.feature.columns]
    identifiers: Any = "always" if include_identifiers and include_rows else "never"
    withheld = private_features(sample, review.first.curves, checked, identifiers)
    review = _without(review, withheld)
    private = {one.name for one in withheld}
    everyone = review.sample
    shows_index = include_identifiers or everyone.index.equals(pd.Index(everyone.positions_in_x))
    usual = set(sample.schema.features)
    relevant = [one for one in sample.schema if one in usual or one.name in review.first.curves]
    allowed = [one for one in relevant if one not in withheld]
    drawn = [one for one in allowed if one.name in review.features]
    columns = room.first_with_room(allowed, set(drawn), room.MAX_COLUMNS)
    aliases = {} if include_rows else _aliases(sample)
    unlabelled = review.first
    review = _labelled(review, replace(labels, features=aliases | dict(labels.features)))

    def quoted(text: str | None) -> str:
        """What may be repeated of a text that a model wrote."""
        if not (text and include_rows):
            return ""
        return _redacted(words.shortened(text), review.sample, withheld, shows_index)

    def unchecked(one: Any) -> Any:
        return one._replace(quote=quoted(one.quote)) if isinstance(one, Unchecked) else one

    secret = private if include_rows else set(review.first)
    builder = FindingsBuilder(review.survey, everyone, review.labels, secret)
    findings = [_verdict(unchecked(one), review, unlabelled) for one in review.answers]
    for finding in observations(builder, review.ranked_outputs):
        findings.append(_without_values(finding) if finding.feature in private else finding)
    findings = [replace(x, feature=aliases.get(x.feature, x.feature)) for x in findings]
    if include_rows:
        findings = list(map(_by_label, findings)) if shows_index else findings
        features = features_of(review, columns)
        rows = rows_of(review, columns, shows_index)
        pairs = pairs_of(review)
        notes = [] if shows_index else [f"The rows' labels. {BY_POSITION}"]
    else:
        large_group = People(everyone, everyone.table).large_group
        findings = [_without_rows(x, large_group) for x in findings]
        features = anonymous_features(review, aliases, {*checked, *sample.named}, large_group)
        rows = None
        pairs = []
        hidden = [builder.name(name) for name in review.features if name not in features]
        notes = provenance.without_rows(hidden)
    undrawn = [x for x in review.first if x not in review.features]
    has_all = builder.has_all_features and all(
        x in private and review.first[x].is_flat for x in undrawn
    )
    return Page(
        findings=findings,
        payload=payload_of(review, findings, features, rows, pairs, has_all),
        output_names=unlabelled.output_names,
        labels=review.labels,
        outputs=review.outputs,
        facts=provenance.facts(review),
        n_drawn=len(sample),
        has_flips=review.threshold is not None or review.first.decision.kind != "none",
        provenance=provenance.of_call(review, quoted, with_rows=include_rows),
        left_out=[
            *provenance.without_room(review, private, len(columns), len(allowed)),
            *provenance.sampled(review, include_rows),
            *provenance.withheld(
                [one for one in relevant if one in withheld], builder.identifiers, builder.name
            ),
            *notes,
            *provenance.without_curves(review, builder.name),
            *provenance.without_flips(list(map(unchecked, review.unsearched))),
        ],
    )


def check_crowd(n_curves: int, rows: Rows, weights: np.ndarray | None) -> None:
    """Raise if the averages of a page without rows would give one of these rows away."""
    origins = rows.in_x(rows.positions)
    n_curves //= np.bincount(origins).max()
    if n_curves < _MIN_ROWS:
        raise ValueError(
            f"include_rows=False needs the curves of at least {_MIN_ROWS} rows, since the "
            f"average of {n_curves} would give them away. Pass more rows."
        )
    if weights is not None and np.bincount(origins, weights).max() > weights.sum() / 2:
        raise ValueError(
            "include_rows=False cannot hide a row that has most of the sample_weight, since "
            "the average is nearly its curve. Leave out the weights."
        )


def _without(review: Review, withheld: Sequence[Feature]) -> Review:
    """The review with no panel for these features, and no rule that holds their values."""
    names = {one.name for one in withheld}
    subgroups = {
        key: groups
        for key, groups in review.survey.subgroups.items()
        if set(groups._features).isdisjoint(withheld)
    }
    return replace(
        review,
        features=[name for name in review.features if name not in names],
        survey=replace(review.survey, subgroups=subgroups),
    )


def _labelled(review: Review, labels: Labels) -> Review:
    """The review in the reader's words."""
    results = {model: labels.on_result(one) for model, one in review.results.items()}
    return replace(review, labels=labels, survey=replace(review.survey, results=results))


def _verdict(answer: Answer | Unchecked, review: Review, unlabelled: ICEResult) -> Finding:
    """The finding of a check, in the words of a labelled review."""
    feature = answer.check.feature
    check = replace(answer.check, feature=replace(feature, name=review.labels.of(feature.name)))
    if isinstance(answer, Unchecked):
        answer = answer._replace(check=check)
    else:
        quantity = answer.quantity
        if quantity == words.quantity(unlabelled, answer.output):
            quantity = words.quantity(review.first, answer.output)
        answer = replace(answer, check=check, quantity=quantity)
    return replace(verdict(answer), feature=feature.name)


def _by_label(finding: Finding) -> Finding:
    """The finding with its case named by label, and not by position."""
    return replace(finding, case=finding.case and finding.case._replace(row=finding.case.label))


def _without_values(finding: Finding) -> Finding:
    return replace(finding, particulars="", in_full=(), stretch=None)


def _without_rows(finding: Finding, large_group: int) -> Finding:
    """The finding with no case and no value. It keeps the means of so many rows or more."""
    means = " ".join(text for n_rows, text in finding.means if n_rows >= large_group)
    return replace(_without_values(finding), particulars=means, case=None, rows=finding.rows[:0])


def _redacted(text: str, sample: Sample, withheld: Sequence[Feature], shows_index: bool) -> str:
    """The text without any word that starts a word of the withheld columns or the index."""
    values = [feature.read(sample.table).to_numpy() for feature in withheld]
    if not shows_index:
        values.append(sample.index)
    secret = " " + re.sub(r"\W+", " ", " ".join(exact_text(x) for one in values for x in one))
    return re.sub(r"\w+", lambda word: "…" if f" {word[0]}" in secret else word[0], text)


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
