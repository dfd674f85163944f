# SPDX-License-Identifier: MIT
"""Pooling, padding and resizing, with each of their attributes."""

import numpy as np
from table import boolean, case, f16, f32, i8, i32, i64, u8

IMAGE, LINE, VOLUME = f32(2, 5, 7, 9), f32(2, 3, 11), f32(1, 2, 4, 5, 6)
NEGATIVE = f32(2, 5, 7, 9, within=(-9, -1))  # so that padding with zeros would show
POOLS = "MaxPool", "AveragePool", "LpPool"
WINDOWS = [
    {"kernel_shape": [3, 2]},
    {"kernel_shape": [3, 3], "strides": [2, 3], "pads": [1, 0, 2, 1]},
    {"kernel_shape": [2, 3], "strides": [2, 4], "ceil_mode": 1},
    {"kernel_shape": [2, 3], "strides": [2, 3], "pads": [1, 1, 1, 1], "ceil_mode": 1},
    {"kernel_shape": [2, 3], "dilations": [3, 2], "pads": [1, 2, 0, 1]},
    {"kernel_shape": [2, 4], "strides": [1, 2], "auto_pad": "SAME_UPPER"},
    {"kernel_shape": [2, 4], "strides": [1, 2], "auto_pad": "SAME_LOWER"},
    {"kernel_shape": [2, 4], "strides": [3, 2], "auto_pad": "VALID"},
    {"kernel_shape": [5, 6], "strides": [2, 2], "pads": [2, 3, 1, 1], "ceil_mode": 1},
]
TRANSFORMS = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
)
ROUNDINGS = "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"
MODES = "nearest", "linear", "cubic"
CROP = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 7.0}
REGION = [0, 0, 0.2, -0.3, 1, 1, 0.9, 1.2]


def scaled(x, scales, transform="half_pixel", **attributes):
    scales = np.float32(scales)
    return case("Resize", x, None, scales, coordinate_transformation_mode=transform, **attributes)


def sized(x, sizes, **attributes):
    return case("Resize", x, None, None, sizes, **attributes)


CASES = [
    *(case(op, NEGATIVE, **window) for op in POOLS for window in WINDOWS),
    *(case("AveragePool", IMAGE, count_include_pad=1, **window) for window in WINDOWS[1:]),
    *(case(op, LINE, kernel_shape=[4], strides=[3], pads=[2, 1]) for op in POOLS),
    *(case(op, VOLUME, kernel_shape=[2, 3, 2], pads=[1, 0, 1, 0, 2, 1]) for op in POOLS),
    case("AveragePool", f16(1, 5, 7, 9), kernel_shape=[7, 9]),
    case("LpPool", IMAGE, kernel_shape=[2, 2], p=3),
    case("LpPool", IMAGE, kernel_shape=[2, 2], p=1),
    case("LpPool", f32(1, 2, 6, 6, within=(300, 900)), kernel_shape=[5, 5]),
    case("MaxPool", IMAGE, outputs=2, **WINDOWS[1]),
    case("MaxPool", IMAGE, outputs=2, storage_order=1, **WINDOWS[4]),
    case("MaxPool", VOLUME, outputs=2, storage_order=1, kernel_shape=[2, 2, 2]),
    case("MaxPool", i8(1, 5, 7, 9), **WINDOWS[1]),
    case("MaxPool", u8(1, 5, 7, 9, within=(1, 4)), outputs=2, **WINDOWS[0]),
    case("GlobalAveragePool", IMAGE),
    case("GlobalAveragePool", LINE),
    case("GlobalMaxPool", NEGATIVE),
    case("GlobalLpPool", IMAGE, p=3),
    case("Pad", IMAGE, [0, 1, 2, 3, 1, 0, 0, 2]),
    case("Pad", IMAGE, [0, 0, -2, 3, 0, -1, 1, -4], 1.25),
    case("Pad", IMAGE, [1, 2, 3, 0], f32(), [-1, 1]),
    case("Pad", IMAGE, [0, 0, -1, -1, 0, 0, 0, -2]),
    case("Pad", f32(2, 3), [1, -4, 0, 3], 2.5),
    case("Pad", u8(3, 5), [1, 2, 0, 3], np.uint8(200)),
    case("Pad", i64(5), [1, 2], -(2**40)),
    case("Pad", boolean(3, 5), [1, 2, 0, 3], True),
    *(case("Pad", IMAGE, [0, 0, 2, 3, 0, 0, 4, 1], mode=m) for m in ("reflect", "edge", "wrap")),
    *(case("Pad", LINE, [1, 2, -3, 0, 1, 4], mode=m) for m in ("reflect", "edge", "wrap")),
    case("Pad", f32(3), [7, 8], mode="wrap", reference=True),
    case("Pad", i8(3, 5), [1, 2, 0, 3], mode="reflect"),
    case("Pad", i64(3, 5), [1, 2, 0, 3], mode="edge"),
    *(scaled(IMAGE, [1, 1, 1.7, 0.6], t, mode=mode) for mode in MODES for t in TRANSFORMS),
    *(scaled(IMAGE, [1, 1, 2, 0.5], "asymmetric", nearest_mode=each) for each in ROUNDINGS),
    *(
        sized(IMAGE, [2, 5, 1, 20], mode="linear", coordinate_transformation_mode=t)
        for t in TRANSFORMS
    ),
    *(case("Resize", IMAGE, REGION, None, [2, 5, 4, 12], mode=mode, **CROP) for mode in MODES),
    case("Resize", IMAGE, REGION, None, [2, 5, 1, 9], mode="linear", reference=True, **CROP),
    scaled(IMAGE, [1, 1, 2, 1.5], mode="cubic", cubic_coeff_a=-0.5, exclude_outside=1),
    scaled(IMAGE, [1, 1, 0.4, 0.7], mode="linear", antialias=1),
    scaled(IMAGE, [1, 1, 0.3, 1.7], mode="cubic", antialias=1),
    scaled(IMAGE, [1, 1, 0.6, 0.3], mode="cubic", antialias=1, exclude_outside=1),
    scaled(IMAGE, [1, 1, 1.1, 1.1], mode="linear"),
    scaled(IMAGE, [1, 1, 1.1, 2], mode="linear"),
    scaled(IMAGE, [1, 1, 1, 1], mode="linear"),
    scaled(IMAGE, [2, 0.5, 3, 1.5]),
    scaled(IMAGE, [3, 2], axes=[3, 2]),
    scaled(LINE, [1, 1, 2.5], mode="linear"),
    scaled(VOLUME, [1, 1, 2, 1.5, 0.5], mode="linear"),
    scaled(f32(1, 4, 5, 3), [1, 2, 2, 1], mode="linear"),
    scaled(f16(1, 2, 4, 5), [1, 1, 2, 2], mode="linear"),
    scaled(u8(1, 2, 4, 5), [1, 1, 2, 3]),
    scaled(u8(1, 2, 4, 5), [1, 1, 2, 2], mode="linear"),
    scaled(u8(1, 2, 8, 8), [1, 1, 0.5, 0.4], mode="linear", antialias=1, tolerance=1),
    scaled(i32(1, 2, 4, 5), [1, 1, 2, 3]),
    sized(IMAGE, [12, 12], axes=[2, 3], keep_aspect_ratio_policy="not_larger", mode="linear"),
    sized(IMAGE, [5, 4], axes=[2, 3], keep_aspect_ratio_policy="not_smaller"),
]
