# SPDX-License-Identifier: MIT
"""Chooses a product's kernel, and is the host's side of tile.glsl. MatMul and Conv share it."""

import math
from dataclasses import replace

from ..builder import Builder
from ..dtypes import I8
from ..launch import Formula, Launch, Operand
from ..size import most
from ..tensor import QUAD, Tensor, divide_up
from .matvec import Matvec, beats_tiles, rank_matvecs
from .tile import Product, Tile, rank_tiles
from .weights import bind_integer_weights, bind_unpacked_weights, pack

_SWITCHES = "BIAS", "PACKED", "TRANSPOSED", "WEIGHT_BITS", "SCALED", "SHIFTED", "BYTES", "LARGE"


def _takes_dots(builder: Builder, x: Operand, problem: str) -> bool:
    if not builder.limits.has("integer_dot") or not x.moves_quads(writing=False):
        return False
    ways = ["dots", "floats"][:: 1 if builder.target.fast_dots else -1]
    return builder.choose(f"bytes {problem}", ways) == "dots"


def _tiled(
    builder: Builder, kernel: str, product: Product, tile: Tile, x: Operand, y: Formula
) -> Launch:
    row_blocks, column_blocks = tile.blocks(product)
    return Launch(
        kernel,
        inputs={"x": x},
        formulas={"result": y},
        defines={
            "TILE_ROWS": tile.rows,
            "TILE_QUADS": tile.quads,
            "GROUP_COLUMNS": tile.group_columns,
            "SHARERS": tile.sharers,
            "DEPTH_LANES": min(most(product.depth), QUAD),
            "RESULT": "vec4",
            "DOT": x.words,
            **dict.fromkeys(_SWITCHES, False),
        },
        sizes={
            "rows": product.rows,
            "columns": product.columns,
            "depth": product.depth,
            "taps": product.taps,
            "row_blocks": row_blocks,
            "column_blocks": column_blocks,
        },
        group_size=tile.group_size,
        groups=product.batch * row_blocks * column_blocks,
        work=int(tile.cost(product, builder)) * (4 if x.words else 2),
        iterations=product.steps + 2 * product.taps,
        subgroup_size=tile.sharers if tile.sharers > 1 else 0,
    )


def tiled_launch(
    builder: Builder, kernel: str, x: Operand, w: Tensor, bias: Tensor | None, y: Formula
) -> Launch:
    """
    @w is [batch axes, two axes of taps, depth, column], and @bias is [batch axes, column]. The
    indices of @y are the batch, the row and the column. For constant bytes in @w, @x has bytes
    too, @y is i32, and @bias is the zero point of @x.
    """
    *batch, taps_y, taps_x, depth, columns = w.shape
    rows = math.prod(y.shape[len(batch) : -1])
    product = Product(math.prod(batch), rows, columns, depth, taps_y * taps_x)
    problem = "{} {}x{}x{}x{}x{}".format(kernel, *vars(product).values())
    if w.dtype == I8 and _takes_dots(builder, x, problem):
        product, x = replace(product, depth=divide_up(depth, QUAD)), replace(x, words=True)
    packed = None if w.dtype == I8 or w.varies else pack(builder, w)
    scaled = bool(packed and packed.tables)
    ways: list[Tile | Matvec] = [*rank_tiles(builder, product, scaled or w.dtype == I8)]
    if packed and kernel == "matmul":
        place = 0 if beats_tiles(product, packed) else 1
        ways[place:place] = rank_matvecs(builder, product, packed)
    way = builder.choose(f"{problem} {'scaled' if scaled else w.dtype}", ways)
    if isinstance(way, Matvec):
        assert packed
        launch = way.launch(product, x, packed, y)
    else:
        launch = _tiled(builder, kernel, product, way, x, y)
    launch.products = product.batch * rows * columns * depth * product.taps
    if w.dtype == I8:
        assert bias
        bind_integer_weights(builder, launch, w, bias)
        return launch
    if packed:
        packed.bind(launch)
    else:
        bind_unpacked_weights(launch, w)
    if bias:
        launch.inputs["bias"], launch.defines["BIAS"] = Operand(bias, (bias.rank - 1, 1)), True
    return launch
