# SPDX-License-Identifier: MIT
"""Runs a plan on a device, through the weir command."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .dtypes import Array
from .errors import ModelError
from .limits import Limits, parse_limits
from .plan import PLAN_FILE, Json, Plan, write_plan


class DeviceError(ModelError):
    """There is no device, or it cannot run the plan."""


class OutOfRange(DeviceError):
    """A dimension has left its range."""


@dataclass(frozen=True)
class Run:
    inputs: Mapping[str, Array]
    entry: str = ""  # unless the plan has only one
    dimensions: Mapping[str, int] = field(default_factory=dict)  # that the inputs do not show


class Device:
    """A device, and its key file. Without them it is that of $WEIR_DEVICE and $WEIR_KEY."""

    def __init__(self, name: str = "", key: str = "", label: str = "") -> None:
        self.name = name or os.environ.get("WEIR_DEVICE", "")
        self.key = key
        self.label = label or name or "$WEIR_DEVICE"
        self._lock = threading.Lock()
        self._running: subprocess.Popen[str] | None = None
        self._closed = False

    def execute(self, command: list[str]) -> subprocess.CompletedProcess[str]:
        given = {"WEIR_DEVICE": self.name, "WEIR_KEY": self.key}
        with self._lock:
            if self._closed:
                raise DeviceError(f"{self.label} is closed")
            process = self._running = subprocess.Popen(
                command,
                env=os.environ | {name: value for name, value in given.items() if value},
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
            )
        with process:
            try:
                output = process.communicate()
            finally:
                process.kill()
        return subprocess.CompletedProcess(command, process.returncode, *output)

    def close(self) -> None:
        """Fails what another thread is running on it, and all that follows."""
        with self._lock:
            self._closed = True
            if self._running:
                self._running.kill()


def weir(*arguments: str, device: Device | None = None) -> str:
    if not shutil.which("weir"):
        raise DeviceError("the weir command is not on $PATH")
    done = (device or Device()).execute(["weir", *arguments])
    if done.returncode:
        # After the cause, a line says which of several runs met it.
        reason = "; ".join(done.stderr.strip().splitlines()[-1 - ("--then" in arguments) :])
        kind = OutOfRange if "outside its range" in reason else DeviceError
        raise kind(reason or f"weir ended with status {done.returncode}")
    return done.stdout


def _named(port: str, file: Path) -> str:
    """The value of weir's -i or -o."""
    return port.replace("=", "\\=") + f"={file}"


def _arguments(run: Run, stem: Path) -> list[str]:
    """Its inputs are saved beside @stem."""
    arguments = [f"--entry={run.entry}"] if run.entry else []
    arguments += [f"--shape={name}={size}" for name, size in run.dimensions.items()]
    for number, (port, values) in enumerate(run.inputs.items()):
        file = stem.with_suffix(f".input{number}.npy")
        np.save(file, values)
        arguments += ["-i", _named(port, file)]
    return arguments


@contextmanager
def _staged(plan: Plan) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="weir-import.") as name:
        write_plan(plan, Path(name))
        yield Path(name, PLAN_FILE)


def run_in_turn(
    plan: Plan, runs: Sequence[Run], device: Device | None = None
) -> list[dict[str, Array]]:
    """The outputs of each. They share one instance, and so its state."""
    with _staged(plan) as path:
        arguments, results = [], []
        for number, run in enumerate(runs):
            stem = path.with_name(f"run{number}")
            ports = enumerate(plan.ports("output", run.entry))
            results.append({port: stem.with_suffix(f".output{n}.npy") for n, port in ports})
            arguments += ["--then"] * bool(number) + _arguments(run, stem)
            arguments += [f"--output={_named(*each)}" for each in results[-1].items()]
        weir("run", str(path), *arguments, device=device)
        return [{port: np.load(file) for port, file in files.items()} for files in results]


def run(plan: Plan, inputs: Mapping[str, Array], device: Device | None = None) -> dict[str, Array]:
    return run_in_turn(plan, [Run(inputs)], device)[0]


def bench(
    plan: Plan, inputs: Mapping[str, Array], *options: str, device: Device | None = None
) -> Json:
    """What "weir bench" reports, which is by the device's clock."""
    with _staged(plan) as path:
        arguments = [str(path), *_arguments(Run(inputs), path), "--json", "--repeat=5", *options]
        report: Json = json.loads(weir("bench", *arguments, device=device))
    return report


def describe_device(device: Device) -> tuple[Limits, str, str]:
    """Its limits, its model and its driver."""
    name = device.name or "vulkan"
    report = weir("info", f"--device={name}", "--json", device=device)
    try:
        limits = parse_limits(report, None)
    except ValueError as error:
        raise DeviceError(f"{name}: {error}") from error
    (listed,) = json.loads(report)["devices"]
    return limits, listed["model"], listed["driver"]
