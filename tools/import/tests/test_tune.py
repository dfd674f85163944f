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


@pytest.fixture
def daemons(tmp_path):
    """Starts one with these variables, and gives its address. The processes are in .running."""

    def start(**variables):
        address = f"unix:{tmp_path}/{len(start.running)}"
        command = [Path(os.environ["WEIR_BUILD"], "tools/daemon/weir-daemon"), "--listen", address]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, env=os.environ | variables)
        start.running[address] = process
        assert any(b"listening on" in line for line in process.stderr)
        return address

    start.running = {}
    yield start
    for process in start.running.values():
        process.terminate()
        process.communicate()


def learnt(bench):
    (file,) = (bench.folder / "cache/weir/tuning").iterdir()
    return json.loads(file.read_text())


def on(*devices):
    return "--tune", *(f"--tune-on={device}" for device in devices)


def modules(bench):
    return {path.read_bytes() for path in bench.output.rglob("*.spv")}


def pretend(monkeypatch, time_of, scales=()):
    """@time_of takes the plan's modules, and whether this is a profile."""

    def bench(plan, inputs, *options, device):
        scale = dict(scales).get(device.name, 1)
        each = {"min_ms": scale * time_of(set(plan.modules.values()), bool(options))}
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


@pytest.mark.parametrize("scale", [0.1, 10])
def test_the_best_candidate_wins_however_fast_its_device(dense, daemons, monkeypatch, scale):
    """Were times compared across devices, the faster device's candidate would win."""
    dense.plan()
    untuned, other, seen = modules(dense), daemons(), {}
    right_variant = tune._Tuner.right_variant

    def noting(self, choices, device):
        variant = right_variant(self, choices, device)
        seen.setdefault(device.name, set(variant.plan.modules.values()))
        return variant

    def time_of(found, profile):
        slower = other if scale > 1 else "vulkan:0"
        return 4 if found == untuned else 2 if found == seen.get(slower) else 3

    monkeypatch.setattr(tune._Tuner, "right_variant", noting)
    pretend(monkeypatch, time_of, {other: scale})
    status, progress = dense.attempt(*on("vulkan:0", other))
    assert status == 0
    assert "round 1, 2 candidates on 2 devices" in progress
    assert "round 2" not in progress
    assert modules(dense) == seen[other if scale > 1 else "vulkan:0"]
    dense.compare({"x": dense.floats(16, 24)})


def test_unlike_and_absent_devices_are_left_out(dense, daemons):
    narrow = daemons(LP_NATIVE_VECTOR_WIDTH="128")
    wide = daemons(LP_NATIVE_VECTOR_WIDTH="256")
    absent = f"unix:{dense.folder}/absent"
    options = *dense.limits(subgroup_size=8), "--tune-seconds=0"
    status, messages = dense.attempt(*on(absent, narrow, wide), *options)
    assert status == 0
    assert f"going on without {absent}" in messages
    assert f"{narrow} is left out" in messages
    assert f"unlike {wide}" in messages


def die_in_first_round(monkeypatch, *processes):
    attempt = tune._Tuner.attempt

    def dying(self, trials):
        for process in processes:
            process.kill()
            process.wait()
        attempt(self, trials)

    monkeypatch.setattr(tune._Tuner, "attempt", dying)


def test_the_candidates_of_a_lost_device_go_to_another(dense, daemons, monkeypatch):
    doomed = daemons()
    die_in_first_round(monkeypatch, daemons.running[doomed])
    status, messages = dense.attempt(*on(doomed, "vulkan:0"))
    assert status == 0
    assert f"going on without {doomed}" in messages
    assert "is wrong" not in messages
    assert "round 2" in messages
    assert [len(set(names)) for names in learnt(dense)["tried"].values()] == [2]
    dense.compare({"x": dense.floats(16, 24)})


def test_losing_every_device_is_an_error(dense, daemons, monkeypatch):
    doomed = daemons(), daemons()
    die_in_first_round(monkeypatch, *daemons.running.values())
    messages = dense.refusal(*on(*doomed))
    assert all(address in messages for address in doomed)
    assert not dense.output.exists()


@pytest.mark.parametrize(
    "options",
    [
        ["--tune-on=cpu"],
        ["--tune-reserve=a=b"],
        ["--tune", "--tune-boards=2"],
        ["--tune", "--tune-reserve=a=b", "--tune-boards=0"],
        on("cpu", "cpu"),
        on(""),
    ],
)
def test_wrong_usage(dense, options):
    with pytest.raises(SystemExit, match="2"):
        dense.attempt(*options)
