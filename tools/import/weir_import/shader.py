# SPDX-License-Identifier: MIT
"""
Writes the preamble that fits a kernel to one launch: its parameters, an accessor for each tensor
and a function for each formula. The text depends on the launch's structure and not on its sizes,
so that layers share kernels.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .dtypes import BF16, F16, F32, F64, U32, DType, carrier, plan_name
from .expression import Call, Computed, Expression, Load, Scalar, VaryingScalar, vector_type, walk
from .launch import Formula, Launch, Operand
from .program import WORD
from .size import Size, Varies, Varying
from .tensor import POSITIONS, QUAD, Storage, Tensor

_MAX_PARAMETERS = 32  # 128 bytes, which every device has
_HEADER = """\
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_spirv_intrinsics : require"""
_SUBGROUPS = "#extension GL_KHR_shader_subgroup_shuffle : require"
_ROUNDINGS: dict[DType, str] = {F16: "round_to_half", BF16: "round_to_bfloat"}

# For a storage and whether it is written: its binding, and its offset there in bytes.
Bindings = Mapping[tuple[Storage, bool], tuple[int, int]]


@dataclass(frozen=True)
class Shader:
    source: str
    params: tuple[Size, ...]  # all but the first, which is the number of the first group
    constants: tuple[int, ...]


class _Writer:
    def __init__(self, bindings: Bindings, float64: bool) -> None:
        self.bindings = bindings
        self.float64 = float64
        self.numbers: dict[str, Size] = {"first_group": 0}
        self.lines: list[str] = []

    def number(self, name: str, value: Size) -> str:
        self.numbers[name] = value
        return name

    def _distance(self, name: str, index: str, runs: list[tuple[Size, Size]]) -> str:
        """How far the element @index is from element 0, along @runs."""
        terms = []
        for place, (size, stride) in reversed(list(enumerate(runs))):
            if not any(step for _, step in runs[: place + 1]):
                break
            digit = index
            if place:
                count = self.number(f"{name}_size{place}", size)
                digit, index = f"rest({index}, {count})", f"quotient({index}, {count})"
            if stride == 1:
                terms.append(digit)
            elif stride:
                terms.append(f"{digit} * {self.number(f'{name}_stride{place}', stride)}")
        return " + ".join(terms) or "0"

    def _addresses(self, name: str, operand: Operand, offset: int) -> None:
        *leading, last = operand.runs()
        indices = ", ".join(f"int i{n}" for n in range(len(leading)))
        terms = [self._distance(f"{name}_{n}", f"i{n}", runs) for n, runs in enumerate(leading)]
        start = self.number(f"{name}_offset", offset + operand.tensor.offset)
        self.lines += [
            f"int {name}_at({indices}) {{ return {' + '.join([start, *terms])}; }}",
            f"int {name}_step(int i) {{ return {self._distance(name, 'i', last)}; }}",
        ]

    def accessor(self, name: str, operand: Operand, written: bool, summed: bool = False) -> None:
        """A kernel may add up all the lanes of what is @summed, so those past the end are zero."""
        storage = operand.tensor.storage
        if storage is POSITIONS:
            self._addresses(name, operand, 0)
            steps = ", ".join(f"{name}_step(i + {lane})" for lane in range(QUAD))
            self.lines.append(f"int4 {name}_load(int at, int i) {{ return at + int4({steps}); }}")
            return
        binding, offset = self.bindings[storage, written]
        if operand.words:
            operand = operand.in_words()
            storage = operand.tensor.storage
        self._addresses(name, operand, offset // storage.dtype.itemsize)
        row = operand.runs()[-1]
        length = math.prod(size for size, _ in row)
        quads = operand.moves_quads(written)
        single = operand.width == 1 or not any(stride for _, stride in row)
        ragged = operand.width == QUAD and length % QUAD != 0 and (summed or not (quads or single))
        if ragged:
            self.number(f"{name}_length", length)
        macros = {
            "NAME": name,
            "BINDING": binding,
            "TYPE": plan_name(storage.dtype),
            "BITS": 8 * storage.dtype.itemsize,
            "QUAD_TYPE": vector_type(storage.dtype),
            "WRITTEN": int(written),
            "ALIGNED": int(quads),
            "SINGLE": int(single),
            "RAGGED": int(ragged),
        }
        self.lines += [f"#define {macro} {value}" for macro, value in macros.items()]
        self.lines += ['#include "access.glsl"', *(f"#undef {macro}" for macro in macros)]

    def _scalar(self, name: str, scalar: Scalar) -> str:
        dtype = carrier(scalar.dtype)
        if dtype.kind == "f":
            dtype = F64 if dtype == F64 and self.float64 else F32
        with np.errstate(over="ignore"):
            data = scalar.value.astype(dtype).tobytes()
        words = [int(word) for word in np.frombuffer(data.ljust(WORD, b"\0"), U32)]
        if scalar.is_parameter:
            quads = [f"uvec4({self.number(f'{name}_word{n}', w)})" for n, w in enumerate(words)]
        else:
            quads = [f"uvec4({word:#x}u)" for word in words]
        bits = quads[0] if len(quads) == 1 else f"ulong4({', '.join(quads)})"
        return f"decode_{plan_name(dtype)}({bits})"

    def formula(self, name: str, formula: Formula) -> None:
        indices = [f"i{n}" for n in range(len(formula.ranks))]
        names: dict[Expression, str] = {}
        tensors: dict[Tensor, str] = {}
        body = []

        def place(accessor: str) -> str:
            return f"{accessor}_at({', '.join(indices[:-1])}), {indices[-1]}"

        for expression in walk(formula.roots):
            variable = names[expression] = f"v{len(names)}"
            match expression:
                case Computed():
                    value = "computed"
                case Scalar():
                    value = self._scalar(f"{name}_{variable}", expression)
                case VaryingScalar(size):
                    value = f"int4({self.number(f'{name}_{variable}_size', size)})"
                case Load(tensor=tensor) if tensor in tensors:
                    value = tensors[tensor]
                case Load(tensor=tensor):
                    tensors[tensor], accessor = variable, f"{name}_{variable}"
                    self.accessor(accessor, formula.operand(tensor), written=False)
                    value = f"{accessor}_load({place(accessor)})"
                case Call(dtype, function, arguments):
                    value = f"{function}({', '.join(names[each] for each in arguments)})"
                    if function.startswith("to_") and dtype in _ROUNDINGS:
                        value = f"{_ROUNDINGS[dtype]}({value})"
            body.append(f"{vector_type(expression.dtype)} {variable} = {value};")

        for index, (tensor, stored) in enumerate(formula.stores):
            accessor, value = f"{name}_out{index}", names[stored]
            self.accessor(accessor, formula.operand(tensor), written=True)
            if tensor.storage.dtype == F16:
                value = value if tensor.dtype == F16 else f"saturate_to_half({value})"
                value = f"round_to_half({value})"
            body.append(f"{accessor}_store({place(accessor)}, {value});")
        if formula.value:
            body.append(f"return {names[formula.value]};")

        arguments_text = [f"int {index}" for index in indices]
        if formula.argument is not None:
            arguments_text.append(f"{vector_type(formula.argument)} computed")
        returned = vector_type(formula.value.dtype) if formula.value else "void"
        self.lines += [f"{returned} {name}({', '.join(arguments_text)})", "{", *body, "}"]


def _pushed(numbers: Mapping[str, Size]) -> dict[str, str]:
    """
    The numbers that are push constants, each with the member that holds it. Those for which there
    is no room become specialization constants, which cannot vary.
    """
    if len(numbers) <= _MAX_PARAMETERS:
        return {name: name for name in numbers}
    holders: dict[Varying, str] = {}
    shared = {n: holders.setdefault(v, n) for n, v in numbers.items() if isinstance(v, Varying)}
    if len(holders) >= _MAX_PARAMETERS:
        raise Varies(next(iter(holders)))
    fixed = [name for name in numbers if name not in shared][: _MAX_PARAMETERS - len(holders)]
    return {name: name for name in fixed} | shared


def _declarations(pushed: Mapping[str, str], specialized: list[str]) -> list[str]:
    members = " ".join(f"int {name};" for name in dict.fromkeys(pushed.values()))
    return [
        f"layout(push_constant) uniform Parameters {{ {members} }} parameters;",
        # Some drivers would otherwise fetch them anew in each turn of a loop.
        *(f"int {name} = parameters.{member};" for name, member in pushed.items()),
        *(f"layout(constant_id = {n}) const int {name} = 1;" for n, name in enumerate(specialized)),
    ]


def write_shader(launch: Launch, bindings: Bindings, float64: bool) -> Shader:
    writer = _Writer(bindings, float64)
    writer.numbers |= launch.sizes
    for name, operand in launch.inputs.items():
        writer.accessor(name, operand, written=False, summed=True)
    for name, operand in launch.outputs.items():
        writer.accessor(name, operand, written=True)
    for name, formula in launch.formulas.items():
        writer.formula(name, formula)

    pushed = _pushed(writer.numbers)
    specialized = [name for name in writer.numbers if name not in pushed]
    defines = {"GROUP_SIZE": launch.group_size, "FLOAT64": int(float64), **launch.defines}
    lines = [
        _HEADER,
        *([_SUBGROUPS] if launch.subgroup_size else []),
        *(f"#define {n} {int(v) if isinstance(v, bool) else v}" for n, v in defines.items()),
        *_declarations(pushed, specialized),
        '#include "common.glsl"',
        *writer.lines,
        f'#include "{launch.kernel}.comp"\n',
    ]
    _, *params = (writer.numbers[name] for name in dict.fromkeys(pushed.values()))
    words = tuple(value if isinstance(value, Varying) else value % 2**32 for value in params)
    constants = tuple(int(writer.numbers[name]) % 2**32 for name in specialized)
    return Shader("\n".join(lines), words, constants)
