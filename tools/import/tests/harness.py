# SPDX-License-Identifier: MIT
"""Imports a model in this process, runs its plan, and compares the results with an oracle's."""

import json
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import onnx.reference
from weir_import import device, importer, oracle
from weir_import.builder import Builder
from weir_import.errors import ModelError
from weir_import.limits import Limits, read_limits
from weir_import.model import read_models
from weir_import.options import Options
from weir_import.target import choose_target

TOLERANCE, HALF_TOLERANCE = 2e-5, 4e-3


@cache
def device_options():
    """What --limits gives for the device that runs the tests."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(device.weir("info", "--json"))
        file.flush()
        limits = read_limits(Path(file.name), "vulkan:0")
    return Options(limits, choose_target(limits))


def targets():
    """Those of every GPU that the importer knows, but the device's own."""
    vendors = 0, 0x14E4, 0x13B5, 0x5143, 0x1002, 0x10DE, 0x8086, 0x1AE0
    return [choose_target(Limits(vendor_id=vendor)) for vendor in vendors]


def with_limits(options, **changes):
    return replace(options, limits=replace(options.limits, **changes))


def expect(model, inputs, reference=False):
    """ONNX Runtime's outputs, or those of ONNX's reference where it lacks a type or an operator."""
    if not reference:
        try:
            return oracle.evaluate(model, inputs)
        except ModelError as error:
            if "NOT_IMPLEMENTED" not in str(error) and "opset" not in str(error).lower():
                raise
    with np.errstate(all="ignore"):
        results = onnx.reference.ReferenceEvaluator(model).run(None, inputs)
    return {v.name: np.asarray(each) for v, each in zip(model.graph.output, results, strict=True)}


def value_info(name, values):
    element = onnx.helper.np_dtype_to_tensor_dtype(values.dtype)
    return onnx.helper.make_tensor_value_info(name, element, values.shape)


def make_model(nodes, inputs, constants, outputs, opset):
    """Its @outputs are names, which have no types until declare_outputs()."""
    graph = onnx.helper.make_graph(
        nodes,
        "test",
        [value_info(*each) for each in inputs.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [onnx.numpy_helper.from_array(values, name) for name, values in constants.items()],
    )
    opsets = {node.domain: 1 for node in nodes} | {"": opset}
    imports = [onnx.helper.make_opsetid(*each) for each in opsets.items()]
    return onnx.helper.make_model(graph, opset_imports=imports, ir_version=10)


def declare_outputs(model, expected):
    for value in model.graph.output:
        value.CopyFrom(value_info(value.name, expected[value.name]))


class OwnKernels(Builder):
    def launch(self, launch):
        assert not launch.program, f"{self.nodes} fell to IREE"
        super().launch(launch)


def import_model(model, options, builder_type=OwnKernels, shapes=None):
    """The plan, which must have only weir's own kernels, and the choices that were made for it."""
    builder = builder_type(options)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        onnx.save(model, path)
        return importer.with_own_kernels(
            read_models([path], shapes or {}), builder
        ), builder.choices


def fingerprint(plan):
    parts = json.dumps([plan.buffers, plan.kernels, plan.entries], default=str)
    return hash((parts, *plan.weights.values(), *plan.modules.values()))


def run(plan, inputs):
    return run_in_turn(plan, [device.Run(inputs)])[0]


def run_in_turn(plan, runs):
    """Scratch starts full of NaNs, since fresh memory's zeros would hide a read of padding."""
    fills = [
        {"fill": {"buffer": name, "offset": 0, "bytes": buffer["bytes"]}, "value": 255}
        for name, buffer in plan.buffers.items()
        if buffer.keys() == {"bytes"}
    ]
    spoilt = replace(plan, entries={})
    for name, entry in plan.entries.items():
        variants = [each | {"steps": fills + each["steps"]} for each in entry["variants"]]
        spoilt.entries[name] = entry | {"variants": variants}
    return device.run_in_turn(spoilt, runs)


def mismatch(actual, expected, tolerance, floor=None):
    """
    How they differ, if they do. A float may be off by @tolerance times the sum of its own size and
    @floor, which is by default the typical size. Other types may be off by whole steps only.
    """
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{[*actual.shape]} should be {expected.dtype}{[*expected.shape]}"
    if expected.dtype.kind == "f":
        wide, sizes = expected.astype("f8"), np.abs(expected[np.isfinite(expected)].astype("f8"))
        if floor is None:
            floor = np.quantile(sizes[sizes > 0], 0.75) if sizes.any() else 1
        good = np.isclose(actual.astype("f8"), wide, tolerance, tolerance * floor, equal_nan=True)
    elif tolerance >= 1:
        good = np.abs(actual.astype("f8") - expected) <= tolerance
    else:
        good = actual == expected
    if good.all():
        return None
    places = [tuple(place) for place in np.argwhere(~np.asarray(good))[:4].tolist()]
    shown = "; ".join(f"{[*at]} is {actual[at]}, not {expected[at]}" for at in places)
    return f"{np.count_nonzero(~good)} of {good.size} values differ: {shown}"


def prepare(case):
    """The model of a line of a table, its inputs, and what its outputs should be."""
    model, inputs = case.build()
    expected = expect(model, inputs, case.reference)
    declare_outputs(model, expected)
    return model, inputs, expected


def check(case, *variants):
    """Asserts that a line of a table is right with each of these options. Gives the last plan."""
    model, inputs, expected = prepare(case)
    types = {values.dtype.name for values in (*inputs.values(), *expected.values())}
    seen = set()
    for options in variants or [Options()]:
        if "float64" in types:
            options = with_limits(options, features=options.limits.features | {"float64"})
        plan, _ = import_model(model, options)
        if fingerprint(plan) in seen:
            continue
        seen.add(fingerprint(plan))
        half = options.fp16 or "float16" in types
        tolerance = max(case.tolerance or TOLERANCE, HALF_TOLERANCE * half)
        for name, actual in run(plan, inputs).items():
            problem = mismatch(actual, expected[name], tolerance, case.floor)
            assert not problem, f"{name}, for {options.target.name}, fp16={options.fp16}: {problem}"
    return plan
