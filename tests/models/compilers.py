# SPDX-License-Identifier: MIT
"""
compilers.py FOLDER [--decoders|--detector|--speech] [NAME]...: whether a kernel of the real models
spills on a board.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import speech
from check_detector import DETECTORS
from decoders import SHAPES, chosen_decoders
from exports import exported
from zoo import HERE, Folder, chosen


def imports(root: Path, names: list[str]) -> Iterator[list[str]]:
    if names[:1] == ["--decoders"]:
        for name in chosen_decoders(names[1:]):
            yield [str(exported(root, name) / "model.onnx"), *SHAPES, "--next-token"]
    elif names == ["--detector"]:
        yield from ([str(Folder(root, model).source)] for model in DETECTORS.values())
    elif names == ["--speech"]:
        yield [speech.voice(), *speech.VOICE_SHAPES]
        yield speech.whisper_arguments(speech.whisper(root), "merged")
    else:
        for model in chosen(names):
            yield [str(Folder(root, model).source), *model.options]


if __name__ == "__main__":
    models = [word for each in imports(Path(sys.argv[1]), sys.argv[2:]) for word in ("--", *each)]
    os.execv(sys.executable, [sys.executable, str(HERE.parent / "rigs/spills.py"), *models])
