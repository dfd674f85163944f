#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""weir info"""

import re
import unittest

from harness import SOURCE, ToolTest, on_board

HEADER = (SOURCE / "uapi/weir.h").read_text()
V3DV = 19  # its VkDriverId


class Info(ToolTest):
    def test_json_has_every_member(self):
        struct = re.search(r"struct weir_device_info \{(.*?)\};", HEADER, re.DOTALL)[1]
        members = set(re.findall(r"^\t\w+ (\w+)", struct, re.MULTILINE)) - {"size"}
        devices = {device["name"]: device for device in self.weir_json("info")["devices"]}
        for name in "cpu", "vulkan:0":
            self.assertEqual(set(devices[name]), members)
        self.assertEqual(devices["cpu"]["type"], "host")
        self.assertNotIn("kernels", devices["cpu"]["features"])
        self.assertIn("kernels", devices["vulkan:0"]["features"])
        self.assertRegex(devices["vulkan:0"]["spirv_version"], r"^1\.[3-9]$")

    def test_features_are_named_as_in_the_header(self):
        source = (SOURCE / "tools/weir/common/description.c").read_text()
        table = re.search(r"feature_names\[\] = \{(.*?)\};", source, re.DOTALL)[1]
        features = re.findall(r"WEIR_FEATURE_(\w+) = 1 << (\d+)", HEADER)
        self.assertEqual(
            list(enumerate(re.findall(r'"(\w+)"', table))),
            [(int(bit), name.lower()) for name, bit in features],
        )

    def test_limits_are_the_boards(self):
        (device,) = self.weir_json("info", "-d", "vulkan:0", prefix=on_board("pi"))["devices"]
        self.assertEqual(device["max_group_invocations"], 256)
        self.assertEqual(device["max_shared_size"], 16384)
        self.assertEqual(device["max_storage_bindings"], 8)
        self.assertEqual(len(device["max_groups"]), 3)

        table = self.weir("info", prefix=on_board("pi")).stdout
        for row in "^cpu$", "^vulkan:0$", "^  max_shared_size +16 KiB$", "^  features +kernels ":
            self.assertRegex(table, re.compile(row, re.MULTILINE))

    def test_ids(self):
        board = on_board("pi,pci-id=0x14e40042")
        devices = {each["name"]: each for each in self.weir_json("info", prefix=board)["devices"]}
        ids = "vendor_id", "device_id", "driver_id"
        self.assertEqual([devices["vulkan:0"][name] for name in ids], [0x14E4, 0x42, V3DV])
        self.assertEqual([devices["cpu"][name] for name in ids], [0, 0, 0])
        self.assertRegex(self.weir("info", prefix=board).stdout, "vendor_id +0x14e4\n")

    def test_an_open_device_shows_its_free_memory(self):
        (device,) = self.weir_json("info", "-d", "vulkan:0", prefix=on_board("pi"))["devices"]
        self.assertEqual(device["memory_available_by"], "estimate")
        self.assertIn(device["memory_available"], range(1, device["memory_size"] + 1))
        self.assertNotIn("wrap", device["features"])

    def test_an_open_device_shows_its_fallbacks(self):
        forced = {"WEIR_DEBUG": "no-timestamps"}
        (device,) = self.weir_json("info", "-d", "vulkan:0", env=forced)["devices"]
        self.assertIn("no-timestamps", device["fallbacks"]["host_clock"])
        self.assertNotIn("staged", device["fallbacks"])
        self.assertRegex(self.weir("info", "-d", "vulkan:0", env=forced).stdout, "host_clock: .")

    def test_weak_bounds_are_shown_here_and_through_a_daemon(self):
        daemon = [SOURCE / "tests/remote/with-daemon", "unix", "vulkan:0"]
        through_it = [*daemon, "sh", "-c", 'exec "$@" -d "$WEIR_DEVICE"', "sh"]
        for board, weak in ("minimal", True), ("intel", False):
            here = self.weir_json("info", "-d", "vulkan:0", prefix=on_board(board))
            there = self.weir_json("info", prefix=[*on_board(board), *through_it])
            for (device,) in here["devices"], there["devices"]:
                self.assertEqual("robustness2" in device["fallbacks"].get("weak_bounds", ""), weak)

    def test_a_missing_driver_is_explained(self):
        missing = {"VK_DRIVER_FILES": str(self.folder / "none.json")}
        listing = self.weir_json("info", env=missing)
        self.assertEqual([device["name"] for device in listing["devices"]], ["cpu"])
        self.assertIn("driver", listing["unusable"][0]["problem"])
        self.assertRegex(self.weir("info", env=missing).stdout, "vulkan\n  problem .*driver")

    def test_an_unknown_device_fails(self):
        self.refused("info", "-d", "abacus", "--json", saying="abacus")


if __name__ == "__main__":
    unittest.main()
