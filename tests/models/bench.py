# SPDX-License-Identifier: MIT
"""bench.py FOLDER [NAME]...: weir beside a yardstick, turn by turn on the same device, in fp32.

The yardstick is ncnn's Vulkan back end or, for MiniLM, weir itself on kernels compiled by IREE.
That of a quantised model is its float form.
$ROUNDS is the number of turns that each side gets.
"""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

import to_ncnn
from plans import WEIR, Failure, Plan, call, save_limits
from reference import Reference
from runners import Ncnn, Runner, Weir
from zoo import Folder, chosen

ROUNDS = int(os.environ.get("ROUNDS", "3"))

INFERENCE = "one inference, ms"
COLD_TIME, COLD_PEAK = "first result, cold, ms", "peak memory, cold, MiB"
CACHED_TIME, CACHED_PEAK = "first result, cached, ms", "peak memory, cached, MiB"

# The most that the plan for the device may take, as a share of the yardstick.
BESIDE_NCNN = {INFERENCE: 0.8, COLD_TIME: 1.0, COLD_PEAK: 0.5, CACHED_PEAK: 0.5}
BESIDE_IREE = {INFERENCE: 0.5}
BENCHED = ("resnet18", "mobilenetv3", "yolo", "minilm", "minilm-int8", "resnet18-qdq")

# What ncnn is tried without, since its defaults are not the fastest on every device.
NCNN_TRIALS: list[list[str]] = [
    [],
    ["winograd43_convolution"],
    ["winograd_convolution"],
    ["sgemm_convolution"],
    ["subgroup_ops"],
]

Figures = dict[str, float]


def fastest_ncnn(folder: Folder, reference: Reference, device: str) -> Ncnn:
    stem = to_ncnn.convert(folder)
    times = {Ncnn(folder, stem, reference, device, off): float("inf") for off in NCNN_TRIALS}
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(min(ROUNDS, 2)):
            for ncnn, best in times.items():
                times[ncnn] = min(best, ncnn.inference_ms(Path(cache)))
    trials = (f"without {n.off[0]} {ms:,.0f}" if n.off else f"{ms:,.0f}" for n, ms in times.items())
    print(f"ncnn's options, in ms; the fastest goes on: defaults {', '.join(trials)}.\n")
    return min(times, key=times.__getitem__)


def one_turn(runner: Runner) -> Figures:
    with tempfile.TemporaryDirectory() as name:
        cache = Path(name)
        cold, cached = runner.start(cache), runner.start(cache)
        return {
            INFERENCE: runner.inference_ms(cache),
            COLD_TIME: cold[0],
            CACHED_TIME: cached[0],
            COLD_PEAK: cold[1],
            CACHED_PEAK: cached[1],
        }


def measure(runners: list[Runner]) -> list[Figures]:
    """Each runner's best times, since other work only ever adds to them, and median memory."""
    turns: dict[Runner, list[Figures]] = {runner: [] for runner in runners}
    for number in range(ROUNDS):
        for runner in reversed(runners) if number % 2 else runners:
            turns[runner].append(one_turn(runner))

    def summary(row: str, samples: list[float]) -> float:
        return min(samples) if row.endswith("ms") else statistics.median(samples)

    return [
        {row: summary(row, [turn[row] for turn in own]) for row in own[0]} for own in turns.values()
    ]


def print_table(yardstick: str, targets: Figures, figures: list[Figures]) -> None:
    theirs, fitted, default = figures
    print(f"| | {yardstick} | weir, `--limits` | Ratio | Target | weir, default | Ratio |")
    print("|---|--:|--:|--:|---|--:|--:|")
    for row, base in theirs.items():
        ratio, target = fitted[row] / base, targets.get(row)
        verdict = f"{target}, {'met' if ratio <= target else 'missed'}" if target else ""
        print(
            f"| {row} | {base:,.0f} | {fitted[row]:,.0f} | {ratio:.2f} | {verdict} "
            f"| {default[row]:,.0f} | {default[row] / base:.2f} |"
        )


def bench_quantised(folder: Folder) -> None:
    """make check-models holds their results to ONNX Runtime's."""
    (original,) = chosen([folder.model.float_form])
    forms, limits = (
        (Folder(folder.path.parent, original), folder),
        save_limits(folder.path / "device.json"),
    )
    print("| One inference, ms | Float form | Quantised | Ratio |\n|---|--:|--:|--:|")
    for name, options in ("device", limits), ("default", []):
        plans = [Plan(form, name, options) for form in forms]
        reports = (
            call([WEIR, "bench", *p.inputs(), "--device=vulkan", "--json"]) for p in plans * ROUNDS
        )
        times = [json.loads(report.stdout)["min_ms"] for report in reports]
        floats, integers = min(times[::2]), min(times[1::2])
        print(f"| {name} plan | {floats:,.1f} | {integers:,.1f} | {integers / floats:.2f} |")


def bench(folder: Folder, device: str) -> None:
    if folder.model.float_form:
        bench_quantised(folder)
        return
    reference = Reference(folder)
    limits = save_limits(folder.path / "device.json")
    plans = Plan(folder, "device", limits), Plan(folder, "default")
    ours = [Weir(plan, reference) for plan in plans]
    if folder.model.name == "minilm":
        compiled = Plan(folder, "iree", [f"--iree-module={folder.path / 'model.vmfb'}"])
        print_table("IREE's kernels", BESIDE_IREE, measure([Weir(compiled, reference), *ours]))
    else:
        print_table("ncnn", BESIDE_NCNN, measure([fastest_ncnn(folder, reference, device), *ours]))


def main(root: str, *names: str) -> int:
    """A missed target is reported but is no failure: it depends on the device."""
    models, status = chosen(names, BENCHED), 0
    (device,) = json.loads(call([WEIR, "info", "--device=vulkan", "--json"]).stdout)["devices"]
    print(f"{device['model']}, {device['driver']}; rounds: {ROUNDS}")
    for model in models:
        print(f"\n### {model.name}\n", flush=True)
        try:
            bench(Folder(Path(root), model), device["model"])
        except Failure as failure:
            print(f"FAIL: {failure}")
            status = 1
    return status


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except Failure as error:
        sys.exit(str(error))
