# SPDX-License-Identifier: MIT
"""
On an x86 processor without VNNI, ONNX Runtime adds the products of unsigned and signed bytes in
pairs, which saturate at 16 bits. With unsigned bytes on both sides it is exact on any processor.
"""

from collections.abc import Mapping

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# The inputs that are the activation and its zero point, and the same for each of the weights.
_PRODUCTS: dict[str, tuple[tuple[int, ...], list[tuple[int, int]]]] = {
    "ConvInteger": ((0, 2), [(1, 3)]),
    "DynamicQuantizeLSTM": ((), [(1, 9), (2, 11)]),
    "DynamicQuantizeMatMul": ((), [(1, 3)]),
    "MatMulInteger": ((0, 2), [(1, 3)]),
    "MatMulIntegerToFloat": ((0, 4), [(1, 5)]),
    "QAttention": ((0, 6), [(1, 7)]),
    "QGemm": ((0, 2), [(3, 5)]),
    "QLinearConv": ((0, 2), [(3, 5)]),
    "QLinearMatMul": ((0, 2), [(3, 5)]),
}


def _constant(name: str, value: np.generic) -> onnx.NodeProto:
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(np.array(value)))


def _moved(source: str, name: str) -> list[onnx.NodeProto]:
    """Nodes that make @name of @source + 128. An absent one is 0."""
    if not source:
        return [_constant(name, np.uint8(128))]
    return [
        _constant(f"{name}.128", np.int32(128)),
        helper.make_node("Cast", [source], [f"{name}.wide"], to=TensorProto.INT32),
        helper.make_node("Add", [f"{name}.wide", f"{name}.128"], [f"{name}.sum"]),
        helper.make_node("Cast", [f"{name}.sum"], [name], to=TensorProto.UINT8),
    ]


def _rewrite(graph: onnx.GraphProto, outer: Mapping[str, int]) -> bool:
    types = {**outer, **{value.name: value.type.tensor_type.elem_type for value in graph.input}}
    types |= {weight.name: weight.data_type for weight in graph.initializer}
    changed, added = False, []
    for place, node in enumerate(graph.node):
        for attribute in node.attribute:
            changed |= attribute.HasField("g") and _rewrite(attribute.g, types)
            if node.op_type == "Constant" and attribute.HasField("t"):
                types[node.output[0]] = attribute.t.data_type
        activation, weights = _PRODUCTS.get(node.op_type, ((), []))
        signed = {n for n, name in enumerate(node.input) if types.get(name) == TensorProto.INT8}
        for pair in weights:
            if signed.isdisjoint(activation) and not signed.isdisjoint(pair):
                node.input.extend([""] * (pair[1] + 1 - len(node.input)))
                for index in pair:
                    name = f"{node.output[0]} (unsigned input {index})"
                    added += [(place, each) for each in _moved(node.input[index], name)]
                    node.input[index] = name
    for place, node in reversed(added):
        graph.node.insert(place, node)
    return changed or bool(added)


def with_unsigned_weights(model: onnx.ModelProto) -> onnx.ModelProto | None:
    """A copy that computes the same, or None if the model has no such product."""
    nested = any(each.HasField("g") for node in model.graph.node for each in node.attribute)
    if not nested and not any(node.op_type in _PRODUCTS for node in model.graph.node):
        return None
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    return copy if _rewrite(copy.graph, {}) else None
