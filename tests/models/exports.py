# SPDX-License-Identifier: MIT
"""exports.py FOLDER [NAME]...: has the real exporters write the language and speech models."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).absolute().parent
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPT2 = "distilbert/distilgpt2"
WHISPER = "openai/whisper-tiny"
WITH_PAST = "--task=text-generation-with-past"

Exporter = Callable[[Path], None]  # fills this folder


def _with_torch(*arguments: str | Path) -> None:
    if subprocess.run([HERE / "with-torch", *arguments], stdout=sys.stderr).returncode:
        sys.exit("the model could not be exported")


def _optimum(model: str, *options: str) -> Exporter:
    command = "--optimum", "-m", "optimum.commands.optimum_cli", "export", "onnx"
    return lambda folder: _with_torch(*command, f"--model={model}", *options, folder)


def _genai(model: str, precision: str, provider: str) -> Exporter:
    def export(folder: Path) -> None:
        command = "-m", "onnxruntime_genai.models.builder", "-m", model, "-o", folder
        options = "-p", precision, "-e", provider, "--extra_options", "hf_token=false"
        with tempfile.TemporaryDirectory() as cache:
            _with_torch(*command, "-c", cache, *options)

    return export


def _in_4_bits(source: str) -> Exporter:
    """Through ONNX Runtime's quantiser, with its defaults."""

    def export(folder: Path) -> None:
        model = exported(folder.parent, source) / "model.onnx"
        command = "-m", "onnxruntime.quantization.matmul_nbits_quantizer"
        _with_torch(*command, f"--input_model={model}", f"--output_model={folder}/model.onnx")

    return export


EXPORTS: dict[str, Exporter] = {
    "smollm2-optimum": _optimum(SMOLLM2, WITH_PAST),
    "smollm2-genai-int4": _genai(SMOLLM2, "int4", "cpu"),
    "whisper": _optimum(WHISPER),
    "smollm2-genai-fp16": _genai(SMOLLM2, "fp16", "webgpu"),
    "smollm2-optimum-fp16": _optimum(SMOLLM2, WITH_PAST, "--dtype=fp16"),
    "smollm2-optimum-int4": _in_4_bits("smollm2-optimum"),
    "distilgpt2": _optimum(GPT2, WITH_PAST),
}


def exported(root: Path, name: str) -> Path:
    """The folder that the exporter filled, now or before."""
    folder = root.absolute() / name
    if not folder.exists():
        print(f"Making {folder}", file=sys.stderr)
        partial = folder.with_name(f"{name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        EXPORTS[name](partial)
        partial.rename(folder)
    return folder


if __name__ == "__main__":
    for each in sys.argv[2:] or EXPORTS:
        print(exported(Path(sys.argv[1]), each))
