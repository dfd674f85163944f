# SPDX-License-Identifier: MIT
"""
Finds the inputs that a plan feeds itself: a decoder's caches, and what one model hands to the next.
They are known by the names that optimum and ONNX Runtime GenAI's builder give them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import onnx_ir as ir

TOTAL, PAST = "total_length", "past_length"  # the tokens in a cache, after a run and before it
CACHE_SWITCH = "use_cache_branch"  # the input by which a merged decoder takes its caches or not
_RENAMED = {"encoder_hidden_states": "last_hidden_state"}
_TOKENS = "input_ids", "decoder_input_ids", "inputs_embeds"


@dataclass(frozen=True)
class Carried:
    output: str  # that it comes from
    writers: tuple[ir.Value, ...]  # the outputs of that name which do feed it
    axis: int | None = None  # along which it grows, if it is a cache


def symbols(value: ir.Value) -> list[str]:
    """The name of each axis, or "" where it has a size or no name."""
    return [getattr(size, "value", None) or "" for size in value.shape or ()]


def counts_all_tokens(symbol: str) -> bool:
    """As the length of an attention mask does."""
    return symbol in (TOTAL, "total_sequence_length") or bool(
        re.fullmatch(r"past\w* \+ .+", symbol)
    )


def carried_inputs(graphs: Sequence[ir.Graph]) -> dict[ir.Value, Carried]:
    """A cache whose length --shape has fixed stays an input."""

    def named(name: str, among: Sequence[ir.Graph]) -> tuple[ir.Value, ...]:
        return tuple(value for graph in among for value in graph.outputs if value.name == name)

    found: dict[ir.Value, Carried] = {}
    crossing: dict[ir.Value, Carried] = {}
    for index, graph in enumerate(graphs):
        earlier = graphs[:index]
        for value in graph.inputs:
            name = str(value.name)
            present = re.sub("^past(_key_values)?", "present", name)
            axes = [axis for axis, symbol in enumerate(symbols(value)) if symbol.startswith("past")]
            if present != name and named(present, [graph]) and len(axes) == 1:
                found[value] = Carried(present, named(present, graphs), axes[0])
            elif re.match("past.*(encoder|cross)", name) and named(present, graphs):
                crossing[value] = Carried(present, named(present, graphs))
            elif writers := named(name, earlier) or named(_RENAMED.get(name, name), earlier):
                found[value] = Carried(str(writers[0].name), writers)
    return found | crossing if any(each.axis is not None for each in found.values()) else found


def tokens_of(graph: ir.Graph) -> ir.Value | None:
    """The input whose second axis counts a decoder's new tokens."""
    ranked = [value for value in graph.inputs if len(value.shape or ()) > 1]
    ranked.sort(key=lambda value: (value.name not in _TOKENS, str(value.name).startswith("past")))
    return next(iter(ranked), None)


def _depth(product: ir.Node) -> int | None:
    if product.op_type == "MatMulNBits":
        return product.attributes.get_int("K")
    weights = product.inputs[1] if product.op_type == "MatMul" else None
    return weights.const_value.shape.numpy()[0] if weights and weights.const_value else None


def head_sizes(graph: ir.Graph) -> dict[str, int]:
    """By the names that caches give them. The product after an attention takes all its heads."""
    found = {}
    for node in (node for node in graph if node.op_type == "GroupQueryAttention"):
        depth = next(filter(None, map(_depth, node.outputs[0].consumers())), None)
        heads = node.attributes.get_int("num_heads")
        for cache in node.inputs[3:5]:
            if cache and depth and heads and (name := "".join(symbols(cache)[3:])):
                found[name] = depth // heads
    return found
