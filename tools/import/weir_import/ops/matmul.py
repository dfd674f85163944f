# SPDX-License-Identifier: MIT
"""MatMul and Gemm."""

from dataclasses import replace
from functools import reduce
from operator import mul

from ..builder import Builder, stored
from ..dtypes import F16, F32, F64, I4, I8, I32, U4, is_float
from ..errors import ModelError
from ..expression import Expression, cast, parameter
from ..launch import Operand
from ..size import agree, larger, most, smaller
from ..tensor import QUAD, Tensor, broadcast_shapes, round_up
from . import Node, operator
from .origin import origin_of
from .packing import pieces
from .product import tiled_launch
from .quantised import IntegerProduct, integer_product, scaled_product
from .reduce import reduce_axes

_MAX_DEPTH = 1 << 16  # of one launch, so that no invocation runs for long


def _stored_size(builder: Builder, w: Tensor) -> int:
    """Of weights that will be packed."""
    if w.is_constant:
        return most(w.compact().count) * (
            w.dtype.itemsize if w.dtype in (I8, F16) else F32.itemsize
        )
    source = builder.quantised.get(w.storage)
    return most(w.compact().count) // (2 if source.values.dtype in (I4, U4) else 1) if source else 0


def multiply_into(
    builder: Builder, x: Tensor, w: Tensor, bias: Tensor | None, y: Tensor, row_rank: int = 1
) -> None:
    """
    @x is [batch axes, row axes, depth], @w [batch axes, depth, column], @bias [batch axes, column]
    and @y [batch axes, row axes, column]. For bytes, see tiled_launch().
    """
    (depth, columns), integer = w.shape[-2:], w.dtype == I8
    parts = pieces(most(columns), _stored_size(builder, w), builder.limits.max_slice_size, QUAD)
    if len(parts) > 1:
        for start, count in parts:
            part = bias.slice(-1, start, count) if bias and not integer else bias
            sides = x, w.slice(-1, start, count)
            multiply_into(builder, *sides, part, y.slice(-1, start, count), row_rank)
    elif most(depth) > _MAX_DEPTH:
        dtype, half = I32 if integer else F32, round_up(most(depth) // 2, _MAX_DEPTH // 2)
        sums = [builder.empty(y.shape, dtype, padded=True, exact=True) for _ in range(2)]
        depths = smaller(depth, half), larger(depth - half, 0)
        for total, start, each in zip(sums, (0, half), depths, strict=True):
            sides = x.slice(-1, start, each), w.slice(-2, start, each)
            multiply_into(builder, *sides, bias if integer or not start else None, total, row_rank)
        builder.map(lambda a, b: cast(a + b, y.dtype), *sums, to=y)
    else:
        ranks = w.rank - 2, row_rank, 1
        operands = Operand(x, ranks), w.insert(-3).insert(-3), bias, stored(y, ranks)
        builder.launch(tiled_launch(builder, "matmul", *operands))


def rows_and_weights(x: Tensor, w: Tensor) -> tuple[Tensor, Tensor, int]:
    """
    Broadcasts the axes before the last two. Matrices that meet the same weights are rows of one
    product, so it also gives the number of axes that the rows have.
    """
    if not agree(x.shape[-1], w.shape[-2]):
        raise ModelError(f"the shapes {[*x.shape]} and {[*w.shape]} cannot be multiplied")
    x = x.slice(-1, 0, w.shape[-2])
    batch = broadcast_shapes(x.shape[:-2], w.shape[:-2])
    x, w = x.broadcast((*batch, *x.shape[-2:])), w.broadcast((*batch, *w.shape[-2:]))
    while w.rank > 2 and w.compact().shape[-3] == 1:
        w = w.select(-3, 0)
    return x, w, x.rank - w.rank + 1


def _of_bytes(builder: Builder, row_rank: int) -> IntegerProduct:
    def product(x: Tensor, w: Tensor, zero: Tensor) -> Tensor:
        y = builder.empty((*x.shape[:-1], w.shape[-1]), I32, padded=True)
        multiply_into(builder, builder.in_quads(x), w, zero, y, row_rank)
        return y

    def per_column(values: Tensor) -> Tensor:
        return values.slice(-2, 0, 1).split(-2, *[1] * row_rank)

    return IntegerProduct(product, per_column, summed=1)


def multiply_integers(
    builder: Builder, x: Tensor, x_zero: Tensor, w: Tensor, w_zero: Tensor
) -> Tensor:
    """@w and its zero points are constants."""
    zeros = rows_and_weights(x, w_zero.broadcast(w.shape))[1]
    x, w, row_rank = rows_and_weights(x, w)
    return integer_product(
        builder, _of_bytes(builder, row_rank), x, x_zero, w, zeros.broadcast(w.shape)
    )


def multiply(builder: Builder, x: Tensor, w: Tensor, bias: Tensor | None = None) -> Tensor:
    """Both have two axes or more, and those before the last two broadcast. @bias is one row."""
    x, kept, row_rank = rows_and_weights(x, w)
    if x.shape[-1] == 1:  # nothing is summed
        y = builder.map(lambda a, b: a * b, x, w)
        return builder.map(lambda a, b: a + b, y, bias) if bias else y
    if builder.memory_type(x.dtype) not in (F16, F32) or not x.shape[-1]:
        sides = x.insert(-2), w.move(-1, -2).insert(-3)
        y = reduce_axes(builder, "add", [-1], lambda a, b: a * b, *sides).select(-1, 0)
        return builder.map(lambda a, b: a + b, y, bias) if bias else y

    y = builder.empty((*x.shape[:-1], w.shape[-1]), x.dtype, padded=True)
    if y.count and not scaled_product(builder, _of_bytes(builder, row_rank), x, kept, bias, y):
        bias = bias.broadcast((*kept.shape[:-2], w.shape[-1])) if bias else None
        multiply_into(builder, x, kept, bias, y, row_rank)
    return y


def _multiply_origin(builder: Builder, x: Tensor, w: Tensor) -> Tensor:
    if x.shape[:-2] != w.shape[:-2] or w.rank == 2 or w.storage in builder.quantised:
        return multiply(builder, x, w)
    origin = origin_of(builder, w)
    rows = builder.reshape(x, (*origin.tensor.shape[:-2], *x.shape[-2:]))
    y = multiply(builder, rows, origin.tensor)
    if origin.factors:
        y = builder.map(lambda y: reduce(mul, origin.factors, y), y)
    return builder.reshape(y, (*x.shape[:-1], w.shape[-1]))


@operator("MatMul")
def matmul(builder: Builder, node: Node) -> Tensor:
    x, w = node[0], node[1]
    sides = x if x.rank > 1 else x.insert(0), w if w.rank > 1 else w.insert(1)
    y = _multiply_origin(builder, *sides)
    y = y if x.rank > 1 else y.select(-2, 0)
    return y if w.rank > 1 else y.select(-1, 0)


def scaled(value: Expression, factor: float) -> Expression:
    if factor == 1:
        return value
    if is_float(value.dtype):
        return value * parameter(factor, value.dtype)
    return cast(cast(value, F64) * parameter(factor, F64), value.dtype)


@operator("Gemm")
def gemm(builder: Builder, node: Node) -> Tensor:
    if node[0].rank == 1:
        inputs, attributes = [node[0].insert(0), *node.inputs[1:]], node.attributes | {"transA": 0}
        row: Tensor = gemm(builder, replace(node, inputs=inputs, attributes=attributes))
        return row.select(0, 0)
    x = node[0].move(-1, -2) if node.get("transA") else node[0]
    w = node[1].move(0, 1) if node.get("transB") else node[1]
    c, alpha, beta = node.optional(2), node.get("alpha", 1), node.get("beta", 1)
    if c and alpha == beta == 1 and c.shape == w.shape[1:]:
        return multiply(builder, x, w, c)
    y = multiply(builder, x, w)
    if not c or beta == 0:
        return builder.map(lambda y: scaled(y, alpha), y)
    return builder.map(lambda y, c: scaled(y, alpha) + scaled(c, beta), y, c.broadcast(y.shape))
