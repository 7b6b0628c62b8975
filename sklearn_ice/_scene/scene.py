"""Which panels a figure has, and the limits that they share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sklearn_ice._analysis.ranking import strongest_features, what_fits
from sklearn_ice._result import Entry, ICEResult
from sklearn_ice._scene.coloring import Coloring
from sklearn_ice._scene.limits import Limits, opened, union
from sklearn_ice._scene.panels import CurvePanel, PairPanel, Panel
from sklearn_ice._scene.ruler import Ruler
from sklearn_ice._scene.stage import Stage

_ROOM_FOR_COUNTS = 0.06  # under the curves, as a share of their range


@dataclass(frozen=True)
class Contents:
    entries: list[Entry]
    n_outputs: int  # the first so many of the result
    note: str  # what was left out


@dataclass(frozen=True, eq=False)
class Scene:
    """The panels come entry by entry, for a pair model by model, and then output by output."""

    panels: list[Panel]
    n_outputs: int
    coloring: Coloring  # that which all panels share
    note: str


def contents_of(results: Sequence[ICEResult], features: Any = None) -> Contents:
    result = results[0]
    scope, n_omitted = result.scope, len(result.omitted)
    if features is not None:  # `select` would add the pairs among them
        scope, n_omitted = result.select(features).scope, 0
        scope = replace(scope, entries=scope.entries[: len(result.sample.schema.entries(features))])
    entries = list(scope.entries)
    n_entries, n_outputs = what_fits(scope, len(result.outputs))
    if n_entries < len(entries):
        entries = [(name,) for name in strongest_features(results, n_entries)]
    lines = []
    if n_entries < (known := len(scope.entries) + n_omitted):
        lines.append(
            f"Showing the {n_entries} of {known} features with the largest effect; "
            "pass features= for others."
        )
    if n_outputs < (known := len(result.outputs) + scope.n_omitted_outputs):
        lines.append(f"Showing the first {n_outputs} of {known} outputs; pass target= for others.")
    return Contents(entries, n_outputs, "\n".join(lines))


def scene_of(
    stage: Stage, contents: Contents, kinds: Sequence[str], beside: Sequence[Ruler | None] = ()
) -> Scene:
    """`beside` has, for each panel, the ruler of what its axes show already."""
    panels: list[Panel] = []
    outputs, earlier = range(contents.n_outputs), dict(enumerate(beside))
    for entry, kind in zip(contents.entries, kinds):
        if len(entry) == 2:
            by_model = zip(*(stage.pair_panels(entry, output) for output in outputs))
            panels += [panel for row in by_model for panel in row]
            continue
        for output in outputs:
            options: Any = {"names_output": len(outputs) == 1, "beside": earlier.get(len(panels))}
            panels.append(stage.curve_panel(entry[0], output, kind, **options))
    limits = _shared_limits(stage, panels, len(outputs) > 1)
    panels = [replace(panel, limits=one) for panel, one in zip(panels, limits)]
    return Scene(panels, len(outputs), stage.coloring, contents.note)


def _shared_limits(stage: Stage, panels: Sequence[Panel], has_outputs: bool) -> list[Limits]:
    """Panels share their limits wherever they share their units."""
    choices, is_pair = stage.choices, [isinstance(panel, PairPanel) for panel in panels]
    if given := choices.pdp_lim:
        shared = union(given.values())
        return [given.get(2, shared) if pair else shared for pair in is_pair]
    outputs_differ = stage.result.quantity.scale in ("prediction", "output")
    units = [
        (one.output * outputs_differ, choices.derivative and [getattr(one, "feature", None)])
        for one in panels
    ]
    has_curves = any(x.curves is not None for one in panels for x in getattr(one, "layers", ()))
    is_raw = has_curves and not (choices.centring or choices.derivative)
    are_shares = is_raw and stage.result.quantity.is_probability
    counted = [unit for one, unit in zip(panels, units) if _has_counts_below(one)]
    limits = []
    for unit, pair in zip(units, is_pair):
        low, high = union(
            one.limits for one, u, p in zip(panels, units, is_pair) if u == unit and (p or not pair)
        )
        is_unit = are_shares and (has_outputs or high - low > 0.5)
        low, high = (-0.02, 1.02) if is_unit and not pair else opened(low, high)
        limits.append(
            (low - _ROOM_FOR_COUNTS * (high - low) * (unit in counted and not pair), high)
        )
    return limits


def _has_counts_below(panel: Panel) -> bool:
    """Bars stand on the axis, so their counts are written on them."""
    return isinstance(panel, CurvePanel) and panel.ruler.axis.is_categorical and not panel.has_bars
