"""A model and its data, checked and ready to be asked for curves."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from typing import Any

import numpy as np

from sklearn_ice._compute import rows
from sklearn_ice._compute.grids import GridMaker
from sklearn_ice._compute.options import Options
from sklearn_ice._compute.progress import Progress
from sklearn_ice._compute.runner import Gathered, Part, Run
from sklearn_ice._compute.selection import Probe, by_model_calls, select
from sklearn_ice._compute.workers import Workers
from sklearn_ice._data import Column, Table, Values, check_table
from sklearn_ice._engines import Job, StepAside, Sweep, rows_within_budget
from sklearn_ice._features import Feature, Schema
from sklearn_ice._grid import Grid
from sklearn_ice._messages import listing, warn
from sklearn_ice._model import Outputs, Request
from sklearn_ice._result import Curves, ICEResult

_MAX_RESULT_BYTES = 8 * 2**30
_OWN_PREDICTION = Sweep(None, (), 1)


class Study:
    """Nothing is predicted until outputs or curves are asked for."""

    def __init__(self, estimator: Any, X: Any, options: Options, progress: Progress) -> None:
        self.options, self.progress = options, progress
        self.request = Request(**{one.name: getattr(options, one.name) for one in fields(Request)})
        self.predictor, self.table = self.request.prepare(estimator, check_table(X, "X"))
        self.reference = self.table
        self._readings: dict[Any, Any] = {}
        if options.reference is not None:
            self.reference = _check_reference(options.reference, self.table)
            self.table = self.table.widened_for(self.reference)
        self.schema = Schema(
            self.table, options.feature_names, options.categorical_features, options.feature_groups
        )
        self.grid_maker = GridMaker(
            self.table, self.reference, self.schema, self.predictor, options
        )
        self.weights = rows.check_weights(options.sample_weight, len(self.table))
        self.evaluated, self.kept = self._choose_rows()
        self.workers = Workers.of(estimator, options.n_jobs)
        self._has_warned = False

    def _choose_rows(self) -> tuple[np.ndarray, np.ndarray]:
        n_rows, source = len(self.table), rows.random_source(self.options.random_state)
        always = rows.check_highlight(self.options.highlight, n_rows)
        size = rows.sample_size("max_samples", self.options.max_samples, n_rows)
        evaluated = rows.draw(n_rows, size, source, always)
        if self.weights is not None and not self.weights[evaluated].any():
            raise ValueError("Every row that max_samples drew has a sample_weight of 0. Raise it.")
        size = rows.sample_size("subsample", self.options.subsample, len(evaluated))
        kept = rows.draw(len(evaluated), size, source, np.searchsorted(evaluated, always))
        return evaluated, evaluated[kept]

    def single_features(self, features: Any) -> list[Feature]:
        entries = self.schema.entries(features)
        if any(self.schema.is_pair(entry) and len(entry) != 1 for entry in entries):
            raise ValueError(
                "Individual curves vary one feature at a time. To draw the average over a pair "
                "of features, use ICEDisplay.from_estimator."
            )
        return [self.schema[entry[0] if self.schema.is_pair(entry) else entry] for entry in entries]

    def grids(
        self, named: Sequence[Feature] | None, n_curves: int | None = None
    ) -> dict[Feature, Grid]:
        grids = self.grid_maker.grids(named)
        _check_size(grids.values(), 1, len(self.kept) if n_curves is None else n_curves)
        return grids

    @cached_property
    def probe(self) -> Probe:
        return Probe.of(self.predictor, self.table)

    @cached_property
    def outputs(self) -> Outputs:
        return self.request.outputs(self.predictor, self.table, self.probe.prediction)

    def outputs_for(self, target: Any) -> Outputs:
        return self.outputs.only(self.outputs.positions(target))

    def result(
        self,
        grids: Mapping[Feature, Grid],
        outputs: Outputs,
        kept: np.ndarray,
        *,
        features_were_named: bool,
        evaluated: np.ndarray | None = None,
    ) -> ICEResult:
        _check_size(grids.values(), len(outputs), len(kept))
        evaluated = self.evaluated if evaluated is None else evaluated
        table, weights = self._rows(evaluated)
        run = Run(table, weights, np.isin(evaluated, kept, kind="table"), outputs)
        parts, (individual, total, mean_log) = self._evaluate(self._jobs(grids, len(table)), run)
        average = total / run.total_weight

        kept_rows, curves, start = self.table[kept], {}, 0
        for feature, grid in grids.items():
            points, values = slice(start, start + len(grid)), Column(grid.values)
            curves[feature.name] = Curves(
                grid_values=values.to_numpy(),
                individual=individual[..., points],
                average=average[:, points],
                observed=feature.read(kept_rows).to_numpy(),
                is_categorical=grid.is_categorical,
                _positions=grid.positions(),
                _kind="level" if grid.is_categorical else values.kind,
                _deciles=grid.deciles,
                _edges=grid.edges,
                _own=individual[..., -1],
                _own_average=average[:, -1],
                _mean_log_probability=None if mean_log is None else mean_log[:, points],
            )
            start = points.stop
        self._warn_unless_finite(
            [name for name, one in curves.items() if not np.isfinite(one.average).all()]
        )

        engines = [part.engine for part in parts]
        return ICEResult(
            output_names=[output.name for output in outputs.members],
            response_method="log_odds" if outputs.scale == "log-odds" else self.predictor.method,
            row_indices=kept,
            rows=kept_rows.native,
            prediction=individual[..., -1].copy(),
            method="+".join(dict.fromkeys(engine.name for engine in engines)),
            fallback_reason=next(
                (one.fallback_reason for one in engines if one.fallback_reason), None
            ),
            skipped=dict(self.grid_maker.skipped),
            _curves=curves,
            _output_keys=[output.key for output in outputs.members],
            _scale=outputs.scale,
            _epsilon=outputs.epsilon,
            _n_source_rows=len(self.table),
            _index=self.table.index_at(kept),
            _weights=None if self.weights is None else self.weights[kept],
            _reference=self._reference_sample,
            _schema=self.schema.arguments(),
            _features_were_named=features_were_named,
            _outputs_were_named=self.options.target is not None,
        )

    def pair_average(self, grids: Sequence[tuple[Feature, Grid]], outputs: Outputs) -> np.ndarray:
        """Shape (outputs, first grid, second grid): sweep the first at each value of the second."""
        (first, first_grid), (second, second_grid) = grids
        table, weights = self._rows(self.evaluated)
        jobs = self._jobs({first: first_grid}, len(table) * len(second_grid), with_own=False)
        [crossed] = self._jobs({second: second_grid}, len(table), with_own=False)
        run = Run(table, weights, np.zeros(len(table), bool), outputs, crossed)
        average = self._evaluate(jobs, run)[1].total / run.total_weight
        self._warn_unless_finite([] if np.isfinite(average).all() else [first.name, second.name])
        return average.reshape(len(outputs), len(second_grid), -1).transpose(0, 2, 1)

    def swaps(self, features: Sequence[Feature], outputs: Outputs) -> Iterator[np.ndarray]:
        """Per feature (outputs, rows, rows): each evaluated row with each other's value of it."""
        table, weights = self._rows(self.evaluated)
        n_rows, run = len(table), Run(table, weights, np.ones(len(table), bool), outputs)
        if 8 * len(outputs) * n_rows**2 > _MAX_RESULT_BYTES:
            raise ValueError(
                f"{n_rows:,} rows by as many would take over 8 GiB. Lower max_samples."
            )
        for batch in _disjoint_batches(features, rows_within_budget(len(outputs) * n_rows**2)):
            sweeps = [Sweep(feature.name, feature.columns, n_rows) for feature in batch]
            individual = self._evaluate([self._job(table, sweeps, n_rows)], run)[1].individual
            for feature, matrix in zip(batch, np.split(individual, len(batch), axis=2)):
                self._warn_unless_finite([] if np.isfinite(matrix).all() else [feature.name])
                yield matrix

    def _evaluate(self, jobs: Sequence[Job], run: Run) -> tuple[list[Part], Gathered]:
        self.progress.expect(
            len(run.table) * run.n_crossed * sum(int(job.starts[-1]) for job in jobs)
        )
        try:
            return self._gather(select(jobs, self.probe, run.outputs), run)
        except StepAside as reason:  # from a named method, or on meeting rows that it cannot read
            if self.options.method != "auto":
                raise ValueError(
                    f"method={self.options.method!r} cannot serve here: {reason}. "
                    "Use method='auto'."
                ) from None
            why = str(reason)
        return self._gather(
            [part for job in jobs for part in by_model_calls(job, self.probe, why)], run
        )

    def _gather(self, parts: list[Part], run: Run) -> tuple[list[Part], Gathered]:
        calls_model = any(part.engine.calls_model for part in parts)
        n_workers = self.workers.for_model_calls if calls_model else self.workers.for_fast_engines
        return parts, run.gather(parts, n_workers, self.progress)

    def _rows(self, positions: np.ndarray) -> tuple[Table, np.ndarray | None]:
        table = self.table if len(positions) == len(self.table) else self.table[positions]
        return table, None if self.weights is None else self.weights[positions]

    def _jobs(self, grids: Mapping[Feature, Grid], n_rows: int, with_own: bool = True) -> list[Job]:
        """As a rule one job; more if a group and one of its own columns are both varied."""
        jobs, batches = [], _disjoint_batches(grids, len(grids))
        for batch in batches:
            points = np.arange(max(len(grids[feature]) for feature in batch))
            columns: dict[int, Values] = {}
            for feature in batch:
                padded = grids[feature].values.take(points.clip(max=len(grids[feature]) - 1))
                columns |= feature.write(padded, self.table)
            sweeps = [
                Sweep(feature.name, feature.columns, len(grids[feature])) for feature in batch
            ]
            if with_own and batch is batches[-1]:
                sweeps.append(_OWN_PREDICTION)
            jobs.append(self._job(self.table.filled_with(columns), sweeps, n_rows))
        return jobs

    def _job(self, grid: Table, sweeps: Sequence[Sweep], n_rows: int) -> Job:
        return Job(
            self.predictor,
            grid,
            tuple(sweeps),
            n_rows,
            self.options.method,
            self.workers.n_threads,
            readings=self._readings,
        )

    @cached_property
    def _reference_sample(self) -> Any:
        size = np.clip(2**21 // self.reference.cells_per_row, 1_000, 10_000)
        return self.reference[rows.spread_out(len(self.reference), size)].native

    def _warn_unless_finite(self, faulty: list[Any]) -> None:
        if faulty and not self._has_warned:
            self._has_warned = True
            warn(
                f"The model's predictions are not finite (NaN or infinite) for some values of "
                f"{listing(faulty)}, so curves and averages have gaps there. Look for missing "
                "values that the model cannot handle, or narrow the grid."
            )


def _disjoint_batches(features: Iterable[Feature], max_size: int) -> list[list[Feature]]:
    batches: list[list[Feature]] = [[]]
    taken: set[int] = set()
    for feature in features:
        if taken.intersection(feature.columns) or len(batches[-1]) == max_size:
            batches.append([])
            taken.clear()
        batches[-1].append(feature)
        taken.update(feature.columns)
    return batches


def _check_reference(reference: Any, table: Table) -> Table:
    checked = check_table(reference, "reference")
    are_labelled = checked.labels is not None and table.labels is not None
    if checked.shape[1] != table.shape[1] or (are_labelled and checked.labels != table.labels):
        raise ValueError(
            "reference must have the same columns as X, in the same order: "
            f"{listing(table.labels) if table.labels else table.shape[1]}."
        )
    return checked


def _check_size(grids: Iterable[Grid], n_outputs: int, n_curves: int) -> None:
    n_bytes = 8 * n_outputs * n_curves * sum(map(len, grids))
    if n_bytes > _MAX_RESULT_BYTES:
        raise ValueError(
            f"The curves would take {n_bytes / 2**30:,.1f} GiB; the limit is 8 GiB. Keep fewer "
            "with subsample=1000 (the average still covers every row), or lower grid_resolution."
        )
