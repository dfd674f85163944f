#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Checks that the C code keeps to its layers, and that every kind of operation is provided for."""

import os
import re
import subprocess
import unittest
from pathlib import Path

SOURCE = Path(os.environ.get("abs_top_srcdir", Path(__file__).parent.parent))  # noqa: SIM112
BUILD = Path(os.environ.get("abs_top_builddir", "."))  # noqa: SIM112
TOPS = ("lib", "drivers", "tools/weir", "tools/daemon")

# Each folder, with those right below it.  It may use them and all that they may use.
# A line can name only folders of earlier lines, so there is no cycle.
BELOW = {
    "lib/base": [],
    "lib/io": ["lib/base"],
    "lib/spirv": ["lib/base"],
    "lib/wire": ["lib/base"],
    "lib/op": ["lib/io", "lib/spirv"],
    "drivers/cpu": ["lib/op"],
    "drivers/remote": ["lib/op", "lib/wire"],
    "drivers/vulkan/device": ["lib/op"],
    "drivers/vulkan/memory": ["drivers/vulkan/device"],
    "drivers/vulkan/kernel": ["drivers/vulkan/device"],
    "drivers/vulkan/record": ["drivers/vulkan/memory", "drivers/vulkan/kernel"],
    "drivers/vulkan": ["drivers/vulkan/record"],
    "drivers": ["drivers/cpu", "drivers/remote", "drivers/vulkan"],
    "lib/host": ["lib/op"],
    "lib/sched": ["lib/host"],
    "lib/debug/check": ["lib/sched"],
    "lib/debug/trace": ["lib/sched"],
    "lib/debug": ["lib/debug/check", "lib/debug/trace"],
    "lib/share": ["lib/sched", "drivers"],
    "lib/api": ["lib/share", "lib/debug"],
    "lib/plan": ["lib/base"],
    "tools/daemon": ["lib/io", "lib/wire"],
    "tools/weir/common": ["lib/io"],
    "tools/weir/bench": ["tools/weir/common"],
    "tools/weir/conformance": ["tools/weir/common"],
    "tools/weir/inspect": ["tools/weir/common"],
    "tools/weir/trace": ["tools/weir/common"],
    "tools/weir/doctor": ["tools/weir/bench", "tools/weir/conformance"],
    "tools/weir": ["tools/weir/doctor", "tools/weir/inspect", "tools/weir/trace"],
}


def usable_folders():
    usable = {}
    for folder, below in BELOW.items():
        usable[folder] = {folder}.union(*(usable[each] for each in below))
    return usable


USABLE = usable_folders()
SOURCES = [
    path.relative_to(SOURCE)
    for top in TOPS
    for path in sorted((SOURCE / top).rglob("*.[ch]"))
    if not path.name.endswith(".spv.h")
]


def text_of(path):
    return (SOURCE / path).read_text()


def is_user_of_libweir(folder):
    return folder.startswith(("lib/plan", "tools/"))


def symbols_of(source):
    """The symbols that a source's object defines, and those that it needs."""
    folder = BUILD / source.parent
    # Automake puts a target's name before that of the source, and libtool has its own folder.
    name = re.compile(rf"(\w+-)?{re.escape(source.stem)}\.o")
    others = {each.stem for each in SOURCES if each.parent == source.parent} - {source.stem}
    objects = [
        path
        for path in [*folder.glob("*.o"), *folder.glob(".libs/*.o")]
        if name.fullmatch(path.name) and path.stem not in others
    ]
    if not objects:
        return set(), set()
    newest = max(objects, key=lambda path: path.stat().st_mtime)
    command = [os.environ.get("NM", "nm"), "--extern-only", "--portability", newest]
    rows = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    return {row[0] for row in rows if row[1] != "U"}, {row[0] for row in rows if row[1] == "U"}


class Layers(unittest.TestCase):
    maxDiff = None

    def test_every_folder_has_a_place(self):
        self.assertEqual({str(path.parent) for path in SOURCES}, set(BELOW))

    def test_includes_go_down(self):
        wrong = [
            f"{path} includes {header}"
            for path in SOURCES
            for header in re.findall(r'^#include "(.*)"', text_of(path), re.M)
            if str(Path(header).parent) not in USABLE[str(path.parent)]
        ]
        self.assertEqual(wrong, [])

    def test_calls_go_down(self):
        symbols = {path: symbols_of(path) for path in SOURCES if path.suffix == ".c"}
        homes = {}
        for path, (defined, _) in symbols.items():
            for name in defined:
                homes.setdefault(name, set()).add(str(path.parent))
        self.assertEqual(homes.get("weir_stream_launch"), {"lib/api"}, "the objects are missing")
        wrong = [
            f"{path} uses {name} of {', '.join(homes[name])}"
            for path, (_, needed) in symbols.items()
            for name in sorted(needed & set(homes))
            if not homes[name] & USABLE[str(path.parent)]
            and not (name.startswith("weir_") and is_user_of_libweir(str(path.parent)))
        ]
        self.assertEqual(wrong, [])

    def test_a_file_says_what_it_is_for(self):
        silent = [
            str(path) for path in SOURCES if not text_of(path).split("\n")[1].startswith("/*")
        ]
        self.assertEqual(silent, [])


class Operations(unittest.TestCase):
    def test_every_kind_has_its_traits(self):
        kinds = re.findall(r"^\t(WEIR_OP_\w+),", text_of("lib/op/op.h"), re.M)
        rows = re.findall(r"^\t\[(WEIR_OP_\w+)\]", text_of("lib/op/op.c"), re.M)
        self.assertIn("WEIR_OP_LAUNCH", kinds)
        self.assertEqual(sorted(rows), sorted(kinds), "lib/op/op.c has a row for each kind")

    def test_no_dispatcher_has_a_default(self):
        switches = [
            (path, body)
            for path in SOURCES
            for _, body in re.findall(r"^(\t+)switch .*?\{$(.*?)^\1\}", text_of(path), re.M | re.S)
            if re.search(r"case (WEIR_OP|WEIR_WIRE_OP|OPERAND)_", body)
        ]
        self.assertTrue(switches)
        self.assertEqual([str(path) for path, body in switches if "default:" in body], [])

    def test_the_order_of_kinds_means_nothing(self):
        compares = re.compile(r"[^-][<>]=? WEIR_OP_|WEIR_OP_\w+ [<>+-]")
        self.assertEqual([str(path) for path in SOURCES if compares.search(text_of(path))], [])


if __name__ == "__main__":
    unittest.main()
