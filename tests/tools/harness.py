# SPDX-License-Identifier: MIT
"""Runs the built weir command on real files, in a folder of each test's own."""

import ast
import json
import os
import shutil
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ.get("abs_top_builddir", ".")).resolve()  # noqa: SIM112
SOURCE = Path(__file__).resolve().parents[2]
WEIR = BUILD / "tools/weir/weir"
TIMEOUT_S = 120

# What would retitle a terminal, clear it, forge a line and turn the rest of it around.
HOSTILE = 'a"\\\x1b]0;x\x07\x9b2J\nok \u202e\u00e9'
HOSTILE_SHOWN = 'a"\\\\x1b]0;x\\x07\\xc2\\x9b2J\\x0aok \\xe2\\x80\\xae\u00e9'


def on_board(settings):
    """A prefix that runs a command on a simulated board."""
    return [BUILD / "tests/layer/with-board", settings]


def tensor(role, dtype, *shape):
    return {"role": role, "dtype": dtype, "shape": list(shape)}


class ToolTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def weir(self, *arguments, status=0, env=None, prefix=(), **options):
        """Runs the command and checks its exit status.  None in env unsets a variable."""
        variables = {**os.environ, "WEIR_DEVICE": None, "WEIR_DEBUG": None, "WEIR_LOG": None}
        variables.update(env or {}, abs_top_builddir=str(BUILD))
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        result = subprocess.run(
            [*prefix, WEIR, *arguments],
            cwd=self.folder,
            env={name: value for name, value in variables.items() if value is not None},
            timeout=TIMEOUT_S,
            **{**defaults, **options},
        )
        self.assertEqual(result.returncode, status, f"\n{result.stdout}\n{result.stderr}")
        # A sanitizer's report ends a process with 1, as an expected failure does.
        self.assertNotRegex(str(result.stderr), "Sanitizer|runtime error:")
        return result

    def skipTest(self, reason):
        print(f"\nSKIP: {self._testMethodName}: {reason}", flush=True)
        super().skipTest(reason)

    def weir_json(self, *arguments, **options):
        return json.loads(self.weir(*arguments, "--json", **options).stdout)

    def refused(self, *arguments, saying, status=1, **options):
        result = self.weir(*arguments, status=status, **options)
        self.assertEqual(result.stdout, "")
        self.assertRegex(result.stderr, saying)

    def write_plan(self, buffers, steps, kernels=(), **rest):
        plan = {"weir_plan": 1, "buffers": buffers, "steps": steps, **rest}
        plan["kernels"] = {name: {"spirv": "add.spv"} for name in kernels}
        (self.folder / "plan.json").write_text(json.dumps(plan))
        # A release tarball has its kernels among the sources.
        spirv = (tree / "tests/tools/add.spv" for tree in (BUILD, SOURCE))
        shutil.copyfile(next(path for path in spirv if path.exists()), self.folder / "add.spv")

    def write_npy(self, name, descr, shape, data):
        header = repr({"descr": descr, "fortran_order": False, "shape": shape}).encode() + b"\n"
        start = b"\x93NUMPY\1\0" + struct.pack("<H", len(header))
        (self.folder / name).write_bytes(start + header + data)

    def write_floats(self, name, *values):
        self.write_npy(name, "<f4", (len(values),), struct.pack(f"<{len(values)}f", *values))

    def parse_floats(self, content):
        end = 10 + struct.unpack_from("<H", content, 8)[0]
        header = ast.literal_eval(content[10:end].decode())
        self.assertEqual(header["descr"], "<f4")
        return list(struct.unpack(f"<{header['shape'][0]}f", content[end:]))

    def read_floats(self, name):
        return self.parse_floats((self.folder / name).read_bytes())
