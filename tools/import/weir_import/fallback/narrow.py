# SPDX-License-Identifier: MIT
"""
Keeps int64 inputs and outputs on a device that has no 64-bit integers.

The compiler narrows every int64 to int32, which would change the tensors that the user passes.
So each is presented to it as pairs of 32-bit words, low word first: the same bytes.
"""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def walk(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    """@node and the nodes of its subgraphs."""
    yield node
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from walk(inner)


def _rename(graph: onnx.GraphProto, old: str, new: str) -> None:
    for outer in graph.node:
        for node in walk(outer):
            for names in (node.input, node.output):
                names[:] = [new if name == old else name for name in names]
    for initializer in graph.initializer:
        if initializer.name == old:
            initializer.name = new


def _split(graph: onnx.GraphProto, value: onnx.ValueInfoProto) -> str:
    """Turns @value into pairs of words, and returns the new name of the int64 tensor."""
    wide = f"{value.name}/weir:wide"
    _rename(graph, value.name, wide)
    value.type.tensor_type.elem_type = TensorProto.INT32
    value.type.tensor_type.shape.dim.add().dim_value = 2
    return wide


def _constant(graph: onnx.GraphProto, name: str, value: np.ndarray) -> str:
    graph.initializer.append(numpy_helper.from_array(value, name))
    return name


def _narrow_input(graph: onnx.GraphProto, value: onnx.ValueInfoProto) -> None:
    wide = _split(graph, value)
    first = _constant(graph, f"{wide}:first", np.array(0, np.int64))
    low = f"{wide}:low"
    graph.node.insert(0, helper.make_node("Gather", [value.name, first], [low], axis=-1))
    graph.node.insert(1, helper.make_node("Cast", [low], [wide], to=TensorProto.INT64))


def _widen_output(graph: onnx.GraphProto, value: onnx.ValueInfoProto) -> None:
    wide = _split(graph, value)
    last = _constant(graph, f"{wide}:last", np.array([-1], np.int64))
    zero = _constant(graph, f"{wide}:zero", np.array(0, np.int32))
    ones = _constant(graph, f"{wide}:ones", np.array(-1, np.int32))
    cast, low, negative, high = (f"{wide}:{part}" for part in ("cast", "low", "negative", "high"))
    graph.node.extend(
        [
            helper.make_node("Cast", [wide], [cast], to=TensorProto.INT32),
            helper.make_node("Unsqueeze", [cast, last], [low]),
            helper.make_node("Less", [low, zero], [negative]),
            helper.make_node("Where", [negative, ones, zero], [high]),
            helper.make_node("Concat", [low, high], [value.name], axis=-1),
        ]
    )


def narrow_boundary(graph: onnx.GraphProto) -> None:
    for values, convert in ((graph.input, _narrow_input), (graph.output, _widen_output)):
        for value in values:
            if value.type.tensor_type.elem_type == TensorProto.INT64:
                convert(graph, value)
