"""The one road through an audit: choose what to read, scan every row, and collect offenders."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._audit import offenders
from sklearn_ice._audit.checks import Check
from sklearn_ice._audit.deciders import Decider, rule_deciders
from sklearn_ice._audit.rounding import Rounding
from sklearn_ice._audit.scan import Scan
from sklearn_ice._audit.source import CannotCheck, Channels, Coverage, Source
from sklearn_ice._data import Rows
from sklearn_ice._data.column import Column, joined
from sklearn_ice._messages import SAY_THE_SCALE
from sklearn_ice._result import Decision, Reason

_RANDOM = Reason("random", "the model's answers differ from call to call")


@dataclass(eq=False, kw_only=True)
class Answer:
    """The offenders of one check of one output, and what could not be judged."""

    check: Check
    model: Any
    output: int | None  # among the targets; None for all the classes together
    quantity: str  # what that output is, such as "probability of good"
    decision: str | None  # what is decided, if the check is about that
    outcome_names: dict[Any, str]  # of that decision
    coverage: Coverage
    rows: Rows  # that were scanned
    n_omitted_outputs: int
    weights: pd.Series | None  # by position in X
    with_gaps: list[np.ndarray] = field(default_factory=list)  # positions of rows, by batch
    n_judged: int = 0  # rows that have any value to try, with a prediction
    n_tried: int = 0  # those of them that have a second value
    tried_weight: float = 0.0
    n_unlimited: int = 0  # rows whose limit is missing
    lowest: float = np.inf  # of the curves
    highest: float = -np.inf
    decisions: set[Any] = field(default_factory=set)  # some of those that the rows get as they are
    has_moves: bool = False  # whether a prediction moves; known only while all decisions are alike
    batches: list[pd.DataFrame] = field(default_factory=list)

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    @property
    def n_given(self) -> int:
        return self.rows.n_given

    @property
    def n_with_gaps(self) -> int:
        return sum(map(len, self.with_gaps))

    @cached_property
    def offenders(self) -> pd.DataFrame:
        """A line for each offending row, in the order of X."""
        table = pd.concat([one for one in self.batches if len(one)] or self.batches[:1])
        is_sorted = table["position"].is_monotonic_increasing
        return table if is_sorted else table.sort_values("position")

    @cached_property
    def worst_first(self) -> pd.DataFrame:
        return self.offenders.sort_values("size", ascending=False, kind="stable")

    @property
    def worst_values(self) -> Column | None:
        """The feature's values at which the worst row offends, if the check finds any."""
        worst = self.worst_first.iloc[:1]
        ends = [worst[name].to_numpy() for name in ("start", "end", "value") if name in worst]
        return Column(joined(ends)) if len(worst) and ends else None

    @property
    def share(self) -> float:
        """The offenders' share of the weight of the rows that were tried."""
        return self.weight_of(self.offenders["position"].to_numpy()) / (self.tried_weight or 1)

    @property
    def has_failed(self) -> bool:
        """Whether more rows offend than the check allows."""
        most = self.check.max_share
        return self.share > most if most else len(self.offenders) > 0

    @property
    def is_out_of_reach(self) -> bool:
        """Whether the feature moves the prediction, but no curve gets to another decision."""
        return self.has_moves and len(self.decisions) == 1 and not len(self.offenders)

    def weight_of(self, positions: np.ndarray) -> float:
        return len(positions) if self.weights is None else self.weights.loc[positions].sum()

    @property
    def may_be_probability(self) -> bool:
        """Whether no decision is known, but the curves lie from 0 to 1 and on both sides of 0.5."""
        return self.decision is None and 0 <= self.lowest <= 0.5 <= self.highest <= 1


def run_check(source: Source, check: Check) -> list[Answer]:
    """An answer for each decision that the check is about, or else for each output.

    Where no decision is known, any move of the prediction offends. If that fails the check, and the
    values could be probabilities, the rows that cross one half are the ones to tell of.
    """
    answers = _scan(source, check)
    if not any(one.has_failed and one.may_be_probability for one in answers):
        return answers
    at_one_half = _scan(source, replace(check, threshold=0.5))
    return [
        flips if moves.has_failed and moves.may_be_probability and flips.has_failed else moves
        for moves, flips in zip(answers, at_one_half)
    ]


def _scan(source: Source, check: Check) -> list[Answer]:
    """Scan every row, and collect each answer's offenders."""
    answers: list[Answer] = []
    for part in source.parts():
        channels = choose_channels(part, check)
        scans = part.scans(check, channels)
        coverage = scans.coverage
        subjects: Sequence[Decider | int] = channels.deciders or channels.targets
        for answer in answers:
            answer.coverage = answer.coverage.joined(coverage)
        answers = answers or [_new_answer(source, check, channels, coverage, x) for x in subjects]
        for scan in scans.batches:
            for answer, subject in zip(answers, subjects):
                answer.batches.append(_find(check, scan, subject, scans.rounding))
                _count(answer, scan, subject)
                if isinstance(subject, Decider) and not check.is_quick:
                    _note_decisions(answer, scan, subject, scans.rounding)
        for answer in answers if part.is_random else ():  # which is known once it has been asked
            answer.coverage = replace(answer.coverage, is_exact=False, shortfall=_RANDOM)
    if check.threshold is not None and not check.is_quick:
        _check_reached(answers, check.threshold)
    return answers


def choose_channels(source: Source, check: Check) -> Channels:
    """What a check reads, and how it tells a decision from that.

    The user's threshold comes first, then the model's own `predict`, then the rule that its
    outputs stand for. A model that has none of these decides nothing.
    """
    rule = source.decision
    if check.kind == "monotone":
        if source.quantity.raw in ("competing", "unknown"):
            raise ValueError(
                "The model returns several raw outputs. If they are the scores of classes, one may "
                f"rise while its probability falls. {SAY_THE_SCALE}"
            )
        rule = Decision()
    elif check.threshold is not None:
        rule = Decision.above(check.threshold, len(source.targets))
    outputs = list(range(len(source.output_names))) if rule.kind == "winner" else source.targets
    targets = [outputs.index(output) for output in source.targets]
    named = targets if source.are_targets_named else None

    follows_predict = check.kind == "protected" and check.threshold is None
    if follows_predict and (deciders := source.label_deciders(outputs, named)):
        return Channels(outputs, targets, deciders, has_labels=True)
    if rule.kind == "none":
        return Channels(outputs, targets, [])
    if not rule.can_decide(len(outputs)):
        text = "the result's curves do not tell what the model's own predict decides"
        raise CannotCheck(Reason("decision", text, "ask the model itself"))
    names = [source.output_names[output] for output in outputs]
    return Channels(outputs, targets, rule_deciders(rule, source.quantity, names, named))


def _new_answer(
    source: Source, check: Check, channels: Channels, coverage: Coverage, subject: Decider | int
) -> Answer:
    """The answer about a decision or a channel, before any row is seen."""
    decider = subject if isinstance(subject, Decider) else None
    channel = subject.output if isinstance(subject, Decider) else subject
    name = None if channel is None else source.output_names[channels.outputs[channel]]
    return Answer(
        check=check,
        model=source.model,
        output=None if channel is None else channels.targets.index(channel),
        quantity=source.quantity.described(name),
        decision=decider.text if decider else None,
        outcome_names=dict(decider.names) if decider else {},
        coverage=coverage,
        rows=source.rows,
        n_omitted_outputs=source.n_omitted_outputs,
        weights=None
        if source.weights is None
        else pd.Series(source.weights, source.rows.positions),
    )


def _find(check: Check, scan: Scan, subject: Decider | int, rounding: Rounding) -> pd.DataFrame:
    """The offenders among the rows of one scan."""
    if isinstance(subject, Decider):
        return offenders.flips(scan, subject, len(rounding.typical), check)
    if check.kind == "monotone":
        return offenders.reversals(scan, subject, rounding, check)
    return offenders.moves(scan, subject, rounding, check)


def _count(answer: Answer, scan: Scan, subject: Decider | int) -> None:
    """Add to the answer how many rows of a scan could be judged, and how far their curves go."""
    reads: Any = subject.reads if isinstance(subject, Decider) else [subject]
    is_known = np.isfinite(scan.heights[reads]).all(axis=0)
    if answer.check.kind == "protected":  # which is measured from the row's own prediction
        is_known &= np.isfinite(scan.own[reads]).all(axis=0)[:, None]
    answer.with_gaps.append(scan.rows.positions[(scan.is_allowed & ~is_known).any(axis=1)])
    is_judged = (scan.is_allowed & is_known).any(axis=1)
    is_tried = is_judged & _has_second_value(scan, answer.check)
    answer.n_judged += int(is_judged.sum())
    answer.n_tried += int(is_tried.sum())
    answer.tried_weight += answer.weight_of(scan.rows.positions[is_tried])
    answer.n_unlimited += int(np.broadcast_to(scan.limits.is_missing, len(scan.rows)).sum())
    if answer.check.kind == "protected":
        for values in (scan.own[reads], scan.heights[reads]):
            answer.lowest = np.fmin(answer.lowest, np.fmin.reduce(values, None))
            answer.highest = np.fmax(answer.highest, np.fmax.reduce(values, None))


def _has_second_value(scan: Scan, check: Check) -> np.ndarray:
    """For each row, whether the limits leave it anything to compare."""
    low, high = scan.ends
    if check.kind == "monotone":
        return low < high
    has_specials = scan.special_points is not None and not scan.limits.is_given
    return (low < high) | (low != scan.start) | has_specials


def _note_decisions(answer: Answer, scan: Scan, decider: Decider, rounding: Rounding) -> None:
    """Add to the answer which decisions the rows get, and if it is one, whether anything moves."""
    answer.decisions.update(np.unique(decider.decide(scan.own)[decider.is_known(scan.own)])[:2])
    if len(answer.decisions) == 1 and not answer.has_moves:
        outputs = range(len(rounding.typical)) if decider.output is None else [decider.output]
        moves = (offenders.moves(scan, output, rounding, answer.check) for output in outputs)
        answer.has_moves = any(map(len, moves))


def _check_reached(answers: Sequence[Answer], threshold: float) -> None:
    """Raise for a threshold beyond every curve, which would let anything pass."""
    lowest = min(one.lowest for one in answers)
    highest = max(one.highest for one in answers)
    if lowest <= highest and not any(one.lowest <= threshold <= one.highest for one in answers):
        raise ValueError(
            f"threshold={threshold!r} lies outside the curves of "
            f"{answers[0].check.feature.name!r}, which run from {lowest:.4g} to {highest:.4g}, so "
            "no row could flip. Give it on their scale, or leave it out to use the model's own "
            "decision."
        )
