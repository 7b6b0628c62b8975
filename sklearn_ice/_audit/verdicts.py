"""Put the answer to a check into words."""

from collections.abc import Hashable

import pandas as pd

from sklearn_ice._audit import words
from sklearn_ice._audit.answers import Answer
from sklearn_ice._audit.checks import Check
from sklearn_ice._audit.finding import Finding
from sklearn_ice._audit.inspection import Inspection
from sklearn_ice._data import Column
from sklearn_ice._data.column import joined
from sklearn_ice._messages import level_text


def not_checked(check: Check, model: Hashable, reason: str, of_rows: int = 0) -> Finding:
    name = check.question.feature.name
    return Finding(
        check=check.kind,
        status="unchecked",
        headline=f"{name} could not be checked.",
        detail=reason,
        feature=name,
        model=model,
        of_rows=of_rows,
    )


def verdict(check: Check, model: Hashable, answer: Answer, n_omitted_outputs: int) -> Finding:
    inspection, table = answer.inspection, answer.worst_first
    n_rows, output = len(inspection.rows), answer.output
    if not len(table) and (inspection.is_single or not answer.n_judged):
        cause = "No row has a finite prediction at any value within the limits"
        return not_checked(
            check, model, f"{'It has only one value' if inspection.is_single else cause}.", n_rows
        )

    is_partial = bool(
        inspection.shortfall or answer.n_with_gaps or answer.n_unlimited or n_omitted_outputs
    )
    is_partial |= n_rows < inspection.rows.n_given
    is_tolerated = len(table) / n_rows <= check.max_share
    say = _reversals if check.kind == "monotone" else _flips if answer.decider else _moves
    headline, detail, case = say(check, answer, table)
    if check.max_share:
        detail += f" Up to {100 * check.max_share:.12g}% of the rows may do so."
    stretch, ends = None, [name for name in ("start", "end", "value") if name in table]
    if len(table) and ends:
        stretch = Column(joined([table[name].iloc[:1].to_numpy() for name in ends]))
    return Finding(
        check=check.kind,
        status=("partial" if is_partial else "passed") if is_tolerated else "failed",
        headline=headline,
        detail=detail.strip(),
        particulars=_range(inspection),
        case=(words.label(table.index[0]), case) if len(table) else None,
        covers=_covers(check, answer, n_omitted_outputs),
        feature=inspection.name,
        model=model,
        output=None if output is None else inspection.targets.index(output),
        rows=table["position"].to_numpy(),
        of_rows=n_rows,
        is_exact=bool(inspection.is_exact),
        stretch=stretch,
    )


# Each of these gives a headline, a detail, and the end of a sentence about the clearest case.


def _reversals(check: Check, answer: Answer, table: pd.DataFrame) -> tuple[str, str, str]:
    name, quantity = answer.inspection.name, _quantity(answer)
    way, verb = ("increasing", "fall") if check.is_increasing else ("decreasing", "rise")
    rule = f"It is required to be {way} in {name}."
    if not len(table):
        return f"The {quantity} never {verb}s{_beyond(check)} as {name} grows.", rule, ""
    most, typical = _sizes(table)
    headline = f"The {quantity} {verb}s by up to {most} as {name} grows."
    detail = f"{rule} It {verb}s{_beyond(check)} for {_among(answer)}, typically by {typical}."
    return headline, detail, table["where"].iloc[0]


def _moves(check: Check, answer: Answer, table: pd.DataFrame) -> tuple[str, str, str]:
    name, quantity = answer.inspection.name, _quantity(answer)
    note = "No threshold was given, so no decisions are counted."
    if not len(table):
        return f"{name} alone does not move the {quantity}{_beyond(check)}.", note, ""
    most, typical = _sizes(table)
    detail = f"It does so{_beyond(check)} for {_among(answer)}, typically by {typical}. {note}"
    return f"{name} alone moves the {quantity} by up to {most}.", detail, ""


def _flips(check: Check, answer: Answer, table: pd.DataFrame) -> tuple[str, str, str]:
    assert answer.decider is not None
    name, names = answer.inspection.name, answer.decider.names
    detail = f"The decision is {answer.decider.text}."
    if not len(table):
        return f"{name} alone never changes the decision.", detail, ""
    counts = (
        table.value_counts(["before", "after"])
        .sort_index()
        .sort_values(ascending=False, kind="stable")
    )
    changes = [
        f"{count:,} from {names[before]} to {names[after]}"
        for (before, after), count in counts.items()
        if before in names and after in names
    ]
    if changes:
        more = ", among others" if len(counts) > len(changes[:2]) else ""
        detail += f" Another value of {name} takes {' and '.join(changes[:2])}{more}."
    before, after = (words.label(table[side].iloc[0]) for side in ("observed", "value"))
    case = f": {before} to {after}" if answer.inspection.method == "levels" else ""
    return f"{name} alone can flip the decision for {_among(answer)}.", detail, case


def _covers(check: Check, answer: Answer, n_omitted_outputs: int) -> str:
    inspection, dummies = answer.inspection, check.question.feature.dummies
    rows, limits = inspection.rows, inspection.limits
    sentences = [words.rows_covered(len(rows), rows.n_given, answer.n_with_gaps)]
    sentences.append(words.outputs_omitted(n_omitted_outputs).strip())
    within = " within the limits" if limits.is_given else ""
    if isinstance(inspection.span, list):
        n_levels = len(inspection.span if limits.levels is None else limits.levels)
        tried = words.counted(n_levels, "level")
        sentences.append(f"Exact for {tried}." if inspection.is_exact else f"Tries {tried}.")
    elif inspection.is_exact:
        sentences.append(f"Exact for every value{within or ' in the range'}.")
    elif inspection.method == "search":
        sentences.append(
            f"Searched{within or ' over the range'}, so a very narrow fault could hide."
        )
    else:
        sentences.append(f"Tries the values of the grid{within}, and none between them.")
    if dummies:
        sentences.append(f"Its {len(dummies)} dummy columns are changed together.")
    if n_missing := int(limits.is_missing.sum()):
        sentences.append(
            f"A limit is missing for {words.counted(n_missing, 'row')}, where nothing is tried."
        )
    if inspection.shortfall:
        sentences.append(f"This is not the whole answer: {inspection.shortfall}.")
    return " ".join(filter(None, sentences))


def _range(inspection: Inspection) -> str:
    if isinstance(inspection.span, list):
        return ""
    low, high = map(level_text, inspection.span)
    return f"The range of {inspection.name} is {low} to {high}."


def _quantity(answer: Answer) -> str:
    inspection = answer.inspection
    name = None if answer.output is None else inspection.output_names[answer.output]
    return inspection.rounding.quantity.described(name)


def _beyond(check: Check) -> str:
    return f" by more than {check.tolerance:.12g}" if check.tolerance else ""


def _among(answer: Answer) -> str:
    return words.share_of_rows(len(answer.table), len(answer.inspection.rows))


def _sizes(table: pd.DataFrame) -> tuple[str, str]:
    return words.number(table["size"].max()), words.number(table["size"].median())
