"""A torch module as it acts in evaluation mode, bare or inside skorch."""

import sys
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.networks.encoders import CastColumns
from sklearn_ice._engines.networks.network import Network
from sklearn_ice._engines.networks.readers.named import NAMED
from sklearn_ice._engines.networks.readers.torch_trace import trace
from sklearn_ice._engines.networks.tensor import Tensor
from sklearn_ice._model.libraries.torch import Torch, as_array, has_embedding

_DTYPES = {"torch.float32": np.dtype(np.float32), "torch.float64": np.dtype(float)}


def read(module: Any, method: str, inputs: Table) -> Network:
    if Torch(module).has_own_methods:
        raise UnsupportedModel("the module has a prediction method of its own")
    return Network.of(*_outputs(module, inputs))


def read_skorch(model: Any, method: str, inputs: Table) -> Network:
    torch, skorch = sys.modules["torch"], sys.modules["skorch"]
    is_batched_as_usual = (
        model.dataset is skorch.dataset.Dataset
        and model.iterator_valid is torch.utils.data.DataLoader
        and not model.get_params_for("dataset")
        and set(model.get_params_for("iterator_valid")) <= {"batch_size", "num_workers"}
    )
    if not is_batched_as_usual:
        raise UnsupportedModel("the skorch model loads its data in a way of its own")
    classes = list(getattr(model, "classes_", ()))
    if getattr(model, "threshold", 0.5) != 0.5 or classes != list(range(len(classes))):
        raise UnsupportedModel("the skorch model does not predict the label of its likeliest class")
    (x, *_), dtype = _outputs(model.module_, inputs)  # skorch predicts by the first
    last_step = model._get_predict_nonlinearity()
    adds_a_class = last_step in (skorch.utils._sigmoid_then_2d, skorch.utils._make_2d_probs)
    if adds_a_class and (method != "predict_proba" or x.offset.size != 1):
        raise UnsupportedModel("the skorch model puts 1 minus its output beside the output")
    if isinstance(last_step, partial) and last_step.func is torch.softmax:
        if last_step.args or last_step.keywords != {"dim": -1}:
            raise UnsupportedModel("the skorch model's softmax is not across its outputs")
        x = NAMED["softmax"](x)
    elif last_step is skorch.utils._sigmoid_then_2d:
        x = NAMED["sigmoid"](x)
    elif last_step not in (skorch.utils._identity, skorch.utils._make_2d_probs):
        raise UnsupportedModel("the skorch model has a predict_nonlinearity of its own")
    return Network.of([x], dtype)


def _outputs(module: Any, inputs: Table) -> tuple[list[Tensor], np.dtype]:
    module = getattr(module, "_orig_mod", module)  # if it is compiled
    kinds = {(one.device.type, one.dtype) for one in module.parameters() if one.is_floating_point()}
    if len(kinds) != 1:
        raise UnsupportedModel("the network's weights are not all of one type, on one device")
    [(device, computed)] = kinds
    if device != "cpu" or str(computed) not in _DTYPES:
        raise UnsupportedModel(f"the network has {computed} weights on the device {device!r}")
    _require_plain_code(module)
    dtype = _DTYPES[str(computed)]

    def tensor(values: Any, columns: range, keeps_integers: bool) -> Tensor:
        array = as_array(values)
        if array[0].size != len(columns) or array.dtype.kind not in "iuf":
            raise UnsupportedModel("an input is not a column or a row of the table")
        own = np.dtype(np.int64) if keeps_integers and array.dtype.kind in "iu" else dtype
        return Tensor.of(CastColumns(tuple(columns), own)).reshaped(array.shape[1:])

    def traced(keeps_integers: bool) -> list[Tensor]:
        if inputs.layout is None:
            given = tensor(inputs.native, range(inputs.shape[1]), keeps_integers)
        else:
            given = inputs.layout.arranged(
                lambda x: tensor(x.at(inputs), x.columns, keeps_integers)
            )
        return trace(module, given, computed)

    if inputs.layout is not None or has_embedding(module):
        with suppress(RuntimeError):  # as when it predicts: see `_model.libraries.torch`
            return traced(keeps_integers=True), dtype
    return traced(keeps_integers=False), dtype


def _require_plain_code(module: Any) -> None:
    """A hook would hand our symbols to the user, and a compiler would remember them."""
    torch = sys.modules["torch"]
    everywhere = torch.nn.modules.module
    for part in module.modules():
        hooks = [part._forward_hooks, part._forward_pre_hooks]
        if any([*hooks, everywhere._global_forward_hooks, everywhere._global_forward_pre_hooks]):
            raise UnsupportedModel(f"a {type(part).__name__} has hooks")
        is_compiled = hasattr(part, "_orig_mod") or part._compiled_call_impl is not None
        if is_compiled or isinstance(part, torch.jit.ScriptModule):
            raise UnsupportedModel(f"a {type(part).__name__} is compiled")


READERS = {
    "torch.Module": read,
    "skorch.NeuralNet": read_skorch,
    "skorch.NeuralNetBinaryClassifier": read_skorch,
    "skorch.NeuralNetClassifier": read_skorch,
    "skorch.NeuralNetRegressor": read_skorch,
}
