"""A Numba type that holds numbers in SIMD registers. LLVM fits it to the processor.

`load` takes a vector from an array field of a record, whose type carries its width. `lanes` takes `LANES` numbers from
a contiguous array, by a flat index that nothing checks.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16

_INDEX = ir.IntType(32)
_FEATURES = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
_AVX512 = "+avx512f" in _FEATURES and config.CPU_NAME != "generic"


class Vector(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.width))


def _row(context: Any, builder: Any, field_type: Any, field: Any, row: Any) -> Any:
    vector = context.get_value_type(Vector(field_type.dtype, field_type.shape[-1]))
    data = context.make_array(field_type)(context, builder, field).data
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [row])


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(lanes)), list(lanes)))


def _splat(builder: Any, number: Any, width: int) -> Any:
    one = builder.insert_element(ir.VectorType(number.type, 1)(ir.Undefined), number, _INDEX(0))
    return _shuffle(builder, one, one, [0] * width)


def _call(builder: Any, name: str, *arguments: Any, result: Any = None) -> Any:
    signature = ir.FunctionType(result or arguments[0].type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _math(name: str) -> Callable[..., Any]:
    def build(builder: Any, *arguments: Any) -> Any:
        vector = arguments[0].type
        return _call(builder, f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}", *arguments)

    return build


def _lanewise(build: Callable[..., Any], *operands: Any) -> Any:
    """The signature and code of an operation on vectors, among which a number stands for a vector of copies."""
    vector = next(operand for operand in operands if isinstance(operand, Vector))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        spread = (
            value if kind == vector else _splat(builder, context.cast(builder, value, kind, vector.dtype), vector.width)
            for value, kind in zip(values, signature.args, strict=True)
        )
        return build(builder, *spread)

    return vector(*operands), generate


def _binary(build: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a, b: _lanewise(build, a, b))


def _define(symbol: Any, instruction: str) -> None:
    operation = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b))

    @overload(symbol, strict=False)
    def _(a: Any, b: Any) -> Any:
        return (lambda a, b: operation(a, b)) if isinstance(a, Vector) or isinstance(b, Vector) else None


for _symbol, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _symbol), _instruction)

lesser = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
greater = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
magnitude = intrinsic(lambda _, a: _lanewise(_math("fabs"), a))
where_above = intrinsic(
    lambda _, a, b, yes, no: _lanewise(
        lambda builder, a, b, *choice: builder.select(builder.fcmp_ordered(">", a, b), *choice), a, b, yes, no
    )
)
fma = intrinsic(lambda _, a, b, c: _lanewise(_math("fmuladd"), a, b, c))


@intrinsic
def exceeds(_: Any, vector: Any, limit: Any) -> Any:
    """Whether any lane is above the limit."""

    def build(builder: Any, a: Any, b: Any) -> Any:
        lanes = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(vector.width))
        return builder.icmp_unsigned("!=", lanes, lanes.type(0))

    return types.boolean(vector, limit), _lanewise(build, vector, limit)[1]


@intrinsic
def load(_: Any, field: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row(context, builder, field, *values), align=4)

    return Vector(field.dtype, field.shape[-1])(field, types.intp), generate


@intrinsic
def store(_: Any, field: Any, row: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        row, whole = _row(context, builder, field, *values[:2]), isinstance(field.dtype, types.Integer)
        lanes = context.get_value_type(Vector(field.dtype, vector.width))
        builder.store(builder.fptosi(values[2], lanes) if whole else values[2], row, align=4)
        return context.get_dummy_value()

    return types.void(field, types.intp, vector), generate


def _element(context: Any, builder: Any, kind: Any, values: Any, width: int | None = None) -> Any:
    pointer = builder.gep(context.make_array(kind)(context, builder, values[0]).data, [values[1]])
    return (
        builder.bitcast(pointer, ir.VectorType(context.get_value_type(kind.dtype), width).as_pointer())
        if width
        else pointer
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
        return context.get_dummy_value()

    return types.void(array, types.intp, Vector(array.dtype, LANES)), generate


def _within(context: Any, builder: Any, kind: Any, values: Any) -> tuple[Any, Any]:
    """The pointer to some lanes of an array, and which of them lie inside it."""
    size = builder.trunc(context.make_array(kind)(context, builder, values[0]).nitems, _INDEX)
    start = _splat(builder, builder.trunc(values[1], _INDEX), LANES)
    inside = builder.icmp_unsigned(
        "<", builder.add(start, start.type(list(range(LANES)))), _splat(builder, size, LANES)
    )
    return _element(context, builder, kind, values, LANES), inside


@intrinsic
def whole_numbers(_: Any, array: Any, index: Any, beyond: Any) -> Any:
    """Lanes of an int16 array as floats, with `beyond` for those outside it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (pointer, inside), fill = _within(context, builder, array, values), _splat(builder, values[2], LANES)
        zeros = ir.VectorType(ir.IntType(16), LANES)(None)
        read = _call(builder, "llvm.masked.load.v16i16.p0", pointer, _INDEX(2), inside, zeros, result=zeros.type)
        return builder.select(inside, builder.sitofp(read, fill.type), fill)

    return Vector(types.float32, LANES)(array, types.intp, types.float32), generate


@intrinsic
def put_whole_numbers(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, inside = _within(context, builder, array, values)
        whole = builder.fptosi(values[2], ir.VectorType(ir.IntType(16), LANES))
        _call(builder, "llvm.masked.store.v16i16.p0", whole, pointer, _INDEX(2), inside, result=ir.VoidType())
        return context.get_dummy_value()

    return types.void(array, types.intp, vector), generate


@intrinsic
def splat(_: Any, like: Any, value: Any) -> Any:
    """`LANES` copies of a number, in an array's type."""
    return Vector(like.dtype, LANES)(like, like.dtype), lambda _, builder, __, values: _splat(builder, values[1], LANES)


@intrinsic
def permutes(_: Any, vector: Any) -> Any:
    """Whether `permuted` can be used, as a constant in compiled code."""
    return types.boolean(vector), lambda *_: ir.IntType(1)(_AVX512)


@intrinsic
def permuted(_: Any, vector: Any, lanes: Any) -> Any:
    """`vector[lanes]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _permute(builder, values[0], values[1], vector.dtype.bitwidth) if _AVX512 else values[0]

    return vector(vector, lanes), generate


def _permute(builder: Any, state: Any, lanes: Any, bits: int) -> Any:
    """One AVX-512 instruction picks from two registers; a wider state takes one for each pair of them."""
    size, instruction = 512 // bits, f"llvm.x86.avx512.vpermi2var.{'ps' if bits == 32 else 'pd'}.512"

    def registers(vector: Any) -> list[Any]:
        return [_shuffle(builder, vector, vector, range(at, at + size)) for at in range(0, vector.type.count, size)]

    tables, picked = registers(state), []
    for index in registers(lanes):
        result = _call(builder, instruction, tables[0], index, tables[1])
        for at in range(2, len(tables), 2):
            beyond = builder.icmp_signed(">=", index, index.type([at * size] * size))
            result = builder.select(beyond, _call(builder, instruction, tables[at], index, tables[at + 1]), result)
        picked.append(result)
    while len(picked) > 1:
        pairs = zip(picked[::2], picked[1::2], strict=True)
        picked = [_shuffle(builder, low, high, range(2 * low.type.count)) for low, high in pairs]
    return picked[0]
