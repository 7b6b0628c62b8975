"""The public face of the report."""

import codecs
from collections.abc import Mapping
from typing import Any, Self

import pandas as pd

from sklearn_ice._analysis.comparison import Comparison, by_model
from sklearn_ice._analysis.labels import Labels
from sklearn_ice._audit.checks import read_checks, read_threshold
from sklearn_ice._compute import Options
from sklearn_ice._compute.rows import sample_size
from sklearn_ice._docstrings import inherit_parameters
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._effects.public import compare_models, individual_conditional_expectation
from sklearn_ice._files import Target, writing
from sklearn_ice._findings import as_table, words
from sklearn_ice._findings.public import audit_model
from sklearn_ice._messages import check_switch
from sklearn_ice._report.disclosure import Page, check_crowd, disclose
from sklearn_ice._report.migration import FORMAT, migrated
from sklearn_ice._report.render import render
from sklearn_ice._report.review import review_models, review_results
from sklearn_ice._report.room import N_CURVES
from sklearn_ice._report.summary import summarize
from sklearn_ice._result import ICEResult

_MAX_SPLITS = 300  # in a panel. Every histogram booster stays below this, as it is usually set up.


@inherit_parameters(audit_model)
class ICEReport:
    """Findings and linked, interactive curves, in one page that needs no network and no Python.

    A notebook shows it in place. :meth:`from_estimator` makes the strongest report, since it can
    check every row at every value; a check on a stored result passes only if that is whole.

    Parameters
    ----------
    result_or_comparison : ICEResult or Comparison
        The curves of one model, or of several.
    title : str, default=None
        The heading of the page.
    include_rows : bool, default=True
        ``False`` leaves the rows' values and labels out of the page, and their curves too, since
        those would give the values away. Panels then show the average and percentile bands.
    include_identifiers : bool, default=False
        Put the index of `X` on the page, and the columns of identifiers or free text. Otherwise
        rows go by their position in `X`. Any other column is there only if the model reads it or
        you name it.
    labels : dict, default=None
        Text in place of names, as :meth:`ICEDisplay.plot` takes it: for features, coded levels,
        outputs and ``"prediction"``. The ``feature`` and ``output`` of `findings` keep the names.

    Attributes
    ----------
    findings : DataFrame
        A line for each finding, with these columns:

        ``check``
            ``"monotone"``, ``"protected"``, ``"identifiers"``, ``"outcomes"``, ``"effect"``,
            ``"subgroups"``, ``"extrapolation"`` or ``"disagreement"``.
        ``status``
            ``"passed"``, ``"failed"``, ``"searched"`` (a dense search found nothing, which is no
            proof), ``"partial"`` (nothing was found, but rows or values were left out),
            ``"unchecked"``, or ``"note"`` for what is merely worth knowing.
        ``feature``, ``model``, ``output``
            What it is about, or None.
        ``rows``, ``of_rows``
            How many rows are affected (NaN if unchecked), and how many were looked at.
        ``exact``
            Whether a check holds for every value in the range, or was searched for.
        ``message``
            The finding in words, with what it covers.

    See Also
    --------
    ICEDisplay : A static figure of the same curves.
    audit_model : The checks alone, as a table.
    find_reversals, find_flips : The rows behind a failed check.

    Examples
    --------
    >>> from sklearn_ice import ICEReport, individual_conditional_expectation
    >>> X = [[0, 1], [1, -1], [2, 0]]
    >>> result = individual_conditional_expectation(lambda X: X[:, 0] * X[:, 1], X)
    >>> report = ICEReport(result, monotone={"x0": "increasing", "x1": "increasing"})
    >>> report.findings.query("check == 'monotone'")[["feature", "status", "of_rows"]]
      feature  status  of_rows
    0      x0  failed        3
    1      x1  passed        3
    """

    def __init__(
        self,
        result_or_comparison: ICEResult | Comparison,
        *,
        monotone: Any = None,
        protected: Any = None,
        threshold: float | None = None,
        tolerance: Any = None,
        limits: Any = None,
        max_share: Any = 0,
        title: str | None = None,
        include_rows: bool = True,
        include_identifiers: bool = False,
        labels: Mapping[Any, Any] | None = None,
    ) -> None:
        if not isinstance(result_or_comparison, ICEResult | Comparison):
            raise TypeError(
                "Expected an ICEResult or a Comparison; got "
                f"{type(result_or_comparison).__name__}. For a model, use "
                "ICEReport.from_estimator(model, X)."
            )
        first = next(iter(by_model(result_or_comparison).values()))
        sample = first.sample
        threshold = read_threshold(threshold, first.quantity)
        checks = read_checks(
            sample.schema,
            sample.reference_table,
            monotone=monotone,
            protected=protected,
            threshold=threshold,
            tolerance=tolerance,
            limits=limits,
            max_share=max_share,
        )
        check_switch("include_rows", include_rows)
        check_switch("include_identifiers", include_identifiers)
        names = Labels.read(labels, sample.schema, first.output_names)
        if not include_rows:
            check_crowd(min(len(sample), N_CURVES), sample.kept, sample.weights)
        review = review_results(
            result_or_comparison, checks, threshold=threshold, with_flips=include_rows
        )
        page = disclose(
            review, names, include_rows=include_rows, include_identifiers=include_identifiers
        )
        self._keep(page, title)

    @classmethod
    @inherit_parameters(__doc__, individual_conditional_expectation, audit_model, compare_models)
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        features: Any = None,
        *,
        monotone: Any = None,
        protected: Any = None,
        threshold: float | None = None,
        tolerance: Any = None,
        limits: Any = None,
        max_share: Any = 0,
        title: str | None = None,
        include_rows: bool = True,
        include_identifiers: bool = False,
        labels: Mapping[Any, Any] | None = None,
        **options: Any,
    ) -> Self:
        """Compute the curves of every row, and report on them.

        The checks are those of :func:`audit_model`, whatever grid the panels have.

        Parameters
        ----------
        estimator : object, dict or list
            A fitted model, or several as :func:`compare_models` takes them.
        features : list of names, positions or pairs of them, default=None
            The features to vary, besides those in `monotone` and `protected`. By default all.
        subsample : int, float or None, default=1000
            The number or share of curves to draw. The findings cover all evaluated rows.
        include_missing : bool, default=True
            Draw "missing" as a point of each feature in which some row lacks a value. Passing
            ``True`` draws it for every feature that can lack one.

        Returns
        -------
        ICEReport

        See Also
        --------
        ICEDisplay.from_estimator : A static figure of the same curves.

        Examples
        --------
        >>> from sklearn_ice import ICEReport
        >>> X = [[0.0, 1.0], [1.0, -2.0], [2.0, 3.0]]
        >>> ICEReport.from_estimator(lambda X: X[:, 0] * X[:, 1], X, monotone={"x0": "increasing"})
        <ICEReport 'Model review': 5 findings, 1 failed>
        """
        subsample = options.pop("subsample", N_CURVES)
        given = Options.given(options, "ICEReport.from_estimator")
        explainer = Explainer.of(estimator, X, given, [features, monotone, protected])
        data = explainer.data
        threshold = read_threshold(threshold, explainer.first_outputs.quantity)
        checks = read_checks(
            data.schema,
            data.reference,
            monotone=monotone,
            protected=protected,
            threshold=threshold,
            tolerance=tolerance,
            limits=limits,
            max_share=max_share,
        )
        n_curves = sample_size("subsample", subsample, len(data.kept))
        check_switch("include_rows", include_rows)
        check_switch("include_identifiers", include_identifiers)
        names = Labels.read(labels, data.schema, [x.name for x in explainer.first_outputs.members])
        if not include_rows:
            check_crowd(n_curves, data.rows, data.weights)
        has_own_grid = options.keys() & {"grid_method", "grid_resolution", "percentiles"}
        with explainer.progress:
            review = review_models(
                explainer,
                features,
                checks,
                threshold=threshold,
                n_curves=n_curves,
                max_splits=0 if has_own_grid else _MAX_SPLITS,
                with_missing=options.get("include_missing", True),
                with_flips=include_rows,
            )
        page = disclose(
            review, names, include_rows=include_rows, include_identifiers=include_identifiers
        )
        report = cls.__new__(cls)
        report._keep(page, title)
        return report

    def _keep(self, page: Page, title: str | None) -> None:
        """Hold the page as plain text, numbers and a table."""
        self._summary = summarize(page, "Model review" if title is None else str(title))
        self._findings = as_table(page.findings, page.output_names)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._findings = state["_findings"]
        self._summary = migrated(state["_summary"], state.get("format", 2))

    @property
    def findings(self) -> pd.DataFrame:
        return self._findings.copy()

    def html(self) -> str:
        """The whole page.

        Returns
        -------
        str
        """
        return render("page.html.j2", self._summary)

    def write_html(self, path: Target) -> None:
        """Write the page to a file.

        Parameters
        ----------
        path : str, path or open file
            A file is replaced whole or not at all, and keeps its permissions.
        """
        page = self.html().encode(errors="replace")
        with writing(path) as file:
            if hasattr(file, "encoding"):  # as references, characters are safe in any encoding
                is_utf8 = codecs.lookup(file.encoding or "utf-8").name == "utf-8"
                text = page.decode()
                file.write(text if is_utf8 else text.encode("ascii", "xmlcharrefreplace").decode())
            else:
                file.write(page)

    def _repr_html_(self) -> str:
        return render("report.html.j2", self._summary)

    def __repr__(self) -> str:
        findings = words.counted(len(self._findings), "finding")
        n_failed = (self._findings["status"] == "failed").sum()
        return f"<ICEReport {self._summary['title']!r}: {findings}, {n_failed} failed>"
