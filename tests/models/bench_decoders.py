# SPDX-License-Identifier: MIT
"""
bench_decoders.py FOLDER [NAME]...: the language models beside llama.cpp's Vulkan back end, turn by
turn on the same device, and the memory that they take. $ROUNDS is the number of turns.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from decoders import GENERATE, NEW_TOKENS, ROOM, DecoderPlan, chosen_decoders, prompt
from exports import SMOLLM2
from llama_cpp import TYPES, LlamaCpp
from plans import BUILD, IMPORTER, WEIR, Command, Failure, call, save_limits

ROUNDS = int(os.environ.get("ROUNDS", "2"))
LEAST_SPEED = 1.5  # as a share of llama.cpp's
MOST_MEMORY = 1.25  # beyond the driver's, as a share of the weights and the cache
ON_DEVICE = "env", "WEIR_DEVICE=vulkan"
_SMALLEST = '<ir_version: 8, opset_import: ["": 17]> g (float[4] x) => (float[4] y) { y = Neg(x) }'


def speeds(plan: DecoderPlan) -> tuple[float, float]:
    """Tokens a second in the prompt, and after it. Both kinds of run are made once before."""
    tokens = prompt()
    shapes = (f"--shape={name}_length={len(tokens)}" for name in ("sequence", "total"))
    once = "--round-trip", "--number=1", "--repeat=1", "--json"
    reading = json.loads(call([*ON_DEVICE, WEIR, "bench", plan.file, *shapes, *once]).stdout)

    command: Command = [*ON_DEVICE, GENERATE, plan.file, *map(str, [2 + NEW_TOKENS, *tokens])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stderr
        times = [time.monotonic() for _ in process.stdout]
        if process.wait():
            raise Failure(process.stderr.read().decode())
    return 1000 * len(tokens) / reading["min_ms"], NEW_TOKENS / (times[-1] - times[1])


def peak_mib(*command: str | Path) -> float:
    # A child of this process would inherit its peak, so GNU time goes between.
    libraries = f"LD_LIBRARY_PATH={BUILD / '.libs'}"
    return int(call([*ON_DEVICE, libraries, "time", "-f%M", *command]).stderr.split()[-1]) / 1024


def drivers_mib(plan: DecoderPlan) -> tuple[float, float]:
    """What a plan of four numbers takes: alone, and if it holds the kernels of @plan unused."""
    # With shared libraries, the build tree's weir is a script of libtool's.
    weir = next(path for path in (WEIR.parent / ".libs/weir", WEIR) if path.exists())
    with tempfile.TemporaryDirectory() as name:
        model, file = Path(name, "model.onnx"), Path(name, "plan.json")
        onnx.save(onnx.parser.parse_model(_SMALLEST), model)
        call([IMPORTER, model, f"--output={name}"])
        np.save(Path(name, "x.npy"), np.zeros(4, np.float32))
        run = weir, "run", file, f"--input=x={name}/x.npy"
        alone = min(peak_mib(*run) for _ in range(2))  # the first compiles
        contents = json.loads(file.read_text())
        for title, kernel in plan.contents["kernels"].items():
            module = str(plan.file.parent / kernel["spirv"])
            contents["kernels"][f"unused {title}"] = kernel | {"spirv": module}
        file.write_text(json.dumps(contents))
        return alone, peak_mib(*run)


def verdict(ratio: float, target: float, met: bool) -> str:
    return f"{ratio:.2f} | {target}, {'met' if met else 'missed'}"


def print_speeds(plans: dict[str, DecoderPlan], root: Path, device: str) -> None:
    print("| Tokens a second | llama.cpp | weir | Ratio | Target | Prompt: llama.cpp | weir |")
    print("|---|--:|--:|--:|---|--:|--:|")
    for width in TYPES:
        if not (own := {name: plan for name, plan in plans.items() if name.endswith(width)}):
            continue
        llama = LlamaCpp(root, SMOLLM2, width, device)
        turns = [
            [llama.speeds(len(prompt()), NEW_TOKENS), *map(speeds, own.values())]
            for _ in range(ROUNDS)
        ]
        # Other work only ever slows a side down.
        theirs, *ours = ([*map(max, zip(*side, strict=True))] for side in zip(*turns, strict=True))
        for name, (reading, making) in zip(own, ours, strict=True):
            ratio = making / theirs[1]
            print(
                f"| {name} | {theirs[1]:.2f} | {making:.2f} "
                f"| {verdict(ratio, LEAST_SPEED, ratio >= LEAST_SPEED)} "
                f"| {theirs[0]:.2f} | {reading:.2f} |",
                flush=True,
            )


def print_memory(plans: dict[str, DecoderPlan]) -> None:
    print("| MiB | Weights | Cache | Peak | Driver: bare | With the kernels | Ratio | Target |")
    print("|---|--:|--:|--:|--:|--:|--:|---|")
    tokens = (prompt() * ROOM)[: ROOM - NEW_TOKENS]
    for name, plan in plans.items():
        peak = peak_mib(GENERATE, plan.file, *map(str, [1 + NEW_TOKENS, *tokens]))
        (bare, driver), weights, cache = drivers_mib(plan), plan.weights_mib(), plan.cache_mib()
        ratio = (peak - driver) / (weights + cache)
        print(
            f"| {name} | {weights:.1f} | {cache:.1f} | {peak:.1f} | {bare:.1f} | {driver:.1f} "
            f"| {verdict(ratio, MOST_MEMORY, ratio <= MOST_MEMORY)} |",
            flush=True,
        )


def main(folder: str, *names: str) -> None:
    """A missed target is reported but is no failure: it depends on the device."""
    root = Path(folder).absolute()
    root.mkdir(parents=True, exist_ok=True)
    options = [*save_limits(root / "device.json"), "--next-token"]
    (device,) = json.loads((root / "device.json").read_text())["devices"]
    print(f"{device['model']}, {device['driver']}; rounds: {ROUNDS}\n", flush=True)
    plans = {name: DecoderPlan(root, name, "device", options) for name in chosen_decoders(names)}
    print_speeds(plans, root, device["model"])
    print()
    print_memory(plans)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Failure as error:
        sys.exit(str(error))
