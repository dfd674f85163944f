# SPDX-License-Identifier: MIT
"""Turns programs into a plan: gives allocations their buffers, and commands their steps."""

import itertools
import math
from collections.abc import Iterator, Sequence

from ..dtypes import plan_name
from ..limits import Limits
from ..plan import Json, Plan, module_path
from ..program import (
    WORD,
    Allocation,
    Command,
    Copy,
    Dispatch,
    Fill,
    Kernel,
    Port,
    Program,
    Read,
    Slice,
    allocate,
)
from ..size import Varying, most, substitute, varies
from ..space import Space
from ..tensor import round_up

_CACHE_LINE = 64
_WEIGHT_ALIGNMENT = 256  # suits every device, so libweir-plan loads all weights in one run
_SCRATCH_BUFFER_SIZE = 256 << 20  # a board's heap may have no larger piece


def _lifetimes(commands: Sequence[Command]) -> dict[Allocation, range]:
    lives: dict[Allocation, range] = {}
    for index, command in enumerate(commands):
        for piece in command.slices:
            first = lives[piece.allocation].start if piece.allocation in lives else index
            lives[piece.allocation] = range(first, index + 1)
    return lives


def _dimensions(space: Space) -> Iterator[tuple[str, Json]]:
    for name, dimension in space.dimensions.items():
        entry: Json = {"min": dimension.low, "max": dimension.high}
        if dimension.value is not None:
            entry["value"] = dimension.value
        yield name, entry | ({"result": True} if name in space.results else {})


class _Placer:
    def __init__(self, limits: Limits, space: Space) -> None:
        self.plan = Plan(dimensions=dict(_dimensions(space)))
        self.derived = {n: d.value for n, d in space.dimensions.items() if d.value is not None}
        self.scratch: list[str] = []  # the buffers, which all programs share
        self.limits = limits
        self.places: dict[Allocation, tuple[str, int]] = {}  # a buffer and an offset
        self.weights: dict[bytes, str] = {}
        self.kernels: dict[Kernel, str] = {}
        self.modules: dict[bytes, str] = {}
        self.numbers = {"scratch": itertools.count(), "weights": itertools.count()}

    def _unique(self, stem: str) -> str:
        numbered = (f"{stem}.{number}" for number in self.numbers[stem])
        return next(name for name in numbered if name not in self.plan.buffers)

    def declare(self, role: str, port: Port) -> None:
        # The caller sets no derived dimension, so a shape must not name one.
        shape = tuple(substitute(size, self.derived) for size in port.shape)
        self.plan.buffers[port.name] = {
            "role": role,
            "dtype": plan_name(port.dtype),
            "shape": shape,
        }
        if varies(shape):
            self.plan.buffers[port.name]["bytes"] = most(math.prod(shape)) * port.dtype.itemsize

    def expose(self, role: str, port: Port, data: Slice) -> Iterator[Command]:
        """Makes @data a port. Yields a copy if it cannot be that buffer itself."""
        whole = data.allocation.data is None and data.allocation.size == data.size
        if whole and data.size % WORD == 0 and data.allocation not in self.places:
            self.places[data.allocation] = port.name, 0
            return
        outer = allocate(data.size)
        self.places[outer.allocation] = port.name, 0
        yield Copy((outer, data) if role == "input" else (data, outer))

    def place_scratch(self, commands: Sequence[Command]) -> None:
        """Largest first, each goes to the lowest offset that is free throughout its life."""
        lives = {
            allocation: life
            for allocation, life in _lifetimes(commands).items()
            if allocation.data is None and allocation not in self.places
        }
        alignment = max(self.limits.storage_alignment, _CACHE_LINE)
        capacity = min(self.limits.max_buffer_size, _SCRATCH_BUFFER_SIZE)
        buffers: dict[str, list[tuple[int, int, range]]] = {}  # what each holds: start, end, life

        def first_gap(taken: list[tuple[int, int, range]], size: int, life: range) -> int:
            offset = 0
            clashes = (t[:2] for t in taken if t[2].start < life.stop and life.start < t[2].stop)
            for start, end in sorted(clashes):
                if offset + size <= start:
                    break
                offset = max(offset, round_up(end, alignment))
            return offset

        for allocation in sorted(lives, key=lambda allocation: -most(allocation.size)):
            size, life = round_up(most(allocation.size), WORD), lives[allocation]
            gaps = ((name, first_gap(taken, size, life)) for name, taken in buffers.items())
            place = next((gap for gap in gaps if gap[1] + size <= capacity), None)
            if not place and len(buffers) == len(self.scratch):
                self.scratch.append(self._unique("scratch"))
            name, offset = self.places[allocation] = place or (self.scratch[len(buffers)], 0)
            buffers.setdefault(name, []).append((offset, offset + size, life))
            buffer = self.plan.buffers.setdefault(name, {"bytes": 0})
            buffer["bytes"] = max(buffer["bytes"], offset + size)

    def _weight(self, data: bytes) -> str:
        if data not in self.weights:
            name = self.weights[data] = self._unique("weights")
            self.plan.buffers[name] = {"tensor": name}
            self.plan.weights[name] = data.ljust(round_up(len(data), _WEIGHT_ALIGNMENT), b"\0")
        return self.weights[data]

    def _slice(self, piece: Slice) -> Json:
        data = piece.allocation.data
        name, offset = self.places[piece.allocation] if data is None else (self._weight(data), 0)
        return {"buffer": name, "offset": offset + piece.offset, "bytes": piece.size}

    def _kernel(self, kernel: Kernel) -> str:
        if kernel not in self.kernels:
            name = self.kernels[kernel] = f"{kernel.name}_{len(self.kernels)}"
            path = self.modules.setdefault(kernel.spirv, module_path(len(self.modules)))
            self.plan.modules[path] = kernel.spirv
            entry: Json = {"spirv": path, "entry": kernel.entry}
            if kernel.constants:
                entry["constants"] = {str(n): {"u32": w} for n, w in enumerate(kernel.constants)}
            if kernel.subgroup_size:
                entry["subgroup_size"] = kernel.subgroup_size
            self.plan.kernels[name] = entry
        return self.kernels[kernel]

    def _binding(self, piece: Slice) -> Json:
        """Scratch is bound at its largest, so that a kernel never meets an empty binding there."""
        name = self.places.get(piece.allocation, ("", 0))[0]
        size = most(piece.size) if name in self.scratch else piece.size
        return self._slice(piece.part(0, size if size % WORD == 0 else round_up(size, WORD)))

    def _action(self, command: Command) -> Json:
        match command:
            case Copy(slices):
                return {"copy": self._slice(slices[0]), "to": self._slice(slices[1])}
            case Fill(slices, pattern):
                return {"fill": self._slice(slices[0]), "value": pattern[0]}
            case Read(slices, dimension):
                return {"read": self._slice(slices[0]), "dimension": dimension}
            case Dispatch(slices, kernel, groups, params, _, work):
                words = [{"i32" if isinstance(word, Varying) else "u32": word} for word in params]
                return {
                    "kernel": self._kernel(kernel),
                    "groups": groups,
                    "bind": [self._binding(piece) for piece in slices],
                    **({"params": words} if words else {}),
                    **({"work": {"operations": work[0], "bytes": work[1]}} if work else {}),
                }

    def add(self, program: Program) -> None:
        commands: list[Command] = []
        for role, ports in ("state", program.state), ("input", program.inputs):
            for port, data in ports.items():
                commands += self.expose(role, port, data)
        commands += program.commands
        for port, data in program.outputs.items():
            commands += self.expose("output", port, data)
        self.place_scratch(commands)

        entry = self.plan.entries.setdefault(
            program.entry, {"inputs": [], "outputs": [], "variants": []}
        )
        for role, ports in ("inputs", program.inputs), ("outputs", program.outputs):
            entry[role] += [port.name for port in ports if port.name not in entry[role]]
        require = [
            {"that": that, "message": f"{who} cannot take these shapes"}
            for that, who in program.requirements.items()
        ]
        variant = {
            **({"when": program.condition} if program.condition else {}),
            **({"require": require} if require else {}),
            "steps": [self._action(each) | {"nodes": each.nodes} for each in commands],
        }
        entry["variants"].insert(0, variant)  # the narrower ones come later, and are tried first


def place(programs: Sequence[Program], limits: Limits, space: Space | None = None) -> Plan:
    placer = _Placer(limits, space or Space())
    for program in programs:
        for role, ports in (
            ("input", program.inputs),
            ("output", program.outputs),
            ("state", program.state),
        ):
            for port in ports:
                placer.declare(role, port)
    for program in programs:
        placer.add(program)
    return placer.plan
