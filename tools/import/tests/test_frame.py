# SPDX-License-Identifier: MIT
"""--frame, against Pillow's conversion and its resizing."""

import numpy as np
import onnxruntime
import pytest
from PIL import Image
from weir_import.device import weir
from weir_import.frame_layout import FORMATS

MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
NORMALISED = "--frame-mean=0.485,0.456,0.406", "--frame-std=0.229,0.224,0.225"
PACKED = {"YUY2": "YUyV", "UYVY": "UYVy", "GRAY8": "R"}


def identity(bench, dtype, shape):
    bench.build(f"({dtype}{shape} image) => ({dtype}{shape} y) {{ y = Identity(image) }}")


def convert(bench, frame):
    np.save(bench.folder / "frame.npy", frame)
    files = "-i", f"image={bench.folder}/frame.npy", "-o", f"y={bench.folder}/y.npy"
    weir("run", str(bench.output / "plan.json"), *files)
    return np.load(bench.folder / "y.npy")


def resized(plane, size):
    return np.asarray(Image.fromarray(plane.astype("f4")).resize(size, Image.Resampling.BILINEAR))


def rows_of(name, parts):
    """The planes of a frame, without padding. Its width is even."""
    first, second, third = parts
    if name in ("I420", "YV12"):
        return [first, second, third] if name == "I420" else [first, third, second]
    if name.startswith("NV"):
        pairs = (third, second) if name == "NV21" else (second, third)
        return [first, np.dstack(pairs).reshape(len(second), -1)]
    named = {"R": first, "G": second, "B": third, "x": ~first, "U": second, "V": third}
    named |= {"Y": first[:, ::2], "y": first[:, 1::2]}
    return [np.dstack([named[letter] for letter in PACKED.get(name, name)]).reshape(len(first), -1)]


def scattered(planes, random):
    """The bytes of a frame with gaps full of noise, and the options that describe them."""
    pieces, strides, offsets = [], [], []
    for plane in planes:
        pieces.append(random.integers(0, 256, random.integers(9), np.uint8))
        offsets.append(sum(map(len, pieces)))
        padding = random.integers(0, 256, (len(plane), random.integers(9)), np.uint8)
        pieces.append(np.hstack([plane, padding]).ravel())
        strides.append(plane.shape[1] + padding.shape[1])
    options = [
        f"--frame-{name}={','.join(map(str, values))}"
        for name, values in (("strides", strides), ("offsets", offsets))
    ]
    return np.concatenate(pieces), options


@pytest.mark.parametrize("name", FORMATS)
def test_noise_comes_out_as_pillow_has_it(bench, name):
    """Pillow's YCbCr is JPEG's: BT.601 at full range, with chroma between the pixels."""
    random = np.random.default_rng([*name.encode()])
    width, height = (2 * random.integers(5, 60, 2)).tolist()
    size = tuple(random.integers(5, 60, 2).tolist())
    is_yuv = name[0] in "NIYU"
    chroma = height // (1 + (name in ("NV12", "NV21", "I420", "YV12"))), width // (1 + is_yuv)
    shapes = (height, width), chroma, chroma
    parts = [random.integers(70, 190, shape, np.uint8) for shape in shapes]
    parts = parts[:1] * 3 if name == "GRAY8" else parts
    frame, layout = scattered(rows_of(name, parts), random)

    expected = np.dstack([resized(part, size) for part in parts])
    if is_yuv:
        picture = Image.frombytes("YCbCr", size, expected.round().astype("u1").tobytes())
        expected = np.asarray(picture.convert("RGB"))
    identity(bench, "float", [1, size[1], size[0], 3])
    bench.plan(f"--frame={name}:{width}x{height}", "--frame-range=full", *layout)
    actual = convert(bench, frame)[0]
    np.testing.assert_allclose(255 * actual, expected, atol=2.5 if is_yuv else 0.01)


@pytest.mark.parametrize(
    ("options", "yuv"),
    [
        (["--frame=NV12:2x2"], (65, 100, 212)),
        (["--frame=NV12:2x578", "--frame-fit=crop"], (51, 109, 212)),
        (["--frame=NV12:2x2", "--frame-matrix=bt2020"], (59, 105, 212)),
    ],
)
def test_the_red_of_colour_bars(bench, options, yuv):
    identity(bench, "int8", [3, 1, 1])
    rows = bench.plan(*options, "--frame-bgr")["dimensions"]["frame.height"]["max"]
    frame = np.array([yuv[0]] * 2 * rows + [*yuv[1:]] * (rows // 2), np.uint8)
    assert convert(bench, frame).ravel() == pytest.approx([-128, -128, 63], abs=1)


@pytest.mark.parametrize(("site", "shift"), [("jpeg", 0.5), ("mpeg2", 0), ("cosited", 0)])
def test_chroma_sites_in_a_frame_of_odd_size(bench, site, shift):
    identity(bench, "float", [1, 3, 7, 7])
    bench.plan("--frame=I420:7x7", "--frame-range=full", f"--frame-chroma-site={site}")
    ramp = np.tile(104 + 16 * np.arange(4), (4, 1))
    frame = np.concatenate([np.full(49, 128), ramp.ravel(), ramp.T.ravel()]).astype("u1")
    red, _, blue = 255 * convert(bench, frame)[0]
    inner = np.arange(1, 7) - 3.0
    np.testing.assert_allclose(blue[0, 1:], 128 + 1.772 * 8 * (inner - shift), atol=0.01)
    down = 0.5 * (site != "cosited")
    np.testing.assert_allclose(red[1:, 0], 128 + 1.402 * 8 * (inner - down), atol=0.01)


@pytest.mark.parametrize("fit", ["letterbox", "crop"])
def test_a_model_sees_a_large_frame(bench, fit):
    """It takes two launches. The model has a second input, whose size varies."""
    bench.build(
        """(float[1, 3, 64, 64] image, float[n] gain) => (float[1, 4, 62, 62] y, float[n] z)
        { y = Conv(image, w) z = Neg(gain) }""",
        w=bench.floats(4, 3, 3, 3),
    )
    options = "--frame=image=RGB:2048x1024", f"--frame-fit={fit}", "--frame-pad=7", *NORMALISED
    bench.plan(*options, "--shape=n=1..4", "--verify")
    frame = bench.random.integers(0, 256, (64, 128, 3), np.uint8).repeat(16, 0).repeat(16, 1)
    size = (64, 32) if fit == "letterbox" else (128, 64)
    seen = np.dstack([resized(frame[..., channel], size) for channel in range(3)])
    if fit == "letterbox":
        seen = np.pad(seen, ((16, 16), (0, 0), (0, 0)), constant_values=7)
    else:
        seen = seen[:, 32:96]
    image = ((seen / 255 - MEAN) / STD).transpose(2, 0, 1)[None].astype("f4")
    gain = bench.floats(3)
    y, z = onnxruntime.InferenceSession(bench.model).run(None, {"image": image, "gain": gain})
    bench.compare({"image": frame.ravel(), "gain": gain}, 1e-3, {"y": y, "z": z})


def test_the_plan_describes_its_frame(bench):
    identity(bench, "uint8", [1, 5, 5, 1])
    plan = bench.plan("--frame=I420:30x20", "--frame-strides=64")
    facts = {name: each["max"] for name, each in plan["dimensions"].items()}
    yu12 = 0x32315559
    assert facts == {
        "frame.fourcc": yu12,
        "frame.width": 30,
        "frame.height": 20,
        "frame.stride": 64,
        "frame.matrix": 601,
        "frame.full_range": 0,
    }
    assert plan["buffers"]["image"]["shape"] == [64 * 20 * 3 // 2]


@pytest.mark.parametrize(
    ("dtype", "shape", "options", "words"),
    [
        ("float", [1, 64], [], "is [1, 64]"),
        ("float", [2, 3, 8, 8], [], "one picture"),
        ("float", [1, 4, 8, 8], [], "1 or 3 channels"),
        ("int32", [1, 3, 8, 8], [], "has type i32"),
        ("float", "[1, 3, h, 8]", ["--shape=h=4..8"], "one shape"),
        ("float", [1, 3, 8, 8], ["--frame=other=NV12:8x8"], "'image'"),
        ("float", [1, 3, 8, 8], ["--frame=NV12:640x480"], "cannot shrink 640x480 to 8x8"),
        ("float", [1, 3, 8, 8], ["--frame-strides=99999999"], "more than a device can bind"),
        ("uint8", [1, 3, 8, 8], NORMALISED, "fewer than 8 levels"),
        ("float", [1, 1, 8, 8], NORMALISED, "3 numbers for 1 channels"),
    ],
)
def test_a_model_that_cannot_take_it(bench, dtype, shape, options, words):
    identity(bench, dtype, shape)
    assert words in bench.refusal("--frame=NV12:64x48", *options)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--frame=P010:64x48"], "P010 is not one of NV12"),
        (["--frame=NV12"], "is not like"),
        (["--frame=NV12:0x48"], "from 1 to"),
        (["--frame=YUY2:63x48", "--frame-strides=126"], "less than the 128 bytes"),
        (["--frame=I420:64x48", "--frame-offsets=0,9000"], "this format has 3"),
        (["--frame=RGB:8x8", "--frame-std=1,0,1"], "cannot be 0"),
        (["--frame=RGB:8x8", "--frame-mean=nan"], "not a list of numbers"),
        (["--frame-fit=crop"], "--frame-fit needs --frame"),
    ],
)
def test_wrong_usage(bench, capsys, options, words):
    with pytest.raises(SystemExit, match="2"):
        bench.attempt(*options)
    assert words in capsys.readouterr().err
