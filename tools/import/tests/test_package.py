# SPDX-License-Identifier: MIT
"""The other tests run from the source tree, where no file can be missing."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

SOURCE = Path(__file__).parent.parent


def test_a_wheel_holds_every_file(tmp_path):
    # A build leaves files beside its source.
    copy = tmp_path / "source"
    package = copy / "weir_import"
    shutil.copytree(SOURCE / package.name, package, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(SOURCE / "pyproject.toml", copy)
    files = {str(path.relative_to(copy)) for path in package.rglob("*") if path.is_file()}

    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps"]
    subprocess.run([*pip, "--wheel-dir", tmp_path, copy], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    assert files - set(zipfile.ZipFile(wheel).namelist()) == set()
