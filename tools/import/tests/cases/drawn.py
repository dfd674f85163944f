# SPDX-License-Identifier: MIT
"""Sorting, scatter, sampling and series with seeded shapes and attributes; $WEIR_DRAWS of each."""

import math
import os
from random import Random

from table import case, const, f32, given, i32, i64, tensor


def sizes(random, count, most=6):
    return [random.randint(1, most) for _ in range(count)]


def perhaps_const(random, values):
    return const(values) if random.random() < 0.4 else values


def long_axis(random):
    shape = sizes(random, random.randint(1, 3))
    axis = random.randrange(-len(shape), len(shape))
    shape[axis] = random.randint(1, random.choice([9, 70, 300, 5000]))
    return shape, axis


def top_k(random):
    shape, axis = long_axis(random)
    x = random.choice([f32(*shape), i32(*shape, within=(-3, 3)), i64(*shape)])
    count = random.randint(1, random.choice([shape[axis], min(shape[axis], 40)]))
    return case("TopK", x, [count], axis=axis, largest=random.randint(0, 1), outputs=2)


def cumulative(random):
    shape, axis = long_axis(random)
    x = tensor(random.choice(["i4", "i8"]), *shape, within=(-999, 999))
    return case("CumSum", x, axis, exclusive=random.randint(0, 1), reverse=random.randint(0, 1))


def reduction(random):
    return random.choice(["none", "add", "mul", "max", "min"])


def scatter_elements(random):
    updates, axis = long_axis(random)
    shape = [size + random.randint(0, 2) for size in updates]
    shape[axis] = size = random.randint(1, 20)
    dtype = random.choice(["i4", "i8", "u1", "i2"])
    indices = perhaps_const(random, i64(*updates, within=(-size, size - 1)))
    inputs = tensor(dtype, *shape), indices, perhaps_const(random, tensor(dtype, *updates))
    return case("ScatterElements", *inputs, axis=axis, reduction=reduction(random))


def scatter_nd(random):
    shape, tuples = sizes(random, random.randint(1, 4)), sizes(random, random.randint(0, 2))
    picked = random.randint(1, len(shape))
    least = min(shape[:picked])
    indices = perhaps_const(random, i64(*tuples, picked, within=(-least, least - 1)))
    inputs = perhaps_const(random, f32(*shape)), indices, f32(*tuples, *shape[picked:])
    return case("ScatterND", *inputs, reduction=reduction(random))


def einsum(random):
    size = dict(zip("abcde", sizes(random, 5), strict=True))
    terms = [random.choices("abcde", k=random.randint(1, 3)) for _ in range(random.randint(1, 3))]
    used = sorted({label for term in terms for label in term})
    result = "".join(random.sample(used, random.randint(0, len(used))))
    inputs = [f32(*map(size.get, term), within=(0.1, 1)) for term in terms]
    inputs[1:] = [perhaps_const(random, each) for each in inputs[1:]]
    equation = f"{','.join(map(''.join, terms))}->{result}"
    return case("Einsum", *inputs, equation=equation, reference=True)


def grid_sample(random):
    rank, images = random.randint(2, 3), random.randint(1, 2)
    x = f32(images, random.randint(1, 9), *(size + 1 for size in sizes(random, rank)))
    return case(
        "GridSample",
        x,
        f32(images, *sizes(random, rank), rank, within=(-3, 3)),
        mode=random.choice(["nearest", "linear", "cubic"][: 5 - rank]),
        padding_mode=random.choice(["zeros", "border", "reflection"]),
        align_corners=random.randint(0, 1),
    )


def roi_align(random):
    count = random.randint(1, 5)
    corners = [[random.uniform(-4, 12) for _ in "xy"] for _ in range(count)]
    boxes = [[x, y, x + random.uniform(0, 15), y + random.uniform(0, 15)] for x, y in corners]
    return case(
        "RoiAlign",
        f32(2, *sizes(random, 3, 12)),
        perhaps_const(random, given(boxes)),
        i64(count, within=(0, 1)),
        coordinate_transformation_mode=random.choice(["half_pixel", "output_half_pixel"]),
        mode=random.choice(["avg", "max"]),
        output_height=random.randint(1, 4),
        output_width=random.randint(1, 4),
        sampling_ratio=random.randint(0, 3),
        spatial_scale=random.choice([1.0, 0.5]),
    )


def col2im(random):
    taps, strides, dilations = (sizes(random, 2, 3) for _ in range(3))
    pads, spare = [size - 1 for size in sizes(random, 4, 3)], sizes(random, 2)
    image = [(t - 1) * d + more for t, d, more in zip(taps, dilations, spare, strict=True)]
    blocks = math.prod((spare[n] - 1 + pads[n] + pads[2 + n]) // strides[n] + 1 for n in range(2))
    x = f32(random.randint(1, 2), random.randint(1, 5) * math.prod(taps), blocks)
    return case("Col2Im", x, image, taps, strides=strides, dilations=dilations, pads=pads)


def dft(random):
    shape, axis = [random.randint(1, 3), *sizes(random, 2, 12)], random.randint(1, 2)
    length = random.choice([None, random.randint(2, 20), random.randint(513, 1200)])
    inverse, parts = random.randint(0, 1), random.randint(1, 2)
    onesided = int(parts == 1 + inverse and shape[axis] > 1 and random.random() < 0.5)
    x = f32(*shape, parts)
    return case("DFT", x, length, axis, inverse=inverse, onesided=onesided, reference=True)


def recurrent(random):
    operator, gates = random.choice([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
    direction, ways = random.choice([("forward", 1), ("reverse", 1), ("bidirectional", 2)])
    steps, batch, width, size = sizes(random, 4)
    shapes = (ways, gates * size, width), (ways, gates * size, size), (ways, 2 * gates * size)
    w, r, bias = (perhaps_const(random, f32(*shape, within=(-0.7, 0.7))) for shape in shapes)
    extras = [bias, perhaps_const(random, i32(batch, within=(1, steps))), f32(ways, batch, size)]
    attributes = {"clip": 1.5} if random.random() < 0.5 else {}
    if operator == "LSTM":
        extras += [f32(ways, batch, size), f32(ways, 3 * size)]
        attributes["input_forget"] = random.randint(0, 1)
    if operator == "GRU":
        attributes["linear_before_reset"] = random.randint(0, 1)
    inputs = f32(steps, batch, width), w, r, *(random.choice([each, None]) for each in extras)
    attributes |= {"direction": direction, "hidden_size": size}
    return case(operator, *inputs, outputs=3 if gates == 4 else 2, **attributes)


KINDS = top_k, cumulative, scatter_elements, scatter_nd, einsum, grid_sample, roi_align, col2im
CASES = [
    kind(Random(f"{kind.__name__} {seed}"))
    for kind in (*KINDS, dft, recurrent)
    for seed in range(int(os.environ.get("WEIR_DRAWS", 2)))
]
