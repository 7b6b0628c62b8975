"""The result of one call for one model."""

import copy
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_ice._files import Target
from sklearn_ice._messages import check_switch, listing, unknown
from sklearn_ice._result import migrations, selection, storage
from sklearn_ice._result.curves import Curves, Surface
from sklearn_ice._result.decision import Decision
from sklearn_ice._result.long_table import long_table
from sklearn_ice._result.outcomes import Grouping
from sklearn_ice._result.part import Part
from sklearn_ice._result.setting import Entry, Output, Quantity, Sample, Scope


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
        Positions in `X` of the kept rows, ascending, the same for every feature.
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
    skipped: dict[Hashable, str]
    omitted: dict[Hashable, str] = field(default_factory=dict)
    # The model's class, the versions and the options, as JSON would hold them.
    call: dict[str, Any]
    grouping: Grouping | None = None
    untrimmed: migrations.Untrimmed | None = None  # only in a result that release 0.2 stored

    # Mapping compares values, which is ambiguous for arrays.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __post_init__(self) -> None:
        super().__post_init__()
        shapes = {curves.own.shape for curves in self.values()}
        if shapes != {(len(self.outputs), len(self.sample))}:
            raise ValueError(f"The curves do not fit the result's outputs and rows: {shapes}.")

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__init__(**migrations.result_fields(state))  # type: ignore[misc]

    def _fields(self) -> dict[str, Any]:
        return super()._fields() | {"sample": self.sample.without_strangers(self.curves)}

    def __getitem__(self, feature: Hashable) -> Curves:
        if feature in self.curves:
            return self.curves[feature]
        for name, curves in self.curves.items():
            if str(name) == feature:
                return curves
        if feature in self.skipped:
            raise KeyError(f"Feature {feature!r} was skipped: {self.skipped[feature]}.")
        if feature in self.sample.schema:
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

    @property
    def output_names(self) -> list[str]:
        return [output.name for output in self.outputs]

    @property
    def response_method(self) -> str:
        return self.quantity.response

    @property
    def row_indices(self) -> np.ndarray:
        return self.sample.positions

    @property
    def rows(self) -> Any:
        return self.sample.rows

    @property
    def prediction(self) -> np.ndarray:
        return next(iter(self.curves.values())).own

    @property
    def provenance(self) -> dict[str, Any]:
        sample = self.sample
        rows = {"given": sample.n_given, "evaluated": sample.n_evaluated, "kept": len(sample)}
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
        return selection.select(self, features, target, rows)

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
        return long_table(self, typed)

    def save(self, path: Target) -> None:
        """Write one zip file of JSON and NumPy arrays, with no pickle in it.

        The file holds the kept rows, and a sample of the reference data without its identifiers.
        A value or dtype that it could not give back raises a ValueError, and nothing is written.

        Parameters
        ----------
        path : str, path or open binary file
            A file is replaced whole or not at all, and keeps its permissions.
        """
        storage.save(self, path)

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
        return storage.load(cls, path)
