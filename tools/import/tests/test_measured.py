# SPDX-License-Identifier: MIT
"""Results whose length depends on the data, with bounds and ranges. cases/selecting.py has more."""

import numpy as np
from test_varying import refusal_of_run
from test_verify import verdict

FOUND = "(int32[n] x) => (int64[1, k] y) { y = NonZero(x) }"
# As torchvision's detectors have it: the number of boxes is itself a result, and has no limit.
DETECTOR = """(float[n, 4] boxes, float[n] scores) => (float[k, 4] y, int64[k, 3] kept) {
    good = Greater(scores, least)
    b = Compress<axis = 0>(boxes, good)  s = Compress(scores, good)
    bb = Unsqueeze(b, one_axis)  ss = Unsqueeze(s, two_axes)
    [nms] kept = NonMaxSuppression(bb, ss, all, iou)
    places = Gather<axis = 1>(kept, two)
    y = Gather(b, places)
}"""
CONSTANTS = {"one_axis": [0], "two_axes": [0, 1], "two": 2, "all": [2**63 - 1]}


def detector(bench, iou=0.5):
    bench.build(DETECTOR, least=np.float32(0), iou=np.float32([iou]), **CONSTANTS)


def test_a_bound_is_never_passed(bench):
    bench.build(FOUND)
    plan = bench.plan("--shape=n=0..300", "--shape=y=0..4")
    assert plan["buffers"]["y"]["bytes"] == 4 * 8
    for values in [], [0, 0], [0] * 296 + [1] * 4:
        bench.compare({"x": np.int32(values)})
    assert "is 5" in refusal_of_run(bench, x=np.ones(5, "i4"))
    assert "is 300" in refusal_of_run(bench, x=np.ones(300, "i4"))


def test_verify_passes_over_only_seeded_inputs_that_leave_a_bound(bench):
    bench.build(FOUND)
    said = verdict(bench, "--shape=n=1..300", "--shape=y=0..20")
    assert "seeded inputs: agrees" in said and "the largest shapes: not compared" in said
    assert "use --input" in bench.refusal("--shape=n=300", "--shape=y=0..20", "--verify")
    np.save(bench.folder / "x.npy", np.ones(30, "i4"))
    options = "--shape=n=1..300", "--shape=y=0..20", f"--input=x={bench.folder}/x.npy"
    assert "outside its range" in bench.refusal(*options, "--verify")


def test_one_mask_is_counted_once(bench):
    bench.build(
        """(bool[9] x) => (int64[1, k] y) {
            a = NonZero(x)  s = Shape(x)  e = Expand(x, s)  b = NonZero(e)  y = Add(a, b)
        }"""
    )
    assert len(bench.plan()["dimensions"]) == 1
    bench.compare({"x": bench.floats(9) > 0})


def test_suppression_of_any_number_of_boxes(bench):
    detector(bench)
    bench.plan("--shape=n=0..1500")
    for count, shift in (0, 0), (7, -99), (1, 99), (512, 99), (513, 99), (1500, 1):
        corners = 9 * bench.floats(count, 2)
        boxes = np.hstack([corners, corners + 3 + bench.floats(count, 2)])
        bench.compare({"boxes": boxes, "scores": bench.floats(count) + np.float32(shift)})


def test_suppression_refuses(bench):
    detector(bench)
    assert "could keep 60,000 boxes" in bench.refusal("--shape=n=60000")
    detector(bench, iou=1.5)
    assert "iou_threshold of 1.5" in bench.refusal("--shape=n=5")
