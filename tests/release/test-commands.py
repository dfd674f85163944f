#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The released command lines, variables, JSON and keys of weir and weir-daemon work today."""

import itertools
import json
import os
import re
import shutil
import subprocess
import unittest
from array import array
from contextlib import contextmanager

from releases import RELEASED, RELINKED, TIMEOUT_S, TODAY, TREES, ReleaseTest, options_in

PLAN = "model/plan.json"
IMAGES = "images=model/images.npy"
ONCE = "--number 1 --repeat 1"

# The exit status of each.  A line may use what an earlier one wrote.
LINES = {
    "info": 0,
    "info --json": 0,
    "info -d cpu --json": 0,
    "info --device vulkan:0 --json": 0,
    "info -d abacus": 1,
    "info extra": 2,
    f"run {PLAN} -d vulkan -i {IMAGES}": 0,
    f"run {PLAN} -i {IMAGES} -o probabilities=a.npy": 0,
    f"run {PLAN} --device vulkan:0 --input {IMAGES} --output probabilities=b.npy": 0,
    f"run {PLAN}": 1,
    "run": 2,
    f"bench {PLAN} -d vulkan:0 -i {IMAGES} {ONCE} --profile": 0,
    f"bench {PLAN} {ONCE} --profile --json": 0,
    f"bench {PLAN} --device vulkan:0 --input {IMAGES} --end-to-end {ONCE} --json": 0,
    f"bench {PLAN} --round-trip --repeat 2 --min-repeat-ms 1 --cooldown-ms 1 --json": 0,
    f"bench {ONCE} --json": 0,
    "trace trace.json": 0,
    "trace trace.json --svg trace.svg": 0,
    "doctor -d cpu": 0,
    "doctor --device vulkan:0 --timeout 120 --json": 0,
    "keygen key": 0,
    "keygen trace.json": 1,
}
LIMITS = "--max-clients 4 --max-memory 1G --max-objects 999 --max-queued 2048K"
DAEMON_LINE = f"--listen unix:socket --listen tcp://127.0.0.1:0 --key key {LIMITS}"
DAEMON_LINE += " --handshake-timeout 60"
# These tell the entries of a list apart.  Its order may follow the times, and may gain entries.
IDENTITIES = ("name", "kernel", "cat")


def shape(value, path=""):
    """Each member's path with its type, and the words in lists such as a device's features."""
    yield f"{path}: {type(value).__name__}"
    if isinstance(value, dict):
        for name, member in value.items():
            yield from shape(member, f"{path}.{name}")
    elif isinstance(value, list):
        for index, entry in enumerate(value):
            if isinstance(entry, dict):
                identity = next((entry[key] for key in IDENTITIES if key in entry), "")
            else:
                identity = entry if isinstance(entry, str) else index
            yield from shape(entry, f"{path}[{identity}]")


class Commands(ReleaseTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(RELEASED.build / "examples/digits/model", self.folder / "model")

    def assert_kept(self, released, today):
        lost = set(shape(json.loads(released))) - set(shape(json.loads(today)))
        lost.discard(".checks[clock].advice: str")  # doctor has some when the machine is busy
        self.assertEqual(sorted(lost), [], "these members are gone, or have another type")

    def classify(self, tree, **variables):
        """The type and shape of the digits model's output, and each image's likeliest digit."""
        self.weir(tree, f"run {PLAN} -i {IMAGES} -o probabilities=out.npy", **variables)
        header, _, data = (self.folder / "out.npy").read_bytes().partition(b"\n")
        (self.folder / "out.npy").unlink()
        rows = zip(*[iter(array("f", data))] * 10, strict=True)
        return header, [row.index(max(row)) for row in rows]

    def answers(self, tree):
        """What each of LINES prints, and the files that they write."""
        self.classify(RELEASED, WEIR_TRACE="trace.json")
        before = set(self.folder.iterdir())
        printed = {line: self.weir(tree, line, status).stdout for line, status in LINES.items()}
        written = set(self.folder.iterdir()) - before
        for path in written:
            path.unlink()
        return printed, written

    @contextmanager
    def daemon(self, tree):
        """Gives its unix: and tcp:// addresses."""
        command = [*tree.command("weir-daemon"), *DAEMON_LINE.split()]
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True) as child:
            try:
                lines = [child.stderr.readline() for _ in range(2)]
                for line in lines:
                    self.assertIn("listening on", line)
                yield [line.split()[-1] for line in lines]
            finally:
                child.terminate()
            self.assertEqual(child.wait(TIMEOUT_S), 0)

    def test_command_lines_and_their_json(self):
        released, files = self.answers(RELEASED)
        for name, tree in ("today's weir", TODAY), ("today's libraries", RELINKED):
            printed, written = self.answers(tree)
            self.assertLessEqual(files, written)
            for line in LINES:
                with self.subTest(name, line=line):
                    if "--json" in line:
                        self.assert_kept(released[line], printed[line])
                    elif released[line]:
                        self.assertTrue(printed[line])

    def test_no_released_option_is_left_out(self):
        commands = re.findall(r"^  (\w+) ", self.weir(RELEASED, "--help").stdout, re.MULTILINE)
        self.assertEqual(set(commands), {line.split()[0] for line in LINES})
        cases = [("weir", [], ""), ("weir-daemon", [], f"{DAEMON_LINE} --stdio")]
        for command in commands:
            used = " ".join(line for line in LINES if line.startswith(command))
            cases.append(("weir", [command], used))
        for program, words, used in cases:
            usage = self.execute([*RELEASED.command(program), *words, "--help"]).stdout
            for option in options_in(usage) - options_in(used):
                with self.subTest(program, words=words, option=option):
                    self.assertIn(option, ("-h", "--help", "-V", "--version"))
                    self.assertTrue(self.execute([*TODAY.command(program), *words, option]).stdout)

    def test_a_device_is_described_with_the_same_values(self):
        released, today = (
            json.loads(self.weir(tree, "info -d vulkan:0 --json").stdout)["devices"][0]
            for tree in TREES.values()
        )
        for name in released.keys() - {"features", "fallbacks"}:
            self.assertEqual(today[name], released[name], name)

    def test_variables(self):
        expected = self.classify(RELEASED)
        for flag in "staged", "no-uring", "no-timestamps", "check", "lazy":
            with self.subTest(flag):
                self.assertEqual(self.classify(TODAY, WEIR_DEBUG=flag), expected)
                # An unknown word is only a warning.
                said = self.weir(TODAY, "info -d cpu", WEIR_DEBUG=flag).stderr
                self.assertNotRegex(said, "(?i)unknown")
        line = "info -d vulkan:0 --json"
        fallbacks = {"WEIR_DEBUG": "staged,no-uring,no-timestamps"}
        self.assert_kept(*(self.weir(tree, line, **fallbacks).stdout for tree in TREES.values()))
        self.assertEqual(self.weir(TODAY, line, WEIR_LOG="error", **fallbacks).stderr, "")
        self.assertNotEqual(self.weir(TODAY, line, WEIR_LOG="debug", **fallbacks).stderr, "")
        self.weir(TODAY, f"run {PLAN} -i {IMAGES}", 1, WEIR_DEVICE="abacus")
        slow = self.weir(TODAY, f"bench {PLAN} --number 200 --repeat 1", WEIR_STALL_MS="1")
        self.assertIn("stalled", slow.stderr)
        self.classify(TODAY, XDG_CACHE_HOME=str(self.folder))
        self.assertTrue(any((self.folder / "weir").iterdir()))

    def test_traces(self):
        shapes = []
        for name, tree in TREES.items():
            self.classify(tree, WEIR_TRACE=name)
            events = json.loads((self.folder / name).read_text())
            events = events["traceEvents"] if isinstance(events, dict) else events
            # Which waits are long enough to be there depends on timing.
            shapes.append(json.dumps([event for event in events if event.get("cat") == "kernel"]))
        self.assertIn("softmax", shapes[0])
        self.assert_kept(*shapes)

    def test_either_key_joins_either_client_to_the_other_daemon(self):
        expected = self.classify(RELEASED)
        for maker, (client, server) in itertools.product(TREES, itertools.permutations(TREES)):
            (self.folder / "key").unlink(missing_ok=True)
            self.weir(TREES[maker], "keygen key")
            with self.subTest(key=maker, client=client), self.daemon(TREES[server]) as addresses:
                for address in addresses:
                    result = self.classify(TREES[client], WEIR_DEVICE=address, WEIR_KEY="key")
                    self.assertEqual(result, expected)

    def test_todays_commands_on_the_released_daemon(self):
        self.weir(RELEASED, "keygen key")
        with self.daemon(RELEASED) as (address, _):
            for command in "info", f"bench {PLAN} {ONCE} --profile":
                line = f"{command} -d {address} --json"
                self.assert_kept(*(self.weir(tree, line).stdout for tree in TREES.values()))

    def test_the_released_daemon_has_no_ids_or_statistics(self):
        self.weir(RELEASED, "keygen key")
        with self.daemon(RELEASED) as (address, _):
            (device,) = json.loads(self.weir(TODAY, f"info -d {address} --json").stdout)["devices"]
            self.assertEqual((device["vendor_id"], device["driver_id"]), (0, 0))
            self.assertEqual(device["memory_available_by"], "estimate")
            self.assertFalse({"indirect_launch", "full_subgroups"} & set(device["features"]))
            self.assertIn("too old", self.weir(TODAY, f"inspect {PLAN} -d {address}", 1).stderr)

    def test_the_released_daemon_on_todays_library(self):
        self.weir(RELEASED, "keygen key")
        with self.daemon(RELINKED) as (address, _):
            self.assertEqual(self.classify(RELEASED, WEIR_DEVICE=address), self.classify(RELEASED))

    def test_the_daemon_on_stdio(self):
        """As ssh:// runs it.  The only ssh on the client's path runs its command right here."""
        expected = self.classify(RELEASED)
        ssh = self.folder / "ssh"
        ssh.write_text('#!/bin/sh\nuntil [ "$1" = -- ]; do shift; done; shift 2; PATH=$BOARD "$@"')
        ssh.chmod(0o755)
        for client, server in itertools.permutations(TREES.values()):
            paths = {"PATH": str(self.folder), "BOARD": f"{server.build}/tools/daemon:{os.defpath}"}
            result = self.classify(client, WEIR_DEVICE="ssh://board", **paths)
            self.assertEqual(result, expected)


if __name__ == "__main__":
    unittest.main()
