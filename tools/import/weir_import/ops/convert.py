# SPDX-License-Identifier: MIT
"""BitCast, and changes of type for kernels that must not compute in a narrow one."""

from ..builder import Builder
from ..dtypes import BOOL, F32, I32, PLAN_TYPES, U32, U64, DType, from_onnx, is_float, plan_name
from ..errors import Unsupported
from ..expression import Call, Expression, cast
from ..tensor import Tensor, constant
from . import Node, operator


def as_type(builder: Builder, x: Tensor, dtype: DType) -> Tensor:
    if x.dtype == dtype:
        return x
    if x.is_constant:
        return constant(x.compact().array.astype(dtype)).broadcast(x.shape)
    return builder.map(lambda value: cast(value, dtype), x)


def at_least_32_bits(builder: Builder, x: Tensor) -> Tensor:
    if x.dtype == BOOL or x.dtype.itemsize >= 4:
        return x
    return as_type(builder, x, F32 if is_float(x.dtype) else I32)


@operator("BitCast")
def bit_cast(builder: Builder, node: Node) -> Tensor:
    x, dtype = node[0], from_onnx(node.get("to"))
    for each in x.dtype, dtype:
        if each not in PLAN_TYPES or builder.memory_type(each) != each:
            raise Unsupported(f"its kernel does not have the bits of {each}")

    def reinterpreted(value: Expression) -> Expression:
        bits = Call(U64 if dtype.itemsize == 8 else U32, f"encode_{plan_name(x.dtype)}", (value,))
        return Call(dtype, f"decode_{plan_name(dtype)}", (bits,))

    return builder.map(reinterpreted, x, to=builder.like(x, x.shape, dtype, exact=True))
