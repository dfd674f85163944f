# SPDX-License-Identifier: MIT
"""Convolutions in which each channel is a group of its own."""

from ..builder import Builder, stored
from ..dtypes import I8, I32
from ..expression import cast, load, vector_type
from ..launch import Formula, Launch, Operand
from ..tensor import QUAD, Tensor, divide_up
from .window import Slide

_MAX_UNROLLED_STRIDE = 4


def depthwise(
    builder: Builder, x: Tensor, w: Tensor, bias: Tensor | None, y: Tensor, window: list[Slide]
) -> None:
    """@x and @y are [image, y, x, channel], and @w [y, x, channel]; see convolve()."""
    (images, height, width, channels), (down, across) = x.shape, window
    most = builder.target.depthwise_width if across.stride <= _MAX_UNROLLED_STRIDE else 1
    problem = f"depthwise {'x'.join(map(str, y.shape))} {down.taps}x{across.taps}/{across.stride}"
    pixels = builder.choose(problem, [most >> n for n in range(most.bit_length())])
    whole_row = across.dilation == 1 and across.taps <= builder.target.depthwise_taps
    taps = across.taps if whole_row else 1
    quads = divide_up(channels, QUAD)
    launch = Launch(
        "depthwise",
        inputs={"x": Operand(x, (1, 1, 1, 1)), "w": Operand(w, (1, 1, 1))},
        formulas={"result": stored(y, (1, 1, 1, 1))},
        defines={"PIXELS": pixels, "TAPS": taps, "STRIDE": across.stride, "BIAS": bool(bias)},
        sizes={
            "images": images,
            "height": height,
            "width": width,
            "quads": quads,
            "out_height": down.outputs,
            "out_width": across.outputs,
            "window_height": down.taps,
            "runs": across.taps // taps,
            "stride_y": down.stride,
            "dilation_y": down.dilation,
            "dilation_x": across.dilation,
            "pad_y": down.pad,
            "pad_x": across.pad,
        },
        work=8 * y.count * down.taps * across.taps,
        products=y.count * down.taps * across.taps,
        iterations=down.taps * across.taps // taps,
    )
    launch.cover(images * down.outputs * divide_up(across.outputs, pixels) * quads)
    launch.defines |= {"BYTES": w.dtype == I8, "SUM": vector_type(y.dtype)}
    if bias and w.dtype == I8:
        launch.formulas["zero_point"] = Formula((), (0,), value=cast(load(bias), I32))
    elif bias:
        launch.inputs["bias"] = Operand(bias, (1,))
    builder.launch(launch)
