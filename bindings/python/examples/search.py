# SPDX-License-Identifier: MIT
"""Finds the lines of a file that are nearest in meaning to each query, with MiniLM.

The first run downloads the model, and imports it into the folder of --plan.
It needs: pip install huggingface_hub 'tokenizers>=1'
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import weir
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH = 8  # the most sentences in one run
LENGTH = 128  # the most tokens that count in one sentence


def open_session(plan: Path) -> weir.InferenceSession:
    if plan.exists():
        return weir.InferenceSession(plan)
    print(f"Importing {MODEL} into {plan}", file=sys.stderr)
    return weir.InferenceSession(
        hf_hub_download(MODEL, "onnx/model.onnx"),
        shapes={"input_ids": (range(1, BATCH + 1), range(1, LENGTH + 1))},
        save_to=plan,
    )


class Encoder:
    def __init__(self, plan: Path) -> None:
        self.session = open_session(plan)
        tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        tokenizer.truncation = Truncation(LENGTH)
        tokenizer.padding = Padding()  # to the longest of each batch
        self.tokenizer = tokenizer.compile()

    def embed(self, sentences: Sequence[str]) -> NDArray[np.float32]:
        """A row of length 1 for each sentence."""
        rows = []
        for first in range(0, len(sentences), BATCH):
            batch = self.tokenizer.encode_batch(sentences[first : first + BATCH])
            ids = np.array([each.ids for each in batch], np.int64)
            mask = np.array([each.attention_mask for each in batch], np.int64)
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
            (tokens,) = self.session.run(["last_hidden_state"], inputs)
            sums = (tokens * mask[..., None]).sum(axis=1)
            rows.append(sums / np.linalg.norm(sums, axis=1, keepdims=True))
        return np.concatenate(rows, dtype=np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, metavar="FILE", help="a sentence on each line")
    parser.add_argument("queries", nargs="+", metavar="QUERY")
    parser.add_argument("--plan", type=Path, default=Path("minilm-plan"), metavar="FOLDER")
    parser.add_argument("--best", type=int, default=3, metavar="N", help="lines for each query")
    arguments = parser.parse_args()

    lines = [line for line in arguments.file.read_text().splitlines() if line.strip()]
    if not lines:
        sys.exit(f"{arguments.file} has no sentences")
    encoder = Encoder(arguments.plan)
    similarities = encoder.embed(arguments.queries) @ encoder.embed(lines).T
    for query, scores in zip(arguments.queries, similarities, strict=True):
        print(query)
        for index in np.argsort(-scores)[: arguments.best]:
            print(f"  {scores[index]:6.3f}  {lines[index]}")


if __name__ == "__main__":
    main()
