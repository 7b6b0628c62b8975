"""The public display."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from matplotlib import dates
from sklearn.utils import Bunch

from sklearn_ice._analysis.comparison import Comparison
from sklearn_ice._analysis.view import ResultView
from sklearn_ice._compute import Options, Problem, rows
from sklearn_ice._effects.comparison import compare, is_several, rival_problems
from sklearn_ice._effects.curves import compute
from sklearn_ice._plot.curves import PanelArtists
from sklearn_ice._plot.figure import draw_figure
from sklearn_ice._plot.layout import check_axes
from sklearn_ice._plot.style import Keywords, Style
from sklearn_ice._result import Centring, ICEResult
from sklearn_ice._result.selection import kept_rows
from sklearn_ice._scene import Contents, Stage, contents_of, kinds_for, results_of


class ICEDisplay:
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
    random_state : int, RandomState or Generator, default=None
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
        random_state: Any = None,
    ) -> None:
        self._schema = ResultView(results_of(result)[0]).schema
        self.result = result
        self.kind = kind
        self.subsample = subsample
        self.random_state = random_state

    @classmethod
    def from_estimator(
        cls,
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
        derived: Mapping[Any, Callable[[Any], Any]] | None = None,
        ale: bool | int = False,
        reference: Any = None,
        sample_weight: Any = None,
        subsample: float | None = 1000,
        max_samples: float | None = None,
        random_state: Any = None,
        method: str = "auto",
        n_jobs: int | None = None,
        verbose: int | None = None,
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
    ) -> Self:
        """Compute the curves of a fitted model and draw them.

        Takes every argument of :func:`individual_conditional_expectation` and of :meth:`plot`.
        Those below behave differently here.

        Parameters
        ----------
        estimator : object
            A fitted model, or a function of `X`. A dict of rivals or a list of refits is drawn as
            the result of :func:`compare_models`.
        X : table of shape (n_rows, n_columns)
            The rows to explain, as the model takes them.
        features : list of names, positions or pairs of them, default=None
            A pair draws the average as contours or a heat map. ``None`` draws every feature up
            to 12, and beyond that the 12 with the largest effect on individual curves.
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
        options, style = Options.among(locals()), Style.among(locals())
        are_several = is_several(estimator)
        problems = (
            rival_problems(estimator, X, options)
            if are_several
            else [Problem(estimator, X, options)]
        )
        first = problems[0]
        kinds_for(kind, first.entries(features))
        check_axes(ax, None)
        style.check_against(first.schema, (len(first.table), len(first.kept)), len(problems))
        result = (
            compare(estimator, problems, features, verbose, for_figure=True)
            if are_several
            else compute(problems, features, verbose, for_figure=True)[0]
        )
        display = cls(result, kind=kind, subsample=subsample, random_state=random_state)
        # Only what was set, for a subclass whose `plot` knows scikit-learn's arguments alone.
        return display.plot(ax=ax, **style.changed())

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
            ``kind="average"``, and to ``imshow`` for other pairs.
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
            the rules of :func:`find_subgroups`. Each group gets the average of its kept curves;
            a number with more than 8 values gets a colour bar instead.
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
        style = Style.among(locals())
        contents = contents_of(results_of(self.result), features)
        kinds = self._kinds(contents) if kind is None else kinds_for(kind, contents.entries)
        names = {name for entry in contents.entries for name in entry}
        labels = {name: self.feature_names[self._position(name)] for name in names}
        epoch = float(dates.date2num(np.datetime64("1970-01-01")))
        stage = Stage(self.result, style, self._choose_rows(highlight), labels, epoch)
        layout, artists = draw_figure(stage, contents, kinds, style, ax)

        if contents != vars(self).get("_contents"):  # the attributes describe the last figure
            for name in ("features", "is_categorical", "deciles", "pd_results"):
                vars(self).pop(name, None)
        self._contents = contents
        self.figure_, self.axes_, self.bounding_ax_ = layout.figure, layout.axes, layout.bounding_ax
        panels = iter(artists)
        self._artists = [PanelArtists() if one is None else next(panels) for one in self.axes_.flat]
        self._n_curves = None if set(kinds) == {"average"} else len(stage.drawn)
        self._has_both = "both" in kinds
        self.contours_, self.bars_ = self._per_panel("contours"), self._per_panel("bars")
        self.heatmaps_ = self._per_panel("heatmap")
        self.deciles_vlines_ = self._per_panel("deciles_vlines")
        self.deciles_hlines_ = self._per_panel("deciles_hlines")
        vars(self).pop("lines_", None)
        return self

    @property
    def _first(self) -> ICEResult:
        return results_of(self.result)[0]

    def _kinds(self, contents: Contents) -> list[str]:
        """A list of kinds belongs to the result's own entries, whichever of them are drawn."""
        if isinstance(self.kind, str):
            return kinds_for(self.kind, contents.entries)
        entries = contents_of(results_of(self.result)).entries
        kinds = kinds_for(self.kind, entries)
        if entries == contents.entries:
            return kinds
        by_entry = dict(zip(entries, kinds))
        return kinds_for([by_entry.get(one, "both") for one in contents.entries], contents.entries)

    def _choose_rows(self, highlight: Any) -> np.ndarray:
        result = self._first
        always, sample = kept_rows(result, "highlight", highlight), result.sample
        is_chosen, subsample = result.scope.is_for_figure, self.subsample
        if isinstance(subsample, str) and subsample == "auto":
            subsample = None if is_chosen else 1000
        n_rows = (is_chosen and sample.n_evaluated) or len(sample)
        size = rows.sample_size("subsample", subsample, n_rows)
        return rows.draw(len(sample), size, rows.random_source(self.random_state), always)

    def _per_panel(self, artist: str) -> np.ndarray:
        artists = (getattr(panel, artist) for panel in self._artists)
        return np.fromiter(artists, dtype=object).reshape(self.axes_.shape)

    @cached_property
    def lines_(self) -> np.ndarray:
        found = [panel.lines() for panel in self._artists]
        is_alone, n_slots = isinstance(self.result, ICEResult), max(1, *map(len, found))
        if is_alone and self._n_curves is not None:
            n_slots = self._n_curves + self._has_both
            if n_slots == 2 and self._first.sample.n_evaluated == 1:  # it is its own average
                found = [
                    lines * 2 if one.curves else lines for lines, one in zip(found, self._artists)
                ]
        lines = np.empty((len(found), n_slots), dtype=object)
        for slots, own in zip(lines, found):
            slots[: len(own)] = own
        is_flat = is_alone and self._n_curves is None
        return lines.reshape(self.axes_.shape if is_flat else (*self.axes_.shape, -1))

    @cached_property
    def _contents(self) -> Contents:
        return contents_of(results_of(self.result))

    def _position(self, name: Hashable) -> int:
        return self._names.index(name)

    @cached_property
    def _names(self) -> list[Hashable]:
        groups = self._first.sample.columns["feature_groups"]
        return [*self._schema.names, *(name for name in groups if name not in self._schema.names)]

    @cached_property
    def feature_names(self) -> list[Hashable]:
        return list(self._names)

    @cached_property
    def features(self) -> list[tuple[int, ...]]:
        return [tuple(map(self._position, entry)) for entry in self._contents.entries]

    @cached_property
    def is_categorical(self) -> list[tuple[bool, ...]]:
        return [
            tuple(self._first[name].is_categorical for name in entry)
            for entry in self._contents.entries
        ]

    @cached_property
    def deciles(self) -> dict[int, np.ndarray]:
        found = (
            (name, self._first[name].axis.deciles)
            for entry in self._contents.entries
            for name in entry
        )
        return {self._position(name): deciles for name, deciles in found if deciles is not None}

    @cached_property
    def target_idx(self) -> int:
        return self._first.untrimmed.outputs[0] if self._first.untrimmed else 0

    @cached_property
    def pd_results(self) -> Any:
        if isinstance(self.result, Comparison):
            return {model: self._pd_results(result) for model, result in self.result.items()}
        return self._pd_results(self.result)

    def _pd_results(self, result: ICEResult) -> list[Bunch]:
        whole, bunches = result.untrimmed or result, []
        for entry, kind in zip(self._contents.entries, self._kinds(self._contents)):
            curves = whole.curves[entry[0]]
            bunch = Bunch(grid_values=[whole.curves[name].grid_values.copy() for name in entry])
            if kind != "individual":
                bunch.average = whole.pairs.get(entry, curves).average.copy()
            if kind != "average":
                bunch.individual = curves.individual.copy()
            bunches.append(bunch)
        return bunches
