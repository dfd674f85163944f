#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""weir doctor --full: on sound devices, through a daemon, and on boards with faults."""

import json
import re
import subprocess
import unittest

from harness import SOURCE, ToolTest, on_board

CONFORMANCE = ["operations", "odd sizes", "kernels", "order", "graphs", "slots", "indirect", "wrap"]
CONFORMANCE += ["timers", "files", "recovery", "random", "sharing", "model", "benchmark", "abort"]
WITH_DAEMON = SOURCE / "tests/remote/with-daemon"


def on_small(profile, *faults):
    """With little memory, which keeps the benchmarks' transfers small."""
    return on_board(",".join([profile, f"heap-size={128 << 20}", *faults]))


class Full(ToolTest):
    def examine(self, *arguments, env=None, **options):
        env = {"TMPDIR": str(self.folder), **(env or {})}
        result = self.weir("doctor", "--full", "--json", *arguments, env=env, **options)
        self.report = json.loads(result.stdout)
        self.checks = {check["name"]: check for check in self.report["checks"]}
        self.assertEqual(list(self.checks)[-len(CONFORMANCE) :], CONFORMANCE)
        return result

    def having(self, status):
        """Whether there is anything to share depends on the driver."""
        names = set(CONFORMANCE) - {"sharing"}
        return {name for name in names if self.checks[name]["status"] == status}

    def through_daemon(self, transport):
        prefix = [WITH_DAEMON, transport, "vulkan:0"]
        if subprocess.run([*prefix, "true"], check=False).returncode == 77:
            self.skipTest(f"this build or machine has no {transport}")
        return prefix

    def test_the_report_of_a_sound_board(self):
        (self.folder / "tmp").mkdir()
        env = {"TMPDIR": str(self.folder / "tmp"), "WEIR_DEBUG": "no-uring"}
        text = self.weir("doctor", "--full", prefix=on_small("pi"), env=env).stdout
        self.assertRegex(text, r"(?m)^skip\w* +wrap  .*cannot use the host's memory")
        for name in set(CONFORMANCE) - {"sharing", "wrap"}:
            self.assertRegex(text, rf"(?m)^ok +{name}  ")
        for line in [
            r"ok +system +weir .* on Linux \d",
            r"ok +machine +.* CPUs, .* of memory",
            r"  model +simulated pi",
            r"  max_storage_bindings +\d+",
            r"  fallbacks .*\n?.*no_uring: ",
            r"round trip +round-trip +host +\d",
            r"0 failed, \d+ warned, \d+ skipped and \d+ ok, in ",
        ]:
            self.assertRegex(text, f"(?m)^{line}")
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    def test_what_cannot_run_says_so(self):
        self.examine("-d", "cpu", env={"TMPDIR": str(self.folder / "absent")})
        skipped = {"kernels", "indirect", "model", "files", "benchmark"}
        self.assertEqual(self.having("skipped"), skipped)
        self.assertRegex(self.checks["files"]["detail"], "absent: No such file.*TMPDIR")
        self.assertNotEqual(self.report["status"], "failure")

    def test_through_ssh(self):
        self.examine(prefix=self.through_daemon("ssh"))
        self.assertEqual(self.having("failure") | self.having("skipped") - {"benchmark"}, {"wrap"})
        self.assertRegex(self.report["device"]["name"], "^ssh://")
        self.assertIn("software", self.report["device"]["fallbacks"])
        rows = {row["name"]: row for row in self.report["benchmarks"]}
        self.assertGreater(rows["launch"]["median_ms"], 0)
        self.assertGreater(rows["write"]["bytes_per_second"], 0)

    def test_through_tcp_the_key_stays_secret(self):
        keep_key = ["sh", "-c", 'cp "$WEIR_KEY" key && exec "$@"', "sh"]
        result = self.examine(prefix=[*self.through_daemon("tcp"), *keep_key])
        self.assertIn("model", self.having("ok"))
        secret = (self.folder / "key").read_text().split()[1]
        self.assertNotIn(secret[:16], result.stdout + result.stderr)

    def test_copies_that_miss_a_byte_are_caught(self):
        # Not the Pi, where a kernel does such copies.
        self.examine(status=1, prefix=on_small("intel", "short-copies=4096"))
        self.assertLessEqual({"operations", "order", "graphs", "random"}, self.having("failure"))
        self.assertIn("wrap", self.having("failure"))
        self.assertIn("kernels", self.having("ok"))
        words = r"byte (\d+) of .* copy of (\d+) bytes at (\d+)"
        for name in "operations", "random":
            byte, size, offset = map(int, re.search(words, self.checks[name]["detail"]).groups())
            self.assertEqual(byte, offset + size - 1)

    def test_launches_that_miss_a_workgroup_are_caught(self):
        self.examine(status=1, prefix=on_small("pi", "short-launches=2"))
        self.assertEqual(self.checks["self-test"]["status"], "ok")
        wrong = {"operations", "odd sizes", "kernels", "order", "graphs", "random", "model"}
        self.assertLessEqual(wrong | {"slots", "indirect"}, self.having("failure"))
        self.assertRegex(self.checks["model"]["detail"], r"score \d of image 1 is ")
        self.assertEqual(self.report["status"], "failure")

    def test_the_checks_go_on_after_the_device_is_lost(self):
        self.examine(status=1, prefix=on_small("pi", "lose-at-submit=60"))
        self.assertRegex(self.checks["random"]["detail"], r"seed \d+: .*lost")
        self.assertIn("model", self.having("ok"))

    def test_a_device_that_hangs_is_given_up(self):
        self.examine("--timeout", "3", status=1, prefix=on_small("pi", "paused=1"))
        self.assertEqual(self.checks["clock"]["detail"], "no answer in 3 s")
        self.assertEqual(self.checks["model"]["detail"], "the device keeps hanging")
        self.assertEqual(self.having("ok"), set())
        self.assertEqual(self.report["device"]["model"], "simulated pi")

    def test_a_device_that_does_not_open(self):
        self.examine("-d", f"unix:{self.folder}/socket", status=1)
        self.assertEqual(self.checks["model"]["detail"], "the device does not open")
        self.assertEqual((self.report["device"], self.report["benchmarks"]), (None, []))


if __name__ == "__main__":
    unittest.main()
