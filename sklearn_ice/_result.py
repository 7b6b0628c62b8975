"""Results: plain data, with no model in it.

Users pickle these two classes, so their module, names and fields are a stored format.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from sklearn_ice._messages import listing, unknown
from sklearn_ice._slopes import smooth_slopes

Centring = bool | Literal["average", "observed"]


def check_centring(how: Any, anchor: Any) -> None:
    is_named = isinstance(how, str) and how in ("average", "observed")
    if not (is_named or isinstance(how, bool | np.bool_)):
        raise ValueError(f"centered must be False, True, 'average' or 'observed'; got {how!r}.")
    if not (isinstance(anchor, Real) and 0 <= float(anchor) <= 1):
        raise ValueError(
            f"anchor is a place along the grid, from 0 (first point) to 1 (last); got {anchor!r}."
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Curves:
    """The ICE curves of one feature, as found in an :class:`ICEResult`.

    Attributes
    ----------
    grid_values : ndarray of shape (n_grid,)
        The values that the model saw. A missing value, if any, comes last. For a group of
        dummy columns, the name of the column that was set.
    individual : ndarray of shape (n_outputs, n_rows, n_grid)
        One curve per kept row.
    average : ndarray of shape (n_outputs, n_grid)
        The partial dependence: the weighted mean curve of every evaluated row, kept or not.
    observed : ndarray of shape (n_rows,)
        Each kept row's own value of the feature.
    is_categorical : bool
        Whether the grid holds levels, not points on a scale.

    Examples
    --------
    >>> from sklearn_ice import individual_conditional_expectation
    >>> X = [[0.0, 1.0], [1.0, 2.0], [2.0, 3.0]]
    >>> curves = individual_conditional_expectation(lambda X: X[:, 0] * X[:, 1], X)["x0"]
    >>> curves.grid_values
    array([0., 1., 2.])
    >>> curves.individual[0]
    array([[0., 1., 2.],
           [0., 2., 4.],
           [0., 3., 6.]])
    >>> curves.average
    array([[0., 2., 4.]])
    """

    grid_values: np.ndarray
    individual: np.ndarray
    average: np.ndarray
    observed: np.ndarray
    is_categorical: bool

    # The grid as floats (ranks for levels, days for time), without the missing point.
    _positions: np.ndarray
    # "float", "integer", "datetime", "duration" or "level".
    _kind: str
    _deciles: np.ndarray | None
    # Where the curves jump, with both ends, if each grid point stands for a whole interval.
    _edges: np.ndarray | None
    # Each row's own prediction (n_outputs, n_rows), and their mean (n_outputs,).
    _own: np.ndarray
    _own_average: np.ndarray
    # Mean over 3 or more exclusive classes of the log probability (n_rows, n_grid). It tells
    # softmax from interaction when only some of the classes were asked for.
    _mean_log_probability: np.ndarray | None

    def __post_init__(self) -> None:
        for array in (self.grid_values, self.individual, self.average, self.observed):
            array.flags.writeable = False

    def __repr__(self) -> str:
        n_outputs, n_rows, n_grid = self.individual.shape
        return f"Curves({n_outputs=}, {n_rows=}, {n_grid=})"

    @property
    def _has_missing(self) -> bool:
        return len(self._positions) < len(self.grid_values)

    @property
    def _ascending(self) -> np.ndarray:
        """The grid points from lowest to highest, since a custom grid may come in any order."""
        return np.argsort(self._positions, kind="stable")

    def centered(self, how: Centring = True, anchor: float = 0) -> "Curves":
        """Shift each curve so that shapes can be compared.

        Parameters
        ----------
        how : bool, "average" or "observed", default=True
            ``True``: every curve is 0 at the anchor. ``"average"``: every curve meets the
            average at the anchor. ``"observed"``: 0 is each row's own prediction.
        anchor : float, default=0
            The pinned point, from 0 (the first grid point) to 1 (the last).

        Returns
        -------
        Curves

        Examples
        --------
        >>> from sklearn_ice import individual_conditional_expectation
        >>> X = [[0.0, 10.0], [1.0, 20.0]]
        >>> curves = individual_conditional_expectation(lambda X: X.sum(axis=1), X)["x0"]
        >>> curves.centered().individual[0]
        array([[0., 1.],
               [0., 1.]])
        """
        check_centring(how, anchor)
        if not how:
            return replace(self)
        if how == "observed":
            shift, average_shift = self._own, self._own_average
        else:
            pinned = round(anchor * (len(self._positions) - 1))
            shift, average_shift = self.individual[..., pinned], self.average[:, pinned]
        level = average_shift if how == "average" else np.zeros_like(average_shift)
        return replace(
            self,
            individual=self.individual - shift[..., None] + level[:, None, None],
            average=self.average - (average_shift - level)[:, None],
            _own=self._own - shift + level[:, None],
            _own_average=self._own_average - (average_shift - level),
        )

    def derivative(self) -> "Curves":
        """Smoothed slope of each curve, per unit of the feature (per day for time).

        For levels it is the change from the previous level, and 0 at the first. The missing
        point has no slope and holds NaN.

        Returns
        -------
        Curves

        Examples
        --------
        >>> from sklearn_ice import individual_conditional_expectation
        >>> X = [[0.0, 2.0], [1.0, -2.0], [4.0, 2.0]]
        >>> curves = individual_conditional_expectation(lambda X: X[:, 0] * X[:, 1], X)["x0"]
        >>> curves.derivative().individual[0].round(6)
        array([[ 2.,  2.,  2.],
               [-2., -2., -2.],
               [ 2.,  2.,  2.]])
        """
        n_points = len(self._positions)

        def slopes(curves: np.ndarray) -> np.ndarray:
            result, regular = np.full(curves.shape, np.nan), curves[..., :n_points]
            result[..., :n_points] = (
                np.diff(regular, prepend=regular[..., :1])
                if self.is_categorical
                else smooth_slopes(self._positions, regular, self._edges)
            )
            return result

        return replace(
            self,
            individual=slopes(self.individual),
            average=slopes(self.average),
            _edges=None,
            _own=np.zeros_like(self._own),
            _own_average=np.zeros_like(self._own_average),
        )

    def _select(self, outputs: Sequence[int], rows: np.ndarray) -> "Curves":
        cells = np.ix_(np.array(outputs), rows)
        mean_log = self._mean_log_probability
        return replace(
            self,
            individual=self.individual[cells],
            average=self.average[list(outputs)],
            observed=self.observed[rows],
            _own=self._own[cells],
            _own_average=self._own_average[list(outputs)],
            _mean_log_probability=None if mean_log is None else mean_log[rows],
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ICEResult(Mapping[Hashable, Curves]):
    """A read-only mapping from feature name to :class:`Curves`. It pickles and holds no model.

    Attributes
    ----------
    output_names : list of str
        The classes or outputs along the first axis of every array.
    response_method : str
        What the curves show: ``"predict"``, ``"predict_proba"``, ``"decision_function"``
        or ``"log_odds"``.
    row_indices : ndarray of shape (n_rows,)
        Positions in `X` of the kept rows, ascending, the same for every feature.
    rows : table
        A copy of those rows, in the container of `X`.
    prediction : ndarray of shape (n_outputs, n_rows)
        The prediction for each kept row as it stands.
    method : str
        The engine that ran: ``"trees"``, ``"linear"``, ``"kernel"`` or ``"brute"``. A vote of
        unlike models joins their names with ``+``.
    fallback_reason : str or None
        Why ``method="auto"`` had to call the model on every point.
    skipped : dict
        The columns that ``features=None`` left out, each with the reason.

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

    output_names: list[str]
    response_method: str
    row_indices: np.ndarray
    rows: Any
    prediction: np.ndarray
    method: str
    fallback_reason: str | None
    skipped: dict[Hashable, str]

    _curves: dict[Hashable, Curves]
    # What `target=` calls each output, besides its name.
    _output_keys: list[Any]
    # "probability", "log-odds", "score", "label", "indicator", "prediction" or "output".
    _scale: str
    # Machine epsilon of the model's own arithmetic.
    _epsilon: float
    # Rows in X; and the index labels and weights of the kept ones.
    _n_source_rows: int
    _index: pd.Index
    _weights: np.ndarray | None
    # A sample of the reference data, and the keyword arguments that describe its columns.
    _reference: Any
    _schema: dict[str, Any]
    # Whether the user chose these, in which case a figure leaves none out.
    _features_were_named: bool
    _outputs_were_named: bool

    # Mapping compares values, which is ambiguous for arrays.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __getitem__(self, feature: Hashable) -> Curves:
        if feature in self._curves:
            return self._curves[feature]
        for name, curves in self._curves.items():
            if str(name) == feature:
                return curves
        if feature in self.skipped:
            raise KeyError(f"Feature {feature!r} was skipped: {self.skipped[feature]}.")
        raise KeyError(unknown("feature", feature, self._curves))

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._curves)

    def __len__(self) -> int:
        return len(self._curves)

    def __repr__(self) -> str:
        return (
            f"ICEResult(features=[{listing(self, 5)}], outputs=[{listing(self.output_names, 5)}], "
            f"n_rows={len(self.row_indices)}, method={self.method!r})"
        )

    def to_frame(self) -> pd.DataFrame:
        """Every point of every curve, as a long table.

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
        names = pd.Index(list(self), tupleize_cols=False)
        # Unlike grids share one column, where no value may turn into another type's.
        is_mixed = len({curves.grid_values.dtype for curves in self.values()}) > 1
        is_numeric = all(curves.grid_values.dtype.kind in "iuf" for curves in self.values())
        parts = []
        for position, curves in enumerate(self.values()):
            output, row, point = np.indices(curves.individual.shape).reshape(3, -1)
            values = pd.Series(curves.grid_values)
            if is_mixed and not is_numeric:
                values = values.astype(object)
            columns = {
                "feature": names.take(np.full(len(row), position)),
                "output": pd.Index(self.output_names).take(output),
                "row": self._index.to_flat_index().take(row),
                "value": values.take(point).reset_index(drop=True),
                "prediction": curves.individual.ravel(),
            }
            parts.append(pd.DataFrame(columns))
        return pd.concat(parts, ignore_index=True)
