# SPDX-License-Identifier: MIT
"""The two sides of the benchmark: a plan under weir, and the same model under ncnn."""

import json
import sys
import time
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from plans import BUILD, WEIR, Command, Failure, Plan, call
from reference import Reference
from to_ncnn import VERSION
from zoo import HERE, Folder, unpacked

RUNS = 5  # timed, after one that is not


class Runner(Protocol):
    """Each call is a new process, which keeps its shader and pipeline caches in @cache."""

    def start(self, cache: Path) -> tuple[float, float]:
        """Milliseconds until the first result, which is checked, and the peak memory in MiB."""

    def inference_ms(self, cache: Path) -> float:
        """The fastest of RUNS, with the copies of inputs and outputs."""


def _caching_in(cache: Path) -> Command:
    return ["env", "-u", "MESA_SHADER_CACHE_DIR", f"XDG_CACHE_HOME={cache}"]


class Weir:
    def __init__(self, plan: Plan, reference: Reference) -> None:
        self.plan, self.reference = plan, reference
        self.environment = ["WEIR_DEVICE=vulkan", f"LD_LIBRARY_PATH={BUILD / '.libs'}"]
        # With shared libraries, the build tree's weir is a script of libtool's.
        program = WEIR.parent / ".libs/weir"
        self.program = program if program.exists() else WEIR

    def _call(self, cache: Path, *command: str | Path) -> str:
        return call([*_caching_in(cache), *self.environment, *command]).stdout

    def start(self, cache: Path) -> tuple[float, float]:
        plan, peak = self.plan, cache / "peak"
        plan.result.unlink(missing_ok=True)
        run: Command = [self.program, "run", *plan.inputs(), plan.output()]
        began = time.time()
        # A child of this process would inherit its peak, so GNU time goes between.
        self._call(cache, "time", "-f%M", "-o", peak, *run)
        self.reference.check(np.load(plan.result))
        return 1000 * (plan.result.stat().st_mtime - began), int(peak.read_text()) / 1024

    def inference_ms(self, cache: Path) -> float:
        scope = ["--round-trip", "--number=1", f"--repeat={RUNS}", "--json"]
        report = self._call(cache, self.program, "bench", *self.plan.inputs(), *scope)
        return float(json.loads(report)["min_ms"])


class Ncnn:
    """ncnn on the @device of this name, with some of its options turned @off."""

    def __init__(
        self, folder: Folder, stem: Path, reference: Reference, device: str, off: list[str]
    ) -> None:
        self.folder, self.stem, self.reference = folder, stem, reference
        self.device, self.off = device, off
        self.wheel = unpacked(folder.path.parent, f"ncnn==1.0.{VERSION}")

    def _call(self, cache: Path, runs: int) -> Any:
        result = cache / "result"
        script: Command = [f"PYTHONPATH={self.wheel}", sys.executable, "-B", HERE / "run_ncnn.py"]
        arguments: Command = [self.stem, self.folder.input_files["image"], result, str(runs)]
        report = json.loads(call([*_caching_in(cache), *script, *arguments, *self.off]).stdout)
        if report["device"] != self.device:
            raise Failure(
                f"ncnn took {report['device']} and weir {self.device}: "
                "choose one driver with $VK_ICD_FILENAMES"
            )
        self.reference.check(np.fromfile(result, np.float32).reshape(self.reference.expected.shape))
        return report

    def start(self, cache: Path) -> tuple[float, float]:
        report = self._call(cache, 0)
        return report["first_ms"], report["peak_mib"]

    def inference_ms(self, cache: Path) -> float:
        return float(min(self._call(cache, RUNS)["runs_ms"]))
