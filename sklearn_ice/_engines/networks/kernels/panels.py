"""Panels: vectors of floats that fill two registers, and the arithmetic on them."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from sklearn_ice._engines.networks.activations import UNIT_BY_UNIT, sigmoid
from sklearn_ice._engines.networks.kernels.traced import Traced, call
from sklearn_ice._engines.simd import HAS_AVX_512, Vector, intrinsic, loader, repeated

PANEL_BYTES = 128 if HAS_AVX_512 else 64

# For the parts of a kernel. They allocate nothing, so threads need not count references.
part: Any = extending.register_jitable(_nrt=False, error_model="numpy", forceinline=True)


def _panel_of(array: Any) -> Vector:
    return Vector(array.dtype, 8 * PANEL_BYTES // array.dtype.bitwidth)


@intrinsic
def lanes(_: Any, array: Any) -> Any:
    """How many of this array's numbers make a panel, as a constant."""
    count = _panel_of(array).count
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    return _panel_of(array)(array, types.intp), loader(array, _panel_of(array))


@intrinsic
def load_like(_: Any, array: Any, index: Any, like: Any) -> Any:
    """Load doubles as panels with as many lanes as those of `like`."""
    panel = Vector(array.dtype, _panel_of(like).count)
    return panel(array, types.intp, like), loader(array, panel)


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
def totals(_: Any, array: Any, first: Any) -> Any:
    """The totals of so many panels in a row that they fill one register.

    Two registers at a time trade lanes and are added, as in a transposition. That takes far fewer
    steps than the `total` of each.
    """
    panel = _panel_of(array)
    count, read = panel.count // 2, loader(array, panel)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def added(x: Any, y: Any, *places: Iterable[int]) -> Any:
            orders = (ir.VectorType(ir.IntType(32), count)(list(one)) for one in places)
            return builder.fadd(*(builder.shuffle_vector(x, y, order) for order in orders))

        data, start = values
        places = [builder.add(start, start.type(i)) for i in range(count)]
        sums = [read(context, builder, _, (data, place)) for place in places]
        sums = [added(x, x, range(count), range(count, 2 * count)) for x in sums]
        while len(sums) > 1:
            bit = count // len(sums)  # the lanes that have it go to the second of a pair
            own = [count + i if i & bit else i for i in range(count)]
            traded = [i ^ bit for i in own]
            sums = [added(x, y, own, traded) for x, y in zip(sums[::2], sums[1::2])]
        return sums[0]

    return Vector(array.dtype, count)(array, types.intp), generate


@intrinsic
def below(_: Any, panel: Any, limit: Any) -> Any:
    """A bit for each lane, set if it is below the limit."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        bound = context.cast(builder, values[1], limit, panel.dtype)
        is_below = builder.fcmp_ordered("<", values[0], repeated(builder, bound, panel.count))
        bits = builder.bitcast(is_below, ir.IntType(panel.count))
        return builder.zext(bits, context.get_value_type(types.intp))

    return types.intp(panel, limit), generate


@intrinsic
def bit_count(_: Any, bits: Any) -> Any:
    return bits(bits), lambda _, builder, __, values: builder.ctpop(values[0])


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
leaky_relu = lanewise(lambda x, slope: x.if_below(x.constant(0), x * slope, x))
logistic = lanewise(lambda x: sigmoid(x, None))
leaky_gain = lanewise(lambda x, slope: x.constant(0).if_below(x, x.constant(1), slope))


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
