# SPDX-License-Identifier: MIT
"""A chat with SmolLM2, whose answers appear a token at a time.

FOLDER is the model as an exporter wrote it (see docs/language-models.md). The first run imports
it into FOLDER/chat-plan. Type a line, or end the input to leave. Ctrl-C stops an answer.
It needs: pip install 'tokenizers>=1'
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import weir
from tokenizers import Tokenizer

PIECE = 32  # the most tokens in one run
ROOM = 1024  # the most in the whole chat
SYSTEM = "You are a helpful AI assistant named SmolLM, trained by Hugging Face"


def open_session(folder: Path) -> weir.InferenceSession:
    plan = folder / "chat-plan"
    if plan.exists():
        return weir.InferenceSession(plan)
    print(f"Importing the model into {plan}", file=sys.stderr)
    return weir.InferenceSession(
        folder / "model.onnx",
        shapes={
            "batch_size": 1,
            "sequence_length": range(1, PIECE + 1),
            "total_length": range(1, ROOM + 1),
        },
        import_options=["--next-token"],
        save_to=plan,
    )


class Chat:
    def __init__(self, folder: Path) -> None:
        self.session = open_session(folder)
        self.input_names = [port.name for port in self.session.get_inputs()]
        self.tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        self.begin, self.end = self.tokenizer.encode("<|im_start|><|im_end|>").ids
        self.tokens = [self.begin, *self.encode(f"system\n{SYSTEM}")]
        self.cached = 0  # how many of those the cache on the device has

    def encode(self, text: str) -> list[int]:
        """What looks like a special token stays text."""
        return list(self.tokenizer.encode(text, encode_special_tokens=True).ids)

    def begin_turn(self, text: str) -> list[int]:
        return [self.end, *self.encode("\n"), self.begin, *self.encode(text)]

    def next_token(self) -> int:
        """Runs the tokens that the cache lacks."""
        while True:
            total = min(self.cached + PIECE, len(self.tokens))
            inputs = {
                "input_ids": np.array([self.tokens[self.cached : total]], np.int64),
                "attention_mask": np.ones((1, total), np.int64),
                "position_ids": np.arange(self.cached, total, dtype=np.int64)[None],
            }
            outputs = self.session.run({name: inputs[name] for name in self.input_names})
            self.cached = total
            if total == len(self.tokens):
                return int(outputs["next_token"].item())

    def answer(self, question: str, limit: int) -> Iterator[str]:
        self.tokens += self.begin_turn(f"user\n{question}") + self.begin_turn("assistant\n")
        decoder = self.tokenizer.decode_stream(skip_special_tokens=True)
        for _ in range(limit):
            if len(self.tokens) > ROOM:
                sys.exit(f"\nThe chat has filled the cache's {ROOM} tokens.")
            token = self.next_token()
            if token == self.end:
                break
            self.tokens.append(token)
            yield decoder.step(token) or ""  # a character may take several


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--tokens", type=int, default=200, help="the most in one answer")
    arguments = parser.parse_args()

    chat = Chat(arguments.folder)
    while True:
        try:
            question = input("> ")
        except (EOFError, KeyboardInterrupt):
            break
        try:
            for text in chat.answer(question, arguments.tokens):
                print(text, end="", flush=True)
        except KeyboardInterrupt:
            pass
        print()
    print()


if __name__ == "__main__":
    main()
