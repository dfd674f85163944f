# SPDX-License-Identifier: MIT
"""MaxPool, AveragePool and LpPool, in one to three dimensions."""

import math

from ..builder import Builder, stored
from ..dtypes import F32, F64, I64, bounds
from ..errors import Unsupported
from ..expression import Load, cast, literal, vector_type
from ..launch import Formula, Launch, Operand
from ..tensor import QUAD, Tensor, divide_up, positions
from . import Node, operator
from .elementwise import absolute, raised
from .reduce import widened
from .window import Slide, new_image, slides

_SEPARATED_FROM = 25  # taps; larger windows are pooled along one axis at a time


def _in_three_dimensions(image: Tensor) -> Tensor:
    while image.rank < 5:
        image = image.insert(2)
    return image.move(1, -1)


def _launch(builder: Builder, node: Node, mode: str, x: Tensor, window: list[Slide]) -> Tensor:
    shape = *x.shape[:2], *(slide.outputs for slide in window)
    y = new_image(builder, shape, I64 if mode == "PLACE" else x.dtype, exact=mode == "SUM")
    volume = builder.in_quads(_in_three_dimensions(x))
    start = literal(0 if mode in ("SUM", "MEAN") else bounds(x.dtype)[0], x.dtype)
    count_padding = bool(node.get("count_include_pad"))
    taps, quads = math.prod(slide.taps for slide in window), divide_up(x.shape[1], QUAD)
    launch = Launch(
        "pool",
        inputs={"x": Operand(volume, (1,) * 5)},
        formulas={
            "start": Formula((), (0,), value=start),
            "result": stored(y.move(1, -1), (y.rank - 1, 1)),
        },
        defines={"MODE": mode, "VALUE": vector_type(x.dtype), "COUNT_PADDING": count_padding},
        sizes={"images": x.shape[0], "quads": quads},
        work=16 * y.count * taps,
        iterations=taps,
    )
    padded = [Slide(), Slide(), *window][-3:]
    for axis, slide, size in zip("zyx", padded, volume.shape[1:4], strict=True):
        sizes = vars(slide) | {"size": size, "end": size + slide.pad_after}
        wanted = ["size", "outputs", "taps", "stride", "dilation", "pad"] + ["end"] * count_padding
        # An axis that is not there costs the kernel nothing.
        if size == 1 and slide == Slide():
            launch.defines |= {f"{n}_{axis}": int(sizes[n]) for n in wanted}
        else:
            launch.sizes |= {f"{n}_{axis}": sizes[n] for n in wanted}
    if mode == "PLACE":
        spatial = list(range(2, x.rank))[:: -1 if node.get("storage_order") else 1]
        place = _in_three_dimensions(positions(x.shape, 0, 1, *spatial))
        launch.formulas["place"] = Formula(place.shape, (1,) * 5, value=Load(place))
    launch.cover(shape[0] * math.prod(shape[2:]) * quads)
    builder.launch(launch)
    return y


def _pool(builder: Builder, node: Node, mode: str, x: Tensor) -> Tensor:
    if x.rank > 5:
        raise Unsupported("its kernel takes up to three dimensions")
    window = slides(node, x.shape[2:], node.get("kernel_shape"))
    if mode == "PLACE" or math.prod(slide.taps for slide in window) < _SEPARATED_FROM:
        return _launch(builder, node, mode, x, window)
    for axis, slide in enumerate(window):
        along = [slide if n == axis else Slide(size) for n, size in enumerate(x.shape[2:])]
        x = _launch(builder, node, mode, x, along)
    return x


@operator("MaxPool")
def max_pool(builder: Builder, node: Node) -> tuple[Tensor, Tensor | None]:
    places = _pool(builder, node, "PLACE", node[0]) if node.wants(1) else None
    return _pool(builder, node, "LARGEST", node[0]), places


@operator("AveragePool")
def average_pool(builder: Builder, node: Node) -> Tensor:
    return _pool(builder, node, "MEAN", node[0])


@operator("LpPool")
def lp_pool(builder: Builder, node: Node) -> Tensor:
    x, p = node[0], node.get("p", 2)
    powers = builder.like(x, x.shape, F64 if x.dtype == F64 else F32, exact=True)
    builder.map(lambda value: raised(absolute(widened(value)), p), x, to=powers)
    sums = _pool(builder, node, "SUM", powers)
    return builder.map(lambda total: cast(raised(total, 1 / p), x.dtype), sums)
