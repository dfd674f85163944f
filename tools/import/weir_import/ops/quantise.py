# SPDX-License-Identifier: MIT
"""The operators that turn floats into integers and back."""

import numpy as np

from ..builder import Builder
from ..dtypes import F32, U8, from_onnx
from ..expression import Expression, call, cast, clamp, maximum, minimum, where
from ..tensor import Tensor, constant
from . import Node, operator
from .quantised import Scaling, dequantise, quantise, scaling
from .reduce import reduce_axes, same


def _scaling(node: Node, x: Tensor, scale: Tensor, dtype: np.dtype) -> Scaling:
    axis, block = node.get("axis", 1), node.get("block_size", 0)
    return scaling(x, scale, node.optional(2), dtype, axis, block)


@operator("QuantizeLinear", "com.microsoft.QuantizeLinear")
def quantize_linear(builder: Builder, node: Node) -> Tensor:
    dtype = from_onnx(node.get("output_dtype")) if node.get("output_dtype") else U8
    return quantise(builder, node[0], _scaling(node, node[0], node[1], dtype))


@operator("DequantizeLinear", "com.microsoft.DequantizeLinear", folds=False)
def dequantize_linear(builder: Builder, node: Node) -> Tensor:
    x = node[0]
    y = dequantise(builder, x, _scaling(node, x, node[1], x.dtype))
    dtype = from_onnx(node.get("output_dtype")) if node.get("output_dtype") else y.dtype
    if dtype == y.dtype:
        return y
    return (
        constant(y.array.astype(dtype))
        if y.is_constant
        else builder.map(lambda v: cast(v, dtype), y)
    )


def quantise_dynamically(builder: Builder, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Bytes that span the range of @x and zero, their scale, and their zero point."""

    def step(low: Expression, high: Expression) -> Expression:
        span = maximum(high, 0) - minimum(low, 0)
        return where(span.equals(0), 1, span / 255)

    def origin(low: Expression, scale: Expression) -> Expression:
        return cast(call("roundEven", clamp(-minimum(low, 0) / scale, 0, 255)), U8)

    wide = builder.map(lambda value: cast(value, F32), x) if x.dtype != F32 else x
    low, high = (
        builder.reshape(reduce_axes(builder, combine, range(x.rank), same, wide), ())
        for combine in ("minimum", "maximum")
    )
    scale = builder.map(step, low, high)
    zero = builder.map(origin, low, scale)
    return quantise(builder, x, scaling(x, scale, zero, U8)), scale, zero


@operator("DynamicQuantizeLinear")
def dynamic_quantize_linear(builder: Builder, node: Node) -> tuple[Tensor, ...]:
    return quantise_dynamically(builder, node[0])


@operator("weir.Dequantise", folds=False)
def cast_and_scale(builder: Builder, node: Node) -> Tensor:
    """Bytes times scales that broadcast; see passes/patterns.py."""
    x, zero = node[0], constant(np.zeros((), node[0].dtype))
    return dequantise(builder, x, Scaling(node[1].broadcast(x.shape), zero.broadcast(x.shape)))
