# SPDX-License-Identifier: MIT
"""Has IREE compile one node, checks the result, and puts it among weir's own launches."""

import logging
from dataclasses import replace

import onnx
import onnx_ir as ir
from onnx import helper

from ..builder import Builder
from ..dtypes import F32, F64, I32, DType, carrier, is_float
from ..errors import ModelError
from ..expression import cast
from ..launch import Launch, Operand
from ..model import MAX_SIZE
from ..options import Options
from ..passes.place import place
from ..program import WORD, Copy, Program, allocate
from ..single import SingleNode
from ..tensor import Tensor, constant
from .check import check_unless_no_device

log = logging.getLogger(__name__)


def _converted(builder: Builder, x: Tensor, dtype: DType) -> Tensor:
    if x.dtype == dtype:
        return x
    if x.is_constant:
        return constant(x.array.astype(dtype))
    return builder.map(lambda value: cast(value, dtype), x)


def _passed_as(dtype: DType, real: DType) -> DType:
    """
    The type in which IREE's kernels get and give @dtype, where @real is their widest float. They
    need features for types narrower than a word, and are often wrong with them.
    """
    if is_float(dtype):
        return real if dtype == F64 else F32
    return I32 if carrier(dtype).itemsize < WORD else dtype


def _model(single: SingleNode, real: DType) -> onnx.ModelProto:
    """The node, between casts from and to the types of _passed_as()."""
    model = single.model(embed=MAX_SIZE)
    graph = model.graph
    graph.node[0].output[:] = [name and f"{name}.own" for name in graph.node[0].output]
    for value in graph.input:
        dtype, own = single.inputs[value.name].dtype, value.type.tensor_type.elem_type
        value.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(_passed_as(dtype, real))
        if value.type.tensor_type.elem_type != own:
            inputs = graph.node[-1].input
            inputs[list(inputs).index(value.name)] += ".own"
            before = helper.make_node("Cast", [value.name], [f"{value.name}.own"], to=own)
            graph.node.insert(0, before)
    for value, (dtype, shape) in zip(graph.output, single.outputs().values(), strict=True):
        element = helper.np_dtype_to_tensor_dtype(_passed_as(dtype, real))
        graph.value_info.append(
            helper.make_tensor_value_info(
                f"{value.name}.own", helper.np_dtype_to_tensor_dtype(dtype), shape
            )
        )
        graph.node.append(helper.make_node("Cast", [f"{value.name}.own"], [value.name], to=element))
        value.type.CopyFrom(helper.make_tensor_type_proto(element, shape))
    return model


def _compile(model: onnx.ModelProto, options: Options, description: str) -> Program:
    # Loading IREE takes a while, and most models need none of it.
    from .whole import compile_whole

    # As matrix products, its convolutions can need more groups than a device has.
    options = replace(options, direct_convolutions=True)
    program, _ = compile_whole(ir.serde.deserialize_model(model), options, name_nodes=False)
    check_unless_no_device(place([program], options.limits), model, description)
    for port, data in program.outputs.items():
        program.outputs[port] = allocate(data.size)
        program.commands.append(Copy((data, program.outputs[port])))
    return program


def _lower(builder: Builder, single: SingleNode, description: str, real: DType) -> list[Tensor]:
    """The outputs that are present, in the types of _passed_as()."""
    single = single.with_inputs(
        lambda x: _converted(builder, x, _passed_as(x.dtype, real)) if is_float(x.dtype) else x
    )
    if sum(x.array.nbytes for x in single.inputs.values() if x.is_constant) > MAX_SIZE:
        raise ModelError("IREE takes up to 2 GiB of weights")
    model = _model(single, real)
    key = model.SerializeToString()
    program = builder.once(key, lambda: _compile(model, builder.options, description))

    inputs = {}
    for port in program.inputs:
        given = _converted(builder, single.inputs[port.name], port.dtype)
        inputs[port.name] = builder.copy(given, builder.pinned(port.shape, port.dtype))
    outputs = {port.name: builder.pinned(port.shape, port.dtype) for port in program.outputs}

    def whole(tensors: dict[str, Tensor]) -> dict[str, Operand]:
        return {name: Operand(tensor, (tensor.rank,), 1) for name, tensor in tensors.items()}

    builder.launch(Launch("iree", whole(inputs), whole(outputs), program=program))
    return list(outputs.values())


def lower_with_iree(builder: Builder, single: SingleNode, description: str) -> list[Tensor | None]:
    wanted = single.outputs()
    if any(0 in shape for _, shape in wanted.values()):
        raise ModelError("IREE has no kernel for an empty result")
    doubles = builder.is_double(F64) and any(x.dtype == F64 for x in single.inputs.values())
    precision = ""
    try:
        results = _lower(builder, single, description, builder.memory_type(F64))
    except ModelError:
        if not doubles:
            raise
        # Vulkan has no transcendental functions of f64.
        results, precision = _lower(builder, single, description, F32), ", in f32"
    builder.once(
        ("warned", description),
        lambda: log.warning(
            "%s has no kernel in weir, and runs on IREE's%s", description, precision
        ),
    )
    pairs = zip(wanted.items(), results, strict=True)
    return single.spread({name: _converted(builder, y, dtype) for (name, (dtype, _)), y in pairs})
