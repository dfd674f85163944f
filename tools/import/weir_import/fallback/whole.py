# SPDX-License-Identifier: MIT
"""Makes a program of a whole model with IREE's kernels."""

import logging
import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import onnx
import onnx_ir as ir

from ..dtypes import F16, F64, I64, U64, DType, plan_name
from ..errors import ModelError
from ..limits import Limits
from ..model import MAX_SIZE, ONNX_ERRORS, describe, node_names, port_of
from ..options import Options
from ..program import WORD, Command, Copy, Dispatch, Fill, Port, Program, allocate
from ..refusals import UNKNOWN, is_unknown, refusal
from ..size import fixed
from .compiler import Compiled, compile_model
from .errors import CompilerError, node_tag, tagged
from .host import View
from .narrow import narrow_boundary
from .spirv import Module
from .split import split

log = logging.getLogger(__name__)

_PATTERN_SEED = 1 << 14
# The features without which a tensor of each type cannot enter or leave its kernels.
_BOUNDARY_FEATURES: dict[DType, tuple[str, ...]] = {
    F16: ("float16", "storage16"),
    F64: ("float64",),
    U64: ("int64",),
}


def _infer_shapes(model: onnx.ModelProto) -> onnx.ModelProto:
    del model.graph.value_info[:]
    try:
        return onnx.shape_inference.infer_shapes(model, strict_mode=True, data_prop=True)
    except ONNX_ERRORS as error:
        first = str(error).strip().partition("\n")[0].rpartition("Error] ")[2]
        raise CompilerError(f"its shapes or types do not agree: {first}", str(error)) from error


def _fit_types(model: onnx.ModelProto, boundary: Sequence[Port], limits: Limits) -> onnx.ModelProto:
    for port in boundary:
        needed = _BOUNDARY_FEATURES.get(port.dtype, ())
        if not limits.has(*needed):
            raise ModelError(
                f"{port.name!r} has type {plan_name(port.dtype)}, for which IREE needs a device "
                f"with {' and '.join(needed)}; see --limits"
            )
    if limits.has("int64") or all(port.dtype != I64 for port in boundary):
        return model
    log.warning("without int64 in --limits, the i64 values of IREE's kernels must fit in 32 bits")
    narrow_boundary(model.graph)
    return _infer_shapes(model)


def _check(dispatch: Dispatch, module: Module, limits: Limits) -> None:
    origin = dispatch.nodes[0]
    if missing := sorted(module.features - limits.features):
        raise CompilerError(f"IREE's kernel needs {', '.join(missing)}; see --limits", origin)
    needs = [
        ("max_storage_bindings", len(dispatch.slices), limits.max_storage_bindings),
        ("max_params_size", WORD * len(dispatch.params), limits.max_params_size),
        ("max_storage_size", max(s.size for s in dispatch.slices), limits.max_storage_size),
        ("max_group_invocations", math.prod(module.group_size), limits.max_group_invocations),
    ]
    for axis in range(3):
        needs.append(
            (f"max_group_size[{axis}]", module.group_size[axis], limits.max_group_size[axis])
        )
    for name, needed, limit in needs:
        if needed > limit:
            raise CompilerError(
                f"IREE's kernel needs {name} of {needed}, and the limit is {limit}; see --limits",
                origin,
            )
    if any(piece.offset % limits.storage_alignment for piece in dispatch.slices):
        raise CompilerError("IREE's kernel takes a slice that the device cannot align", origin)


def _expand_pattern(command: Command) -> Iterator[Command]:
    """A plan fills with one byte. Longer patterns start from a constant and double."""
    if not isinstance(command, Fill) or len(set(command.pattern)) == 1:
        yield command
        return
    (target,) = command.slices
    seed = command.pattern * (_PATTERN_SEED // len(command.pattern))
    total = int(target.size)
    done = min(len(seed), total)
    yield Copy((allocate(len(seed), seed).part(0, done), target.part(0, done)))
    while done < total:
        size = min(done, total - done)
        yield Copy((target.part(0, size), target.part(done, size)))
        done += size


def _size(port: Port) -> int:
    return math.prod(fixed(port.shape)) * port.dtype.itemsize


def _tagged_proto(model: ir.Model) -> tuple[onnx.ModelProto, list[ir.Node]]:
    """With its weights inside, and each node named by its place in the list."""
    weights = (value.const_value for g in model.graphs() for value in g.initializers.values())
    if sum(weight.nbytes for weight in weights if weight) > MAX_SIZE:
        raise ModelError("IREE takes models of up to 2 GiB with their weights")
    nodes = list(model.graph.all_nodes())
    names = [node.name for node in nodes]
    for index, node in enumerate(nodes):
        node.name = node_tag(index)
    proto = ir.serde.serialize_model(model)
    for node, name in zip(nodes, names, strict=True):
        node.name = name
    return proto, nodes


def _commands(compiled: Compiled, nodes: list[ir.Node], limits: Limits) -> Iterator[Command]:
    for command in compiled.commands:
        names = tuple(node_names(nodes[n])[0] for n in tagged("".join(command.nodes)))
        if isinstance(command, Dispatch):
            _check(command, compiled.kernels[command.kernel.entry], limits)
            yield from split(replace(command, nodes=names), limits.max_groups)
        else:
            yield from _expand_pattern(replace(command, nodes=names))


def _compile(
    proto: onnx.ModelProto, nodes: list[ir.Node], options: Options
) -> tuple[Program, bytes]:
    proto = _infer_shapes(proto)
    inputs, outputs = (
        [port_of(ir.serde.deserialize_value_info_proto(value, None)) for value in values]
        for values in (proto.graph.input, proto.graph.output)
    )
    for port in (*inputs, *outputs):
        if 0 in port.shape:
            raise ModelError(f"{port.name!r} is empty")
    proto = _fit_types(proto, inputs + outputs, options.limits)
    program = Program({port: allocate(_size(port)) for port in inputs})
    views = [View(data, fixed(port.shape)) for port, data in program.inputs.items()]
    for share in False, True:
        with tempfile.TemporaryDirectory(prefix="weir-import.") as folder:
            direct = options.direct_convolutions
            compiled = compile_model(proto, views, options.limits, direct, Path(folder), share)
            module = compiled.module.read_bytes()
        if all(
            len(each.slices) <= options.limits.max_storage_bindings for each in compiled.commands
        ):
            break
    program.commands += _commands(compiled, nodes, options.limits)
    for port, view in zip(outputs, compiled.outputs, strict=True):
        # Drop the dimension that narrow_boundary() adds.
        port = replace(port, shape=view.shape[: len(port.shape)])
        program.outputs[port] = view.data.part(0, _size(port))
    return program, module


def compile_whole(
    model: ir.Model, options: Options, name_nodes: bool = True
) -> tuple[Program, bytes]:
    """The program, and the same kernels as a module for IREE's own runtime."""
    if unknown := [(node, UNKNOWN) for node in model.graph.all_nodes() if is_unknown(node)]:
        raise refusal(unknown)
    proto, nodes = _tagged_proto(model)
    try:
        return _compile(proto, nodes, options)
    except CompilerError as error:
        culprits = tagged(error.origin) if name_nodes else []
        where = f"{describe(nodes[culprits[0]])}: " if culprits else ""
        raise ModelError(f"{where}{error}") from error
