# SPDX-License-Identifier: MIT
"""Operators that read at places which follow from indices, a table or the data."""

from table import boolean, case, const, f16, f32, given, i8, i32, i64, u8

BOXES = given([[0, 0, 16, 12], [3.3, 1.2, 7.9, 10.1], [-6, -3, 40, 5], [5, 5, 5, 5.5]])

CASES = [
    *(
        case(
            "GridSample", f32(2, 5, 4, 7), f32(2, 6, 9, 2), mode=mode, padding_mode=padding, **each
        )
        for mode in ("nearest", "linear", "cubic")
        for padding, each in [
            ("zeros", {}),
            ("border", {}),
            ("reflection", {}),
            ("reflection", {"align_corners": 1}),
        ]
    ),
    case("GridSample", f32(2, 3, 3, 4, 5), f32(2, 2, 3, 4, 3), align_corners=1),
    case("GridSample", f32(1, 2, 3, 1, 5), f32(1, 2, 3, 4, 3), padding_mode="reflection"),
    case("GridSample", f32(1, 1, 4, 4), const(f32(1, 3, 3, 2)), mode="bicubic", opset=16),
    case(
        "RoiAlign", f32(2, 5, 12, 16), BOXES, given([1, 0, 1, 0]), output_height=3, output_width=2
    ),
    case("RoiAlign", f32(1, 3, 6, 8), BOXES, [0] * 4, mode="max", sampling_ratio=2, output_width=3),
    case("RoiAlign", f32(1, 4, 6, 8), BOXES, [0] * 4, spatial_scale=0.5, opset=10),
    case("DeformConv", f32(2, 4, 5, 6), f32(6, 2, 2, 3), f32(2, 12, 4, 4), group=2),
    case(
        "DeformConv",
        *(f32(1, 6, 5, 6), const(f32(5, 6, 2, 2)), f32(1, 16, 3, 5), f32(5), f32(1, 8, 3, 5)),
        offset_group=2,
        strides=[2, 1],
        dilations=[1, 2],
        pads=[1, 0, 0, 1],
    ),
    case("Col2Im", f32(2, 12, 12), [5, 5], [2, 3]),
    case(
        "Col2Im", f32(1, 8, 12), [6, 5], [2, 2], strides=[2, 1], dilations=[1, 2], pads=[1, 0, 0, 1]
    ),
    case("Col2Im", f32(1, 8, 18), [3, 4, 4], [2, 2, 2]),
    case("LRN", f32(2, 7, 3, 5), size=5, alpha=0.5, beta=0.6, bias=2.0),
    case("Trilu", f32(2, 3, 5)),
    case("Trilu", i64(5, 3), given(-1), upper=0),
    case("Trilu", boolean(3, 3), given(-(2**40))),
    case("EyeLike", f32(3, 5), k=1, dtype=6),
    case("Range", 10, 3, -2),
    case("OneHot", i64(3, 5, within=(-9, 9)), 6, f32(2)),
    case("OneHot", given([0.0, 3, -1, 7, 2]), 4.0, i64(2), axis=0, reference=True),
    case("ReverseSequence", f32(5, 3, 6), given([5, 1, 3])),
    case("ReverseSequence", u8(3, 5), given([0, 4, 5]), batch_axis=0, time_axis=1),
    case("BitCast", f32(7), to=6, opset=26),
    case("BitCast", i8(7), to=2, opset=26),
    case("BitCast", f16(7), to=5, opset=26),
    case("BitCast", i32(7, within=(2**29, 2**30)), to=1, opset=26),
]
