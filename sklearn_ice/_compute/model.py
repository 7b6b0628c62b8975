"""One model of a call, checked against the data."""

import sys
from collections.abc import Callable, Hashable
from dataclasses import fields, replace
from functools import cache, cached_property
from platform import python_version
from typing import Any

import numpy as np

from sklearn_ice._compute.dataset import Dataset
from sklearn_ice._compute.options import Options
from sklearn_ice._compute.selection import Probe
from sklearn_ice._compute.workers import Workers
from sklearn_ice._data import Table
from sklearn_ice._engines import find_splits
from sklearn_ice._grid import Splits
from sklearn_ice._model import Outputs, Request, final_step
from sklearn_ice._versions import __version__


class CheckedModel:
    """Nothing is predicted until the outputs are asked for."""

    def __init__(self, estimator: Any, data: Dataset, options: Options) -> None:
        self.estimator, self.method = estimator, options.method
        self.request = Request(**{one.name: getattr(options, one.name) for one in fields(Request)})
        # The table is that of the data, with the model's keywords that follow the rows.
        predictor, self.table = self.request.prepare(estimator, data.table)
        self.predictor = replace(predictor, derive=data.derive)
        self.workers = Workers.of(estimator, options.n_jobs)
        self.cache: dict[Hashable, Any] = {}  # what engines have read from the model

    @cached_property
    def probe(self) -> Probe:
        return Probe.of(self.predictor, self.table)

    @cached_property
    def outputs(self) -> Outputs:
        return self.request.outputs(self.predictor, self.table, self.probe.heads)

    @cached_property
    def splits_of(self) -> Callable[[int], Splits | None]:
        """See `find_splits`. Behind a pipeline they take a search, so they are cached."""
        return cache(find_splits(self.predictor, self.table[:8]))

    def rows_at(self, positions: np.ndarray) -> Table:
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
