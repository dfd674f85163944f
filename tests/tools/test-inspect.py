#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""weir inspect, on the statistics that tests/layer/statistics.c makes up."""

import json
import unittest

from harness import BUILD, HOSTILE, HOSTILE_SHOWN, SOURCE, ToolTest, on_board

DAEMON = [SOURCE / "tests/remote/with-daemon", "unix", "vulkan:0"]
# Any submission would lose the device.
V3DV, UNKNOWN_NAMES, EMPTY, TWO_EXECUTABLES = (
    on_board(f"pi,lose-at-submit=1,statistics={style}") for style in range(1, 5)
)


class Inspect(ToolTest):
    def write_kernels(self, **vectors):
        modules = (tree / "tests/rigs/pressure.spv" for tree in (BUILD, SOURCE))
        spirv = str(next(path for path in modules if path.exists()))
        launches = [{"kernel": name, "groups": [1, 1, 1], "bind": ["w"]} for name in vectors]
        plan = {
            "weir_plan": 1,
            "weights": "absent.safetensors",
            "buffers": {"w": {"tensor": "w"}},
            "kernels": {
                name: {"spirv": spirv, "constants": {"0": {"u32": count}}}
                for name, count in vectors.items()
            },
            "steps": [{"fill": "w", "value": 0}, *launches, launches[0]],
        }
        (self.folder / "plan.json").write_text(json.dumps(plan))

    def test_json_here_and_through_a_daemon(self):
        self.write_kernels(small=2, large=19)
        for prefix in V3DV, [*V3DV, *DAEMON]:
            report = self.weir_json("inspect", "plan.json", prefix=prefix)
            self.assertEqual(report["device"].startswith("unix:"), prefix != V3DV)
            small, large = report["kernels"]
            self.assertEqual((small["spills"], small["steps"]), (False, [1, 3]))
            self.assertEqual(report["descriptions"]["Cycles"], "About Cycles")
            statistics = {
                "TMU Spills": 3,
                "Free registers": -3,
                "Cycles": 4.75,
                "Early preamble": True,
                "Hash": str(2**64 - 1),
                "Ratio": None,
                "Loops": 0,
                "SLM size": 1024,
            }
            self.assertEqual(
                large,
                {
                    "kernel": "large",
                    "steps": [2],
                    "nodes": [],
                    "spills": True,
                    "spill_statistics": ["TMU Spills"],
                    "statistics": statistics,
                },
            )

    def test_table_and_nodes(self):
        self.write_kernels(small=2, large=19)
        steps = ("fill", ["z"]), ("small", ["a", "b"]), ("large", [HOSTILE]), ("small", ["c"])
        nodes = {"weir_nodes": 1, "steps": [{"kernel": k, "nodes": n} for k, n in steps]}
        (self.folder / "plan.nodes.json").write_text(json.dumps(nodes))
        result = self.weir("inspect", "plan.json", prefix=V3DV)
        self.assertRegex(result.stdout, r"\n\[1\] +TMU Spills\n(.*\n)+all 0 +Loops\n")
        self.assertRegex(result.stdout, r"\n +0 +14 +0.5 .* no +small: a, b, c\n +3 +-3 +4.75 ")
        self.assertIn(f"YES     large: {HOSTILE_SHOWN}\n", result.stdout)
        self.assertIn("1 of 2 kernels spills", result.stderr)
        kernels = self.weir_json("inspect", "plan.json", prefix=V3DV)["kernels"]
        self.assertEqual([kernel["nodes"] for kernel in kernels], [["a", "b", "c"], [HOSTILE]])

    def test_fail_on_spills(self):
        for prefix, vectors, spills, status in (
            (V3DV, 16, False, 0),
            (V3DV, 17, True, 1),
            (TWO_EXECUTABLES, 17, True, 1),
            (UNKNOWN_NAMES, 2, None, 1),
        ):
            with self.subTest(prefix[1], vectors=vectors):
                self.write_kernels(only=vectors)
                arguments = "inspect", "plan.json", "--fail-on-spills"
                (kernel,) = self.weir_json(*arguments, prefix=prefix, status=status)["kernels"]
                self.assertIs(kernel["spills"], spills)

    def test_no_statistics_is_a_failure(self):
        self.write_kernels(only=2)
        lacking = "lacks VK_KHR_pipeline_executable_properties"
        self.refused("inspect", "plan.json", prefix=on_board("pi"), saying=lacking)
        self.refused("inspect", "plan.json", prefix=[*on_board("pi"), *DAEMON], saying=lacking)
        self.refused("inspect", "plan.json", prefix=EMPTY, saying="no statistics for kernel 'only'")
        self.refused("inspect", "plan.json", "-d", "cpu", saying="runs no kernels")
        self.refused("inspect", "absent.json", "--json", saying="absent.json: No such file")


if __name__ == "__main__":
    unittest.main()
