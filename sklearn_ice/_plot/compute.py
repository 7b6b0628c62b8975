"""Compute only what a figure has room for, and the rest of `pd_results` when it is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sklearn_ice._analysis.comparison import Results
from sklearn_ice._compute import Dataset, Grids
from sklearn_ice._compute.probe import agree
from sklearn_ice._compute.rows import spread_out
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._features import Feature
from sklearn_ice._result import Grouping, ICEResult, Reason
from sklearn_ice._result.migrations import Untrimmed
from sklearn_ice._result.privacy import for_storage
from sklearn_ice._scene.contents import strongest_features, what_fits

_SCREENED_FEATURES = 60  # that cost half as much to rank as a figure's twelve cost to draw
_SCREENED_CURVES = 1_000_000
_FEWEST_SCREENED = 100
_MOST_SCREENED = 5_000
# Store `pd_results` up to 4 MiB, and compute it on demand up to 128 MiB.
_MAX_KEPT = 2**19
_MAX_ON_DEMAND = 2**24


@dataclass(frozen=True)
class Undrawn:
    """scikit-learn's `pd_results` has every row and class, drawn or not."""

    result: ICEResult | Untrimmed | Callable[[], ICEResult]
    target_idx: int  # of the first drawn output

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled display holds no model, and no value or label of a row that is not drawn."""
        whole = self.result
        if callable(whole):
            return type(None), ()
        if isinstance(whole, ICEResult):
            _, stored = for_storage(whole.sample, whole.curves)
            curves = {
                x: replace(one, observed=np.zeros(len(whole.sample))) for x, one in stored.items()
            }
            whole = Untrimmed(curves=curves, pairs=whole.pairs, outputs=(self.target_idx,))
        return Undrawn, (whole, self.target_idx)


def compute_for_figure(
    explainer: Explainer, features: Any, grouping: Grouping | None
) -> tuple[Results, Undrawn | None]:
    """The curves to draw, and the way to those that `pd_results` has besides."""
    n_curves = 0 if features is None else len(explainer.data.kept)
    grids = explainer.grid_maker.grids(features, n_curves=n_curves)
    targets = explainer.targets
    n_entries, n_outputs = what_fits(explainer.scope(grids), len(targets))
    outputs = targets[:n_outputs]
    omitted = {}
    n_ranked_rows = None
    with explainer.progress:
        if n_entries < len(grids.entries):
            rows = _screening_rows(explainer.data, len(grids.by_feature))
            with explainer.progress.share(0.3):
                chosen = _screen(explainer, grids, rows, outputs, n_entries)
            n_ranked_rows = len(rows)
            text = f"the figure had room for the {n_entries} with the largest effect"
            omitted = {x.name: Reason("no_room", text) for x in grids.by_feature if x not in chosen}
            grids = grids.only(chosen)
        results, undrawn = _explain(explainer, grids, outputs, grouping)
    for name, result in results.items():
        n_omitted = len(targets) - n_outputs
        scope = replace(
            result.scope,
            rows_were_chosen=True,
            n_omitted_outputs=n_omitted,
            n_ranked_rows=n_ranked_rows,
        )
        results[name] = replace(result, scope=scope, left_out=omitted | result.left_out)
    return results, undrawn


def _screening_rows(data: Dataset, n_features: int) -> np.ndarray:
    """As many rows as take about half as long to rank the features on as the figure takes."""
    rows = data.evaluated
    if data.weights is not None:
        rows = rows[data.weights[rows] > 0]
    affordable = _SCREENED_FEATURES * len(rows) // n_features
    most = np.clip(_SCREENED_CURVES // n_features, _FEWEST_SCREENED, _MOST_SCREENED)
    return rows[spread_out(len(rows), np.clip(affordable, _FEWEST_SCREENED, most))]


def _screen(
    explainer: Explainer, grids: Grids, rows: np.ndarray, outputs: list[int], count: int
) -> list[Feature]:
    """Rank the features on some rows and a few grid points, and return the strongest."""

    def curves_on(grids: Grids) -> Results:
        coarse = {one: (x.measured or x).thinned() for one, x in grids.by_feature.items()}
        return explainer.curves(Grids(grids.schema, coarse), rows=rows, keep=rows, outputs=outputs)

    trials = grids.with_tails_if_possible(curves_on)
    return list(map(grids.schema.named, strongest_features([*trials.values()], count)))


def _explain(
    explainer: Explainer, grids: Grids, outputs: list[int], grouping: Grouping | None
) -> tuple[Results, Undrawn | None]:
    """As `compute_for_figure`, once the features and outputs are chosen."""
    data = explainer.data
    available = explainer.first_outputs
    every = outputs if available.is_binary else list(range(len(available)))
    per_row = grids.n_points * len(every)
    rows = data.evaluated if per_row * len(data.evaluated) <= _MAX_ON_DEMAND else data.kept
    is_all_drawn = every == outputs and len(rows) == len(data.kept)
    if is_all_drawn or len(explainer.models) > 1 or per_row * len(rows) > _MAX_ON_DEMAND:
        return explainer.explain(grids, outputs=outputs, grouping=grouping), None

    places = [every.index(output) for output in outputs]
    if per_row * len(rows) <= _MAX_KEPT and explainer.options.y is None and data.labels is None:
        whole = explainer.explain(grids, keep=rows, outputs=every, grouping=grouping)[None]
        drawn = whole.trimmed(places, np.searchsorted(rows, data.kept))
        return {None: drawn}, Undrawn(whole, places[0])
    drawn = explainer.explain(grids, outputs=outputs, grouping=grouping)[None]
    later = partial(_compute_again, explainer, grids, rows, every, drawn, places)
    return {None: drawn}, Undrawn(later, places[0])


def _compute_again(
    explainer: Explainer,
    grids: Grids,
    rows: np.ndarray,
    every: Sequence[int],
    drawn: ICEResult,
    places: list[int],
) -> ICEResult:
    """The curves of these rows for `every` output, among which the drawn ones are at `places`."""
    with explainer.progress:  # without outcomes, since y may lack a column for some output
        whole = explainer.explain(grids, keep=rows, outputs=every, with_outcomes=False)[None]
    again = whole.trimmed(places, np.searchsorted(rows, drawn.sample.positions))
    is_unchanged = drawn.quantity.is_random or all(
        agree(getattr(again[name], part), getattr(curves, part), 1e-5)
        for name, curves in drawn.items()
        for part in ("average", "individual")
    )
    if not is_unchanged:
        raise RuntimeError(
            "pd_results is computed when it is first read, but the model or X has changed since "
            "the figure was drawn. Read it before you change them, or use display.result."
        )
    return whole
