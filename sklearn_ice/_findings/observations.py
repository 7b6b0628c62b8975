"""What a reader should know of any model: what matters, for whom, and how far to trust it."""

from collections.abc import Iterator

from sklearn_ice._analysis.survey import Key
from sklearn_ice._findings import words
from sklearn_ice._findings.builder import FindingsBuilder
from sklearn_ice._findings.calibration import outcome_findings
from sklearn_ice._findings.disagreement import refit_findings, rival_findings
from sklearn_ice._findings.finding import Finding
from sklearn_ice._findings.unevenness import subgroup_findings
from sklearn_ice._formats import number

_SUPPORTED_ENOUGH = 0.75


def observations(builder: FindingsBuilder, outputs: list[int]) -> Iterator[Finding]:
    """The findings besides the checks. What matters, and for whom, is said of these `outputs`."""
    survey = builder.survey
    for model in survey.described_models:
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
    if not effects[first]:
        return builder.note(headline=f"{builder.none_of()} moves the {quantity}.", **where)
    leading = [x for x in effects if builder.matters(effects[x], key.output, [key.model])][:3]
    sizes = words.series(f"{number(effects[x])} with {name(x)}" for x in leading)
    detail = f"A row's {quantity} typically moves up or down by {sizes}."
    if idle := [name(x) for x in effects if not effects[x] and x not in builder.survey.with_gaps]:
        detail += f" {words.series(idle, 5)} {'has' if len(idle) == 1 else 'have'} no effect."
    verb = "matters" if len(leading) == 1 else "matter"
    among = "" if builder.has_all_features else f", of the {len(effects):,} looked at"
    headline = f"{words.series(map(name, leading))} {verb} most{subject}{among}."
    return builder.note(headline=headline, detail=detail, **where | {"feature": first})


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
        yield builder.note(
            feature=feature,
            rows=rows,
            headline=f"The curves of {name} leave the data at {1 - one.share:.0%} of their points.",
            detail=f"There, no similar row has such a value of {name}, so the model extrapolates. "
            f"For {builder.share(rows)} that is over a quarter of the curve.",
            **where,
        )
    if not weak:
        is_whole = builder.has_all_features and support.keys() >= set(builder.important)
        which = "the features that matter" if is_whole else "the main features looked at"
        yield builder.note(
            status=builder.status_of_pass(support),
            headline=f"The curves of {which} stay mostly within the data.",
            detail=f"For each, at least {_SUPPORTED_ENOUGH:.0%} of the points have values that "
            "similar rows take.",
            **where,
        )
