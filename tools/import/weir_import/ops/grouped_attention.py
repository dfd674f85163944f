# SPDX-License-Identifier: MIT
"""ONNX Runtime's GroupQueryAttention, which turns its queries and keys and fills its own cache."""

import numpy as np

from ..builder import Builder
from ..dtypes import I32
from ..errors import ModelError, Unsupported
from ..expression import Expression, cast, load, minimum, parameter, where
from ..launch import Formula, Launch, Operand
from ..size import Size, agree, fits, larger, shapes_agree
from ..tensor import QUAD, Tensor, constant, divide_up, positions
from . import Node, operator
from .attention import Scores, whole_number, with_past
from .fused_attention import refuse
from .rotary import angles, counting_from, join_heads, rotate, split_heads
from .views import split_into


def _append(builder: Builder, new: Tensor, first: Tensor, cache: Tensor) -> None:
    """Both are [batch, head, token, size]. Each text's @new tokens go from its @first place on."""
    batch, heads, tokens, size = new.shape
    ranks, quads = (2, 1, 1), divide_up(size, QUAD)
    firsts = builder.reshape(first, (first.count, 1)).broadcast((batch, heads))
    launch = Launch(
        "append",
        inputs={"x": Operand(new, ranks)},
        outputs={"y": Operand(cache, ranks)},
        formulas={"first": Formula(firsts.shape, (2,), width=1, value=load(firsts))},
        sizes={"heads": batch * heads, "tokens": tokens, "quads": quads, "places": cache.shape[2]},
        work=32 * new.count,
    )
    launch.cover(batch * heads * tokens * quads)
    builder.launch(launch)


def _grown_copy(builder: Builder, past: Tensor, first: Tensor, size: Size) -> Tensor:
    """A cache of @size tokens: those of @past before @first, and then zeros."""
    shape = *past.shape[:2], size, past.shape[3]
    zeros = constant(np.zeros((), past.dtype)).broadcast(shape)
    return builder.map(
        lambda old, place, first: where(place < first, old, 0),
        with_past(builder, past, zeros.slice(2, 0, size - past.shape[2])),
        positions(shape, 2),
        builder.reshape(first, (first.count, 1, 1, 1)),
        to=builder.empty(shape, past.dtype),
    )


def _cached(builder: Builder, past: Tensor, new: Tensor, first: Tensor, total: Size) -> Tensor:
    if not shapes_agree((*past.shape[:2], past.shape[3]), (*new.shape[:2], new.shape[3])):
        raise ModelError(f"a cache of {[*past.shape]} does not suit tokens of {[*new.shape]}")
    cache = builder.caches.pop(past, None)
    if not cache or not agree(cache.shape[2], total):
        cache = _grown_copy(builder, past, first, larger(total, past.shape[2]))
    _append(builder, new, first, cache)
    return cache


def _heads(node: Node) -> list[Tensor]:
    counts = [node.get("num_heads"), *[node.get("kv_num_heads")] * 2]
    if node.optional(1):
        return [split_heads(node[index], count) for index, count in enumerate(counts)]
    return list(split_into(split_heads(node[0], sum(counts)), 1, counts))


def _if_prompt(earlier: Size, prompt: Expression | int, otherwise: Expression) -> Expression:
    return where(parameter(earlier, I32).equals(0), prompt, otherwise)


def _first_places(builder: Builder, last: Tensor, count: Size, total: Size) -> Tensor:
    """A prompt starts at 0, and is padded at its end. Later tokens end at the place @last."""

    def first(last: Expression) -> Expression:
        return _if_prompt(total - count, 0, last - parameter(count - 1, I32))

    if count == total:
        return builder.once("the start", lambda: whole_number(builder, 0))
    return builder.once_a_run(("first", last, count, total), lambda: builder.map(first, last))


def _places(
    builder: Builder, given: Tensor | None, first: Tensor, count: Size, total: Size
) -> Tensor:
    """Of a prompt's @given positions only the very first counts."""
    if not given:
        return counting_from(builder, first, count)
    counted = counting_from(builder, given.select(0, 0).select(0, 0), count)
    return builder.map(lambda a, b: _if_prompt(total - count, a, cast(b, I32)), counted, given)


def _last_keys(builder: Builder, first: Tensor, last: Tensor, count: Size) -> Tensor:
    """That each of @count queries sees, as [batch, 1, query, 1]. A lone one sees all."""
    first, last = (builder.reshape(each, (each.count, 1, 1, 1)) for each in (first, last))
    if count == 1:
        return last
    query = positions((count, 1), 0)
    return builder.map(lambda first, last, n: minimum(first + n, last), first, last, query)


@operator("com.microsoft.GroupQueryAttention")
def group_query_attention(builder: Builder, node: Node) -> tuple[Tensor, ...]:
    others = ["sliding_window_cache", "kv_cache_bit_width"]
    refuse(node, others, [*range(11, len(node.inputs))], [3])
    if node.get("smooth_softmax") == 1:
        raise Unsupported("its kernel does without the attribute smooth_softmax")
    q, k, v = _heads(node)
    count, last, past = q.shape[2], node[5], node.optional(3)
    (total,) = node.sizes(6) if past else [count]
    if not fits(count, total) or not agree(k.shape[2], count):
        raise ModelError(f"it has {count} queries, {k.shape[2]} new keys and {total} in all")
    first = _first_places(builder, last, count, total)
    if node.get("do_rotary"):
        key = node.optional(9), first, count, total
        places = builder.once_a_run(("places", *key), lambda: _places(builder, *key))
        cosine, sine = (angles(builder, node[i], places, None if key[0] else total) for i in (7, 8))
        interleaved = bool(node.get("rotary_interleaved"))
        q, k = (rotate(builder, each, cosine, sine, interleaved) for each in (q, k))
    if past:
        k, v = _cached(builder, past, k, first, total), _cached(builder, node[4], v, first, total)

    ends = _last_keys(builder, first, last, count if node.get("causal", 1) else 1)
    scores = Scores(builder, node, q, k.slice(2, 0, total))
    scores.add(node.optional(10))
    scores.keep(lambda key, end: key <= end, scores.keys, ends)
    scores.keep_window(first, max(node.get("local_window_size", -1) - 1, -1), -1)
    return join_heads(builder, scores.mix(v.slice(2, 0, total), zero_if_masked=True)), k, v
