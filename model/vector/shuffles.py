"""Move numbers between lanes."""

from typing import Any

from numba.extending import intrinsic

from .base import LANES, Vector, call, join, repeat, split

_SUFFIXES = {"int16": "hi", "float32": "ps", "float64": "pd"}


@intrinsic
def splat(_: Any, like: Any, value: Any) -> Any:
    """`LANES` copies of a number, in an array's type."""
    return Vector(like.dtype, LANES)(like, like.dtype), lambda _, builder, __, values: repeat(builder, values[1], LANES)


def _half(which: int, vector: Any) -> Any:
    half = Vector(vector.dtype, vector.width // 2)
    return half(vector), lambda _, builder, __, values: split(builder, values[0], half.width)[which]


lower = intrinsic(lambda _, vector: _half(0, vector))
upper = intrinsic(lambda _, vector: _half(1, vector))


@intrinsic
def joined(_: Any, low: Any, high: Any) -> Any:
    return Vector(low.dtype, 2 * low.width)(low, low), lambda _, builder, __, values: join(builder, values)


@intrinsic
def permuted(_: Any, table: Any, lanes: Any) -> Any:
    """`table[lanes % len(table)]`, with AVX-512 only. One instruction picks from two registers."""
    size, instruction = 512 // table.dtype.bitwidth, f"llvm.x86.avx512.vpermi2var.{_SUFFIXES[table.dtype.name]}.512"

    def pick(builder: Any, registers: list[Any], index: Any) -> Any:
        if len(registers) <= 2:
            return call(builder, instruction, registers[0], index, registers[-1])
        half = len(registers) // 2
        late = builder.icmp_unsigned("!=", builder.and_(index, index.type([half * size] * size)), index.type(None))
        return builder.select(late, pick(builder, registers[half:], index), pick(builder, registers[:half], index))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        registers = split(builder, values[0], size)
        return join(builder, [pick(builder, registers, index) for index in split(builder, values[1], size)])

    return Vector(table.dtype, lanes.width)(table, lanes), generate
