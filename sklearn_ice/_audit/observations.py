"""What a reader should know of any model: what matters, for whom, and how far to trust it."""

from collections.abc import Iterator

from sklearn_ice._audit import words
from sklearn_ice._audit.calibration import outcome_findings
from sklearn_ice._audit.disagreement import refit_findings, rival_findings
from sklearn_ice._audit.finding import Finding
from sklearn_ice._audit.findings_builder import FindingsBuilder
from sklearn_ice._audit.stats import Key
from sklearn_ice._audit.unevenness import subgroup_findings

_SUPPORTED_ENOUGH = 0.75


def observations(builder: FindingsBuilder, outputs: list[int]) -> Iterator[Finding]:
    """What matters, and for whom, is said of these `outputs`; the rest is said of all."""
    stats = builder.stats
    for model in stats.described_models:
        yield from outcome_findings(builder, model)
        for output in outputs:
            yield _effects(builder, Key(model, None, output))
            yield from subgroup_findings(builder, model, output)
    yield from _extrapolation(builder)
    if len(stats.results) > 1:
        yield from refit_findings(builder, outputs) if stats.are_refits else rival_findings(builder)


def _effects(builder: FindingsBuilder, key: Key) -> Finding:
    effects, name = builder.effects(key.model, key.output), builder.name
    first, quantity = next(iter(effects)), builder.quantity(key.output)
    subject = f" for the {quantity}" if builder.has_outputs else ""
    where = {"check": "effect", "covers": builder.covers_all(effects)} | key._asdict()
    if not effects[first]:
        return builder.note(headline=f"{builder.none_of()} moves the {quantity}.", **where)
    leading = [x for x in effects if builder.matters(effects[x], key.output, key.model)][:3]
    sizes = words.series(f"{words.number(effects[x])} with {name(x)}" for x in leading)
    detail = f"A row's {quantity} typically moves up or down by {sizes}."
    if idle := [name(x) for x in effects if not effects[x] and x not in builder.stats.with_gaps]:
        detail += f" {words.series(idle, 5)} {'has' if len(idle) == 1 else 'have'} no effect."
    verb = "matters" if len(leading) == 1 else "matter"
    among = "" if builder.has_all_features else f", of the {len(effects):,} looked at"
    headline = f"{words.series(map(name, leading))} {verb} most{subject}{among}."
    return builder.note(headline=headline, detail=detail, **where | {"feature": first})


def _extrapolation(builder: FindingsBuilder) -> Iterator[Finding]:
    support = builder.stats.support
    where = {
        "check": "extrapolation",
        "covers": f"{builder.covers_all(support)} This is an estimate.",
    }
    weak = [x for x in builder.important if x in support and support[x].share < _SUPPORTED_ENOUGH]
    for feature in weak:
        one, name = support[feature], builder.name(feature)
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
