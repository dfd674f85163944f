# SPDX-License-Identifier: MIT
"""
ONNX's Attention, and the steps that every attention operator is made of. They are two products and
a softmax, of which passes/attention.py makes one kernel.
"""

import math

import numpy as np

from ..builder import Builder, Function
from ..dtypes import BOOL, I32
from ..errors import ModelError, Unsupported
from ..expression import Expression, call, cast, parameter, where
from ..size import Size, shapes_agree
from ..tensor import Tensor, positions
from . import Node, operator
from .concat import concatenate
from .elementwise import is_nan
from .matmul import multiply, scaled
from .rotary import join_heads, split_heads
from .softmax import softmax


def whole_number(builder: Builder, value: Size) -> Tensor:
    return builder.known(np.array(value, object), I32)


class Scores:
    """
    Of each query against each key. Both are [batch, head, token, size], and neighbouring heads of
    the queries may share one of the keys.
    """

    def __init__(self, builder: Builder, node: Node, q: Tensor, k: Tensor) -> None:
        self.builder = builder
        self.shape = *q.shape[:3], k.shape[2]
        self.heads = k.shape[1], q.shape[1] // k.shape[1]
        self.values = multiply(builder, q.split(1, *self.heads), k.move(3, 2).insert(2))
        self.change(lambda score: scaled(score, node.get("scale") or int(q.shape[3]) ** -0.5))
        if (cap := node.get("softcap", 0)) > 0:
            self.change(lambda s: scaled(call("hyperbolic_tangent", scaled(s, 1 / cap)), cap))

    def change(self, function: Function, *others: Tensor) -> None:
        """@others broadcast to [batch, head, query, key]."""
        grouped = (each.broadcast(self.shape).split(1, *self.heads) for each in others)
        self.values = self.builder.map(function, self.values, *grouped)

    def add(self, bias: Tensor | None) -> None:
        if bias:
            self.change(lambda score, bias: score + cast(bias, score.dtype), bias)

    def keep(self, condition: Function, *others: Tensor, penalty: float = -math.inf) -> None:
        """Adds @penalty unless the @condition holds, which takes the elements of @others."""

        def masked(score: Expression, *values: Expression) -> Expression:
            lowered = parameter(penalty, score.dtype)
            return where(
                condition(*values), score, lowered if math.isinf(penalty) else score + lowered
            )

        self.change(masked, *others)

    @property
    def keys(self) -> Tensor:
        return positions(self.shape, 3)

    def for_batch(self, values: Tensor) -> Tensor:
        return self.builder.reshape(values, (values.count, 1, 1, 1))

    def keep_window(self, first: Tensor, before: int, after: int) -> None:
        """Query n stands at key @first + n, and sees so many keys on either side. -1 is all."""

        def near(query: Expression, key: Expression, first: Expression) -> Expression:
            ahead = key - query - cast(first, I32)
            low = parameter(-before if before >= 0 else -(2**31), I32)
            return (ahead >= low) & (ahead <= parameter(after if after >= 0 else 2**31 - 1, I32))

        if max(before, after) >= 0:
            self.keep(near, positions(self.shape, 2), self.keys, self.for_batch(first))

    def mix(self, v: Tensor, zero_if_masked: bool = False) -> Tensor:
        """[batch, head of the keys, head within that, query, size]"""
        weights = softmax(self.builder, self.values, -1)
        if zero_if_masked:
            weights = self.builder.map(lambda w: where(is_nan(w), 0, w), weights)
        return multiply(self.builder, weights, v.insert(2))


def with_past(builder: Builder, past: Tensor | None, new: Tensor) -> Tensor:
    return concatenate(builder, [past, new], 2) if past else new


@operator("Attention")
def attention(builder: Builder, node: Node) -> tuple[Tensor, ...]:
    q, k, v = node[0], node[1], node[2]
    if q.rank == 3:
        q = split_heads(q, node.get("q_num_heads", 0))
        k, v = (split_heads(each, node.get("kv_num_heads", 0)) for each in (k, v))
    if bool(node.optional(4)) != bool(node.optional(5)):
        raise ModelError("it has only one of past_key and past_value")
    first = whole_number(builder, node[4].shape[2] if node.optional(4) else 0)
    k, v = with_past(builder, node.optional(4), k), with_past(builder, node.optional(5), v)
    mask, lengths = node.optional(3), node.optional(6)
    short = mask and not shapes_agree(mask.shape[-1:], k.shape[2:3])
    if node.wants(3) or short or node.get("scale") == 0:
        raise Unsupported("its kernel neither gives out its scores nor pads its mask")

    scores = Scores(builder, node, q, k)
    if mask and mask.dtype == BOOL:
        scores.keep(lambda kept: kept, mask)
    else:
        scores.add(mask)
    if lengths:
        scores.keep(lambda key, n: key < cast(n, I32), scores.keys, scores.for_batch(lengths))
        first = builder.map(lambda n: cast(n, I32) - parameter(q.shape[2], I32), lengths)
    after = 0 if node.get("is_causal") else node.get("right_window_size", -1)
    scores.keep_window(first, node.get("left_window_size", -1), after)
    y = scores.mix(v, zero_if_masked=True)
    if node[0].rank == 3:
        return join_heads(builder, y), k, v
    return builder.reshape(y, (*q.shape[:3], v.shape[3])), k, v
