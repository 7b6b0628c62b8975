"""Run parts of a Keras 3 graph, so that what a feature does not reach is computed once a row."""

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from sklearn_ice._data.layout import Input, InputsTable
from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._model.identity import is_instance
from sklearn_ice._model.libraries.keras import as_input, as_inputs

_NUMBERS_AT_ONCE = 2**22  # in the widest tensor
_FEWEST_ROWS = 16

# Runs a layer in its own way, or returns None.
Shortcut = Callable[[Any, Sequence[Any], Mapping[str, Any]], Any]


class Graph:
    """The symbols of a functional model go by their place in `symbols`, which a pickle keeps."""

    def __init__(self, model: Any, graph: Any, keys: Any) -> None:
        """`keys` has the position of each of the layout's inputs, arranged as X is."""
        if is_instance(model, "tf_keras", "Model"):
            raise UnsupportedModel("the graph of a Keras 2 network is not cut")
        layers = model._flatten_layers()
        has_masks = any(hasattr(x, "mask_value") or getattr(x, "mask_zero", 0) for x in layers)
        if has_masks and _keras().backend.backend() == "jax":
            raise UnsupportedModel("on JAX a tensor does not show its mask")
        self.model = model
        self.graph = graph
        self.keys = keys
        by_depth = sorted(graph._nodes_by_depth.items(), reverse=True)
        self.nodes = [node for _, nodes in by_depth for node in nodes if not node.is_input]
        self.symbols = [*graph.inputs, *(one for node in self.nodes for one in node.outputs)]
        self.places = {id(symbol): place for place, symbol in enumerate(self.symbols)}
        # For each of the graph's inputs, its position in the layout.
        self.sources = _keras().tree.flatten(as_inputs(model, keys, lambda key, _: key))

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self.model, self.keys)

    def of(self, symbols: Sequence[Any]) -> list[int]:
        return [self.places[id(symbol)] for symbol in symbols]

    @cached_property
    def reached_by(self) -> list[set[int]]:
        """For each symbol, the inputs of the layout that it depends on."""
        found = [{source} for source in self.sources]
        for node in self.nodes:
            sources = set().union(*(found[place] for place in self.of(node.input_tensors)))
            found += [sources] * len(node.outputs)
        return found

    def needed(self, wanted: Collection[int], known: Collection[int] = ()) -> list[Any]:
        """The nodes that lead from the inputs and the `known` symbols to the `wanted` ones."""
        lacking = set(wanted).difference(known)
        nodes = []
        for node in reversed(self.nodes):
            if not lacking.isdisjoint(self.of(node.outputs)):
                nodes.append(node)
                lacking |= set(self.of(node.input_tensors)).difference(known)
        return nodes[::-1]

    def rows_at_once(self, nodes: Sequence[Any], table: InputsTable) -> int:
        """How many rows these nodes may be run on."""
        steps = max(
            one.values.shape[1] if len(one.values.shape) > 1 else 1 for one in table.layout.inputs
        )
        symbols = [one for node in nodes for one in (*node.input_tensors, *node.outputs)]
        widest = max((prod(n or steps for n in one.shape[1:]) for one in symbols), default=1)
        return max(_FEWEST_ROWS, _NUMBERS_AT_ONCE // widest)

    def run(
        self,
        wanted: Sequence[int],
        table: InputsTable,
        known: Mapping[int, np.ndarray] | None = None,
        shortcut: Shortcut | None = None,
    ) -> list[np.ndarray]:
        """The values of some symbols for these rows, given the `known` values of others."""
        keras = _keras()
        is_last = known is not None  # after which no layer would read a mask
        values: dict[int, Any] = dict(known or {})
        nodes = self.needed(wanted, values)
        last_use = {place: node for node in nodes for place in self.of(node.input_tensors)}
        for place, source in enumerate(self.sources):
            if place not in values and (place in last_use or place in wanted):
                values[place] = as_input(
                    self.model, table.layout.inputs[source].at(table), self.symbols[place]
                )
        with (
            sys.modules["torch"].no_grad() if keras.backend.backend() == "torch" else nullcontext()
        ):
            for node in nodes:
                used = self.of(node.input_tensors)
                values.update(
                    zip(self.of(node.outputs), _call(node, [values[x] for x in used], shortcut))
                )
                for place in set(used).difference(wanted):
                    if last_use[place] is node:
                        del values[place]
        if any(mask_of(values[place]) is not None for place in wanted if not is_last):
            raise UnsupportedModel("a branch ends in a tensor that has a mask")
        return [keras.ops.convert_to_numpy(values[place]) for place in wanted]


class PerRow:
    """The values of some symbols, which are computed once for each distinct row."""

    def __init__(self, graph: Graph, places: Sequence[int], inputs: Sequence[Input]) -> None:
        self.graph = graph
        self.places = places
        sources = set().union(*(graph.reached_by[place] for place in places))
        self.reads = sorted(set().union(*(inputs[source].reads for source in sources)))
        self.known: dict[int, list[np.ndarray]] = {}

    def __call__(self, table: Any) -> list[np.ndarray]:
        """An array for each symbol."""
        keys = table.frame.iloc[:, self.reads].set_axis(range(len(self.reads)), axis=1)
        hashes = pd.util.hash_pandas_object(keys.assign(origin=table.origins), index=False)
        distinct, firsts, codes = np.unique(hashes, return_index=True, return_inverse=True)
        new = np.flatnonzero([key not in self.known for key in distinct.tolist()])
        size = self.graph.rows_at_once(self.graph.needed(self.places), table)
        for batch in gen_batches(len(new), size) if len(new) else ():
            found = self.graph.run(self.places, table[firsts[new[batch]]])
            self.known.update(zip(distinct[new[batch]].tolist(), map(list, zip(*found))))
        rows = map(self.known.__getitem__, distinct.tolist())
        return [np.array(values)[codes] for values in zip(*rows)]


def mask_of(tensor: Any) -> Any:
    """Keras hands a mask from layer to layer on the tensor itself."""
    return getattr(tensor, "_keras_mask", None)


def _call(node: Any, given: list[Any], shortcut: Shortcut | None) -> list[Any]:
    """The outputs of one node, as a prediction makes them."""
    keras = _keras()
    layer = node.operation
    ids = list(map(id, node.input_tensors))
    returned = shortcut and shortcut(layer, *node.arguments.fill_in(dict(zip(ids, given))))
    if returned is None:
        tensors = (
            keras.ops.convert_to_tensor(x) if isinstance(x, np.ndarray) else x for x in given
        )
        args, kwargs = node.arguments.fill_in(dict(zip(ids, tensors)))
        if getattr(layer, "_call_has_training_arg", False) and kwargs.get("training") is None:
            kwargs = {**kwargs, "training": False}
        returned = layer(*args, **kwargs)
    return list(keras.tree.flatten(returned))


def _rebuilt(model: Any, keys: Any) -> Graph:
    return Graph(model, getattr(model, "_functional", model), keys)


def _keras() -> Any:
    return sys.modules["keras"]
