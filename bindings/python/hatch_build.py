# SPDX-License-Identifier: MIT
"""Builds the wheel's contents with the project's own Makefile: the package, and libweir in it."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARIES = "libweir.so.1", "libweir-plan.so.1"


class Hook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError('weir cannot be installed as editable: use "make python"')
        root = Path(self.root)
        # Beside build/, so that both compile the same paths, which is what a compiler cache needs.
        self.folder = tempfile.TemporaryDirectory(prefix="build-wheel.", dir=root)
        build = Path(self.folder.name)

        if not (root / "configure").exists():
            subprocess.run(["autoreconf", "--install"], cwd=root, check=True)
        options = "--quiet", "--prefix=/usr", "--libdir=/usr/lib", "--disable-dependency-tracking"
        subprocess.run(["../configure", *options], cwd=build, check=True)
        jobs = len(os.sched_getaffinity(0))
        make = ["make", "--silent", f"--jobs={jobs}", f"DESTDIR={build}/root"]
        python = f"PYTHON3={sys.executable}", "PYTHON_LDFLAGS=-s -Wl,-rpath,'$$ORIGIN/lib'"
        subprocess.run([*make, *python, "python"], cwd=build, check=True)
        # Installing links them again, without the search path that leads to the build tree.
        libraries = "lib_LTLIBRARIES=libweir.la libweir-plan.la", "INSTALL_STRIP_FLAG=-s"
        subprocess.run([*make, *libraries, "install-libLTLIBRARIES"], cwd=build, check=True)

        files = {build / "bindings/python/site/weir": "weir"}
        files |= {build / "root/usr/lib" / name: f"weir/lib/{name}" for name in LIBRARIES}
        build_data["force_include"] |= {str(file): name for file, name in files.items()}
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.folder.cleanup()
