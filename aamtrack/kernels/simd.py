"""Short vectors for kernels.

Numba leaves loops of 8 or 16 steps scalar, and widens integers to 64 bits, so kernels spell their vectors out. LLVM
maps each to the registers that the CPU has. Indices are flat and unchecked. Arrays are C-contiguous, but for frames,
whose indices count bytes.

+, -, *, /, &, << and >> take a vector and then a vector of the same type or a scalar. Integers wrap round.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model

intrinsic: Any = extending.intrinsic  # its stubs do not know that callers leave out the first argument
INT = ir.IntType(32)
LANES = np.arange(8, dtype=np.float32)  # to load: each lane's number
_FLAGS = ("contract", "reassoc", "nsz", "arcp")
_FUSED = ("contract",)


class Vector(types.Type):
    def __init__(self, count: int, dtype: Any = types.float32) -> None:
        self.count, self.dtype = count, dtype
        super().__init__(f"Vector({count}, {dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), kind.count))


def pointer(context: Any, builder: Any, kinds: Any, values: Any, count: int = 0) -> Any:
    """To an item of an array, or to a vector of `count`. `kinds` and `values` begin with the array and the index."""
    if kinds[0].layout != "C" and kinds[0].dtype != types.uint8:
        raise TypeError("a kernel's array is not C-contiguous")
    data = context.make_array(kinds[0])(context, builder, values[0]).data
    item = builder.gep(data, [context.cast(builder, values[1], kinds[1], types.intp)])
    if not count:
        return item
    return builder.bitcast(item, ir.VectorType(context.get_data_type(kinds[0].dtype), count).as_pointer())


def picked(builder: Any, vectors: Sequence[Any], lanes: Iterable[int]) -> Any:
    """These lanes of one or two vectors, counted through both."""
    order = list(lanes)
    return builder.shuffle_vector(vectors[0], vectors[-1], ir.VectorType(INT, len(order))(order))


def spread(context: Any, builder: Any, value: Any, kind: Any, wanted: Vector) -> Any:
    """`value` as a vector: a scalar fills every lane."""
    if isinstance(kind, Vector):
        return value
    empty = context.get_value_type(wanted)(None)
    first = builder.insert_element(empty, context.cast(builder, value, kind, wanted.dtype), INT(0))
    return picked(builder, [first], [0] * wanted.count)


def _converted(context: Any, builder: Any, vector: Any, source: Any, wanted: Vector) -> Any:
    target, kind = wanted.dtype, context.get_value_type(wanted)
    if source == target:
        return vector
    if types.float32 not in (source, target):
        widen = builder.sext if source.signed else builder.zext
        return (widen if target.bitwidth > source.bitwidth else builder.trunc)(vector, kind)
    convert = builder.fptosi if source == types.float32 else builder.sitofp if source.signed else builder.uitofp
    return convert(vector, kind)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, count: Any, dtype: Any = None) -> Any:
    """`count` items from `index` on, as floats or else as `dtype`."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    kind = Vector(count.literal_value, getattr(dtype, "dtype", types.float32))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items = builder.load(pointer(context, builder, signature.args, values, kind.count), align=1)
        return _converted(context, builder, items, array.dtype, kind)

    return kind(array, index, count, dtype or types.Omitted(None)), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """The lanes from `index` on, converted to the array's type. They must be within its range."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items = _converted(context, builder, values[2], vector.dtype, Vector(vector.count, array.dtype))
        builder.store(items, pointer(context, builder, signature.args, values, vector.count), align=1)
        return context.get_dummy_value()

    return types.none(array, index, vector), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring an item into the cache. It may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        item = builder.bitcast(pointer(context, builder, signature.args, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [item.type, INT, INT, INT])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [item, *map(INT, (0, 3, 1))]
        )
        return context.get_dummy_value()

    return types.none(array, index), emit


@intrinsic(prefer_literal=True)
def zeros(_: Any, count: Any) -> Any:
    if not isinstance(count, types.IntegerLiteral):
        return None
    kind = Vector(count.literal_value)
    return kind(count), lambda context, *_: context.get_value_type(kind)(None)


@intrinsic
def cast(_: Any, vector: Any, dtype: Any) -> Any:
    """Floats are cut toward zero, and must be within the range of `dtype`."""
    kind = Vector(vector.count, dtype.dtype)
    return kind(vector, dtype), lambda context, builder, _, values: _converted(
        context, builder, values[0], vector.dtype, kind
    )


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums, count = values[0], vector.count
        while count := count // 2:
            sums = builder.fadd(*(picked(builder, [sums], range(i, i + count)) for i in (0, count)))
        return builder.extract_element(sums, INT(0))

    return types.float32(vector), emit


@intrinsic
def root(_: Any, vector: Any) -> Any:
    """The square root to 0.07%, three times as fast as the CPU's: a guess from the bits, and one Newton step."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats, whole, count = values[0].type, ir.VectorType(INT, vector.count), vector.count
        halved = builder.lshr(builder.bitcast(values[0], whole), whole([1] * count))
        inverse = builder.bitcast(builder.sub(whole([0x5F1FFFF9] * count), halved), floats)
        guess = builder.fmul(values[0], inverse)
        step = builder.fsub(floats([2.38924456] * count), builder.fmul(guess, inverse, flags=_FUSED), flags=_FUSED)
        return builder.fmul(builder.fmul(guess, floats([0.703952253] * count)), step)

    return vector(vector), emit


@intrinsic
def join(_: Any, first: Any, second: Any) -> Any:
    """The lanes of one vector, then those of the other."""
    lanes = range(2 * first.count)
    return Vector(len(lanes), first.dtype)(first, first), lambda _, builder, __, values: picked(builder, values, lanes)


@intrinsic
def weave(_: Any, first: Any, second: Any) -> Any:
    """The lanes of two vectors by turns."""
    lanes = [i // 2 + i % 2 * first.count for i in range(2 * first.count)]
    return Vector(len(lanes), first.dtype)(first, first), lambda _, builder, __, values: picked(builder, values, lanes)


@intrinsic(prefer_literal=True)
def every(_: Any, vector: Any, step: Any, first: Any) -> Any:
    """vector[first::step]."""
    if not (isinstance(step, types.IntegerLiteral) and isinstance(first, types.IntegerLiteral)):
        return None
    lanes = range(first.literal_value, vector.count, step.literal_value)
    kind = Vector(len(lanes), vector.dtype)
    return kind(vector, step, first), lambda _, builder, __, values: picked(builder, values[:1], lanes)


@intrinsic
def store_transposed(_: Any, array: Any, index: Any, source: Any, start: Any) -> Any:
    """Copy the 8 x 8 floats from `start` on, column by column."""
    # Each round is one instruction a vector, on x86 and on ARM.
    rounds = (
        (1, (0, 8, 1, 9, 4, 12, 5, 13), 2),
        (2, (0, 1, 8, 9, 4, 5, 12, 13), 2),
        (4, (0, 1, 2, 3, 8, 9, 10, 11), 4),
    )

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        origin, target = (pointer(context, builder, signature.args[i:], values[i:], 8) for i in (2, 0))
        rows = [builder.load(builder.gep(origin, [INT(i)]), align=1) for i in range(8)]
        for gap, lanes, rest in rounds:
            for i in (i for i in range(8) if not i & gap):
                pair = rows[i], rows[i + gap]
                rows[i], rows[i + gap] = (picked(builder, pair, [n + shift for n in lanes]) for shift in (0, rest))
        for place, i in enumerate((0, 2, 1, 3, 4, 6, 5, 7)):
            builder.store(rows[i], builder.gep(target, [INT(place)]), align=1)
        return context.get_dummy_value()

    return types.none(array, index, source, start), emit


def _define(function: Any, on_floats: Callable[..., Any] | None, on_integers: Callable[..., Any] | None) -> None:
    """Let kernels call `function` with a vector, and a vector or a scalar."""

    @templates.infer_global(function)
    class Typing(templates.AbstractTemplate):
        def generic(self, arguments: Any, keywords: Any) -> Any:
            if len(arguments) == 2 and isinstance(first := arguments[0], Vector):
                return first(*arguments) if arguments[1] == first or isinstance(arguments[1], types.Number) else None
            return None

    @lower_builtin(function, Vector, types.Any)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, other = signature.args
        operation = on_floats if kind.dtype == types.float32 else on_integers
        assert operation is not None
        return operation(builder, values[0], spread(context, builder, values[1], other, kind))


def larger(vector: Any, other: Any) -> Any:
    """Lane by lane, in a kernel. NaN in `vector` gives `other`."""
    raise NotImplementedError


def smaller(vector: Any, other: Any) -> Any:
    """Lane by lane, in a kernel. NaN in `vector` gives `other`."""
    raise NotImplementedError


def _chosen(comparison: Callable[..., Any], sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(comparison(builder, sign, a, b), a, b)


def _fast(instruction: Callable[..., Any]) -> Callable[..., Any]:
    return lambda builder, a, b: instruction(builder, a, b, flags=_FLAGS)


_Builder = ir.IRBuilder
_define(larger, _chosen(_Builder.fcmp_ordered, ">"), _chosen(_Builder.icmp_signed, ">"))
_define(smaller, _chosen(_Builder.fcmp_ordered, "<"), _chosen(_Builder.icmp_signed, "<"))
_define(operator.add, _fast(_Builder.fadd), _Builder.add)
_define(operator.sub, _fast(_Builder.fsub), _Builder.sub)
_define(operator.mul, _fast(_Builder.fmul), _Builder.mul)
_define(operator.truediv, _fast(_Builder.fdiv), None)
_define(operator.and_, None, _Builder.and_)
_define(operator.lshift, None, _Builder.shl)
_define(operator.rshift, None, _Builder.ashr)
