#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""What takes a whole process: backtraces, reports at exit, and a device that hangs."""

import re
import signal
import subprocess
import unittest

from scenes import PLACES, SCENE, TIMEOUT_S, SceneTest, on_board


class Process(SceneTest):
    def reports(self, place, *scene, debug="check"):
        """Gives the reports, and the lines of scene.c that they should point at."""
        output, log = self.play(place, SCENE, *scene, debug=debug)
        return re.findall(r"^weir: check: (.*)", log, re.MULTILINE), output.split()

    def lines_of(self, report):
        """Where addr2line puts the calls that it names."""
        lines = []
        for offset in re.findall(r"scene\+(0x[0-9a-f]+)", report):
            place = subprocess.check_output(["addr2line", "-e", SCENE, offset], text=True)
            self.assertRegex(place, r"scene\.c:\d+")
            lines.append(re.search(r"scene\.c:(\d+)", place)[1])
        return lines

    def test_backtraces_resolve_to_the_calls(self):
        for place in PLACES:
            for scene in "race", "change":
                with self.subTest(place=place, scene=scene):
                    [report], lines = self.reports(place, scene, debug="check,lazy")
                    self.assertRegex(report, "^race: ")
                    self.assertEqual(self.lines_of(report), lines)

    def test_a_race_is_reported_although_the_exit_overtakes_it(self):
        for place in "cpu", "remote":
            reports, lines = self.reports(place, "race-and-exit", debug="check,lazy")
            self.assertRegex(reports[0], "^race: ")
            self.assertEqual(self.lines_of(reports[0]), lines)

    def test_leaks(self):
        expected = [
            r"buffer 'a.*b' still has 2 handles at exit. Mend it with weir_buffer_unref\(\)",
            r"fence #\d+ still has 1 handle at exit. Mend it with weir_fence_unref\(\)",
            r"timer #\d+ still has 1 handle at exit. Mend it with weir_timer_unref\(\)",
        ]
        for place in PLACES:
            with self.subTest(place):
                reports, lines = self.reports(place, "leak", "a\n\x1b[2Jb")
                for report, words, line in zip(reports, expected, lines, strict=True):
                    self.assertRegex(report, "^leak: " + words)
                    self.assertNotIn("\x1b", report)
                    self.assertEqual(self.lines_of(report), [line])
        self.assertEqual(self.reports("cpu", "leak", debug="")[0], [])

    def test_a_hung_device_is_named(self):
        board = on_board("pi,paused=1")
        for place, scene, words in [
            ("vulkan", "launch", "stream 'first' waits for vulkan.* a launch of kernel 'label'"),
            ("staged", "read", "stream 'staging' waits for vulkan"),
        ]:
            with self.subTest(place):
                process = self.start(place, *board, SCENE, scene, WEIR_STALL_MS=200)
                signal.alarm(TIMEOUT_S)
                report = next(line for line in process.stderr if "weir: stalled: " in line)
                signal.alarm(0)
                self.assertRegex(report, words)
                process.kill()


if __name__ == "__main__":
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    unittest.main()
