# SPDX-License-Identifier: MIT
"""Mends the places where TVM's WGSL would give a wrong answer, or none."""

import math
import re
import struct
from string import Template
from typing import Any

import tvm
import tvm_ffi

# WGSL has no overloads, so each is written out for every type that needs it. $T is that type, and
# $bool, $f32 and $u32 have as many lanes.
_FUNCTIONS = {
    # WGSL's is undefined unless the base is positive.
    "pow": """(a: $T, b: $T) -> $T {
        let x = $f32(a);
        let y = $f32(b);
        let zero = $f32(0);
        let of_zero = select(zero, $f32(inff), y < zero);
        let size = select(select(pow(abs(x), y), of_zero, x == zero), $f32(1), y == zero);
        let negative = (bitcast<$u32>(x) >= $u32(0x80000000)) & (fract(y / 2) == $f32(0.5));
        return $T(select(select(size, -size, negative), $f32(nanf), (x < zero) & (floor(y) < y)));
    }""",
    # WGSL's drop a NaN, so Relu, Clip and Erf would turn one into a number.
    **{
        name: f"""(a: $T, b: $T) -> $T {{
            let size = max(bitcast<$u32>($f32(a)) << $u32(1), bitcast<$u32>($f32(b)) << $u32(1));
            return select({name}(a, b), a + b, size > $u32(0xff000000));
        }}"""
        for name in ("max", "min")
    },
    # TVM writes C's names for these two.
    "fmod": "(a: $T, b: $T) -> $T { return a % b; }",
    "atanh": "(a: $T) -> $T { return atanh(a); }",
    # tint's != is false for a NaN, and TVM finds NaNs with it.
    "differs": "(a: $T, b: $T) -> $bool { return !(a == b); }",
    "isnan": """(a: $T) -> $bool {
        return (bitcast<$u32>($f32(a)) & $u32(0x7fffffff)) > $u32(0x7f800000);
    }""",
}
_USE = re.compile(r"\bweir_([a-z]+)_float(16|32)(?:x(\d))?\b")

# TVM writes these as literals. WGSL has none, and refuses a constant that is not finite.
_NOT_FINITE = re.compile(r"(?<![\w.])(inf|nan)([fh])\b")
_BITS = "var<private> weir_inf = 0x7f800000u;\nvar<private> weir_nan = 0x7fc00000u;"


def _call(name: str, replaced: Any, *arguments: Any) -> Any:
    dtype = str(arguments[0].ty.dtype)
    if not dtype.startswith("float"):
        return replaced
    return tvm.tirx.call_pure_extern(replaced.ty, f"weir_{name}_{dtype}", *arguments)


def _mend_call(call: Any) -> Any:
    name, arguments = call.op.name.removeprefix("tirx."), list(call.args)
    if name == "call_pure_extern":
        name = arguments.pop(0).value.removesuffix("f")
    return _call(name, call, *arguments) if name in _FUNCTIONS else call


def _mend_constant(constant: Any) -> Any:
    """TVM prints seven digits, and a float32 may need nine."""
    if str(constant.ty.dtype) != "float32" or not math.isfinite(constant.value):
        return constant
    (bits,) = struct.unpack("I", struct.pack("f", constant.value))
    return tvm.tirx.call_pure_extern(constant.ty, "bitcast<f32>", tvm.tirx.const(bits, "uint32"))


def mend_kernel(kernel: Any) -> Any:
    """@kernel, calling the functions that mend_source() adds."""
    menders = [
        (tvm.ir.Call, _mend_call),
        (tvm.tirx.Mod, lambda node: _call("fmod", node, node.a, node.b)),
        (tvm.tirx.NE, lambda node: _call("differs", node, node.a, node.b)),
        (tvm.tirx.Max, lambda node: _call("max", node, node.a, node.b)),
        (tvm.tirx.Min, lambda node: _call("min", node, node.a, node.b)),
        (tvm.tirx.FloatImm, _mend_constant),
    ]
    return kernel.with_body(tvm_ffi.structural_map(kernel.body, menders))


def _definition(use: re.Match[str]) -> str:
    name, bits, lanes = use.groups()
    scalars = {"T": f"f{bits}", "bool": "bool", "f32": "f32", "u32": "u32"}
    types = {key: f"vec{lanes}<{each}>" if lanes else each for key, each in scalars.items()}
    return f"fn {use[0]}{Template(_FUNCTIONS[name]).substitute(types)}"


def _not_finite(literal: re.Match[str]) -> str:
    value = f"bitcast<f32>(weir_{literal[1]})"
    return value if literal[2] == "f" else f"f16({value})"


def mend_source(wgsl: str) -> str:
    # WGSL reads a minus and a number that is too large. Every int32 ReduceMax starts from it.
    wgsl = wgsl.replace("-2147483648i", "i32(-2147483648)")
    definitions = dict.fromkeys(map(_definition, _USE.finditer(wgsl)))
    return _NOT_FINITE.sub(_not_finite, "\n".join([wgsl, *definitions, _BITS]))


def mend_cumsum() -> None:
    """
    TVM's kernel adds in place along a row of 32 threads, which is a race unless they run in step.
    Most GPUs of boards have narrower subgroups. In a row of two, only one thread writes.
    """
    kernels = tvm.relax.backend.gpu_generic
    original = kernels.gpu_2d_continuous_cumsum

    def cumsum(*arguments: Any, **options: Any) -> Any:
        target = tvm.target.Target.current(allow_none=True)
        if target is not None and target.kind.name == "webgpu":
            options |= {"tx_len": 2, "ty_len": 16}
        return original(*arguments, **options)

    kernels.gpu_2d_continuous_cumsum = cumsum
