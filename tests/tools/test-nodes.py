#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The names of a model's nodes, in profiles and traces."""

import json
import unittest
from xml.etree import ElementTree

from harness import HOSTILE, HOSTILE_SHOWN, SOURCE, ToolTest, on_board, tensor

DAEMON = [SOURCE / "tests/remote/with-daemon", "unix", "vulkan:0"]
PROFILE = "bench", "plan.json", "--profile", "--number", "1", "--repeat", "3"
MARKUP = HOSTILE + "</title><b&"
LONG = "\u00e9" * 50_000
CONTROLS = "\x01" * 511  # the longest that a note gets in JSON
STEPS = [
    ("fill", [MARKUP]),
    ("add", ["/a/Add", "/a/Relu"]),
    ("add", []),
    ("add", [LONG]),
    ("copy", [CONTROLS]),
]


class Nodes(ToolTest):
    def setUp(self):
        super().setUp()
        self.write_plan(
            {"t": {"bytes": 64}, "u": {"bytes": 64}, "y": tensor("output", "f32", 16)},
            [
                {"fill": "t", "value": 0},
                *({"kernel": "add", "groups": [n, 1, 1], "bind": list("ttu")} for n in (16, 1, 1)),
                {"copy": "u", "to": "y"},
            ],
            kernels=["add"],
        )
        self.write_nodes(STEPS)

    def write_nodes(self, steps):
        nodes = {"weir_nodes": 1, "steps": [{"kernel": k, "nodes": n} for k, n in steps]}
        (self.folder / "plan.nodes.json").write_text(json.dumps(nodes))

    def test_profile_json(self):
        report = self.weir_json(*PROFILE, prefix=on_board("pi,group-us=500"))
        steps = report["profile_steps"]
        self.assertEqual([(step["kernel"], step["nodes"]) for step in steps], STEPS)
        self.assertGreater(steps[1]["min_ms"], 7.9)
        self.assertAlmostEqual(sum(step["percent"] for step in steps), 100, places=3)
        kernels = {row["kernel"]: row["nodes"] for row in report["profile"]}
        self.assertEqual(kernels["add"], ["/a/Add", "/a/Relu", LONG])

    def test_profile_table(self):
        table = self.weir(*PROFILE).stdout
        for row in (
            f" 0  fill: {HOSTILE_SHOWN}</title><b&\n",
            " 1  add: /a/Add, /a/Relu\n",
            " 2  add\n",
            f" 3  add: {LONG[:120]}...\n",
        ):
            self.assertIn(row, table)

    def test_a_stale_file_is_reported_and_unused(self):
        self.write_nodes([*STEPS[:-1], ("fill", ["wrong"])])
        result = self.weir(*PROFILE, "--json")
        self.assertIn("weir: ignoring plan.nodes.json: steps[4]: ", result.stderr)
        steps = json.loads(result.stdout)["profile_steps"]
        self.assertEqual([step["nodes"] for step in steps], [[]] * len(STEPS))

    def traced_notes(self, *arguments, **options):
        self.weir(*arguments, env={"WEIR_TRACE": "trace.json"}, **options)
        events = json.loads((self.folder / "trace.json").read_text("utf-8"))
        spans = (event for event in events if event.get("cat") in ("kernel", "copy", "network"))
        return [(span["name"], span["args"].get("note")) for span in spans]

    def test_traces(self):
        notes = MARKUP, "/a/Add, /a/Relu", None, LONG[:254] + "...", CONTROLS
        run = [(kernel, note) for (kernel, _), note in zip(STEPS, notes, strict=True)]
        for prefix in (), DAEMON:
            spans = self.traced_notes("run", "plan.json", prefix=prefix)
            self.assertEqual(spans[-6:], [*run, ("read", None)])
        # The plan's graph within another, and then its steps one by one.
        self.assertEqual(self.traced_notes(*PROFILE)[-20:], 4 * run)

    def test_weir_trace(self):
        self.write_nodes([("fill", []), ("add", [MARKUP]), *STEPS[2:]])
        self.traced_notes("run", "plan.json", prefix=on_board("pi,group-us=5000"))
        shown = HOSTILE_SHOWN + "</title><b&"
        output = self.weir("trace", "trace.json", "--svg", "out.svg").stdout
        self.assertIn(f" 1  device  {shown}\n", output.split("  note\n")[1])
        titles = ElementTree.parse(self.folder / "out.svg").iterfind(".//{*}title")
        self.assertIn(shown, [title.text.partition(": ")[2] for title in titles])


if __name__ == "__main__":
    unittest.main()
