"""Where every row is on a feature's axis: within the range that is shown, or in a named slot.

Figures, the page's panels and its pairs all take their range from here, so whatever an axis leaves
out is counted, and can be said.
"""

from typing import Literal, NamedTuple

import numpy as np

from sklearn_ice._data import Column
from sklearn_ice._formats import counted, level_text, shortest_within
from sklearn_ice._scene.scale import MOST_LEVELS, Scale

Span = tuple[float, float]
Kind = Literal["value", "level", "special", "missing", "below", "above", "other_levels"]

_BULK = (0.02, 0.98)  # quantiles, beyond which a long tail is cut
_YEARS = (1500, 2200)  # numbers that read better without a comma
_MOST_TICKED = 8  # distinct values, up to which each has a tick


class Slot(NamedTuple):
    """A place that a reader can visit, or rows that have none."""

    kind: Kind
    text: str  # whole, such as "North_Ames", "missing" or "above 3,700"
    n_rows: int
    point: int | None  # in the scale's order; None if no curve is drawn there
    place: float = np.nan  # on the scale


class Tick(NamedTuple):
    place: float
    text: str


class AxisView(NamedTuple):
    data_range: Span | None  # None for levels
    shown_range: Span | None  # beyond the data only where the user's own grid is
    slots: list[Slot]  # in drawing order; their rows add up to all rows
    # The commonest first, so that a narrow panel keeps those. None leaves it to round numbers.
    ticks: list[Tick] | None
    baseline: int  # the slot that "change from" refers to

    @property
    def left_out(self) -> list[Slot]:
        return [slot for slot in self.slots if slot.point is None and slot.n_rows]

    def note(self, in_shares: bool = False) -> str:
        """Such as "Not shown: 381 missing, 81 above 366." Of a sample, give it `in_shares`."""
        total = sum(slot.n_rows for slot in self.slots)
        parts = []
        for slot in self.left_out:
            amount = f"{100 * slot.n_rows / total:.2g}%" if in_shares else f"{slot.n_rows:,}"
            parts.append(f"{amount} {'in ' * (slot.kind == 'other_levels')}{slot.text}")
        return f"Not shown: {', '.join(parts)}." if parts else ""


def axis_view(
    scale: Scale, column: Column, *, is_brief: bool = False, within: Span | None = None
) -> AxisView:
    """The view of a scale for rows with these values.

    One that `is_brief` cuts long tails and folds rare levels. `within` sets the range of a number.
    """
    points = scale.nearest(column)
    counts = np.bincount(points + 1, minlength=len(scale.order) + 1)[1:]
    n_regular = len(scale.x)
    apart = [
        Slot("special", scale.texts[i], int(counts[i]), i, scale.places[i])
        for i in range(n_regular, len(scale.order))
    ]
    if scale.axis.has_missing:
        apart[-1] = apart[-1]._replace(kind="missing")
    elif n_missing := column.n_missing:
        apart.append(Slot("missing", "missing", n_missing, None))
    if scale.axis.is_categorical:
        view = _of_levels(scale, counts[:n_regular], column, points, is_brief)
    else:
        rows = np.flatnonzero((points >= 0) & (points < n_regular))
        view = _of_numbers(scale, Column(column.values.take(rows)), points[rows], is_brief, within)
    return view._replace(slots=view.slots + apart)


def _of_levels(
    scale: Scale, counts: np.ndarray, column: Column, points: np.ndarray, is_brief: bool
) -> AxisView:
    """The view without the points apart. `points` has that of each row, or -1."""
    commonest = np.argsort(-counts, kind="stable")
    if is_brief and len(counts) > MOST_LEVELS:
        commonest = commonest[: MOST_LEVELS - 1]
    shown = np.sort(commonest).tolist()
    slots = [Slot("level", scale.texts[i], int(counts[i]), i, scale.x[i]) for i in shown]
    is_off_grid = (points < 0) & ~column.missing
    n_rows = int(counts.sum() - counts[shown].sum() + is_off_grid.sum())
    n_others = len(counts) - len(shown) + len(np.unique(column.factorize()[0][is_off_grid]))
    if n_others:
        slots.append(Slot("other_levels", counted(n_others, "other level"), n_rows, None))
    ticks = [Tick(scale.x[i], scale.texts[i]) for i in commonest]
    return AxisView(None, None, slots, ticks, shown.index(commonest[0]))


def _of_numbers(
    scale: Scale, column: Column, points: np.ndarray, is_brief: bool, within: Span | None
) -> AxisView:
    """The view without the points apart, for the rows that have a quantity and their `points`."""
    places = scale.place(column.numbers())
    finite = np.sort(places[np.isfinite(places)])
    data_range = (float(finite[0]), float(finite[-1])) if len(finite) else None
    low, high = within or _shown_range(scale, finite, is_brief)
    if scale.edges is None:
        shown = np.flatnonzero((low <= scale.x) & (scale.x <= high))
    else:
        first, last = scale.axis.borders.searchsorted([low, high])
        shown = np.arange(first, last + 1)
    if not len(shown):
        shown = abs(scale.x - low).argmin(keepdims=True)
    is_inside = (low <= places) & (places <= high)
    counts = np.bincount(points[is_inside].clip(shown.min(), shown.max()), minlength=len(scale.x))
    if scale.edges is None:
        values = [(scale.axis.text_at(scale.order[i]), scale.x[i]) for i in shown]
    else:
        by_step = np.split(np.sort(places[is_inside]), counts.cumsum())
        values = [_value_in_step(scale, i, by_step[i], (low, high)) for i in shown.tolist()]
    slots = [
        Slot("value", scale.named(text), int(counts[i]), i, place)
        for i, (text, place) in zip(shown.tolist(), values)
    ]
    slots.sort(key=lambda slot: slot.place)
    ends = [scale.text_of(low), scale.text_of(high)]
    if _YEARS[0] <= low and high <= _YEARS[1]:
        ends = [text.replace(",", "") for text in ends]
    below = Slot("below", f"below {ends[0]}", int((places < low).sum()), None)
    above = Slot("above", f"above {ends[1]}", int((places > high).sum()), None)
    ticks = _ticks_at_values(scale, places[is_inside])
    return AxisView(data_range, (low, high), [below, *slots, above], ticks, 1)


def _shown_range(scale: Scale, finite: np.ndarray, is_brief: bool) -> Span:
    """From the sorted places of the rows. A line ends at a point of its grid."""
    ends = scale.x if scale.edges is None else scale.edges
    low, high = scale.span if is_brief else (ends.min(), ends.max())
    if not len(finite):
        return low, high
    if scale.edges is not None:  # whose outer steps go on without end
        low, high = np.clip([low, high], finite[0], finite[-1])
    first, last = np.quantile(finite, _BULK, method="nearest")
    tail = (last - first) / 4  # a shorter one does no harm
    has_few_values = np.count_nonzero(np.diff(finite)) < _MOST_TICKED
    if not (is_brief and tail > 0) or has_few_values or scale.axis.origin == "custom":
        return float(low), float(high)
    if scale.edges is None:
        first = scale.x.max(where=scale.x <= first, initial=low)
        last = scale.x.min(where=scale.x >= last, initial=high)
    return float(first if first - low > tail else low), float(last if high - last > tail else high)


def _value_in_step(scale: Scale, step: int, places: np.ndarray, shown: Span) -> tuple[str, float]:
    """A value that stands for a step: an end of the range, or else the median of its rows."""
    cuts = np.concatenate([[-np.inf], scale.axis.borders, [np.inf]])
    low = max(np.nextafter(cuts[step], np.inf), shown[0])
    high = min(cuts[step + 1], shown[1])
    value = places[len(places) // 2] if len(places) else np.clip(scale.x[step], low, high)
    value = low if low == shown[0] else high if high == shown[1] else value
    if scale.axis.kind == "integer":
        return f"{value:.0f}", float(value)
    dtype = scale.axis.values.dtype.type
    slack = 1e-3 * (shown[1] - shown[0])
    text = shortest_within(max(low, value - slack), min(high, value + slack), value, dtype)
    return text, float(text)


def _ticks_at_values(scale: Scale, places: np.ndarray) -> list[Tick] | None:
    """Between a few values there is nothing that a tick could stand for."""
    values, counts = np.unique(places, return_counts=True)
    is_number = scale.axis.kind in ("float", "integer")
    is_few = len(values) <= _MOST_TICKED or scale.level_names
    if not (is_number and scale.axis.origin in ("distinct", "splits") and len(values) and is_few):
        return None
    if scale.edges is None:  # the reference may have more values than these rows
        counts = np.array([counts[values == x].sum() for x in scale.x])
        values = scale.x
    if len(values) > _MOST_TICKED and not scale.level_names:
        return None
    commonest = values[np.argsort(-counts, kind="stable")]
    return [Tick(float(x), scale.named(level_text(x))) for x in commonest]
