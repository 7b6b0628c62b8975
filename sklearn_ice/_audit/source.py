"""Where an audit gets its curves: from a model, or from a stored result."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._audit.checks import Check
from sklearn_ice._audit.deciders import Decider
from sklearn_ice._audit.limits import Limits
from sklearn_ice._audit.rounding import Rounding
from sklearn_ice._audit.scan import Scan
from sklearn_ice._data import Rows, Table
from sklearn_ice._features import Schema
from sklearn_ice._result import Decision, Quantity, Reason


class CannotCheck(ValueError):
    """The source lacks what a check needs."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


class Channels(NamedTuple):
    """What a check reads at every point: some outputs, and then perhaps predicted labels."""

    outputs: list[int]  # among those of the source
    targets: list[int]  # the channels that were asked about
    deciders: list[Decider]
    has_labels: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Coverage:
    """Which values a check tries, and how much they prove."""

    method: str  # how they are chosen: an axis's origin, "corners" or "search"
    is_exact: bool  # whether the answer holds for every value between them too
    span: Any  # a tuple of the lowest and the highest value, or a list of all the levels
    is_single: bool  # whether there is only one value to try
    n_levels: int = 0  # if only those are tried
    limits: Limits
    shortfall: Reason | None = None  # why this is not the whole answer

    def joined(self, other: "Coverage") -> "Coverage":
        """What holds of both, for rows that two models share out: the weaker claim."""
        weaker = other if self.is_exact and not other.is_exact else self
        span = weaker.span
        if isinstance(self.span, tuple) and isinstance(other.span, tuple):
            span = min(self.span[0], other.span[0]), max(self.span[1], other.span[1])
        return replace(
            weaker,
            span=span,
            is_single=self.is_single and other.is_single,
            shortfall=self.shortfall or other.shortfall,
        )


class Scans(NamedTuple):
    batches: Iterable[Scan]  # of all the rows in turn, to be read once
    rounding: Rounding
    coverage: Coverage


@dataclass(eq=False, kw_only=True)
class Source(ABC):
    """One model's outputs for some rows of X."""

    model: Hashable  # its name among several
    schema: Schema
    reference: Table
    rows: Rows
    weights: np.ndarray | None
    quantity: Quantity
    output_names: list[str]
    targets: list[int]  # the outputs to check
    are_targets_named: bool  # by the user
    decision: Decision  # as a rule on the targets, or on all the classes
    n_omitted_outputs: int = 0  # that the model has, and that cannot be checked here

    @property
    def is_random(self) -> bool:
        """Whether two identical calls of the model gave different numbers."""
        return self.quantity.is_random

    def parts(self) -> Sequence["Source"]:
        """Sources that share out the rows, each with one fitted model and its own decision."""
        return [self]

    def label_deciders(self, outputs: list[int], targets: list[int] | None) -> list[Decider]:
        """Deciders that read the model's own `predict` after these outputs, if it can be asked."""
        return []

    @abstractmethod
    def scans(self, check: Check, channels: Channels) -> Scans:
        """Every row's curve along the checked feature. May raise CannotCheck."""
