# SPDX-License-Identifier: MIT
"""Operators that pick elements by index."""

from table import boolean, case, const, f16, f32, i32, i64, u8

X = f32(5, 6, 7)


def indices(*shape):
    return i64(*shape, within=(-5, 4))


CASES = [
    *(case("Gather", X, indices(2, 3), axis=axis) for axis in (0, 1, -1)),
    case("Gather", const(f32(5, 18)), i32(2, 9, within=(-5, 4))),
    case("Gather", f32(5), indices()),
    case("Gather", X, -2, axis=1),
    case("Gather", X, [4, 2, 0], axis=2),
    case("Gather", X, [1, 1, 1], axis=1),
    case("Gather", X, [3, -1, 0, 0], axis=2),
    case("Gather", u8(5, 3), indices(7)),
    case("Gather", i64(5), indices(7, 1)),
    case("Gather", f16(3, 5), indices(7), axis=1),
    *(case("GatherElements", X, indices(4, 6, 3), axis=axis) for axis in (0, 1, -1)),
    case("GatherElements", boolean(5, 3), const(indices(9, 3))),
    case("GatherND", X, indices(4, 1)),
    case("GatherND", X, indices(2, 3, 2)),
    case("GatherND", X, indices(3)),
    case("GatherND", X, indices(5, 4, 2), batch_dims=1),
    case("GatherND", i64(2, 3, 5), const(indices(2, 3, 1)), batch_dims=2),
]
