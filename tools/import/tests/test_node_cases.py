# SPDX-License-Identifier: MIT
"""A seeded sample of ONNX's own node cases. "make check-onnx-cases" runs them all."""

import random

import node_cases
from weir_import.limits import Limits


def test_sample():
    sample = random.Random(0).sample(node_cases.cases(), 60)
    for limits in Limits(), node_cases.device_limits():
        verdicts = node_cases.judge(sample, limits)
        assert not {name: why for name, (got, why) in verdicts.items() if got == node_cases.WRONG}
        # A small sample strays further from the whole's share.
        assert sum(got == node_cases.RIGHT for got, _ in verdicts.values()) >= 0.75 * len(sample)
