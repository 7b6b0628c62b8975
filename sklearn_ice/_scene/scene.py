"""Which panels a figure has, and the limits that they share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sklearn_ice._scene.builder import PanelBuilder
from sklearn_ice._scene.coloring import Coloring
from sklearn_ice._scene.contents import Contents
from sklearn_ice._scene.limits import Limits, opened, union
from sklearn_ice._scene.panels import CurvePanel, PairPanel, Panel
from sklearn_ice._scene.scale import Scale

_ROOM_FOR_COUNTS = 0.06  # under the curves, as a share of their range


@dataclass(frozen=True, eq=False)
class Scene:
    """The panels come entry by entry, for a pair model by model, and then output by output."""

    panels: list[Panel]
    n_outputs: int
    coloring: Coloring  # that which all panels share
    note: str


def scene_of(
    builder: PanelBuilder,
    contents: Contents,
    kinds: Sequence[str],
    beside: Sequence[Scale | None] = (),
) -> Scene:
    """`beside` has, for each panel, the scale of what its axes show already."""
    panels: list[Panel] = []
    outputs = range(contents.n_outputs)
    earlier = dict(enumerate(beside))
    for entry, kind in zip(contents.entries, kinds):
        if len(entry) == 2:
            by_model = zip(*(builder.pair_panels(entry, output) for output in outputs))
            panels += [panel for row in by_model for panel in row]
            continue
        for output in outputs:
            options: Any = {"names_output": len(outputs) == 1, "beside": earlier.get(len(panels))}
            panels.append(builder.curve_panel(entry[0], output, kind, **options))
    limits = _shared_limits(builder, panels, len(outputs) > 1)
    panels = [replace(panel, limits=one) for panel, one in zip(panels, limits)]
    notes = [contents.note, builder.splits_note]
    sample = builder.result.sample
    if any(x.curves is not None for one in panels for x in getattr(one, "layers", ())):
        notes.append(builder.sample_note)
    elif (sample.n_evaluated or sample.n_given) < sample.n_given:
        notes.append(f"Averages: a sample of {sample.n_evaluated:,} of {sample.n_given:,} rows.")
    return Scene(panels, len(outputs), builder.coloring, "\n".join(filter(None, notes)))


def _shared_limits(
    builder: PanelBuilder, panels: Sequence[Panel], has_outputs: bool
) -> list[Limits]:
    """Panels share their limits wherever they share their units."""
    options = builder.options
    is_pair = [isinstance(panel, PairPanel) for panel in panels]
    if given := options.pdp_lim:
        shared = union(given.values())
        return [given.get(2, shared) if pair else shared for pair in is_pair]
    outputs_differ = builder.result.quantity.scale in ("prediction", "output")
    units = [
        (
            one.output if outputs_differ else 0,
            options.derivative and [getattr(one, "feature", None)],
            options.sharey or place,
        )
        for place, one in enumerate(panels)
    ]
    has_curves = any(x.curves is not None for one in panels for x in getattr(one, "layers", ()))
    is_raw = has_curves and not (options.centring or options.derivative)
    are_shares = is_raw and builder.result.quantity.is_probability
    has_marks = any(x.outcomes is not None for one in panels for x in getattr(one, "layers", ()))
    unit_limits = (-0.04, 1.04) if has_marks else (-0.02, 1.02)
    counted = [unit for one, unit in zip(panels, units) if _has_counts_below(one)]
    limits = []
    for unit, pair in zip(units, is_pair):
        low, high = union(
            one.limits for one, u, p in zip(panels, units, is_pair) if u == unit and (p or not pair)
        )
        is_unit = options.sharey and are_shares and (has_outputs or high - low > 0.5)
        low, high = unit_limits if is_unit and not pair else opened(low, high)
        if unit in counted and not pair:
            low -= _ROOM_FOR_COUNTS * (high - low)
        limits.append((low, high))
    return limits


def _has_counts_below(panel: Panel) -> bool:
    """Bars stand on the axis, so their counts are written on them."""
    return isinstance(panel, CurvePanel) and panel.scale.axis.is_categorical and not panel.has_bars
