"""The checks of a review, as a table."""

from itertools import product
from typing import Any

import pandas as pd

from sklearn_ice._audit import ModelSource, read_checks, run_check
from sklearn_ice._audit.checks import read_threshold
from sklearn_ice._audit.public import find_reversals
from sklearn_ice._compute import Options
from sklearn_ice._compute.options import CURVE_OPTIONS
from sklearn_ice._docstrings import inherit_parameters
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._effects.public import individual_conditional_expectation
from sklearn_ice._findings.finding import as_table
from sklearn_ice._findings.verdicts import verdict

NOTHING_TO_CHECK = "There is nothing to check. Name features in monotone or protected."


@inherit_parameters(find_reversals, individual_conditional_expectation, without=CURVE_OPTIONS)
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
        The share of the rows that may offend in a check that passes, of those that were tried.
    sample_weight : array-like of shape (n_rows,), default=None
        Makes `max_share` a share of the weight.
    target : class label, output or list of them, default=None
        The classes or outputs to check. ``None`` checks all, or for a binary classifier the
        positive class.

    Returns
    -------
    DataFrame
        A line for each check, model and output, with the columns of ``ICEReport.findings``. Only
        the ``status`` ``"passed"`` says that a check saw every row and value, and holds.
        ``"searched"`` says that a dense search found nothing, where no proof is possible.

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
    given = Options.given(options, "audit_model", CURVE_OPTIONS)
    explainer = Explainer.of(estimator, X, given, [monotone, protected])
    sources = [ModelSource(explainer, model) for model in explainer.models]
    checks = read_checks(
        sources[0].schema,
        sources[0].reference,
        monotone=monotone,
        protected=protected,
        threshold=read_threshold(threshold, sources[0].quantity),
        tolerance=tolerance,
        limits=limits,
        max_share=max_share,
    )
    if not checks:
        raise ValueError(NOTHING_TO_CHECK)
    with explainer.progress:
        steps = explainer.progress.over(list(product(checks, sources)))
        answers = [one for check, source in steps for one in run_check(source, check)]
    names = [sources[0].output_names[output] for output in sources[0].targets]
    return as_table(list(map(verdict, answers)), names)
