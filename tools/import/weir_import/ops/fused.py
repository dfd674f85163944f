# SPDX-License-Identifier: MIT
"""ONNX Runtime's operators that join a product, a convolution or a bias to an activation."""

from dataclasses import replace

from ..builder import Builder
from ..errors import ModelError
from ..expression import clamp, parameter
from ..tensor import Tensor
from . import Node, operator, operators
from .activation import ACTIVATIONS, gelu, sigmoid
from .matmul import scaled


def plain(builder: Builder, name: str, node: Node, *inputs: Tensor | None) -> Tensor:
    """What ONNX's operator @name makes of @inputs, with the attributes of @node."""
    y: Tensor = operators()[name].lower(builder, replace(node, operator=name, inputs=[*inputs]))
    return y


def added(builder: Builder, x: Tensor, *others: Tensor | None) -> Tensor:
    for other in filter(None, others):
        x = builder.map(lambda a, b: a + b, x, other.broadcast(x.shape))
    return x


def _activated(builder: Builder, node: Node, y: Tensor, attributes: dict[str, float]) -> Tensor:
    name = node.get("activation")
    if not name:
        return y
    if name not in (*ACTIVATIONS, "Tanh"):
        raise ModelError(f"weir does not know its activation {name!r}")
    return plain(builder, name, replace(node, attributes=attributes), y)


@operator("com.microsoft.FusedConv")
def fused_conv(builder: Builder, node: Node) -> Tensor:
    y = added(builder, plain(builder, "Conv", node, *node.inputs[:3]), node.optional(3))
    numbers = node.get("activation_params", ())
    if node.get("activation") == "Clip":
        return builder.map(lambda y: clamp(y, *(parameter(n, y.dtype) for n in numbers)), y)
    return _activated(builder, node, y, dict(zip(("alpha", "beta"), numbers, strict=False)))


@operator("com.microsoft.FusedGemm")
def fused_gemm(builder: Builder, node: Node) -> Tensor:
    prefix = "activation_"
    own = {n.removeprefix(prefix): v for n, v in node.attributes.items() if n.startswith(prefix)}
    return _activated(builder, node, plain(builder, "Gemm", node, *node.inputs), own)


@operator("com.microsoft.FusedMatMul", "com.microsoft.TransposeMatMul")
def fused_matmul(builder: Builder, node: Node) -> Tensor:
    def arranged(x: Tensor, side: str) -> Tensor:
        x = x.move(0, -2) if node.get(f"transBatch{side}") else x
        return x.move(-1, -2) if node.get(f"trans{side}") and x.rank > 1 else x

    y = plain(builder, "MatMul", node, arranged(node[0], "A"), arranged(node[1], "B"))
    return builder.map(lambda y: scaled(y, node.get("alpha", 1)), y)


@operator("com.microsoft.Gelu", "com.microsoft.BiasGelu", "com.microsoft.FastGelu")
def bias_gelu(builder: Builder, node: Node) -> Tensor:
    x = added(builder, node[0], node.optional(1))
    return builder.map(lambda x: gelu(x, node.operator == "FastGelu"), x)


@operator("com.microsoft.QuickGelu")
def quick_gelu(builder: Builder, node: Node) -> Tensor:
    return builder.map(lambda x: x * sigmoid(scaled(x, node.get("alpha", 1.702))), node[0])


@operator("com.microsoft.BiasSplitGelu")
def bias_split_gelu(builder: Builder, node: Node) -> Tensor:
    halves = added(builder, node[0], node[1]).split(-1, 2, node[0].shape[-1] // 2)
    return builder.map(lambda x, gate: x * gelu(gate), halves.select(-2, 0), halves.select(-2, 1))


@operator("com.microsoft.BiasAdd")
def bias_add(builder: Builder, node: Node) -> Tensor:
    return added(builder, node[0], node[1], node[2])


@operator("com.microsoft.NhwcConv")
def nhwc_conv(builder: Builder, node: Node) -> Tensor:
    x, w = node[0].move(-1, 1), node[1].move(-1, 1)
    return plain(builder, "Conv", node, x, w, node.optional(2)).move(1, -1)
