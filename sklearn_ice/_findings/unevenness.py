"""Findings on the features whose average curve misleads."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np

from sklearn_ice._analysis.rules import Rule
from sklearn_ice._analysis.subgroups import Subgroups
from sklearn_ice._analysis.survey import Key
from sklearn_ice._findings import words
from sklearn_ice._findings.builder import FindingsBuilder
from sklearn_ice._findings.disagreement import is_mostly_noise
from sklearn_ice._findings.finding import Finding, Gist
from sklearn_ice._formats import number

_MOST_FINDINGS = 3  # for one model and output
# Heterogeneity as a share of the effect that is worth a finding: with rules, and without.
_MARKED = 0.25
_STARK = 0.5
_EXPLAINED_ENOUGH = 0.25  # of how the curves differ, for rules to be worth reading
_LINKS = ("additive_in_log_odds", "additive_in_logs", "proportional_hazards")
_IN_PROPORTION = (
    "A feature multiplies every row's odds, rate or amount by about the same factor. Curves look "
    "different mainly because rows start from different predictions."
)


def subgroup_findings(builder: FindingsBuilder, model: Hashable, output: int) -> Iterator[Finding]:
    """A finding for each of the most uneven features, or else one that there is none."""
    survey = builder.survey
    lines = {
        key: x for key, x in survey.lines.items() if (key.model, key.output) == (model, output)
    }
    bent = {key for key, line in lines.items() if any(map(line.get, _LINKS))}
    keys = [
        key
        for key in sorted(lines, key=lambda key: -np.nan_to_num(lines[key]["heterogeneity"]))
        if key not in bent
        and builder.matters(lines[key]["heterogeneity"], output, [model])
        and lines[key]["heterogeneity"] > _MARKED * lines[key]["effect"]
        and not is_mostly_noise(survey, key, "spread_over_heterogeneity")
    ]
    found = [x for key in keys if (x := _with_rules(builder, key) or _without_rules(builder, key))]
    if others := [builder.name(one.feature) for one in found[_MOST_FINDINGS:]]:
        last = found[_MOST_FINDINGS - 1]
        verb = "acts" if len(others) == 1 else "act"
        remark = f"{words.series(others, len(others))} also {verb} unevenly, by less."
        found[_MOST_FINDINGS - 1 :] = [replace(last, covers=f"{last.covers} {remark}")]
    yield from found
    if not found:
        on = f"on the {builder.quantity(output)} of" if builder.has_outputs else "on"
        yield builder.note(
            check="subgroups",
            status=builder.status_of_pass(builder.result),
            model=model,
            output=output if builder.has_outputs else None,
            headline=f"{builder.none_of()} acts very differently {on} different rows"
            f"{builder.among_rows()}.",
            detail=_IN_PROPORTION if bent else "",
            covers=builder.covers_all(builder.result),
        )


def _with_rules(builder: FindingsBuilder, key: Key) -> Finding | None:
    """A finding that sets the group furthest from the average against its opposite, if unlike."""
    groups = builder.survey.subgroups.get(key)
    name = builder.name(key.feature)
    if not (groups and groups.rules and groups.explained >= _EXPLAINED_ENOUGH):
        return None
    table = groups.table
    rules = list(map(builder.labels.on_rule, groups._rules))
    axis = builder.result[key.feature].axis
    # End to end says little of levels without an order, or of curves that turn back.
    is_by_change = axis.is_ordered and np.ptp(table["change"]) >= 2 * np.ptp(table["effect"])
    values = table["change" if is_by_change else "effect"].to_numpy()
    deviations = values - values @ table["share"]
    odd = int(abs(deviations).argmax())
    opposite = next(i for i in np.argsort(np.sign(deviations[odd]) * deviations) if i != odd)
    pair = [odd, opposite]
    if np.ptp(values[pair]) < abs(values[pair]).max() / 2:  # neither is twice the other
        return None
    quantity = builder.quantity(key.output)
    opening = f"{name} typically moves the {quantity} up or down"
    if is_by_change:
        first, last = (axis.text_at(end) for end in groups._ends)
        opening = f"From {name} = {first} to {last}, the {quantity} changes on average"
    one, other = (
        f"by {number(values[i], signed=is_by_change)} {_for_group(groups, rules, i)}" for i in pair
    )
    caveat = f"{groups._caveat.text}." if groups._caveat else ""
    rows = builder.positions[(groups.labels.to_numpy() == odd) & groups._is_counted]
    return builder.note(
        check="subgroups",
        headline=f"The average curve of {name} misleads for {builder.share(rows)}"
        f"{builder.in_output(key.output)}.",
        detail=_partner(builder, key),
        particulars=f"{opening} {one}; but {other}.",
        in_full=tuple(
            f"The {words.counted(table['rows'][i], 'row')}: {words.rule(rules[i], np.inf)}."
            for i in pair
            if words.is_cut_short(rules[i])
        ),
        covers=f"{builder.covers(key.feature)} {caveat}".strip(),
        rows=rows,
        **key._asdict(),
    )


def _without_rules(builder: FindingsBuilder, key: Key) -> Finding | None:
    """A finding on curves that differ starkly, though no rule says how."""
    line = builder.survey.lines[key]
    if line["heterogeneity"] <= _STARK * line["effect"]:
        return None
    spread, effect = (number(line[x]) for x in ("heterogeneity", "effect"))
    detail = (
        f"{_partner(builder, key)} Of an effect of {effect}, rows typically differ by {spread}."
    )
    return builder.note(
        check="subgroups",
        headline=f"{builder.name(key.feature)} acts differently from row to row"
        f"{builder.in_output(key.output)}.",
        detail=detail.strip(),
        gist=Gist(
            "Rows respond in very different ways to", builder.name(key.feature), detail.strip()
        ),
        covers=builder.covers(key.feature),
        **key._asdict(),
    )


def _for_group(groups: Subgroups, rules: list[Rule], group: int) -> str:
    """Which rows a group has, in words."""
    rows = words.counted(groups.table["rows"][group], "row")
    return f"for the {rows} where {words.rule(rules[group])}"


def _partner(builder: FindingsBuilder, key: Key) -> str:
    """A sentence on the feature that most changes this one's effect, if any does."""
    partner = builder.survey.lines[key]["interacts_with"]
    return "" if partner is None else f"Its effect depends most on {builder.name(partner)}."
