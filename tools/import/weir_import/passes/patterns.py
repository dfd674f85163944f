# SPDX-License-Identifier: MIT
"""Rewrites runs of ONNX nodes that one kernel computes faster, or with less rounding."""

from collections.abc import Sequence

import numpy as np
import onnx_ir as ir

from ..dtypes import F16, F32, F64, I8, U8, Array
from ..model import node_names


def _constant(value: ir.Value | None) -> Array | None:
    return value.const_value.numpy() if value and value.const_value else None


def _input(node: ir.Node, index: int) -> ir.Value | None:
    return node.inputs[index] if index < len(node.inputs) else None


def _scalar(value: ir.Value | None) -> float | None:
    values = _constant(value)
    return float(values.item()) if values is not None and values.shape in ((), (1,)) else None


def _source(value: ir.Value | None, operator: str, readers: int = 1) -> ir.Node | None:
    """The node that makes @value, if it is an @operator and the pattern alone reads its result."""
    node = value.producer() if value else None
    if not value or not node or node.domain or node.op_type != operator:
        return None
    return node if len(value.uses()) == readers and not value.is_graph_output() else None


def _replace(
    nodes: Sequence[ir.Node], operator: str, inputs: Sequence[object], **attributes: object
) -> None:
    """Puts one node in the place of @nodes, the last of which gave their result."""
    last, graph = nodes[-1], nodes[-1].graph
    assert graph is not None
    values = [
        ir.Value(const_value=ir.tensor(each)) if isinstance(each, np.ndarray) else each
        for each in inputs
    ]
    domain, _, name = operator.rpartition(".")
    node = ir.node(name, values, attributes, domain=domain, name=nodes[0].name)  # type: ignore[arg-type]
    node.meta["nodes"] = [name for each in nodes for name in node_names(each)]
    ir.convenience.replace_nodes_and_values(graph, last, nodes, [node], last.outputs, node.outputs)


def _pad_into_conv(conv: ir.Node) -> None:
    pad = _source(conv.inputs[0], "Pad")
    if not pad or _input(pad, 3) or pad.attributes.get_string("mode", "constant") != "constant":
        return
    amounts, zero = _constant(pad.inputs[1]), not _input(pad, 2) or _scalar(pad.inputs[2]) == 0
    if (
        amounts is None
        or not zero
        or conv.attributes.get_string("auto_pad", "NOTSET") not in ("NOTSET", "VALID")
    ):
        return
    ends = amounts.reshape(2, -1)
    if (ends < 0).any() or ends[:, :2].any():
        return
    own = np.array(conv.attributes.get_ints("pads") or 0)
    attributes = {**conv.attributes, "pads": (ends[:, 2:].ravel() + own).tolist()}
    attributes.pop("auto_pad", None)
    _replace([pad, conv], "Conv", [pad.inputs[0], *conv.inputs[1:]], **attributes)


def _batch_norm_into_conv(norm: ir.Node) -> None:
    conv = _source(norm.inputs[0], "Conv")
    if not conv or norm.attributes.get_int("training_mode") or len(norm.outputs) > 1:
        return
    given = [_constant(value) for value in (*norm.inputs[1:], *conv.inputs[1:]) if value]
    arrays = [each for each in given if each is not None]
    if len(arrays) < len(given) or len({len(each) for each in arrays}) > 1:
        return
    gain, shift, centre, variance, weights, *bias = (each.astype(F64) for each in arrays)
    scale = gain / np.sqrt(variance + norm.attributes.get_float("epsilon", 1e-5))
    folded = (weights.T * scale).T, (sum(bias) - centre) * scale + shift
    inputs = [conv.inputs[0], *(each.astype(arrays[4].dtype) for each in folded)]
    _replace([conv, norm], "Conv", inputs, **conv.attributes)


def _mean_of_rows(value: ir.Value | None) -> ir.Node | None:
    node = _source(value, "ReduceMean")
    if not node or not node.attributes.get_int("keepdims", 1):
        return None
    axes = _constant(node.inputs[1]) if _input(node, 1) else node.attributes.get_ints("axes")
    return node if axes is not None and list(axes) == [-1] else None


def _deviation(value: ir.Value | None, x: ir.Value | None) -> tuple[list[ir.Node], float] | None:
    """The nodes and the epsilon that make @value, if it is the root mean square of @x's rows."""
    root = _source(value, "Sqrt")
    add = _source(root.inputs[0], "Add") if root else None
    variance = _mean_of_rows(add.inputs[0]) if add else None
    square = _source(variance.inputs[0], "Pow") if variance else None
    if not (root and add and variance and square) or square.inputs[0] is not x:
        return None
    epsilon = _scalar(add.inputs[1])
    if epsilon is None or _scalar(square.inputs[1]) != 2:
        return None
    return [square, variance, add, root], epsilon


def _layer_norm(divide: ir.Node) -> None:
    """As exporters spell it before opset 17. Its squares would overflow f16."""
    found = _deviation(divide.inputs[1], divide.inputs[0])
    subtract = _source(divide.inputs[0], "Sub", readers=2)
    centre = _mean_of_rows(subtract.inputs[1]) if subtract else None
    if found and subtract and centre and centre.inputs[0] is subtract.inputs[0]:
        nodes = [centre, subtract, *found[0], divide]
        _replace(nodes, "weir.Standardise", [centre.inputs[0]], epsilon=found[1])


def _rms_norm(multiply: ir.Node) -> None:
    """As PyTorch's exporters spell it before opset 23."""
    x, factor = multiply.inputs[:2]
    inverse = _source(factor, "Reciprocal") or _source(factor, "Div")
    if not inverse or (inverse.op_type == "Div" and _scalar(inverse.inputs[0]) != 1):
        return
    if found := _deviation(inverse.inputs[-1], x):
        nodes = [*found[0], inverse, multiply]
        _replace(nodes, "weir.Standardise", [x], epsilon=found[1], centred=0)


def _rotary(add: ir.Node) -> None:
    """x * cosine + [-second half, first half] * sine, as transformers spells it."""
    straight, crossed = (_source(value, "Mul") for value in add.inputs[:2])
    swapped = _source(crossed.inputs[0], "Concat") if crossed else None
    negate = _source(swapped.inputs[0], "Neg") if swapped and len(swapped.inputs) == 2 else None
    if straight and crossed and swapped and negate and swapped.attributes.get_int("axis") == -1:
        inputs = [*straight.inputs, negate.inputs[0], swapped.inputs[1], crossed.inputs[1]]
        _replace([straight, negate, swapped, crossed, add], "weir.Rotate", inputs)


def _scaled_bytes(multiply: ir.Node) -> None:
    """Weights that were quantised without DequantizeLinear, which folding would make floats."""
    for weights, scale in multiply.inputs, multiply.inputs[::-1]:
        cast, scales = _source(weights, "Cast"), _constant(scale)
        values = _constant(cast.inputs[0]) if cast else None
        if not cast or values is None or scales is None or values.dtype not in (I8, U8):
            continue
        sizes = zip(scales.shape[::-1], values.shape[::-1], strict=False)
        fits = scales.ndim <= values.ndim and all(size in (1, own) for size, own in sizes)
        if fits and scales.dtype in (F16, F32):
            _replace([cast, multiply], "weir.Dequantise", [cast.inputs[0], scale])
            return


_PATTERNS = [
    ("Mul", _scaled_bytes),
    ("Mul", _rms_norm),
    ("Add", _rotary),
    ("Conv", _pad_into_conv),
    ("BatchNormalization", _batch_norm_into_conv),
    ("Div", _layer_norm),
]


def rewrite_patterns(model: ir.Model) -> None:
    for node in list(model.graph):
        for operator, rewrite in _PATTERNS:
            if node.graph and (node.domain, node.op_type) == ("", operator) and node.inputs[1:]:
                rewrite(node)
