"""Panels: numbers side by side that fill two vector registers, as a type for numba.

numba leaves vectors to LLVM's guesses, which keep no sums in registers and stop at half of the
widest ones. To these functions an array is a flat run of panels, and no bounds are checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target

from sklearn_ice._engines.networks.activations import UNIT_BY_UNIT
from sklearn_ice._engines.networks.kernels.traced import Traced, call

PANEL_BYTES = 128 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 64

# For the parts of a kernel. They allocate nothing, so threads need not count references.
part: Any = extending.register_jitable(_nrt=False, error_model="numpy", forceinline=True)
intrinsic: Any = extending.intrinsic  # which drops the first parameter, unknown to type checkers


class Panel(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Panel({dtype}, {count})")


@extending.register_model(Panel)
class _PanelModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, panel: Panel) -> None:
        number = manager.lookup(panel.dtype).get_value_type()
        super().__init__(manager, panel, ir.VectorType(number, panel.count))


def _panel_of(array: Any) -> Panel:
    return Panel(array.dtype, 8 * PANEL_BYTES // array.dtype.bitwidth)


def _address(context: Any, builder: Any, array: Any, value: Any, kind: Any, index: Any) -> Any:
    data = context.make_array(array)(context, builder, value).data
    return builder.gep(builder.bitcast(data, context.get_value_type(kind).as_pointer()), [index])


@intrinsic
def lanes(_: Any, array: Any) -> Any:
    """How many of this array's numbers make a panel, as a constant."""
    count = _panel_of(array).count
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


def _loader(array: Any, kind: Any) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], kind, values[1]), align=4)

    return generate


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    return _panel_of(array)(array, types.intp), _loader(array, _panel_of(array))


@intrinsic
def load_like(_: Any, array: Any, index: Any, like: Any) -> Any:
    """Load doubles as panels with as many lanes as those of `like`."""
    panel = Panel(array.dtype, _panel_of(like).count)
    return panel(array, types.intp, like), _loader(array, panel)


@intrinsic
def store(_: Any, array: Any, index: Any, panel: Any) -> Any:
    """Write panel number `index`, rounded to the array's precision."""
    stored = Panel(array.dtype, panel.count)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        value = values[2]
        if stored != panel:
            value = builder.fptrunc(value, context.get_value_type(stored))
        builder.store(value, _address(context, builder, array, values[0], stored, values[1]), 4)

    return types.void(array, types.intp, panel), generate


@intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    """One number, without the test for a negative index."""
    return array.dtype(array, types.intp), _loader(array, array.dtype)


@intrinsic
def put(_: Any, array: Any, index: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(
            values[2], _address(context, builder, array, values[0], array.dtype, values[1])
        )

    return types.void(array, types.intp, array.dtype), generate


@intrinsic
def select(_: Any, condition: Any, then: Any, otherwise: Any) -> Any:
    """Choose between two floats as integers, for which LLVM emits no branch to mispredict."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        bits = ir.IntType(then.bitwidth)
        chosen = builder.select(values[0], *(builder.bitcast(one, bits) for one in values[1:]))
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return builder.bitcast(chosen, values[1].type)

    return then(types.boolean, then, then), generate


@intrinsic
def zeros(_: Any, like: Any) -> Any:
    panel = _panel_of(like)
    return panel(like), lambda context, *_: context.get_constant_null(panel)


@intrinsic
def total(_: Any, panel: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        start = context.get_constant(panel.dtype, -0.0)
        return call(builder, "vector.reduce.fadd", start.type, [start, *values], ["reassoc"])

    return panel.dtype(panel), generate


@intrinsic
def count_below(_: Any, panel: Any, limit: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        traced = Traced(builder, values[0])
        is_below = builder.fcmp_ordered("<", values[0], traced.spread(values[1]).value)
        bits = builder.ctpop(builder.bitcast(is_below, ir.IntType(panel.count)))
        return builder.zext(bits, context.get_value_type(types.intp))

    return types.intp(panel, panel.dtype), generate


def lanewise(formula: Callable[..., Any]) -> Any:
    """Compile a NumPy formula for a panel, followed by more panels or by numbers."""

    def typed(_: Any, *given: Any) -> Any:
        panel = given[0]

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            unpacked = cgutils.unpack_tuple(builder, values[0])
            first = Traced(builder, unpacked[0])
            operands = [
                Traced(builder, value)
                if kind == panel
                else first.spread(context.cast(builder, value, kind, panel.dtype))
                for kind, value in zip(given, unpacked)
            ]
            return formula(*operands).value

        return panel(types.StarArgTuple.from_types(given)), generate

    return intrinsic(typed)


add, multiply = lanewise(operator.add), lanewise(operator.mul)
add_product = lanewise(lambda sums, x, y: sums + x * y)
add_size = lanewise(lambda sums, x: sums + abs(x))
kink = lanewise(lambda x, slope: x.if_below(x.constant(0), x * slope, x))  # `kinked`, but faster


@intrinsic
def activate(_: Any, kind: Any, panel: Any, setting: Any) -> Any:
    """Apply the activation at place `kind` of `UNIT_BY_UNIT`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        kind, x, setting = values
        result = cgutils.alloca_once_value(builder, x)
        for place, formula in enumerate(UNIT_BY_UNIT):
            with builder.if_then(builder.icmp_signed("==", kind, kind.type(place))):
                builder.store(formula(Traced(builder, x), Traced(builder, setting)).value, result)
        return builder.load(result)

    return panel(types.intp, panel, setting), generate
