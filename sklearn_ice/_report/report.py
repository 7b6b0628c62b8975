"""The public face of the report."""

from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from sklearn_ice._analysis.comparison import Comparison
from sklearn_ice._messages import check_switch
from sklearn_ice._report import words
from sklearn_ice._report.findings import Checks, as_table
from sklearn_ice._report.payload import check_crowd
from sklearn_ice._report.render import render
from sklearn_ice._report.review import review
from sklearn_ice._report.sources import Live, Source, Stored
from sklearn_ice._result import ICEResult


class ICEReport:
    """Findings and linked, interactive curves, in one page that needs no network and no Python.

    A notebook shows it in place. :meth:`from_estimator` makes the strongest report, since it can
    check every row at every value; a stored result is checked on the rows and grids that it has.

    Parameters
    ----------
    result_or_comparison : ICEResult or Comparison
        The curves of one model, or of several.
    monotone : dict or list, default=None
        The features to check with :func:`find_reversals`, each with its direction:
        ``"increasing"`` or 1, ``"decreasing"`` or -1. A list has an entry for each column of `X`,
        with 0 for no check, as scikit-learn's ``monotonic_cst`` has. Every output is checked.
    protected : list of names or positions, default=None
        The features to check with :func:`find_flips`. Where there is no threshold, the check
        counts the rows whose prediction moves at all.
    threshold : float, default=None
        Where the decision changes, on the scale of the curves. By default 0.5 for probabilities
        and 0 for log-odds and scores; other curves have none. Among the probabilities of three or
        more classes, `protected` by default counts the rows whose likeliest class changes.
    title : str, default=None
        The heading of the page.
    include_rows : bool, default=True
        ``False`` leaves the rows' values and labels out of the page, and their curves too, since
        those would give the values away. Panels then show the average and percentile bands.

    Attributes
    ----------
    findings : DataFrame
        A line for each finding, with these columns:

        ``check``
            ``"monotone"``, ``"protected"``, ``"effect"``, ``"subgroups"``, ``"extrapolation"``
            or ``"disagreement"``.
        ``status``
            ``"passed"``, ``"failed"``, ``"partial"`` (nothing was found, but not everything could
            be looked at), ``"unchecked"``, or ``"note"`` for what is merely worth knowing.
        ``feature``, ``model``, ``output``
            What it is about, or None.
        ``rows``, ``of_rows``
            How many rows are affected (NaN if unchecked), and how many were looked at.
        ``message``
            The finding in words, with what it covers.

    Examples
    --------
    >>> from sklearn_ice import ICEReport, individual_conditional_expectation
    >>> X = [[0.0, 1.0], [1.0, -2.0], [2.0, 3.0]]
    >>> result = individual_conditional_expectation(lambda X: X[:, 0] * X[:, 1], X)
    >>> report = ICEReport(result, monotone={"x0": "increasing", "x1": "increasing"})
    >>> report.findings.query("check == 'monotone'")[["feature", "status", "rows", "of_rows"]]
      feature  status  rows  of_rows
    0      x0  failed     1        3
    1      x1  passed     0        3
    """

    def __init__(
        self,
        result_or_comparison: ICEResult | Comparison,
        *,
        monotone: Any = None,
        protected: Any = None,
        threshold: float | None = None,
        title: str | None = None,
        include_rows: bool = True,
    ) -> None:
        given: Any = result_or_comparison
        source = given if isinstance(given, Source) else Stored(given)
        checks = Checks.read(source.schema, source.quantity, monotone, protected, threshold)
        check_switch("include_rows", include_rows)
        if not include_rows:
            check_crowd(min(len(source.positions), source.n_curves))
        self._title = "Model review" if title is None else str(title)
        self._include_rows = bool(include_rows)
        self._review = review(source, checks)

    @classmethod
    def from_estimator(
        cls,
        model_or_models: Any,
        X: Any,
        features: Any = None,
        *,
        monotone: Any = None,
        protected: Any = None,
        threshold: float | None = None,
        title: str | None = None,
        include_rows: bool = True,
        **options: Any,
    ) -> Self:
        """Compute the curves of every row, and report on them.

        A tree model is checked on its ``"splits"`` grid, so at every value of a feature.

        Parameters
        ----------
        model_or_models : object, dict or list
            A fitted model, or several as :func:`compare_models` takes them.
        X : table of shape (n_rows, n_columns)
            The rows to explain.
        features : list of names, positions or pairs of them, default=None
            The features to vary, besides those in `monotone` and `protected`. By default all.
        monotone, protected, threshold, title, include_rows
            See :class:`ICEReport`.
        **options
            Any option of :func:`individual_conditional_expectation`. Here ``subsample`` (1,000 by
            default) only sets how many curves are drawn, and ``random_state`` is 0 by default.

        Returns
        -------
        ICEReport
        """
        source: Any = Live(model_or_models, X, features, options)
        return cls(
            source,
            monotone=monotone,
            protected=protected,
            threshold=threshold,
            title=title,
            include_rows=include_rows,
        )

    @property
    def findings(self) -> pd.DataFrame:
        return as_table(self._review.findings, self._review.first.output_names)

    def html(self) -> str:
        """The whole page.

        Returns
        -------
        str
        """
        return render("page.html.j2", self._review, self._title, self._include_rows)

    def write_html(self, path: str | PathLike[str]) -> None:
        """Write the page to a file.

        Parameters
        ----------
        path : str or path
            The file, which is replaced if it exists.
        """
        Path(path).write_bytes(self.html().encode(errors="replace"))

    def _repr_html_(self) -> str:
        return render("report.html.j2", self._review, self._title, self._include_rows)

    def __repr__(self) -> str:
        statuses = [one.status for one in self._review.findings]
        findings = words.counted(len(statuses), "finding")
        return f"<ICEReport {self._title!r}: {findings}, {statuses.count('failed')} failed>"
