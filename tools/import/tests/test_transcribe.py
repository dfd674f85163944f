# SPDX-License-Identifier: MIT
"""examples/transcribe, with models that say a tone's pitch in 100 Hz and its height in tenths."""

import json
import struct
import subprocess

import numpy as np
import onnx
import onnx.parser
import pytest
from conftest import BUILD
from weir_import.cli import main

MODELS = {
    "front_end": """(float[1, 48000] samples) => (float[2] input_features)
        <int64[1] zero = {0}, int64[1] one = {1}, int64[1] last = {-1}, int64[1] end = {48000},
         float level = {0.05}, float[2] scales = {0.005, 10}> {
        high = Greater(samples, level)
        a = Slice(high, zero, last, one)  b = Slice(high, one, end, one)
        crossed = Xor(a, b)  ones = Cast<to = 1>(crossed)
        crossings = ReduceSum<keepdims = 0>(ones, one)
        height = ReduceMax<keepdims = 0, axes = [1]>(samples)
        both = Concat<axis = 0>(crossings, height)
        input_features = Mul(both, scales)
    }""",
    "encoder": """(float[2] input_features) => (float[2] last_hidden_state) {
        last_hidden_state = Round(input_features)
    }""",
    # After the right prompt, whose sum is 101, come the pitch, the height, a sign and the end.
    "decoder": """(int64[1, n] input_ids, float[2] encoder_hidden_states, float[1, past] past_ids)
        => (float[1, n, 28] logits, float[1, total] present_ids)
        <float[4] prompt = {25.2, 0, 0, 0}, float[2] tail = {20.9, 22}, float[2] words = {0, 10},
         int64[1] zero = {0}, int64[1] four = {4}, int64[1] one = {1}, int64[3] shape = {1, 1, 28},
         float right = {101}, float start = {0}, float step = {1}, float count = {28}> {
        ids = Cast<to = 1>(input_ids)
        present_ids = Concat<axis = 1>(past_ids, ids)
        first = Slice(present_ids, zero, four, one)  sum = ReduceSum<keepdims = 0>(first, one)
        error = Sub(sum, right)
        heard = Sum(encoder_hidden_states, words, error)
        script = Concat<axis = 0>(prompt, heard, tail)
        length = Shape<start = 1>(present_ids)  late = Div(length, four)  at = Min(late, one)
        before = Sub(length, one)  place = Add(before, at)
        next = Gather(script, place)
        tokens = Range(start, count, step)  off = Sub(tokens, next)  far = Abs(off)  near = Neg(far)
        logits = Reshape(near, shape)
    }""",
}
# Bytes as the vocabulary spells them: a space, and the three of an ellipsis.
WORDS = [*(f"\u0120{n}00" for n in range(10)), *(f"/{n}" for n in range(10)), "\xe2\u0122\xa6", "!"]
CONFIG = {
    "eos_token_id": 22,
    "decoder_start_token_id": 23,
    "lang_to_id": {"<|aa|>": 24, "<|bb|>": 25},
    "task_to_id": {"transcribe": 26},
    "no_timestamps_token_id": 27,
    "suppress_tokens": [21, 26],
}
PCM, FLOAT = 1, 3


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whisper")
    for name, graph in MODELS.items():
        model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> graph {graph}')
        onnx.save(model, folder / f"{name}.onnx")
    (folder / "vocab.json").write_text(json.dumps({word: n for n, word in enumerate(WORDS)}))
    (folder / "generation_config.json").write_text(json.dumps(CONFIG))
    files = [str(folder / f"{name}.onnx") for name in MODELS]
    assert main([*files, f"--output={folder}", "--shape=n=1", "--shape=total_length=1..7"]) == 0
    return folder


def tone(pitch, height, rate):
    """One second."""
    return height * np.sin(2 * np.pi * pitch * np.arange(rate) / rate)


def save(path, rate, channels, kind=PCM, width=2):
    frames = np.stack(channels, 1)
    if kind == FLOAT:
        data = frames.astype("<f4").tobytes()
    else:
        whole = np.round(frames * 2 ** (8 * width - 1)).astype("<i8") + 128 * (width == 1)
        data = whole[..., None].view("u1")[..., :width].tobytes()
    size = width * len(channels)
    form = struct.pack("<IHHIIHH", 16, kind, len(channels), rate, rate * size, size, 8 * width)
    body = b"WAVEfmt " + form + b"data" + struct.pack("<I", len(data)) + data
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)


def transcribe(folder, *files):
    command = [BUILD / "examples/transcribe/transcribe", "plan.json", ".", *files]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=300)


def test_recordings_of_many_kinds(folder):
    save(folder / "plain.wav", 16000, [tone(300, 0.5, 16000)])
    save(folder / "phone.wav", 8000, [tone(700, 0.4, 8000)], width=1)
    save(folder / "disc.wav", 44100, [tone(200, 0.8, 44100), np.zeros(44100)], width=3)
    # A tone above half of the model's rate must not come back as a lower one.
    save(folder / "studio.wav", 96000, [tone(900, 0.3, 96000) + tone(15000, 0.5, 96000)], FLOAT, 4)
    # The first window would end in the second tone.
    parts = np.zeros(25600), tone(300, 0.5, 16000), np.zeros(3200), tone(500, 0.2, 16000)
    save(folder / "long.wav", 16000, [np.concatenate(parts)] * 3)
    save(folder / "empty.wav", 22050, [np.zeros(0)])
    said = {
        "plain.wav": "300/5…",
        "missing.wav": "",
        "phone.wav": "700/4…",
        "vocab.json": "",
        "disc.wav": "200/4…",
        "studio.wav": "900/3…",
        "long.wav": "300/5… 500/2…",
        "empty.wav": "",
    }
    done = transcribe(folder, *said)
    assert done.stdout.splitlines() == [*said.values()], done.stderr
    complaints = [line for line in done.stderr.splitlines() if line.startswith("transcribe: ")]
    assert [line.split(": ")[1] for line in complaints] == ["missing.wav", "vocab.json"]
    assert done.returncode == 1
