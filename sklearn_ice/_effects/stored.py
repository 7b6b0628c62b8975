"""Compare stored results with each other, and with models that are asked on their rows."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_ice._analysis.comparison import Results
from sklearn_ice._compute import Options
from sklearn_ice._data import Column
from sklearn_ice._effects.replay import replayed
from sklearn_ice._messages import listing
from sklearn_ice._model.outputs import PLAIN_SCALES
from sklearn_ice._model.units import Units
from sklearn_ice._result import Axis, Curves, ICEResult, Reason
from sklearn_ice._result.curves import WITHOUT_SUMMARIES, averaged_anew

# The options that a stored result has settled, or that it cannot be given afterwards.
_SETTLED = (
    *("categorical_features", "feature_groups", "special_values", "custom_values", "grid_method"),
    *("grid_resolution", "percentiles", "include_missing", "reference", "sample_weight"),
    *("subsample", "max_samples", "y", "ale"),
)


def compare_with_stored(
    rivals: Mapping[Hashable, Any], X: Any, features: Any, keywords: Mapping[str, Any]
) -> Results:
    """Every rival's result, on the kept rows and the grids of the first stored one."""
    options = Options.given(keywords, "beside a stored result, compare_models", _SETTLED)
    results = {
        name: _comparable(one.select(features, options.target), options)
        for name, one in rivals.items()
        if isinstance(one, ICEResult)
    }
    first_name, first = next(iter(results.items()))
    if models := {name: one for name, one in rivals.items() if name not in results}:
        results |= replayed(first, models, X, keywords)
    for name, result in results.items():
        if difference := _difference(first, result):
            raise ValueError(
                f"{first_name!r} and {name!r} cannot be compared, since they differ in "
                f"{difference}."
            )
    samples = [result.sample for result in results.values()]
    read = {j for sample in samples for j in sample.read or ()}
    sample = replace(
        first.sample,
        read=None if first.sample.read is None else tuple(sorted(read)),
        unread=tuple(j for j in first.sample.unread if j not in read),
    )
    shared: Any = {"outputs": first.outputs, "scope": first.scope, "left_out": first.left_out}
    return {name: replace(results[name], sample=sample, **shared) for name in rivals}


def _comparable(result: ICEResult, options: Options) -> ICEResult:
    """What another model can be set beside: plain curves, averaged over the kept rows."""
    if result.quantity.difference_of:
        raise ValueError("The stored result is a difference. Pass the result of one model.")
    masked = [name for name, curves in result.items() if curves.axis.origin == "masked"]
    if len(masked) == len(result):
        raise ValueError(
            f"The stored result lacks the values of {listing(masked)}, which its model did not "
            "read or which may identify people. Compare other features."
        )
    curves = {name: _plain(one) for name, one in result.items() if name not in masked}
    is_converted = options.output_transform and not result.call["options"].get("output_transform")
    if options.output_transform and is_converted:
        units = Units.checked(options.output_transform, result.quantity.scale, result.prediction)
        curves = {name: _converted(one, units) for name, one in curves.items()}
        quantity = units.quantity(result.quantity)
        result = replace(result, quantity=quantity, decision=units.decision(result.decision))
    pairs = {pair: one for pair, one in result.pairs.items() if set(masked).isdisjoint(pair)}
    if is_converted or len(result.sample) != result.sample.n_evaluated:
        curves = {name: averaged_anew(one, result.sample.weights) for name, one in curves.items()}
        pairs = {}
    entries = (
        entry
        for given in result.scope.entries
        for entry in ([given] if given in pairs else [(name,) for name in given if name in curves])
    )
    lacking = Reason("masked", "the stored result lacks its values")
    return replace(
        result,
        curves=curves,
        pairs=pairs,
        grouping=None,
        untrimmed=None,
        sample=replace(result.sample, n_evaluated=len(result.sample)),
        scope=replace(result.scope, entries=tuple(dict.fromkeys(entries))),
        left_out=result.left_out | dict.fromkeys(masked, lacking),
    )


def _plain(curves: Curves) -> Curves:
    """Without summaries, and without steps, which are those of the stored model alone."""

    def without_steps(axis: Axis) -> Axis:
        is_stepped = axis.origin == "splits"
        return replace(axis, origin="custom", edges=None, cuts=None) if is_stepped else axis

    measured = curves.measured and replace(
        curves.measured, axis=without_steps(curves.measured.axis)
    )
    return replace(curves, axis=without_steps(curves.axis), measured=measured, **WITHOUT_SUMMARIES)


def _converted(curves: Curves, units: Units) -> Curves:
    """In other units, with the averages still to be taken."""
    measured = curves.measured
    return replace(
        curves,
        individual=units(curves.individual),
        own=units(curves.own),
        measured=measured and replace(measured, individual=units(measured.individual)),
    )


def _difference(first: ICEResult, other: ICEResult) -> str | None:
    """What keeps two results from being compared, with the cure."""
    scales = [result.quantity.scale for result in (first, other)]
    if scales[0] != scales[1] and not set(scales) <= set(PLAIN_SCALES):
        return (
            f"their scale: {listing(scales)}. Choose the same response_method, or say what a "
            "function returns with output_scale"
        )
    keys = [[output.key for output in result.outputs] for result in (first, other)]
    is_plain = len(first.outputs) == len(other.outputs) == 1 and scales[0] in PLAIN_SCALES
    if not (is_plain or keys[0] == keys[1] or first.output_names == other.output_names):
        names = " and ".join(listing(result.output_names) for result in (first, other))
        return f"their outputs: {names}. Choose the same with target"
    cure = "Compute one beside the other, with compare_models({'old': result, 'new': model})"
    if list(first) != list(other) or list(first.pairs) != list(other.pairs):
        return f"their features. Name those that both have in features. Or: {cure}"
    for name, curves in first.items():
        own = other[name]
        if not Column(curves.observed).equals(Column(own.observed)):
            return f"their rows. {cure}"
        axes = [(curves.axis, own.axis), (curves.measured_axis, own.measured_axis)]
        if not all(Column(a.values).equals(Column(b.values)) for a, b in axes):
            return f"their grids of {name!r}. {cure}"
    if not np.array_equal(first.sample.weights, other.sample.weights):  # type: ignore[arg-type]
        return f"their sample_weight. {cure}"
    return None
