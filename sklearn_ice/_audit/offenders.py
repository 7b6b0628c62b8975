"""The rows that move the wrong way, that move at all, or whose decision flips."""

import numpy as np
import pandas as pd

from sklearn_ice._audit.deciders import Decider
from sklearn_ice._audit.scan import Rounding, Scan
from sklearn_ice._data import Column

# Each function gives a line for each offending row of a scan, with the `size` of the matter.


def reversals(
    scan: Scan, output: int, increasing: bool, rounding: Rounding, tolerance: float
) -> pd.DataFrame:
    """The largest fall from an earlier peak, or rise from a trough."""
    values = scan.heights[output] if increasing else -scan.heights[output]
    if not (scan.is_allowed.all() and np.isfinite(values.sum())):
        values = np.where(scan.is_allowed & np.isfinite(values), values, np.nan)
    peaks = np.fmax.accumulate(values, axis=1)
    falls = peaks - values
    largest = np.fmax(abs(peaks[:, -1]), abs(np.fmin.reduce(values, axis=1)))
    floor, sizes = rounding.floor(output, largest), np.fmax.reduce(falls, axis=1)
    # Where a curve's highest values could make such a fall by rounding, judge each by its own ends.
    unsure = np.flatnonzero((sizes > 0) & (sizes <= rounding.unit * np.maximum(largest, floor)))
    terms = np.maximum(np.maximum(abs(peaks[unsure]), abs(values[unsure])), floor[unsure, None])
    falls[unsure] = np.where(falls[unsure] > rounding.unit * terms, falls[unsure], 0)
    sizes[unsure] = falls[unsure].max(axis=1)

    # On a plateau, report the shortest stretch: from the last peak to the first trough.
    slack = np.minimum(1e-13 * largest, sizes / 4)
    ends = (falls >= (sizes - slack)[:, None]).argmax(axis=1)
    is_peak = values >= (peaks[np.arange(len(values)), ends] - slack)[:, None]
    is_peak &= np.arange(values.shape[1]) < ends[:, None]
    starts = _last(is_peak)
    rows = np.flatnonzero(sizes > tolerance)
    table = _table(
        scan,
        rows,
        reversal=sizes[rows],
        start=scan.at(scan.points, rows, starts[rows]),
        end=scan.at(scan.points, rows, ends[rows]),
        position=scan.rows.positions[rows],
        size=sizes[rows],
        where="",
    )
    if len(rows):  # only the worst row is ever put into words
        worst = sizes[rows].argmax()
        start, end = (scan.text(rows[worst], points[rows[worst]]) for points in (starts, ends))
        table.iloc[worst, -1] = f", between {start} and {end}"
    return table


def moves(scan: Scan, output: int, rounding: Rounding, tolerance: float) -> pd.DataFrame:
    """The furthest that the prediction gets from the row's own."""
    own, values = scan.own[output], np.where(scan.is_allowed, scan.heights[output], np.nan)
    if scan.missing is not None:
        values = np.column_stack([values, scan.missing[1][output]])
    with np.errstate(invalid="ignore"):
        distances = abs(values - own[:, None])
    sizes = np.where(np.isfinite(distances), distances, 0).max(axis=1)
    largest = abs(own) + sizes
    noise = rounding.unit * np.maximum(largest, rounding.floor(output, largest))
    rows = np.flatnonzero(sizes > np.maximum(noise, tolerance))
    return _table(scan, rows, position=scan.rows.positions[rows], size=sizes[rows])


def flips(scan: Scan, decider: Decider, n_outputs: int, sign: int, is_free: bool) -> pd.DataFrame:
    """The nearest value that changes the decision.

    `sign` lets the feature only rise or only fall. The missing value is tried if it `is_free`.
    """
    before = decider.decide(scan.own)
    is_flipped = decider.flips(scan.heights, before[:, None]) & scan.is_allowed
    is_known = decider.is_known(scan.own)
    is_flipped[~is_known | (np.isnan(scan.start) & bool(sign))] = False
    distances, values, heights = _nearest(scan, decider, before, is_flipped, sign)
    if scan.missing is not None and is_free:
        gap, at_gap = scan.missing
        is_last_resort = decider.flips(at_gap, before) & is_known & np.isinf(distances)
        values = np.where(is_last_resort, gap, values) if is_last_resort.any() else values
        distances[is_last_resort], heights[:, is_last_resort] = 0, at_gap[:, is_last_resort]

    rows = np.flatnonzero(np.isfinite(distances))
    shown = scan.own[:n_outputs, rows].argmax(axis=0) if decider.output is None else decider.output
    own, new, observed = scan.own[shown, rows], heights[shown, rows], scan.observed[rows]
    with np.errstate(invalid="ignore"):
        sizes = np.nan_to_num(abs(new - own))
    return _table(
        scan,
        rows,
        position=scan.rows.positions[rows],
        observed=observed,
        value=values[rows],
        change=np.nan if scan.is_categorical else _change(Column(values[rows]), Column(observed)),
        prediction=own,
        new_prediction=new,
        size=sizes,
        before=before[rows],
        after=decider.decide(heights[:, rows]),
    )


def _nearest(
    scan: Scan, decider: Decider, before: np.ndarray, is_flipped: np.ndarray, sign: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For every row: how far its nearest flip is (infinite if none), its value and heights."""
    everyone, has_start = np.arange(len(scan.rows)), ~np.isnan(scan.start)
    start = np.where(has_start, scan.start, scan.median)
    distances = np.full(len(everyone), np.inf)
    values = scan.at(scan.points, everyone, 0 * everyone)
    heights = scan.own.copy()

    def offer(rows: np.ndarray, far: np.ndarray, value: np.ndarray, found: np.ndarray) -> None:
        is_nearer = far < distances[rows]
        rows = rows[is_nearer]
        distances[rows], values[rows] = far[is_nearer], value[is_nearer]
        heights[:, rows] = found[:, is_nearer]

    if scan.is_categorical:  # without an order or a start there is no nearest: take the commonest
        is_flipped = is_flipped & (scan.places != scan.start[:, None])
        is_free = ~(has_start & scan.is_ordered)
        rows = np.flatnonzero(is_free & is_flipped.any(axis=1))
        points = np.where(is_flipped[rows], scan.rarity, np.inf).argmin(axis=1)  # type: ignore[arg-type]
        offer(rows, np.ones(len(rows)), scan.points[0, points], scan.heights[:, rows, points])
        is_flipped = is_flipped & ~is_free[:, None]

    for way in [sign] if sign else [-1, 1]:
        is_beyond = scan.places > start[:, None] if way > 0 else scan.places < start[:, None]
        if not has_start.all():  # for such a row, the median itself is a change
            is_beyond = is_beyond | ((scan.places == start[:, None]) & ~has_start[:, None])
        is_candidate = is_flipped & is_beyond
        rows = np.flatnonzero(is_candidate.any(axis=1))
        points = (is_candidate.argmax(axis=1) if way > 0 else _last(is_candidate))[rows]
        value, found = scan.at(scan.points, rows, points), scan.heights[:, rows, points]
        places = scan.at(scan.places, rows, points)
        if scan.steps is not None:  # a step is entered at its nearer end
            low, high = (scan.at(end, rows, points) for end in scan.steps)
            with np.errstate(over="ignore", invalid="ignore"):
                inside = start[rows].astype(low.dtype).clip(low, high)
            value = np.where(has_start[rows], low if way > 0 else high, inside)
            places = value.astype(float)
        elif scan.refine is not None:
            inner = (points - way).clip(0, scan.points.shape[1] - 1)
            near = scan.points[rows, inner]
            is_open = (way * (near - start[rows]) >= 0) & scan.is_allowed[rows, inner] & (inner != points)
            is_open &= abs(near - start[rows]) < distances[rows]
            some = rows[is_open]
            ends = (near[is_open], scan.heights[:, some, inner[is_open]]), (value[is_open], found[:, is_open])
            if len(some):
                value[is_open], found[:, is_open] = scan.refine(decider, some, *ends, before[some])
            places = value.astype(float)
        with np.errstate(over="ignore", invalid="ignore"):
            offer(rows, np.nan_to_num(abs(places - start[rows]), posinf=1e308), value, found)
    return distances, values, heights


def _last(mask: np.ndarray) -> np.ndarray:
    """In each row, the place of the last True."""
    return mask.shape[1] - 1 - mask[:, ::-1].argmax(axis=1)


def _table(scan: Scan, rows: np.ndarray, **columns: object) -> pd.DataFrame:
    return pd.DataFrame(columns, scan.rows.index[rows])


def _change(after: Column, before: Column) -> np.ndarray:
    if after.kind == before.kind == "integer" and not (after.missing | before.missing).any():
        return after.plain.astype(np.int64) - before.plain.astype(np.int64)
    if "datetime" not in (after.kind, before.kind) and "duration" not in (after.kind, before.kind):
        return after.to_floats() - before.to_floats()
    is_known = ~(after.missing | before.missing)
    change = np.full(len(after), "NaT", "timedelta64[us]")
    if is_known.any():
        known = [Column(one.values[is_known]).plain for one in (after, before)]
        change[is_known] = known[0] - known[1]
    return change
