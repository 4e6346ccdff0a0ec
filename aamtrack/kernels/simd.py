"""Short float32 vectors for kernels.

Numba leaves loops of 8 or 16 steps scalar, so kernels spell them as vectors. LLVM maps each to the registers
that the CPU has. Arrays must be C-contiguous; indices are flat and unchecked.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

intrinsic: Any = extending.intrinsic  # its stubs do not know that callers leave out the first argument
_FLAGS = ("contract", "reassoc", "nsz", "arcp")


class Vector(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Vector{count}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Vector) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.FloatType(), lanes.count))


def _spread(context: Any, builder: Any, value: Any, kind: Any, count: int) -> Any:
    """`value` as a vector: a scalar fills every lane."""
    if isinstance(kind, Vector):
        return value
    empty = ir.Constant(ir.VectorType(ir.FloatType(), count), None)
    first = builder.insert_element(empty, context.cast(builder, value, kind, types.float32), ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), count), None))


def pointer(context: Any, builder: Any, kinds: Any, values: Any, count: int) -> Any:
    """To `count` items of an array. `kinds` and `values` begin with the array and the index."""
    data = context.make_array(kinds[0])(context, builder, values[0]).data
    item = builder.gep(data, [context.cast(builder, values[1], kinds[1], types.intp)])
    return builder.bitcast(item, ir.VectorType(context.get_data_type(kinds[0].dtype), count).as_pointer())


def _is_packed(array: Any) -> bool:
    return array.layout == "C" and array.dtype in (types.float32, types.int8, types.int16)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, count: Any) -> Any:
    """`count` items from `index` on, as floats."""
    if not (isinstance(count, types.IntegerLiteral) and _is_packed(array)):
        return None
    lanes = Vector(count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items = builder.load(pointer(context, builder, signature.args, values, lanes.count), align=1)
        return items if array.dtype == types.float32 else builder.sitofp(items, context.get_value_type(lanes))

    return lanes(array, index, count), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    if not (_is_packed(array) and array.dtype == types.float32):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], pointer(context, builder, signature.args, values, lanes.count), align=1)
        return context.get_dummy_value()

    return types.none(array, index, lanes), emit


@intrinsic(prefer_literal=True)
def zeros(_: Any, count: Any) -> Any:
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = Vector(count.literal_value)
    return lanes(count), lambda context, *_: ir.Constant(context.get_value_type(lanes), None)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, count = values[0], lanes.count
        while count := count // 2:
            order = ir.VectorType(ir.IntType(32), count)
            low, high = (builder.shuffle_vector(vector, vector, order(list(range(i, i + count)))) for i in (0, count))
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(lanes), emit


@intrinsic
def root(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{lanes.count}f32"), values
        )

    return lanes(lanes), emit


def _lanewise(operation: Any) -> Any:
    """An intrinsic of a vector and a vector or scalar."""

    @intrinsic
    def apply(_: Any, lanes: Any, other: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return operation(builder, values[0], _spread(context, builder, values[1], other, lanes.count))

        return lanes(lanes, other), emit

    return apply


def _define(symbol: Any, instruction: str) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FLAGS))

    @overload(symbol)
    def choose(a, b):  # type: ignore[no-untyped-def]  # Numba wants the same signature as the lambda's
        return (lambda a, b: apply(a, b)) if isinstance(a, Vector) else None


larger = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
