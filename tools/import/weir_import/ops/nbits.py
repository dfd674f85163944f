# SPDX-License-Identifier: MIT
"""ONNX Runtime's operators on weights that are quantised in blocks."""

from dataclasses import replace

import numpy as np

from ..builder import Builder
from ..dtypes import U4, U8, Array
from ..errors import ModelError
from ..size import fixed
from ..tensor import Shape, Tensor, constant, divide_up
from . import Node, operator
from .gather import take
from .matmul import matmul
from .quantised import Scaling, dequantise, take_quantised


def _numbers(data: Array, bits: int, count: int) -> Array:
    """The first @count numbers of @bits bits in each row of bytes, from the low bits up."""
    if bits not in (2, 4, 8):
        raise ModelError(f"its weights have {bits} bits, and not 2, 4 or 8")
    numbers = np.stack([data >> shift & (1 << bits) - 1 for shift in range(0, 8, bits)], -1)
    return numbers.reshape(*data.shape[:-1], -1)[..., :count].view(U8 if bits == 8 else U4)


def _unpacked(builder: Builder, node: Node, index: int, bits: int, sizes: Shape) -> Tensor:
    """An input whose rows of bytes hold numbers of these @sizes."""
    shape = fixed(sizes)
    data = node.weights(index).reshape(*shape[:-1], -1)
    key = "unpacked", node[index], bits, *shape
    return builder.once(key, lambda: constant(_numbers(data, bits, shape[-1])))


@operator("com.microsoft.MatMulNBits", folds=False)
def matmul_nbits(builder: Builder, node: Node) -> Tensor:
    depth, columns, bits, block = (node.get(name) for name in ("K", "N", "bits", "block_size"))
    bits, blocks = bits or 4, divide_up(depth, block)
    values = _unpacked(builder, node, 1, bits, (columns, depth))
    scale, given = builder.reshape(node[2], (columns, blocks)), node.optional(3)
    middle = np.array(1 << (bits - 1), values.dtype)
    zero = builder.once(("middle", bits), lambda: constant(middle)).broadcast(scale.shape)
    if given and given.dtype == U8:
        zero = _unpacked(builder, node, 3, bits, scale.shape)
    how = Scaling(scale, zero, 1, block)
    if node.optional(4):  # each depth names its block
        scales, zeros = (constant(t.array.take(node.weights(4)[:depth], 1)) for t in (scale, zero))
        how = Scaling(scales, zeros)
    w = dequantise(builder, values, how)
    if given and given.dtype != U8:
        # Zero points that are floats move the weights by a fraction of a step.
        moves = (np.float32(1 << (bits - 1)) - node.weights(3).reshape(scale.shape)) * scale.array
        which = node.weights(4)[:depth] if node.optional(4) else np.arange(depth) // block
        offsets = take(builder, constant(moves.astype(w.dtype)), constant(which), 1)
        w = builder.map(lambda w, offset: w + offset, w, offsets)
    y = matmul(builder, replace(node, inputs=[node[0], w.move(0, 1)]))
    return builder.map(lambda y, bias: y + bias, y, node[5]) if node.optional(5) else y


@operator("com.microsoft.GatherBlockQuantized", folds=False)
def gather_block_quantized(builder: Builder, node: Node) -> Tensor:
    values, scale, zero, bits = node[0], node[2], node.optional(3), node.get("bits", 4)
    default = 0
    if values.dtype == U8:
        row = values.shape[-1] * 8 // bits
        values = _unpacked(builder, node, 0, bits, (*values.shape[:-1], row))
        zero = zero and _unpacked(builder, node, 3, bits, scale.shape)
        default = 1 << (bits - 1)
    zero = zero or constant(np.array(default, values.dtype)).broadcast(scale.shape)
    how = Scaling(
        scale, zero, values.axis(node.get("quantize_axis", 1)), node.get("block_size", 128)
    )
    return take_quantised(builder, values, how, node[1], node.get("gather_axis", 0))
