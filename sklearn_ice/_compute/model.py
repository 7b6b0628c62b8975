"""One model of a call, checked against the data."""

import copy
import sys
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import replace
from functools import cache, cached_property
from platform import python_version
from typing import Any, Self

import numpy as np

from sklearn_ice._compute.dataset import Dataset
from sklearn_ice._compute.options import Options
from sklearn_ice._compute.probe import Probe, probed_rows
from sklearn_ice._compute.rows import spread_out
from sklearn_ice._compute.workers import Workers
from sklearn_ice._data import Table
from sklearn_ice._engines import Declared, Job, check_splits, declared_by, find_splits
from sklearn_ice._grid import Splits
from sklearn_ice._model import Outputs, Predictor, Request, final_step
from sklearn_ice._model.decision import label_predictor
from sklearn_ice._versions import __version__


class CheckedModel:
    """A model, and how to ask it. Nothing is predicted until its outputs are asked for."""

    def __init__(self, estimator: Any, data: Dataset, options: Options) -> None:
        self.estimator = estimator
        self.method = options.method
        self.transform = options.output_transform
        self.request = Request(
            response_method=options.response_method,
            output_scale=options.output_scale,
            predict_params=options.predict_params,
            target=options.target,
            target_names=options.target_names,
            times=options.times,
        )
        # The table is that of the data, with the model's keywords that follow the rows.
        predictor, table = self.request.prepare(estimator, data.given)
        self.table = data.repeated(table)
        self.predictor = replace(predictor, derive=data.derive)
        self.workers = Workers.of(estimator, options.n_jobs)
        self.predict_fails = False  # known once `labeller` has been read
        self.cache: dict[Hashable, Any] = {}  # what engines have read from the model

    @cached_property
    def probe(self) -> Probe:
        return Probe.of(self.predictor, self.table)

    @property
    def is_probed(self) -> bool:
        return "probe" in vars(self)

    def probe_along_with(
        self, job: Job, table: Table, row_numbers: np.ndarray, points: np.ndarray, asked: Predictor
    ) -> tuple[Probe, np.ndarray] | None:
        """A probe and the prediction for some cells of a job, from one call without an index."""
        probed = probed_rows(self.table)
        rows = self.table[probed]
        try:
            if table is self.table:  # as one table, since stacking two frames takes long
                unmoved = np.full(len(probed), -1)
                cells = job.cells(table, np.r_[probed, row_numbers], np.r_[unmoved, points])
            else:
                cells = rows.stacked_on([job.cells(table, row_numbers, points)])
            heads = asked.heads(cells)
        except Exception:  # asked separately, the rows or the cells will raise it again
            return None
        own = [head._replace(values=head.values[: len(rows)]) for head in heads]
        probe = Probe(self.predictor, self.table, rows, own, is_by_index=False)
        return probe, asked.joined(heads)[len(rows) :]

    @cached_property
    def outputs(self) -> Outputs:
        probe = self.probe
        outputs = self.request.outputs(self.predictor, self.table, probe.rows, probe.heads)
        return outputs if self.transform is None else outputs.converted(self.transform, self.probed)

    @property
    def probed(self) -> np.ndarray:
        """Shape (columns, rows, 1): the prediction for the probe's few rows."""
        return self.predictor.joined(self.probe.heads).T.astype(float)[..., None]

    @cached_property
    def declared(self) -> Mapping[int, Declared]:
        """By column, what the fitted model says of its levels and its markers for missing."""
        return declared_by(self.predictor, self.table[:2], self.cache)

    @cached_property
    def first_row(self) -> Table:
        return self.table[:1]

    @cached_property
    def categories(self) -> Collection[int]:
        """The columns that have a categorical dtype."""
        return self.table.categories().keys()

    @cached_property
    def labeller(self) -> Self | None:
        """The same model, asked for its `predict`; None unless that gives labels."""
        if (predictor := label_predictor(self.predictor)) is None:
            return None
        twin = copy.copy(self)
        try:
            twin.predictor = predictor
            twin.probe = Probe.of(predictor, self.table)
        except Exception:  # nobody asked for it, but the decision is then unknown
            self.predict_fails = True
            return None
        labels = predictor.joined(twin.probe.heads)
        if predictor.label_values is None and (labels != labels.round()).any():
            return None
        twin.outputs = Outputs.of_labels(labels.shape[1])
        twin.method = "brute" if self.method == "brute" else "auto"
        return twin

    def splits_of(self, column: int, values: np.ndarray) -> Splits | None:
        """The thresholds on a column, checked against the model over these sorted `values`.

        None if the model reads the column as levels. Raises UnsupportedModel if it has no splits.
        """
        key = (Splits, column, values[0], values[-1])
        if key not in self.cache:
            if (splits := self._unchecked_splits(column)) is not None:
                splits = splits.reaching(values[0], values[-1])
                if self.table.is_sparse and 0 in self.declared.get(column, Declared()).markers:
                    splits = splits.isolating_zero(values.dtype)  # which is absent, so missing
                check_splits(self.predictor, self._some_rows, column, splits, values)
            self.cache[key] = splits
        return self.cache[key]

    @cached_property
    def _unchecked_splits(self) -> Callable[[int], Splits | None]:
        return cache(find_splits(self.predictor, self.table[:8], self.cache))

    @cached_property
    def _some_rows(self) -> Table:
        return self.table[spread_out(len(self.table), 64)]

    def rows_at(self, positions: np.ndarray) -> Table:
        """The rows of X at these ascending positions, with the keywords that follow them."""
        return self.table if len(positions) == len(self.table) else self.table[positions]

    def record(self) -> dict[str, Any]:
        """The model's class and the libraries' versions, for a result's provenance."""
        models = (self.estimator, final_step(self.estimator))
        libraries = ["numpy", "pandas", "sklearn"]
        libraries += [type(model).__module__.partition(".")[0] for model in models]
        versions = {name: getattr(sys.modules.get(name), "__version__", None) for name in libraries}
        names = dict.fromkeys(getattr(model, "__name__", type(model).__name__) for model in models)
        return {
            "model": " of ".join(map(str, names)),
            "versions": {"sklearn_ice": __version__, "python": python_version()}
            | {name: str(version) for name, version in versions.items() if version},
        }
