# SPDX-License-Identifier: MIT
"""Brings a model to a recent opset with ONNX's converter, and mends what that gets wrong."""

import itertools
import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnx_ir as ir
import onnx_ir.passes.common

log = logging.getLogger(__name__)

MIN_OPSET = 17  # operators are lowered from this opset on
_HIDDEN = "weir.hidden"  # the converter passes over the nodes of other domains
_SHAPING_SIZE = 64  # elements; no larger constant decides a shape
_numbers = itertools.count()


def _insert(before: ir.Node, operator: str, *inputs: object, **attributes: Any) -> ir.Value:
    """The result of a new node. Arrays among its @inputs become constants."""
    values = []
    for each in inputs:
        if isinstance(each, np.ndarray):
            each = _insert(before, "Constant", value=ir.tensor(each))
        assert each is None or isinstance(each, ir.Value)
        values.append(each)
    result = ir.Value(name=f"{before.outputs[0].name}/weir.{next(_numbers)}")
    before.prepend(ir.node(operator, values, attributes, outputs=[result], name=before.name or ""))
    return result


def _become(node: ir.Node, operator: str, *inputs: ir.Value | None, **attributes: str) -> None:
    node.op_type = operator
    node.resize_inputs(len(inputs))
    for index, value in enumerate(inputs):
        node.replace_input_with(index, value)
    node.attributes.clear()
    node.attributes.update({name: ir.AttrString(name, text) for name, text in attributes.items()})


def _hardmax(node: ir.Node) -> None:
    """It used to take all the axes from its own on as one."""
    x = node.inputs[0]
    rows = _insert(node, "Flatten", x, axis=node.attributes.get_int("axis", 1))
    _become(node, "Reshape", _insert(node, "Hardmax", rows), _insert(node, "Shape", x))


def _resize(node: ir.Node) -> None:
    """It used to align the first corners, and to round down when growing but up when shrinking."""
    x, *given = node.inputs
    listed = np.array(node.attributes.get_floats("scales") or [], np.float32)
    scales = given[0] if given else _insert(node, "Identity", listed)
    known = scales.const_value if scales else None
    mode = node.attributes.get_string("mode", "nearest").replace("bilinear", "linear")
    style = {"mode": mode, "coordinate_transformation_mode": "asymmetric"}
    if node.op_type == "Resize" and mode == "nearest" and not (known and known.numpy().min() >= 1):
        one = np.array(1, np.float32)
        shrinking, scales = (_insert(node, bound, scales, one) for bound in ("Min", "Max"))
        x = _insert(node, "Resize", x, None, shrinking, **style, nearest_mode="ceil")
    _become(node, "Resize", x, None, scales, **style, nearest_mode="floor")


def _clip(node: ir.Node) -> None:
    """The converter makes its bounds f32, whatever its input is."""
    x = node.inputs[0]
    bounds = (node.attributes.get_float(name) for name in ("min", "max"))
    values = [b if b is None else _insert(node, "CastLike", np.array(b, "f4"), x) for b in bounds]
    _become(node, "Clip", x, *values)


def _pad(node: ir.Node) -> None:
    """As for Clip."""
    x, attributes = node.inputs[0], node.attributes
    pads = np.array(attributes.get_ints("pads") or attributes.get_ints("paddings") or [], np.int64)
    filler = _insert(node, "CastLike", np.array(attributes.get_float("value", 0), "f4"), x)
    mode = attributes.get_string("mode", "constant")
    _become(node, "Pad", x, _insert(node, "Identity", pads), filler, mode=mode)


def _batch_norm(node: ir.Node) -> None:
    """With spatial=0 it has a gain and so on for each element of an image."""
    x, rest = node.inputs[0], np.array([-1], np.int64)
    values = [_insert(node, "Reshape", value, rest) for value in node.inputs[1:]]
    sizes = np.zeros(1, np.int64), _insert(node, "Shape", values[0]), rest
    rows = _insert(node, "Reshape", x, _insert(node, "Concat", *sizes, axis=0))
    epsilon = node.attributes.get_float("epsilon", 1e-5)
    y = _insert(node, "BatchNormalization", rows, *values, epsilon=epsilon)
    _become(node, "Reshape", y, _insert(node, "Shape", x))


def _unchanged(node: ir.Node) -> None:
    pass


def _rewrite(node: ir.Node, opset: int) -> Callable[[ir.Node], None] | None:
    """What brings @node to MIN_OPSET, where the converter fails to."""
    if not onnx.defs.has(node.op_type, opset):
        return _unchanged  # it is newer than the model says, or refused later with any others
    match node.op_type:
        case "BatchNormalization" if node.attributes.get_int("spatial") == 0:
            return _batch_norm
        case "Clip" | "Pad" if opset < 11:
            return _clip if node.op_type == "Clip" else _pad
        case "Scan" if opset < 9:
            raise ValueError("Scan had another meaning before opset 9, which onnx cannot convert")
        case "Hardmax" if opset < 13:
            return _hardmax
        case "Resize" if opset >= 11:
            return _unchanged  # later opsets dropped a mode, which weir's kernel still has
        case "Resize" | "Upsample":
            return _resize
    return None


def _convert(model: ir.Model, opset: int) -> ir.Model:
    # The converter copies the model several times, and takes 2 GiB at most. So it gets no weights.
    onnx_ir.passes.common.LiftSubgraphInitializersToMainGraphPass()(model)
    weights = {}
    for name, value in list(model.graph.initializers.items()):
        if value.const_value and value.const_value.size > _SHAPING_SIZE:
            weights[name], value.const_value = value.const_value, None
            value.type = ir.TensorType(weights[name].dtype)
            value.shape = ir.Shape(weights[name].shape.numpy())
            model.graph.inputs.append(model.graph.initializers.pop(name))
    # It refuses a model that is wrong about its outputs' shapes, as many are.
    declared = [value.shape for value in model.graph.outputs]
    for value in model.graph.outputs:
        value.shape = None
    # It needs the shapes of what the hidden nodes give.
    proto = onnx.shape_inference.infer_shapes(ir.serde.serialize_model(model))
    model = ir.serde.deserialize_model(proto)
    for node in model.graph.all_nodes():
        if not node.domain and _rewrite(node, opset):
            node.domain = _HIDDEN
    model.opset_imports[_HIDDEN] = 1
    proto = onnx.version_converter.convert_version(ir.serde.serialize_model(model), MIN_OPSET)
    model = ir.serde.deserialize_model(proto)
    for value in [value for value in model.graph.inputs if value.name in weights]:
        model.graph.inputs.remove(value)
        value.const_value = weights[str(value.name)]
        model.graph.register_initializer(value)

    for value, shape in zip(model.graph.outputs, declared, strict=True):
        value.shape = value.shape if value.shape is not None and value.shape.is_static() else shape

    del model.opset_imports[_HIDDEN]
    for node in [node for node in model.graph.all_nodes() if node.domain == _HIDDEN]:
        node.domain = ""
        (_rewrite(node, opset) or _unchanged)(node)
    return model


def upgrade(model: ir.Model) -> ir.Model:
    opset, newest = model.opset_imports.setdefault("", MIN_OPSET), onnx.defs.onnx_opset_version()
    for node in model.graph.all_nodes():
        # ONNX Runtime's optimiser writes this operator of its own without its domain.
        if not node.domain and node.op_type == "SimplifiedLayerNormalization":
            node.domain = "com.microsoft"
        model.opset_imports.setdefault(node.domain, 1)
    if opset > newest:
        log.warning("opset %d is read as %d, the newest that onnx knows here", opset, newest)
        model.opset_imports[""] = newest
    return _convert(model, opset) if opset < MIN_OPSET else model
