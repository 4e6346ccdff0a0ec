"""Int32 sums of int16 products, which a CPU makes twice as fast as float32 ones. See `simd`."""

import platform
from typing import Any

from llvmlite import ir
from numba import types

from aamtrack.kernels.simd import INT, Vector, intrinsic, picked, pointer, spread

_LARGEST = 32767.0
WIDENING = platform.machine().lower() in ("arm64", "aarch64")


def _dots(builder: Any, first: Any, second: Any, sums: Any = None) -> Any:
    """The dot product of each two neighbouring int16 lanes, plus `sums`."""
    count = first.type.count
    wide, narrow = ir.VectorType(INT, count), ir.VectorType(INT, count // 2)
    sums, halves = narrow(None) if sums is None else sums, [range(i, count, 2) for i in range(2)]
    if WIDENING:  # NEON multiplies, widens and adds in one instruction
        for half in halves:
            factors = (builder.sext(picked(builder, [vector], half), narrow) for vector in (first, second))
            sums = builder.add(sums, builder.mul(*factors))
        return sums
    products = builder.mul(builder.sext(first, wide), builder.sext(second, wide))  # x86 has one for this pattern
    return builder.add(sums, builder.add(*(picked(builder, [products], half) for half in halves)))


@intrinsic
def no_sums(_: Any) -> Any:
    kind = Vector(16, types.int32)
    return kind(), lambda context, *_: context.get_value_type(kind)(None)


@intrinsic
def add_pairs(_: Any, sums: Any, weights: Any, values: Any, index: Any) -> Any:
    """To sum i, add the dot product of int16 weights 2 i and 2 i + 1 with the two values from `index` on."""
    if not weights.dtype == values.dtype == types.int16:
        return None

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        pair = builder.load(pointer(context, builder, signature.args[2:], given[2:], 2), align=1)
        return _dots(builder, given[1], picked(builder, [pair], [0, 1] * sums.count), given[0])

    return sums(sums, weights, values, index), emit


@intrinsic
def dots(_: Any, first: Any, second: Any) -> Any:
    """Of two int16 vectors: the dot product of lanes 0 and 1, then of lanes 2 and 3, and so on."""
    return Vector(first.count // 2, types.int32)(first, first), lambda _, builder, __, given: _dots(builder, *given)


@intrinsic
def dot_halves(_: Any, first: Any, second: Any) -> Any:
    """`dots` of the two int16 halves of each int32 lane. `second` may be a scalar."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        halves = ir.VectorType(ir.IntType(16), 2 * first.count)
        both = given[0], spread(context, builder, given[1], second, first)
        return _dots(builder, *(builder.bitcast(vector, halves) for vector in both))

    return first(first, second), emit


@intrinsic
def store_int16(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Store float lanes as int16, cut toward zero and held within its range."""
    if array.dtype != types.int16:
        return None

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        vector, whole = given[2], ir.VectorType(INT, lanes.count)
        for inside, bound in (("<", _LARGEST), (">", -_LARGEST)):
            limit = vector.type([bound] * lanes.count)
            vector = builder.select(builder.fcmp_ordered(inside, vector, limit), vector, limit)
        narrow = builder.trunc(builder.fptosi(vector, whole), ir.VectorType(ir.IntType(16), lanes.count))
        builder.store(narrow, pointer(context, builder, signature.args, given, lanes.count), align=1)
        return context.get_dummy_value()

    return types.none(array, index, lanes), emit
