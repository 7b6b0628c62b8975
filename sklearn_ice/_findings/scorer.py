"""The checks of a review, as a score for scikit-learn's model selection."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._audit import ModelSource, read_checks, run_check
from sklearn_ice._audit.checks import read_threshold
from sklearn_ice._compute import Options
from sklearn_ice._compute.options import CURVE_OPTIONS
from sklearn_ice._compute.several import check_single
from sklearn_ice._docstrings import inherit_parameters
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._effects.public import individual_conditional_expectation
from sklearn_ice._findings.public import NOTHING_TO_CHECK, audit_model
from sklearn_ice._findings.verdicts import why_nothing_was_tried
from sklearn_ice._messages import warn

_UNUSED = (*CURVE_OPTIONS, "max_share")


@inherit_parameters(audit_model, individual_conditional_expectation, without=_UNUSED)
def make_audit_scorer(
    *,
    monotone: Any = None,
    protected: Any = None,
    threshold: float | None = None,
    tolerance: Any = None,
    limits: Any = None,
    **options: Any,
) -> "AuditScorer":
    """Turn the checks of :func:`audit_model` into a score for ``scoring=``.

    The score is the share of the rows that offend none of the checks, so higher is better. A row
    that could not be judged counts as an offender. If a check can try nothing, the score is NaN.

    Parameters
    ----------
    limits : dict, default=None
        By feature, the values that it may take, as in :func:`find_reversals`. An end that differs
        by row must be a Series, since each split has other rows.
    reference : table, default=None
        More data, whose values the range must reach too. Pass all of `X` to check every split over
        the same range.

    Returns
    -------
    callable
        ``scorer(estimator, X, y=None, sample_weight=None)``, which can be pickled.

    See Also
    --------
    audit_model : The verdicts on one model. A score of 1 after a search is no proof.

    Examples
    --------
    >>> from sklearn.model_selection import cross_validate
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn_ice import make_audit_scorer
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> scoring = {"r2": "r2", "rises": make_audit_scorer(monotone={"bmi": "increasing"})}
    >>> cross_validate(Ridge(), X, y, scoring=scoring)["test_rises"]
    array([1., 1., 1., 1., 1.])
    """
    Options.given(options, "make_audit_scorer", _UNUSED)
    if monotone is None and protected is None:
        raise ValueError(NOTHING_TO_CHECK)
    checks = {"monotone": monotone, "protected": protected, "threshold": threshold}
    return AuditScorer(checks | {"tolerance": tolerance, "limits": limits}, options)


@dataclass(frozen=True, eq=False, repr=False)
class AuditScorer:
    """See `make_audit_scorer`."""

    checks: dict[str, Any]  # the arguments of `audit_model` that say what to check
    options: dict[str, Any]

    def __call__(self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        check_single(estimator)
        options = _for_rows(self.options, X)
        if sample_weight is not None:
            options["sample_weight"] = sample_weight
        asked = _for_rows(self.checks, X)
        naming = [asked["monotone"], asked["protected"]]
        explainer = Explainer.of(estimator, X, Options(**options), naming)
        source = ModelSource(explainer)
        asked["threshold"] = read_threshold(asked["threshold"], source.quantity)
        checks = read_checks(source.schema, source.reference, max_share=0, **asked)
        if not checks:
            raise ValueError(NOTHING_TO_CHECK)
        with explainer.progress:
            answers = [answer for check in checks for answer in run_check(source, check)]
        for answer in answers:
            if reason := why_nothing_was_tried(answer):
                name = answer.check.feature.name
                warn(f"The score is NaN, since {name!r} could not be checked: {reason.text}.")
                return np.nan
        offenders = [answer.offenders["position"] for answer in answers]
        unjudged = [rows for answer in answers for rows in answer.with_gaps]
        offends = np.isin(source.rows.positions, np.concatenate([*offenders, *unjudged]))
        return float(np.average(~offends, weights=source.weights))

    def __repr__(self) -> str:
        given = (self.checks | self.options).items()
        texts = (f"{name}={reprlib.repr(value)}" for name, value in given if value is not None)
        return f"make_audit_scorer({', '.join(texts)})"

    def _accept_sample_weight(self) -> bool:
        """A search asks this of each of several scores before it passes its weights on."""
        return True


def _for_rows(argument: Any, X: Any) -> Any:
    """The argument, with each Series that has an entry for every row of X cut down to those."""
    if isinstance(argument, Mapping):
        return {key: _for_rows(value, X) for key, value in argument.items()}
    if type(argument) in (tuple, list):
        return type(argument)(_for_rows(value, X) for value in argument)
    if isinstance(argument, pd.Series) and isinstance(X, pd.DataFrame) and argument.index.is_unique:
        return argument.loc[X.index] if X.index.isin(argument.index).all() else argument
    return argument
