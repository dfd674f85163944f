# SPDX-License-Identifier: MIT
"""Reads an ONNX file into one form: a recent opset, no functions, sorted nodes, sized inputs."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import onnx
import onnx.inliner
import onnx_ir as ir
import onnx_ir.passes.common
from google.protobuf.message import DecodeError, EncodeError  # type: ignore[import-untyped]

from .carried import head_sizes
from .dtypes import PLAN_TYPES
from .errors import ModelError
from .external import map_weights, refuse_lfs_pointer
from .head import Head
from .opsets import upgrade
from .plan import ALSO_OUTPUT
from .program import Port
from .shapes import Shapes, fix_shapes

MAX_SIZE = 2**31 - 1  # of a protobuf message
ONNX_ERRORS = (
    DecodeError,
    EncodeError,
    RuntimeError,
    ValueError,
    onnx.checker.ValidationError,
    onnx.shape_inference.InferenceError,
    onnx.version_converter.ConvertError,
)
# Where each has its mark, and the mark.
_OTHER_FORMATS = (
    (0, b"PK\x03\x04", "a zip file, such as a PyTorch checkpoint"),
    (0, b"\x1f\x8b", "compressed with gzip"),
    (0, b"GGUF", "a GGUF file"),
    (0, b"<", "a web page or other text"),
    (4, b"ORTM", "in ONNX Runtime's .ort format"),
    (4, b"TFL3", "a TensorFlow Lite model"),
    (8, b'{"', "a safetensors file, which holds only weights"),
)


@dataclass(frozen=True)
class Source:
    """What one plan is made from."""

    models: Mapping[str, ir.Model]  # by the names of their entries
    ranges: Mapping[str, range]  # of the dimensions that the inputs name
    bounds: Mapping[str, range]  # of sizes that depend on the data, by the values that have them
    head: Head | None = None  # that its decoder has been given

    @property
    def only(self) -> ir.Model:
        (model,) = self.models.values()
        return model


def qualified(node: ir.Node) -> str:
    return f"{node.domain}.{node.op_type}" if node.domain else node.op_type


def node_names(node: ir.Node) -> list[str]:
    """Its own name, or those of the nodes that a pattern made it of."""
    own = node.name or f"{node.op_type} of {node.outputs[0].name if node.outputs else ''}"
    # Protobuf gives bytes for a name that is not UTF-8.
    return list(node.meta.get("nodes", [own if isinstance(own, str) else repr(own)]))


def describe(node: ir.Node) -> str:
    if node.name or not node.outputs:
        return f"operator {qualified(node)} (node {node.name!r})"
    return f"operator {qualified(node)} (output {node.outputs[0].name!r})"


def port_of(value: ir.Value) -> Port:
    name = str(value.name)
    if value.type is None:
        raise ModelError(f"the model gives {name!r} no type")
    if not isinstance(value.type, ir.TensorType):
        kind = type(value.type).__name__.removesuffix("Type").lower()
        raise ModelError(f"{name!r} has the type {kind}; inputs and outputs must be tensors")
    if value.type.dtype.numpy() not in PLAN_TYPES:
        kind = value.type.dtype.name.lower()
        raise ModelError(f"{name!r} has type {kind}, which cannot be an input or output")
    shape = tuple(size if isinstance(size, int) else -1 for size in value.shape or ())
    return Port(name, value.type.dtype.numpy(), shape)


def reads(node: ir.Node) -> list[ir.Value]:
    """Its inputs, and what the graphs inside it read."""
    found = [value for value in node.inputs if value]
    for attribute in node.attributes.values():
        if attribute.type == ir.AttributeType.GRAPH:
            graph = attribute.as_graph()
            found += [*graph.outputs, *(value for inner in graph for value in reads(inner))]
    return found


def _damage(path: Path) -> str:
    """What a file that does not parse is, to judge by its first bytes."""
    with path.open("rb") as file:
        start = file.read(16)
    for offset, magic, kind in _OTHER_FORMATS:
        if start.startswith(magic, offset):
            return f"it is {kind}"
    if not start:
        return "it is empty"
    return "it is cut short or damaged" if start.startswith(b"\x08") else "it has another format"


def _name_ports_once(graph: onnx.GraphProto) -> None:
    """A plan has one buffer of each name."""
    inputs = {value.name for value in graph.input}
    if len(inputs) < len(graph.input):
        raise ValueError("two of its inputs have one name")
    outputs = {value.name: value for value in graph.output}
    del graph.output[:]
    graph.output.extend(outputs.values())
    for value in graph.output:
        if value.name in inputs:
            graph.node.add(
                op_type="Identity", input=[value.name], output=[value.name + ALSO_OUTPUT]
            )
            value.name += ALSO_OUTPUT


def _load(path: Path) -> ir.Model:
    size = path.stat().st_size
    if size > MAX_SIZE:
        raise ModelError(
            f"{path} has {size:,} bytes, and an ONNX file holds 2 GiB at most; "
            "a larger model keeps its weights in another file"
        )
    refuse_lfs_pointer(path)
    try:
        proto = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError as error:
        raise ValueError(_damage(path)) from error
    # The opsets come last in a file.
    if not proto.HasField("graph") or (proto.ir_version >= 3 and not proto.opset_import):
        raise ValueError(_damage(path))
    if not proto.graph.output:
        raise ValueError("it has no outputs")
    if proto.graph.sparse_initializer:
        raise ValueError("weir does not read sparse weights")
    if not proto.opset_import:
        proto.opset_import.add(version=1)
    for opset in proto.opset_import:
        opset.domain = "" if opset.domain == "ai.onnx" else opset.domain
    proto.ir_version = max(proto.ir_version, 4)  # from here on, weights need not be inputs
    if proto.functions:
        proto = onnx.inliner.inline_local_functions(proto)
    del proto.graph.value_info[:]  # it is often stale
    weights = {initializer.name for initializer in proto.graph.initializer}
    for value in [value for value in proto.graph.input if value.name in weights]:
        proto.graph.input.remove(value)
    _name_ports_once(proto.graph)
    return ir.serde.deserialize_model(proto)


def _drop_unused(graph: ir.Graph) -> None:
    """Whole nodes only: onnx_ir's pass also drops outputs, which changes some nodes' meaning."""
    needed = set(graph.outputs)
    for node in reversed(list(graph)):
        if needed.isdisjoint(node.outputs):
            for index in range(len(node.inputs)):
                node.replace_input_with(index, None)
            graph.remove(node)
        else:
            needed.update(reads(node))


def _check_values(model: ir.Model) -> None:
    for node in model.graph.all_nodes():
        for value in filter(None, node.inputs):
            if not (value.producer() or value.is_graph_input() or value.is_initializer()):
                raise ValueError(f"{describe(node)} reads {value.name!r}, which nothing computes")


def _cause(error: BaseException) -> str:
    """The libraries wrap their errors, and start them with places in their own source."""
    while isinstance(error, ir.serde.SerdeError | ir.passes.PassError) and error.__cause__:
        error = error.__cause__
    return str(error).strip().rpartition("failed: ")[2].partition("\n")[0]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (*ONNX_ERRORS, TypeError, ir.serde.SerdeError, ir.passes.PassError) as error:
        raise ModelError(f"{path} is not a usable ONNX model: {_cause(error)}") from error


def _checked(path: Path) -> ir.Model:
    with _reading(path):
        model = _load(path)
        model.graph.sort()
        _drop_unused(model.graph)
        _check_values(model)
        for value in (*model.graph.inputs, *model.graph.outputs):
            port_of(value)
    return model


def _completed(model: ir.Model, path: Path) -> ir.Model:
    lift_constants = ir.passes.common.LiftConstantsToInitializersPass(True, size_limit=0)
    with _reading(path):
        map_weights(model, path)
        lift_constants(model)
        model = upgrade(model)
        lift_constants(model)
    return model


def read_unshaped(path: Path) -> ir.Model:
    """One model, whose inputs keep the shapes that its file gives them."""
    return _completed(_checked(path), path)


def _entry_names(paths: Sequence[Path]) -> list[str]:
    """optimum's encoder_model.onnx gives "encoder", and encoder/model.onnx does too."""
    stems = [path.stem for path in paths]
    short = [re.sub("_model(_.*)?$", "", stem) for stem in stems]
    for names in short, stems, [path.absolute().parent.name for path in paths]:
        if len(set(names)) == len(paths) and all(names):
            return names
    raise ModelError("two of the models have one name, and each entry is named after its file")


def read_models(paths: Sequence[Path], shapes: Shapes, head: Head | None = None) -> Source:
    """The models at @paths, with @shapes given to inputs or to named dimensions."""
    # What it warns of is either harmless or refused below.
    logging.getLogger("onnx_ir").setLevel(logging.ERROR)
    names, models = _entry_names(paths), [_checked(path) for path in paths]
    sizes = {name: (range(n, n + 1),) for m in models for name, n in head_sizes(m.graph).items()}
    ranges, bounds = fix_shapes([model.graph for model in models], {**sizes, **shapes})
    models = list(map(_completed, models, paths))
    if head:
        head.apply(model.graph for model in models)
    return Source(dict(zip(names, models, strict=True)), ranges, bounds, head)
