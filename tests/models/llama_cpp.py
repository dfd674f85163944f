# SPDX-License-Identifier: MIT
"""llama.cpp as a yardstick: its programs from conda-forge, and a Llama model in its format."""

import json
import shutil
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (it teaches numpy bfloat16)
import numpy as np
import safetensors.numpy
from huggingface_hub import hf_hub_download
from plans import Command, Failure, call
from zoo import Array

VERSION = "9222"
# By the width of the weights. Both serve for the embeddings too, as in the ONNX files.
TYPES = {"fp16": gguf.GGMLQuantizationType.F16, "int4": gguf.GGMLQuantizationType.Q4_0}


def _programs(root: Path) -> Path:
    prefix = root / f"llama.cpp-{VERSION}"
    if not (prefix / "complete").exists():
        shutil.rmtree(prefix, ignore_errors=True)
        options = "--quiet", "--yes", "--override-channels", "--channel=conda-forge"
        call(["micromamba", "create", *options, f"--prefix={prefix}", f"llama.cpp={VERSION}"])
        (prefix / "complete").touch()
    return prefix / "bin"


def _json(model: str, name: str) -> Any:
    return json.loads(Path(hf_hub_download(model, name)).read_text())


def _add_sizes(writer: gguf.GGUFWriter, config: Any) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokens(writer: gguf.GGUFWriter, tokenizer: Any, config: Any) -> None:
    numbers, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(numbers, key=numbers.get))
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def _in_pairs(weights: Array, size: int) -> Array:
    """llama.cpp turns neighbouring features of a head, where the original turns its two halves."""
    return weights.reshape(-1, 2, size // 2, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _convert(model: str, kind: gguf.GGMLQuantizationType, file: Path) -> None:
    config, partial = _json(model, "config.json"), file.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    _add_sizes(writer, config)
    _add_tokens(writer, _json(model, "tokenizer.json"), config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = safetensors.numpy.load_file(hf_hub_download(model, "model.safetensors"))
    for name, stored in tensors.items():
        values = stored.astype(np.float32)
        if "q_proj" in name or "k_proj" in name:
            values = _in_pairs(values, config["hidden_size"] // config["num_attention_heads"])
        own = kind if values.ndim == 2 else gguf.GGMLQuantizationType.F32
        renamed = str(names.get_name(name, [".weight"]))
        writer.add_tensor(renamed, gguf.quantize(values, own), raw_dtype=own)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.rename(file)


class LlamaCpp:
    """@model with weights of this @width, wholly on the Vulkan @device of this name."""

    def __init__(self, root: Path, model: str, width: str, device: str) -> None:
        self.programs, self.device = _programs(root), device
        self.file = root / f"{model.rpartition('/')[2]}-{width}.gguf"
        if not self.file.exists():
            _convert(model, TYPES[width], self.file)

    def speeds(self, prompt: int, tokens: int) -> tuple[float, float]:
        """Tokens a second in a prompt of this length, and in making @tokens from an empty cache."""
        # Unless it is named, a device that is a processor is passed over.
        command: Command = ["env", "GGML_VK_VISIBLE_DEVICES=0", self.programs / "llama-bench"]
        options = f"-ngl 99 -p {prompt} -n {tokens} -r 1 -o json".split()
        reading, making = json.loads(call([*command, "-m", self.file, *options]).stdout)
        if making["gpu_info"] != self.device:
            raise Failure(
                f"llama.cpp took {making['gpu_info']} and weir {self.device}: "
                "choose one driver with $VK_ICD_FILENAMES"
            )
        return float(reading["avg_ts"]), float(making["avg_ts"])
