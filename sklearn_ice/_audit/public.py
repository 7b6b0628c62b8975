"""The public searches for offending rows."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from typing import Any, TypeVar, cast

import pandas as pd

from sklearn_ice._analysis.comparison import Comparison
from sklearn_ice._analysis.view import check_result
from sklearn_ice._audit.answers import Answer, choose_channels, run_check
from sklearn_ice._audit.checks import Check, audited_feature, check_amount, read_threshold
from sklearn_ice._audit.of_model import ModelSource
from sklearn_ice._audit.of_result import ResultSource
from sklearn_ice._audit.offenders import FLIP_COLUMNS, REVERSAL_COLUMNS
from sklearn_ice._audit.source import CannotCheck, Source
from sklearn_ice._compute import Options
from sklearn_ice._compute.options import CURVE_OPTIONS
from sklearn_ice._compute.several import check_single
from sklearn_ice._docstrings import inherit_parameters
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._effects.public import individual_conditional_expectation
from sklearn_ice._features import Feature
from sklearn_ice._messages import check_choice, check_switch, listing, warn
from sklearn_ice._result import ICEResult

Function = TypeVar("Function", bound=Callable[..., Any])
_DIRECTIONS = {None: 0, "up": 1, "down": -1}


def _or_result(function: Function) -> Function:
    """Let a result stand for the first two arguments, the model and X."""

    @wraps(function)
    def call(estimator: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(estimator, ICEResult | Comparison):
            args = (None, *args)
        return function(estimator, *args, **kwargs)

    return cast(Function, call)


@_or_result
@inherit_parameters(individual_conditional_expectation, without=CURVE_OPTIONS)
def find_reversals(
    estimator: Any,
    X: Any,
    feature: Any,
    increasing: bool = True,
    *,
    target: Any = None,
    tolerance: float | None = None,
    limits: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """List the rows whose prediction moves the wrong way as a feature grows.

    Every row is followed over the feature's whole range. For trees, linear models and piecewise
    linear networks the answer is exact, however narrow a dip is. Any other model is searched.

    Parameters
    ----------
    estimator : object or ICEResult
        A fitted model, or a function of `X`. A result takes the place of both this and `X`, as in
        ``find_reversals(result, "age")``, if it can give the whole answer: it has every row, and
        the splits grid, all the feature's levels or values, or ``custom_values``.
    feature : name or position
        The feature to change. A dummy column stands for all the dummies of its feature.
    increasing : bool, default=True
        Whether the prediction should never fall (``True``) or never rise (``False``).
    target : class label or output, default=None
        Needed if the model has several outputs.
    tolerance : float, default=None
        The largest wrong move to overlook, in the output's units. Rounding is always overlooked.
    limits : tuple of two ends, or list of levels, default=None
        The lowest and the highest value that the feature may take. Each is None, one value, or one
        for each row, as in ``(X["Income"], 1.1 * X["Income"])``. A row whose limit is missing is
        not tried. For levels, those that it may take.
    custom_values : dict, default=None
        For levels, their order from lowest to highest. For numbers, more values that the range
        must reach.
    reference : table, default=None
        More data, whose values the range must reach too.
    sample_weight : array-like of shape (n_rows,), default=None
        Has no effect: a search lists every row once.

    Returns
    -------
    DataFrame
        One line per offending row, on the index of `X`, worst first. ``reversal`` is the largest
        fall from an earlier peak (or rise from a trough), which runs from the feature value
        ``start`` to ``end``. ``position`` is the row's position in `X`, as ``highlight`` takes it.
        ``attrs["coverage"]`` has the ``"range"`` that was covered, and ``"exact"``: True if the
        answer holds for every value in it, False if it was searched for.

    See Also
    --------
    find_flips : The rows whose decision one feature changes.
    audit_model : Several such checks, each with a verdict.

    References
    ----------
    M. Sotoudeh and A. V. Thakur (2019). Computing linear restrictions of neural networks.
    *Advances in Neural Information Processing Systems*, 32.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from sklearn_ice import find_reversals
    >>> ages, risks = [[20], [30], [40], [50]], [1, 3, 2, 4]
    >>> model = DecisionTreeRegressor().fit(ages, risks)
    >>> found = find_reversals(model, ages, "x0", limits=(30, 50))
    >>> found.head(1)
       reversal  start  end  position
    0       1.0     30   40         0
    >>> found.attrs["coverage"]["exact"]
    True
    """
    check_switch("increasing", increasing)
    check_amount("tolerance", tolerance)
    source, named = _source("find_reversals", estimator, X, feature, target, options)
    check = Check(
        kind="monotone",
        feature=audited_feature(named, source.schema, source.reference, needs_order=True),
        direction=1 if increasing else -1,
        limits=limits,
        tolerance=tolerance or 0,
    )
    answer = _only_answer(source, check, f"find_reversals(model, X, {feature!r})")
    return _for_user(answer, answer.worst_first[REVERSAL_COLUMNS])


@_or_result
@inherit_parameters(find_reversals, individual_conditional_expectation, without=CURVE_OPTIONS)
def find_flips(
    estimator: Any,
    X: Any,
    feature: Any,
    threshold: float | None = None,
    *,
    target: Any = None,
    direction: str | None = None,
    limits: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """List the rows whose decision changes with one feature, and the nearest value that does it.

    The decision is the model's own ``predict``. For trees the value is the very first that flips
    it; for linear models and piecewise linear networks it lies just clear of the model's rounding.
    Any other model is searched, so a narrow stretch that flips may be missed.

    Levels without an order have no nearest one, so the commonest that flips is given. A row whose
    own value is missing is measured from the median. A missing or infinite value is tried if some
    row has it, and given only if nothing else flips and neither `direction` nor `limits` is set.

    Parameters
    ----------
    threshold : float, default=None
        Decide by ``prediction > threshold`` instead, on the scale of the curves. A model that
        makes no decisions needs one, unless all its values are from 0 to 1 and 0.5 flips a row.
    target : class label or output, default=None
        Needed if the model makes several decisions, or has several outputs and a `threshold`.
        Among three or more classes, it asks only whether that class is predicted.
    direction : "up" or "down", default=None
        Only let the feature rise, or only fall. Levels need an order for this.

    Returns
    -------
    DataFrame
        One line for each row that can flip, in the order and on the index of `X`: its
        ``position`` in `X`, its ``observed`` value and ``prediction``, the ``value`` that flips it,
        the ``change`` to that value (NaN for levels), and the ``new_prediction``. Among three or
        more classes, both predictions are of the row's likeliest class. ``attrs["coverage"]`` is
        as in :func:`find_reversals`, and names the ``"decision"``.

    See Also
    --------
    find_reversals : The rows whose prediction moves the wrong way.
    audit_model : Several such checks, each with a verdict.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_ice import find_flips
    >>> ages, is_adult = [[5], [15], [20], [60]], [0, 0, 1, 1]
    >>> find_flips(DecisionTreeClassifier().fit(ages, is_adult), ages, "x0", direction="up")
       position  observed  value  change  prediction  new_prediction
    0         0         5     18      13         0.0             1.0
    1         1        15     18       3         0.0             1.0
    """
    if direction is not None:
        check_choice("direction", direction, ("up", "down"))
    source, named = _source("find_flips", estimator, X, feature, target, options)
    check = Check(
        kind="protected",
        feature=audited_feature(named, source.schema, source.reference, bool(direction)),
        direction=_DIRECTIONS[direction],
        limits=limits,
        threshold=read_threshold(threshold, source.quantity),
    )
    answer = _only_answer(source, check, f"find_flips(model, X, {feature!r})")
    never_moves = answer.may_be_probability and not len(answer.offenders)
    if answer.decision is None and not never_moves:
        raise ValueError(
            "This model makes no decision of its own. Pass the threshold at which yours changes."
        )
    return _for_user(answer, answer.offenders.reindex(columns=FLIP_COLUMNS))


def _source(
    function: str, estimator: Any, X: Any, feature: Any, target: Any, options: dict[str, Any]
) -> tuple[Source, Feature]:
    """The model or the result that a search was given, and the feature that it names."""
    if not isinstance(estimator, ICEResult | Comparison):
        check_single(estimator)
        given = Options.given(options | {"target": target}, function, CURVE_OPTIONS)
        explainer = Explainer.of(estimator, X, given, feature)
        named = explainer.data.schema[feature]
        return ModelSource(explainer), named
    check_result(estimator)
    result = cast(ICEResult, estimator)
    if options:
        raise TypeError(
            f"A result cannot take {listing(options)}. Ask the model itself, with "
            f"{function}(model, X, {feature!r})."
        )
    source = ResultSource(result, target=target)
    if feature in source.schema and feature not in result.curves:  # a dummy of a group, perhaps
        return source, source.schema[feature]
    return source, source.schema.named(result.name_of(feature))


def _only_answer(source: Source, check: Check, with_model: str) -> Answer:
    """The one answer that a search gives. A result must give all of it, or is refused."""
    progress: AbstractContextManager[None] = nullcontext()
    if isinstance(source, ModelSource):
        progress = source.explainer.progress
    try:
        channels = choose_channels(source, check)
        if len(channels.deciders or channels.targets) > 1:
            names = listing(source.output_names[i] for i in source.targets)
            raise ValueError(f"There are several outputs. Pass one as target=: {names}.")
        with progress:
            [answer] = run_check(source, check)
        if isinstance(source, ResultSource) and answer.coverage.shortfall:
            raise CannotCheck(answer.coverage.shortfall)
    except CannotCheck as error:
        if isinstance(source, ModelSource):
            raise
        raise ValueError(
            f"This result cannot give the whole answer for {check.feature.name!r}: "
            f"{error.reason.text}. Ask the model itself, with {with_model}."
        ) from None
    return answer


def _for_user(answer: Answer, table: pd.DataFrame) -> pd.DataFrame:
    """The table with what it covers. Warns if that is not everything."""
    coverage = answer.coverage
    name = answer.check.feature.name
    if coverage.is_single and not len(table):
        raise ValueError(
            f"{name!r} has only one value, so there is nothing to try. Pass the training data as "
            "reference, or give limits."
        )
    if answer.n_judged and not answer.n_tried:
        raise ValueError(
            f"The limits leave no row a second value of {name!r}, so there is nothing to try. "
            "Widen them."
        )
    faults = [f"is not whole: {coverage.shortfall.text}"] if coverage.shortfall else []
    if answer.n_rows < answer.n_given:
        faults.append(f"covers only {answer.n_rows:,} of the {answer.n_given:,} rows of X")
    if answer.n_with_gaps:
        faults.append(f"skips the gaps (NaN or infinite values) in {answer.n_with_gaps:,} curves")
    if answer.n_unlimited:
        faults.append(f"skips {answer.n_unlimited:,} rows, for which a limit is missing")
    if faults:
        warn(f"This audit of {name!r} {', and '.join(faults)}.")
    table = table.assign(position=answer.rows.in_x(table["position"].to_numpy()))
    table.attrs["coverage"] = {
        "rows": answer.n_rows,
        "of_rows": answer.n_given,
        "rows_with_gaps": answer.n_with_gaps,
        "exact": coverage.is_exact,
        "grid": coverage.method,
        "range": coverage.span,
    }
    if answer.decision:
        table.attrs["coverage"]["decision"] = answer.decision
    return table
