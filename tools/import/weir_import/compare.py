# SPDX-License-Identifier: MIT
"""Whether two sets of results agree."""

from collections.abc import Mapping

import numpy as np

from .dtypes import F16, Array

# The largest error allowed, as a share of a tensor's largest magnitude.
TOLERANCE, HALF_TOLERANCE = 1e-3, 2e-2
_DRIFT = 0.25


def difference(
    name: str, actual: Array, expected: Array, half: bool = False, steps: int = 0
) -> str | None:
    """
    How they differ, in words. With @half, floats have passed through f16. Integers may be off by
    @steps.
    """
    if actual.shape != expected.shape:
        return f"{name!r} has shape {actual.shape}, not {expected.shape}"
    if expected.dtype.kind == "f":
        scale = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        tolerance = HALF_TOLERANCE if half or expected.dtype == F16 else TOLERANCE
        with np.errstate(all="ignore"):
            good = np.isclose(actual, expected, 0, tolerance * scale, equal_nan=True)
    else:
        good = np.abs(actual.astype(int) - expected) <= steps if steps else actual == expected
    if good.all():
        return None
    first = int(np.argmin(good))
    return (
        f"{np.count_nonzero(~good)} of the {good.size} values of {name!r} differ from ONNX "
        f"Runtime's; value {first} is {actual.flat[first]}, not {expected.flat[first]}"
    )


def first_difference(
    actual: Mapping[str, Array], expected: Mapping[str, Array], half: bool = False
) -> str | None:
    found = (difference(name, values, expected[name], half) for name, values in actual.items())
    return next(filter(None, found), None)


def drifts(actual: Array, expected: Array) -> bool:
    """Whether floats are no further apart than the rounding of a quantised model explains."""
    if actual.shape != expected.shape or expected.dtype.kind != "f":
        return actual.shape == expected.shape
    wide = expected.astype(float)
    return bool(np.linalg.norm((actual - wide).ravel()) <= _DRIFT * np.linalg.norm(wide.ravel()))


def where_finite(actual: Array, expected: Array) -> Array:
    """@actual, but as expected where the model itself has overflowed."""
    comparable = expected.dtype.kind == "f" and actual.shape == expected.shape
    return np.where(np.isfinite(expected), actual, expected) if comparable else actual
