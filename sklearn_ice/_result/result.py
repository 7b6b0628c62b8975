"""The result of one call for one model."""

import copy
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_ice._files import Target
from sklearn_ice._messages import check_switch, listing, matching_targets, unknown
from sklearn_ice._result.axis import Axis
from sklearn_ice._result.curves import Curves, Surface, averaged_anew, take
from sklearn_ice._result.decision import Decision
from sklearn_ice._result.long_table import long_table
from sklearn_ice._result.migrations import Untrimmed, result_fields
from sklearn_ice._result.notebook import as_html, overview
from sklearn_ice._result.outcomes import Grouping
from sklearn_ice._result.part import FrozenDict, Part
from sklearn_ice._result.privacy import for_storage
from sklearn_ice._result.reason import Reason
from sklearn_ice._result.setting import Entry, Output, Quantity, Sample, Scope
from sklearn_ice._result.storage import load_part, save_part


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ICEResult(Part, Mapping[Hashable, Curves]):
    """A read-only mapping from feature name to :class:`Curves`. It holds no model.

    Attributes
    ----------
    output_names : list of str
        The classes or outputs along the first axis of every array.
    response_method : str
        What the curves show: ``"predict"``, ``"predict_proba"``, ``"decision_function"``,
        ``"log_odds"`` or ``"log"``.
    row_indices : ndarray of shape (n_rows,)
        Positions in `X` of the kept rows, ascending, the same for every feature. A row that several
        splits of a cross-validation held out is there once for each.
    rows : table
        A copy of those rows, in the container of `X`.
    prediction : ndarray of shape (n_outputs, n_rows)
        The prediction for each kept row as it stands.
    method : str
        The engine that ran: ``"trees"``, ``"linear"``, ``"kernel"``, ``"network"`` or
        ``"brute"``, for example. If several did, their names are joined with ``+``.
    fallback_reason : str or None
        Why ``method="auto"`` had to call the model on every point.
    skipped : dict
        The columns that ``features=None`` left out, each with the reason.
    omitted : dict
        The features that could be varied but were not computed, as when a figure has room for
        only the strongest; each with the reason.
    pairs : dict
        From each pair of features that was asked for to its :class:`Surface`.
    provenance : dict
        The ``"model"``'s class, the ``"versions"`` of the libraries, the ``"options"``, and the
        number of ``"rows"`` that were ``"given"``, ``"evaluated"`` and ``"kept"``.

    See Also
    --------
    individual_conditional_expectation : Makes one.
    ICEDisplay, ICEReport : Show one.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn_ice import individual_conditional_expectation
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = individual_conditional_expectation(Ridge().fit(X, y), X, ["bmi", "bp"])
    >>> result
    ICEResult(features=['bmi', 'bp'], outputs=['prediction'], n_rows=442, method='linear')
    >>> result["bmi"]
    Curves(n_outputs=1, n_rows=442, n_grid=100)
    """

    curves: dict[Hashable, Curves]
    pairs: dict[Entry, Surface] = field(default_factory=dict)
    outputs: tuple[Output, ...]
    quantity: Quantity
    decision: Decision
    sample: Sample
    scope: Scope
    method: str
    fallback_reason: str | None
    left_out: dict[Hashable, Reason]  # the features that are `skipped` or `omitted`
    # The model's class, the versions and the options, as JSON would hold them.
    call: dict[str, Any]
    grouping: Grouping | None = None
    untrimmed: Untrimmed | None = None  # only in a result that release 0.2 stored

    # Mapping compares values, which is ambiguous for arrays.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __post_init__(self) -> None:
        super().__post_init__()
        shapes = {curves.own.shape for curves in self.values()}
        if shapes != {(len(self.outputs), len(self.sample))}:
            raise ValueError(f"The curves do not fit the result's outputs and rows: {shapes}.")

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__init__(**result_fields(state))  # type: ignore[misc]

    def _fields(self) -> dict[str, Any]:
        sample, curves = for_storage(self.sample, self.curves)
        return super()._fields() | {"sample": sample, "curves": curves}

    def __getitem__(self, feature: Hashable) -> Curves:
        if feature in self.curves:
            return self.curves[feature]
        for name, curves in self.curves.items():
            if str(name) == feature:
                return curves
        schema = self.sample.schema
        if feature in schema and (group := schema.group_of(schema[feature]).name) in self.curves:
            return self.curves[group]  # a dummy stands for its feature
        if feature in self.skipped:
            raise KeyError(f"Feature {feature!r} was skipped: {self.skipped[feature]}.")
        if feature in schema:
            reason = self.omitted.get(feature, "it was not asked for")
            raise KeyError(f"Feature {feature!r} was not computed: {reason}. Name it in features.")
        raise KeyError(unknown("feature", feature, self.curves))

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.curves)

    def __len__(self) -> int:
        return len(self.curves)

    def __repr__(self) -> str:
        return (
            f"ICEResult(features=[{listing(self, 5)}], outputs=[{listing(self.output_names, 5)}], "
            f"n_rows={len(self.sample)}, method={self.method!r})"
        )

    def _repr_html_(self) -> str:
        noun = self.quantity.described(self.output_names[0] if len(self.outputs) == 1 else None)
        caption = f"ICEResult: the {noun} for {len(self.sample):,} rows, by {self.method!r}"
        return as_html(caption, overview(self.curves, self.output_names))

    @property
    def output_names(self) -> list[str]:
        return [output.name for output in self.outputs]

    @property
    def response_method(self) -> str:
        return self.quantity.response

    @property
    def row_indices(self) -> np.ndarray:
        return self.sample.positions_in_x

    @property
    def rows(self) -> Any:
        return self.sample.rows

    @property
    def prediction(self) -> np.ndarray:
        return next(iter(self.curves.values())).own

    @property
    def skipped(self) -> dict[Hashable, str]:
        reasons = self.left_out.items()
        return FrozenDict({name: str(why) for name, why in reasons if why.code != "no_room"})

    @property
    def omitted(self) -> dict[Hashable, str]:
        reasons = self.left_out.items()
        return FrozenDict({name: str(why) for name, why in reasons if why.code == "no_room"})

    @property
    def provenance(self) -> dict[str, Any]:
        sample = self.sample
        rows = {"given": sample.kept.n_in_x, "evaluated": sample.n_evaluated, "kept": len(sample)}
        return copy.deepcopy(self.call) | {"rows": rows}

    def select(self, features: Any = None, target: Any = None, rows: Any = None) -> Self:
        """A result with only some of the features, outputs or rows.

        Parameters
        ----------
        features : list of names, positions or pairs of them, default=None
            The features to keep, in this order. Pairs among them are kept too.
        target : class label, output or list of them, default=None
            The outputs to keep.
        rows : list of int, boolean mask or slice, default=None
            Positions in `X`, a mask over `X` or over the kept rows, or a slice of the kept rows.
            The averages become those of these rows. Pairs, outcomes and accumulated local effects
            need the model for that, so they are dropped.

        Returns
        -------
        ICEResult

        Examples
        --------
        >>> from sklearn_ice import individual_conditional_expectation
        >>> X = [[0.0, 10.0], [1.0, 20.0], [1.0, 40.0]]
        >>> result = individual_conditional_expectation(lambda X: X.sum(axis=1), X)
        >>> result.select("x0", rows=[1, 2])["x0"].average
        array([[30., 31.]])
        """
        result = self if features is None else self._with_features(features)
        result = result if target is None else result._with_target(target)
        return result if rows is None else result._with_rows(self.sample.selected(rows))

    def to_frame(self, *, typed: bool = False) -> pd.DataFrame:
        """Every point of every curve, as a long table.

        Parameters
        ----------
        typed : bool, default=False
            Give every column one type, as Parquet and databases need. ``value`` then holds only
            numbers, and other grids go to the columns ``level`` (as text), ``time`` (in UTC if
            there is a time zone) and ``duration``. Names, and labels of mixed types, become text.

        Returns
        -------
        DataFrame
            Columns ``feature``, ``output``, ``row`` (the index label in `X`, or the position),
            ``value`` (of the feature) and ``prediction``.

        Examples
        --------
        >>> from sklearn_ice import individual_conditional_expectation
        >>> X = [[0.0, 10.0], [1.0, 20.0]]
        >>> individual_conditional_expectation(lambda X: X.sum(axis=1), X, ["x0"]).to_frame()
          feature      output  row  value  prediction
        0      x0  prediction    0    0.0        10.0
        1      x0  prediction    0    1.0        11.0
        2      x0  prediction    1    0.0        20.0
        3      x0  prediction    1    1.0        21.0
        """
        check_switch("typed", typed)
        return long_table(self.curves, self.output_names, self.sample.index, typed)

    def save(self, path: Target) -> None:
        """Write one zip file of JSON and NumPy arrays, with no pickle in it.

        The file holds the kept rows and a sample of the reference data, but only in the columns
        that the model reads or that you named. A selection of rows holds no others.
        A value or dtype that it could not give back raises a ValueError, and nothing is written.

        Parameters
        ----------
        path : str, path or open binary file
            A file is replaced whole or not at all, and keeps its permissions.
        """
        save_part(self, path)

    @classmethod
    def load(cls, path: Target) -> Self:
        """Open a file written by :meth:`save`. Nothing in it is run as code.

        Parameters
        ----------
        path : str, path or open binary file
            The file.

        Returns
        -------
        ICEResult
            Its ``rows`` are in the container that was saved, except that polars and pyarrow
            frames come back as pandas frames.
        """
        return load_part(cls, path)

    def name_of(self, feature: Any) -> Hashable:
        """The key of a feature that is given by name or by position."""
        schema = self.sample.schema
        is_key = isinstance(feature, Hashable) and feature in self.curves
        if not is_key and (feature in schema or isinstance(feature, Integral)):
            named = schema[feature]
            feature = (named if named.name in self.curves else schema.group_of(named)).name
        try:
            self[feature]
        except (KeyError, TypeError) as error:
            raise ValueError(f"No curves in this result. {error.args[0]}") from None
        return feature

    def axes_of(self, entry: Entry) -> list[Axis]:
        """The axis of a feature, or of each side of a pair."""
        steps = self.pairs[entry].steps if entry in self.pairs else None
        return [steps if steps and name not in self.curves else self[name].axis for name in entry]

    def outputs_of(self, target: Any) -> list[int]:
        """The positions of the outputs that `target` names, or of all."""
        if target is None:
            return list(range(len(self.outputs)))
        return matching_targets(target, self.outputs)

    def trimmed(self, outputs: Sequence[int] | None = None, rows: np.ndarray | None = None) -> Self:
        """Some outputs and kept rows. The averages still cover every evaluated row."""
        outputs = range(len(self.outputs)) if outputs is None else outputs
        kept = slice(None) if rows is None else rows
        return replace(
            self,
            curves={name: take(curves, outputs, kept) for name, curves in self.items()},
            pairs={
                pair: replace(surface, average=surface.average[list(outputs)])
                for pair, surface in self.pairs.items()
            },
            outputs=tuple(self.outputs[i] for i in outputs),
            decision=self.decision.take(outputs),
            sample=self.sample if rows is None else self.sample.take(rows),
            grouping=self.grouping and replace(self.grouping, codes=self.grouping.codes[kept]),
            untrimmed=None,
        )

    def _key_of(self, side: Any) -> Hashable:
        """As `name_of`, for a side of a pair, which may be the steps."""
        is_step = isinstance(side, str) and any(side in pair for pair in self.pairs)
        return side if is_step else self.name_of(side)

    def _with_features(self, features: Any) -> Self:
        schema = self.sample.schema
        entries = [
            tuple(map(self._key_of, entry)) if schema.is_pair(entry) else (self.name_of(entry),)
            for entry in schema.entries(features)
        ]
        if absent := [entry for entry in entries if len(entry) != 1 and entry not in self.pairs]:
            raise ValueError(
                f"The pair {listing(absent)} was not computed. Name it in features when you "
                "compute."
            )
        curves = {name: self[name] for entry in entries for name in entry if name in self.curves}
        pairs = {
            pair: one
            for pair, one in self.pairs.items()
            if self.curves.keys() & pair <= set(curves)
        }
        entries += [pair for pair in pairs if pair not in entries]
        return replace(
            self,
            curves=curves,
            pairs=pairs,
            sample=self.sample.naming(map(schema.named, curves)),
            scope=replace(self.scope, entries=tuple(entries), features_were_named=True),
            left_out={name: self.left_out[name] for name in self.skipped},
            untrimmed=None,
        )

    def _with_target(self, target: Any) -> Self:
        chosen = self.outputs_of(target)
        n_all = len(self.outputs) + self.scope.n_unasked_outputs + self.scope.n_omitted_outputs
        scope = replace(
            self.scope,
            outputs_were_named=True,
            n_omitted_outputs=0,
            n_unasked_outputs=n_all - len(chosen),
        )
        return replace(self.trimmed(chosen), scope=scope)

    def _with_rows(self, rows: np.ndarray) -> Self:
        if len(rows) == len(self.sample) == self.sample.n_evaluated:
            return self
        weights = self.sample.weights
        if not len(rows) or (weights is not None and not weights[rows].any()):
            raise ValueError("rows selects no kept row that has any weight. Select at least one.")
        few = self.trimmed(rows=rows)
        singles = dict.fromkeys(
            (name,) for entry in self.scope.entries for name in entry if name in self.curves
        )
        return replace(
            few,
            curves={name: averaged_anew(one, few.sample.weights) for name, one in few.items()},
            pairs={},
            grouping=None,
            sample=replace(few.sample, n_evaluated=len(rows), is_selection=True),
            scope=replace(self.scope, entries=tuple(singles)),
        )
