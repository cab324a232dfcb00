"""The type, and the pieces of LLVM code that its operations share."""

from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import models, register_model

LANES = 16
INDEX = ir.IntType(32)

_FEATURES = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
AVX512 = all(f"+avx512{part}" in _FEATURES for part in ("f", "bw", "dq")) and config.CPU_NAME != "generic"


class Vector(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.width))


def is_whole(kind: Any) -> bool:
    return isinstance(kind.element, ir.IntType)


def call(builder: Any, name: str, *arguments: Any, result: Any = None) -> Any:
    signature = ir.FunctionType(result or arguments[0].type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INDEX, len(lanes)), list(lanes)))


def repeat(builder: Any, number: Any, width: int) -> Any:
    one = builder.insert_element(ir.VectorType(number.type, 1)(ir.Undefined), number, INDEX(0))
    return _shuffle(builder, one, one, [0] * width)


def split(builder: Any, vector: Any, size: int) -> list[Any]:
    return [_shuffle(builder, vector, vector, range(at, at + size)) for at in range(0, vector.type.count, size)]


def join(builder: Any, parts: Any) -> Any:
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [_shuffle(builder, low, high, range(2 * low.type.count)) for low, high in pairs]
    return parts[0]
