"""The public functions that return curves."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

from sklearn_ice._analysis.comparison import Comparison, Results
from sklearn_ice._compute import Options
from sklearn_ice._compute.several import check_several, check_single
from sklearn_ice._docstrings import inherit_parameters
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._effects.stored import compare_with_stored
from sklearn_ice._result import ICEResult


def individual_conditional_expectation(
    estimator: Any,
    X: Any,
    features: Any = None,
    *,
    target: Any = None,
    response_method: str = "auto",
    output_scale: str = "auto",
    output_transform: Callable[[Any], Any] | None = None,
    times: Any = None,
    predict_params: Mapping[str, Any] | None = None,
    feature_names: Any = None,
    channel_axis: int | Mapping[Any, int] | None = None,
    target_names: Sequence[Any] | None = None,
    categorical_features: Iterable[Any] | None = None,
    feature_groups: Mapping[Hashable, Sequence[Any]] | str | None = "auto",
    grid_resolution: int = 100,
    percentiles: tuple[float, float] = (0.05, 0.95),
    custom_values: Mapping[Any, Any] | None = None,
    grid_method: str = "auto",
    include_missing: bool = False,
    special_values: Mapping[Any, Any] | None = None,
    derived: Mapping[Any, Callable[[Any], Any]] | None = None,
    ale: bool | int = False,
    y: Any = None,
    reference: Any = None,
    sample_weight: Any = None,
    subsample: float | None = None,
    max_samples: float | None = None,
    random_state: Any = 0,
    method: str = "auto",
    n_jobs: int | None = None,
    verbose: int | None = None,
) -> ICEResult:
    """Compute how each row's prediction changes as one feature at a time is varied.

    Parameters
    ----------
    estimator : object
        A fitted estimator, pipeline, search, native booster or Keras network; anything else
        with ``predict``; or a function of `X`. Or the dict that ``cross_validate`` returns: see
        :meth:`ICEDisplay.from_cv_results`.
    X : table, windows, several inputs or a stream
        The rows to explain, as the model takes them: an array, a list of rows, a pandas, polars
        or pyarrow frame, or a sparse matrix; an array of shape (rows, steps, channels); a dict,
        list or tuple of inputs; or a ``tf.data.Dataset``, ``PyDataset`` or ``DataLoader``.
    features : list of names, positions or pairs of them, default=None
        The features to vary. ``None`` takes every column that can be varied, and names the
        others in ``result.skipped``. An integer is a position, unless only a label fits; one
        that could be either is refused. A pair gives the curves of both its features, and their
        joint average in ``result.pairs``. Of a channel or a group of lags, ``"temp[-1]"`` is one
        step, ``"temp[-6:]"`` a run of them, and the pair ``("temp", "step")`` each step in turn.
    target : class label, output or list of them, default=None
        The classes or outputs to keep. ``None`` keeps all, or for a binary classifier the
        positive class.
    response_method : str, default="auto"
        ``"predict_proba"``, ``"decision_function"``, ``"predict"``, ``"log_odds"``, or
        ``"log"`` for the logarithm of a positive prediction, on which a multiplicative model has
        parallel curves. ``"auto"`` takes the probabilities of a classifier, or else its scores, and
        the prediction of any other model.
    output_scale : str, default="auto"
        What the model returns, where we cannot tell: ``"probability"``, ``"value"``,
        ``"logit"`` (of which several take a softmax) or ``"independent_logits"`` (a sigmoid each).
        All but ``"value"`` draw probabilities, and make ``"log_odds"`` work.
    output_transform : callable, default=None
        A rising function that takes an array of predictions to the reader's units, such as
        ``np.exp`` for a model of logs. It comes last, and before any average. Curves, `y`,
        thresholds and tolerances are then in those units.
    times : list of float, default=None
        For a model of scikit-survival or lifelines: an output for each time, with the probability
        of surviving past it. Without them the curves show the model's risk.
    predict_params : dict, default=None
        Keywords for the model's prediction, such as ``{"base_margin": np.log(exposure)}``. An
        array with one entry per row of `X` follows its row (a Series is matched by label);
        anything else is passed as it is.
    feature_names : list or dict, default=None
        Names for the columns or channels. By default the frame's own, or ``"x0"``, ``"x1"`` and so
        on. With several inputs, a dict from an input's key, name or position to its names.
    channel_axis : int or dict by input, default=None
        The axis of windows that holds the channels. By default the last for Keras, and for any
        other model the one whose length fits `feature_names`.
    target_names : list of str, default=None
        Names for all the model's classes or outputs, in its order.
    categorical_features : list of names or positions, or boolean mask, default=None
        Columns to treat as levels, besides those with a string, boolean or categorical dtype and
        those that the model itself encodes.
    feature_groups : dict, "auto" or None, default="auto"
        Dummy columns that exclude each other are found and varied as one feature. A dict names
        more of them, such as ``{"size": ["size_s", "size_m"]}``. If some rows have none of them
        set, that is a level too, named ``"(none)"``. ``None`` varies each column by itself.
        A group of other numbers is read as lags, which move together.
    grid_resolution : int, default=100
        The most points in a numeric grid.
    percentiles : tuple of two floats, default=(0.05, 0.95)
        The ends of a numeric grid, as quantiles. With the default, statistics reach further, to
        the 0.5th and the 99.5th percentile.
    custom_values : dict, default=None
        Grids of your own, by feature name or position. The column's dtype must hold them.
    grid_method : str, default="auto"
        ``"uniform"`` spaces points evenly, and ``"quantile"`` by quantile. ``"auto"`` is
        scikit-learn's rule: the distinct values if there are fewer than `grid_resolution`,
        otherwise uniform, but it jumps over any wide stretch without data.
        ``"splits"`` takes one point between each two thresholds of a tree model, over the whole
        axis, so that the curve is the entire function.
    include_missing : bool, default=False
        Add a missing value as a last grid point, wherever the column's dtype can hold one.
        A number that the model was told to read as missing counts as one.
    special_values : dict, default=None
        By feature, numbers that are codes and not quantities, such as ``{"days": [365243]}``.
        Each is a labelled point of its own, after the grid, and has no place in a direction.
    derived : dict, default=None
        Columns of `X` that are computed from others, each with its formula, such as
        ``{"ratio": lambda X: X["a"] / X["b"]}``. They are recomputed at every point, in this
        order, and are not varied themselves. Each formula must give the column that `X` has.
    ale : bool or int, default=False
        Add accumulated local effects as ``Curves.ale``, with 40 bins or this many.
    y : array-like of shape (n_rows,) or (n_rows, n_outputs), default=None
        What happened to each row: its number or class, or with `times` its event and time. Figures
        then draw actual and predicted by bin; see :func:`compare_outcomes`.
    reference : table, default=None
        The data that grids, deciles and support come from. By default `X`.
    sample_weight : array-like of shape (n_rows,), default=None
        Weights of the rows in every average and statistic. A row of weight 0 counts in none of
        them, but keeps its curve.
    subsample : int or float, default=None
        The number or share of curves to keep. The average still covers every evaluated row.
    max_samples : int or float, default=None
        The number or share of rows to evaluate at all.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the choice of rows.
    method : str, default="auto"
        The engine: ``"trees"``, ``"linear"``, ``"kernel"``, ``"network"``, ``"bayes"``,
        ``"neighbors"``, or ``"brute"`` to call the model on every point. One named here raises if
        it cannot serve.
    n_jobs : int, default=None
        Threads for the fast engines, or joblib workers for ``"brute"``. By default the engines use
        all cores, and so does ``"brute"`` on a plain scikit-learn estimator.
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
    ICEReport.from_estimator : Compute, check and write a page in one call.
    compare_models : The same for several models.

    References
    ----------
    A. Goldstein, A. Kapelner, J. Bleich and E. Pitkin (2015). Peeking inside the black box:
    visualizing statistical learning with plots of individual conditional expectation. *Journal of
    Computational and Graphical Statistics*, 24(1), 44-65.

    D. W. Apley and J. Zhu (2020). Visualizing the effects of predictor variables in black box
    supervised learning models. *Journal of the Royal Statistical Society B*, 82(4), 1059-1086.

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
    options = Options(
        target=target,
        response_method=response_method,
        output_scale=output_scale,
        output_transform=output_transform,
        times=times,
        predict_params=predict_params,
        feature_names=feature_names,
        channel_axis=channel_axis,
        target_names=target_names,
        categorical_features=categorical_features,
        feature_groups=feature_groups,
        grid_resolution=grid_resolution,
        percentiles=percentiles,
        custom_values=custom_values,
        grid_method=grid_method,
        include_missing=include_missing,
        special_values=special_values,
        derived=derived,
        ale=ale,
        y=y,
        reference=reference,
        sample_weight=sample_weight,
        subsample=subsample,
        max_samples=max_samples,
        random_state=random_state,
        method=method,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    check_single(estimator)
    return _explain(estimator, X, features, options)[None]


@inherit_parameters(individual_conditional_expectation)
def compare_models(
    estimator: Any, X: Any = None, features: Any = None, *, ordered: bool = False, **options: Any
) -> Comparison:
    """Compute the curves of several models on the same rows, grids, features and scale.

    Each model runs on its own engine, and every option holds for all of them. With
    ``grid_method="splits"`` the grid has a point between each two thresholds of any model.

    Parameters
    ----------
    estimator : dict or list
        Rival models by name, such as a champion and a challenger; or a list of refits of one
        model, on other seeds or folds. They must have the same classes or outputs. A rival may be
        an :class:`ICEResult`, whose kept rows, grids and scale the others then take.
    X : table, windows, several inputs or a stream, default=None
        The rows to explain, as the models take them. Beside a stored result it is needed only for
        what that does not keep: windows, several inputs, and columns that its model did not read.
    ordered : bool, default=False
        Whether the models are a series, such as checkpoints in the order of training. Figures then
        colour them along a ramp, and a page describes the last.

    Returns
    -------
    Comparison
        A mapping from each model's name, or position, to its :class:`ICEResult`.

    See Also
    --------
    Comparison.summary : Rank the features by how much the models differ.
    Comparison.difference : One model's curves minus another's.

    Examples
    --------
    >>> from sklearn_ice import compare_models
    >>> X = [[0.0, 1.0], [1.0, 2.0], [2.0, 0.0]]
    >>> models = {"old": lambda X: X[:, 0] + X[:, 1], "new": lambda X: X[:, 0] - X[:, 1] + 5}
    >>> compare_models(models, X).summary()[["disagreement", "opposite_where"]].round(1)
             disagreement opposite_where
    feature
    x1                1.6         0 to 2
    x0                0.0           None
    """
    check_several(estimator)
    options |= {"ordered": ordered}
    is_dict = isinstance(estimator, Mapping)
    rivals = estimator if is_dict else dict(enumerate(estimator))
    if any(isinstance(one, ICEResult) for one in rivals.values()):
        results = compare_with_stored(rivals, X, features, options)
    elif X is None:
        raise TypeError("compare_models() needs X, unless one of the models is a stored result.")
    else:
        results = _explain(estimator, X, features, Options.given(options, "compare_models"))
    return Comparison(results=results, are_refits=not (is_dict or ordered), is_ordered=ordered)


def _explain(estimator: Any, X: Any, features: Any, options: Options) -> Results:
    """The result of each model."""
    explainer = Explainer.of(estimator, X, options, features)
    grids = explainer.grid_maker.grids(features, n_curves=len(explainer.data.kept))
    with explainer.progress:
        return explainer.explain(grids)
