# SPDX-License-Identifier: MIT
"""check_speech.py FOLDER [piper|whisper]...: holds the two to ONNX Runtime, on one's speech."""

import json
import re
import sys
import time
import wave
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import onnxruntime
import speech
from check import LAVAPIPE, WAYS, Checks
from plans import BUILD, IMPORTER, WEIR, Failure, call, save_limits
from reference import FP32_TOLERANCE
from zoo import HERE, Array, Tensors

# ONNX Runtime's own optimisations move the voice's samples by 5e-5 of the largest.
VOICE_TOLERANCE = 1e-3
RATE, WINDOW = 16000, 480_000  # Whisper's
(SENTENCE, PHONEMES), *_ = speech.SENTENCES.items()
_SPACE = "\N{LATIN CAPITAL LETTER G WITH DOT ABOVE}"  # in a token

Run = tuple[Mapping[str, Array], str, list[str]]  # its inputs, its output if any, and its options


@cache
def _session(path: str | Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options)


def _evaluate(path: str | Path, values: Tensors) -> Tensors:
    """The model takes its inputs from among @values."""
    session = _session(path)
    results = session.run(None, {port.name: values[port.name] for port in session.get_inputs()})
    return {port.name: each for port, each in zip(session.get_outputs(), results, strict=True)}


def _imported(folder: Path, arguments: Sequence[str]) -> Path:
    """The importer warns of a node that falls to IREE, and of a cache that is copied."""
    began = time.monotonic()
    if warnings := call([IMPORTER, *arguments, f"--output={folder}"]).stderr:
        raise Failure(warnings)
    print(f"Imported {folder} in {time.monotonic() - began:.0f} s", flush=True)
    return folder / "plan.json"


def _run(plan: Path, way: str, runs: Sequence[Run]) -> list[Array]:
    arguments, results = [], []
    for number, (inputs, output, options) in enumerate(runs):
        for name, values in inputs.items():
            np.save(file := plan.with_name(f"{name}{number}.npy"), values)
            arguments.append(f"--input={name}={file}")
        if output:
            results.append(plan.with_name(f"{output}{number}.npy"))
            results[-1].unlink(missing_ok=True)
            arguments.append(f"--output={output}={results[-1]}")
        arguments += [*options, "--then"]
    call([*WAYS[way], WEIR, "run", plan, *arguments[:-1]])
    return [np.load(file) for file in results]


def _agree(actual: Sequence[Array], expected: Sequence[Array], tolerance: float) -> str:
    errors = []
    for ours, theirs in zip(actual, expected, strict=True):
        if ours.shape != theirs.shape:
            raise Failure(f"an output has the shape {ours.shape}, not {theirs.shape}")
        errors.append(np.abs(ours - theirs).max() / np.abs(theirs).max())
    if not np.max(errors) <= tolerance:
        raise Failure(f"the outputs are off by {', '.join(f'{e:.1e}' for e in errors)}")
    return f"{len(errors)} runs, largest error {max(errors):.1e}"


def check_voice(plan: Path, way: str) -> str:
    inputs = [speech.spoken(phonemes) for phonemes in speech.SENTENCES.values()]
    expected = [_evaluate(speech.voice(), each)["output"] for each in inputs]
    return _agree(_run(plan, way, [(i, "output", []) for i in inputs]), expected, VOICE_TOLERANCE)


def check_noise(plan: Path, way: str) -> str:
    """Without noise in the durations, the recordings have one length."""
    inputs = speech.spoken(speech.SENTENCES["Hello."], (0.667, 1, 0))
    first, second = _run(plan, way, [(inputs, "output", [])] * 2)
    if np.allclose(first, second, atol=0.01):
        raise Failure("two runs drew the same noise")
    if not np.array_equal(first, _run(plan, way, [(inputs, "output", [])])[0]):
        raise Failure("a new instance drew other noise")
    return "each run draws afresh, and a new instance repeats the first"


def check_bound(plan: Path, way: str) -> str:
    try:
        _run(plan, way, [(speech.spoken(PHONEMES, (0, 20, 0)), "output", [])])
    except Failure as failure:
        if found := re.search("the dimension .* outside its range.*", str(failure)):
            return found[0]
        raise
    raise Failure("speech that is too slow for the plan was not refused")


def piper(checks: Checks, root: Path, limits: list[str]) -> None:
    for kind, options, way in ("fitted", limits, "lavapipe"), ("default", [], "the daemon"):
        plan = _imported(root / "piper" / kind, [speech.voice(), *speech.VOICE_SHAPES, *options])
        for title, check in (
            ("no noise", check_voice),
            ("noise", check_noise),
            ("bound", check_bound),
        ):
            checks.attempt(f"piper, {kind} plan on {way}, {title}", partial(check, plan, way))


def _speech_at(rate: int) -> Array:
    samples = _evaluate(speech.voice(), speech.spoken(PHONEMES))["output"].ravel()
    count = samples.size * rate // speech.VOICE_RATE
    return np.fft.irfft(np.fft.rfft(samples), count).astype(np.float32) * (count / samples.size)


class Hearing:
    """What transformers' features and ONNX Runtime's unmerged decoders make of the sentence."""

    def __init__(self, folder: Path) -> None:
        samples, files = _speech_at(RATE), (folder / "samples.npy", folder / "features.npy")
        np.save(files[0], samples)
        call([HERE / "with-torch", HERE / "whisper_features.py", folder, *files])
        self.features = np.load(files[1])
        self.samples = {"samples": np.pad(samples, (0, WINDOW - samples.size))[None]}
        self.runs: list[Run] = [(self.samples, "", []), ({}, "", ["--entry=encoder"])]
        self.logits: list[Array] = []

        config = json.loads((folder / "generation_config.json").read_bytes())
        tokens = [config["decoder_start_token_id"], config["lang_to_id"]["<|en|>"]]
        tokens += config["task_to_id"]["transcribe"], config["no_timestamps_token_id"]
        encoded = _evaluate(folder / "encoder_model.onnx", {"input_features": self.features})
        values, past = {"encoder_hidden_states": encoded["last_hidden_state"]}, 0
        while tokens[-1] != config["eos_token_id"]:
            given = {"input_ids": np.array([tokens[past:]])}
            found = _evaluate(folder / speech.DECODERS["unmerged"][bool(past)], values | given)
            values |= {name.replace("present", "past_key_values"): found[name] for name in found}
            past = len(tokens)
            self.runs.append((given, "logits", ["--entry=decoder", f"--shape=total_length={past}"]))
            self.logits.append(found["logits"])
            tokens.append(int(found["logits"][0, -1].argmax()))
        words = {n: word for word, n in json.loads((folder / "vocab.json").read_bytes()).items()}
        self.text = "".join(words[token] for token in tokens[4:-1]).replace(_SPACE, " ").strip()
        if self.text.lower() != SENTENCE.lower():
            raise Failure(f"ONNX Runtime hears {self.text!r}")


def check_features(folder: Path, hearing: Hearing) -> str:
    plan = _imported(folder / "front_end", [str(folder / "front_end.onnx")])
    found = _run(plan, "lavapipe", [(hearing.samples, "input_features", [])])
    return _agree(found, [hearing.features], FP32_TOLERANCE)


def check_logits(plan: Path, way: str, hearing: Hearing) -> str:
    return _agree(_run(plan, way, hearing.runs), hearing.logits, FP32_TOLERANCE)


def check_example(plan: Path, way: str, hearing: Hearing) -> str:
    """In stereo, at another rate than the model's."""
    path = plan.with_name("sentence.wav")
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, 44100, 0, "NONE", ""))
        file.writeframes(np.repeat(_speech_at(44100) * 32767, 2).astype("<i2").tobytes())
    text = call([*WAYS[way], BUILD / "examples/transcribe/transcribe", plan, plan.parents[1], path])
    if text.stdout != f"{hearing.text}\n":
        raise Failure(f"it prints {text.stdout!r}")
    return hearing.text


def whisper(checks: Checks, root: Path, limits: list[str]) -> None:
    folder = speech.whisper(root)
    hearing = Hearing(folder)
    checks.attempt("whisper, front end", partial(check_features, folder, hearing))
    for decoder, options, ways in (
        ("merged", limits, ["lavapipe", "the daemon"]),
        ("unmerged", [], ["lavapipe"]),
    ):
        plan = _imported(folder / decoder, [*speech.whisper_arguments(folder, decoder), *options])
        for way in ways:
            title = f"whisper, {decoder}, {'fitted' if options else 'default'} plan on {way}"
            checks.attempt(f"{title}, logits", partial(check_logits, plan, way, hearing))
            checks.attempt(f"{title}, transcribe", partial(check_example, plan, way, hearing))


def main(folder: str, *names: str) -> int:
    checks, root, models = Checks(), Path(folder).absolute(), {"piper": piper, "whisper": whisper}
    if unknown := set(names) - models.keys():
        sys.exit(f"no model {', '.join(unknown)}: choose from {' '.join(models)}")
    root.mkdir(parents=True, exist_ok=True)
    for name in names or models:
        try:
            models[name](checks, root, save_limits(root / "lavapipe.json", LAVAPIPE))
        except Failure as failure:
            checks.fail(name, failure)
    return 1 if checks.failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
