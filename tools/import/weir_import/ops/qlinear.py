# SPDX-License-Identifier: MIT
"""
The QLinear operators, and ONNX Runtime's other quantised products. Each is its float operator
between a dequantisation and a quantisation, of which products make integer arithmetic again.
"""

import math
from dataclasses import replace

from ..builder import Builder
from ..expression import cast
from ..tensor import Tensor, constant
from . import Node, operator, operators
from .quantise import quantise_dynamically
from .quantised import Scaling, dequantise, quantise, scaling


def _real(builder: Builder, node: Node, index: int, axis: int = 1) -> Tensor:
    """The input @index, which its scale and its zero point follow."""
    return _dequantised(builder, node[index], node[index + 1], node.optional(index + 2), axis)


def _dequantised(
    builder: Builder, x: Tensor, scale: Tensor, zero: Tensor | None, axis: int
) -> Tensor:
    return dequantise(builder, x, scaling(x, scale, zero, x.dtype, axis))


def _bytes(builder: Builder, y: Tensor, node: Node, index: int) -> Tensor:
    """@y by the scale at the input @index, and the zero point after it."""
    like = next(each for each in node.inputs if each and each.dtype.itemsize == 1)
    return quantise(builder, y, scaling(y, node[index], node.optional(index + 1), like.dtype))


def _outputs(builder: Builder, node: Node, name: str, *inputs: Tensor | None) -> tuple[Tensor, ...]:
    """Those of the operator @name, with the attributes of @node."""
    changed = replace(node, operator=name.rpartition(".")[2], inputs=list(inputs))
    result = operators()[name].lower(builder, changed)
    return result if isinstance(result, tuple) else (result,)


def _apply(builder: Builder, node: Node, name: str, *inputs: Tensor | None) -> Tensor:
    return _outputs(builder, node, name, *inputs)[0]


def _bias(builder: Builder, bias: Tensor | None, x_scale: Tensor, w_scale: Tensor) -> Tensor | None:
    """One that counts in the steps of the sums."""
    if not bias:
        return None
    if bias.is_constant and x_scale.is_constant and w_scale.is_constant:
        return constant((bias.array * (x_scale.array * w_scale.array)).astype(x_scale.dtype))
    return builder.map(lambda b, x, w: cast(b, x.dtype) * (x * w), bias, x_scale, w_scale)


@operator("QLinearConv", "com.microsoft.QLinearConv")
def qlinear_conv(builder: Builder, node: Node) -> Tensor:
    x, last = _real(builder, node, 0), node.get("channels_last")
    bias = _bias(builder, node.optional(8), node[1], node[4])
    y = _apply(
        builder, node, "Conv", x.move(-1, 1) if last else x, _real(builder, node, 3, 0), bias
    )
    return _bytes(builder, y.move(1, -1) if last else y, node, 6)


@operator("QLinearMatMul")
def qlinear_matmul(builder: Builder, node: Node) -> Tensor:
    y = _apply(builder, node, "MatMul", _real(builder, node, 0, -2), _real(builder, node, 3, -1))
    return _bytes(builder, y, node, 6)


@operator("com.microsoft.QGemm")
def qgemm(builder: Builder, node: Node) -> Tensor:
    x, w = _real(builder, node, 0), _real(builder, node, 3, 0 if node.get("transB") else 1)
    node = replace(node, attributes=node.attributes | {"beta": node.get("alpha", 1)})
    y = _apply(builder, node, "Gemm", x, w, _bias(builder, node.optional(6), node[1], node[4]))
    return _bytes(builder, y, node, 7) if node.optional(7) else y


def _plus(builder: Builder, y: Tensor, bias: Tensor | None) -> Tensor:
    return builder.map(lambda a, b: a + b, y, bias) if bias else y


@operator("com.microsoft.MatMulIntegerToFloat")
def matmul_integer_to_float(builder: Builder, node: Node) -> Tensor:
    x = _dequantised(builder, node[0], node[2], node.optional(4), -2)
    w = _dequantised(builder, node[1], node[3], node.optional(5), -1)
    return _plus(builder, _apply(builder, node, "MatMul", x, w), node.optional(6))


@operator("com.microsoft.DynamicQuantizeMatMul")
def dynamic_quantize_matmul(builder: Builder, node: Node) -> Tensor:
    x = _dequantised(builder, *quantise_dynamically(builder, node[0]), 0)
    y = _apply(builder, node, "MatMul", x, _real(builder, node, 1, -1))
    return _plus(builder, y, node.optional(4))


@operator("com.microsoft.QLinearAdd", "com.microsoft.QLinearMul")
def qlinear_binary(builder: Builder, node: Node) -> Tensor:
    sides = _real(builder, node, 0), _real(builder, node, 3)
    return _bytes(
        builder, _apply(builder, node, node.operator.removeprefix("QLinear"), *sides), node, 6
    )


@operator(
    "com.microsoft.QLinearAveragePool",
    "com.microsoft.QLinearGlobalAveragePool",
    "com.microsoft.QLinearLeakyRelu",
    "com.microsoft.QLinearSigmoid",
)
def qlinear_unary(builder: Builder, node: Node) -> Tensor:
    x, last = _real(builder, node, 0), node.get("channels_last")
    y = _apply(builder, node, node.operator.removeprefix("QLinear"), x.move(-1, 1) if last else x)
    return _bytes(builder, y.move(1, -1) if last else y, node, 3)


@operator("com.microsoft.QLinearSoftmax")
def qlinear_softmax(builder: Builder, node: Node) -> Tensor:
    x = rows = _real(builder, node, 0)
    if node.get("opset") < 13:  # the axes from "axis" on were then one
        rows = builder.reshape(
            x, (*x.shape[: node.get("axis", -1)], math.prod(x.shape[node.get("axis", -1) :]))
        )
        node = replace(node, attributes={})
    return _bytes(
        builder, builder.reshape(_apply(builder, node, "Softmax", rows), x.shape), node, 3
    )


@operator("com.microsoft.QLinearConcat")
def qlinear_concat(builder: Builder, node: Node) -> Tensor:
    parts = (_real(builder, node, index) for index in range(2, len(node.inputs), 3))
    return _bytes(builder, _apply(builder, node, "Concat", *parts), node, 0)


@operator("com.microsoft.QLinearWhere")
def qlinear_where(builder: Builder, node: Node) -> Tensor:
    y = _apply(builder, node, "Where", node[0], _real(builder, node, 1), _real(builder, node, 4))
    return _bytes(builder, y, node, 7)


@operator("com.microsoft.QAttention")
def qattention(builder: Builder, node: Node) -> tuple[Tensor, ...]:
    x = _dequantised(builder, node[0], node[3], node.optional(6), 0)
    w = _dequantised(builder, node[1], node[4], node.optional(7), -1)
    others = node[2], node.optional(5), node.optional(8)
    return _outputs(builder, node, "com.microsoft.Attention", x, w, *others)


@operator("com.microsoft.DynamicQuantizeLSTM")
def dynamic_quantize_lstm(builder: Builder, node: Node) -> tuple[Tensor, ...]:
    """The weights stay bytes. The activations, which ONNX Runtime rounds too, stay floats."""

    def weights(index: int, at: int) -> Tensor:
        ways = node[index].shape[0]
        scale, zero = (
            builder.reshape(node[n], (ways, 1, node[n].count // ways)) for n in (at, at + 1)
        )
        return dequantise(builder, node[index], Scaling(scale, zero)).move(1, 2)

    return _outputs(
        builder, node, "LSTM", node[0], weights(1, 8), weights(2, 10), *node.inputs[3:8]
    )
