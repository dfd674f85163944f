# SPDX-License-Identifier: MIT
"""Gives ranges to a model that has fixed shapes, and checks its plan at several shapes."""

import numpy as np
import onnx
import pytest
from harness import expect, import_model, mismatch, run_in_turn
from weir_import.device import Run
from weir_import.errors import ModelError
from weir_import.options import Options
from weir_import.samples import dimensions_at

GROWTH = 5


def _resized(inputs, sizes):
    """Repeats or drops elements, so that the values stay those that the model is meant for."""

    def resized(values):
        for axis, size in enumerate(values.shape):
            if size in sizes:
                values = values.take(np.arange(sizes[size]) * 7 % size, axis)
        return values

    return {name: resized(values) for name, values in inputs.items()}


def _with_names(model, sizes):
    named = onnx.ModelProto()
    named.CopyFrom(model)
    for axis in (axis for value in named.graph.input for axis in value.type.tensor_type.shape.dim):
        if axis.dim_value in sizes:
            axis.dim_param = f"n{axis.dim_value}"
    for value in named.graph.output:
        value.type.tensor_type.ClearField("shape")
    return named


def _trial(model, inputs, sizes, reference):
    """The inputs at these sizes and their outputs, or None if the model cannot take them."""
    changed = _resized(inputs, sizes)
    try:
        return changed, expect(_with_names(model, sizes), changed, reference)
    except Exception:  # ONNX's reference fails in many ways
        return None


def with_ranges(model, inputs, reference=False):
    """
    Axes of one size get one name, if the model still runs when they grow. Gives that model, the
    ranges for --shape, and inputs of several shapes with their outputs.
    """
    grown = {}
    sizes = {size for values in inputs.values() for size in values.shape if size}
    for size in sorted(sizes):
        # A 1 that broadcasts would seem free, if it grew to just the size that it meets.
        if size == 1 and 1 + GROWTH in sizes:
            continue
        if _trial(model, inputs, grown | {size: size + GROWTH}, reference):
            grown[size] = size + GROWTH
    choices = [
        {n: n for n in grown},
        grown,
        dict.fromkeys(grown, 1),
        {n: n // 2 + 1 for n in grown},
    ]
    choices.append({n: (1, n + 2)[index % 2] for index, n in enumerate(grown)})
    trials = [_trial(model, inputs, sizes, reference) for sizes in choices]
    shapes = {f"n{size}": (range(1, largest + 1),) for size, largest in grown.items()}
    return _with_names(model, grown), shapes, [each for each in trials if each]


def check_trials(model, plan, trials, tolerance, floor=None):
    """ONNX Runtime takes some shapes that ONNX forbids. No plan, fixed or not, takes those."""
    refused = [each for each in trials if plan.objections(dimensions_at(plan, 0, each[0]))]
    for inputs, _ in refused:
        shapes = {name: tuple(range(n, n + 1) for n in v.shape) for name, v in inputs.items()}
        with pytest.raises(ModelError):
            import_model(model, Options(), shapes=shapes)
    trials = [each for each in trials if not any(each is other for other in refused)]
    results = run_in_turn(plan, [Run(inputs) for inputs, _ in trials])
    for (inputs, expected), outputs in zip(trials, results, strict=True):
        for name, actual in outputs.items():
            problem = mismatch(actual, expected[name], tolerance, floor)
            # At odd shapes ONNX Runtime has ties and quirks, such as a variance of one value.
            if problem and inputs is not trials[0][0]:
                problem = mismatch(actual, expect(model, inputs, True)[name], tolerance, floor)
            assert not problem, f"{name}, at {[v.shape for v in inputs.values()]}: {problem}"
