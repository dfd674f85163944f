# SPDX-License-Identifier: MIT
"""
--tune. Kernels really run, but where a test needs a certain winner, the times that the device
reports are replaced: a plan with the module that is to win seems faster.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from weir_import import tune
from weir_import.ops import product

GRAPH = "(float[16, 24] x) => (float[16, 32] y) { [dense] m = MatMul(x, w) y = Relu(m) }"
WITH_DAEMON = Path(__file__).parents[3] / "tests/remote/with-daemon"


@pytest.fixture
def dense(bench, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(bench.folder / "cache"))
    monkeypatch.setattr(tune, "_CANDIDATES", 3)
    bench.build(GRAPH, w=bench.floats(24, 32))
    return bench


def modules(bench):
    return {path.read_bytes() for path in bench.output.rglob("*.spv")}


def pretend(monkeypatch, time_of):
    """@time_of takes the plan's modules, and whether this is a profile."""

    def bench(plan, inputs, *options):
        each = {"min_ms": time_of(set(plan.modules.values()), bool(options))}
        return each | {"profile_steps": [each] * len(plan.steps)}

    monkeypatch.setattr(tune, "bench", bench)


def test_a_faster_kernel_is_taken_and_kept(dense, monkeypatch):
    dense.plan(*dense.limits())
    untuned = modules(dense)
    pretend(monkeypatch, lambda found, profile: 2 if found == untuned else 1)
    status, progress = dense.attempt("--tune", *dense.limits())
    assert status == 0
    assert "round 2" in progress
    tuned = modules(dense)
    assert tuned != untuned
    dense.compare({"x": dense.floats(16, 24)})

    assert dense.attempt("--tune", *dense.limits()) == (0, "")  # nothing is left to try
    dense.plan(*dense.limits())
    assert modules(dense) == tuned
    dense.plan(*dense.limits(device_id=7))
    assert modules(dense) == untuned


def test_a_plan_that_is_slower_as_a_whole_is_dropped(dense, monkeypatch):
    dense.plan()
    untuned = modules(dense)
    pretend(monkeypatch, lambda found, profile: 2 if (found == untuned) == profile else 1)
    dense.plan("--tune")
    assert modules(dense) == untuned


def test_a_wrong_kernel_is_left_out(dense, monkeypatch):
    dense.plan()
    untuned, tiles, launch = modules(dense), [], product._tiled

    def wrong_but_for_the_first(builder, kernel, sizes, tile, *operands):
        tiles.append(tile)
        made = launch(builder, kernel, sizes, tile, *operands)
        made.sizes["depth"] -= 4 * (tile != tiles[0])
        return made

    monkeypatch.setattr(product, "_tiled", wrong_but_for_the_first)
    pretend(monkeypatch, lambda found, profile: 2 if found == untuned else 1)
    status, messages = dense.attempt("--tune")
    assert status == 0
    assert "is wrong" in messages
    dense.compare({"x": dense.floats(16, 24)})


def test_no_time_means_no_round(dense):
    assert dense.attempt("--tune", "--tune-seconds=0") == (0, "")


def test_a_damaged_cache_is_reported_and_replaced(dense):
    dense.plan("--tune")
    (file,) = (dense.folder / "cache/weir/tuning").iterdir()
    file.write_text('{"best": 3}')
    assert f"ignoring {file}" in dense.attempt("--tune")[1]
    assert json.loads(file.read_text())["tried"]


def test_what_cannot_be_tuned_is_refused(dense, monkeypatch):
    assert "another GPU" in dense.refusal("--tune", *dense.limits(vendor_id=0x13B5))
    monkeypatch.setenv("WEIR_DEVICE", "cpu")
    assert "--tune" in dense.refusal("--tune")


def test_through_a_daemon(dense):
    importer = Path(sys.executable).with_name("weir-import")
    options = "-o", dense.output, "--tune", "--tune-seconds=3"
    command = [WITH_DAEMON, "unix", "vulkan:0", importer, dense.model, *options]
    done = subprocess.run(command, cwd=os.environ["WEIR_BUILD"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "tuned on llvmpipe" in done.stdout
    dense.compare({"x": dense.floats(16, 24)})
