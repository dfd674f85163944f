#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""weir run, bench and inspect on a plan whose shapes vary, which has entries and state."""

import json
import struct
import unittest

from harness import SOURCE, ToolTest, tensor

DAEMON = [SOURCE / "tests/remote/with-daemon", "unix", "vulkan:0"]
BRIEF = "--number", "2", "--repeat", "2"

ADD = {
    "kernel": "add",
    "groups": ["n", 1, 1],
    "bind": ["a", "b", "sum"],
    "nodes": ["/Add"],
    "work": {"operations": "n", "bytes": "12 * n"},
}
PLAN = {
    "weir_plan": 2,
    "dimensions": {
        "n": {"min": 0, "max": 8},
        "total": {"min": 0, "max": 16},
        "past": {"min": 0, "max": 16, "value": "total - n"},
        "kept": {"min": 0, "max": 4, "result": True},
    },
    "buffers": {
        "a": tensor("input", "f32", "n"),
        "b": tensor("input", "f32", "n"),
        "count": tensor("input", "i32", 1),
        "memory": tensor("state", "f32", 16),
        "sum": tensor("output", "f32", "n"),
        "all": tensor("output", "f32", "total"),
        "first": tensor("output", "f32", "kept"),
    },
    "kernels": {"add": {"spirv": "add.spv"}},
    "entries": {
        "add": {
            "inputs": ["a", "b"],
            "outputs": ["sum"],
            "variants": [
                {"when": "n == 1", "steps": [{"fill": "sum", "value": 0}, ADD]},
                {"steps": [ADD]},
            ],
        },
        "append": {
            "inputs": ["a"],
            "outputs": ["all"],
            "steps": [
                {"copy": "a", "to": {"buffer": "memory", "offset": "4 * past", "bytes": "4 * n"}},
                {"copy": {"buffer": "memory", "bytes": "4 * total"}, "to": "all"},
            ],
        },
        "head": {
            "inputs": ["count"],
            "outputs": ["first"],
            "steps": [
                {"read": "count", "dimension": "kept"},
                {"copy": {"buffer": "memory", "bytes": "4 * kept"}, "to": "first"},
            ],
        },
    },
}


class Shapes(ToolTest):
    def setUp(self):
        super().setUp()
        self.write_plan({}, [])
        (self.folder / "plan.json").write_text(json.dumps(PLAN))
        self.write_floats("0.npy")
        self.write_floats("2.npy", 10, 20)
        self.write_floats("3.npy", 1, 2, 3)

    def run_plan(self, words, **options):
        return self.weir("run", "plan.json", *words.split(), **options)

    def refused_run(self, words, saying, **options):
        self.refused("run", "plan.json", *words.split(), saying=saying, **options)

    def write_count(self, count):
        self.write_npy("count.npy", "<i4", (1,), struct.pack("<i", count))

    def test_shapes_come_from_the_files(self):
        for size, expected in (0, []), (2, [20, 40]), (3, [2, 4, 6]):
            self.run_plan(f"-i a={size}.npy -i b={size}.npy -o sum=sum.npy")
            self.assertEqual(self.read_floats("sum.npy"), expected)

    def test_state_carries_over(self):
        self.write_count(4)
        for prefix in (), DAEMON:
            self.run_plan(
                "--entry append --shape total=3 -i a=3.npy"
                " --then --shape total=5 -i a=2.npy"
                " --then --shape total=7 -o all=all.npy"
                " --then --entry head -i count=count.npy -o first=first.npy"
                " --then --entry add -i a=all.npy -i b=all.npy -o sum=sum.npy",
                prefix=prefix,
            )
            self.assertEqual(self.read_floats("first.npy"), [1, 2, 3, 10])
            self.assertEqual(self.read_floats("sum.npy"), [2, 4, 6, 20, 40, 20, 40])
            for name in "all.npy", "first.npy", "sum.npy":
                (self.folder / name).unlink()

    def test_each_run_is_shown(self):
        shown = self.run_plan("-i a=2.npy -i b=2.npy --then -i a=0.npy -i b=0.npy").stdout
        self.assertRegex(shown, r"^sum: f32 \[2\]\n  20 40\n.*\n\nsum: f32 \[0\]\n$")

    def test_misfits_are_named(self):
        self.write_floats("9.npy", *range(9))
        self.write_count(5)
        for words, saying in {
            "-i a=9.npy": '9.npy: input "a": the dimension "n" is 9, outside its range of 0 to 8',
            "-i a=2.npy -i b=3.npy": r"2.npy: wrong shape: found f32 \[2\], expected f32 \[3\]",
            "-i a=2.npy -i b=2.npy --shape n=3": "2.npy: wrong shape",
            "": r"needs the input 'a', f32 \[n\]",
            "-i a=2.npy -i b=2.npy -o sum=/dev/null --then -i a=3.npy": "'b' anew.*\n.*run 2 of 2",
            "--entry append -i a=2.npy": 'the dimension "total" is not set',
            "--entry append -i a=2.npy --shape total=1": r'"past" is -1 \(with total = 1, n = 2\)',
            "--entry append -i b=2.npy": "the entry 'append' of plan.json has no input 'b'",
            "--entry head -i count=count.npy": '"kept" is 5, outside its range of 0 to 4',
            "--entry nope": "no entry 'nope'; it has add, append, head",
            "--shape m=1": 'no dimension "m"; it has "n", "total"',
            "--shape past=1": "follows from others",
            "--shape a=1x2": r"found \[1, 2\], expected \[n\]",
        }.items():
            with self.subTest(words):
                self.refused_run(words, saying)
        for value in "n", "=1", "n=", "n=1x", "n=-1x2", "n=1.5", "n=" + "9" * 20, "a=1" + "x1" * 16:
            self.refused_run(f"--shape {value}", "--shape takes", status=2)

    def test_bench_gives_rates_at_the_shape(self):
        for options, n in ((), 8), (("--shape", "n=5"), 5), (("--shape", "a=3"), 3):
            report = self.weir_json("bench", "plan.json", "--profile", *options, *BRIEF)
            self.assertEqual((report["entry"], report["dimensions"]["n"]), ("add", n))
            for row in *report["profile"], *report["profile_steps"]:
                self.assertEqual((row["operations"], row["bytes"]), (n, 12 * n))
                for key in "operations", "bytes":
                    amount = row[f"{key}_per_second"] * row["median_ms"] / 1000
                    self.assertAlmostEqual(amount, row[key], 2)

    def test_bench_table_marks_unknown_work(self):
        shown = self.weir("bench", "plan.json", "--profile", "--shape", "n=1", *BRIEF).stdout
        self.assertRegex(shown, "entry   add\nshape   n=1, total=16, past=15\n")
        self.assertRegex(shown, r"step +Gop/s +GB/s  kernel: nodes\n.* 0 +- +-  fill\n")
        self.assertRegex(shown, r" 1 +[\d.]+ +[\d.]+  add: /Add\n")

    def test_bench_with_a_result(self):
        self.write_count(3)
        command = "bench", "plan.json", "--entry", "head", "-i", "count=count.npy", "--json"
        for scope in "--profile", "--end-to-end", "--round-trip":
            result = self.weir(*command, scope, *BRIEF)
            self.assertEqual(json.loads(result.stdout)["dimensions"]["kept"], 3)
            self.assertEqual("leaves out the waits" in result.stderr, scope != "--round-trip")

    def test_work_in_the_file_of_nodes(self):
        step = {"kernel": "add", "groups": [2, 1, 1], "bind": ["x", "x", "y"]}
        ports = {"x": tensor("input", "f32", 2), "y": tensor("output", "f32", 2)}
        self.write_plan(ports, [step, step], kernels=["add"])
        works = {"operations": 2, "bytes": 24}, {"operations": 5}
        steps = [{"kernel": "add", "nodes": [], "work": work} for work in works]
        (self.folder / "plan.nodes.json").write_text(json.dumps({"weir_nodes": 1, "steps": steps}))
        report = self.weir_json("bench", "plan.json", "--profile", *BRIEF)
        self.assertEqual([row.get("bytes") for row in report["profile_steps"]], [24, None])
        self.assertEqual(report["profile"][0]["operations"], 7)
        self.assertNotIn("bytes", report["profile"][0])

    def test_describe_needs_no_device(self):
        command = "inspect", "plan.json", "--describe", "-d", "vulkan:99"
        shown = self.weir(*command).stdout
        self.assertIn("dimension  past: 0 to 16, derived\n", shown)
        self.assertIn("state      memory: f32 [16], 64 B\n", shown)
        self.assertIn("  output   sum: f32 [n], up to 32 B\n  steps    2, when n == 1\n", shown)
        report = self.weir_json(*command)
        kept = {"name": "kept", "min": 0, "max": 4, "kind": "result"}
        self.assertEqual(report["dimensions"][3], kept)
        head = {
            "name": "head",
            "inputs": [{"name": "count", "dtype": "i32", "shape": [1], "capacity": 4}],
            "outputs": [{"name": "first", "dtype": "f32", "shape": ["kept"], "capacity": 16}],
            "variants": [{"when": None, "first_step": 5, "steps": 2, "results": 1}],
        }
        self.assertEqual(report["entries"][2], head)


if __name__ == "__main__":
    unittest.main()
