"""Make the panels of a result or a comparison, one at a time."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from sklearn_ice._analysis.comparison import Comparison, by_model
from sklearn_ice._analysis.labels import Labels
from sklearn_ice._analysis.partition import Partitioner
from sklearn_ice._analysis.subgroups import subgroups_of
from sklearn_ice._analysis.support import support_of
from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._data import Column
from sklearn_ice._means import mean_curve
from sklearn_ice._messages import check_threshold
from sklearn_ice._result import Axis, Entry, ICEResult, Outcomes
from sklearn_ice._result.centring import Anchor, Heights, centred
from sklearn_ice._scene import statistics, wording
from sklearn_ice._scene.axis_view import AxisView, axis_view
from sklearn_ice._scene.coloring import Coloring, by_subgroups, by_values
from sklearn_ice._scene.curve_set import CurveSet, anchor_along, anchor_at
from sklearn_ice._scene.limits import finite_values, padded
from sklearn_ice._scene.options import PlotOptions
from sklearn_ice._scene.panels import Band, Bins, CurvePanel, Highlight, ModelCurves, PairPanel
from sklearn_ice._scene.scale import Scale, scale_of

_USUAL_TAIL = 0.06  # of the rows on either side: the default 5%, and what a sample may add
_FAR = 4  # times the range that is shown, beyond its end
THIN_BIN = 5  # rows, below which a standard error says little
FEW_ROWS = 6  # whose own points the axes are stretched to hold


class PanelBuilder:
    """What the panels of one figure share. Nothing is computed until a panel is asked for.

    `drawn` are the kept rows whose curves are shown, by default all; statistics use all anyway.
    `time_origin` is the place of 1970-01-01 on an axis of dates.
    """

    def __init__(
        self,
        source: ICEResult | Comparison,
        options: PlotOptions,
        drawn: np.ndarray | None = None,
        labels: Labels | None = None,
        time_origin: float = 0.0,
    ) -> None:
        self.labels = labels or Labels()
        self.results = list(map(self.labels.on_result, results_of(source)))
        self.are_refits = isinstance(source, Comparison) and source.are_refits
        self.is_series = isinstance(source, Comparison) and source.is_ordered
        self.result = self.results[0]
        self.options = options
        self.view = ResultView(self.result)
        self.weights = self.result.sample.weights
        are_rivals = isinstance(source, Comparison) and not self.are_refits
        self.models: list[str | None] = [*map(str, source)] if are_rivals else [None]
        self.drawn = np.arange(len(self.result.sample)) if drawn is None else drawn
        rows = self.result.sample.places_of("highlight", options.highlight)
        self._highlighted = {row: f"row {self.result.sample.index[row]}" for row in rows}
        self._time_origin = time_origin
        self._anchors = options.anchor_values(self.view.schema)
        self._supports: dict[Hashable, np.ndarray] = {}
        sample = self.result.sample
        self._is_one_row = (sample.n_evaluated or sample.n_given) == 1
        options.check_against(self.view.schema, sample.kept, len(self.results))
        if options.threshold is not None:
            check_threshold(options.threshold, self.result.quantity.is_probability)

    @np.errstate(invalid="ignore")
    def curve_panel(
        self,
        name: Hashable,
        output: int,
        kind: str = "both",
        *,
        names_output: bool = True,
        beside: Scale | None = None,
    ) -> CurvePanel:
        """Several models show their averages, and their curves only if `kind` is "individual"."""
        options = self.options
        curves = self.result[name]
        is_alone = len(self.results) == 1
        coloring = self._coloring_of(name, output)
        extras = [
            coloring.groups,
            self._highlighted,
            options.band_quantiles,
            curves.ale,
            curves.outcomes,
            curves.folds,
        ]
        has_bars = kind == "average" and is_alone and curves.is_categorical and not any(extras)
        scale = self._scale(
            name,
            output,
            curves.axis,
            is_stepped=not options.derivative,
            has_bars=has_bars,
            beside=beside,
            squeezes=True,
        )
        y_label = wording.y_label(
            self.result,
            output if names_output else None,
            options,
            is_average=kind == "average" and not curves.outcomes,
        )
        if not is_alone:  # the averages carry the models' names, so they are always there
            kind = "both" if kind == "individual" else "average"
        own_x = scale.locate(Column(curves.observed))
        several = [CurveSet.of(one[name], output, scale, one.quantity) for one in self.results]
        if options.derivative:
            several = [one.slopes(own_x) for one in several]
        elif options.centring:
            anchor = self._anchor(name, scale, np.array([one.average for one in several]))
            several = [one.centered(options.centring, anchor) for one in several]

        refits = spread = None
        if self.are_refits:
            refits = np.array([one.average for one in several])
            finite = np.where(np.isfinite(refits), refits, np.nan)
            label = f"spread of {len(refits)} refits"
            spread = Band(label, np.fmin.reduce(finite), np.fmax.reduce(finite))
            several = [CurveSet.mean_of(several)]
        support = average_support = None
        if options.show_support:
            support = self.support(name)[:, scale.order]
            average_support = mean_curve(support.astype(float), self.weights) >= 0.5
        layers = [
            self._layer(model, curve_set, kind, coloring, own_x, support, curves.outcomes)
            for model, curve_set in zip(self.models, several)
        ]
        is_near = ~scale.is_far
        many = [refits, *(one.individual for one in several if kind != "average")]
        in_view = [options.threshold, *(x[:, is_near] for x in many if x is not None)]
        in_view += [x for one in layers for x in _heights(one, is_near)]
        heights = finite_values(in_view)
        return CurvePanel(
            feature=name,
            output=output,
            title=self.result.quantity.title(self.result.output_names[output]),
            y_label=y_label,
            scale=scale,
            view=(view := self._view(name, scale)),
            note=self._note(view, scale),
            rows=self.drawn,
            is_one_row=self._is_one_row,
            layers=layers,
            is_series=self.is_series,
            has_bars=has_bars,
            coloring=coloring,
            support=None if support is None or kind == "average" else support[self.drawn],
            average_support=average_support if kind == "average" else None,
            refits=refits,
            spread=spread,
            threshold=options.threshold,
            is_ratio=wording.is_ratio(self.result, options),
            limits=padded(heights),
            least_positive=heights.min(initial=np.inf, where=heights > 0),
            deviation_limit=_deviation_limit(layers, heights),
        )

    def _layer(
        self,
        model: str | None,
        curve_set: CurveSet,
        kind: str,
        coloring: Coloring,
        own_x: np.ndarray,
        support: np.ndarray | None,
        outcomes: Outcomes | None,
    ) -> ModelCurves:
        curves = curve_set.individual
        options = self.options
        weights = self.weights
        is_hidden = self._is_one_row and model is None  # the average would only cover the curve
        has_average = kind == "average" or (kind == "both" and not is_hidden)
        own = np.column_stack([own_x, curve_set.own])
        band = None
        if ends := options.band_quantiles:
            label = f"{100 * ends[0]:.3g}% to {100 * ends[1]:.3g}% of the rows"
            band = Band(label, *statistics.quantile_curves(curves, ends, weights))
        interval = None
        if has_average and curve_set.interval is not None:
            interval = Band("95% interval of the average", *curve_set.interval)
        observed = own[self.drawn]
        scale = curve_set.scale
        if scale.axis.n_apart and len(observed) > FEW_ROWS:
            x = observed[:, 0]  # a number beyond the grid would pass for a point apart
            x[(x > scale.span[1]) & ~np.isin(x, scale.apart_x)] = np.nan
        is_marked = self._is_one_row and not self._highlighted
        groups = coloring.groups if has_average else []
        averages = [statistics.group_mean(curves, x.members, weights) for x in groups]
        errors = []
        sample = self.result.sample
        if groups and coloring.is_stored and curve_set.groups is not None:
            averages = list(curve_set.groups[:, :-1])
        elif len(sample) < (sample.n_evaluated or sample.n_given):
            errors = [statistics.group_error(curves, x.members, weights) for x in groups]
        deviation = statistics.deviation_curve(curves, weights) if options.derivative else None
        return ModelCurves(
            model=model,
            curves=None if kind == "average" else curves[self.drawn],
            average=curve_set.average if has_average else None,
            group_averages=averages,
            group_errors=errors,
            outcomes=curve_set.outcomes,
            bins=_bins(curve_set, outcomes),
            band=band,
            interval=interval,
            highlights=[
                Highlight(text, i, curves[i], own[i], None if support is None else support[i])
                for i, text in self._highlighted.items()
            ],
            observed=observed if options.show_observed or is_marked else None,
            ale=curve_set.ale,
            slope_deviation=deviation,
        )

    @np.errstate(invalid="ignore")
    def pair_panels(self, pair: Entry, output: int) -> list[PairPanel]:
        """One for each rival model. Refits share one, of their mean."""
        options = self.options
        has_steps = self.result.pairs[pair].steps is not None
        sides = zip(pair, self.result.axes_of(pair))
        scales = [self._scale(name, output, axis, is_stepped=False) for name, axis in sides]
        cells = np.ix_(*(scale.order for scale in scales))
        surfaces = np.array([one.pairs[pair].average[output][cells] for one in self.results])
        surfaces[~np.isfinite(surfaces)] = np.nan
        if options.centring:  # as a curve along the first feature for each point of the second
            lines = surfaces.swapaxes(1, 2)
            averages = mean_curve(lines, None)
            own = np.array([next(iter(x.values())).own_average[output] for x in self.results])
            heights = Heights(lines, averages, own[:, None], own)
            anchor = self._anchor(pair[0], scales[0], averages)
            surfaces = centred(heights, options.centring, anchor).individual.swapaxes(1, 2)
        models = self.models
        if difference := self.result.quantity.difference_of:
            models = [" minus ".join(difference)]
        if self.are_refits:
            models = [f"mean of {len(surfaces)} refits"]
            surfaces = mean_curve(surfaces.swapaxes(0, 1), None)[None]

        has_cells = has_steps or any(x.axis.is_categorical or len(x.x) < 2 for x in scales)
        has_contours = not has_cells
        is_beyond = np.logical_or.outer(*(x.is_far for x in scales)) & has_contours
        place = Scale.locate if has_contours else _within_cells
        own = np.full((len(self.result.sample), 2), np.nan)  # a row has no one step
        if not has_steps:
            observed = (Column(self.result[name].observed) for name in pair)
            own = np.column_stack(list(map(place, scales, observed)))
        views = [
            self._view(*side) if side[0] in self.result.curves else None
            for side in zip(pair, scales)
        ]
        notes = [
            note.replace(":", f" of {scale.name}:", 1)
            for view, scale in zip(views, scales)
            if view and (note := self._note(view, scale))
        ]
        support = None
        if options.show_support and not has_steps:
            columns = [self.view.schema.named(name).read(self.view.reference) for name in pair]
            support = statistics.pair_support(scales, columns)
        return [
            PairPanel(
                features=pair,
                output=output,
                title=self.result.quantity.title(self.result.output_names[output]),
                subject=model,
                y_label=wording.y_label(
                    self.result, output, replace(options, derivative=False), is_average=False
                ),
                views=views,
                note="\n".join(notes),
                first=scales[0],
                second=scales[1],
                values=values,
                has_contours=has_contours,
                support=support,
                observed=own[self.drawn] if options.show_observed else None,
                highlights={label: own[row] for row, label in self._highlighted.items()},
                threshold=options.threshold,
                is_ratio=wording.is_ratio(self.result, options),
                limits=padded(finite_values([surfaces[:, ~is_beyond]])),
            )
            for model, values in zip(models, surfaces)
        ]

    def support(self, name: Hashable) -> np.ndarray:
        """For the kept rows, in the grid's own order."""
        if name not in self._supports:
            self._supports[name] = support_of(self.view, name)
        return self._supports[name]

    def _scale(self, name: Hashable, output: int, axis: Axis, **placing: Any) -> Scale:
        if not axis.is_ordered and (self.options.sort_levels or placing.get("squeezes")):
            averages = np.array([one[name].average[output] for one in self.results])
            placing["sort_rare_by"] = mean_curve(averages, None)
            placing["sort_by"] = placing["sort_rare_by"] if self.options.sort_levels else None
        placing["level_names"] = self.labels.levels.get(name)
        return scale_of(self.labels.of(name), axis, time_origin=self._time_origin, **placing)

    def _view(self, name: Hashable, scale: Scale) -> AxisView:
        """A figure follows scikit-learn, and shows its whole grid but for values far out."""
        column = self.view.schema.named(name).read(self.view.reference)
        return axis_view(scale, column, within=None if scale.axis.is_categorical else scale.span)

    def _note(self, view: AxisView, scale: Scale) -> str:
        """What an axis leaves out, unless that is only the tails which any default grid does."""
        total = sum(slot.n_rows for slot in view.slots)
        is_usual = all(
            slot.kind in ("below", "above") and slot.n_rows <= _USUAL_TAIL * total + 1
            for slot in view.left_out
        )
        far_ends = _far_ends(view, scale)
        if is_usual and not far_ends:
            return ""
        slots = [x._replace(text=x.text + far_ends.get(x.kind, "")) for x in view.slots]
        view = view._replace(slots=slots)
        return view.note(in_shares=total < self.result.sample.kept.n_in_x)

    def _anchor(self, name: Hashable, scale: Scale, averages: np.ndarray) -> Anchor:
        if name in self._anchors:
            like = self.view.schema.named(name).read(self.view.reference)
            return anchor_at(scale, self._anchors[name], like)
        share = 0 if isinstance(self.options.anchor, Mapping) else self.options.anchor
        return anchor_along(scale, share, averages)

    def _coloring_of(self, name: Hashable, output: int) -> Coloring:
        if not self.options.has_rules:
            return self.coloring
        subgroups = subgroups_of(CurveView(self.view, name, output), self._partitioner)
        return by_subgroups(subgroups, self.labels)

    @cached_property
    def coloring(self) -> Coloring:
        """That of all panels, unless each has rules of its own."""
        is_plain = self.options.color_by is None or self.options.has_rules
        return Coloring() if is_plain else by_values(self.view, self.options.color_by, self.labels)

    @property
    def sample_note(self) -> str:
        """Which rows the curves and the averages stand for, unless both stand for all."""
        sample = self.result.sample
        n_drawn = len(self.drawn)
        n_given = sample.n_given
        n_averaged = sample.n_evaluated
        if n_drawn == n_given:
            return ""
        averaged = "all" if n_averaged in (None, n_given) else f"{n_averaged:,}"
        return f"Curves: a sample of {n_drawn:,} of {n_given:,} rows. Averages: {averaged} of them."

    @property
    def splits_note(self) -> str:
        """That the curves are out of sample, if they are."""
        n_splits = self.result.quantity.n_splits
        if not n_splits or len(self.results) > 1:
            return ""
        repeats = "" if self.result.sample.origins is None else ", which count a row each time"
        return f"Each row is predicted by a model that did not see it ({n_splits} splits{repeats})."

    @cached_property
    def _partitioner(self) -> Partitioner:
        return Partitioner(self.view)


def results_of(source: ICEResult | Comparison) -> list[ICEResult]:
    return list(by_model(source).values())


def _bins(curve_set: CurveSet, outcomes: Outcomes | None) -> Bins | None:
    """Bins beyond the axis stand at its end. Only the nearest is shown, or they would pile up."""
    if outcomes is None or curve_set.outcomes is None:
        return None
    x = curve_set.outcomes[:, 0]
    scale = curve_set.scale
    is_shown = np.isfinite(x) & ~np.isin(x, scale.places[scale.is_far])
    moved = np.where(outcomes.points < 0, abs(scale.place(outcomes.positions) - x), 0)
    for end in () if scale.axis.is_categorical else scale.span:
        is_there = np.isclose(x, end, rtol=1e-12, atol=0)  # a mean of refits may round it
        is_shown &= ~is_there | (moved == moved.min(where=is_there, initial=np.inf))
    return Bins(is_shown, is_shown & (outcomes.rows < THIN_BIN))


def _far_ends(view: AxisView, scale: Scale) -> dict[str, str]:
    """Words for how far the rows go on, by the kind of slot, where that is far."""
    if not (view.data_range and view.shown_range):
        return {}
    low, high = view.shown_range
    least, most = view.data_range
    reach = _FAR * (high - low)
    ends = {}
    if least < low and (low - least > reach or scale.x.min() < low):
        ends["below"] = least
    if most > high and (most - high > reach or scale.x.max() > high):
        ends["above"] = most
    if scale.axis.kind == "datetime":  # a scale can only name the dates of its grid
        return dict.fromkeys(ends, "")
    return {kind: f" (to {scale.text_of(end)})" for kind, end in ends.items()}


def _heights(layer: ModelCurves, is_near: np.ndarray) -> list[Any]:
    """What the y axis must hold, besides the curves. Of lines, that is the points in view."""
    lines = [layer.average, *layer.group_averages, *(one.curve for one in layer.highlights)]
    lines += [end for band in (layer.band, layer.interval) if band for end in band[1:]]
    lines += [
        x + 2 * way * e for x, e in zip(layer.group_averages, layer.group_errors) for way in (-1, 1)
    ]
    heights = [line[is_near] for line in lines if line is not None]
    heights += [one.own[1] for one in layer.highlights]
    if layer.outcomes is not None and layer.bins is not None:
        is_shown, is_thin = layer.bins
        heights += [layer.outcomes[is_shown, 1:3], layer.outcomes[is_shown & ~is_thin, 3:]]
    if layer.ale is not None:
        heights.append(layer.ale[:, 1])
    if layer.observed is not None and len(layer.observed) <= FEW_ROWS:
        heights.append(layer.observed[:, 1])
    return heights


def _deviation_limit(layers: list[ModelCurves], slopes: np.ndarray) -> float:
    """Parallel curves must give a flat strip, not magnified rounding."""
    if layers[0].slope_deviation is None:
        return 1.0
    deviations = finite_values(layer.slope_deviation for layer in layers)
    return 1.15 * max(deviations.max(initial=0), 1e-3 * abs(slopes).max(initial=0)) or 1.0


def _within_cells(scale: Scale, column: Column) -> np.ndarray:
    """Where values lie along a heat map. Those of one level are scattered across its cell."""
    nearest = scale.nearest(column)
    # Seeded by the name, or the two sides of a cell would scatter along its diagonal.
    noise = np.random.default_rng(list(scale.name.encode())).uniform(-0.35, 0.35, len(nearest))
    cells = np.where(nearest < 0, np.nan, nearest + noise)
    if scale.axis.is_categorical:
        return cells
    order = np.argsort(scale.x)
    between = np.interp(scale.locate(column), scale.x[order], order, np.nan, np.nan)
    return np.where((nearest < 0) | (nearest >= len(order)), cells, between)
