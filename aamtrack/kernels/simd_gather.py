"""Vectors of eight int32 lanes from items that do not lie side by side. See `simd`."""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba import types

from aamtrack.kernels.simd import INT, Vector, intrinsic, picked, pointer

_EIGHT = Vector(8, types.int32)


def _gathered(builder: Any, items: Any, indices: Any, lanes: Iterable[int], kind: Any) -> Any:
    """For each of the `lanes`, a `kind` from the item at its index. Gather instructions are slower on many CPUs."""
    places = [builder.load(builder.gep(builder.bitcast(indices, INT.as_pointer()), [INT(lane)])) for lane in lanes]
    vector = ir.VectorType(kind, len(places))(None)
    for lane, place in enumerate(places):
        item = builder.bitcast(builder.gep(items, [builder.zext(place, ir.IntType(64))]), kind.as_pointer())
        vector = builder.insert_element(vector, builder.load(item, align=1), INT(lane))
    return builder.bitcast(vector, ir.VectorType(INT, 8))


@intrinsic
def gather_bytes(_: Any, array: Any, base: Any, indices: Any, start: Any) -> Any:
    """Four bytes at `base` plus each of the eight int32 `indices` from `start` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items, places = (pointer(context, builder, signature.args[i:], values[i:]) for i in (0, 2))
        return _gathered(builder, items, places, range(8), INT)

    return _EIGHT(array, base, indices, start), emit


@intrinsic
def gather_pairs(_: Any, array: Any, indices: Any, start: Any) -> Any:
    """Two vectors: the int32 items at the eight int32 `indices` from `start` on, and the items that follow them."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items = context.make_array(array)(context, builder, values[0]).data
        places = pointer(context, builder, signature.args[1:], values[1:])
        # In this order, x86 parts them with one instruction each.
        both = [_gathered(builder, items, places, lanes, ir.IntType(64)) for lanes in ((0, 1, 4, 5), (2, 3, 6, 7))]
        parted = [picked(builder, both, [i + lane for lane in (0, 2, 8, 10, 4, 6, 12, 14)]) for i in range(2)]
        return context.make_tuple(builder, signature.return_type, parted)

    return types.UniTuple(_EIGHT, 2)(array, indices, start), emit


@intrinsic
def load_triples(_: Any, array: Any, index: Any) -> Any:
    """24 bytes from `index` on, three to a lane. A lane's top byte is not defined."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = pointer(context, builder, signature.args, values)
        sixteen = ir.VectorType(ir.IntType(8), 16).as_pointer()
        halves = [builder.load(builder.bitcast(builder.gep(first, [INT(i)]), sixteen), align=1) for i in (0, 8)]
        lanes = [3 * pixel + 8 * (pixel > 3) + min(byte, 2) for pixel in range(8) for byte in range(4)]
        return builder.bitcast(picked(builder, halves, lanes), ir.VectorType(INT, 8))

    return _EIGHT(array, index), emit
