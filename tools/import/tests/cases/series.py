# SPDX-License-Identifier: MIT
"""Operators that are made of products or series: Einsum, Fourier transforms and recurrences."""

from table import case, const, f16, f32, f64, given, i32


def recurrent(operator, ways=1, extras=(), **attributes):
    """Five steps of a batch of 3, with 4 inputs and 6 hidden values."""
    rows = {"RNN": 6, "GRU": 18, "LSTM": 24}[operator]
    shapes = (ways, rows, 4), (ways, rows, 6), (ways, 2 * rows)
    weights = [const(f32(*shape, within=(-0.6, 0.6))) for shape in shapes]
    x = f32(3, 5, 4) if attributes.get("layout") else f32(5, 3, 4)
    attributes |= {"direction": "bidirectional"} if ways == 2 else {}
    outputs = 3 if operator == "LSTM" else 2
    return case(operator, x, *weights, *extras, hidden_size=6, outputs=outputs, **attributes)


LENGTHS = given([5, 0, 2], "i4")

CASES = [
    case("Einsum", f32(2, 3, 5), f32(2, 5, 7), equation="bij, bjk -> bik"),
    case("Einsum", f32(2, 3, 4, 5), const(f32(4, 5, 2, 3)), equation="abcd,cdef->feab"),
    case("Einsum", f32(2, 1, 3, 5), f32(1, 4, 5, 3), equation="...ij,...jk"),
    case("Einsum", f32(2, 4, 4), equation="...ii->...i"),
    case("Einsum", f32(4, 4), equation="ii"),
    case("Einsum", f32(3, 5), equation="ba"),
    case("Einsum", f32(3), f32(5), f32(), equation="i,j,->ji"),
    case("Einsum", f32(3, 4), f32(5, 6), f32(4, 5, 2), equation="ab,cd,bce->ad"),
    case("Einsum", i32(3, 5), i32(5), equation="ij,j"),
    case("Einsum", f16(3, 5), f16(3, 5), equation="ij,ij->i"),
    case("Det", f32(3, 5, 5)),
    case("Det", given([[0.0, 1], [2, 3]])),
    case("Det", given([[0.0, 1, 4], [0, 3, 1], [0, 2, 2]])),
    case("DFT", f32(2, 10, 3, 1), None, 1),
    case("DFT", f32(2, 3, 7, 2), 9, inverse=1),
    case("DFT", f32(2, 11, 1), 8, onesided=1, opset=17),
    case("DFT", f32(2, 5, 2), inverse=1, onesided=1),
    case("DFT", f32(2, 5, 2), 9, inverse=1, onesided=1),
    case("DFT", f32(2, 1500, 2), 2048),
    case("DFT", f64(1, 6, 2)),
    case("DFT", f32(1, 1042, 1), onesided=1, reference=True),
    case("STFT", f32(2, 70, 1), 5, const(f32(16))),
    case("STFT", f32(1, 40, 2), 9, None, 7, onesided=0),
    case("STFT", f32(1, 3000, 1), 256, f32(1024), 1024),
    case("Log1p", given([1e-8, -1e-20, 0, -0.3, -1, -2, 7, float("inf")]), floor=0, opset=29),
    case("Expm1", given([1e-8, -1e-20, 0, -0.3, 7, 100, -float("inf")]), floor=0, opset=29),
    recurrent("RNN"),
    recurrent("RNN", 2, [LENGTHS, f32(2, 3, 6)], activations=["Relu", "Softsign"], clip=0.9),
    recurrent("GRU", direction="reverse"),
    recurrent("GRU", 2, [LENGTHS, f32(2, 3, 6)], linear_before_reset=1, clip=0.7),
    recurrent("GRU", 1, [None, f32(3, 1, 6)], layout=1, reference=True),
    recurrent("LSTM"),
    recurrent("LSTM", 2, [LENGTHS, f32(2, 3, 6), f32(2, 3, 6), f32(2, 18)], clip=0.8),
    recurrent("LSTM", 1, [const(given([4, 2, 3], "i4"))], direction="reverse", input_forget=1),
    recurrent("LSTM", layout=1, reference=True),
    recurrent(
        "LSTM",
        activations=["HardSigmoid", "Tanh", "LeakyRelu"],
        activation_alpha=[0.3, 0.1],
        activation_beta=[0.4],
    ),
]
