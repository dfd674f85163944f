# SPDX-License-Identifier: MIT
"""Refuses, by name, the types that WGSL cannot carry."""

from typing import Any, NoReturn

import tvm
import tvm_ffi

_CARRIED = ("float32", "float16", "int32", "uint32")
# TVM narrows these to 32 bits without a word. That suits indices, and would spoil data.
_NARROWED = ("int64", "uint64")
# What TVM has lowered to each, before a kernel gets here.
_STANDS_FOR = {"uint16": "uint16 or bfloat16", "uint8": "uint8 or float8"}


def _scalar(of: Any) -> str:
    return str(of.dtype).partition("x")[0]


def _refuse(kernel: str, dtype: str, where: str) -> NoReturn:
    raise TypeError(
        f"weir cannot carry {_STANDS_FOR.get(dtype, dtype)} through TVM, and the kernel {kernel} "
        f"has it in {where}; the types are {', '.join(_CARRIED)}"
    )


def _check_casts(name: str, kernel: Any) -> None:
    loaded: set[Any] = set()  # the variables whose values come from a tensor

    def is_data(expression: Any) -> bool:
        found = []
        tvm_ffi.structural_walk(
            expression,
            [
                (tvm.ir.TensorLoad, lambda _: found.append(True)),
                (tvm.ir.Var, lambda variable: found.append(variable in loaded)),
            ],
        )
        return any(found)

    def bind(node: Any) -> None:
        if is_data(node.value):
            loaded.add(node.var)

    def cast(node: Any) -> None:
        source, result = _scalar(node.value.ty), _scalar(node.ty)
        for dtype in source, result:
            if dtype not in (*_CARRIED, *_NARROWED, "bool"):
                _refuse(name, dtype, "a cast")
        if source in _NARROWED and result not in _NARROWED and is_data(node.value):
            _refuse(name, source, "arithmetic on a tensor's values")

    visitors = [((tvm.tirx.Bind, tvm.tirx.Let), bind), (tvm.tirx.Cast, cast)]
    tvm_ffi.structural_walk(kernel.body, visitors, order="pre")


def check_types(name: str, kernel: Any) -> None:
    for parameter in kernel.params:
        if isinstance(parameter.ty, tvm.ir.PointerType):
            if (dtype := _scalar(parameter.ty.element_type)) not in _CARRIED:
                _refuse(name, dtype, f"the tensor {parameter.name.removesuffix('_ptr')}")
        elif (dtype := _scalar(parameter.ty)) not in _CARRIED + _NARROWED:
            _refuse(name, dtype, f"the scalar {parameter.name}")
    _check_casts(name, kernel)
