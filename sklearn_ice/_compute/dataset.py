"""The data of a call, checked, with the rows chosen."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sklearn_ice._compute import rows
from sklearn_ice._compute.cross_validation import CrossValidation
from sklearn_ice._compute.derived import Derivation, check_formulas
from sklearn_ice._compute.inputs import read_inputs
from sklearn_ice._compute.options import Options
from sklearn_ice._compute.plain import plain_tables
from sklearn_ice._data import Rows, Table
from sklearn_ice._features import Feature, Schema
from sklearn_ice._grid.dummies import find_groups, with_codes
from sklearn_ice._messages import listing
from sklearn_ice._result import Reason, Sample

Entries = list[tuple[Feature, ...]]  # single features, and pairs


@dataclass(frozen=True, eq=False)
class Dataset:
    """X and its reference, their features, and which rows count how much."""

    given: Table  # X itself
    table: Table  # the same, with a row once for each split of a cross-validation that held it out
    reference: Table
    schema: Schema
    derive: Derivation | None
    rows: Rows  # all of them
    weights: np.ndarray | None
    # Positions in X of the rows that count in averages, and of those whose curves are kept.
    evaluated: np.ndarray
    kept: np.ndarray
    special_values: Any  # of columns
    skipped: dict[Hashable, Reason]  # inputs that have no features
    labels: Any  # that came in a stream

    @classmethod
    def of(
        cls,
        X: Any,
        estimators: Sequence[Any],
        options: Options,
        naming: Any,
        highlight: Any = None,
        cv: CrossValidation | None = None,
    ) -> Self:
        """`naming` holds the arguments that name features. Rows to `highlight` are always kept."""
        given = read_inputs(X, "X", estimators, options.predict_params)
        other = None
        if options.reference is not None:
            other = read_inputs(options.reference, "reference", estimators, options.predict_params)
        table, reference, options, domains, skipped = plain_tables(given, other, options, naming)
        if reference is not table:
            table = table.widened_for(reference)
        formulas = check_formulas(options.derived)
        schema = _read_schema(table, reference, options, formulas, domains)
        derive = Derivation.checked(table, schema, formulas) if formulas else None
        everyone = replace(Rows.of(table), is_shuffled=given.is_shuffled)
        weights = rows.check_weights(options.sample_weight, everyone)
        if weights is None and np.ndim(given.weights) == 1:
            weights = rows.check_weights(given.weights, Rows.of(table))
        repeated = table
        usable = None
        if cv is not None:
            counts = cv.times_held_out(len(table))
            origins = np.repeat(np.arange(len(table)), counts.clip(1))
            usable = np.flatnonzero(counts[origins])
            if len(origins) > len(table):
                repeated = table[origins]
                everyone = replace(
                    Rows.of(repeated), index=everyone.index[origins], origins=origins
                )
                weights = None if weights is None else weights[origins]
        required = everyone.chosen("highlight", highlight)
        if usable is None:
            evaluated, kept = _choose_rows(len(table), options, required, weights)
        else:
            evaluated, kept = _choose_among(usable, options, required, weights)
        if weights is not None and not weights[evaluated].any():
            raise ValueError("Every row that max_samples drew has a sample_weight of 0. Raise it.")
        return cls(
            given=table,
            table=repeated,
            reference=reference,
            schema=schema,
            derive=derive,
            rows=everyone,
            weights=weights,
            evaluated=evaluated,
            kept=kept,
            special_values=options.special_values,
            skipped=dict(skipped),
            labels=given.y,
        )

    def entries(self, features: Any, schema: Schema) -> Entries | None:
        """The features and pairs that were named, if any were."""
        if features is None:
            return None
        if self._looks_like_y(features):
            raise ValueError(
                "The third argument names the features to vary, but this has an entry for each row "
                "of X. To compare the model with what happened, pass it by name, as y=y."
            )
        for key in schema.entries(features):
            if isinstance(key, str) and key in self.skipped:
                raise ValueError(f"{key!r} cannot be varied: {self.skipped[key]}.")
        entries = schema.read_entries(features)
        self.check_varied([feature for entry in entries for feature in entry])
        return entries

    def _looks_like_y(self, features: Any) -> bool:
        """Whether `features` has an entry for each row, and makes no sense as a list of names."""
        if isinstance(features, str) or not hasattr(features, "__len__"):
            return False
        if len(features) != len(self.given):
            return False
        try:
            entries = self.schema.read_entries(features)
        except (TypeError, ValueError):
            return len(features) > self.table.shape[1] or hasattr(features, "dtype")
        has_repeats = len(set(entries)) < len(entries)
        return has_repeats and len(entries) > 2

    def check_varied(self, features: list[Feature]) -> None:
        """Raise if any of the features is derived, and so cannot be varied."""
        if names := [feature.name for feature in features if self.is_derived(feature)]:
            raise ValueError(
                f"{listing(names)} is recomputed from other columns, so it cannot be varied. "
                "Take it out of features, or out of derived."
            )

    def is_derived(self, feature: Feature) -> bool:
        return any(column in self.schema.derived for column in feature.columns)

    def repeated(self, table: Table) -> Table:
        """A table that has the rows of X, with each as often as `self.table` has it."""
        return table if self.rows.origins is None else table[self.rows.origins]

    def weights_at(self, positions: np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else self.weights[positions]

    def distinct_rows(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The evaluated rows without repeats, and weights with which they average the same."""
        weights = self.weights_at(self.evaluated)
        if self.rows.origins is None:
            return self.evaluated, weights
        origins = self.rows.in_x(self.evaluated)
        _, firsts, codes = np.unique(origins, return_index=True, return_inverse=True)
        return self.evaluated[firsts], np.bincount(codes, weights).astype(float)

    def sample(self, kept: np.ndarray, evaluated: np.ndarray, schema: Schema) -> Sample:
        """What a result keeps of the data."""
        size = np.clip(2**21 // self.reference.cells_per_row, 1_000, 10_000)
        chosen = rows.spread_out(len(self.reference), size)
        kept_rows = self.table[kept].native
        is_the_same = self.reference is self.table and np.array_equal(chosen, kept)
        return Sample(
            rows=kept_rows,
            positions=kept,
            index=self.rows.index.take(kept),  # which keeps a frequency, as the rows do
            weights=self.weights_at(kept),
            n_given=len(self.table),
            n_evaluated=len(evaluated),
            reference=kept_rows if is_the_same else self.reference[chosen].native,
            columns=schema.arguments(),
            stands_for_inputs=self.table.layout is not None,
            origins=self.rows.origins,
        )


def _read_schema(
    table: Table, reference: Table, options: Options, derived: Iterable[Any], domains: Any
) -> Schema:
    """The features of the table, with the groups of dummies that were given or are found."""
    is_auto = isinstance(options.feature_groups, str) and options.feature_groups == "auto"
    groups = None if is_auto else options.feature_groups
    schema = Schema.read(
        table, options.feature_names, options.categorical_features, groups, derived
    ).extended(domains=domains)
    if options.feature_groups is None:
        return schema
    schema = schema.extended([with_codes(group, reference) for group in schema.groups])
    alone: list[int] = []  # the columns that are to take values which no dummy has
    for key, values in (options.custom_values or {}).items():
        if key in schema and np.ndim(values) == 1 and len(set(values)) > 2:
            alone += schema[key].columns
    found = find_groups(schema, reference, alone)
    return schema.extended([one for one in found if table is reference or _fits(one, table)])


def _fits(group: Feature, table: Table) -> bool:
    """Whether the group's columns are dummies in this table too."""
    try:
        group.read(table)
    except ValueError:
        return False
    return True


def _choose_among(
    held_out: np.ndarray, options: Options, required: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """As `_choose_rows`, among the rows that some split held out."""
    if not np.isin(required, held_out).all():
        raise ValueError("highlight names a row that no split held out, so it has no curve.")
    weights = None if weights is None else weights[held_out]
    chosen = _choose_rows(len(held_out), options, held_out.searchsorted(required), weights)
    return held_out[chosen[0]], held_out[chosen[1]]


def _choose_rows(
    n_rows: int, options: Options, required: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the rows to evaluate, and of those of them to keep."""
    source = rows.random_source(options.random_state)
    n_evaluated = rows.sample_size("max_samples", options.max_samples, n_rows)
    evaluated = rows.draw(n_rows, n_evaluated, source, required)
    n_kept = rows.sample_size("subsample", options.subsample, len(evaluated))
    pool = evaluated
    if weights is not None and not weights[evaluated].all():
        # Statistics rest on the kept rows, so those that have a weight come first.
        weighted = np.union1d(evaluated[weights[evaluated] > 0], required)
        if len(weighted) < n_kept:
            required = weighted
        else:
            pool = weighted
    return evaluated, pool[rows.draw(len(pool), n_kept, source, pool.searchsorted(required))]
