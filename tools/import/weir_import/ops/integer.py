# SPDX-License-Identifier: MIT
"""MatMulInteger and ConvInteger, which are exact."""

from dataclasses import replace

import numpy as np

from ..builder import Builder
from ..dtypes import F32, I32
from ..errors import Unsupported
from ..expression import cast
from ..size import most
from ..tensor import Tensor, constant
from . import Node, operator
from .conv import as_onnx, conv_window, convolve, in_groups, of_bytes
from .matmul import matmul, multiply_integers
from .quantised import integer_product

_EXACT_TERMS = 2**24 // 255**2  # f32 holds any sum of so many products of bytes


def _zero(node: Node, index: int) -> Tensor:
    return node.optional(index + 2) or constant(np.zeros((), node[index].dtype))


def _centred(builder: Builder, x: Tensor, zero: Tensor, dtype: np.dtype) -> Tensor:
    if x.is_constant and zero.is_constant:
        return constant((x.array.astype(I32) - zero.array).astype(dtype))
    return builder.map(lambda x, zero: cast(x, dtype) - cast(zero, dtype), x, zero)


@operator("MatMulInteger")
def matmul_integer(builder: Builder, node: Node) -> Tensor:
    x, w, x_zero, w_zero = node[0], node[1], _zero(node, 0), _zero(node, 1)
    if (
        min(x.rank, w.rank) > 1
        and x.count
        and x_zero.count == 1
        and w.is_constant
        and w_zero.is_constant
    ):
        return multiply_integers(builder, x, x_zero, w, w_zero)

    x_zero = x_zero.insert(-1) if x_zero.rank == 1 and x.rank > 1 else x_zero
    dtype = F32 if most(x.shape[-1]) <= _EXACT_TERMS and not builder.options.fp16 else I32
    sides = _centred(builder, x, x_zero, dtype), _centred(builder, w, w_zero, dtype)
    return builder.map(lambda y: cast(y, I32), matmul(builder, replace(node, inputs=list(sides))))


@operator("ConvInteger")
def conv_integer(builder: Builder, node: Node) -> Tensor:
    x, window, shape = conv_window(replace(node, inputs=node.inputs[:2]))
    x_zero, w_zero, groups = _zero(node, 0), _zero(node, 1), node.get("group", 1)
    w_zero = w_zero.split(0, w_zero.count, *[1] * (node[1].rank - 1)) if w_zero.rank else w_zero
    w, w_zero = (in_groups(each.broadcast(node[1].shape), groups) for each in (node[1], w_zero))
    if w.is_constant and w_zero.is_constant:
        product = of_bytes(builder, shape, window)
        return as_onnx(integer_product(builder, product, x, x_zero, w, w_zero), node)

    # In floats, by so few channels at a time that each sum is exact.
    depth, step = w.shape[3], _EXACT_TERMS // (w.shape[1] * w.shape[2])
    if not step:
        raise Unsupported("its kernel takes so large a window only with constant weights")
    x = _centred(builder, x, x_zero, F32).split(-1, groups, depth)
    w, y = _centred(builder, w, w_zero, F32), constant(np.zeros((), I32))
    for start in range(0, depth, step):
        count, part = min(step, depth - start), builder.empty(shape, F32, padded=True, exact=True)
        some = builder.reshape(x.slice(-1, start, count), (*x.shape[:3], groups * count))
        convolve(builder, some, w.slice(3, start, count), None, part, window)
        y = builder.map(lambda total, part: total + cast(part, I32), y, part)
    return as_onnx(y, node)
