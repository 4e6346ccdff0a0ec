"""Sixteen int32 sums of int16 products, which a CPU makes twice as fast as float32 ones. See `simd`."""

import platform
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from aamtrack.kernels.simd import Vector, intrinsic, pointer

_INT = ir.IntType(32)
_SUMS, _WIDE = ir.VectorType(_INT, 16), ir.VectorType(_INT, 32)
_LARGEST = 32767.0
WIDENING = platform.machine().lower() in ("arm64", "aarch64")


class Sums(types.Type):
    def __init__(self) -> None:
        super().__init__("Sums")


@register_model(Sums)
class _SumsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, sums: Sums) -> None:
        super().__init__(manager, sums, _SUMS)


def _are_packed(*arrays: Any) -> bool:
    return all(array.layout == "C" and array.dtype == types.int16 for array in arrays)


@intrinsic
def no_sums(_: Any) -> Any:
    return Sums()(), lambda *_: ir.Constant(_SUMS, None)


@intrinsic
def add_pairs(_: Any, sums: Any, weights: Any, at: Any, values: Any, index: Any) -> Any:
    """To sum i, add the dot product of the two weights from `at` + 2 i on and the two values from `index` on."""
    if not _are_packed(weights, values):
        return None

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        factors = builder.load(pointer(context, builder, signature.args[1:], given[1:], 32), align=1)
        pair = builder.load(pointer(context, builder, signature.args[3:], given[3:], 2), align=1)
        if WIDENING:  # NEON multiplies by one lane, widens and adds in one instruction
            result = given[0]
            for i in range(2):
                halves = builder.shuffle_vector(factors, factors, _SUMS(list(range(i, 32, 2))))
                value = builder.shuffle_vector(pair, pair, _SUMS([i] * 16))
                result = builder.add(result, builder.mul(builder.sext(halves, _SUMS), builder.sext(value, _SUMS)))
            return result
        # On x86, LLVM makes one or two instructions of this pattern.
        pairs = builder.shuffle_vector(pair, pair, _WIDE([0, 1] * 16))
        products = builder.mul(builder.sext(factors, _WIDE), builder.sext(pairs, _WIDE))
        even, odd = (builder.shuffle_vector(products, products, _SUMS(list(range(i, 32, 2)))) for i in range(2))
        return builder.add(given[0], builder.add(even, odd))

    return sums(sums, weights, at, values, index), emit


@intrinsic
def as_floats(_: Any, sums: Any) -> Any:
    lanes = Vector(16)
    return lanes(sums), lambda context, builder, _, given: builder.sitofp(given[0], context.get_value_type(lanes))


@intrinsic
def store_int16(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Store float lanes as int16, cut toward zero and held within its range."""
    if not _are_packed(array):
        return None

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        vector, whole = given[2], ir.VectorType(_INT, lanes.count)
        for inside, bound in (("<", _LARGEST), (">", -_LARGEST)):
            limit = vector.type([bound] * lanes.count)
            vector = builder.select(builder.fcmp_ordered(inside, vector, limit), vector, limit)
        narrow = builder.trunc(builder.fptosi(vector, whole), ir.VectorType(ir.IntType(16), lanes.count))
        builder.store(narrow, pointer(context, builder, signature.args, given, lanes.count), align=1)
        return context.get_dummy_value()

    return types.none(array, index, lanes), emit
