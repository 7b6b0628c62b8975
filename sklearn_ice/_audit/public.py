"""The public audits."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

import pandas as pd

from sklearn_ice._analysis.comparison import Comparison
from sklearn_ice._analysis.view import check_result
from sklearn_ice._audit import answers
from sklearn_ice._audit.answers import Answer
from sklearn_ice._audit.audits import audit_models
from sklearn_ice._audit.checks import Checks, audited_feature, check_amount
from sklearn_ice._audit.finding import as_table
from sklearn_ice._audit.inspection import Inspection, Question, inspect_result
from sklearn_ice._audit.scanning import inspect_model
from sklearn_ice._compute import Options, Progress
from sklearn_ice._docstrings import inherit_parameters
from sklearn_ice._effects.explainer import Explainer, check_single
from sklearn_ice._effects.public import individual_conditional_expectation
from sklearn_ice._messages import check_choice, check_switch, check_threshold, listing, warn
from sklearn_ice._result import ICEResult
from sklearn_ice._result.selection import name_of, outputs_of

Function = TypeVar("Function", bound=Callable[..., Any])
# An audit has no use for these, since it chooses its own values and keeps all rows.
_NOT_FOR_AUDITS = ("grid_resolution", "percentiles", "grid_method", "ale", "subsample", "y")
_SIGNS = {None: 0, "up": 1, "down": -1}


def _or_result(function: Function) -> Function:
    """Let a result stand for the first two arguments, the model and X."""

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if "result" in kwargs:
            args = (kwargs.pop("result"), *args)
        if args and isinstance(args[0], ICEResult | Comparison):
            args = (args[0], None, *args[1:])
        return function(*args, **kwargs)

    return cast(Function, call)


@_or_result
@inherit_parameters(individual_conditional_expectation, without=_NOT_FOR_AUDITS)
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
        Has no effect: an audit counts every row once.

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
    asked = _Asked("find_reversals", estimator, X, feature, target, options, needs_order=True)
    with asked.progress:
        inspection = asked.inspect(limits=limits)
        _check_one_output(inspection, len(inspection.targets))
        [answer] = answers.reversals(inspection, bool(increasing), tolerance or 0)
    return _for_user(answer, answer.worst_first)


@_or_result
@inherit_parameters(find_reversals, individual_conditional_expectation, without=_NOT_FOR_AUDITS)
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
    own value is missing is measured from the median. The missing value of ``include_missing`` is
    given only if nothing else flips, and neither `direction` nor `limits` is set.

    Parameters
    ----------
    threshold : float, default=None
        Decide by ``prediction > threshold`` instead, on the scale of the curves. A model that
        makes no decisions needs one, unless all its values are from 0 to 1: then it is 0.5.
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
    asked = _Asked("find_flips", estimator, X, feature, target, options, bool(direction))
    if threshold is not None:
        check_threshold(threshold, asked.quantity.is_probability)
    with asked.progress:
        inspection = asked.inspect(limits=limits, about_decisions=True, threshold=threshold)
        refusal = ValueError(
            "This model makes no decision of its own. Pass the threshold at which yours changes."
        )
        is_implied = not inspection.deciders
        if is_implied and (inspection.rounding.typical > 4).any():
            raise refusal
        if is_implied:
            threshold = 0.5
            inspection = asked.inspect(limits=limits, about_decisions=True, threshold=threshold)
        _check_one_output(inspection, len(inspection.deciders))
        [answer] = answers.flips(inspection, _SIGNS[direction])
    if is_implied and not 0 <= answer.lowest <= 0.5 <= answer.highest <= 1:
        raise refusal
    if threshold is not None:
        answers.check_reached([answer], threshold)
    return _for_user(answer, answer.table)


@inherit_parameters(find_reversals, individual_conditional_expectation, without=_NOT_FOR_AUDITS)
def audit_model(
    estimator: Any,
    X: Any,
    *,
    monotone: Any = None,
    protected: Any = None,
    threshold: float | None = None,
    tolerance: Any = None,
    limits: Any = None,
    max_share: Any = 0,
    **options: Any,
) -> pd.DataFrame:
    """Check a model's directions and protected features on every row, and give each a verdict.

    These are the checks of :class:`ICEReport`, without the curves and the page.

    Parameters
    ----------
    estimator : object, dict or list
        A fitted model, or several as :func:`compare_models` takes them. Each is checked by itself.
    monotone : dict or list, default=None
        The features to check with :func:`find_reversals`, each with its direction:
        ``"increasing"`` or 1, ``"decreasing"`` or -1. A list has an entry for each column of `X`,
        with 0 for no check, as scikit-learn's ``monotonic_cst`` has. Every output is checked.
    protected : list of names or positions, default=None
        The features to check with :func:`find_flips`. If the model makes no decisions, the check
        counts the rows whose prediction moves at all.
    threshold : float, default=None
        Decide by ``prediction > threshold``, on the scale of the curves, in place of the model's
        own ``predict``.
    tolerance : float, or dict by feature, default=None
        The largest wrong move to overlook, in the output's units. It excuses no flipped decision.
    limits : dict, default=None
        By feature, the values that it may take, as in :func:`find_reversals`.
    max_share : float, or dict by feature, default=0
        The share of the rows that may offend in a check that passes.
    target : class label, output or list of them, default=None
        The classes or outputs to check. ``None`` checks all, or for a binary classifier the
        positive class.

    Returns
    -------
    DataFrame
        A line for each check, model and output, with the columns of ``ICEReport.findings``. Only
        the ``status`` ``"passed"`` says that a check saw every row and value, and holds.

    See Also
    --------
    ICEReport.from_estimator : The same checks, with curves, in a page to hand over.
    find_reversals, find_flips : The rows behind a failed check.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn_ice import audit_model
    >>> X = [[0.5, 1.5], [1.5, -2.5], [2.5, 3.5]]
    >>> model = LinearRegression().fit(X, [a - b for a, b in X])
    >>> checks = audit_model(model, X, monotone={"x0": "increasing", "x1": "increasing"})
    >>> checks[["feature", "status", "rows", "exact"]]
      feature  status  rows  exact
    0      x0  passed     0   True
    1      x1  failed     3   True
    """
    explainer = Explainer.of(estimator, X, Options.given(options, "audit_model", _NOT_FOR_AUDITS))
    data, outputs = explainer.data, explainer.first_outputs
    checks = Checks.read(data.schema, data.reference, outputs.quantity, locals())
    if not checks.each:
        raise ValueError("There is nothing to check. Name features in monotone or protected.")
    with explainer.progress:
        findings = list(audit_models(explainer, checks))
    return as_table(findings, [outputs.members[i].name for i in explainer.targets])


class _Asked:
    """The model and X, or the result, that one of the two searches was given."""

    def __init__(
        self,
        function: str,
        estimator: Any,
        X: Any,
        feature: Any,
        target: Any,
        options: dict[str, Any],
        needs_order: bool,
    ) -> None:
        self.cure = f"Ask the model itself, with {function}(model, X, {feature!r})."
        self.source, self.progress = estimator, Progress(False)
        if isinstance(estimator, ICEResult | Comparison):
            check_result(estimator)
            assert isinstance(estimator, ICEResult)
            if options:
                raise TypeError(f"A result cannot take {listing(options)}. {self.cure}")
            sample, self.quantity = estimator.sample, estimator.quantity
            schema, table = sample.schema, sample.reference_table
            self.targets = None if target is None else outputs_of(estimator, target)
            is_member = feature in schema and feature not in estimator.curves
            named = schema[feature] if is_member else schema.named(name_of(estimator, feature))
        else:
            check_single(estimator)
            given = Options.given(options | {"target": target}, function, _NOT_FOR_AUDITS)
            self.source = explainer = Explainer.of(estimator, X, given)
            schema, table, self.progress = (
                explainer.data.schema,
                explainer.data.reference,
                explainer.progress,
            )
            named, self.quantity = schema[feature], explainer.first_outputs.quantity
        feature = audited_feature(named, schema, table, needs_order)
        self.question = Question(feature=feature, needs_order=needs_order)

    def inspect(self, **asked: Any) -> Inspection:
        question = replace(self.question, **asked)
        if isinstance(self.source, Explainer):
            return inspect_model(self.source, None, question)
        feature, schema = question.feature, self.source.sample.schema
        shortfall: str | None = f"it did not change the dummies {listing(feature.dummies)} together"
        if feature.name in schema and schema.named(feature.name) == feature:
            name_of(self.source, feature.name)
            inspection = inspect_result(self.source, question, self.targets)
            if (shortfall := inspection.shortfall) is None:
                return inspection
        raise ValueError(
            f"This result cannot give the whole answer for {feature.name!r}: {shortfall}. "
            f"{self.cure}"
        )


def _check_one_output(inspection: Inspection, count: int) -> None:
    if count > 1:
        names = listing(inspection.output_names[i] for i in inspection.targets)
        raise ValueError(f"There are several outputs. Pass one as target=: {names}.")


def _for_user(answer: Answer, table: pd.DataFrame) -> pd.DataFrame:
    inspection = answer.inspection
    if inspection.is_single and not len(table):
        raise ValueError(
            f"{inspection.name!r} has only one value, so there is nothing to try. Pass the "
            "training data as reference, or give limits."
        )
    faults = [f"is not whole: {inspection.shortfall}"] if inspection.shortfall else []
    if (n_rows := len(inspection.rows)) < inspection.rows.n_given:
        faults.append(f"covers only {n_rows:,} of the {inspection.rows.n_given:,} rows of X")
    if answer.n_with_gaps:
        faults.append(f"skips the gaps (NaN or infinite values) in {answer.n_with_gaps:,} curves")
    if answer.n_unlimited:
        faults.append(f"skips {answer.n_unlimited:,} rows, for which a limit is missing")
    if faults:
        warn(f"This audit of {inspection.name!r} {', and '.join(faults)}.")
    table = table.loc[:, :"size"].iloc[:, :-1].copy()
    table.attrs["coverage"] = answer.coverage
    return table
