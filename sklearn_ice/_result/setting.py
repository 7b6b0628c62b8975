"""What a result's curves are of: which outputs, on which scale, for which rows."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_ice._data import Rows, Table, as_table
from sklearn_ice._data.rows import is_mask
from sklearn_ice._features import Feature, Schema
from sklearn_ice._messages import listing
from sklearn_ice._result.part import Part

Entry = tuple[Hashable, ...]  # one feature's name, or a pair's
ENGINE_ROUNDING = 1e-12
CLASS_SCALES = ("probability", "log-odds", "score", "indicator")
_NOUNS = {
    "log": "log of prediction",
    "score": "decision function",
    "label": "predicted class",
    "indicator": "prediction",
    "output": "model output",
}


@dataclass(frozen=True)
class Output(Part):
    name: str
    key: Any  # what `target` calls it, besides its name
    aliases: tuple[Any, ...] = ()  # and what else it may


@dataclass(frozen=True, kw_only=True)
class Quantity(Part):
    """What the numbers on the curves are."""

    response: str
    # "probability", "log-odds", "log", "score", "label", "indicator", "prediction" or "output".
    scale: str
    # Machine epsilon of the model's own arithmetic.
    epsilon: float
    # How far a fast engine may have missed a value that the model gives exactly, such as a tie.
    engine_rounding: float = 0.0
    # For one model minus another: their names, and the size of their values, which sets rounding.
    difference_of: tuple[str, str] | None = None
    magnitude: float = 0.0
    remark: str | None = None  # such as "per unit of exposure"
    name: str | None = None  # such as "risk score", where the scale does not say enough
    is_survival: bool = False
    # Of outputs whose scale nobody has declared: "logits" that each stand for a probability,
    # "competing" scores of which the largest wins, or several of an "unknown" kind.
    raw: str | None = None
    is_random: bool = False  # whether two identical calls gave different numbers
    # For a figure or a page: the user's own word for it, and whether that says which output.
    label: str | None = None
    label_names_output: bool = False
    n_splits: int = 0  # of a cross-validation, whose models answer for the rows that they held out

    @property
    def is_probability(self) -> bool:
        return self.scale == "probability" and not self.difference_of

    def title(self, output: str) -> str:
        """An output's name as a heading, such as "class 1"."""
        is_bare = output in ("True", "False") or output.lstrip("-").replace(".", "", 1).isdigit()
        return f"class {output}" if self.scale in CLASS_SCALES and is_bare else output

    def described(self, output: str | None) -> str:
        """The noun, also for one model minus another."""
        if self.difference_of:
            return f"difference in {self.noun(output)} ({' minus '.join(self.difference_of)})"
        return self.noun(output)

    def noun(self, output: str | None, base: str | None = None) -> str:
        """What one model's numbers are, such as "probability of good"."""
        noun = base or _NOUNS.get(self.scale, self.scale)
        noun = noun.replace("prediction", self.name or "prediction")
        noun = self.label or noun
        if output not in (None, "prediction") and not self.label_names_output:
            word = "for" if self.scale in ("score", "output", "log") else "of"
            noun = f"{noun} {word} {self.title(str(output))}"
        return f"{noun} {self.remark}" if self.remark else noun


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sample(Part):
    """The kept rows, and the data that they came from."""

    rows: Any
    positions: np.ndarray  # in X
    index: pd.Index
    weights: np.ndarray | None
    n_given: int
    n_evaluated: int | None  # release 0.1 did not record it
    reference: Any  # a fixed sample of it
    columns: dict[str, Any]  # the arguments of its Schema
    # Positions of the columns that the model reads (None if that was not recorded), of those that
    # it was not seen to read when it was asked, and of those that the user named.
    read: tuple[int, ...] | None = None
    unread: tuple[int, ...] = ()
    named: tuple[int, ...] = ()
    stands_for_inputs: bool = False  # such as windows, which are not kept
    is_selection: bool = False  # whether the user picked these rows from a result
    # What storage has taken out: see `privacy`.
    blanked: tuple[int, ...] = ()
    has_reference: bool = True  # or else the rows stand in for it
    origins: np.ndarray | None = None  # see `Rows`

    def __post_init__(self) -> None:
        super().__post_init__()
        if not len(self.positions) == len(self.index) == self.rows.shape[0]:
            raise ValueError("The rows, their positions and their labels differ in number.")

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def table(self) -> Table:
        return as_table(self.rows)

    @cached_property
    def reference_table(self) -> Table:
        return as_table(self.reference)

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.table, **self.columns)

    @property
    def kept(self) -> Rows:
        has_labels = self.table.has_index
        return Rows(self.positions, self.index, self.n_given, has_labels, origins=self.origins)

    @property
    def positions_in_x(self) -> np.ndarray:
        return self.kept.in_x(self.positions)

    def places_of(self, name: str, positions: Any) -> np.ndarray:
        """Where some rows of X, which the argument `name` gives, are among the kept rows."""
        wanted = self.kept.chosen(name, positions)
        lost = listing(np.unique(self.kept.in_x(np.setdiff1d(wanted, self.positions))))
        if is_mask(positions) and len(positions) == self.kept.n_in_x:
            n_found = len(np.unique(self.kept.in_x(wanted)))
            lost = "that the mask sets" if pd.Series(positions).sum() > n_found else ""
        if lost:
            raise ValueError(
                f"The curves of rows {lost} were not kept. Pass them as highlight to "
                "from_estimator, or compute with subsample=None."
            )
        return np.searchsorted(self.positions, wanted)

    def selected(self, rows: Any) -> np.ndarray:
        """The places among the kept rows that the `rows` of `ICEResult.select` stand for."""
        if isinstance(rows, slice):
            return np.sort(np.arange(len(self))[rows])
        if is_mask(rows):
            return np.searchsorted(self.positions, self.kept.chosen("rows", rows))
        return self.places_of("rows", rows)

    def identifies(self, feature: Feature) -> bool:
        """Whether a feature looks like an identifier, in the reference or in the kept rows."""
        return any(feature.identifies(feature.read(x)) for x in (self.reference_table, self.table))

    def naming(self, features: Iterable[Feature]) -> Self:
        """With more features that the user has named."""
        columns = {j for feature in features for j in feature.columns}
        return replace(self, named=tuple(sorted(columns.union(self.named))))

    def check_stored(self, keys: Any) -> None:
        """Raise if an argument names a feature whose values storage has taken out."""
        for key in keys if isinstance(keys, list) and len(keys) != len(self) else [keys]:
            if key in self.schema and set(self.schema[key].columns) & set(self.blanked):
                raise ValueError(
                    f"The values of {key!r} were not stored, since the model does not read it or "
                    "it looks like an identifier. Pass them as an array, or name it in features."
                )

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            rows=self.table[rows].native,
            positions=self.positions[rows],
            index=self.index.take(rows),
            weights=None if self.weights is None else self.weights[rows],
        )


@dataclass(frozen=True, kw_only=True)
class Scope(Part):
    """What was asked for. Whatever shows a result leaves out nothing that the user picked."""

    entries: tuple[Entry, ...]
    features_were_named: bool
    outputs_were_named: bool
    rows_were_chosen: bool = False
    n_omitted_outputs: int = 0  # that the model has, and that were not computed
    n_unasked_outputs: int = 0  # that `target` left out
    n_ranked_rows: int | None = None  # on which the features were chosen, if they were
