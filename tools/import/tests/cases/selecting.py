# SPDX-License-Identifier: MIT
"""Operators whose result's length depends on the data."""

import numpy as np
from table import boolean, case, const, f16, f32, given, graph, i8, i64


def scattered(images, count, side):
    """Boxes as centres and sizes. They are whole numbers, so that many overlaps are ties."""
    random = np.random.default_rng(count)
    centres = random.integers(side, size=(images, count, 2))
    return given(np.dstack([centres, random.integers(-1, 12, (images, count, 2))]), "f4")


def suppression(boxes, scores, *others, **attributes):
    return case("NonMaxSuppression", boxes, scores, *others, **attributes)


TIED = given(np.random.default_rng(0).integers(9, size=(2, 3, 1100)) / 8, "f4")
ODD = given([[[np.nan, 0.5, np.inf, -np.inf, 0.25, 0.75]]])

CASES = [
    case("NonZero", boolean(3, 5, 7)),
    case("NonZero", i8(70_000, within=(0, 1))),
    case("NonZero", given([0, -0.0, np.nan, -np.inf, 1])),
    case("NonZero", given([[0, 2**32], [0, 0]])),
    case("NonZero", given([[0, 0]], "i4")),
    case("NonZero", given(3)),
    case("NonZero", f32(3, 0)),
    graph(
        "t = Transpose(x) m = Less(t, zero) n = NonZero(m) i = Transpose(n) v = GatherND(t, i)"
        "e = Exp(v) again = NonZero(m) j = Transpose(again) y = ScatterND(t, j, e)",
        x=f32(5, 9),
        zero=0.0,
    ),
    case("Compress", f32(3, 9, 5), boolean(9), axis=1),
    case("Compress", i64(3, 9), boolean(5), axis=-1),
    case("Compress", f16(3, 9), boolean(30)),
    case("Compress", f32(3, 2), given([False] * 3), axis=0),
    case("Compress", f32(4, 2), const([True, False, True, True]), axis=0),
    *(case("Unique", i64(7, 19, within=(-20, 20)), sorted=n, outputs=4) for n in (0, 1)),
    *(case("Unique", i8(2, 40, 2, within=(0, 1)), axis=1, sorted=n, outputs=4) for n in (0, 1)),
    case("Unique", given([2.5, -np.inf, 2.5, 1])),
    suppression(scattered(2, 1100, 60), TIED, [2**63 - 1], [0.5], [0.25], center_point_box=1),
    suppression(scattered(2, 1100, 900), TIED, [600], [0.25], center_point_box=1),
    suppression(scattered(2, 1100, 30), TIED, given([40]), given([0.6]), given([0.5])),
    suppression(scattered(1, 6, 3), ODD, [9], None, [0.25]),
    suppression(scattered(1, 6, 3), f32(1, 2, 6), [9], [0.5], [99.0]),
    suppression(scattered(1, 6, 3), f32(1, 2, 6), given([-1])),
    suppression(scattered(1, 6, 3), f32(1, 2, 6)),
]
