"""Whether two panels can share their axes without misleading anyone."""

from dataclasses import dataclass

from sklearn_ice._messages import listing
from sklearn_ice._scene.builder import PanelBuilder
from sklearn_ice._scene.panels import PairPanel, Panel
from sklearn_ice._scene.scale import Scale

_KINDS = {"level": "levels", "datetime": "dates", "duration": "durations"}
# A function's "output" may be anything, and a "score" may be log-odds.
_CLASHING_SCALES = [
    {"probability", "log-odds", "log"},
    {"probability", "score"},
    {"prediction", "log"},
]


@dataclass(frozen=True, eq=False)
class AxisSpec:
    """What a panel takes its two axes to mean."""

    scale: Scale | None  # a pair has none, since it covers all else
    columns: tuple[int, ...] = ()  # of the feature in X
    quantity: str = ""  # its scale, such as "probability"
    change: str = ""  # what was done to the predictions


def axis_spec(panel: Panel, builder: PanelBuilder) -> AxisSpec:
    if isinstance(panel, PairPanel):
        return AxisSpec(None)
    is_shifted = builder.options.centring not in (False, "average")
    change = (
        "slopes" if builder.options.derivative else "centred curves" if is_shifted else "curves"
    )
    columns = builder.view.schema.named(panel.feature).columns
    return AxisSpec(panel.scale, columns, builder.result.quantity.scale, change)


def check_overlay(earlier: AxisSpec, later: AxisSpec) -> None:
    if conflict := _conflict(earlier, later):
        raise ValueError(
            f"These axes cannot take the overlay: {conflict}. To set models side by side, draw "
            "compare_models({...}, X), or pass a dict of models to from_estimator; they then have "
            "the same features, levels and scale. Otherwise use other axes."
        )


def _conflict(earlier: AxisSpec, later: AxisSpec) -> str | None:
    old = earlier.scale
    new = later.scale
    if old is None or new is None:
        return "the panel of a pair of features would hide, or be hidden by, anything else"
    # An array's column has no name of its own, so it may be a frame's at the same position.
    is_unnamed = earlier.columns == later.columns and f"x{later.columns[0]}" in (old.name, new.name)
    if old.name != new.name and not is_unnamed:
        return f"they show the feature {old.name!r}, not {new.name!r}"
    was, now = (_KINDS.get(scale.axis.kind, "numbers") for scale in (old, new))
    if was != now:
        return f"they show the feature {old.name!r} as {was}, not as {now}"
    if earlier.change != later.change:
        return f"they show {earlier.change}, not {later.change}"
    scales = {earlier.quantity, later.quantity}
    if len(scales) == 2 and any(scales <= clashing for clashing in _CLASHING_SCALES):
        return f"they show the {earlier.quantity}, not the {later.quantity}"
    if old.axis.is_categorical:
        levels = {*zip(old.places, old.texts), *zip(new.places, new.texts)}
        if len(dict(levels)) < len(levels) or len({*old.texts, *new.texts}) < len(dict(levels)):
            return f"they show the levels {listing(old.texts)}, not {listing(new.texts)}"
    return None
