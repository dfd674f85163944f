# SPDX-License-Identifier: MIT
"""ONNX Runtime's fused operators, and ONNX's attention."""

from table import boolean, case, const, f16, f32, given, i32, i64


def fused(name, *inputs, **attributes):
    return case(f"com.microsoft.{name}", *inputs, **attributes)


def weights(*shape):
    return const(f32(*shape, within=(-0.5, 0.5)))


def lengths(*values):
    return given(values, "i4")


def grouped(count, last, total, cache=None, *more, packed=False, **attributes):
    """Four heads of queries on two of keys, for @count tokens that end at the places @last."""
    batch = len(last)
    qkv = [f32(batch, count, 64), f32(batch, count, 32), f32(batch, count, 32)]
    qkv = [f32(batch, count, 128), None, None] if packed else qkv
    past = [f32(batch, 2, cache, 16) if cache else None] * 2
    inputs = *qkv, *past, lengths(*last), const(given(total, "i4")), *more
    heads = {"num_heads": 4, "kv_num_heads": 2}
    return fused("GroupQueryAttention", *inputs, outputs=3, **heads, **attributes)


X, GAIN = f32(2, 5, 12), weights(12)
IMAGE, FILTER = f32(1, 3, 7, 6), weights(5, 3, 3, 3)
TOKENS, SEGMENTS = i32(2, 5, within=(0, 8)), i32(2, 5, within=(0, 1))
TABLES = weights(9, 12), weights(7, 12), weights(2, 12)
PADDING = given([[1, 1, 1, 0, 0], [0, 1, 1, 1, 1]], "i4")
PROJECTION = weights(12, 36), weights(36)
KEYS, PAST = f32(2, 7, 12), f32(2, 3, 4, 4)
HEADS, SHARED = f32(2, 4, 5, 8), f32(2, 2, 7, 8)
PLACES, ANGLES = i64(2, 5, within=(0, 8)), (weights(9, 2), weights(9, 2))
WIDE_ANGLES = weights(20, 8), weights(20, 8)

CASES = [
    fused("Gelu", X),
    fused("BiasGelu", X, GAIN),
    fused("FastGelu", X),
    fused("FastGelu", X, GAIN),
    fused("QuickGelu", X),
    fused("QuickGelu", X, alpha=1.0),
    fused("FusedConv", IMAGE, FILTER, weights(5), activation="Relu", pads=[1, 1, 1, 1]),
    fused("FusedConv", IMAGE, FILTER, weights(5), f32(1, 5, 5, 4), activation="Tanh"),
    fused("FusedConv", IMAGE, FILTER, activation="Clip", activation_params=[-0.5, 1.0]),
    fused("FusedConv", IMAGE, FILTER, activation="LeakyRelu", activation_params=[0.3]),
    fused("FusedConv", IMAGE, FILTER, activation="HardSigmoid", activation_params=[0.3, 0.4]),
    fused("FusedGemm", f32(3, 7), weights(5, 7), weights(5), transB=1, activation="Sigmoid"),
    fused("FusedGemm", f32(3, 7), weights(7, 5), alpha=2.0, beta=3.0, activation="Softplus"),
    fused("FusedGemm", f32(3, 7), weights(7, 5), activation="LeakyRelu", activation_alpha=0.2),
    fused("FusedMatMul", f32(2, 7, 3), f32(2, 5, 7), transA=1, transB=1, alpha=0.25),
    fused("FusedMatMul", f32(3, 2, 4, 7), f32(5, 2, 4, 7), transBatchA=1, transBatchB=1, transB=1),
    fused("FusedMatMul", f32(7), f32(7, 5), transA=1),
    fused("SkipLayerNormalization", X, X, GAIN),
    fused("SkipLayerNormalization", X, f32(5, 12), GAIN, GAIN, GAIN, epsilon=0.1),
    fused("SkipLayerNormalization", X, X, GAIN, GAIN, GAIN, outputs=4),
    fused("SkipLayerNormalization", f16(2, 5, 12), f16(2, 5, 12), const(f16(12))),
    fused("SkipSimplifiedLayerNormalization", X, X, GAIN, GAIN, epsilon=0.1),
    case("SimplifiedLayerNormalization", X, weights(5, 12), axis=1, epsilon=0.1),
    fused("EmbedLayerNormalization", TOKENS, SEGMENTS, *TABLES, GAIN, GAIN, PADDING, outputs=3),
    fused("EmbedLayerNormalization", TOKENS, None, *TABLES[:2], None, GAIN, GAIN, outputs=2),
    fused(
        "EmbedLayerNormalization", TOKENS, SEGMENTS, *TABLES, GAIN, GAIN, None, SEGMENTS, outputs=2
    ),
    fused("RotaryEmbedding", X, PLACES, *ANGLES),
    fused("RotaryEmbedding", X, given([3]), *ANGLES, interleaved=1),
    fused("RotaryEmbedding", HEADS, PLACES, *ANGLES, rotary_embedding_dim=4, num_heads=4),
    case("RotaryEmbedding", X, *ANGLES, PLACES, num_heads=3, opset=23),
    case("RotaryEmbedding", HEADS, f32(2, 5, 4), f32(2, 5, 4), interleaved=1, opset=23),
    case("RotaryEmbedding", HEADS, *ANGLES, PLACES, rotary_embedding_dim=4, opset=23),
    fused("Attention", X, *PROJECTION, num_heads=3),
    fused("Attention", X, *PROJECTION, PADDING, num_heads=3, scale=0.3, mask_filter_value=-2.0),
    fused("Attention", X, *PROJECTION, lengths(3, 5), num_heads=3, unidirectional=1),
    fused("Attention", X, *PROJECTION, lengths(4, 5, 1, 2), num_heads=3),
    fused("Attention", X, *PROJECTION, PADDING, None, f32(1, 3, 5, 5), num_heads=3),
    fused("Attention", X, *PROJECTION, num_heads=3, qkv_hidden_sizes=[9, 9, 18]),
    fused(
        "Attention",
        *(X, *PROJECTION, None, f32(2, 2, 3, 4, 4)),
        num_heads=3,
        unidirectional=1,
        outputs=2,
    ),
    fused("MultiHeadAttention", X, KEYS, f32(2, 7, 18), weights(42), num_heads=3),
    fused("MultiHeadAttention", X, X, X, None, PADDING, f32(2, 1, 5, 5), num_heads=3),
    fused("MultiHeadAttention", X, KEYS, KEYS, None, lengths(3, 7), num_heads=3),
    fused("MultiHeadAttention", X, PAST, PAST, weights(36), num_heads=3),
    fused(
        "MultiHeadAttention",
        *(X, X, X, weights(36), None, None, PAST, PAST),
        num_heads=3,
        unidirectional=1,
        outputs=3,
    ),
    grouped(5, [4, 4], 5),
    grouped(5, [4], 5, 9, packed=True, scale=0.2, softcap=2.0),
    grouped(1, [6, 6], 7, 6),
    grouped(1, [2, 5], 6, 9, *WIDE_ANGLES, do_rotary=1),
    grouped(3, [6], 7, 4, *WIDE_ANGLES, do_rotary=1, rotary_interleaved=1),
    grouped(3, [6], 7, 9, *WIDE_ANGLES, given([[9, 2, 5]]), f32(1, 4, 3, 7), do_rotary=1),
    grouped(3, [2], 3, 9, *WIDE_ANGLES, given([[9, 2, 5]]), do_rotary=1),
    grouped(5, [7], 8, 9, local_window_size=3),
    grouped(5, [4], 5, 9, causal=0),
    case("Attention", HEADS, SHARED, f32(2, 2, 7, 6), opset=23),
    case("Attention", X, KEYS, KEYS, f32(5, 7), q_num_heads=3, kv_num_heads=3, opset=23),
    case("Attention", HEADS, SHARED, SHARED, boolean(2, 1, 5, 7), is_causal=1, opset=23),
    case("Attention", HEADS, SHARED, SHARED, f32(4, 5, 7), softcap=1.5, scale=0.7, opset=23),
    case("Attention", HEADS, *[SHARED] * 2, None, *[SHARED] * 2, is_causal=1, outputs=3, opset=23),
    case("Attention", HEADS, *[SHARED] * 2, None, *[SHARED] * 2, outputs=4, opset=23),
    case("Attention", HEADS, SHARED, SHARED, *[None] * 3, given([6, 3]), is_causal=1, opset=24),
    case("Attention", HEADS, SHARED, SHARED, f32(5, 4), opset=24, reference=True),
    case(
        "Attention",
        *(HEADS, SHARED, SHARED),
        left_window_size=1,
        right_window_size=2,
        opset=25,
        reference=True,
    ),
]
