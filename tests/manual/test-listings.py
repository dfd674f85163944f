#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Follows the tutorial, the page on kernels and the examples' own instructions, in empty folders.

It runs in the importer's virtual environment, with an installed weir on the paths.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import onnx
from PIL import Image

TOP = Path(__file__).resolve().parents[2]
EXAMPLES = TOP / "examples"

# In place of ResNet-18: the scores are the means of the red, the green and the blue plane.
MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
colour (float[1, 3, 224, 224] image) => (float[1, 3] logits) {
    means = GlobalAveragePool(image)
    logits = Flatten(means)
}
"""

# The board is a folder, and these two reach nothing else.
SSH = """#!/bin/bash
while [ "${1#me@}" != board ]; do shift || exit; done
cd "$BOARD" && exec sh -c "${*:2}"
"""
SCP = """#!/bin/bash
[ "${!#}" = me@board: ] && exec cp "${@:1:$#-1}" "$BOARD"
"""


def listings(page, language):
    text = (TOP / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.M | re.S)


class Listings(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder = self.scratch / "work"
        self.folder.mkdir()
        self.env = dict(os.environ)
        self.env.pop("WEIR_DEVICE", None)

    def shell(self, commands):
        return subprocess.check_output(
            ["bash", "-ec", commands], cwd=self.folder, env=self.env, text=True
        )

    def save(self, page, language, example):
        """Saves a page's listing, which must be that example without its licence line."""
        _licence, code = (EXAMPLES / example).read_text().split("\n", 1)
        self.assertEqual(listings(page, language), [code])
        (self.folder / Path(example).name).write_text(code)

    def make_board(self):
        board, programs = self.scratch / "board", self.scratch / "bin"
        board.mkdir()
        programs.mkdir()
        for name, script in ("ssh", SSH), ("scp", SCP):
            (programs / name).write_text(script)
            (programs / name).chmod(0o755)
        self.env |= {"BOARD": str(board), "PATH": f"{programs}:{self.env['PATH']}"}

    def test_tutorial(self):
        self.make_board()
        (self.folder / "venv").symlink_to(sys.prefix)
        onnx.save(onnx.parser.parse_model(MODEL), self.folder / "model.onnx")
        Image.new("RGB", (320, 240), "green").save(self.folder / "photo.jpg")
        self.save("tutorial.md", "python", "tutorial/prepare.py")
        self.save("tutorial.md", "c", "tutorial/app.c")

        output = self.shell("".join(listings("tutorial.md", "sh")))
        answers = re.findall(r"^class (\d+), on (\w+):", output, re.M)
        self.assertEqual(answers, [("1", "vulkan"), ("1", "ssh"), ("1", "vulkan")])

    def test_kernels(self):
        self.save("kernels.md", "glsl", "axpy.comp")
        self.save("kernels.md", "c", "axpy.c")
        output = self.shell("".join(listings("kernels.md", "sh")))
        self.assertEqual([output], listings("kernels.md", "text"))

    def test_first_builds_as_it_says(self):
        for name in "first.c", "square.comp":
            shutil.copy(EXAMPLES / name, self.folder)
        commands = re.findall(r"^ \*   (.*\n)", (EXAMPLES / "first.c").read_text(), re.M)
        self.assertIn("squared 1024 numbers", self.shell("".join(commands) + "./first"))

    def test_other_examples_build_outside_the_tree(self):
        shutil.copytree(EXAMPLES, self.folder / "copy", ignore=shutil.ignore_patterns("*.spv*"))
        self.shell("""
            cd copy
            glslangValidator --quiet --target-env vulkan1.1 -x -o row-sums.spv.h row-sums.comp
            cc -o overlap overlap.c $(pkg-config --cflags --libs weir)
            cc -o camera/camera camera/*.c $(pkg-config --cflags --libs weir-plan)
            cc -o digits/digits digits/*.c $(pkg-config --cflags --libs weir-plan)
            cc -o classify/classify classify/*.c -lm \
                $(pkg-config --cflags --libs weir-plan libjpeg libpng)
        """)


if __name__ == "__main__":
    unittest.main(verbosity=2)
