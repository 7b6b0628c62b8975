"""The public display."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from matplotlib import dates

from sklearn_ice._analysis.comparison import Comparison
from sklearn_ice._analysis.view import check_result
from sklearn_ice._compute import Options, rows
from sklearn_ice._compute.cross_validation import CrossValidation
from sklearn_ice._docstrings import inherit_parameters
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._effects.public import compare_models, individual_conditional_expectation
from sklearn_ice._plot.attributes import DisplayAttributes
from sklearn_ice._plot.compute import compute_for_figure
from sklearn_ice._plot.figure import draw_figure
from sklearn_ice._plot.layout import check_axes
from sklearn_ice._plot.style import Keywords, Style
from sklearn_ice._result import Centring, ICEResult
from sklearn_ice._scene import Labels, PanelBuilder, contents_of, kinds_for, results_of
from sklearn_ice._scene.coloring import grouping_of


class ICEDisplay(DisplayAttributes):
    """A figure of Individual Conditional Expectation curves and their average.

    Make one with :meth:`from_estimator`, or from a stored result. It takes the place of
    scikit-learn's ``PartialDependenceDisplay``.

    Parameters
    ----------
    result : ICEResult or Comparison
        The curves. Of several models the averages are drawn: one for each rival, or the spread of
        refits. ``kind="individual"`` adds their curves.
    kind : str or list of str, default="both"
        ``"individual"``, ``"average"`` or ``"both"``; a list gives one for each feature.
    subsample : int, float, None or "auto", default="auto"
        The number or share of the curves to draw. ``"auto"`` draws 1,000, or all those of a result
        that came from a display, since they were chosen for drawing already.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the choice of those curves.

    Attributes
    ----------
    result : ICEResult or Comparison
        The curves, ready for the analysis functions.
    figure_ : matplotlib Figure
        The figure.
    axes_ : ndarray of Axes
        The panels, with None where the grid has none. With several outputs there is a row for
        each feature and a column for each output.
    bounding_ax_ : Axes or None
        The axes that the panels replace, unless an array of axes was given.
    lines_ : ndarray of Line2D
        Per panel, each drawn curve in row order and then the average, or each model's. Curves
        are drawn as one collection, which real lines replace when this is first read.
    deciles_vlines_, deciles_hlines_, contours_, bars_, heatmaps_ : ndarray of artists
        Shaped like `axes_`, with None where a panel has no such artist.
    pd_results, features, feature_names, deciles, is_categorical, target_idx
        As in ``PartialDependenceDisplay``. For a comparison, `pd_results` is a dict by model.

    See Also
    --------
    individual_conditional_expectation : Compute the curves without drawing them.
    ICEReport : Findings and interactive curves in one page.

    References
    ----------
    A. Goldstein, A. Kapelner, J. Bleich and E. Pitkin (2015). Peeking inside the black box:
    visualizing statistical learning with plots of individual conditional expectation. *Journal of
    Computational and Graphical Statistics*, 24(1), 44-65.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.svm import SVR
    >>> from sklearn_ice import ICEDisplay, individual_conditional_expectation
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = individual_conditional_expectation(SVR(C=100).fit(X, y), X, ["bmi", "bp"])
    >>> ICEDisplay(result).plot(centered=True, color_by="sex").axes_.shape
    (1, 2)
    """

    def __init__(
        self,
        result: ICEResult | Comparison,
        *,
        kind: str | Sequence[str] = "both",
        subsample: float | str | None = "auto",
        random_state: Any = 0,
    ) -> None:
        check_result(results_of(result)[0])
        self.result = result
        self.kind = kind
        self.subsample = subsample
        self.random_state = random_state

    def plot(
        self,
        *,
        features: Any = None,
        ax: Any = None,
        n_cols: int = 3,
        line_kw: Keywords = None,
        ice_lines_kw: Keywords = None,
        pd_line_kw: Keywords = None,
        contour_kw: Keywords = None,
        bar_kw: Keywords = None,
        heatmap_kw: Keywords = None,
        pdp_lim: Mapping[int, tuple[float, float]] | None = None,
        centered: Centring = False,
        anchor: float | Mapping[Any, Any] = 0,
        color_by: Any = None,
        highlight: Any = None,
        derivative: bool = False,
        band: Any = None,
        threshold: float | None = None,
        sort_levels: bool = False,
        show_observed: bool = False,
        show_support: bool = False,
        sharey: bool = True,
        labels: Mapping[Any, Any] | None = None,
        figsize: tuple[float, float] | None = None,
        kind: str | Sequence[str] | None = None,
    ) -> Self:
        """Draw the stored curves. This needs no model.

        Parameters
        ----------
        features : list of names, positions or pairs of them, default=None
            Draw only these of the result's features, in this order.
        ax : Axes or array-like of Axes, default=None
            One Axes is replaced by a grid of panels. An array gives an Axes for each panel, so
            ``ax=other.axes_`` overlays two displays, provided that their axes mean the same. By
            default a new figure is made.
        n_cols : int, default=3
            The most columns in the grid, for a single output.
        line_kw : dict, default=None
            Line properties for both the curves and the average.
        ice_lines_kw, pd_line_kw : dict, default=None
            Line properties for the curves and for the average; they overrule `line_kw`.
        contour_kw, bar_kw, heatmap_kw : dict, default=None
            Passed to ``contourf`` for a numeric pair, to ``bar`` for a categorical feature with
            ``kind="average"``, and to ``imshow`` for other pairs. Any `heatmap_kw` draws a heat
            map where a pair would have a line for each level.
        pdp_lim : dict, default=None
            Limits of the response: ``{1: (low, high)}`` for curves, ``{2: ...}`` for contours.
        centered : bool, "average" or "observed", default=False
            ``True``: curves start at 0. ``"average"``: they start at the mean of their first
            values, so the axis keeps its scale. ``"observed"``: 0 is each row's own prediction.
        anchor : float or dict, default=0
            Moves the pinned point along the grid, from 0 (first) to 1 (last). A dict such as
            ``{"Marital": "married", "Age": 40}`` centres the curves at those values, and those of
            other features at their first point.
        color_by : column name, array-like or "auto", default=None
            Colour the curves by a column, by one value per row (of `X`, or of the result), or by
            the rules of :func:`find_subgroups`. Each group gets its average: of all rows if this
            is given to :meth:`from_estimator`, or else of the kept curves, within a band of two
            standard errors if those are a sample. A number with over 8 values gets a colour bar.
        highlight : list of int, default=None
            Positions in `X` of rows to draw bold, with their own value marked.
        derivative : bool, default=False
            Draw smoothed slopes, with their standard deviation across rows in a strip beneath.
            Centring has no effect on slopes.
        band : tuple of two floats, or float, default=None
            Shade between two quantiles of the curves, or around a central share of them. It
            shows how rows differ, not how certain the model is.
        threshold : float, default=None
            Draw a decision threshold, in the units of the curves. Centred curves and slopes
            have no place for it.
        sort_levels : bool, default=False
            Put levels in the order of their average, unless they have an order of their own.
        show_observed : bool, default=False
            Mark each row's own value and prediction.
        show_support : bool, default=False
            Fade the parts of curves that :func:`estimate_support` finds implausible, and the parts
            of a pair's panel that no row is near.
        sharey : bool, default=True
            ``False`` gives each panel a y axis of its own, which shows a weak effect's shape.
        labels : dict, default=None
            Text in place of names. A key is a feature, an output, or ``"prediction"`` for what is
            predicted, as in ``{"age": "Age (days)", "prediction": "price ($)"}``. Coded levels take
            a dict, as in ``{"sex": {1: "male", 2: "female"}}``, or keys such as ``("sex", 1)``.
        figsize : tuple of two floats, default=None
            The width and height of a new figure in inches, with its legend.
        kind : str or list of str, default=None
            Overrules the display's `kind` for this figure.

        Returns
        -------
        ICEDisplay
            This display.

        Examples
        --------
        >>> from sklearn_ice import ICEDisplay
        >>> X = [[0.0, 1.0], [1.0, 2.0], [2.0, 3.0]]
        >>> display = ICEDisplay.from_estimator(lambda X: X[:, 0] * X[:, 1], X, ["x0"])
        >>> display.plot(derivative=True).axes_[0, 0].get_ylabel()
        'Slope of prediction'
        """
        style = Style(
            n_cols=n_cols,
            line_kw=line_kw,
            ice_lines_kw=ice_lines_kw,
            pd_line_kw=pd_line_kw,
            contour_kw=contour_kw,
            bar_kw=bar_kw,
            heatmap_kw=heatmap_kw,
            pdp_lim=pdp_lim,
            centered=centered,
            anchor=anchor,
            color_by=color_by,
            highlight=highlight,
            derivative=derivative,
            band=band,
            threshold=threshold,
            sort_levels=sort_levels,
            show_observed=show_observed,
            show_support=show_support,
            sharey=sharey,
            labels=labels,
            figsize=figsize,
        )
        contents = contents_of(results_of(self.result), features)
        kinds = self._kinds(contents) if kind is None else kinds_for(kind, contents.entries)
        names = {name for entry in contents.entries for name in entry}
        renamed = {name: self.feature_names[self._position(name)] for name in names}
        given = Labels.read(labels, self._first.sample.schema, self._first.output_names)
        named = replace(
            given, features={x: str(text) for x, text in renamed.items()} | dict(given.features)
        )
        epoch = float(dates.date2num(np.datetime64("1970-01-01")))
        builder = PanelBuilder(self.result, style, self._choose_rows(highlight), named, epoch)
        layout, artists = draw_figure(builder, contents, kinds, style, ax)

        self._describe(layout, artists, contents, kinds, len(builder.drawn))
        return self

    @classmethod
    @inherit_parameters(individual_conditional_expectation, compare_models, plot)
    def from_estimator(
        cls,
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
        subsample: float | None = 1000,
        max_samples: float | None = None,
        random_state: Any = 0,
        method: str = "auto",
        n_jobs: int | None = None,
        verbose: int | None = None,
        ordered: bool = False,
        kind: str | Sequence[str] = "both",
        ax: Any = None,
        n_cols: int = 3,
        line_kw: Keywords = None,
        ice_lines_kw: Keywords = None,
        pd_line_kw: Keywords = None,
        contour_kw: Keywords = None,
        bar_kw: Keywords = None,
        heatmap_kw: Keywords = None,
        pdp_lim: Mapping[int, tuple[float, float]] | None = None,
        centered: Centring = False,
        anchor: float | Mapping[Any, Any] = 0,
        color_by: Any = None,
        highlight: Any = None,
        derivative: bool = False,
        band: Any = None,
        threshold: float | None = None,
        sort_levels: bool = False,
        show_observed: bool = False,
        show_support: bool = False,
        sharey: bool = True,
        labels: Mapping[Any, Any] | None = None,
        figsize: tuple[float, float] | None = None,
    ) -> Self:
        """Compute the curves of a fitted model and draw them.

        Parameters
        ----------
        estimator : object
            A fitted model, or a function of `X`. A dict of rivals or a list of refits is drawn as
            the result of :func:`compare_models`.
        features : list of names, positions or pairs of them, default=None
            A pair draws the average as contours, as a line for each of a few levels, or as a heat
            map. ``None`` draws every feature up to 12, and beyond that the 12 with the largest
            effect on individual curves.
        target : class label, output or list of them, default=None
            ``None`` draws every output up to 6. Features and outputs that were not named are
            cut further to stay within 36 panels; the figure says so.
        subsample : int, float or None, default=1000
            The number or share of curves to keep and draw, among them all of `highlight`.
        kind : str or list of str, default="both"
            ``"individual"``, ``"average"`` or ``"both"``; a list gives one for each feature.

        Returns
        -------
        ICEDisplay

        See Also
        --------
        individual_conditional_expectation : Compute the curves without drawing them.
        ICEDisplay.plot : Draw them again in another way.

        References
        ----------
        A. Goldstein, A. Kapelner, J. Bleich and E. Pitkin (2015). Peeking inside the black box:
        visualizing statistical learning with plots of individual conditional expectation. *Journal
        of Computational and Graphical Statistics*, 24(1), 44-65.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.ensemble import RandomForestClassifier
        >>> from sklearn_ice import ICEDisplay
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> display = ICEDisplay.from_estimator(RandomForestClassifier(10).fit(X, y), X)
        >>> display.axes_.shape  # features, classes
        (4, 3)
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
            ordered=ordered,
        )
        style = Style(
            n_cols=n_cols,
            line_kw=line_kw,
            ice_lines_kw=ice_lines_kw,
            pd_line_kw=pd_line_kw,
            contour_kw=contour_kw,
            bar_kw=bar_kw,
            heatmap_kw=heatmap_kw,
            pdp_lim=pdp_lim,
            centered=centered,
            anchor=anchor,
            color_by=color_by,
            highlight=highlight,
            derivative=derivative,
            band=band,
            threshold=threshold,
            sort_levels=sort_levels,
            show_observed=show_observed,
            show_support=show_support,
            sharey=sharey,
            labels=labels,
            figsize=figsize,
        )
        explainer = Explainer.of(estimator, X, options, [features, color_by], highlight)
        data = explainer.data
        kinds_for(kind, data.entries(features, data.schema))
        check_axes(ax, None, figsize)
        style.check_against(data.schema, data.rows[data.kept], len(explainer.models))
        if labels:
            Labels.read(labels, data.schema, [one.name for one in explainer.first_outputs.members])
        grouping = None
        if style.colors_all_of(data.schema, len(data.given)):
            grouping = grouping_of(color_by, data.schema, data.table, data.rows)
        results, undrawn = compute_for_figure(explainer, features, grouping)
        if color_by is not None and color_by in data.schema:  # so that it is stored with them
            named = [data.schema[color_by]]
            results = {
                x: replace(one, sample=one.sample.naming(named)) for x, one in results.items()
            }
        result = explainer.for_user(results)
        display = cls(result, kind=kind, subsample=subsample, random_state=random_state)
        display._undrawn = undrawn
        # Only what was set, for a subclass whose `plot` knows scikit-learn's arguments alone.
        return display.plot(ax=ax, **style.changed())

    @classmethod
    def from_cv_results(
        cls, cv_results: Any, X: Any, y: Any = None, *, features: Any = None, **options: Any
    ) -> Self:
        """Draw each row's curve from the model of a cross-validation that did not see it.

        A band around the average is a 95% interval for the noise of the fit: see
        ``Curves.interval``. A row that several splits held out has a curve from each, and one that
        none held out has none. The same dict can stand for the model in every other call.

        Parameters
        ----------
        cv_results : dict
            What ``cross_validate`` returns with ``return_estimator=True`` and
            ``return_indices=True``.
        X : table
            The rows that were split, in the same order.
        y : array-like of shape (n_rows,), default=None
            What happened. It is drawn beside predictions that are all out of sample.
        features : list of names, positions or pairs of them, default=None
            As in :meth:`from_estimator`.
        **options
            The other keywords of :meth:`from_estimator`.

        Returns
        -------
        ICEDisplay

        See Also
        --------
        make_audit_scorer : Checks on a model's curves, as a score for a search.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> from sklearn.model_selection import cross_validate
        >>> from sklearn_ice import ICEDisplay
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> cv = cross_validate(Ridge(), X, y, return_estimator=True, return_indices=True)
        >>> display = ICEDisplay.from_cv_results(cv, X, y, features=["bmi"], centered=True)
        >>> display.result["bmi"].fold_averages.shape  # splits, outputs, grid points
        (5, 1, 100)
        """
        CrossValidation.read(cv_results)  # or else it would be taken for a dict of rivals
        return cls.from_estimator(cv_results, X, features, y=y, **options)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.result!r})"

    def _choose_rows(self, highlight: Any) -> np.ndarray:
        result = self._first
        always = result.sample.places_of("highlight", highlight)
        sample = result.sample
        is_chosen = result.scope.rows_were_chosen
        subsample = self.subsample
        if isinstance(subsample, str) and subsample == "auto":
            subsample = None if is_chosen else 1000
        n_rows = (is_chosen and sample.n_evaluated) or len(sample)
        size = rows.sample_size("subsample", subsample, n_rows)
        return rows.draw(len(sample), size, rows.random_source(self.random_state), always)
