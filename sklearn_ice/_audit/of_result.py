"""Scan the curves that a result has stored."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_ice._audit.checks import Check
from sklearn_ice._audit.limits import Limits, read_limits
from sklearn_ice._audit.rounding import Rounding
from sklearn_ice._audit.scan import Scan, SpecialPoints, are_flags, infinities_in, span_of
from sklearn_ice._audit.source import CannotCheck, Channels, Coverage, Scans, Source
from sklearn_ice._compute.domain import levels_of_dtype
from sklearn_ice._features import Feature
from sklearn_ice._result import Curves, ICEResult, Reason

_CURE = "ask the model itself"


class ResultSource(Source):
    """`target` names the outputs to check, if not all."""

    def __init__(self, result: ICEResult, model: Hashable = None, target: Any = None) -> None:
        targets = result.outputs_of(target)
        super().__init__(
            model=model,
            schema=result.sample.schema,
            reference=result.sample.reference_table,
            rows=result.sample.kept,
            weights=result.sample.weights,
            quantity=result.quantity,
            output_names=result.output_names,
            targets=targets,
            are_targets_named=target is not None,
            decision=result.decision.take(targets),
            n_omitted_outputs=result.scope.n_omitted_outputs,
        )
        self.result = result

    def scans(self, check: Check, channels: Channels) -> Scans:
        """One scan of all the kept rows."""
        feature = check.feature
        if feature.name not in self.result.curves or self.schema.named(feature.name) != feature:
            what = f"its dummies {', '.join(feature.dummies)} together" if feature.dummies else "it"
            raise CannotCheck(Reason("no_curves", f"the result has no curves for {what}", _CURE))
        curves = self.result[feature.name]
        axis = curves.axis
        if axis.origin == "masked":
            raise CannotCheck(Reason("masked", "its values were not stored", _CURE))
        limits = read_limits(check, axis, feature.read(self.result.sample.table), self.rows)
        is_all = channels.outputs == list(range(len(self.output_names)))
        chosen: Any = slice(None) if is_all else channels.outputs  # a slice spares a copy
        own = curves.own[chosen]
        scan = Scan.on_axis(
            axis, curves.individual[chosen], own, self.rows, curves.observed, limits
        )
        if check.tries_missing and curves.measured_axis.has_missing and not axis.has_missing:
            scan = replace(scan, special_points=_with_missing(curves, chosen))
        coverage = Coverage(
            method=axis.origin,
            is_exact=self.is_exact(feature),
            span=span_of(axis),
            is_single=len(axis) < 2 and axis.origin != "splits",
            n_levels=len(axis.positions) if axis.origin == "levels" else 0,
            limits=limits,
            shortfall=self._shortfall(check, limits),
        )
        return Scans([scan], Rounding.of(self.quantity, own), coverage)

    def is_exact(self, feature: Feature) -> bool:
        """Whether the feature's curves leave out no value between their ends."""
        axis = self.result[feature.name].axis
        is_switch = axis.origin == "distinct" and (feature.has_twin or are_flags(axis.positions))
        return (axis.is_exhaustive or is_switch) and not self._lacks_levels(feature)

    def _lacks_levels(self, feature: Feature) -> bool:
        """Whether the dtype or the model knows a level that is not on the grid."""
        axis = self.result[feature.name].axis
        known = feature.dummies or levels_of_dtype(feature.read(self.result.sample.table))
        is_lacking = not set(known) <= set(axis.values[: len(axis.positions)])
        return axis.origin != "custom" and (axis.n_untried > 0 or is_lacking)

    def _shortfall(self, check: Check, limits: Limits) -> Reason | None:
        """Why the curves cannot give the whole answer, if they cannot."""
        sample = self.result.sample
        feature = check.feature
        curves = self.result[feature.name]
        axis = curves.axis
        column = feature.read(sample.table)
        if len(sample) < sample.n_given:
            text = f"it has the curves of only {len(sample):,} of the {sample.n_given:,} rows"
            return Reason("sample", text, _CURE)
        if axis.origin == "sample" or self._lacks_levels(feature):
            return Reason("levels", "it lacks levels that the dtype or the model knows", _CURE)
        if axis.origin in ("uniform", "quantile", "unknown"):
            text = f"its grid has {len(axis):,} values for drawing, and none between or beyond them"
            return Reason("grid", text, _CURE)
        if axis.origin == "custom":
            return None
        has_gaps = column.missing.any() and feature.can_be_missing(sample.table)
        if check.tries_missing and has_gaps and not curves.measured_axis.has_missing:
            return Reason("missing", "it lacks the missing value that some rows have", _CURE)
        if infinities_in(column) and not (axis.is_categorical or limits.is_given):
            return Reason("infinite", "it lacks the infinite value that some rows have", _CURE)
        if axis.origin == "distinct" or (axis.origin == "splits" and axis.specials):
            known = axis.positions if axis.edges is None else axis.edges
            own = column.numbers()[~column.equals_any(axis.specials)]
            wanted = np.append(limits.finite_ends, own)
            if (wanted < known.min()).any() or (wanted > known.max()).any():
                text = "its grid does not reach the limits, or every row's own value"
                return Reason("range", text, _CURE)
        return None


def _with_missing(curves: Curves, outputs: Any) -> SpecialPoints:
    """The special points that are drawn, and then the missing one, which is only measured."""
    assert curves.measured is not None
    drawn = curves.individual[..., len(curves.axis.positions) :]
    heights = np.concatenate([drawn, curves.measured.individual[..., -1:]], axis=-1)
    axis = curves.measured.axis
    return SpecialPoints(axis.values[len(axis.positions) :], heights[outputs])
