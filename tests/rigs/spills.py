# SPDX-License-Identifier: MIT
"""
spills.py [MODEL.onnx [OPTION]...]: whether a kernel of the importer's spills in a board's compiler.

It imports each model by default and for each GPU. Without arguments it takes one small graph that
has most kinds of kernel. Several models are separated by "--".
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

GPUS = ("v3d", "mali", "adreno630", "adreno740")
WITH_SHIM = Path(__file__).with_name("with-shim")
IMPORTER = Path(sys.executable).with_name("weir-import")
GRAPH = """<ir_version: 10, opset_import: ["": 21]>
g (float[1, 3, 64, 64] image)
    => (float[1, 64, 64] y, int64[1, 1, 64] best, float[1, 64, 32, 32] z, float[1, 1, 64] token)
{
    stem = Conv<strides = [2, 2], pads = [3, 3, 3, 3]>(image, w7, bias)
    gate = Sigmoid(stem)
    a = Mul(stem, gate)
    winograd = Conv<pads = [1, 1, 1, 1]>(a, w3, bias)
    b = Add(winograd, a)
    depthwise = Conv<group = 64, pads = [1, 1, 1, 1]>(b, w1, bias)
    c = HardSwish(depthwise)
    pooled = MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(c)
    z = Resize<mode = "linear">(pooled, , scales)
    strided = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(pooled, w3, bias)
    flat = Reshape(strided, shape)
    tokens = Transpose<perm = [0, 2, 1]>(flat)
    normal = LayerNormalization(tokens, bias, bias)
    scores = MatMul(normal, flat)
    weights = Softmax(scores)
    mixed = MatMul(weights, normal)
    dense = MatMul(mixed, matrix)
    y = Gelu(dense)
    best = ArgMax<axis = 1>(y)
    one = Gather<axis = 1>(y, first)
    query = MatMul(one, matrix)
    row = MatMul(query, flat)
    shares = Softmax(row)
    token = MatMul(shares, normal)
}"""
WEIGHTS = {
    "w7": (64, 3, 7, 7),
    "w3": (64, 64, 3, 3),
    "w1": (64, 1, 3, 3),
    "matrix": (64, 64),
    "bias": (64,),
}


def save_sample(path: Path) -> list[str]:
    random = np.random.default_rng(0)
    values = {name: random.standard_normal(shape, np.float32) for name, shape in WEIGHTS.items()}
    values |= {"scales": np.array([1, 1, 2, 2], np.float32), "shape": np.array([1, 64, 64])}
    values["first"] = np.array([0])
    model = onnx.parser.parse_model(GRAPH)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, n) for n, v in values.items())
    onnx.save(model, path)
    return [str(path)]


def on_gpu(gpu: str, *arguments: str | Path) -> str:
    done = subprocess.run([WITH_SHIM, gpu, *arguments, "--json"], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{gpu}: {done.stderr}")
    return done.stdout


def kernels_of(model: Sequence[str], folder: Path) -> Iterator[tuple[str, dict[str, object]]]:
    subprocess.run([IMPORTER, *model, "-o", folder], check=True, stdout=subprocess.DEVNULL)
    for name, kernel in json.loads((folder / "plan.json").read_text())["kernels"].items():
        yield f"{name} of {' '.join(model)}", kernel | {"spirv": str(folder / kernel["spirv"])}
    (folder / "weights.safetensors").unlink(missing_ok=True)


def check(gpu: str, models: list[list[str]], folder: Path) -> bool:
    """Models share many kernels, and emulated compilers are slow, so each is compiled once."""
    folder.mkdir()
    limits = folder / "limits.json"
    limits.write_text(on_gpu(gpu, "info"))
    distinct: dict[tuple[bytes, str], tuple[str, dict[str, object]]] = {}
    for n, (model, options) in enumerate(itertools.product(models, ([], [f"--limits={limits}"]))):
        for name, kernel in kernels_of([*model, *options], folder / str(n)):
            key = Path(str(kernel["spirv"])).read_bytes(), str(kernel.get("constants"))
            distinct.setdefault(key, (name, kernel))

    kernels = {str(n): kernel for n, (_, kernel) in enumerate(distinct.values())}
    plan = folder / "plan.json"
    plan.write_text(json.dumps({"weir_plan": 1, "buffers": {}, "kernels": kernels, "steps": []}))
    found = json.loads(on_gpu(gpu, "inspect", plan))["kernels"]
    names = [name for name, _ in distinct.values()]
    spilling = [names[int(each["kernel"])] for each in found if each["spills"] is not False]
    good = len(found) == len(kernels) > 0 and not spilling
    summary = f"{'PASS' if good else 'FAIL'}: {gpu}: {len(spilling)} of {len(found)} kernels spill"
    print("\n  ".join([summary, *spilling]), flush=True)
    return good


def main(arguments: list[str]) -> int:
    groups = itertools.groupby(arguments, "--".__eq__)
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(os.cpu_count()) as pool:
        models = [list(words) for is_separator, words in groups if not is_separator]
        models = models or [save_sample(Path(name, "sample.onnx"))]
        return int(not all(list(pool.map(lambda gpu: check(gpu, models, Path(name, gpu)), GPUS))))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
