#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Each of a newcomer's mistakes gives one short report, and fails a run under check-fatal."""

import unittest

from scenes import BUILD, TIMEOUT_S, SceneTest

APP = BUILD / "tests/debug/app"
RIGHT = "frame 0: 1\nframe 1: 4\nframe 2: 7\nframe 3: 10\n"
NO_WAIT = (
    "race: a write on stream 'upload' writes .* of buffer 'frame', and a launch of kernel "
    r"'normalize' .* weir_stream_wait\(\) on stream 'compute'"
)
MISTAKES = {
    "small-tensor": "overrun: a launch of kernel 'normalize' .* binding 1, .* buffer 'tensor'",
    "swapped": r"unwritten: a launch of kernel 'normalize' .* buffer 'tensor' \(binding 0\)",
    "short-upload": r"unwritten: .* reads bytes 50176\.\.200703 of buffer 'frame'",
    "no-wait": NO_WAIT,
    "leak": r"leak: fence #\d+ .* 3 more objects .* weir_fence_unref",
}


class Mistakes(SceneTest):
    def assert_one_report(self, log, words):
        [report] = [line for line in log.splitlines() if line.startswith("weir: check: ")]
        self.assertRegex(report, f"^weir: check: {words}.* At app\\+0x")
        self.assertLess(len(report), 330)

    def test_one_short_report(self):
        for place in "vulkan", "remote":
            for mistake, words in MISTAKES.items():
                with self.subTest(place=place, mistake=mistake):
                    self.assert_one_report(self.play(place, APP, mistake, debug="check")[1], words)

    def test_a_missing_wait_is_named_although_the_source_is_freed_first(self):
        for place in "vulkan", "staged", "remote":
            for mistake in "no-wait", "no-wait,once":
                with self.subTest(place=place, mistake=mistake):
                    _, log = self.play(place, APP, mistake, debug="check,lazy")
                    self.assert_one_report(log, NO_WAIT)

    def test_a_finding_fails_the_process(self):
        for mistake, words in MISTAKES.items():
            with self.subTest(mistake):
                process = self.start("vulkan", APP, mistake, debug="check-fatal", WEIR_LOG="error")
                output, log = process.communicate(timeout=TIMEOUT_S)
                self.assertEqual(process.returncode, 66)
                self.assert_one_report(log, words)
                if mistake == "leak":
                    self.assertEqual(output, RIGHT)

    def test_a_correct_program_passes_even_with_a_note(self):
        self.assertEqual(self.play("vulkan", APP, debug="check-fatal")[0], RIGHT)
        output, log = self.play("vulkan", APP, "extra-params", debug="check-fatal")
        self.assertEqual(output, RIGHT)
        self.assertEqual(log.count("weir: note: a launch gives kernel 'normalize' 16 bytes"), 1)


if __name__ == "__main__":
    unittest.main()
