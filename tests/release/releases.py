# SPDX-License-Identifier: MIT
"""The release's commands and today's, and a test that runs them in a folder of its own."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import NamedTuple

TIMEOUT_S = 300


class Tree(NamedTuple):
    source: Path
    build: Path
    libraries: Path

    def command(self, name):
        """The program itself: libtool's wrapper would choose the libraries."""
        folder = {"weir": "tools/weir", "weir-daemon": "tools/daemon"}[name]
        program = self.build / folder / ".libs" / name
        return ["/usr/bin/env", f"LD_LIBRARY_PATH={self.libraries}", program]


_RELEASE = Path(os.environ["WEIR_RELEASE"])
_BUILD = Path(os.environ["abs_top_builddir"])  # noqa: SIM112
RELEASED = Tree(_RELEASE / "source", _RELEASE / "build", _RELEASE / "build/.libs")
TODAY = Tree(Path(__file__).resolve().parents[2], _BUILD, _BUILD / ".libs")
RELINKED = RELEASED._replace(libraries=TODAY.libraries)
TREES = {"released": RELEASED, "today": TODAY}


def options_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-zA-Z][a-z-]*", text))


class ReleaseTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def execute(self, command, status=0, **variables):
        """Checks the exit status, unless it is None."""
        result = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | {"WEIR_DEVICE": "vulkan:0"} | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_S,
        )
        if status is not None:
            self.assertEqual(result.returncode, status, f"{command}\n{result.stderr}")
        return result

    def weir(self, tree, line, status=0, **variables):
        return self.execute([*tree.command("weir"), *line.split()], status, **variables)
