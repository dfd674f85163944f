#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The same commands on a daemon's device, where nothing can be mapped."""

import unittest

from harness import SOURCE, ToolTest, tensor

DAEMON = [SOURCE / "tests/remote/with-daemon", "unix", "vulkan:0"]
BRIEF = "--number", "2", "--repeat", "2"


class Remote(ToolTest):
    def test_plan(self):
        self.write_plan(
            {"x": tensor("input", "f32", 2), "y": tensor("output", "f32", 2)},
            [{"kernel": "add", "groups": [2, 1, 1], "bind": ["x", "x", "y"]}],
            kernels=["add"],
        )
        self.write_floats("x.npy", 1, 2)
        self.weir("run", "plan.json", "-i", "x=x.npy", "-o", "y=y.npy", prefix=DAEMON)
        self.assertEqual(self.read_floats("y.npy"), [2, 4])

        for flag, clock in ("--profile", "device"), ("--end-to-end", "host"):
            report = self.weir_json("bench", "plan.json", flag, *BRIEF, prefix=DAEMON)
            self.assertRegex(report["device"], "^unix:")
            self.assertEqual(report["clock"], clock)
            self.assertGreater(report["min_ms"], 0)

    def test_device_benchmarks(self):
        rows = self.weir_json("bench", *BRIEF, prefix=DAEMON)["benchmarks"]
        sizes = {row["name"]: row.get("bytes") for row in rows}
        for name in "upload", "write", "file, cached":
            self.assertEqual(sizes[name], 8 << 20)

    def test_info(self):
        named = [*DAEMON, "sh", "-c", 'exec "$@" -d "$WEIR_DEVICE"', "sh"]
        (device,) = self.weir_json("info", prefix=named)["devices"]
        self.assertLessEqual({"remote", "kernels"}, set(device["features"]))
        (local,) = self.weir_json("info", "-d", "vulkan:0")["devices"]
        self.assertNotEqual(device["vendor_id"], 0)
        for name in "vendor_id", "device_id", "driver_id":
            self.assertEqual(device[name], local[name])

    def test_doctor(self):
        checks = {each["name"]: each for each in self.weir_json("doctor", prefix=DAEMON)["checks"]}
        self.assertRegex(checks["device"]["detail"], "^unix:")
        self.assertEqual(checks["self-test"]["detail"], "copies, fences, files, kernels")


if __name__ == "__main__":
    unittest.main()
