"""Validate, choose rows and grids, pick engines, and run them in chunks."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from sklearn_ice._compute.options import Options
from sklearn_ice._compute.progress import Progress
from sklearn_ice._compute.study import Study
from sklearn_ice._result import ICEResult

__all__ = ["Options", "Progress", "Study", "individual_conditional_expectation"]


def individual_conditional_expectation(
    estimator: Any,
    X: Any,
    features: Any = None,
    *,
    target: Any = None,
    response_method: str = "auto",
    output_scale: str = "auto",
    predict_params: Mapping[str, Any] | None = None,
    feature_names: Iterable[Hashable] | None = None,
    target_names: Sequence[Any] | None = None,
    categorical_features: Iterable[Any] | None = None,
    feature_groups: Mapping[Hashable, Sequence[Any]] | None = None,
    grid_resolution: int = 100,
    percentiles: tuple[float, float] = (0.05, 0.95),
    custom_values: Mapping[Any, Any] | None = None,
    grid_method: str = "auto",
    include_missing: bool = False,
    reference: Any = None,
    sample_weight: Any = None,
    subsample: float | None = None,
    max_samples: float | None = None,
    random_state: Any = None,
    method: str = "auto",
    n_jobs: int | None = None,
    verbose: int | None = None,
) -> ICEResult:
    """Compute how each row's prediction changes as one feature at a time is varied.

    Parameters
    ----------
    estimator : object
        A fitted estimator, pipeline, search, native booster or Keras network; anything else
        with ``predict``; or a function of `X`.
    X : table of shape (n_rows, n_columns)
        The rows to explain, as the model takes them: an array, a list of rows, a pandas, polars
        or pyarrow frame, or a sparse matrix.
    features : list of names or positions, default=None
        The features to vary. ``None`` takes every column that can be varied, and names the
        others in ``result.skipped``. An integer that is a valid position is read as one.
    target : class label, output or list of them, default=None
        The classes or outputs to keep. ``None`` keeps all, or for a binary classifier the
        positive class.
    response_method : str, default="auto"
        ``"predict_proba"``, ``"decision_function"``, ``"predict"`` or ``"log_odds"``.
        ``"auto"`` takes the first of these that the model has.
    feature_names : list, default=None
        Names for the columns. By default the frame's own, or ``"x0"``, ``"x1"`` and so on.
    target_names : list of str, default=None
        Names for all the model's classes or outputs, in its order.
    categorical_features : list of names or positions, or boolean mask, default=None
        Columns to treat as levels, besides those with a string, boolean or categorical dtype.
    feature_groups : dict, default=None
        Dummy columns to vary as one feature, such as ``{"size": ["size_s", "size_m"]}``. If
        some rows have none of them set, that is a level too, named ``"(none)"``.
    grid_resolution : int, default=100
        The most points in a numeric grid.
    percentiles : tuple of two floats, default=(0.05, 0.95)
        The ends of a numeric grid, as quantiles.
    custom_values : dict, default=None
        Grids of your own, by feature name or position. The column's dtype must hold them.
    grid_method : str, default="auto"
        ``"uniform"`` spaces points evenly, and ``"quantile"`` by quantile. ``"auto"`` is
        scikit-learn's rule: the distinct values if there are fewer than `grid_resolution`,
        otherwise uniform. ``"splits"`` takes one point between each two thresholds of a tree
        model, over the whole axis, so that the curve is the entire function.
    include_missing : bool, default=False
        Add a missing value as a last grid point, wherever the column's dtype can hold one.
    reference : table, default=None
        The data that grids, deciles and support come from. By default `X`.
    sample_weight : array-like of shape (n_rows,), default=None
        Weights of the rows in the average.
    subsample : int or float, default=None
        The number or share of curves to keep. The average still covers every evaluated row.
    max_samples : int or float, default=None
        The number or share of rows to evaluate at all.
    random_state : int, RandomState or Generator, default=None
        Seeds the choice of rows.
    method : str, default="auto"
        The engine: ``"trees"``, ``"linear"``, ``"kernel"``, or ``"brute"`` to call the model on
        every point. One named here raises if it cannot serve.
    n_jobs : int, default=None
        Threads for the tree engine (all cores by default), or joblib workers for ``"brute"``.
    verbose : bool, default=None
        ``None`` shows a progress bar after two seconds, on a terminal or in a notebook.
        ``True`` shows it at once and anywhere, ``False`` never.

    Returns
    -------
    ICEResult
        A mapping from feature name to :class:`Curves`.

    See Also
    --------
    ICEDisplay.from_estimator : Compute and draw in one call.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_ice import individual_conditional_expectation
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = LogisticRegression(max_iter=1000).fit(X, y)
    >>> curves = individual_conditional_expectation(model, X)["petal length (cm)"]
    >>> curves.individual.shape  # classes, rows, grid points
    (3, 150, 43)
    >>> curves.average[0, [0, -1]].round(1)  # short petals mean setosa
    array([1., 0.])
    """
    options = Options.among(locals())
    with Progress(verbose) as progress:
        study = Study(estimator, X, options, progress)
        grids = study.grids(None if features is None else study.single_features(features))
        return study.result(
            grids, study.outputs_for(target), study.kept, features_were_named=features is not None
        )
