#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""weir info and weir inspect on the boards' own drivers.  "make check-compilers" runs it."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import NamedTuple

BUILD = Path(os.environ.get("abs_top_builddir", ".")).resolve()  # noqa: SIM112
SOURCE = Path(__file__).resolve().parents[2]
TIMEOUT_S = 600


class Gpu(NamedTuple):
    model: str
    vendor_id: int
    driver_id: int
    counter: str  # the driver's name for spills
    too_many: int  # vectors for its registers, but only just: spilling compiles slowly


GPUS = {
    "v3d": Gpu("V3D 7.1", 0x14E4, 19, "TMU Spills", 15),
    "mali": Gpu("Mali-G610", 0x13B5, 20, "Spills", 15),
    "adreno630": Gpu("Adreno (TM) 630", 0x5143, 18, "STP Count", 56),
    "adreno740": Gpu("Adreno (TM) 740", 0x5143, 18, "STP Count", 56),
}


class Compilers(unittest.TestCase):
    def weir(self, gpu, *arguments, status=0):
        result = subprocess.run(
            [SOURCE / "tests/rigs/with-shim", gpu, *arguments, "--json"],
            env={**os.environ, "WEIR_BUILD": str(BUILD)},
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_S,
        )
        self.assertEqual(result.returncode, status, f"\n{result.stdout}\n{result.stderr}")
        return json.loads(result.stdout)

    def inspect(self, gpu, *counts, status):
        """Inspects a kernel for each count of live vectors."""
        # A release tarball has its kernels among the sources.
        modules = (tree / "tests/rigs/pressure.spv" for tree in (BUILD, SOURCE))
        spirv = str(next(path for path in modules if path.exists()))
        kernels = {
            f"k{i}": {"spirv": spirv, "constants": {"0": {"u32": count}}}
            for i, count in enumerate(counts)
        }
        plan = Path(self.enterContext(tempfile.TemporaryDirectory())) / "plan.json"
        plan.write_text(
            json.dumps({"weir_plan": 1, "buffers": {}, "kernels": kernels, "steps": []})
        )
        return self.weir(gpu, "inspect", plan, "--fail-on-spills", status=status)["kernels"]

    def test_the_gpu_is_named(self):
        for name, gpu in GPUS.items():
            with self.subTest(name):
                devices = self.weir(name, "info")["devices"]
                (device,) = (each for each in devices if each["name"] != "cpu")
                self.assertIn(gpu.model, device["model"])
                self.assertEqual(device["vendor_id"], gpu.vendor_id)
                self.assertEqual(device["driver_id"], gpu.driver_id)

    def test_a_small_kernel_passes(self):
        for name, gpu in GPUS.items():
            with self.subTest(name):
                first, again = self.inspect(name, 2, 2, status=0)
                self.assertIs(first["spills"], False)
                self.assertEqual(first["statistics"][gpu.counter], 0)
                # The driver may find the second in a cache of its own.
                self.assertEqual(again["statistics"], first["statistics"])

    def test_a_kernel_that_spills_is_flagged(self):
        for name, gpu in GPUS.items():
            with self.subTest(name):
                small, large = self.inspect(name, 2, gpu.too_many, status=1)
                self.assertEqual([small["spills"], large["spills"]], [False, True])
                self.assertIn(gpu.counter, large["spill_statistics"])


if __name__ == "__main__":
    unittest.main()
