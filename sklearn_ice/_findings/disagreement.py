"""Findings on several models: where rivals differ, and what holds in all refits."""

from collections.abc import Iterator

from sklearn_ice._analysis.survey import Key, Survey
from sklearn_ice._findings import words
from sklearn_ice._findings.builder import FindingsBuilder
from sklearn_ice._findings.finding import Finding, Gist
from sklearn_ice._formats import number

_MOSTLY = 0.5**0.5  # as a ratio of standard deviations: half of the variance


def rival_findings(builder: FindingsBuilder) -> Iterator[Finding]:
    """A finding for each feature on which rivals differ, largest first, or else one for none."""
    lines = {key: one.line["disagreement"] for key, one in builder.survey.disagreements.items()}
    keys = [key for key, size in lines.items() if builder.matters(size, key.output)]
    for key in sorted(keys, key=lambda key: -lines[key]):
        found = builder.survey.disagreements[key]
        rows = builder.worst(found.of_rows, found.line["effect"] / 2)
        where = found.line["opposite_where"]
        distance, effect = (number(found.line[x]) for x in ("disagreement", "effect"))
        lead = f"Models {words.series(found.between)} disagree about"
        name = builder.name(key.feature)
        detail = (
            f"Of an effect of {effect} on the {builder.quantity(key.output)}, they typically "
            f"differ by {distance}, and by more than half for {builder.share(rows)}."
        )
        yield builder.note(
            check="disagreement",
            rival=found.between[1],
            rows=rows,
            headline=f"{lead} {name}{builder.in_output(key.output)}.",
            detail=detail,
            gist=Gist(lead, name, detail),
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
            detail="At the values tried, no typical difference reaches a tenth of the largest "
            "effect. One model may still predict more than another throughout.",
            covers=builder.covers_all(builder.result),
        )


def is_mostly_noise(survey: Survey, key: Key, ratio: str) -> bool:
    """Whether, by this ratio of `Comparison.summary`, refits differ by more than they agree."""
    return survey.are_refits and _line(survey, key)[ratio] > _MOSTLY


def _line(survey: Survey, key: Key) -> dict:
    return survey.disagreements[key._replace(model=None)].line


def refit_findings(builder: FindingsBuilder, outputs: list[int]) -> Iterator[Finding]:
    """For each feature that has an effect, a finding on whether it holds in all refits."""
    survey = builder.survey
    [model] = builder.survey.described_models
    for output in outputs:
        for feature in builder.effects(model, output):
            key = Key(model, feature, output)
            if (line := _line(survey, key))["effect"] > 0:
                yield _of_refits(builder, key, line)


def _of_refits(builder: FindingsBuilder, key: Key, line: dict) -> Finding:
    """The finding on one feature and output, from its line of `Comparison.summary`."""
    survey = builder.survey
    n_refits = len(survey.results)
    name = builder.name(key.feature)
    effect = f"The effect of {name}"
    if builder.has_outputs:
        effect += f" on the {builder.quantity(key.output)}"
    size, spread = (number(line[x]) for x in ("effect", "spread"))
    detail = f"Of an effect of {size}, refits typically differ by {spread}."
    n_alike = survey.disagreements[key._replace(model=None)].n_alike
    status = "note"
    if is_mostly_noise(survey, key, "spread_over_effect"):
        claim = "is mostly the seed, which is chance in training"
    elif n_alike < n_refits:
        claim = f"holds in {n_alike or 'none'} of the {n_refits} refits"
        detail += " In the others, the rows' curves differ from the rest by half of it or more."
    else:
        claim = f"holds in {words.all_of(n_refits, 'refit')}"
        status = builder.status_of_pass(builder.result)
        if is_mostly_noise(survey, key, "spread_over_heterogeneity"):
            detail += " How it varies between rows is mostly chance in training."
    return builder.note(
        check="disagreement",
        status=status,
        headline=f"{effect} {claim}.",
        detail=detail,
        gist=Gist(f"For each of these the effect {claim}:", name, detail),
        covers=builder.covers(key.feature),
        **key._asdict(),
    )
