#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""What every subcommand shares: help, version, wrong usage and a broken stdout."""

import re
import unittest

from harness import HOSTILE, HOSTILE_SHOWN, SOURCE, ToolTest


class Usage(ToolTest):
    def test_every_command_has_help_and_version(self):
        version = re.search(r"AC_INIT\(\[weir\], \[(.*?)\]", (SOURCE / "configure.ac").read_text())
        commands = re.findall(r"^  (\w+) ", self.weir("--help").stdout, re.MULTILINE)
        self.assertLessEqual({"info", "run", "bench", "doctor"}, set(commands))
        for words in [[], *([command] for command in commands)]:
            with self.subTest(words):
                result = self.weir(*words, "-h")
                self.assertTrue(result.stdout.startswith(" ".join(["Usage: weir", *words])))
                self.assertEqual(result.stderr, "")
                self.assertEqual(self.weir(*words, "--version").stdout, f"weir {version[1]}\n")
                self.refused(*words, "--bogus", status=2, saying="unknown option '--bogus'")

    def test_wrong_usage(self):
        for line, message in {
            "": "a command is needed",
            "frobnicate": "unknown command 'frobnicate'",
            "info -zq": "unknown option '-z'",
            "info -d": "-d needs a value",
            "info extra": "unexpected argument 'extra'",
            "doctor extra": "unexpected argument 'extra'",
            "inspect": "a plan is needed",
            "run": "a plan is needed",
            "run a b": "unexpected argument 'b'",
            "run a -i x.npy": "-i takes NAME=FILE.npy, not 'x.npy'",
            "run a -o y=": "-o takes NAME=FILE.npy",
            "run a -i =x.npy": "-i takes NAME=FILE.npy",
            "bench a --end-to-end --round-trip": "exclude each other",
            "bench a --number 0": "--number takes a whole number from 1",
            "bench a --repeat -1": "--repeat takes",
            "bench a --repeat 99999999999999999999": "--repeat takes",
            "bench a --cooldown-ms 5s": "--cooldown-ms takes .* not '5s'",
            "bench a --min-repeat-ms=": "--min-repeat-ms takes",
            "bench --profile": "--profile needs a plan",
            "bench -i x=x.npy": "-i needs a plan",
        }.items():
            with self.subTest(line):
                self.refused(*line.split(), status=2, saying=message)

    def test_arguments_stay_text(self):
        self.refused(HOSTILE, status=2, saying=re.escape(HOSTILE_SHOWN))
        self.refused(b"\xff\xc0\x80\xe2", status=2, saying=r"'\\xff\\xc0\\x80\\xe2'")

    def test_lost_output_is_a_failure(self):
        with open("/dev/full", "w") as full:
            for arguments in ["--help"], ["info", "-d", "cpu"]:
                result = self.weir(*arguments, status=1, stdout=full)
                self.assertIn("cannot write to standard output", result.stderr)


if __name__ == "__main__":
    unittest.main()
