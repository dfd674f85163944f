# SPDX-License-Identifier: MIT
"""Turns launches into commands: binds and compiles each, and cuts it into pieces that fit."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..dtypes import F64
from ..expression import walk
from ..glslang import compile_all
from ..launch import Launch
from ..options import Options
from ..program import Command, Dispatch, Kernel, Port, Program, Read, Slice
from ..shader import Shader, write_shader
from ..size import Size, larger, most
from ..tensor import Tensor, divide_up
from .bind import Binder, Bound
from .pools import Pools


def _pieces(launch: Launch, options: Options) -> Iterator[tuple[int, Size]]:
    """The first group and the count of each, within the device's limit and its watchdog's."""
    groups = most(launch.groups)
    pieces = max(
        divide_up(groups, options.limits.max_groups[0]),
        divide_up(most(launch.work), options.target.work_limit),
    )
    size = divide_up(groups, pieces)
    for first in range(0, groups, size):
        yield first, larger(launch.groups - first, 0) - larger(launch.groups - first - size, 0)


def _share(total: Size, count: Size, groups: Size) -> Size:
    """Of a launch's work, for @count of its @groups."""
    return total if count == groups else total // larger(groups, 1) * count


def _dispatches(
    launch: Launch, bound: Bound, shader: Shader, spirv: bytes, options: Options
) -> Iterator[Command]:
    kernel = Kernel(launch.kernel, spirv, "main", shader.constants, launch.subgroup_size)
    slices, nodes = tuple(bound.slices), tuple(launch.nodes)
    yield from bound.before
    operations, traffic = launch.operations, launch.traffic
    for first, count in _pieces(launch, options):
        work = _share(operations, count, launch.groups), _share(traffic, count, launch.groups)
        yield Dispatch(slices, kernel, (count, 1, 1), (first, *shader.params), nodes, work)
    yield from bound.after


def _spliced(launch: Launch, program: Program, binder: Binder) -> Iterator[Command]:
    """IREE's commands, on the memory of the launch's operands."""
    ports = (*program.inputs.values(), *program.outputs.values())
    operands = (*launch.inputs.values(), *launch.outputs.values())
    ours = {
        port.allocation: binder.memory(operand.tensor.storage).allocation
        for port, operand in zip(ports, operands, strict=True)
    }

    def moved(piece: Slice) -> Slice:
        return replace(piece, allocation=ours.get(piece.allocation, piece.allocation))

    for command in program.commands:
        yield replace(command, slices=tuple(map(moved, command.slices)), nodes=tuple(launch.nodes))


def _has_doubles(launch: Launch) -> bool:
    """Other kernels are the same on every device, and compile faster."""
    roots = (root for formula in launch.formulas.values() for root in formula.roots)
    tensors = (operand.tensor for operand, _ in launch.operands())
    return F64 in {each.dtype for each in walk(roots)} | {tensor.dtype for tensor in tensors}


def emit(
    launches: list[Launch],
    inputs: Mapping[Port, Tensor],
    outputs: Mapping[Port, Tensor],
    state: Mapping[Port, Tensor],
    pools: Pools,
    options: Options,
) -> Program:
    binder = Binder(options.limits, pools, {tensor.storage for tensor in state.values()})
    float64 = options.limits.has("float64")
    for launch in launches:
        launch.nodes = list(dict.fromkeys(launch.nodes))
    bound = binder.bind(launch for launch in launches if not (launch.program or launch.dimension))
    shaders = {
        launch: write_shader(launch, each.places, float64 and _has_doubles(launch))
        for launch, each in bound.items()
    }
    modules = compile_all((shader.source for shader in shaders.values()), options.target.unroll)

    def memory(tensors: Mapping[Port, Tensor]) -> dict[Port, Slice]:
        return {port: binder.memory(tensor.storage) for port, tensor in tensors.items()}

    program = Program(memory(inputs), memory(outputs), state=memory(state))
    for launch in launches:
        if launch.program:
            program.commands += _spliced(launch, launch.program, binder)
        elif launch.dimension:
            word = binder.memory(launch.reads()[0].storage)
            program.commands.append(Read((word,), launch.dimension, tuple(launch.nodes)))
        else:
            shader = shaders[launch]
            spirv = modules[shader.source]
            program.commands += _dispatches(launch, bound[launch], shader, spirv, options)
    return program
