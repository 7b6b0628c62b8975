"""The outputs that are drawn, and how each follows from the columns of a prediction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, log_softmax, logit

from sklearn_ice._messages import matching_targets
from sklearn_ice._model.evidence import are_probabilities
from sklearn_ice._model.names import OutputColumn
from sklearn_ice._model.units import Units
from sklearn_ice._result import Quantity

# Far enough from 0 that rounding in a sum of leaves cannot show in the log-odds.
PROBABILITY_FLOOR = 1e-12
PLAIN_SCALES = ("prediction", "output")  # a number in the target's units, as far as we know


@dataclass(frozen=True, kw_only=True)
class Outputs:
    members: tuple[OutputColumn, ...]
    response: str  # what `result.response_method` reports
    scale: str
    # What the columns are turned from: "probability", "logit", or None if shown as they are.
    source: str | None
    softmax_groups: tuple[slice, ...]  # of logits
    width: int  # of the prediction that they are drawn from
    epsilon: float
    is_exclusive: bool  # whether the prediction stands for a distribution over classes
    is_binary: bool
    is_unproven: bool  # whether only the user's word says that these are probabilities
    # See `Quantity`.
    remark: str | None = None
    name: str | None = None
    is_survival: bool = False
    raw: str | None = None
    units: Units | None = None  # to which they are lastly converted

    @classmethod
    def of_labels(cls, width: int) -> "Outputs":
        """The columns of a `predict`, as they are."""
        return cls(
            members=tuple(OutputColumn(f"y{i}", i, i) for i in range(width)),
            response="predict",
            scale="label",
            source=None,
            softmax_groups=(),
            width=width,
            epsilon=0.0,
            is_exclusive=False,
            is_binary=False,
            is_unproven=False,
        )

    def __len__(self) -> int:
        return len(self.members)

    @property
    def is_multiclass(self) -> bool:
        return self.is_exclusive and self.width > 2

    @property
    def has_cliffs(self) -> bool:
        """Whether `extract` can magnify the rounding of what it is given."""
        return self.scale in ("log-odds", "log") and self.source != "logit"

    @property
    def is_affine(self) -> bool:
        """Whether the mean of what `extract` gives is what it gives for the mean."""
        if self.units is not None:
            return False
        if self.source == "logit":
            return self.scale == "log-odds" and not self.softmax_groups
        is_mapped = self.has_cliffs or any(one.label is not None for one in self.members)
        return not (is_mapped or self.is_unproven)

    @property
    def quantity(self) -> Quantity:
        quantity = Quantity(
            response=self.response,
            scale=self.scale,
            epsilon=self.epsilon,
            remark=self.remark,
            name=self.name,
            is_survival=self.is_survival,
            raw=self.raw,
        )
        return quantity if self.units is None else self.units.quantity(quantity)

    def converted(self, function: Callable[[Any], Any], sample: np.ndarray) -> "Outputs":
        """With an `output_transform`. `sample` is a prediction, as `extract` takes it."""
        return replace(self, units=Units.checked(function, self.scale, self.extract(sample)))

    def positions(self, target: Any) -> list[int]:
        if target is None:
            return [1] if self.is_binary else list(range(len(self)))
        return matching_targets(target, self.members)

    def only(self, positions: Sequence[int]) -> "Outputs":
        return replace(self, members=tuple(self.members[i] for i in positions), is_binary=False)

    def matched_to(self, like: "Outputs") -> "Outputs | None":
        """These in the order and under the names of `like`, if they are the same ones."""
        are_plain = self.scale in PLAIN_SCALES and like.scale in PLAIN_SCALES
        if len(self) != len(like) or not (are_plain or self.scale == like.scale):
            return None
        names, wanted = ([one.name for one in x.members] for x in (self, like))
        keys, wanted_keys = ([one.key for one in x.members] for x in (self, like))
        is_unnamed = [f"y{i}" for i in range(len(like))] in (names, wanted)
        if set(names) == set(wanted):
            order = [names.index(name) for name in wanted]
        elif (
            len(like) == 1 or is_unnamed or (keys == wanted_keys and names == list(map(str, keys)))
        ):
            order = list(range(len(like)))  # such as True for 1
        else:
            return None
        members = tuple(
            self.members[i]._replace(name=one.name, key=one.key, aliases=one.aliases)
            for i, one in zip(order, like.members)
        )
        return replace(self, members=members)

    def extract(self, block: np.ndarray) -> np.ndarray:
        """These outputs, from a prediction that has its columns on the first axis."""
        if self.is_unproven and not are_probabilities(values := self._pick(block)):
            raise ValueError(
                "output_scale='probability' does not fit: the model returns values from "
                f"{np.nanmin(values):.3g} to {np.nanmax(values):.3g}. Use 'logit' or 'value'."
            )
        if self.scale == "log" and self.has_cliffs and ((values := self._pick(block)) <= 0).any():
            raise ValueError(
                "response_method='log' needs positive predictions, but one is "
                f"{np.nanmin(values):.3g}. Use response_method='auto', or a narrower grid."
            )
        values = self.transform(block)
        return values if self.units is None else self.units(values)

    def transform(self, block: np.ndarray) -> np.ndarray:
        """`extract` without checks or units, for values that the model may never have returned."""
        if self.source == "logit":
            log_odds = self._pick(_against_the_rest(block, self.softmax_groups))
            link = {"probability": expit, "log": log_expit}.get(self.scale, np.asarray)
            return link(log_odds)
        values = self._pick(block)
        if self.scale == "log-odds":
            floor = max(PROBABILITY_FLOOR, self.epsilon)
            return logit(values.clip(floor, 1 - floor))
        return np.log(values) if self.scale == "log" else values

    def _pick(self, block: np.ndarray) -> np.ndarray:
        columns = [output.column for output in self.members]
        is_plain = not any(one.is_opposite or one.label is not None for one in self.members)
        if is_plain and columns == list(range(columns[0], columns[0] + len(columns))):
            return block[columns[0] : columns[-1] + 1]
        values = np.empty((len(columns), *block.shape[1:]), block.dtype)
        for place, output in enumerate(self.members):
            given, plane = block[output.column], values[place, ...]
            if output.label is not None:
                np.equal(given, output.label, out=plane)
            elif output.is_opposite:
                plane[...] = 1 - given if self.source == "probability" else -given
            else:
                plane[...] = given
        return values

    def mean_log_probability(self, block: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = log_softmax(block, axis=0) if self.source == "logit" else np.log(block)
            return logs.mean(axis=0)


def _against_the_rest(logits: np.ndarray, groups: Sequence[slice]) -> np.ndarray:
    """Each class's log-odds, with no detour through a probability that rounds to 1."""
    log_odds = logits.copy() if groups else logits
    for group in groups:
        shifted = logits[group] - logits[group].max(axis=0)
        is_top = np.zeros(shifted.shape, bool)
        np.put_along_axis(is_top, shifted.argmax(axis=0)[None], True, axis=0)
        odds = np.exp(shifted)
        below_top = odds.sum(axis=0, where=~is_top)
        with np.errstate(divide="ignore"):
            log_odds[group] = shifted - np.log(np.where(is_top, below_top, 1 + below_top - odds))
    return log_odds
