# SPDX-License-Identifier: MIT
"""Rotary position embeddings, ONNX's and ONNX Runtime's."""

import math

from ..builder import Builder
from ..dtypes import I32
from ..errors import ModelError, Unsupported
from ..expression import cast, where
from ..size import Size, fits, most
from ..tensor import Tensor, broadcast_shapes, positions
from . import Node, operator
from .concat import concatenate
from .gather import take


def split_heads(x: Tensor, heads: Size) -> Tensor:
    """From [batch, token, heads * size] to [batch, head, token, size]."""
    if x.rank != 3:
        raise ModelError(f"the shape {[*x.shape]} is not [batch, token, feature]")
    return x.split(2, heads, x.shape[2] // heads).move(2, 1)


def join_heads(builder: Builder, x: Tensor) -> Tensor:
    """The reverse. The heads may take up several axes."""
    x = x.move(-2, 1)
    return builder.reshape(x, (*x.shape[:2], math.prod(x.shape[2:])))


def _turned(builder: Builder, x: Tensor, cosine: Tensor, sine: Tensor, axis: int) -> Tensor:
    """The two features of each pair lie along @axis."""
    return builder.map(
        lambda own, partner, c, s, second: own * c + where(second > 0, partner, -partner) * s,
        x,
        x.slice(axis, 1, 2, -1),
        cosine,
        sine,
        positions(x.shape, axis),
    )


def rotate(builder: Builder, x: Tensor, cosine: Tensor, sine: Tensor, interleaved: bool) -> Tensor:
    """@x is [batch, head, token, size] and the others [batch, token, pair]. The rest stays."""
    pairs, size = cosine.shape[-1], x.shape[-1]
    if 2 * pairs > size:
        raise ModelError(f"it turns {2 * pairs} features, and a head has {size}")
    axis, sizes = (4, (pairs, 2)) if interleaved else (3, (2, pairs))
    turning = x.slice(3, 0, 2 * pairs).split(3, *sizes)
    cosine, sine = (t.insert(1).insert(axis).broadcast(turning.shape) for t in (cosine, sine))
    y = _turned(builder, turning, cosine, sine, axis)
    y = builder.reshape(y, (*x.shape[:3], 2 * pairs))
    return concatenate(builder, [y, x.slice(3, 2 * pairs, size - 2 * pairs)], 3)


def counting_from(builder: Builder, first: Tensor, count: Size) -> Tensor:
    """[batch, token], where each row starts at an element of @first."""
    first = builder.reshape(first, (first.count, 1))
    return builder.map(lambda a, n: cast(a, I32) + n, first, positions((1, count), 1))


def angles(builder: Builder, table: Tensor, places: Tensor, below: "Size | None" = None) -> Tensor:
    """The rows of a @table of cosines or sines. If the @places are all @below, no more is kept."""
    if below is not None:
        if not fits(below, table.shape[0]):
            raise ModelError(f"it has angles for {table.shape[0]} positions, and {below} tokens")
        table = table.slice(0, 0, min(most(below), most(table.shape[0])))
    return builder.once_a_run(("angles", table, places), lambda: take(builder, table, places, 0))


def _embed(builder: Builder, node: Node, heads: Size, tables: list[Tensor]) -> Tensor:
    x = node[0] if node[0].rank == 4 else split_heads(node[0], heads)
    pairs = (node.get("rotary_embedding_dim") or x.shape[-1]) // 2
    if pairs > tables[0].shape[-1]:
        raise ModelError(f"it turns {pairs} pairs, and has angles for {tables[0].shape[-1]}")
    cosine, sine = (table.slice(-1, 0, pairs) for table in tables)
    y = rotate(builder, x, cosine, sine, bool(node.get("interleaved")))
    return y if node[0].rank == 4 else join_heads(builder, y)


@operator("RotaryEmbedding")
def rotary_embedding(builder: Builder, node: Node) -> Tensor:
    tables = [angles(builder, t, node[3]) if node.optional(3) else t for t in node.inputs[1:3]]
    return _embed(builder, node, node.get("num_heads", 0), tables)


@operator("com.microsoft.RotaryEmbedding")
def runtime_rotary_embedding(builder: Builder, node: Node) -> Tensor:
    if node.get("is_packed_batching") or node.get("scale", 1) != 1:
        raise Unsupported("its kernel takes neither packed batches nor a scale")
    x, places = node[0], node[1]
    places = places if places.rank == 2 else counting_from(builder, places, x.shape[-2])
    heads = node.get("num_heads") or x.shape[-1] // (2 * node[2].shape[-1])
    return _embed(builder, node, heads, [angles(builder, t, places) for t in node.inputs[2:4]])


@operator("weir.Rotate", folds=False)
def spelled_out(builder: Builder, node: Node) -> Tensor:
    """See passes/patterns.py, which cannot know whether the two parts are the halves of x."""
    x, cosine, second, first, sine = (node[index] for index in range(5))
    half = x.shape[-1] // 2 if x.rank else 0
    halves = half and 2 * half == x.shape[-1] and [x.slice(-1, at, half) for at in (0, half)]
    if halves == [first, second] and broadcast_shapes(x.shape, cosine.shape, sine.shape) == x.shape:
        pairs, cosine, sine = (t.broadcast(x.shape).split(-1, 2, half) for t in (x, cosine, sine))
        return builder.reshape(_turned(builder, pairs, cosine, sine, x.rank - 1), x.shape)
    swapped = concatenate(builder, [builder.map(lambda value: -value, second), first], -1)
    return builder.map(lambda x, c, other, s: x * c + other * s, x, cosine, swapped, sine)
