# SPDX-License-Identifier: MIT
"""front_end.py FOLDER: adds front_end.onnx, from samples to log-mels, to an export of Whisper."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from numpy.typing import NDArray

# The encoder's input has this output's name, so weir-import hands the one to the other.
GRAPH = """<ir_version: 8, opset_import: ["": 18]>
front_end (float[1, {n_samples}] samples)
    => (float[1, {feature_size}, {nb_max_frames}] input_features)
<int64[1] last = {{-1}}, float floor = {{1e-10}}, float decades = {{8}}, float one = {{1}},
 float four = {{4}}>
{{
    centred = Pad<mode = "reflect">(samples, margins)
    signal = Unsqueeze(centred, last)
    spectrum = STFT(signal, hop, window)
    power = ReduceSumSquare<keepdims = 0>(spectrum, last)
    bands = MatMul(power, filters)
    audible = Max(bands, floor)
    natural = Log(audible)
    levels = Div(natural, ln_10)
    loudest = ReduceMax(levels)
    lowest = Sub(loudest, decades)
    raised = Max(levels, lowest)
    scaled = Div(raised, four)
    features = Add(scaled, one)
    input_features = Transpose<perm = [0, 2, 1]>(features)
}}"""


def mel_filters(bands: int, length: int, rate: int) -> NDArray[np.float64]:
    """[frequency, band]: triangles of equal area, evenly spaced on Slaney's scale."""
    knee, step = 15, np.log(6.4) / 27  # it is linear up to 1 kHz, which is 15 mels
    mels = np.linspace(0, knee + np.log(rate / 2 / 1000) / step, bands + 2)
    edges = 1000 * np.where(mels < knee, mels / knee, np.exp((mels - knee) * step))
    frequencies = np.fft.rfftfreq(length, 1 / rate)
    corners = (edges[band : band + 3] for band in range(bands))
    return np.transpose([np.interp(frequencies, at, [0, 2 / (at[2] - at[0]), 0]) for at in corners])


def main(folder: str) -> None:
    config = json.loads(Path(folder, "preprocessor_config.json").read_bytes())
    length, hop = config["n_fft"], config["hop_length"]
    filters = mel_filters(config["feature_size"], length, config["sampling_rate"])
    constants = {
        # Whisper drops the last frame, which the shorter margin leaves no room for.
        "margins": np.array([0, length // 2, 0, length // 2 - hop]),
        "hop": np.array(hop),
        "window": np.hanning(length + 1)[:-1].astype(np.float32),
        "filters": filters.astype(np.float32),
        "ln_10": np.array(np.log(10), np.float32),
    }
    model = onnx.parser.parse_model(GRAPH.format(**config))
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, n) for n, v in constants.items())
    onnx.save(model, Path(folder, "front_end.onnx"))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
