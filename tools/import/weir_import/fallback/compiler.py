# SPDX-License-Identifier: MIT
"""Drives IREE: from an ONNX model to SPIR-V kernels and the program that launches them."""

import logging
import subprocess
import zipfile
from dataclasses import dataclass
from pathlib import Path

import onnx
from iree.compiler import ir
from iree.compiler.extras import onnx_importer
from iree.compiler.tools.binaries import find_tool

from ..limits import SPIRV_VERSION, Limits
from ..program import Command
from .errors import CompilerError
from .host import Host, View, constant_name
from .spirv import Module, reflect

FUNCTION = "main"
PATIENCE = 45  # seconds, and one more for each node; on some graphs the compiler never ends
_MIN_ALIGNMENT = 64  # kernels load whole vectors only from offsets known to be this aligned
_TILING_WIDTH = 64  # the compiler sizes workgroups by the subgroup, even where it uses none
_DEPTHWISE_FIX = Path(__file__).with_name("depthwise.mlir")

# Only as matrix products do convolutions get tiled into registers, and only with their channels
# last are the products' operands gathered and stored as whole vectors.
_CONVOLUTIONS_AS_PRODUCTS = (
    "--iree-global-opt-use-im2col-for-convs",
    "--iree-preprocessing-pass-pipeline="
    "builtin.module(iree-preprocessing-transpose-convolution-pipeline)",
)


@dataclass(frozen=True)
class Compiled:
    commands: list[Command]  # whose nodes are the compiler's locations
    outputs: list[View]
    kernels: dict[str, Module]  # by entry point
    module: Path  # the same kernels, for IREE's own runtime


def _target(limits: Limits) -> str:
    compute = {"fp16": "float16", "fp64": "float64", **{f"int{n}": f"int{n}" for n in (8, 16, 64)}}
    storage = {"b8": "storage8", "b16": "storage16", "b64": "int64"}

    def offered(always: str, optional: dict[str, str]) -> str:
        return "|".join([always, *(name for name in optional if limits.has(optional[name]))])

    def sizes(numbers: tuple[int, ...]) -> list[int]:
        return [min(number, 2**31 - 1) for number in numbers]

    subgroups = "shuffle|arithmetic" if limits.can_reduce else "none"
    width = limits.subgroup_size if limits.can_reduce else _TILING_WIDTH
    version = ".".join(map(str, SPIRV_VERSION))
    return (
        '#hal.device.target<"vulkan", [#hal.executable.target<"vulkan-spirv", "vulkan-spirv-fb", '
        '{iree_codegen.target_info = #iree_gpu.target<arch = "generic", '
        f'features = "spirv:v{version},cap:Shader", wgp = <'
        f"compute = {offered('fp32|int32', compute)}, storage = {offered('b32', storage)}, "
        f"subgroup = {subgroups}, subgroup_size_choices = [{width}], "
        f"max_workgroup_sizes = {sizes(limits.max_group_size)}, "
        f"max_thread_count_per_workgroup = {limits.max_group_invocations}, "
        f"max_workgroup_memory_bytes = {limits.max_shared_size}, "
        f"max_workgroup_counts = {sizes(limits.max_groups)}>>}}>]> : !hal.device"
    )


def _flags(limits: Limits, direct_convolutions: bool) -> list[str]:
    switches = {
        "input-demote-i64-to-i32": not limits.has("int64"),
        "input-demote-f64-to-f32": not limits.has("float64"),
        "input-promote-f16-to-f32": not limits.has("float16", "storage16"),
        "input-promote-bf16-to-f32": True,
        "opt-strip-assertions": True,
        "hal-link-executables": False,
    }
    alignment = max(limits.storage_alignment, _MIN_ALIGNMENT)
    return [
        *(f"--iree-{name}={str(on).lower()}" for name, on in switches.items()),
        *(() if direct_convolutions else _CONVOLUTIONS_AS_PRODUCTS),
        f"--iree-preprocessing-transform-spec-filename={_DEPTHWISE_FIX}",
        f"--iree-hal-target-device={_target(limits)}",
        "--iree-stream-partitioning-favor=min-peak-memory",
        f"--iree-stream-resource-min-offset-alignment={alignment}",
        f"--iree-stream-resource-max-allocation-size={limits.max_slice_size}",
        f"--iree-stream-resource-max-range={limits.max_slice_size}",
    ]


def _failure(status: int, log: str) -> CompilerError:
    """The compiler's own words are about its IR, so they go to the debug log alone."""
    logging.getLogger(__name__).debug("IREE ended with status %d: %s", status, log)
    return CompilerError("IREE cannot compile it", log)


def _compile(source: Path, output: Path, seconds: int, *flags: str) -> None:
    command: list[str | Path] = [find_tool("iree-compile"), source, "-o", output, *flags]
    try:
        result = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=seconds, check=False
        )
    except subprocess.TimeoutExpired:
        raise CompilerError(f"IREE's compiler gave no answer in {seconds} s") from None
    if result.returncode:
        raise _failure(result.returncode, result.stderr)


def _save(operation: ir.Operation, path: Path) -> None:
    with path.open("wb") as file:
        operation.write_bytecode(file)


def _translate(model: onnx.ModelProto, path: Path) -> None:
    model.graph.name = FUNCTION
    try:
        info = onnx_importer.ModelInfo(model)
        module = info.create_module(context=ir.Context()).operation
        onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
        module.verify()
    except (onnx_importer.OnnxImportError, ir.MLIRError) as error:
        raise _failure(1, str(error)) from error
    _save(module, path)


def compile_model(
    model: onnx.ModelProto,
    inputs: list[View],
    limits: Limits,
    direct_convolutions: bool,
    folder: Path,
    share_bindings: bool = False,
) -> Compiled:
    """
    Compiles @model, keeping the compiler's files in the empty @folder. With @share_bindings, what
    a kernel reads and writes in one buffer takes one binding, which can make it slower.
    """
    source, lowered, module = folder / "onnx.mlirbc", folder / "hal.mlirbc", folder / "model.vmfb"

    seconds = PATIENCE + len(model.graph.node)
    _translate(model, source)
    _compile(
        source,
        lowered,
        seconds,
        *_flags(limits, direct_convolutions),
        f"--iree-stream-resource-alias-mutable-bindings={str(share_bindings).lower()}",
        "--iree-input-type=onnx",
        "--compile-to=hal",
        "--emit-mlir-bytecode",
        f"--iree-hal-dump-executable-binaries-to={folder}",
    )
    modules = [reflect(path.read_bytes(), limits.subgroup_size) for path in folder.glob("*.spv")]
    kernels = {each.kernel.entry: each for each in modules}
    with ir.Context():
        host = Host(ir.Module.parse(lowered.read_bytes()), kernels)
        outputs = host.record(FUNCTION, inputs)
        _save(host.module.operation, lowered)

    # Only the compiler knows how it packs constants. Its finished module is a zip file of them.
    _compile(lowered, module, seconds, "--compile-from=hal")
    if host.constants:
        with zipfile.ZipFile(module) as archive:
            members = {Path(name).stem: name for name in archive.namelist()}
            for index, allocation in enumerate(host.allocations):
                allocation.data = archive.read(members[constant_name(index)])
    return Compiled(host.commands, outputs, kernels, module)
