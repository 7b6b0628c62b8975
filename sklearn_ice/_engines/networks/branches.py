"""For any Keras graph: run on every cell only the layers that the varied input reaches."""

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import TOLERANCE, Engine, Job, Sweep, UnsupportedModel, reading
from sklearn_ice._engines.links import both_classes
from sklearn_ice._engines.networks import recurrent
from sklearn_ice._engines.networks.graph import PerRow
from sklearn_ice._engines.networks.readers.keras import graph_with_outputs
from sklearn_ice._model import exact_type
from sklearn_ice._threads import one_thread_each


class Branches(Engine):
    name = "network"
    tolerance = TOLERANCE[np.dtype(np.float32)]

    def __init__(self, job: Job) -> None:
        if job.predictor.method == "decision_function" or job.keywords:
            raise UnsupportedModel("the network's scores and keywords are left to itself")
        self.job = job
        self.graph, self.outputs = graph_with_outputs(job.estimator, job.predictor.method, job.grid)
        graph = self.graph
        inputs = job.grid.layout.inputs
        columns = {j for sweep in job.sweeps for j in sweep.columns}
        varied = {i for i, one in enumerate(inputs) if not columns.isdisjoint(one.reads)}
        still = [x for x, sources in enumerate(graph.reached_by) if varied.isdisjoint(sources)]
        nodes = graph.needed(self.outputs, still)
        used = {*self.outputs, *(x for node in nodes for x in graph.of(node.input_tensors))}
        self.cut = sorted(used.intersection(still).difference(range(len(graph.sources))))
        self.per_row = PerRow(graph, self.cut, inputs)
        self.recurrences = {
            node.operation.name: recurrent.Recurrence(node.operation)
            for node in nodes
            if recurrent.is_read(node.operation)
        }
        if not (self.cut or self.recurrences):
            raise UnsupportedModel("the varied input reaches every layer of the network")
        n_points = max(sweep.n_points for sweep in job.sweeps)
        self.max_rows = max(1, graph.rows_at_once(nodes, job.grid) // n_points)  # type: ignore[arg-type]

    def curves(self, rows: Table) -> np.ndarray:
        with reading(self.job.estimator):
            known = self.per_row(rows) if self.cut else []
            blocks = [self._sweep(rows, sweep, known) for sweep in self.job.sweeps]
        curves = np.concatenate(blocks, axis=2, dtype=float)
        return both_classes(curves) if self.job.predictor.method == "predict_proba" else curves

    def _sweep(self, rows: Table, sweep: Sweep, known: list[np.ndarray]) -> np.ndarray:
        n_points = sweep.n_points
        cells: Any = rows.crossed(self.job.grid[:n_points], sweep.columns)
        repeated = {x: values.repeat(n_points, axis=0) for x, values in zip(self.cut, known)}
        heads = self.graph.run(self.outputs, cells, repeated, partial(self._shortcut, n_points))
        matrix = np.hstack([head.reshape(len(cells), -1) for head in heads])
        return matrix.T.reshape(-1, len(rows), n_points)

    def _shortcut(
        self, n_points: int, layer: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        if _is_affine(layer) and isinstance(args[0], np.ndarray):  # spares a trip to the backend
            kernel, *bias = layer.get_weights()
            with one_thread_each():
                return args[0] @ kernel + sum(bias)
        if layer.name not in self.recurrences:
            return None
        with one_thread_each():
            return self.recurrences[layer.name](args, kwargs, n_points, self.job.n_threads)


def _is_affine(layer: Any) -> bool:
    if exact_type(layer) != "keras.Dense" or "call" in vars(layer) or layer.lora_enabled:
        return False
    is_linear = layer.activation is sys.modules["keras"].activations.linear
    return bool(is_linear and layer.dtype_policy.name == "float32")
