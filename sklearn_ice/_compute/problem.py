"""A model and its data, checked, with the rows chosen."""

import copy
from collections.abc import Hashable
from dataclasses import fields, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from sklearn_ice._compute import rows
from sklearn_ice._compute.derived import Derivation, check_formulas
from sklearn_ice._compute.options import Options
from sklearn_ice._compute.selection import Probe
from sklearn_ice._compute.workers import Workers
from sklearn_ice._data import Table, check_table
from sklearn_ice._engines import find_splits
from sklearn_ice._features import Feature, Schema
from sklearn_ice._grid import Splits
from sklearn_ice._messages import check_positions, listing
from sklearn_ice._model import Outputs, Predictor, Request
from sklearn_ice._result import Sample


class Problem:
    """Nothing is predicted until the outputs are asked for."""

    predictor: Predictor

    def __init__(self, estimator: Any, X: Any, options: Options) -> None:
        self.options, self.table = options, check_table(X, "X")
        self.request = Request(**{one.name: getattr(options, one.name) for one in fields(Request)})
        self._take_model(estimator)
        self.reference = self.table
        if options.reference is not None:
            self.reference = _check_reference(options.reference, self.table)
            self.table = self.table.widened_for(self.reference)
        formulas = check_formulas(options.derived)
        self.schema = Schema(
            self.table,
            options.feature_names,
            options.categorical_features,
            options.feature_groups,
            formulas,
        )
        if formulas:
            derive = Derivation.checked(self.table, self.schema, formulas)
            self.predictor = replace(self.predictor, derive=derive)
        self.weights = rows.check_weights(options.sample_weight, len(self.table))
        self.evaluated, self.kept = self._choose_rows()

    def _take_model(self, estimator: Any) -> None:
        self.estimator = estimator
        self.predictor, self.table = self.request.prepare(estimator, self.table)
        self.workers = Workers.of(estimator, self.options.n_jobs)
        self.readings: dict[Hashable, Any] = {}  # what engines have read from the model

    def replaced(self, **attributes: Any) -> Self:
        """A copy with other rows or grid options, which keeps all that is known of the model."""
        other = copy.copy(self)
        vars(other).update(attributes)
        return other

    def for_model(self, estimator: Any) -> Self:
        """The same rows and options, for another model."""
        other = copy.copy(self)
        vars(other).pop("probe", None)
        vars(other).pop("outputs", None)
        other._take_model(estimator)
        other.predictor = replace(other.predictor, derive=self.predictor.derive)
        return other

    def _choose_rows(self) -> tuple[np.ndarray, np.ndarray]:
        n_rows, source = len(self.table), rows.random_source(self.options.random_state)
        always = check_positions("highlight", self.options.highlight, n_rows)
        size = rows.sample_size("max_samples", self.options.max_samples, n_rows)
        evaluated = rows.draw(n_rows, size, source, always)
        if self.weights is not None and not self.weights[evaluated].any():
            raise ValueError("Every row that max_samples drew has a sample_weight of 0. Raise it.")
        size = rows.sample_size("subsample", self.options.subsample, len(evaluated))
        kept = rows.draw(len(evaluated), size, source, np.searchsorted(evaluated, always))
        return evaluated, evaluated[kept]

    def entries(self, features: Any) -> list[tuple[Feature, ...]] | None:
        """The features and pairs that were named, if any were."""
        if features is None:
            return None
        entries = self.schema.read_entries(features)
        if names := [one.name for entry in entries for one in entry if self.is_derived(one)]:
            raise ValueError(
                f"{listing(names)} is recomputed from other columns, so it cannot be varied. "
                "Take it out of features, or out of derived."
            )
        return entries

    def is_derived(self, feature: Feature) -> bool:
        return any(column in self.schema.derived for column in feature.columns)

    @cached_property
    def probe(self) -> Probe:
        return Probe.of(self.predictor, self.table)

    @cached_property
    def outputs(self) -> Outputs:
        return self.request.outputs(self.predictor, self.table, self.probe.heads)

    def splits_of(self, column: int) -> Splits | None:
        """See `find_splits`. Behind a pipeline they take a search, so they are kept."""
        if Splits not in self.readings:
            self.readings[Splits] = cache(find_splits(self.predictor, self.table[:8]))
        return self.readings[Splits](column)

    def rows_at(self, positions: np.ndarray) -> tuple[Table, np.ndarray | None]:
        """Some rows and their weights."""
        table = self.table if len(positions) == len(self.table) else self.table[positions]
        return table, None if self.weights is None else self.weights[positions]

    def sample(self, kept: np.ndarray, evaluated: np.ndarray) -> Sample:
        size = np.clip(2**21 // self.reference.cells_per_row, 1_000, 10_000)
        return Sample(
            rows=self.table[kept].native,
            positions=kept,
            index=self.table.index_at(kept),
            weights=None if self.weights is None else self.weights[kept],
            n_given=len(self.table),
            n_evaluated=len(evaluated),
            reference=self.reference[rows.spread_out(len(self.reference), size)].native,
            columns=self.schema.arguments(),
        )


def _check_reference(reference: Any, table: Table) -> Table:
    checked = check_table(reference, "reference")
    are_labelled = checked.labels is not None and table.labels is not None
    if checked.shape[1] != table.shape[1] or (are_labelled and checked.labels != table.labels):
        raise ValueError(
            "reference must have the same columns as X, in the same order: "
            f"{listing(table.labels) if table.labels else table.shape[1]}."
        )
    return checked
