"""A tree model's thresholds on the columns of X, for `grid_method="splits"`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines import trees
from sklearn_ice._engines.base import Cache, UnsupportedModel, reading, unwrapped
from sklearn_ice._engines.inversion import last_before_crossing
from sklearn_ice._engines.pipeline.lineage import Lineage, trace
from sklearn_ice._engines.pipeline.steps import transform
from sklearn_ice._engines.trees.forest import Forest
from sklearn_ice._grid import Splits, neighbours
from sklearn_ice._model import Predictor, exact_type
from sklearn_ice._model.parts import members_of

_N_CHECKED = 128


class _Reached(NamedTuple):
    """Trees, and how the columns of X reach them."""

    forest: Forest
    steps: list[Any]
    lineage: Lineage


def find_splits(
    predictor: Predictor, sample: Table, cache: Cache, steps: Sequence[Any] = ()
) -> Callable[[int], Splits | None]:
    """A function from a column to its splits, or to None if they are by category.

    `steps` lie between the table and the model. Either this or that function raises
    UnsupportedModel if the splits cannot be known.
    """
    if predictor.derive is not None:
        raise UnsupportedModel("a derived column may be split on too, at other values for each row")
    sample = sample.unpacked
    if sample.layout is not None:
        raise UnsupportedModel("trees are read only on a table")
    if predictor.keywords:
        raise UnsupportedModel(f"the keyword {min(predictor.keywords)!r} may select other trees")
    with reading(predictor.estimator):
        inputs = _once_needed(steps, lambda: sample)
        reached = list(_forests(predictor.estimator, list(steps), inputs, sample.shape[1], cache))
    is_bare = not steps and not members_of(unwrapped(predictor.estimator))
    return partial(_splits_of, reached, is_bare, sample)


def check_splits(
    predictor: Predictor, rows: Table, column: int, splits: Splits, values: np.ndarray
) -> None:
    """Ask the model whether it is flat between the splits, on which every exact answer rests.

    `values` are the column's own, sorted. Each of some is compared with the end of its interval.
    """
    cuts = np.unique(splits.last_below(values.dtype))
    ends = np.append(cuts, max(values[-1], cuts[-1]) if len(cuts) else values[-1])
    starts = neighbours(cuts[cuts < ends[-1]], 1)
    tried = np.concatenate([_thinned(starts), _thinned(values)])
    pairs = np.concatenate([tried, ends[np.searchsorted(cuts, tried)]])
    cells = rows[np.tile(np.arange(len(tried)) % len(rows), 2)]
    cells = cells.with_columns({column: rows.column(column).from_plain(pairs)})
    try:
        with np.errstate(all="ignore"):
            found, expected = np.split(replace(predictor, reads_index=False).predict(cells), 2)
    except ValueError as error:
        raise UnsupportedModel(f"the model refuses a value beside a split: {error}") from error
    rounding = 64 * np.finfo(found.dtype).eps
    if not np.allclose(found, expected, rounding, rounding * np.median(abs(found)), True):
        raise UnsupportedModel("the model's prediction changes between two of its splits")


def _thinned(values: np.ndarray) -> np.ndarray:
    return values[np.linspace(0, len(values) - 1, min(len(values), _N_CHECKED)).astype(int)]


def _once_needed(steps: Sequence[Any], given: Callable[[], Table]) -> Callable[[], Table]:
    """What the steps make of a table, which only a tree model will ask for."""
    return lru_cache(lambda: transform(steps, given())) if steps else given


def _forests(
    model: Any, steps: list[Any], inputs: Callable[[], Table], width: int, cache: Cache
) -> Iterator[_Reached]:
    model, lineage = unwrapped(model), trace(steps, width)
    members = members_of(model)
    if exact_type(model) in trees.MODELS:
        try:
            with reading(model):
                forest = trees.read(model, Predictor.of(model, "auto").method, inputs(), cache)
        except UnsupportedModel:
            if not members:
                raise
        else:
            yield _Reached(forest, steps, lineage)
            return
    if not members:
        raise UnsupportedModel(f"{type(model).__name__} is not a tree model that can be read")
    if getattr(model, "passthrough", False):
        raise UnsupportedModel("the stack's final estimator reads the column too")
    for member in members:
        given = _once_needed(member.steps, inputs)
        yield from _forests(member.model, steps + member.steps, given, width, cache)


def _splits_of(
    reached: Sequence[_Reached], is_bare: bool, sample: Table, column: int
) -> Splits | None:
    if column >= sample.shape[1]:
        raise UnsupportedModel("lags meet a threshold at another value for each row")
    found = []
    for forest, steps, (source, is_monotone) in reached:
        seen_as = np.flatnonzero(source == column)
        if forest.splits_by_category(seen_as):
            return None
        precision = forest.encoding.precision
        if is_bare:
            return Splits(forest.thresholds_on(seen_as), precision)
        for output in seen_as:
            thresholds = forest.thresholds_on(np.array([output]))
            if len(thresholds) and not is_monotone[output]:
                raise UnsupportedModel(
                    "the pipeline changes the column in a way that may not keep order"
                )
            found.append((steps, output, precision, thresholds))

    own = sample.column(column)
    if not own.is_number:
        raise UnsupportedModel("the column does not hold plain numbers")
    edges = [
        last_before_crossing(partial(_as_seen, sample, column, *route), thresholds, own.plain)
        for *route, thresholds in _merged(found)
        if len(thresholds)
    ]
    cuts, breaks = (np.unique(np.concatenate([[], *(x[i] for x in edges)])) for i in (0, 1))
    return Splits(cuts, np.float64, breaks)


def _merged(found: Sequence[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """Members behind the very same steps share one search."""
    groups: dict[Any, list[tuple[Any, ...]]] = {}
    for entry in found:
        steps, output, precision, _ = entry
        groups.setdefault((*map(id, steps), output, precision), []).append(entry)
    return [
        (*group[0][:-1], np.unique(np.concatenate([entry[-1] for entry in group])))
        for group in groups.values()
    ]


def _as_seen(
    sample: Table, column: int, steps: list[Any], output: int, precision: Any, values: np.ndarray
) -> np.ndarray:
    """What the trees compare with their thresholds. It raises outside a step's domain."""
    table = sample.filled_with({column: sample.column(column).from_plain(values)})
    with np.errstate(invalid="raise", divide="raise"):  # before an imputer can hide it
        seen = transform(steps, table, copy=False).to_floats([output])[:, 0]
    return seen.astype(precision).astype(float)
