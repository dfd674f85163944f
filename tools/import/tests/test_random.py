# SPDX-License-Identifier: MIT
"""
Seeded random graphs agree with ONNX Runtime, for random targets, limits, tiles and precisions.
One in three has ranges for its free sizes, and runs at several shapes.
$RANDOM_COUNT graphs are tried, from the seed $RANDOM_FIRST on.
"""

import os
from dataclasses import replace

import numpy as np
import onnx.printer
import pytest
from growth import MAX_FLOAT, Graph
from harness import OwnKernels, device_options, import_model, targets, with_limits
from moves import MOVES
from ranged import check_trials, with_ranges
from table import INTEGERS
from weir_import.errors import ModelError
from weir_import.options import Options

FIRST, COUNT = int(os.environ.get("RANDOM_FIRST", 0)), int(os.environ.get("RANDOM_COUNT", 60))
TOLERANCE, HALF_TOLERANCE = 5e-5, 1e-2


def random_graph(seed):
    g = Graph(seed, "f2" if seed % 8 == 7 else "f4")
    shape = [g.size() for _ in range(g.pick(1, 2, 2, 3, 3, 4))]
    if g.chance(0.4):
        shape = [g.pick(1, 1, 2), g.size(), g.between(3, 18), g.between(3, 18)]
    elif g.chance(0.2):
        shape = g.random.sample([g.size(), g.between(60, 700)], 2)
    dtype = g.pick(*INTEGERS, "u1", "u1", "i1") if g.chance(0.2) else g.real
    g.values.append(g.fresh(shape, dtype, constant=0))
    for _ in range(g.between(2, 7)):
        while not g.grow(*g.random.choices(list(MOVES), MOVES.values())):
            pass
    return g


def _is_tame(values):
    return values.dtype.kind != "f" or np.abs(values).max(initial=0) <= MAX_FLOAT


def random_options(g):
    options = g.pick(Options(), Options(), device_options())
    if g.chance(0.3):
        options = replace(options, target=g.pick(*targets()))
    # Small tensors then take the kernels that are meant for large ones.
    changes = {"winograd_from": g.pick(1, 1, 1, 64), "attention_from": g.pick(0, 0, 0, 1 << 22)}
    if g.chance(0.25):
        changes["work_limit"] = g.pick(20_000, 300_000)
    if g.chance(0.25):
        changes["parallel"] = g.pick(1, 1 << 20)
    if g.chance(0.25):
        options = with_limits(options, max_groups=(g.between(1, 5), 1, 1))
    if g.chance(0.25):
        options = with_limits(options, max_storage_bindings=g.pick(4, 5, 16))
    fp16 = g.real == "f4" and g.chance(0.25)
    return replace(options, target=replace(options.target, **changes), fp16=fp16)


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_random_graph(seed):
    g = random_graph(seed)
    (model, inputs, expected), options = g.finish(), random_options(g)
    trials, shapes = [(inputs, expected)], {}
    if seed % 3 == 0:
        ranged, shapes, others = with_ranges(model, inputs)
        trials += [each for each in others[1:] if all(map(_is_tame, each[1].values()))]

    class AnyKernel(OwnKernels):
        def choose(self, problem, candidates):
            return g.pick(candidates[0], g.pick(*candidates), g.pick(*candidates))

    print(onnx.printer.to_text(model.graph)[-3000:], options, sep="\n")
    try:
        plan, _ = import_model(ranged if shapes else model, options, AnyKernel, shapes)
    except ModelError as error:
        assert shapes and "fixed" in str(error)
        (plan, _), trials = import_model(model, options, AnyKernel), trials[:1]
    tolerance = HALF_TOLERANCE if options.fp16 or g.real == "f2" else TOLERANCE
    # An error is as large as the values that it arose from, however small the result.
    floor = max((np.abs(v.array).mean(dtype="f8") for v in g.values if v.is_float), default=1)
    check_trials(ranged if shapes else model, plan, trials, tolerance, max(floor, 0.5))
