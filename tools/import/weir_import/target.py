# SPDX-License-Identifier: MIT
"""What suits each family of GPUs. These choices change a plan's speed, never its results."""

from dataclasses import dataclass, replace

from .limits import Limits


@dataclass(frozen=True)
class Target:
    """The defaults suit the boards: no kernel spills on a V3D, a Mali or an Adreno."""

    name: str = "any GPU"
    # The rows, and the quads of columns, of a product that one invocation may hold.
    tiles: tuple[tuple[int, int], ...] = ((4, 1), (2, 2), (3, 1), (2, 1), (1, 1))
    quantised_tile: int = 3  # the most quads of sums, since decoding takes registers too
    group_size: int = 64
    # Whether a subgroup loads each weight once, and passes it round.
    shares_weights: bool = False
    unroll: bool = True  # whether loops reach the driver unrolled
    fast_dots: bool = True  # whether integer dot products, if it has them, beat floats
    load_cost: int = 4  # of a quad, in multiply-adds of quads
    parallel: int = 2048  # the invocations that keep it busy
    depthwise_width: int = 2  # the pixels that one invocation computes
    depthwise_taps: int = 3  # the widest window whose weights it holds a row of
    winograd_from: int = 64  # channels
    winograd_rows: int = 1  # of a tile, that one invocation transforms
    attention_rows: int = 1  # the queries that one invocation serves
    attention_from: int = 0  # scores; fewer go through memory
    fused_loads: int = 4  # the most that a kernel takes on from element-wise operators
    # Multiply-adds in one launch. A Pi 5 makes about 5 billion in a second and a Pi 4 a third of
    # that, and both reset their GPU after half a second.
    work_limit: int = 1 << 27


_MOBILE = Target(quantised_tile=4, parallel=8192, work_limit=1 << 30)
_DESKTOP = Target(
    tiles=((4, 2), (4, 1), (2, 2), (2, 1), (1, 1)),
    quantised_tile=8,
    parallel=16384,
    depthwise_width=4,
    depthwise_taps=7,
    attention_rows=2,
    fused_loads=8,
    work_limit=1 << 32,
)
# On a processor a load costs a loop over the lanes, and registers overflow into a fast cache.
_SOFTWARE = Target(
    tiles=((4, 4), (4, 2), (4, 1), (1, 1)),
    quantised_tile=32,
    group_size=16,
    unroll=False,
    fast_dots=False,
    load_cost=16,
    parallel=64,
    depthwise_width=4,
    depthwise_taps=7,
    winograd_from=32,
    winograd_rows=6,
    attention_rows=4,
    attention_from=1 << 22,
    fused_loads=8,
    work_limit=1 << 32,
)

# By PCI vendor id, or by the id that Khronos gave.
_TARGETS = {
    0x14E4: Target("Broadcom VideoCore", parallel=512),
    0x13B5: replace(_MOBILE, name="Arm Mali"),
    0x5143: replace(_MOBILE, name="Qualcomm Adreno"),
    0x1002: replace(_DESKTOP, name="AMD"),
    0x10DE: replace(_DESKTOP, name="NVIDIA"),
    0x8086: replace(_DESKTOP, name="Intel", parallel=4096, work_limit=1 << 30),
    0x1AE0: replace(_SOFTWARE, name="SwiftShader"),
}
_LAVAPIPE_DRIVER = 13  # its vendor id is Mesa's, which other drivers use too
_LAVAPIPE = replace(
    _SOFTWARE,
    name="lavapipe",
    tiles=((4, 8), (4, 4), (4, 2), (1, 8), (1, 1)),
    shares_weights=True,
    parallel=32,
)


def choose_target(limits: Limits) -> Target:
    if limits.driver_id == _LAVAPIPE_DRIVER:
        return _LAVAPIPE if limits.can_shuffle else replace(_SOFTWARE, name=_LAVAPIPE.name)
    return _TARGETS.get(limits.vendor_id, Target())
