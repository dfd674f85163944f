# SPDX-License-Identifier: MIT
"""Polynomials with whole coefficients, in a form in which equal ones compare equal."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Variable:
    text: str  # which also gives variables their order
    low: int
    high: int


Monomial = tuple[Variable, ...]  # sorted; a power repeats its variable
Terms = Mapping[Monomial, int]  # no coefficient is 0


def collect(terms: Iterable[tuple[Monomial, int]]) -> Terms:
    sums: Counter[Monomial] = Counter()
    for monomial, coefficient in terms:
        sums[tuple(sorted(monomial, key=lambda variable: variable.text))] += coefficient
    return {monomial: coefficient for monomial, coefficient in sums.items() if coefficient}


def add(a: Terms, b: Terms) -> Terms:
    return collect((*a.items(), *b.items()))


def multiply(a: Terms, b: Terms) -> Terms:
    return collect((m + n, c * d) for m, c in a.items() for n, d in b.items())


def in_order(terms: Terms) -> list[tuple[Monomial, int]]:
    """From the highest degree down."""
    return sorted(terms.items(), key=lambda term: (-len(term[0]), [v.text for v in term[0]]))


def divide(dividend: Terms, divisor: Terms) -> tuple[Terms, Terms]:
    """Long division. A term that the divisor's first does not go into stays in the remainder."""
    first, scale = in_order(divisor)[0]
    quotient: dict[Monomial, int] = {}
    remainder: dict[Monomial, int] = {}
    while dividend:
        monomial, coefficient = in_order(dividend)[0]
        if coefficient % scale or Counter(first) - Counter(monomial):
            remainder[monomial] = coefficient
            dividend = add(dividend, {monomial: -coefficient})
        else:
            factor = tuple((Counter(monomial) - Counter(first)).elements())
            quotient[factor] = coefficient // scale
            dividend = add(dividend, multiply(divisor, {factor: -quotient[factor]}))
    return quotient, remainder


def enclose(terms: Terms) -> tuple[int, int]:
    """
    Bounds that hold whatever values the variables take. Each variable is counted from its lowest
    value, so that a * b - b is seen not to be negative if a is at least 1.
    """
    shifted: Terms = {}
    for monomial, coefficient in terms.items():
        product: Terms = {(): coefficient}
        for variable in monomial:
            product = multiply(product, {(variable,): 1, (): variable.low})
        shifted = add(shifted, product)
    low = high = shifted.get((), 0)
    for monomial, reach in shifted.items():
        for variable in monomial:
            reach *= variable.high - variable.low
        if monomial:
            low, high = low + min(reach, 0), high + max(reach, 0)
    return low, high


def to_text(terms: Terms) -> str:
    words = []
    for monomial, coefficient in sorted(in_order(terms), key=lambda term: term[1] < 0):
        number = [str(abs(coefficient))] if abs(coefficient) != 1 or not monomial else []
        words += ["-" if coefficient < 0 else "+", " * ".join(number + [v.text for v in monomial])]
    return ("-" if words[0] == "-" else "") + " ".join(words[1:])
