# SPDX-License-Identifier: MIT
"""
check_decoders.py FOLDER [NAME]...: holds the language models' logits to ONNX Runtime's, for a
prompt in one pass and then token by token. Both are given the tokens that ONNX Runtime chooses.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from check import LAVAPIPE, WAYS, Checks
from decoders import GENERATE, NEW_TOKENS, DecoderPlan, chosen_decoders, prompt
from exports import exported
from plans import WEIR, Command, Failure, call, save_limits
from reference import FP16_TOLERANCE, FP32_TOLERANCE
from zoo import Array

_WEIGHTS_FOLDER = "session.model_external_initializers_file_folder_path"
_HEAD_SIZE = 64  # which one exporter leaves open


def _session(source: Path) -> onnxruntime.InferenceSession:
    """Above accuracy_level 1, it rounds activations to fewer bits."""
    model, options = onnx.load(source, load_external_data=False), onnxruntime.SessionOptions()
    for attribute in (each for node in model.graph.node for each in node.attribute):
        if attribute.name == "accuracy_level":
            attribute.i = 1
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry(_WEIGHTS_FOLDER, str(source.parent))
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


class Text:
    """What ONNX Runtime makes of the prompt: each run's inputs and logits."""

    def __init__(self, source: Path) -> None:
        session, self.runs = _session(source), list[tuple[dict[str, Array], Array]]()
        ports = {port.name: port for port in session.get_inputs()}
        self.half = "float16" in session.get_outputs()[0].type
        caches = {
            name: np.zeros((1, port.shape[1], 0, _HEAD_SIZE), "f2" if self.half else "f4")
            for name, port in ports.items()
            if name.startswith("past")
        }
        wanted = ["logits", *(name.replace("past_key_values", "present") for name in caches)]
        self.tokens, past = prompt(), 0
        for _ in range(1 + NEW_TOKENS):
            rows = {
                "input_ids": self.tokens[past:],
                "attention_mask": [1] * len(self.tokens),
                "position_ids": list(range(past, len(self.tokens))),
            }
            inputs = {name: np.array([row]) for name, row in rows.items() if name in ports}
            logits, *grown = session.run(wanted, inputs | caches)
            caches, past = dict(zip(caches, grown, strict=True)), len(self.tokens)
            self.runs.append((inputs, logits))
            self.tokens.append(int(logits[0, -1].argmax()))

    @property
    def tolerance(self) -> float:
        return FP16_TOLERANCE if self.half else FP32_TOLERANCE


def check_import(plan: DecoderPlan) -> str:
    """It warns of a node that falls to IREE, and of a cache that is copied."""
    if plan.warnings:
        raise Failure(plan.warnings)
    return f"{plan.import_seconds:.0f} s, {plan.weights_mib():.1f} MiB of weights"


def check_logits(plan: DecoderPlan, text: Text, way: Command, positions: slice) -> str:
    folder, arguments = plan.file.parent, []
    for number, (inputs, _) in enumerate(text.runs):
        for name, values in inputs.items():
            np.save(folder / f"{name}{number}.npy", values)
            arguments.append(f"--input={name}={folder}/{name}{number}.npy")
        (folder / f"logits{number}.npy").unlink(missing_ok=True)
        arguments += [f"--output=logits={folder}/logits{number}.npy", "--then"]
    call([*way, WEIR, "run", plan.file, *arguments[:-1]])

    worst, same = 0.0, 0
    for number, (_, logits) in enumerate(text.runs):
        actual, expected = np.load(folder / f"logits{number}.npy"), logits[:, positions]
        if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
            raise Failure(f"run {number} gives {actual.dtype}{[*actual.shape]}")
        error = np.abs(actual.astype("f8") - expected).max() / np.abs(expected).max()
        if not error <= text.tolerance:
            raise Failure(f"the logits of run {number} are off by {error:.1e}")
        worst, same = max(worst, error), same + (actual[0, -1].argmax() == expected[0, -1].argmax())
    return f"largest error {worst:.1e}; the same best token in {same} of {len(text.runs)} runs"


def check_example(plan: DecoderPlan, text: Text) -> str:
    """It follows its own choices, so it may leave ONNX Runtime's text where two tokens tie."""
    words = map(str, [len(text.runs), *prompt()])
    made = call([*LAVAPIPE, GENERATE, plan.file, *words]).stdout.split()
    for number, (token, (_, logits)) in enumerate(zip(map(int, made), text.runs, strict=True)):
        scores = logits[0, -1].astype("f8")
        if scores.max() - scores[token] > text.tolerance * np.abs(scores).max():
            raise Failure(f"token {number} is {token}, and not {scores.argmax()}")
        if token != scores.argmax():
            return f"the same text until a tie at token {number}"
    return "the same text"


def check_model(checks: Checks, root: Path, name: str) -> None:
    folder = exported(root, name)
    text, limits = Text(folder / "model.onnx"), save_limits(folder / "lavapipe.json", LAVAPIPE)
    fitted = DecoderPlan(root, name, "lavapipe", limits)
    default = DecoderPlan(root, name, "default", ["--last-logits", "--next-token"])
    checks.attempt(f"{name}, lavapipe plan, import", partial(check_import, fitted))
    for way in "lavapipe", "the daemon":
        check = partial(check_logits, fitted, text, WAYS[way], slice(None))
        checks.attempt(f"{name}, lavapipe plan, on {way}", check)
    checks.attempt(f"{name}, default plan, import", partial(check_import, default))
    check = partial(check_logits, default, text, LAVAPIPE, slice(-1, None))
    checks.attempt(f"{name}, default plan, last logits", check)
    checks.attempt(f"{name}, default plan, generate", partial(check_example, default, text))


def main(root: str, *names: str) -> int:
    checks = Checks()
    for name in chosen_decoders(names):
        try:
            check_model(checks, Path(root), name)
        except Failure as failure:
            checks.fail(name, failure)
    return 1 if checks.failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
