"""The rows that move the wrong way, that move at all, or whose decision flips.

Each function gives a line for each offending row of a scan, with the `size` of the matter.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sklearn_ice._audit.bisection import Cells
from sklearn_ice._audit.checks import Check
from sklearn_ice._audit.deciders import Decider
from sklearn_ice._audit.digits import Digits
from sklearn_ice._audit.rounding import Rounding
from sklearn_ice._audit.scan import Scan
from sklearn_ice._data import Column

# What users get of those lines.
REVERSAL_COLUMNS = ["reversal", "start", "end", "position"]
FLIP_COLUMNS = ["position", "observed", "value", "change", "prediction", "new_prediction"]


class _Candidates(NamedTuple):
    """For some rows, the first point on one side that flips them. A row may have both sides."""

    rows: np.ndarray
    points: np.ndarray
    sides: np.ndarray  # 1 above the row's own value, -1 below


def reversals(scan: Scan, output: int, rounding: Rounding, check: Check) -> pd.DataFrame:
    """Each row's largest fall from an earlier peak, or rise from a trough."""
    scan = scan.with_infinite_ends()
    values = scan.heights[output] if check.direction > 0 else -scan.heights[output]
    if not (scan.is_allowed.all() and np.isfinite(values.sum())):
        values = np.where(scan.is_allowed & np.isfinite(values), values, np.nan)
    tried = np.flatnonzero(~(values[:, 1:] >= values[:, :-1]).all(axis=1))  # the rest only rise
    values = values if len(tried) == len(values) else values[tried]
    peaks = np.fmax.accumulate(values, axis=1)
    falls = peaks - values
    sizes = np.fmax.reduce(falls, axis=1)

    # Where a curve's highest values could make such a fall by rounding, judge each by its own ends.
    largest = np.fmax(abs(peaks[:, -1]), abs(np.fmin.reduce(values, axis=1)))
    floor = rounding.floor(output, largest)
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

    is_reversed = sizes > check.tolerance
    rows, sizes, starts, ends = (x[is_reversed] for x in (tried, sizes, starts, ends))
    last_points = scan.steps[1] if scan.steps and scan.has_runs else scan.points
    short_ends = np.full((2, len(rows)), None)
    if len(rows):  # only the worst row is ever put into words
        worst = sizes.argmax()
        short_ends[:, worst] = [scan.short_value(rows[worst], x[worst]) for x in (starts, ends)]
    return _table(
        scan,
        rows,
        reversal=sizes,
        start=scan.at(last_points, rows, starts),
        end=scan.at(scan.points, rows, ends),
        size=sizes,
        short_start=short_ends[0],
        short_end=short_ends[1],
    )


def moves(scan: Scan, output: int, rounding: Rounding, check: Check) -> pd.DataFrame:
    """The furthest that each row's prediction gets from its own."""
    own = scan.own[output]
    values = np.where(scan.is_allowed, scan.heights[output], np.nan)
    if scan.special_points is not None:
        values = np.column_stack([values, scan.special_points.heights[output]])
    with np.errstate(invalid="ignore"):
        distances = abs(values - own[:, None])
    sizes = np.where(np.isfinite(distances), distances, 0).max(axis=1)
    largest = abs(own) + sizes
    noise = rounding.unit * np.maximum(largest, rounding.floor(output, largest))
    rows = np.flatnonzero(sizes > np.maximum(noise, check.tolerance))
    return _table(scan, rows, size=sizes[rows])


def flips(scan: Scan, decider: Decider, n_outputs: int, check: Check) -> pd.DataFrame:
    """Each row's nearest value that changes its decision.

    A special or missing value counts last, and only if neither a direction nor limits are set.
    """
    before = decider.decide(scan.own)
    is_known = decider.is_known(scan.own)
    is_flipped = decider.flips(scan.heights, before[:, None]) & scan.is_allowed
    is_flipped[~is_known] = False
    if check.direction:  # a row without a value cannot rise or fall
        is_flipped[np.isnan(scan.start)] = False
    can_flip, (values, heights) = _nearest(scan, decider, before, is_flipped, check)

    specials = scan.special_points
    if specials is not None and not (check.direction or scan.limits.is_given):
        for point in range(len(specials.values)):
            there = specials.heights[..., point]
            is_last_resort = decider.flips(there, before) & is_known & ~can_flip
            if is_last_resort.any():
                values = np.where(is_last_resort, specials.values[[point]], values)
                heights[:, is_last_resort] = there[:, is_last_resort]
                can_flip |= is_last_resort

    rows = np.flatnonzero(can_flip)
    shown = scan.own[:n_outputs, rows].argmax(axis=0) if decider.output is None else decider.output
    own = scan.own[shown, rows]
    new = heights[shown, rows]
    observed = scan.observed[rows]
    with np.errstate(invalid="ignore"):
        sizes = np.nan_to_num(abs(new - own))
    return _table(
        scan,
        rows,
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
    scan: Scan, decider: Decider, before: np.ndarray, is_flipped: np.ndarray, check: Check
) -> tuple[np.ndarray, Cells]:
    """For every row: whether it has a flip, and the cell of the nearest."""
    start = np.where(np.isnan(scan.start), scan.median, scan.start)
    candidates = _candidates(scan, start, is_flipped, check.direction)
    rows, points, _ = candidates
    found = Cells(scan.at(scan.points, rows, points), scan.heights[:, rows, points])
    if scan.steps is not None:
        found = found._replace(values=_step_entries(scan, start, candidates, check.digits))
        places = found.values.astype(float)
    elif scan.bisection is not None:
        _refine(scan, decider, start, candidates, found, before, check.digits)
        places = found.values.astype(float)
    else:
        places = scan.at(scan.places, rows, points)

    # Where a row has two candidates, the nearer is written last.
    with np.errstate(over="ignore", invalid="ignore"):
        farthest_first = np.argsort(abs(places - start[rows]), kind="stable")[::-1]
    everyone = np.arange(len(scan.rows))
    nearest = Cells(scan.at(scan.points, everyone, np.zeros_like(everyone)), scan.own.copy())
    nearest.put(rows[farthest_first], found.take(farthest_first))
    return np.isin(everyone, rows), nearest


def _step_entries(
    scan: Scan, start: np.ndarray, candidates: _Candidates, digits: Digits | None
) -> np.ndarray:
    """For each candidate, the end of its step that is nearer to the row's own value."""
    assert scan.steps is not None
    rows, points, sides = candidates
    low, high = (scan.at(end, rows, points) for end in scan.steps)
    with np.errstate(over="ignore", invalid="ignore"):
        inside = start[rows].astype(low.dtype).clip(low, high)
    entries = np.where(np.isnan(scan.start[rows]), inside, np.where(sides > 0, low, high))
    if digits is None or entries.dtype.kind != "f":
        return entries
    return digits.rounded(entries, np.where(entries == high, low, high), start[rows])


def _refine(
    scan: Scan,
    decider: Decider,
    start: np.ndarray,
    candidates: _Candidates,
    found: Cells,
    before: np.ndarray,
    digits: Digits | None,
) -> None:
    """Move each of the `found` cells toward the point before it, as far as it still flips."""
    assert scan.bisection is not None
    rows, points, sides = candidates
    inner = (points - sides).clip(0, scan.points.shape[1] - 1)
    near = Cells(scan.points[rows, inner], scan.heights[:, rows, inner])
    is_on_the_way = sides * (near.values - start[rows]) >= 0
    some = np.flatnonzero(is_on_the_way & scan.is_allowed[rows, inner] & (inner != points))
    if len(some):
        rows = rows[some]
        refined = scan.bisection.refine(
            decider, rows, near.take(some), found.take(some), before[rows], start[rows], digits
        )
        found.put(some, refined)


def _candidates(
    scan: Scan, start: np.ndarray, is_flipped: np.ndarray, direction: int
) -> _Candidates:
    """The first point that flips each row, on either side or in the one `direction`."""
    has_start = ~np.isnan(scan.start)
    found = []

    def add(is_candidate: np.ndarray, points: np.ndarray, side: int) -> None:
        rows = np.flatnonzero(is_candidate.any(axis=1))
        found.append([rows, points[rows], np.full(len(rows), side)])

    if scan.rarity is not None and scan.is_categorical:
        # Without an order or a start there is no nearest level, so take the commonest.
        is_flipped = is_flipped & (scan.places != scan.start[:, None])
        is_free = ~(has_start & scan.is_ordered)[:, None]
        add(is_flipped & is_free, np.where(is_flipped, scan.rarity, np.inf).argmin(axis=1), 1)
        is_flipped = is_flipped & ~is_free
    for side in [direction] if direction else [-1, 1]:
        is_beyond = scan.places > start[:, None] if side > 0 else scan.places < start[:, None]
        if not has_start.all():  # for such a row, the median itself is a change
            is_beyond = is_beyond | ((scan.places == start[:, None]) & ~has_start[:, None])
        is_candidate = is_flipped & is_beyond
        add(is_candidate, is_candidate.argmax(axis=1) if side > 0 else _last(is_candidate), side)
    return _Candidates(*np.hstack(found))


def _last(mask: np.ndarray) -> np.ndarray:
    """In each row, the place of the last True."""
    return mask.shape[1] - 1 - mask[:, ::-1].argmax(axis=1)


def _table(scan: Scan, rows: np.ndarray, **columns: object) -> pd.DataFrame:
    """A line for each of these rows, under its label and with its position in X."""
    return pd.DataFrame({"position": scan.rows.positions[rows]} | columns, scan.rows.index[rows])


def _change(after: Column, before: Column) -> np.ndarray:
    """`after` minus `before`, as whole numbers, floats or durations."""
    is_known = ~(after.missing | before.missing)
    if after.kind == before.kind == "integer" and is_known.all():
        return after.plain.astype(np.int64) - before.plain.astype(np.int64)
    if {after.kind, before.kind}.isdisjoint(["datetime", "duration"]):
        return after.to_floats() - before.to_floats()
    change = np.full(len(after), "NaT", "timedelta64[us]")
    if is_known.any():
        change[is_known] = (
            Column(after.values[is_known]).plain - Column(before.values[is_known]).plain
        )
    return change
