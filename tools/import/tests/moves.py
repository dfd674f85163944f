# SPDX-License-Identifier: MIT
"""The ways in which a random graph grows. Each takes the graph and a value, and adds nodes."""

import math

import numpy as np
from growth import require
from onnx.helper import np_dtype_to_tensor_dtype
from table import INTEGERS

MOVES = {}  # and how often each is tried


def move(weight):
    def register(function):
        MOVES[function] = weight
        return function

    return register


def cast(g, x, dtype):
    return g.add("Cast", x, to=np_dtype_to_tensor_dtype(np.dtype(dtype)), exact=True)


def is_real(g, x):
    return x.dtype == g.real


def is_wide(x):
    return x.dtype.name in ("int32", "int64")


def number(g, value):
    return g.real.type(value)


# Element-wise


@move(8)
def activation(g, x):
    require(is_real(g, x))
    if g.chance(0.4):
        return g.add(g.pick("Relu", "Relu", "Neg", "Abs"), x, exact=True)
    if g.chance(0.15):
        return g.add("Clip", x, number(g, -0.5), number(g, 1.5), exact=True)
    smooth = "Sigmoid", "Tanh", "Erf", "Gelu", "HardSwish", "LeakyRelu", "Softplus", "Elu", "Atan"
    return g.add(g.pick(*smooth), x)


@move(12)
def arithmetic(g, x):
    require(x.dtype != bool)
    operator = g.pick("Add", "Add", "Sub", "Mul", "Max" if x.is_float else "BitwiseXor")
    grown = [g.size() if size == 1 and g.chance(0.3) else size for size in x.shape]
    pair = [x, g.operand(grown, x.dtype)]
    return g.add(operator, *pair[:: g.pick(1, -1)], exact=operator == "Max")


@move(1)
def divide(g, x):
    require(x.dtype != bool)
    divisor = g.fresh(x.shape[-1:], x.dtype, within=(1, 3 if x.is_float else 99))
    return g.add("Div" if x.is_float else g.pick("Div", "Mod"), x, divisor)


@move(2)
def select(g, x):
    require(x.dtype.name in ("float32", "float16", "int32", "int64", "uint8"))
    other = g.operand(x.shape, x.dtype)
    if x.exact and other.exact:
        condition = g.add(g.pick("Less", "GreaterOrEqual"), x, other)
    else:
        condition = g.operand(x.shape, np.dtype(bool))
    return [condition] * (condition.name not in g.inputs | g.constants) + [
        g.add("Where", condition, x, other, exact=True)
    ]


@move(3)
def convert(g, x):
    if x.is_float:
        require(x.exact)
        return cast(g, x, g.pick("i1", "i2", "i4", "i8", "?"))
    if g.chance(0.5):
        return cast(g, x, g.pick(*INTEGERS, "?"))
    small = x if x.dtype == bool else g.add("BitwiseAnd", x, x.dtype.type(3))
    return cast(g, small, g.real)


# Views and copies


@move(6)
def transpose(g, x):
    require(x.rank > 1)
    return g.add("Transpose", x, perm=g.random.sample(range(x.rank), x.rank), exact=True)


@move(6)
def reshape(g, x):
    shape = list(x.shape)
    for _ in range(g.between(1, 3)):
        at = g.between(0, max(len(shape) - 1, 0))
        if len(shape) > 1 and g.chance(0.5):
            shape[at : at + 2] = [math.prod(shape[at : at + 2])]
        else:
            size = math.prod(shape[at : at + 1])
            part = g.pick(*(n for n in range(1, size + 1) if size % n == 0))
            shape[at : at + 1] = part, size // part
    return g.add("Reshape", x, shape, exact=True)


@move(4)
def slice_(g, x):
    axis, step = g.axis(x), g.pick(1, 1, 1, 2, 3, -1, -2)
    ends = sorted(g.between(-1, x.shape[axis]) for _ in range(2))[:: 1 if step > 0 else -1]
    start, end = (-99999 if each < 0 else each for each in ends)
    return g.add("Slice", x, [start], [end], [axis], [step], exact=True)


@move(3)
def split(g, x):
    axis = g.axis(x)
    size = x.shape[axis]
    first = g.pick(size // 2, 4, g.between(0, size))
    require(0 < first < size)
    return g.add("Split", x, [first, size - first], axis=axis, outputs=2, exact=True)


@move(7)
def concat(g, x):
    axis = g.axis(x) % x.rank

    def others(value):
        return value.dtype, value.rank, value.shape[:axis], value.shape[axis + 1 :]

    parts = [x]
    for _ in range(g.pick(1, 1, 2, 4)):
        if g.chance(0.7):
            parts.append(g.pick(*(value for value in g.values if others(value) == others(x))))
        else:
            parts.append(g.fresh((*x.shape[:axis], g.size(), *x.shape[axis + 1 :]), x.dtype))
    g.random.shuffle(parts)
    return g.add("Concat", *parts, axis=axis, exact=True)


@move(2)
def repeat(g, x):
    require(x.rank and x.dtype != "f2")
    if g.chance(0.4):
        return g.add("Tile", x, [g.pick(1, 1, 2, 3) for _ in x.shape], exact=True)
    shape = [g.size() if size == 1 else 1 for size in (1, *x.shape)]
    return g.add("Expand", x, shape[g.between(0, 1) :], exact=True)


@move(3)
def pad(g, x):
    require(x.rank and (x.is_float or is_wide(x) or x.dtype.name in ("int8", "uint8")))
    mode = g.pick("constant", "constant", "reflect", "edge", "wrap")
    pads = [g.between(0, min(size - 1, 4)) * g.chance(0.5) for size in x.shape * 2]
    value = g.fresh((), x.dtype, constant=0.8) if mode == "constant" else None
    return g.add("Pad", x, pads, value, mode=mode, exact=True)


def indices(g, shape, size):
    return g.fresh(shape, g.pick("i4", "i8"), within=(-size, size - 1), constant=0.4)


@move(3)
def gather(g, x):
    axis = g.axis(x)
    if g.chance(0.3):
        shape = [g.between(1, size) for size in x.shape]
        return g.add("GatherElements", x, indices(g, shape, x.shape[axis]), axis=axis, exact=True)
    shape = [g.between(1, 5) for _ in range(g.between(0, 2))]
    return g.add("Gather", x, indices(g, shape, x.shape[axis]), axis=axis, exact=True)


@move(1)
def shuffle_pixels(g, x):
    require(x.rank == 4 and x.dtype == "f4")
    if x.shape[1] % 4 == 0:
        return g.add("DepthToSpace", x, blocksize=2, mode=g.pick("DCR", "CRD"), exact=True)
    require(x.shape[2] % 2 == x.shape[3] % 2 == 0)
    return g.add("SpaceToDepth", x, blocksize=2, exact=True)


# Rows


@move(5)
def reduce(g, x):
    require(x.rank and (is_real(g, x) or is_wide(x)))
    axes = g.random.sample(range(x.rank), g.between(1, min(x.rank, 3)))
    if is_wide(x):  # ONNX Runtime sums integers as doubles
        x = g.add("BitwiseAnd", x, x.dtype.type(0xFFFF))
    operator = g.pick("Sum", "Max", "Min", *(("Mean", "L2", "LogSumExp") * x.is_float))
    # Rounding errors add up, though the terms may cancel.
    require(operator != "Sum" or x.exact or math.prod(x.shape[axis] for axis in axes) < 20)
    exact = operator in ("Max", "Min")
    return g.add(f"Reduce{operator}", x, axes, keepdims=g.between(0, 1), exact=exact)


@move(2)
def arg_extreme(g, x):
    require(x.exact and x.dtype.name in ("float32", "int32", "int8", "uint8"))
    flags = {name: g.between(0, 1) for name in ("keepdims", "select_last_index")}
    return g.add(g.pick("ArgMax", "ArgMin"), x, axis=g.axis(x), **flags)


@move(2)
def softmax(g, x):
    require(is_real(g, x))
    return g.add(g.pick("Softmax", "LogSoftmax"), x, axis=g.axis(x))


@move(4)
def normalise(g, x):
    """A large epsilon keeps a row of nearly equal values from magnifying their rounding."""
    require(is_real(g, x) and x.rank)
    if x.rank < 3 or g.chance(0.4):
        axis = g.axis(x)
        factors = (g.fresh(x.shape[axis:], constant=0.8) for _ in range(g.between(1, 2)))
        return g.add("LayerNormalization", x, *factors, axis=axis, epsilon=0.25)
    gain, bias = (g.fresh(x.shape[1:2], constant=0.9) for _ in range(2))
    if g.chance(0.4):
        variance = g.fresh(x.shape[1:2], within=(0.5, 2), constant=0.9)
        return g.add("BatchNormalization", x, gain, bias, bias, variance)
    if g.chance(0.5):
        return g.add("InstanceNormalization", x, gain, bias, epsilon=0.25)
    return g.add("GroupNormalization", x, gain, bias, num_groups=groups_of(g, x), epsilon=0.25)


# Windows


def groups_of(g, x):
    return g.pick(*(n for n in range(1, x.shape[1] + 1) if x.shape[1] % n == 0))


def window(g, x, dilated=True):
    sizes = x.shape[2:]
    taps = [g.pick(1, 2, 3, 3, 5) for _ in sizes] if g.chance(0.75) else [1] * len(sizes)
    dilations = [g.pick(1, 1, 1, 2) if dilated else 1 for _ in sizes]
    pads = [g.between(0, count - 1) for count in taps * 2]
    for axis, size in enumerate(sizes):
        require((taps[axis] - 1) * dilations[axis] < size + pads[axis] + pads[axis + len(sizes)])
    strides = [g.pick(1, 1, 2, 3) for _ in sizes]
    return {"kernel_shape": taps, "dilations": dilations, "pads": pads, "strides": strides}


def weights(g, shape, depth):
    return g.fresh(shape, scale=depth**-0.5, constant=0.85)


def bias_for(g, count):
    return [g.fresh([count], constant=0.85)] if g.chance(0.6) else []


@move(12)
def convolve(g, x):
    require(is_real(g, x) and x.rank in (3, 4))
    groups = g.pick(1, 1, x.shape[1], groups_of(g, x))
    depth, attributes = x.shape[1] // groups, window(g, x)
    columns = 1 if depth == 1 and g.chance(0.7) else g.pick(g.size(), g.size(), depth, 35)
    taps = attributes["kernel_shape"]
    operator, shape = "Conv", (groups * columns, depth, *taps)
    if g.chance(0.2):
        operator, shape = "ConvTranspose", (x.shape[1], columns, *taps)
        attributes["pads"] = [each // 2 for each in attributes["pads"]]
        attributes["output_padding"] = [g.between(0, n - 1) for n in attributes["strides"]]
    w = weights(g, shape, depth * math.prod(taps))
    return g.add(operator, x, w, *bias_for(g, groups * columns), group=groups, **attributes)


@move(12)
def convolve_3x3(g, x):
    """Winograd takes these."""
    require(is_real(g, x) and x.rank == 4 and x.shape[0] * x.shape[2] * x.shape[3] >= 64)
    columns, pads = g.pick(g.size(), x.shape[1]), [g.pick(1, 1, 1, 2) for _ in range(4)]
    w = g.fresh((columns, x.shape[1], 3, 3), scale=(9 * x.shape[1]) ** -0.5, constant=1)
    return g.add("Conv", x, w, *bias_for(g, columns), pads=pads)


@move(4)
def pool(g, x):
    require(is_real(g, x) and x.rank in (3, 4, 5))
    if g.chance(0.2):
        return g.add(g.pick("GlobalAveragePool", "GlobalMaxPool"), x)
    attributes = window(g, x, dilated=False) | {"ceil_mode": g.between(0, 1)}
    if g.chance(0.5):
        return g.add("AveragePool", x, count_include_pad=g.between(0, 1), **attributes)
    return g.add("MaxPool", x, outputs=1 + (x.exact and g.chance(0.3)), exact=True, **attributes)


@move(3)
def resize(g, x):
    require(is_real(g, x) and x.rank == 4)
    scales = np.float32([1, 1, *(g.pick(1, 2, 2, 0.5, 1.5, 4) for _ in range(2))])
    require((scales * x.shape >= 1).all())
    mode = g.pick("nearest", "nearest", "linear", "cubic")
    transform = g.pick("half_pixel", "asymmetric", "pytorch_half_pixel", "align_corners")
    attributes = {"mode": mode, "coordinate_transformation_mode": transform}
    return g.add("Resize", x, None, scales, exact=mode == "nearest", **attributes)


# Products


@move(8)
def multiply(g, x):
    require(x.rank and (is_real(g, x) or is_wide(x)))
    if x.rank == 2 and x.is_float and g.chance(0.4):
        flip_x, flip_w, columns = g.between(0, 1), g.between(0, 1), g.size()
        depth = x.shape[1 - flip_x]
        w = weights(g, (columns, depth) if flip_w else (depth, columns), depth)
        flags = {"transA": flip_x, "transB": flip_w, "alpha": g.pick(1.0, 1.0, 0.5)}
        return g.add("Gemm", x, w, *bias_for(g, columns), **flags)
    batch = [g.pick(1, size) for size in x.shape[:-2]] if g.chance(0.4) else []
    if x.rank > 1 and g.chance(0.25):
        w = g.fresh((*batch, g.size(), x.shape[-2]), x.dtype, x.shape[-2] ** -0.5)
        return g.add("MatMul", w, x)
    shape = *batch, x.shape[-1], g.pick(g.size(), 35, x.shape[-1])
    return g.add("MatMul", x, g.fresh(shape, x.dtype, x.shape[-1] ** -0.5, constant=0.7))


@move(6)
def attend(g, q):
    """With the scale and the mask wherever one exporter or another puts them."""
    require(is_real(g, q) and q.rank >= 2)
    *batch, rows, depth = q.shape
    keys, scale, scaled = g.pick(rows, g.size(), 37), depth**-0.5, g.pick("q", "Mul", "Div")
    shared = [g.pick(size, size, 1) for size in batch]
    k = q if keys == rows else g.fresh((*shared, keys, depth), constant=0.1)
    v = k if g.chance(0.3) else g.fresh((*shared, keys, g.pick(g.size(), 35)), constant=0.1)
    k = g.add("Transpose", k, perm=[*range(len(batch)), q.rank - 1, q.rank - 2])
    scores = g.add("MatMul", g.add("Mul", q, number(g, scale)) if scaled == "q" else q, k)
    if scaled != "q":
        scores = g.add(scaled, scores, number(g, scale if scaled == "Mul" else 1 / scale))
    if g.chance(0.4):
        scores = g.add("Add", scores, g.operand(scores.shape, g.real))
    if g.chance(0.3):
        scores = g.add("Where", g.fresh((rows, keys), "?"), scores, number(g, -30))
    if batch and g.chance(0.2):
        flat = g.add("Reshape", scores, [-1, keys])
        p = g.add("Reshape", g.add("Softmax", flat), list(scores.shape))
    else:
        p = g.add("Softmax", scores, axis=g.pick(-1, -1, -1, -1, -2))
    if g.chance(0.25):
        p = g.add("Where", g.add("IsNaN", p), number(g, 0), p)
    return [p] * g.chance(0.1) + [g.add("MatMul", p, v)]


@move(2)
def einsum(g, x):
    require(is_real(g, x) and x.rank)
    sizes = dict(zip("abcdef", x.shape, strict=False)) | {"z": g.size()}
    left = "".join(sizes)[:-1]
    right = "".join(g.random.sample([*sizes], g.between(1, min(len(sizes), 3))))
    kept = [each for each in sizes if each in left + right and g.chance(0.7)]
    summed = math.prod(size for each, size in sizes.items() if each not in kept)
    w = weights(g, [sizes[each] for each in right], summed)
    g.random.shuffle(kept)
    return g.add("Einsum", x, w, equation=f"{left},{right}->{''.join(kept)}")


@move(1)
def recur(g, x):
    require(x.dtype == "f4" and x.rank == 3 and x.shape[0] <= 9)
    operator, gates = g.pick(("LSTM", 4), ("GRU", 3), ("RNN", 1))
    (direction, ways), hidden = (
        g.pick(("forward", 1), ("reverse", 1), ("bidirectional", 2)),
        g.size(),
    )
    w, r = (weights(g, (ways, gates * hidden, n), 2 * n) for n in (x.shape[2], hidden))
    bias = g.fresh((ways, 2 * gates * hidden), scale=0.3, constant=0.9)
    flags = {"linear_before_reset": g.between(0, 1)} if operator == "GRU" else {}
    return g.add(
        operator, x, w, r, bias, outputs=2, hidden_size=hidden, direction=direction, **flags
    )


@move(1)
def spectrum(g, x):
    require(x.dtype == "f4" and x.rank == 2 and x.shape[1] >= 8)
    length = g.between(2, min(x.shape[1], 20))
    signal, taper = g.add("Unsqueeze", x, [2]), weights(g, [length], length)
    return g.add("STFT", signal, g.between(1, 9), taper, length, onesided=g.between(0, 1))


# Order and places


@move(2)
def top(g, x):
    require(x.exact and (x.dtype == "f4" or is_wide(x)))
    axis = g.axis(x)
    count, largest = g.between(1, x.shape[axis]), g.between(0, 1)
    return g.add("TopK", x, [count], axis=axis, largest=largest, outputs=2, exact=True)


@move(2)
def accumulate(g, x):
    axis = g.axis(x)
    require(is_wide(x) or (x.dtype == "f4" and (x.exact or x.shape[axis] < 20)))
    return g.add("CumSum", x, axis, exclusive=g.between(0, 1), reverse=g.between(0, 1))


@move(3)
def scatter(g, x):
    require(x.rank and (x.dtype == "f4" or is_wide(x)))
    reduction = g.pick("none", "add", "max")
    flags = {"reduction": reduction, "exact": reduction != "add"}
    if g.chance(0.5):
        axis, shape = g.axis(x), [g.between(1, size) for size in x.shape]
        places, updates = indices(g, shape, x.shape[axis]), g.fresh(shape, x.dtype)
        return g.add("ScatterElements", x, places, updates, axis=axis, **flags)
    # ONNX Runtime's threads race for a row that is named twice.
    rows = g.arrays.permutation(x.shape[0])[: g.between(1, x.shape[0]), None]
    updates = g.fresh((len(rows), *x.shape[1:]), x.dtype)
    return g.add("ScatterND", x, g.given(rows, g.chance(0.5)), updates, **flags)


@move(1)
def triangle(g, x):
    require(x.rank > 1 and x.dtype.name in ("float32", "int64"))
    return g.add("Trilu", x, g.between(-2, 2), upper=g.between(0, 1), exact=True)


@move(2)
def sample(g, x):
    require(x.dtype == "f4" and x.rank == 4)
    grid = g.fresh((x.shape[0], g.size(), g.size(), 2), within=(-1.3, 1.3))
    flags = {
        "padding_mode": g.pick("zeros", "border", "reflection"),
        "align_corners": g.between(0, 1),
    }
    require(min(x.shape[2:]) > 1)
    return g.add("GridSample", x, grid, mode=g.pick("linear", "cubic"), **flags)


# ONNX Runtime's own


@move(3)
def fused(g, x):
    require(x.dtype == "f4" and x.rank == 3)
    width = x.shape[-1]
    row = g.fresh([width], constant=0.9)
    match g.pick("gelu", "norm", "product", "attention"):
        case "gelu":
            return g.add(g.pick("com.microsoft.BiasGelu", "com.microsoft.FastGelu"), x, row)
        case "norm":
            name = f"com.microsoft.Skip{g.pick('', 'Simplified')}LayerNormalization"
            return g.add(name, x, g.fresh(x.shape), row, epsilon=0.25)
        case "product":
            w = weights(g, (g.size(), width), width)
            return g.add("com.microsoft.FusedMatMul", x, w, transB=1, alpha=0.5)
    heads = g.between(1, 3)
    total = 3 * heads * g.size()
    w, bias = weights(g, (width, total), width), g.fresh([total], scale=0.3, constant=1)
    flags = {"num_heads": heads, "unidirectional": g.between(0, 1)}
    return g.add("com.microsoft.Attention", x, w, bias, **flags)


# Quantised. Where the result is an integer, scales are powers of two, so that no tie is in doubt.


def dequantised_weights(g, shape, depth, axis):
    dtype, count = g.pick("i1", "u1"), shape[axis] if g.chance(0.7) else 1
    parameters = [count] * (count > 1)
    scales = np.asarray(g.arrays.uniform(0.5, 1, parameters) / (100 * depth**0.5), "f4")
    zeros = np.asarray(g.arrays.integers(-9, 9, parameters) + 128 * (dtype == "u1"), dtype)
    return g.add("DequantizeLinear", g.fresh(shape, dtype, constant=1), scales, zeros, axis=axis)


@move(5)
def quantise(g, x):
    require(x.dtype == "f4" and x.exact)
    scale, zero = np.float32(g.pick(1 / 16, 1 / 64)), g.fresh((), g.pick("i1", "u1"), constant=1)
    q = g.add("QuantizeLinear", x, scale, zero)
    return q if g.chance(0.3) else g.add("DequantizeLinear", q, scale, zero, exact=True)


@move(5)
def quantised_product(g, x):
    require(g.real == "f4" and x.rank >= 2 and x.dtype.name in ("float32", "int8", "uint8"))
    if not x.is_float:
        x = g.add("DequantizeLinear", x, np.float32(1 / 64), g.fresh((), x.dtype, constant=1))
    columns = g.pick(g.size(), 35, 70)
    if x.rank not in (3, 4) or g.chance(0.3):
        return g.add("MatMul", x, dequantised_weights(g, (x.shape[-1], columns), x.shape[-1], 1))
    groups, attributes = g.pick(1, 1, groups_of(g, x)), window(g, x)
    shape = groups * g.pick(1, columns), x.shape[1] // groups, *attributes["kernel_shape"]
    w = dequantised_weights(g, shape, math.prod(shape[1:]), 0)
    return g.add("Conv", x, w, *bias_for(g, shape[0]), group=groups, **attributes)


@move(8)
def integer_product(g, x):
    require(x.dtype == "u1" and x.rank >= 2)
    dtype = g.pick("u1", "i1")
    zeros = g.fresh((), "u1", constant=0.5), g.fresh((), dtype, constant=0.9)
    if x.rank not in (3, 4) or g.chance(0.4):
        w = g.fresh((x.shape[-1], g.pick(g.size(), 35)), dtype, constant=0.8)
        return g.add("MatMulInteger", x, w, *zeros)
    groups, attributes = g.pick(1, groups_of(g, x)), window(g, x)
    shape = groups * g.size(), x.shape[1] // groups, *attributes["kernel_shape"]
    w = g.fresh(shape, dtype, constant=0.8)
    return g.add("ConvInteger", x, w, *zeros, group=groups, **attributes)


@move(2)
def few_bits(g, x):
    require(x.dtype == "f4" and x.rank >= 2)
    depth, columns, bits, block = x.shape[-1], g.pick(g.size(), 70), g.pick(4, 8), g.pick(16, 32)
    blocks = -(-depth // block)
    w = g.fresh((columns, blocks, block * bits // 8), "u1", constant=1)
    scales = np.float32(g.arrays.uniform(1, 2, columns * blocks) / (2**bits * depth**0.5))
    sizes = {"K": depth, "N": columns, "bits": bits, "block_size": block}
    return g.add("com.microsoft.MatMulNBits", x, w, scales, **sizes)
