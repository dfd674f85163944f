# SPDX-License-Identifier: MIT
"""ONNX Runtime's normalisations, which take in the sum before them."""

import numpy as np

from ..builder import Builder
from ..dtypes import F32, I32
from ..errors import ModelError
from ..expression import cast, where
from ..size import fits
from ..tensor import Tensor, constant
from . import Node, operator
from .activation import sigmoid
from .fused import added
from .gather import take
from .norm import affine, normalise, statistics
from .reduce import reduce_axes


@operator("com.microsoft.SkipLayerNormalization", "com.microsoft.SkipSimplifiedLayerNormalization")
def skip_norm(builder: Builder, node: Node) -> tuple[Tensor | None, ...]:
    centred, epsilon = node.operator == "SkipLayerNormalization", node.get("epsilon", 1e-12)
    shift, bias = (node.optional(3), node.optional(4)) if centred else (None, node.optional(3))
    total = added(builder, node[0], bias, node[1])
    y = affine(builder, normalise(builder, total, [-1], epsilon, centred), node[2], shift)
    if not (node.wants(1) or node.wants(2)):
        return y, None, None, total
    centre, scale = statistics(builder, total, [-1], epsilon, centred)
    extras = (
        builder.map(lambda v: cast(v, F32), t.broadcast(scale.shape)) for t in (centre, scale)
    )
    return y, *extras, total


@operator("com.microsoft.EmbedLayerNormalization")
def embed_norm(builder: Builder, node: Node) -> tuple[Tensor, ...]:
    (batch, length), mask = node[0].shape, node.optional(7)
    if not node.optional(8) and not fits(length, node[3].shape[0]):
        raise ModelError(f"it has {node[3].shape[0]} positions, and its input {length} tokens")
    total = added(
        builder,
        take(builder, node[2], node[0], 0),
        take(builder, node[3], node[8], 0) if node.optional(8) else node[3].slice(0, 0, length),
        take(builder, node[4], node[1], 0) if node.optional(1) else None,
    )
    y = normalise(builder, total, [-1], node.get("epsilon", 1e-12))
    lengths = constant(np.zeros((), I32)).broadcast([batch])
    if mask:
        counts = reduce_axes(builder, "add", [1], lambda m: where(m.equals(1), m, 0), mask)
        lengths = counts.select(1, 0)
    return affine(builder, y, node[5], node[6]), lengths, total


@operator("com.microsoft.GroupNorm", "com.microsoft.SkipGroupNorm")
def group_norm(builder: Builder, node: Node) -> tuple[Tensor, Tensor]:
    last, groups, skip = node.get("channels_last", 1), node.get("groups"), node.optional(3)
    x = node[0] if last else node[0].move(1, -1)
    if skip:
        skip = skip.insert(1).insert(1) if skip.rank == 2 else skip if last else skip.move(1, -1)
    total = added(builder, x, skip, node.optional(4))
    sizes = groups, x.shape[-1] // groups
    grouped = total.split(-1, *sizes).move(-2, 1)
    y = normalise(builder, grouped, range(2, grouped.rank), node.get("epsilon", 1e-5))
    y = builder.map(
        lambda y, gain, shift: y * cast(gain, y.dtype) + cast(shift, y.dtype),
        y.move(1, -2),
        node[1].split(0, *sizes),
        node[2].split(0, *sizes),
    )
    y = builder.map(lambda y: y * sigmoid(y), y) if node.get("activation") else y
    y = builder.reshape(y, x.shape)
    return (y, total) if last else (y.move(-1, 1), total.move(-1, 1))
