"""The rows that move the wrong way, that move at all, or whose decision flips."""

import numpy as np
import pandas as pd

from sklearn_ice._audit.deciders import Decider
from sklearn_ice._audit.round_values import rounded_toward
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
    if scan.apart is not None:
        values = np.column_stack([values, scan.apart[1][output]])
    with np.errstate(invalid="ignore"):
        distances = abs(values - own[:, None])
    sizes = np.where(np.isfinite(distances), distances, 0).max(axis=1)
    largest = abs(own) + sizes
    noise = rounding.unit * np.maximum(largest, rounding.floor(output, largest))
    rows = np.flatnonzero(sizes > np.maximum(noise, tolerance))
    return _table(scan, rows, position=scan.rows.positions[rows], size=sizes[rows])


def flips(
    scan: Scan, decider: Decider, n_outputs: int, sign: int, is_free: bool, decimals: int | None
) -> pd.DataFrame:
    """The nearest value that changes the decision.

    `sign` lets the feature only rise or fall. Special and missing values count if it `is_free`.
    With `decimals`, it is the nearest round value.
    """
    before = decider.decide(scan.own)
    is_flipped = decider.flips(scan.heights, before[:, None]) & scan.is_allowed
    is_known = decider.is_known(scan.own)
    is_flipped[~is_known | (np.isnan(scan.start) & bool(sign))] = False
    can_flip, values, heights = _nearest(scan, decider, before, is_flipped, sign, decimals)
    for point in range(len(scan.apart[0]) if scan.apart and is_free else 0):
        gap, at_gap = scan.apart[0][[point]], scan.apart[1][..., point]  # type: ignore[index]
        is_last_resort = decider.flips(at_gap, before) & is_known & ~can_flip
        values = np.where(is_last_resort, gap, values) if is_last_resort.any() else values
        can_flip[is_last_resort], heights[:, is_last_resort] = True, at_gap[:, is_last_resort]

    rows = np.flatnonzero(can_flip)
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
    scan: Scan,
    decider: Decider,
    before: np.ndarray,
    is_flipped: np.ndarray,
    sign: int,
    decimals: int | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For every row: whether it has a flip, and the value and the heights of the nearest."""
    everyone, has_start = np.arange(len(scan.rows)), ~np.isnan(scan.start)
    start = np.where(has_start, scan.start, scan.median)
    rows, points, ways = _candidates(scan, start, is_flipped, sign)
    found, heights = scan.at(scan.points, rows, points), scan.heights[:, rows, points]
    if scan.steps is not None:  # a step is entered at its nearer end
        low, high = (scan.at(end, rows, points) for end in scan.steps)
        with np.errstate(over="ignore", invalid="ignore"):
            inside = start[rows].astype(low.dtype).clip(low, high)
        found = np.where(has_start[rows], np.where(ways > 0, low, high), inside)
        if decimals is not None and found.dtype.kind == "f":
            found = rounded_toward(found, np.where(found == high, low, high), decimals)
    elif scan.refine is not None:
        inner = (points - ways).clip(0, scan.points.shape[1] - 1)
        near = scan.points[rows, inner]
        is_open = (ways * (near - start[rows]) >= 0) & scan.is_allowed[rows, inner]
        if len(some := np.flatnonzero(is_open & (inner != points))):
            keeps = near[some], scan.heights[:, rows[some], inner[some]]
            found[some], heights[:, some] = scan.refine(
                decider,
                rows[some],
                keeps,
                (found[some], heights[:, some]),
                before[rows[some]],
                decimals,
            )
    is_on_grid = scan.steps is None and scan.refine is None
    places = scan.at(scan.places, rows, points) if is_on_grid else found.astype(float)
    with np.errstate(over="ignore", invalid="ignore"):
        farthest_first = np.argsort(abs(places - start[rows]), kind="stable")[::-1]
    values, at_values = scan.at(scan.points, everyone, 0 * everyone), scan.own.copy()
    values[rows[farthest_first]] = found[farthest_first]
    at_values[:, rows[farthest_first]] = heights[:, farthest_first]
    return np.isin(everyone, rows), values, at_values


def _candidates(scan: Scan, start: np.ndarray, is_flipped: np.ndarray, sign: int) -> np.ndarray:
    """Rows, with the first point that flips each on either side, and that side (1 or -1)."""
    has_start, found = ~np.isnan(scan.start), []

    def add(is_candidate: np.ndarray, points: np.ndarray, way: int) -> None:
        rows = np.flatnonzero(is_candidate.any(axis=1))
        found.append([rows, points[rows], np.full(len(rows), way)])

    if scan.rarity is not None and scan.is_categorical:
        # Without an order or a start there is no nearest level, so take the commonest.
        is_flipped = is_flipped & (scan.places != scan.start[:, None])
        is_free = ~(has_start & scan.is_ordered)[:, None]
        add(is_flipped & is_free, np.where(is_flipped, scan.rarity, np.inf).argmin(axis=1), 1)
        is_flipped = is_flipped & ~is_free
    for way in [sign] if sign else [-1, 1]:
        is_beyond = scan.places > start[:, None] if way > 0 else scan.places < start[:, None]
        if not has_start.all():  # for such a row, the median itself is a change
            is_beyond = is_beyond | ((scan.places == start[:, None]) & ~has_start[:, None])
        is_candidate = is_flipped & is_beyond
        add(is_candidate, is_candidate.argmax(axis=1) if way > 0 else _last(is_candidate), way)
    return np.hstack(found)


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
