# SPDX-License-Identifier: MIT
"""The speech models that are checked: their files, their ranges and their sentences."""

import json
import sys
from pathlib import Path

import numpy as np
from exports import exported
from huggingface_hub import hf_hub_download
from plans import call
from zoo import HERE, Tensors

VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
VOICE_RATE = 22050
VOICE_SHAPES = "--shape=input=1x1..400", "--shape=/Cast_1_output_0=1..1000"
# Each with its phonemes, as "espeak-ng --ipa" writes them.
SENTENCES = {
    "The river rises in the mountains and runs down to the sea.": (
        "ðə ɹˈɪvə ɹˈaɪzɪz ɪnðə mˈaʊntɪnz and ɹˈʌnz dˌaʊn tə ðə sˈiː."  # noqa: RUF001
    ),
    "Hello.": "həlˈəʊ.",  # noqa: RUF001
}
DECODERS = {
    "merged": ["decoder_model_merged.onnx"],
    "unmerged": ["decoder_model.onnx", "decoder_with_past_model.onnx"],
}
_WHISPER_SHAPES = "batch_size=1", "decoder_sequence_length=1..4", "total_length=1..448"


def voice() -> str:
    return str(hf_hub_download(*VOICE))


def spoken(phonemes: str, scales: tuple[float, float, float] = (0, 1, 0)) -> Tensors:
    """The voice's inputs. The @scales are of its noise, its length, and the noise of that."""
    config = Path(hf_hub_download(VOICE[0], f"{VOICE[1]}.json"))
    table = json.loads(config.read_bytes())["phoneme_id_map"]
    ids = [each for phoneme in "_".join(f"^{phonemes}$") for each in table[phoneme]]
    return {
        "input": np.array([ids]),
        "input_lengths": np.array([len(ids)]),
        "scales": np.array(scales, np.float32),
    }


def whisper(root: Path) -> Path:
    """Its export, with the example's front end."""
    folder = exported(root, "whisper")
    call([sys.executable, "-B", HERE.parents[1] / "examples/transcribe/front_end.py", folder])
    return folder


def whisper_arguments(folder: Path, decoder: str) -> list[str]:
    """For weir-import."""
    files = "front_end.onnx", "encoder_model.onnx", *DECODERS[decoder]
    return [*(str(folder / each) for each in files), *(f"--shape={s}" for s in _WHISPER_SHAPES)]
