# SPDX-License-Identifier: MIT
"""Operators whose form or meaning has changed between opsets, in the old ones and the newest."""

from onnx.defs import onnx_opset_version
from table import case, const, f16, f32, f64, given, graph, i64

X, IMAGE, CHANNELS = f32(2, 3, 4), f32(1, 2, 5, 7), const(f32(2, within=(0.5, 2)))
EACH = const(f32(3, 4, within=(0.5, 2)))

CASES = [
    *(case(name, X, opset=11) for name in ("Softmax", "LogSoftmax", "Hardmax")),
    *(case(name, X, axis=0, opset=9) for name in ("Softmax", "LogSoftmax", "Hardmax")),
    *(case(name, X, axis=-2, opset=12) for name in ("Softmax", "LogSoftmax", "Hardmax")),
    # The converter cannot tell the rank of what these give.
    graph("a = com.microsoft.Gelu(x) y = Softmax(a)", x=X, opset=11),
    graph("a = com.microsoft.Gelu(x) y = Softmax<axis = 2>(a)", x=X, opset=11),
    graph("a = Clip<min = 0.0>(x) b = Softmax(a) y = Clip<max = 0.1>(b)", x=X, opset=9),
    graph("a = LayerNormalization(x, g) y = ReduceSum<axes = [1]>(a)", x=X, g=f32(4), opset=12),
    case("Upsample", IMAGE, scales=[1.0, 1.0, 1.5, 2.5], opset=7),
    case("Upsample", IMAGE, scales=[1.0, 1.0, 2.0, 3.0], mode="linear", opset=8),
    case("Upsample", IMAGE, [1, 1, 2.4, 3], opset=9),
    case("Upsample", IMAGE, [1, 1, 2.0, 1.5], mode="linear", opset=9),
    case("Resize", IMAGE, [1, 1, 1.7, 2], opset=10),
    case("Resize", IMAGE, [1, 1, 0.7, 1.6], opset=10),
    case("Resize", IMAGE, [1, 1, 0.6, 2], mode="linear", opset=10),
    case("Resize", IMAGE, const(given([], "f4")), [1, 1, 0.6, 2], mode="linear", opset=11),
    case(
        "Resize",
        *(IMAGE, const(given([], "f4")), const(given([], "f4")), [1, 2, 8, 4]),
        coordinate_transformation_mode="tf_half_pixel_for_nn",
        opset=11,
    ),
    case("Clip", X, min=-0.5, max=0.5, opset=7),
    case("Clip", f16(9), max=0.5, opset=10),
    case("Pad", X, pads=[0, 1, 0, 0, 0, 2], value=1.5, opset=7),
    case("Pad", f64(2, 3), pads=[0, 1, 1, 0], value=1.5, opset=10),
    case("Pad", X, pads=[0, 1, 2, 0, 1, 1], mode="reflect", opset=9),
    case("Slice", X, starts=[1, -3], ends=[9, -1], axes=[1, 2], opset=9),
    case("Slice", X, starts=[1], ends=[2], opset=7),
    case("Split", X, split=[1, 3], axis=2, outputs=2, opset=7),
    case("Squeeze", f32(1, 3, 1), axes=[-1], opset=11),
    case("Unsqueeze", X, axes=[0, 3], opset=7),
    case("ReduceSum", X, axes=[1], keepdims=0, opset=7),
    case("ReduceSum", X, opset=11),
    case("Dropout", X, ratio=0.3, opset=7),
    case("TopK", X, k=2, axis=1, outputs=2, opset=9),
    case("Scatter", X, const(given([[[2, 0, 1, 1]]])), f32(1, 1, 4), axis=1, opset=9),
    case("OneHot", i64(5, within=(0, 3)), 4, [0.0, 2.0], opset=9),
    case("BatchNormalization", IMAGE, *[CHANNELS] * 4, spatial=1, opset=7),
    case("BatchNormalization", X, *[EACH] * 4, spatial=0, opset=7),
    case("BatchNormalization", IMAGE, *[CHANNELS] * 4, opset=9),
    case("Gemm", f32(3, 4), f32(5, 4), f32(5), transB=1, opset=7),
    case("PRelu", IMAGE, const(f32(2, 1, 1)), opset=7),
    case("Max", X, X, opset=7),
    case("MaxPool", IMAGE, kernel_shape=[2, 2], strides=[2, 2], opset=7),
    case("AveragePool", IMAGE, kernel_shape=[3, 3], pads=[1, 1, 1, 1], opset=7),
    case("ConvTranspose", IMAGE, f32(2, 3, 3, 3), strides=[2, 2], auto_pad="SAME_UPPER", opset=9),
    case("GroupNormalization", f32(2, 6, 5), f32(3), f32(3), num_groups=3, opset=18),
    case("Split", X, axis=2, outputs=2, opset=13),
    case("ReduceMax", X, axes=[0, -1], opset=13),
    case("ArgMax", X, axis=1, opset=7),
    case("Pad", X, pads=[0, 1, 2, 1, 0, -1], value=2.5, opset=7),
    case("Resize", IMAGE, [1, 1, 0.6, 0.45], opset=10),
    case("GatherND", X, i64(2, 2, within=(0, 1)), opset=11),
    case("DepthToSpace", f32(1, 8, 2, 3), blocksize=2, opset=7),
    case("Conv", IMAGE, const(f32(3, 2, 3, 3)), opset=onnx_opset_version()),
    case("Cast", X, to=10, opset=onnx_opset_version()),
    case("Reshape", X, [-1, 4], opset=onnx_opset_version()),
]
