# SPDX-License-Identifier: MIT
"""
A size is an int, or a Varying: an expression over dimensions, each of which has a range.

Arithmetic works on both. "==" says that two sizes are written alike, so a Varying never equals 0
or 1, and code for any size must take those too. "<" and its kin answer for the whole of the
ranges, and raise Varies where there is no one answer. So does any use as a plain number.
"""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal, NoReturn, TypeAlias

import numpy as np

from . import polynomial
from .errors import ModelError, Unsupported
from .polynomial import Terms, Variable

_MAX_POINTS = 1 << 22  # at which an expression is tried, to find its exact bounds
_CACHED = 1 << 16

Size: TypeAlias = "int | Varying"


class Varies(Unsupported):
    def __init__(self, size: "Varying") -> None:
        names = " and ".join(dimension.text for dimension in size.dimensions)
        super().__init__(f"its kernel needs a fixed size where it has one that depends on {names}")


@dataclass(frozen=True)
class Condition:
    left: Size
    relation: Literal["<=", "=="]
    right: Size

    def __str__(self) -> str:
        return f"{self.left} {self.relation} {self.right}"

    def fails(self, values: Mapping[str, Size]) -> bool:
        """Whether it is sure to, where the dimensions have these @values."""
        low, high = bounds(substitute(self.left - self.right, values))
        return low > 0 or (high < 0 and self.relation == "==")


@dataclass(frozen=True, eq=False)
class Dimension(Variable):
    # Shared by a plan's dimensions: what agree() and fits() could only assume.
    assumed: list[Condition] = field(repr=False)
    value: "Size | None" = None  # if it is derived from others


@dataclass(frozen=True, eq=False)
class _Function(Variable):
    """A quotient or a maximum, which a polynomial takes as one more variable."""

    kind: Literal["quotient", "maximum"]
    arguments: tuple[Size, Size]


class Varying:
    __array_ufunc__ = None  # numpy's integers leave the arithmetic to this class

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self._key = frozenset(terms.items())

    @cached_property
    def dimensions(self) -> tuple[Dimension, ...]:
        found: set[Dimension] = set()
        for variable in (each for monomial in self.terms for each in monomial):
            if isinstance(variable, _Function):
                found.update(dimensions_of(variable.arguments))
            elif isinstance(variable, Dimension):
                found.add(variable)
        return tuple(sorted(found, key=lambda dimension: dimension.text))

    def __repr__(self) -> str:
        """As a plan spells it."""
        return polynomial.to_text(self.terms)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Varying) and self._key == other._key

    def __add__(self, other: Size) -> Size:
        return _size(polynomial.add(self.terms, _terms(other)))

    def __mul__(self, other: Size) -> Size:
        return self if other == 1 else _size(polynomial.multiply(self.terms, _terms(other)))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __floordiv__(self, other: Size) -> Size:
        return _quotient(self, other)

    def __rfloordiv__(self, other: Size) -> Size:
        return _quotient(other, self)

    def __mod__(self, other: Size) -> Size:
        return self - self // other * other

    def __rmod__(self, other: Size) -> Size:
        return other - other // self * self

    def __le__(self, other: Size) -> bool:
        if always_fits(self, other):
            return True
        if always_fits(other + 1, self):
            return False
        raise Varies(self)

    def __lt__(self, other: Size) -> bool:
        return self <= other - 1

    def __gt__(self, other: Size) -> bool:
        return not self <= other

    def __ge__(self, other: Size) -> bool:
        return not self < other

    def _refuse(self, *_: object) -> NoReturn:
        raise Varies(self)

    def __index__(self) -> int:
        raise Varies(self)

    __float__ = __truediv__ = __rtruediv__ = __pow__ = __rpow__ = _refuse


@dataclass(frozen=True)
class Ratio:
    """A float that a graph has made of a size."""

    numerator: Size
    denominator: int

    def __float__(self) -> float:
        return float(self.numerator) / self.denominator


def _terms(size: Size) -> Terms:
    if isinstance(size, Varying):
        return size.terms
    return {(): operator.index(size)} if size else {}


def _size(terms: Terms) -> Size:
    return Varying(terms) if any(terms) else terms.get((), 0)


def size_of(variable: Variable) -> Size:
    return variable.low if variable.low == variable.high else Varying({(variable,): 1})


def varies(sizes: Iterable[object]) -> bool:
    return any(isinstance(size, Varying) for size in sizes)


def fixed(sizes: Iterable[Size]) -> tuple[int, ...]:
    """Raises Varies unless they are."""
    return tuple(map(int, sizes))


def dimensions_of(sizes: Iterable[Size]) -> set[Dimension]:
    return {each for size in sizes if isinstance(size, Varying) for each in size.dimensions}


def _grouped(size: Size) -> str:
    return f"({size})" if " " in str(size) else str(size)


@lru_cache(None)  # equal functions must be one object
def _function(kind: Literal["quotient", "maximum"], a: Size, b: Size) -> Size:
    if kind == "maximum":
        text, ends = f"max({a}, {b})", [max(least(a), least(b)), max(most(a), most(b))]
    else:
        text = f"({_grouped(a)} / {_grouped(b)})"
        ends = [x // max(y, 1) for x in bounds(a) for y in bounds(b)]
    return size_of(_Function(text, min(ends), max(ends), kind, (a, b)))


@lru_cache(_CACHED)
def _quotient(a: Size, b: Size) -> Size:
    """Nothing is to be made of a quotient by 0, which only empty tensors ask for."""
    if b == 0:
        raise ZeroDivisionError("a size is divided by zero")
    if most(b) <= 0:
        return -a // -b
    whole, rest = whole_steps(a, b)
    if isinstance(b, Varying):
        if least(b) < 0:
            raise Varies(b)
        return whole if rest == 0 else whole + _function("quotient", rest, larger(b, 1))
    if not isinstance(rest, Varying):
        return whole
    offset = rest.terms.get((), 0)
    moving = {monomial: c for monomial, c in rest.terms.items() if monomial}
    if max(moving.values()) < 0:  # products of positive quotients have tighter bounds
        return whole - (b - 1 - rest) // b
    common = math.gcd(b, *moving.values())
    if common > 1:
        return whole + ((rest - offset) // common + offset // common) // (b // common)
    match [*moving.items()]:
        case [((_Function(kind="quotient", arguments=(inner, int(step))),), 1)]:
            return whole + (inner + offset * step) // (step * b)
    return whole + _function("quotient", rest, b)


def whole_steps(distance: Size, step: Size) -> tuple[Size, Size]:
    """The @steps that can be seen in @distance without rounding, and what is left of it."""
    if not varies((distance, step)):
        return divmod(int(distance), int(step))
    whole, rest = map(_size, polynomial.divide(_terms(distance), _terms(step)))
    extra = 0 if isinstance(step, Varying) else _terms(rest).get((), 0) // step
    return whole + extra, rest - extra * step


def larger(a: Size, b: Size) -> Size:
    if always_fits(b, a):
        return a
    if always_fits(a, b):
        return b
    # One of the two spellings is chosen, so that max(a, b) and min(a, b) cancel.
    excess = a - b
    if polynomial.in_order(_terms(excess))[0][1] < 0:
        return a + _function("maximum", -excess, 0)
    return b + _function("maximum", excess, 0)


def smaller(a: Size, b: Size) -> Size:
    return a + b - larger(a, b)


def _compute(
    size: Size,
    value_of: Callable[[Dimension], Any],
    quotient: Callable[[Any, Any], Any],
    maximum: Callable[[Any, Any], Any],
) -> Any:
    def variable(each: Variable) -> Any:
        if isinstance(each, Dimension):
            return value_of(each)
        assert isinstance(each, _Function)
        a, b = (_compute(argument, value_of, quotient, maximum) for argument in each.arguments)
        return maximum(a, b) if each.kind == "maximum" else quotient(a, maximum(b, 1))

    return sum(c * math.prod(map(variable, monomial)) for monomial, c in _terms(size).items())


def substitute(size: Size, values: Mapping[str, Size]) -> Size:
    """@values are for the dimensions with these names."""

    def value_of(dimension: Dimension) -> Size:
        return values.get(dimension.text, size_of(dimension))

    found: Size = _compute(size, value_of, operator.floordiv, larger)
    return found


def _by_trial(size: Varying) -> tuple[int, int] | None:
    """Its exact bounds, if there are few enough points at which it could have them."""
    bent = {v for monomial in size.terms for v in monomial if monomial.count(v) > 1}
    for variable in (v for monomial in size.terms for v in monomial if isinstance(v, _Function)):
        bent.update(dimensions_of(variable.arguments))
    if math.prod(d.high - d.low + 1 if d in bent else 2 for d in size.dimensions) > _MAX_POINTS:
        return None
    axes = (np.arange(d.low, d.high + 1) if d in bent else [d.low, d.high] for d in size.dimensions)
    points: dict[Dimension, Any] = dict(zip(size.dimensions, np.ix_(*axes), strict=True))
    values = _compute(size, points.__getitem__, operator.floordiv, np.maximum)
    return int(values.min()), int(values.max())


@lru_cache(_CACHED)
def bounds(size: Size) -> tuple[int, int]:
    """No size is below the first, or above the second."""
    if not isinstance(size, Varying):
        return size, size
    low, high = polynomial.enclose(size.terms)
    mixed = len({c < 0 for monomial, c in size.terms.items() if monomial}) > 1
    if mixed and max(-low, high) < 2**62:
        low, high = _by_trial(size) or (low, high)
    # The ranges of what a dimension is derived from may be the narrower ones.
    if derived := {d.text: d.value for d in size.dimensions if d.value is not None}:
        other = bounds(substitute(size, derived))
        low, high = max(low, other[0]), min(high, other[1])
    return low, high


def least(size: Size) -> int:
    return bounds(size)[0] if isinstance(size, Varying) else size


def most(size: Size) -> int:
    return bounds(size)[1] if isinstance(size, Varying) else size


def always_fits(size: Size, limit: Size) -> bool:
    """Whether @size is sure to be at most @limit."""
    return most(size) <= least(limit) or most(size - limit) <= 0


def _assume(a: Size, relation: Literal["<=", "=="], b: Size) -> bool:
    next(iter(dimensions_of((a, b)))).assumed.append(Condition(a, relation, b))
    return True


def fits(size: Size, limit: Size) -> bool:
    """Whether @size can be at most @limit. The plan will refuse the shapes for which it is not."""
    if always_fits(size, limit):
        return True
    return not always_fits(limit + 1, size) and _assume(size, "<=", limit)


def at_least(size: Size, low: int, problem: str) -> Size:
    """@size, in a form that is never below @low. The plan will refuse shapes for which it is."""
    if not fits(low, size):
        raise ModelError(problem)
    return larger(size, low)


def agree(a: Size, b: Size) -> bool:
    """Whether they can be equal. The plan will refuse the shapes for which they are not."""
    if a == b or not varies((a, b)):
        return a == b
    low, high = bounds(a - b)
    return low <= 0 <= high and (low == high or _assume(a, "==", b))


def shapes_agree(a: Iterable[Size], b: Iterable[Size]) -> bool:
    a, b = tuple(a), tuple(b)
    return len(a) == len(b) and all(map(agree, a, b))


def sampled(size: Size, fraction: float = 0.5) -> int:
    """Its value with each dimension this far up its range, on a logarithmic scale."""

    def value_of(dimension: Dimension) -> int:
        low = max(dimension.low, 1)
        return round(low * math.pow(dimension.high / low, fraction))

    return min(max(int(_compute(size, value_of, operator.floordiv, max)), least(size)), most(size))
