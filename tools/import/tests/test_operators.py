# SPDX-License-Identifier: MIT
"""Each line of the tables in cases/ runs on weir's own kernels, and agrees with ONNX Runtime."""

import os
import re
import runpy
import zlib
from pathlib import Path

import pytest
from harness import check, device_options
from test_fused import PAIRS
from weir_import.ops import operators
from weir_import.options import Options

TABLES = sorted(Path(__file__).with_name("cases").glob("*.py"))
LINES = [(path.stem, case) for path in TABLES for case in runpy.run_path(path)["CASES"]]


@pytest.mark.parametrize("case", [pytest.param(c, id=f"{table}-{c.name}") for table, c in LINES])
def test_operator(case):
    """A line takes one set of options, or with $ALL_OPTIONS each of them."""
    options = [Options(), device_options(), Options(fp16=True)]
    one = options[zlib.crc32(case.name.encode()) % 5 // 2]
    check(case, *(options if os.environ.get("ALL_OPTIONS") else [one]))


def test_every_operator_has_a_line():
    # Files never hold these: the importer's own passes write them.
    made = {name for name in operators() if name.startswith("weir.")}
    tested = {name for _, case in LINES for name in case.operators}
    # ONNX Runtime's optimiser writes some of its operators without their domain.
    tested |= {f"com.microsoft.{name}" for name in tested if name.endswith("LayerNormalization")}
    # ONNX Runtime has no kernels for these on a processor, so they have a table of their own.
    tested |= {"com.microsoft." + re.match(r"\w+", line)[0] for line in PAIRS}
    assert set(operators()) - made - tested == set()
