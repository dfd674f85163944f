# SPDX-License-Identifier: MIT
"""The random operators, where they leave nothing to chance. test_draws.py has the rest."""

import numpy as np
from table import case, const, f16, f32, given, graph, i64

ONE_CLASS = np.where(np.arange(70) == 64, 1000, -np.inf).astype("f4")

CASES = [
    case("RandomNormal", shape=[2, 3], mean=2.5, scale=1e-9),
    case("RandomNormalLike", i64(5, 3), mean=-1.0, scale=1e-9, dtype=1),
    case("RandomUniform", shape=[7], low=3.0, high=3.0, dtype=11),
    case("RandomUniformLike", const(f16(3, 3)), low=3.0, high=3.0, reference=True),
    # ONNX's definition by simpler operators, which ONNX Runtime runs, has the chances reversed.
    case("Bernoulli", given([[0.0, 1], [1, 0]]), dtype=9, reference=True),
    graph(
        "x = Add(shift, logits) y = Multinomial <sample_size = 5, dtype = 7> (x)",
        shift=f32(3, 1),
        logits=ONE_CLASS,
    ),
]
