"""Bare torch modules: run in evaluation mode, on their own dtype and device, and left as found."""

import inspect
import sys
import threading
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearn_ice._data import Table, is_frame
from sklearn_ice._messages import listing
from sklearn_ice._model.adapter import METHODS, Adapter, Expected, Meaning, RawOutputs, Responses
from sklearn_ice._model.identity import exact_type, is_instance
from sklearn_ice._model.libraries.networks import (
    as_numbers,
    half_precision_epsilon,
    mapped,
)

_HEADS: dict[str, Meaning] = {
    "sigmoid": "probability",
    "special_expit": "probability",
    "softmax": "probability",
    "log_softmax": "logit",
}
_KEEPS_VALUES = ("clone", "contiguous", "dropout", "flatten", "float", "reshape", "squeeze", "view")
_WINDOWS = "If it reads sequences, pass X with the shape (rows, steps, channels)."

# For the parts of modules that calls hold in evaluation mode: how many do, and the mode before.
_n_holders: Counter[Any] = Counter()
_modes: dict[Any, bool] = {}
_modes_lock = threading.Lock()


class Torch(Adapter):
    advice_on_mixing = f"The torch module may take the rows for one sequence. {_WINDOWS}"

    @staticmethod
    def recognises(model: Any) -> bool:
        # On its torch backend, a Keras network is a module too.
        return is_instance(model, "torch.nn", "Module") and not is_instance(model, "keras", "Model")

    @property
    def network(self) -> Any:
        return self.model

    @property
    def has_own_methods(self) -> bool:
        return bool(self._own_methods)

    @property
    def _own_methods(self) -> list[str]:
        """A layer may be called `predict` too."""
        layers = dict(self.model.named_children())
        return [name for name in METHODS if hasattr(self.model, name) and name not in layers]

    @property
    def raw_outputs(self) -> RawOutputs | None:
        return None if self.has_own_methods else "unknown"

    def epsilon(self) -> float:
        return half_precision_epsilon({str(one.dtype) for one in self.model.parameters()})

    def responses(self) -> Responses:
        if not self.has_own_methods:
            return {"predict": partial(_forward, self.model, self.model)}
        calls = {name: getattr(self.model, name) for name in self._own_methods}
        return {name: partial(_own_method, self.model, call) for name, call in calls.items()}

    def hidden_widths(self) -> list[int]:
        return [getattr(part, "out_features", 0) // 2 for part in self.model.modules()]

    def meaning(self, method: str, rows: Table) -> Meaning | None:
        is_compiled = hasattr(self.model, "_orig_mod")  # and would compile anew to be watched
        if is_compiled or not self._can_run(rows):
            return None
        return _forward(self.model, partial(_watch, self.model), rows.for_model, **rows.row_params)

    def is_fitted(self) -> bool:
        return not any(map(sys.modules["torch"].nn.parameter.is_lazy, self.model.parameters()))

    def n_columns(self) -> int | None:
        first = self.model
        while exact_type(first) == "torch.Sequential" and len(first):
            first = first[0]
        return first.in_features if exact_type(first) == "torch.Linear" else None

    def _can_run(self, rows: Table) -> bool:
        """Whether `forward` is what predicts, and these rows are all that it needs."""
        lacking = set(required_arguments(self.model)[1:]).difference(rows.row_params)
        return not self.has_own_methods and (rows.layout is not None or not lacking)

    def inputs(self) -> list[Expected]:
        return [] if self.has_own_methods else list(map(Expected, required_arguments(self.model)))

    def check_keywords(self, names: Collection[str], per_row: Collection[str]) -> None:
        inputs = required_arguments(self.model)
        if not self.has_own_methods and set(inputs[1:]).difference(names):
            raise ValueError(
                f"The torch module reads {listing(inputs)}, but X is one table. Pass a dict or a "
                "tuple of those inputs."
            )


def required_arguments(module: Any) -> list[str]:
    try:
        parameters = inspect.signature(module.forward).parameters.values()
    except ValueError:  # TorchScript
        return []
    return [p.name for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]


@contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """Hold a module in evaluation mode. Of calls on several threads, the last one restores it."""
    parts = list(module.modules())
    with _modes_lock:
        for part in parts:
            _modes.setdefault(part, getattr(part, "training", False))
        _n_holders.update(parts)
        if any(getattr(part, "training", False) for part in parts):
            with suppress(NotImplementedError):  # an exported module has no modes to switch
                module.eval()
    try:
        yield
    finally:
        with _modes_lock:
            _n_holders.subtract(parts)
            released = {part: _modes.pop(part) for part in parts if not _n_holders[part]}
            for part in released:
                del _n_holders[part]
            if any(released.values()):
                _restore_modes(module, released, is_free=len(released) == len(parts))


def _restore_modes(module: Any, modes: dict[Any, bool], is_free: bool) -> None:
    if is_free:
        with suppress(NotImplementedError):
            module.train(modes[module])  # a module may override it
    for part, mode in modes.items():
        part.training = mode


def as_tensor(module: Any, values: np.ndarray, keeps_integers: bool = False) -> Any:
    """A copy, since a module may write into its input."""
    torch = sys.modules["torch"]
    weights = (x for x in chain(module.parameters(), module.buffers()) if x.is_floating_point())
    like = next(weights, torch.empty(0))
    kept = {"i": torch.int64, "u": torch.int64, "b": torch.bool} if keeps_integers else {}
    dtype = kept.get(values.dtype.kind, like.dtype)
    return torch.tensor(np.ascontiguousarray(values), dtype=dtype, device=like.device)


def has_embedding(module: Any) -> bool:
    return any(is_instance(x, "torch.nn", "Embedding", "EmbeddingBag") for x in module.modules())


def arguments_for(module: Any, inputs: Any) -> tuple[list[Any], dict[str, Any]]:
    """The inputs as the arguments of `forward`: side by side, by name, or all in its first."""
    try:
        parameters = inspect.signature(module.forward).parameters
    except ValueError:  # TorchScript
        return [*inputs] if isinstance(inputs, list | tuple) else [inputs], {}
    is_open = any(one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD) for one in parameters.values())
    if isinstance(inputs, Mapping) and (is_open or next(iter(parameters)) in inputs):
        return [], {name: x for name, x in inputs.items() if is_open or name in parameters}
    if isinstance(inputs, list | tuple) and (is_open or len(parameters) >= len(inputs)):
        return [*inputs], {}
    return [inputs], {}


def as_array(values: Any) -> np.ndarray:
    if is_frame(values) or issparse(values):
        return as_numbers(values)
    array = np.asarray(values)
    return as_numbers(array) if array.ndim == 2 and array.dtype == object else array


def _forward(module: Any, call: Any, X: Any, **params: Any) -> Any:
    arrays = mapped(as_array, X)
    for name, value in params.items():
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            params[name] = as_tensor(module, value, keeps_integers=True)

    def run(keeps_integers: bool) -> Any:
        def given(array: np.ndarray) -> Any:
            if array.dtype.kind not in "biuf":
                return array.tolist()
            return as_tensor(module, array, keeps_integers)

        args, kwargs = arguments_for(module, mapped(given, arrays))
        return _as_arrays(call(*args, **kwargs, **params))

    is_lone = isinstance(arrays, np.ndarray)
    with evaluating(module), sys.modules["torch"].no_grad():
        if not is_lone or (arrays.dtype.kind in "iu" and has_embedding(module)):
            with suppress(RuntimeError):  # from a module that multiplies some of the integers
                return run(keeps_integers=True)
        try:
            return run(keeps_integers=False)
        except (IndexError, RuntimeError, ValueError) as error:
            if is_lone and arrays.ndim == 2:
                error.add_note(
                    f"The torch module was given a table of shape {arrays.shape}. {_WINDOWS}"
                )
            raise


def _own_method(module: Any, call: Any, X: Any, **params: Any) -> Any:
    """A method such as `predict` may want the table as it is, or a tensor."""
    with (
        evaluating(module),
        sys.modules["torch"].no_grad(),
        suppress(AttributeError, RuntimeError, TypeError),
    ):
        return _as_arrays(call(X, **params))
    return _forward(module, call, X, **params)


def _watch(module: Any, *args: Any, **kwargs: Any) -> Meaning | None:
    """Run the module, and see which operation made the tensor that it returns."""
    made: dict[int, tuple[Any, Meaning | None]] = {}  # holding a tensor keeps its id its own

    def meaning(tensor: Any) -> Meaning | None:
        return made.get(id(tensor), (None, None))[1]

    def record(_: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **kwargs or {})
        name = getattr(function, "__name__", "")
        is_kept = name in _KEEPS_VALUES and args
        made[id(result)] = result, meaning(args[0]) if is_kept else _HEADS.get(name.rstrip("_"))
        return result

    mode = sys.modules["torch"].overrides.TorchFunctionMode
    with type("Recorder", (mode,), {"__torch_function__": record})():
        return meaning(module(*args, **kwargs))


def _as_arrays(returned: Any) -> Any:
    if is_instance(returned, "torch", "Tensor"):
        is_foreign = returned.dtype == sys.modules["torch"].bfloat16  # NumPy has no such type
        return (returned.float() if is_foreign else returned).numpy(force=True)
    if isinstance(returned, Mapping) or hasattr(returned, "_asdict"):
        named = returned if isinstance(returned, Mapping) else returned._asdict()
        return {name: _as_arrays(part) for name, part in named.items()}
    return list(map(_as_arrays, returned)) if isinstance(returned, list | tuple) else returned
