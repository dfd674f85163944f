# SPDX-License-Identifier: MIT
"""The language models that are checked and timed, their prompt, and their plans."""

import json
import math
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from exports import SMOLLM2, exported
from huggingface_hub import hf_hub_download
from plans import BUILD, IMPORTER, call

DECODERS = [f"smollm2-{by}-{width}" for by in ("genai", "optimum") for width in ("int4", "fp16")]
ROOM = 256  # tokens in the cache
NEW_TOKENS = 32
SHAPES = "--shape=batch_size=1", f"--shape=sequence_length=1..{ROOM}"
GENERATE = BUILD / "examples/generate"
# Each word is one token.
_PROMPT = "a river rises in the mountains and runs down to the sea because the water always"


def chosen_decoders(names: Sequence[str]) -> Sequence[str]:
    if unknown := set(names) - set(DECODERS):
        sys.exit(f"{min(unknown)} is none of {', '.join(DECODERS)}")
    return names or DECODERS


def prompt() -> list[int]:
    tokenizer = json.loads(Path(hf_hub_download(SMOLLM2, "tokenizer.json")).read_text())
    space = "\N{LATIN CAPITAL LETTER G WITH DOT ABOVE}"
    return [tokenizer["model"]["vocab"][space + word] for word in _PROMPT.split()]


class DecoderPlan:
    """The model of this @name, freshly imported into a folder of this @title beside it."""

    def __init__(self, root: Path, name: str, title: str, options: Sequence[str]) -> None:
        self.source = exported(root, name) / "model.onnx"
        self.file = self.source.with_name(title) / "plan.json"
        began = time.monotonic()
        done = call([IMPORTER, self.source, f"--output={self.file.parent}", *SHAPES, *options])
        self.warnings, self.import_seconds = done.stderr.strip(), time.monotonic() - began
        self.contents = json.loads(self.file.read_text())

    def weights_mib(self) -> float:
        return self.file.with_name(self.contents["weights"]).stat().st_size / 2**20

    def cache_mib(self) -> float:
        sizes = {"f16": 2, "f32": 4}
        state = (each for each in self.contents["buffers"].values() if each.get("role") == "state")
        return float(sum(sizes[s["dtype"]] * math.prod(s["shape"]) for s in state) / 2**20)
