"""Operations that take each lane on its own."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from ..compiled import inlined
from .base import AVX512, INDEX, Vector, call, is_whole, join, repeat, split

# Each operator's instruction for whole numbers, and for floats.
_OPERATORS = {
    operator.add: ("add", "fadd"),
    operator.sub: ("sub", "fsub"),
    operator.mul: ("mul", "fmul"),
    operator.truediv: (None, "fdiv"),
    operator.and_: ("and_", None),
    operator.rshift: ("ashr", None),
}


def _lanewise(build: Callable[..., Any], *operands: Any) -> Any:
    """The signature and code of an operation."""
    vector = next(operand for operand in operands if isinstance(operand, Vector))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        spread = (
            value if kind == vector else repeat(builder, context.cast(builder, value, kind, vector.dtype), vector.width)
            for value, kind in zip(values, signature.args, strict=True)
        )
        return build(builder, *spread)

    return vector(*operands), generate


def _binary(build: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a, b: _lanewise(build, a, b))


def _define(symbol: Any, whole: Any, real: Any) -> None:
    operation = _binary(lambda builder, a, b: getattr(builder, whole if is_whole(a.type) else real)(a, b))

    @overload(symbol, strict=False)
    def _(a: Any, b: Any) -> Any:
        return (lambda a, b: operation(a, b)) if isinstance(a, Vector) or isinstance(b, Vector) else None


def _math(name: str, builder: Any, *arguments: Any) -> Any:
    vector = arguments[0].type
    return call(builder, f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}", *arguments)


def _compare(symbol: str, builder: Any, a: Any, b: Any) -> Any:
    return (builder.icmp_unsigned if is_whole(a.type) else builder.fcmp_ordered)(symbol, a, b)


def _choose(symbol: str, builder: Any, a: Any, b: Any, *choices: Any) -> Any:
    return builder.select(_compare(symbol, builder, a, b), *(choices or (a, b)))


def _range(mode: int, builder: Any, a: Any, b: Any) -> Any:
    """AVX-512's VRANGE, on every lane and with the usual rounding."""
    size, name = (8, "pd") if isinstance(a.type.element, ir.DoubleType) else (16, "ps")
    one = partial(call, builder, f"llvm.x86.avx512.mask.range.{name}.512")
    pairs = zip(split(builder, a, size), split(builder, b, size), strict=True)
    return join(builder, [one(x, y, INDEX(mode), x, ir.IntType(size)(-1), INDEX(4)) for x, y in pairs])


for _symbol, _instructions in _OPERATORS.items():
    _define(_symbol, *_instructions)

lesser, greater = _binary(partial(_choose, "<")), _binary(partial(_choose, ">"))
where_above = intrinsic(lambda _, a, b, yes, no: _lanewise(partial(_choose, ">"), a, b, yes, no))
where_equal = intrinsic(lambda _, a, b, yes, no: _lanewise(partial(_choose, "=="), a, b, yes, no))
magnitude = intrinsic(lambda _, a: _lanewise(partial(_math, "fabs"), a))
fma = intrinsic(lambda _, a, b, c: _lanewise(partial(_math, "fmuladd"), a, b, c))

# AVX-512 has one instruction for each of these.
clipped = _binary(partial(_range, 0b0010)) if AVX512 else inlined(lambda a, reach: lesser(greater(a, -reach), reach))
larger = _binary(partial(_range, 0b1011)) if AVX512 else inlined(lambda a, b: greater(magnitude(a), magnitude(b)))


@intrinsic
def above(_: Any, vector: Any, limit: Any) -> Any:
    """A bit for each lane that is above the limit. Lanes 64 apart share one."""
    size = min(64, vector.width)

    def build(builder: Any, a: Any, b: Any) -> Any:
        bits = reduce(builder.or_, split(builder, _compare(">", builder, a, b), size))
        return builder.zext(builder.bitcast(bits, ir.IntType(size)), ir.IntType(64))

    return types.int64(vector, limit), _lanewise(build, vector, limit)[1]
