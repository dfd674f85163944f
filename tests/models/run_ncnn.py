# SPDX-License-Identifier: MIT
"""run_ncnn.py STEM INPUT.npy OUTPUT RUNS [OPTION]...: times STEM.param on ncnn's Vulkan back end.

It turns off these options of ncnn, writes the first result to OUTPUT as raw floats, runs RUNS more
times, and prints JSON. The figures leave out what Python and the loading of ncnn's module took.
"""

from __future__ import annotations

import ast
import json
import re
import sys
import time
from pathlib import Path

import ncnn

NOT_FP32 = ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_packed", "bf16_storage")


def memory_mib(field: str) -> float:
    (kib,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kib) / 1024


def read_picture(file: str) -> memoryview[float]:
    """Reads a 1xCxHxW .npy file, without numpy's memory and threads."""
    with open(file, "rb") as stream:
        shape = ast.literal_eval(stream.readline()[10:].decode())["shape"]
        return memoryview(bytearray(stream.read())).cast("f", shape[1:])


def load(stem: str, off: list[str]) -> ncnn.Net:
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    for option in (*NOT_FP32, *off):
        setattr(net.opt, f"use_{option}", False)
    if net.load_param(f"{stem}.param") or net.load_model(f"{stem}.bin"):
        sys.exit(f"ncnn cannot load {stem}")
    # Without a word, ncnn gives the CPU a whole network or single layers.
    if not net.opt.use_vulkan_compute:
        sys.exit("ncnn found no Vulkan device")
    if on_cpu := {layer.type for layer in net.layers() if not layer.support_vulkan}:
        sys.exit(f"ncnn would run these layers on the CPU: {', '.join(on_cpu)}")
    return net


def infer(net: ncnn.Net, picture: memoryview[float]) -> ncnn.Mat:
    with net.create_extractor() as extractor:
        extractor.input("in0", ncnn.Mat(picture))
        failed, result = extractor.extract("out0")
    if failed:
        sys.exit(f"ncnn failed with {failed}")
    return result


def main(stem: str, source: str, destination: str, runs: str, *off: str) -> None:
    baseline, began = memory_mib("VmRSS"), time.perf_counter()
    picture = read_picture(source)
    net = load(stem, list(off))
    Path(destination).write_bytes(bytes(infer(net, picture)))
    report = {
        "first_ms": 1000 * (time.perf_counter() - began),
        "peak_mib": memory_mib("VmHWM") - baseline,
        "device": net.vulkan_device().info().device_name(),
    }
    times = []
    for _ in range(int(runs)):
        began = time.perf_counter()
        infer(net, picture)
        times.append(1000 * (time.perf_counter() - began))
    print(json.dumps(report | {"runs_ms": times}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
