"""Put the answer to a check into words."""

from collections.abc import Hashable
from typing import NamedTuple

import pandas as pd

from sklearn_ice._audit import Answer, Check
from sklearn_ice._findings import words
from sklearn_ice._findings.finding import Case, Finding, Gist, Status
from sklearn_ice._formats import exact_text, level_text, number
from sklearn_ice._result import Reason

_ONE_VALUE = Reason("one_value", "it has only one value")
_NO_PREDICTION = Reason("gaps", "no row has a finite prediction at any value within the limits")
_NO_SECOND_VALUE = Reason("limits", "the limits leave no row a second value")
_OUT_OF_REACH = Reason(
    "out_of_reach",
    "it moves the prediction, but every row gets the same decision at every value. A check needs "
    "the threshold that is used in practice, or rows on both sides of it",
)


class Unchecked(NamedTuple):
    """A check that could not run."""

    check: Check
    model: Hashable
    reason: Reason
    quote: str = ""  # the model's own error, which may hold anything

    @classmethod
    def after(cls, error: Exception, check: Check, model: Hashable) -> "Unchecked":
        """For an error that came when the model was asked."""
        text = f"asking the model raised {type(error).__name__}"
        return cls(check, model, Reason("error", text, "audit_model shows where"), str(error))

    @property
    def said(self) -> str:
        """A sentence with the quote, if there is one."""
        return self.quote and f"It said: “{self.quote}”"


class _Wording(NamedTuple):
    headline: str
    detail: str
    case_ending: str = ""


def verdict(answer: Answer | Unchecked) -> Finding:
    """The finding of one check of one output."""
    if isinstance(answer, Unchecked):
        return _not_checked(answer)
    check = answer.check
    coverage = answer.coverage
    table = answer.worst_first
    if reason := why_nothing_was_tried(answer):
        return _not_checked(Unchecked(check, answer.model, reason), answer.n_rows)

    word = _reversals if check.kind == "monotone" else _flips if answer.decision else _moves
    headline, detail, case_ending = word(answer, table)
    if check.max_share:
        whole = "rows" if answer.weights is None else "weight"
        detail += f" Up to {100 * check.max_share:.12g}% of the {whole} may do so."
        if len(table) and (answer.weights is not None or answer.n_tried < answer.n_rows):
            detail += f" These are {100 * answer.share:.3g}% of the {whole} tried."
    case = None
    if len(table):
        position = answer.rows.in_x(table["position"].iloc[0])
        case = Case(str(position), case_ending, exact_text(table.index[0]))
    return Finding(
        check=check.kind,
        status=_status(answer),
        headline=headline,
        detail=detail,
        covers=_covers(answer),
        feature=check.feature.name,
        model=answer.model,
        output=answer.output,
        n_rows=len(table),
        of_rows=answer.n_rows,
        is_exact=coverage.is_exact,
        gist=None if len(table) else _gist(answer, detail),
        particulars=_range(answer),
        case=case,
        stretch=answer.worst_values,
        rows=table["position"].to_numpy(),
    )


def _gist(answer: Answer, explanation: str) -> Gist | None:
    """For a check of a direction that found nothing, to be said once for several outputs."""
    check = answer.check
    if check.kind != "monotone":
        return None
    verb = "fall" if check.direction > 0 else "rise"
    scope = "" if answer.coverage.is_exact else ", at the values tried"
    lead = f"These never {verb}{_beyond(answer)} as {check.feature.name} grows{scope}:"
    return Gist(lead, f"the {answer.quantity}", explanation=explanation)


def why_nothing_was_tried(answer: Answer) -> Reason | None:
    """Why finding no offender says nothing, if none was found and it does not."""
    if len(answer.offenders):
        return None
    if answer.coverage.is_single:
        return _ONE_VALUE
    if not answer.n_judged:
        return _NO_PREDICTION
    if not answer.n_tried:
        return _NO_SECOND_VALUE
    return _OUT_OF_REACH if answer.is_out_of_reach else None


def _not_checked(unchecked: Unchecked, of_rows: int = 0) -> Finding:
    """The finding that a check could not run, and why."""
    check, model, reason, _ = unchecked
    return Finding(
        check=check.kind,
        status="unchecked",
        headline=f"{check.feature.name} could not be checked.",
        detail=words.sentence(reason.text),
        particulars=unchecked.said,
        feature=check.feature.name,
        model=model,
        of_rows=of_rows,
    )


def _status(answer: Answer) -> Status:
    """Whether too many rows offend, and if not, whether everything was looked at."""
    if answer.has_failed:
        return "failed"
    lacks_rows = answer.n_rows < answer.n_given or answer.n_with_gaps or answer.n_unlimited
    coverage = answer.coverage
    is_mostly_untried = 2 * answer.n_tried < answer.n_rows
    if lacks_rows or is_mostly_untried or coverage.shortfall or answer.n_omitted_outputs:
        return "partial"
    if coverage.is_exact:
        return "passed"
    return "searched" if coverage.method == "search" else "partial"


def _reversals(answer: Answer, table: pd.DataFrame) -> _Wording:
    """The words of a check of a direction."""
    name = answer.check.feature.name
    way, verb = ("increasing", "falls") if answer.check.direction > 0 else ("decreasing", "rises")
    rule = f"It is required to be {way} in {name}."
    if not len(table):
        claim = f"The {answer.quantity} never {verb}{_beyond(answer)} as {name} grows"
        return _Wording(_qualified(claim, answer), rule)
    worst = table.iloc[0]
    return _Wording(
        f"The {answer.quantity} {verb} by up to {number(worst['size'])} as {name} grows.",
        f"{rule} It {verb}{_beyond(answer)} {_how_often(answer)}.",
        f", between {worst['short_start']} and {worst['short_end']}",
    )


def _moves(answer: Answer, table: pd.DataFrame) -> _Wording:
    """The words of a check of a protected feature, for a model that decides nothing."""
    name = answer.check.feature.name
    note = "No threshold was given, so no decisions are counted."
    if not len(table):
        claim = f"{name} alone does not move the {answer.quantity}{_beyond(answer)}"
        return _Wording(_qualified(claim, answer), note)
    return _Wording(
        f"{name} alone moves the {answer.quantity} by up to {number(table['size'].max())}.",
        f"It does so{_beyond(answer)} {_how_often(answer)}. {note}",
    )


def _flips(answer: Answer, table: pd.DataFrame) -> _Wording:
    """The words of a check of a protected feature against the model's decision."""
    name = answer.check.feature.name
    detail = f"The decision is {answer.decision}."
    if not len(table):
        return _Wording(_qualified(f"{name} alone never changes the decision", answer), detail)
    counts = table.value_counts(["before", "after"]).sort_index()
    counts = counts.sort_values(ascending=False, kind="stable")
    names = answer.outcome_names
    changes = [
        f"{count:,} from {names[before]} to {names[after]}"
        for (before, after), count in counts.items()
        if before in names and after in names
    ][:2]
    if changes:
        more = ", among others" if len(counts) > len(changes) else ""
        detail += f" Another value of {name} takes {' and '.join(changes)}{more}."
    before, after = (exact_text(table[side].iloc[0]) for side in ("observed", "value"))
    return _Wording(
        f"{name} alone can flip the decision for {words.share_of_rows(len(table), answer.n_rows)}.",
        detail,
        f": {before} to {after}" if answer.coverage.method == "levels" else "",
    )


def _covers(answer: Answer) -> str:
    """Which rows and values the check saw."""
    coverage = answer.coverage
    sentences = [
        words.rows_covered(answer.n_rows, answer.n_given, answer.n_with_gaps),
        words.outputs_omitted(answer.n_omitted_outputs),
        _values_tried(answer),
    ]
    if dummies := answer.check.feature.dummies:
        sentences.append(f"Its {len(dummies)} dummy columns are changed together.")
    if answer.n_unlimited:
        rows = words.counted(answer.n_unlimited, "row")
        sentences.append(f"A limit is missing for {rows}, where nothing is tried.")
    if n_held := answer.n_judged - answer.n_tried:
        sentences.append(f"The limits leave {words.counted(n_held, 'row')} no second value.")
    if coverage.shortfall:
        sentences.append(f"This is not the whole answer: {coverage.shortfall.text}.")
    return " ".join(filter(None, sentences))


def _values_tried(answer: Answer) -> str:
    """A sentence on the values that were tried, and whether they prove anything of the others."""
    coverage = answer.coverage
    limits = coverage.limits
    within = " within the limits" if limits.is_given else ""
    if isinstance(coverage.span, list):
        tried = words.counted(
            len(coverage.span if limits.levels is None else limits.levels), "level"
        )
        return f"Exact for {tried}." if coverage.is_exact else f"Tries {tried}."
    if coverage.is_exact and coverage.n_levels:
        return f"Exact for the {words.counted(coverage.n_levels, 'level')} that it has."
    if coverage.is_exact:
        return f"Exact for every value{within or ' in the range'}."
    if coverage.method == "search":
        return f"Searched{within or ' over the range'}, so a very narrow fault could hide."
    return f"Tries the values of the grid{within}, and none between them."


def _range(answer: Answer) -> str:
    """A sentence with the ends of a number's range."""
    if isinstance(answer.coverage.span, list):
        return ""
    low, high = map(level_text, answer.coverage.span)
    return f"The range of {answer.check.feature.name} is {low} to {high}."


def _qualified(claim: str, answer: Answer) -> str:
    """A sentence that denies something, of no more values than were covered."""
    return f"{claim}." if answer.coverage.is_exact else f"{claim}, at the values tried."


def _beyond(answer: Answer) -> str:
    return f" by more than {answer.check.tolerance:.12g}" if answer.check.tolerance else ""


def _how_often(answer: Answer) -> str:
    """For how many rows the prediction moves, and how far."""
    sizes = answer.offenders["size"]
    among = words.share_of_rows(len(sizes), answer.n_rows)
    return f"for {among}, typically by {number(sizes.median())}"
