"""What a reader should know of any model: what matters, for whom, and how far to trust it."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from sklearn_ice._analysis.survey import Key
from sklearn_ice._findings import words
from sklearn_ice._findings.builder import FindingsBuilder
from sklearn_ice._findings.calibration import outcome_findings
from sklearn_ice._findings.disagreement import refit_findings, rival_findings
from sklearn_ice._findings.finding import Finding, Gist
from sklearn_ice._findings.trends import trend_of
from sklearn_ice._findings.unevenness import subgroup_findings
from sklearn_ice._formats import number

_SUPPORTED_ENOUGH = 0.75
_UNSEEN = "The model was partly asked about cases unlike any real one, to draw the curves of"
_WHY_UNSEEN = (
    "Changing one feature alone can make a combination that no similar row has. The model has "
    "learnt nothing about those, so that part of a curve is its guess."
)


def observations(builder: FindingsBuilder, outputs: list[int]) -> Iterator[Finding]:
    """The findings besides the checks. What matters, and for whom, is said of these `outputs`."""
    survey = builder.survey
    for model in survey.described_models:
        yield from _identifiers(builder, model)
        yield from outcome_findings(builder, model)
        for output in outputs:
            yield _effects(builder, Key(model, None, output))
            yield from subgroup_findings(builder, model, output)
    yield from _extrapolation(builder)
    if survey.are_refits:
        yield from refit_findings(builder, outputs)
    elif len(survey.results) > 1:
        yield from rival_findings(builder)


def _effects(builder: FindingsBuilder, key: Key) -> Finding:
    """The finding on which features matter most to one output of one model."""
    effects = builder.effects(key.model, key.output)
    name = builder.name
    first = next(iter(effects))
    quantity = builder.quantity(key.output)
    subject = f" for the {quantity}" if builder.has_outputs else ""
    where = {"check": "effect", "covers": builder.covers_all(effects)} | key._asdict()
    idle = [x for x in effects if key._replace(feature=x) in builder.survey.idle]
    idle = [x for x in idle if x not in builder.survey.with_gaps]
    if not effects[first]:
        is_whole = len(idle) == len(effects) and all(map(builder.is_whole, idle))
        scope = "" if is_whole else ", at the values that were weighed"
        return builder.note(headline=f"{builder.none_of()} moves the {quantity}{scope}.", **where)
    leading = [x for x in effects if builder.matters(effects[x], key.output, [key.model])][:3]
    sizes = words.series(f"{number(effects[x])} with {name(x)}" for x in leading)
    detail = f"A row's {quantity} typically moves up or down by {sizes}."
    trends = [trend_of(builder, key._replace(feature=x)) for x in leading]
    direction = ""
    if any(trends):
        direction = f"On average, the {quantity} {'; it '.join(filter(None, trends))}."
    detail = " ".join(filter(None, [direction, detail, *_no_effect(builder, idle)]))
    verb = "matters" if len(leading) == 1 else "matter"
    among = "" if builder.has_all_features else f", of the {len(effects):,} looked at"
    headline = f"{words.series(map(name, leading))} {verb} most{subject}{among}."
    where["feature"] = first
    remark = f"{headline} {direction}".strip()
    return builder.note(headline=headline, detail=detail, remark=remark, **where)


def _no_effect(builder: FindingsBuilder, idle: list[Hashable]) -> Iterator[str]:
    """Sentences on the features whose curves are flat, which say how far those reach."""
    whole = list(filter(builder.is_whole, idle))
    others = [feature for feature in idle if feature not in whole]
    untried = max((builder.untried[feature] for feature in others), default=0)
    for features, scope in (
        (whole, ""),
        (others, f" at the values tried, which {words.spanning(untried)}"),
    ):
        if features:
            verb = "has" if len(features) == 1 else "have"
            yield f"{words.series(map(builder.name, features), 5)} {verb} no effect{scope}."


def _identifiers(builder: FindingsBuilder, model: Hashable) -> Iterator[Finding]:
    """A finding for each column that looks like an identifier, and that the model reads."""
    survey = builder.survey
    sample = builder.result.sample
    outputs = range(len(builder.result.outputs))
    for feature in builder.identifiers:
        name = builder.name(feature.name)
        keys = [Key(model, feature.name, output) for output in outputs]
        where: dict[str, Any] = {"check": "identifiers", "model": model, "feature": feature.name}
        headline = f"The model reads {name}, which looks like an identifier."
        if feature.name not in builder.result.curves:
            if set(feature.columns) & set(sample.read or ()):
                yield builder.note(
                    headline=headline, detail="Its effect was not measured.", **where
                )
        elif not survey.idle.issuperset(keys):
            key = max(keys, key=lambda key: np.nan_to_num(survey.lines[key]["effect"]))
            effects = builder.effects(model, key.output)
            yield builder.note(
                headline=headline,
                detail=f"It typically moves a row's {builder.quantity(key.output)} by "
                f"{number(effects[feature.name])}, where the largest effect is "
                f"{number(max(effects.values()))}. What a model learns from an identifier seldom "
                "holds for new rows, and often is a leak of the outcome.",
                covers=builder.covers(feature.name),
                output=key.output,
                **where,
            )


def _extrapolation(builder: FindingsBuilder) -> Iterator[Finding]:
    """A finding for each important feature with little support, or else one that there is none."""
    support = builder.survey.support
    where = {
        "check": "extrapolation",
        "covers": f"{builder.covers_all(support)} This is an estimate.",
    }
    weak = [x for x in builder.important if x in support and support[x].share < _SUPPORTED_ENOUGH]
    for feature in weak:
        one = support[feature]
        name = builder.name(feature)
        rows = builder.worst(1 - one.of_rows, 1 - _SUPPORTED_ENOUGH)
        figure = (
            f"That goes for {1 - one.share:.0%} of the values tried, and for over a quarter of "
            f"them in {builder.share(rows)}."
        )
        yield builder.note(
            feature=feature,
            rows=rows,
            headline=f"{_UNSEEN} {name}.",
            detail=f"{_WHY_UNSEEN} {figure}",
            gist=Gist(_UNSEEN, name, figure, _WHY_UNSEEN),
            **where,
        )
    if not weak and not any(one.has_enough_rows for one in support.values()):
        headline = "There are too few reference rows to tell where the model extrapolates."
        yield builder.note(check="extrapolation", status="unchecked", headline=headline)
    elif not weak:
        judged = [feature for feature, one in support.items() if one.has_enough_rows]
        is_whole = builder.has_all_features and set(judged) >= set(builder.important)
        which = "the features that matter" if is_whole else "the main features looked at"
        yield builder.note(
            status=builder.status_of_pass(judged, on_grids=False),
            headline=f"The curves of {which} are mostly about cases like real ones.",
            detail=f"For each, at least {_SUPPORTED_ENOUGH:.0%} of the values tried are ones that "
            "similar rows take.",
            **where,
        )
