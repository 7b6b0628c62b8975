"""The data of a call, checked, with the rows chosen."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sklearn_ice._compute import rows
from sklearn_ice._compute.derived import Derivation, check_formulas
from sklearn_ice._compute.options import Options
from sklearn_ice._data import Rows, Table, check_table
from sklearn_ice._features import Feature, Schema
from sklearn_ice._grid.dummies import find_groups
from sklearn_ice._messages import listing
from sklearn_ice._result import Sample

Entries = list[tuple[Feature, ...]]  # single features, and pairs


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    reference: Table
    schema: Schema
    derive: Derivation | None
    rows: Rows  # all of them
    weights: np.ndarray | None
    # Positions in X of the rows that count in averages, and of those whose curves are kept.
    evaluated: np.ndarray
    kept: np.ndarray

    @classmethod
    def checked(cls, X: Any, options: Options, highlight: Any = None) -> Self:
        """The rows in `highlight` are evaluated and kept, whatever sample is drawn."""
        table = reference = check_table(X, "X")
        if options.reference is not None:
            reference = _check_reference(options.reference, table)
            table = table.widened_for(reference)
        formulas = check_formulas(options.derived)
        is_auto = isinstance(options.feature_groups, str) and options.feature_groups == "auto"
        groups = None if is_auto else options.feature_groups
        schema = Schema.read(
            table, options.feature_names, options.categorical_features, groups, formulas
        )
        if is_auto:
            apart = [schema[key].columns[0] for key in options.custom_values or () if key in schema]
            found = find_groups(schema, reference, apart)
            schema = schema.extended([one for one in found if _fits(one, table)])
        derive = Derivation.checked(table, schema, formulas) if formulas else None
        everyone = Rows.of(table)
        weights = rows.check_weights(options.sample_weight, everyone)
        always = everyone.chosen("highlight", highlight)
        evaluated, kept = _choose_rows(len(table), options, always, weights)
        if weights is not None and not weights[evaluated].any():
            raise ValueError("Every row that max_samples drew has a sample_weight of 0. Raise it.")
        return cls(table, reference, schema, derive, everyone, weights, evaluated, kept)

    def entries(self, features: Any) -> Entries | None:
        """The features and pairs that were named, if any were."""
        if features is None:
            return None
        if self._is_outcome(features):
            raise ValueError(
                "The third argument names the features to vary, but this has an entry for each row "
                "of X. To compare the model with what happened, pass it by name, as y=y."
            )
        entries = self.schema.read_entries(features)
        self.check_varied([feature for entry in entries for feature in entry])
        return entries

    def _is_outcome(self, features: Any) -> bool:
        if isinstance(features, str) or not hasattr(features, "__len__"):
            return False
        if len(features) != len(self.table):
            return False
        try:
            entries = self.schema.read_entries(features)
        except (TypeError, ValueError):
            return len(features) > self.table.shape[1] or hasattr(features, "dtype")
        return len(set(entries)) < len(entries) > 2

    def check_varied(self, features: list[Feature]) -> None:
        if names := [feature.name for feature in features if self.is_derived(feature)]:
            raise ValueError(
                f"{listing(names)} is recomputed from other columns, so it cannot be varied. "
                "Take it out of features, or out of derived."
            )

    def is_derived(self, feature: Feature) -> bool:
        return any(column in self.schema.derived for column in feature.columns)

    def weights_at(self, positions: np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else self.weights[positions]

    def sample(self, kept: np.ndarray, evaluated: np.ndarray) -> Sample:
        size = np.clip(2**21 // self.reference.cells_per_row, 1_000, 10_000)
        return Sample(
            rows=self.table[kept].native,
            positions=kept,
            index=self.table.index_at(kept),
            weights=self.weights_at(kept),
            n_given=len(self.table),
            n_evaluated=len(evaluated),
            reference=self.reference[rows.spread_out(len(self.reference), size)].native,
            columns=self.schema.arguments(),
        )


def _fits(group: Feature, table: Table) -> bool:
    try:
        group.read(table)
    except ValueError:
        return False
    return True


def _choose_rows(
    n_rows: int, options: Options, always: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    source = rows.random_source(options.random_state)
    size = rows.sample_size("max_samples", options.max_samples, n_rows)
    evaluated = rows.draw(n_rows, size, source, always)
    size = rows.sample_size("subsample", options.subsample, len(evaluated))
    if weights is None or weights[evaluated].all():
        return evaluated, evaluated[
            rows.draw(len(evaluated), size, source, evaluated.searchsorted(always))
        ]
    # Statistics rest on the kept rows, so those that have a weight come first.
    pool = np.union1d(evaluated[weights[evaluated] > 0], always)
    if len(pool) < size:
        pool, always = evaluated, pool
    return evaluated, pool[rows.draw(len(pool), size, source, pool.searchsorted(always))]


def _check_reference(reference: Any, table: Table) -> Table:
    checked = check_table(reference, "reference")
    are_labelled = checked.labels is not None and table.labels is not None
    if checked.shape[1] != table.shape[1] or (are_labelled and checked.labels != table.labels):
        raise ValueError(
            "reference must have the same columns as X, in the same order: "
            f"{listing(table.labels) if table.labels else table.shape[1]}."
        )
    return checked
