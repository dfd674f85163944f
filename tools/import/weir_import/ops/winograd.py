# SPDX-License-Identifier: MIT
"""
3x3 convolutions by Winograd's minimal filtering. Tiles of 2x2 outputs take 2.25 times fewer
multiplications, and tiles of 4x4 four times fewer, for weights that are 1.8 or 4 times as large.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..builder import Builder, stored
from ..dtypes import F16, F32, F64, Array
from ..launch import Formula, Launch, Operand
from ..size import fixed, most, sampled
from ..tensor import QUAD, Shape, Tensor, constant, divide_up
from .matmul import multiply_into
from .tile import Product, rank_tiles
from .window import Slide

_POINTS = {2: (0, 1, -1), 4: (0, 1, -1, 2, -2)}  # at which to interpolate, with infinity
# With fewer pixels for each weight of a tap, the time saved is not worth the larger weights.
_WEIGHTS_PER_PIXEL = 5
_MIN_GAIN = 1.25


@dataclass(frozen=True)
class _Transforms:
    inputs: Array
    weights: Array
    outputs: Array


def _transforms(size: int) -> _Transforms:
    """Toom and Cook's construction, with the fractions moved into the weights."""
    points = np.array(_POINTS[size], F64)

    def powers(count: int) -> Array:
        return np.vstack([np.vander(points, count, increasing=True), np.eye(count)[-1]])

    others = [np.delete(points, index) for index in range(len(points))]
    inputs = np.array([*(np.append(np.poly(o)[::-1], 0) for o in others), np.poly(points)[::-1]])
    scales = [*(np.prod(point - o) for point, o in zip(points, others, strict=True)), 1]
    return _Transforms(inputs, powers(3) / np.array(scales)[:, None], powers(size).T)


def _tiles(y: Tensor, size: int) -> Shape:
    return y.shape[0], divide_up(y.shape[1], size), divide_up(y.shape[2], size)


def winograd_tile(builder: Builder, w: Tensor, y: Tensor, window: list[Slide]) -> int:
    """The size of the tile that is fastest, or 0 for a direct convolution."""
    depth, columns = fixed(w.shape[-2:])
    plain = all((slide.taps, slide.stride, slide.dilation) == (3, 1, 1) for slide in window)
    pixels = sampled(math.prod(y.shape[:3]))
    worthwhile = pixels >= depth * columns / _WEIGHTS_PER_PIXEL
    large = worthwhile and min(depth, columns) >= builder.target.winograd_from
    if builder.options.direct_convolutions or not (plain and large and w.is_constant):
        return 0

    def cost(product: Product) -> float:
        return rank_tiles(builder, product)[0].cost(product, builder)

    costs = {0: cost(Product(1, pixels, columns, depth, 9)) / _MIN_GAIN}
    # The large tile amplifies rounding too much for f16.
    for size in (2,) if y.storage.dtype == F16 else (2, 4):
        count, places = math.prod(_tiles(y, size)), (size + 2) ** 2
        tiles = sampled(count)
        largest = places * max(depth * columns, most(count) * (max(depth, columns) + QUAD))
        if 2 * largest * F32.itemsize <= builder.limits.max_slice_size:
            passes = 1 + divide_up(size + 2, builder.target.winograd_rows)
            moved = passes * tiles * places * (depth + columns) / QUAD
            costs[size] = cost(Product(places, tiles, columns, depth))
            costs[size] += builder.target.load_cost * moved
    problem = f"winograd {'x'.join(map(str, y.shape))}x{depth}"
    return builder.choose(problem, sorted(costs, key=costs.__getitem__))


def _transform(builder: Builder, matrix: Array, x: Operand, y: Formula, tiles: Shape) -> Launch:
    results, sources = matrix.shape
    rows = min(builder.target.winograd_rows, results)
    quads = divide_up(y.shape[-1], QUAD)
    to_image = results < sources
    bits = (matrix.round().astype(int) % 32) @ 32 ** np.arange(sources)
    packed = [str(row) for row in np.resize(bits, 6)]
    launch = Launch(
        "winograd",
        inputs={"x": x},
        formulas={"result": y},
        defines={
            "UPPER_ROWS": ", ".join(packed[:3]),
            "LOWER_ROWS": ", ".join(packed[3:]),
            "RESULT": results,
            "SOURCE": sources,
            "ROWS": rows,
            "STEP": sources - 2,
            "TO_IMAGE": to_image,
            "BIAS": False,
        },
        sizes=dict(zip(("images", "tiles_y", "tiles_x"), tiles, strict=True), quads=quads),
    )
    launch.cover(math.prod(tiles) * quads * results // rows)
    launch.work = 16 * QUAD * launch.groups * launch.group_size * sources**2
    return launch


def winograd(
    builder: Builder,
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    y: Tensor,
    window: list[Slide],
    size: int,
) -> None:
    """@x and @y are [image, y, x, channel], and @w is [y, x, input, output]."""
    transforms, tiles, places = _transforms(size), _tiles(y, size), (size + 2) ** 2
    inputs, products = (
        builder.empty((places, math.prod(tiles), channels), F32, padded=True)
        for channels in w.shape[2:]
    )

    image = Operand(x, (1, 1, 1, 1))
    launch = _transform(builder, transforms.inputs, image, stored(inputs, (1, 1, 1)), tiles)
    launch.sizes |= {"height": x.shape[1], "width": x.shape[2]}
    launch.sizes |= {"pad_y": window[0].pad, "pad_x": window[1].pad}
    builder.launch(launch)

    both_ways = np.kron(transforms.weights, transforms.weights)
    weights = (both_ways @ w.array.astype(F64).reshape(9, -1)).reshape(places, *w.shape[2:])
    multiply_into(builder, inputs, constant(weights.astype(F32)), None, products)

    source = Operand(products, (1, 1, 1))
    launch = _transform(builder, transforms.outputs, source, stored(y, (1, 1, 1, 1)), tiles)
    launch.sizes |= {"height": y.shape[1], "width": y.shape[2], "pad_y": 0, "pad_x": 0}
    if bias:
        launch.inputs["bias"], launch.defines["BIAS"] = Operand(bias, (1,)), True
    builder.launch(launch)
