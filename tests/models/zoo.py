# SPDX-License-Identifier: MIT
"""zoo.py FOLDER [NAME]...: fetches or exports the real models, and saves what they are fed."""

import importlib.resources
import json
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnxruntime import quantization
from PIL import Image, ImageOps

HERE = Path(__file__).absolute().parent
PHOTOS = Path(str(importlib.resources.files("skimage"))) / "data"
# The first is the sample; all of them calibrate.
ALBUM = (
    "chelsea.png",
    "astronaut.png",
    "coffee.png",
    "motorcycle_left.png",
    "rocket.jpg",
    "camera.png",
    "coins.png",
    "ihc.png",
)

MINILM = "Xenova/all-MiniLM-L6-v2"
TOKENS = 32
# Each word is a token of its own, so no tokeniser is needed.
SENTENCE = "a weir is a low barrier across a river that raises the water and controls its flow ."

Array = NDArray[Any]
Tensors = dict[str, Array]


def unpacked(root: Path, requirement: str) -> Path:
    """The folder of one wheel, installed without its dependencies, which are large and not used."""
    folder = root / "wheels" / requirement.replace("==", "-")
    if not folder.exists():
        partial = folder.with_name(f"{folder.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--no-deps", f"--target={partial}", requirement], check=True)
        partial.rename(folder)
    return folder


@dataclass(frozen=True)
class Pictures:
    """How a network wants its pictures."""

    size: tuple[int, int]  # width, height
    mean: float | tuple[float, ...] = 0
    deviation: float | tuple[float, ...] = 1

    def batch(self, names: Sequence[str]) -> Array:
        photos = [ImageOps.fit(Image.open(PHOTOS / n).convert("RGB"), self.size) for n in names]
        pixels = (np.array(photos) / 255 - self.mean) / self.deviation
        return np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), np.float32)


@dataclass(frozen=True)
class Model:
    name: str
    make: Callable[[Path], None]  # creates this ONNX file
    sample: Callable[[], Tensors]
    options: tuple[str, ...] = ()  # for weir-import
    float_form: str = ""  # the name of the model that it was quantised from


def _exported(name: str, pictures: Pictures) -> Model:
    def make(file: Path) -> None:
        with tempfile.NamedTemporaryFile(suffix=".npy") as album:
            np.save(album.name, pictures.batch(ALBUM))
            command = [HERE / "with-torch", HERE / "export.py"]
            if subprocess.run([*command, name, album.name, file]).returncode:
                sys.exit(f"{name} could not be exported")

    return Model(name, make, lambda: {"image": pictures.batch(ALBUM[:1])})


def _minilm(name: str, published: str, float_form: str = "") -> Model:
    def link(file: Path) -> None:
        file.symlink_to(hf_hub_download(MINILM, f"onnx/{published}"))

    return Model(name, link, _sentence, (f"--shape=input_ids=1x{TOKENS}",), float_form)


def _quantised(name: str, form: str, activations: str, source: Model) -> Model:
    """@source, a network for ImageNet, through ONNX Runtime's tools."""

    def make(file: Path) -> None:
        batches = iter([{"image": IMAGENET.batch([photo])} for photo in ALBUM])
        quantization.quantize_static(
            Folder(file.parents[1], source).source,
            file,
            SimpleNamespace(get_next=lambda: next(batches, None)),
            quantization.QuantFormat[form],
            per_channel=form == "QDQ",
            activation_type=quantization.QuantType[activations],
        )

    return Model(name, make, source.sample, source.options, source.name)


def _sentence() -> Tensors:
    tokenizer = json.loads(Path(hf_hub_download(MINILM, "tokenizer.json")).read_bytes())
    words = ["[CLS]", *SENTENCE.split(), "[SEP]"]
    ids = np.zeros((1, TOKENS), np.int64)
    ids[0, : len(words)] = [tokenizer["model"]["vocab"][word] for word in words]
    return {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": np.zeros_like(ids)}


def _published(name: str, requirement: str, member: str, sample: Callable[[], Tensors]) -> Model:
    """A model that a wheel carries. Its inputs get the shapes of the @sample."""

    def make(file: Path) -> None:
        file.symlink_to(unpacked(file.parents[1], requirement) / member)

    shapes = {key: "x".join(map(str, values.shape)) for key, values in sample().items()}
    return Model(name, make, sample, tuple(f"--shape={key}={s}" for key, s in shapes.items()))


def _page() -> Tensors:
    return {"x": Pictures((640, 480), 0.5, 0.5).batch(["page.png"])}


def _line(height: int, mode: str) -> Array:
    """The heading of that page, from -1 to 1."""
    line = Image.open(PHOTOS / "page.png").convert(mode).crop((0, 6, 300, 36))
    pixels = np.atleast_3d(np.array(line.resize((10 * height, height)), np.float32))
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None] / 127.5 - 1)


def _snippet() -> Tensors:
    """A file's start and end. It could be of several languages, so no one score swamps the rest."""
    text = b"total = 0;\nwhile (total < 10) { total = total + step(total); }\n"
    return {"bytes": np.array([[*text, *[256] * (2048 - 2 * len(text)), *text]], np.int32)}


def _vowel() -> Tensors:
    """Half a second at 16 kHz, in which a voice starts: harmonics, shaped by two formants."""
    time = np.arange(16 * 576) / 16000
    pitches = 120 * np.arange(1, 30)[:, None]
    gains = sum(1 / (1 + ((pitches - formant) / 100) ** 2) for formant in (700, 1200))
    sound = (gains * np.sin(2 * np.pi * pitches * (time + time**2 / 4))).sum(0) * (time > 0.15) / 8
    state = np.zeros((1, 1, 128), np.float32)
    return {"input": sound.reshape(16, 576).astype(np.float32), "h": state, "c": state}


RAPIDOCR = "rapidocr-onnxruntime==1.4.4"
PPOCR = "rapidocr_onnxruntime/models/ch_PP-OCRv4_{}_infer.onnx"
IMAGENET = Pictures((224, 224), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
VIT = Pictures((224, 224), 0.5, 0.5)
RESNET18_SCRIPT = _exported("resnet18-script", IMAGENET)
MODELS = (
    _exported("resnet18", IMAGENET),
    _exported("mobilenetv3", IMAGENET),
    _exported("yolo", Pictures((640, 640))),
    _minilm("minilm", "model.onnx"),
    _published("ppocr", RAPIDOCR, PPOCR.format("det"), _page),
    _exported("resnet50", IMAGENET),
    _exported("vit", VIT),
    RESNET18_SCRIPT,
    _exported("mobilenetv3-script", IMAGENET),
    _exported("vit-script", VIT),
    _published("ppocr-reader", RAPIDOCR, PPOCR.format("rec"), lambda: {"x": _line(48, "RGB")}),
    _published(
        "ddddocr", "ddddocr==1.6.1", "ddddocr/common.onnx", lambda: {"input1": _line(64, "L")}
    ),
    _published("magika", "magika==1.0.3", "magika/models/standard_v3_3/model.onnx", _snippet),
    _published("silero", "silero-vad==6.3", "silero_vad/data/silero_vad_16k_sequence.onnx", _vowel),
    _minilm("minilm-int8", "model_quantized.onnx", "minilm"),
    _quantised("resnet18-qdq", "QDQ", "QInt8", RESNET18_SCRIPT),
    _quantised("resnet18-qlinear", "QOperator", "QUInt8", RESNET18_SCRIPT),
)


def chosen(names: Sequence[str], among: Sequence[str] | None = None) -> list[Model]:
    """The models with these names, or else all: of the zoo, or @among these."""
    known = {model.name: model for model in MODELS if not among or model.name in among}
    if unknown := [name for name in names if name not in known]:
        sys.exit(f"no model {', '.join(unknown)}: choose from {' '.join(known)}")
    return [known[name] for name in names or known]


class Folder:
    """A model's model.onnx and a .npy file for each input, made unless they are up to date."""

    def __init__(self, root: Path, model: Model) -> None:
        self.model = model
        self.path = root.absolute() / model.name
        self.source = self.path / "model.onnx"
        self.path.mkdir(parents=True, exist_ok=True)
        self._make_source()
        self.inputs = model.sample()
        self.input_files = {name: self.path / f"{name}.npy" for name in self.inputs}
        for name, file in self.input_files.items():
            np.save(file, self.inputs[name])

    def _make_source(self) -> None:
        scripts = (HERE / name for name in ("with-torch", "export.py", "yolo.py"))
        recipe = str(zlib.crc32(b"".join(script.read_bytes() for script in scripts)))
        stamp = self.path / "recipe"
        if not (self.source.exists() and stamp.exists() and stamp.read_text() == recipe):
            print(f"Making {self.source}", file=sys.stderr)
            stamp.unlink(missing_ok=True)
            self.source.unlink(missing_ok=True)
            self.model.make(self.source)
            stamp.write_text(recipe)


if __name__ == "__main__":
    for each in chosen(sys.argv[2:]):
        Folder(Path(sys.argv[1]), each)
