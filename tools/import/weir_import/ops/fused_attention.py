# SPDX-License-Identifier: MIT
"""ONNX Runtime's Attention and MultiHeadAttention."""

from ..builder import Builder
from ..errors import Unsupported
from ..tensor import Tensor
from . import Node, operator
from .attention import Scores, whole_number, with_past
from .concat import concatenate
from .fused import added
from .matmul import multiply
from .rotary import join_heads, split_heads
from .views import split_into


def refuse(node: Node, attributes: list[str], inputs: list[int], outputs: list[int]) -> None:
    """What is named here would change the result, and has no kernel."""
    found = [f"the attribute {name}" for name in attributes if node.get(name)]
    found += [f"input {index}" for index in inputs if node.optional(index)]
    found += [f"output {index}" for index in outputs if node.wants(index)]
    if found:
        raise Unsupported(f"its kernel does without {' and '.join(found)}")


def _mask(node: Node, scores: Scores, mask: Tensor) -> None:
    batch, penalty = scores.shape[0], node.get("mask_filter_value", -10000)
    if mask.rank in (2, 3):
        mask = mask.insert(1) if mask.rank == 3 else mask.insert(1).insert(1)
        scores.keep(lambda kept: kept > 0, mask, penalty=penalty)
    elif mask.shape in ((batch,), (2 * batch,)):
        ends = scores.for_batch(mask.slice(0, 0, batch))
        starts = (
            mask.slice(0, batch, batch) if mask.count != batch else whole_number(scores.builder, 0)
        )
        scores.keep(
            lambda key, start, end: (key >= start) & (key < end),
            scores.keys,
            scores.for_batch(starts),
            ends,
            penalty=penalty,
        )
    else:
        raise Unsupported(f"its kernel takes no mask of the shape {[*mask.shape]}")


def _attend(
    builder: Builder, node: Node, qkv: list[Tensor], mask: Tensor | None, past: Tensor | None
) -> Tensor:
    q, k, v = qkv
    scores = Scores(builder, node, q, k)
    scores.add(node.optional(5))
    if mask:
        _mask(node, scores, mask)
    if node.get("unidirectional") and q.shape[2] != 1:
        scores.keep_window(whole_number(builder, past.shape[-2] if past else 0), -1, 0)
    return join_heads(builder, scores.mix(v))


@operator("com.microsoft.Attention")
def attention(builder: Builder, node: Node) -> tuple[Tensor, ...]:
    refuse(node, ["do_rotary", "past_present_share_buffer"], [], [])
    sizes = list(node.get("qkv_hidden_sizes") or [node[1].shape[1] // 3] * 3)
    projected = split_into(multiply(builder, node[0], node[1], node.optional(2)), 2, sizes)
    q, k, v = (split_heads(each, node.get("num_heads")) for each in projected)
    if past := node.optional(4):
        k, v = with_past(builder, past.select(0, 0), k), with_past(builder, past.select(0, 1), v)
    y = _attend(builder, node, [q, k, v], node.optional(3), past)
    return (y, concatenate(builder, [k.insert(0), v.insert(0)], 0)) if node.wants(1) else (y,)


@operator("com.microsoft.MultiHeadAttention")
def multi_head_attention(builder: Builder, node: Node) -> tuple[Tensor, ...]:
    refuse(node, [], [8, 9], [3])
    heads, bias = node.get("num_heads"), node.optional(3)
    qkv: list[Tensor] = []
    ready = []  # whether each came with its heads apart, and so with its bias
    for given in filter(None, node.inputs[:3]):
        if given.rank == 5:  # [batch, token, head, which, size]
            parts = [given.select(3, n).move(2, 1) for n in range(given.shape[3])]
        else:
            parts = [given if given.rank == 4 else split_heads(given, heads)]
        qkv += parts
        ready += [given.rank == 4] * len(parts)
    if bias:
        biases = split_into(bias, 0, [heads * each.shape[3] for each in qkv])
        qkv = [
            x if done else added(builder, x, part.split(0, heads, 1, x.shape[3]))
            for x, part, done in zip(qkv, biases, ready, strict=True)
        ]
    q, k, v = qkv
    k, v = with_past(builder, node.optional(6), k), with_past(builder, node.optional(7), v)
    return _attend(builder, node, [q, k, v], node.optional(4), node.optional(6)), k, v
