#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Correct programs stay correct under the checker and the tracer, and draw no report."""

import json
import unittest

from scenes import BUILD, SceneTest

CONFORMANCE = BUILD / "tests/conformance/conformance"
PLANS = BUILD / "tests/plan/plan"
EXAMPLES = [
    [BUILD / "examples/first"],
    [BUILD / "examples/overlap"],
    [BUILD / "examples/digits/digits", BUILD / "examples/digits/model"],
]


class Correct(SceneTest):
    def conform(self, place, **options):
        return self.play(place, CONFORMANCE, timeout=1200, **options)[1]

    def test_conformance_checked(self):
        for place in "vulkan", "remote":
            with self.subTest(place):
                log = self.conform(place, debug="check", CK_EXCLUDE_TAGS="misuse slow")
                self.assertNotIn("weir: check", log)

    def test_plans_checked(self):
        self.assertNotIn("weir: check", self.play("vulkan", PLANS, debug="check-fatal")[1])

    def test_conformance_traced(self):
        for place in "vulkan", "remote":
            with self.subTest(place):
                self.conform(place, WEIR_TRACE=self.folder / place, CK_EXCLUDE_TAGS="slow")
                self.assertTrue(json.loads((self.folder / place).read_text()))

    def test_examples(self):
        for place in "vulkan", "staged", "remote":
            for command in EXAMPLES:
                with self.subTest(place=place, example=command[0].name):
                    _, log = self.play(place, *command, debug="check-fatal")
                    self.assertNotRegex(log, "weir: (check|note)")
                    self.play(place, *command, debug="lazy", WEIR_TRACE="trace.json")
                    self.assertIn("launches", self.weir("trace", "trace.json").stdout)


if __name__ == "__main__":
    unittest.main()
