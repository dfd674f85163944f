# SPDX-License-Identifier: MIT
"""
Runs the host code that IREE generates, and writes down what it asks of the device.

Group counts, push constants and buffer offsets exist only in that code (IREE's HAL dialect).
With static shapes it does the same on every run, so one recording is the whole program.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith, cf, hal, util  # noqa: F401 (they register typed views)

from ..program import Allocation, Command, Copy, Dispatch, Fill, Slice, allocate
from .errors import CompilerError
from .spirv import Module

MAX_OPERATIONS = 1_000_000

Op = Any  # a typed view of an MLIR operation
Bindings = Sequence[Slice]
Recorded = Callable[[Bindings], Command]  # a command buffer's entry, awaiting its binding table

# Commands are recorded in order and weir finds the barriers, so synchronisation means nothing.
_IGNORED = (
    "hal.allocator.resolve_memory_properties",
    "hal.allocator.select",
    "hal.buffer.allocation.",
    "hal.buffer.assert",
    "hal.buffer_usage",
    "hal.buffer_view.assert",
    "hal.command_buffer.execution_barrier",
    "hal.command_buffer.finalize",
    "hal.device.allocator",
    "hal.device.queue.barrier",
    "hal.device.queue.dealloca",
    "hal.element_type",
    "hal.encoding_type",
    "hal.executable.create",
    "hal.fence.",
    "hal.memory_type",
    "util.null",
)
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.divui": operator.floordiv,
    "arith.remui": operator.mod,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.shli": operator.lshift,
    "arith.shrui": operator.rshift,
    "arith.maxui": max,
    "arith.minui": min,
    "arith.extui": int,
    "arith.trunci": int,
    "arith.index_castui": int,
    "util.align": lambda value, alignment: -(-value // alignment) * alignment,
}
_SIGNED_ARITHMETIC: dict[str, Callable[..., int]] = {
    "arith.divsi": lambda a, b: a // b if a * b >= 0 else -(-a // b),
    "arith.ceildivsi": lambda a, b: -(-a // b),
    "arith.maxsi": max,
    "arith.minsi": min,
    "arith.extsi": int,
    "arith.index_cast": int,
}
_ORDERINGS = (operator.lt, operator.le, operator.gt, operator.ge)
_PREDICATES = (operator.eq, operator.ne, *_ORDERINGS, *_ORDERINGS)  # of arith.cmpi
_SIGNED_PREDICATES = range(2, 6)


@dataclass(frozen=True)
class View:
    """A tensor that enters or leaves the program."""

    data: Slice
    shape: tuple[int, ...]


def _bits(value: ir.Value) -> int:
    return int(value.type.width) if isinstance(value.type, ir.IntegerType) else 64


def _wrap(number: int, like: ir.Value) -> int:
    return number & ((1 << _bits(like)) - 1)


class Host:
    """An interpreter for one module. Integers are held unsigned."""

    def __init__(self, module: ir.Module, kernels: Mapping[str, Module]) -> None:
        self.module = module
        self.kernels = kernels  # by entry point
        self.commands: list[Command] = []
        self.constants: list[ir.Attribute] = []
        self.allocations: list[Allocation] = []  # of the constants
        self._values: dict[ir.Value, Any] = {}
        self._globals: dict[str, Any] = {}
        self._budget = MAX_OPERATIONS

    def record(self, function: str, inputs: list[View]) -> list[View]:
        """Runs the initialisers and @function. Constants' contents are left to the caller."""
        for op in self.module.body.operations:
            if op.operation.name == "util.initializer":
                self._run(op, [])
        return self._run(ir.SymbolTable(self.module.operation)[function], inputs)

    def _get(self, values: Sequence[ir.Value]) -> list[Any]:
        return [self._values[value] for value in values]

    def _signed(self, value: ir.Value) -> int:
        sign = 1 << (_bits(value) - 1)
        return int(self._values[value] ^ sign) - sign

    def _run(self, function: Op, arguments: list[Any]) -> list[Any]:
        block = function.regions[0].blocks[0]
        while True:
            self._values.update(zip(block.arguments, arguments, strict=True))
            *body, last = block.operations
            for op in body:
                self._values.update(zip(op.results, self._execute(op), strict=True))
            self._budget -= len(body) + 1
            if self._budget < 0:
                raise CompilerError("its loop is too long to unroll", str(last.location))
            match last.operation.name:
                case "util.return":
                    return self._get(last.operands)
                case "cf.br":
                    block, arguments = last.successors[0], self._get(last.operands)
                case "cf.cond_br" if self._values[last.condition]:
                    block, arguments = last.successors[0], self._get(last.trueDestOperands)
                case "cf.cond_br":
                    block, arguments = last.successors[1], self._get(last.falseDestOperands)
                case _:
                    raise _unsupported(last)

    def _execute(self, op: Op) -> list[Any]:
        name = op.operation.name
        if name.startswith(_IGNORED):
            return [0] * len(op.results)
        if name.startswith("arith.") or name in _ARITHMETIC:
            return [self._compute(op)]
        if name.startswith("util."):
            return self._utility(op)
        if name.startswith(("hal.command_buffer.", "hal.device.queue.")):
            return self._command(op)
        return self._resource(op)

    def _compute(self, op: Op) -> Any:
        name, arguments = op.operation.name, self._get(op.operands)
        if name == "arith.constant" and isinstance(op.value, ir.IntegerAttr | ir.BoolAttr):
            return _wrap(int(op.value.value), op.result)
        if name == "arith.select":
            return arguments[1] if arguments[0] else arguments[2]
        if name == "arith.cmpi":
            if op.predicate.value in _SIGNED_PREDICATES:
                arguments = [self._signed(value) for value in op.operands]
            return int(_PREDICATES[op.predicate.value](*arguments))
        if name in _ARITHMETIC:
            return _wrap(_ARITHMETIC[name](*arguments), op.result)
        if name in _SIGNED_ARITHMETIC:
            return _wrap(_SIGNED_ARITHMETIC[name](*map(self._signed, op.operands)), op.result)
        raise _unsupported(op)

    def _utility(self, op: Op) -> list[Any]:
        arguments = self._get(op.operands)
        match op.operation.name:
            case "util.global.load":
                return [self._globals[op.attributes["global"].value]]
            case "util.global.store":
                self._globals[op.attributes["global"].value] = arguments[0]
                return []
            case "util.call":
                callee = ir.SymbolTable(self.module.operation)[op.attributes["callee"].value]
                return self._run(callee, arguments)
            case "util.cmp.eq":
                return [int(arguments[0] == arguments[1])]
            case "util.status.check_ok":
                if arguments[0]:
                    raise CompilerError("IREE finds that every run would fail", str(op.location))
                return []
            case "util.buffer.constant":
                if op.value not in self.constants:
                    self.constants.append(op.value)
                    self.allocations.append(Allocation(0, b""))
                index = self.constants.index(op.value)
                op.attributes["name"] = ir.StringAttr.get(constant_name(index))
                op.attributes["mime_type"] = ir.StringAttr.get("application/octet-stream")
                return [Slice(self.allocations[index], 0, 0)]
        raise _unsupported(op)

    def _resource(self, op: Op) -> list[Any]:
        arguments = self._get(op.operands)
        match op.operation.name:
            case "hal.devices.count":
                return [1]
            case "hal.devices.get":
                return ["device"]
            case "hal.device.query":
                return [1, 1]  # known, and it is the kind of device that the module wants
            case "hal.executable.lookup.function":
                return [op.entry_point.value[-1]]
            case "hal.allocator.allocate":
                return [self._allocate(op)]
            case "hal.allocator.import":
                source, offset, size = self._get([op.source, op.offset, op.length])
                return [1, source.part(offset, size)]
            case "hal.buffer.subspan":
                return [arguments[0].part(*arguments[1:])]
            case "hal.buffer.length":
                return [arguments[0].size]
            case "hal.buffer_view.buffer":
                return [arguments[0].data]
            case "hal.buffer_view.create":
                return [View(arguments[0].part(*arguments[1:3]), tuple(self._get(op.shape)))]
            case "hal.buffer.load":
                raise CompilerError(
                    "in IREE's code a shape or a branch depends on the data, and a plan is fixed",
                    str(op.location),
                )
        raise _unsupported(op)

    def _allocate(self, op: Op) -> Slice:
        return allocate(self._values[op.result_size])

    def _slice(self, *values: ir.Value) -> Callable[[Bindings], Slice]:
        """A buffer, an offset and a length. A command buffer may give a slot for the buffer."""
        buffer, offset, size = self._get(values)
        return lambda table: (table[buffer] if isinstance(buffer, int) else buffer).part(
            offset, size
        )

    def _command(self, op: Op) -> list[Any]:
        name = op.operation.name
        match name.removeprefix("hal.device."):
            case "hal.command_buffer.create":
                return [[]]
            case "queue.alloca":
                return [self._allocate(op)]
            case "queue.execute" | "queue.execute.indirect":
                table = [piece([]) for piece in self._bindings(op)] if "indirect" in name else []
                self.commands += [entry(table) for entry in self._values[op.command_buffer]]
            case "queue.copy" | "queue.update" | "queue.fill":
                self.commands.append(self._transfer(op)([]))
            case "hal.command_buffer.dispatch":
                self._values[op.command_buffer].append(self._dispatch(op))
            case _ if name.endswith((".copy_buffer", ".update_buffer", ".fill_buffer")):
                self._values[op.command_buffer].append(self._transfer(op))
            case _:
                raise _unsupported(op)
        return []

    def _bindings(self, op: Op) -> list[Callable[[Bindings], Slice]]:
        triples = zip(op.binding_buffers, op.binding_offsets, op.binding_lengths, strict=True)
        return [self._slice(*triple) for triple in triples]

    def _dispatch(self, op: Op) -> Recorded:
        entry, *groups = self._get([op.entry_point, op.workgroup_x, op.workgroup_y, op.workgroup_z])
        params, bindings = tuple(self._get(op.constants)), self._bindings(op)
        kernel, origin = self.kernels[entry].kernel, (str(op.location),)
        return lambda table: Dispatch(
            tuple(binding(table) for binding in bindings), kernel, tuple(groups), params, origin
        )

    def _transfer(self, op: Op) -> Recorded:
        target = self._slice(op.target_buffer, op.target_offset, op.length)
        if "fill" in op.operation.name:
            pattern = self._values[op.pattern].to_bytes(max(_bits(op.pattern) // 8, 1), "little")
            return lambda table: Fill((target(table),), pattern)
        source = self._slice(op.source_buffer, op.source_offset, op.length)
        return lambda table: Copy((source(table), target(table)))


def constant_name(index: int) -> str:
    """What Host has the compiler call constant @index, so that it can be found in its output."""
    return f"weir_constant_{index}"


def _unsupported(op: Op) -> CompilerError:
    return CompilerError(
        "IREE would do some of it on the host, which a plan cannot express", str(op.location)
    )
