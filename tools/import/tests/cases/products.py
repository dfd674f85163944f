# SPDX-License-Identifier: MIT
"""Convolutions and matrix products."""

from table import case, const, f16, f32, f64, given, graph


def w(*shape):
    return const(f32(*shape))


IMAGE, LINE = f32(2, 6, 7, 9), f32(2, 6, 13)
WINOGRAD = {"tolerance": 1e-4}

CASES = [
    # Rotary angles, which f16 could not hold.
    graph(
        "p = Cast<to = 1>(at) a = MatMul(f, p) both = Concat<axis = 1>(a, a) y = Sin(both)",
        at=given([[[1, 100, 500, 1500, 70000]]]),
        f=const(f32(1, 64, 1, within=(0.001, 0.1))),
        tolerance=1e-3,
    ),
    case("Conv", IMAGE, w(5, 6, 3, 3), w(5), pads=[1, 1, 1, 1]),
    case("Conv", IMAGE, w(5, 6, 2, 4), pads=[0, 3, 2, 1], strides=[2, 3], kernel_shape=[2, 4]),
    case("Conv", IMAGE, w(5, 6, 3, 2), dilations=[2, 3], pads=[2, 0, 1, 4]),
    case("Conv", IMAGE, w(5, 6, 2, 4), auto_pad="SAME_UPPER", strides=[1, 2]),
    case("Conv", IMAGE, w(5, 6, 2, 4), auto_pad="SAME_LOWER", strides=[1, 2]),
    case("Conv", IMAGE, w(5, 6, 7, 9), auto_pad="VALID"),
    case("Conv", IMAGE, w(33, 6, 1, 1), w(33)),
    case("Conv", IMAGE, w(5, 6, 1, 1), strides=[2, 3]),
    case("Conv", IMAGE, w(5, 6, 1, 1), w(5), pads=[0, 0, 1, 2]),
    case("Conv", IMAGE, w(9, 2, 3, 3), w(9), group=3),
    case("Conv", IMAGE, w(10, 3, 1, 1), w(10), group=2),
    case("Conv", IMAGE, w(12, 1, 3, 3), w(12), group=6),
    case("Conv", IMAGE, w(6, 1, 3, 3), w(6), group=6, pads=[1, 1, 1, 1]),
    case("Conv", IMAGE, w(6, 1, 5, 5), group=6, pads=[2, 1, 0, 2], strides=[2, 2]),
    case("Conv", IMAGE, w(6, 1, 2, 3), group=6, dilations=[3, 2], strides=[1, 5]),
    case("Conv", IMAGE, w(6, 1, 1, 1), group=6),
    case("Conv", IMAGE, f32(5, 6, 3, 3), f32(5)),
    case("Conv", IMAGE, f32(4, 3, 1, 1), f32(4), group=2),
    case("Conv", IMAGE, f32(6, 1, 3, 3), f32(6), group=6),
    case("Conv", const(IMAGE), f32(5, 6, 3, 3)),
    case("Conv", f32(1, 1, 9, 9), w(1, 1, 3, 3), w(1)),
    case("Conv", f32(1, 3, 16, 16), w(8, 3, 8, 8), strides=[8, 8]),
    case("Conv", f32(1, 65, 33, 34), w(67, 65, 3, 3), w(67), pads=[1, 0, 2, 1], **WINOGRAD),
    case("Conv", f16(1, 6, 7, 9), const(f16(5, 6, 3, 3)), const(f16(5))),
    case("Conv", LINE, w(5, 6, 4), w(5), pads=[3, 1], strides=[2], dilations=[2]),
    case("Conv", LINE, w(6, 1, 9), group=6, auto_pad="SAME_UPPER"),
    case("ConvTranspose", IMAGE, w(6, 5, 3, 3), w(5)),
    case("ConvTranspose", IMAGE, w(6, 5, 2, 2), w(5), strides=[2, 2]),
    case("ConvTranspose", IMAGE, w(6, 5, 4, 3), strides=[2, 3], pads=[1, 2, 3, 0]),
    case("ConvTranspose", IMAGE, w(6, 5, 3, 3), strides=[2, 2], output_padding=[1, 1]),
    case("ConvTranspose", IMAGE, w(6, 2, 1, 2), w(2), strides=[2, 3]),
    case("ConvTranspose", IMAGE, w(6, 2, 3, 2), strides=[2, 3], dilations=[2, 2]),
    case("ConvTranspose", IMAGE, w(6, 2, 3, 3), w(6), strides=[1, 2], group=3),
    case("ConvTranspose", IMAGE, w(6, 1, 4, 4), strides=[2, 2], pads=[1, 1, 1, 1], group=6),
    case("ConvTranspose", IMAGE, w(6, 2, 3, 3), strides=[2, 2], auto_pad="SAME_UPPER"),
    case("ConvTranspose", IMAGE, w(6, 2, 3, 3), strides=[2, 2], auto_pad="SAME_LOWER"),
    case("ConvTranspose", IMAGE, w(6, 2, 1, 1), strides=[2, 2], auto_pad="SAME_UPPER"),
    case("ConvTranspose", IMAGE, w(6, 2, 3, 3), strides=[2, 2], output_shape=[14, 16]),
    case("ConvTranspose", IMAGE, w(6, 2, 3, 3), strides=[3, 2], output_shape=[22, 20]),
    case("ConvTranspose", IMAGE, f32(6, 5, 3, 3), f32(5), strides=[2, 1]),
    case("ConvTranspose", LINE, w(6, 3, 5), w(3), strides=[3], pads=[2, 1]),
    case("MatMul", f32(5, 7), w(7, 9)),
    case("MatMul", f32(37, 66), f32(66, 35)),
    case("MatMul", w(5, 7), f32(7, 9)),
    case("MatMul", f32(7), f32(7)),
    case("MatMul", f32(7), w(2, 7, 3)),
    case("MatMul", f32(2, 3, 7), w(7)),
    case("MatMul", f32(2, 1, 5, 7), f32(3, 7, 2)),
    case("MatMul", f32(2, 3, 5, 1), w(2, 1, 1, 6)),
    case("MatMul", f16(5, 7), const(f16(7, 9))),
    case("MatMul", f64(5, 7), f64(7, 9), tolerance=1e-13),
    case("com.microsoft.TransposeMatMul", f32(2, 7, 5), w(7, 9), transA=1, alpha=0.5),
    case("Gemm", f32(5, 7), w(9, 7), w(9), transB=1),
    case("Gemm", f32(7, 5), f32(9, 7), f32(5, 1), transA=1, transB=1, alpha=0.5, beta=-2.0),
    case("Gemm", f32(1, 7), f32(7, 9), f32()),
    case("Gemm", f32(5, 7), w(7, 1), alpha=3.0),
    graph("p = Pad(x, pads) y = Conv(p, w)", x=IMAGE, pads=[0, 0, 1, 2] * 2, w=w(5, 6, 3, 3)),
    graph("p = Pad(x, pads) y = Conv(p, w)", x=LINE, pads=[0, 0, 1, 0, 0, 0], w=w(5, 6, 3)),
    graph(
        "c = Conv(x, w) y = BatchNormalization(c, g, b, b, v)",
        x=IMAGE,
        w=w(5, 6, 3, 3),
        g=w(5),
        b=w(5),
        v=const(f32(5, within=(0.1, 2))),
    ),
]
