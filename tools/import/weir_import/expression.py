# SPDX-License-Identifier: MIT
"""Element-wise arithmetic as a graph. Each call names a function of glsl/functions.glsl."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from .dtypes import BOOL, F16, F64, I32, U32, Array, DType, carrier
from .errors import ModelError
from .size import Ratio, Size, Varying
from .tensor import Tensor


class Expression:
    dtype: DType
    arguments: tuple["Expression", ...] = ()

    def __add__(self, other: "Value") -> "Expression":
        return call("add", self, other)

    def __radd__(self, other: "Value") -> "Expression":
        return call("add", other, self)

    def __sub__(self, other: "Value") -> "Expression":
        return call("subtract", self, other)

    def __rsub__(self, other: "Value") -> "Expression":
        return call("subtract", other, self)

    def __mul__(self, other: "Value") -> "Expression":
        return call("multiply", self, other)

    def __rmul__(self, other: "Value") -> "Expression":
        return call("multiply", other, self)

    def __truediv__(self, other: "Value") -> "Expression":
        return call("divide", self, other)

    def __rtruediv__(self, other: "Value") -> "Expression":
        return call("divide", other, self)

    def __neg__(self) -> "Expression":
        return call("negate", self)

    def __lt__(self, other: "Value") -> "Expression":
        return call("less", self, other, dtype=BOOL)

    def __gt__(self, other: "Value") -> "Expression":
        return call("less", other, self, dtype=BOOL)

    def __le__(self, other: "Value") -> "Expression":
        return call("less_or_equal", self, other, dtype=BOOL)

    def __ge__(self, other: "Value") -> "Expression":
        return call("less_or_equal", other, self, dtype=BOOL)

    def __and__(self, other: "Value") -> "Expression":
        return call("bit_and", self, other)

    def __or__(self, other: "Value") -> "Expression":
        return call("bit_or", self, other)

    def __invert__(self) -> "Expression":
        return call("bit_not", self)

    def equals(self, other: "Value") -> "Expression":
        return call("same", self, other, dtype=BOOL)


Value = Expression | float


@dataclass(eq=False)
class Computed(Expression):
    """What the kernel itself has worked out for this element."""

    dtype: DType


class Load(Expression):
    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor
        self.dtype = tensor.dtype


@dataclass(eq=False)
class Scalar(Expression):
    """A model's own numbers are parameters, so that layers which differ in them share a kernel."""

    dtype: DType
    value: Array
    is_parameter: bool = False


@dataclass(eq=False)
class VaryingScalar(Expression):
    """A parameter that the plan works out for each shape."""

    size: Varying
    dtype: DType = I32


@dataclass(eq=False)
class Call(Expression):
    dtype: DType
    function: str
    arguments: tuple[Expression, ...]


def literal(value: float, dtype: DType) -> Scalar:
    return Scalar(dtype, np.asarray(value, F64 if dtype == F16 else carrier(dtype)))


def parameter(value: "float | Size | Ratio", dtype: DType) -> Expression:
    if isinstance(value, Ratio):
        return parameter(value.numerator, dtype) / parameter(value.denominator, dtype)
    if isinstance(value, Varying):
        return cast(VaryingScalar(value), dtype)
    return Scalar(dtype, literal(value, dtype).value, is_parameter=True)


def load(tensor: Tensor) -> Expression:
    single = tensor.compact()
    if single.is_known and single.count == 1:
        return parameter(single.array.item(), tensor.dtype)
    return Load(tensor)


def _alike(values: Iterable[Value]) -> tuple[Expression, ...]:
    """Gives plain numbers the type of the expressions beside them."""
    values = list(values)
    dtype, *others = {value.dtype for value in values if isinstance(value, Expression)}
    if others:
        raise ModelError(f"its inputs have different types, {dtype} and {others[0]}")
    return tuple(v if isinstance(v, Expression) else literal(v, dtype) for v in values)


def _wrapped(value: Expression) -> Expression:
    """Kernels compute narrow integers in 32 bits, and must overflow as the narrow type would."""
    dtype = carrier(value.dtype)
    if dtype.kind not in "iu" or dtype.itemsize >= I32.itemsize:
        return value
    bits = 8 * dtype.itemsize if dtype == value.dtype else 4
    return Call(value.dtype, "wrap", (value, literal(bits, U32)))


def call(function: str, *values: Value, dtype: DType | None = None) -> Expression:
    arguments = _alike(values)
    return _wrapped(Call(dtype or arguments[0].dtype, function, arguments))


def where(condition: Expression, chosen: Value, other: Value) -> Expression:
    arguments = _alike((chosen, other))
    return Call(arguments[0].dtype, "select", (condition, *arguments))


def maximum(a: Value, b: Value) -> Expression:
    return call("maximum", a, b)


def minimum(a: Value, b: Value) -> Expression:
    return call("minimum", a, b)


def clamp(value: Expression, low: Value, high: Value) -> Expression:
    """NaN stays NaN."""
    raised = where(value < low, low, value)
    return where(raised > high, high, raised)


def vector_type(dtype: DType) -> str:
    """The GLSL type in which a quad of @dtype is computed; see glsl/types.glsl."""
    dtype = carrier(dtype)
    narrow, wide = {"b": ("bool", ""), "f": ("float", "double")}.get(dtype.kind, ("int", "long"))
    return f"{'u' * (dtype.kind == 'u')}{wide if dtype.itemsize == 8 else narrow}4"


def cast(value: Expression, dtype: DType) -> Expression:
    if value.dtype == dtype:
        return value
    return _wrapped(Call(dtype, f"to_{vector_type(dtype)}", (value,)))


def walk(roots: Iterable[Expression]) -> Iterator[Expression]:
    """Each expression once, after its arguments."""
    seen: set[Expression] = set()

    def visit(expression: Expression) -> Iterator[Expression]:
        if expression not in seen:
            seen.add(expression)
            for argument in expression.arguments:
                yield from visit(argument)
            yield expression

    for root in roots:
        yield from visit(root)


def has_loops(roots: Iterable[Expression]) -> bool:
    """Whether they call a function that takes dozens of turns of a loop."""

    def loops(each: Call) -> bool:
        if each.dtype.kind == "f":
            return each.function == "remainder"
        wide = each.dtype.itemsize == 8
        return each.function == "power" or (wide and each.function in ("divide", "remainder"))

    return any(isinstance(each, Call) and loops(each) for each in walk(roots))


def substitute(roots: list[Expression], change: Callable[[Load], Expression]) -> list[Expression]:
    """@roots with every load replaced. What they shared, they still share."""
    new: dict[Expression, Expression] = {}
    for old in walk(roots):
        if isinstance(old, Call):
            arguments = tuple(new[argument] for argument in old.arguments)
            same = arguments == old.arguments
            new[old] = old if same else Call(old.dtype, old.function, arguments)
        else:
            new[old] = change(old) if isinstance(old, Load) else old
    return [new[root] for root in roots]
