"""Findings on several models: where rivals differ, and what holds in all refits."""

from collections.abc import Iterator

from sklearn_ice._audit import words
from sklearn_ice._audit.finding import Finding
from sklearn_ice._audit.findings_builder import FindingsBuilder
from sklearn_ice._audit.stats import FeatureStats, Key

_MOSTLY = 0.5**0.5  # as a ratio of standard deviations: half of the variance
_MUCH_OF_THE_DATA = 0.25


def rival_findings(builder: FindingsBuilder) -> Iterator[Finding]:
    """In the order of `Comparison.summary`, each judged in the units of its own output."""
    lines = {key: one.line["disagreement"] for key, one in builder.stats.disagreements.items()}
    keys = [key for key, size in lines.items() if builder.matters(size, key.output)]
    for key in sorted(keys, key=lambda key: -lines[key]):
        found = builder.stats.disagreements[key]
        rows, where = (
            builder.worst(found.of_rows, found.line["effect"] / 2),
            found.line["opposite_where"],
        )
        distance, effect = (words.number(found.line[x]) for x in ("disagreement", "effect"))
        yield builder.note(
            check="disagreement",
            rows=rows,
            headline=f"Models {words.series(found.between)} disagree about "
            f"{builder.name(key.feature)}{builder.in_output(key.output)}.",
            detail=f"Of an effect of {effect} on the {builder.quantity(key.output)}, they "
            f"typically differ by {distance}, and by more than half for {builder.share(rows)}.",
            particulars=f"The averages go opposite ways at {words.shortened(where)}."
            if where
            else "",
            covers=builder.covers(key.feature),
            **key._asdict(),
        )
    if not keys:
        which = "" if builder.has_all_features else " for the features looked at"
        yield builder.note(
            check="disagreement",
            status=builder.status_of_pass(builder.result),
            headline=f"The models' curves have much the same shapes{which}{builder.among_rows()}.",
            detail="No difference reaches a tenth of the largest effect. This does not "
            "compare levels.",
            covers=builder.covers_all(builder.result),
        )


def is_mostly_noise(stats: FeatureStats, key: Key, ratio: str) -> bool:
    return stats.are_refits and _line(stats, key)[ratio] > _MOSTLY


def _line(stats: FeatureStats, key: Key) -> dict:
    return stats.disagreements[key._replace(model=None)].line


def refit_findings(builder: FindingsBuilder, outputs: list[int]) -> Iterator[Finding]:
    stats, [model] = builder.stats, builder.stats.described_models
    for output in outputs:
        for feature in builder.effects(model, output):
            key = Key(model, feature, output)
            if (line := _line(stats, key))["effect"] > 0:
                yield _of_refits(builder, key, line)


def _of_refits(builder: FindingsBuilder, key: Key, line: dict) -> Finding:
    stats, refits = builder.stats, words.all_of(len(builder.stats.results), "refit")
    effect = f"The effect of {builder.name(key.feature)}"
    if builder.has_outputs:
        effect += f" on the {builder.quantity(key.output)}"
    size, spread = (words.number(line[x]) for x in ("effect", "spread"))
    detail, status = f"Of an effect of {size}, refits typically differ by {spread}.", "note"
    if is_mostly_noise(stats, key, "spread_over_effect"):
        headline = f"{effect} is mostly the seed."
    elif line["opposite_share"] > _MUCH_OF_THE_DATA:
        headline = f"{effect} is partly the seed."
        detail += f" They go opposite ways on {line['opposite_share']:.0%} of the data."
    else:
        headline, status = f"{effect} holds in {refits}.", builder.status_of_pass(builder.result)
        if is_mostly_noise(stats, key, "spread_over_heterogeneity"):
            detail += " How it varies between rows is mostly the seed."
    return builder.note(
        check="disagreement",
        status=status,
        headline=headline,
        detail=detail,
        covers=builder.covers(key.feature),
        **key._asdict(),
    )
