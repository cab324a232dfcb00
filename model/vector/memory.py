"""Read and write vectors. Nothing checks an index.

`load` and `store` take a row of an array field of a record, whose type carries its width. The rest take a contiguous
array and a flat index.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .base import INDEX, LANES, Vector, call, is_whole, repeat


def _row(context: Any, builder: Any, field_type: Any, field: Any, row: Any) -> Any:
    vector = context.get_value_type(Vector(field_type.dtype, field_type.shape[-1]))
    data = context.make_array(field_type)(context, builder, field).data
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [row])


@intrinsic
def load(_: Any, field: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row(context, builder, field, *values), align=2)

    return Vector(field.dtype, field.shape[-1])(field, types.intp), generate


@intrinsic
def store(_: Any, field: Any, row: Any, vector: Any) -> Any:
    """Whole numbers are widened to the field's type."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, kind = values[2], context.get_value_type(Vector(field.dtype, vector.width))
        if is_whole(value.type):
            value = (builder.sext if is_whole(kind) else builder.sitofp)(value, kind)
        builder.store(value, _row(context, builder, field, *values[:2]), align=2)

    return types.void(field, types.intp, vector), generate


@intrinsic
def reload(_: Any) -> Any:
    """Have later loads read memory afresh. LLVM would keep more in registers than fits, and spill it unaligned."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.fence("seq_cst", "singlethread")

    return types.void(), generate


def _element(context: Any, builder: Any, kind: Any, values: Any, width: int | None = None) -> Any:
    pointer = builder.gep(context.make_array(kind)(context, builder, values[0]).data, [values[1]])
    return (
        builder.bitcast(pointer, context.get_value_type(Vector(kind.dtype, width)).as_pointer()) if width else pointer
    )


@intrinsic
def number(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_element(context, builder, array, values))

    return array.dtype(array, types.intp), generate


@intrinsic
def lanes(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_element(context, builder, array, values, LANES), align=4)

    return Vector(array.dtype, LANES)(array, types.intp), generate


@intrinsic
def put(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _element(context, builder, array, values, LANES), align=4)

    return types.void(array, types.intp, Vector(array.dtype, LANES)), generate


def _within(context: Any, builder: Any, kind: Any, values: Any, width: int) -> tuple[Any, Any, Any]:
    """A masked access's pointer, alignment and mask, for an int16 array of under 2^15 numbers."""
    size = context.make_array(kind)(context, builder, values[0]).nitems
    size, start = (repeat(builder, builder.trunc(value, ir.IntType(16)), width) for value in (size, values[1]))
    inside = builder.icmp_unsigned("<", builder.add(start, start.type(list(range(width)))), size)
    return _element(context, builder, kind, values, width), INDEX(2), inside


@intrinsic(prefer_literal=True)
def window(_: Any, array: Any, index: Any, width: Any, beyond: Any) -> Any:
    """A constant `width` of lanes of an int16 array, with `beyond` for those outside it."""
    size = width.literal_value

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        access, fill = _within(context, builder, array, values, size), repeat(builder, values[3], size)
        return call(builder, f"llvm.masked.load.v{size}i16.p0", *access, fill, result=fill.type)

    return Vector(types.int16, size)(array, types.intp, width, types.int16), generate


@intrinsic
def put_window(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write the lanes that lie inside an int16 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        access = _within(context, builder, array, values, vector.width)
        call(builder, f"llvm.masked.store.v{vector.width}i16.p0", values[2], *access, result=ir.VoidType())

    return types.void(array, types.intp, vector), generate
