# SPDX-License-Identifier: MIT
"""
Runs ONNX's own node cases, as the installed onnx package makes them, on $WEIR_DEVICE: imported for
any device, and for that one's limits. Fails if one is wrong, if fewer than 95% run, or if a tenth
need IREE.

Every case counts whose inputs and outputs are all tensors of types that a plan can hold. An input
becomes a constant if its values reach one of SHAPING, and no other does. A case that expects
another generator's random numbers is left out.

A plan for a device without float64, as any without --limits is, cannot hold that type. Its aims are
judged on the other cases, and the tally of all is printed too.
"""

import argparse
import functools
import json
import logging
import multiprocessing
import os
import re
import sys
import tempfile
import time
import warnings
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from weir_import import device, oracle
from weir_import.builder import Builder
from weir_import.dtypes import F16, F64, PLAN_TYPES, from_onnx
from weir_import.errors import ModelError
from weir_import.importer import with_own_kernels
from weir_import.limits import Limits, read_limits
from weir_import.model import read_models
from weir_import.options import Options
from weir_import.plan import Plan, module_path
from weir_import.target import choose_target

# The inputs that give a shape, an axis, a trip count or a branch, by ONNX's names for them.
SHAPING = {
    "axes", "axis", "block_shape", "cond", "count", "depth", "dft_length", "ends", "frame_length",
    "frame_step", "image_shape", "output_shape", "pads", "repeats", "shape", "size", "sizes",
    "split", "starts", "steps", "training_mode", "ConstantOfShape.input", "Dropout.ratio", "Loop.M",
    "num_mel_bins", "sample_rate", "lower_edge_hertz", "upper_edge_hertz",
    "Range.delta", "Range.limit", "Range.start", "Resize.roi",
    "Resize.scales", "TopK.K", "Upsample.scales",
}  # fmt: skip
# A value may differ by the case's own tolerance, plus this share of the output's largest value:
# where terms cancel, the order of a sum decides the digits that are left.
SLACK, HALF_SLACK = 2e-6, 2e-3
BATCH = 40  # cases in one run of weir
RIGHT, IREE, REFUSED, WRONG = "right", "right through IREE", "refused", "wrong"
DISPUTED = "disputed"  # ONNX Runtime contradicts the case, and weir agrees with ONNX Runtime


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    inputs: dict
    outputs: dict
    rtol: float
    atol: float

    @property
    def has_doubles(self):
        return any(each.dtype == F64 for each in (*self.inputs.values(), *self.outputs.values()))


def all_nodes(graph):
    for node in graph.node:
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)
        yield node


def shaping_values(model):
    """The names of the values that reach one of SHAPING."""
    opsets = {opset.domain: opset.version for opset in model.opset_import}
    found = set()
    for node in reversed(list(all_nodes(model.graph))):
        if found.intersection(node.output) and node.op_type not in ("Shape", "Size"):
            found.update(node.input[:1] if node.op_type == "CastLike" else node.input)
            found.update(value.name for each in node.attribute for value in each.g.output)
        if onnx.defs.has(node.op_type, opsets[node.domain], node.domain):
            schema = onnx.defs.get_schema(node.op_type, opsets[node.domain], node.domain)
            for formal, name in zip(schema.inputs, node.input, strict=False):
                if SHAPING & {formal.name, f"{node.op_type}.{formal.name}"}:
                    found.add(name)
        found.discard("")
    return found


def by_name(ports, values):
    arrays = (numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else v for v in values)
    return {port.name: np.asarray(array) for port, array in zip(ports, arrays, strict=True)}


def fits_a_plan(port):
    tensor = port.type.tensor_type
    return port.type.HasField("tensor_type") and from_onnx(tensor.elem_type) in PLAN_TYPES


@functools.cache
def cases():
    with warnings.catch_warnings(action="ignore"):
        from onnx.backend.test.case.node import collect_testcases

        made = collect_testcases(None)
    found = []
    for case in sorted(made, key=lambda case: case.name):
        model = onnx.ModelProto.FromString(case.model.SerializeToString())
        graph, (given, expected) = model.graph, case.data_sets[0]
        draws = any(re.match("Bernoulli|Multinomial|Random", n.op_type) for n in all_nodes(graph))
        if not draws and all(map(fits_a_plan, (*graph.input, *graph.output))):
            inputs, outputs = by_name(graph.input, given), by_name(graph.output, expected)
            for name in sorted(shaping_values(model).intersection(inputs)):
                graph.initializer.append(numpy_helper.from_array(inputs.pop(name), name))
            found.append(Case(case.name, model, inputs, outputs, case.rtol, case.atol))
    return found


def device_limits():
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(device.weir("info", "--json"))
        file.flush()
        return read_limits(Path(file.name), os.environ.get("WEIR_DEVICE"))


def imported(case, limits):
    """The plan, and whether IREE made any of it."""
    builder = Builder(Options(limits, choose_target(limits)))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        onnx.save(case.model, path)
        plan = with_own_kernels(read_models([path], {}), builder)
    return plan, any(launch.program for launch in builder.launches)


def joined(plans):
    """One plan that runs all of @plans, whose buffers have their keys as prefixes."""
    steps, paths, kernels = [], {}, {}
    whole = Plan(entries={"main": {"variants": [{"steps": steps}]}})

    def renamed(value, prefix):
        if isinstance(value, list):
            return [renamed(item, prefix) for item in value]
        if isinstance(value, dict):
            names = {key: prefix + value[key] for key in ("buffer", "tensor") if key in value}
            return {key: renamed(item, prefix) for key, item in value.items()} | names
        return value

    for key, plan in plans.items():
        prefix = f"{key}."
        whole.buffers |= {prefix + n: renamed(each, prefix) for n, each in plan.buffers.items()}
        whole.weights |= {prefix + name: data for name, data in plan.weights.items()}
        for step in renamed(plan.steps, prefix):
            if "kernel" in step:
                kernel = plan.kernels[step["kernel"]]
                path = paths.setdefault(plan.modules[kernel["spirv"]], module_path(len(paths)))
                kernel = kernel | {"spirv": path}
                step["kernel"] = kernels.setdefault(json.dumps(kernel), f"kernel{len(kernels)}")
                whole.kernels[step["kernel"]] = kernel
            steps.append(step)
    whole.modules = {path: spirv for spirv, path in paths.items()}
    return whole


def run_together(batch, plans):
    """The outputs of each of @plans, or why it failed. Their keys are places in @batch."""
    if len(plans) > 1 and any(plan.dimensions for plan in plans.values()):
        groups = [{key: plan} for key, plan in plans.items() if plan.dimensions]
        groups.append({key: plan for key, plan in plans.items() if not plan.dimensions})
        return {key: each for group in groups for key, each in run_together(batch, group).items()}
    inputs = {
        f"{key}.{name}": batch[key].inputs[name]
        for key, plan in plans.items()
        for name in plan.ports("input")
    }
    try:
        if len(plans) == 1:
            return {key: device.run(plan, batch[key].inputs) for key, plan in plans.items()}
        outputs = device.run(joined(plans), inputs) if plans else {}
    except device.DeviceError as error:
        if len(plans) == 1:
            return dict.fromkeys(plans, str(error))
        return {key: run_together(batch, {key: plan})[key] for key, plan in plans.items()}
    return {
        key: {name: outputs[f"{key}.{name}"] for name in plan.ports("output")}
        for key, plan in plans.items()
    }


def difference(case, outputs):
    for name, expected in case.outputs.items():
        actual = outputs.get(name)
        if actual is None:
            return f"the plan has no output {name!r}"
        if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
            return f"{name!r} is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
        good = actual == expected
        if expected.dtype.kind == "f":
            scale = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
            atol = case.atol + scale * (HALF_SLACK if expected.dtype == F16 else SLACK)
            wide = actual.astype(float), expected.astype(float)
            good = np.isclose(*wide, case.rtol, atol, equal_nan=True)
        if not good.all():
            first = np.argmin(good)
            return f"value {first} of {name!r} is {actual.flat[first]}, not {expected.flat[first]}"
    return None


def is_disputed(case, outputs):
    try:
        theirs = oracle.evaluate(case.model, case.inputs)
    except ModelError:
        return False
    return difference(case, theirs) and not difference(replace(case, outputs=theirs), outputs)


def judge(batch, limits):
    """For each case's name, its verdict and the reason."""
    verdicts, plans = {}, {}
    for key, case in enumerate(batch):
        try:
            plans[key], through_iree = imported(case, limits)
            verdicts[case.name] = IREE if through_iree else RIGHT, ""
        except ModelError as error:
            verdicts[case.name] = REFUSED, " ".join(str(error).split())
        except Exception as error:
            verdicts[case.name] = WRONG, f"the importer crashed: {error!r}"
    for key, outputs in run_together(batch, plans).items():
        problem = outputs if isinstance(outputs, str) else difference(batch[key], outputs)
        if problem:
            disputed = not isinstance(outputs, str) and is_disputed(batch[key], outputs)
            verdicts[batch[key].name] = DISPUTED if disputed else WRONG, problem
    return verdicts


def judge_each_way(limits, batch):
    logging.disable(logging.WARNING)
    return [judge(batch, each) for each in limits]


def list_faults(title, verdicts):
    print(f"{title}:")
    for name, (verdict, reason) in sorted(verdicts.items(), key=lambda item: item[1][0]):
        if verdict != RIGHT:
            print(f"  {verdict}: {name}{reason and ': '}{reason[:200]}")


def report(title, verdicts):
    """Prints the tally, and returns whether it meets the aims."""
    tally, total = Counter(verdict for verdict, _ in verdicts.values()), len(verdicts)
    ran = tally[RIGHT] + tally[IREE]
    print(
        f"{title}: of {total} cases, {ran} are right ({ran / total:.1%}), "
        f"{tally[REFUSED]} refused, {tally[DISPUTED]} disputed and {tally[WRONG]} wrong; "
        f"{tally[IREE]} need IREE ({tally[IREE] / total:.1%})"
    )
    return not tally[WRONG] and ran >= 0.95 * total and tally[IREE] < 0.1 * total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the names that match this")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    if "WEIR_BUILD" in os.environ:
        os.environ["PATH"] = f"{os.environ['WEIR_BUILD']}/tools/weir:{os.environ['PATH']}"
    os.environ.setdefault("WEIR_DEVICE", "vulkan:0")
    chosen = [case for case in cases() if re.search(arguments.pattern, case.name)]
    if not chosen:
        parser.error("no case has such a name")

    ways = {"without --limits": Limits(), "with --limits": device_limits()}
    batches = [chosen[start : start + BATCH] for start in range(0, len(chosen), BATCH)]
    verdicts, started = {title: {} for title in ways}, time.monotonic()
    with multiprocessing.get_context("spawn").Pool(arguments.jobs) as pool:
        work = functools.partial(judge_each_way, list(ways.values()))
        for done, found in enumerate(pool.imap_unordered(work, batches), 1):
            for title, each in zip(ways, found, strict=True):
                verdicts[title] |= each
            seconds = time.monotonic() - started
            print(f"{done} of {len(batches)} batches after {seconds:.0f} s", file=sys.stderr)
    met = []
    for title, limits in ways.items():
        held = [case.name for case in chosen if limits.has("float64") or not case.has_doubles]
        list_faults(title, verdicts[title])
        if len(held) < len(chosen):
            report(f"{title}, float64 included", verdicts[title])
        met.append(not held or report(title, {name: verdicts[title][name] for name in held}))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
