"""Run a torch module on symbols, which meet every operation as the dispatcher sees it."""

import sys
from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.networks import activations as a
from sklearn_ice._engines.networks.encoders import CastColumns, embedded
from sklearn_ice._engines.networks.readers import tracing
from sklearn_ice._engines.networks.readers.named import NAMED, across_units
from sklearn_ice._engines.networks.readers.tracing import N_ROWS, Value, by_row
from sklearn_ice._engines.networks.tensor import Tensor
from sklearn_ice._model.libraries.networks import mapped
from sklearn_ice._model.libraries.torch import arguments_for, evaluating

_ARITHMETIC = """add addmm alias bmm cat chunk clone cumsum detach div einsum expand flatten flip
    index index_select linear matmul mean mm mul mv neg permute repeat reshape rsub select slice
    split split_with_sizes squeeze stack sub sum t transpose unbind unsqueeze view"""


def trace(module: Any, inputs: Any, computed: Any) -> list[Tensor]:
    """The module's outputs for one tensor or several. `computed` is the dtype of its floats."""
    torch, state = sys.modules["torch"], _Trace(computed)
    with evaluating(module), tracing.left_as_found(module.modules()), torch.inference_mode():
        before = torch.get_rng_state()
        args, kwargs = arguments_for(module, mapped(state.input, inputs))
        returned = module(*args, **kwargs)
    if not torch.equal(before, torch.get_rng_state()):
        raise UnsupportedModel("the network draws random numbers")
    if state.refusal is not None:  # which the module caught
        raise state.refusal
    return [by_row(getattr(one, "value", one)) for one in _tree().tree_leaves(returned)]


def _tree() -> Any:
    return sys.modules["torch.utils._pytree"]


@cache
def _symbol_type() -> Any:
    """A tensor that hands each operation to its trace. torch refuses to show its numbers."""
    torch = sys.modules["torch"]

    def dispatch(cls: type, operation: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        first = next(x for x in _tree().tree_leaves((args, kwargs)) if isinstance(x, cls))
        return first.trace.apply(operation, args, kwargs or {})  # type: ignore[attr-defined]

    def function(cls: type, called: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if called is torch.nn.functional.softsign:  # which reaches the dispatcher as a quotient
            return args[0].trace.symbol(NAMED["softsign"](by_row(args[0].value)), args[0].blank)
        return torch._C._disabled_torch_function_impl(called, types, args, kwargs or {})

    members: dict[str, Any] = {
        "__torch_function__": classmethod(function),
        "__torch_dispatch__": classmethod(dispatch),
    }
    return type("Symbol", (torch.Tensor,), members)


class _Trace:
    def __init__(self, dtype: Any) -> None:
        self.torch, self.dtype = sys.modules["torch"], dtype
        self.refusal: Exception | None = None

    def input(self, x: Tensor) -> Any:
        [encoder] = x.terms
        is_whole = isinstance(encoder, CastColumns) and encoder.dtype.kind == "i"
        dtype = self.torch.int64 if is_whole else self.dtype
        return self.symbol(x, self.torch.empty(N_ROWS, *x.shape, dtype=dtype))

    def symbol(self, value: Value, like: Any, views: list[Any] | None = None) -> Any:
        """`views` are the symbols that share its memory."""
        if like.dtype not in (self.dtype, self.torch.int64, self.torch.int32):
            raise UnsupportedModel(f"the network computes in {self.dtype} and {like.dtype}")
        # Compiled code that reads the memory gets NaN, and the network is then refused.
        blank = self.torch.full(like.shape, np.nan if like.is_floating_point() else 0).to(like)
        symbol = self.torch.Tensor._make_subclass(_symbol_type(), blank)
        symbol.trace, symbol.value, symbol.blank = self, value, blank
        symbol.views = [] if views is None else views
        symbol.views.append(symbol)
        return symbol

    def apply(self, operation: Any, args: Any, kwargs: Any) -> Any:
        try:
            return self._apply(operation, args, kwargs)
        except UnsupportedModel as refusal:
            self.refusal = refusal
            raise

    def _apply(self, operation: Any, args: Any, kwargs: Any) -> Any:
        name = operation.overloadpacket.__name__
        leaves, structure = _tree().tree_flatten((args, kwargs))
        symbols = [x for x in leaves if isinstance(x, _symbol_type())]
        if any(symbol.value is None for symbol in symbols):
            raise UnsupportedModel("a tensor is read after a view of it was changed in place")
        if name.endswith("_") and name[:-1] in (*_ARITHMETIC.split(), *_OPERATIONS):
            return self._in_place(getattr(self.torch.ops.aten, name[:-1]), args, kwargs)
        is_known = name in _OPERATIONS or name in _ARITHMETIC.split()
        if not is_known or operation._schema.is_mutable or operation.namespace != "aten":
            if self._returns_its_input(operation, args, kwargs):  # where a decomposition may copy
                return args[0]
            if (result := operation.decompose(*args, **kwargs)) is NotImplemented:
                raise UnsupportedModel(f"the operation {name} is not read")
            return result

        def run(stand_ins: list[Any], constant: Callable[[Any], Any] = lambda x: x) -> Any:
            left = iter(stand_ins)
            filled = [next(left) if isinstance(x, _symbol_type()) else constant(x) for x in leaves]
            args, kwargs = _tree().tree_unflatten(filled, structure)
            return operation(*args, **kwargs)

        def in_doubles(place: int, batches: list[np.ndarray]) -> np.ndarray:
            result = run(list(map(self.torch.tensor, batches)), self._as_double)
            return _tree().tree_leaves(result)[place].numpy()

        value = (
            _OPERATIONS[name](self._named(operation, args, kwargs)) if name in _OPERATIONS else None
        )
        blanks, shape = _tree().tree_flatten(run([symbol.blank for symbol in symbols]))
        operands = [symbol.value for symbol in symbols]
        views = symbols[0].views if operation.is_view else None
        results = [
            self.symbol(
                value or tracing.arithmetic(name, partial(in_doubles, place), operands), like, views
            )
            for place, like in enumerate(blanks)
        ]
        return _tree().tree_unflatten(results, shape)

    def _returns_its_input(self, operation: Any, args: Any, kwargs: Any) -> bool:
        """As dropout does in evaluation, so that a later change in place shows in both."""
        if "dropout" not in operation.__name__ or operation._schema.is_mutable:
            return False
        return operation(args[0].blank, *args[1:], **kwargs) is args[0].blank

    def _in_place(self, operation: Any, args: Any, kwargs: Any) -> Any:
        target = args[0]
        if not isinstance(target, _symbol_type()):
            raise UnsupportedModel("values are written into a tensor that was made beforehand")
        value = operation(*args, **kwargs).value
        for view in target.views:
            view.value = None
        target.value = value
        return target

    def _as_double(self, x: Any) -> Any:
        return x.double() if self.torch.is_tensor(x) and x.is_floating_point() else x

    def _named(self, operation: Any, args: Any, kwargs: Any) -> SimpleNamespace:
        """The arguments by name, as tensors and arrays. The first is `x`, of dtype `given`."""
        schema = operation._schema.arguments
        named = {one.name: one.default_value for one in schema}
        named |= dict(zip(named, args)) | kwargs
        for name, one in named.items():
            if isinstance(one, _symbol_type()):
                named[name] = one.value
            elif self.torch.is_tensor(one):
                named[name] = np.array(one.detach().numpy(), float)
        return SimpleNamespace(x=named.pop(schema[0].name), given=args[0].dtype, **named)


def _require(is_known: bool, name: str) -> None:
    if not is_known:
        raise UnsupportedModel(f"the settings of the operation {name} are not read")


def _or(values: Any, absent: float) -> Any:
    return absent if values is None else values


def _linear(given: Any) -> Tensor | None:
    """The usual case is quicker by hand, and may be too wide for anything else."""
    is_usual = isinstance(given.x, Tensor) and given.x.shape and np.ndim(given.weight) == 2
    if not is_usual or isinstance(given.weight, Value) or isinstance(given.bias, Value):
        return None
    return given.x @ given.weight.T + _or(given.bias, 0)


def _batch_norm(given: Any) -> None:
    if given.training:
        raise UnsupportedModel("batch normalisation without running statistics mixes the rows")


def _layer_norm(given: Any) -> Tensor:
    x = by_row(given.x)
    _require(tuple(given.normalized_shape) == x.shape, "layer_norm")
    return across_units(a.normalised, x, given.eps) * _or(given.weight, 1) + _or(given.bias, 0)


def _embedding(given: Any) -> Tensor:
    codes = by_row(given.indices)
    return codes.looked_up(partial(embedded, given.x), (*codes.shape, given.x.shape[1]))


def _cast(given: Any) -> Value:
    is_whole = given.dtype is not None and not given.dtype.is_floating_point
    is_truncated = is_whole and given.given.is_floating_point
    return tracing.truncated(by_row(given.x)) if is_truncated else given.x


def _softmax(function: Callable[..., Any], given: Any) -> Tensor:
    x = by_row(given.x)
    _require(given.dim in (-1, len(x.shape)), "softmax")
    return across_units(function, x)


def _softplus(given: Any) -> Tensor:
    _require(given.threshold >= 20, "softplus")  # beyond which torch takes it for the identity
    return (by_row(given.x) * given.beta).activated(a.softplus) * (1 / given.beta)


def _elu(x: Any, alpha: float, scale: float, input_scale: float) -> Tensor:
    _require(input_scale > 0, "elu")
    return (by_row(x) * input_scale).activated(a.elu, alpha * input_scale) * (scale / input_scale)


def _prelu(given: Any) -> Tensor:
    x = by_row(given.x)
    slopes = np.broadcast_to(given.weight, x.offset.shape[:0:-1] or (1,)).T  # one for each channel
    return x.activated(a.leaky, slopes.ravel())


def _rrelu(given: Any) -> Tensor:
    _require(not given.training, "rrelu")
    return by_row(given.x).activated(a.leaky, (given.lower + given.upper) / 2)


def _named(name: str) -> Callable[[Any], Tensor]:
    return lambda given: NAMED[name](by_row(given.x))


_GELUS = {"none": a.gelu, "tanh": a.tanh_gelu}
# An entry that returns None leaves the operation to `tracing.arithmetic`.
_OPERATIONS: dict[str, Callable[[Any], Value | None]] = {
    "linear": _linear,
    "batch_norm": _batch_norm,
    "layer_norm": _layer_norm,
    "embedding": _embedding,
    "_to_copy": _cast,
    "abs": lambda g: tracing.absolute(by_row(g.x)),
    "maximum": lambda g: tracing.larger(g.x, g.other),
    "minimum": lambda g: tracing.smaller(g.x, g.other),
    "clamp": lambda g: tracing.bounded(by_row(g.x), g.min, g.max),
    "clamp_min": lambda g: tracing.larger(g.x, g.min),
    "clamp_max": lambda g: tracing.smaller(g.x, g.max),
    "hardtanh": lambda g: tracing.bounded(by_row(g.x), g.min_val, g.max_val),
    "leaky_relu": lambda g: by_row(g.x).activated(a.leaky, g.negative_slope),
    "prelu": _prelu,
    "rrelu": _rrelu,
    "elu": lambda g: _elu(g.x, g.alpha, g.scale, g.input_scale),
    "celu": lambda g: _elu(g.x, g.alpha, 1, 1 / g.alpha),
    "gelu": lambda g: by_row(g.x).activated(_GELUS[g.approximate]),
    "softplus": _softplus,
    "softmax": partial(_softmax, a.softmax),
    "log_softmax": partial(_softmax, a.log_softmax),
    "hardsigmoid": _named("hard_sigmoid"),
    "hardswish": _named("hard_silu"),
    "exp": _named("exponential"),
    **{
        name: _named(name)
        for name in ("log_sigmoid", "mish", "relu", "relu6", "selu", "sigmoid", "silu", "tanh")
    },
}
