# SPDX-License-Identifier: MIT
"""Checks IREE's kernels against ONNX Runtime, since they are sometimes wrong without a word."""

import logging
from pathlib import Path

import onnx

from ..compare import first_difference
from ..device import DeviceError, run
from ..errors import ModelError
from ..oracle import evaluate
from ..plan import Plan
from ..samples import sample, signature

log = logging.getLogger(__name__)


def check_unless_no_device(plan: Plan, model: Path | onnx.ModelProto, what: str) -> None:
    inputs = sample(signature(plan))
    try:
        expected, actual = evaluate(model, inputs), run(plan, inputs)
    except ModelError as error:
        cause = "there is no device to check on: " if isinstance(error, DeviceError) else ""
        log.warning("IREE's kernels for %s are unchecked: %s%s", what, cause, error)
        return
    if problem := first_difference(actual, expected):
        raise ModelError(f"IREE's kernels give wrong results: {problem}")
