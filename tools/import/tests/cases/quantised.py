# SPDX-License-Identifier: MIT
"""Quantised operators. A result that is quantised may be off by one step."""

import numpy as np
from table import case, const, f32, graph, i8, i16, i32, i64, u8, u16
from weir_import.dtypes import I4, U4

RANDOM = np.random.default_rng(0)


def scales(*shape, size=0.02):
    return np.float32(RANDOM.uniform(size / 2, size, shape))


def nibbles(dtype, *shape):
    return RANDOM.integers(0, 16, shape).astype("u1").view(dtype)


def octets(dtype, *shape):
    return RANDOM.integers(0, 256, shape).astype(dtype)


def ms(operator, *inputs, **attributes):
    return case(f"com.microsoft.{operator}", *inputs, **attributes)


U, S = (scales(), np.uint8(120)), (scales(), np.int8(-9))
OUT = np.float32(0.3), np.uint8(131)
CONV = """f = DequantizeLinear(x, xs, xz)  v = DequantizeLinear<axis = {}>(w, ws, wz)
    y = {}(f, v, b)"""
DYNAMIC = """q, s, z = DynamicQuantizeLinear(x)  n = MatMulInteger(q, w, z)  f = Cast<to = 1>(n)
    both = Mul(s, ws)  y = Mul(f, both)"""
WEIGHT_ONLY = "v = DequantizeLinear<{}>(w, ws, wz) y = {}(x, v)"


def qdq(operator, x, w, axis=0, outputs=None):
    """Weights with a scale and a zero point for each output."""
    count = w.shape[axis]
    parameters = {"ws": scales(count), "wz": octets(w.dtype, count), "b": scales(outputs or count)}
    return graph(CONV.format(axis, operator), x=x, xs=U[0], xz=x.dtype.type(77), w=w, **parameters)


def nbits(rows, depth, columns, bits=4, block=32, extra=()):
    blocks = -(-depth // block)
    w = octets("u1", columns, blocks, block * bits // 8)
    attributes = {"K": depth, "N": columns, "bits": bits, "block_size": block}
    return ms("MatMulNBits", f32(*rows, depth), w, scales(columns * blocks), *extra, **attributes)


CASES = [
    case("QuantizeLinear", f32(3, 5, 7), *U, tolerance=1),
    case("QuantizeLinear", f32(3, 5, 7), np.float32(0.001), tolerance=1),
    case("QuantizeLinear", np.float32([-1.25, -0.75, 0.25, 0.75, 99]), np.float32(0.5), np.int8(1)),
    case("QuantizeLinear", f32(3, 5, 7), scales(5), octets("i1", 5), tolerance=1),
    case("QuantizeLinear", f32(4, 9), scales(4, 3), octets("u1", 4, 3), block_size=4, tolerance=1),
    case("QuantizeLinear", f32(4, 9), f32(4, within=(0.01, 0.02)), u8(4), axis=0, tolerance=1),
    ms("QuantizeLinear", f32(4, 9), *S, tolerance=1),
    case("DequantizeLinear", u8(3, 5, 7), *U),
    case("DequantizeLinear", i8(3, 5, 7), scales(7), octets("i1", 7), axis=-1),
    case("DequantizeLinear", i16(4, 9), scales(2, 9), i16(2, 9), axis=0, block_size=2),
    case("DequantizeLinear", u16(4, 9), f32(), u16()),
    case("DequantizeLinear", i32(4, 9), scales()),
    ms("DequantizeLinear", i8(4, 9), *S),
    graph(
        "q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z)",
        x=f32(5, 7),
        s=np.float32(0.25),
        z=np.array(-3, I4),
    ),
    graph("y, s, z = DynamicQuantizeLinear(x)", x=f32(7, 33), tolerance=1),
    graph("q, y, z = DynamicQuantizeLinear(x)", "y z", x=f32(7, 33, within=(1, 2))),
    graph("q, y, z = DynamicQuantizeLinear(x)", "q y z", x=f32(3, within=(0, 0))),
    case("MatMulInteger", u8(2, 9, 37), const(i8(37, 21)), np.uint8(3), np.int8(0)),
    # Folded on import, where ONNX Runtime's own sums would saturate on some processors.
    case("MatMulInteger", np.full((2, 8), 255, "u1"), np.full((8, 3), 127, "i1"), reference=True),
    case("MatMulInteger", u8(33, 64), const(u8(64, 40)), u8(), const(u8(40))),
    case("MatMulInteger", i8(1, 16), const(i8(16, 5))),
    case("MatMulInteger", u8(3, 4, 9), const(u8(3, 9, 5)), u8(), np.uint8(200)),
    case(
        "MatMulInteger",
        u8(4, 3000, within=(250, 255)),
        const(u8(3000, 6, within=(0, 9))),
        np.uint8(1),
        np.uint8(255),
    ),
    case("MatMulInteger", u8(5, 9), u8(9, 4), u8(), u8()),
    case("MatMulInteger", u8(5, 300), u8(300, 4), u8(), u8()),
    case(
        "ConvInteger", u8(1, 8, 7, 9), const(u8(6, 8, 3, 3)), u8(), np.uint8(7), pads=[1, 2, 0, 1]
    ),
    case(
        "ConvInteger",
        u8(2, 3, 9, 9),
        const(u8(5, 3, 3, 3)),
        np.uint8(200),
        strides=[2, 2],
        pads=[1] * 4,
    ),
    case(
        "ConvInteger",
        u8(1, 6, 7, 9),
        const(u8(6, 1, 3, 3)),
        u8(),
        np.uint8(99),
        group=6,
        pads=[1] * 4,
    ),
    case("ConvInteger", u8(1, 6, 11), const(u8(4, 3, 2)), u8(), np.uint8(99), group=2, pads=[1, 1]),
    case("ConvInteger", u8(1, 2, 5, 5), u8(3, 2, 2, 2), u8(), pads=[1] * 4),
    qdq("Conv<pads = [1, 1, 1, 1]>", u8(1, 20, 6, 7), octets("i1", 9, 20, 3, 3)),
    qdq("Conv<strides = [2, 2]>", i8(2, 32, 6, 7), octets("u1", 12, 32, 1, 1)),
    qdq("Conv<group = 8, pads = [2, 2, 2, 2]>", i8(1, 8, 6, 7), octets("i1", 8, 1, 5, 5)),
    qdq("Conv<group = 2, pads = [1, 1, 1, 1]>", u8(1, 16, 6, 7), octets("i1", 6, 8, 3, 3)),
    qdq("ConvTranspose<strides = [2, 2]>", u8(1, 8, 4, 5), octets("i1", 8, 6, 3, 3), axis=1),
    qdq("Gemm<transB = 1>", u8(3, 200), octets("i1", 30, 200)),
    qdq("Gemm", u8(3, 200), octets("i1", 200, 30), outputs=30),
    graph(
        WEIGHT_ONLY.format("axis = 1", "MatMul"),
        x=f32(9, 101),
        w=octets("u1", 101, 50),
        ws=scales(50),
        wz=octets("u1", 50),
    ),
    graph(
        WEIGHT_ONLY.format("axis = 0, block_size = 16", "MatMul"),
        x=f32(1, 100),
        w=nibbles(I4, 100, 50),
        ws=scales(7, 50),
        wz=nibbles(I4, 7, 50),
    ),
    graph(
        WEIGHT_ONLY.format("axis = 0, block_size = 6", "MatMul"),
        x=f32(2, 100),
        w=nibbles(U4, 100, 50),
        ws=scales(17, 50),
        wz=nibbles(U4, 17, 50),
    ),
    graph(
        WEIGHT_ONLY.format("axis = 0", "Conv"),
        x=f32(1, 30, 6, 6),
        w=octets("i1", 20, 30, 3, 3),
        ws=scales(20),
        wz=np.zeros(20, "i1"),
    ),
    graph(
        WEIGHT_ONLY.format("axis = 1", "Conv"),
        x=f32(1, 30, 6, 6),
        w=octets("i1", 20, 30, 3, 3),
        ws=scales(30),
        wz=np.zeros(30, "i1"),
    ),
    graph(
        "t = DequantizeLinear<axis = 0>(w, s, z) y = Gather(t, i)",
        i=i64(2, 5, within=(-99, 98)),
        w=octets("u1", 99, 50),
        s=scales(99),
        z=octets("u1", 99),
    ),
    case(
        "QLinearConv",
        u8(1, 8, 7, 9),
        *U,
        const(i8(6, 8, 3, 3)),
        scales(6),
        np.zeros(6, "i1"),
        *OUT,
        const(i32(6, within=(-9999, 9999))),
        pads=[1] * 4,
        tolerance=1,
    ),
    case("QLinearConv", u8(1, 2, 5, 5), *U, u8(3, 2, 2, 2), *U, *OUT, tolerance=1),
    ms(
        "QLinearConv",
        u8(1, 7, 9, 8),
        *U,
        const(u8(6, 8, 3, 3)),
        *U,
        *OUT,
        channels_last=1,
        tolerance=1,
    ),
    case(
        "QLinearMatMul",
        u8(2, 5, 33),
        *U,
        const(i8(33, 7)),
        scales(7),
        np.zeros(7, "i1"),
        *OUT,
        tolerance=1,
    ),
    case("QLinearMatMul", u8(2, 5, 33), *U, u8(2, 33, 7), *U, *OUT, tolerance=1),
    ms(
        "QGemm",
        u8(5, 33),
        *U,
        const(i8(7, 33)),
        *S,
        const(i32(7, within=(-9999, 9999))),
        *OUT,
        transB=1,
        alpha=0.5,
        tolerance=1,
    ),
    ms(
        "MatMulIntegerToFloat", u8(5, 33), const(i8(33, 7)), f32(), scales(7), u8(), None, scales(7)
    ),
    ms("DynamicQuantizeMatMul", f32(5, 33), const(u8(33, 7)), *U, scales(7), tolerance=0.02),
    ms("QLinearAdd", u8(3, 7), *U, u8(7), *U, np.float32(0.03), np.uint8(100), tolerance=1),
    ms("QLinearMul", i8(3, 7), *S, i8(3, 1), *S, *S, tolerance=1),
    ms("QLinearSigmoid", u8(3, 7), *U, np.float32(1 / 256), np.uint8(0), tolerance=1),
    ms("QLinearLeakyRelu", i8(3, 7), *S, *S, alpha=0.2, tolerance=1),
    ms("QLinearAveragePool", u8(1, 3, 7, 7), *U, *U, kernel_shape=[3, 2], tolerance=1),
    ms("QLinearGlobalAveragePool", u8(1, 7, 7, 5), *U, *U, channels_last=1, tolerance=1),
    ms("QLinearConcat", *U, u8(2, 3), scales(), np.uint8(9), u8(2, 5), *U, axis=1, tolerance=1),
    ms(
        "QLinearWhere", np.array([True, False, True]), u8(2, 3), *U, u8(2, 3), *OUT, *U, tolerance=1
    ),
    graph(
        "y = com.microsoft.QLinearSoftmax<axis = 1, opset = 11>(x, s, z, t, u)",
        x=u8(2, 3, 4),
        s=U[0],
        z=U[1],
        t=np.float32(1 / 256),
        u=np.uint8(0),
        tolerance=1,
    ),
    ms(
        "QAttention",
        u8(2, 5, 16),
        const(i8(16, 48)),
        scales(48),
        scales(),
        scales(48, size=0.002),
        None,
        np.uint8(99),
        np.zeros(48, "i1"),
        num_heads=2,
        tolerance=1e-4,
    ),
    ms(
        "DynamicQuantizeLSTM",
        f32(4, 2, 9),
        const(i8(2, 9, 24)),
        const(i8(2, 6, 24)),
        scales(2, 48),
        *[None] * 4,
        *[scales(2, 24, size=0.004), np.zeros((2, 24), "i1")] * 2,
        hidden_size=6,
        direction="bidirectional",
        tolerance=0.04,
    ),
    graph(
        "c = Cast<to = 1>(w) v = Mul(s, c) y = MatMul(x, v)",
        x=f32(3, 90),
        w=octets("i1", 90, 60),
        s=scales(60),
    ),
    # With --fp16 the sums would overflow, and the product of the scales underflow.
    graph(
        DYNAMIC,
        x=f32(8, 256, within=(-0.1, 0.1)),
        w=octets("i1", 256, 80),
        ws=scales(80, size=1e-4),
        tolerance=0.01,
    ),
    nbits((1, 1), 160, 70),
    nbits((2, 9), 100, 50, extra=(octets("u1", 100), None, scales(50))),
    nbits((3,), 96, 50, bits=8, block=16),
    nbits((3,), 96, 50, bits=2),
    nbits((3,), 96, 50, extra=(scales(150, size=9),)),
    nbits((3,), 96, 50, extra=(None, np.int32(RANDOM.integers(0, 3, 96)))),
    ms(
        "GatherBlockQuantized",
        nibbles(I4, 9, 37),
        i64(2, 3, within=(-9, 8)),
        scales(9, 3),
        nibbles(I4, 9, 3),
        block_size=16,
    ),
    ms(
        "GatherBlockQuantized",
        nibbles(U4, 40, 6),
        i32(7, within=(-40, 39)),
        scales(3, 6),
        block_size=16,
        quantize_axis=0,
    ),
    ms(
        "GatherBlockQuantized",
        octets("u1", 9, 32),
        i64(5, within=(0, 8)),
        scales(9, 2),
        block_size=32,
    ),
    ms(
        "GatherBlockQuantized",
        octets("u1", 9, 32),
        i64(5, within=(0, 8)),
        scales(9, 2),
        octets("u1", 9, 2),
        block_size=16,
        bits=8,
    ),
]
