"""Decide what a figure shows, and compute no more than that."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

import numpy as np

from sklearn_ice._analysis.summary import strongest_features
from sklearn_ice._compute import Study
from sklearn_ice._compute.rows import spread_out
from sklearn_ice._features import Feature
from sklearn_ice._grid import Grid, check_size
from sklearn_ice._result import ICEResult

_MAX_FEATURES, _MAX_OUTPUTS, _MAX_PANELS = 12, 6, 36
_SCREENING_POINTS = 8
# scikit-learn's `pd_results` has every row and class, drawn or not. So has ours, up to this size.
_MAX_WHOLE_BYTES = 128 * 2**20

Entry = tuple[Hashable, ...]  # one feature's name, or a pair's


@dataclass(frozen=True)
class Contents:
    """A panel for each entry and output."""

    entries: list[Entry]
    n_outputs: int  # the first so many of the display's result
    note: str  # what was left out
    n_evaluated: int
    whole: ICEResult  # has the rows and outputs of the display's result, and perhaps more
    whole_outputs: list[int]  # where the result's outputs are in it
    pair_averages: Mapping[Entry, np.ndarray] = field(default_factory=dict)  # for all of those


def contents_of(result: ICEResult) -> Contents:
    n_outputs = len(result.output_names)
    shown_features, shown_outputs = _how_many(
        len(result), result._features_were_named, n_outputs, result._outputs_were_named
    )
    names = strongest_features(result, shown_features) if shown_features < len(result) else result
    return Contents(
        entries=[(name,) for name in names],
        n_outputs=shown_outputs,
        note=_note(shown_features, len(result), shown_outputs, n_outputs),
        n_evaluated=len(result.row_indices),
        whole=result,
        whole_outputs=list(range(n_outputs)),
    )


def read_entries(study: Study, features: Any) -> list[tuple[Feature, ...]]:
    entries = []
    for entry in study.schema.entries(features):
        members = tuple(
            study.schema[key] for key in (entry if study.schema.is_pair(entry) else [entry])
        )
        columns = [column for member in members for column in member.columns]
        if len(members) not in (1, 2) or len(set(columns)) < len(columns):
            raise ValueError(
                "Each entry in features must be a name, a position, or a pair of two different "
                f"features; got {entry!r}."
            )
        entries.append(members)
    return entries


def compute(
    study: Study, entries: Sequence[tuple[Feature, ...]] | None
) -> tuple[ICEResult, Contents]:
    named = (
        None if entries is None else list(dict.fromkeys(one for entry in entries for one in entry))
    )
    grids = study.grids(named, n_curves=0 if named is None else None)
    pairs = [entry for entry in entries or () if len(entry) == 2]
    for pair in pairs:
        check_size(tuple(one.name for one in pair), prod(len(grids[one]) for one in pair), False)

    wanted, n_features = study.outputs.positions(study.options.target), len(entries or grids)
    shown_features, shown_outputs = _how_many(
        n_features, entries is not None, len(wanted), study.options.target is not None
    )
    note = _note(shown_features, n_features, shown_outputs, len(wanted))
    wanted = wanted[:shown_outputs]
    if shown_features < n_features:
        grids = _screen(study, grids, wanted, shown_features)

    outputs = wanted if study.outputs.is_binary else list(range(len(study.outputs)))
    bytes_per_curve, rows = 8 * sum(map(len, grids.values())), study.evaluated
    if bytes_per_curve * len(outputs) * len(rows) > _MAX_WHOLE_BYTES:
        rows = study.kept
    if bytes_per_curve * len(outputs) * len(rows) > _MAX_WHOLE_BYTES:
        outputs = wanted
    computed = study.outputs.only(outputs)
    whole = study.result(grids, computed, rows, features_were_named=entries is not None)
    contents = Contents(
        entries=[
            tuple(one.name for one in entry) for entry in entries or [(one,) for one in grids]
        ],
        n_outputs=len(wanted),
        note=note,
        n_evaluated=len(study.evaluated),
        whole=whole,
        whole_outputs=[outputs.index(position) for position in wanted],
        pair_averages={
            (a.name, b.name): study.pair_average([(a, grids[a]), (b, grids[b])], computed)
            for a, b in pairs
        },
    )
    return _narrowed(study, whole, contents.whole_outputs), contents


def _how_many(
    n_features: int, features_were_named: bool, n_outputs: int, outputs_were_named: bool
) -> tuple[int, int]:
    if not outputs_were_named:
        room = _MAX_PANELS // n_features if features_were_named else _MAX_OUTPUTS
        n_outputs = max(1, min(n_outputs, _MAX_OUTPUTS, room))
    if not features_were_named:
        n_features = max(1, min(n_features, _MAX_FEATURES, _MAX_PANELS // n_outputs))
    return n_features, n_outputs


def _note(shown_features: int, n_features: int, shown_outputs: int, n_outputs: int) -> str:
    lines = []
    if shown_features < n_features:
        lines.append(
            f"Showing the {shown_features} of {n_features} features with the largest effect; "
            "pass features= for others."
        )
    if shown_outputs < n_outputs:
        lines.append(
            f"Showing the first {shown_outputs} of {n_outputs} outputs; pass target= for others."
        )
    return "\n".join(lines)


def _screen(
    study: Study, grids: Mapping[Feature, Grid], outputs: list[int], count: int
) -> dict[Feature, Grid]:
    """Rank the features on a few rows and a few grid points, and keep the strongest."""
    candidates = study.evaluated
    if study.weights is not None:
        candidates = candidates[study.weights[candidates] > 0]
    rows = candidates[spread_out(len(candidates), np.clip(20_000 // len(grids), 24, 100))]
    coarse = {
        feature: grid.thinned(_SCREENING_POINTS * (4 if grid.is_categorical else 1))
        for feature, grid in grids.items()
    }
    trial = study.result(
        coarse, study.outputs.only(outputs), rows, features_were_named=False, evaluated=rows
    )
    chosen = map(study.schema.named, strongest_features(trial, count))
    return {feature: grids[feature] for feature in chosen}


def _narrowed(study: Study, whole: ICEResult, outputs: list[int]) -> ICEResult:
    """What `individual_conditional_expectation` would have returned."""
    has_every_output = outputs == list(range(len(whole.output_names)))
    if has_every_output and len(study.kept) == len(whole.row_indices):
        return whole
    rows = np.searchsorted(whole.row_indices, study.kept)
    return replace(
        whole,
        output_names=[whole.output_names[i] for i in outputs],
        row_indices=study.kept,
        rows=study.table[study.kept].native,
        prediction=whole.prediction[outputs][:, rows],
        _curves={name: curves._select(outputs, rows) for name, curves in whole.items()},
        _output_keys=[whole._output_keys[i] for i in outputs],
        _index=whole._index[rows],
        _weights=None if whole._weights is None else whole._weights[rows],
    )
